//! Sweeps well-linked factors out of many columns at once.
//!
//! Let M take the first factor's effects out, and let D have the other factors' columns. Their
//! effects a solve DᵀWMD·a = DᵀWM·column, which is a far smaller system than that of all the effects.
//! Where rows link the levels well, conjugate gradients solve it in a few steps (Gaure 2013), and one
//! walk over the rows takes a step for several columns. Where they do not, that soon shows, and the
//! columns are left to [`Sweep`](super::sweep::Sweep).

use std::ops::Range;

use super::factor::{Factor, Members};
use super::gradients::{LANES, Lanes, conjugate_gradients};
use crate::numerics::linalg;

/// The rows, in the order of the first factor's levels. A row's place in that order is its slot.
pub(super) struct Reduced {
    members: Members,
    is_in_order: bool,
    /// The first factor's columns, and those of all the others.
    first: Vec<Entries>,
    others: Vec<OtherColumn>,
    weights: Entries,
    /// The weight of each of the first factor's levels, and of each effect of the others.
    first_totals: Vec<f64>,
    totals: Vec<f64>,
    /// As many as the largest level has rows.
    ones: Vec<f64>,
}

/// A column's entry in each slot, unless all are 1.
struct Entries(Option<Vec<f64>>);

impl Entries {
    #[inline(always)]
    fn at(&self, slot: usize) -> f64 {
        self.0.as_ref().map_or(1.0, |entries| entries[slot])
    }

    /// Those of one level, which has no more slots than there are ones.
    #[inline(always)]
    fn within<'a>(&'a self, slots: &Range<usize>, ones: &'a [f64]) -> &'a [f64] {
        match &self.0 {
            Some(entries) => &entries[slots.clone()],
            None => &ones[..slots.len()],
        }
    }
}

struct OtherColumn {
    /// Each slot's, among those of all the other factors.
    effects: Vec<u32>,
    entries: Entries,
}

/// A column's right-hand side, over the norm of what the first factor leaves of it.
struct Target {
    sums: Vec<f64>,
    norm: f64,
}

#[inline(always)]
fn add_multiple(sum: &mut Lanes, multiple: f64, values: Lanes) {
    *sum = std::array::from_fn(|lane| sum[lane] + multiple * values[lane]);
}

impl Reduced {
    /// There are at least two factors.
    pub fn new(factors: &[&Factor], weights: Option<&[f64]>) -> Self {
        let first = factors[0];
        let members = first.members();
        let in_order = |entries: Option<&[f64]>| Entries(entries.map(|own| members.in_order(own)));
        let mut others = Vec::new();
        let mut totals = Vec::new();
        for factor in &factors[1..] {
            let codes = members.in_order(&factor.codes);
            for column in 0..factor.size() {
                let effect =
                    |&code: &u32| (totals.len() + code as usize * factor.size() + column) as u32;
                let effects = codes.iter().map(effect).collect();
                others.push(OtherColumn { effects, entries: in_order(factor.column(column)) });
            }
            for total in factor.totals(weights) {
                totals.extend(std::iter::repeat_n(total, factor.size()));
            }
        }
        Self {
            is_in_order: first.codes.is_sorted(),
            first: (0..first.size()).map(|column| in_order(first.column(column))).collect(),
            weights: in_order(weights),
            first_totals: first.totals(weights),
            ones: vec![1.0; members.places().map(|slots| slots.len()).max().unwrap_or(0)],
            members,
            others,
            totals,
        }
    }

    /// Moves the effects out of at most [`LANES`] columns, and adds them to each one's, which go
    /// factor after factor. Says whether that was all of them, as it is unless levels are linked weakly.
    pub fn move_effects(
        &self,
        columns: &mut [Vec<f64>],
        effects: &mut [Vec<f64>],
        tolerance: f64,
    ) -> bool {
        let targets = linalg::map(columns.iter_mut().zip(&mut *effects), |(column, effects)| {
            if !self.is_in_order {
                *column = self.members.in_order(column);
            }
            self.center(column, effects);
            self.target(column)
        });
        let right =
            |k: usize| std::array::from_fn(|lane| targets.get(lane).map_or(0.0, |own| own.sums[k]));
        let rights = (0..self.totals.len()).map(right).collect();
        let times = |directions: &[Lanes], images: &mut [Lanes]| self.times(directions, images);
        let solved = conjugate_gradients(times, &self.totals, rights, tolerance);

        linalg::map(columns.iter_mut().zip(effects).enumerate(), |(lane, (column, effects))| {
            if let Some(solved) = &solved {
                let found: Vec<f64> =
                    solved.iter().map(|all| all[lane] * targets[lane].norm).collect();
                self.subtract(&found, column);
                let of_first = self.first_totals.len() * self.first.len();
                linalg::subtract_multiple(&mut effects[of_first..], -1.0, &found);
                self.center(column, effects);
            }
            if !self.is_in_order {
                *column = self.in_rows(column);
            }
        });
        solved.is_some()
    }

