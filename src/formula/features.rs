//! Building a design matrix. Join the pieces with [`ndarray::concatenate!`].
//!
//! ```
//! use bayeslm::features::{self, Indicators};
//! use bayeslm::ndarray::{Axis, array, concatenate};
//!
//! let trend = features::polynomial(&array![1.0, 2.0, 3.0], 1)?;
//! let regions = ["north", "south", "north"];
//! let dummies = Indicators::new(&regions).without_first().encode(&regions)?;
//!
//! let x = concatenate![Axis(1), trend, dummies];
//! assert_eq!(x, array![[1.0, 1.0, 0.0], [1.0, 2.0, 1.0], [1.0, 3.0, 0.0]]);
//! # Ok::<(), bayeslm::Error>(())
//! ```

use std::fmt::Debug;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};

use crate::error::{Error, Result, check};
use crate::real::Real;

/// Puts a column of ones before the columns of `x`.
pub fn with_intercept<F: Real>(x: &ArrayRef2<F>) -> Array2<F> {
    let mut design = Array2::ones((x.nrows(), x.ncols() + 1));
    design.slice_mut(s![.., 1..]).assign(x);
    design
}

/// The powers 1, x, x², … up to `degree`. Column 0 is an intercept.
///
/// # Errors
/// If an entry is not finite, a power overflows, or there would be too many columns.
pub fn polynomial<F: Real>(x: &ArrayRef1<F>, degree: usize) -> Result<Array2<F>> {
    check_size(x.len(), degree.saturating_add(1))?;
    check::data("x", x)?;
    let power = |(i, k): (usize, usize)| F::narrow(x[i].widen().powf(k as f64));
    let design = Array2::from_shape_fn((x.len(), degree + 1), power);
    if design.iter().all(|entry| entry.is_finite()) {
        Ok(design)
    } else {
        Err(Error::Overflow { what: "a power of x" })
    }
}

/// One bump exp(−½·((x − center)/width)²) for each centre.
///
/// # Errors
/// If an entry is not finite, the width is not positive, or there are no centres or too many.
pub fn radial<F: Real>(x: &ArrayRef1<F>, centers: &ArrayRef1<F>, width: F) -> Result<Array2<F>> {
    check_size(x.len(), centers.len())?;
    check::data("x", x)?;
    check::data("centers", centers)?;
    let width = check::POSITIVE.scalar("width", width)?;
    Ok(Array2::from_shape_fn((x.len(), centers.len()), |(i, k)| {
        let distance = (x[i].widen() - centers[k].widen()) / width;
        F::narrow((-0.5 * distance.powi(2)).exp())
    }))
}

fn check_size(rows: usize, columns: usize) -> Result<()> {
    check::coefficient_count(columns)?;
    check::allocation(rows, columns)
}

/// Indicator columns for a categorical variable. It keeps the levels, so that new rows get the
/// same columns as the rows that were fitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indicators<T> {
    levels: Vec<T>,
    /// How many leading levels have no column.
    omitted: usize,
}

impl<T: Ord + Clone + Debug> Indicators<T> {
    /// One column for each distinct value, in sorted order.
    pub fn new(values: &[T]) -> Self {
        let levels: std::collections::BTreeSet<&T> = values.iter().collect();
        Self { levels: levels.into_iter().cloned().collect(), omitted: 0 }
    }

    /// Leaves the first level without a column, as the baseline for a model with an intercept.
    #[must_use]
    pub fn without_first(self) -> Self {
        Self { omitted: self.levels.len().min(1), ..self }
    }

    /// The level of each column.
    pub fn levels(&self) -> &[T] {
        &self.levels[self.omitted..]
    }

    /// A row of zeros and ones for each value.
    ///
    /// # Errors
    /// If a value is not one of the levels, or there are too many levels.
    pub fn encode<F: Real>(&self, values: &[T]) -> Result<Array2<F>> {
        check_size(values.len(), self.levels().len().max(1))?;
        let mut columns = Array2::zeros((values.len(), self.levels().len()));
        for (row, value) in values.iter().enumerate() {
            let unknown = |_| Error::UnknownLevel { row, level: format!("{value:?}") };
            let level = self.levels.binary_search(value).map_err(unknown)?;
            if let Some(column) = level.checked_sub(self.omitted) {
                columns[[row, column]] = F::one();
            }
        }
        Ok(columns)
    }
}

/// The rows that [`drop_missing`] kept.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CompleteRows<F> {
    /// Their inputs.
    pub x: Array2<F>,
    /// Their outcomes.
    pub y: Array1<F>,
    /// Their indices among the original rows, for selecting weights or labels to match.
    pub kept: Vec<usize>,
    /// How many rows were dropped.
    pub dropped: usize,
}

/// Drops each row that has a NaN in `x` or `y`. Infinities are not missing values, and stay.
///
/// # Errors
/// If `y` does not have one entry for each row.
pub fn drop_missing<F: Real>(x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<CompleteRows<F>> {
    check::outcomes(x.nrows(), y.len())?;
    let complete = |&i: &usize| !y[i].is_nan() && !x.row(i).iter().any(|entry| entry.is_nan());
    let kept: Vec<usize> = (0..y.len()).filter(complete).collect();
    let dropped = y.len() - kept.len();
    Ok(CompleteRows { x: x.select(Axis(0), &kept), y: y.select(Axis(0), &kept), kept, dropped })
}
