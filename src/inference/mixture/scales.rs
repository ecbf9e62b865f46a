//! The distributions of σ, of the hyperparameters, and of functions of them.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, Axis, concatenate, s};

use super::{Mixture, Points, Values};
use crate::error::{Result, listed};
use crate::inference::estimate::{Estimate, Summary};
use crate::inference::gaussian::Root;
use crate::inference::layout::PlacedTerm;
use crate::inference::sampling::Diagnostics;
use crate::model::Region;
use crate::numerics::marginal::Marginal;

/// The points that fill a lattice's cells.
const FINE_POINTS: usize = 1 << 15;

/// Where the coefficients were drawn, a smooth's size is taken at this many points.
const SIZE_POINTS: usize = 128;

impl Mixture {
    pub(super) fn fine_points(&self) -> &Points {
        self.fine_points.get_or_init(|| match &self.values {
            Values::Lattice(lattice) => Points::of_weighted(lattice.fill_cells(FINE_POINTS)),
            Values::Chains(run) => Points::equally_likely(run.points.clone()),
            Values::Independent => self.dense.points.clone(),
        })
    }

    /// σ and each hyperparameter, a row for each point.
    pub fn reported(&self) -> &Array2<f64> {
        self.reported.get_or_init(|| match self.values {
            Values::Independent => self.dense.noise_sds.clone().insert_axis(Axis(1)),
            _ => self.layout.reported(&self.fine_points().values),
        })
    }

    /// The distribution of σ to this power.
    pub fn noise(&self, power: i32) -> Marginal<f64> {
        if let Some(sd) = self.layout.known_sd {
            return Marginal::point(sd.powi(power));
        }
        let values = self.reported().column(0).into_iter().map(|sd| sd.powi(power));
        self.fine_points().marginal(values).with_tail_index(self.tails.noise / f64::from(power))
    }

    pub fn hyperparameters(&self) -> Vec<(String, Marginal<f64>)> {
        let marginal = |(k, name): (usize, String)| {
            let tail = self.tails.hyperparameters.get(k).copied().unwrap_or(f64::INFINITY);
            let values = self.reported().column(k + 1);
            let marginal = self.fine_points().marginal(values.iter().copied());
            (name, marginal.with_tail_index(tail))
        };
        let mut all: Vec<_> =
            self.layout.hyperparameter_names().into_iter().enumerate().map(marginal).collect();
        all.extend(self.effective_sizes());
        all
    }

    /// For each smooth, how many of its columns are in effect fitted with no working weights, and
    /// those of its straight part among the coefficients.
    fn effective_sizes(&self) -> Vec<(String, Marginal<f64>)> {
        let layout = &self.layout;
        if layout.smooths.is_empty() {
            return Vec::new();
        }
        let Some(solver) = &self.solver else { return Vec::new() };
        let mut points = self.dense.points.clone();
        let mut roots = Cow::Borrowed(&self.dense.roots);
        if self.are_drawn() {
            points = points.thinned(SIZE_POINTS);
            let found: Vec<_> = points.iter().map(|point| solver.dense_root(point)).collect();
            let kept: Vec<usize> = (0..found.len()).filter(|&k| found[k].is_some()).collect();
            if kept.is_empty() {
                return Vec::new();
            }
            points = points.select(&kept);
            roots = Cow::Owned(found.into_iter().flatten().map(Arc::new).collect());
        }
        let size = |placed: &PlacedTerm| {
            let rows = layout.dense_columns(placed);
            let at = |(point, root): (&[f64], &Arc<Root>)| {
                let variances = root.corner.slice(s![rows.clone(), ..]).pow2().sum_axis(Axis(1));
                let of_prior = placed.precision(point).map_or(0.0, |precision| {
                    placed.column_precisions(&precision).zip(variances).map(|(a, b)| a * b).sum()
                });
                (placed.term.straight_columns() + rows.len()) as f64 - of_prior
            };
            let sizes = points.iter().zip(roots.iter()).map(at);
            (format!("edf({})", placed.term.name), points.marginal(sizes))
        };
        layout.smooths.iter().map(size).collect()
    }

