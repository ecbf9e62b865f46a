//! Predictions from a [`Posterior`], row by row.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array2, ArrayRef1, ArrayRef2};

use super::{Predictive, RowLaws};
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::{Projection, times};
use crate::numerics::marginal::Marginal;
use crate::posterior::{NoiseMixture, Posterior, Scale, Uncertainty};
use crate::real::{Real, widen_vector};
use crate::statistics::with_row;

/// Rows whose loadings on a mixture's axes are held at a time.
const BLOCK_ROWS: usize = 1024;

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
        let Projection { fitted, unit_sds } = self.project(x)?;
        let solution = self.solution()?;
        Ok(match &solution.uncertainty {
            Uncertainty::Spherical(scale) => Predictive::spherical(fitted, unit_sds, *scale),
            Uncertainty::Mixture(mixture) => {
                let whitened = linalg::whiten(&solution.stacked.factor, x.view());
                let rows = MixtureRows { whitened, mixture: mixture.clone() };
                Predictive::new(fitted, Arc::new(rows))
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
            let mean = solution.stacked.fit_and_whiten(x)?;
            let latent = solution.marginal(mean, x, 0.0);
            let observation = solution.marginal(mean, x, 1.0);
            Ok(RowPredictive { latent: latent.narrow()?, observation: observation.cast() })
        })
    }

    /// The distribution of xᵀβ plus so many times an error.
    pub(crate) fn with_noise(&self, mut x: Vec<f64>, noise_multiple: f64) -> Result<Marginal<f64>> {
        let solution = self.solution()?;
        let mean = solution.stacked.fit_and_whiten(&mut x)?;
        Ok(solution.marginal(mean, &x, noise_multiple))
    }

    pub(crate) fn project<G: Real>(&self, x: &ArrayRef2<G>) -> Result<Projection> {
        check::columns(self.statistics().columns(), x.ncols())?;
        let solution = self.solution()?;
        let projection =
            linalg::project(&solution.stacked.factor, &solution.stacked.shifted, x.view());
        // A bad entry spoils its row's results, so only then is it looked for.
        let finite = check::representable_as::<G>("the prediction", &projection.fitted)
            .and_then(|()| check::representable("the prediction", &projection.unit_sds));
        if let Err(overflow) = finite {
            self.statistics().check_inputs(x)?;
            return Err(overflow);
        }
        Ok(projection)
    }
}

impl<F: Real> Predictive<F> {
    /// Predictions from a model of your own, whose mean responses are Student-t with these
    /// centres and scales. A new observation's scale is √(latent_scale² + noise_scale²). With
    /// infinite degrees of freedom all are normal.
    ///
    /// # Errors
    /// Unless there is a finite scale of at least 0 for each finite mean, and the noise's scale and
    /// the degrees of freedom are positive.
    pub fn student_t(
        mean: &ArrayRef1<F>,
        latent_scales: &ArrayRef1<F>,
        noise_scale: F,
        degrees_of_freedom: F,
    ) -> Result<Self> {
        check::data("mean", mean)?;
        check::size("latent scales, one for each mean", mean.len(), latent_scales.len())?;
        check::NON_NEGATIVE.each("latent_scales", latent_scales)?;
        let scale = Scale {
            value: check::POSITIVE.scalar("noise_scale", noise_scale)?,
            degrees_of_freedom: check::POSITIVE_OR_INFINITE
                .scalar("degrees_of_freedom", degrees_of_freedom)?,
        };
        let unit_sds = latent_scales.iter().map(|latent| latent.widen() / scale.value).collect();
        Ok(Self::spherical(widen_vector(mean), unit_sds, scale))
    }

    /// Both distributions at one row.
    pub(crate) fn row(&self, row: usize) -> Result<RowPredictive<F>> {
        Ok(RowPredictive { latent: self.latent(row)?, observation: self.observation(row)? })
    }

    /// Latent values that given σ are N(mean, σ²·unit_sd²).
    pub(crate) fn spherical(mean: Vec<f64>, mut unit_sds: Vec<f64>, scale: Scale) -> Self {
        for sd in unit_sds.iter_mut() {
            *sd *= scale.value;
        }
        Self::new(mean, Arc::new(SphericalRows { scales: unit_sds, noise: scale }))
    }
}

#[derive(Debug)]
struct SphericalRows {
    /// The scales of the latent values' Student-t distributions.
    scales: Vec<f64>,
    noise: Scale,
}

impl RowLaws for SphericalRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        match (Scale { value: 1.0, ..self.noise }).noise_sd() {
            1.0 => Cow::Borrowed(&self.scales),
            inflation => self.scales.iter().map(|&scale| times(scale, inflation)).collect(),
        }
    }

    fn noise_sds(&self) -> Vec<f64> {
        vec![self.noise.noise_sd()]
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let scale = linalg::norm(&[self.scales[row], noise_multiple * self.noise.value]);
        Marginal::student(mean, scale, self.noise.degrees_of_freedom)
    }
}

#[derive(Debug)]
struct MixtureRows {
    whitened: Array2<f64>,
    mixture: Arc<NoiseMixture>,
}

impl RowLaws for MixtureRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        let blocks = self.whitened.axis_chunks_iter(ndarray::Axis(0), BLOCK_ROWS);
        blocks.flat_map(|block| self.mixture.sds(&block)).collect()
    }

    fn noise_sds(&self) -> Vec<f64> {
        vec![self.mixture.noise_sd()]
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.mixture.marginal(mean, &self.whitened.row(row).to_vec(), noise_multiple)
    }
}
