//! What a model says, with no code to fit it.
//!
//! ```text
//! y = offset + Xβ + Σₜ Zₜbₜ + trees + ε
//! ```
//!
//! β has a [`CoefficientPrior`]. Each [`Term`] has columns Zₜ and a prior for its effects bₜ, and ε
//! has an [`ErrorLaw`]. Given a few scales θ, any working weights and any [`Trees`], all of it is Gaussian.

mod arrays;
mod coefficients;
mod constraints;
mod correlation;
mod errors;
mod law;
pub(crate) mod of_design;
mod region;
mod rows;
mod subsets;
mod term;
mod trees;

pub use self::arrays::Arrays;
pub(crate) use self::coefficients::{
    CoefficientPrior, NormalPrior, Shrinkage, ShrinkagePrior, StatedPrior,
};
pub use self::coefficients::{GlobalScale, Group, LaplacePrior};
pub(crate) use self::constraints::Constraints;
pub(crate) use self::correlation::{Correlation, CorrelationKind, Visits};
pub use self::errors::Errors;
pub(crate) use self::errors::Family;
pub(crate) use self::law::{ErrorLaw, NU_RATE, NU_SHAPE, Shape};
pub(crate) use self::region::{Limits, Region};
pub(crate) use self::rows::{Passes, Rows, TermColumns};
pub use self::subsets::{GPrior, ModelPrior, ModelSpace};
pub(crate) use self::term::Structure;
pub use self::term::{ScalePriors, Term};
pub(crate) use self::trees::{MAX_BINS, TreeInput, Trees};
use crate::error::{Error, Result};
use crate::likelihood::{Likelihood, Noise};
use crate::prior::Prior;

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub coefficients: CoefficientPrior,
    pub constraints: Constraints,
    pub terms: Vec<Term>,
    pub trees: Option<Trees>,
    pub scale_priors: ScalePriors,
    /// What every proper prior's scale is multiplied by, but for those of the errors.
    pub prior_width: f64,
    pub likelihood: Likelihood<f64>,
    pub law: ErrorLaw,
    /// Errors that replace the likelihood by the sampling law of least squares.
    pub sandwich: Option<Errors>,
    pub instruments: Option<Instruments>,
}

/// Columns that move some regressors, and are unrelated to the errors as those are not.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instruments {
    /// Those regressors' places among the coefficients, in rising order.
    pub endogenous: Vec<usize>,
    pub names: Vec<String>,
}

impl Model {
    /// With no terms, and errors that are independent, equal and normal.
    pub fn new(coefficients: CoefficientPrior, likelihood: Likelihood<f64>) -> Self {
        Self {
            coefficients,
            constraints: Constraints::default(),
            terms: Vec::new(),
            trees: None,
            scale_priors: ScalePriors::default(),
            prior_width: 1.0,
            likelihood,
            law: ErrorLaw::default(),
            sandwich: None,
            instruments: None,
        }
    }

    pub fn with_prior(prior: Prior<f64>, likelihood: Likelihood<f64>) -> Self {
        Self::new(CoefficientPrior::Normal(NormalPrior::Given(prior)), likelihood)
    }

    /// The same model with these errors, but for any correlation. `spread` names the columns of their
    /// spread.
    pub fn with_errors(self, errors: &Errors, spread: &[String]) -> Self {
        let shape = match errors.family {
            Family::StudentT => Shape::Student(errors.degrees_of_freedom),
            _ => Shape::Normal,
        };
        let spread = errors.spread.as_ref().map(|_| spread.to_vec());
        let sandwich = errors.is_sandwich().then(|| errors.clone());
        Self { law: ErrorLaw { shape, spread, correlation: None }, sandwich, ..self }
    }

    /// Refuses the combinations that have no posterior here.
    pub fn check(&self) -> Result<()> {
        self.law.correlation.iter().try_for_each(Correlation::check)?;
        self.trees.iter().try_for_each(Trees::check)?;
        let has_scales = self.has_learned_terms() || !self.law.is_iid_normal();
        let is_normal = matches!(self.coefficients, CoefficientPrior::Normal(_));
        let reason = match self.coefficients {
            _ if !self.constraints.is_empty() && self.lacks_likelihood() => {
                "bounds and sums restrict a likelihood, which sandwich errors, sampling weights and \
                 instruments do not leave. Take Errors::student_t, ar1, with_spread or (1 | cluster); \
                 or write a sum into the formula, as in y ~ I(a - b) + offset(b) for a + b = 1"
            }
            CoefficientPrior::Subsets(_) | CoefficientPrior::Pooled(_)
                if !self.constraints.is_empty() =>
            {
                "subset averaging does not go with bounds and sums; the horseshoe selects columns too, \
                 and does"
            }
            _ if self.instruments.is_some() && (has_scales || !is_normal) => {
                "instruments leave no likelihood to learn a scale from, as varying effects, smooths, \
                 Student-t or correlated errors, a spread, ridge, the lasso, the horseshoe and subset \
                 averaging need. Take absorbed effects, ns(), weakly_informative, and normal or sandwich errors"
            }
            CoefficientPrior::Subsets(_) if has_scales || self.sandwich.is_some() => {
                "subset averaging does not go with varying effects, smooths, trees or errors other than \
                 Errors::normal; the horseshoe selects columns too, and goes with every error law"
            }
            CoefficientPrior::Normal(_) if !has_scales => return self.check_scale_priors(),
            _ if self.sandwich.is_some() => {
                "sandwich errors leave no likelihood to learn a scale from, as varying effects, \
                 smooths, trees, a spread, ridge, the lasso and the horseshoe need. Take Errors::normal or \
                 student_t, with_spread for unequal noise and (1 | cluster) for clusters; or keep \
                 these errors, with absorbed effects, ns() and weakly_informative"
            }
            _ => return self.check_scale_priors(),
        };
        Err(Error::Unsupported { reason })
    }

