//! Visits every model, and remembers enough to find any of them again.
//!
//! The models form a binary tree with one level for each candidate. Going down it, a triangle holds
//! the open columns with the included ones regressed out. Including a column drops its row, and
//! excluding it rotates its row into the others. Candidates of several columns are at the top.
//!
//! Only the total weight of each block of 256 neighbouring models is kept. A block is visited again
//! when one of its models is drawn or is among the best.

use std::cell::Cell;

use ndarray::{Array2, ArrayRef2, s};

use super::partial::PartialAverage;
use super::space::{RULED_OUT, Space};
use crate::error::Result;
use crate::inference::sampling::Report;
use crate::numerics::linalg;

/// A block's models differ in this many candidates.
const BLOCK_LEVELS: usize = 8;

/// Subtrees with more levels than this are split between threads.
const PARALLEL_LEVELS: usize = 12;

/// Progress is reported after each subtree of this many levels.
const REPORTED_LEVELS: usize = 18;

/// A number whose bits say which candidates a model has, the first candidate's highest.
pub(super) type ModelBits = usize;

#[derive(Debug)]
pub(super) struct ModelBlocks {
    /// The log posterior probability of each block.
    pub ln_probabilities: Vec<f64>,
    pub ln_total: f64,
    levels: usize,
}

pub(super) fn positions_of(space: &Space, model: ModelBits) -> Vec<usize> {
    let count = space.spans.len();
    space.positions_of((0..count).filter(|k| model >> (count - 1 - k) & 1 == 1))
}

impl ModelBlocks {
    pub fn enumerate(space: &Space, report: Report<'_>) -> Result<(PartialAverage, Self)> {
        let candidates = space.spans.len();
        let done = Cell::new(0);
        let levels = candidates.min(BLOCK_LEVELS);
        let mut ln_weights = vec![f64::NEG_INFINITY; 1 << (candidates - levels)];
        let mut average = Subtree::root(space).average_reporting(&mut ln_weights, &|models| {
            done.set(done.get() + models);
            report(done.get(), 1 << candidates)
        })?;
        average.include_rows(&space.r, space.always);
        let ln_total = average.ln_weight;
        let ln_probabilities = ln_weights.iter().map(|ln| ln - ln_total).collect();
        Ok((average, Self { ln_probabilities, ln_total, levels }))
    }

    /// Each model of a block, with its log posterior probability.
    pub fn models(&self, space: &Space, block: usize) -> Vec<(ModelBits, f64)> {
        let step = |tree, bit: usize| match block >> bit & 1 {
            0 => Subtree::without_first(&tree),
            _ => Subtree::with_first(&tree),
        };
        let tree = (0..space.spans.len() - self.levels).rev().fold(Subtree::root(space), step);
        let mut ln_weights = vec![f64::NEG_INFINITY; 1 << self.levels];
        tree.average(&mut ln_weights);
        (block << self.levels..)
            .zip(ln_weights)
            .map(|(model, ln)| (model, ln - self.ln_total))
            .collect()
    }

    /// The most probable models with their probabilities. No model outweighs its block, so blocks
    /// are opened from the heaviest until one is too light to matter.
    pub fn best(&self, space: &Space, count: usize) -> Vec<(ModelBits, f64)> {
        let falling = |(_, a): &(usize, f64), (_, b): &(usize, f64)| b.total_cmp(a);
        let mut blocks: Vec<(usize, f64)> =
            self.ln_probabilities.iter().copied().enumerate().collect();
        blocks.sort_by(falling);
        let mut best = Vec::new();
        let mut bar = 0.5 * RULED_OUT;
        for (block, ln_probability) in blocks {
            if ln_probability <= bar {
                break;
            }
            best.extend(self.models(space, block).into_iter().filter(|&(_, ln)| ln > bar));
            if best.len() / 2 >= count {
                best.sort_by(falling);
                best.truncate(count);
                bar = best.last().map_or(f64::INFINITY, |&(_, ln)| ln);
            }
        }
        best.sort_by(falling);
        best.into_iter().take(count).map(|(model, ln)| (model, ln.exp())).collect()
    }
}

/// The models that agree on the candidates before `level`.
struct Subtree<'a> {
    space: &'a Space,
    /// That of the open columns and y.
    triangle: Array2<f64>,
    level: usize,
    /// How many of those candidates they have, and how many slopes.
    size: usize,
    slopes: usize,
    /// Bit k says whether they have candidate k.
    chosen: u32,
}

impl<'a> Subtree<'a> {
    fn root(space: &'a Space) -> Self {
        Self {
            space,
            triangle: after(&space.r, space.always),
            level: 0,
            size: 0,
            chosen: 0,
            slopes: space.always,
        }
    }

    fn levels(&self) -> usize {
        self.space.spans.len() - self.level
    }

    /// The columns of the first open candidate.
    fn width(&self) -> usize {
        self.space.spans.get(self.level).map_or(0, |span| span.len())
    }

    fn with_first(&self) -> Self {
        let size = self.size + 1;
        let slopes = self.slopes + self.width();
        Self {
            triangle: after(&self.triangle, self.width()),
            level: self.level + 1,
            chosen: self.chosen | 1 << self.level,
            size,
            slopes,
            ..*self
        }
    }

    fn without_first(&self) -> Self {
        let mut triangle = after(&self.triangle, self.width());
        linalg::stack(&mut triangle, &self.triangle.slice(s![..self.width(), self.width()..]));
        Self { triangle, level: self.level + 1, ..*self }
    }

