//! The distribution of one function, with or without a new error.

use std::borrow::Cow;

use ndarray::{Array1, ArrayView2, Axis, concatenate, s};

use super::queries::NewGroups;
use super::{Components, Functions};
use crate::numerics::linalg;
use crate::numerics::marginal::{
    Component, Empirical, Law, Marginal, Normal, NormalMixture, Tail, blend,
};
use crate::predict::NoiseLaw;

/// A Student-t is slow to evaluate, so a mixture of them has at most this many.
const STUDENT_PARTS: usize = 500;

/// The sds of functions of the dense unknowns are taken this many rows at a time.
const BLOCK_ROWS: usize = 1024;

/// The start and the step of a sequence that fills the unit interval evenly.
const FIRST_SHARE: f64 = 0.25;
const GOLDEN: f64 = 0.618_033_988_749_894_9;

impl Functions {
    /// Whether a row's function has no variance, if it varies at all.
    pub(super) fn is_heavy(&self, row: usize) -> bool {
        let mixture = &self.mixture;
        let tails = &mixture.tails;
        let smooths = mixture.layout.smooth_columns();
        if tails.is_heavy(self.dense.slice(s![row, smooths..])) {
            return true;
        }
        if tails.far.is_empty() {
            return false;
        }
        let Some(solver) = &mixture.solver else { return false };
        let x = self.queries.x.slice(s![row..=row, ..]);
        let whitened = concatenate![
            Axis(0),
            self.queries.smooths.row(row),
            solver.whitening.inputs(&x).u.row(0)
        ];
        // A known group's row is pinned down by its data, and an effect alone is not.
        match self.queries.effects_of(row) {
            [] => tails.grows(whitened.view()),
            _ => x.iter().all(|&entry| entry == 0.0),
        }
    }

    pub(super) fn new_groups_of(&self, row: usize) -> impl Iterator<Item = &NewGroups> {
        self.queries.new_groups.iter().filter(move |new| new.numbers[row].is_some())
    }

    /// The sd that a row's new groups add at each point, unless it has none.
    pub(super) fn new_sds(&self, components: &Components, row: usize) -> Option<Array1<f64>> {
        self.new_groups_of(row).next()?;
        let layout = &self.mixture.layout;
        let variance = |roots: &Vec<Vec<f64>>| {
            let of_term = |new: &NewGroups| {
                let z = new.z.as_ref().map(|z| linalg::row(z, row));
                layout.grouped[new.term].new_variance(&roots[new.term], z)
            };
            self.new_groups_of(row).map(of_term).sum::<f64>()
        };
        let variances: Array1<f64> = components.term_roots(layout).iter().map(variance).collect();
        Some(variances.sqrt() * &components.noise_sds)
    }

    /// The root mean square of those, which is infinite if some term's sd has no variance.
    fn new_sd(&self, components: &Components, sds: &Array1<f64>) -> f64 {
        if self.mixture.tails.far.is_empty() {
            components.root_mean_square(sds)
        } else {
            f64::INFINITY
        }
    }

    fn new_groups_sd(&self, components: &Components, row: usize) -> f64 {
        self.new_sds(components, row).map_or(0.0, |sds| self.new_sd(components, &sds))
    }

    /// The sd of a new error at a row.
    fn noise_sd(&self, components: &Components, row: usize) -> f64 {
        if self.mixture.tails.noise <= 2.0 {
            return f64::INFINITY;
        }
        let scale = match self.mixture.moments.get().filter(|moments| moments.are_exact) {
            Some(exact) => exact.noise_sd,
            None => components
                .root_mean_square(&components.law.scales(&components.noise_sds, self.spread(row))),
        };
        scale * components.law.standard_sd()
    }

    /// The sd of a row's function, from its deviation and its sd at each point.
    pub(super) fn sd(
        &self,
        components: &Components,
        row: usize,
        deviations: &Array1<f64>,
        sds: &Array1<f64>,
    ) -> f64 {
        let sd = match self.mixture.moments.get().filter(|moments| moments.are_exact) {
            Some(exact) => linalg::norm(&self.dense.row(row).dot(&exact.root)),
            None => {
                let between =
                    components.root_mean_square(deviations) * components.inflation().sqrt();
                between.hypot(components.root_mean_square(sds))
            }
        };
        if sd > 0.0 && self.is_heavy(row) { f64::INFINITY } else { sd }
    }

