//! The absorbed effects of each dense column, and which sums of effects the rows can give.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use ndarray::{Array1, Array2, aview1, s};

use super::cells::Cells;
use super::covariance::{Combination, EffectsCovariance};
use super::factor::connected_parts;
use super::slopes::Triangles;
use crate::data::{Levels, Memo};
use crate::error::{Error, Result};
use crate::inference::gaussian::EffectAt;
use crate::model::{Rows, Term};
use crate::numerics::linalg;
use crate::numerics::random::{fixed_rng, normal};

/// A sum of effects is open if some null vector, whose entries are near 1 in size, moves it by more
/// than this share of its weights. One that is open escapes so many about once in 10¹⁰.
const NULL_VECTORS: usize = 2;
const OPEN: f64 = 1e-5;

#[derive(Debug)]
pub(crate) struct AbsorbedEffects {
    pub levels: Vec<Arc<Levels>>,
    pub rank: usize,
    /// One for each factor. All the effects here are those of the orthogonal columns.
    pub triangles: Vec<Triangles>,
    /// A row for each effect of each factor in turn, and a column for each dense one.
    pub fits: Array2<f64>,
    /// The rows' levels and weights, and the same with equal rows merged.
    rows: Cells,
    cells: OnceLock<Cells>,
    null_vectors: OnceLock<Result<Vec<Vec<f64>>>>,
    covariance: OnceLock<Result<EffectsCovariance>>,
}

impl AbsorbedEffects {
    pub fn new(
        levels: Vec<Arc<Levels>>,
        rank: usize,
        triangles: Vec<Triangles>,
        fits: Array2<f64>,
        rows: Cells,
    ) -> Self {
        Self {
            levels,
            rank,
            triangles,
            fits,
            rows,
            cells: OnceLock::new(),
            null_vectors: OnceLock::new(),
            covariance: OnceLock::new(),
        }
    }

    pub fn cells(&self) -> &Cells {
        self.cells.get_or_init(|| self.rows.merged())
    }

    fn place(&self, effect: EffectAt) -> usize {
        let factors = &self.rows.factors;
        let earlier: usize = factors[..effect.term].iter().map(|factor| factor.effects()).sum();
        earlier + effect.level * factors[effect.term].size() + effect.column
    }

    /// Adds weights on one level's effects, which are of its columns as they were given.
    pub fn add_weights(
        &self,
        combination: &mut Combination,
        term: usize,
        level: usize,
        weights: &mut [f64],
    ) {
        self.triangles[term].orthogonalize(level, weights);
        let effect = |(column, &weight)| (EffectAt { term, level, column }, weight);
        combination.extend(weights.iter().enumerate().map(effect));
    }

    /// Each row's own effects. The absorbed terms are the last of `terms`.
    pub fn of_rows(&self, rows: &Rows, terms: &[Term]) -> Result<Vec<Combination>> {
        let first = terms.len() - self.levels.len();
        let mut combinations = vec![Vec::with_capacity(self.levels.len()); rows.len()];
        for (term, levels) in self.levels.iter().enumerate() {
            let name = &terms[first + term].name;
            let lacking = || Error::data(name, "an absorbed effect needs each row's level");
            let groups = rows.terms[first + term].groups.as_ref().ok_or_else(lacking)?;
            let codes = levels.look_up(groups, &mut Memo::default()).map_err(|row| {
                let reason = format!(
                    "{:?} has no fitted rows, and an absorbed effect has no population to be drawn \
                     from; varying effects, (1 | {name}), have one",
                    groups.text(row)
                );
                Error::data(format!("row {}, {name}", rows.positions[row]), reason)
            })?;
            let mut z = linalg::row_major(&rows.terms[first + term].z);
            let entries = linalg::entries_mut(&mut z).chunks_exact_mut(terms[first + term].size());
            for ((combination, code), entries) in combinations.iter_mut().zip(codes).zip(entries) {
                self.add_weights(combination, term, code as usize, entries);
            }
        }
        Ok(combinations)
    }

    /// The mean of the fitted rows' effects.
    pub fn of_average_row(&self) -> Combination {
        let Cells { factors, weights } = self.cells();
        let all: f64 = weights.iter().sum();
        let mut combination = Vec::new();
        for (term, factor) in factors.iter().enumerate() {
            // Any slopes are about their means in each level.
            let columns = if factor.has_intercept { 1 } else { factor.size() };
            for column in 0..columns {
                let over_all = vec![all; factor.levels];
                let shares = factor.mean_products(weights, factor.column(column), None, &over_all);
                let share = |(level, share)| (EffectAt { term, level, column }, share);
                combination.extend(shares.into_iter().enumerate().map(share));
            }
        }
        combination
    }

    /// The norm of the effects' fit to the outcome, about its mean.
    pub fn outcome_norm(&self) -> f64 {
        let fitted = Array1::from(self.rows.sums(self.fits.slice(s![.., -1])));
        let weights = match &self.rows.weights[..] {
            [] => Array1::ones(fitted.len()),
            given => aview1(given).to_owned(),
        };
        let mean = fitted.dot(&weights) / weights.sum();
        linalg::norm(&((fitted - mean) * weights.sqrt()))
    }

