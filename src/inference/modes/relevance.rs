//! Automatic relevance determination, by Tipping and Faul's (2003) one-column steps.
//!
//! With βⱼ ~ N(0, σ²λⱼ), y has covariance σ²C where C = I + Σ λⱼxⱼxⱼᵀ. Given S = xⱼᵀC⁻¹xⱼ and
//! Q = xⱼᵀC⁻¹y, the best λⱼ is max(0, (Q/S)²/σ² − 1/S + λⱼ). The search holds the columns times a
//! square root of C⁻¹, and takes the step that gains most until none gains anything. Columns
//! that help only together are never taken one at a time, so it also starts with all of them in.

use std::marker::PhantomData;

use ndarray::{Array1, Array2};

use crate::error::{Error, Result, check};
use crate::likelihood::{Likelihood, Noise};
use crate::posterior::{Posterior, Scale};
use crate::prior::{PrecisionRoot, Prior};
use crate::real::{Real, narrow_vector};
use crate::statistics::{Centered, Statistics};

/// The gain in log evidence below which a step is not worth taking.
const TOLERANCE: f64 = 1e-12;

/// The λ of every column, at unit norm, in the searches that start with all of them.
const FULL_STARTS: [f64; 2] = [1e3, 1e9];

/// A search from another start must gain this much to replace the first, so that rounding never chooses.
const CLEAR_GAIN: f64 = 1e-6;

/// For a column of unit norm, this sd leaves no trace in any answer.
const PRUNED_SD: f64 = 1e-30;

/// Correlated columns trade their λ in many small steps. These allow far more than that takes.
const MAX_STEPS: usize = 100_000;
const MAX_STEPS_PER_SLOPE: usize = 100;

/// The whitened columns are made afresh after one step for each slope and this many more, which about
/// doubles the cost.
const EXTRA_STEPS_TO_REBUILD: usize = 16;

/// One sparse estimate: the mean under the prior sds, one for each slope, that maximise the
/// evidence. Many of those come out as exactly 0.
///
/// No answer depends on the columns' units. There are no intervals, because any that took the
/// chosen columns as known would be far too short; [`horseshoe`](crate::shrinkage::horseshoe) has honest ones.
///
/// ```
/// use bayeslm::{Likelihood, Statistics, ndarray::array, shrinkage::Relevance};
///
/// let statistics = Statistics::from_rows(&array![[0.0, 1.0], [1.0, 0.0]], &array![4.0, 0.5])?;
/// let fit = Relevance::fit(&statistics, Likelihood::known_sd(1.0f64)?)?;
///
/// assert_eq!(fit.relevant_columns(), [1]);
/// assert!((fit.mean()?[1] - 3.75).abs() < 1e-9);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Relevance<F> {
    mean: Vec<f64>,
    prior_sds: Vec<f64>,
    log_evidence: f64,
    float: PhantomData<F>,
}

impl<F: Real> Relevance<F> {
    /// The best of the maxima reached from no slopes and, if there are rows enough, from all.
    /// Unknown noise is integrated out, not maximised.
    ///
    /// # Errors
    /// If the chosen columns come to fit perfectly, as they can when n < p unless the noise is
    /// known or has a positive prior scale; if σ has a half-Student prior; or if the search does
    /// not converge.
    pub fn fit(statistics: &Statistics, likelihood: Likelihood<F>) -> Result<Self> {
        if likelihood.noise.half().is_some() {
            return Err(Error::Unsupported {
                reason: "relevance determination needs known noise or an inverse-gamma prior",
            });
        }
        let centered = Centered::new(statistics);
        centered.check_rows("automatic relevance determination")?;
        let from = |start: f64| {
            let variances = RelevanceSearch::new(&centered, likelihood.noise, start).run()?;
            Self::at(&variances, &centered, statistics, Likelihood::new(likelihood.noise))
        };
        let mut best = from(0.0)?;
        if centered.degrees_of_freedom > centered.slopes() as f64 {
            for start in FULL_STARTS {
                if let Ok(other) = from(start)
                    && other.log_evidence > best.log_evidence + CLEAR_GAIN
                {
                    best = other;
                }
            }
        }
        Ok(best)
    }

    fn at(
        variances: &[f64],
        centered: &Centered,
        statistics: &Statistics,
        likelihood: Likelihood<f64>,
    ) -> Result<Self> {
        let sds = |floor: f64| {
            let each = variances.iter().zip(centered.unit_scales());
            centered.by_column(
                f64::INFINITY,
                each.map(|(variance, norm)| variance.sqrt().max(floor) / norm),
            )
        };
        let prior = Prior::new(
            vec![0.0; statistics.columns()],
            PrecisionRoot::Diagonal { sd: sds(PRUNED_SD) },
        );
        let posterior =
            Posterior::from_statistics(prior.relative_to_noise(), likelihood, statistics)?;
        let mut mean = posterior.mean()?.to_vec();
        let prior_sds = sds(0.0);
        for (entry, &sd) in mean.iter_mut().zip(&prior_sds) {
            if sd == 0.0 {
                *entry = 0.0;
            }
        }
        Ok(Self { mean, prior_sds, log_evidence: posterior.evidence_kernel()?, float: PhantomData })
    }