    /// The half with the first open candidate, unless that is collinear with the earlier ones.
    fn possible_half(&self) -> Option<Self> {
        let is_independent = |k: usize| self.triangle[[k, k]] > self.space.min_pivot;
        (0..self.width()).all(is_independent).then(|| self.with_first())
    }

    fn combine(&self, mut without: PartialAverage, with: Option<PartialAverage>) -> PartialAverage {
        for _ in 0..self.width() {
            without.exclude();
        }
        if let Some(mut with) = with {
            with.include_rows(&self.triangle, self.width());
            without.merge(&mut with);
        }
        without
    }

    /// As [`average`](Self::average), reporting on this thread how many more models are done.
    fn average_reporting(
        &self,
        ln_weights: &mut [f64],
        report: &dyn Fn(usize) -> Result<()>,
    ) -> Result<PartialAverage> {
        if self.levels() <= REPORTED_LEVELS {
            let average = self.average(ln_weights);
            report(1 << self.levels())?;
            return Ok(average);
        }
        let (without_weights, with_weights) = halves(ln_weights);
        let without = self.without_first().average_reporting(without_weights, report)?;
        let with = match self.possible_half() {
            Some(half) => Some(half.average_reporting(with_weights, report)?),
            None => {
                report(1 << (self.levels() - 1))?;
                None
            }
        };
        Ok(self.combine(without, with))
    }

    /// Averages its models. Their weights are written to `ln_weights`, in as many equal groups as
    /// that has entries.
    fn average(&self, ln_weights: &mut [f64]) -> PartialAverage {
        if self.levels() <= PARALLEL_LEVELS && self.width() <= 1 {
            let entries = linalg::entries(&self.triangle);
            let mut average = PartialAverage::default();
            let blank =
                Workspace { triangle: entries.to_vec(), average: PartialAverage::default() };
            let tree = Tree {
                space: self.space,
                width: self.levels() + 1,
                extra: self.slopes - self.size,
            };
            tree.visit(
                entries,
                self.chosen,
                &mut vec![blank; self.levels()],
                &mut average,
                ln_weights,
            );
            return average;
        }
        let (without_weights, with_weights) = halves(ln_weights);
        let mut without = || self.without_first().average(without_weights);
        let mut with = || self.possible_half().map(|half| half.average(with_weights));
        let (without, with) = if self.levels() > PARALLEL_LEVELS {
            linalg::join(without, with)
        } else {
            (without(), with())
        };
        let average = self.combine(without, with);
        if let [total] = ln_weights {
            *total = average.ln_weight;
        }
        average
    }
}

/// The triangle of the columns after the first few, with those regressed out.
fn after(triangle: &ArrayRef2<f64>, first: usize) -> Array2<f64> {
    linalg::row_major(&triangle.slice(s![first.., first..]))
}

fn halves(ln_weights: &mut [f64]) -> (&mut [f64], &mut [f64]) {
    match ln_weights.len() {
        0 | 1 => (&mut [], &mut []),
        len => ln_weights.split_at_mut(len / 2),
    }
}

/// A small subtree of single columns, where nearly all the time goes. It allocates nothing.
#[derive(Clone, Copy)]
struct Tree<'a> {
    space: &'a Space,
    /// The triangles' side. At level d, rows and columns from d on are in use.
    width: usize,
    /// How many more slopes than candidates its models have.
    extra: usize,
}

/// Working space for one level.
#[derive(Clone)]
struct Workspace {
    triangle: Vec<f64>,
    average: PartialAverage,
}

impl Tree<'_> {
    /// Averages the models that have these candidates so far and one open for each of `levels`.
    fn visit(
        self,
        triangle: &[f64],
        chosen: u32,
        levels: &mut [Workspace],
        average: &mut PartialAverage,
        ln_weights: &mut [f64],
    ) {
        let level = self.width - 1 - levels.len();
        let row = &triangle[level * self.width..][level..self.width];
        let (without_weights, with_weights) = halves(ln_weights);
        if let [Workspace { triangle: reduced, average: with }, deeper @ ..] = levels {
            self.exclude(triangle, level, reduced);
            self.visit(reduced, chosen, deeper, average, without_weights);
            average.exclude();
            if row[0] > self.space.min_pivot {
                let candidate = self.space.spans.len() - 1 - deeper.len();
                self.visit(triangle, chosen | 1 << candidate, deeper, with, with_weights);
                with.include(row);
                average.merge(with);
            }
        } else {
            let size = chosen.count_ones() as usize;
            let unexplained = (row[0] * row[0]).min(1.0);
            let leaf = self.space.quadrature(size + self.extra).leaf(unexplained);
            average.set(&leaf, self.space.ln_prior_of(chosen));
        }
        if let [total] = ln_weights {
            *total = average.ln_weight;
        }
    }

    /// Writes the triangle of the columns after `level`, without that column regressed out.
    fn exclude(self, triangle: &[f64], level: usize, reduced: &mut [f64]) {
        let width = self.width;
        let (above, below) = reduced.split_at_mut((level + 1) * width);
        let spare = &mut above[level * width..];
        spare[level..].copy_from_slice(&triangle[level * width..][level..width]);
        for (j, target) in (level + 1..).zip(below.chunks_exact_mut(width)) {
            let source = &triangle[j * width..][..width];
            let length = (source[j] * source[j] + spare[j] * spare[j]).sqrt();
            let (cos, sin) =
                if length > 0.0 { (source[j] / length, spare[j] / length) } else { (1.0, 0.0) };
            target[j] = length;
            for k in j + 1..width {
                target[k] = cos * source[k] + sin * spare[k];
                spare[k] = cos * spare[k] - sin * source[k];
            }
        }
    }
}
