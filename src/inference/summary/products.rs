//! The cross-products of the terms' columns and the dense ones, group by group.
//!
//! They are the blocks ZᵀWZ and ZᵀW[X y] of the mixed-model equations. Two terms' block has an entry
//! only for each pair of levels that share a row, which is called a cell.

use std::sync::Arc;

use foldhash::HashMap;
use ndarray::{Array2, Axis, aview_mut1, aview1};

use crate::error::{Result, check};
use crate::numerics::linalg;

#[derive(Clone, Debug)]
pub(crate) struct Products {
    /// For each grouped term, a row for each level's each column: against the term's own columns, and
    /// then the dense ones.
    pub grouped: Vec<Array2<f64>>,
    /// One for each two grouped terms. Under correlated errors, a term whose levels they link has one
    /// with itself after those, in which the lower level is the first.
    pub cells: Vec<LevelPairs>,
    pub dense: Array2<f64>,
}

/// The pairs of two terms' levels that share a row.
#[derive(Clone, Debug)]
pub(crate) struct LevelPairs {
    pub terms: [usize; 2],
    pub sizes: [usize; 2],
    pub levels: Vec<[u32; 2]>,
    /// For each pair, the first term's columns against the second's, row by row.
    pub values: Vec<f64>,
    numbers: Arc<HashMap<[u32; 2], u32>>,
}

/// Rows as they are added to [`Products`].
#[derive(Clone, Debug)]
pub(crate) struct Coded {
    /// For each grouped term: each row's level, and its columns, row-major.
    pub levels: Vec<Vec<u32>>,
    pub columns: Vec<Array2<f64>>,
    /// For each two: each row's cell.
    pub cells: Vec<Vec<u32>>,
}

impl LevelPairs {
    fn empty(terms: [usize; 2], sizes: [usize; 2]) -> Self {
        Self { terms, sizes, levels: Vec::new(), values: Vec::new(), numbers: Arc::default() }
    }

    pub fn area(&self) -> usize {
        self.sizes[0] * self.sizes[1]
    }

    /// Each pair's levels and products.
    pub fn iter(&self) -> impl Iterator<Item = ([usize; 2], &[f64])> {
        let levels = self.levels.iter().map(|pair| pair.map(|level| level as usize));
        levels.zip(self.values.chunks_exact(self.area()))
    }

    /// The number of a pair, which is added if it is new.
    pub fn number(&mut self, levels: [u32; 2]) -> u32 {
        let area = self.area();
        *Arc::make_mut(&mut self.numbers).entry(levels).or_insert_with(|| {
            self.levels.push(levels);
            self.values.resize(self.levels.len() * area, 0.0);
            self.levels.len() as u32 - 1
        })
    }
}

impl Products {
    /// For grouped terms of these sizes, with no levels yet.
    pub fn empty(sizes: &[usize], dense: Array2<f64>) -> Self {
        let mut cells = Vec::new();
        for second in 0..sizes.len() {
            let empty = |first| LevelPairs::empty([first, second], [sizes[first], sizes[second]]);
            cells.extend((0..second).map(empty));
        }
        let grouped = sizes.iter().map(|size| Array2::zeros((0, size + dense.ncols()))).collect();
        Self { grouped, cells, dense }
    }

    /// The number of dense columns, y among them.
    pub fn width(&self) -> usize {
        self.dense.ncols()
    }

    pub fn size(&self, term: usize) -> usize {
        self.grouped[term].ncols() - self.width()
    }

    pub fn levels(&self, term: usize) -> usize {
        self.grouped[term].nrows() / self.size(term)
    }

    /// The rows of one level, end to end.
    pub fn of_level(&self, term: usize, level: usize) -> &[f64] {
        let length = self.size(term) * self.grouped[term].ncols();
        &linalg::entries(&self.grouped[term])[level * length..][..length]
    }

    /// Which cells are those of two terms, or of one with itself. They are added if there are none.
    pub fn cells_of(&mut self, terms: [usize; 2]) -> usize {
        self.cells.iter().position(|cells| cells.terms == terms).unwrap_or_else(|| {
            self.cells.push(LevelPairs::empty(terms, terms.map(|term| self.size(term))));
            self.cells.len() - 1
        })
    }

    pub fn zeroed(&self) -> Self {
        let mut zeroed = self.clone();
        zeroed.clear();
        zeroed
    }

    pub fn clear(&mut self) {
        for products in self.grouped.iter_mut() {
            products.fill(0.0);
        }
        for cells in self.cells.iter_mut() {
            cells.values.fill(0.0);
        }
        self.dense.fill(0.0);
    }

    /// Goes this share of the way to the products of the same rows at other weights.
    pub fn move_towards(&mut self, other: &Self, share: f64) {
        let step = |own: &mut f64, other: &f64| *own += share * (other - *own);
        for (own, other) in self.grouped.iter_mut().zip(&other.grouped) {
            own.zip_mut_with(other, step);
        }
        for (own, other) in self.cells.iter_mut().zip(&other.cells) {
            aview_mut1(&mut own.values).zip_mut_with(&aview1(&other.values), step);
        }
        self.dense.zip_mut_with(&other.dense, step);
    }

