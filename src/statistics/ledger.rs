//! The sums of the rows, and the small batches that have not been factored into them yet.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use super::Sums;
use crate::numerics::linalg::{BadEntry, OpenSegment, Rows};
use crate::numerics::real::Real;

/// Larger batches repay a factorisation of their own, and smaller ones hardly fill a vector.
const SMALL_BATCH: std::ops::RangeInclusive<usize> = 32..=8192;

/// It reads as the [`Sums`] of all the rows, which are made when they are first needed.
#[derive(Clone, Debug)]
pub(super) enum Ledger {
    Closed(Sums),
    Open { before: Arc<Sums>, segment: OpenSegment, closed: OnceLock<Box<Sums>> },
}

impl Ledger {
    #[inline]
    pub fn columns(&self) -> usize {
        match self {
            Self::Closed(sums) => sums.factor.columns(),
            Self::Open { before, .. } => before.factor.columns(),
        }
    }

    #[cfg(feature = "datafusion")]
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Closed(sums) => sums.heap_bytes(),
            Self::Open { before, segment, closed } => {
                let boxed = |sums: &Sums| size_of::<Sums>() + sums.heap_bytes();
                boxed(before) + segment.heap_bytes() + closed.get().map_or(0, |sums| boxed(sums))
            }
        }
    }

    /// With a batch that is added to so many rows.
    pub fn absorbed<F: Real>(
        &self,
        rows: Rows<'_, F>,
        earlier_rows: f64,
    ) -> Result<Self, BadEntry> {
        let small = SMALL_BATCH.contains(&rows.y.len())
            && earlier_rows >= 4.0 * rows.y.len().max(self.columns()) as f64;
        let open = match self {
            _ if !small => None,
            Self::Open { before, segment, .. } => segment
                .extended(&before.factor, before.intercept().is_some(), &rows)
                .map(|segment| (before.clone(), segment)),
            Self::Closed(sums) if sums.is_settled() => {
                OpenSegment::new(&sums.factor, sums.intercept().is_some(), &rows)
                    .map(|segment| (Arc::new(sums.clone()), segment))
            }
            Self::Closed(_) => None,
        };
        Ok(match open {
            Some((before, segment)) => Self::Open { before, segment, closed: OnceLock::new() },
            None => Self::Closed(Sums::absorbed(self, rows)?),
        })
    }
}

impl Deref for Ledger {
    type Target = Sums;

    #[inline]
    fn deref(&self) -> &Sums {
        match self {
            Self::Closed(sums) => sums,
            Self::Open { before, segment, closed } => {
                closed.get_or_init(|| Box::new(before.with_triangle(segment.close())))
            }
        }
    }
}

impl DerefMut for Ledger {
    #[inline]
    fn deref_mut(&mut self) -> &mut Sums {
        match self {
            Self::Closed(sums) => sums,
            Self::Open { .. } => {
                *self = Self::Closed(Sums::clone(self));
                self.deref_mut()
            }
        }
    }
}

impl PartialEq for Ledger {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
