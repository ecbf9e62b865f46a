//! Errors that are not independent, equal and normal.
//!
//! [`Errors`] names them for a [`Regression`](crate::Regression). On arrays they are:
//!
//! | Errors | Model | Reads the rows |
//! |---|---|---|
//! | unequal, clustered or serial, in an unknown way | [`Sandwich`] | two or three times, keeping at most 100,000 |
//! | heavy-tailed | [`StudentT`] | into memory |
//! | with an sd that follows some columns | [`Varying`] | into memory |
//!
//! ```
//! use bayeslm::noise::{Rows, Sandwich};
//! use bayeslm::{Errors, Fitted, Likelihood, Prior, data::Table, features, ndarray::array};
//!
//! let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], 1)?;
//! let y = array![1.0, 3.0, 2.0, 5.0, 4.0, 8.0, 6.0, 11.0];
//! let firms = Table::new().with_numbers("firm", vec![1.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0])?;
//!
//! let rows = Rows::new(&x, &y).with_table(&firms);
//! let errors = Errors::clustered(["firm"])?;
//! let fit = Sandwich::fit(Prior::flat(2)?, Likelihood::unknown_variance(), &errors, &rows)?;
//! assert!((fit.coefficient(1)?.interval(0.95)?.0 - 0.1695145).abs() < 1e-7);
//! # Ok::<(), bayeslm::Error>(())
//! ```

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, concatenate, s};
use rand::Rng;

use crate::data::names::Names;
use crate::error::{Result, check};
use crate::inference::answer::{Answer, Groups, SampledPosterior};
use crate::inference::fitted::{Fitted, Wrapper};
use crate::inference::sampling::Sampler;
use crate::inference::sandwich::LeastSquares;
pub use crate::inference::sandwich::Sandwich;
use crate::likelihood::Likelihood;
use crate::model;
pub use crate::model::{Arrays as Rows, Errors};
use crate::model::{ErrorLaw, Model, Shape};
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::prior::Prior;
use crate::statistics::Weights;

impl Sandwich {
    /// Fits rows that are arrays.
    ///
    /// # Errors
    /// If these errors are of no sandwich kind; the rows are bad or do not identify every
    /// coefficient; there are too few clusters or periods; or a time repeats outside a panel, or is
    /// off the usual step. Without Stata's correction, `robust` and `clustered` take at most 512
    /// columns.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        errors: &Errors,
        rows: &Rows<'_>,
    ) -> Result<Self> {
        errors.check_without_time()?;
        let statistics = rows.summarize(&prior)?;
        let keys = rows.keys(&errors.keys())?;
        Model::with_prior(prior.clone(), likelihood).with_errors(errors, &[]).check()?;
        let iid = Posterior::from_statistics(prior, likelihood, &statistics)?;
        LeastSquares::new(iid)?
            .read(errors, &|visit| rows.each_batch(&keys, &mut |batch| visit(&batch)))
    }
}

/// A posterior under Student-t errors, which lets outliers go. σ is their scale, and not their sd.
///
/// A learned ν may be 2 or less, so a new observation has intervals but no variance.
#[derive(Clone, Debug)]
pub struct StudentT {
    pub(crate) posterior: SampledPosterior,
    pub(crate) row_weights: Array1<f64>,
}

impl StudentT {
    /// Samples the posterior with ν fixed, or else learned under Gamma(2, rate 0.1) above 1.
    ///
    /// # Errors
    /// If the rows or ν are bad, the posterior is improper, or a default run does not mix.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        nu: Option<f64>,
        rows: &Rows<'_>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        let shape = Shape::Student(nu.map(|nu| check::POSITIVE.scalar("nu", nu)).transpose()?);
        let statistics = rows.summarize(&prior)?;
        let model = Model {
            law: ErrorLaw { shape, ..ErrorLaw::default() },
            ..Model::with_prior(prior, likelihood)
        };
        let used = rows.collect(&[])?;
        let answer = Answer::of_summarized(model, statistics, &|visit| visit(&used), sampler)?;
        let mut row_weights = Array1::zeros(rows.len());
        for (&position, &weight) in used.positions.iter().zip(answer.row_weights()?) {
            row_weights[position] = weight;
        }
        Ok(Self { posterior: SampledPosterior::new(answer)?, row_weights })
    }

    /// How much each row counts: the posterior mean of (ν + 1)/(ν + e²/σ²). It is about 1 for an
    /// ordinary row, near 0 for an outlier, and 0 for a row of weight 0.
    pub fn row_weights(&self) -> &Array1<f64> {
        &self.row_weights
    }

    /// The draws, and their diagnostics.
    pub fn posterior(&self) -> &SampledPosterior {
        &self.posterior
    }
}

impl Wrapper for StudentT {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &self.posterior
    }
}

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
        rows: &Rows<'_>,
        z: &ArrayRef2<f64>,
        names: impl IntoIterator<Item = impl Into<String>>,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        check::size("names, one for each column of z", z.ncols(), names.len())?;
        if !names.is_empty() {
            Names::new(&names)?;
        }
        check::size("rows of z, one for each row of x", rows.len(), z.nrows())?;
        check::data("z", z)?;
        check::at_least_one("rows", z.nrows())?;
        let statistics = rows.summarize(&prior)?;
        let law = ErrorLaw { spread: Some(names), ..ErrorLaw::default() };
        let used = with_spread(rows, z)?;
        let model = Model { law, ..Model::with_prior(prior, likelihood) };
        let answer = Answer::of_summarized(model, statistics, &|visit| visit(&used), sampler)?;
        Ok(Self { posterior: SampledPosterior::new(answer)? })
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
        let rows = model::Rows { spread: Some(z.to_owned()), ..model::Rows::at(x.to_owned()) };
        self.posterior.answer.predict_rows(&rows, Groups::Named)
    }

    /// The same model as a function of the columns `[x z]`, for checks that take one matrix. The
    /// coefficients of z are 0.
    pub fn joined(&self) -> impl Fitted + std::fmt::Debug + use<> {
        Joined(self.clone())
    }

    /// The draws, and their diagnostics.
    pub fn posterior(&self) -> &SampledPosterior {
        &self.posterior
    }

    fn noise_columns(&self) -> usize {
        self.posterior.answer.model.law.spread_names().len()
    }
}

impl Wrapper for Varying {
    fn inner(&self) -> &(impl Fitted + ?Sized) {
        &self.posterior
    }
}

/// The rows of positive weight, with their columns of ln σ.
fn with_spread(rows: &Rows<'_>, z: &ArrayRef2<f64>) -> Result<model::Rows> {
    let used = rows.collect(&[])?;
    Ok(model::Rows { spread: Some(z.select(Axis(0), &used.positions)), ..used })
}

#[derive(Debug)]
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
        let own = draws.coefficients.ncols();
        let all = self.coefficient_names().len();
        if let Some(spread) = &mut draws.law.spread {
            spread.columns = Some((own..all).collect());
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
        let (x, z) = self.split(both)?;
        self.0.posterior.statistics().check_weighted_rows(&x, y, weights)?;
        let rows = Rows::new(&x, y).with_weights(weights.like(weights.values()));
        let answer = self.0.posterior.answer.refit_rows(&with_spread(&rows, &z)?)?;
        Ok(Box::new(Self(Varying { posterior: SampledPosterior::new(answer)? })))
    }
}
