//! The summary of the rows.

mod centered;
mod rank;
mod weights;

use ndarray::{ArrayRef1, ArrayRef2, Axis};

pub use centered::Scaling;
pub(crate) use centered::{Centered, Spectrum};
pub(crate) use rank::Flat;
pub use weights::Weights;

use crate::error::{Error, Place, Result, check};
use crate::linalg::{self, BadEntry, Factor, Rows};
use crate::names::Names;
use crate::real::Real;

/// All that any model here needs to know about the rows, in O(p²) memory.
///
/// It holds the triangular factor of `[X y]` and nothing about the prior, so it can be merged,
/// saved, and reused under any prior. One type serves `f32` and `f64` rows.
///
/// ```
/// use bayeslm::{Statistics, ndarray::array};
///
/// let mut first = Statistics::from_rows(&array![[1.0, 1.0], [1.0, 2.0]], &array![1.0, 3.0])?;
/// let second = Statistics::from_rows(&array![[1.0f32, 3.0]], &array![2.0])?;
/// first.merge(&second)?;
///
/// assert_eq!(first.rows(), 3.0);
/// assert!((first.ols()?.coefficients()[1] - 0.5).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    /// Its origin is zero unless `leads_with_ones`.
    pub(crate) factor: Factor,
    pub(crate) rows: f64,
    /// Σ ln w over the precision weights.
    pub(crate) ln_weights: f64,
    /// No row so far has had anything but 1 in column 0.
    pub(crate) leads_with_ones: bool,
    /// Some rows have been partly forgotten.
    pub(crate) discounted: bool,
    pub(crate) names: Names,
}

impl Statistics {
    /// The summary of no rows.
    ///
    /// # Errors
    /// [`Error::CoefficientCount`] unless there are 1 to 8,192 columns.
    pub fn new(columns: usize) -> Result<Self> {
        check::coefficient_count(columns)?;
        Ok(Self::empty(columns, Names::default()))
    }

    pub(crate) fn empty(columns: usize, names: Names) -> Self {
        let factor = Factor::empty(columns);
        Self { factor, rows: 0.0, ln_weights: 0.0, leads_with_ones: true, discounted: false, names }
    }

