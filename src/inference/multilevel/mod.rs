//! Varying effects, smooths and absorbed effects. [`Regression`](crate::Regression) reaches them
//! through a formula; this module takes arrays.
//!
//! Given their scales, varying effects and smooths are normal, so they and the coefficients are
//! integrated out exactly, by one sparse Cholesky factor. Only the scales and correlations are
//! left: up to three besides σ by quadrature, and more by sampling.
//!
//! ```
//! use bayeslm::multilevel::{Multilevel, ScalePriors, Term, TermRows};
//! use bayeslm::ndarray::{Array2, array};
//! use bayeslm::{Fitted, Likelihood, Prior, data::Column, mcmc::Sampler, noise::Rows};
//!
//! let (ones, y) = (Array2::ones((6, 1)), array![-1.0, 1.0, 0.0, 2.0, 1.0, 3.0]);
//! let firms = Column::Labels(["a", "a", "b", "b", "c", "c"].into_iter().collect());
//! let terms = [(Term::varying("firm", ["intercept"]), TermRows::new(&ones).in_groups(&firms))];
//!
//! let (prior, noise, run) = (Prior::flat(1)?, Likelihood::unknown_variance(), Sampler::seeded(1));
//! let fit = Multilevel::fit(prior, noise, &ScalePriors::default(), &Rows::new(&ones, &y), &terms, &run)?;
//! assert!((fit.mean()?[0] - 1.0).abs() < 1e-9);
//! assert!(fit.hyperparameter("sd(intercept | firm)")?.median() < 1.0);
//! # Ok::<(), bayeslm::Error>(())
//! ```

mod absorbed;
mod answers;
mod dominant;
mod effects;
mod integrate;
mod model;
mod outcome;
mod pooled;
mod reml;
mod scales;
mod sums;
mod system;
mod term;

use std::sync::{Arc, OnceLock};

pub use self::absorbed::Absorbed;
pub(crate) use self::absorbed::PanelBuilder;
#[cfg(feature = "serde")]
pub(crate) use self::absorbed::Within;
pub(crate) use self::dominant::Shift;
pub(crate) use self::effects::Groups;
use self::effects::Solved;
use self::integrate::Integral;
use self::model::Model;
use self::outcome::OutcomeSpread;
pub(crate) use self::pooled::{Pooled, PooledDraw};
pub use self::reml::Reml;
pub(crate) use self::sums::Sums;
pub use self::term::{ScalePriors, Term, TermRows};
#[cfg(feature = "serde")]
pub(crate) use self::{sums::TermSums, term::Structure};
use crate::error::{Error, Result};
use crate::inference::mcmc::{Sampler, Settings};
use crate::inference::noise::Rows;
use crate::likelihood::Likelihood;
use crate::posterior::Posterior;
use crate::prior::Prior;

/// A reading of all the rows with each term's columns, which can be repeated.
type Passes<'a> =
    &'a dyn Fn(&mut dyn FnMut(&Rows<'_>, &[TermRows<'_>]) -> Result<()>) -> Result<()>;

/// The posterior of a model with varying effects or smooths.
///
/// As a [`Fitted`](crate::Fitted) it has the coefficients that all rows share, and the scales as
/// hyperparameters. Its `predict` is for the population, with an observation from a new group.
#[derive(Clone, Debug)]
pub struct Multilevel(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    model: Arc<Model>,
    integral: Integral,
    settings: Settings,
    /// The effects themselves, which are found only if they are asked for.
    solved: OnceLock<Vec<Solved>>,
}

impl Multilevel {
    /// Fits rows that are arrays. Each term comes with its own columns for the same rows.
    ///
    /// # Errors
    /// If the rows are bad; a grouping has one level, or a column is constant; the terms are too
    /// entangled to factor; the posterior is improper; or a default run does not mix.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        priors: &ScalePriors,
        rows: &Rows<'_>,
        terms: &[(Term, TermRows<'_>)],
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        let plain =
            Posterior::from_statistics(prior.clone(), likelihood, &rows.summarize(&prior)?)?;
        let (terms, own): (Vec<Term>, Vec<TermRows<'_>>) = terms.iter().cloned().unzip();
        Self::read(plain, terms, priors, sampler, &|visit| visit(rows, &own))
    }

    /// `plain` is the model of the same rows without the terms.
    pub(crate) fn read(
        plain: Posterior<f64>,
        terms: Vec<Term>,
        priors: &ScalePriors,
        sampler: &Sampler<'_>,
        passes: Passes<'_>,
    ) -> Result<Self> {
        let mut sums = Sums::new(terms, plain.prior().coefficients())?;
        let mut spread = OutcomeSpread::new(plain.likelihood());
        passes(&mut |rows, own| {
            spread.add(rows);
            sums.add(rows, own)
        })?;
        sums.outcome_scale = spread.scale()?;
        let mut model = Model::new(plain, sums, priors)?;
        if let Some(shift) = Shift::find(&model) {
            let mut shifted = model.sums.emptied(shift);
            passes(&mut |rows, own| shifted.add(rows, own))?;
            match Model::new(model.plain.clone(), shifted, priors) {
                // A prior on σ may still give it a posterior.
                Err(Error::PerfectFit) => {}
                other => model = other?,
            }
        }
        integrate::integrate(Arc::new(model), sampler)
    }

    /// The same model on other rows.
    pub(crate) fn refit_to(&self, rows: &Rows<'_>, terms: &[(Term, TermRows<'_>)]) -> Result<Self> {
        let Model { plain, priors, .. } = &*self.0.model;
        Self::fit(
            plain.prior().clone(),
            plain.likelihood(),
            priors,
            rows,
            terms,
            &self.0.settings.sampler(),
        )
    }

    /// From what [`parts`](Self::parts) gives.
    #[cfg(feature = "serde")]
    pub(crate) fn from_sums(
        plain: Posterior<f64>,
        sums: Sums,
        priors: &ScalePriors,
        sampler: &Sampler<'_>,
    ) -> Result<Self> {
        integrate::integrate(Arc::new(Model::new(plain, sums, priors)?), sampler)
    }

    #[cfg(feature = "serde")]
    pub(crate) fn parts(&self) -> (&Posterior<f64>, &Sums, &ScalePriors, Settings) {
        (&self.0.model.plain, &self.0.model.sums, &self.0.model.priors, self.0.settings)
    }
}
