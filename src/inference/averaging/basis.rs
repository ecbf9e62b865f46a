//! An orthonormal basis of a model's columns, known through their cross-products alone.
//!
//! With G the cross-products of the model's k unit columns, it is held as a k × k matrix T for which
//! TᵀT = G⁻¹. A column that has the products g with them has the coordinates Tg. The inner products of
//! coordinates give the entries of the swept matrix (Goodnight 1979), and so what any few changes
//! would leave of y. Trying a change and making it both cost O(k²), however many candidates there are.

use ndarray::Array2;

use crate::numerics::linalg::{self, subtract_multiple};

/// Cross-products square the condition number, so they are not trusted past this variance inflation.
const MAX_INFLATION: f64 = 1e8;

/// Past the reciprocal of this in earlier inflation, a pivot has to be larger in proportion, so that it
/// keeps four digits above the rounding that the changes have left.
const PIVOT_MARGIN: f64 = 1e-4;

/// The rounding error of a share, for each unit of inflation.
const ROUNDING: f64 = 8.0 * f64::EPSILON;

/// Coordinates are padded with zeros to whole groups of this many, which the processor takes at once.
const LANES: usize = 8;
type Group = [f64; LANES];

pub(super) struct ModelBasis<'a> {
    /// Those of all the columns, and last of y.
    products: &'a Array2<f64>,
    /// Their diagonal, which in a large matrix is slow to reach.
    squares: &'a [f64],
    /// The model's columns, and the row of the products for each.
    chosen: Vec<usize>,
    rows: Vec<&'a [f64]>,
    /// Each column's place among the chosen.
    places: Vec<Option<u32>>,
    /// T, column by column. The square of a column's norm is its variance inflation.
    root: Vec<Vec<Group>>,
    /// The coordinates of y.
    outcome: Vec<Group>,
    /// The largest inflation since the start, to which the rounding error is proportional.
    inflation: f64,
    /// Working space for the coordinates of the columns of a change, and for their elimination.
    coordinates: Vec<Group>,
    weights: Vec<f64>,
    block: Vec<f64>,
}

#[inline(always)]
fn inner(a: &[Group], b: &[Group]) -> f64 {
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    (halves[0] + halves[2]) + (halves[1] + halves[3])
}

#[inline(always)]
fn add_multiple(target: &mut [Group], multiple: f64, source: &[Group]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target = std::array::from_fn(|lane| target[lane] + multiple * source[lane]);
    }
}

impl<'a> ModelBasis<'a> {
    /// `None` if the columns are too close to collinear.
    pub fn new(products: &'a Array2<f64>, squares: &'a [f64], columns: &[usize]) -> Option<Self> {
        let mut basis = Self {
            products,
            squares,
            chosen: Vec::new(),
            rows: Vec::new(),
            places: vec![None; products.nrows()],
            root: Vec::new(),
            outcome: Vec::new(),
            inflation: 1.0,
            coordinates: Vec::new(),
            weights: Vec::new(),
            block: Vec::new(),
        };
        for &j in columns {
            basis.unexplained_after(&[j])?;
            basis.add(j);
        }
        Some(basis)
    }

    /// Whether a column with this share of its square left is surely not collinear.
    fn is_clear(&self, pivot: f64) -> bool {
        self.inflation < MAX_INFLATION
            && pivot * MAX_INFLATION > 1f64.max(PIVOT_MARGIN * self.inflation)
    }

    /// Writes each column's coordinates in turn. For a chosen one they are its column of T.
    #[inline(always)]
    fn find_coordinates(&mut self, columns: &[usize]) {
        self.coordinates.clear();
        for &j in columns {
            if let Some(place) = self.places[j] {
                self.coordinates.extend_from_slice(&self.root[place as usize]);
                continue;
            }
            // The chosen columns' rows are the ones that stay in the cache.
            self.weights.clear();
            self.weights.extend(self.rows.iter().map(|row| row[j]));
            for group in 0..self.outcome.len() {
                let mut sum = [0.0; LANES];
                for (weight, column) in self.weights.iter().zip(&self.root) {
                    let entries = column[group];
                    sum = std::array::from_fn(|lane| sum[lane] + weight * entries[lane]);
                }
                self.coordinates.push(sum);
            }
        }
    }

