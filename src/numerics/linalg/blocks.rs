//! Many small systems of equations of one shape, solved side by side.
//!
//! Each member has a symmetric block of k rows, and more columns beside it. Entry (row, column) of
//! all the members is one run of numbers, so each step of Cholesky's method is a loop over members.

use ndarray::{ArrayView2, ShapeBuilder};

use super::gram::cross_products;
use super::vector::subtract_multiple;

/// A running product within this has room for four more pivots.
const SAFE_PRODUCT: std::ops::Range<f64> = 1e-100..1e100;

/// Members are taken this many at a time, unless there are too few to repay the padding.
const LANES: usize = 8;
const FEW: usize = 2;

/// From this many columns and rows on, their products go to the tiled kernel.
const MIN_TILED: (usize, usize) = (12, 32);

/// The shape of some members' numbers, which are held by the caller. The first `size` columns are
/// the block, of which the upper triangle is read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks {
    pub members: usize,
    pub size: usize,
    pub columns: usize,
    /// The members and their padding.
    stride: usize,
}

/// The logarithm of a product, which takes one logarithm for many factors.
#[derive(Clone, Copy)]
pub(crate) struct LnProduct {
    ln: f64,
    rest: f64,
}

impl LnProduct {
    pub const ONE: Self = Self { ln: 0.0, rest: 1.0 };

    #[inline(always)]
    pub fn multiply(&mut self, factors: &[f64]) {
        let (fours, rest) = factors.as_chunks::<4>();
        let products = fours.iter().map(|[a, b, c, d]| (a * b) * (c * d));
        for factor in products.chain(rest.iter().copied()) {
            self.rest *= factor;
            if !SAFE_PRODUCT.contains(&self.rest) {
                *self = Self { ln: self.value(), rest: 1.0 };
            }
        }
    }

    pub fn value(self) -> f64 {
        self.ln + self.rest.ln()
    }
}

impl Blocks {
    pub fn new(members: usize, size: usize, columns: usize) -> Self {
        let stride = if members <= FEW { members } else { members.next_multiple_of(LANES) };
        Self { members, size, columns, stride }
    }

    pub fn len(self) -> usize {
        self.columns * self.column_len()
    }

    fn column_len(self) -> usize {
        self.size * self.stride
    }

    fn is_thin(self) -> bool {
        self.members <= FEW
    }

    /// Where the first member's entry is. The other members' follow it.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> usize {
        (column * self.size + row) * self.stride
    }

    /// One column of every member, padding included.
    pub fn column(self, values: &[f64], column: usize) -> &[f64] {
        &values[self.at(0, column)..][..self.column_len()]
    }

    /// Gives the padding a block that can be factored.
    pub fn pad(self, values: &mut [f64]) {
        for k in 0..self.size {
            values[self.at(k, k)..][self.members..self.stride].fill(1.0);
        }
    }

    /// Adds one symmetric matrix to every block.
    pub fn add(self, values: &mut [f64], matrix: &[f64]) {
        for column in 0..self.size {
            for row in 0..=column {
                let entry = matrix[row * self.size + column];
                for value in &mut values[self.at(row, column)..][..self.stride] {
                    *value += entry;
                }
            }
        }
    }

    /// Takes one matrix times each member's vector from a column.
    pub fn subtract_product(self, values: &mut [f64], column: usize, matrix: &[f64], by: &[f64]) {
        for (row, entries) in matrix.chunks_exact(self.size).enumerate() {
            let target = &mut values[self.at(row, column)..][..self.stride];
            for (entry, vector) in entries.iter().zip(by.chunks_exact(self.stride)) {
                subtract_multiple(target, *entry, vector);
            }
        }
    }

    /// Replaces each block by its Cholesky factor R, with reciprocals on the diagonal, and each other
    /// column c by R⁻ᵀc. `inverse` is multiplied by 1/det R, which is NaN if there is no factor.
    pub fn factor(self, values: &mut [f64], inverse: &mut LnProduct) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                if self.is_thin() {
                    self.factor_lanes::<1>(values)
                } else {
                    self.factor_lanes::<LANES>(values)
                }
                for k in 0..self.size {
                    inverse.multiply(&values[self.at(k, k)..][..self.members]);
                }
            },
        );
    }

    #[inline(always)]
    fn factor_lanes<const L: usize>(self, values: &mut [f64]) {
        let (values, _) = values[..self.len()].as_chunks_mut::<L>();
        let run = self.stride / L;
        let column_len = self.size * run;
        for column in 0..self.columns {
            let (done, rest) = values.split_at_mut(column * column_len);
            let own = &mut rest[..column_len];
            for row in 0..self.size.min(column + 1) {
                let (above, below) = own.split_at_mut(row * run);
                let entries = &mut below[..run];
                let factor = if row < column { &done[row * column_len..] } else { &*above };
                for l in 0..row {
                    let pairs = factor[l * run..][..run].iter().zip(&above[l * run..][..run]);
                    for (entry, (a, b)) in entries.iter_mut().zip(pairs) {
                        *entry = std::array::from_fn(|g| entry[g] - a[g] * b[g]);
                    }
                }
                if row < column {
                    for (entry, reciprocal) in entries.iter_mut().zip(&factor[row * run..]) {
                        *entry = std::array::from_fn(|g| entry[g] * reciprocal[g]);
                    }
                } else {
                    for entry in entries {
                        *entry = std::array::from_fn(|g| entry[g].sqrt().recip());
                    }
                }
            }
        }
    }

    /// Replaces each member's vector v by R⁻¹v. The vectors are laid out as a column is.
    pub fn solve(self, factored: &[f64], vectors: &mut [f64]) {
        for row in (0..self.size).rev() {
            let (above, below) = vectors.split_at_mut(row * self.stride);
            let solved = &mut below[..self.stride];
            for (entry, reciprocal) in solved.iter_mut().zip(&factored[self.at(row, row)..]) {
                *entry *= reciprocal;
            }
            for (l, earlier) in above.chunks_exact_mut(self.stride).enumerate() {
                let pairs = factored[self.at(l, row)..].iter().zip(&*solved);
                for (entry, (a, b)) in earlier.iter_mut().zip(pairs) {
                    *entry -= a * b;
                }
            }
        }
    }

    /// Hands `visit` the upper triangle of the cross-products of the columns beside the blocks, over
    /// all members: a row's index, and a multiple of its entries from the diagonal on. A row may come
    /// in several parts, which add up.
    pub fn each_product(
        self,
        values: &[f64],
        scratch: &mut Vec<f64>,
        mut visit: impl FnMut(usize, f64, &[f64]),
    ) {
        let length = self.column_len();
        let width = self.columns - self.size;
        let beside = &values[self.at(0, self.size)..self.len()];
        scratch.resize(width, 0.0);
        if self.is_thin() {
            for i in 0..length {
                for (entry, value) in scratch.iter_mut().zip(beside[i..].iter().step_by(length)) {
                    *entry = *value;
                }
                for a in 0..width {
                    visit(a, scratch[a], &scratch[a..]);
                }
            }
        } else if width >= MIN_TILED.0 && length >= MIN_TILED.1 {
            let rows = ArrayView2::from_shape((length, width).f(), beside);
            let products = cross_products(&rows.expect("the columns are whole"));
            for (a, row) in products.rows().into_iter().enumerate() {
                visit(a, 1.0, &row.as_slice().expect("a row is contiguous")[a..]);
            }
        } else {
            for a in 0..width {
                products_with_first(&beside[a * length..], length, &mut scratch[a..]);
                visit(a, 1.0, &scratch[a..]);
            }
        }
    }
}

