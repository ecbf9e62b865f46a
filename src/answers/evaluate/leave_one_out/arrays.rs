//! Leaving out rows that are given as arrays.

use ndarray::{ArrayRef1, ArrayRef2};

use super::exact::Observed;
use super::shortcut::HeldOut;
use super::{Clusters, LeaveOneOut, units};
use crate::answers::evaluate::Subject;
use crate::data::Column;
use crate::error::{Result, check};
use crate::inference::fitted::{Fitted, Private};
use crate::model::Arrays;
use crate::real::{Real, widen_array};
use crate::statistics::Weights;

/// Predicts each of the fitted rows from the others.
///
/// A [`Posterior`](crate::Posterior) has closed forms, at about the cost of predicting the rows. Any other fit is
/// reweighted by Pareto-smoothed importance sampling on 4,000 draws, which leaves the row out of
/// all that the model learned, hyperparameters too. A row for which either way cannot be trusted is
/// left out by fitting the model again.
///
/// # Errors
/// If `x` and `y` are not the rows that were fitted, the model is of a time series, or the
/// posterior without some row is improper; or if more than 1,000 rows would each need a fit.
pub fn leave_one_out<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
) -> Result<LeaveOneOut<F>> {
    hold_out(fit, &Observed { x, y, weights: None }, None)
}

/// [`leave_one_out`] for rows that were fitted with these weights.
///
/// A frequency weight has one of its copies left out, and counts that many times in the sum. A row
/// of weight 0 is predicted from all the rows, and does not count.
///
/// # Errors
/// As [`leave_one_out`], and if a frequency weight is between 0 and 1.
pub fn leave_one_out_weighted<F: Real>(
    fit: &dyn Fitted,
    x: &ArrayRef2<F>,
    y: &ArrayRef1<F>,
    weights: Weights<'_, F>,
) -> Result<LeaveOneOut<F>> {
    weights.tally(y.len())?;
    if let Weights::Frequency(counts) = weights {
        check::Range::new("0 or at least 1", |count| count == 0.0 || count >= 1.0)
            .each("weights", counts)?;
    }
    hold_out(fit, &Observed { x, y, weights: Some(weights) }, None)
}

/// Predicts each fitted row from the rows of the other clusters, which is how well the model would
/// do on a new cluster. The standard error counts the clusters, and not the rows.
///
/// A [`Posterior`](crate::Posterior) is solved again for each cluster, from sums. Any other fit is reweighted as in
/// [`leave_one_out`], and fitted again where that cannot be trusted.
///
/// # Errors
/// As that function, and unless every row has a cluster.
pub fn leave_clusters_out(
    fit: &dyn Fitted,
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    weights: Option<Weights<'_, f64>>,
    clusters: &Column,
) -> Result<LeaveOneOut<f64>> {
    if let Some(weights) = weights {
        weights.tally(y.len())?;
    }
    hold_out(fit, &Observed { x, y, weights }, Some(clusters))
}

fn hold_out<F: Real>(
    fit: &dyn Fitted,
    observed: &Observed<'_, '_, F>,
    column: Option<&Column>,
) -> Result<LeaveOneOut<F>> {
    fit.check_leaving_out(Private)?;
    check::outcomes(observed.x.nrows(), observed.y.len())?;
    check::data("y", observed.y)?;
    let clusters = column.map(|column| Clusters::new(column, observed.y.len())).transpose()?;
    if let Some(posterior) = fit.exact_posterior(Private) {
        return observed.hold_out(&posterior, clusters);
    }

    let x = widen_array(observed.x);
    let y = widen_array(observed.y);
    let fitted = fit.predict(&x)?.mean().to_vec();
    if let Some(statistics) = fit.statistics() {
        observed.check_fitted(&statistics, &fit.mean()?.to_vec(), &fitted)?;
    }
    let values = observed.weights.map(|weights| widen_array(&weights.values()));
    let weights =
        observed.weights.zip(values.as_ref()).map(|(kind, values)| kind.like(values.view()));
    let used = Arrays::new(&x, &y).with_weights(weights).collect(&Vec::from_iter(column))?;
    let of_used = used.keys.first().map(|column| Clusters::new(column, used.len())).transpose()?;
    let found = units::hold_out(Subject::Matrix(fit), &used, of_used, vec![None; used.len()])?;

    let mut rows = vec![HeldOut::default(); y.len()];
    for (&i, row) in used.positions.iter().zip(found.rows) {
        rows[i] = row;
    }
    let mut refitted: Vec<usize> = found.refitted.iter().map(|&k| used.positions[k]).collect();
    for i in (0..y.len()).filter(|&i| observed.weight(i).count == 0.0) {
        rows[i] = observed.predict(fit, i)?;
        refitted.push(i);
    }
    Ok(LeaveOneOut::new(rows, observed.counts(), clusters, refitted))
}
