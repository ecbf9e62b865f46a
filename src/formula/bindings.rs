//! What `.`, `pi`, `T` and `F` mean in a formula, which depends on the names that a table has.

use super::Formula;
use super::compile::CONSTANTS;
use super::syntax::Fault;
use crate::data::{Header, Source};
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Result, check};

/// What a formula's words turned out to mean, given a table's names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    /// The columns that `.` stands for.
    pub others: Vec<String>,
    /// Those of `pi`, `T` and `F` that are R's constants, and not columns.
    pub constants: Vec<String>,
}

/// Whether a name in a formula may be one of R's values, so that no column need have it.
fn may_be_value(name: &str) -> bool {
    name == "Inf" || CONSTANTS.iter().any(|&(own, _)| own == name)
}

/// The column in which pandas saves the labels of a frame's rows.
fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_") && name.ends_with("__")
}

impl Formula {
    /// The names in the outcome and in any first stage, and those in the terms.
    fn names(&self) -> (Vec<&str>, Vec<&str>) {
        let mut of_outcome = Vec::new();
        for outcome in self.outcome.iter() {
            outcome.names(&mut of_outcome);
        }
        for first_stage in self.instrumented.iter() {
            first_stage.endogenous.names(&mut of_outcome);
            first_stage.instruments.names(&mut of_outcome);
        }
        let mut of_terms = Vec::new();
        self.terms.names(&mut of_terms);
        (of_outcome, of_terms)
    }

    fn columns_of(&self, source: &dyn Source) -> Result<Vec<String>> {
        let (of_outcome, of_terms) = self.names();
        let wanted = of_outcome.into_iter().chain(of_terms).filter(|name| !may_be_value(name));
        source.names(&wanted.map(str::to_owned).collect::<Vec<_>>())
    }

    /// The constants in its arithmetic that no column hides.
    pub(super) fn constants_in(&self, source: &dyn Source) -> Result<Vec<String>> {
        let constants = CONSTANTS.iter().map(|&(name, _)| name.to_owned()).collect();
        let mut used = self.plan(&Bindings { others: Vec::new(), constants })?.constants_used;
        if used.is_empty() {
            return Ok(Vec::new());
        }
        let columns = self.columns_of(source)?;
        used.retain(|(name, _)| !columns.iter().any(|column| column == name));
        for &(name, at) in &used {
            let Ok(position) = Header::new(&columns).find(name) else { continue };
            let value = match name {
                "T" => "TRUE".to_owned(),
                "F" => "FALSE".to_owned(),
                _ => std::f64::consts::PI.to_string(),
            };
            let column = &columns[position];
            let reason = format!(
                "{name} could be {value}, as in R, or the column {column:?}; write {value} or {column}"
            );
            return Err(self.located(Fault::new(at, reason)));
        }
        Ok(used.into_iter().map(|(name, _)| name.to_owned()).collect())
    }

    /// The columns that `.` stands for: all but those in the outcome or a first stage.
    pub(super) fn others(&self, source: &dyn Source) -> Result<Vec<String>> {
        let columns = self.columns_of(source)?;
        let header = Header::new(&columns);
        let is_column = |name: &&str| !may_be_value(name) || columns.iter().any(|own| own == name);
        let (of_outcome, of_terms) = self.names();
        // A far wider table would be slow even to plan. Each name could take one column out.
        let usable = columns.iter().filter(|name| !name.is_empty() && !is_pandas_index(name));
        let fewest = usable.count().saturating_sub(of_outcome.len() + of_terms.len());
        check::at_most("columns for `.`", fewest, MAX_COEFFICIENTS)?;
        let mut others: Vec<Option<&str>> = columns
            .iter()
            .map(|name| Some(&**name).filter(|name| !is_pandas_index(name)))
            .collect();
        // Each takes the formula's spelling, so that `. - x` finds an `X`.
        for name in of_terms.into_iter().filter(is_column).rev() {
            others[header.find(name)?] = Some(name);
        }
        for name in of_outcome.into_iter().filter(is_column) {
            others[header.find(name)?] = None;
        }
        Ok(others
            .into_iter()
            .flatten()
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect())
    }
}
