//! Many outcomes on one design, which is factored once.
//!
//! With the whitened rows U = XR⁻¹, an outcome's column of the triangle is Uᵀy and the norm of what
//! is left. A fit to a few of the rows is taken off first, so that the sums are of residuals and
//! little cancels in them. The rows V that an outcome lacks leave it the triangle chol(I − VᵀV)·R.
//! Wherever either step would cost over a digit, the outcome is summarised by itself.

use foldhash::HashMap;
use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, ArrayView2, Axis, aview1, s};

use super::{Statistics, Tally, Weights};
use crate::error::{Place, Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::{Factor, Frame, Outcomes, Residuals};
use crate::real::Real;

/// A difference may be this many times smaller than its terms.
const MAX_CANCELLATION: f64 = 16.0;

/// Readings of the outcomes, each of which starts from the fits of the one before.
const MAX_READINGS: usize = 3;

/// Sums of squares in this range are far from overflow and underflow, also after cancellation.
const SAFE_SQUARES: std::ops::Range<f64> = 1e-200..1e200;

/// The first fit takes this many rows for each column, and this many more. That is enough for its
/// residuals to be within a few percent of least squares'.
const PILOT_ROWS_PER_COLUMN: usize = 16;
const PILOT_EXTRA_ROWS: usize = 64;

/// A ridge of this relative size leaves at 0 whatever those rows do not see, such as a rare indicator.
const PILOT_RIDGE: f64 = 1e-9;

impl Statistics {
    /// One summary for each column of `ys`, in O(np² + npk).
    ///
    /// NaN in `ys` is a missing outcome, whose row is left out of that summary alone, in O(p²).
    ///
    /// ```
    /// use bayeslm::{Statistics, features, ndarray::array};
    ///
    /// let x = features::with_intercept(&array![[1.0], [2.0], [3.0], [4.0]]);
    /// let ys = array![[1.0, 2.0], [3.0, f64::NAN], [2.0, 6.0], [5.0, 8.0]];
    /// let each = Statistics::from_responses(&x, &ys)?;
    ///
    /// assert!((each[0].ols()?.coefficients()[1] - 1.1).abs() < 1e-14);
    /// assert_eq!(each[1].rows(), 3.0);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`from_rows`](Self::from_rows), and if the summaries would hold over 2²⁸ numbers.
    pub fn from_responses<F: Real>(x: &ArrayRef2<F>, ys: &ArrayRef2<F>) -> Result<Vec<Self>> {
        Self::new(x.ncols())?.with_each_response(x.view(), ys.view(), None)
    }

    /// The same with weights, which are positive. This summary is empty, and gives the names.
    pub(crate) fn with_each_response<'a, F: Real>(
        &self,
        x: ArrayView2<'a, F>,
        ys: ArrayView2<'a, F>,
        weights: Option<Weights<'a, F>>,
    ) -> Result<Vec<Self>> {
        check::size("rows of ys, one for each row of x", x.nrows(), ys.nrows())?;
        check::allocation(ys.ncols(), (x.ncols() + 1).pow(2))?;
        let design = self.updated(&x, &Array1::from_elem(x.nrows(), F::zero()), weights)?;
        let roots: Option<Vec<f64>> = weights
            .map(|weights| weights.values().iter().map(|weight| weight.widen().sqrt()).collect());
        let rows = Outcomes { x: x.view(), ys: ys.view(), roots: roots.as_deref() };
        let shared = match CommonDesign::new(design, x, weights) {
            Some(common) => common.summarize(rows),
            None => vec![None; ys.ncols()],
        };
        let summary = |(k, shared): (usize, Option<Self>)| match shared {
            Some(summary) => Ok(summary),
            None => self.with_whole_rows(x, ys.column(k), k, weights),
        };
        linalg::map(shared.into_iter().enumerate(), summary).into_iter().collect()
    }

    fn with_whole_rows<F: Real>(
        &self,
        x: ArrayView2<'_, F>,
        y: ArrayView1<'_, F>,
        outcome: usize,
        weights: Option<Weights<'_, F>>,
    ) -> Result<Self> {
        let y = y.to_owned();
        let place = |i| Place::new("ys", &[i, outcome]);
        let whole: Vec<usize> = (0..y.len()).filter(|&i| !y[i].is_nan()).collect();
        for &i in &whole {
            check::datum(y[i].widen(), 1.0, || place(i))?;
        }
        self.updated_at(&x, &y, weights, &whole)
    }
}

