//! The Cholesky factor of the effects' equations: sparse rows first, and then a dense corner.
//!
//! Terms come largest first, so the first is block-diagonal and nested ones never fill in. Once the
//! rows have filled, as those of a crossed factor do, all the rest go to the dense kernel.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::{Array1, Array2, s};

use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::subtract_multiple;

/// The most effects in the dense corner.
const MAX_ENTANGLED: usize = 12_000;

/// The upper triangle of a symmetric matrix over the effects and then some dense columns, or the
/// same with its sparse rows eliminated.
#[derive(Clone, Debug)]
pub(super) struct Entries {
    values: Vec<f64>,
    /// The sparse rows against the dense columns.
    beside: Array2<f64>,
    /// The other effects, and the dense columns.
    pub corner: Array2<f64>,
}

impl Entries {
    /// Adds to the dense columns' entries: against the effects from `start` on, and against each other.
    pub fn add_to_dense(&mut self, start: usize, beside: &Array2<f64>, dense: &Array2<f64>) {
        let sparse = self.beside.nrows();
        let first = self.corner.ncols() - dense.ncols();
        for (r, row) in (start..).zip(beside.rows()) {
            match r.checked_sub(sparse) {
                None => self.beside.row_mut(r).scaled_add(1.0, &row),
                Some(r) => self.corner.slice_mut(s![r, first..]).scaled_add(1.0, &row),
            }
        }
        self.corner.slice_mut(s![first.., first..]).scaled_add(1.0, dense);
    }
}

#[derive(Debug)]
pub(super) struct System {
    starts: Vec<usize>,
    /// Each sparse row's columns, rising from its own, with room for all that fills in.
    columns: Vec<u32>,
    pub entries: Entries,
}

impl System {
    /// `rows` are each effect's entries against itself and later ones; `beside` are those against
    /// the dense columns, and `dense` is theirs against each other.
    pub fn new(
        mut rows: Vec<Vec<(u32, f64)>>,
        beside: Array2<f64>,
        dense: &Array2<f64>,
    ) -> Result<Self> {
        let (mut starts, mut columns, mut values, effects) =
            (vec![0], Vec::new(), Vec::new(), rows.len());
        for r in 0..effects {
            let mut row = std::mem::take(&mut rows[r]);
            row.sort_unstable_by_key(|entry| entry.0);
            row.dedup_by(|next, kept| {
                next.0 == kept.0 && {
                    kept.1 += next.1;
                    true
                }
            });
            if row.len() >= 32.max((effects - r) / 8) {
                rows[r] = row;
                break;
            } else if let Some(&(parent, _)) = row.get(1) {
                rows[parent as usize].extend(row[1..].iter().map(|entry| (entry.0, 0.0)));
            }
            columns.extend(row.iter().map(|entry| entry.0));
            values.extend(row.iter().map(|entry| entry.1));
            starts.push(columns.len());
            check::allocation(columns.len(), 2)?;
        }
        let sparse = starts.len() - 1;
        let entangled = effects - sparse;
        check::at_most("effects that are entangled with each other", entangled, MAX_ENTANGLED)?;
        let mut corner = Array2::zeros((entangled + dense.nrows(), entangled + dense.nrows()));
        for (r, row) in rows[sparse..].iter().enumerate() {
            row.iter().for_each(|&(column, value)| corner[[r, column as usize - sparse]] += value);
        }
        corner.slice_mut(s![..entangled, entangled..]).assign(&beside.slice(s![sparse.., ..]));
        corner.slice_mut(s![entangled.., entangled..]).assign(dense);
        Ok(Self {
            starts,
            columns,
            entries: Entries {
                values,
                beside: linalg::row_major(&beside.slice(s![..sparse, ..])),
                corner,
            },
        })
    }

    pub fn sparse(&self) -> usize {
        self.starts.len() - 1
    }

    fn row(&self, r: usize) -> Range<usize> {
        self.starts[r]..self.starts[r + 1]
    }

    /// The numbers that one factor holds.
    pub fn size(&self) -> usize {
        self.entries.values.len() + self.entries.beside.len() + self.entries.corner.len()
    }

