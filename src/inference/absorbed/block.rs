//! One unit's block of the [`EffectsHat`], in terms of the few effects that its rows touch.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use foldhash::HashMap;
use ndarray::{Array1, Array2, Axis};

use super::hat::{EffectsHat, Inverse};
use crate::numerics::linalg;
use crate::numerics::linalg::subtract_multiple;

/// A unit takes all the other effects if they are at most this many for each that a row of it has.
const MOST_FOR_A_ROW: usize = 2;

/// Numbers some of many things in the order in which they come.
#[derive(Default)]
struct Touched {
    list: Vec<usize>,
    places: HashMap<usize, u32>,
    /// It has every one from the start, each at its own number.
    has_all: bool,
}

impl Touched {
    fn all(count: usize) -> Self {
        Self { list: (0..count).collect(), places: HashMap::default(), has_all: true }
    }

    #[inline]
    fn place(&mut self, item: usize) -> u32 {
        if self.has_all {
            return item as u32;
        } else if self.list.last() == Some(&item) {
            return self.list.len() as u32 - 1;
        }
        let place = *self.places.entry(item).or_insert(self.list.len() as u32);
        if place as usize == self.list.len() {
            self.list.push(item);
        }
        place
    }
}

/// An entry of a level's μ.
struct Link {
    level: u32,
    effect: u32,
    share: f64,
}

pub(super) struct HatBlock<'a> {
    hat: &'a EffectsHat<'a>,
    /// The levels of the first factor and the other effects that are touched.
    levels: Vec<usize>,
    effects: Vec<usize>,
    /// For each row: the root of its weight, and the places of its level and its other effects.
    roots: Vec<f64>,
    row_levels: Vec<u32>,
    row_effects: Vec<u32>,
    links: Vec<Link>,
    /// S⁺ among the touched effects.
    inverse: OnceCell<Array2<f64>>,
    has_all_effects: bool,
}

/// A matrix with a row for each of a unit's, multiplied by the effects' columns.
struct EffectSums {
    /// By √w times the indicator of each touched level of the first factor.
    of_levels: Array2<f64>,
    /// By each touched column of Z.
    of_effects: Array2<f64>,
}

/// How the effects' part of an image is laid out.
#[derive(Clone, Copy)]
pub(super) struct ImageLayout {
    /// Whether it has the first factor's levels.
    has_first: bool,
    length: usize,
    /// If that is shorter, entries are added into so many places by a hash, with random signs. That
    /// keeps inner products but for noise of order 1/√width (Weinberger and others 2009).
    pub width: usize,
}

impl ImageLayout {
    pub fn new(hat: &EffectsHat<'_>, has_first: bool) -> Self {
        let others = match &hat.inverse {
            Inverse::Exact { root, .. } => root.ncols(),
            Inverse::Diagonal(reciprocals) => reciprocals.len(),
        };
        let length = others + if has_first { hat.first.levels } else { 0 };
        Self { has_first, length, width: length }
    }

    pub fn at_most(self, width: usize) -> Self {
        Self { width: self.length.min(width), ..self }
    }

    /// Where an entry goes, and its sign.
    fn place(&self, entry: usize) -> (usize, f64) {
        if self.width == self.length {
            return (entry, 1.0);
        }
        let hash = foldhash::quality::FixedState::default().hash_one(entry as u64);
        let place = (hash >> 1) as usize % self.width;
        let sign = if hash & 1 == 0 { 1.0 } else { -1.0 };
        (place, sign)
    }
}

impl<'a> HatBlock<'a> {
    pub fn new(hat: &'a EffectsHat<'a>, rows: &[u32]) -> Self {
        let mut levels = Touched::default();
        // A unit that touches a good share of the other effects is quicker with them all.
        let touches_most = hat.other_levels() <= MOST_FOR_A_ROW * rows.len() * hat.others.len();
        let mut effects =
            if touches_most { Touched::all(hat.other_levels()) } else { Touched::default() };
        let mut row_levels = Vec::with_capacity(rows.len());
        let mut row_effects = Vec::with_capacity(rows.len() * hat.others.len());
        for row in rows.iter().map(|&row| row as usize) {
            row_levels.push(levels.place(hat.first.level(row)));
            for (factor, start) in hat.others.iter().zip(&hat.starts) {
                row_effects.push(effects.place(start + factor.level(row)));
            }
        }
        let mut links = Vec::new();
        for (place, &level) in (0..).zip(&levels.list) {
            let link =
                |(effect, share)| Link { level: place, effect: effects.place(effect), share };
            links.extend(hat.mean(level).map(link));
        }
        Self {
            roots: rows.iter().map(|&row| hat.weights.of(row as usize).sqrt()).collect(),
            levels: levels.list,
            has_all_effects: effects.has_all,
            effects: effects.list,
            inverse: OnceCell::new(),
            hat,
            row_levels,
            row_effects,
            links,
        }
    }

    fn effects_of(&self, row: usize) -> &[u32] {
        let count = self.hat.others.len();
        &self.row_effects[row * count..][..count]
    }

    #[inline(always)]
    fn products(&self, x: &Array2<f64>, width: usize) -> EffectSums {
        let at = |place: u32| place as usize * width..place as usize * width + width;
        let mut of_levels = Array2::zeros((self.levels.len(), width));
        let mut of_effects = Array2::zeros((self.effects.len(), width));
        let levels = linalg::entries_mut(&mut of_levels);
        let effects = linalg::entries_mut(&mut of_effects);
        let x = x.as_standard_layout();
        for (i, row) in x.as_slice().unwrap_or_default().chunks_exact(width).enumerate() {
            subtract_multiple(&mut levels[at(self.row_levels[i])], -self.roots[i], row);
            for &effect in self.effects_of(i) {
                subtract_multiple(&mut effects[at(effect)], -self.roots[i], row);
            }
        }
        for link in &self.links {
            subtract_multiple(&mut effects[at(link.effect)], link.share, &levels[at(link.level)]);
        }
        EffectSums { of_levels, of_effects }
    }

