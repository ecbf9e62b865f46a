//! Checks of arguments that give located errors. Each is written so that NaN fails it.

use ndarray::{ArrayRef, Dimension, IntoDimension};

use super::{Error, Place, Result};
use crate::real::Real;

/// The most coefficients a model may have.
pub const MAX_COEFFICIENTS: usize = 8192;

/// The most numbers in an array whose size the caller chooses (2 GiB of `f64`).
const MAX_ENTRIES: usize = 1 << 28;

/// The largest magnitude of a data entry. It leaves room for norms over any number of rows.
pub(crate) const MAX_MAGNITUDE: f64 = 1e280;

pub(crate) fn coefficient_count(found: usize) -> Result<()> {
    if (1..=MAX_COEFFICIENTS).contains(&found) {
        Ok(())
    } else {
        Err(Error::CoefficientCount { found })
    }
}

#[inline]
pub(crate) fn size(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

pub(crate) fn index(what: &'static str, index: usize, count: usize) -> Result<()> {
    if index < count { Ok(()) } else { Err(Error::Index { what, index, count }) }
}

pub(crate) fn at_most(what: &'static str, found: usize, limit: usize) -> Result<()> {
    if found <= limit { Ok(()) } else { Err(Error::TooLarge { what, found, limit }) }
}

/// Refuses a result of `rows` × `columns` numbers that is too large to allocate.
pub(crate) fn allocation(rows: usize, columns: usize) -> Result<()> {
    at_most("numbers in the result", rows.max(1).saturating_mul(columns.max(1)), MAX_ENTRIES)
}

/// A range that a number must lie in.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    requirement: &'static str,
    holds: fn(f64) -> bool,
}

pub(crate) const FINITE: Range = Range::new("finite", f64::is_finite);
pub(crate) const POSITIVE: Range = Range::new("positive and finite", |v| v > 0.0 && v.is_finite());
pub(crate) const POSITIVE_OR_INFINITE: Range = Range::new("positive", |v| v > 0.0);
pub(crate) const NON_NEGATIVE: Range =
    Range::new("finite and not negative", |v| v >= 0.0 && v.is_finite());
pub(crate) const PROBABILITY: Range =
    Range::new("strictly between 0 and 1", |v| v > 0.0 && v < 1.0);
#[cfg(feature = "serde")]
pub(crate) const SHARE: Range = Range::new("from 0 to 1", |v| (0.0..=1.0).contains(&v));
pub(crate) const DISCOUNT: Range = Range::new("above 0 and at most 1", |v| v > 0.0 && v <= 1.0);
const AT_LEAST_ONE: Range = Range::new("at least 1", |v| v >= 1.0);

impl Range {
    pub(crate) const fn new(requirement: &'static str, holds: fn(f64) -> bool) -> Self {
        Self { requirement, holds }
    }

    /// The value as `f64`, if it is in range.
    pub(crate) fn scalar<F: Real>(self, argument: &'static str, value: F) -> Result<f64> {
        self.entry(argument, &[], value.widen())
    }

    pub(crate) fn each<'a, F: Real>(
        self,
        argument: &'static str,
        values: impl IntoIterator<Item = &'a F>,
    ) -> Result<()> {
        for (i, value) in values.into_iter().enumerate() {
            self.entry(argument, &[i], value.widen())?;
        }
        Ok(())
    }

    #[inline]
    fn entry(self, argument: &'static str, index: &[usize], value: f64) -> Result<f64> {
        if (self.holds)(value) {
            return Ok(value);
        }
        let requirement = self.requirement;
        Err(Error::OutOfRange { place: Place::new(argument, index), value, requirement })
    }
}

pub(crate) fn at_least_one(argument: &'static str, count: usize) -> Result<()> {
    AT_LEAST_ONE.scalar(argument, count as f64).map(drop)
}

/// A data entry must be finite, and within [`MAX_MAGNITUDE`] once multiplied by `factor`.
#[inline]
pub(crate) fn datum(value: f64, factor: f64, place: impl FnOnce() -> Place) -> Result<()> {
    if value.abs() * factor <= MAX_MAGNITUDE {
        Ok(())
    } else if value.is_finite() {
        let requirement = "at most 1e280 in size, weight included; rescale the data";
        Err(Error::OutOfRange { place: place(), value, requirement })
    } else {
        Err(Error::NotFinite { place: place(), value })
    }
}

/// Checks every entry of a vector or matrix as a [`datum`].
pub(crate) fn data<F: Real, D: Dimension>(
    argument: &'static str,
    values: &ArrayRef<F, D>,
) -> Result<()> {
    if values.fold(true, |fine, value| fine & (value.widen().abs() <= MAX_MAGNITUDE)) {
        return Ok(());
    }
    values.indexed_iter().try_for_each(|(index, value)| {
        datum(value.widen(), 1.0, || Place::new(argument, index.into_dimension().slice()))
    })
}

pub(crate) fn outcomes(rows: usize, found: usize) -> Result<()> {
    size("entries in y, one for each row of x", rows, found)
}

pub(crate) fn columns(coefficients: usize, found: usize) -> Result<()> {
    size("columns in x, one for each coefficient", coefficients, found)
}

/// Checks a vector that has one entry for each coefficient.
#[inline]
pub(crate) fn row<F: Real>(
    argument: &'static str,
    coefficients: usize,
    values: &ndarray::ArrayRef1<F>,
) -> Result<()> {
    size("entries, one for each coefficient", coefficients, values.len())?;
    data(argument, values)
}

/// Refuses computed results that overflowed.
pub(crate) fn representable<'a>(
    what: &'static str,
    values: impl IntoIterator<Item = &'a f64>,
) -> Result<()> {
    representable_as::<f64>(what, values)
}

/// As [`representable`], for results that are to be given in the caller's float type.
#[inline]
pub(crate) fn representable_as<'a, F: Real>(
    what: &'static str,
    values: impl IntoIterator<Item = &'a f64>,
) -> Result<()> {
    let finite =
        values.into_iter().fold(true, |finite, &value| finite & F::narrow(value).is_finite());
    if finite { Ok(()) } else { Err(Error::Overflow { what }) }
}

/// As [`representable`], for results that may rightly be infinite.
pub(crate) fn not_nan<'a>(
    what: &'static str,
    values: impl IntoIterator<Item = &'a f64>,
) -> Result<()> {
    if values.into_iter().any(|value| value.is_nan()) {
        Err(Error::Overflow { what })
    } else {
        Ok(())
    }
}
