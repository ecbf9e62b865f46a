//! Integrates over the scales: on a lattice if they are few, and else by sampling them alone.

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef1, s};

use super::model::Model;
use super::{Multilevel, Parts};
use crate::error::{Error, Result};
use crate::inference::fitted::fixed_rng;
use crate::inference::mcmc::{Diagnostics, Mixing, Proposal, Run, Sampler, Tailored, Target};
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::numerics::optimize::Lattice;

/// A default run has this many effective draws, which puts the ends of a 95% interval within about
/// 1% of its width.
const MIN_TAIL_DRAWS: f64 = 3000.0;

/// Points and their weights.
pub(super) type Points = Vec<(Array1<f64>, f64)>;

#[derive(Debug)]
pub(super) struct Integral {
    /// The posterior of the dense columns' coefficients, as a mixture.
    pub states: Vec<State>,
    /// The posterior of the scales, in points fine enough for its quantiles.
    cloud: Points,
    /// σ's marginal, and then each named scale's.
    pub marginals: Vec<Marginal<f64>>,
    /// A state far along each scale that has no variance.
    pub far: Vec<State>,
    /// From a run: the diagnostics of σ, unless it is known, and of each named scale; and whether
    /// it was stopped early.
    pub run: Option<(Vec<Diagnostics>, bool)>,
}

/// The normal posterior of the dense columns' coefficients at one point.
#[derive(Debug)]
pub(super) struct State {
    pub point: Array1<f64>,
    pub weight: f64,
    pub mean: Array1<f64>,
    pub root: Array2<f64>,
}

impl State {
    fn at(model: &Model, (point, weight): (Array1<f64>, f64)) -> Option<Self> {
        let r = model.factor(&point)?.0;
        let root = linalg::invert_triangular(&r.slice(s![..-1, ..-1]));
        Some(Self {
            mean: root.dot(&r.slice(s![..-1, -1])),
            root: root * model.noise_sd(&point),
            point,
            weight,
        })
    }
}

/// About `count` of the points, weighted to stand for all. They are taken at even steps through the
/// roots of the weights, which keeps the tails.
pub(super) fn thin(points: Points, count: usize) -> Points {
    let step = points.iter().map(|point| point.1.sqrt()).sum::<f64>() / count as f64;
    let (mut kept, mut passed) = (Vec::new(), 0.5f64);
    let all = points.len() <= count;
    for (point, weight) in points {
        let (before, share) =
            (passed.floor(), if all { 1.0 } else { (weight.sqrt() / step).min(1.0) });
        passed += share;
        kept.extend((passed.floor() > before).then(|| (point, weight / share)));
    }
    let total: f64 = kept.iter().map(|point| point.1).sum();
    kept.into_iter().map(|(point, weight)| (point, weight / total)).collect()
}

pub(super) fn integrate(model: Arc<Model>, sampler: &Sampler<'_>) -> Result<Multilevel> {
    model.check_noise_is_identified()?;
    let (peak, ln_density) =
        (model.peak(&|done, total| sampler.tell(done, total))?, |point: &ArrayRef1<f64>| {
            model.ln_density(point)
        });
    if model.noise_sd(&peak.center) < 1e-6 {
        return Err(Error::PerfectFit);
    }
    let finish = |integral| {
        model.clear_cache();
        Multilevel(Arc::new(Parts {
            model: model.clone(),
            integral,
            settings: sampler.settings(),
            solved: OnceLock::new(),
        }))
    };
    if model.parameters() < Lattice::MAX_DIMENSION {
        // Large models are nearly normal, and the rule's error falls as exp(−2π²/step²).
        let step = if model.system.size() > 100_000 {
            1.2
        } else {
            [0.2, 0.45, 0.75][model.parameters() - 1]
        };
        let tell = |done: usize| {
            if done.is_multiple_of(64) {
                sampler.tell(done, (done + 1).next_power_of_two())
            } else {
                Ok(())
            }
        };
        if let Some(lattice) = Lattice::cover(ln_density, &peak, step, tell)? {
            return Integral::new(&model, lattice.nodes(), lattice.cloud(1 << 15)).map(finish);
        }
    }
    let proposal = Proposal::shaped(&*model, peak.clone(), &mut fixed_rng())?;
    let start = |rng: &mut dyn rand::Rng| {
        Tailored::scattered(&*model, proposal.as_ref(), &peak.center, rng)
    };
    sampler.run(peak.center.len(), start, |Run { values, settings, stopped_early }| {
        let points: Points =
            values.rows().into_iter().map(|point| (point.to_owned(), 1.0)).collect();
        let named = named_values(&model, &points);
        let diagnostics = settings
            .diagnose(&named.slice(s![.., usize::from(model.noise_is_known())..]).to_owned())?;
        Ok(finish(Integral {
            run: Some((diagnostics, stopped_early)),
            ..Integral::new(&model, points.clone(), points)?
        }))
    })
}