    fn inverse_among_touched<'b>(&'b self, matrix: &'b Array2<f64>) -> &'b Array2<f64> {
        if self.has_all_effects {
            return matrix;
        }
        self.inverse.get_or_init(|| {
            let size = self.effects.len();
            let entries = linalg::entries(matrix);
            let entry = |(i, j): (usize, usize)| {
                entries[self.effects[i] * matrix.ncols() + self.effects[j]]
            };
            Array2::from_shape_fn((size, size), entry)
        })
    }

    fn inverse_times(&self, of_effects: Array2<f64>) -> Array2<f64> {
        match &self.hat.inverse {
            Inverse::Exact { matrix, .. } => {
                let inverse = self.inverse_among_touched(matrix);
                match of_effects.ncols() {
                    1 => Array1::from(linalg::times_vector(inverse, linalg::entries(&of_effects)))
                        .insert_axis(Axis(1)),
                    _ => linalg::row_major(&inverse.dot(&of_effects)),
                }
            }
            Inverse::Diagonal(reciprocals) => {
                let own: Array1<f64> = self.effects.iter().map(|&k| reciprocals[k]).collect();
                of_effects * own.insert_axis(Axis(1))
            }
        }
    }

    /// The block times a matrix with a row for each of the unit's.
    pub fn times(&self, x: &Array2<f64>) -> Array2<f64> {
        // One column is the usual case, and is compiled apart so that it has no loops over columns.
        if x.ncols() == 1 { self.times_columns(x, 1) } else { self.times_columns(x, x.ncols()) }
    }

    #[inline(always)]
    fn times_columns(&self, x: &Array2<f64>, width: usize) -> Array2<f64> {
        let at = |place: u32| place as usize * width..place as usize * width + width;
        let EffectSums { mut of_levels, of_effects } = self.products(x, width);
        let solved = self.inverse_times(of_effects);
        let effects = linalg::entries(&solved);
        for (mut sums, &level) in of_levels.rows_mut().into_iter().zip(&self.levels) {
            sums /= self.hat.totals[level];
        }
        let levels = linalg::entries_mut(&mut of_levels);
        for link in &self.links {
            subtract_multiple(&mut levels[at(link.level)], link.share, &effects[at(link.effect)]);
        }
        let mut fitted = Array2::zeros(x.raw_dim());
        for (i, row) in linalg::entries_mut(&mut fitted).chunks_exact_mut(width).enumerate() {
            subtract_multiple(row, -self.roots[i], &levels[at(self.row_levels[i])]);
            for &effect in self.effects_of(i) {
                subtract_multiple(row, -self.roots[i], &effects[at(effect)]);
            }
        }
        fitted
    }

    /// Each row's leverage, for rows that are all in one level of the first factor.
    pub fn diagonal(&self) -> impl Iterator<Item = f64> {
        let mut mean = Array2::zeros((self.effects.len(), 1));
        for link in self.links.iter() {
            mean[[link.effect as usize, 0]] = link.share;
        }
        let solved = self.inverse_times(mean.clone());
        let shared = self.hat.totals[self.levels[0]].recip() + (&mean * &solved).sum();
        let entry = |i: u32, j: u32| {
            let [i, j] = [i, j].map(|place| self.effects[place as usize]);
            match &self.hat.inverse {
                Inverse::Exact { matrix, .. } => matrix[[i, j]],
                Inverse::Diagonal(reciprocals) => f64::from(i == j) * reciprocals[i],
            }
        };
        (0..self.roots.len()).map(move |row| {
            let own = self.effects_of(row);
            let of_effect = |&i: &u32| {
                own.iter().map(|&j| entry(i, j)).sum::<f64>() - 2.0 * solved[[i as usize, 0]]
            };
            self.roots[row].powi(2) * (shared + own.iter().map(of_effect).sum::<f64>())
        })
    }

    /// The coordinates of x's projection on the effects, on orthonormal axes: a row for each column.
    pub fn image(&self, x: &Array2<f64>, layout: ImageLayout) -> Array2<f64> {
        let EffectSums { of_levels, of_effects } = self.products(x, x.ncols());
        let mut image = Array2::zeros((layout.width, x.ncols()));
        let mut add = |entry: usize, multiple: f64, values: ndarray::ArrayView1<'_, f64>| {
            let (place, sign) = layout.place(entry);
            image.row_mut(place).scaled_add(sign * multiple, &values);
        };
        let first_levels = if layout.has_first { self.hat.first.levels } else { 0 };
        if layout.has_first {
            for (&level, sums) in self.levels.iter().zip(of_levels.rows()) {
                add(level, self.hat.totals[level].sqrt().recip(), sums);
            }
        }
        match &self.hat.inverse {
            Inverse::Exact { root, .. } => {
                let whitened = root.select(Axis(0), &self.effects).t().dot(&of_effects);
                for (k, sums) in whitened.rows().into_iter().enumerate() {
                    add(first_levels + k, 1.0, sums);
                }
            }
            Inverse::Diagonal(reciprocals) => {
                for (&effect, sums) in self.effects.iter().zip(of_effects.rows()) {
                    add(first_levels + effect, reciprocals[effect].sqrt(), sums);
                }
            }
        }
        image.reversed_axes()
    }
}