    pub(super) fn latent_sds(&self) -> Cow<'_, [f64]> {
        let has_new = !self.queries.new_groups.is_empty() && !self.queries.is_population;
        if has_new || !self.are_dense() {
            let sd = |row: usize| {
                let components = self.components_of(row);
                let deviations = self.deviations(components, row);
                let sd = self.sd(components, row, &deviations, &self.sds_at(components, row));
                if has_new { sd.hypot(self.new_groups_sd(components, row)) } else { sd }
            };
            return linalg::map(0..self.len(), sd).into();
        }
        let root = &self.mixture.moments().root;
        let of_block = |block: ArrayView2<'_, f64>| block.dot(root).map_axis(Axis(1), linalg::norm);
        let sds = self.dense.axis_chunks_iter(Axis(0), BLOCK_ROWS).flat_map(of_block);
        let in_units = |(row, sd): (usize, f64)| {
            if sd > 0.0 && self.is_heavy(row) { f64::INFINITY } else { sd * self.mixture.unit() }
        };
        sds.enumerate().map(in_units).collect()
    }

    pub(super) fn noise_sds(&self) -> Vec<f64> {
        let has_new = !self.queries.new_groups.is_empty() && self.queries.is_population;
        let sd = |row: usize| {
            let components = &self.mixture.dense;
            let sd = self.noise_sd(components, row);
            if has_new { sd.hypot(self.new_groups_sd(components, row)) } else { sd }
        };
        let differ =
            self.queries.spread.is_some() || has_new && self.queries.new_groups[0].z.is_some();
        let count = if differ { self.len() } else { self.len().min(1) };
        linalg::map(0..count, sd)
    }

    /// The distribution of a row's function plus so many new errors.
    ///
    /// The noise is integrated, not drawn, which makes a new observation's density and tails smooth.
    pub fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let components = self.components_of(row);
        let deviations = self.deviations(components, row);
        let mut sds = self.sds_at(components, row);
        let mut sd = self.sd(components, row, &deviations, &sds);
        let has_new = noise_multiple > 0.0 || !self.queries.is_population;
        if has_new && let Some(new_sds) = self.new_sds(components, row) {
            sd = sd.hypot(self.new_sd(components, &new_sds));
            sds.zip_mut_with(&new_sds, |sd, new| *sd = sd.hypot(*new));
        }
        let mut scales = Array1::zeros(components.len());
        if noise_multiple > 0.0 {
            sd = sd.hypot(noise_multiple * self.noise_sd(&self.mixture.dense, row));
            scales =
                components.law.scales(&components.noise_sds, self.spread(row)) * noise_multiple;
        }
        mixed(components, Parts { deviations, sds, scales }, sd).shifted(mean)
    }
}

/// A row at each point.
pub(super) struct Parts {
    /// Its mean, less the posterior mean.
    pub deviations: Array1<f64>,
    pub sds: Array1<f64>,
    /// That of its new error, which is 0 throughout if it has none.
    pub scales: Array1<f64>,
}

/// Their mixture, which is known to have mean 0 and this sd.
pub(super) fn mixed(components: &Components, parts: Parts, sd: f64) -> Marginal<f64> {
    let Parts { deviations, mut sds, scales } = parts;
    if components.law.degrees_of_freedom.is_some() && scales[0] > 0.0 {
        return students(&components.law, &deviations, &sds, &scales).with_moments(0.0, sd);
    }
    sds.zip_mut_with(&scales, |sd, scale| *sd = linalg::norm(&[*sd, *scale]));
    let scale = sds.dot(&components.points.weights);
    if sd == 0.0 {
        return Marginal::point(0.0);
    }
    if scale == 0.0 {
        return Marginal::new(0.0, 1.0, Empirical::new(deviations.to_vec(), (0.0, sd)));
    }
    let component = |k: usize| Component {
        weight: components.points.weights[k],
        mean: deviations[k] / scale,
        sd: (sds[k] / scale).max(f64::MIN_POSITIVE),
    };
    let components = (0..components.len()).map(component).collect();
    Marginal::new(0.0, scale, NormalMixture { components, sd: sd / scale })
}

/// A mixture of fewer Student-t's than there are draws, whose centres have the moments of all. Each
/// draw's normal part is put at one of its quantiles.
fn students(
    law: &NoiseLaw,
    deviations: &Array1<f64>,
    sds: &Array1<f64>,
    scales: &Array1<f64>,
) -> Marginal<f64> {
    let step = deviations.len().div_ceil(STUDENT_PARTS);
    let center = |k: usize| {
        if sds[k] == 0.0 {
            return deviations[k];
        }
        let share = ((k / step) as f64 * GOLDEN + FIRST_SHARE).fract();
        let tail = if share < 0.5 { Tail::Lower } else { Tail::Upper };
        deviations[k] + linalg::times(sds[k], Normal.quantile(share.min(1.0 - share), tail))
    };
    let centers: Array1<f64> = (0..deviations.len()).step_by(step).map(center).collect();
    let middle = centers.sum() / centers.len() as f64;
    let spread = linalg::norm(deviations.iter().chain(sds)) / (deviations.len() as f64).sqrt();
    let stretch = spread / centers.std(0.0).max(f64::MIN_POSITIVE);
    let part = |(k, center): (usize, &f64)| {
        let draw = k * step;
        let equal_weight = 1.0;
        (equal_weight, Marginal::student(stretch * (center - middle), scales[draw], law.nu(draw)))
    };
    blend(centers.iter().enumerate().map(part))
}
