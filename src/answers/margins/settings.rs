//! Every combination of some variables' values.

use crate::data::Column;
use crate::error::{Result, check};
use crate::formula::{Kept, Readings};

/// A variable, and the values to which it is set.
#[derive(Clone)]
pub(super) struct Factor {
    pub readings: Readings,
    pub values: Column,
}

/// The last variable changes fastest.
#[derive(Clone, Default)]
pub(super) struct Settings(pub Vec<Factor>);

impl Settings {
    pub fn count(&self) -> usize {
        self.0.iter().map(|factor| factor.values.rows()).fold(1, usize::saturating_mul)
    }

    pub fn check_at_most(&self, what: &'static str, limit: usize) -> Result<()> {
        check::at_most(what, self.count(), limit)
    }

    pub fn inputs(&self) -> Vec<usize> {
        self.0.iter().flat_map(|factor| factor.readings.all_inputs()).collect()
    }

    /// For one setting, the place of each variable's value.
    pub fn places(&self, mut setting: usize) -> Vec<usize> {
        let mut places = vec![0; self.0.len()];
        for (place, factor) in places.iter_mut().zip(&self.0).rev() {
            *place = setting % factor.values.rows();
            setting /= factor.values.rows();
        }
        places
    }

    /// Gives every row one setting.
    pub fn set_all(&self, kept: &mut Kept, setting: usize) {
        for (Factor { readings, values }, place) in self.0.iter().zip(self.places(setting)) {
            readings.set_all(kept, values, place);
        }
    }

    /// Gives the rows one setting after another, from this one on.
    pub fn set_each(&self, kept: &mut Kept, first: usize) {
        let mut stride = 1;
        for Factor { readings, values } in self.0.iter().rev() {
            let places =
                (first..first + kept.rows()).map(|setting| setting / stride % values.rows());
            readings.set(kept, &values.select(places));
            stride *= values.rows();
        }
    }
}
