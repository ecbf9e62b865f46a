//! Leaving rows out of a [`Posterior`]: in closed form, and else by solving again from sums.

use ndarray::{Array1, ArrayRef1, ArrayRef2, Axis, aview1};

use super::shortcut::{self, HeldOut, Row};
use super::{Clusters, LeaveOneOut};
use crate::error::{Error, Result};
use crate::inference::fitted::Fitted;
use crate::numerics::linalg::Projection;
use crate::posterior::{Posterior, Uncertainty};
use crate::real::{Real, narrow_vector, widen_array};
use crate::statistics::{RowWeight, Statistics, Weights};

/// The same rows give their residual norm again to this share, and to this many times a perfect fit's
/// rounding. Other rows hardly ever do.
const NORM_TOLERANCE: f64 = 1e-6;
const ROUNDING_MARGIN: f64 = 16.0;

/// They give their count again to this share.
const COUNT_TOLERANCE: f64 = 1e-9;

/// The rows that a model was fitted to.
pub(super) struct Observed<'a, 'w, F> {
    pub x: &'a ArrayRef2<F>,
    pub y: &'a ArrayRef1<F>,
    pub weights: Option<Weights<'w, F>>,
}

impl<F: Real> Observed<'_, '_, F> {
    pub fn weight(&self, row: usize) -> RowWeight {
        Weights::of_row(self.weights, row)
    }

    pub fn counts(&self) -> Option<Vec<f64>> {
        self.weights.map(|_| (0..self.y.len()).map(|i| self.weight(i).count).collect())
    }

    pub fn hold_out(
        &self,
        posterior: &Posterior<f64>,
        clusters: Option<Clusters>,
    ) -> Result<LeaveOneOut<F>> {
        if let Some(clusters) = clusters {
            let fitted = posterior.project(self.x)?.fitted;
            self.check_fitted(posterior.statistics(), &posterior.mean()?.to_vec(), &fitted)?;
            let mut rows = vec![HeldOut::default(); self.y.len()];
            let none = self.summary(posterior, &[])?;
            self.clusters_by_halves(posterior, none, &clusters, &clusters.members, &mut rows)?;
            return Ok(LeaveOneOut::new(rows, self.counts(), Some(clusters), Vec::new()));
        }
        let found = self.in_closed_form(posterior)?;
        let refitted: Vec<usize> = (0..found.len()).filter(|&i| found[i].is_none()).collect();
        let mut rows: Vec<HeldOut> = found.into_iter().map(Option::unwrap_or_default).collect();
        self.refit(posterior, &refitted, &mut rows)?;
        Ok(LeaveOneOut::new(rows, self.counts(), None, refitted))
    }

    fn in_closed_form(&self, posterior: &Posterior<f64>) -> Result<Vec<Option<HeldOut>>> {
        let Projection { fitted, unit_sds } = posterior.project(self.x)?;
        let solution = posterior.solution()?;
        self.check_fitted(posterior.statistics(), &solution.stacked.mean(), &fitted)?;
        let row = |i: usize| {
            let RowWeight { precision, count } = self.weight(i);
            Row { y: self.y[i].widen(), fitted: fitted[i], unit_sd: unit_sds[i], precision, count }
        };
        Ok(match &solution.uncertainty {
            Uncertainty::Spherical(scale) => {
                (0..fitted.len()).map(row).map(shortcut::closed_form(*scale)).collect()
            }
            Uncertainty::Mixture(mixture) => {
                let mut rows = Vec::with_capacity(fitted.len());
                mixture.for_each_row(&solution.stacked.factor, self.x, |i, offsets, variances| {
                    rows.push(shortcut::over_noise(mixture, row(i), offsets, variances));
                });
                rows
            }
        })
    }

