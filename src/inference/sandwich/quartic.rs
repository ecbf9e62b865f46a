//! The sums behind [`Units`]' degrees of freedom as polynomials in the contrast, so that each of
//! many predictions takes time free of the number of units.
//!
//! A unit has d = cᵀGc and v = Kc, where G = Σaaᵀ and K = Σaaᵀ/√(1 − aᵀa). So d, vᵀv and each entry
//! of Σvvᵀ are linear in ccᵀ, and the squared norm is a quadratic form in it.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::packed;
use super::units::Units;
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// The form has p⁴/4 entries, which is 35 MB here.
const MAX_COLUMNS: usize = 64;

/// The form subtracts each unit's own (vᵀv)², which loses the fourth power of this in precision.
const MAX_INFLATION: f64 = 100.0;

/// Units that are multiplied out at a time.
const CHUNK: usize = 512;

#[derive(Clone, Debug)]
pub(super) struct Quartic {
    trace: Array1<f64>,
    squared_norm: Array2<f64>,
}

impl Quartic {
    /// Whether it takes fewer operations for so many contrasts.
    pub fn pays_for(units: &Units, contrasts: usize) -> bool {
        let columns = units.loadings.ncols();
        let direct = (units.loadings.len() + units.ends.len() * columns * columns) as f64;
        let entries = (packed::length(columns) as f64).powi(2);
        let making = 3.0 * units.ends.len() as f64 * entries;
        let is_quicker = contrasts as f64 * (direct - entries) > making;
        is_quicker
            && columns <= MAX_COLUMNS
            && units.images.is_none()
            && units.largest_inflation <= MAX_INFLATION
    }

    pub fn new(units: &Units) -> Self {
        let columns = units.loadings.ncols();
        let length = packed::length(columns);
        let mut trace = Array1::zeros(length);
        // The sums over the units of the outer products of G, of K and of K², each packed.
        let mut sums = [(); 3].map(|()| Array2::<f64>::zeros((length, length)));
        for chunk in units.each().collect::<Vec<_>>().chunks(CHUNK) {
            let mut matrices = [(); 3].map(|()| Array2::zeros((chunk.len(), length)));
            for (g, (own, count)) in chunk.iter().enumerate() {
                for k in own.clone() {
                    let a = &linalg::entries(&units.loadings)[k * columns..][..columns];
                    let inflation = units.inflations[k];
                    let multiples = [1.0, inflation, inflation * inflation * linalg::dot(a, a)];
                    for (matrix, multiple) in matrices.iter_mut().zip(multiples) {
                        let row = &mut linalg::entries_mut(matrix)[g * length..][..length];
                        packed::add_outer(row, count.sqrt() * multiple, a);
                    }
                }
                trace.scaled_add(count.sqrt(), &matrices[0].index_axis(Axis(0), g));
            }
            sums.iter_mut().zip(&matrices).for_each(|(sum, matrix)| *sum += &gram(matrix));
        }
        let [diagonal, of_k, own] = sums;
        Self { trace, squared_norm: diagonal - own + gram(&outer_map(&of_k, columns)) }
    }

    /// The trace and the squared norm.
    pub fn at(&self, contrast: ArrayView1<'_, f64>) -> (f64, f64) {
        let weights = packed::quadratic_weights(contrast);
        (self.trace.dot(&weights), self.squared_norm.dot(&weights).dot(&weights))
    }
}

/// The map from the weights of ccᵀ to a vector as long as Σvvᵀ, from the sums of K's products.
fn outer_map(products: &Array2<f64>, columns: usize) -> Array2<f64> {
    let pairs: Vec<(usize, usize)> = packed::pairs(columns).collect();
    let at = |i, j| packed::place(columns, i, j);
    Array2::from_shape_fn(products.raw_dim(), |(row, column)| {
        let (i, j) = pairs[row];
        let (k, l) = pairs[column];
        let entry = 0.5 * (products[[at(i, k), at(j, l)]] + products[[at(i, l), at(j, k)]]);
        if i == j { entry } else { entry * std::f64::consts::SQRT_2 }
    })
}
