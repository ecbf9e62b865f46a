//! The place of a bad number.

use std::fmt;

/// Where a bad number is: an argument and an index into it. It prints as `x[[4, 2]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The argument's name.
    pub argument: &'static str,
    /// No entries for a scalar, one for a vector, row and column for a matrix.
    pub index: Vec<usize>,
    /// The name of the column, if it has one.
    pub name: Option<String>,
}

impl Place {
    pub(crate) fn new(argument: &'static str, index: &[usize]) -> Self {
        Self { argument, index: index.to_vec(), name: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index[..] {
            [] => write!(f, "{}", self.argument)?,
            [index] => write!(f, "{}[{index}]", self.argument)?,
            _ => write!(f, "{}[{:?}]", self.argument, self.index)?,
        }
        if let Some(name) = &self.name {
            write!(f, " ({name:?})")?;
        }
        Ok(())
    }
}
