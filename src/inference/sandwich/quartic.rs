//! The sums behind Bell and McCaffrey's degrees of freedom as polynomials in the contrast, so that each of
//! many predictions takes time free of the number of units.
//!
//! A unit has d = cᵀGc and v = Kc, where G = Σaaᵀ and K = Σaaᵀ/√(1 − aᵀa). So d, vᵀv and each entry
//! of Σvvᵀ are linear in ccᵀ, and the squared norm is a quadratic form in it.

use ndarray::{Array1, Array2, ArrayView1};

use super::packed;
use super::satterthwaite::{FormMoments, Unit};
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

/// Something of each of G, K and K².
struct Powers<T> {
    g: T,
    k: T,
    k_squared: T,
}

impl<T: Clone> Powers<T> {
    fn all(value: T) -> Self {
        Self { g: value.clone(), k: value.clone(), k_squared: value }
    }
}

impl Quartic {
    /// Whether it is accurate, and takes fewer operations for so many contrasts.
    pub fn pays_for(
        loadings: &Array2<f64>,
        units: usize,
        largest_inflation: f64,
        contrasts: usize,
    ) -> bool {
        let columns = loadings.ncols();
        let direct = (loadings.len() + units * columns * columns) as f64;
        let entries = (packed::length(columns) as f64).powi(2);
        let making = 3.0 * units as f64 * entries;
        let is_quicker = contrasts as f64 * (direct - entries) > making;
        is_quicker && columns <= MAX_COLUMNS && largest_inflation <= MAX_INFLATION
    }

    /// `inflations` has 1/√(1 − aᵀa) for each loading a.
    pub fn new(units: &[Unit], loadings: &Array2<f64>, inflations: &[f64]) -> Self {
        let columns = loadings.ncols();
        let length = packed::length(columns);
        let mut trace = Array1::zeros(length);
        // The sums over the units of each packed matrix's outer product.
        let mut sums = Powers::all(Array2::<f64>::zeros((length, length)));
        for chunk in units.chunks(CHUNK) {
            let mut matrices = Powers::all(Array2::zeros((chunk.len(), length)));
            for (place, unit) in chunk.iter().enumerate() {
                let root_count = unit.count.sqrt();
                for own in unit.loadings.clone() {
                    let a = linalg::row(loadings, own);
                    let inflation = inflations[own];
                    let add = |matrix: &mut Array2<f64>, multiple: f64| {
                        let row = &mut linalg::entries_mut(matrix)[place * length..][..length];
                        packed::add_outer(row, root_count * multiple, a);
                    };
                    add(&mut matrices.g, 1.0);
                    add(&mut matrices.k, inflation);
                    add(&mut matrices.k_squared, inflation * inflation * linalg::dot(a, a));
                }
                trace.scaled_add(root_count, &matrices.g.row(place));
            }
            sums.g += &gram(&matrices.g);
            sums.k += &gram(&matrices.k);
            sums.k_squared += &gram(&matrices.k_squared);
        }
        let of_all_pairs = gram(&outer_map(&sums.k, columns));
        Self { trace, squared_norm: sums.g - sums.k_squared + of_all_pairs }
    }

    pub fn at(&self, contrast: ArrayView1<'_, f64>) -> FormMoments {
        let weights = packed::quadratic_weights(contrast);
        FormMoments {
            trace: self.trace.dot(&weights),
            squared_norm: self.squared_norm.dot(&weights).dot(&weights),
        }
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
