//! The evidence against each value of β, as a t statistic whose law does not depend on the
//! instruments' strength.
//!
//! At the true β the instruments explain nothing of y − βx, but for sampling error. With one instrument
//! that is its t statistic (Anderson and Rubin 1949). With several, the squared norm parts into K, along
//! the first stage as it is estimated apart from that error, and J, across it (Kleibergen 2005). The
//! likelihood ratio weighs the two by the strength r of that estimate, and its law given r is known
//! (Moreira 2003). The statistic here has the same tail.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, PI, SQRT_2};

use ndarray::{Array1, Array2};

use super::reduced_form::{Contrasts, Covariances, ReducedForm, Shares};
use crate::numerics::linalg;
use crate::numerics::marginal::{Law, Normal, Tail, chi_squared_above};

/// The angles at which it is found. Between them it is a line, to about 0.001.
const NODES: usize = 512;

/// Half of them are within about so many standard errors of the best β.
const NEAR: f64 = 4.0;

/// Two-way errors are not quite quadratic in the outcome. No variance is taken below this share of its mean.
const LEAST_VARIANCE: f64 = 1e-3;

/// The steps of Simpson's rule for a conditional tail, and how many sds past its mean J is followed.
const STEPS: usize = 48;
const REACH: f64 = 14.0;

/// Past this ratio the tail is too small to hold, and the statistic is its root.
const LARGEST_RATIO: f64 = 500.0;

pub(super) struct Profile {
    /// They rise from −π/2 to π/2, which are both β = ∞.
    pub angles: Vec<f64>,
    /// They are negative below the best β.
    pub statistics: Vec<f64>,
    /// The first that is not below it.
    pub middle: usize,
}

/// What the instruments explain, on orthonormal axes.
struct Moments {
    contrasts: Contrasts,
    covariances: Covariances,
    count: f64,
    least_variance: f64,
    /// How much of equal, independent errors is added to a covariance that is to be inverted.
    ridge: f64,
}

impl Profile {
    pub fn new(reduced: &ReducedForm, axes: &Array2<f64>, degrees_of_freedom: f64) -> Self {
        let contrasts = reduced.contrasts(axes);
        let covariances = contrasts.covariances(&contrasts);
        let count = axes.nrows() as f64;
        let moments = Moments {
            least_variance: LEAST_VARIANCE * covariances.at(Shares::EVEN).diag().sum() / count,
            ridge: (2.0 * count / degrees_of_freedom).max(LEAST_VARIANCE),
            contrasts,
            covariances,
            count,
        };
        let angles = moments.angles();
        let mut statistics = linalg::map(&angles, |&angle| moments.statistic(angle));

        let inner = 1..angles.len() - 1;
        let best = inner.min_by(|&a, &b| statistics[a].total_cmp(&statistics[b])).unwrap_or(1);
        let is_below = statistics[best + 1] < statistics[best - 1];
        let middle = (best + usize::from(is_below)).clamp(2, angles.len() - 2);
        for statistic in &mut statistics[..middle] {
            *statistic = -*statistic;
        }
        Self { angles, statistics, middle }
    }

    pub fn at(&self, angle: f64) -> f64 {
        let above = self.angles.partition_point(|&own| own < angle).clamp(1, self.angles.len() - 1);
        let below = above - 1;
        let share = (angle - self.angles[below]) / (self.angles[above] - self.angles[below]);
        self.statistics[below] + share * (self.statistics[above] - self.statistics[below])
    }
}

impl Moments {
    /// They are closest about the angle at which least is explained, which is among them.
    fn angles(&self) -> Vec<f64> {
        let of_outcome = self.contrasts.estimates(0.0);
        let of_regressor = self.contrasts.estimates(FRAC_PI_2);
        let difference = of_regressor.dot(&of_regressor) - of_outcome.dot(&of_outcome);
        let best = 0.5 * (-2.0 * of_outcome.dot(&of_regressor)).atan2(difference);
        let variance = self.covariances.at(Shares::at(best)).diag().sum() / self.count;
        let most = linalg::norm(&self.contrasts.estimates(best + FRAC_PI_2));
        let width = (NEAR * variance.max(self.least_variance).sqrt() / most).min(1.0);

        let step = PI / NODES as f64;
        let from_best = -FRAC_PI_2 - best;
        let first = from_best.sin().atan2(width * from_best.cos()) / step;
        // The first and the last are at least half a step from the ends.
        let places = (first + 0.5).ceil() as i64..(first + NODES as f64 - 0.5).ceil() as i64;
        let angle = |place: i64| {
            let (sine, cosine) = (place as f64 * step).sin_cos();
            best + (width * sine).atan2(cosine)
        };
        [-FRAC_PI_2].into_iter().chain(places.map(angle)).chain([FRAC_PI_2]).collect()
    }

