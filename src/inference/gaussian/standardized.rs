//! The columns that a shrinkage prior is the same for.

use ndarray::{Array1, Array2, ArrayView2, Axis, aview1, concatenate, s};

use crate::model::Shrinkage;
use crate::numerics::linalg;
use crate::statistics::{Centered, Scaling};

/// A baseline's column is empty if it is under this share of those that it is made of.
const EMPTY: f64 = 1e-7;

/// The slopes' columns and then each baseline's, divided by their scales. Their coefficients are the
/// "shrunk" ones.
#[derive(Clone, Debug)]
pub(crate) struct Standardized {
    scales: Vec<f64>,
    /// Each baseline's column as a sum of the slopes', once all are centred.
    baselines: Vec<Vec<(usize, f64)>>,
}

impl Standardized {
    /// `scales` are those of the slopes' own columns.
    pub fn new(centered: &Centered, mut scales: Vec<f64>, shrinkage: &Shrinkage) -> Self {
        let mut baselines = Vec::new();
        for baseline in &shrinkage.baselines {
            let is_slope =
                |(j, _): &&(usize, f64)| centered.first == 0 || *j != centered.frame.lead;
            let slopes = baseline.weights.iter().filter(is_slope);
            let weights: Vec<_> =
                slopes.map(|&(j, weight)| (centered.slope_of(j), weight)).collect();
            let mut column = Array1::zeros(centered.r.nrows());
            let mut size = 0.0;
            for &(j, weight) in &weights {
                column.scaled_add(weight * centered.norms[j], &centered.r.column(j));
                size += weight.abs() * centered.norms[j];
            }
            let norm = linalg::norm(&column);
            if norm > EMPTY * size {
                let (first, _) = weights[0];
                scales.push(match shrinkage.scaling {
                    Scaling::Standardized => norm * scales[first] / centered.norms[first],
                    Scaling::AsGiven => 1.0,
                });
                baselines.push(weights);
            }
        }
        Self { scales, baselines }
    }

    pub fn len(&self) -> usize {
        self.scales.len()
    }

    fn slopes(&self) -> usize {
        self.len() - self.baselines.len()
    }

    /// From rows in the slopes' columns.
    pub fn columns(&self, rows: ArrayView2<'_, f64>) -> Array2<f64> {
        let mut columns = Array2::zeros((rows.nrows(), self.len()));
        columns.slice_mut(s![.., ..self.slopes()]).assign(&rows);
        for (k, weights) in (self.slopes()..).zip(&self.baselines) {
            for &(j, weight) in weights {
                columns.column_mut(k).scaled_add(weight, &rows.column(j));
            }
        }
        columns / aview1(&self.scales)
    }

    /// The triangle of these columns and y, from that of the slopes' columns and y.
    pub fn triangle(&self, r: ArrayView2<'_, f64>) -> Array2<f64> {
        let columns = self.columns(r.slice(s![.., ..-1]));
        let rows = concatenate![Axis(1), columns, r.slice(s![.., -1..])];
        if self.baselines.is_empty() {
            linalg::row_major(&rows)
        } else {
            linalg::triangularize(&rows)
        }
    }

    /// Writes the slopes that some shrunk coefficients come to.
    pub fn write_slopes(&self, shrunk: &[f64], slopes: &mut [f64]) {
        for (slope, (coefficient, scale)) in slopes.iter_mut().zip(shrunk.iter().zip(&self.scales))
        {
            *slope = coefficient / scale;
        }
        for (k, weights) in (self.slopes()..).zip(&self.baselines) {
            for &(j, weight) in weights {
                slopes[j] += weight * shrunk[k] / self.scales[k];
            }
        }
    }
}
