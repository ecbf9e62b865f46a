//! Leaving out the few rows that no shortcut can, by fitting all the others.

use ndarray::{Array1, Axis};

use super::Observed;
use super::shortcut::HeldOut;
use crate::error::Result;
use crate::inference::fitted::Fitted;
use crate::numerics::real::{Real, narrow_vector, widen_array};
use crate::posterior::Posterior;
use crate::statistics::{Statistics, Weights};

impl<F: Real> Observed<'_, '_, F> {
    /// Writes the results for these rows, fitting the model once for each.
    pub(super) fn refit(
        &self,
        fit: &dyn Fitted,
        rows: &[usize],
        results: &mut [HeldOut],
    ) -> Result<()> {
        let rows = self.predict_unused(fit, rows, results)?;
        if !rows.is_empty() {
            let (x, y) = (widen_array(self.x), widen_array(self.y));
            for row in rows {
                let rest = widen_array(&self.weights_without(&[row]));
                let others = fit.refit(&x, &y, self.kind().like(rest.view()));
                results[row] = self.predict(&*others.map_err(|error| error.at_row(row))?, row)?;
            }
        }
        Ok(())
    }

    /// The same for a posterior, which reads the other rows only once.
    pub(super) fn refit_posterior(
        &self,
        posterior: &Posterior<f64>,
        rows: &[usize],
        results: &mut [HeldOut],
    ) -> Result<()> {
        let rows = self.predict_unused(posterior, rows, results)?;
        if rows.is_empty() {
            return Ok(());
        }
        let rest = self.weights_without(&rows);
        let others =
            posterior.statistics().of_other_rows(self.x, self.y, self.kind().like(rest.view()))?;
        self.refit_by_halves(posterior, others, &rows, results)
    }

    /// `others` lacks exactly these rows. Each half is added for the other's sake, so k rows cost
    /// k·log k additions.
    fn refit_by_halves(
        &self,
        posterior: &Posterior<f64>,
        others: Statistics,
        rows: &[usize],
        results: &mut [HeldOut],
    ) -> Result<()> {
        if let [row] = *rows {
            results[row] = self.predict(&posterior.with_statistics(others), row)?;
            return Ok(());
        }
        let (left, right) = rows.split_at(rows.len() / 2);
        for (open, added) in [(left, right), (right, left)] {
            let (x, y) = (self.x.select(Axis(0), added), self.y.select(Axis(0), added));
            let precisions = narrow_vector(added.iter().map(|&i| self.weight(i).0));
            let statistics = others.updated(&x, &y, Some(Weights::Precision(precisions.view())))?;
            self.refit_by_halves(posterior, statistics, open, results)?;
        }
        Ok(())
    }

    /// Writes the results for the rows of weight 0, and returns the others.
    fn predict_unused(
        &self,
        fit: &dyn Fitted,
        rows: &[usize],
        results: &mut [HeldOut],
    ) -> Result<Vec<usize>> {
        let (unused, used): (Vec<usize>, Vec<usize>) =
            rows.iter().partition(|&&i| self.weight(i).1 == 0.0);
        for row in unused {
            results[row] = self.predict(fit, row)?;
        }
        Ok(used)
    }

    pub(super) fn kind(&self) -> Weights<'_, F> {
        self.weights
            .as_ref()
            .map_or(Weights::Precision(self.y.view()), |weights| weights.like(weights.values()))
    }

    /// The weights with one copy of each of these rows taken away.
    pub(super) fn weights_without(&self, rows: &[usize]) -> Array1<F> {
        let mut rest = self
            .weights
            .map_or_else(|| Array1::ones(self.y.len()), |weights| weights.values().to_owned());
        for &i in rows {
            rest[i] = if matches!(self.weights, Some(Weights::Frequency(_))) {
                rest[i] - F::one()
            } else {
                F::zero()
            };
        }
        rest
    }

    pub(super) fn predict(&self, fit: &dyn Fitted, row: usize) -> Result<HeldOut> {
        let x = widen_array(&self.x.row(row)).insert_axis(Axis(0));
        let at = fit.predict(&x).map_err(|error| error.at_row(row))?;
        let outcome =
            at.with_precision_weights(&ndarray::aview1(&[self.weight(row).0]))?.observation(0)?;
        Ok(HeldOut {
            mean: outcome.mean(),
            variance: outcome.variance(),
            ln_density: outcome.ln_pdf(self.y[row].widen()),
        })
    }
}