    /// The summary of `x` (n × p) and `y` (n).
    ///
    /// # Errors
    /// As [`new`](Self::new) and [`absorb`](Self::absorb).
    pub fn from_rows<F: Real>(x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Self> {
        Self::new(x.ncols())?.updated(x, y, None)
    }

    /// Names the columns, for tables and errors.
    ///
    /// # Errors
    /// If a name is repeated, or there is not one for each column.
    pub fn with_names(
        mut self,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        self.names = Names::for_columns(self.columns(), names)?;
        Ok(self)
    }

    /// Adds a batch of rows in O(np²).
    ///
    /// # Errors
    /// If the shapes disagree, or an entry is NaN, infinite or above 1e280 in size.
    pub fn absorb<F: Real>(&mut self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        *self = self.updated(x, y, None)?;
        Ok(())
    }

    /// Adds a batch of weighted rows.
    ///
    /// # Errors
    /// As [`absorb`](Self::absorb), and if a weight is negative or not finite.
    pub fn absorb_weighted<F: Real>(
        &mut self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<()> {
        *self = self.updated(x, y, Some(weights))?;
        Ok(())
    }

    pub(crate) fn updated<F: Real>(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
    ) -> Result<Self> {
        check::columns(self.columns(), x.ncols())?;
        check::outcomes(x.nrows(), y.len())?;
        let (count, ln_weights) = match weights {
            Some(weights) => weights.totals(y.len())?,
            None => (y.len() as f64, 0.0),
        };
        let rows =
            Rows { x: x.view(), y: y.view(), weights: weights.as_ref().map(Weights::values) };
        let mut next = self.clone();
        next.leads_with_ones = linalg::absorb(&mut next.factor, self.leads_with_ones, rows)
            .map_err(|BadEntry| self.names.locate(find_bad_entry(rows)))?;
        next.rows += count;
        next.ln_weights += ln_weights;
        next.finite()
    }

    /// Adds one row in O(p²), without allocating.
    ///
    /// # Errors
    /// As [`absorb`](Self::absorb).
    pub fn observe<F: Real>(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.check_row(row, y)?;
        with_row(row, y, |row| self.add_row(row));
        Ok(())
    }

    #[inline]
    pub(crate) fn check_row<F: Real>(&self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.check_input(row)?;
        check::datum(y.widen(), 1.0, || Place::new("y", &[]))
    }

    #[inline]
    pub(crate) fn check_input<F: Real>(&self, row: &ArrayRef1<F>) -> Result<()> {
        check::row("row", self.columns(), row).map_err(|error| self.names.locate(error))
    }

    /// Checks a matrix of inputs, to predict at or to step through.
    pub(crate) fn check_inputs<F: Real>(&self, x: &ArrayRef2<F>) -> Result<()> {
        check::columns(self.columns(), x.ncols())?;
        check::data("x", x).map_err(|error| self.names.locate(error))
    }

    pub(crate) fn check_rows<F: Real>(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<()> {
        check::outcomes(x.nrows(), y.len())?;
        self.check_inputs(x)?;
        check::data("y", y)
    }

    /// Adds a checked row `[x y]`, using up the slice.
    pub(crate) fn add_row(&mut self, row: &mut [f64]) {
        if self.leads_with_ones && row[0] != 1.0 {
            self.leads_with_ones = false;
            self.factor.clear_origin();
        } else if self.leads_with_ones && self.factor.r[[0, 0]] == 0.0 {
            self.factor.origin[1..].copy_from_slice(&row[1..]);
        }
        self.factor.add_row(row);
        if self.leads_with_ones {
            self.factor.recenter();
        }
        self.rows += 1.0;
    }

    /// Adds the rows behind another summary, in O(p³).
    ///
    /// # Errors
    /// If the two differ in their number of columns, or name them differently.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        check::size("columns in the statistics to merge", self.columns(), other.columns())?;
        let mut merged = Self {
            names: self.names.agree(&other.names)?,
            factor: self.factor.clone(),
            rows: self.rows + other.rows,
            ln_weights: self.ln_weights + other.ln_weights,
            leads_with_ones: self.leads_with_ones && other.leads_with_ones,
            discounted: self.discounted || other.discounted,
        };
        merged.factor.merge(&other.factor);
        if merged.leads_with_ones {
            merged.factor.recenter();
        } else {
            merged.factor.clear_origin();
        }
        *self = merged.finite()?;
        Ok(())
    }

    /// Multiplies the weight of every row so far, and so the row count, by `factor`.
    ///
    /// # Errors
    /// Unless 0 < `factor` ≤ 1.
    pub fn forget(&mut self, factor: f64) -> Result<()> {
        if check::DISCOUNT.scalar("factor", factor)? < 1.0 && self.rows > 0.0 {
            self.factor.shrink(factor.sqrt());
            self.rows *= factor;
            self.ln_weights *= factor;
            self.discounted = true;
        }
        Ok(())
    }

    /// The summary of the same rows with only these columns, in this order.
    ///
    /// The result has an intercept if this one has and `columns` starts with 0.
    ///
    /// # Errors
    /// If there is no column, or one is repeated or does not exist.
    pub fn select(&self, columns: &[usize]) -> Result<Self> {
        check::coefficient_count(columns.len())?;
        self.names.check_columns(self.columns(), columns)?;
        let mut source = self.factor.clone();
        if columns[0] != 0 {
            source.clear_origin();
        }
        let kept = [columns, &[self.columns()]].concat();
        Ok(Self {
            factor: Factor {
                r: linalg::triangularize(&source.r.select(Axis(1), &kept)),
                origin: kept.iter().map(|&j| source.origin[j]).collect(),
            },
            leads_with_ones: self.leads_with_ones && (columns[0] == 0 || self.rows == 0.0),
            names: self.names.select(columns),
            ..*self
        })
    }

    /// The number of rows. Frequency weights and forgetting make it fractional.
    pub fn rows(&self) -> f64 {
        self.rows
    }

    /// The number of columns of x, which is the number of coefficients.
    pub fn columns(&self) -> usize {
        self.factor.columns()
    }

    /// Whether there are rows, and column 0 was 1 in every one.
    pub fn has_intercept(&self) -> bool {
        self.leads_with_ones && self.factor.r[[0, 0]] > 0.0
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.all()
    }

    /// The index of the column with this name.
    ///
    /// # Errors
    /// [`Error::UnknownName`].
    pub fn position(&self, name: &str) -> Result<usize> {
        self.names.position(name)
    }

    fn finite(self) -> Result<Self> {
        let numbers = linalg::entries(&self.factor.r);
        check::representable("the summary of the rows", numbers)?;
        check::representable("the total weight", [&self.rows, &self.ln_weights])?;
        Ok(self)
    }
}

/// Lends `job` the row `[x y]` as `f64`.
#[inline]
pub(crate) fn with_row<F: Real, T>(x: &ArrayRef1<F>, y: F, job: impl FnOnce(&mut [f64]) -> T) -> T {
    linalg::with_scratch(x.len() + 1, |row| {
        ndarray::aview_mut1(&mut row[..x.len()]).zip_mut_with(x, |entry, x| *entry = x.widen());
        row[x.len()] = y.widen();
        job(row)
    })
}

/// Looks for the entry that the kernels refused. They only know that there is one.
fn find_bad_entry<F: Real>(Rows { x, y, weights }: Rows<'_, F>) -> Error {
    let search = (0..y.len()).try_for_each(|i| {
        let root = weights.map_or(1.0, |weights| weights[i].widen().sqrt());
        for (j, entry) in x.row(i).iter().enumerate() {
            check::datum(entry.widen(), root, || Place::new("x", &[i, j]))?;
        }
        check::datum(y[i].widen(), root, || Place::new("y", &[i]))
    });
    search.err().unwrap_or(Error::Overflow { what: "the summary of the rows" })
}
