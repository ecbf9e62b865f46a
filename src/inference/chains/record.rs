//! What a chain keeps.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;

use super::plan::Plan;
use super::state::ChainState;
use crate::error::{Result, check};
use crate::inference::gaussian::{Coefficients, Solver};
use crate::inference::sampling::Settings;
use crate::inference::trees::{Forest, Forests};

/// All chains together keep about this many numbers of the effects, but each chain keeps at least and
/// at most so many draws of them, and up to twice that.
const EFFECT_NUMBERS: usize = 1 << 21;
const EFFECT_DRAWS: Range<usize> = 64..1000;

/// All chains together keep from this many forests to twice that.
const FORESTS: usize = 1000;

/// Local scales serve only the evidence, which needs this many from each chain.
const LOCAL_DRAWS: usize = 250;

/// The draws of all chains, one a row, chain after chain.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub points: Array2<f64>,
    /// The smooths' coefficients, and then β in the centred frame, unless they were integrated out.
    pub dense: Option<Array2<f64>>,
    /// The grouped effects and the logarithms of the local scales, at every `stride`-th draw of each
    /// chain. All but those scales are in y's units.
    pub thinned: Array2<f64>,
    /// The trees at the same draws.
    pub forests: Option<Arc<Forests>>,
    pub stride: usize,
    pub settings: Settings,
    pub stopped_early: bool,
}

impl Run {
    pub fn chain_length(&self) -> usize {
        self.points.nrows() / self.settings.chains
    }

    /// The draw that each row of `thinned` belongs to.
    pub fn thinned_draws(&self) -> Vec<usize> {
        let length = self.chain_length();
        let of_chain = |chain: usize| (chain * length..(chain + 1) * length).step_by(self.stride);
        (0..self.settings.chains).flat_map(of_chain).collect()
    }

    pub(super) fn of(
        records: &[&ChainRecord],
        plan: &Plan<'_>,
        settings: Settings,
        stopped_early: bool,
    ) -> Result<Self> {
        let ChainRecord { draws, stride, .. } = *records[0];
        let table = |rows: usize, part: fn(&ChainRecord) -> &Vec<f64>| {
            let values: Vec<f64> =
                records.iter().flat_map(|record| part(record)).copied().collect();
            check::representable("a draw", &values)?;
            let rows = rows * records.len();
            Ok(Array2::from_shape_vec((rows, values.len() / rows), values)
                .expect("draws are alike"))
        };
        Ok(Self {
            points: table(draws, |record| &record.points)?,
            dense: if plan.draws_unknowns {
                Some(table(draws, |record| &record.dense)?)
            } else {
                None
            },
            thinned: table(draws.div_ceil(stride), |record| &record.thinned)?,
            forests: plan.solver.trees.as_ref().map(|prior| {
                let each = records.iter().flat_map(|record| &record.forests).cloned().collect();
                Arc::new(Forests { inputs: prior.inputs.clone(), leaf_sd: prior.leaf_sd, each })
            }),
            stride,
            settings,
            stopped_early,
        })
    }
}

pub(super) struct ChainRecord {
    draws: usize,
    points: Vec<f64>,
    dense: Vec<f64>,
    thinned: Vec<f64>,
    thinned_width: usize,
    forests: Vec<Forest>,
    stride: usize,
    /// With twice this many thinned draws, every other one is dropped.
    room: usize,
}

impl ChainRecord {
    pub fn new(plan: &Plan<'_>, chains: usize) -> Self {
        let effects = usize::from(plan.draws_unknowns) * plan.solver.layout.effects();
        let for_effects =
            || (EFFECT_NUMBERS / (chains * effects)).clamp(EFFECT_DRAWS.start, EFFECT_DRAWS.end);
        let for_forests = plan.solver.trees.as_ref().map(|_| FORESTS.div_ceil(chains));
        let limits = (effects > 0).then(for_effects).into_iter().chain(for_forests);
        let room = limits.min().unwrap_or(LOCAL_DRAWS);
        Self {
            draws: 0,
            points: Vec::new(),
            dense: Vec::new(),
            thinned: Vec::new(),
            thinned_width: effects + plan.solver.local_scales(),
            stride: 1,
            forests: Vec::new(),
            room,
        }
    }

    pub fn add(&mut self, plan: &Plan<'_>, state: &ChainState) {
        self.points.extend(&state.point);
        if plan.draws_unknowns {
            self.add_dense(plan, state);
        }
        let has_thinned = self.thinned_width > 0 || state.trees.is_some();
        if has_thinned && self.draws.is_multiple_of(self.stride) {
            self.add_thinned(plan.solver, state);
        }
        self.draws += 1;
    }

    fn add_dense(&mut self, plan: &Plan<'_>, state: &ChainState) {
        let Solver { layout, whitening, coefficients, .. } = plan.solver;
        let smooths = &state.unknowns[layout.effects()..layout.first_coefficient()];
        self.dense.extend(smooths.iter().map(|coefficient| coefficient * whitening.unit));
        let start = self.dense.len();
        self.dense.resize(start + layout.coefficients, 0.0);
        let target = &mut self.dense[start..];
        if let Coefficients::Shrunk(prior) = coefficients
            && let Some(slopes) = &state.slopes
        {
            prior.write_centered(&slopes.solved, target);
            target[0] += prior.centered.response_mean;
        } else {
            plan.unwhitening.write(&state.unknowns[layout.first_coefficient()..], target);
        }
        target[0] += level_of_trees(plan.solver, state);
    }

    fn add_thinned(&mut self, solver: &Solver, state: &ChainState) {
        if self.draws == 2 * self.room * self.stride {
            self.forests = std::mem::take(&mut self.forests).into_iter().step_by(2).collect();
            let pairs = self.thinned.chunks_exact(2 * self.thinned_width.max(1));
            self.thinned = pairs.flat_map(|pair| &pair[..self.thinned_width]).copied().collect();
            self.stride *= 2;
        }
        for term in 0..solver.layout.grouped.len() {
            let effects = solver.effects(term, &state.unknowns);
            self.thinned.extend(effects.iter().map(|effect| effect * solver.whitening.unit));
        }
        self.thinned.extend(state.ln_local_scales(solver));
        self.forests
            .extend(state.trees.as_ref().map(|own| own.forest(-level_of_trees(solver, state))));
    }
}

/// The trees' mean over the rows, which is handed to the intercept if there is one. Each of the two alone
/// wanders, and their sum does not.
fn level_of_trees(solver: &Solver, state: &ChainState) -> f64 {
    let trees = state.trees.as_ref().filter(|_| solver.statistics.has_intercept());
    trees.map_or(0.0, |trees| trees.fit.iter().sum::<f64>() / trees.fit.len() as f64)
}