/// What the outcomes have in common.
struct CommonDesign<'a, F> {
    /// The summary of x, with an outcome of zeros.
    design: Statistics,
    /// R̃: its factor, with a row added for each column that depends on those before it. Such a row
    /// only picks one of the least-squares fits.
    whitener: Factor,
    /// RR̃⁻¹, unless the two are the same.
    rotation: Option<Array2<f64>>,
    x: ArrayView2<'a, F>,
    weights: Option<Weights<'a, F>>,
}

/// The rows that some outcomes have.
struct ObservedRows {
    /// The triangle of their whitened rows.
    root: Array2<f64>,
    /// Their summary with an outcome of zeros, and what turns a fit into its last column.
    design: Statistics,
    to_column: Array2<f64>,
}

impl<'a, F: Real> CommonDesign<'a, F> {
    fn new(
        design: Statistics,
        x: ArrayView2<'a, F>,
        weights: Option<Weights<'a, F>>,
    ) -> Option<Self> {
        if design.outsized_rows() > 0 || x.nrows() <= x.ncols() {
            return None;
        }
        let mut completed = design.clone();
        let columns = x.ncols();
        let whitener = &mut completed.sums.factor;
        let factor = &design.sums.factor;
        let levels = design.rounding_levels(factor);
        let norms = factor.column_norms();
        let sizes = factor.with_offsets(&norms);
        for j in 0..columns {
            if whitener.r[[j, j]] <= levels[j] {
                let mut row = Array2::zeros((1, columns + 1));
                row[[0, j]] = if sizes[j] > 0.0 { sizes[j] } else { 1.0 };
                linalg::stack(&mut whitener.r, &row);
            }
        }
        let whitener = whitener.clone();
        completed.check_full_rank().ok()?;
        let rotation = (whitener.r != factor.r).then(|| {
            let unshifted = Factor { frame: Frame::identity(columns), ..whitener.clone() };
            linalg::whiten(&unshifted, factor.design())
        });
        Some(Self { design, whitener, rotation, x, weights })
    }

    fn summarize(&self, rows: Outcomes<'_, F>) -> Vec<Option<Statistics>> {
        let (origins, mut fits) = self.pilot(rows);
        let mut found = linalg::residuals(&self.whitener, rows, &origins, &fits);
        let (patterns, pattern_of) = distinct(&found.missing);
        let present = linalg::map(patterns, |missing| self.without(missing));
        let of = |k: usize| present[pattern_of[k]].as_ref();
        let mut norms = vec![None; fits.nrows()];
        for reading in 1..=MAX_READINGS {
            let mut inexact = 0;
            for (k, norm) in norms.iter_mut().enumerate() {
                let Some(present) = of(k) else { continue };
                let squares = found.squares[k];
                let left = correct(&mut fits, k, &found, &present.root);
                let is_in_range = SAFE_SQUARES.contains(&squares);
                *norm = (is_in_range && squares <= MAX_CANCELLATION * left).then(|| left.sqrt());
                inexact += usize::from(is_in_range && norm.is_none());
            }
            // A few are quicker by themselves than all are once more.
            if reading == MAX_READINGS || inexact * fits.ncols() <= fits.nrows() {
                break;
            }
            found = linalg::residuals(&self.whitener, rows, &origins, &fits);
        }
        let summary = |k: usize| {
            let ObservedRows { design, to_column, .. } = of(k)?;
            let norm = norms[k]?;
            let mut own = design.clone();
            let Factor { r, frame, .. } = &mut own.sums.factor;
            r.slice_mut(s![..-1, -1]).assign(&to_column.dot(&fits.row(k)));
            let outcome = fits.ncols();
            r[[outcome, outcome]] = norm;
            frame.origin[outcome] = origins[k];
            Some(own)
        };
        (0..fits.nrows()).map(summary).collect()
    }

    /// Each outcome's origin, and its fit to evenly spaced rows.
    fn pilot(&self, Outcomes { x, ys, roots }: Outcomes<'_, F>) -> (Vec<f64>, Array2<f64>) {
        let columns = x.ncols();
        let step = (x.nrows() / (PILOT_ROWS_PER_COLUMN * columns + PILOT_EXTRA_ROWS)).max(1);
        let roots: Option<Vec<f64>> =
            roots.map(|roots| roots.iter().copied().step_by(step).collect());
        let some = s![..;step, ..];
        let rows = Outcomes { x: x.slice(some), ys: ys.slice(some), roots: roots.as_deref() };
        let origin = |y| if self.design.has_intercept() { median(y) } else { 0.0 };
        let origins: Vec<f64> = rows.ys.columns().into_iter().map(origin).collect();
        let mut fits = Array2::zeros((ys.ncols(), columns));
        let found = linalg::residuals(&self.whitener, rows, &origins, &fits);
        let u = self.whitened(&(0..x.nrows()).step_by(step).collect::<Vec<_>>());
        let ridge = Array2::<f64>::eye(columns) * (PILOT_RIDGE / step as f64);
        let all = linalg::cross_products(&u) + ridge;
        let (patterns, pattern_of) = distinct(&found.missing);
        let triangles = linalg::map(patterns, |missing| {
            triangle_of(&all - linalg::cross_products(&linalg::gather(u.view(), missing)))
        });
        for (k, pattern) in pattern_of.into_iter().enumerate() {
            if let Some(root) = &triangles[pattern] {
                correct(&mut fits, k, &found, root);
            }
        }
        (origins, fits)
    }