    /// Each grouping's share of the variance of an average row about the population's mean, and last
    /// the residual's. Under Student-t errors or a spread, that is σ²'s.
    pub fn variance_shares(&self, mass: f64) -> Result<Vec<Estimate>> {
        let mut names: Vec<&str> = Vec::new();
        let varying = || {
            self.layout
                .grouped
                .iter()
                .filter_map(|placed| Some((placed, placed.covariance.as_ref()?)))
        };
        for (placed, _) in varying() {
            if !names.contains(&placed.term.name.as_str()) {
                names.push(&placed.term.name);
            }
        }
        let noise = self.solver.as_ref().map_or(1.0, |solver| {
            (solver.statistics.rows() + solver.rank as f64) / solver.statistics.tally().weight
        });
        let fine_points = self.fine_points();
        let mut variances = Array2::zeros((fine_points.len(), names.len() + 1));
        for (point, mut row) in fine_points.iter().zip(variances.rows_mut()) {
            for (placed, covariance) in varying() {
                let column = names.iter().position(|name| *name == placed.term.name).unwrap_or(0);
                row[column] += placed.new_variance(&covariance.root(point), None);
            }
            row[names.len()] = noise;
            row /= row.sum();
        }
        let share = |(name, shares): (&str, ArrayView1<'_, f64>)| {
            Estimate::new(name.to_owned(), &fine_points.marginal(shares.iter().copied()), mass)
        };
        names.into_iter().chain(["residual"]).zip(variances.columns()).map(share).collect()
    }

    /// A run's draws, one a row: of each coefficient if they were drawn, of σ unless it is known, and of
    /// each hyperparameter.
    pub fn traced(&self) -> Array2<f64> {
        let scales = self.reported().slice(s![.., usize::from(self.layout.known_sd.is_some())..]);
        if self.are_drawn() {
            concatenate![Axis(1), self.coefficient_draws(), scales]
        } else {
            scales.to_owned()
        }
    }

    /// Their names, from the coefficients'.
    pub(super) fn traced_names(&self, of_coefficients: &[String]) -> Vec<String> {
        let noise = self.layout.known_sd.is_none().then(|| "sigma".to_owned());
        let scales = noise.into_iter().chain(self.layout.hyperparameter_names());
        of_coefficients.iter().take(self.drawn_coefficients()).cloned().chain(scales).collect()
    }

    /// The diagnostics of each of them.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostics>> {
        let Some(run) = self.run() else { return Ok(Vec::new()) };
        self.diagnostics.get_or_init(|| run.settings.diagnose(&self.traced())).clone()
    }

    pub(super) fn drawn_coefficients(&self) -> usize {
        usize::from(self.are_drawn()) * self.layout.coefficients
    }

    /// The places of those that say nothing of how a run has mixed. Only rounding moves the coefficients that
    /// sums fix, and the trees' shares of the splits, which come last, follow each chain's own trees.
    pub(super) fn unjudged(&self) -> Vec<usize> {
        let layout = &self.layout;
        let fixed = layout.region.iter().filter(|_| self.are_drawn()).flat_map(Region::fixed);
        let scales = usize::from(layout.known_sd.is_none()) + layout.hyperparameter_names().len();
        let end = self.drawn_coefficients() + scales;
        fixed.chain(end - layout.split_parameters().len()..end).collect()
    }

    /// Adds a run's diagnostics to the lines that they are of, and warns if it has not mixed.
    pub fn annotate(&self, summary: &mut Summary) -> Result<()> {
        let Some(run) = self.run() else { return Ok(()) };
        let names: Vec<String> =
            summary.coefficients.iter().map(|line| line.name.clone()).collect();
        let noise = self.layout.known_sd.is_none().then_some(&mut summary.noise_sd);
        let coefficients = summary.coefficients.iter_mut().take(self.drawn_coefficients());
        let lines = coefficients.chain(noise).chain(&mut summary.hyperparameters);
        let mut unmixed = Vec::new();
        let unjudged = self.unjudged();
        for (k, (line, diagnostics)) in lines.zip(self.diagnostics()?).enumerate() {
            if unjudged.contains(&k) {
                continue;
            }
            line.diagnostics = Some(diagnostics);
            if !diagnostics.has_mixed() {
                unmixed.push(line.name.clone());
            }
        }
        let (unmixed, sign) = match self.unmixed_with_trees(&names) {
            Some(unmixed) => (unmixed, "they differ by more than the rule for trees allows"),
            None => (unmixed, "R-hat is above 1.01 or an effective sample size is below 400"),
        };
        if !unmixed.is_empty() {
            summary.warnings.push(format!(
                "The chains have not mixed for {}: {sign}. Do not rely on this table; take more draws.",
                listed(&unmixed)
            ));
        }
        summary.note_early_stop(run.stopped_early);
        Ok(())
    }
}
