//! Gathers the scores of HC2 and CR2, and the units on which their degrees of freedom depend.
//!
//! A unit is a row or a cluster. Its residuals are multiplied by (I − H)^−½, where H is its block of
//! the hat matrix (Bell and McCaffrey 2002).

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

use super::units::{ImageLevels, Images, POOLED_LEVERAGE, Units};
use super::whitened::{EXACT_FIT, WhitenedBlock};
use crate::error::Result;
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// Up to either of these, every unit is kept and the degrees of freedom are exact.
const EXACT_ROWS: f64 = 100_000.0;
const EXACT_UNITS: f64 = 2000.0;

/// Scores that are multiplied out at a time.
const CHUNK: usize = 256;

/// The series for (I − H)^−½ gets so many terms to fall to this share of where it began.
const SERIES_TERMS: u32 = 8;
const SERIES_TOLERANCE: f64 = 1e-10;

pub(crate) fn keeps_every_unit(rows: f64, units: f64) -> bool {
    rows <= EXACT_ROWS || units <= EXACT_UNITS
}

/// (I − H)^−½·x by the binomial series, unless H is too large for that to be quick.
pub(crate) fn inverse_root_series(
    mut hat_times: impl FnMut(&Array2<f64>) -> Result<Array2<f64>>,
    x: Array2<f64>,
) -> Result<Option<Array2<f64>>> {
    let enough = SERIES_TOLERANCE * linalg::norm(&x);
    let mut term = x.clone();
    let mut sum = x;
    for k in 1..=SERIES_TERMS {
        term = hat_times(&term)? * (1.0 - 0.5 / f64::from(k));
        sum += &term;
        if linalg::norm(&term) <= enough {
            return Ok(Some(sum));
        }
    }
    Ok(None)
}

/// The adjusted scores so far.
pub(crate) struct Adjusted {
    /// Each coefficient's unit contrast, as a column.
    coefficients: Array2<f64>,
    keeps_all: bool,
    /// The sum of the scores' outer products, but for those that are waiting.
    meat: Array2<f64>,
    waiting: Array2<f64>,
    clusters: usize,
    unmeasured: Vec<f64>,
    loadings: Array2<f64>,
    ends: Vec<usize>,
    counts: Vec<f64>,
    images: Option<Images>,
    /// Over the units that are not kept: each coefficient's sum of shares, and of their squares.
    pooled_shares: Array1<f64>,
    pooled_squares: Array1<f64>,
}

/// The entry of a row's image at its level of one factor.
pub(crate) struct LevelEntry {
    pub level: u32,
    pub entry: f64,
}

/// What [`Adjusted`] has gathered.
pub(super) struct Gathered {
    pub meat: Array2<f64>,
    /// Directions one after another, which may depend on each other.
    pub unmeasured: Vec<f64>,
    pub units: Units,
    pub clusters: usize,
}

impl Adjusted {
    pub fn new(coefficients: &Array2<f64>, keeps_all: bool) -> Self {
        let columns = coefficients.ncols();
        Self {
            coefficients: coefficients.clone(),
            keeps_all,
            meat: Array2::zeros((columns, columns)),
            waiting: Array2::zeros((0, columns)),
            clusters: 0,
            unmeasured: Vec::new(),
            loadings: Array2::zeros((0, columns)),
            ends: Vec::new(),
            counts: Vec::new(),
            images: None,
            pooled_shares: Array1::zeros(columns),
            pooled_squares: Array1::zeros(columns),
        }
    }

    pub fn coefficients(&self) -> &Array2<f64> {
        &self.coefficients
    }

    /// Whether to keep a unit that has at most this share of any contrast.
    pub fn keeps(&self, leverage: f64) -> bool {
        self.keeps_all || leverage > POOLED_LEVERAGE
    }

    /// Adds the scores of rows with these leverages, and returns the rows that are to be kept.
    pub fn add_rows(&mut self, block: &WhitenedBlock<'_>, leverages: &Array1<f64>) -> Vec<usize> {
        let mut scores = block.u.clone();
        let mut kept = Vec::new();
        let mut pooled = Vec::new();
        for (i, mut score) in scores.rows_mut().into_iter().enumerate() {
            if leverages[i] >= EXACT_FIT {
                self.add_unmeasured(score.view());
                score.fill(0.0);
                continue;
            }
            let is_kept = self.keeps(score.dot(&score) / block.counts[i]);
            if is_kept {
                kept.push(i)
            } else {
                pooled.push(i)
            }
            score *= block.e[i] / ((1.0 - leverages[i]) * block.counts[i]).sqrt();
        }
        self.meat += &gram(&scores);
        if !pooled.is_empty() {
            let projections = block.u.dot(&self.coefficients);
            for i in pooled {
                for (j, projection) in projections.row(i).iter().enumerate() {
                    let share = projection * projection;
                    self.pooled_shares[j] += share;
                    self.pooled_squares[j] += share * share / block.counts[i];
                }
            }
        }
        kept
    }

    /// Adds one cluster's score.
    pub fn add_score(&mut self, score: ArrayView1<'_, f64>) {
        self.clusters += 1;
        self.waiting.push_row(score).expect("the widths agree");
        if self.waiting.nrows() == CHUNK {
            self.multiply_out();
        }
    }

    fn multiply_out(&mut self) {
        let empty = Array2::zeros((0, self.meat.ncols()));
        let waiting = std::mem::replace(&mut self.waiting, empty);
        if !waiting.is_empty() {
            self.meat += &gram(&waiting);
        }
    }

    pub fn add_unmeasured(&mut self, direction: ArrayView1<'_, f64>) {
        self.unmeasured.extend(direction);
    }

    /// Notes a cluster that is not kept, by its share of each coefficient.
    pub fn pool(&mut self, shares: &Array1<f64>) {
        self.pooled_shares += shares;
        self.pooled_squares += &shares.pow2();
    }

    /// Keeps a unit, which stands for so many equal ones; see [`Units`].
    pub fn keep(&mut self, loadings: ArrayView2<'_, f64>, count: f64) {
        self.loadings.append(Axis(0), loadings).expect("the widths agree");
        self.ends.push(self.loadings.nrows());
        self.counts.push(count);
    }

    /// Gives the last unit's loadings their images, if absorbed effects make those differ from
    /// what the loadings imply. A row's image has one more entry, at its level of one factor.
    pub fn add_images(&mut self, dense: ArrayView2<'_, f64>, at_level: Option<LevelEntry>) {
        let empty = || Images { dense: Array2::zeros((0, dense.ncols())), levels: None };
        let images = self.images.get_or_insert_with(empty);
        images.dense.append(Axis(0), dense).expect("the widths agree");
        if let Some(LevelEntry { level, entry }) = at_level {
            let levels = images.levels.get_or_insert_with(ImageLevels::default);
            levels.codes.push(level);
            levels.entries.push(entry);
        }
    }

    pub(super) fn finish(mut self) -> Gathered {
        self.multiply_out();
        let concentration = |(share, square): (&f64, &f64)| {
            if *share > 0.0 { (square / share / share).min(1.0) } else { 0.0 }
        };
        let concentrations = self.pooled_shares.iter().zip(&self.pooled_squares).map(concentration);
        let concentrations = if self.keeps_all { None } else { Some(concentrations.collect()) };
        let images = self.images.map(Images::compressed);
        let units = Units::new(self.loadings, self.ends, self.counts, images, concentrations);
        Gathered { meat: self.meat, unmeasured: self.unmeasured, units, clusters: self.clusters }
    }
}
