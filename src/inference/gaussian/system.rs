//! The mixed-model equations (Henderson 1950), and their Cholesky factor.
//!
//! ```text
//! ⎡ ZᵀWZ + Λ   ZᵀWX   ZᵀWy ⎤
//! ⎢            XᵀWX   XᵀWy ⎥      Λ is each term's prior precision, times σ².
//! ⎣                   yᵀWy ⎦
//! ```
//!
//! Eliminating the effects and the smooths leaves the cross-products of x and y as the terms would
//! have them, on which the coefficients' prior then acts.

use std::sync::OnceLock;

use ndarray::{Array2, s};

use super::pattern::{CornerLevel, Front, Pattern};
use crate::inference::layout::Precision;
use crate::inference::summary::{LevelPairs, Products};
use crate::numerics::linalg::{self, Blocks, LnProduct};

/// The most effects in the dense corner.
const MAX_CORNER: usize = 6000;

/// This gives a ridge to a column of zeros too.
const LEAST_RIDGE: f64 = 1e-300;

/// The place of a product that is below the diagonal.
const NOWHERE: u32 = u32::MAX;

/// The shape of the equations of some grouped terms and of all the dense columns.
#[derive(Debug)]
pub(crate) struct System {
    pub(super) pattern: Pattern,
    pub terms: Vec<usize>,
    /// The number of dense columns, y among them.
    pub(super) width: usize,
    /// Where each of its terms' products goes in the equations, in the order of [`Self::sources`].
    places: OnceLock<Vec<u32>>,
}

/// The upper triangle of the matrix.
#[derive(Clone, Debug)]
pub(crate) struct Equations {
    fronts: Vec<f64>,
    /// The effects that are in no front, and the dense columns.
    corner: Array2<f64>,
}

impl Equations {
    /// The fronts' numbers come first, and then the corner's.
    #[inline]
    fn entry(&mut self, place: usize) -> &mut f64 {
        match place.checked_sub(self.fronts.len()) {
            None => &mut self.fronts[place],
            Some(own) => &mut linalg::entries_mut(&mut self.corner)[own],
        }
    }
}

/// The rows of the factor that belong to the effects and the smooths, and what they leave.
#[derive(Clone, Debug)]
pub(crate) struct Eliminated {
    pub(super) fronts: Vec<f64>,
    /// A row for each of the corner's effects and each smooth column, across the whole corner.
    pub(super) corner: Array2<f64>,
    /// The upper triangle of the cross-products of x and y.
    pub left: Array2<f64>,
    /// ln det of those rows' triangle, and of the root of the terms' covariance.
    pub ln_determinant: f64,
}

impl System {
    /// `None` if the terms are crossed too densely to be factored together.
    pub fn new(products: &Products, terms: Vec<usize>) -> Option<Self> {
        let width = products.width();
        let pattern = Pattern::new(products, &terms, width)?;
        if pattern.effects - pattern.sparse > MAX_CORNER {
            return None;
        }
        Some(Self { pattern, terms, width, places: OnceLock::new() })
    }

    pub fn corner_effects(&self) -> usize {
        self.pattern.effects - self.pattern.sparse
    }

    fn side(&self) -> usize {
        self.corner_effects() + self.width
    }

    /// The numbers that one factor holds.
    pub fn size(&self) -> usize {
        self.pattern.len() + self.side().pow(2)
    }

    /// About how many nanoseconds one factor takes. It is a count of operations, so that a choice
    /// made by it is the same in every run.
    pub fn cost(&self) -> f64 {
        const A_CALL: f64 = 2000.0;
        const A_FRONT: f64 = 150.0;
        const AN_ENTRY: f64 = 0.5;
        const A_PRODUCT_IN_TILES: f64 = 0.05;
        const A_PRODUCT_ALONE: f64 = 0.5;
        let of_front = |front: &Front| {
            let Blocks { members, size, columns, .. } = front.blocks;
            let pairs = 0.5 * (columns * columns) as f64;
            let entries = AN_ENTRY * (front.blocks.len() * size) as f64;
            A_FRONT
                + entries
                + pairs * (A_PRODUCT_ALONE + A_PRODUCT_IN_TILES * (members * size) as f64)
        };
        let side = self.side() as f64;
        let of_corner = side * side * (3.0 * AN_ENTRY + A_PRODUCT_IN_TILES * side / 6.0);
        A_CALL + self.pattern.fronts.iter().map(of_front).sum::<f64>() + of_corner
    }

