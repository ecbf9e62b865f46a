//! The coefficients' posterior given θ: their prior, stacked on what the terms leave of the rows.

use ndarray::{Array2, Axis, aview1, concatenate, s};

use super::shrunk::Triangle;
use super::{Shrunk, WhitenedPrior, Whitening};
use crate::numerics::linalg::{self, Factor};
use crate::prior::Prior;

#[derive(Clone, Debug)]
pub(crate) enum Coefficients {
    Normal(NormalRows),
    Shrunk(Box<Shrunk>),
}

/// A normal prior as rows [A d] in whitened terms: Aθ − d ~ N(0, I), at σ = unit if it is relative.
#[derive(Clone, Debug)]
pub(crate) struct NormalRows {
    pub rows: Array2<f64>,
    products: Array2<f64>,
    pub is_relative: bool,
    /// ln det of the whitening, less that of the prior's root.
    ln_determinant: f64,
}

/// The triangle J of the coefficients and y: the coefficients are N(J⁻¹q, σ²(JᵀJ)⁻¹).
#[derive(Clone, Debug)]
pub(crate) struct Solved {
    pub r: Array2<f64>,
    /// What 1 in its last column is in y's units.
    pub unit: f64,
    /// ln det J, less that of the prior's rows, for the caller's coefficients.
    pub ln_determinant: f64,
    /// Orthonormal directions in which J times the coefficients is known, and has no noise.
    known: Vec<Vec<f64>>,
}

impl NormalRows {
    pub fn new(prior: &Prior<f64>, whitening: &Whitening) -> Self {
        let WhitenedPrior { a, d } = whitening.prior(prior);
        let rows = linalg::row_major(&concatenate![Axis(1), a, d.insert_axis(Axis(1))]);
        Self {
            products: linalg::row_major(&rows.t().dot(&rows)),
            rows,
            is_relative: prior.is_relative_to_noise(),
            ln_determinant: whitening.ln_determinant() - prior.belief.ln_determinant(),
        }
    }

    /// Whether σ leaves J as it is.
    pub fn is_free_of_noise(&self) -> bool {
        self.is_relative || self.rows.is_empty()
    }

    /// ‖Aθ − d‖²
    pub fn squares(&self, whitened: &[f64]) -> f64 {
        let miss = |row: &[f64]| linalg::dot(row, whitened) - row[whitened.len()];
        (0..self.rows.nrows()).map(|i| miss(linalg::row(&self.rows, i)).powi(2)).sum()
    }

    pub fn solve(&self, left: &Array2<f64>, noise_sd: f64, unit: f64) -> Option<Solved> {
        let mut products = left.clone();
        let mut ln_determinant = self.ln_determinant;
        if self.is_relative {
            products += &self.products;
        } else if !self.rows.is_empty() {
            products.scaled_add((noise_sd / unit).powi(2), &self.products);
            ln_determinant -= self.rows.nrows() as f64 * noise_sd.ln();
        }
        let r = cholesky_with_any_residual(products)?;
        ln_determinant += r.diag().slice(s![..-1]).ln().sum();
        Some(Solved { r, unit, ln_determinant, known: Vec::new() })
    }
}

/// The last pivot may be 0, as it is for rows that agree exactly although their noise is known.
pub(super) fn cholesky_with_any_residual(mut products: Array2<f64>) -> Option<Array2<f64>> {
    let last = products.nrows() - 1;
    let squares = products[[last, last]];
    products[[last, last]] = 2.0 * squares.abs() + 1.0;
    let mut r = linalg::cholesky(products)?;
    let projections = r.slice(s![..last, last]);
    r[[last, last]] = (squares - projections.dot(&projections)).max(0.0).sqrt();
    Some(r)
}

impl Shrunk {
    pub fn solve(&self, triangle: &Triangle, noise_sd: f64, sd: impl Fn(usize) -> f64) -> Solved {
        let count = self.standardized.len();
        let first = self.centered.first;
        let multiple = if self.is_relative { 1.0 } else { noise_sd };
        let mut slopes = Factor { r: triangle.slopes.clone(), ..Factor::empty(count) };
        slopes.add_rows(count, |j, row| row[j] = multiple / sd(j));

        let mut r = Array2::zeros((first + count + 1, first + count + 1));
        linalg::entries_mut(&mut r)[..triangle.level.len()].copy_from_slice(&triangle.level);
        r.slice_mut(s![first.., first..]).assign(&slopes.r);
        let of_prior: f64 = (0..count).map(|j| (multiple / sd(j)).ln()).sum();
        let of_rows = r.diag().slice(s![..-1]).ln().sum() + self.centered.frame.unit.abs().ln();
        Solved { r, unit: 1.0, ln_determinant: of_rows - of_prior, known: Vec::new() }
    }
}

