//! The names that a reader sees: `rel[-5]` for `relevel(factor(rel), "-1")[-5]`.
//!
//! A design, its model and its saved state keep the names as the formula writes them.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::Design;
use super::arithmetic::Node;
use super::plan::{Plan, TermShape};
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct ShortNames {
    /// The longest first, since `as.factor(g)[` holds `factor(g)[`.
    factors: Vec<Spellings>,
}

/// What comes before a level in the name of its column.
#[derive(Clone, Debug)]
struct Spellings {
    written: String,
    short: String,
}

impl ShortNames {
    /// That of a coefficient, or of an effect or a scale whose name holds a column's.
    pub fn of(&self, name: &str) -> String {
        let mut name = name.to_owned();
        for Spellings { written, short } in &self.factors {
            name = name.replace(written, short);
        }
        name
    }

    pub fn of_each(&self, names: &[String]) -> Vec<String> {
        names.iter().map(|name| self.of(name)).collect()
    }

    /// Where a name is among some written ones, in either spelling.
    pub fn position(&self, written: &[String], name: &str) -> Result<usize> {
        let short = self.of_each(written);
        let position_in = |names: &[String]| names.iter().position(|own| own == name);
        match position_in(written).or_else(|| position_in(&short)) {
            Some(position) => Ok(position),
            None => Err(Error::UnknownName { name: name.to_owned(), known: short }),
        }
    }
}

impl Plan {
    /// A column's own name, for a variable that only says that it is a factor.
    pub(super) fn short_name(&self, variable: usize) -> &str {
        let variable = &self.variables[variable];
        match (&variable.node, &variable.shape) {
            (Node::Input(input), TermShape::Factor(_)) => &self.inputs[*input].name,
            _ => &variable.name,
        }
    }
}

impl Design {
    /// Nothing is shortened if two columns would then have one name.
    pub(crate) fn short_names(&self) -> ShortNames {
        let plan = &self.0.plan;
        let mut factors = Vec::new();
        for (index, variable) in plan.variables.iter().enumerate() {
            let short = plan.short_name(index);
            if short != variable.name {
                let written = format!("{}[", variable.name);
                factors.push(Spellings { written, short: format!("{short}[") });
            }
        }
        factors.sort_by_key(|factor| Reverse(factor.written.len()));
        let names = ShortNames { factors };
        let stay_apart =
            |written: &[String]| HashSet::from_iter(names.of_each(written)).len() == written.len();
        if names.factors.is_empty() || self.0.blocks.iter().all(|block| stay_apart(&block.names)) {
            names
        } else {
            ShortNames::default()
        }
    }
}
