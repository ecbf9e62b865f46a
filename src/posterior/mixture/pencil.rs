//! Diagonalises the data's precision and the prior's at once.
//!
//! At the reference σ₀, the data's rows and the prior's times J⁻¹ are the two halves of an
//! orthonormal matrix. Their cosine-sine decomposition gives directions in which the data have
//! weight c² and the prior s² = 1 − c². Each of c and s is taken from the half in which it is
//! small, so both are accurate however different the prior sds are (Van Loan 1985).

use ndarray::{Array1, Array2, ArrayRef2, Axis, aview1, s};

use super::direction::{Direction, LEAST_WEIGHT};
use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::linalg::Svd;
use crate::posterior::stacked::Stacked;
use crate::prior::Belief;
use crate::statistics::Statistics;

/// The error of a singular value, as a share of the largest.
const SVD_ROUNDING: f64 = 16.0 * f64::EPSILON;

pub(super) struct Pencil {
    /// The directions, as columns.
    pub basis: Array2<f64>,
    pub directions: Vec<Direction>,
    /// The norm of the residuals that no β removes, or 0 if that is rounding error.
    pub residual: f64,
}

impl Pencil {
    /// For a prior that scales with σ, under which every direction follows σ as a flat one does.
    pub fn spherical(statistics: &Statistics, solution: &Stacked) -> Self {
        let columns = statistics.columns();
        let residual = solution.factor.residual_norm();
        let rounding = statistics.rounding_in_residuals(&solution.mean());
        Self {
            basis: Array2::eye(columns),
            directions: vec![Direction::FLAT; columns],
            residual: if residual > rounding { residual } else { 0.0 },
        }
    }

    /// `solution` is the posterior given σ = σ₀.
    pub fn new(prior: &Belief, statistics: &Statistics, solution: &Stacked) -> Result<Self> {
        let columns = statistics.columns();
        let reference = solution.multiple;
        let data = Stacked::data(prior, reference, statistics);
        let mut prior_rows = prior.rows(reference);
        for row in linalg::entries_mut(&mut prior_rows).chunks_exact_mut(columns + 1) {
            solution.factor.frame.shift(row);
        }
        let (prior_half, prior_residuals) = whiten(solution, &prior_rows);
        let (data_half, mut residuals) = whiten(solution, &data.r.slice(s![..-1, ..]));

        // The directions in which the prior is the smaller half.
        let Svd { u, values: sines, v: mut basis } = linalg::svd(&prior_half)?;
        let proper = columns - prior.flat_count();
        let prior_led = sines.iter().take_while(|&&sine| sine * sine > 0.5).count();
        let mut directions = vec![Direction::FLAT; columns];
        for k in prior_led..proper {
            let sine = sines[k].max(LEAST_WEIGHT);
            let cosine = (1.0 - sine * sine).sqrt();
            let conflict = -u.column(k).dot(&prior_residuals) / cosine;
            residuals.scaled_add(-conflict * sine / cosine, &data_half.dot(&basis.column(k)));
            directions[k] = Direction::new(cosine, sine, conflict / reference);
        }

        // Those in which the data are.
        let block = basis.slice(s![.., ..prior_led]).to_owned();
        let Svd { u, values: cosines, v } = linalg::svd(&data_half.dot(&block))?;
        basis.slice_mut(s![.., ..prior_led]).assign(&block.dot(&v));
        let levels = aview1(&data.column_norms()[..columns])
            .mapv(|norm| norm * statistics.relative_rounding());
        for (k, &cosine) in cosines.iter().enumerate() {
            let mut coefficients = basis.column(k).to_vec();
            linalg::solve_triangular(&solution.factor.r, &mut coefficients);
            let rounding = levels.dot(&aview1(&coefficients).abs()) + SVD_ROUNDING * cosines[0];
            directions[k] = if cosine > rounding.max(LEAST_WEIGHT) {
                let sine = (1.0 - cosine * cosine).sqrt();
                let along = u.column(k).dot(&residuals);
                residuals.scaled_add(-along, &u.column(k));
                Direction::new(cosine, sine, along / sine / reference)
            } else {
                Direction::UNSEEN
            };
        }

        // With no direction that the data miss, the least-squares residual is exact as it stands.
        let missed = directions.iter().any(Direction::is_unseen);
        let residual =
            data.residual_norm().hypot(if missed { linalg::norm(&residuals) } else { 0.0 });
        let rounding = statistics.rounding_in_residuals(&solution.mean());
        Ok(Self { basis, directions, residual: if residual > rounding { residual } else { 0.0 } })
    }
}

/// For shifted rows `[x y]`: x·J⁻¹, and the residuals at the solution.
fn whiten(solution: &Stacked, rows: &ArrayRef2<f64>) -> (Array2<f64>, Array1<f64>) {
    let mut x = rows.slice(s![.., ..-1]).as_standard_layout().into_owned();
    let residuals = &rows.index_axis(Axis(1), x.ncols()) - &x.dot(&aview1(&solution.shifted));
    for row in linalg::entries_mut(&mut x).chunks_exact_mut(solution.shifted.len()) {
        linalg::solve_transposed(&solution.factor.r, row);
    }
    (x, residuals)
}
