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

/// A row's entry for an effect at this place among those that are touched, times the root of its weight.
#[derive(Clone, Copy)]
struct Entry {
    place: u32,
    value: f64,
}

/// An entry of the μ of one of the first factor's effects.
struct Link {
    first: u32,
    effect: u32,
    share: f64,
}

pub(super) struct HatBlock<'a> {
    hat: &'a EffectsHat<'a>,
    /// The effects that are touched, of the first factor and of the others.
    firsts: Vec<usize>,
    effects: Vec<usize>,
    /// The entries for those, row after row.
    first_entries: Vec<Entry>,
    other_entries: Vec<Entry>,
    /// The columns of the other factors.
    other_columns: usize,
    links: Vec<Link>,
    /// S⁺ among the touched effects.
    inverse: OnceCell<Array2<f64>>,
    has_all_effects: bool,
}

/// A matrix with a row for each of a unit's, multiplied by the effects' columns.
struct EffectSums {
    /// By √w times the column of each touched effect of the first factor.
    of_firsts: Array2<f64>,
    /// By each touched column of Z.
    of_effects: Array2<f64>,
}

/// How the effects' part of an image is laid out.
#[derive(Clone, Copy)]
pub(super) struct ImageLayout {
    /// Whether it has the first factor's effects.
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
        let length = others + if has_first { hat.first.effects() } else { 0 };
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
        let size = hat.first.size();
        let other_columns = hat.others.iter().map(|factor| factor.size()).sum();
        let mut levels = Touched::default();
        // A unit that touches a good share of the other effects is quicker with them all.
        let touches_most = hat.other_effects() <= MOST_FOR_A_ROW * rows.len() * other_columns;
        let mut effects =
            if touches_most { Touched::all(hat.other_effects()) } else { Touched::default() };
        let mut first_entries = Vec::with_capacity(rows.len() * size);
        let mut other_entries = Vec::with_capacity(rows.len() * other_columns);
        for row in rows.iter().map(|&row| row as usize) {
            let root = hat.weights.of(row).sqrt();
            let start = levels.place(hat.first.level(row)) * size as u32;
            for (place, column) in (start..).zip(0..size) {
                first_entries.push(Entry { place, value: root * hat.first.entry(row, column) });
            }
            hat.other_entries(row).for_each(|(effect, entry)| {
                other_entries.push(Entry { place: effects.place(effect), value: root * entry });
            });
        }
        let firsts: Vec<usize> =
            levels.list.iter().flat_map(|level| level * size..(level + 1) * size).collect();
        let mut links = Vec::new();
        for (place, &first) in (0..).zip(&firsts) {
            let link =
                |(effect, share)| Link { first: place, effect: effects.place(effect), share };
            links.extend(hat.mean(first).map(link));
        }
        Self {
            has_all_effects: effects.has_all,
            effects: effects.list,
            inverse: OnceCell::new(),
            hat,
            firsts,
            first_entries,
            other_entries,
            other_columns,
            links,
        }
    }

    fn firsts_of(&self, row: usize) -> &[Entry] {
        let size = self.hat.first.size();
        &self.first_entries[row * size..][..size]
    }

    fn others_of(&self, row: usize) -> &[Entry] {
        &self.other_entries[row * self.other_columns..][..self.other_columns]
    }

    #[inline(always)]
    fn products(&self, x: &Array2<f64>, width: usize) -> EffectSums {
        let at = |place: u32| place as usize * width..place as usize * width + width;
        let mut of_firsts = Array2::zeros((self.firsts.len(), width));
        let mut of_effects = Array2::zeros((self.effects.len(), width));
        let firsts = linalg::entries_mut(&mut of_firsts);
        let effects = linalg::entries_mut(&mut of_effects);
        let x = x.as_standard_layout();
        for (i, row) in x.as_slice().unwrap_or_default().chunks_exact(width).enumerate() {
            for entry in self.firsts_of(i) {
                subtract_multiple(&mut firsts[at(entry.place)], -entry.value, row);
            }
            for entry in self.others_of(i) {
                subtract_multiple(&mut effects[at(entry.place)], -entry.value, row);
            }
        }
        for link in &self.links {
            subtract_multiple(&mut effects[at(link.effect)], link.share, &firsts[at(link.first)]);
        }
        EffectSums { of_firsts, of_effects }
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
        let EffectSums { mut of_firsts, of_effects } = self.products(x, width);
        let solved = self.inverse_times(of_effects);
        let effects = linalg::entries(&solved);
        for (mut sums, &first) in of_firsts.rows_mut().into_iter().zip(&self.firsts) {
            sums /= self.hat.total(first);
        }
        let firsts = linalg::entries_mut(&mut of_firsts);
        for link in &self.links {
            subtract_multiple(&mut firsts[at(link.first)], link.share, &effects[at(link.effect)]);
        }
        let mut fitted = Array2::zeros(x.raw_dim());
        for (i, row) in linalg::entries_mut(&mut fitted).chunks_exact_mut(width).enumerate() {
            for entry in self.firsts_of(i) {
                subtract_multiple(row, -entry.value, &firsts[at(entry.place)]);
            }
            for entry in self.others_of(i) {
                subtract_multiple(row, -entry.value, &effects[at(entry.place)]);
            }
        }
        fitted
    }

    /// Each row's leverage, for rows that are all in one level of the first factor.
    pub fn diagonal(&self) -> impl Iterator<Item = f64> {
        let size = self.firsts.len();
        let mut means = Array2::zeros((self.effects.len(), size));
        for link in self.links.iter() {
            means[[link.effect as usize, link.first as usize]] += link.share;
        }
        let solved = self.inverse_times(means.clone());
        let of_level = self.hat.total(self.firsts[0]).recip();
        let shared = Array2::from_shape_fn((size, size), |(i, j)| {
            means.column(i).dot(&solved.column(j)) + if i == j { of_level } else { 0.0 }
        });
        let inverse = |i: usize, j: usize| match &self.hat.inverse {
            Inverse::Exact { matrix, .. } => matrix[[self.effects[i], self.effects[j]]],
            Inverse::Diagonal(reciprocals) => f64::from(i == j) * reciprocals[self.effects[i]],
        };
        (0..self.first_entries.len() / size).map(move |row| {
            let firsts = self.firsts_of(row);
            let others = self.others_of(row);
            form(firsts, firsts, |i, j| shared[[i, j]]) + form(others, others, inverse)
                - 2.0 * form(others, firsts, |i, j| solved[[i, j]])
        })
    }

    /// The coordinates of x's projection on the effects, on orthonormal axes: a row for each column.
    pub fn image(&self, x: &Array2<f64>, layout: ImageLayout) -> Array2<f64> {
        let EffectSums { of_firsts, of_effects } = self.products(x, x.ncols());
        let mut image = Array2::zeros((layout.width, x.ncols()));
        let mut add = |entry: usize, multiple: f64, values: ndarray::ArrayView1<'_, f64>| {
            let (place, sign) = layout.place(entry);
            image.row_mut(place).scaled_add(sign * multiple, &values);
        };
        let first_effects = if layout.has_first { self.hat.first.effects() } else { 0 };
        if layout.has_first {
            for (&first, sums) in self.firsts.iter().zip(of_firsts.rows()) {
                add(first, self.hat.total(first).sqrt().recip(), sums);
            }
        }
        match &self.hat.inverse {
            Inverse::Exact { root, .. } => {
                let whitened = root.select(Axis(0), &self.effects).t().dot(&of_effects);
                for (k, sums) in whitened.rows().into_iter().enumerate() {
                    add(first_effects + k, 1.0, sums);
                }
            }
            Inverse::Diagonal(reciprocals) => {
                for (&effect, sums) in self.effects.iter().zip(of_effects.rows()) {
                    add(first_effects + effect, reciprocals[effect].sqrt(), sums);
                }
            }
        }
        image.reversed_axes()
    }
}

/// leftᵀ·matrix·right
fn form(left: &[Entry], right: &[Entry], matrix: impl Fn(usize, usize) -> f64) -> f64 {
    let mut sum = 0.0;
    for one in left {
        for other in right {
            sum += one.value * matrix(one.place as usize, other.place as usize) * other.value;
        }
    }
    sum
}
