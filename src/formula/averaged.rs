//! The rows over which margins are averaged, and the variables that are set in them.

use std::sync::Arc;

use ndarray::{Array1, Array2, aview1};

use super::arithmetic::{NamedNode, Node, as_numbers};
use super::kept::Kept;
use super::lags::{lagged_name, without_lags};
use super::learn::Coding;
use super::reading::{Need, Needs, read};
use super::syntax::{Expr, Form};
use super::timed::or_timed;
use super::{Design, Part, Wanted};
use crate::data::{Column, Header, Kind, Levels, Memo, Request, Source, names_of, spelling};
use crate::error::{Error, Result, listed};

/// A column of the table, and each way in which the model reads it.
#[derive(Clone, Debug)]
pub(crate) struct Readings {
    pub name: String,
    /// Those of the terms. There are none if it only makes groups.
    pub inputs: Vec<usize>,
    /// The input that reads it as a number, if one does.
    pub as_number: Option<usize>,
    /// The input that makes groups of it, if one does.
    pub as_key: Option<usize>,
}

impl Readings {
    pub fn all_inputs(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().copied().chain(self.as_key)
    }

    /// Whether the terms read it, and only as a number.
    pub fn is_number(&self) -> bool {
        self.as_number.is_some() && self.inputs.len() == 1
    }

    /// Gives the rows these values, wherever the variable appears.
    pub fn set(&self, kept: &mut Kept, values: &Column) {
        for k in self.all_inputs() {
            kept.columns[k] = match values {
                Column::Labels(labels) if Some(k) == self.as_number => {
                    let number = |text: &String| spelling::number(text).unwrap_or(f64::NAN);
                    let numbers: Vec<f64> = labels.texts.iter().map(number).collect();
                    let of_code =
                        |&code: &u32| numbers.get(code as usize).copied().unwrap_or(f64::NAN);
                    Column::Numbers(labels.codes.iter().map(of_code).collect())
                }
                _ => values.clone(),
            };
        }
    }

    /// Gives every row one of these values.
    pub fn set_all(&self, kept: &mut Kept, values: &Column, place: usize) {
        self.set(kept, &values.select(std::iter::repeat_n(place, kept.rows())));
    }
}

/// `lag(x, 1)` is the input `lag(x)`.
fn name_of_input(name: &str) -> String {
    let Ok(tree) = super::parser::parse(name) else { return name.to_owned() };
    match without_lags(&tree) {
        Ok((Expr { form: Form::Name(column), .. }, lag)) if lag != 0 => lagged_name(column, lag),
        _ => name.to_owned(),
    }
}

/// A batch in every column of the design, with those that a fit leaves out.
pub(crate) struct Unrestricted {
    pub blocks: Vec<Array2<f64>>,
    pub offsets: Array1<f64>,
}

impl Design {
    /// Each column that the terms read, in the order in which they first do, and then each other that
    /// makes groups.
    pub(crate) fn readings(&self) -> Vec<Readings> {
        let inputs = &self.0.plan.inputs;
        let needs = self.0.needs_of_terms(Need::Drop);
        let mut names = Levels::default();
        let mut all: Vec<Readings> = Vec::new();
        let mut place_of = |input: usize, all: &mut Vec<Readings>| {
            let name = inputs[input].name.clone();
            let place = names.insert(name.clone()) as usize;
            if place == all.len() {
                all.push(Readings { name, inputs: Vec::new(), as_number: None, as_key: None });
            }
            place
        };
        for k in (0..inputs.len()).filter(|&k| needs.columns[k] != Need::Unread) {
            let place = place_of(k, &mut all);
            all[place].inputs.push(k);
            if inputs[k].kind == Kind::Numbers {
                all[place].as_number = Some(k);
            }
        }
        for &k in self.other_parts().iter().flat_map(|part| &part.keys) {
            let place = place_of(k, &mut all);
            all[place].as_key = Some(k);
        }
        all
    }

    /// Those of the column that a name means.
    pub(crate) fn readings_of(&self, name: &str) -> Result<Readings> {
        let mut all = self.readings();
        let names: Vec<String> = all.iter().map(|each| each.name.clone()).collect();
        Ok(all.swap_remove(Header::new(&names).find(&name_of_input(name))?))
    }

