//! The sampling law of least squares by itself, for an estimator that is built from several regressions.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, concatenate, s};

use super::Sandwich;
use crate::inference::estimate::SandwichError;

/// Some contrasts, before any prior.
#[derive(Debug)]
pub(crate) struct Sampled {
    pub estimates: Array1<f64>,
    /// One row each, on independent standard normals. Where the residuals cannot measure a variance, it is
    /// that of equal errors.
    pub loadings: Array2<f64>,
}

impl Sandwich {
    /// One contrast a row.
    pub(crate) fn sampled(&self, weights: Array2<f64>) -> Sampled {
        let law = &self.0.law;
        let contrasts = self.0.contrasts(weights);
        let mut measured = contrasts.whitened.dot(&law.meat.root);
        for (mut loadings, contrast) in measured.rows_mut().into_iter().zip(contrasts.iter()) {
            match law.meat.corrector.inflation(contrast, &law.coefficients) {
                f64::INFINITY => loadings.assign(&contrast.whitened),
                inflation => loadings *= inflation.sqrt(),
            }
        }
        let unmeasured = contrasts.whitened.dot(&law.meat.unmeasured);
        let loadings = concatenate![Axis(1), measured, unmeasured];
        Sampled { estimates: contrasts.least_squares, loadings }
    }

    /// One contrast's standard error and degrees of freedom.
    pub(crate) fn sampling(&self, weights: Array1<f64>) -> SandwichError {
        self.0.law.sampling(self.0.contrasts(weights.insert_axis(Axis(0))).get(0))
    }
}

/// `[x y]`·map, as another x and y.
pub(crate) fn combined(
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    map: &Array2<f64>,
) -> (Array2<f64>, Array1<f64>) {
    // Most of a map's weights are 0, and the columns are contiguous.
    let mut columns = Array2::zeros((map.ncols(), y.len()));
    for (mut column, weights) in columns.rows_mut().into_iter().zip(map.columns()) {
        let given = x.columns().into_iter().chain([y.view()]).zip(weights);
        for (given, &weight) in given.filter(|&(_, &weight)| weight != 0.0) {
            column.scaled_add(weight, &given);
        }
    }
    let y = columns.slice(s![-1, ..]).to_owned();
    (columns.slice_move(s![..-1, ..]).reversed_axes(), y)
}
