//! The equal-weighted cosine estimator (Lazarus, Lewis, Stock and Watson 2018), corrected for
//! leverage as HC2 is.
//!
//! The meat is the mean outer product of the scores' projections on the B slowest cosines φ_j. For
//! a unit contrast c, put w_j = φ_j∘Uc. Under equal, independent errors those projections have the
//! covariance Q_jk = w_jᵀ(I − H)w_k. So the variance is multiplied by B/tr Q, which makes it
//! unbiased, and has Satterthwaite's (tr Q)²/‖Q‖² degrees of freedom.
//!
//! A product of two cosines is a sum of two more. So with M_k = Σ_t cos(kθ_t)·u_t·u_tᵀ and
//! m_k = cᵀM_k·c, all that Q needs is Q_jk = m_|j−k| + m_(j+k) − 2(M_j·c)ᵀ(M_k·c).

use std::f64::consts::{PI, SQRT_2};

use foldhash::HashMap;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Array3, ArrayView1, Axis, concatenate, s};

use super::correction::Correction;
use super::packed;
use super::satterthwaite::FormMoments;
use super::scores::{Numbering, Scores};
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// A long series is cut into this many bins, or so many for each cosine if that is more. Within a
/// bin the cosines are taken as level.
const MIN_BINS: f64 = 16_384.0;
const BINS_FOR_A_COSINE: f64 = 16.0;

/// The most numbers that wait to be multiplied by the cosines.
const WAITING: usize = 1 << 22;

/// Bins whose cosines are found at a time, few enough for those to stay in cache.
const CHUNK: usize = 64;

/// Past so many cosines, Q is not formed for a contrast of which the fit takes under this share.
const MANY_COSINES: usize = 128;
const SLIGHT_LEVERAGE: f64 = 0.01;

/// If the residuals keep less than this share of a contrast's variance, they cannot measure it.
const MIN_KEPT: f64 = 1e-12;

#[derive(Clone, Debug)]
pub(crate) struct Cosines {
    /// M_0 to M_2B.
    pub moments: Array3<f64>,
    /// For each cosine, the map from c to what absorbed effects take from w_j.
    pub absorbed: Option<Array3<f64>>,
}

/// B is this times the periods to the power ⅔, which is Lazarus and others' rule for a 5% test.
const COSINES_FACTOR: f64 = 0.4;

/// This keeps a whole number that rounding has put just below itself from being rounded down.
const ROUNDING: f64 = 1e-9;

/// B, for a series of so many periods.
pub(super) fn count(periods: f64) -> usize {
    (COSINES_FACTOR * (periods * periods).cbrt() + ROUNDING) as usize
}

/// Where each period is among the cosines.
pub(super) struct Waves {
    count: usize,
    bins: Vec<u32>,
    bin_count: f64,
}

impl Waves {
    /// `places` are whole numbers of periods from the first.
    pub fn new(count: usize, places: &[f64]) -> Self {
        let span = places.iter().copied().fold(0.0, f64::max) + 1.0;
        let bin_count = span.min(MIN_BINS.max(BINS_FOR_A_COSINE * count as f64));
        let bins = places.iter().map(|place| ((place + 0.5) * bin_count / span) as u32).collect();
        Self { count, bins, bin_count }
    }

    fn angle(&self, bin: u32) -> f64 {
        PI * (f64::from(bin) + 0.5) / self.bin_count
    }

    /// The meat, from each period's score.
    pub fn meat(&self, scores: &Array2<f64>) -> Array2<f64> {
        let mut sums = CosineSums::new(self, self.count, scores.ncols());
        for (score, &bin) in linalg::entries(scores).chunks_exact(scores.ncols()).zip(&self.bins) {
            linalg::subtract_multiple(sums.slot(bin), -1.0, score);
        }
        // Cosine 0 is the constant, on which the scores sum to 0.
        let projections = sums.finish().slice(s![1.., ..]).to_owned();
        gram(&projections) * (2.0 / self.count as f64)
    }

    pub fn leverage(
        &self,
        scores: &dyn Scores,
        columns: usize,
        numbering: Numbering<'_>,
    ) -> Result<Cosines> {
        check::allocation(2 * self.count + 1, columns * columns)?;
        let mut sums = CosineSums::new(self, 2 * self.count, packed::length(columns));
        scores.each(&mut |block| {
            let rows = linalg::entries(&block.u).chunks_exact(columns);
            for (u, period) in rows.zip(numbering(&block)?) {
                packed::add_outer(sums.slot(self.bins[period as usize]), 1.0, u);
            }
            Ok(())
        })?;
        let sums = sums.finish();
        let entry = |(k, i, j)| sums[[k, packed::place(columns, i, j)]];
        let moments = Array3::from_shape_fn((sums.nrows(), columns, columns), entry);
        let wave = |j: usize| {
            let value = |&bin: &u32| SQRT_2 * ((j + 1) as f64 * self.angle(bin)).cos();
            self.bins.iter().map(value).collect()
        };
        Ok(Cosines { moments, absorbed: scores.absorbed_waves(self.count, &wave, numbering)? })
    }
}

