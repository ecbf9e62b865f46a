//! The record of a formula with what it has learned.

use serde::{Deserialize, Serialize};

use super::number::{Number, Numbers};
use super::past::{PastRecord, TimingRecord};
use super::require;
use crate::data::{Kind, Levels, Request};
use crate::error::{Result, check};
use crate::formula::{
    Basis, Bindings, Coding, Design, Extras, Formula, Learned, Omitted, Standardization, Steps,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DesignRecord {
    pub formula: String,
    /// The columns that `.` stood for.
    pub others: Vec<String>,
    /// Those of `pi`, `T` and `F` that were no columns.
    pub constants: Vec<String>,
    pub precisions: Option<String>,
    pub counts: Option<String>,
    pub sampling: Option<String>,
    pub subsets: Vec<String>,
    pub timing: Option<TimingRecord>,
    pub past: Option<PastRecord>,
    /// Each with whether it is read as labels.
    pub keys: Vec<(String, bool)>,
    pub second_formula: Option<String>,
    pub codings: Vec<CodingRecord>,
    pub scales: Vec<(Number, Number)>,
    /// The columns that were left out, and a row for each with its weights on all the columns.
    pub omitted: Vec<usize>,
    pub combinations: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum CodingRecord {
    Number,
    Levels(Vec<String>),
    Powers(usize),
    Orthogonal { centers: Numbers, steps: Numbers },
    Spline { knots: Numbers, degree: usize },
    Natural { knots: Numbers },
    EvenBends { knots: Numbers },
    Bends { knots: Numbers },
    Cyclic { period: Number, harmonics: usize },
    Margin { knots: Numbers },
}

impl DesignRecord {
    pub fn of(design: &Design) -> Self {
        let (extras, bindings, Learned { codings, scales }) = design.parts();
        let Extras { precisions, counts, sampling, keys, second, subsets, timing } = extras;
        let coding = |coding: &Coding| match coding {
            Coding::Number => CodingRecord::Number,
            Coding::Basis(Basis::Smooth { knots, steps }) => match steps {
                Steps::Equal => CodingRecord::Bends { knots: Numbers::of(knots) },
                Steps::ByDistance => CodingRecord::EvenBends { knots: Numbers::of(knots) },
            },
            &Coding::Basis(Basis::Cyclic { period, count }) => {
                CodingRecord::Cyclic { period: Number(period), harmonics: count }
            }
            Coding::Basis(Basis::Margin { knots }) => {
                CodingRecord::Margin { knots: Numbers::of(knots) }
            }
            Coding::Levels(levels) => CodingRecord::Levels(levels.names().to_vec()),
            Coding::Basis(Basis::Powers(degree)) => CodingRecord::Powers(*degree),
            Coding::Basis(Basis::Orthogonal { centers, steps }) => CodingRecord::Orthogonal {
                centers: Numbers::of(centers),
                steps: Numbers::of(steps),
            },
            Coding::Basis(Basis::Spline { knots, degree }) => {
                CodingRecord::Spline { knots: Numbers::of(knots), degree: *degree }
            }
            Coding::Basis(Basis::Natural { knots }) => {
                CodingRecord::Natural { knots: Numbers::of(knots) }
            }
        };
        Self {
            formula: design.formula().text().to_owned(),
            others: bindings.others.clone(),
            constants: bindings.constants.clone(),
            precisions: precisions.clone(),
            counts: counts.clone(),
            sampling: sampling.clone(),
            subsets: subsets.iter().map(|condition| condition.text().to_owned()).collect(),
            timing: timing.as_ref().map(TimingRecord::of),
            past: design.past().map(PastRecord::of),
            keys: keys.iter().map(|key| (key.name.clone(), key.kind == Kind::Labels)).collect(),
            second_formula: second.as_ref().map(|second| second.text().to_owned()),
            codings: codings.iter().map(coding).collect(),
            scales: scales.iter().map(|each| (Number(each.center), Number(each.spread))).collect(),
            omitted: design.omitted().columns.clone(),
            combinations: Numbers::of(&design.omitted().combinations),
        }
    }

    pub fn restore(self) -> Result<Design> {
        let scale = |(mean, sd): (Number, Number)| {
            Ok(Standardization {
                center: check::FINITE.scalar("a mean", mean.0)?,
                spread: check::POSITIVE.scalar("an sd", sd.0)?,
            })
        };
        let learned = Learned {
            codings: self.codings.into_iter().map(CodingRecord::restore).collect::<Result<_>>()?,
            scales: self.scales.into_iter().map(scale).collect::<Result<_>>()?,
        };
        let key = |(name, is_labels)| {
            Request::new(name, if is_labels { Kind::Labels } else { Kind::Numbers })
        };
        let second = self.second_formula.as_deref().map(Formula::new).transpose()?;
        let subsets = self.subsets.iter().map(|text| Formula::condition(text));
        let timing = self.timing.map(TimingRecord::restore);
        let past = self.past.map(|past| past.restore(timing.as_ref())).transpose()?;
        let extras = Extras {
            sampling: self.sampling,
            subsets: subsets.collect::<Result<_>>()?,
            timing,
            precisions: self.precisions,
            counts: self.counts,
            keys: self.keys.into_iter().map(key).collect(),
            second,
        };
        let bindings = Bindings { others: self.others, constants: self.constants };
        let design = Design::restore(&Formula::new(&self.formula)?, extras, bindings, learned)?;
        let width = design.names().len();
        let combinations = self.combinations.matrix("combinations", width)?;
        let columns = self.omitted;
        check::size(
            "combinations, one for each column left out",
            columns.len(),
            combinations.nrows(),
        )?;
        let are_some = columns.len() < width && columns.iter().all(|&j| j < width);
        require(
            are_some && columns.is_sorted_by(|a, b| a < b),
            "the columns left out are not the design's",
        )?;
        design.with_omitted(Omitted { columns, combinations }).with_past(past)
    }
}

impl CodingRecord {
    fn restore(self) -> Result<Coding> {
        let degree_of = |degree| -> Result<usize> {
            require((1..=Basis::MAX_DEGREE).contains(&degree), "a degree is out of range")?;
            Ok(degree)
        };
        let rising = |knots: Numbers| -> Result<Vec<f64>> {
            let knots = knots.vector("knots", knots.len(), check::FINITE)?;
            let has_ends =
                matches!((&knots[..], &knots[..]), ([a, b, ..], [.., c, d]) if a < b && c < d);
            require(has_ends && knots.is_sorted(), "the knots do not rise")?;
            Ok(knots)
        };
        Ok(Coding::Basis(match self {
            Self::Number => return Ok(Coding::Number),
            Self::Levels(names) => {
                require(names.len() > 1, "a factor has under two levels")?;
                return Ok(Coding::Levels(Levels::new(names)));
            }
            Self::Powers(degree) => Basis::Powers(degree_of(degree)?),
            Self::Orthogonal { centers, steps } => {
                let degree = degree_of(centers.len())?;
                Basis::Orthogonal {
                    centers: centers.vector("centers", degree, check::FINITE)?,
                    steps: steps.vector("steps", degree + 1, check::POSITIVE)?,
                }
            }
            Self::Spline { knots, degree } => {
                Basis::Spline { knots: rising(knots)?, degree: degree_of(degree)? }
            }
            Self::EvenBends { knots } => {
                Basis::Smooth { knots: rising(knots)?, steps: Steps::ByDistance }
            }
            Self::Bends { knots } => Basis::Smooth { knots: rising(knots)?, steps: Steps::Equal },
            Self::Cyclic { period, harmonics } => {
                check::coefficient_count(harmonics)?;
                Basis::Cyclic {
                    period: check::POSITIVE.scalar("a period", period.0)?,
                    count: harmonics,
                }
            }
            Self::Margin { knots } => {
                let margin = Basis::Margin { knots: rising(knots)? };
                require(margin.width() > 1, "a margin has too few knots")?;
                margin
            }
            Self::Natural { knots } => Basis::Natural { knots: rising(knots)? },
        }))
    }
}
