//! The step between a formula and its design, from which many designs can be learned.

use super::compile::CONSTANTS;
use super::design::Parts;
use super::learn::learn;
use super::{Design, Extras, Formula};
use crate::data::{Header, Request, Source};
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Result, check};

/// A design that has met a table's names, and none of its rows.
#[derive(Clone, Debug)]
pub(crate) struct Sketch(pub(super) Parts);

/// What a formula's words turned out to mean, given a table's names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bindings {
    /// The columns that `.` stands for.
    pub others: Vec<String>,
    /// Those of `pi`, `T` and `F` that are R's constants, and not columns.
    pub constants: Vec<String>,
}

impl Sketch {
    /// `.` leaves out the column that is `apart`.
    pub fn new(
        formula: &Formula,
        extras: Extras,
        source: &dyn Source,
        apart: Option<&str>,
    ) -> Result<Self> {
        let formulas = || std::iter::once(formula).chain(&extras.second);
        let mut bindings = Bindings::default();
        for each in formulas() {
            bindings.constants.extend(each.constants_in(source)?);
        }
        if formulas().any(|each| each.terms.has_dot()) {
            bindings.others = formula.others(source)?;
        }
        if let Some(Ok(k)) = apart.map(|name| Header::new(&bindings.others).find(name)) {
            bindings.others.remove(k);
        }
        Parts::unlearned(formula, extras, bindings).map(Self)
    }

    /// The columns that a fit reads.
    pub fn inputs(&self) -> &[Request] {
        &self.0.plan.inputs
    }

    pub fn learn(self, source: &dyn Source) -> Result<Design> {
        let parts = self.0;
        let learned = learn(&parts.plan, source, &parts.needs_of_fit(), parts.counts)?;
        let design = parts.with(learned)?;
        design.check_independent_effects()?;
        Ok(design)
    }
}

/// Whether a name in a formula may be one of R's values, so that no column need have it.
fn may_be_value(name: &str) -> bool {
    name == "Inf" || CONSTANTS.iter().any(|constant| constant.0 == name)
}

/// The column in which pandas saves the labels of a frame's rows.
fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_") && name.ends_with("__")
}

impl Formula {
    /// The names in the outcome, and those in the terms.
    fn names(&self) -> (Vec<&str>, Vec<&str>) {
        let mut of_outcome = Vec::new();
        self.outcome.iter().for_each(|outcome| outcome.names(&mut of_outcome));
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
    fn constants_in(&self, source: &dyn Source) -> Result<Vec<String>> {
        let constants = CONSTANTS.iter().map(|constant| constant.0.to_owned()).collect();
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
            return Err(self.located((at, reason)));
        }
        Ok(used.into_iter().map(|(name, _)| name.to_owned()).collect())
    }

    /// The columns that `.` stands for: all but those in the outcome.
    fn others(&self, source: &dyn Source) -> Result<Vec<String>> {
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