    fn check_scale_priors(&self) -> Result<()> {
        if self.has_learned_terms() || self.scale_priors == ScalePriors::default() {
            return Ok(());
        }
        let reason = "scale_priors needs a varying effect or a smooth in the formula";
        Err(Error::Incompatible { reason })
    }

    /// Whether under iid errors it would have nothing to learn but σ, and no constraints.
    pub fn takes_sandwich(&self) -> bool {
        matches!(self.coefficients, CoefficientPrior::Normal(_))
            && !self.has_learned_terms()
            && self.constraints.is_empty()
    }

    /// Whether it gives the rows no density, and rests on an estimate's sampling law.
    pub fn lacks_likelihood(&self) -> bool {
        self.sandwich.is_some() || self.instruments.is_some()
    }

    /// Whether a row's mean has more in it than x times the coefficients.
    pub fn has_terms(&self) -> bool {
        !self.terms.is_empty() || self.trees.is_some()
    }

    /// Whether its chains give the solver other weights or another outcome at each step.
    pub fn has_working_rows(&self) -> bool {
        self.law.has_working_weights() || self.trees.is_some()
    }

    /// Whether the rows' cross-products are the same at every step of a chain.
    pub fn has_fixed_products(&self) -> bool {
        self.law.is_iid_normal() && self.trees.is_none()
    }

    /// Whether it has varying effects, smooths or trees.
    pub fn has_learned_terms(&self) -> bool {
        self.trees.is_some() || self.terms.iter().any(|term| !term.is_absorbed())
    }

    pub fn check_has_learned_terms(&self) -> Result<()> {
        let reason = "the formula has no varying effect or smooth";
        if self.has_learned_terms() { Ok(()) } else { Err(Error::Unsupported { reason }) }
    }

    /// REML is of normal errors, and of scales other than σ.
    pub fn check_takes_reml(&self) -> Result<()> {
        if self.law.shape != Shape::Normal || self.sandwich.is_some() {
            let reason = "REML is of normal errors: Errors::normal, ar1 or unstructured";
            return Err(Error::Unsupported { reason });
        }
        if self.trees.is_some() {
            return Err(Error::Unsupported {
                reason: "trees have no restricted likelihood; use fit",
            });
        }
        if !self.constraints.bounds.is_empty() {
            let reason = "REML integrates the coefficients over all their values; drop with_bounds";
            return Err(Error::Unsupported { reason });
        }
        if self.law.is_iid_normal() { self.check_has_learned_terms() } else { Ok(()) }
    }

    /// `None` if it has no constraints. The names are the coefficients'.
    pub fn region(&self, names: &[String]) -> Result<Option<Region>> {
        (!self.constraints.is_empty()).then(|| Region::new(&self.constraints, names)).transpose()
    }

    /// Whether its prior gives each slope a scale of its own.
    pub fn has_local_scales(&self) -> bool {
        matches!(&self.coefficients, CoefficientPrior::Shrinkage(each) if each.prior.is_local())
    }

    pub fn has_absorbed_terms(&self) -> bool {
        self.terms.iter().any(Term::is_absorbed)
    }

    /// Whether absorbed effects are independent of all else once they have been swept out of the
    /// columns. Varying effects are not swept, and working weights undo the sweep.
    pub fn absorbed_are_apart(&self) -> bool {
        self.has_fixed_products() && !self.terms.iter().any(Term::is_varying)
    }

    /// Those whose columns are summed: all but absorbed ones that stand apart.
    pub fn summarized_terms(&self) -> Vec<Term> {
        let is_summed = |term: &&Term| !term.is_absorbed() || !self.absorbed_are_apart();
        self.terms.iter().filter(is_summed).cloned().collect()
    }

    /// Whether its posterior is a function of the rows themselves, and of no smaller summary.
    pub fn needs_rows(&self) -> bool {
        !self.has_fixed_products() || self.has_absorbed_terms() && self.has_learned_terms()
    }

    pub fn known_noise_sd(&self) -> Option<f64> {
        match self.likelihood.noise {
            Noise::Known { sd } => Some(sd),
            Noise::Unknown(_) => None,
        }
    }
}
