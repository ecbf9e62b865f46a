//! Coordinates in which the iid model's posterior is round, and free of units.
//!
//! With R the triangle of the rows and the prior, a row's inputs become u = R⁻ᵀx, and its outcome
//! e = (y − xᵀβ̂)/σ̂. Then Σuuᵀ is near I and e is near 1 in size, whatever the columns' units and
//! collinearity, so cross-products of these lose few digits.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, aview1, concatenate, s};

use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::posterior::Posterior;
use crate::prior::Prior;

/// β = β̂ + unit·R⁻¹θ, where β̂ and R are the iid model's and the unit is its σ.
#[derive(Clone, Debug)]
pub(crate) struct Whitening {
    factor: Factor,
    shifted: Vec<f64>,
    pub unit: f64,
}

/// Rows whose residuals are unit·(e − uᵀθ).
pub(crate) struct WhitenedRows {
    pub u: Array2<f64>,
    pub e: Array1<f64>,
}

/// Inputs whose mean responses are fitted + unit·uᵀθ.
pub(crate) struct WhitenedInputs {
    pub fitted: Array1<f64>,
    pub u: Array2<f64>,
}

/// A normal prior, as Aθ − d ~ N(0, I).
pub(crate) struct WhitenedPrior {
    pub a: Array2<f64>,
    pub d: Array1<f64>,
}

impl Whitening {
    pub fn new(iid: &Posterior<f64>) -> Result<Self> {
        let stacked = &iid.solution()?.stacked;
        Ok(Self {
            factor: stacked.factor.clone(),
            shifted: stacked.shifted.clone(),
            unit: iid.noise_sd()?.median(),
        })
    }

    /// About the least-squares fit of a factor's rows.
    pub fn of_factor(factor: Factor, unit: f64) -> Self {
        Self { shifted: factor.solve(), factor, unit }
    }

    pub fn columns(&self) -> usize {
        self.shifted.len()
    }

    /// The triangle K with [x y] = [u e]·K, for x and y in the factor's frame.
    pub fn triangle(&self) -> Array2<f64> {
        let mut triangle = &self.factor.r * self.factor.scale;
        let projections = triangle.slice(s![..-1, ..-1]).dot(&aview1(&self.shifted));
        triangle.slice_mut(s![..-1, -1]).assign(&projections);
        triangle[[self.columns(); 2]] = self.unit;
        triangle
    }

    /// θ, from coefficients in the factor's frame.
    pub fn whitened(&self, shifted: &[f64]) -> Vec<f64> {
        let change = &aview1(shifted) - &aview1(&self.shifted);
        (self.factor.design().dot(&change) * (self.factor.scale / self.unit)).to_vec()
    }

    /// θ, from the caller's coefficients.
    pub fn of_coefficients(&self, mut coefficients: Vec<f64>) -> Vec<f64> {
        self.factor.frame.shift_coefficients(&mut coefficients);
        self.whitened(&coefficients)
    }

    /// About the coefficients at this θ, in place of β̂.
    pub fn moved(&self, theta: &Array1<f64>) -> Self {
        let mut change = (theta * (self.unit / self.factor.scale)).to_vec();
        linalg::solve_triangular(&self.factor.r, &mut change);
        let shifted = self.shifted.iter().zip(change).map(|(at, change)| at + change).collect();
        Self { shifted, ..self.clone() }
    }

    pub fn with_unit(self, unit: f64) -> Self {
        Self { unit, ..self }
    }

    pub fn inputs(&self, x: &ArrayRef2<f64>) -> WhitenedInputs {
        let WhitenedInputs { fitted, u } = self.inputs_about_level(x);
        WhitenedInputs { fitted: self.level(x) + fitted, u }
    }

    pub fn rows(&self, x: &ArrayRef2<f64>, y: &ArrayRef1<f64>) -> WhitenedRows {
        let WhitenedInputs { fitted, u } = self.inputs_about_level(x);
        // A large level must cancel before the rest of the fit is rounded to its size.
        let about_level = &y.view() - &self.level(x);
        WhitenedRows { u, e: (about_level - fitted) / self.unit }
    }

    /// The part of each fit that the frame's origin gives.
    fn level(&self, x: &ArrayRef2<f64>) -> Array1<f64> {
        let frame = &self.factor.frame;
        &x.column(frame.lead) / frame.unit * frame.origin[frame.columns()]
    }

    fn inputs_about_level(&self, x: &ArrayRef2<f64>) -> WhitenedInputs {
        let u = linalg::whiten(&self.factor, x.view());
        let projections = self.factor.design().dot(&aview1(&self.shifted)) * self.factor.scale;
        let projections = projections.to_vec();
        let fitted =
            (0..u.nrows()).map(|i| linalg::dot(linalg::row(&u, i), &projections)).collect();
        WhitenedInputs { fitted, u }
    }

    /// [u e], from [x y].
    pub fn joined_rows(&self, rows: &ArrayRef2<f64>) -> Array2<f64> {
        let WhitenedRows { u, e } = self.rows(&rows.slice(s![.., ..-1]), &rows.slice(s![.., -1]));
        concatenate![Axis(1), u, e.insert_axis(Axis(1))]
    }

    /// A prior that is relative to the noise is at σ = unit.
    pub fn prior(&self, prior: &Prior<f64>) -> WhitenedPrior {
        let rows = self.prior_rows(prior);
        let used: Vec<usize> =
            (0..rows.nrows()).filter(|&i| rows.row(i).iter().any(|&entry| entry != 0.0)).collect();
        let rows = rows.select(Axis(0), &used);
        let WhitenedInputs { fitted, u } = self.inputs(&rows.slice(s![.., ..-1]));
        WhitenedPrior { a: u * self.unit, d: &rows.column(rows.ncols() - 1) - &fitted }
    }

    /// For each coefficient, the root of the prior's precision given the others. It is 0 if flat.
    pub fn prior_strengths(&self, prior: &Prior<f64>) -> Array1<f64> {
        self.prior_rows(prior).slice(s![.., ..-1]).map_axis(Axis(0), linalg::norm)
    }

    fn prior_rows(&self, prior: &Prior<f64>) -> Array2<f64> {
        prior.belief.rows(if prior.is_relative_to_noise() { self.unit.recip() } else { 1.0 })
    }

    /// The changes in θ that these changes in β are, one a row.
    #[cfg(feature = "serde")]
    pub fn directions(&self, changes: &Array2<f64>) -> Array2<f64> {
        let mut shifted = linalg::row_major(changes);
        for row in linalg::entries_mut(&mut shifted).chunks_exact_mut(changes.ncols()) {
            self.factor.frame.shift_direction(row);
        }
        shifted.dot(&self.factor.design().t()) * self.factor.scale / self.unit
    }

    /// ln det R
    pub fn ln_determinant(&self) -> f64 {
        self.factor.ln_determinant()
    }

    /// β̂, for the caller's coefficients.
    pub fn center(&self) -> Array1<f64> {
        let mut center = self.shifted.clone();
        self.factor.frame.unshift_coefficients(&mut center);
        center.into()
    }

    /// unit·R⁻¹, which takes θ to a change in the caller's coefficients.
    pub fn root(&self) -> Array2<f64> {
        self.factor.inverse_root() * self.unit
    }
}