    /// The entries with a precision added to each level's block, for terms that follow each other,
    /// and with the sparse rows then eliminated; and ln det of their factor.
    pub fn eliminate(
        &self,
        mut entries: Entries,
        precisions: &[(usize, Array2<f64>)],
    ) -> (Entries, f64) {
        let sparse = self.sparse();
        let mut r = 0;
        let (width, side) = (entries.beside.ncols(), entries.corner.ncols());
        let Entries { values, beside, corner } = &mut entries;
        let (dense, cells) = (linalg::entries_mut(beside), linalg::entries_mut(corner));
        for (levels, precision) in precisions {
            let size = precision.nrows();
            for _ in 0..*levels {
                for (j, row) in linalg::entries(precision).chunks_exact(size).enumerate() {
                    let target = if r < sparse {
                        &mut values[self.starts[r]..]
                    } else {
                        &mut cells[(r - sparse) * (side + 1)..]
                    };
                    subtract_multiple(target, -1.0, &row[j..]);
                    r += 1;
                }
            }
        }
        // A logarithm for each row would cost more than the rest of a short row.
        let (mut ln_determinant, mut product) = (0.0, 1.0f64);
        for r in 0..sparse {
            let ((done, later), columns) =
                (values.split_at_mut(self.starts[r + 1]), &self.columns[self.row(r)]);
            let (row, (own, others)) =
                (&mut done[self.starts[r]..], dense[r * width..].split_at_mut(width));
            let (pivot, reciprocal) = (row[0].sqrt(), row[0].sqrt().recip());
            row.iter_mut().chain(own.iter_mut()).for_each(|entry| *entry *= reciprocal);
            product *= pivot;
            if !(1e-100..1e100).contains(&product) {
                (ln_determinant, product) = (ln_determinant + product.ln(), 1.0);
            }
            for a in 1..row.len() {
                let (c, multiple, rest) =
                    (columns[a] as usize, row[a], columns[a..].iter().zip(&row[a..]));
                if c < sparse {
                    let mut place = self.starts[c];
                    for (column, entry) in rest {
                        place += self.columns[place..]
                            .iter()
                            .take_while(|&other| other != column)
                            .count();
                        later[place - self.starts[r + 1]] -= multiple * entry;
                    }
                    subtract_multiple(&mut others[(c - r - 1) * width..][..width], multiple, own);
                } else {
                    let target = &mut cells[(c - sparse) * side..][..side];
                    rest.for_each(|(&column, entry)| {
                        target[column as usize - sparse] -= multiple * entry
                    });
                    subtract_multiple(&mut target[side - width..], multiple, own);
                }
            }
        }
        if sparse > 0 {
            corner
                .slice_mut(s![side - width.., side - width..])
                .scaled_add(-1.0, &linalg::cross_products(beside));
        }
        (entries, ln_determinant + product.ln())
    }

    /// All the unknowns, from those of the corner. The last dense column is the right-hand side.
    pub fn back_substitute(&self, eliminated: &Entries, of_corner: &[f64]) -> Array1<f64> {
        let (sparse, width) = (self.sparse(), eliminated.beside.ncols());
        let mut all = [&vec![0.0; sparse], of_corner].concat();
        for (r, beside) in linalg::entries(&eliminated.beside).chunks_exact(width).enumerate().rev()
        {
            let (columns, row) = (&self.columns[self.row(r)], &eliminated.values[self.row(r)]);
            let known: f64 = columns
                .iter()
                .zip(row)
                .skip(1)
                .map(|(&column, entry)| entry * all[column as usize])
                .sum();
            all[r] = (beside[width - 1]
                - known
                - linalg::dot(beside, &of_corner[of_corner.len() + 1 - width..]))
                / row[0];
        }
        all.into()
    }

    /// aᵀA⁻¹a for an a with these entries among the effects, and these in the dense columns.
    /// `inverse` is the corner's part of A⁻¹.
    pub fn variance(
        &self,
        eliminated: &Entries,
        inverse: &Array2<f64>,
        effects: &[(usize, f64)],
        dense: &[f64],
    ) -> f64 {
        let (mut open, mut dense, mut variance): (BTreeMap<usize, f64>, _, _) =
            (effects.iter().copied().collect(), dense.to_vec(), 0.0);
        while let Some((r, entry)) = open
            .first_entry()
            .filter(|first| *first.key() < self.sparse())
            .map(|first| first.remove_entry())
        {
            let (columns, row) = (&self.columns[self.row(r)], &eliminated.values[self.row(r)]);
            let whitened = entry / row[0];
            variance += whitened * whitened;
            columns.iter().zip(row).skip(1).for_each(|(&column, entry)| {
                *open.entry(column as usize).or_default() -= whitened * entry
            });
            subtract_multiple(
                &mut dense,
                whitened,
                &linalg::entries(&eliminated.beside)[r * eliminated.beside.ncols()..],
            );
        }
        let rest: Vec<(usize, f64)> = open
            .into_iter()
            .map(|(r, entry)| (r - self.sparse(), entry))
            .chain((inverse.nrows() - dense.len()..).zip(dense))
            .collect();
        let row_times = |i: usize| {
            rest.iter()
                .map(|&(j, entry)| linalg::entries(inverse)[i * inverse.ncols() + j] * entry)
                .sum::<f64>()
        };
        variance + rest.iter().map(|&(i, entry)| entry * row_times(i)).sum::<f64>()
    }
}
