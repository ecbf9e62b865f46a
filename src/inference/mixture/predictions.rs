//! A mixture's predictions, and the quick way to the interval of a new observation.
//!
//! Where the new error is most of a row's variance, the row has nearly the same law at every point.
//! A few points that have been given the moments of all then have the same central quantiles. What
//! their moments miss is of higher order in the differences between the points, so those differences
//! say how many points it takes.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use ndarray::{Array1, aview1};

use super::law::{Parts, mixed};
use super::{Components, Functions};
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::predict::{Predictive, RowLaws};

/// The error that a quantile may have, in sds: a thousandth of a 95% interval's half-width.
const TOLERANCE: f64 = 2e-3;

/// By Cornish and Fisher's expansion, the 97.5% quantile moves by about these times the skewness and
/// the kurtosis.
const OF_SKEWNESS: f64 = 0.5;
const OF_KURTOSIS: f64 = 0.1;

/// A Student-t's 97.5% quantile is about 1 + this/ν times the normal's.
const OF_TAILS: f64 = 1.2;

#[derive(Debug)]
struct Predictions(Arc<Functions>);

impl RowLaws for Predictions {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        self.0.latent_sds()
    }

    fn noise_sds(&self) -> Vec<f64> {
        self.0.noise_sds()
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let scale = noise_multiple * self.0.mixture.dense.noise_sds[0];
        if !scale.is_normal() {
            return self.0.marginal(row, mean, noise_multiple);
        }
        let for_whole = self.0.clone();
        let whole = move || for_whole.marginal(row, 0.0, noise_multiple);
        let for_center = self.0.clone();
        let central = move || for_center.central_marginal(row, noise_multiple);
        Marginal::deferred(mean, scale, whole, central)
    }
}

impl Functions {
    pub fn predict(self) -> Predictive<f64> {
        Predictive::new(self.means().to_vec(), Arc::new(Predictions(Arc::new(self))))
    }

    /// About 0, from the fewest points that will do. `None` if it takes them all.
    fn central_marginal(&self, row: usize, noise_multiple: f64) -> Option<Marginal<f64>> {
        let all = self.components_of(row);
        let has_new_groups = self.new_groups_of(row).next().is_some();
        if has_new_groups && all.law.degrees_of_freedom.is_some() {
            return None;
        }
        let is_dense = self.is_dense(row);
        let latent_sd = is_dense.then(|| self.dense_sd(row));
        let whole_shape = LazyCell::new(|| self.latent_parts(all, row));
        for few in all.fewer(self.layout()) {
            let mut latent = self.latent_parts(few, row);
            let scales = few.law.scales(&few.noise_sds, self.spread(row)) * noise_multiple;
            let size = latent.sd().hypot(root_mean_square(&scales));
            if let Some(sd) = latent_sd {
                let missed = ((sd / size).powi(2) - (latent.sd() / size).powi(2)).abs();
                latent.stretch_to(sd);
                // What they missed may be a few far points, for which no stretch makes up.
                if missed > TOLERANCE && !latent.has_shape_of(&whole_shape, size) {
                    continue;
                }
            }
            let Latent { deviations, mut sds, .. } = latent;
            if let Some(new_sds) = self.new_sds(few, row) {
                sds.zip_mut_with(&new_sds, |sd, new| *sd = sd.hypot(*new));
            }
            let parts = Parts { deviations, sds, scales };
            let size = parts.size();
            if parts.quantile_error(few, is_dense && !has_new_groups) <= TOLERANCE {
                return Some(mixed(few, parts, size));
            }
        }
        None
    }

    fn latent_parts<'a>(&self, components: &'a Components, row: usize) -> Latent<'a> {
        let weights = &components.points.weights;
        let mut deviations = self.deviations(components, row);
        deviations -= deviations.dot(weights);
        Latent { deviations, sds: self.sds_at(components, row), weights }
    }

    /// The sd that the points give a function of the dense unknowns.
    fn dense_sd(&self, row: usize) -> f64 {
        let root = &self.mixture.moments().root;
        let weights = aview1(linalg::row(&self.dense, row));
        self.mixture.unit() * linalg::norm(&weights.dot(root))
    }
}

fn root_mean_square(values: &Array1<f64>) -> f64 {
    linalg::norm(values) / (values.len() as f64).sqrt()
}

/// A row's mean response at each point, about its mean over them.
struct Latent<'a> {
    deviations: Array1<f64>,
    sds: Array1<f64>,
    weights: &'a Array1<f64>,
}

impl Latent<'_> {
    /// For equally likely points.
    fn sd(&self) -> f64 {
        root_mean_square(&self.deviations).hypot(root_mean_square(&self.sds))
    }

    fn stretch_to(&mut self, sd: f64) {
        let own = self.sd();
        if own > 0.0 {
            self.deviations *= sd / own;
            self.sds *= sd / own;
        }
    }

    /// The third and the fourth moment, in this unit.
    fn higher_moments(&self, unit: f64) -> [f64; 2] {
        let per_unit = unit.recip();
        let mut third = 0.0;
        let mut fourth = 0.0;
        for ((deviation, sd), weight) in self.deviations.iter().zip(&self.sds).zip(self.weights) {
            let mean = deviation * per_unit;
            let square = mean * mean;
            let variance = (sd * per_unit).powi(2);
            third += weight * mean * (square + 3.0 * variance);
            fourth += weight * (square * (square + 6.0 * variance) + 3.0 * variance * variance);
        }
        [third, fourth]
    }

    /// Whether the two would give a row of this sd the same quantiles, if their variances are equal.
    fn has_shape_of(&self, other: &Self, size: f64) -> bool {
        let [third, fourth] = self.higher_moments(size);
        let [other_third, other_fourth] = other.higher_moments(size);
        let error =
            OF_SKEWNESS * (third - other_third).abs() + OF_KURTOSIS * (fourth - other_fourth).abs();
        self.sd() > 0.0 && error <= TOLERANCE
    }
}

impl Parts {
    /// The row's sd, if the errors are normal.
    fn size(&self) -> f64 {
        linalg::norm(&[&self.deviations, &self.sds, &self.scales].map(root_mean_square))
    }

    /// The standard error of a central quantile from these points, in sds.
    fn quantile_error(&self, few: &Components, has_exact_variance: bool) -> f64 {
        let size = self.size();
        let deviations = &self.deviations / size;
        let variances = (&self.sds / size).pow2();
        let width = |k: usize| {
            let scale = self.scales[k] / size * (1.0 + OF_TAILS / few.law.nu(k));
            (scale * scale + variances[k]).sqrt()
        };
        let widths = Array1::from_shape_fn(few.len(), width);
        let mean_width = widths.sum() / few.len() as f64;
        let latent = deviations.pow2() + &variances;
        let mean_latent = latent.sum() / few.len() as f64;

        let influence = |k: usize| {
            let deviation = deviations[k].abs();
            let widening = (widths[k] / mean_width - 1.0).abs();
            // A point adds d(d² + 3v) to the third moment, where v is its excess of variance.
            let excess_variance = 2.0 * widening;
            let of_skewness =
                OF_SKEWNESS * deviation * (deviation * deviation + 3.0 * excess_variance);
            let of_variance =
                if has_exact_variance { 0.0 } else { (latent[k] - mean_latent).abs() };
            of_skewness + widening * widening + of_variance
        };
        root_mean_square(&Array1::from_shape_fn(few.len(), influence)) / (few.len() as f64).sqrt()
    }
}
