//! Bounds and sums that the coefficients are known to keep to.

use std::fmt;

use crate::error::{Error, Result, check, listed};

/// Up to so many terms of a sum are spelled out.
const MOST_TERMS: usize = 4;

/// The posterior is that of the model without them, given that they hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Constraints {
    pub bounds: Vec<Bound>,
    pub sums: Vec<Sum>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bound {
    pub name: String,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sum {
    pub names: Vec<String>,
    pub total: f64,
}

impl Constraints {
    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty() && self.sums.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        let of_sums = self.sums.iter().flat_map(|sum| &sum.names);
        self.bounds.iter().map(|bound| &bound.name).chain(of_sums)
    }

    pub fn renamed(&self, rename: impl Fn(&str) -> String) -> Self {
        let mut renamed = self.clone();
        let of_sums = renamed.sums.iter_mut().flat_map(|sum| &mut sum.names);
        for name in renamed.bounds.iter_mut().map(|bound| &mut bound.name).chain(of_sums) {
            *name = rename(name);
        }
        renamed
    }

    /// Equal bounds fix the coefficient, as a sum of one does.
    pub fn add_bounds(&mut self, name: &str, low: f64, high: f64) -> Result<()> {
        if low.is_finite() && low == high {
            return self.add_sum(&[name], low);
        }
        if low.partial_cmp(&high) != Some(std::cmp::Ordering::Less) {
            let reason = format!(
                "no number is from {low} to {high}; give the lower bound first, and \
                 f64::NEG_INFINITY or f64::INFINITY for a side that is open"
            );
            return Err(Error::data(format!("the bounds of {name:?}"), reason));
        }
        self.bounds.push(Bound { name: name.to_owned(), low, high });
        Ok(())
    }

    pub fn add_sum(&mut self, names: &[impl AsRef<str>], total: f64) -> Result<()> {
        check::at_least_one("coefficients in a sum", names.len())?;
        let total = check::FINITE.scalar("total", total)?;
        let names: Vec<String> = names.iter().map(|name| name.as_ref().to_owned()).collect();
        if let Some(k) = (0..names.len()).find(|&k| names[..k].contains(&names[k])) {
            return Err(Error::Repeated { label: format!("in a sum, {:?}", names[k]) });
        }
        self.sums.push(Sum { names, total });
        Ok(())
    }
}

/// Coefficients with the same bounds are listed together.
impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut phrases = Vec::new();
        for alike in self.bounds.chunk_by(|a, b| a.low == b.low && a.high == b.high) {
            let names = listed(&Vec::from_iter(alike.iter().map(|bound| bound.name.clone())));
            phrases.push(match alike[0] {
                Bound { low: f64::NEG_INFINITY, high, .. } => format!("{names} ≤ {high}"),
                Bound { low, high: f64::INFINITY, .. } => format!("{names} ≥ {low}"),
                Bound { low, high, .. } => format!("{names} in [{low}, {high}]"),
            });
        }
        for Sum { names, total } in &self.sums {
            phrases.push(match &names[..] {
                [first, .., last] if names.len() > MOST_TERMS => {
                    format!("{first} + … + {last} = {total}")
                }
                _ => format!("{} = {total}", names.join(" + ")),
            });
        }
        f.write_str(&phrases.join("; "))
    }
}
