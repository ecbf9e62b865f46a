//! What is kept about each cluster while the rows go by, in any order.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::whitened::WhitenedBlock;
use crate::data::{Column, Levels, Memo};
use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// A cluster's rows wait until there are this many, since a product of fewer is slow for each.
const MIN_FOLDED_ROWS: usize = 32;

/// Numbers the clusters in the order in which they come.
#[derive(Default)]
pub(super) struct ClusterNumbers {
    levels: Levels,
    memo: Memo,
}

impl ClusterNumbers {
    pub fn codes(&mut self, key: &Column) -> Vec<u32> {
        self.levels.learn(key, &mut self.memo)
    }
}

/// Each cluster's Σu·e, and its Σuᵀu.
pub(crate) struct ScoreSums {
    pub scores: Array2<f64>,
    leverages: Vec<f64>,
}

impl ScoreSums {
    pub fn new(columns: usize) -> Self {
        Self { scores: Array2::zeros((0, columns)), leverages: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.leverages.len()
    }

    /// The clusters whose leverages sum to at least this, in rising order.
    pub fn with_leverage_from(&self, least: f64) -> Vec<u32> {
        let clusters = 0..self.count() as u32;
        clusters.filter(|&cluster| self.leverages[cluster as usize] >= least).collect()
    }

    pub fn add(&mut self, block: &WhitenedBlock<'_>, codes: &[u32]) {
        let columns = self.scores.ncols();
        let count = codes.iter().fold(self.count(), |count, &code| count.max(code as usize + 1));
        self.scores
            .append(Axis(0), Array2::zeros((count - self.count(), columns)).view())
            .expect("the widths agree");
        self.leverages.resize(count, 0.0);
        let scores = linalg::entries_mut(&mut self.scores);
        for ((u, &e), &code) in
            linalg::entries(&block.u).chunks_exact(columns).zip(&block.e).zip(codes)
        {
            linalg::subtract_multiple(&mut scores[code as usize * columns..][..columns], -e, u);
            self.leverages[code as usize] += linalg::dot(u, u);
        }
    }
}

/// The cross-products of a cluster's rows `[u e]`: a few rows as they are, and the rest summed.
#[derive(Clone, Default)]
struct Cluster {
    rows: Vec<f64>,
    summed: Option<Array2<f64>>,
}

/// A cluster's G = Σuuᵀ, whose eigenvalues are those of its block of the hat matrix.
pub(crate) enum Hat {
    /// G = rowsᵀ·rows, for few rows.
    Rows(Array2<f64>),
    Dense(Array2<f64>),
}

impl Cluster {
    fn fold(&mut self, width: usize) {
        let shape = (self.rows.len() / width, width);
        let rows = ArrayView2::from_shape(shape, &self.rows).expect("the rows are whole");
        let mut summed = gram(&rows.to_owned());
        if let Some(earlier) = &self.summed {
            summed += earlier;
        }
        self.summed = Some(summed);
        self.rows.clear();
    }

    /// G, and the score Σu·e.
    fn finish(mut self, columns: usize) -> (Hat, Array1<f64>) {
        let width = columns + 1;
        let count = self.rows.len() / (columns + 1);
        if self.summed.is_none() && 2 * count <= columns {
            let rows =
                Array2::from_shape_vec((count, width), self.rows).expect("the rows are whole");
            let score = rows.column(columns).dot(&rows.slice(s![.., ..-1]));
            return (Hat::Rows(rows.slice_move(s![.., ..-1])), score);
        }
        if count > 0 {
            self.fold(width);
        }
        let summed = self.summed.unwrap_or_default();
        let score = summed.slice(s![..-1, -1]).to_owned();
        (Hat::Dense(summed.slice_move(s![..-1, ..-1])), score)
    }
}

impl Hat {
    /// A bound on the largest eigenvalue: the root of the sum of their squares.
    pub fn largest_leverage(&self) -> f64 {
        match self {
            Self::Rows(rows) => linalg::norm(&rows.dot(&rows.t())),
            Self::Dense(matrix) => linalg::norm(matrix),
        }
    }

    /// cᵀGc for each column.
    pub fn shares(&self, contrasts: &Array2<f64>) -> Array1<f64> {
        (self.times(contrasts) * contrasts).sum_axis(Axis(0))
    }

    pub fn times(&self, right: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Rows(rows) => rows.t().dot(&rows.dot(right)),
            Self::Dense(matrix) => matrix.dot(right),
        }
    }

    /// Eigenvalues, and eigenvectors as columns.
    pub fn spectrum(&self) -> Result<(Array1<f64>, Array2<f64>)> {
        match self {
            Self::Rows(rows) => linalg::svd(rows).map(|found| (found.values.pow2(), found.v)),
            Self::Dense(matrix) => linalg::symmetric_eigen(matrix),
        }
    }
}

#[derive(Default)]
pub(super) struct ClusterProducts(Vec<Cluster>);

impl ClusterProducts {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Adds each row that has a code.
    pub fn add(&mut self, block: &WhitenedBlock<'_>, codes: impl Iterator<Item = Option<usize>>) {
        let width = block.u.ncols() + 1;
        for ((u, &e), code) in
            linalg::entries(&block.u).chunks_exact(width - 1).zip(&block.e).zip(codes)
        {
            let Some(code) = code else { continue };
            if code >= self.0.len() {
                self.0.resize(code + 1, Cluster::default());
            }
            let cluster = &mut self.0[code];
            cluster.rows.extend_from_slice(u);
            cluster.rows.push(e);
            if cluster.rows.len() >= width * width.max(MIN_FOLDED_ROWS) {
                cluster.fold(width);
            }
        }
    }

    /// Each cluster's G, and its score.
    pub fn finish(self, columns: usize) -> impl Iterator<Item = (Hat, Array1<f64>)> {
        self.0.into_iter().map(move |cluster| cluster.finish(columns))
    }
}