    /// The levels of a column that is a factor by itself.
    pub(crate) fn levels_of(&self, readings: &Readings) -> Option<&Levels> {
        let mut coded = self.0.plan.variables.iter().zip(&self.0.learned.codings);
        coded.find_map(|(variable, coding)| match (&variable.node, coding) {
            (Node::Input(k), Coding::Levels(levels)) if readings.inputs.contains(k) => Some(levels),
            _ => None,
        })
    }

    /// The values that some texts give a variable.
    pub(crate) fn stated_values(&self, readings: &Readings, texts: &[String]) -> Result<Column> {
        let fault =
            |reason: String| Error::data(format!("the values of {}", readings.name), reason);
        if texts.is_empty() {
            return Err(fault("there are none".to_owned()));
        }
        if let Some(levels) = self.levels_of(readings) {
            let level = |text: &String| match levels.find_text(text) {
                Some(code) => Ok(&levels.names()[code as usize]),
                None => {
                    let known = listed(levels.names());
                    Err(fault(format!("{text:?} is not among its levels, which are {known}")))
                }
            };
            return Ok(Column::Labels(texts.iter().map(level).collect::<Result<_>>()?));
        }
        let is_number = |text: &String| spelling::number(text).is_some_and(f64::is_finite);
        match texts
            .iter()
            .find(|text| text.is_empty() || readings.as_number.is_some() && !is_number(text))
        {
            Some(text) => Err(fault(format!("{text:?} is no finite number or date"))),
            // As text, a date keeps its name.
            None => Ok(Column::Labels(texts.iter().collect())),
        }
    }

    /// The inputs of each term, offset and grouping: those whose effects do not just add up.
    pub(crate) fn joined_inputs(&self) -> Vec<Vec<usize>> {
        let plan = &self.0.plan;
        let of_term = |term: &[usize]| plan.inputs_of(term);
        let terms = plan.blocks.iter().flat_map(|block| &block.terms);
        let mut all: Vec<Vec<usize>> = terms.map(|term| of_term(term)).collect();
        let mut of_offsets = Vec::new();
        for offset in &plan.offsets {
            offset.node.each_input(|k| of_offsets.push(k));
        }
        all.push(of_offsets);
        all.extend(self.trees().map(|trees| self.inputs_of_block(trees.block)));
        for part in &plan.parts {
            let mut inputs = part.keys.clone();
            inputs.extend(self.inputs_of_slopes(part));
            all.push(inputs);
        }
        all
    }

    /// The inputs of the columns along which each of a part's groups has a slope.
    pub(crate) fn inputs_of_slopes(&self, part: &Part) -> Vec<usize> {
        if part.has_grouped_columns() { self.inputs_of_block(part.block) } else { Vec::new() }
    }

    pub(crate) fn inputs_of_block(&self, block: usize) -> Vec<usize> {
        self.0.plan.inputs_of(&self.0.plan.blocks[block].terms.concat())
    }

    /// Whether the mean response of the population moves with a variable.
    #[cfg(feature = "plot")]
    pub(crate) fn has_effect(&self, readings: &Readings) -> bool {
        let shared = self.other_parts().iter().filter(|part| part.keys.is_empty());
        let blocks = shared.map(|part| part.block).chain(self.trees().map(|trees| trees.block));
        let mut inputs = blocks.flat_map(|block| self.inputs_of_block(block));
        inputs.any(|k| readings.inputs.contains(&k)) || !self.columns_reading(readings).is_empty()
    }

    /// Whether absorbed effects have slopes along a variable.
    pub(crate) fn has_absorbed_slopes(&self, readings: &Readings) -> bool {
        let absorbed = self.other_parts().iter().filter(|part| part.has_slopes);
        absorbed.flat_map(|part| self.inputs_of_slopes(part)).any(|k| readings.inputs.contains(&k))
    }

    /// Whether a variable is a column at another time.
    pub(crate) fn is_lagged(&self, readings: &Readings) -> bool {
        readings.inputs.iter().any(|&k| self.0.plan.lags.of_input(k).is_some())
    }

