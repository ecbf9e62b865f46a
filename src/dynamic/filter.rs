//! The square-root information filter for one size of drift (Bierman 1977).
//!
//! The state is the same triangle J as a static posterior's, so it can start flat. With
//! βₜ = βₜ₋₁ + Lᵀw and w ~ N(0, I), a step triangularises
//!
//! ```text
//!        w     βₜ   y
//!     [  I     0    0 ]
//!     [ −JLᵀ   J    q ]
//! ```
//!
//! and keeps the block without w. No covariance is formed, and nothing is subtracted from one.

use ndarray::{Array2, Axis, concatenate, s};

use crate::error::{Result, check};
use crate::likelihood::{Likelihood, Noise, NoisePrior};
use crate::numerics::linalg;
use crate::numerics::linalg::{Factor, Projection};
use crate::numerics::marginal::LN_SQRT_2PI;
use crate::posterior::{Posterior, Scale, Solved, Stacked, check_residual_rows};
use crate::predict::Predictive;
use crate::prior::{PrecisionRoot, Prior};
use crate::statistics::{Flat, Statistics, Tally};

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    /// L, in units of σ.
    pub step_root: Array2<f64>,
    /// β in the last period, in units of σ and in the caller's own terms.
    pub state: Factor,
    /// The discounted number of rows, less the flat directions.
    pub residual_rows: f64,
    /// The sum of the log densities of the one-step forecasts that could be made.
    pub log_score: f64,
}

/// What the filters of one model share.
pub(super) struct FilterContext<'a> {
    pub noise: Noise,
    pub statistics: &'a Statistics,
    /// Whether the rows so far pin down the prior's flat directions.
    pub identified: Result<()>,
    /// What the earlier rows' information about σ is weighted by, if there has been a period.
    pub discount: Option<f64>,
}

impl Filter {
    /// The filter as it stands for the next period. The first needs no step.
    pub(super) fn advanced(&self, context: &FilterContext<'_>) -> Result<Self> {
        let mut next = self.clone();
        let Some(discount) = context.discount else { return Ok(next) };
        let state = &mut next.state;
        let columns = self.state.columns();
        let moving = self.step_root.nrows();
        let of_steps = -state.r.slice(s![.., ..-1]).dot(&self.step_root.t());
        let mut joint = Array2::zeros((moving + columns + 1, moving + columns + 1));
        joint.diag_mut().slice_mut(s![..moving]).fill(1.0);
        linalg::stack(&mut joint, &concatenate![Axis(1), of_steps, state.r]);
        state.r.assign(&joint.slice(s![moving.., moving..]));
        state.r[[columns, columns]] *= discount.sqrt();
        next.residual_rows = self.residual_rows.min(discount * self.residual_rows);
        check::representable("the filter's state", &next.state.r)?;
        Ok(next)
    }

    /// The filter after one more period, which has the row `[x y]`.
    pub(super) fn observed(
        &self,
        row: &[f64],
        tally: Tally,
        context: &FilterContext<'_>,
    ) -> Result<Self> {
        let mut next = self.advanced(context)?;
        let root = tally.weight.sqrt();
        match next.solve(context) {
            Ok(solution) => {
                let mut x = row[..row.len() - 1].to_vec();
                let y = row[row.len() - 1];
                let mean = solution.stacked.fit_and_whiten(&mut x)?;
                let ln_forecast = solution.marginal(mean, &x, root.recip()).ln_pdf(y);
                let ln_copies = next.ln_copies(&solution, y - mean, &x, tally, context);
                next.log_score += ln_forecast + ln_copies;
            }
            Err(error) if error.is_lack_of_data() => {}
            Err(error) => return Err(error),
        }
        next.add_row(row, tally)?;
        Ok(next)
    }

    /// Adds a row `[x y]` to this period, unless it counts for none.
    pub(super) fn add_row(&mut self, row: &[f64], tally: Tally) -> Result<()> {
        self.state.add_row(&mut row.to_vec(), tally.weight.sqrt());
        self.residual_rows += tally.rows;
        check::representable("the filter's state", &self.state.r)
    }

    /// A row that stands for w copies tells as much about β as one of precision w. This is the log
    /// density of the other w − 1 agreeing with it exactly.
    fn ln_copies(
        &self,
        solution: &Solved,
        error: f64,
        whitened: &[f64],
        tally: Tally,
        context: &FilterContext<'_>,
    ) -> f64 {
        if tally.rows == 1.0 {
            return 0.0;
        }
        let standardized = error / linalg::norm(whitened).hypot(tally.rows.sqrt().recip());
        let residual = solution.stacked.factor.residual_norm().hypot(standardized);
        let Scale { value, degrees_of_freedom } =
            Scale::after(context.noise, residual, self.residual_rows + 1.0);
        let others = tally.rows - 1.0;
        let shape = 0.5 * degrees_of_freedom;
        let of_noise = match degrees_of_freedom {
            f64::INFINITY => 0.0,
            _ => {
                libm::lgamma(shape + 0.5 * others) - libm::lgamma(shape) - 0.5 * others * shape.ln()
            }
        };
        of_noise - others * (LN_SQRT_2PI + value.ln()) - 0.5 * tally.rows.ln()
    }

    /// Forecasts rows in order, the first `horizon` periods ahead.
    pub(super) fn predict(
        &self,
        x: &Array2<f64>,
        horizon: usize,
        context: &FilterContext<'_>,
    ) -> Result<Predictive<f64>> {
        let next = self.advanced(context)?;
        let shifted = next.solve(context)?.stacked.shifted;
        let Projection { fitted, mut unit_sds } = linalg::project(&next.state, &shifted, x.view());
        let movements = x.dot(&self.step_root.t());
        for (i, (sd, movement)) in unit_sds.iter_mut().zip(movements.rows()).enumerate() {
            let further_steps = (horizon - 1) as f64 + i as f64;
            *sd = sd.hypot(further_steps.sqrt() * linalg::norm(movement));
        }
        check::representable("the prediction", fitted.iter().chain(&unit_sds))?;
        let scale = Scale::after(context.noise, next.state.residual_norm(), next.residual_rows);
        Ok(Predictive::spherical(fitted, unit_sds, scale))
    }

    /// The belief about β and σ now, as the prior of a posterior with no rows.
    pub(super) fn belief(&self, context: &FilterContext<'_>) -> Result<Posterior<f64>> {
        let mean = self.solve(context)?.stacked.mean();
        let root = PrecisionRoot::Dense {
            rows: self.state.design().to_owned(),
            flat: Flat::Columns(Vec::new()),
        };
        let prior =
            Prior::new(mean, root).relative_to_noise().with_names_of(&context.statistics.names);
        let noise = match context.noise {
            Noise::Unknown(prior) => {
                let scale = prior.scale + 0.5 * self.state.residual_norm().powi(2);
                check::representable("the noise variance", [&scale, &scale.recip()])?;
                Noise::Unknown(NoisePrior {
                    shape: prior.shape + 0.5 * self.residual_rows,
                    scale,
                    ..prior
                })
            }
            known => known,
        };
        Ok(Posterior::from_prior(prior, Likelihood::new(noise)))
    }

    fn solve(&self, context: &FilterContext<'_>) -> Result<Solved> {
        context.identified.clone()?;
        if let Noise::Unknown(prior) = context.noise {
            check_residual_rows(prior, context.statistics, self.residual_rows)?;
        }
        let stacked = Stacked::solve(self.state.clone(), 1.0)?;
        Solved::conjugate(stacked, context.noise, context.statistics, self.residual_rows)
    }
}
