//! The rows over which effects are averaged, and the variable that is set in them.

use ndarray::Array1;

use super::Design;
use super::arithmetic::{NamedNode, Node, as_numbers};
use super::learn::Coding;
use super::reading::{Kept, Need, Needs, read};
use crate::data::{Column, Header, Kind, Levels, Source, spelling};
use crate::error::Result;

/// A column of the table, and each way in which the terms read it.
pub(super) struct Readings {
    pub name: String,
    pub inputs: Vec<usize>,
    /// The input that reads it as a number, if one does.
    pub as_number: Option<usize>,
}

impl Readings {
    /// Gives every row this value, which is a column of one row, wherever the variable appears.
    pub fn set(&self, kept: &mut Kept, value: &Column) {
        let rows = kept.rows();
        for &k in &self.inputs {
            kept.columns[k] = match value {
                Column::Labels(_) if Some(k) == self.as_number => {
                    let number = spelling::number(&value.text(0)).unwrap_or(f64::NAN);
                    Column::Numbers(vec![number; rows])
                }
                _ => value.select(std::iter::repeat_n(0, rows)),
            };
        }
    }
}

impl Design {
    /// Each column that the terms read, in the order in which they first do.
    pub(super) fn readings(&self) -> Vec<Readings> {
        let needs = self.0.needs_of_terms(Need::Drop);
        let mut names = Levels::default();
        let mut all: Vec<Readings> = Vec::new();
        for (k, input) in self.0.plan.inputs.iter().enumerate() {
            if needs.columns[k] == Need::Unread {
                continue;
            }
            let place = names.insert(input.name.clone()) as usize;
            if place == all.len() {
                all.push(Readings {
                    name: input.name.clone(),
                    inputs: Vec::new(),
                    as_number: None,
                });
            }
            all[place].inputs.push(k);
            if input.kind == Kind::Numbers {
                all[place].as_number = Some(k);
            }
        }
        all
    }

    /// Where the column that a name means is among the [`readings`](Self::readings).
    pub(super) fn position_among(readings: &[Readings], name: &str) -> Result<usize> {
        let names: Vec<String> = readings.iter().map(|each| each.name.clone()).collect();
        Header::new(&names).find(name)
    }

    /// The levels of a column that is a factor by itself.
    pub(super) fn levels_of(&self, readings: &Readings) -> Option<&Levels> {
        let mut coded = self.0.plan.variables.iter().zip(&self.0.learned.codings);
        coded.find_map(|(variable, coding)| match (&variable.node, coding) {
            (Node::Input(k), Coding::Levels(levels)) if readings.inputs.contains(k) => Some(levels),
            _ => None,
        })
    }

    /// Hands `visit` the rows that have every input, with the number of times that each counts. If
    /// the source has the outcome, the rows that a fit would leave out are left out.
    pub(super) fn each_averaged(
        &self,
        source: &dyn Source,
        visit: &mut dyn FnMut(Kept, Array1<f64>) -> Result<()>,
    ) -> Result<()> {
        let data = &*self.0;
        let inputs = &data.plan.inputs;
        let mut as_given = data.needs_of_terms(Need::Drop);
        let wanted: Vec<String> = self.readings().into_iter().map(|each| each.name).collect();
        let names = source.names(&wanted)?;
        let header = Header::new(&names);
        let is_present = |k: usize| header.contains(&inputs[k].name);
        let counts = data.counts.filter(|&k| is_present(k));
        if let Some(k) = counts {
            as_given.columns[k] = Need::Weight;
        }

        let mut read_with = |needs: &Needs<'_>| {
            let mut rows = 0;
            let pass = read(source, needs, &mut |kept| {
                rows += kept.rows();
                let counts = match counts {
                    Some(k) => Array1::from(as_numbers(&kept.columns[k]).into_owned()),
                    None => Array1::ones(kept.rows()),
                };
                visit(kept, counts)
            });
            pass.map(|pass| (pass, rows))
        };

        let mut has_outcome = true;
        for NamedNode { node: outcome, .. } in &data.plan.outcomes {
            outcome.each_input(|k| has_outcome &= is_present(k));
        }
        if has_outcome {
            let mut as_fitted = data.needs_of_fit();
            for k in (0..inputs.len()).filter(|&k| !is_present(k)) {
                as_fitted.columns[k] = as_given.columns[k];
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
