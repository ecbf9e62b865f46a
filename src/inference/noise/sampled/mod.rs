//! Errors with parameters of their own, which are sampled with the coefficients.

mod density;
mod student;
mod varying;

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};

use self::density::Density;
pub use self::student::StudentT;
pub use self::varying::Varying;
use super::Rows;
use crate::error::{Error, Result};
use crate::inference::mcmc::{
    Layout, Model, Proposal, SampledPosterior, Sampler, Tailored, Target,
};
use crate::likelihood::{Likelihood, Noise};
use crate::numerics::optimize::Peak;
use crate::posterior::Posterior;
use crate::predict::{NoiseLaw, Tails};
use crate::prior::Prior;
use crate::statistics::{Centered, Statistics, Weights};

#[derive(Clone, Debug)]
pub(crate) struct ErrorModel {
    pub prior: Prior<f64>,
    pub likelihood: Likelihood<f64>,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shape {
    /// With ν, if that is fixed.
    Student(Option<f64>),
    /// The names and means of the columns of ln σ, and which columns of x they are if they all are.
    LogLinear { names: Vec<String>, center: Array1<f64>, columns: Option<Vec<usize>> },
}

impl ErrorModel {
    pub fn layout(&self, statistics: &Statistics) -> Layout {
        let flat = if self.prior.is_relative_to_noise() { 0 } else { self.prior.flat_directions() };
        let noise = match self.likelihood.noise {
            Noise::Known { .. } => f64::INFINITY,
            Noise::Unknown(prior) => {
                prior.tail_index(statistics.residual_rows(self.prior.flat_directions()))
            }
        };
        let coefficients =
            if flat > 0 || self.prior.is_relative_to_noise() { noise } else { f64::INFINITY };
        let hyperparameter_names: Vec<String> = match &self.shape {
            Shape::Student(fixed) => fixed.is_none().then(|| "nu".to_owned()).into_iter().collect(),
            Shape::LogLinear { names, .. } => names
                .first()
                .map(|_| "intercept")
                .into_iter()
                .chain(names.iter().map(|name| &**name))
                .map(|name| format!("log_sd({name})"))
                .collect(),
        };
        Layout {
            model: Arc::new(self.clone()),
            statistics: statistics.clone(),
            frame: Centered::new(statistics).frame,
            tails: Tails { noise, coefficients, directions: Vec::new() },
            noise_is_known: matches!(self.likelihood.noise, Noise::Known { .. }),
            hyperparameter_tails: vec![f64::INFINITY; hyperparameter_names.len()],
            hyperparameter_names,
        }
    }

    /// `z` has the columns of ln σ.
    fn sample_on(
        &self,
        rows: &Rows<'_>,
        z: &ArrayRef2<f64>,
        sampler: &Sampler<'_>,
    ) -> Result<SampledPosterior> {
        let plain = Posterior::from_statistics(
            self.prior.clone(),
            self.likelihood,
            &rows.summarize(&self.prior)?,
        )?;
        let layout = self.layout(plain.statistics());
        let z = if let Shape::LogLinear { center, .. } = &self.shape {
            &z.view() - center
        } else {
            z.to_owned()
        };
        let (density, mut rng) = (
            Density::new(&plain, &self.shape, rows, z, &layout.frame)?,
            crate::inference::fitted::fixed_rng(),
        );
        let mut point = density.start();
        (0..40).for_each(|_| density.local_move(&mut point, &mut rng));
        let proposal = Proposal::shaped(
            &density,
            Peak::near(point.clone(), &density.rough_sds(&point)),
            &mut rng,
        )?;
        let start = |rng: &mut dyn rand::Rng| {
            Tailored::scattered(&density, proposal.as_ref(), &density.start(), rng)
        };
        let found = layout.sample(sampler, start);
        let draws = found.as_ref().map_or_else(Error::unmixed_draws, Some);
        if !layout.noise_is_known
            && draws.is_some_and(|draws| draws.noise_sd().median() < 100.0 * density.floor)
        {
            return Err(Error::Incompatible {
                reason: "most of the rows are fitted exactly, so the posterior of σ \
                    piles up at 0; use Errors::robust, or \
                    Likelihood::inverse_gamma with a positive scale",
            });
        }
        found
    }
}

impl Model for ErrorModel {
    fn sample(&self, _: &Statistics, _: &Sampler<'_>) -> Result<SampledPosterior> {
        Err(Error::Incompatible { reason: "this model needs the rows, and not only their summary" })
    }

    fn sample_rows(
        &self,
        _: &Statistics,
        (x, y, weights): (&ArrayRef2<f64>, &ArrayRef1<f64>, Weights<'_, f64>),
        sampler: &Sampler<'_>,
    ) -> Result<SampledPosterior> {
        let columns = if let Shape::LogLinear { columns: Some(columns), .. } = &self.shape {
            &columns[..]
        } else {
            &[]
        };
        let rows = Rows::new(x, y).with_weights(weights.like(weights.values()));
        self.sample_on(&rows, &x.select(Axis(1), columns), sampler)
    }

    fn noise_law(&self, hyperparameters: &Array2<f64>) -> NoiseLaw {
        match &self.shape {
            Shape::Student(None) => NoiseLaw::Student {
                degrees_of_freedom: hyperparameters.column(0).to_vec(),
                has_variance: false,
            },
            Shape::Student(Some(nu)) => NoiseLaw::Student {
                degrees_of_freedom: vec![*nu; hyperparameters.nrows()],
                has_variance: *nu > 2.0,
            },
            Shape::LogLinear { center, columns, .. } => NoiseLaw::LogLinear {
                slopes: hyperparameters.slice(s![.., center.len().min(1)..]).to_owned(),
                center: center.clone(),
                columns: columns.clone(),
            },
        }
    }

    fn errors(&self) -> Option<String> {
        Some(match &self.shape {
            Shape::Student(None) => "Student-t, with scale sigma".to_owned(),
            Shape::Student(Some(nu)) => {
                format!("Student-t on {nu} degrees of freedom, with scale sigma")
            }
            Shape::LogLinear { .. } => {
                "normal, with ln sd linear in its own columns and sigma at their means".to_owned()
            }
        })
    }

    fn check_leaving_out(&self) -> Result<()> {
        match self.shape {
            Shape::LogLinear { columns: None, .. } => Err(Error::Incompatible {
                reason: "the noise follows columns that are not in x; use Varying::joined",
            }),
            _ => Ok(()),
        }
    }
}
