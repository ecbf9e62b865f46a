//! What the chains over subsets found.

use std::collections::BTreeMap;

use ndarray::{Array1, Array2, Axis};

use super::space::Space;
use crate::inference::sampling::Settings;

/// A default run draws on until every inclusion probability has at most this Monte Carlo error.
pub(super) const MAX_ERROR: f64 = 0.005;

/// A chain's steps are summed in at least this many batches, and fewer than twice as many.
const BATCHES: usize = 8;

/// What one chain keeps.
#[derive(Default)]
pub(super) struct ChainVisits {
    /// Each subset of candidates, and how often the chain was there.
    models: BTreeMap<Vec<usize>, usize>,
    /// The sums of each candidate's chance of being in. The last batch may be short.
    batches: Vec<Array1<f64>>,
    doublings: u32,
    steps: usize,
}

impl ChainVisits {
    pub fn add(&mut self, model: Vec<usize>, chances: &Array1<f64>) {
        *self.models.entry(model).or_default() += 1;
        match self.batches.get_mut(self.steps >> self.doublings) {
            Some(batch) => *batch += chances,
            None => self.batches.push(chances.clone()),
        }
        self.steps += 1;
        if self.steps == (2 * BATCHES) << self.doublings {
            self.batches = self.batches.chunks(2).map(|pair| &pair[0] + &pair[1]).collect();
            self.doublings += 1;
        }
    }
}

/// A subset, and how often the chains were there.
#[derive(Clone, Debug)]
pub(crate) struct Visited {
    /// In rising order.
    pub candidates: Vec<usize>,
    pub count: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Visits {
    /// The most visited first.
    pub models: Vec<Visited>,
    /// Each candidate's probability, and its Monte Carlo error.
    pub inclusion: Array1<f64>,
    pub errors: Array1<f64>,
    pub settings: Settings,
    pub stopped_early: bool,
}

impl Visits {
    pub(super) fn total(&self) -> f64 {
        self.models.iter().map(|model| model.count as f64).sum()
    }

    /// The errors come from the batches of all chains at once, so chains that disagree show in them.
    pub(super) fn new(
        space: &Space,
        records: &[&ChainVisits],
        settings: Settings,
        stopped_early: bool,
    ) -> Self {
        let ChainVisits { steps, doublings, .. } = *records[0];
        let whole = steps >> doublings;
        let mut counts = BTreeMap::new();
        for (model, count) in records.iter().flat_map(|record| &record.models) {
            *counts.entry(model).or_default() += count;
        }
        let mut models: Vec<_> = counts
            .into_iter()
            .map(|(model, count)| Visited { candidates: model.clone(), count })
            .collect();
        models.sort_by_key(|model| std::cmp::Reverse(model.count));
        let batches = records.iter().flat_map(|record| &record.batches);
        let sums = batches.fold(Array1::<f64>::zeros(space.spans.len()), |sum, batch| sum + batch);
        let means = Array2::from_shape_fn((records.len() * whole, sums.len()), |(i, k)| {
            records[i / whole].batches[i % whole][k] / f64::from(doublings).exp2()
        });
        let errors = means.std_axis(Axis(0), 1.0) / (means.nrows() as f64).sqrt();
        let inclusion = (sums / (records.len() * steps) as f64).mapv(|mean| mean.min(1.0));
        Self { models, inclusion, errors, settings, stopped_early }
    }
}
