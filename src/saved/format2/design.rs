//! A design in format 2.

use serde::{Deserialize, Serialize};

use crate::saved::design::{CodingRecord, DesignRecord};
use crate::saved::number::{Number, Numbers};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct Design {
    formula: String,
    others: Vec<String>,
    weights: Option<String>,
    keys: Vec<(String, bool)>,
    second_formula: Option<String>,
    codings: Vec<Coding>,
    scales: Vec<(Number, Number)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Coding {
    Number,
    Levels(Vec<String>),
    Powers(usize),
    Orthogonal { centers: Numbers, steps: Numbers },
    Spline { knots: Numbers, degree: usize },
    Natural { knots: Numbers },
    Bends { knots: Numbers },
}

impl Design {
    /// Every name in its formula was a column, and no column was left out.
    pub(super) fn upgrade(self, weights_are_counts: bool) -> DesignRecord {
        let coding = |coding| match coding {
            Coding::Number => CodingRecord::Number,
            Coding::Levels(names) => CodingRecord::Levels(names),
            Coding::Powers(degree) => CodingRecord::Powers(degree),
            Coding::Orthogonal { centers, steps } => CodingRecord::Orthogonal { centers, steps },
            Coding::Spline { knots, degree } => CodingRecord::Spline { knots, degree },
            Coding::Natural { knots } => CodingRecord::Natural { knots },
            Coding::Bends { knots } => CodingRecord::EvenBends { knots },
        };
        DesignRecord {
            formula: self.formula,
            others: self.others,
            constants: Vec::new(),
            precisions: self.weights.clone().filter(|_| !weights_are_counts),
            counts: self.weights.filter(|_| weights_are_counts),
            sampling: None,
            subsets: Vec::new(),
            timing: None,
            past: None,
            keys: self.keys,
            second_formula: self.second_formula,
            codings: self.codings.into_iter().map(coding).collect(),
            scales: self.scales,
            omitted: Vec::new(),
            combinations: Numbers::of([]),
        }
    }
}