/// The product of the first column with each. Their length is a multiple of the lanes.
fn products_with_first(columns: &[f64], length: usize, products: &mut [f64]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let (first, _) = columns[..length].as_chunks::<LANES>();
            for (k, product) in products.iter_mut().enumerate() {
                let (other, _) = columns[k * length..][..length].as_chunks::<LANES>();
                let mut sums = [0.0; LANES];
                for (a, b) in first.iter().zip(other) {
                    sums = std::array::from_fn(|g| sums[g] + a[g] * b[g]);
                }
                let halves: [f64; 4] = std::array::from_fn(|g| sums[g] + sums[g + 4]);
                *product = (halves[0] + halves[2]) + (halves[1] + halves[3]);
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use ndarray::{Array2, s};
    use proptest::prelude::*;

    use super::*;
    use crate::numerics::linalg::testing::{config, normal_matrix, triangle};

    proptest! {
        #![proptest_config(config())]
        #[test]
        fn agrees_with_each_member_alone(
            members in 1..40usize, size in 1..5usize, width in 1..16usize, seed in 0..1000u64,
        ) {
            let blocks = Blocks::new(members, size, size + width);
            let mut values = vec![0.0; blocks.len()];
            blocks.pad(&mut values);
            let mut ln_determinant = 0.0;
            let mut expected = Array2::zeros((width, width));
            let mut first_columns = Vec::new();
            for member in 0..members {
                let r = triangle(size, seed + member as u64);
                let solved = normal_matrix(size, width, seed + member as u64);
                let rows = r.t().dot(&ndarray::concatenate![ndarray::Axis(1), r, solved]);
                for ((row, column), entry) in rows.indexed_iter() {
                    values[blocks.at(row, column) + member] = *entry;
                }
                ln_determinant += r.diag().ln().sum();
                expected += &solved.t().dot(&solved);
                first_columns.push((r, solved.column(0).to_owned()));
            }

            let mut inverse = LnProduct::ONE;
            blocks.factor(&mut values, &mut inverse);
            assert_abs_diff_eq!(-inverse.value(), ln_determinant, epsilon = 1e-10);

            blocks.each_product(&values, &mut Vec::new(), |a, multiple, row| {
                expected.slice_mut(s![a, a..]).scaled_add(-multiple, &ndarray::aview1(row));
            });
            prop_assert!(expected.indexed_iter().all(|((a, b), left)| a > b || left.abs() < 1e-9));

            let mut vectors = blocks.column(&values, size).to_vec();
            blocks.solve(&values, &mut vectors);
            for (member, (r, column)) in first_columns.into_iter().enumerate() {
                let found: ndarray::Array1<f64> =
                    (0..size).map(|row| vectors[blocks.at(row, 0) + member]).collect();
                assert_abs_diff_eq!(r.dot(&found), column, epsilon = 1e-10);
            }
        }
    }
}
