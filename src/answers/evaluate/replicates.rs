//! Posterior predictive checks: outcomes as the model would have made them.

use std::fmt;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, ArrayView1, Axis};

use crate::answers::report::text::significant;
use crate::error::{Result, check};
use crate::inference::fitted::{Fitted, fixed_rng};
use crate::numerics::marginal::sorted_quantile;
use crate::statistics::Weights;

/// The outcomes, and copies of them drawn from the fitted model. It prints the usual checks.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Replicates {
    /// The outcomes. A row of frequency weight w is there w times, to the nearest whole number.
    pub observed: Array1<f64>,
    /// One copy a row, each from its own draw of the parameters.
    pub replicated: Array2<f64>,
}

/// One feature of the outcomes, against the same feature of their copies.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PredictiveCheck {
    /// Its value in the outcomes.
    pub observed: f64,
    /// The middle 95% of its values in the copies.
    pub interval: (f64, f64),
    /// The share of copies in which it is at least as large. Near 0 or 1, the model misses it.
    pub p_value: f64,
}

/// Draws `count` seeded copies of the outcomes at these rows.
///
/// # Errors
/// If the rows are bad or there are none, the fit cannot be drawn from, or the copies would hold
/// more than 2²⁸ numbers.
pub fn replicate(
    fit: &dyn Fitted,
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    weights: Option<Weights<'_, f64>>,
    count: usize,
) -> Result<Replicates> {
    replicate_about(fit, (x, y, weights), &Array1::zeros(y.len()), count)
}

/// The same, with an offset added to each outcome and its copies.
pub(crate) fn replicate_about(
    fit: &dyn Fitted,
    (x, y, weights): (&ArrayRef2<f64>, &ArrayRef1<f64>, Option<Weights<'_, f64>>),
    offsets: &Array1<f64>,
    count: usize,
) -> Result<Replicates> {
    check::outcomes(x.nrows(), y.len())?;
    check::data("y", y)?;
    check::at_least_one("count", count)?;
    weights.iter().try_for_each(|weights| weights.tally(y.len()).map(drop))?;
    let weight = |i: usize| Weights::of_row(weights, i);
    check::allocation((0..y.len()).map(|i| weight(i).1.round()).sum::<f64>() as usize, count)?;
    let rows: Vec<usize> =
        (0..y.len()).flat_map(|i| std::iter::repeat_n(i, weight(i).1.round() as usize)).collect();
    check::at_least_one("rows", rows.len())?;
    let (fitted, mut rng) = (fit.predict(x)?.mean() + offsets, fixed_rng());
    let draws = fit.draw(&mut rng, count)?;
    check::size("draws, as asked for", count, draws.noise_sds.len())?;
    let mut replicated = (&draws.coefficients - fit.mean()?).dot(&x.select(Axis(0), &rows).t());
    for (mut copies, &i) in replicated.columns_mut().into_iter().zip(&rows) {
        let scales = draws.law.scales_at(draws.noise_sds.view(), x.row(i)) / weight(i).0.sqrt();
        copies.indexed_iter_mut().for_each(|(s, copy)| {
            *copy += fitted[i] + scales[s] * draws.law.draw_standard(s, &mut rng)
        });
    }
    Ok(Replicates { observed: (offsets + &y.view()).select(Axis(0), &rows), replicated })
}

impl Replicates {
    /// Checks any feature of the outcomes, such as their share of zeros.
    pub fn check(&self, feature: impl Fn(ArrayView1<'_, f64>) -> f64) -> PredictiveCheck {
        let (observed, mut copies) = (
            feature(self.observed.view()),
            self.replicated.rows().into_iter().map(&feature).collect::<Vec<_>>(),
        );
        copies.sort_by(f64::total_cmp);
        let p_value =
            copies.iter().filter(|&&copy| copy >= observed).count() as f64 / copies.len() as f64;
        PredictiveCheck {
            observed,
            interval: (sorted_quantile(&copies, 0.025), sorted_quantile(&copies, 0.975)),
            p_value,
        }
    }
}

impl fmt::Display for Replicates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = |y: ArrayView1<'_, f64>, order| {
            ((&y - y.sum() / y.len() as f64) / y.std(0.0).max(f64::MIN_POSITIVE)).powi(order).sum()
                / y.len() as f64
        };
        write!(f, "{:8} {:>10}  {:>22}  P(copy ≥)", "", "observed", "95% of copies")?;
        for (name, PredictiveCheck { observed, interval: (low, high), p_value }) in [
            ("minimum", self.check(|y| y.fold(f64::INFINITY, |a, &b| a.min(b)))),
            ("maximum", self.check(|y| y.fold(f64::NEG_INFINITY, |a, &b| a.max(b)))),
            ("sd", self.check(|y| y.std(0.0))),
            ("skewness", self.check(|y| moment(y, 3))),
            ("kurtosis", self.check(|y| moment(y, 4))),
        ] {
            let interval = format!("[{}, {}]", significant(low, 4), significant(high, 4));
            write!(
                f,
                "\n{name:8} {:>10}  {interval:>22}  {p_value:9.3}",
                significant(observed, 4)
            )?;
        }
        Ok(())
    }
}
