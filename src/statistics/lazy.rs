//! The sums of the rows, and the small batches that have not been factored into them yet.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use super::Sums;
use crate::numerics::linalg::{BadEntry, OpenSegment, RowViews};
use crate::real::Real;

/// Larger batches repay a factorisation of their own, and smaller ones hardly fill a vector.
const SMALL_BATCH: std::ops::RangeInclusive<usize> = 32..=8192;

/// The earlier rows are a sure guide to a batch if they are this many times as many, and as the columns.
const GUIDING_MULTIPLE: f64 = 4.0;

/// It reads as the [`Sums`] of all the rows, which are made when they are first needed.
#[derive(Clone, Debug)]
pub(super) enum LazySums {
    Closed(Sums),
    Open { before: Arc<Sums>, segment: OpenSegment, closed: OnceLock<Box<Sums>> },
}

impl LazySums {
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
        rows: RowViews<'_, F>,
        earlier_rows: f64,
    ) -> Result<Self, BadEntry> {
        let guiding_rows = GUIDING_MULTIPLE * rows.y.len().max(self.columns()) as f64;
        if SMALL_BATCH.contains(&rows.y.len())
            && earlier_rows >= guiding_rows
            && let Some(open) = self.left_open(&rows)
        {
            return Ok(open);
        }
        Ok(Self::Closed(Sums::absorbed(self, rows)?))
    }

    /// With the batch in an open segment, if that can take it.
    fn left_open<F: Real>(&self, rows: &RowViews<'_, F>) -> Option<Self> {
        match self {
            Self::Open { before, segment, .. } => {
                let segment =
                    segment.extended(&before.factor, before.intercept().is_some(), rows)?;
                Some(Self::Open { before: before.clone(), segment, closed: OnceLock::new() })
            }
            Self::Closed(sums) if sums.is_settled() => {
                let segment = OpenSegment::new(&sums.factor, sums.intercept().is_some(), rows)?;
                Some(Self::Open {
                    before: Arc::new(sums.clone()),
                    segment,
                    closed: OnceLock::new(),
                })
            }
            Self::Closed(_) => None,
        }
    }
}

impl Deref for LazySums {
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

impl DerefMut for LazySums {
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

impl PartialEq for LazySums {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
