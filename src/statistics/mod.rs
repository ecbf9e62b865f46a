//! The summary of the rows.
//!
//! With normal errors, the rows enter the likelihood only through their number and ‖y − Xβ‖. For the
//! triangle R of a QR factorisation of `[X y]`, that norm is ‖R·(β, −1)‖. So R and the count stand
//! for the rows, and unlike XᵀX, R keeps all their digits (Golub and Van Loan 2013, section 5.3).

mod centered;
mod geometry;
mod lazy;
pub(crate) mod ols;
mod rank;
mod responses;
mod sums;
mod tally;
mod weights;

pub use centered::Scaling;
pub(crate) use centered::{Centered, Spectrum};
use ndarray::{Array2, ArrayRef1, ArrayRef2, Axis, aview1};
pub(crate) use rank::Flat;
#[cfg(feature = "serde")]
pub(crate) use sums::HeldRow;
pub(crate) use sums::Sums;
pub(crate) use tally::Tally;
pub use weights::Weights;
pub(crate) use weights::{BothWeights, RowWeight};

use self::lazy::LazySums;
use crate::data::names::Names;
use crate::error::{Error, Place, Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::{BadEntry, Constant, Earlier, Factor, Frame, RowViews};
use crate::real::Real;

/// Rows that no other has followed are forgotten no further than this, in the root of their
/// weight, so that an idle model's answers grow vague and never fail.
const MIN_SCALE: f64 = 1e-150;

/// All that a model with normal errors needs to know about the rows, in O(p²) memory.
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
    sums: LazySums,
    tally: Tally,
    unit_errors: rank::UnitErrors,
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

    /// The summary of no rows, with these names.
    pub(crate) fn of_columns(names: &[String]) -> Result<Self> {
        Self::new(names.len())?.with_names(names)
    }

    pub(crate) fn empty(columns: usize, names: Names) -> Self {
        Self::from_parts(Sums::empty(columns), Tally::default(), names)
    }

    pub(crate) fn from_parts(sums: Sums, tally: Tally, names: Names) -> Self {
        Self { sums: LazySums::Closed(sums), tally, unit_errors: Default::default(), names }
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
    pub fn with_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names = Names::for_columns(self.columns(), names)?;
        Ok(self.named(names))
    }

    pub(crate) fn named(mut self, names: Names) -> Self {
        // A kept error would use the old names.
        if matches!(self.unit_errors.0.get(), Some(Err(_))) {
            self.unit_errors.0.take();
        }
        Self { names, ..self }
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
        let tally = match weights {
            Some(weights) => weights.tally(y.len())?,
            None => Tally::of::<F>(1.0, y.len() as f64),
        };
        let weights = weights.as_ref().map(Weights::values);
        self.with_rows(RowViews { x: x.view(), y: y.view(), weights }, tally)
    }

    /// As [`updated`](Self::updated), with only the rows at these indices, which differ.
    pub(crate) fn updated_at<F: Real>(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Option<Weights<'_, F>>,
        rows: &[usize],
    ) -> Result<Self> {
        if rows.len() == y.len() {
            return self.updated(x, y, weights);
        }
        let values = weights.map(|weights| weights.values().select(Axis(0), rows));
        let weights = weights.zip(values.as_ref()).map(|(kind, values)| kind.like(values.view()));
        self.updated(&linalg::gather(x.view(), rows), &y.select(Axis(0), rows), weights)
    }

    /// The memory that it holds besides its own size.
    #[cfg(feature = "datafusion")]
    pub(crate) fn heap_bytes(&self) -> usize {
        self.sums.heap_bytes() + self.names.heap_bytes()
    }

    /// Takes from the count the rows that were used up by effects swept out of them.
    pub(crate) fn spend_rows(&mut self, count: usize) -> Result<()> {
        if self.tally.rows <= count as f64 {
            return Err(Error::too_few_rows(self.tally.rows, "so many effects"));
        }
        self.tally.rows -= count as f64;
        Ok(())
    }

    /// Says that some rows were `f32` before they were widened.
    pub(crate) fn mark_single_precision(&mut self) {
        self.tally.single_precision = true;
        self.unit_errors = Default::default();
    }

    /// The summary of other rows with the same columns.
    pub(crate) fn of_other_rows<F: Real>(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<Self> {
        self.emptied().updated(x, y, Some(weights))
    }

    /// The same columns with no rows.
    pub(crate) fn emptied(&self) -> Self {
        Self::empty(self.columns(), self.names.clone())
    }

    /// These rows and some more, whose shapes and weights have been checked.
    pub(crate) fn with_rows<F: Real>(
        &self,
        rows: RowViews<'_, F>,
        mut tally: Tally,
    ) -> Result<Self> {
        let sums = self
            .sums
            .absorbed(rows, self.rows())
            .map_err(|BadEntry| self.names.locate(find_bad_entry(rows)))?;
        tally.add(self.tally);
        Self { sums, tally, unit_errors: Default::default(), names: self.names.clone() }.finite()
    }

    /// Adds one row in O(p²), without allocating.
    ///
    /// # Errors
    /// As [`absorb`](Self::absorb).
    pub fn observe<F: Real>(&mut self, row: &ArrayRef1<F>, y: F) -> Result<()> {
        self.check_row(row, y)?;
        with_row(row, y, |row| self.add_row(row, Tally::of::<F>(1.0, 1.0)));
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

    /// Checks a row and its precision weight, and counts it.
    #[inline]
    pub(crate) fn check_weighted_row<F: Real>(
        &self,
        row: &ArrayRef1<F>,
        y: F,
        precision: F,
    ) -> Result<Tally> {
        self.check_row(row, y)?;
        let precision = check::NON_NEGATIVE.scalar("precision", precision)?;
        if precision > 1.0 {
            let largest =
                row.fold(y.widen().abs(), |largest, entry| entry.widen().abs().max(largest));
            check::datum(largest, precision.sqrt(), || Place::new("the row's largest entry", &[]))?;
        }
        Ok(if precision > 0.0 { Tally::of::<F>(precision, 1.0) } else { Tally::default() })
    }

    /// Checks rows that are to be added one at a time.
    pub(crate) fn check_weighted_rows<F: Real>(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<()> {
        self.check_rows(x, y)?;
        weights.tally(y.len())?;
        check_entries(RowViews { x: x.view(), y: y.view(), weights: Some(weights.values()) })
            .map_err(|error| self.names.locate(error))
    }

    /// Adds a checked row `[x y]` of the weight that `tally` has, using up the slice.
    #[inline]
    pub(crate) fn add_row(&mut self, row: &mut [f64], tally: Tally) {
        if tally.weight > 0.0 {
            self.sums.add_row(row, tally.weight.sqrt());
            self.tally.add(tally);
            self.unit_errors.0.take();
        }
    }

    /// Adds the rows behind another summary, in O(p³).
    ///
    /// # Errors
    /// If the two differ in their number of columns, or name them differently.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        check::size("columns in the statistics to merge", self.columns(), other.columns())?;
        let names = self.names.agree(&other.names)?;
        let mut tally = self.tally;
        tally.add(other.tally);
        *self = Self::from_parts(self.sums.merged(&other.sums), tally, names).finite()?;
        Ok(())
    }

    /// Multiplies the weight of every row so far, and so the row count, by `factor`, in O(1).
    ///
    /// # Errors
    /// Unless 0 < `factor` ≤ 1.
    pub fn forget(&mut self, factor: f64) -> Result<()> {
        self.fade(check::DISCOUNT.scalar("factor", factor)?);
        Ok(())
    }

    /// Forgets by a checked factor, and returns what the rows were multiplied by.
    pub(crate) fn fade(&mut self, factor: f64) -> f64 {
        if factor == 1.0 || self.tally.rows == 0.0 {
            return 1.0;
        }
        let smallest = (MIN_SCALE / self.sums.factor.scale).powi(2);
        let factor = factor.max(smallest).min(1.0);
        self.sums.shrink(factor.sqrt());
        self.tally.forget(factor);
        self.unit_errors.0.take();
        factor.sqrt()
    }

    /// The summary of the same rows with only these columns, in this order.
    ///
    /// # Errors
    /// If there is no column, or one is repeated or does not exist.
    pub fn select(&self, columns: &[usize]) -> Result<Self> {
        check::coefficient_count(columns.len())?;
        self.names.check_columns(self.columns(), columns)?;
        let kept: Vec<Earlier> = columns.iter().copied().map(Earlier::Column).collect();
        let selected = self.recoded(&kept).expect("no column is a difference");
        Ok(selected.named(self.names.select(columns)))
    }

    /// The summary of the same rows in other columns, with no names. `None` if it would lose digits.
    pub(crate) fn recoded(&self, columns: &[Earlier]) -> Option<Self> {
        Some(Self::from_parts(self.sums.recoded(columns)?, self.tally, Names::default()))
    }

    /// The summary of the same rows in the columns `[X y]`·map, with no names.
    pub(crate) fn combined(&self, map: &Array2<f64>) -> Self {
        let tally = Tally { single_precision: false, ..self.tally };
        Self::from_parts(self.sums.combined(map), tally, Names::default())
    }

    /// The number of rows. Frequency weights and forgetting make it fractional.
    pub fn rows(&self) -> f64 {
        self.tally.rows
    }

    /// The number of columns of x, which is the number of coefficients.
    pub fn columns(&self) -> usize {
        self.sums.columns()
    }

    /// Whether there is an [`intercept`](Self::intercept).
    pub fn has_intercept(&self) -> bool {
        self.intercept().is_some()
    }

    /// The column that has had one value, other than 0, in every row so far.
    ///
    /// Of several, it is the first column of ones, or else the first. A single row shows nothing
    /// about what is constant, so there only a 1 counts.
    pub fn intercept(&self) -> Option<usize> {
        let Constant { column, value } = self.sums.intercept()?;
        let has_rows = self.lead_norm() > 0.0;
        let is_shown = value == 1.0 || self.rows() != 1.0;
        (has_rows && is_shown).then_some(column)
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

    /// What tables and figures call the columns.
    pub(crate) fn headings(&self) -> Vec<String> {
        (0..self.columns()).map(|j| self.names.heading(j)).collect()
    }

    #[inline]
    pub(crate) fn tally(&self) -> Tally {
        self.tally
    }

    #[cfg(feature = "serde")]
    pub(crate) fn sums(&self) -> &Sums {
        &self.sums
    }

    /// The rows left to the noise once this many directions have been fitted.
    #[inline]
    pub(crate) fn residual_rows(&self, directions: usize) -> f64 {
        self.tally.rows - self.tally.cost_of_direction() * directions as f64
    }

    /// The terms in which the rows are held.
    #[inline]
    pub(crate) fn frame(&self) -> &Frame {
        &self.sums.factor.frame
    }

    /// The norm of the frame's first column.
    #[inline]
    pub(crate) fn lead_norm(&self) -> f64 {
        self.sums.factor.lead_norm()
    }

    /// How many rows are so large that a factor to solve with has to be arranged for them.
    #[inline]
    pub(crate) fn outsized_rows(&self) -> usize {
        self.sums.outsized.len()
    }

    /// A factor of the rows to solve with: about their origin, or about 0.
    pub(crate) fn factor(&self, keep_origin: bool) -> Factor {
        self.sums.pivoted(keep_origin)
    }

    /// A square matrix with the cross-products of `[X y]`.
    pub(crate) fn root(&self) -> Array2<f64> {
        self.sums.folded().unshifted()
    }

    /// Roughly, the norms of least squares' residuals and of y about its mean.
    pub(crate) fn residual_and_response_norms(&self) -> (f64, f64) {
        let factor = &self.sums.factor;
        (factor.residual_norm(), factor.scale * linalg::norm(factor.r.column(self.columns())))
    }

    /// ‖y − Xβ‖
    pub(crate) fn residual_norm_at(&self, coefficients: &[f64]) -> f64 {
        let factor = self.factor(true);
        let mut shifted = [coefficients, &[-1.0]].concat();
        factor.frame.shift_coefficients(&mut shifted[..coefficients.len()]);
        linalg::norm(&factor.r.dot(&aview1(&shifted)))
    }

    fn finite(self) -> Result<Self> {
        if let LazySums::Closed(sums) = &self.sums {
            check::representable("the summary of the rows", linalg::entries(&sums.factor.r))?;
        }
        check::representable("the total weight", [&self.tally.rows, &self.tally.weight])?;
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
fn find_bad_entry<F: Real>(rows: RowViews<'_, F>) -> Error {
    check_entries(rows).err().unwrap_or(Error::Overflow { what: "the summary of the rows" })
}

fn check_entries<F: Real>(RowViews { x, y, weights }: RowViews<'_, F>) -> Result<()> {
    for i in 0..y.len() {
        let root = weights.map_or(1.0, |weights| weights[i].widen().sqrt());
        for (j, entry) in x.row(i).iter().enumerate() {
            check::datum(entry.widen(), root, || Place::new("x", &[i, j]))?;
        }
        check::datum(y[i].widen(), root, || Place::new("y", &[i]))?;
    }
    Ok(())
}
