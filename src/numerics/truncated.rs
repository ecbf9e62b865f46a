//! A normal that is confined to a box, by exact Hamiltonian moves (Pakman and Paninski 2014).
//!
//! With a velocity v drawn from the normal itself, a point x about the mean moves as x·cos t + v·sin t. The
//! time at which it meets a wall has a closed form, and there its velocity is reflected.

use ndarray::{Array1, Array2};
use rand::Rng;

use super::linalg;
use super::random::normal;

/// Its covariance may be singular.
pub(crate) struct TruncatedNormal {
    /// A row for each variable, whose loadings on independent standard normals it has.
    pub root: Array2<f64>,
    /// About the mean.
    pub lows: Vec<f64>,
    pub highs: Vec<f64>,
}

impl TruncatedNormal {
    /// Moves a point, which is about the mean, for a time of at most π/2. It returns the number of bounces,
    /// or leaves the point where it is if there would be more than `most_bounces`.
    pub fn travel(
        &self,
        point: &mut Vec<f64>,
        time: f64,
        most_bounces: usize,
        rng: &mut dyn Rng,
    ) -> Option<usize> {
        let covariance = linalg::row_major(&self.root.dot(&self.root.t()));
        let standard = Array1::from_shape_simple_fn(self.root.ncols(), || normal(rng));
        let mut velocity = self.root.dot(&standard).to_vec();
        let mut position = point.clone();
        // Times are held as tan(t/2), in which all is rational.
        let mut left = (0.5 * time).tan();
        for bounces in 0..=most_bounces {
            let (step, wall) = self.first_wall(&position, &velocity, left);
            let cosine = (1.0 - step * step) / (1.0 + step * step);
            let sine = 2.0 * step / (1.0 + step * step);
            for (x, v) in position.iter_mut().zip(&mut velocity) {
                let moved = *x * cosine + *v * sine;
                *v = *v * cosine - *x * sine;
                *x = moved;
            }
            let Some(wall) = wall else {
                let is_inside = |j: usize| (self.lows[j]..=self.highs[j]).contains(&position[j]);
                if (0..position.len()).all(is_inside) {
                    *point = position;
                }
                return Some(bounces);
            };
            let towards = linalg::row(&covariance, wall);
            let multiple = 2.0 * velocity[wall] / towards[wall];
            linalg::subtract_multiple(&mut velocity, multiple, towards);
            left = (left - step) / (1.0 + left * step);
        }
        None
    }

    /// The time to the first wall and its variable, or else all the time that is `left`.
    fn first_wall(&self, position: &[f64], velocity: &[f64], left: f64) -> (f64, Option<usize>) {
        let mut first = (left, None);
        for (j, (&x, &v)) in position.iter().zip(velocity).enumerate() {
            for time in [time_to_fall(x, v, self.lows[j]), time_to_fall(-x, -v, -self.highs[j])] {
                if time < first.0 {
                    first = (time, Some(j));
                }
            }
        }
        first
    }
}

/// The first s = tan(t/2) at which x·cos t + v·sin t falls through `wall`, which solves
/// (x + wall)·s² − 2v·s − (x − wall) = 0. It is infinite if there is none.
#[inline]
fn time_to_fall(x: f64, v: f64, wall: f64) -> f64 {
    let height = (x - wall).max(0.0);
    let discriminant = v * v + (x + wall) * height;
    // Each of the root's two forms is free of cancellation on its own side.
    if wall.is_infinite() || discriminant < 0.0 {
        f64::INFINITY
    } else if v < 0.0 {
        height / (discriminant.sqrt() - v)
    } else if x + wall > 0.0 {
        (discriminant.sqrt() + v) / (x + wall)
    } else {
        f64::INFINITY
    }
}