    /// One column's effect in each of a factor's levels, as an indicator model would give it. The first
    /// factor that has an intercept has the model's, and a later one's first level in each part of the
    /// panel is 0.
    pub fn of_levels(&self, term: usize, column: usize) -> Vec<Combination> {
        let factors = &self.cells().factors;
        let add = |combination: &mut Combination, term: usize, level, column, weight| {
            let mut weights = vec![0.0; factors[term].size()];
            weights[column] = weight;
            self.add_weights(combination, term, level, &mut weights);
        };
        let mut combinations = vec![Combination::new(); factors[term].levels];
        for (level, combination) in combinations.iter_mut().enumerate() {
            add(combination, term, level, column, 1.0);
        }
        if column >= factors[term].first_slope() {
            return combinations;
        }
        let mut with_intercepts = (0..factors.len()).filter(|&k| factors[k].has_intercept);
        let first = with_intercepts.next().unwrap_or(term);
        for later in with_intercepts.filter(|&later| term == first || later == term) {
            let parts = connected_parts(&[&factors[first], &factors[later]]);
            let (of_first, of_later) = parts.split_at(factors[first].levels);
            let mut references = HashMap::default();
            for level in self.levels[later].order() {
                references.entry(of_later[level]).or_insert(level);
            }
            for (level, combination) in combinations.iter_mut().enumerate() {
                if term == first {
                    add(combination, later, references[&of_first[level]], 0, 1.0);
                } else if references[&of_later[level]] == level {
                    combination.clear();
                } else {
                    add(combination, later, references[&of_later[level]], 0, -1.0);
                }
            }
        }
        combinations
    }

    /// Whether the rows leave a sum of effects open, as they do across parts of a panel that no row
    /// joins.
    pub fn is_open(&self, combination: &Combination) -> Result<bool> {
        let vectors = self
            .null_vectors
            .get_or_init(|| self.find_null_vectors())
            .as_ref()
            .map_err(Clone::clone)?;
        let size = combination.iter().map(|(_, weight)| weight.abs()).sum::<f64>();
        let moves = |vector: &Vec<f64>| {
            combination.iter().map(|&(at, weight)| weight * vector[self.place(at)]).sum::<f64>()
        };
        Ok(vectors.iter().any(|vector| moves(vector).abs() > OPEN * size))
    }

    fn find_null_vectors(&self) -> Result<Vec<Vec<f64>>> {
        if self.rank == self.fits.nrows() {
            return Ok(Vec::new());
        }
        let sweep = self.cells().sweep()?;
        let mut rng = fixed_rng();
        let vector = |_| {
            let effects = Array1::from_shape_simple_fn(self.fits.nrows(), || normal(&mut rng));
            let found = sweep.remove_effects(&mut self.cells().sums(effects.view()))?;
            Ok((effects - aview1(&found)).to_vec())
        };
        (0..NULL_VECTORS).map(vector).collect()
    }

    /// The dense columns' fits at each combination, one a row.
    pub fn fits_at(&self, combinations: &[Combination]) -> Array2<f64> {
        let mut fits = Array2::zeros((combinations.len(), self.fits.ncols()));
        let rows = linalg::entries_mut(&mut fits).chunks_exact_mut(self.fits.ncols());
        for (fit, combination) in rows.zip(combinations) {
            for &(effect, weight) in combination {
                let of_effect = linalg::row(&self.fits, self.place(effect));
                linalg::subtract_multiple(fit, -weight, of_effect);
            }
        }
        fits
    }

    /// Fitted rows, with the effects swept out of their dense columns, and their slopes orthogonal.
    pub fn swept(&self, rows: &Rows, terms: &[Term]) -> Result<Rows> {
        let combinations = self.of_rows(rows, terms)?;
        let fits = self.fits_at(&combinations);
        let mut swept = rows.clone();
        let absorbed = &mut swept.terms[terms.len() - self.levels.len()..];
        for (row, combination) in combinations.iter().enumerate() {
            for &(effect, entry) in combination {
                absorbed[effect.term].z[[row, effect.column]] = entry;
            }
        }
        let mut first = 0;
        for (columns, term) in swept.terms.iter_mut().zip(terms) {
            if !term.is_shared() {
                continue;
            }
            columns.z -= &fits.slice(s![.., first..first + term.size()]);
            first += term.size();
        }
        swept.x -= &fits.slice(s![.., first as isize..-1]);
        swept.y -= &fits.slice(s![.., -1]);
        Ok(swept)
    }

    /// The covariance of α + Av over σ², under iid errors.
    pub fn covariance(&self) -> Result<&EffectsCovariance> {
        self.covariance
            .get_or_init(|| EffectsCovariance::new(self.cells(), self.rank))
            .as_ref()
            .map_err(Clone::clone)
    }
}
