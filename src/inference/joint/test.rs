//! Whether some functions can all be 0: the posterior mass beyond the contour through 0 (Box and Tiao
//! 1973).
//!
//! A contour is an ellipsoid about the mean, on which the squared distance Q in the posterior's own
//! metric is constant. For q functions that are Student-t on ν degrees of freedom, Q/q is F(q, ν). In a
//! mixture, each Gaussian's Q is taken as the χ² with its first three cumulants (Pearson 1959).

use ndarray::{Array1, Array2, Axis, s};

use super::law::Gaussian;
use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::marginal::{Marginal, chi_squared_above, f_above};

/// A direction whose sd is below this share of the functions' own does not vary.
const NO_VARIANCE: f64 = 1e-13;

/// A model average has draws at exactly 0, which rounding must not put inside the contour.
const ON_CONTOUR: f64 = 1.0 - 1e-9;

/// Whether several quantities can all be 0 at once.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointTest {
    /// The F statistic: the squared distance from 0, for each independent quantity.
    pub statistic: f64,
    /// The number of independent quantities, and the degrees of freedom of their scale. For a
    /// posterior that is no Student-t, the second is that of the one with its kurtosis.
    pub degrees_of_freedom: (f64, f64),
    /// The posterior mass beyond the contour through 0. Under a flat prior it is the F test's p-value,
    /// and under robust or clustered errors that of Hotelling's test, HTZ.
    pub tail_probability: f64,
}

/// Takes deviations to coordinates that are independent, with unit variance.
pub(crate) struct Whitener(Array2<f64>);

impl Whitener {
    /// For functions with this root. It leaves out the directions that do not vary.
    pub fn new(root: &Array2<f64>) -> Result<Self> {
        let sds = root.map_axis(Axis(0), |column| linalg::norm(column).max(f64::MIN_POSITIVE));
        let linalg::Svd { values, v, .. } = linalg::svd(&(root / &sds))?;
        let rank = values.iter().filter(|&&value| value > NO_VARIANCE).count();
        let directions = &v.slice(s![.., ..rank]) / &values.slice(s![..rank]);
        Ok(Self(directions / &sds.insert_axis(Axis(1))))
    }

    pub fn rank(&self) -> usize {
        self.0.ncols()
    }

    pub fn squared_distance(&self, deviation: &Array1<f64>) -> f64 {
        deviation.dot(&self.0).pow2().sum()
    }
}

impl JointTest {
    /// That of functions that are 0 for certain.
    pub(crate) const OF_NOTHING: Self =
        Self { statistic: 0.0, degrees_of_freedom: (0.0, f64::INFINITY), tail_probability: 1.0 };

    pub(crate) fn of_student(squared_distance: f64, count: usize, degrees_of_freedom: f64) -> Self {
        if count == 0 {
            return Self::OF_NOTHING;
        }
        let statistic = squared_distance / count as f64;
        let degrees_of_freedom = (count as f64, degrees_of_freedom);
        Self {
            statistic,
            degrees_of_freedom,
            tail_probability: f_above(statistic, degrees_of_freedom),
        }
    }

    /// `mean` is that of the mixture.
    pub(crate) fn of_mixture(parts: &[(f64, Gaussian)], mean: &Array1<f64>) -> Result<Self> {
        let mut root = Array2::zeros((mean.len(), mean.len()));
        for (weight, part) in parts {
            let deviation = (&part.mean - mean).insert_axis(Axis(0));
            linalg::stack(&mut root, &(deviation * weight.sqrt()));
            linalg::stack(&mut root, &(&part.root * weight.sqrt()));
        }
        let whitener = Whitener::new(&root)?;
        if whitener.rank() == 0 {
            return Ok(Self::OF_NOTHING);
        }
        let contour = whitener.squared_distance(mean);
        let mut mass_beyond = 0.0;
        let mut mean_square = 0.0;
        for (weight, part) in parts {
            let distance = Distance::new(part, mean, &whitener);
            mass_beyond += weight * distance.mass_beyond(contour);
            mean_square += weight * (distance.mean.powi(2) + distance.variance);
        }

        // A Student-t has E(Q²) = q(q + 2)(ν − 2)/(ν − 4), and a variance of ν/(ν − 2) squared scales.
        let count = whitener.rank() as f64;
        let excess = mean_square / (count * (count + 2.0)) - 1.0;
        let degrees_of_freedom = 4.0 + 2.0 / excess.max(0.0);
        let in_scales = contour / (1.0 - 2.0 / degrees_of_freedom);
        let student = Self::of_student(in_scales, whitener.rank(), degrees_of_freedom);
        if mass_beyond > 0.0 {
            return Ok(Self { tail_probability: mass_beyond.min(1.0), ..student });
        }
        // No draw is so far out, so only the Student-t can say how small the mass is.
        let one_draw = (parts.len() as f64).recip();
        Ok(Self { tail_probability: student.tail_probability.min(one_draw), ..student })
    }
}

/// The squared distance of a Gaussian from the mixture's mean.
struct Distance {
    mean: f64,
    variance: f64,
    third_cumulant: f64,
    /// Its own distribution, if it has one dimension.
    alone: Option<Marginal<f64>>,
}

impl Distance {
    fn new(part: &Gaussian, center: &Array1<f64>, whitener: &Whitener) -> Self {
        let offset = (&part.mean - center).dot(&whitener.0);
        let root = part.root.dot(&whitener.0);
        // These have the traces of the covariance's powers, and are smaller.
        let products = root.dot(&root.t());
        let moved = root.dot(&offset);
        let cube_trace = (products.dot(&products) * &products).sum();
        let sd = linalg::norm(&root);
        let is_alone = offset.len() == 1 && sd > 0.0;
        Self {
            mean: sd * sd + offset.dot(&offset),
            variance: 2.0 * products.pow2().sum() + 4.0 * moved.dot(&moved),
            third_cumulant: 8.0 * cube_trace + 24.0 * moved.dot(&products).dot(&moved),
            alone: is_alone.then(|| Marginal::student(offset[0], sd, f64::INFINITY)),
        }
    }

    fn mass_beyond(&self, contour: f64) -> f64 {
        if let Some(alone) = &self.alone {
            return alone.cdf(-contour.sqrt()) + alone.probability_above(contour.sqrt());
        }
        if self.third_cumulant <= 0.0 {
            return f64::from(self.mean >= ON_CONTOUR * contour);
        }
        let degrees_of_freedom = 8.0 * self.variance.powi(3) / self.third_cumulant.powi(2);
        let standardized = (contour - self.mean) / self.variance.sqrt();
        chi_squared_above(
            1.0 + standardized * (2.0 / degrees_of_freedom).sqrt(),
            degrees_of_freedom,
        )
    }
}