    /// The columns that were kept, an intercept among them.
    pub fn relevant_columns(&self) -> Vec<usize> {
        (0..self.mean.len()).filter(|&j| self.prior_sds[j] > 0.0).collect()
    }

    /// The estimate, with exact zeros for the other columns.
    ///
    /// # Errors
    /// If the float type cannot hold it.
    pub fn mean(&self) -> Result<Array1<F>> {
        check::representable_as::<F>("the estimate", &self.mean)?;
        Ok(narrow_vector(self.mean.iter().copied()))
    }

    /// The chosen prior sds as multiples of σ: 0 for a pruned column, infinite for an intercept.
    pub fn prior_sds(&self) -> Array1<F> {
        narrow_vector(self.prior_sds.iter().copied())
    }

    /// What was maximised: the log evidence, with an improper prior's density taken as it stands.
    pub fn log_evidence(&self) -> F {
        F::narrow(self.log_evidence)
    }
}

/// A column's best λ, and what moving to it adds to the log evidence.
struct Step {
    variance: f64,
    gain: f64,
}

struct RelevanceSearch<'a> {
    centered: &'a Centered,
    noise: Noise,
    /// λ
    variances: Vec<f64>,
    /// Row j is C^(−½)·xⱼ, and the last row is C^(−½)·y.
    whitened: Array2<f64>,
}

impl<'a> RelevanceSearch<'a> {
    fn new(centered: &'a Centered, noise: Noise, start: f64) -> Self {
        Self {
            centered,
            noise,
            variances: centered
                .norms
                .iter()
                .map(|&norm| if norm > 0.0 { start } else { 0.0 })
                .collect(),
            whitened: Array2::zeros((0, 0)),
        }
    }

    fn run(mut self) -> Result<Vec<f64>> {
        let slopes = self.variances.len();
        for iteration in 0..MAX_STEPS + MAX_STEPS_PER_SLOPE * slopes {
            if iteration % (slopes + EXTRA_STEPS_TO_REBUILD) == 0 {
                self.rebuild();
            }
            let noise_sd = self.noise_sd()?;
            let steps = (0..slopes).map(|j| (j, self.best_step(j, noise_sd)));
            match steps.max_by(|(_, a), (_, b)| a.gain.total_cmp(&b.gain)) {
                Some((j, Step { variance, gain })) if gain > TOLERANCE => {
                    self.whiten(j, variance - self.variances[j]);
                    self.variances[j] = variance;
                }
                _ => return Ok(self.variances),
            }
        }
        Err(Error::NotConverged { method: "automatic relevance determination" })
    }

    /// Starts again from the columns, which clears the rounding error of earlier steps.
    fn rebuild(&mut self) {
        self.whitened = self.centered.r.t().as_standard_layout().into_owned();
        for j in 0..self.variances.len() {
            self.whiten(j, self.variances[j]);
        }
    }

    fn noise_sd(&self) -> Result<f64> {
        let slopes = self.variances.len();
        let rows = self.centered.degrees_of_freedom;
        let residual = crate::numerics::linalg::norm(self.whitened.row(slopes));
        let scale = Scale::after(self.noise, residual, rows);
        if let Noise::Unknown(prior) = self.noise {
            let kept = self.variances.iter().filter(|&&variance| variance > 0.0).count();
            if scale.degrees_of_freedom <= 0.0 {
                return Err(Error::too_few_rows_for_noise(self.centered.tally.rows));
            } else if prior.scale == 0.0
                && (kept as f64 >= rows || residual <= self.centered.rounding[slopes])
            {
                return Err(Error::PerfectFit);
            }
        }
        Ok(scale.value)
    }

    fn best_step(&self, j: usize, noise_sd: f64) -> Step {
        let column = self.whitened.row(j);
        let s = column.dot(&column);
        let q = column.dot(&self.whitened.row(self.variances.len())) / noise_sd;
        if s == 0.0 {
            return Step { variance: self.variances[j], gain: 0.0 };
        }
        let change = ((q / s).powi(2) - s.recip()).max(-self.variances[j]);
        let gain = 0.5 * (q * q * change / (1.0 + change * s) - (change * s).ln_1p());
        Step { variance: self.variances[j] + change, gain }
    }

    /// Adds change·xⱼxⱼᵀ to C, which scales each row's component along row j by 1/√(1 + change·S).
    fn whiten(&mut self, j: usize, change: f64) {
        if change != 0.0 {
            let column = self.whitened.row(j).to_owned();
            let s = column.dot(&column);
            let multiple = (-0.5 * (change * s).ln_1p()).exp_m1() / s;
            for mut row in self.whitened.rows_mut() {
                let along = row.dot(&column);
                row.scaled_add(multiple * along, &column);
            }
        }
    }
}
