//! The terms in which a factor holds its rows.

use super::vector::{dot, subtract_multiple};

/// A column that has one value in every row, which is not 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Constant {
    pub column: usize,
    pub value: f64,
}

impl Constant {
    /// The usual intercept.
    pub const LEADING_ONES: Self = Self { column: 0, value: 1.0 };
}

/// Rows and coefficients in a frame's terms are "shifted": the intercept stands first and is 1,
/// and the other columns are taken about an origin. That changes only the meaning of the
/// intercept's coefficient, and keeps large offsets, such as timestamps', out of the rounding.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    /// The caller's column that stands first. The others keep their order.
    pub lead: usize,
    /// What that column is divided by.
    pub unit: f64,
    /// p + 1 entries in that order, y's last. The first is 0.
    pub origin: Vec<f64>,
    /// Last of all, each position k is exchanged with position `pivots[k]`.
    pub pivots: Vec<usize>,
}

impl Frame {
    /// The caller's own terms.
    pub fn identity(columns: usize) -> Self {
        Self { lead: 0, unit: 1.0, origin: vec![0.0; columns + 1], pivots: Vec::new() }
    }

    pub fn is_identity(&self) -> bool {
        self.leads_with(Constant::LEADING_ONES) && self.origin.iter().all(|&entry| entry == 0.0)
    }

    /// The column that stands first, and what it is divided by.
    #[inline]
    pub fn leading(&self) -> Constant {
        Constant { column: self.lead, value: self.unit }
    }

    /// Whether this column stands first, and nothing has been exchanged.
    #[inline]
    pub fn leads_with(&self, constant: Constant) -> bool {
        self.leading() == constant && self.pivots.is_empty()
    }

    /// p, the number of columns of x.
    #[inline]
    pub fn columns(&self) -> usize {
        self.origin.len() - 1
    }

    /// The caller's column at a position, before any exchange.
    #[inline]
    pub fn column_at(&self, position: usize) -> usize {
        if position == 0 { self.lead } else { position - usize::from(position <= self.lead) }
    }

    /// The inverse of [`column_at`](Self::column_at).
    #[inline]
    pub fn position_of(&self, column: usize) -> usize {
        if column == self.lead { 0 } else { column + usize::from(column < self.lead) }
    }

    /// Shifts `[x]` or `[x y]`, and returns the multiple of the origin that it took off.
    #[inline]
    pub fn shift(&self, row: &mut [f64]) -> f64 {
        if self.leading() != Constant::LEADING_ONES {
            row[..=self.lead].rotate_right(1);
            row[0] /= self.unit;
        }
        let multiple = row[0];
        subtract_multiple(row, multiple, &self.origin);
        for (k, &j) in self.pivots.iter().enumerate() {
            row.swap(k, j);
        }
        multiple
    }

    /// Undoes [`shift`](Self::shift).
    pub fn unshift(&self, row: &mut [f64]) {
        self.undo_pivots(row);
        subtract_multiple(row, -row[0], &self.origin);
        row[0] *= self.unit;
        row[..=self.lead].rotate_left(1);
    }

    /// Turns shifted coefficients into the caller's.
    pub fn unshift_coefficients(&self, coefficients: &mut [f64]) {
        self.undo_pivots(coefficients);
        coefficients[0] += self.origin[self.columns()] - dot(&self.origin, coefficients);
        coefficients[0] /= self.unit;
        coefficients[..=self.lead].rotate_left(1);
    }

    /// Undoes [`unshift_coefficients`](Self::unshift_coefficients).
    pub fn shift_coefficients(&self, coefficients: &mut [f64]) {
        coefficients[..=self.lead].rotate_right(1);
        let at_origin = dot(&self.origin, coefficients) - self.origin[self.columns()];
        coefficients[0] = coefficients[0] * self.unit + at_origin;
        for (k, &j) in self.pivots.iter().enumerate() {
            coefficients.swap(k, j);
        }
    }

    /// The same for a difference between two vectors of coefficients.
    #[cfg(feature = "serde")]
    pub fn shift_direction(&self, direction: &mut [f64]) {
        let mut about_zero = self.clone();
        about_zero.origin[self.columns()] = 0.0;
        about_zero.shift_coefficients(direction);
    }

    fn undo_pivots(&self, entries: &mut [f64]) {
        for (k, &j) in self.pivots.iter().enumerate().rev() {
            entries.swap(k, j);
        }
    }
}
