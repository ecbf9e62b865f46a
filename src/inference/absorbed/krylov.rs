//! (I − H)^−½ times a few vectors, for a block H of a projection that is known only by its products.
//!
//! It is the block Lanczos method (Golub and Underwood 1977): H is taken within the space that its
//! powers reach from those vectors, which grows until the answer stands still.

use ndarray::{Array2, Axis, concatenate, s};

use crate::error::Result;
use crate::inference::sandwich::EXACT_FIT;
use crate::numerics::linalg;
use crate::numerics::linalg::Svd;

/// The error falls by a fixed factor in each step, and this many are enough unless H has a dense
/// run of eigenvalues just below 1.
const MAX_STEPS: usize = 40;

/// A new direction that is shorter than this is rounding.
const NO_DIRECTION: f64 = 1e-10;

/// How far H can be trusted.
#[derive(Clone, Copy)]
pub(super) struct Accuracy {
    /// Eigenvalues are taken to be at most this.
    pub cap: f64,
    pub tolerance: f64,
}

impl Accuracy {
    pub const EXACT: Self = Self { cap: 1.0, tolerance: 1e-8 };

    /// An approximate H may pass 1, where the residuals would be blown up for nothing.
    pub const APPROXIMATE: Self = Self { cap: 0.9, tolerance: 1e-3 };
}

pub(super) struct InverseRoot {
    /// The product, with 0 along any direction in which H is 1.
    pub applied: Array2<f64>,
    /// H's leading eigenvectors, as columns.
    pub vectors: Array2<f64>,
}

/// `start` has orthonormal columns. The vectors of eigenvalues from `listed_from` up are given.
pub(super) fn inverse_root(
    mut hat_times: impl FnMut(&Array2<f64>) -> Result<Array2<f64>>,
    start: &Array2<f64>,
    accuracy: Accuracy,
    listed_from: f64,
) -> Result<InverseRoot> {
    let mut basis = start.clone();
    let mut newest = start.clone();
    let mut projected = Array2::zeros((0, 0));
    let mut steps = 0;
    loop {
        let mut outside = hat_times(&newest)?;
        let coordinates = basis.t().dot(&outside);
        projected = bordered(&projected, &coordinates);
        outside -= &basis.dot(&coordinates);
        outside -= &basis.dot(&basis.t().dot(&outside));

        let (values, vectors) = linalg::symmetric_eigen(&projected)?;
        let is_exact = |value: f64| value.min(accuracy.cap) >= EXACT_FIT;
        let inflation = |value: f64| (1.0 - value.min(accuracy.cap)).sqrt().recip();
        let from_start = vectors.slice(s![..start.ncols(), ..]).reversed_axes();
        let scaled_by = |at_one: f64| {
            let multiples =
                values.mapv(|value| if is_exact(value) { at_one } else { inflation(value) });
            (&vectors * &multiples).dot(&from_start)
        };
        // The directions in which H is 1 must have settled too, although they do not count.
        let on_newest = scaled_by(1.0 / (1.0 - EXACT_FIT).sqrt());
        let error =
            linalg::norm(&outside.dot(&on_newest.slice(s![basis.ncols() - newest.ncols().., ..])));

        steps += 1;
        let Svd { u, values: lengths, .. } = linalg::svd(&outside)?;
        let fresh = lengths.iter().filter(|&&length| length > NO_DIRECTION).count();
        if error <= accuracy.tolerance || fresh == 0 || steps == MAX_STEPS {
            let first = values.iter().filter(|&&value| value < listed_from).count();
            return Ok(InverseRoot {
                applied: basis.dot(&scaled_by(0.0)),
                vectors: basis.dot(&vectors.slice(s![.., first..])),
            });
        }
        newest = u.slice_move(s![.., ..fresh]);
        // Dividing by a short length has magnified what rounding left along the basis.
        newest -= &basis.dot(&basis.t().dot(&newest));
        basis = concatenate![Axis(1), basis, newest];
    }
}

/// A symmetric matrix with these columns, and their transposes, added at its end.
fn bordered(matrix: &Array2<f64>, columns: &Array2<f64>) -> Array2<f64> {
    let old = matrix.nrows();
    Array2::from_shape_fn((columns.nrows(), columns.nrows()), |(i, j)| {
        if i.max(j) < old { matrix[[i, j]] } else { columns[[i.min(j), i.max(j) - old]] }
    })
}
