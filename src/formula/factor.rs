//! What a formula says about a factor's levels.

use crate::data::{Column, Levels};
use crate::error::{Error, Result, listed};

#[derive(Clone, Debug, Default)]
pub(super) struct FactorLevels {
    /// The levels that come first, the first of which is the baseline.
    pub references: Vec<Reference>,
    /// Whether it is of `i`, whose references never have columns.
    pub is_indicators: bool,
    /// If the variable's values stand for texts: those texts.
    pub texts: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Reference {
    Level(String),
    /// R takes it for the level's position, counted from 1.
    Number(f64),
    /// The level that is this number.
    Value(f64),
}

impl Reference {
    /// Its place among the levels of the variable with this name.
    pub fn position(&self, levels: &Levels, name: &str) -> Result<usize> {
        let names = levels.names();
        let (text, by_position) = match *self {
            Self::Level(ref level) => (level.clone(), None),
            Self::Number(number) => {
                (number.to_string(), (0..names.len()).find(|&k| (k + 1) as f64 == number))
            }
            Self::Value(number) => (number.to_string(), None),
        };
        let by_name = match *self {
            Self::Value(number) => levels.find(&Column::Numbers(vec![number]), 0),
            _ => levels.find_text(&text),
        };
        let by_name = by_name.map(|level| level as usize);
        let reason = match (by_name, by_position) {
            (Some(named), Some(counted)) if named != counted => format!(
                "the baseline could be the level {text:?}, or level number {text} as in R, which \
                 is {:?}; write the one that you mean in quotes",
                names[counted]
            ),
            (Some(position), _) | (_, Some(position)) => return Ok(position),
            (None, None) => {
                format!("{text:?} is not among its levels, which are {}", listed(names))
            }
        };
        Err(Error::data(name, reason))
    }
}