impl Solved {
    /// The norm of the residuals and of the priors' misses, in y's units.
    pub fn residual_norm(&self) -> f64 {
        self.unit * self.r[[self.r.nrows() - 1; 2]]
    }

    /// The mean, or with σ times standard normals as `noise`, a draw. Those are in y's units.
    pub fn solve(&self, noise: &mut dyn FnMut() -> f64) -> Vec<f64> {
        let projections = self.r.slice(s![..-1, -1]);
        let mut solved: Vec<f64> = projections.iter().map(|_| noise() / self.unit).collect();
        self.project(&mut solved);
        for (entry, projection) in solved.iter_mut().zip(projections) {
            *entry += projection;
        }
        linalg::solve_triangular(&self.r, &mut solved);
        solved
    }

    /// Takes off a vector's parts along the known directions.
    fn project(&self, vector: &mut [f64]) {
        for direction in &self.known {
            linalg::subtract_multiple(vector, linalg::dot(direction, vector), direction);
        }
    }

    /// The mean of a weighted sum of the coefficients, and its loadings over σ/unit.
    pub fn law_of(&self, weights: &[f64]) -> (f64, Vec<f64>) {
        let mut loadings = weights.to_vec();
        linalg::solve_transposed(&self.r, &mut loadings);
        let mean = (&self.r.slice(s![..-1, -1]) * &aview1(&loadings)).sum();
        // A second pass takes off what the first one's rounding leaves.
        self.project(&mut loadings);
        self.project(&mut loadings);
        (mean, loadings)
    }

    /// Conditions on such a sum's value. Its density there joins the residual and the determinant, as one
    /// more row's would.
    pub fn condition(&mut self, weights: &[f64], value: f64) {
        let (mean, loadings) = self.law_of(weights);
        let sd = linalg::norm(&loadings);
        let direction: Vec<f64> = loadings.iter().map(|loading| loading / sd).collect();
        let miss = (value - mean) / sd;
        let last = direction.len();
        self.r.slice_mut(s![..-1, -1]).scaled_add(miss, &aview1(&direction));
        self.r[[last, last]] = self.r[[last, last]].hypot(miss);
        self.ln_determinant += (sd / self.unit).ln();
        self.known.push(direction);
    }
}

impl Coefficients {
    /// The number of directions in which the prior is flat.
    pub fn flat_directions(&self) -> usize {
        match self {
            Self::Normal(prior) => prior.rows.ncols() - 1 - prior.rows.nrows(),
            Self::Shrunk(prior) => prior.centered.first,
        }
    }

    /// The whitened coefficients, from those that a [`Solved`] is in.
    pub fn whitened(&self, solved: Vec<f64>, whitening: &Whitening) -> Vec<f64> {
        let Self::Shrunk(prior) = self else { return solved };
        let mut centered = vec![0.0; whitening.columns()];
        prior.write_centered(&solved, &mut centered);
        whitening.whitened(&centered)
    }

    /// A root of their covariance over σ².
    pub fn root(&self, solved: &Solved, whitening: &Whitening) -> Array2<f64> {
        let mut inverse = linalg::invert_triangular(&solved.r.slice(s![..-1, ..-1]));
        for direction in &solved.known {
            for mut row in inverse.rows_mut() {
                let along = row.dot(&aview1(direction));
                row.scaled_add(-along, &aview1(direction));
            }
        }
        let Self::Shrunk(prior) = self else { return inverse };
        let mut centered = Array2::zeros((inverse.ncols(), whitening.columns()));
        let changes = linalg::entries_mut(&mut centered).chunks_exact_mut(whitening.columns());
        for (column, change) in inverse.columns().into_iter().zip(changes) {
            prior.write_centered(&column.to_vec(), change);
        }
        whitening.triangle().slice(s![..-1, ..-1]).dot(&centered.t())
    }
}
