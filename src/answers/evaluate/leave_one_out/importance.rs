//! Leaving rows out by reweighting draws: without them, a draw has weight 1/p(their y | the draw).

use ndarray::{Array1, Axis};

use super::shortcut::HeldOut;
use super::{Observed, pareto};
use crate::error::{Error, Result};
use crate::inference::fitted::{Fitted, default_draws};
use crate::numerics::linalg;
use crate::numerics::marginal::{ln_sum_exp, normalized};
use crate::numerics::real::{Real, widen_array};

/// Past this shape of the weights' tail, no feasible number of draws gives a sound average.
const MAX_SHAPE: f64 = 0.7;

impl<F: Real> Observed<'_, '_, F> {
    /// Leaves out each cluster of rows, or else one copy of each row. `None` for each row whose
    /// weights cannot be trusted.
    pub(super) fn by_importance(
        &self,
        fit: &dyn Fitted,
        clusters: Option<&[Vec<usize>]>,
    ) -> Result<Vec<Option<HeldOut>>> {
        let x = widen_array(self.x);
        let (fitted, mean) = (fit.predict(&x)?.mean().to_vec(), fit.mean()?);
        if let Some(statistics) = fit.statistics() {
            self.check_fitted(&statistics, &mean.to_vec(), &fitted)?;
        }
        let draws = default_draws(fit)?;
        if draws.noise_sds.iter().any(|&sd| sd == 0.0) {
            return Err(Error::Incompatible {
                reason: "a model with no noise gives no row a density",
            });
        }
        let (deviations, law) = (linalg::row_major(&(&draws.coefficients - &mean).t()), &draws.law);
        let standard: Vec<_> = (0..deviations.ncols()).map(|s| law.standard(s)).collect();
        let spread = if law.has_variance() { standard[0].variance() } else { f64::INFINITY };
        // For each draw: its fit less the mean fit, its scale, and the row's log density.
        let given = |i: usize| {
            let offsets = linalg::combine_rows(&x.index_axis(Axis(0), i), &deviations);
            let scales = law.scales_at(draws.noise_sds.view(), x.row(i)) / self.weight(i).0.sqrt();
            let ln_density = |s: usize| {
                standard[s].ln_pdf((self.y[i].widen() - fitted[i] - offsets[s]) / scales[s])
                    - scales[s].ln()
            };
            let ln_densities = Array1::from_shape_fn(scales.len(), ln_density);
            (offsets, scales, ln_densities)
        };
        let singles: Vec<Vec<usize>> =
            (0..if clusters.is_some() { 0 } else { fitted.len() }).map(|i| vec![i]).collect();
        let mut jobs: Vec<_> =
            clusters.unwrap_or(&singles).iter().map(|rows| (rows, Vec::new())).collect();
        linalg::for_each(&mut jobs, &|(rows, results): &mut (&Vec<usize>, Vec<HeldOut>)| {
            let (mut ln_weights, mut last) = (vec![0.0; standard.len()], None);
            for &i in rows.iter() {
                let count =
                    if clusters.is_some() { self.weight(i).1 } else { self.weight(i).1.min(1.0) };
                ndarray::aview_mut1(&mut ln_weights).scaled_add(-count, &last.insert(given(i)).2);
            }
            if rows.iter().any(|&i| self.weight(i).1 > 0.0)
                && pareto::smooth(&mut ln_weights) <= MAX_SHAPE
            {
                let weights = Array1::from(normalized(&ln_weights));
                for &i in rows.iter() {
                    let (offsets, scales, ln_densities) =
                        last.take().filter(|_| rows.len() == 1).unwrap_or_else(|| given(i));
                    let mean = weights.dot(&offsets);
                    results.push(HeldOut {
                        mean: fitted[i] + mean,
                        variance: weights.dot(&(offsets - mean).pow2())
                            + spread * weights.dot(&scales.pow2()),
                        ln_density: ln_sum_exp(
                            ln_weights.iter().zip(&ln_densities).map(|(a, b)| a + b),
                        ) - ln_sum_exp(ln_weights.iter().copied()),
                    });
                }
            }
        });
        let mut found = vec![None; fitted.len()];
        jobs.into_iter()
            .flat_map(|(rows, results)| rows.iter().zip(results))
            .for_each(|(&i, result)| found[i] = Some(result));
        Ok(found)
    }
}
