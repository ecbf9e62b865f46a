//! Floats, vectors and matrices that come back bit for bit.

use ndarray::{Array2, ArrayRef2};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::require;
use crate::error::{Result, check};

/// In text formats it is a string, since JSON has no infinity and its parsers may round.
#[derive(Clone, Copy)]
pub(super) struct Number(pub f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&format_args!("{:?}", self.0))
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Inside `flatten` and `tag`, serde claims that every format is text.
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(NumberVisitor)
        } else {
            deserializer.deserialize_f64(NumberVisitor)
        }
    }
}

struct NumberVisitor;

impl Visitor<'_> for NumberVisitor {
    type Value = Number;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a float, or a string that holds one")
    }

    fn visit_f64<E>(self, value: f64) -> Result<Number, E> {
        Ok(Number(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Number, E> {
        text.parse().map(Number).map_err(|_| E::custom(format!("{text:?} is not a number")))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Numbers(Vec<Number>);

impl Numbers {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a f64>) -> Self {
        Self(values.into_iter().copied().map(Number).collect())
    }

    /// The upper triangle, row by row.
    pub fn of_triangle(r: &ArrayRef2<f64>) -> Self {
        Self::of(r.indexed_iter().filter(|((i, j), _)| i <= j).map(|(_, entry)| entry))
    }

    pub fn get(&self, index: usize) -> Option<f64> {
        self.0.get(index).map(|number| number.0)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Exactly `len` numbers, each in the range.
    pub fn vector(&self, name: &'static str, len: usize, range: check::Range) -> Result<Vec<f64>> {
        if self.len() != len {
            return Err(crate::error::Error::Shape {
                what: name,
                expected: len,
                found: self.len(),
            });
        }
        let values: Vec<f64> = self.0.iter().map(|number| number.0).collect();
        range.each(name, &values)?;
        Ok(values)
    }

    /// As many whole rows of this width as there are numbers for.
    pub fn matrix(&self, name: &'static str, width: usize) -> Result<Array2<f64>> {
        let rows = self.len().div_ceil(width);
        let values = self.vector(name, rows * width, check::FINITE)?;
        Ok(Array2::from_shape_fn((rows, width), |(i, j)| values[i * width + j]))
    }

    /// Finite entries of exactly this shape.
    pub fn shaped(&self, name: &'static str, rows: usize, columns: usize) -> Result<Array2<f64>> {
        let values = self.vector(name, rows.saturating_mul(columns), check::FINITE)?;
        Ok(Array2::from_shape_vec((rows, columns), values).expect("the length was checked"))
    }

    /// The length is checked before the matrix is allocated.
    pub fn triangle(&self, width: usize) -> Result<Array2<f64>> {
        let values = self.vector("triangle entries", width * (width + 1) / 2, check::FINITE)?;
        let mut r = Array2::zeros((width, width));
        for ((_, entry), value) in r.indexed_iter_mut().filter(|((i, j), _)| i <= j).zip(values) {
            *entry = value;
        }
        require(
            r.diag().iter().all(|&pivot| pivot >= 0.0),
            "the triangle has a negative diagonal entry",
        )?;
        Ok(r)
    }
}
