//! Leaving out the few rows that the shortcuts cannot, by adding up all the others.

use ndarray::{Array1, ArrayRef1, ArrayRef2, Axis};

use super::shortcut::HeldOut;
use crate::error::Result;
use crate::posterior::Posterior;
use crate::real::{Real, narrow_vector, widen_vector};
use crate::statistics::{Statistics, Weights};

pub(super) struct Refit<'a, 'w, F> {
    pub posterior: &'a Posterior<F>,
    pub x: &'a ArrayRef2<F>,
    pub y: &'a ArrayRef1<F>,
    pub weights: Option<Weights<'w, F>>,
}

impl<F: Real> Refit<'_, '_, F> {
    /// Writes the results for the `hard` rows.
    pub fn fill(&self, hard: &[usize], results: &mut [HeldOut]) -> Result<()> {
        let (unused, used): (Vec<usize>, Vec<usize>) =
            hard.iter().partition(|&&i| self.weight(i).1 == 0.0);
        for i in unused {
            results[i] = self.predict(self.posterior, i)?;
        }
        if used.is_empty() {
            return Ok(());
        }
        let by_frequency = matches!(self.weights, Some(Weights::Frequency(_)));
        let mut rest = self
            .weights
            .map_or_else(|| Array1::ones(self.y.len()), |weights| weights.values().to_owned());
        for &i in &used {
            rest[i] = if by_frequency { rest[i] - F::one() } else { F::zero() };
        }
        let rest = if by_frequency {
            Weights::Frequency(rest.view())
        } else {
            Weights::Precision(rest.view())
        };
        let empty = Statistics::empty(self.x.ncols(), self.posterior.statistics().names.clone());
        self.fill_by_halves(empty.updated(self.x, self.y, Some(rest))?, &used, results)
    }

    /// `others` lacks exactly these rows. Each half is added for the other's sake, so k rows cost
    /// k·log k additions.
    fn fill_by_halves(
        &self,
        others: Statistics,
        rows: &[usize],
        results: &mut [HeldOut],
    ) -> Result<()> {
        if let [row] = *rows {
            results[row] = self.predict(&self.posterior.with_statistics(others), row)?;
            return Ok(());
        }
        let (left, right) = rows.split_at(rows.len() / 2);
        for (open, added) in [(left, right), (right, left)] {
            let (x, y) = (self.x.select(Axis(0), added), self.y.select(Axis(0), added));
            let precisions = narrow_vector(added.iter().map(|&i| self.weight(i).0));
            let statistics = others.updated(&x, &y, Some(Weights::Precision(precisions.view())))?;
            self.fill_by_halves(statistics, open, results)?;
        }
        Ok(())
    }

    fn weight(&self, row: usize) -> (f64, f64) {
        self.weights.map_or((1.0, 1.0), |weights| weights.precision_and_count(row))
    }

    fn predict(&self, posterior: &Posterior<F>, row: usize) -> Result<HeldOut> {
        let solution = posterior.solution().map_err(|error| error.at_row(row))?;
        let mut x = widen_vector(&self.x.row(row));
        let mean = solution.fit_and_whiten(&mut x)?;
        let outcome = solution.marginal(mean, &x, self.weight(row).0.sqrt().recip());
        Ok(HeldOut {
            mean,
            variance: outcome.variance(),
            ln_density: outcome.ln_pdf(self.y[row].widen()),
        })
    }
}
