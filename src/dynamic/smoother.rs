//! A random walk's coefficients with hindsight.
//!
//! A walk looks the same backwards, so a second filter starts flat at the end and runs back. In each
//! period the two triangles hold the rows up to it and the rows after it, and stacking them gives the
//! posterior from all the rows. As in the filter, no covariance is formed or subtracted from.
//! This is the two-filter smoother of Fraser and Potter (1969).

use ndarray::{ArrayRef1, ArrayRef2};

use super::filter::{Filter, FilterContext};
use super::path::{Path, marginals_of};
use super::periods::{Dynamic, Periods};
use super::random_walk::RandomWalk;
use super::rolling::Period;
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::numerics::marginal::{Marginal, blend};
use crate::real::Real;
use crate::statistics::{RowWeight, Tally, Weights, with_row};

impl<F: Real> RandomWalk<F> {
    /// The coefficients in each of these periods, given all of them and any rows before. A NaN in
    /// `y` is a period to skip, which has an answer too. The model itself stays as it is.
    ///
    /// A learned noise and drift are integrated over. Under a noise discount, what a row says about σ
    /// fades with its distance in either direction.
    ///
    /// ```
    /// use bayeslm::dynamic::{Drift, RandomWalk};
    /// use bayeslm::{Likelihood, Prior, ndarray::{Array2, array}};
    ///
    /// let drift = Drift::from_sd(&array![1.0f64])?;
    /// let model = RandomWalk::new(Prior::flat(1)?, Likelihood::known_sd(1.0)?, drift)?;
    /// let level = model.smooth(&Array2::ones((2, 1)), &array![0.0, 3.0])?.coefficient(0)?;
    ///
    /// assert!((level[0].mean() - 1.0).abs() < 1e-14);
    /// assert!((level[0].variance() - 2.0 / 3.0).abs() < 1e-14);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`absorb`](Self::absorb), and if the posterior is improper after all the rows.
    pub fn smooth(&self, x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Result<Path<F>> {
        self.smooth_through(&Periods::new(self.template(), x, y, None)?)
    }

    /// As [`smooth`](Self::smooth), with weighted rows.
    ///
    /// # Errors
    /// As [`absorb_weighted`](Self::absorb_weighted), and if the posterior is improper.
    pub fn smooth_weighted(
        &self,
        x: &ArrayRef2<F>,
        y: &ArrayRef1<F>,
        weights: Weights<'_, F>,
    ) -> Result<Path<F>> {
        self.smooth_through(&Periods::new(self.template(), x, y, Some(weights))?)
    }

    fn smooth_through(&self, periods: &Periods<F>) -> Result<Path<F>> {
        let mut end = self.clone();
        let count = periods.y.len();
        check::allocation(count, (periods.x.ncols() + 1).pow(2))?;
        end.absorb_weighted(&periods.x, &periods.y, periods.weights(..))?;
        let period = |t: usize| {
            let RowWeight { precision, count } = periods.weights(..).at(t);
            let row = with_row(&periods.x.row(t), periods.y[t], |row| Box::from(&*row));
            Period { row, tally: Tally::of::<F>(precision, count) }
        };
        let rows: Vec<Period> = (0..count).map(period).collect();
        let context = FilterContext { discount: Some(self.noise_discount), ..end.context() };
        let starts = self.bank.each(&end.weights()?, |filter| Ok(filter.clone()))?;
        let parts = linalg::map(starts, |(weight, start)| {
            Ok((weight, smooth(start, self.started, &rows, &context)?))
        });
        let parts: Vec<_> = parts.into_iter().collect::<Result<_>>()?;
        let answer = |t: usize| {
            let of_part =
                |j| parts.iter().map(move |(weight, part)| (*weight, Marginal::clone(&part[t][j])));
            Ok((0..=periods.x.ncols()).map(|j| blend(of_part(j))).collect())
        };
        Path::new(self.template().headings(), (0..count).map(answer))
    }
}

/// Each period's marginals for one size of drift.
fn smooth(
    mut forward: Filter,
    started: bool,
    rows: &[Period],
    context: &FilterContext<'_>,
) -> Result<Vec<Vec<Marginal<f64>>>> {
    let columns = forward.state.columns();
    let mut earlier = Vec::with_capacity(rows.len());
    for (t, Period { row, tally }) in rows.iter().enumerate() {
        if started || t > 0 {
            forward = forward.advanced(context)?;
        }
        forward.add_row(row, *tally)?;
        earlier.push((forward.state.clone(), forward.residual_rows));
    }
    // The later rows fit as many directions again, which are rows for σ once the two agree on them.
    let mut backward =
        Filter { state: Factor::empty(columns), residual_rows: -(columns as f64), ..forward };
    let mut marginals = Vec::with_capacity(rows.len());
    for (Period { row, tally }, (mut state, residual_rows)) in rows.iter().zip(earlier).rev() {
        linalg::stack(&mut state.r, &backward.state.r);
        let residual_rows = residual_rows + backward.residual_rows + columns as f64;
        let both = Filter { state, residual_rows, ..backward.clone() };
        marginals.push(marginals_of(&both.belief(context)?)?);
        backward.add_row(row, *tally)?;
        backward = backward.advanced(context)?;
    }
    marginals.reverse();
    Ok(marginals)
}
