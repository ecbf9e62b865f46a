//! The records of priors, likelihoods, statistics and posteriors.

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::number::{Number, Numbers};
use super::require;
use crate::data::names::Names;
use crate::error::{Result, check};
use crate::likelihood::{Likelihood, Noise, NoisePrior};
use crate::numerics::linalg;
use crate::numerics::linalg::{Constant, Factor, Frame};
use crate::posterior::{Fork, Posterior};
use crate::prior::{Belief, PrecisionRoot, Prior};
use crate::real::Real;
use crate::statistics::{Flat, HeldRow, Statistics, Sums, Tally};

/// A null vector from an `f32` matrix is right to about the root of that precision.
const NULL_TOLERANCE: f64 = 1e-3;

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
    pub fn columns(&self) -> usize {
        self.mean.len()
    }

    pub fn of<F: Real>(prior: &Prior<F>) -> Self {
        let spread = match &prior.belief.root {
            PrecisionRoot::Diagonal { sd } => SpreadRecord::Sd(Numbers::of(sd)),
            PrecisionRoot::Dense { rows, flat } => {
                let flat = match flat {
                    Flat::Columns(columns) => FlatRecord::Columns(columns.clone()),
                    Flat::Directions(directions) => {
                        FlatRecord::Directions(Numbers::of(directions.t()))
                    }
                };
                SpreadRecord::Root { rows: Numbers::of(rows), flat }
            }
        };
        let names = prior.names().map(<[_]>::to_vec);
        let mean = Numbers::of(&prior.belief.mean);
        Self { names, relative_to_noise: prior.belief.relative, mean, spread }
    }

    pub fn restore<F: Real>(self) -> Result<Prior<F>> {
        let columns = self.mean.len();
        check::coefficient_count(columns)?;
        let mean = self.mean.vector("mean entries", columns, check::FINITE)?;
        let root = match self.spread {
            SpreadRecord::Sd(sd) => PrecisionRoot::Diagonal {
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
fn restore_root(rows: Array2<f64>, flat: FlatRecord) -> Result<PrecisionRoot> {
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
    let unit_rows = &rows / &scales;
    let directions = &flat.directions(columns).t() * &scales;
    for direction in directions.rows() {
        require(
            linalg::norm(&unit_rows.dot(&direction)) <= NULL_TOLERANCE * linalg::norm(direction),
            MISMATCH,
        )?;
    }
    let mut whole = linalg::triangularize(&unit_rows);
    linalg::stack(&mut whole, &directions);
    require(whole.diag().iter().all(|&pivot| pivot > 0.0), MISMATCH)?;
    Ok(PrecisionRoot::Dense { rows, flat })
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum LikelihoodRecord {
    KnownSd(Number),
    InverseGamma { shape: Number, scale: Number },
    HalfStudentT { degrees_of_freedom: Number, scale: Number },
}

impl LikelihoodRecord {
    pub fn of<F: Real>(likelihood: &Likelihood<F>) -> Self {
        match likelihood.noise {
            Noise::Known { sd } => Self::KnownSd(Number(sd)),
            Noise::Unknown(NoisePrior { half: Some(half), .. }) => Self::HalfStudentT {
                degrees_of_freedom: Number(half.degrees_of_freedom),
                scale: Number(half.scale),
            },
            Noise::Unknown(prior) => {
                Self::InverseGamma { shape: Number(prior.shape), scale: Number(prior.scale) }
            }
        }
    }

    pub fn restore<F: Real>(self) -> Result<Likelihood<F>> {
        let wide = match self {
            Self::KnownSd(sd) => Likelihood::known_sd(sd.0)?,
            Self::InverseGamma { shape, scale } => Likelihood::inverse_gamma(shape.0, scale.0)?,
            Self::HalfStudentT { degrees_of_freedom, scale } => {
                Likelihood::half_student_t(degrees_of_freedom.0, scale.0)?
            }
        };
        Ok(Likelihood::new(wide.noise))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StatisticsRecord {
    pub columns: usize,
    pub names: Option<Vec<String>>,
    pub rows: Number,
    pub weight: Number,
    pub log_weights: Number,
    pub faded: Number,
    pub discounted: bool,
    pub unequal_noise: bool,
    pub single_precision: bool,
    pub constants: Option<Vec<(usize, Number)>>,
    pub origin: Numbers,
    pub scale: Number,
    pub triangle: Numbers,
    /// Each is `[x y]` and then the root of its weight.
    pub outsized: Numbers,
}

impl StatisticsRecord {
    pub fn of(statistics: &Statistics) -> Self {
        let tally = statistics.tally();
        let Sums { factor, constants, outsized } = statistics.sums();
        Self {
            columns: statistics.columns(),
            names: statistics.names().map(<[_]>::to_vec),
            rows: Number(tally.rows),
            weight: Number(tally.weight),
            log_weights: Number(tally.ln_weights),
            faded: Number(tally.faded),
            discounted: tally.discounted,
            unequal_noise: tally.unequal_noise,
            single_precision: tally.single_precision,
            constants: constants
                .as_ref()
                .map(|all| all.iter().map(|each| (each.column, Number(each.value))).collect()),
            origin: Numbers::of(&factor.frame.origin),
            scale: Number(factor.scale),
            triangle: Numbers::of_triangle(&factor.r),
            outsized: Numbers::of(
                outsized.iter().flat_map(|held| held.row.iter().chain([&held.root])),
            ),
        }
    }

    pub fn restore(self) -> Result<Statistics> {
        check::coefficient_count(self.columns)?;
        let origin = self.origin.vector("origin entries", self.columns + 1, check::FINITE)?;
        let r = self.triangle.triangle(self.columns + 1)?;
        let tally = Tally {
            rows: check::NON_NEGATIVE.scalar("rows", self.rows.0)?,
            weight: check::NON_NEGATIVE.scalar("weight", self.weight.0)?,
            ln_weights: check::FINITE.scalar("log_weights", self.log_weights.0)?,
            faded: check::SHARE.scalar("faded", self.faded.0)?,
            discounted: self.discounted,
            unequal_noise: self.unequal_noise,
            single_precision: self.single_precision,
        };
        let empty = r.iter().all(|&entry| entry == 0.0);
        require(tally.rows > 0.0 || empty || self.discounted, "there are sums, but no rows")?;
        let constants =
            self.constants.map(|all| restore_constants(all, self.columns)).transpose()?;
        let held = |row: ndarray::ArrayView1<'_, f64>| HeldRow {
            row: row.to_vec()[..=self.columns].to_vec(),
            root: row[self.columns + 1].abs(),
        };
        let outsized = self.outsized.matrix("outsized entries", self.columns + 2)?;
        let outsized = outsized.rows().into_iter().map(held).collect();
        let scale = check::DISCOUNT.scalar("scale", self.scale.0)?;
        let mut sums = Sums {
            factor: Factor { r, scale, frame: Frame::identity(self.columns) },
            constants,
            outsized,
        };
        let fixed = if sums.intercept().is_some() { &origin[..1] } else { &origin[..] };
        require(fixed.iter().all(|&entry| entry == 0.0), "the origin does not fit the intercept")?;
        let Constant { column: lead, value: unit } =
            sums.intercept().unwrap_or(Constant::LEADING_ONES);
        sums.factor.frame = Frame { lead, unit, origin, pivots: Vec::new() };
        Ok(Statistics::from_parts(sums, tally, restore_names(self.columns, self.names)?))
    }
}

fn restore_constants(saved: Vec<(usize, Number)>, columns: usize) -> Result<Vec<Constant>> {
    let constant = |(column, Number(value))| Constant { column, value };
    let constants: Vec<Constant> = saved.into_iter().map(constant).collect();
    let is_rising = constants.is_sorted_by(|a, b| a.column < b.column);
    let fits =
        |each: &Constant| each.column < columns && each.value != 0.0 && each.value.is_finite();
    require(is_rising && constants.iter().all(fits), "the constant columns do not fit")?;
    Ok(constants)
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PosteriorRecord {
    pub prior: PriorRecord,
    pub likelihood: LikelihoodRecord,
    pub statistics: StatisticsRecord,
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

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForkRecord {
    posterior: PosteriorRecord,
    new_rows: StatisticsRecord,
}

impl ForkRecord {
    pub fn of<F: Real>(Fork { posterior, new_rows }: &Fork<F>) -> Self {
        Self { posterior: PosteriorRecord::of(posterior), new_rows: StatisticsRecord::of(new_rows) }
    }

    pub fn restore<F: Real>(self) -> Result<Fork<F>> {
        let posterior = self.posterior.restore()?;
        let new_rows = self.new_rows.restore()?;
        posterior.statistics().emptied().merge(&new_rows)?;
        Ok(Fork { posterior, new_rows })
    }
}
