//! The records of the models that move.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::core::{LikelihoodRecord, PosteriorRecord, PriorRecord};
use super::number::{Number, Numbers};
use super::require;
use crate::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling, STATIONARY};
use crate::error::{Result, check};
use crate::{Posterior, Real};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForgettingRecord {
    posterior: PosteriorRecord,
    factor: Number,
}

impl ForgettingRecord {
    pub fn of<F: Real>(model: &Forgetting<F>) -> Self {
        Self { posterior: PosteriorRecord::of(&model.posterior), factor: Number(model.factor) }
    }

    pub fn restore<F: Real>(self) -> Result<Forgetting<F>> {
        Ok(Forgetting {
            posterior: self.posterior.restore()?,
            factor: check::DISCOUNT.scalar("factor", self.factor.0)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RollingRecord {
    prior: PriorRecord,
    likelihood: LikelihoodRecord,
    window: usize,
    rows: Numbers,
}

impl RollingRecord {
    pub fn of<F: Real>(model: &Rolling<F>) -> Self {
        Self {
            prior: PriorRecord::of(model.start.prior()),
            likelihood: LikelihoodRecord::of(&model.start.likelihood()),
            window: model.window,
            rows: Numbers::of(model.rows.iter().flatten()),
        }
    }

    pub fn restore<F: Real>(self) -> Result<Rolling<F>> {
        let prior = self.prior.restore()?;
        let rows = self.rows.matrix("row entries", prior.coefficients() + 1)?;
        check::at_most("rows in the window", rows.nrows(), self.window)?;
        check::data("rows", &rows)?;
        let mut model = Rolling::new(prior, self.likelihood.restore()?, self.window)?;
        rows.rows().into_iter().for_each(|row| model.push(row.to_vec().into()));
        Ok(model)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RandomWalkRecord {
    fixed: PosteriorRecord,
    drift_root: Numbers,
    drift_relative_to_noise: bool,
    noise_discount: Number,
    triangle: Numbers,
    spare_rows: Number,
    log_score: Number,
}

impl RandomWalkRecord {
    pub fn of<F: Real>(model: &RandomWalk<F>) -> Self {
        Self {
            fixed: PosteriorRecord::of(&model.fixed),
            drift_root: Numbers::of(&model.drift.root),
            drift_relative_to_noise: model.drift.relative,
            noise_discount: Number(model.noise_discount),
            triangle: Numbers::of_triangle(&model.state.r),
            spare_rows: Number(model.spare_rows),
            log_score: Number(model.log_score),
        }
    }

    pub fn restore<F: Real>(self) -> Result<RandomWalk<F>> {
        let fixed: Posterior<F> = self.fixed.restore()?;
        let (columns, rows) = (fixed.statistics().columns(), fixed.statistics().rows());
        let root = self.drift_root.matrix("drift_root entries", columns)?;
        check::at_most("directions of drift", root.nrows(), columns)?;
        let drift = Drift::new(root, self.drift_relative_to_noise);
        let mut model = RandomWalk::new(fixed.prior().clone(), fixed.likelihood(), drift)?;
        let possible = model.spare_rows..=model.spare_rows + rows;
        require(
            possible.contains(&self.spare_rows.0),
            "spare_rows does not fit the number of rows",
        )?;
        require(self.log_score.0 < f64::INFINITY, "log_score is not a number")?;
        model.noise_discount = check::DISCOUNT.scalar("noise_discount", self.noise_discount.0)?;
        model.state.r = self.triangle.triangle(columns + 1)?;
        (model.fixed, model.spare_rows, model.log_score) =
            (fixed, self.spare_rows.0, self.log_score.0);
        Ok(model)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ar1Record {
    posterior: PosteriorRecord,
    rho: Number,
    /// Empty before the first row.
    last_row: Numbers,
}

impl Ar1Record {
    pub fn of<F: Real>(model: &Ar1<F>) -> Self {
        let last_row = Numbers::of(model.last.iter().flatten());
        Self { posterior: PosteriorRecord::of(&model.posterior), rho: Number(model.rho), last_row }
    }

    pub fn restore<F: Real>(self) -> Result<Ar1<F>> {
        let posterior: Posterior<F> = self.posterior.restore()?;
        let started = posterior.statistics().rows() > 0.0;
        let len = if started { posterior.statistics().columns() + 1 } else { 0 };
        let last = Array1::from(self.last_row.vector("last_row entries", len, check::FINITE)?);
        Ok(Ar1 {
            posterior,
            rho: STATIONARY.scalar("rho", self.rho.0)?,
            last: started.then_some(last),
        })
    }
}
