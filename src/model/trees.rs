//! A sum of regression trees, as a term (Chipman, George and McCulloch 2010).

use crate::error::{Error, Result, check};
use crate::formula::MAX_TREES;

/// A split sends each of up to so many levels or intervals left or right.
pub(crate) const MAX_BINS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trees {
    pub name: String,
    pub count: usize,
    /// The prior sd of their sum at any row. It is a quarter of y's range unless it is stated.
    pub sd: Option<f64>,
    pub inputs: Vec<TreeInput>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TreeInput {
    pub name: String,
    /// If it is a factor, whose column then has each row's level.
    pub levels: Option<usize>,
}

impl Trees {
    pub fn check(&self) -> Result<()> {
        check::at_least_one("trees", self.count)?;
        check::at_most("trees", self.count, MAX_TREES)?;
        check::coefficient_count(self.inputs.len())?;
        check::POSITIVE.each("the trees' sd", self.sd.iter())?;
        let Some(input) = self.inputs.iter().find(|input| input.levels > Some(MAX_BINS)) else {
            return Ok(());
        };
        let name = &input.name;
        let reason = format!(
            "trees take a factor of up to {MAX_BINS} levels; add (1 | {name}) beside them in its place"
        );
        Err(Error::data(name, reason))
    }
}
