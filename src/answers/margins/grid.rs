//! The balanced grid: every combination of the factors' levels, with each number at its mean (Searle,
//! Speed and Milliken 1980).
//!
//! Factors that share no term just add up. So the mean over the whole grid is the sum of the means over
//! each set of joined factors, with the rest at their first levels, less what that counts twice.

use ndarray::Array1;

use super::settings::{Factor, Settings};
use crate::data::{BATCH_ROWS, Source};
use crate::error::Result;
use crate::formula::{Design, Kept, Observed, Readings};

/// A grid of more rows than this would take minutes.
const MOST_ROWS: usize = 1 << 22;

pub(super) struct Grid<'a> {
    design: &'a Design,
    all: Settings,
    joined: Vec<Settings>,
}

impl<'a> Grid<'a> {
    /// Of these variables, with the values that they have in a source. `is_additive` unless the mean
    /// response is curved, which joins them all.
    pub fn new(
        design: &'a Design,
        variables: Vec<Readings>,
        source: &dyn Source,
        is_additive: bool,
    ) -> Result<Self> {
        let mut observed: Vec<Observed> =
            variables.iter().map(|each| design.unobserved(each)).collect();
        design.observe(source, &mut observed)?;
        let factor = |(readings, observed): (Readings, Observed)| {
            let values =
                design.values_of(&readings, &observed).unwrap_or_else(|| observed.typical());
            Factor { readings, values }
        };
        let all = Settings(variables.into_iter().zip(observed).map(factor).collect());
        let joined = if is_additive { joined_sets(design, &all) } else { vec![all.clone()] };
        for settings in &joined {
            settings.check_at_most("combinations of levels in a balanced grid", MOST_ROWS)?;
        }
        Ok(Self { design, all, joined })
    }

    /// Hands `visit` batches of rows with their weights, which sum to 1. Some are negative.
    pub fn each_batch(&self, visit: &mut dyn FnMut(Kept, Array1<f64>) -> Result<()>) -> Result<()> {
        let at_first_levels = |rows: usize| {
            let mut kept = self.design.blank_rows(rows);
            self.all.set_all(&mut kept, 0);
            kept
        };
        for settings in &self.joined {
            let count = settings.count();
            for first in (0..count).step_by(BATCH_ROWS) {
                let mut kept = at_first_levels(BATCH_ROWS.min(count - first));
                settings.set_each(&mut kept, first);
                let weights = Array1::from_elem(kept.rows(), (count as f64).recip());
                visit(kept, weights)?;
            }
        }
        match self.joined.len() {
            1 => Ok(()),
            sets => visit(at_first_levels(1), Array1::from_elem(1, 1.0 - sets as f64)),
        }
    }
}

/// The variables that have several values, in sets that no term links.
fn joined_sets(design: &Design, all: &Settings) -> Vec<Settings> {
    let varied = all.0.iter().filter(|factor| factor.values.rows() > 1);
    let mut sets: Vec<Settings> = varied.map(|factor| Settings(vec![factor.clone()])).collect();
    for inputs in design.joined_inputs() {
        let is_linked = |set: &Settings| set.inputs().iter().any(|input| inputs.contains(input));
        let (linked, others): (Vec<Settings>, Vec<Settings>) =
            sets.into_iter().partition(is_linked);
        sets = others;
        if !linked.is_empty() {
            sets.push(Settings(linked.into_iter().flat_map(|set| set.0).collect()));
        }
    }
    sets
}