    /// What is left of some effects of the other factors, once all that the rows show of them is taken
    /// away. There is none if levels are linked weakly.
    pub fn null_part(&self, mut effects: Vec<Lanes>, tolerance: f64) -> Option<Vec<Lanes>> {
        let mut rights = effects.clone();
        self.times(&effects, &mut rights);
        // An effect that is 1 in size has about the root of its level's weight in the residuals' norm.
        let lightest = self.totals.iter().copied().fold(f64::INFINITY, f64::min);
        let times = |directions: &[Lanes], images: &mut [Lanes]| self.times(directions, images);
        let shown = conjugate_gradients(times, &self.totals, rights, tolerance * lightest.sqrt())?;
        for (effect, shown) in effects.iter_mut().zip(shown) {
            add_multiple(effect, -1.0, shown);
        }
        Some(effects)
    }

    fn in_rows(&self, values: &[f64]) -> Vec<f64> {
        let mut by_row = vec![0.0; values.len()];
        for (&row, &value) in self.members.rows().iter().zip(values) {
            by_row[row as usize] = value;
        }
        by_row
    }

    /// Moves the first factor's effects out of the slots' values, and adds them to those so far.
    fn center(&self, values: &mut [f64], effects: &mut [f64]) {
        let of_levels = effects.chunks_exact_mut(self.first.len());
        for ((slots, total), effects) in
            self.members.places().zip(&self.first_totals).zip(of_levels)
        {
            let weights = self.weights.within(&slots, &self.ones);
            let values = &mut values[slots.clone()];
            for (entries, so_far) in self.first.iter().zip(effects) {
                let entries = entries.within(&slots, &self.ones);
                let products = weights.iter().zip(entries).zip(&*values);
                let sum: f64 =
                    products.map(|((weight, entry), value)| weight * entry * value).sum();
                let effect = sum / total;
                for (value, entry) in values.iter_mut().zip(entries) {
                    *value -= effect * entry;
                }
                *so_far += effect;
            }
        }
    }

    /// DᵀW times the column, in units of its norm.
    fn target(&self, centered: &[f64]) -> Target {
        let norm =
            linalg::weighted_norm(centered, self.weights.0.as_deref()).max(f64::MIN_POSITIVE);
        let per_norm = norm.recip();
        let mut sums = vec![0.0; self.totals.len()];
        for OtherColumn { effects, entries } in &self.others {
            for (slot, (&effect, value)) in effects.iter().zip(centered).enumerate() {
                sums[effect as usize] +=
                    self.weights.at(slot) * entries.at(slot) * (value * per_norm);
            }
        }
        Target { sums, norm }
    }

    /// Takes D times these effects from the slots' values.
    fn subtract(&self, found: &[f64], values: &mut [f64]) {
        for OtherColumn { effects, entries } in &self.others {
            for (slot, (value, &effect)) in values.iter_mut().zip(effects).enumerate() {
                *value -= found[effect as usize] * entries.at(slot);
            }
        }
    }

    /// Writes DᵀWMD times each lane.
    fn times(&self, directions: &[Lanes], images: &mut [Lanes]) {
        images.fill([0.0; LANES]);
        // D times the lanes, and then M times that, in one level of the first factor.
        let mut values: Vec<Lanes> = Vec::new();
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (slots, total) in self.members.places().zip(&self.first_totals) {
                    values.clear();
                    values.resize(slots.len(), [0.0; LANES]);
                    self.times_in_level(&slots, *total, directions, &mut values, images);
                }
            },
        );
    }

    /// `values` has zeros for each of the level's slots.
    #[inline(always)]
    fn times_in_level(
        &self,
        slots: &Range<usize>,
        total: f64,
        directions: &[Lanes],
        values: &mut [Lanes],
        images: &mut [Lanes],
    ) {
        let weights = self.weights.within(slots, &self.ones);
        for OtherColumn { effects, entries } in &self.others {
            let own = effects[slots.clone()].iter().zip(entries.within(slots, &self.ones));
            for (value, (&effect, &entry)) in values.iter_mut().zip(own) {
                add_multiple(value, entry, directions[effect as usize]);
            }
        }
        for entries in &self.first {
            let entries = entries.within(slots, &self.ones);
            let mut sum = [0.0; LANES];
            for ((weight, entry), value) in weights.iter().zip(entries).zip(&*values) {
                add_multiple(&mut sum, weight * entry, *value);
            }
            let effect = sum.map(|sum| sum / total);
            for (value, entry) in values.iter_mut().zip(entries) {
                add_multiple(value, -entry, effect);
            }
        }
        for OtherColumn { effects, entries } in &self.others {
            let own = effects[slots.clone()].iter().zip(entries.within(slots, &self.ones));
            for ((value, weight), (&effect, entry)) in values.iter().zip(weights).zip(own) {
                add_multiple(&mut images[effect as usize], weight * entry, *value);
            }
        }
    }
}