    /// The same design, able to read these columns as labels too, and their inputs.
    pub(crate) fn with_labels(&self, names: &[String]) -> (Self, Vec<usize>) {
        let mut data = (*self.0).clone();
        let inputs = names.iter().map(|name| data.plan.input(name, Kind::Labels)).collect();
        data.is_optional.resize(data.plan.inputs.len(), false);
        (Self(Arc::new(data)), inputs)
    }

    /// Rows whose inputs are yet to be set.
    pub(crate) fn blank_rows(&self, count: usize) -> Kept {
        Kept::blank(self.0.plan.inputs.len(), count)
    }

    /// The columns of some rows, or their derivatives along one input.
    pub(crate) fn unrestricted(
        &self,
        kept: &Kept,
        along: Option<usize>,
        memos: &mut Vec<Memo>,
    ) -> Result<Unrestricted> {
        let (blocks, offsets) = self.0.write_unrestricted(kept, Wanted::All, along, memos)?;
        Ok(Unrestricted { blocks, offsets })
    }

    /// Whether a source has each input.
    pub(crate) fn inputs_in(&self, source: &dyn Source) -> Result<Vec<bool>> {
        let plan = &self.0.plan;
        let is_read = |each: &Readings| !each.inputs.is_empty() && !self.is_lagged(each);
        let wanted = self.readings().into_iter().filter(is_read).map(|each| each.name);
        let names =
            source.names(&[Vec::from_iter(wanted), names_of(&plan.lags.columns)].concat())?;
        let header = Header::new(&names);
        let is_present = |(k, input): (usize, &Request)| {
            header.contains(&input.name) || plan.lags.of_input(k).is_some()
        };
        Ok(plan.inputs.iter().enumerate().map(is_present).collect())
    }

    /// Hands `visit` the rows that have every input of the terms, and those in `also`, with the
    /// number of times that each counts. If the source has the outcome, the rows that a fit would
    /// leave out are left out.
    pub(crate) fn each_averaged(
        &self,
        source: &dyn Source,
        also: &[usize],
        visit: &mut dyn FnMut(Kept, Array1<f64>) -> Result<()>,
    ) -> Result<()> {
        let data = &*self.0;
        let mut as_given = data.needs_of_terms(Need::Drop);
        for &k in also {
            as_given.columns[k] = Need::Drop;
        }
        let is_present = self.inputs_in(source)?;
        let weights: Vec<usize> = data.counted_weights().filter(|&k| is_present[k]).collect();
        for &k in &weights {
            as_given.columns[k] = Need::Weight;
        }
        let timed = data.in_time().with_lags(source)?;
        let source = or_timed(source, &timed);

        let mut read_with = |needs: &Needs<'_>| {
            let mut rows = 0;
            let pass = read(source, needs, &mut |kept| {
                rows += kept.rows();
                let mut counts = Array1::ones(kept.rows());
                for &k in &weights {
                    counts *= &aview1(&as_numbers(&kept.columns[k]));
                }
                visit(kept, counts)
            });
            pass.map(|pass| (pass, rows))
        };

        let mut has_outcome = true;
        for NamedNode { node: outcome, .. } in &data.plan.outcomes {
            outcome.each_input(|k| has_outcome &= is_present[k]);
        }
        if has_outcome {
            let mut as_fitted = data.needs_of_fit();
            for k in (0..is_present.len()).filter(|&k| !is_present[k]) {
                as_fitted.columns[k] = as_given.columns[k];
            }
            for &k in also.iter().filter(|k| data.of_subsets.contains(k)) {
                as_fitted.columns[k] = Need::Drop;
            }
            for NamedNode { node, .. } in &data.plan.subsets {
                node.each_input(|k| as_fitted.has_subset &= is_present[k]);
            }
            // A column that is empty throughout is no outcome.
            let (_, rows) = read_with(&as_fitted)?;
            if rows > 0 {
                return Ok(());
            }
        }
        let (pass, rows) = read_with(&as_given)?;
        pass.check_some_kept(rows)
    }
}
