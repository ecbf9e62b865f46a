//! The columns of a cyclic smooth, and of one margin of a surface.

use std::f64::consts::{PI, TAU};
use std::ops::RangeInclusive;

use ndarray::{Array1, Array2};

use super::splines::LocalSplines;
use crate::numerics::linalg;

/// A margin has so many pieces between knots for each of its functions.
pub(super) const PIECES_A_FUNCTION: usize = 2;

/// A margin's functions are made orthonormal over so many points between each two knots.
const POINTS_A_PIECE: usize = 4;

/// The functions of a margin, unless the formula says.
const DEFAULT_MARGIN: RangeInclusive<usize> = 4..=9;

/// With at most half as many products as rows, a surface cannot fit them all and leave σ no posterior.
pub(super) fn default_margin(rows: f64) -> usize {
    ((rows / 2.0).sqrt() as usize).clamp(*DEFAULT_MARGIN.start(), *DEFAULT_MARGIN.end())
}

/// The cosine and the sine of each harmonic m, over m²: columns × rows. Equal, independent coefficients
/// make their second derivative white noise, which is the periodic cubic smoothing spline (Wahba 1990).
pub(super) fn harmonics(period: f64, count: usize, x: &[f64], derivative: bool) -> Array2<f64> {
    let mut columns = Array2::zeros((2 * count, x.len()));
    for (i, x) in x.iter().enumerate() {
        let (first_sine, first_cosine) = (TAU * x.rem_euclid(period) / period).sin_cos();
        let mut cosine = 1.0;
        let mut sine = 0.0;
        for place in 0..count {
            let turned = cosine * first_cosine - sine * first_sine;
            sine = sine * first_cosine + cosine * first_sine;
            cosine = turned;
            let harmonic = (place + 1) as f64;
            let speed = TAU * harmonic / period;
            let pair = if derivative { [-sine * speed, cosine * speed] } else { [cosine, sine] };
            columns[[2 * place, i]] = pair[0] / harmonic.powi(2);
            columns[[2 * place + 1, i]] = pair[1] / harmonic.powi(2);
        }
    }
    columns
}

/// The B-spline coefficients of a margin's functions, one a row: a constant, a line, and then one, two and
/// more half waves between the ends. They are orthonormal where the knots are, in that order.
pub(super) fn margin_functions(knots: &[f64]) -> Array2<f64> {
    let pieces = knots.len() - 1;
    let shape = (pieces / PIECES_A_FUNCTION, knots.len() + 2);
    // A spline is straight in some measure when its coefficients are so against the means of three knots.
    let greville = |j: usize, measure: &dyn Fn(usize) -> f64| {
        (j + 1..=j + 3).map(|k| measure(k.saturating_sub(3).min(pieces))).sum::<f64>() / 3.0
    };
    let in_x = |k: usize| (knots[k] - knots[0]) / (knots[pieces] - knots[0]);
    let in_knots = |k: usize| k as f64 / pieces as f64;
    let candidates = Array2::from_shape_fn(shape, |(function, j)| match function {
        0 => 1.0,
        1 => greville(j, &in_x),
        _ => (PI * (function - 1) as f64 * greville(j, &in_knots)).sin(),
    });

    let within =
        Array1::from_shape_fn(POINTS_A_PIECE, |k| (k as f64 + 0.5) / POINTS_A_PIECE as f64);
    let points: Vec<f64> =
        knots.windows(2).flat_map(|ends| &within * (ends[1] - ends[0]) + ends[0]).collect();
    let values = LocalSplines::straightened(knots, &points, 0).combined(&candidates);
    let triangle = linalg::triangularize(&values.t()) / (points.len() as f64).sqrt();
    linalg::row_major(&linalg::invert_triangular(&triangle).t().dot(&candidates))
}
