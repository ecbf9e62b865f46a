//! Rows that each belong to a numbered group: their sums by group, and their products with a group's
//! vector.

use ndarray::Array2;

use super::vector::{dot, entries, subtract_multiple};

/// Adds weight·left·[right…]ᵀ of each row to the matrix with its number. `sums` holds those matrices
/// end to end, and all are row-major.
pub(crate) fn add_outer_products(
    sums: &mut [f64],
    numbers: &[u32],
    weights: &[f64],
    left: &Array2<f64>,
    right: &[&Array2<f64>],
) {
    let width: usize = right.iter().map(|part| part.ncols()).sum();
    let mut start = 0;
    for part in right {
        let rows = OuterProducts { numbers, weights, left, right: part, width };
        // A short row of known length is a few instructions, where a loop would be mostly overhead.
        let add = match part.ncols() {
            1 => OuterProducts::add::<1>,
            2 => OuterProducts::add::<2>,
            3 => OuterProducts::add::<3>,
            4 => OuterProducts::add::<4>,
            _ => OuterProducts::add_long,
        };
        add(&rows, sums.get_mut(start..).unwrap_or_default());
        start += part.ncols();
    }
}

struct OuterProducts<'a> {
    numbers: &'a [u32],
    weights: &'a [f64],
    left: &'a Array2<f64>,
    right: &'a Array2<f64>,
    /// The distance between the rows of a sum.
    width: usize,
}

impl OuterProducts<'_> {
    /// For right rows of this length. A group's rows are often together, so their sum is kept in
    /// registers until the group changes.
    fn add<const LENGTH: usize>(&self, sums: &mut [f64]) {
        let size = self.left.ncols();
        let (rights, _) = entries(self.right).as_chunks::<LENGTH>();
        let Some(&first) = self.numbers.first() else { return };
        for i in 0..size {
            let mut store = |number: u32, sum: [f64; LENGTH]| {
                subtract_multiple(
                    &mut sums[(number as usize * size + i) * self.width..][..LENGTH],
                    -1.0,
                    &sum,
                );
            };
            let rows = entries(self.left).chunks_exact(size).zip(rights);
            let mut open = first;
            let mut sum = [0.0; LENGTH];
            for ((&number, weight), (left, right)) in
                self.numbers.iter().zip(self.weights).zip(rows)
            {
                if number != open {
                    store(open, sum);
                    open = number;
                    sum = [0.0; LENGTH];
                }
                let multiple = weight * left[i];
                sum = std::array::from_fn(|j| sum[j] + multiple * right[j]);
            }
            store(open, sum);
        }
    }

    fn add_long(&self, sums: &mut [f64]) {
        let length = self.right.ncols();
        let size = self.left.ncols();
        let rows =
            entries(self.left).chunks_exact(size).zip(entries(self.right).chunks_exact(length));
        for ((&number, weight), (left, right)) in self.numbers.iter().zip(self.weights).zip(rows) {
            for (i, entry) in left.iter().enumerate() {
                let target = &mut sums[(number as usize * size + i) * self.width..][..length];
                subtract_multiple(target, -weight * entry, right);
            }
        }
    }
}

/// Takes from each target its row times the vector with its number. `vectors` holds those end to end.
pub(crate) fn subtract_gathered(
    targets: &mut [f64],
    numbers: &[u32],
    rows: &Array2<f64>,
    vectors: &[f64],
) {
    let subtract = match rows.ncols() {
        1 => subtract_gathered_of::<1>,
        2 => subtract_gathered_of::<2>,
        _ => subtract_gathered_of::<0>,
    };
    subtract(targets, numbers, rows, vectors);
}

fn subtract_gathered_of<const LENGTH: usize>(
    targets: &mut [f64],
    numbers: &[u32],
    rows: &Array2<f64>,
    vectors: &[f64],
) {
    let length = if LENGTH == 0 { rows.ncols() } else { LENGTH };
    for ((target, &number), row) in
        targets.iter_mut().zip(numbers).zip(entries(rows).chunks_exact(length))
    {
        *target -= dot(row, &vectors[number as usize * length..][..length]);
    }
}
