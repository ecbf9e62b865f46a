//! Automatic relevance determination, by Tipping and Faul's (2003) one-column steps.
//!
//! With βⱼ ~ N(0, σ²λⱼ), y has covariance σ²C where C = I + Σ λⱼxⱼxⱼᵀ. Given S = xⱼᵀC⁻¹xⱼ and
//! Q = xⱼᵀC⁻¹y, the best λⱼ is max(0, (Q/S)²/σ² − 1/S + λⱼ). The search holds the columns times a
//! square root of C⁻¹, and takes the step that gains most until none gains anything.

use ndarray::{Array1, Array2, ArrayRef2};

use crate::error::{Error, Result, check};
use crate::likelihood::{IMPROPER_NOISE, Likelihood, Noise};
use crate::marginal::Marginal;
use crate::posterior::{Posterior, Scale};
use crate::predict::Predictive;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Centered, Statistics};

/// The gain in log evidence below which a step is not worth taking.
const TOLERANCE: f64 = 1e-12;

/// A prior sd, for a column of unit norm, that leaves no trace in any answer.
const PRUNED_SD: f64 = 1e-30;

/// A prior sd for each slope, chosen by maximum evidence. Many come out as exactly 0.
///
/// No answer depends on the columns' units. The maximum is a local one, and the posterior takes the
/// chosen columns as known, so it is surer than [`horseshoe`](super::horseshoe)'s.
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
    posterior: Posterior<F>,
    relevant: Vec<bool>,
}

impl<F: Real> Relevance<F> {
    /// Searches from the model with no slopes. Unknown noise is integrated out, not maximised.
    ///
    /// # Errors
    /// If the chosen columns come to fit perfectly, as they can when n < p unless the noise is
    /// known or has a positive prior scale; or if the search does not converge.
    pub fn fit(statistics: &Statistics, likelihood: Likelihood<F>) -> Result<Self> {
        let centered = Centered::new(statistics);
        centered.check_rows("automatic relevance determination")?;
        let variances = Search::new(&centered, likelihood.noise).run()?;
        let sd = |(variance, norm): (&f64, f64)| variance.sqrt().max(PRUNED_SD) / norm;
        let prior = Prior::on_slopes(
            statistics,
            variances.iter().zip(centered.unit_scales()).map(sd).collect(),
        )?;
        let posterior =
            Posterior::from_statistics(prior.relative_to_noise(), likelihood, statistics)?;
        posterior.solution()?;
        let slopes = variances.iter().map(|&variance| variance > 0.0);
        Ok(Self {
            posterior,
            relevant: std::iter::repeat_n(true, centered.first).chain(slopes).collect(),
        })
    }

    /// The columns that were kept, an intercept among them.
    pub fn relevant_columns(&self) -> Vec<usize> {
        (0..self.relevant.len()).filter(|&j| self.relevant[j]).collect()
    }

    /// The posterior mean, with exact zeros for the other columns.
    ///
    /// # Errors
    /// As [`Posterior::mean`].
    pub fn mean(&self) -> Result<Array1<F>> {
        (0..self.relevant.len()).map(|j| Ok(self.coefficient(j)?.mean())).collect()
    }

    /// The distribution of one coefficient, which is the point 0 unless it was kept.
    ///
    /// # Errors
    /// If there is no such coefficient.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<F>> {
        check::index("coefficient", index, self.relevant.len())?;
        if self.relevant[index] {
            self.posterior.coefficient(index)
        } else {
            Ok(Marginal::point(0.0))
        }
    }

    /// The predictive distributions at each row of `x`, which has all p columns.
    ///
    /// # Errors
    /// As [`Posterior::predict`].
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.posterior.predict(x)
    }

    /// The posterior under the chosen prior, which is relative to the noise. In it the other
    /// columns have prior sds far below rounding error, in place of 0.
    pub fn posterior(&self) -> &Posterior<F> {
        &self.posterior
    }
}

struct Search<'a> {
    centered: &'a Centered,
    noise: Noise,
    /// λ
    variances: Vec<f64>,
    /// Row j is C^(−½)·xⱼ, and the last row is C^(−½)·y.
    whitened: Array2<f64>,
}

impl<'a> Search<'a> {
    fn new(centered: &'a Centered, noise: Noise) -> Self {
        Self {
            centered,
            noise,
            variances: vec![0.0; centered.slopes()],
            whitened: Array2::zeros((0, 0)),
        }
    }

    fn run(mut self) -> Result<Vec<f64>> {
        let slopes = self.variances.len();
        for iteration in 0..100_000 + 100 * slopes {
            if iteration % (slopes + 16) == 0 {
                self.rebuild();
            }
            let noise_sd = self.noise_sd()?;
            let steps = (0..slopes).map(|j| (j, self.best_step(j, noise_sd)));
            match steps.max_by(|(_, a), (_, b)| a.1.total_cmp(&b.1)) {
                Some((j, (variance, gain))) if gain > TOLERANCE => {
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
        (0..self.variances.len()).for_each(|j| self.whiten(j, self.variances[j]));
    }

    fn noise_sd(&self) -> Result<f64> {
        let (slopes, rows) = (self.variances.len(), self.centered.degrees_of_freedom);
        let residual = crate::linalg::norm(self.whitened.row(slopes));
        let scale = Scale::after(self.noise, residual, rows);
        if let Noise::Unknown(prior) = self.noise {
            let kept = self.variances.iter().filter(|&&variance| variance > 0.0).count();
            if scale.degrees_of_freedom <= 0.0 {
                return Err(self.centered.too_few_rows(IMPROPER_NOISE));
            } else if prior.scale == 0.0
                && (kept as f64 >= rows || residual <= self.centered.rounding[slopes])
            {
                return Err(Error::PerfectFit);
            }
        }
        Ok(scale.value)
    }

    /// The best λⱼ, and what moving to it adds to the log evidence.
    fn best_step(&self, j: usize, noise_sd: f64) -> (f64, f64) {
        let column = self.whitened.row(j);
        let (s, q) =
            (column.dot(&column), column.dot(&self.whitened.row(self.variances.len())) / noise_sd);
        if s == 0.0 {
            return (self.variances[j], 0.0);
        }
        let change = ((q / s).powi(2) - s.recip()).max(-self.variances[j]);
        (
            self.variances[j] + change,
            0.5 * (q * q * change / (1.0 + change * s) - (change * s).ln_1p()),
        )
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
