//! Predictions from a [`Posterior`], row by row.

use std::sync::Arc;

use ndarray::{Array2, ArrayRef1, ArrayRef2};

use super::{Predictive, RowLaws};
use crate::error::{Result, check};
use crate::linalg::{self, Projection};
use crate::marginal::Marginal;
use crate::posterior::{Mixture, Posterior, Scale, Uncertainty, times};
use crate::real::Real;
use crate::statistics::with_row;

/// The two predictive distributions at one input.
#[derive(Clone, Debug)]
pub struct RowPredictive<F> {
    latent: Marginal<F>,
    observation: Marginal<F>,
}

impl<F: Real> RowPredictive<F> {
    /// The distribution of the mean response.
    pub fn latent(&self) -> Marginal<F> {
        self.latent.clone()
    }

    /// The distribution of a new observation.
    pub fn observation(&self) -> Marginal<F> {
        self.observation.clone()
    }
}

impl<F: Real> Posterior<F> {
    /// The predictive distributions at each row of `x` (m × p), in O(mp²).
    ///
    /// # Errors
    /// If `x` has the wrong number of columns or an entry that is not finite, or the posterior is
    /// improper.
    pub fn predict(&self, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.predict_any(x)
    }

    /// [`predict`](Self::predict) for rows of either float type.
    pub(crate) fn predict_any<G: Real>(&self, x: &ArrayRef2<G>) -> Result<Predictive<G>> {
        let Projection { fitted, spread } = self.project(x)?;
        let solution = self.solution()?;
        Ok(match &solution.uncertainty {
            Uncertainty::Spherical(scale) => Predictive::spherical(fitted, spread, *scale),
            Uncertainty::Mixture(mixture) => {
                let whitened = linalg::whiten(&solution.factor, x.view());
                Predictive::new(
                    fitted,
                    Arc::new(MixtureRows { whitened, mixture: mixture.clone() }),
                )
            }
        })
    }

    /// The predictive distributions at one input, in O(p²). For a normal or Student-t posterior it
    /// does not allocate.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_row(&self, row: &ArrayRef1<F>) -> Result<RowPredictive<F>> {
        self.statistics().check_input(row)?;
        let solution = self.solution()?;
        with_row(row, F::zero(), |buffer| {
            let x = &mut buffer[..row.len()];
            let mean = solution.fit_and_whiten(x)?;
            let [latent, observation] =
                [0.0, 1.0].map(|noise| solution.marginal(mean, x, noise).cast());
            Ok(RowPredictive { latent, observation })
        })
    }

    pub(crate) fn project<G: Real>(&self, x: &ArrayRef2<G>) -> Result<Projection> {
        check::columns(self.statistics().columns(), x.ncols())?;
        let solution = self.solution()?;
        let projection = linalg::project(&solution.factor, &solution.shifted, x.view());
        // A bad entry spoils its row's results, so only then is it looked for.
        let finite = check::representable("the prediction", &projection.fitted)
            .and_then(|()| check::representable("the prediction", &projection.spread));
        finite.or_else(|overflow| self.statistics().check_inputs(x).and(Err(overflow)))?;
        Ok(projection)
    }
}

impl<F: Real> Predictive<F> {
    /// Latent values that given σ are N(mean, σ²·spread²).
    pub(crate) fn spherical(mean: Vec<f64>, spread: Vec<f64>, scale: Scale) -> Self {
        Self::new(mean, Arc::new(SphericalRows { spread, scale }))
    }
}

#[derive(Debug)]
struct SphericalRows {
    spread: Vec<f64>,
    scale: Scale,
}

impl RowLaws for SphericalRows {
    fn latent_sds(&self) -> Vec<f64> {
        let noise_sd = self.noise_sd();
        self.spread.iter().map(|&spread| times(spread, noise_sd)).collect()
    }

    fn noise_sd(&self) -> f64 {
        self.scale.noise_sd()
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.scale.marginal(mean, self.spread[row], noise_multiple)
    }
}

#[derive(Debug)]
struct MixtureRows {
    whitened: Array2<f64>,
    mixture: Arc<Mixture>,
}

impl RowLaws for MixtureRows {
    fn latent_sds(&self) -> Vec<f64> {
        let blocks = self.whitened.axis_chunks_iter(ndarray::Axis(0), 1024);
        blocks.flat_map(|block| self.mixture.sds(&block)).collect()
    }

    fn noise_sd(&self) -> f64 {
        self.mixture.noise_sd()
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.mixture.marginal(mean, &self.whitened.row(row).to_vec(), noise_multiple)
    }
}
