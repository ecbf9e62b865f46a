//! The distributions of σ, of the hyperparameters, and of functions of them.

use crate::inference::chains::Mixing;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView1, Axis, concatenate, s};

use super::{Mixture, Points, Values};
use crate::error::{Result, listed};
use crate::inference::chains::Diagnostics;
use crate::inference::fitted::{Estimate, Summary};
use crate::inference::gaussian::Root;
use crate::inference::layout::Placed;
use crate::numerics::marginal::Marginal;

/// The points that fill a lattice's cells.
const CLOUD: usize = 1 << 15;

/// A default run has this many effective draws of each scale, in its bulk and in its tails.
const SCALE_DRAWS: f64 = 1000.0;

/// A run that falls short grows by this much more than its shortfall, within these factors.
const MARGIN: f64 = 1.15;
const GROWTH: Range<f64> = 1.2..1.7;

/// Where the coefficients were drawn, a smooth's size is taken at this many points.
const SIZE_POINTS: usize = 128;

impl Mixture {
    pub(super) fn cloud(&self) -> &Points {
        self.cloud.get_or_init(|| match &self.values {
            Values::Lattice(lattice) => Points::of_weighted(lattice.cloud(CLOUD)),
            Values::Chains(run) => Points::equally_likely(run.points.clone()),
            Values::Independent => self.dense.points.clone(),
        })
    }

    /// σ and each hyperparameter, a row for each point of the cloud.
    pub fn reported(&self) -> &Array2<f64> {
        self.reported.get_or_init(|| match self.values {
            Values::Independent => self.dense.noise_sds.clone().insert_axis(Axis(1)),
            _ => self.layout.reported(&self.cloud().values),
        })
    }

    /// The distribution of σ to this power.
    pub fn noise(&self, power: i32) -> Marginal<f64> {
        if let Some(sd) = self.layout.known_sd {
            return Marginal::point(sd.powi(power));
        }
        let values = self.reported().column(0).into_iter().map(|sd| sd.powi(power));
        self.cloud().marginal(values).with_tail_index(self.tails.noise / f64::from(power))
    }

    pub fn hyperparameters(&self) -> Vec<(String, Marginal<f64>)> {
        let marginal = |(k, name): (usize, String)| {
            let tail = self.tails.hyperparameters.get(k).copied().unwrap_or(f64::INFINITY);
            (
                name,
                self.cloud()
                    .marginal(self.reported().column(k + 1).iter().copied())
                    .with_tail_index(tail),
            )
        };
        let mut all: Vec<_> =
            self.layout.hyperparameter_names().into_iter().enumerate().map(marginal).collect();
        all.extend(self.effective_sizes());
        all
    }

    /// For each smooth, how many of its columns are in effect fitted at the rows' own weights, and one
    /// more for its straight part among the coefficients.
    fn effective_sizes(&self) -> Vec<(String, Marginal<f64>)> {
        let layout = &self.layout;
        let Some(solver) = self.solver.as_ref().filter(|_| !layout.smooths.is_empty()) else {
            return Vec::new();
        };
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
            roots = Cow::Owned(found.into_iter().flatten().collect());
        }
        let size = |placed: &Placed| {
            let rows = layout.dense_columns(placed);
            let at = |(point, root): (&[f64], &Root)| {
                let precision =
                    placed.precision(point).map_or(0.0, |precision| precision.matrix[0]);
                1.0 + rows.len() as f64
                    - precision * root.corner.slice(s![rows.clone(), ..]).pow2().sum()
            };
            (
                format!("edf({})", placed.term.name),
                points.marginal(points.iter().zip(roots.iter()).map(at)),
            )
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
        let cloud = self.cloud();
        let mut variances = Array2::zeros((cloud.len(), names.len() + 1));
        for (point, mut row) in cloud.iter().zip(variances.rows_mut()) {
            for (placed, covariance) in varying() {
                let column = names.iter().position(|name| *name == placed.term.name).unwrap_or(0);
                row[column] += placed.new_variance(&covariance.root(point), None);
            }
            row[names.len()] = noise;
            row /= row.sum();
        }
        let share = |(name, shares): (&str, ArrayView1<'_, f64>)| {
            Estimate::new(name.to_owned(), &cloud.marginal(shares.iter().copied()), mass)
        };
        names.into_iter().chain(["residual"]).zip(variances.columns()).map(share).collect()
    }

