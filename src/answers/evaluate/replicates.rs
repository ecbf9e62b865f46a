//! Posterior predictive checks: outcomes as the model would have made them (Gelman, Meng and
//! Stern 1996).

use std::fmt;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, ArrayView1, Axis, s};

use super::Subject;
use crate::answers::report::text::significant;
use crate::error::{Result, check};
use crate::inference::fitted::Fitted;
use crate::model::{Arrays, Rows};
use crate::numerics::marginal::sorted_quantile;
use crate::numerics::random::fixed_rng;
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
    check::outcomes(x.nrows(), y.len())?;
    check::columns(fit.coefficient_names().len(), x.ncols())?;
    check::data("x", x)?;
    check::data("y", y)?;
    if let Some(weights) = weights {
        weights.tally(y.len())?;
    }
    // It refuses a model whose rows are more than x.
    fit.predict(&x.slice(s![..x.nrows().min(1), ..]))?;
    let rows = Arrays::new(x, y).with_weights(weights.map(Weights::reborrowed)).collect(&[])?;
    replicate_rows(Subject::Matrix(fit), &rows, count)
}

/// The copies are of the same groups, with those groups' own effects.
pub(crate) fn replicate_rows(
    subject: Subject<'_>,
    rows: &Rows,
    count: usize,
) -> Result<Replicates> {
    check::at_least_one("count", count)?;
    let weights = rows.weights();
    let copies = |i: usize| weights.count(i).round();
    check::allocation((0..rows.len()).map(copies).sum::<f64>() as usize, count)?;
    let repeated: Vec<usize> =
        (0..rows.len()).flat_map(|i| std::iter::repeat_n(i, copies(i) as usize)).collect();
    check::at_least_one("rows", repeated.len())?;

    let mut rng = fixed_rng();
    let responses = subject.responses(rows, &mut rng, count)?;
    let draws = responses.draw(&mut rng, count)?;
    let mut replicated = Array2::zeros((count, repeated.len()));
    for (mut column, &i) in replicated.columns_mut().into_iter().zip(&repeated) {
        let outcomes = responses.observe(&draws, i, weights.precision(i), &mut rng);
        column.assign(&(outcomes + rows.offsets[i]));
    }
    Ok(Replicates { observed: (&rows.offsets + &rows.y).select(Axis(0), &repeated), replicated })
}

/// The middle 95% of sorted values.
pub(crate) fn middle_interval(sorted: &[f64]) -> (f64, f64) {
    (sorted_quantile(sorted, 0.025), sorted_quantile(sorted, 0.975))
}

impl Replicates {
    /// Checks any feature of the outcomes, such as their share of zeros.
    pub fn check(&self, feature: impl Fn(ArrayView1<'_, f64>) -> f64) -> PredictiveCheck {
        let observed = feature(self.observed.view());
        let mut copies = self.replicated.rows().into_iter().map(&feature).collect::<Vec<_>>();
        copies.sort_by(f64::total_cmp);
        let p_value =
            copies.iter().filter(|&&copy| copy >= observed).count() as f64 / copies.len() as f64;
        PredictiveCheck { observed, interval: middle_interval(&copies), p_value }
    }
}

impl fmt::Display for Replicates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let moment = |y: ArrayView1<'_, f64>, order| {
            let count = y.len() as f64;
            let standardized = (&y - y.sum() / count) / y.std(0.0).max(f64::MIN_POSITIVE);
            standardized.powi(order).sum() / count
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
