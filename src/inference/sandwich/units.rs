//! Bell and McCaffrey's degrees of freedom for any contrast, from the units that a fit keeps.
//!
//! Under equal, independent errors the estimated variance of a unit contrast c is a quadratic form
//! in them. Its matrix has one row for each unit g, with that unit's share d = ‖U_g·c‖² on the
//! diagonal, and −v_gᵀv_h off it. Here v_g is the image of the unit's adjusted weights in the space
//! of the fitted columns. Satterthwaite's ν is the squared trace over the squared norm:
//!
//! ν = (Σd)² / (Σd² + Σ_{g≠h} (v_gᵀv_h)²).
//!
//! A unit is held as a few loadings a_k, each with an image z_k, such that d = Σ(a_kᵀc)² and
//! v = Σ(a_kᵀc)·z_k. Without absorbed effects the loadings are orthogonal, and z = a/√(1 − aᵀa).

use std::sync::OnceLock;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::quartic::Quartic;
use super::satterthwaite::{FormMoments, Unit};
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// In a large fit, units whose share of every contrast is below this are pooled. They add at most
/// a few times this to 1/ν, which is under 1% of an interval's width.
pub(super) const POOLED_LEVERAGE: f64 = 1e-3;

#[derive(Clone, Debug)]
pub(crate) struct Units {
    /// One a row.
    pub loadings: Array2<f64>,
    /// Where each unit's loadings end.
    pub ends: Vec<usize>,
    /// How many equal units each stands for.
    pub counts: Vec<f64>,
    pub images: Option<Images>,
    /// If units were pooled: for each coefficient, their Σd²/(Σd)².
    pub concentrations: Option<Vec<f64>>,
    /// 1/√(1 − aᵀa) for each loading, if there are no images.
    inflations: Vec<f64>,
    largest_inflation: f64,
    quartic: OnceLock<Quartic>,
}

#[derive(Clone, Debug)]
pub(crate) struct Images {
    /// One for each loading.
    pub dense: Array2<f64>,
    pub levels: Option<ImageLevels>,
}

/// For units that are rows: one more entry of each image, in a place of its own for each level of
/// a factor. The rows of a level follow each other.
#[derive(Clone, Debug, Default)]
pub(crate) struct ImageLevels {
    pub codes: Vec<u32>,
    pub entries: Vec<f64>,
}

impl Images {
    /// Only their inner products matter, so a few long images can be made short.
    pub(super) fn compressed(self) -> Self {
        if self.dense.is_empty() || self.dense.ncols() <= 2 * self.dense.nrows() {
            return self;
        }
        Self { dense: linalg::row_major(&linalg::triangularize(&self.dense.t()).t()), ..self }
    }
}

impl Units {
    pub fn new(
        loadings: Array2<f64>,
        ends: Vec<usize>,
        counts: Vec<f64>,
        images: Option<Images>,
        concentrations: Option<Vec<f64>>,
    ) -> Self {
        let inflation = |a: ArrayView1<'_, f64>| (1.0 - a.dot(&a)).max(f64::EPSILON).sqrt().recip();
        let inflations: Vec<f64> = match images {
            None => loadings.rows().into_iter().map(inflation).collect(),
            Some(_) => Vec::new(),
        };
        Self {
            largest_inflation: inflations.iter().copied().fold(1.0, f64::max),
            loadings,
            ends,
            counts,
            images,
            concentrations,
            inflations,
            quartic: OnceLock::new(),
        }
    }

    pub(super) fn each(&self) -> impl Iterator<Item = Unit> {
        (0..self.ends.len()).map(|g| {
            let start = if g == 0 { 0 } else { self.ends[g - 1] };
            Unit { loadings: start..self.ends[g], count: self.counts[g] }
        })
    }

    /// ν for a unit contrast, which is one of so many that may be asked about. `coefficients` has
    /// each one's unit contrast as a row.
    pub(super) fn degrees_of_freedom(
        &self,
        contrast: ArrayView1<'_, f64>,
        among: usize,
        coefficients: &Array2<f64>,
    ) -> f64 {
        let kept = self.moments(contrast, among);
        let pooled = self.pooled(contrast, kept.trace, coefficients);
        let trace = kept.trace + pooled.trace;
        FormMoments { trace, squared_norm: kept.squared_norm + pooled.squared_norm }
            .degrees_of_freedom()
    }

    /// What the pooled units add, if those that are kept have this share of a unit contrast.
    pub(super) fn pooled(
        &self,
        contrast: ArrayView1<'_, f64>,
        kept_share: f64,
        coefficients: &Array2<f64>,
    ) -> FormMoments {
        let Some(concentrations) = &self.concentrations else {
            return FormMoments { trace: 0.0, squared_norm: 0.0 };
        };
        // The shares sum to 1. The pooled ones are taken to be as uneven as they are for the nearest
        // coefficient.
        let cosines = coefficients.dot(&contrast).abs();
        let nearest = (0..cosines.len()).max_by(|&a, &b| cosines[a].total_cmp(&cosines[b]));
        let concentration = concentrations[nearest.unwrap_or(0)];
        let share = (1.0 - kept_share).max(0.0);
        FormMoments {
            trace: share,
            squared_norm: share * POOLED_LEVERAGE.min(concentration * share),
        }
    }

