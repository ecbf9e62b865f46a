//! A hierarchical prior as a multilevel model: each coefficient is its group's mean, which is an
//! ordinary coefficient, plus an effect that is normal about 0.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::Hierarchy;
use crate::error::Result;
use crate::inference::mcmc::{Layout, SampledPosterior, Sampler};
use crate::inference::multilevel::{Pooled, PooledDraw};
use crate::numerics::linalg;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::Statistics;

/// What has been worked out about a group.
pub(super) struct Pool {
    pub has_mean: bool,
    pub sd_scale: f64,
}

impl Hierarchy {
    pub(super) fn sample_pools(
        &self,
        layout: &Layout,
        pools: &[Pool],
        sampler: &Sampler<'_>,
    ) -> Result<SampledPosterior> {
        let (Layout { statistics, frame, .. }, columns) = (layout, layout.statistics.columns());
        let mut root = linalg::row_major(&statistics.root());
        linalg::entries_mut(&mut root)
            .chunks_exact_mut(columns + 1)
            .for_each(|row| _ = frame.shift(&mut row[..columns]));
        let members: Vec<usize> = self
            .groups
            .iter()
            .flat_map(|group| &group.columns)
            .map(|&j| frame.position_of(j))
            .collect();

        // Each ordinary coefficient: the columns that it moves, and its prior. The means come first.
        let flat = (0.0, f64::INFINITY);
        let means = self.groups.iter().zip(pools).filter(|each| each.1.has_mean);
        let mut fixed: Vec<(Vec<usize>, (f64, f64))> = means
            .map(|(group, _)| {
                (
                    group.columns.iter().map(|&j| frame.position_of(j)).collect(),
                    group.mean_prior.unwrap_or(flat),
                )
            })
            .collect();
        fixed.extend((0..columns).filter(|k| !members.contains(k)).map(|k| (vec![k], flat)));
        // A model must have one, even if it moves nothing.
        fixed.extend(fixed.is_empty().then(|| (Vec::new(), (0.0, 1.0))));
        let directions = Array2::from_shape_fn((columns, fixed.len()), |(k, f)| {
            f64::from(fixed[f].0.contains(&k))
        });
        let (prior_means, prior_sds): (Vec<f64>, Vec<f64>) =
            fixed.iter().map(|each| each.1).unzip();

        let rest = concatenate![
            Axis(1),
            root.slice(s![.., ..-1]).dot(&directions),
            root.slice(s![.., -1..])
        ];
        let rows =
            linalg::Rows { x: rest.slice(s![.., ..-1]), y: rest.slice(s![.., -1]), weights: None };
        let summary = Statistics::new(fixed.len())?.with_rows(rows, statistics.tally())?;
        let plain = Posterior::from_statistics(
            Prior::from_mean_sd(&Array1::from(prior_means), &Array1::from(prior_sds))?,
            self.likelihood,
            &summary,
        )?;
        let sizes: Vec<_> = self
            .groups
            .iter()
            .zip(pools)
            .map(|(group, pool)| (group.columns.len(), pool.sd_scale))
            .collect();
        let pooled = Pooled::new(plain, &root.select(Axis(1), &members), &rest, &sizes)?;

        let write = |PooledDraw { effects, coefficients, noise_sd, sds }, values: &mut [f64]| {
            let (mut all, mut means) = (directions.dot(&coefficients), coefficients.into_iter());
            members.iter().zip(effects).for_each(|(&k, effect)| all[k] += effect);
            let hyperparameters = pools.iter().zip(sds).flat_map(|(pool, sd)| {
                pool.has_mean.then(|| means.next()).flatten().into_iter().chain([sd])
            });
            values
                .iter_mut()
                .zip(all.into_iter().chain([noise_sd]).chain(hyperparameters))
                .for_each(|(slot, value)| *slot = value);
        };
        layout.sample(sampler, |rng| pooled.chain(rng, &write))
    }
}
