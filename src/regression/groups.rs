//! Connects a formula's varying effects, smooths and absorbed effects to their models.

use ndarray::{Array1, Array2, Axis, s};

use super::Fit;
use super::recipe::{Model, Recipe};
use crate::answers::evaluate::{LeaveOneOut, number_clusters};
use crate::data::{Column, Source};
use crate::error::{Error, Result, check};
use crate::formula::{AllRows, Design, Role};
use crate::inference::fitted::Estimate;
use crate::inference::mcmc::Sampler;
use crate::inference::multilevel::{Groups, Multilevel, Reml, Term, TermRows};
use crate::inference::noise::{Family, Rows};
use crate::predict::Predictive;
use crate::statistics::Statistics;

/// Leaving out a group means fitting again.
const MAX_REFITS: usize = 1000;

/// A smooth with a `by` factor is one term for each level.
fn terms(design: &Design) -> Vec<Term> {
    let of_part = |part: &crate::formula::Part| {
        let names = design.names_of(part.block);
        match part.role {
            Role::Smooth(width) => names
                .chunks(width)
                .map(|names| {
                    Term::penalized(
                        format!("{}{}", part.name, &names[0][part.name.len() + "[1]".len()..]),
                        width,
                    )
                })
                .collect(),
            Role::Correlated => vec![Term::varying(&part.name, names)],
            _ => vec![Term::varying(&part.name, names).uncorrelated()],
        }
    };
    design.other_parts().iter().flat_map(of_part).collect()
}

fn term_rows<'a>(
    design: &Design,
    blocks: &'a [Array2<f64>],
    groups: Option<&'a [Column]>,
) -> Vec<TermRows<'a>> {
    let of_part = |(k, part): (usize, &crate::formula::Part)| {
        let block = &blocks[part.block];
        let width = if let Role::Smooth(width) = part.role { width } else { block.ncols() };
        (0..block.ncols()).step_by(width).map(move |j| TermRows {
            z: block.slice(s![.., j..j + width]),
            groups: groups.map(|groups| &groups[k]),
        })
    };
    design.other_parts().iter().enumerate().flat_map(of_part).collect()
}

impl Recipe {
    pub(super) fn with_groups(
        &self,
        statistics: &Statistics,
        design: &Design,
        source: &dyn Source,
        sampler: &Sampler<'_>,
    ) -> Result<Model> {
        let plain = self.plain(statistics)?;
        let model = Multilevel::read(plain, terms(design), &self.scale_priors, sampler, &|visit| {
            let pass = design.each_batch(source, &mut |batch| {
                let y = batch.y();
                let rows =
                    Rows::new(&batch.blocks[0], &y).with_weights(self.weights(&batch.weights));
                visit(&rows, &term_rows(design, &batch.blocks, Some(&batch.groups)))
            });
            pass.map(drop)
        });
        model.map(Model::Multilevel)
    }

    /// Refuses what has not been built for a formula's other parts.
    pub(super) fn check_parts(&self, design: &Design) -> Result<()> {
        let role = design.other_parts().first().map(|part| part.role);
        let has_scales = role.is_some_and(|role| role != Role::Absorbed);
        let reason = if role.is_some() && !self.has_normal_prior() {
            "ridge, the lasso, the horseshoe and model averaging do not go \
                with varying effects, smooths or absorbed effects"
        } else if has_scales && self.errors.family != Family::Normal {
            "varying effects and smooths take only Errors::normal; ns() is a spline that takes any"
        } else if !has_scales && self.scale_priors != Default::default() {
            "scale_priors needs a varying effect or a smooth in the formula"
        } else {
            return Ok(());
        };
        Err(Error::Incompatible { reason })
    }
}

impl Fit {
    /// The model, if the formula has varying effects or smooths.
    ///
    /// # Errors
    /// If it has none, here and in the next three.
    pub fn multilevel(&self) -> Result<&Multilevel> {
        let Model::Multilevel(model) = &self.model else {
            return Err(Error::Incompatible {
                reason: "the formula has no varying effect or smooth",
            });
        };
        Ok(model)
    }

    /// Each group's departure from the coefficients, by level and then by term. A nested grouping
    /// `a/b` is called `a:b`.
    pub fn group_effects(&self, column: &str, mass: f64) -> Result<Vec<Estimate>> {
        self.multilevel()?.group_effects(column, mass)
    }

