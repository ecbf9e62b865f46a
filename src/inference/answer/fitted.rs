//! An [`Answer`] as a [`Fitted`], and its evidence.

use std::collections::BTreeSet;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use rand::Rng;

use super::{Answer, Solution};
use crate::error::{Error, Result, check};
use crate::inference::estimate::Summary;
use crate::inference::evidence;
use crate::inference::fitted::{Fitted, Private};
use crate::inference::mixture::Mixture;
use crate::likelihood::Noise;
use crate::model::{Arrays, CoefficientPrior, Term};
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::statistics::{Flat, Statistics, Weights};

const CONSTRAINED: Error = Error::NoEvidence {
    reason: "it would need the prior probability of the bounds and sums; compare by leave-one-out",
};

/// The improper priors, each of which leaves the evidence with an arbitrary constant.
#[derive(PartialEq)]
struct Improper {
    coefficients: BTreeSet<String>,
    absorbed: BTreeSet<(String, usize)>,
    noise: Option<Noise>,
}

impl Solution {
    pub fn closed_form(&self) -> Result<&dyn Fitted> {
        match self {
            Self::Exact(posterior) => Ok(&**posterior),
            Self::Substituted(substituted) => Ok(&**substituted),
            Self::Spectral(ridge) => Ok(ridge),
            Self::Subsets(average) => Ok(average),
            Self::Sandwich(sandwich) => Ok(sandwich),
            Self::Instrumented(instrumented) => Ok(instrumented),
            Self::Mixture(_) => Err(Error::Unsupported { reason: "a mixture has no closed form" }),
        }
    }
}

impl Answer {
    /// A question about the swept model, which a mixture answers in its own way.
    fn ask<T>(
        &self,
        of_closed_form: impl FnOnce(&dyn Fitted) -> Result<T>,
        of_mixture: impl FnOnce(&Arc<Mixture>) -> Result<T>,
    ) -> Result<T> {
        match self.solution()? {
            Solution::Mixture(mixture) => of_mixture(mixture),
            other => of_closed_form(other.closed_form()?),
        }
    }

    /// ln p(y), with density 1 along flat directions and an improper prior of σ as it stands.
    fn unnormalized_evidence(&self) -> Result<f64> {
        let find = || match self.solution()? {
            Solution::Exact(posterior) => posterior.unnormalized_log_evidence(),
            Solution::Substituted(_) => Err(CONSTRAINED),
            Solution::Spectral(ridge) => Ok(ridge.unnormalized_evidence()),
            Solution::Subsets(average) => average.unnormalized_evidence(),
            Solution::Sandwich(sandwich) => sandwich.log_evidence(),
            Solution::Instrumented(instrumented) => instrumented.log_evidence(),
            Solution::Mixture(mixture) => {
                let rows = mixture
                    .solver
                    .as_ref()
                    .map(|solver| self.data.working_rows(&self.model, solver));
                evidence::of_mixture(mixture, rows.transpose()?.flatten())
            }
        };
        if self.data.summary.statistics.tally().discounted {
            return Err(Error::NoEvidence { reason: "rows have been partly forgotten" });
        }
        self.0.evidence.get_or_init(find).clone()
    }

    fn improper(&self) -> Result<Improper> {
        if !self.model.constraints.is_empty() {
            return Err(CONSTRAINED);
        }
        if self.model.trees.is_some() {
            let reason = "it would be a sum over all trees; compare by leave-one-out";
            return Err(Error::NoEvidence { reason });
        }
        let statistics = &self.data.summary.statistics;
        let flat = match &self.model.coefficients {
            CoefficientPrior::Normal(prior) => {
                prior.for_rows(statistics, 1.0)?.belief.flat().into_owned()
            }
            _ => Flat::Columns(statistics.intercept().into_iter().collect()),
        };
        let Flat::Columns(flat) = flat else {
            return Err(Error::NoEvidence { reason: "the prior is flat in some directions" });
        };
        let names = statistics.headings();
        let is_improper =
            |noise: &Noise| matches!(noise, Noise::Unknown(prior) if !prior.is_proper());
        Ok(Improper {
            coefficients: flat.into_iter().map(|j| names[j].clone()).collect(),
            absorbed: self
                .data
                .absorbed
                .iter()
                .flat_map(|absorbed| absorbed.factors.clone())
                .collect(),
            noise: Some(self.model.likelihood.noise).filter(is_improper),
        })
    }

    /// For two models of the same rows, in which equal names mean equal columns.
    pub fn log_bayes_factor(&self, other: &Self) -> Result<f64> {
        let own = self.improper()?;
        let others = other.improper()?;
        let reason = if own.coefficients != others.coefficients {
            "the models are not flat on the same coefficients; give those they do not share a proper prior"
        } else if own.absorbed != others.absorbed {
            "absorbed effects are flat, and the models do not absorb the same ones"
        } else if own.noise != others.noise {
            "the models do not share their improper prior of the noise; give both the same likelihood"
        } else {
            let difference = self.unnormalized_evidence()? - other.unnormalized_evidence()?;
            check::not_nan("the evidence", &[difference])?;
            return Ok(difference);
        };
        Err(Error::NoEvidence { reason })
    }