    /// An entry of the swept matrix, from its two columns' coordinates.
    #[inline(always)]
    fn entry(&self, [i, j]: [usize; 2], of_i: &[Group], of_j: &[Group]) -> f64 {
        let shared = inner(of_i, of_j);
        match (self.places[i], self.places[j]) {
            (Some(_), Some(_)) => -shared,
            (None, None) if i == j => self.squares[i] - shared,
            (None, None) => linalg::row(self.products, i)[j] - shared,
            _ => shared,
        }
    }

    fn y(&self) -> usize {
        self.products.nrows() - 1
    }

    /// The share of y that would be left with these columns flipped, those that leave first; and the
    /// size of its rounding error. `None` if that may be too large to estimate.
    pub fn unexplained_after(&mut self, columns: &[usize]) -> Option<(f64, f64)> {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                self.find_coordinates(columns);
                let mut block = std::mem::take(&mut self.block);
                block.resize(columns.len() * (columns.len() + 1), 0.0);
                let found = self.eliminate(columns, &mut block);
                self.block = block;
                found
            },
        )
    }

    /// Gaussian elimination in the block of these columns, with y's entries beside it.
    #[inline(always)]
    fn eliminate(&self, columns: &[usize], block: &mut [f64]) -> Option<(f64, f64)> {
        let count = columns.len();
        let length = self.outcome.len();
        let of = |a: usize| &self.coordinates[a * length..][..length];
        let mut inflation = self.inflation;
        let mut unexplained = self.entry([self.y(); 2], &self.outcome, &self.outcome);
        for (a, &i) in columns.iter().enumerate() {
            let (done, rest) = block.split_at_mut(a * (count + 1));
            let row = &mut rest[..=count];
            for b in a..count {
                row[b] = self.entry([i, columns[b]], of(a), of(b));
            }
            row[count] = self.entry([self.y(), i], &self.outcome, of(a));
            for (b, earlier) in done.chunks_exact(count + 1).enumerate() {
                subtract_multiple(&mut row[a..], earlier[a] / earlier[b], &earlier[a..]);
            }
            let pivot = row[a];
            if !self.is_clear(if self.places[i].is_some() { -pivot } else { pivot }) {
                return None;
            }
            unexplained -= row[count] * row[count] / pivot;
            inflation = inflation.max(pivot.recip());
        }
        Some((unexplained, ROUNDING * inflation))
    }

    /// Adds or drops a column.
    pub fn flip(&mut self, j: usize) {
        match self.places[j] {
            Some(place) => self.drop(place as usize),
            None => self.add(j),
        }
    }

    /// The part of the column that the others leave becomes a new axis.
    fn add(&mut self, j: usize) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                self.find_coordinates(&[j]);
                let own = &self.coordinates;
                let reciprocal = self.entry([j, j], own, own).sqrt().recip();
                let of_y = self.entry([self.y(), j], &self.outcome, own) * reciprocal;
                let axis = self.chosen.len();
                let extend = |vector: &mut Vec<Group>, entry: f64| {
                    vector.resize(axis / LANES + 1, [0.0; LANES]);
                    vector.as_flattened_mut()[axis] = entry;
                };
                self.root.push(Vec::new());
                for (place, column) in self.root.iter_mut().enumerate() {
                    let along = if place == axis { 1.0 } else { -inner(column, own) };
                    extend(column, along * reciprocal);
                }
                extend(&mut self.outcome, of_y);
                self.places[j] = Some(axis as u32);
                self.chosen.push(j);
                self.rows.push(linalg::row(self.products, j));
                for column in &self.root {
                    self.inflation = self.inflation.max(inner(column, column));
                }
            },
        );
    }

    /// A reflection takes the direction that only this column has to the last axis, which then goes.
    fn drop(&mut self, place: usize) {
        let mut normal = self.root.swap_remove(place);
        self.rows.swap_remove(place);
        self.places[self.chosen.swap_remove(place)] = None;
        if let Some(&moved) = self.chosen.get(place) {
            self.places[moved] = Some(place as u32);
        }
        let axis = self.chosen.len();
        let length = inner(&normal, &normal).sqrt();
        let last = &mut normal.as_flattened_mut()[axis];
        *last += length.copysign(*last);
        let multiple = -(length * last.abs()).recip();
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for vector in self.root.iter_mut().chain([&mut self.outcome]) {
                    let along = inner(vector, &normal);
                    add_multiple(vector, multiple * along, &normal);
                    vector.as_flattened_mut()[axis] = 0.0;
                    vector.truncate(axis.div_ceil(LANES));
                }
            },
        );
    }
}