/// Sums of vectors times the cosines from 0 to some order. The vectors of a bin are added up first.
struct CosineSums<'a> {
    waves: &'a Waves,
    sums: Array2<f64>,
    /// The bins that are waiting, each with its place and its vector.
    bins: Vec<u32>,
    places: HashMap<u32, usize>,
    waiting: Vec<f64>,
}

impl<'a> CosineSums<'a> {
    fn new(waves: &'a Waves, order: usize, width: usize) -> Self {
        let sums = Array2::zeros((order + 1, width));
        Self { waves, sums, bins: Vec::new(), places: HashMap::default(), waiting: Vec::new() }
    }

    /// The vector to add to for a bin.
    fn slot(&mut self, bin: u32) -> &mut [f64] {
        let width = self.sums.ncols();
        if self.waiting.len() >= WAITING && !self.places.contains_key(&bin) {
            self.multiply_out();
        }
        let place = *self.places.entry(bin).or_insert(self.bins.len());
        if place == self.bins.len() {
            self.bins.push(bin);
            self.waiting.resize(self.bins.len() * width, 0.0);
        }
        &mut self.waiting[place * width..][..width]
    }

    fn multiply_out(&mut self) {
        let (orders, width) = self.sums.dim();
        for (bins, vectors) in self.bins.chunks(CHUNK).zip(self.waiting.chunks(CHUNK * width)) {
            let first: Vec<f64> = bins.iter().map(|&bin| self.waves.angle(bin).cos()).collect();
            let vectors = ndarray::aview1(vectors).into_shape_with_order((bins.len(), width));
            let vectors = vectors.expect("there is a vector for each bin");
            let cosines = multiples_of_angles(&first, orders);
            general_mat_mul(1.0, &cosines, &vectors, 1.0, &mut self.sums);
        }
        self.bins.clear();
        self.places.clear();
        self.waiting.clear();
    }

    fn finish(mut self) -> Array2<f64> {
        self.multiply_out();
        self.sums
    }
}

/// cos(kθ) for k from 0, one k a row, from cos θ. Each follows from the two before it.
fn multiples_of_angles(first: &[f64], orders: usize) -> Array2<f64> {
    let width = first.len();
    let mut waves = Array2::ones((orders, width));
    waves.row_mut(1).assign(&ndarray::aview1(first));
    for k in 2..orders {
        let (done, next) =
            linalg::entries_mut(&mut waves)[(k - 2) * width..].split_at_mut(2 * width);
        let (before, last) = done.split_at(width);
        for (((next, before), last), first) in next.iter_mut().zip(before).zip(last).zip(first) {
            *next = 2.0 * first * last - before;
        }
    }
    waves
}

/// Each of a stack of matrices times a vector, one a row.
fn each_times(matrices: &Array3<f64>, vector: ArrayView1<'_, f64>) -> Array2<f64> {
    let (count, rows, columns) = matrices.dim();
    let stacked = matrices.to_shape((count * rows, columns)).expect("the entries are as many");
    stacked.dot(&vector).into_shape_with_order((count, rows)).expect("the entries are as many")
}

impl Cosines {
    pub(super) fn correct(&self, contrast: ArrayView1<'_, f64>) -> Correction {
        let count = self.moments.len_of(Axis(0)) / 2;
        let moved = each_times(&self.moments, contrast);
        let m: Array1<f64> = moved.dot(&contrast);
        // What the fit takes from each w_j, one a row.
        let mut taken = &moved.slice(s![1..=count, ..]) * SQRT_2;
        if let Some(absorbed) = &self.absorbed {
            taken = concatenate![Axis(1), taken, each_times(absorbed, contrast)];
        }
        let before: f64 = (1..=count).map(|j| m[0] + m[2 * j]).sum();
        let trace = before - taken.pow2().sum();
        if trace <= MIN_KEPT * count as f64 {
            return Correction { inflation: f64::INFINITY, degrees_of_freedom: 1.0 };
        }
        let squared_norm = if count > MANY_COSINES && trace > (1.0 - SLIGHT_LEVERAGE) * before {
            // Q is then nearly the Toeplitz matrix of the m_k.
            let beside = (1..count).map(|k| 2.0 * (count - k) as f64 * m[k] * m[k]);
            (count as f64 * m[0] * m[0] + beside.sum::<f64>()) * (trace / before).powi(2)
        } else {
            let products = taken.dot(&taken.t());
            let entry = |((j, k), product): ((usize, usize), &f64)| {
                m[j.abs_diff(k)] + m[j + k + 2] - product
            };
            products.indexed_iter().map(|each| entry(each).powi(2)).sum()
        };
        let degrees_of_freedom =
            FormMoments { trace, squared_norm }.degrees_of_freedom().min(count as f64);
        Correction { inflation: count as f64 / trace, degrees_of_freedom }
    }
}
