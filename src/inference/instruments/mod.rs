//! Regressors that are endogenous, and the instruments that identify their effects.
//!
//! ```text
//! y = Xβ + Wγ + u,    X = ZΠ + WΓ + V,    where u may be related to V, and is not to W or Z
//! ```
//!
//! With strong instruments the likelihood is the sampling law of two-stage least squares, which is a
//! [`Sandwich`] on the first stage's fit. With weak ones that law is far too narrow. For one endogenous
//! regressor [`weak`] then takes over, by degrees as [`strength`] says, and several are refused.

mod conditional;
mod estimates;
mod fitted;
mod noise;
mod profile;
mod reduced_form;
mod slope;
mod stages;
mod strength;
mod weak;

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2};

pub(crate) use self::estimates::Estimates;
use self::noise::StructuralNoise;
pub(crate) use self::stages::Regressions;
use self::weak::WeakPosterior;
#[cfg(feature = "serde")]
pub(crate) use self::{
    estimates::{FittedFirstStage, InstrumentEffect},
    reduced_form::ReducedForm,
};
use crate::error::{Error, Result};
use crate::inference::joint::{JointLaw, JointTest};
use crate::inference::sandwich::Sandwich;
use crate::likelihood::Likelihood;
use crate::numerics::marginal::Marginal;
use crate::prior::Prior;
use crate::statistics::Statistics;

/// The model and the summary of x and y, as they would be with no instruments.
#[derive(Clone, Debug)]
pub(crate) struct Structural {
    pub prior: Prior<f64>,
    pub likelihood: Likelihood<f64>,
    pub statistics: Statistics,
    pub endogenous: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Instrumented(Arc<InstrumentedData>);

#[derive(Debug)]
struct InstrumentedData {
    structural: Structural,
    estimates: Estimates,
    law: CoefficientLaw,
    noise: StructuralNoise,
    noise_sd: OnceLock<Marginal<f64>>,
}

#[derive(Debug)]
enum CoefficientLaw {
    Strong(Sandwich),
    Weak(Arc<WeakPosterior>),
}

impl Instrumented {
    /// `estimates` are under the same prior.
    pub fn new(structural: Structural, estimates: Estimates) -> Result<Self> {
        let noise = StructuralNoise::new(&structural);
        let two_stage = estimates.two_stage.clone();
        let law = match &estimates.reduced_form {
            Some(reduced) => {
                let weak = WeakPosterior::new(&structural, reduced.clone(), two_stage, &noise)?;
                CoefficientLaw::Weak(Arc::new(weak))
            }
            None => CoefficientLaw::Strong(two_stage.ok_or(Error::Incompatible {
                reason: "instruments that are strong have a two-stage estimate",
            })?),
        };
        let noise_sd = OnceLock::new();
        Ok(Self(Arc::new(InstrumentedData { structural, estimates, law, noise, noise_sd })))
    }

    /// The same rows under another prior.
    pub fn with_prior(&self, prior: Prior<f64>) -> Result<Self> {
        let under_prior = |own: &Sandwich| own.with_iid(own.plain().with_prior(prior.clone())?);
        let two_stage = self.two_stage().map(under_prior).transpose()?;
        let estimates = Estimates { two_stage, ..self.0.estimates.clone() };
        Self::new(Structural { prior, ..self.0.structural.clone() }, estimates)
    }

    /// It has none if the instruments do not move the regressor at all.
    pub fn two_stage(&self) -> Option<&Sandwich> {
        self.0.estimates.two_stage.as_ref()
    }

    #[cfg(feature = "serde")]
    pub fn estimates(&self) -> &Estimates {
        &self.0.estimates
    }

    /// That of the contrasts in the rows of `x`, about these means and with some independent errors.
    pub fn joint_law(
        &self,
        x: Array2<f64>,
        mean: Array1<f64>,
        independent: Array2<f64>,
    ) -> Result<JointLaw> {
        match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich.joint_law(x, mean, independent),
            CoefficientLaw::Weak(weak) => weak.joint_law(&x, &mean, &independent),
        }
    }

    /// For the same, if none is a sum of the others.
    pub fn joint_test(
        &self,
        x: Array2<f64>,
        mean: Array1<f64>,
        independent: Array2<f64>,
    ) -> Result<JointTest> {
        match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich.joint_test(x, mean, independent),
            CoefficientLaw::Weak(weak) => weak.joint_test(&x, &mean, &independent),
        }
    }
}
