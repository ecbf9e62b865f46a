//! What a table says of the model behind it: its groups, its priors and how much it explains.

use ndarray::Axis;

use super::{Answer, Groups, Solution};
use crate::error::Result;
use crate::inference::estimate::{Summary, TreeFacts, explained};
use crate::inference::gaussian::{Coefficients, GammaLaw, ScaleLaw};
use crate::inference::layout::{Layout, Link, PlacedTerm};
use crate::inference::priors::{PriorFamily, PriorLaw, Unit};
use crate::model::{CoefficientPrior, NU_RATE, NU_SHAPE, NormalPrior, ShrinkagePrior, StatedPrior};
use crate::numerics::linalg;
use crate::prior::WEAK_SCALE;

/// A hyperparameter's prior, if it has one of its own, and whether it can only be positive.
struct Hyperparameter {
    prior: Option<PriorLaw>,
    is_scale: bool,
}

impl Answer {
    /// Adds all that a table of any model leaves out.
    pub(super) fn annotate(&self, summary: &mut Summary) -> Result<()> {
        self.add_groups(summary)?;
        self.add_priors(summary)?;
        self.add_r_squared(summary)?;
        summary.errors = self.model.law.describe();
        match self.solution()? {
            Solution::Mixture(mixture) => mixture.annotate(summary),
            Solution::Subsets(average) => average.annotate(summary),
            Solution::Sandwich(sandwich) => sandwich.annotate(summary),
            Solution::Instrumented(instrumented) => instrumented.annotate(summary),
            Solution::Exact(_) | Solution::Substituted(_) | Solution::Spectral(_) => Ok(()),
        }
    }

    fn add_groups(&self, summary: &mut Summary) -> Result<()> {
        let varying = self.data.summary.groupings.iter().filter_map(|grouping| {
            let term = &self.data.summary.terms[grouping.term];
            term.is_varying().then(|| (term.name.clone(), grouping.levels.names().len()))
        });
        summary.groups = varying.collect();
        summary.groups.dedup();
        summary.varying_groups = summary.groups.len();
        if let Some(absorbed) = &self.data.absorbed {
            summary.absorbs_groups = true;
            summary.groups.extend(absorbed.factors.clone());
            if !self.model.has_learned_terms() {
                summary.add_least_squares(&self.data.summary.statistics)?;
            }
        }
        Ok(())
    }

    fn add_priors(&self, summary: &mut Summary) -> Result<()> {
        let statistics = &self.data.summary.statistics;
        let width = self.model.prior_width;
        let solver = self.mixture().ok().and_then(|mixture| mixture.solver.as_ref());
        let noise = solver.map_or(self.model.likelihood.noise, |solver| solver.noise);
        summary.noise_sd.prior = PriorLaw::of_noise(noise);
        summary.trees = self.tree_facts();
        let family = match &self.model.coefficients {
            CoefficientPrior::Normal(normal) => {
                summary.add_normal_prior(&normal.for_rows(statistics, width)?.belief);
                match normal {
                    NormalPrior::Named { is_weakly_informative: true, stated } => {
                        let stated = stated
                            .iter()
                            .map(|own| StatedPrior { sd: own.sd * width, ..own.clone() });
                        PriorFamily::WeaklyInformative {
                            multiple: WEAK_SCALE * width,
                            stated: stated.collect(),
                        }
                    }
                    NormalPrior::ZellnerG(g) => {
                        PriorFamily::ZellnerG(g.unwrap_or(statistics.rows()) * width * width)
                    }
                    _ => summary.prior_family.clone().unwrap_or(PriorFamily::Normal),
                }
            }
            CoefficientPrior::Shrinkage(shrinkage) => match (shrinkage.prior, self.scale_law()) {
                (ShrinkagePrior::Ridge, _) => PriorFamily::Ridge,
                (ShrinkagePrior::Horseshoe(_), _) => PriorFamily::Horseshoe,
                (lasso, law) => {
                    let unit = if lasso.is_relative_to_noise() { Unit::Noise } else { Unit::One };
                    let lambda = match law {
                        Some(ScaleLaw::Lasso { lambda, gamma: None }) => Some(lambda),
                        _ => None,
                    };
                    PriorFamily::Lasso { lambda, unit }
                }
            },
            CoefficientPrior::Pooled(_) => PriorFamily::Pooled,
            CoefficientPrior::Subsets(space) => {
                PriorFamily::Subsets(space.g_prior, space.model_prior)
            }
        };
        summary.prior_family = Some(family);
        summary.constraints = self.model.constraints.clone();
        for (line, known) in summary.hyperparameters.iter_mut().zip(self.hyperparameter_priors()?) {
            line.prior = known.prior;
            line.is_scale = known.is_scale;
        }
        Ok(())
    }

    fn tree_facts(&self) -> Option<TreeFacts> {
        let count = self.model.trees.as_ref()?.count;
        Some(TreeFacts { count, sd: self.forests()?.leaf_sd * (count as f64).sqrt() })
    }

    /// That of the slopes' sds, under a prior that shrinks them.
    fn scale_law(&self) -> Option<ScaleLaw> {
        match self.solved()? {
            Solution::Spectral(ridge) => Some(ScaleLaw::Ridge { scale: ridge.prior_scale() }),
            Solution::Mixture(mixture) => match &mixture.solver.as_ref()?.coefficients {
                Coefficients::Shrunk(prior) => Some(prior.law),
                Coefficients::Normal(_) => None,
            },
            _ => None,
        }
    }