    /// These rows of U.
    fn whitened(&self, rows: &[usize]) -> Array2<f64> {
        let mut u = linalg::whiten(&self.whitener, linalg::gather(self.x, rows).view());
        if let Some(weights) = &self.weights {
            let roots = weights.values().select(Axis(0), rows).mapv(|weight| weight.widen().sqrt());
            u *= &roots.insert_axis(Axis(1));
        }
        u
    }

    /// All rows but these, unless these hold most of some direction or hide an intercept.
    fn without(&self, missing: &[usize]) -> Option<ObservedRows> {
        let count = self.x.nrows();
        let identity = Array2::<f64>::eye(self.x.ncols());
        if missing.is_empty() {
            let to_column = self.rotation.clone().unwrap_or_else(|| identity.clone());
            return Some(ObservedRows { root: identity, design: self.design.clone(), to_column });
        }
        let kept = || (0..count).filter(|i| missing.binary_search(i).is_err());
        let is_intercept = |column: ArrayView1<'_, F>| {
            let first = kept().next().map_or(F::zero(), |i| column[i]);
            !first.is_zero() && kept().all(|i| column[i] == first)
        };
        if 2 * missing.len() > count
            || !self.design.has_intercept() && self.x.columns().into_iter().any(is_intercept)
        {
            return None;
        }
        let lost = self.whitened(missing);
        let products = &identity - linalg::cross_products(&lost);
        // This has a triangle only if every direction keeps enough of its weight.
        triangle_of(&products - &identity / MAX_CANCELLATION)?;
        let root = triangle_of(products)?;
        let (shrunk, to_column) = match &self.rotation {
            None => (root.clone(), root.clone()),
            Some(rotation) => {
                let lost = linalg::row_major(&lost.dot(&rotation.t()));
                let shrunk = triangle_of(identity - linalg::cross_products(&lost))?;
                let to_column = shrunk.dot(rotation);
                (shrunk, to_column)
            }
        };
        let mut design = self.design.clone();
        let triangle = shrunk.dot(&self.design.sums.factor.design());
        design.sums.factor.r.slice_mut(s![..-1, ..-1]).assign(&triangle);
        let tally = match self.weights {
            Some(weights) => weights.tally_of(kept()),
            None => Tally::of::<F>(1.0, (count - missing.len()) as f64),
        };
        design.tally = Tally { single_precision: design.tally.single_precision, ..tally };
        Some(ObservedRows { root, design, to_column })
    }
}

fn triangle_of(products: Array2<f64>) -> Option<Array2<f64>> {
    linalg::cholesky(linalg::row_major(&products))
}

/// Moves an outcome's fit to that of least squares, and returns the sum of squares that is left.
fn correct(fits: &mut Array2<f64>, outcome: usize, found: &Residuals, root: &Array2<f64>) -> f64 {
    let mut step = found.products.row(outcome).to_vec();
    linalg::solve_transposed(root, &mut step);
    let explained = linalg::sum_of_squares(&step);
    linalg::solve_triangular(root, &mut step);
    fits.row_mut(outcome).scaled_add(1.0, &aview1(&step));
    found.squares[outcome] - explained
}

/// The distinct lists, and which of them each one is.
fn distinct(lists: &[Vec<usize>]) -> (Vec<&[usize]>, Vec<usize>) {
    let mut found = Vec::new();
    let mut known = HashMap::default();
    let mut index = |list| {
        *known.entry(list).or_insert_with(|| {
            found.push(list);
            found.len() - 1
        })
    };
    let indices = lists.iter().map(|list| index(&list[..])).collect();
    (found, indices)
}

/// An origin that one wild value cannot move.
fn median<F: Real>(y: ArrayView1<'_, F>) -> f64 {
    let mut finite: Vec<f64> = y.iter().map(|y| y.widen()).filter(|y| y.is_finite()).collect();
    let middle = finite.len() / 2;
    if finite.is_empty() {
        return 0.0;
    }
    let (_, median, _) = finite.select_nth_unstable_by(middle, f64::total_cmp);
    *median
}
