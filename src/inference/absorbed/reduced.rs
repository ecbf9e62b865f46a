//! Sweeps well-linked factors out of many columns at once.
//!
//! Let M take the first factor's effects out, and let D have the other factors' columns. Their
//! effects a solve DᵀWMD·a = DᵀWM·column, which is a far smaller system than that of all the effects.
//! Where rows link the levels well, conjugate gradients solve it in a few steps (Gaure 2013), and one
//! walk over the rows takes a step for several columns. Where they do not, that soon shows, and the
//! columns are left to [`Sweep`](super::sweep::Sweep).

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
}

/// A column's entry in each slot, unless all are 1.
struct Entries(Option<Vec<f64>>);

impl Entries {
    #[inline(always)]
    fn at(&self, slot: usize) -> f64 {
        self.0.as_ref().map_or(1.0, |entries| entries[slot])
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

    fn in_rows(&self, values: &[f64]) -> Vec<f64> {
        let mut by_row = vec![0.0; values.len()];
        for (&row, &value) in self.members.rows().iter().zip(values) {
            by_row[row as usize] = value;
        }
        by_row
    }

    /// Moves the first factor's effects out of the slots' values, and adds them to those so far.
    fn center(&self, values: &mut [f64], effects: &mut [f64]) {
        for (column, entries) in self.first.iter().enumerate() {
            for (level, slots) in self.members.places().enumerate() {
                let product = |slot: usize| self.weights.at(slot) * entries.at(slot) * values[slot];
                let effect = slots.clone().map(product).sum::<f64>() / self.first_totals[level];
                for slot in slots {
                    values[slot] -= effect * entries.at(slot);
                }
                effects[level * self.first.len() + column] += effect;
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
                    for OtherColumn { effects, entries } in &self.others {
                        for (slot, value) in slots.clone().zip(&mut values) {
                            add_multiple(
                                value,
                                entries.at(slot),
                                directions[effects[slot] as usize],
                            );
                        }
                    }
                    for entries in &self.first {
                        let mut sum = [0.0; LANES];
                        for (slot, value) in slots.clone().zip(&values) {
                            add_multiple(
                                &mut sum,
                                self.weights.at(slot) * entries.at(slot),
                                *value,
                            );
                        }
                        let effect = sum.map(|sum| sum / total);
                        for (slot, value) in slots.clone().zip(&mut values) {
                            add_multiple(value, -entries.at(slot), effect);
                        }
                    }
                    for OtherColumn { effects, entries } in &self.others {
                        for (slot, value) in slots.clone().zip(&values) {
                            let weight = self.weights.at(slot) * entries.at(slot);
                            add_multiple(&mut images[effects[slot] as usize], weight, *value);
                        }
                    }
                }
            },
        );
    }
}