/// σ and then each named scale, a row for each point.
fn named_values(model: &Model, points: &Points) -> Array2<f64> {
    let mut values = Array2::zeros((points.len(), 1 + model.parameters()));
    for (mut row, (point, _)) in values.rows_mut().into_iter().zip(points) {
        let sd = model.noise_sd(point) * model.whitening.unit;
        row.iter_mut()
            .zip(
                [sd].into_iter()
                    .chain(model.scales.iter().flat_map(|scales| scales.values(point, sd))),
            )
            .for_each(|(entry, value)| *entry = value);
    }
    values
}

/// The distribution of weighted values, as equally likely quantiles.
pub(super) fn weighted_marginal(values: impl Iterator<Item = (f64, f64)>) -> Marginal<f64> {
    const QUANTILES: usize = 1 << 14;
    let mut values: Vec<(f64, f64)> = values.collect();
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (total, mut passed, mut quantiles) =
        (values.iter().map(|value| value.1).sum::<f64>(), 0.5, Vec::new());
    for (value, weight) in values {
        passed += QUANTILES as f64 * weight / total;
        quantiles.resize(passed as usize, value);
    }
    Marginal::of_draws(quantiles)
}

impl Integral {
    fn new(model: &Model, nodes: Points, cloud: Points) -> Result<Self> {
        let width = model.shared_columns() + model.plain.prior().coefficients();
        let count = ((1 << 22) / (width * width)).clamp(16, 2048);
        let states: Vec<State> =
            thin(nodes, count).into_iter().filter_map(|node| State::at(model, node)).collect();
        let best =
            states.iter().max_by(|a, b| a.weight.total_cmp(&b.weight)).ok_or(Error::PerfectFit)?;
        let mut tails = vec![model.noise_tail()];
        let mut far = Vec::new();
        for (t, scales) in model.scales.iter().enumerate() {
            let effects = model.sums.varying.get(t).map_or_else(
                || model.sums.shared[t - model.sums.varying.len()].columns.len(),
                |term| term.levels.names().len(),
            );
            for k in scales.range.clone() {
                // Each direction in which the rows see a term's spread takes one more power of its sd.
                let along = |by: f64| {
                    Array1::from_shape_fn(best.point.len(), |j| {
                        best.point[j] + if j == k { by } else { 0.0 }
                    })
                };
                let ln_determinant =
                    |by| model.factor(&along(by)).map_or(f64::NAN, |found| found.1);
                let may_be_heavy = k - scales.range.start < scales.size()
                    && effects <= model.plain.prior().coefficients() + 2;
                let seen = if may_be_heavy {
                    (ln_determinant(7.0) - ln_determinant(6.0)).round()
                } else {
                    f64::NAN
                };
                tails.push(if seen.is_nan() { f64::INFINITY } else { 1.0 + seen });
                far.extend((seen <= 1.0).then(|| State::at(model, (along(7.0), 0.0))).flatten());
            }
        }
        let values = named_values(model, &cloud);
        let marginal = |(values, tail): (ndarray::ArrayView1<'_, f64>, f64)| {
            weighted_marginal(values.iter().copied().zip(cloud.iter().map(|point| point.1)))
                .with_tail_index(tail)
        };
        let marginals = values.columns().into_iter().zip(tails).map(marginal).collect();
        Ok(Self { states, cloud, marginals, far, run: None })
    }

    /// The distribution of any function of the scales.
    pub fn marginal_of(&self, value: impl Fn(&Array1<f64>) -> f64) -> Marginal<f64> {
        weighted_marginal(self.cloud.iter().map(|(point, weight)| (value(point), *weight)))
    }
}

impl Mixing for Multilevel {
    fn unmixed(&self) -> Result<Vec<String>> {
        let Parts { model, integral, .. } = &*self.0;
        let names = (!model.noise_is_known())
            .then(|| "sigma".to_owned())
            .into_iter()
            .chain(model.scales.iter().flat_map(|scales| scales.names.clone()));
        Ok(names
            .zip(integral.run.iter().flat_map(|run| &run.0))
            .filter(|each| !each.1.has_mixed() || each.1.tail_ess < MIN_TAIL_DRAWS)
            .map(|each| each.0)
            .collect())
    }
}