    /// Its size.
    fn statistic(&self, angle: f64) -> f64 {
        let explained = self.contrasts.estimates(angle);
        let covariance = self.covariances.at(Shares::at(angle));
        if let [only] = explained.as_slice().unwrap_or_default() {
            return only.abs() / covariance[[0, 0]].max(self.least_variance).sqrt();
        }
        let (direction, strength) = self.first_stage(angle, &explained, &covariance);
        let moved = covariance.dot(&direction);
        let along = direction.dot(&moved).max(self.least_variance);
        let k = direction.dot(&explained).powi(2) / along;

        // J's covariance may not be invertible, so its plain norm gets Satterthwaite's degrees of freedom.
        let trace = (covariance.diag().sum() - along).max(self.least_variance);
        let squares = covariance.pow2().sum() - 2.0 * moved.dot(&moved) + along * along;
        let count = (trace * trace / squares).clamp(1.0, self.count - 1.0);
        let across = &explained - &(&direction * direction.dot(&explained));
        let j = across.dot(&across) * count / trace;

        let excess = k + j - strength;
        let ratio = 0.5 * (excess + (excess * excess + 4.0 * k * strength).sqrt());
        if ratio > LARGEST_RATIO {
            return ratio.sqrt();
        }
        let tail = conditional_tail(ratio, strength, count);
        Normal.quantile((0.5 * tail).clamp(f64::MIN_POSITIVE, 0.5), Tail::Upper)
    }

    /// The unit direction of the first stage, less what the error at this angle predicts of its own, and r.
    fn first_stage(
        &self,
        angle: f64,
        explained: &Array1<f64>,
        covariance: &Array2<f64>,
    ) -> (Array1<f64>, f64) {
        let at = |turn: f64| self.covariances.at(Shares::at(angle + turn));
        let cross = (at(FRAC_PI_4) - at(-FRAC_PI_4)) / 2.0;
        let with_ridge = |matrix: &Array2<f64>| -> Array2<f64> {
            let ridge = self.ridge * matrix.diag().sum() / self.count;
            matrix + &Array2::from_diag_elem(matrix.nrows(), ridge)
        };
        let gain = match linalg::cholesky(with_ridge(covariance)) {
            Some(root) => {
                let inverse = linalg::invert_triangular(&root);
                with_ridge(&cross).dot(&inverse).dot(&inverse.t())
            }
            None => Array2::zeros(covariance.raw_dim()),
        };
        let mut direction = self.contrasts.estimates(angle + FRAC_PI_2) - gain.dot(explained);
        let left =
            at(FRAC_PI_2).diag().sum() + (&gain * &(gain.dot(covariance) - cross * 2.0)).sum();
        let length = linalg::norm(&direction);
        if length == 0.0 {
            direction[0] = 1.0;
            return (direction, 0.0);
        }
        (direction / length, length * length / (left / self.count).max(self.least_variance))
    }
}

/// P(K/ratio + J/(ratio + r) > 1), for independent χ² on one and on `count` degrees of freedom.
fn conditional_tail(ratio: f64, strength: f64, count: f64) -> f64 {
    if ratio <= 0.0 {
        return 1.0;
    }
    // With J = bound·sin²u, K has to pass ratio·cos²u.
    let bound = ratio + strength;
    let ln_constant = LN_2 + 0.5 * count * (0.5 * bound).ln() - libm::lgamma(0.5 * count);
    let integrand = |u: f64| {
        let (sine, cosine) = u.sin_cos();
        let ln_power = linalg::times(count - 1.0, sine.ln());
        let density = (ln_constant + ln_power - 0.5 * bound * sine * sine).exp() * cosine;
        density * libm::erfc(ratio.sqrt() * cosine / SQRT_2)
    };
    let furthest = count + REACH * (2.0 * count).sqrt() + REACH + ratio;
    let step = (furthest / bound).min(1.0).sqrt().asin() / STEPS as f64;
    let mut sum = integrand(0.0) + integrand(STEPS as f64 * step);
    for k in 1..STEPS {
        sum += if k % 2 == 1 { 4.0 } else { 2.0 } * integrand(k as f64 * step);
    }
    chi_squared_above(bound / count, count) + sum * step / 3.0
}
