//! The grouped terms' cross-products under correlated errors.
//!
//! A term whose level changes within a unit gets products between two of its own levels.

use ndarray::Array2;

use super::links::{Link, Links};
use crate::error::{Result, check};
use crate::inference::summary::{Coded, Products};
use crate::numerics::linalg;

#[derive(Clone, Debug)]
pub(super) struct GroupedRows {
    coded: Coded,
    /// The products of the terms' columns with each other.
    blocks: Vec<Block>,
}

/// Those of two terms, or of one with itself.
#[derive(Clone, Debug)]
struct Block {
    terms: [usize; 2],
    /// Which of the products' cells it adds to. Without any it adds to each level's own.
    cells: Option<usize>,
    parts: Vec<Part>,
}

/// One entry of Σ⁻¹, times one row's columns of the first term and another's of the second.
#[derive(Clone, Copy, Debug)]
struct Part {
    link: u32,
    rows: [u32; 2],
    /// The level or the cell that it adds to.
    target: u32,
}

impl GroupedRows {
    /// It adds to `products` the cells that it needs.
    pub fn new(coded: Coded, links: &Links, products: &mut Products) -> Result<Self> {
        // Each link both ways round.
        let mut parts = Vec::new();
        links.each(|Link { number, row, other }| {
            let link = number as u32;
            parts.push(Part { link, rows: [row as u32, other as u32], target: 0 });
            if other < row {
                parts.push(Part { link, rows: [other as u32, row as u32], target: 0 });
            }
        });
        check::allocation(parts.len(), coded.levels.len().pow(2))?;

        let mut blocks = Vec::new();
        for second in 0..coded.levels.len() {
            for first in 0..=second {
                blocks.extend(blocks_of([first, second], &parts, &coded, products)?);
            }
        }
        Ok(Self { coded, blocks })
    }

    /// `precisions` are the links', and `weighted` is Σ⁻¹ times the dense columns.
    pub fn add_to(&self, products: &mut Products, precisions: &[f64], weighted: &Array2<f64>) {
        for (term, sums) in products.grouped.iter_mut().enumerate() {
            let z = &self.coded.columns[term];
            let width = sums.ncols();
            let beside = &mut linalg::entries_mut(sums)[z.ncols()..];
            for (row, &level) in self.coded.levels[term].iter().enumerate() {
                let target = &mut beside[level as usize * z.ncols() * width..];
                add_outer(target, width, 1.0, linalg::row(z, row), linalg::row(weighted, row));
            }
        }
        for Block { terms, cells, parts } in &self.blocks {
            let [first, second] = terms.map(|term| &self.coded.columns[term]);
            let (width, sums) = match cells {
                Some(cells) => (second.ncols(), &mut products.cells[*cells].values[..]),
                None => {
                    let sums = &mut products.grouped[terms[0]];
                    (sums.ncols(), linalg::entries_mut(sums))
                }
            };
            for &Part { link, rows, target } in parts {
                add_outer(
                    &mut sums[target as usize * first.ncols() * width..],
                    width,
                    precisions[link as usize],
                    linalg::row(first, rows[0] as usize),
                    linalg::row(second, rows[1] as usize),
                );
            }
        }
    }

    /// In nanoseconds.
    pub fn cost(&self, dense_entries: usize) -> f64 {
        const A_PART: f64 = 6.0;
        const AN_ENTRY: f64 = 2.0;
        let parts: usize = self.blocks.iter().map(|block| block.parts.len()).sum();
        A_PART * parts as f64 + AN_ENTRY * dense_entries as f64
    }
}

/// Sorts the parts of two terms' products by where they go.
fn blocks_of(
    terms: [usize; 2],
    parts: &[Part],
    coded: &Coded,
    products: &mut Products,
) -> Result<Vec<Block>> {
    let mut within = Block { terms, cells: None, parts: Vec::new() };
    let mut between = Block { terms, cells: None, parts: Vec::new() };
    for &part in parts {
        let levels = [0, 1].map(|side| coded.levels[terms[side]][part.rows[side] as usize]);
        if terms[0] != terms[1] || levels[0] < levels[1] {
            let cells = *between.cells.get_or_insert_with(|| products.cells_of(terms));
            between.parts.push(Part { target: products.cells[cells].number(levels), ..part });
            check::allocation(products.cells[cells].values.len(), 1)?;
        } else if levels[0] == levels[1] {
            within.parts.push(Part { target: levels[0], ..part });
        }
    }
    Ok([within, between].into_iter().filter(|block| !block.parts.is_empty()).collect())
}

/// Adds weight·left·rightᵀ to a matrix whose rows are `width` apart.
#[inline]
fn add_outer(matrix: &mut [f64], width: usize, weight: f64, left: &[f64], right: &[f64]) {
    for (i, entry) in left.iter().enumerate() {
        linalg::subtract_multiple(&mut matrix[i * width..][..right.len()], -weight * entry, right);
    }
}