    /// Refuses a question about rows that are just x, if those would leave a term out.
    pub fn check_takes_matrix(&self) -> Result<()> {
        let reason = if self.model.has_absorbed_terms() {
            "absorbed effects need each row's levels, which a matrix does not hold; predict from a table"
        } else if self.model.trees.is_some() {
            "the trees have columns of their own; predict from a table"
        } else if self.model.terms.iter().any(Term::is_shared) {
            "the smooths have columns of their own; predict from a table, or with Multilevel::predict_with"
        } else {
            return Ok(());
        };
        Err(Error::Unsupported { reason })
    }
}

impl Fitted for Answer {
    fn coefficient_names(&self) -> Vec<String> {
        self.data.summary.statistics.headings()
    }

    fn rows(&self) -> f64 {
        self.data.summary.statistics.rows() + self.data.rank() as f64
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        match self.solution()? {
            Solution::Mixture(mixture) => mixture.draw(rng, count),
            other => other.closed_form()?.draw(rng, count),
        }
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        self.ask(|fit| fit.contrast(weights), |mixture| mixture.contrast(weights))
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        self.ask(|fit| fit.coefficients(), |mixture| Ok(mixture.coefficient_marginals()))
    }

    fn mean(&self) -> Result<Array1<f64>> {
        self.ask(|fit| fit.mean(), |mixture| Ok(mixture.coefficient_means()))
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        self.ask(|fit| fit.covariance(), |mixture| Ok(mixture.coefficients().covariance()))
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        self.ask(|fit| fit.noise_sd(), |mixture| Ok(mixture.noise(1)))
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        self.ask(|fit| fit.noise_variance(), |mixture| Ok(mixture.noise(2)))
    }

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        self.ask(|fit| fit.hyperparameters(), |mixture| Ok(mixture.hyperparameters()))
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.check_takes_matrix()?;
        let of_mixture = |mixture: &Arc<Mixture>| {
            self.data.summary.statistics.check_inputs(x)?;
            mixture.predict(x)
        };
        self.ask(|fit| fit.predict(x), of_mixture)
    }

    fn log_evidence(&self) -> Result<f64> {
        if let (Solution::Exact(_) | Solution::Sandwich(_) | Solution::Instrumented(_), None) =
            (self.solution()?, &self.data.absorbed)
        {
            return self.solution()?.closed_form()?.log_evidence();
        }
        let improper = self.improper()?;
        let reason = if !improper.absorbed.is_empty() {
            "absorbed effects are flat; log_bayes_factor compares fits that absorb the same ones"
        } else if !improper.coefficients.is_empty() {
            "a flat prior is improper; give every coefficient a proper prior, or take log_bayes_factor"
        } else if improper.noise.is_some() {
            "the prior of the noise is improper; use Likelihood::inverse_gamma with a positive shape and scale"
        } else {
            return self.unnormalized_evidence();
        };
        Err(Error::NoEvidence { reason })
    }

    fn statistics(&self) -> Option<Statistics> {
        (!self.model.has_terms()).then(|| self.data.summary.statistics.clone())
    }

    fn exact_posterior(&self, _: Private) -> Option<Posterior<f64>> {
        match self.solved()? {
            Solution::Exact(posterior) if self.data.absorbed.is_none() => {
                Some(posterior.solved_copy())
            }
            _ => None,
        }
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        self.check_leaving_out(Private)?;
        let statistics = &self.data.summary.statistics;
        statistics.check_weighted_rows(x, y, weights)?;
        let mut rows =
            Arrays::new(x, y).with_weights(weights.like(weights.values())).collect(&[])?;
        let columns = self.data.summary.spread_columns.as_ref();
        rows.spread = columns.map(|columns| rows.x.select(Axis(1), columns));
        Ok(Box::new(self.refit_rows(&rows)?))
    }

    fn check_leaving_out(&self, _: Private) -> Result<()> {
        let reason = if self.model.has_terms() {
            "the terms have columns of their own; use Fit::leave_one_out"
        } else if self.model.law.spread.is_some() && self.data.summary.spread_columns.is_none() {
            "the noise follows columns that are not in x; use Varying::joined"
        } else if self.model.lacks_likelihood() {
            return self.solution()?.closed_form()?.check_leaving_out(Private);
        } else {
            return Ok(());
        };
        Err(Error::Unsupported { reason })
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary = Summary::of(self, mass)?;
        self.annotate(&mut summary)?;
        Ok(summary)
    }
}