    pub fn grow(&mut self, term: usize, levels: usize) -> Result<()> {
        let rows = levels * self.size(term);
        let products = &mut self.grouped[term];
        check::allocation(rows, products.ncols())?;
        let more = Array2::zeros((rows - products.nrows(), products.ncols()));
        products.append(Axis(0), more.view()).expect("the widths agree");
        Ok(())
    }

    /// Each row's cell in each two terms, from its level in each.
    pub fn number_cells(&mut self, levels: &[Vec<u32>]) -> Result<Vec<Vec<u32>>> {
        let number = |cells: &mut LevelPairs| {
            let pairs = levels[cells.terms[0]].iter().zip(&levels[cells.terms[1]]);
            let numbers = pairs.map(|(&first, &second)| cells.number([first, second])).collect();
            check::allocation(cells.levels.len(), cells.area())?;
            Ok(numbers)
        };
        self.cells.iter_mut().map(number).collect()
    }

    /// Adds rows to all but the dense products. `dense` is row-major.
    pub fn add_groups(&mut self, coded: &Coded, dense: &Array2<f64>, weights: &[f64]) {
        for (t, products) in self.grouped.iter_mut().enumerate() {
            let z = &coded.columns[t];
            let entries = linalg::entries_mut(products);
            linalg::add_outer_products(entries, &coded.levels[t], weights, z, &[z, dense]);
        }
        for (cells, numbers) in self.cells.iter_mut().zip(&coded.cells) {
            let [first, second] = cells.terms.map(|t| &coded.columns[t]);
            linalg::add_outer_products(&mut cells.values, numbers, weights, first, &[second]);
        }
    }

    /// The products of one term's columns with what some others' effects add to the rows.
    /// `effects` gives a term's effects, or nothing for one that is not among those.
    pub fn crossed<'a>(
        &self,
        term: usize,
        effects: impl Fn(usize) -> Option<&'a [f64]>,
    ) -> Vec<f64> {
        let mut sums = vec![0.0; self.grouped[term].nrows()];
        for cells in &self.cells {
            let Some(own) = cells.terms.iter().position(|&t| t == term) else { continue };
            let Some(others) = effects(cells.terms[1 - own]) else { continue };
            let [rows, columns] = cells.sizes;
            for ([first, second], values) in cells.iter() {
                for (i, row) in values.chunks_exact(columns).enumerate() {
                    if own == 0 {
                        sums[first * rows + i] += linalg::dot(row, &others[second * columns..]);
                    } else {
                        let target = &mut sums[second * columns..];
                        linalg::subtract_multiple(target, -others[first * rows + i], row);
                    }
                }
            }
        }
        sums
    }

    /// The products of the dense columns with what one term's effects add to the rows.
    pub fn dense_with(&self, term: usize, effects: &[f64]) -> Vec<f64> {
        let size = self.size(term);
        let mut sums = vec![0.0; self.width()];
        for (k, effect) in effects.iter().enumerate() {
            let with_dense = &linalg::row(&self.grouped[term], k)[size..];
            linalg::subtract_multiple(&mut sums, -effect, with_dense);
        }
        sums
    }

    /// The sum of squares of what those add, and of their prior's misses given its precision.
    pub fn own_square(&self, term: usize, effects: &[f64], precision: Option<&[f64]>) -> f64 {
        let size = self.size(term);
        let of_effect = |(k, effect): (usize, &f64)| {
            let own = &effects[k - k % size..][..size];
            let of_prior =
                precision.map_or(0.0, |matrix| linalg::dot(own, &matrix[k % size * size..]));
            effect * (linalg::dot(own, linalg::row(&self.grouped[term], k)) + of_prior)
        };
        effects.iter().enumerate().map(of_effect).sum()
    }

    /// The same products after each grouped term's columns z become z·T.
    pub fn transform_groups(&mut self, maps: &[&Array2<f64>]) {
        for (products, map) in self.grouped.iter_mut().zip(maps) {
            let width = products.ncols();
            for level in linalg::entries_mut(products).chunks_exact_mut(map.nrows() * width) {
                transform(level, width, map, map);
            }
        }
        for cells in &mut self.cells {
            let [first, second] = cells.terms.map(|t| maps[t]);
            let area = cells.area();
            for cell in cells.values.chunks_exact_mut(area) {
                transform(cell, cells.sizes[1], first, second);
            }
        }
    }
}

/// A ← LᵀA, and then its first columns ← those times R. Both L and R are upper triangular.
fn transform(rows: &mut [f64], width: usize, left: &Array2<f64>, right: &Array2<f64>) {
    for i in (0..left.nrows()).rev() {
        let (earlier, rest) = rows.split_at_mut(i * width);
        let row = &mut rest[..width];
        for entry in row.iter_mut() {
            *entry *= left[[i, i]];
        }
        for (l, earlier) in earlier.chunks_exact(width).enumerate() {
            linalg::subtract_multiple(row, -left[[l, i]], earlier);
        }
        for j in (0..right.nrows()).rev() {
            row[j] = (0..=j).map(|l| row[l] * right[[l, j]]).sum();
        }
    }
}