    /// What a loading is multiplied by to make its image, unless the images are given.
    pub(super) fn inflation(&self, loading: usize) -> f64 {
        self.inflations.get(loading).copied().unwrap_or(1.0)
    }

    fn moments(&self, contrast: ArrayView1<'_, f64>, among: usize) -> FormMoments {
        let is_quartic_better =
            Quartic::pays_for(&self.loadings, self.ends.len(), self.largest_inflation, among);
        if self.images.is_some() || !is_quartic_better {
            return self.moments_unit_by_unit(contrast);
        }
        let quartic = self.quartic.get_or_init(|| {
            let units: Vec<Unit> = self.each().collect();
            Quartic::new(&units, &self.loadings, &self.inflations)
        });
        quartic.at(contrast)
    }

    fn moments_unit_by_unit(&self, contrast: ArrayView1<'_, f64>) -> FormMoments {
        let coordinates = self.loadings.dot(&contrast);
        let images = self.images.as_ref().map_or(&self.loadings, |images| &images.dense);
        let width = images.ncols();
        let mut v = Array2::zeros((self.ends.len(), width));
        let mut trace = 0.0;
        let mut diagonal = 0.0;
        for (Unit { loadings: own, count }, v) in
            self.each().zip(linalg::entries_mut(&mut v).chunks_exact_mut(width))
        {
            let mut share = 0.0;
            for k in own {
                share += coordinates[k] * coordinates[k];
                let multiple = coordinates[k] * self.inflation(k);
                linalg::subtract_multiple(v, -multiple, &linalg::entries(images)[k * width..]);
            }
            trace += count * share;
            diagonal += count * share * share;
        }
        let levels = self.images.as_ref().and_then(|images| images.levels.as_ref());
        let within = levels.map_or(0.0, |levels| levels.squares(&coordinates, &v, &self.counts));
        let off_diagonal = squares_off_diagonal(v, &self.counts);
        FormMoments { trace, squared_norm: diagonal + off_diagonal + within }
    }
}

/// Σ (v_gᵀv_h)² over pairs of different units, of which each row stands for so many.
///
/// That is ‖Σvvᵀ‖² less the terms with g = h, which takes time linear in the units. The few long
/// images would cancel in that, so their pairs are taken one by one, as all are if they are few.
fn squares_off_diagonal(mut v: Array2<f64>, counts: &[f64]) -> f64 {
    let lengths = v.map_axis(Axis(1), |row| row.dot(&row));
    let are_few = v.nrows() <= v.ncols();
    let apart: Vec<usize> = (0..v.nrows()).filter(|&g| are_few || lengths[g] > 1.0).collect();
    for (mut row, count) in v.rows_mut().into_iter().zip(counts) {
        if *count != 1.0 {
            row *= count.sqrt();
        }
    }
    let long = v.select(Axis(0), &apart);
    let mut products = long.dot(&long.t());
    products.diag_mut().fill(0.0);
    let among_copies = |&g: &usize| counts[g] * (counts[g] - 1.0) * lengths[g] * lengths[g];
    let among_long = products.pow2().sum() + apart.iter().map(among_copies).sum::<f64>();
    if are_few {
        return among_long;
    }
    let mut own = 0.0;
    for (g, mut row) in v.rows_mut().into_iter().enumerate() {
        if lengths[g] > 1.0 { row.fill(0.0) } else { own += counts[g] * lengths[g] * lengths[g] }
    }
    let outer = gram(&v);
    let across = (long.dot(&outer) * long).sum();
    among_long + 2.0 * across + outer.pow2().sum() - own
}

impl ImageLevels {
    /// What their entries add to the squares off the diagonal, for pairs of rows in one level.
    fn squares(&self, coordinates: &Array1<f64>, v: &Array2<f64>, counts: &[f64]) -> f64 {
        let mut total = 0.0;
        let mut start = 0;
        let mut weighted = Array1::zeros(v.ncols());
        for level in self.codes.chunk_by(|a, b| a == b) {
            let mut squares = 0.0;
            weighted.fill(0.0);
            for g in start..start + level.len() {
                let entry = coordinates[g] * self.entries[g];
                let dense = v.slice(s![g, ..]);
                squares += counts[g] * entry * entry;
                weighted.scaled_add(counts[g] * entry, &dense);
                total -= counts[g] * entry * entry * (entry * entry + 2.0 * dense.dot(&dense));
            }
            total += squares * squares + 2.0 * weighted.dot(&weighted);
            start += level.len();
        }
        total
    }
}