    /// In the order of their names.
    fn hyperparameter_priors(&self) -> Result<Vec<Hyperparameter>> {
        let of_global_scale = self.scale_law().and_then(|law| match law {
            ScaleLaw::Ridge { scale } => Some(PriorLaw::half_cauchy(scale, Unit::Noise)),
            ScaleLaw::Horseshoe { scale, ceiling } => {
                Some(PriorLaw::HalfCauchy { scale, unit: Unit::One, ceiling })
            }
            ScaleLaw::Lasso { gamma, .. } => {
                gamma.map(|GammaLaw { shape, rate }| PriorLaw::GammaOnSquare { shape, rate })
            }
        });
        if let Solution::Spectral(_) = self.solution()? {
            return Ok(vec![Hyperparameter { prior: of_global_scale, is_scale: true }]);
        }
        let layout = self.layout()?;
        let mut all = Vec::new();
        for placed in layout.terms() {
            all.extend(priors_of_term(placed, self.model.scale_priors.concentration));
        }
        for scalar in &layout.scalars {
            all.push(Hyperparameter {
                prior: of_global_scale,
                is_scale: scalar.link != Link::Identity,
            });
        }
        all.extend(
            self.priors_of_spread(&layout)
                .into_iter()
                .map(|prior| Hyperparameter { prior, is_scale: false }),
        );
        for _ in layout.correlation_parameters() {
            let prior = Some(PriorLaw::UniformCorrelation);
            all.push(Hyperparameter { prior, is_scale: false });
        }
        if layout.nu_parameter().is_some() {
            let prior = Some(PriorLaw::GammaAboveOne { shape: NU_SHAPE, rate: NU_RATE });
            all.push(Hyperparameter { prior, is_scale: true });
        }
        all.extend(
            layout.split_parameters().map(|_| Hyperparameter { prior: None, is_scale: true }),
        );
        Ok(all)
    }

    /// Its intercept follows from σ and the slopes.
    fn priors_of_spread(&self, layout: &Layout) -> Vec<Option<PriorLaw>> {
        if layout.spread_center.is_empty() {
            return Vec::new();
        }
        let mut priors = vec![None; 1 + layout.spread_center.len()];
        let columns = self.data.rows.iter().map(|rows| rows.weighted_spread(&layout.spread_center));
        let sds = columns.flat_map(|columns| columns.map_axis(Axis(0), linalg::norm));
        for (prior, sd) in priors[1..].iter_mut().zip(sds) {
            *prior = Some(PriorLaw::Normal { mean: 0.0, sd: sd.recip(), unit: Unit::One });
        }
        priors
    }

    /// A summary of the rows gives their residuals only if the model has no learned terms. Beside those
    /// σ stands for them, or the rows do if the fit holds any under working weights.
    fn add_r_squared(&self, summary: &mut Summary) -> Result<()> {
        let statistics = &self.data.summary.statistics;
        let within = statistics.response_norm();
        let total = match &self.data.absorbed {
            Some(absorbed) => {
                absorbed.effects.as_ref().map(|effects| within.hypot(effects.outcome_norm()))
            }
            None => Some(within),
        };
        if !self.model.has_learned_terms() {
            let left = summary.residual_norm(statistics);
            summary.r_squared = total.and_then(|total| explained(left, total));
            summary.within_r_squared =
                explained(left, within).filter(|_| self.data.absorbed.is_some());
        } else if let Some(rows) =
            self.data.rows.as_ref().filter(|_| !self.model.law.is_iid_normal())
        {
            let residuals = &rows.y - self.predict_rows(rows, Groups::Fitted)?.mean();
            let left = linalg::norm(&(residuals * rows.weights().totals(rows.len()).sqrt()));
            summary.r_squared = total.and_then(|total| explained(left, total));
        } else if self.model.law.is_iid_normal() && self.model.known_noise_sd().is_none() {
            let left = summary.noise_sd.median * (summary.rows - 1.0).sqrt();
            summary.adjusted_r_squared = total.and_then(|total| explained(left, total));
        }
        Ok(())
    }
}

/// Those of its sds, and then of its correlations.
fn priors_of_term(placed: &PlacedTerm, concentration: f64) -> Vec<Hyperparameter> {
    let Some(covariance) = &placed.covariance else { return Vec::new() };
    let mut all = Vec::new();
    for (j, ln_scale) in covariance.ln_scales.iter().enumerate() {
        let per_column = if placed.term.is_shared() { 1.0 } else { placed.standardize[[j, j]] };
        let scale = ln_scale.exp() * per_column;
        let is_centered = j == 0 && placed.term.is_centered() && covariance.size() > 1;
        let prior = if is_centered {
            PriorLaw::CenteredHalfCauchy { scale }
        } else {
            PriorLaw::half_cauchy(scale, Unit::One)
        };
        all.push(Hyperparameter { prior: Some(prior), is_scale: true });
    }
    let correlation =
        || Hyperparameter { prior: Some(PriorLaw::Lkj { concentration }), is_scale: false };
    all.resize_with(covariance.names.len(), correlation);
    all
}
