//! The records of priors, likelihoods, statistics and posteriors.

use ndarray::{Array1, Array2, aview1};
use serde::{Deserialize, Serialize};

use super::number::{Number, Numbers};
use super::require;
use crate::error::{Result, check};
use crate::likelihood::Noise;
use crate::linalg::{self, Factor};
use crate::names::Names;
use crate::prior::{Belief, Root};
use crate::statistics::Flat;
use crate::{Likelihood, Posterior, Prior, Real, Statistics};

fn restore_names(columns: usize, names: Option<Vec<String>>) -> Result<Names> {
    names.map_or_else(|| Ok(Names::default()), |names| Names::for_columns(columns, names))
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PriorRecord {
    names: Option<Vec<String>>,
    relative_to_noise: bool,
    mean: Numbers,
    spread: SpreadRecord,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SpreadRecord {
    Sd(Numbers),
    Root { rows: Numbers, flat: FlatRecord },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FlatRecord {
    Columns(Vec<usize>),
    /// One direction a row.
    Directions(Numbers),
}

impl PriorRecord {
    pub fn of<F: Real>(prior: &Prior<F>) -> Self {
        let spread = match &prior.belief.root {
            Root::Diagonal { sd } => SpreadRecord::Sd(Numbers::of(sd)),
            Root::Dense { rows, flat } => {
                let flat = match flat {
                    Flat::Columns(columns) => FlatRecord::Columns(columns.clone()),
                    Flat::Directions(directions) => {
                        FlatRecord::Directions(Numbers::of(directions.t()))
                    }
                };
                SpreadRecord::Root { rows: Numbers::of(rows), flat }
            }
        };
        let (names, mean) = (prior.names().map(<[_]>::to_vec), Numbers::of(&prior.belief.mean));
        Self { names, relative_to_noise: prior.belief.relative, mean, spread }
    }

    pub fn restore<F: Real>(self) -> Result<Prior<F>> {
        let columns = self.mean.len();
        check::coefficient_count(columns)?;
        let mean = self.mean.vector("mean entries", columns, check::FINITE)?;
        let root = match self.spread {
            SpreadRecord::Sd(sd) => Root::Diagonal {
                sd: sd.vector("sd entries", columns, check::POSITIVE_OR_INFINITE)?,
            },
            SpreadRecord::Root { rows, flat } => {
                restore_root(rows.matrix("root entries", columns)?, flat)?
            }
        };
        let names = restore_names(columns, self.names)?;
        Ok(Prior::from_belief(Belief { mean, root, relative: self.relative_to_noise, names }))
    }
}

/// Checks that the flat directions are the null space of the rows, in a way free of units.
fn restore_root(rows: Array2<f64>, flat: FlatRecord) -> Result<Root> {
    const MISMATCH: &str = "the prior's flat directions are not the null space of its root";
    let columns = rows.ncols();
    let flat = match flat {
        FlatRecord::Columns(flat) => {
            require(flat.is_sorted(), "the prior's flat columns are out of order")?;
            Names::default().check_columns(columns, &flat)?;
            Flat::Columns(flat)
        }
        FlatRecord::Directions(entries) => {
            Flat::Directions(entries.matrix("flat entries", columns)?.reversed_axes())
        }
    };
    require(rows.nrows() + flat.count() == columns, MISMATCH)?;
    let norms: Array1<f64> = rows.columns().into_iter().map(linalg::norm).collect();
    let scales = norms.mapv(|norm| if norm > 0.0 { norm } else { 1.0 });
    let (unit_rows, directions) = (&rows / &scales, &flat.directions(columns).t() * &scales);
    for direction in directions.rows() {
        require(
            linalg::norm(&unit_rows.dot(&direction)) <= 1e-3 * linalg::norm(direction),
            MISMATCH,
        )?;
    }
    let mut whole = linalg::triangularize(&unit_rows);
    linalg::stack(&mut whole, &directions);
    require(whole.diag().iter().all(|&pivot| pivot > 0.0), MISMATCH)?;
    Ok(Root::Dense { rows, flat })
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum LikelihoodRecord {
    KnownSd(Number),
    InverseGamma { shape: Number, scale: Number },
}

impl LikelihoodRecord {
    pub fn of<F: Real>(likelihood: &Likelihood<F>) -> Self {
        match likelihood.noise {
            Noise::Known { sd } => Self::KnownSd(Number(sd)),
            Noise::Unknown(prior) => {
                Self::InverseGamma { shape: Number(prior.shape), scale: Number(prior.scale) }
            }
        }
    }

    pub fn restore<F: Real>(self) -> Result<Likelihood<F>> {
        let wide = match self {
            Self::KnownSd(sd) => Likelihood::known_sd(sd.0)?,
            Self::InverseGamma { shape, scale } => Likelihood::inverse_gamma(shape.0, scale.0)?,
        };
        Ok(Likelihood::new(wide.noise))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StatisticsRecord {
    columns: usize,
    names: Option<Vec<String>>,
    rows: Number,
    log_weights: Number,
    leads_with_ones: bool,
    discounted: bool,
    origin: Numbers,
    triangle: Numbers,
}

impl StatisticsRecord {
    pub fn of(statistics: &Statistics) -> Self {
        Self {
            columns: statistics.columns(),
            names: statistics.names().map(<[_]>::to_vec),
            rows: Number(statistics.rows),
            log_weights: Number(statistics.ln_weights),
            leads_with_ones: statistics.leads_with_ones,
            discounted: statistics.discounted,
            origin: Numbers::of(&statistics.factor.origin),
            triangle: Numbers::of_triangle(&statistics.factor.r),
        }
    }

    pub fn restore(self) -> Result<Statistics> {
        check::coefficient_count(self.columns)?;
        let origin = self.origin.vector("origin entries", self.columns + 1, check::FINITE)?;
        let r = self.triangle.triangle(self.columns + 1)?;
        let rows = check::NON_NEGATIVE.scalar("rows", self.rows.0)?;
        let shifted = aview1(&origin).iter().any(|&entry| entry != 0.0);
        require(
            origin[0] == 0.0 && (self.leads_with_ones || !shifted),
            "the origin does not fit the intercept",
        )?;
        let empty = r.iter().all(|&entry| entry == 0.0);
        require(rows > 0.0 || empty || self.discounted, "there are sums, but no rows")?;
        Ok(Statistics {
            factor: Factor { r, origin },
            rows,
            ln_weights: check::FINITE.scalar("log_weights", self.log_weights.0)?,
            leads_with_ones: self.leads_with_ones,
            discounted: self.discounted,
            names: restore_names(self.columns, self.names)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PosteriorRecord {
    prior: PriorRecord,
    likelihood: LikelihoodRecord,
    statistics: StatisticsRecord,
}

impl PosteriorRecord {
    pub fn of<F: Real>(posterior: &Posterior<F>) -> Self {
        Self {
            prior: PriorRecord::of(posterior.prior()),
            likelihood: LikelihoodRecord::of(&posterior.likelihood()),
            statistics: StatisticsRecord::of(posterior.statistics()),
        }
    }

    pub fn restore<F: Real>(self) -> Result<Posterior<F>> {
        Posterior::from_statistics(
            self.prior.restore()?,
            self.likelihood.restore()?,
            &self.statistics.restore()?,
        )
    }
}
