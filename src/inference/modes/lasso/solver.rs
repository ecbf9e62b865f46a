//! Coordinate descent finds which coefficients are not zero; a triangular solve finds their values.
//!
//! Descent alone crawls on correlated columns. Everything is scaled so that the columns and y have
//! unit norm, which makes the tolerances free of units.

use ndarray::{Array1, Array2, Axis, aview1};

use crate::error::{Error, Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::dot;
use crate::statistics::Centered;

/// A few sweeps find most of a support, and a few rounds all of it, so the limit is never near.
const SWEEPS_PER_ROUND: usize = 10;
const MAX_ROUNDS: usize = 1000;

/// How far the optimality conditions may be missed, for coefficients of order 1.
const TOLERANCE: f64 = 1e-13;

/// A coefficient enters only past that share of its penalty, or of this if it is less. So rounding lets
/// none in at the very penalty that zeroes it.
const ENTRY_PENALTY: f64 = 0.1;

/// A ridge towards the current point, too weak to matter unless the support is collinear.
const ANCHOR: f64 = 1e-13;

pub(super) struct Descent<'a> {
    centered: &'a Centered,
    response_norm: f64,
    /// The transposed triangle: row j is column j, and the last row is y.
    columns: Array2<f64>,
    coefficients: Vec<f64>,
}

impl<'a> Descent<'a> {
    pub fn new(centered: &'a Centered) -> Self {
        let mut columns = centered.r.t().as_standard_layout().into_owned();
        let response_norm = centered.response_norm();
        let unit = |entry| if response_norm > 0.0 { entry / response_norm } else { 0.0 };
        columns.row_mut(centered.slopes()).mapv_inplace(unit);
        Self { centered, response_norm, columns, coefficients: vec![0.0; centered.slopes()] }
    }

    /// All p coefficients for these penalties on the slopes, starting from the last solution.
    pub fn solve(&mut self, penalties: &[f64]) -> Result<Array1<f64>> {
        let norms = &self.centered.norms;
        // A constant column, or any column when y is constant, stays at zero.
        let scaled = |(penalty, &norm): (&f64, &f64)| match norm.min(self.response_norm) {
            0.0 => f64::INFINITY,
            _ => penalty / norm / self.response_norm,
        };
        let penalties: Vec<f64> = penalties.iter().zip(norms).map(scaled).collect();
        for _ in 0..MAX_ROUNDS {
            self.descend(&penalties);
            self.solve_on_support(&penalties);
            if self.is_optimal(&penalties) {
                let slope = |(&b, norm): (&f64, &f64)| {
                    if b == 0.0 { 0.0 } else { b * self.response_norm / norm }
                };
                let slopes: Vec<f64> = self.coefficients.iter().zip(norms).map(slope).collect();
                let all = self.centered.with_intercept(&slopes);
                check::representable("the lasso", &all)?;
                return Ok(all.into());
            }
        }
        Err(Error::NotConverged { method: "the lasso" })
    }

    fn column(&self, j: usize) -> &[f64] {
        &linalg::entries(&self.columns)[j * self.columns.ncols()..][..=j]
    }

    fn residuals(&self) -> Vec<f64> {
        let mut residuals = self.column(self.coefficients.len()).to_vec();
        for (j, &coefficient) in self.coefficients.iter().enumerate() {
            linalg::subtract_multiple(&mut residuals, coefficient, self.column(j));
        }
        residuals
    }

    fn descend(&mut self, penalties: &[f64]) {
        let mut residuals = self.residuals();
        for (j, penalty) in (0..SWEEPS_PER_ROUND).flat_map(|_| penalties.iter().enumerate()) {
            let unpenalized = self.coefficients[j] + dot(self.column(j), &residuals);
            let excess = unpenalized.abs() - penalty;
            let next = if excess > TOLERANCE * penalty.min(ENTRY_PENALTY) {
                excess.copysign(unpenalized)
            } else {
                0.0
            };
            if next != self.coefficients[j] {
                linalg::subtract_multiple(
                    &mut residuals,
                    next - self.coefficients[j],
                    self.column(j),
                );
                self.coefficients[j] = next;
            }
        }
    }

    /// Moves towards the minimum for the current signs. A coefficient that reaches zero on the way
    /// leaves the support, and the move starts again.
    fn solve_on_support(&mut self, penalties: &[f64]) {
        let slopes = penalties.len();
        let mut support: Vec<usize> =
            (0..slopes).filter(|&j| self.coefficients[j] != 0.0 || penalties[j] == 0.0).collect();
        let mut r = linalg::triangularize(
            &self.columns.select(Axis(0), &[&support[..], &[slopes]].concat()).t(),
        );
        let mut anchors = Array2::<f64>::eye(r.nrows()) * ANCHOR;
        let current: Vec<f64> =
            support.iter().map(|&j| ANCHOR * self.coefficients[j]).chain([0.0]).collect();
        anchors.column_mut(support.len()).assign(&aview1(&current));
        linalg::stack(&mut r, &anchors);
        loop {
            // β = R⁻¹(q − R⁻ᵀ·penalties·signs)
            let mut target: Vec<f64> =
                support.iter().map(|&j| penalties[j].copysign(self.coefficients[j])).collect();
            linalg::solve_transposed(&r, &mut target);
            for (entry, q) in target.iter_mut().zip(r.column(support.len())) {
                *entry = q - *entry;
            }
            linalg::solve_triangular(&r, &mut target);

            let crossing = |(k, &j): (usize, &usize)| {
                let now = self.coefficients[j];
                (penalties[j] > 0.0 && now * target[k] <= 0.0)
                    .then(|| (k, if now == 0.0 { 0.0 } else { now / (now - target[k]) }))
            };
            let first = support
                .iter()
                .enumerate()
                .filter_map(crossing)
                .min_by(|(_, a), (_, b)| a.total_cmp(b));
            for (&j, target) in support.iter().zip(&target) {
                let now = self.coefficients[j];
                self.coefficients[j] =
                    first.map_or(*target, |(_, share)| now + share * (target - now));
            }
            let Some((leaving, _)) = first else { return };
            self.coefficients[support.remove(leaving)] = 0.0;
            let staying: Vec<usize> = (0..r.ncols()).filter(|&k| k != leaving).collect();
            r = linalg::triangularize(&r.select(Axis(1), &staying));
        }
    }

    /// xⱼᵀe = penaltyⱼ·sign(βⱼ) where βⱼ ≠ 0, and |xⱼᵀe| ≤ penaltyⱼ elsewhere.
    fn is_optimal(&self, penalties: &[f64]) -> bool {
        let residuals = self.residuals();
        let tolerance = TOLERANCE * (1.0 + self.coefficients.iter().map(|b| b.abs()).sum::<f64>());
        self.coefficients.iter().zip(penalties).enumerate().all(|(j, (&coefficient, penalty))| {
            let gradient = dot(self.column(j), &residuals);
            match coefficient {
                0.0 => gradient.abs() <= penalty + tolerance,
                _ => (gradient - penalty.copysign(coefficient)).abs() <= tolerance,
            }
        })
    }
}