    /// Checks that the rows have the count and the residual norm of those in the summary.
    pub fn check_fitted(
        &self,
        statistics: &Statistics,
        mean: &[f64],
        fitted: &[f64],
    ) -> Result<()> {
        let expected = statistics.residual_norm_at(mean);
        let tolerance =
            NORM_TOLERANCE * expected + ROUNDING_MARGIN * statistics.rounding_in_residuals(mean);
        let unit = (expected + tolerance).max(f64::MIN_POSITIVE);
        let mut rows = 0.0;
        let mut squares = 0.0;
        for (i, (y, fitted)) in self.y.iter().zip(fitted).enumerate() {
            let RowWeight { precision, count } = self.weight(i);
            if count > 0.0 {
                rows += count;
                squares += count * precision * ((y.widen() - fitted) / unit).powi(2);
            }
        }
        let same_count = (rows - statistics.rows()).abs() <= COUNT_TOLERANCE * rows;
        let same_norm = (unit * squares.sqrt() - expected).abs() <= tolerance;
        if same_count && same_norm && !statistics.tally().discounted {
            return Ok(());
        }
        Err(Error::Incompatible {
            reason: "leave-one-out needs exactly the rows and weights that the \
                     posterior absorbed, none forgotten",
        })
    }

    /// Writes the results for these rows, reading the others only once.
    fn refit(
        &self,
        posterior: &Posterior<f64>,
        rows: &[usize],
        results: &mut [HeldOut],
    ) -> Result<()> {
        let (unused, used): (Vec<usize>, Vec<usize>) =
            rows.iter().partition(|&&i| self.weight(i).count == 0.0);
        for row in unused {
            results[row] = self.predict(posterior, row)?;
        }
        if used.is_empty() {
            return Ok(());
        }
        let mut rest = self
            .weights
            .map_or_else(|| Array1::ones(self.y.len()), |weights| weights.values().to_owned());
        let are_counts = matches!(self.weights, Some(Weights::Frequency(_)));
        for &i in &used {
            rest[i] = if are_counts { rest[i] - F::one() } else { F::zero() };
        }
        let rest = if are_counts {
            Weights::Frequency(rest.view())
        } else {
            Weights::Precision(rest.view())
        };
        let others = posterior.statistics().of_other_rows(self.x, self.y, rest)?;
        self.refit_by_halves(posterior, others, &used, results)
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
            let x = self.x.select(Axis(0), added);
            let y = self.y.select(Axis(0), added);
            let precisions = narrow_vector(added.iter().map(|&i| self.weight(i).precision));
            let statistics = others.updated(&x, &y, Some(Weights::Precision(precisions.view())))?;
            self.refit_by_halves(posterior, statistics, open, results)?;
        }
        Ok(())
    }

    fn summary(&self, like: &Posterior<f64>, rows: &[usize]) -> Result<Statistics> {
        like.statistics().emptied().updated_at(self.x, self.y, self.weights, rows)
    }

    /// The same for the clusters that are `open`, so that nothing is ever subtracted.
    fn clusters_by_halves(
        &self,
        like: &Posterior<f64>,
        others: Statistics,
        clusters: &Clusters,
        open: &[Vec<usize>],
        results: &mut [HeldOut],
    ) -> Result<()> {
        if let [members] = open {
            let without = like.with_statistics(others);
            without.solution().map_err(|error| clusters.without(members[0], error))?;
            for &i in members {
                results[i] = self.predict(&without, i)?;
            }
            return Ok(());
        }
        let (left, right) = open.split_at(open.len() / 2);
        for (open, added) in [(left, right), (right, left)] {
            let mut more = others.clone();
            more.merge(&self.summary(like, &added.concat())?)?;
            self.clusters_by_halves(like, more, clusters, open, results)?;
        }
        Ok(())
    }

    pub fn predict(&self, fit: &dyn Fitted, row: usize) -> Result<HeldOut> {
        let x = widen_array(&self.x.row(row)).insert_axis(Axis(0));
        let at = fit.predict(&x).map_err(|error| error.at_row(row))?;
        let outcome =
            at.with_precision_weights(&aview1(&[self.weight(row).precision]))?.observation(0)?;
        Ok(HeldOut::of(&outcome, self.y[row].widen()))
    }
}