    /// For a run: those of each coefficient if they were drawn, of σ unless it is known, and of each
    /// hyperparameter.
    pub fn diagnostics(&self) -> Result<Vec<Diagnostics>> {
        let Some(run) = self.run() else { return Ok(Vec::new()) };
        let diagnose = || {
            let scales =
                self.reported().slice(s![.., usize::from(self.layout.known_sd.is_some())..]);
            match self.are_drawn() {
                true => {
                    run.settings.diagnose(&concatenate![Axis(1), self.coefficient_draws(), scales])
                }
                false => run.settings.diagnose(&scales.to_owned()),
            }
        };
        self.diagnostics.get_or_init(diagnose).clone()
    }

    fn drawn_coefficients(&self) -> usize {
        usize::from(self.are_drawn()) * self.layout.coefficients
    }

    /// Adds a run's diagnostics to the lines that they are of, and warns if it has not mixed.
    pub fn annotate(&self, summary: &mut Summary) -> Result<()> {
        let Some(run) = self.run() else { return Ok(()) };
        let noise = self.layout.known_sd.is_none().then_some(&mut summary.noise_sd);
        let coefficients = summary.coefficients.iter_mut().take(self.drawn_coefficients());
        let lines = coefficients.chain(noise).chain(&mut summary.hyperparameters);
        let mut unmixed = Vec::new();
        for (line, diagnostics) in lines.zip(self.diagnostics()?) {
            line.diagnostics = Some(diagnostics);
            unmixed.extend((!diagnostics.has_mixed()).then(|| line.name.clone()));
        }
        if !unmixed.is_empty() {
            summary.warnings.push(format!(
                "The chains have not mixed for {}: R-hat is above 1.01 or an effective sample size is \
                 below 400. Do not rely on this table; take more draws.",
                listed(&unmixed)
            ));
        }
        summary.note_early_stop(run.stopped_early);
        Ok(())
    }
}

/// A mixture on its way out of a run.
#[derive(Clone, Debug)]
pub(crate) struct Sampled {
    pub mixture: Arc<Mixture>,
    pub coefficient_names: Vec<String>,
}

impl Sampled {
    /// Each quantity's name, its diagnostics, and the effective draws that it needs beyond those of
    /// having mixed.
    fn each(&self) -> Result<Vec<(String, Diagnostics, f64)>> {
        let Self { mixture, coefficient_names } = self;
        let coefficients = coefficient_names.iter().take(mixture.drawn_coefficients());
        let noise = mixture.layout.known_sd.is_none().then(|| "sigma".to_owned());
        let scales = noise.into_iter().chain(mixture.layout.hyperparameter_names());
        let needs = coefficients
            .map(|name| (name.clone(), 0.0))
            .chain(scales.map(|name| (name, SCALE_DRAWS)));
        Ok(needs
            .zip(mixture.diagnostics()?)
            .map(|((name, needed), found)| (name, found, needed))
            .collect())
    }
}

impl Mixing for Sampled {
    fn unmixed(&self) -> Result<Vec<String>> {
        let falls_short = |(_, found, needed): &(String, Diagnostics, f64)| {
            !found.has_mixed() || found.least_ess() < *needed
        };
        Ok(self.each()?.into_iter().filter(falls_short).map(|each| each.0).collect())
    }

    fn growth(&self) -> f64 {
        let shortfall = |(_, found, needed): (String, Diagnostics, f64)| {
            needed.max(Diagnostics::MIN_ESS) / found.least_ess()
        };
        let worst = self.each().unwrap_or_default().into_iter().map(shortfall).fold(0.0, f64::max);
        (MARGIN * worst).clamp(GROWTH.start, GROWTH.end)
    }
}
