//! The rule by which a split sends a row left or right.

use std::ops::Range;

use rand::RngExt;

use super::inputs::{Binned, Input};
use crate::model::MAX_BINS;
use crate::numerics::linalg;
use crate::numerics::random::Generator;

const WORD: usize = u64::BITS as usize;

/// A set of an input's bins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Bins([u64; MAX_BINS / WORD]);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rule {
    pub input: usize,
    /// The bins that go left. For a number they are all those up to the last.
    pub left: Bins,
    pub is_ordered: bool,
}

impl Bins {
    pub fn below(end: usize) -> Self {
        Self(std::array::from_fn(|word| match end.saturating_sub(word * WORD) {
            WORD.. => u64::MAX,
            count => (1 << count) - 1,
        }))
    }

    #[cfg(feature = "serde")]
    pub fn of(bins: &[u8]) -> Self {
        let mut set = Self::default();
        for &bin in bins {
            set.0[usize::from(bin) / WORD] |= 1 << (usize::from(bin) % WORD);
        }
        set
    }

    #[inline(always)]
    pub fn contains(&self, bin: u8) -> bool {
        self.0[usize::from(bin) / WORD] >> (usize::from(bin) % WORD) & 1 == 1
    }

    /// Of the rows with the labels `from`, those in these bins get the first of `to`, and the rest the second.
    pub fn part(&self, labels: &mut [u8], from: [u8; 2], to: [u8; 2], bins: &[u8]) {
        let few = self.0[0] as u32;
        if few.count_ones() as usize == self.count() {
            // A shift of one small word is a vector instruction, and looking a word up is not.
            let is_among = |bin: u8| few.unbounded_shr(bin.into()) & 1 == 1;
            linalg::relabel(labels, from, to, bins, is_among);
        } else {
            linalg::relabel(labels, from, to, bins, |bin| self.contains(bin));
        }
    }

    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Those of them that a split with these on its left sends one way.
    pub fn side(self, left: Self, is_left: bool) -> Self {
        Self(std::array::from_fn(|k| self.0[k] & if is_left { left.0[k] } else { !left.0[k] }))
    }

    /// For a set with no gap.
    fn range(self) -> Range<usize> {
        let word = self.0.iter().position(|&word| word != 0).unwrap_or(0);
        let first = word * WORD + self.0[word].trailing_zeros() as usize;
        first..first + self.count()
    }
}

impl Rule {
    /// Uniform over the ways to part at least two bins that are `open`: by a cut, or into any two sets.
    pub fn draw(input: usize, kind: &Input, open: Bins, rng: &mut Generator) -> Self {
        if let Input::Number { .. } = kind {
            let Range { start, end } = open.range();
            return Self {
                input,
                left: Bins::below(rng.random_range(start + 1..end)),
                is_ordered: true,
            };
        }
        loop {
            let left = open.side(Bins(rng.random()), true);
            if left.count() > 0 && left != open {
                return Self { input, left, is_ordered: false };
            }
        }
    }

    /// For a number.
    pub fn last_on_left(&self) -> u8 {
        (self.left.count() - 1) as u8
    }

    /// Parts the rows with the labels `from` between the two labels `to`.
    pub fn apply(&self, labels: &mut [u8], from: [u8; 2], to: [u8; 2], rows: &Binned) {
        let bins = rows.of_input(self.input);
        if self.is_ordered {
            let last = self.last_on_left();
            linalg::relabel(labels, from, to, bins, |bin| bin <= last);
        } else {
            self.left.part(labels, from, to, bins);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_parts_the_rows_whether_its_bins_are_low_or_high() {
        let bins: Vec<u8> = (0..=u8::MAX).collect();
        for end in [3, 32, 33, 200] {
            let mut labels = vec![0; MAX_BINS];
            Bins::below(end).part(&mut labels, [0; 2], [1, 2], &bins);
            assert_eq!(labels, [vec![1; end], vec![2; MAX_BINS - end]].concat());
        }
    }
}
