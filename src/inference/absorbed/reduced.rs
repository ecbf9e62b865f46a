//! Sweeps well-linked factors out of many columns at once.
//!
//! Let M take the first factor's means out, and let D have the other factors' indicators. Their
//! effects a solve DᵀWMD·a = DᵀWM·column, which is a far smaller system than that of all the effects.
//! Where rows link the levels well, conjugate gradients solve it in a few steps (Gaure 2013), and one
//! walk over the rows takes a step for several columns. Where they do not, that soon shows, and the
//! columns are left to [`Sweep`](super::sweep::Sweep).

use std::ops::Range;

use super::factor::{Factor, Members, starts};
use super::gradients::{LANES, Lanes, conjugate_gradients};
use crate::numerics::linalg;

/// The rows, in the order of the first factor's levels. A row's place in that order is its slot.
pub(super) struct Reduced {
    members: Members,
    is_in_order: bool,
    /// For each other factor, each slot's effect among all of theirs.
    effects: Vec<Vec<u32>>,
    /// One for each slot, unless all are 1.
    weights: Option<Vec<f64>>,
    /// The weight of each of the first factor's levels, and of each of the others'.
    first_totals: Vec<f64>,
    totals: Vec<f64>,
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
        let members = factors[0].members();
        let others = &factors[1..];
        let starts = starts(others);
        let numbered = |(factor, &start): (&&Factor, &usize)| {
            members.in_order(&factor.codes).into_iter().map(|code| start as u32 + code).collect()
        };
        let weights = weights.map(|weights| members.in_order(weights));
        let total = |slots: Range<usize>| match &weights {
            Some(weights) => weights[slots].iter().sum(),
            None => slots.len() as f64,
        };
        let mut reduced = Self {
            is_in_order: factors[0].codes.is_sorted(),
            effects: others.iter().zip(&starts).map(numbered).collect(),
            first_totals: members.places().map(total).collect(),
            totals: vec![0.0; starts[others.len()]],
            members,
            weights,
        };
        reduced.totals = reduced.sums_by_effect(|_| 1.0);
        reduced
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
                linalg::subtract_multiple(&mut effects[self.first_totals.len()..], -1.0, &found);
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

    #[inline(always)]
    fn weight(&self, slot: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[slot])
    }

    /// Moves the first factor's means out of the slots' values, and adds them to its effects.
    fn center(&self, values: &mut [f64], effects: &mut [f64]) {
        for (level, slots) in self.members.places().enumerate() {
            let own = &mut values[slots.clone()];
            let sum = match &self.weights {
                Some(weights) => linalg::dot(own, &weights[slots]),
                None => own.iter().sum(),
            };
            let mean = sum / self.first_totals[level];
            for value in own {
                *value -= mean;
            }
            effects[level] += mean;
        }
    }

    /// DᵀW times a value for each slot.
    fn sums_by_effect(&self, value: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.totals.len()];
        for effects in &self.effects {
            for (slot, &effect) in effects.iter().enumerate() {
                sums[effect as usize] += self.weight(slot) * value(slot);
            }
        }
        sums
    }

    fn target(&self, centered: &[f64]) -> Target {
        let norm = linalg::weighted_norm(centered, self.weights.as_deref()).max(f64::MIN_POSITIVE);
        let per_norm = norm.recip();
        Target { sums: self.sums_by_effect(|slot| centered[slot] * per_norm), norm }
    }

    /// Takes D times these effects from the slots' values.
    fn subtract(&self, found: &[f64], values: &mut [f64]) {
        for effects in &self.effects {
            for (value, &effect) in values.iter_mut().zip(effects) {
                *value -= found[effect as usize];
            }
        }
    }

    /// Writes DᵀWMD times each lane.
    fn times(&self, directions: &[Lanes], images: &mut [Lanes]) {
        images.fill([0.0; LANES]);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (slots, total) in self.members.places().zip(&self.first_totals) {
                    let mut sum = [0.0; LANES];
                    for effects in &self.effects {
                        for (slot, &effect) in slots.clone().zip(&effects[slots.clone()]) {
                            add_multiple(&mut sum, self.weight(slot), directions[effect as usize]);
                        }
                    }
                    let less_mean = sum.map(|sum| -sum / total);
                    for slot in slots {
                        let mut centered = less_mean;
                        for effects in &self.effects {
                            add_multiple(&mut centered, 1.0, directions[effects[slot] as usize]);
                        }
                        for effects in &self.effects {
                            add_multiple(
                                &mut images[effects[slot] as usize],
                                self.weight(slot),
                                centered,
                            );
                        }
                    }
                }
            },
        );
    }
}
