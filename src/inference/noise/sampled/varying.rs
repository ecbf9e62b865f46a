//! Normal errors whose sd follows some columns.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, concatenate, s};
use rand::Rng;

use super::{ErrorModel, Shape};
use crate::data::names::Names;
use crate::error::{Result, check};
use crate::inference::fitted::{Fitted, fitted_through};
use crate::inference::mcmc::{SampledPosterior, Sampler};
use crate::inference::noise::Rows;
use crate::likelihood::Likelihood;
use crate::predict::{Draws, NoiseLaw, Predictive};
use crate::prior::Prior;
use crate::statistics::Weights;

/// A posterior under normal errors with ln σᵢ = ln σ + γᵀ(zᵢ − z̄).
///
/// Each γⱼ is N(0, 1/sd(zⱼ)²): a change of one sd in a column may well multiply the noise by e. The
/// likelihood gives the prior of σ. The hyperparameters are `log_sd(intercept)`, which is ln σᵢ at
/// z = 0, and `log_sd(name)` for each γⱼ.
///
/// As a [`Fitted`] it sees only x. Its bands follow z if every column of z is also one of x, and
/// are otherwise those at z̄; [`predict_with`](Self::predict_with) takes both.
#[derive(Clone, Debug)]
pub struct Varying {
    pub(crate) posterior: SampledPosterior,
}

impl Varying {
    /// Samples the posterior. `z` has no column of ones, and one name for each column.
    ///
    /// # Errors
    /// If the rows are bad, a column of z does not vary, the posterior is improper, or a default
    /// run does not mix.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        z: &ArrayRef2<f64>,
        names: impl IntoIterator<Item = impl Into<String>>,
        rows: &Rows<'_>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        check::size("names, one for each column of z", z.ncols(), names.len())?;
        if !names.is_empty() {
            Names::new(&names)?;
        }
        check::size("rows of z, one for each row of x", rows.x.nrows(), z.nrows())?;
        check::data("z", z)?;
        check::at_least_one("rows", z.nrows())?;
        let total = rows.summarize(&prior)?.rows();
        let shares = Array1::from_shape_fn(z.nrows(), |i| rows.weight(i).1 / total);
        let first = z.row(shares.iter().position(|&share| share > 0.0).unwrap_or(0));
        let columns = z
            .columns()
            .into_iter()
            .map(|own| rows.x.columns().into_iter().position(|column| column == own))
            .collect();
        let shape =
            Shape::LogLinear { names, center: shares.dot(&(&z.view() - &first)) + first, columns };
        Ok(Self { posterior: ErrorModel { prior, likelihood, shape }.sample_on(rows, z, sampler)? })
    }

    /// The mean response at each row of `x`, and a new observation with the noise of its row of `z`.
    ///
    /// # Errors
    /// If a shape does not fit, or an entry is not finite.
    pub fn predict_with(&self, x: &ArrayRef2<f64>, z: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        check::size("rows of z, one for each row of x", x.nrows(), z.nrows())?;
        check::size("columns in z", self.noise_columns(), z.ncols())?;
        check::data("z", z)?;
        self.posterior.statistics().check_inputs(x)?;
        self.posterior.drawn().predict_with(x, Some(z.to_owned()))
    }

    /// The same model as a function of the columns `[x z]`, for checks that take one matrix. The
    /// coefficients of z are 0.
    pub fn joined(&self) -> impl Fitted + use<> {
        Joined(self.clone())
    }

    /// The draws, and their diagnostics.
    pub fn posterior(&self) -> &SampledPosterior {
        &self.posterior
    }

    /// Each row's σᵢ/σ, at the posterior mean of γ.
    #[cfg(feature = "plot")]
    pub(crate) fn noise_multiples(&self, z: &ArrayRef2<f64>) -> Array1<f64> {
        let NoiseLaw::LogLinear { slopes, center, .. } = &self.posterior.drawn().law else {
            return Array1::ones(z.nrows());
        };
        (&z.view() - center).dot(&(slopes.sum_axis(Axis(0)) / slopes.nrows() as f64)).exp()
    }

    pub(crate) fn noise_columns(&self) -> usize {
        self.posterior.hyperparameter_names().len().saturating_sub(1)
    }
}

fitted_through!(impl[] Varying, holding |this| &this.posterior);

struct Joined(Varying);

impl Joined {
    fn split<'a>(
        &self,
        both: &'a ArrayRef2<f64>,
    ) -> Result<(ndarray::ArrayView2<'a, f64>, ndarray::ArrayView2<'a, f64>)> {
        check::columns(self.coefficient_names().len(), both.ncols())?;
        Ok(both.view().split_at(Axis(1), both.ncols() - self.0.noise_columns()))
    }
}

impl Fitted for Joined {
    fn coefficient_names(&self) -> Vec<String> {
        self.0
            .coefficient_names()
            .into_iter()
            .chain(self.0.posterior.hyperparameter_names().iter().skip(1).cloned())
            .collect()
    }

    fn rows(&self) -> f64 {
        self.0.rows()
    }

    fn mean(&self) -> Result<Array1<f64>> {
        Ok(concatenate![Axis(0), self.0.mean()?, Array1::zeros(self.0.noise_columns())])
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let mut draws = self.0.draw(rng, count)?;
        let (own, all) = (draws.coefficients.ncols(), self.coefficient_names().len());
        if let NoiseLaw::LogLinear { columns, .. } = &mut draws.law {
            *columns = Some((own..all).collect());
        }
        let mut coefficients = Array2::zeros((count, all));
        coefficients.slice_mut(s![.., ..own]).assign(&draws.coefficients);
        Ok(Draws { coefficients, ..draws })
    }

    fn predict(&self, both: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.split(both).and_then(|(x, z)| self.0.predict_with(&x, &z))
    }

    fn refit(
        &self,
        both: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        let ((x, z), (model, settings)) = (self.split(both)?, self.0.posterior.model());
        let model: &ErrorModel =
            (model as &dyn std::any::Any).downcast_ref().expect("a Varying holds an ErrorModel");
        let rows = Rows::new(&x, y).with_weights(weights.like(weights.values()));
        Ok(Box::new(Self(Varying { posterior: model.sample_on(&rows, &z, &settings.sampler())? })))
    }
}
