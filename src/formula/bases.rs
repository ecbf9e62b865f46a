//! The columns of `poly`, `bs` and `ns`, as R makes them, and those of smooths.

use ndarray::{Array1, Array2, Axis, s};

use super::curves::{PIECES_A_FUNCTION, harmonics, margin_functions};
use super::splines::LocalSplines;
use super::standardization::Standardization;
use crate::numerics::linalg;

/// Several columns that are functions of one number.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Basis {
    /// x, x², … up to this degree.
    Powers(usize),
    /// Orthonormal over the fitted rows: p₀ = 1/steps₀ and
    /// stepsₖ₊₁·pₖ₊₁ = (x − centersₖ)·pₖ − stepsₖ·pₖ₋₁. The constant is left out.
    Orthogonal { centers: Vec<f64>, steps: Vec<f64> },
    /// B-splines without the first. `knots` rise, and include the two ends. Past those, the end
    /// pieces go on.
    Spline { knots: Vec<f64>, degree: usize },
    /// The cubic splines that are straight at the ends, and go on so.
    Natural { knots: Vec<f64> },
    /// Cubic splines that go on as lines past the ends, less their straight part. Equal, independent
    /// coefficients make the slope a random walk, with a step at each knot.
    Smooth { knots: Vec<f64>, steps: Steps },
    /// So many [`harmonics`] of a period.
    Cyclic { period: f64, count: usize },
    /// The [`margin_functions`] of cubic splines that go on as lines past the ends.
    Margin { knots: Vec<f64> },
}

/// The variances of the steps of a smooth's slope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Steps {
    /// With knots at quantiles, the curve can then turn most where there are most rows.
    Equal,
    /// In proportion to the distance between equally spaced knots, as in fits saved in format 2.
    #[cfg_attr(not(feature = "serde"), expect(dead_code))]
    ByDistance,
}

impl Basis {
    /// Higher powers are collinear to rounding on almost any rows.
    pub const MAX_DEGREE: usize = 20;

    /// From the triangle of the powers 0 to k of (x − center)/spread, by Golub and Welsch (1969).
    pub fn orthogonal(
        r: &Array2<f64>,
        Standardization { center, spread }: Standardization,
    ) -> Self {
        let ratio = |k: usize| r[[k, k + 1]] / r[[k, k]];
        let degrees = || 0..r.ncols() - 1;
        let centers = degrees()
            .map(|k| center + spread * (ratio(k) - k.checked_sub(1).map_or(0.0, ratio)))
            .collect();
        let steps = std::iter::once(r[[0, 0]])
            .chain(degrees().map(|k| spread * r[[k + 1, k + 1]] / r[[k, k]]))
            .collect();
        Self::Orthogonal { centers, steps }
    }

    pub fn is_smooth(&self) -> bool {
        matches!(self, Self::Smooth { .. } | Self::Cyclic { .. } | Self::Margin { .. })
    }

    pub fn width(&self) -> usize {
        match self {
            Self::Powers(degree) => *degree,
            Self::Orthogonal { centers, .. } => centers.len(),
            Self::Spline { knots, degree } => knots.len() + degree - 2,
            Self::Natural { knots } => knots.len() - 1,
            Self::Smooth { knots, .. } => knots.len(),
            Self::Cyclic { count, .. } => 2 * count,
            Self::Margin { knots } => (knots.len() - 1) / PIECES_A_FUNCTION,
        }
    }

    /// The columns at each x, or their derivatives: width × rows.
    pub fn columns(&self, x: &[f64], derivative: bool) -> Array2<f64> {
        let order = usize::from(derivative);
        match self {
            Self::Powers(degree) => Array2::from_shape_fn((*degree, x.len()), |(k, i)| {
                if derivative {
                    (k + 1) as f64 * x[i].powi(k as i32)
                } else {
                    x[i].powi(k as i32 + 1)
                }
            }),
            Self::Orthogonal { centers, steps } => {
                let mut columns = Array2::zeros((centers.len(), x.len()));
                for (i, x) in x.iter().enumerate() {
                    // Each is a value and its derivative.
                    let mut earlier = [0.0; 2];
                    let mut now = [steps[0].recip(), 0.0];
                    for (k, center) in centers.iter().enumerate() {
                        let next = |d: usize, extra: f64| {
                            ((x - center) * now[d] + extra - steps[k] * earlier[d]) / steps[k + 1]
                        };
                        let following = [next(0, 0.0), next(1, now[0])];
                        earlier = now;
                        now = following;
                        columns[[k, i]] = now[order];
                    }
                }
                columns
            }
            Self::Spline { knots, degree } => {
                LocalSplines::new(knots, *degree, x, order).dense().slice_move(s![1.., ..])
            }
            Self::Smooth { knots, steps } => {
                LocalSplines::straightened(knots, x, order).combined(&kinks(knots, *steps))
            }
            Self::Cyclic { period, count } => harmonics(*period, *count, x, derivative),
            Self::Margin { knots } => {
                LocalSplines::straightened(knots, x, order).combined(&margin_functions(knots))
            }
            Self::Natural { knots } => {
                let ends = [knots[0], knots[knots.len() - 1]];
                let mut columns =
                    LocalSplines::straightened(knots, x, order).dense().slice_move(s![1.., ..]);
                let mut end_curvatures =
                    LocalSplines::new(knots, 3, &ends, 2).dense().slice_move(s![1.., ..]);
                // R's rotation: two reflections that put the curvatures at the ends in the first columns.
                for k in 0..2 {
                    let mut normal = end_curvatures.slice(s![k.., k]).to_owned();
                    let sign = if normal[0] == 0.0 { 1.0 } else { normal[0].signum() };
                    normal /= sign * linalg::norm(&normal);
                    normal[0] += 1.0;
                    reflect(&mut end_curvatures, &normal);
                    reflect(&mut columns, &normal);
                }
                columns.slice_move(s![2.., ..])
            }
        }
    }
}

/// The B-spline coefficients of each kink, one a row. A spline is straight when its coefficients
/// are so against their Greville points; each kink is at one of those.
fn kinks(knots: &[f64], steps: Steps) -> Array2<f64> {
    let last = knots.len() - 1;
    // In units of the mean distance between knots, so that the kinks do not depend on x's.
    let unit = (knots[last] - knots[0]) / last as f64;
    let knot = |k: usize| (knots[k.saturating_sub(3).min(last)] - knots[0]) / unit;
    let mut points = Array1::from_shape_fn(last + 3, |i| knot(i + 1) + knot(i + 2) + knot(i + 3));
    let step_sd = |j: usize| match steps {
        Steps::Equal => 1.0,
        Steps::ByDistance => (points[j + 2] - points[j]).sqrt(),
    };
    let mut kinks = Array2::from_shape_fn((last + 1, last + 3), |(j, i)| {
        (points[i] - points[j + 1]).max(0.0) * step_sd(j)
    });
    points -= points.sum() / points.len() as f64;
    for mut kink in kinks.rows_mut() {
        let line =
            &points * (kink.dot(&points) / points.dot(&points)) + kink.sum() / points.len() as f64;
        kink -= &line;
    }
    kinks
}

/// Reflects the last rows of a matrix along a normal whose first entry is half its squared norm.
fn reflect(matrix: &mut Array2<f64>, normal: &Array1<f64>) {
    let mut rows = matrix.slice_mut(s![-(normal.len() as isize).., ..]);
    let along = normal.dot(&rows) / normal[0];
    for (mut row, &entry) in rows.axis_iter_mut(Axis(0)).zip(normal) {
        row.scaled_add(-entry, &along);
    }
}