    pub(super) fn position(&self, term: usize, level: usize) -> usize {
        self.pattern.positions[term][level] as usize
    }

    pub fn load(&self, products: &Products) -> Equations {
        let mut equations = Equations {
            fronts: vec![0.0; self.pattern.len()],
            corner: Array2::zeros((self.side(), self.side())),
        };
        for front in &self.pattern.fronts {
            front.blocks.pad(&mut equations.fronts[front.start..]);
        }
        let mut places = &self.places.get_or_init(|| self.places_of(products))[..];
        for values in self.sources(products) {
            let (own, later) = places.split_at(values.len());
            for (&place, &value) in own.iter().zip(values) {
                if place != NOWHERE {
                    *equations.entry(place as usize) += value;
                }
            }
            places = later;
        }
        self.dense_of(&mut equations).assign(&products.dense);
        equations
    }

    fn own_cells<'a>(&self, products: &'a Products) -> impl Iterator<Item = &'a LevelPairs> {
        products
            .cells
            .iter()
            .filter(|cells| cells.terms.iter().all(|term| self.terms.contains(term)))
    }

    /// Each term's products, and then those of each two.
    fn sources<'a>(&self, products: &'a Products) -> impl Iterator<Item = &'a [f64]> {
        let of_terms = self.terms.iter().map(|&term| linalg::entries(&products.grouped[term]));
        of_terms.chain(self.own_cells(products).map(|cells| &cells.values[..]))
    }

    fn places_of(&self, products: &Products) -> Vec<u32> {
        let place = |row: usize, column: usize| self.place(row.min(column), row.max(column)) as u32;
        let mut places = Vec::with_capacity(self.sources(products).map(<[f64]>::len).sum());
        for &term in &self.terms {
            let size = products.size(term);
            for k in 0..products.grouped[term].nrows() {
                let first = self.position(term, k / size);
                let row = first + k % size;
                for own in first..first + size {
                    places.push(if own < row { NOWHERE } else { place(row, own) });
                }
                for dense in 0..self.width {
                    places.push(place(row, self.pattern.effects + dense));
                }
            }
        }
        for cells in self.own_cells(products) {
            let [rows, columns] = cells.sizes;
            for (levels, _) in cells.iter() {
                let first = self.position(cells.terms[0], levels[0]);
                let second = self.position(cells.terms[1], levels[1]);
                for row in first..first + rows {
                    places.extend((second..second + columns).map(|column| place(row, column)));
                }
            }
        }
        places
    }

    /// Where an entry on or above the diagonal is. The dense columns follow the last effect.
    fn place(&self, row: usize, column: usize) -> usize {
        let Pattern { sparse, effects, .. } = self.pattern;
        let Some(front_row) = self.pattern.front_row(row) else {
            return self.pattern.len() + (row - sparse) * self.side() + column - sparse;
        };
        front_row.at(match column.checked_sub(effects) {
            Some(dense) => front_row.first_dense() + dense,
            None => front_row.column_of(column),
        })
    }

    /// The dense columns' products with each other.
    pub fn dense_of<'a>(&self, equations: &'a mut Equations) -> ndarray::ArrayViewMut2<'a, f64> {
        let first = self.corner_effects();
        equations.corner.slice_mut(s![first.., first..])
    }

    /// Adds to one effect's products with the last dense columns.
    pub fn add_beside(&self, equations: &mut Equations, effect: EffectAt, values: &[f64]) {
        let from = self.pattern.effects + self.width - values.len();
        for (column, value) in (from..).zip(values) {
            *equations.entry(self.place(self.position_of(effect), column)) += value;
        }
    }

    pub fn add_to_diagonal(&self, equations: &mut Equations, effect: EffectAt, value: f64) {
        let position = self.position_of(effect);
        *equations.entry(self.place(position, position)) += value;
    }

    pub(super) fn position_of(&self, effect: EffectAt) -> usize {
        self.position(effect.term, effect.level) + effect.column
    }

    /// Adds each term's precision, where it has one, and eliminates all but the last few columns.
    /// `smooths` has a precision for each column before those. `None` if rounding leaves no factor.
    pub fn eliminate(
        &self,
        equations: Equations,
        grouped: &[Option<Precision>],
        smooths: &[f64],
    ) -> Option<Eliminated> {
        let Equations { mut fronts, mut corner } = equations;
        let mut inverse = LnProduct::ONE;
        let mut scratch = Vec::new();
        for front in &self.pattern.fronts {
            let end = front.start + front.blocks.len();
            let (own, later) = fronts[front.start..].split_at_mut(front.blocks.len());
            if let Some(precision) = &grouped[front.term] {
                front.blocks.add(own, &precision.matrix);
            }
            front.blocks.factor(own, &mut inverse);
            front.blocks.each_product(own, &mut scratch, |a, multiple, row| {
                self.subtract_row(front, a, multiple, row, (later, end), &mut corner);
            });
        }

        for &CornerLevel { term, position } in &self.pattern.corner_levels {
            let Some(Precision { matrix, .. }) = &grouped[term] else { continue };
            let size = matrix.len().isqrt();
            let first = position - self.pattern.sparse;
            for (k, entry) in matrix.iter().enumerate() {
                corner[[first + k / size, first + k % size]] += entry;
            }
        }
        for (k, precision) in (self.corner_effects()..).zip(smooths) {
            corner[[k, k]] += precision;
        }
        let (corner, left) = eliminate_rows(corner, self.corner_effects() + smooths.len())?;

        let mut ln_determinant = corner.diag().ln().sum() - inverse.value();
        ln_determinant -= 0.5 * smooths.iter().map(|precision| precision.ln()).sum::<f64>();
        for &term in &self.terms {
            let levels = self.pattern.positions[term].len() as f64;
            ln_determinant += grouped[term].as_ref().map_or(0.0, |each| levels * each.ln_root);
        }
        ln_determinant.is_finite().then_some(Eliminated { fronts, corner, left, ln_determinant })
    }

    /// Takes a multiple of one row of a front's products from the entries that they belong to.
    /// `later` has the fronts' numbers from this offset on.
    #[inline]
    fn subtract_row(
        &self,
        front: &Front,
        a: usize,
        multiple: f64,
        row: &[f64],
        (later, offset): (&mut [f64], usize),
        corner: &mut Array2<f64>,
    ) {
        let side = self.side();
        let corner = linalg::entries_mut(corner);
        let Some(&link) = front.links.get(a) else {
            let diagonal = self.corner_effects() + a - front.links.len();
            return linalg::subtract_multiple(&mut corner[diagonal * (side + 1)..], multiple, row);
        };
        let Some(own) = (link as usize).checked_sub(self.pattern.sparse) else {
            // Each earlier row has one target more than the next.
            let earlier = a * row.len() + a * (a + 1) / 2;
            for (&target, entry) in front.targets[earlier..].iter().zip(row) {
                later[target as usize - offset] -= multiple * entry;
            }
            return;
        };
        let target = &mut corner[own * side..][..side];
        let (linked, dense) = row.split_at(front.links.len() - a);
        for (&other, entry) in front.links[a..].iter().zip(linked) {
            target[other as usize - self.pattern.sparse] -= multiple * entry;
        }
        linalg::subtract_multiple(&mut target[self.corner_effects()..], multiple, dense);
    }
}

/// One column of one level of a grouped term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EffectAt {
    pub term: usize,
    pub level: usize,
    pub column: usize,
}

/// The first rows of a matrix's Cholesky factor, and what they leave of the rest.
fn eliminate_rows(mut matrix: Array2<f64>, rows: usize) -> Option<(Array2<f64>, Array2<f64>)> {
    if rows == 0 {
        return Some((Array2::zeros((0, matrix.ncols())), matrix));
    }
    // The rest may be singular until it has its prior, so a ridge of its own size takes it through.
    let ridge = matrix.diag().slice(s![rows..]).abs() + LEAST_RIDGE;
    matrix.diag_mut().slice_mut(s![rows..]).scaled_add(1.0, &ridge);
    let r = linalg::cholesky(matrix)?;
    let last = r.slice(s![rows.., rows..]);
    let mut left = linalg::row_major(&last.t().dot(&last));
    left.diag_mut().scaled_add(-1.0, &ridge);
    Some((r.slice_move(s![..rows, ..]), left))
}