    /// Each grouping's share of the variance about the population's mean, and last the residual's.
    pub fn variance_shares(&self, mass: f64) -> Result<Vec<Estimate>> {
        self.multilevel()?.variance_shares(mass)
    }

    /// The estimate that lme4 gives.
    pub fn reml(&self) -> Result<Reml> {
        self.multilevel()?.reml()
    }

    /// As [`predict`](Self::predict), with no group read: the mean response is the population's,
    /// and a new observation is from a new group.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_population(&self, source: &impl Source) -> Result<Predictive<f64>> {
        let (blocks, offsets) = self.design.inputs(source)?;
        Ok(self.predict_blocks(&blocks, None)?.with_offsets(&offsets))
    }

    /// The predictions at a design's matrices, without their offsets.
    pub(super) fn predict_blocks(
        &self,
        blocks: &[Array2<f64>],
        groups: Option<&[Column]>,
    ) -> Result<Predictive<f64>> {
        match &self.model {
            Model::Varying(model) => {
                model.predict_with(&blocks[0], &super::recipe::noise_columns(blocks))
            }
            Model::Multilevel(model) => model.predict_for(
                &blocks[0],
                &term_rows(&self.design, blocks, groups),
                groups.map_or(Groups::Population, |_| Groups::Named),
            ),
            other => other.fitted().predict(&blocks[0]),
        }
    }

    fn counts(&self, rows: &AllRows) -> Option<Vec<f64>> {
        self.recipe.counts.as_ref().and(rows.weights.as_ref()).map(|counts| counts.to_vec())
    }

    pub(super) fn leave_rows_out_of(
        &self,
        model: &Multilevel,
        all: &AllRows,
    ) -> Result<LeaveOneOut<f64>> {
        let counts = self.counts(all);
        check::Range::new("at least 1", |count| count >= 1.0)
            .each("weights", counts.iter().flatten())?;
        let rows =
            Rows::new(&all.blocks[0], &all.y).with_weights(self.recipe.weights(&all.weights));
        Ok(LeaveOneOut::of(
            model.held_out(&rows, &term_rows(&self.design, &all.blocks, Some(&all.groups)))?,
            counts,
            None,
        ))
    }

    pub(super) fn refit_without_each(
        &self,
        model: &Multilevel,
        all: &AllRows,
        clusters: &Column,
    ) -> Result<LeaveOneOut<f64>> {
        let (codes, levels) = number_clusters(clusters, all.y.len())?;
        check::at_most(
            "clusters, for each of which a multilevel model is fitted again",
            levels.names().len(),
            MAX_REFITS,
        )?;
        let given: Vec<_> = terms(&self.design)
            .into_iter()
            .zip(term_rows(&self.design, &all.blocks, Some(&all.groups)))
            .collect();
        let mut found = vec![[0.0; 3]; codes.len()];
        for (code, name) in (0..).zip(levels.names()) {
            let members: Vec<usize> = (0..codes.len()).filter(|&i| codes[i] == code).collect();
            let mut rest = all.weights.clone().unwrap_or_else(|| Array1::ones(codes.len()));
            members.iter().for_each(|&i| rest[i] = 0.0);
            let rest = Some(rest);
            let others = model
                .refit_to(
                    &Rows::new(&all.blocks[0], &all.y).with_weights(self.recipe.weights(&rest)),
                    &given,
                )
                .map_err(|error| Error::data(format!("without the cluster {name:?}"), error))?;
            let blocks: Vec<_> =
                all.blocks.iter().map(|block| block.select(Axis(0), &members)).collect();
            let groups: Vec<_> = all
                .groups
                .iter()
                .map(|groups| groups.select(members.iter().copied().filter(|_| groups.rows() > 0)))
                .collect();
            let mut at = others
                .predict_with(&blocks[0], &term_rows(&self.design, &blocks, Some(&groups)))?;
            if let (Some(_), Some(weights)) = (&self.recipe.precisions, &all.weights) {
                at = at.with_precision_weights(&weights.select(Axis(0), &members))?;
            }
            for (k, &i) in members.iter().enumerate() {
                found[i] = at
                    .observation(k)
                    .map(|law| [law.mean(), law.variance(), law.ln_pdf(all.y[i])])?;
            }
        }
        Ok(LeaveOneOut::of(found, self.counts(all), Some(codes)))
    }
}
