//! Keeps the factor of the rows, and knows which column is the intercept.

mod outsized;

use std::ops::Range;

use ndarray::{Array2, Axis, Slice, aview1, s};

pub(crate) use self::outsized::HeldRow;
use crate::numerics::linalg;
use crate::numerics::linalg::{BadEntry, Constant, Earlier, Factor, RowSource, RowViews, Shifted};
use crate::real::Real;

/// Rows searched for constant columns before the kernels are left to check the last of them.
const PILOT_ROWS: usize = 16;

/// A mean moves only as the weight grows. So it is looked at when the root of the weight changes in
/// its bits above these, which is each time that it passes a 64th of a power of two.
const IGNORED_BITS: u32 = 46;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Sums {
    /// It leads with the intercept, and is in the caller's own terms if there is none.
    pub factor: Factor,
    /// The columns that have not varied, in rising order. `None` until there is a row.
    pub constants: Option<Vec<Constant>>,
    /// Rows too large to be added to the factor without loss.
    pub outsized: Vec<HeldRow>,
}

impl Sums {
    pub fn empty(columns: usize) -> Self {
        Self { factor: Factor::empty(columns), constants: None, outsized: Vec::new() }
    }

    #[cfg(feature = "datafusion")]
    pub fn heap_bytes(&self) -> usize {
        let Factor { r, frame, .. } = &self.factor;
        let held = self.outsized.iter().map(|held| held.row.capacity()).sum::<usize>();
        (r.len() + frame.origin.capacity() + held) * size_of::<f64>()
            + self.constants.as_ref().map_or(0, Vec::capacity) * size_of::<Constant>()
            + self.outsized.capacity() * size_of::<HeldRow>()
    }

    /// The first column of ones, or else the first constant one.
    #[inline]
    pub fn intercept(&self) -> Option<Constant> {
        let constants = self.constants.as_deref()?;
        constants.iter().find(|constant| constant.value == 1.0).or(constants.first()).copied()
    }

    /// Adds root·`[x y]`, using up the slice. The root is positive.
    #[inline]
    pub fn add_row(&mut self, row: &mut [f64], root: f64) {
        // A first row that dwarfs this one is taken out, and placed again after it.
        let first = self.single_row_dwarfing(row);
        if first.is_some() {
            self.factor.r.fill(0.0);
        }
        self.keep_constants_of(row);
        self.place(row, root);
        if let Some(HeldRow { mut row, root }) = first {
            self.place(&mut row, root);
        }
    }

    /// These sums and a batch of rows.
    pub fn absorbed<F: Real>(&self, rows: RowViews<'_, F>) -> Result<Self, BadEntry> {
        // A single row goes last, where there are others to compare it with.
        if let Some(first) = self.single_row() {
            let mut others = self.clone();
            let HeldRow { mut row, root } = first;
            others.factor.r.fill(0.0);
            let mut next = others.absorbed(rows)?;
            next.add_row(&mut row, root);
            return Ok(next);
        }
        let mut next = self.clone();
        next.add_batch(&rows)?;
        let apart = outsized::find(&self.factor, &next.factor, &rows);
        if !apart.is_empty() {
            next = self.clone();
            let starts = [0].into_iter().chain(apart.iter().map(|i| i + 1));
            for (start, &end) in starts.zip(apart.iter().chain([&rows.count()])) {
                next.add_batch(&part(&rows, start..end))?;
            }
            let mut row = vec![0.0; self.factor.columns() + 1];
            for i in apart {
                let root = rows.read(i, &mut row);
                next.add_row(&mut row, root);
            }
        }
        next.settle();
        Ok(next)
    }

    pub fn merged(&self, other: &Self) -> Self {
        let (large, small) =
            if self.single_row().is_some() { (other, self) } else { (self, other) };
        let mut merged = large.clone();
        let mut small = small.clone();
        let Some(theirs) = small.constants.clone() else { return merged };
        let ours = merged.constants.get_or_insert_with(|| theirs.clone());
        ours.retain(|ours| theirs.contains(ours));
        merged.follow_intercept();
        let single = small.single_row();
        if single.is_none() {
            small.constants.clone_from(&merged.constants);
            small.follow_intercept();
            merged.factor.merge(small.factor);
            if merged.intercept().is_some() {
                merged.factor.recenter();
            }
        }
        for HeldRow { mut row, root } in single.into_iter().chain(small.outsized) {
            merged.add_row(&mut row, root);
        }
        merged.settle();
        merged
    }

    /// The sums of the same rows in these columns. `None` if one would lose its digits.
    pub fn recoded(&self, columns: &[Earlier]) -> Option<Self> {
        let with_y = [columns, &[Earlier::Column(self.factor.columns())]].concat();
        let constants = self.constants.as_ref().map(|constants| {
            let renumbered = |(column, earlier): (usize, &Earlier)| {
                let is_own = |constant: &&Constant| *earlier == Earlier::Column(constant.column);
                Some(Constant { column, ..*constants.iter().find(is_own)? })
            };
            columns.iter().enumerate().filter_map(renumbered).collect()
        });
        let recode = |held: &HeldRow| HeldRow {
            row: with_y.iter().map(|column| column.entry(&held.row)).collect(),
            root: held.root,
        };
        let outsized = self.outsized.iter().map(recode).collect();
        let mut recoded = Self { factor: Factor::empty(columns.len()), constants, outsized };

        let mut source = self.factor.clone();
        if let Some(intercept) = recoded.intercept()
            && let Earlier::Column(column) = columns[intercept.column]
        {
            source.set_intercept(Constant { column, ..intercept });
            recoded.factor.set_intercept(intercept);
        } else {
            source.drop_intercept();
        }
        let Factor { r, frame, scale } = &mut recoded.factor;
        let mut root = Array2::zeros((source.r.nrows(), with_y.len()));
        for (position, mut column) in root.columns_mut().into_iter().enumerate() {
            let Shifted { entries, origin } = with_y[frame.column_at(position)].shifted(&source)?;
            column.assign(&entries);
            frame.origin[position] = origin;
        }
        *r = linalg::triangularize(&root);
        *scale = source.scale;
        Some(recoded)
    }

    /// The sums of `[X y]`·map. It keeps the intercept, and the digits that its origin saves, if one of its
    /// columns is just that.
    pub fn combined(&self, map: &Array2<f64>) -> Self {
        let source = self.folded();
        let mut factor = Factor::empty(map.ncols() - 1);
        let is_just = |own: Constant, column: &usize| {
            map.column(*column)
                .indexed_iter()
                .all(|(j, &weight)| weight == f64::from(j == own.column))
        };
        let intercept = self.intercept().and_then(|own| {
            let column = (0..factor.columns()).find(|column| is_just(own, column))?;
            Some(Constant { column, ..own })
        });
        let constants = Some(intercept.into_iter().collect());
        let Some(intercept) = intercept else {
            factor.r = linalg::triangularize(&source.unshifted().dot(map));
            return Self { factor, constants, outsized: Vec::new() };
        };
        factor.set_intercept(intercept);
        let weight = |(i, j)| map[[source.frame.column_at(i), factor.frame.column_at(j)]];
        let mut weights = Array2::from_shape_fn(map.raw_dim(), weight);
        // What a column has of the intercept goes to its origin.
        let mut origin =
            aview1(&source.frame.origin).dot(&weights) + &weights.row(0) * intercept.value;
        origin[0] = 0.0;
        weights.slice_mut(s![0, 1..]).fill(0.0);
        factor.r = linalg::triangularize(&source.r.dot(&weights));
        factor.frame.origin = origin.to_vec();
        Self { factor, constants, outsized: Vec::new() }
    }

    /// Whether new rows can change nothing but the triangle, unless they lack the intercept.
    pub fn is_settled(&self) -> bool {
        self.constants.as_ref().is_some_and(|constants| constants.len() <= 1)
            && self.outsized.is_empty()
            && self.factor.scale == 1.0
    }

    /// Settled sums with more rows, which have given this triangle.
    pub fn with_triangle(&self, r: Array2<f64>) -> Self {
        let mut factor = Factor { r, scale: 1.0, frame: self.factor.frame.clone() };
        if self.intercept().is_some() {
            factor.recenter();
        }
        Self { factor, constants: self.constants.clone(), outsized: Vec::new() }
    }

    /// Multiplies every row by a number of at most 1.
    pub fn shrink(&mut self, multiple: f64) {
        self.factor.scale *= multiple;
        for held in self.outsized.iter_mut() {
            held.root *= multiple;
        }
    }

    /// Adds a row whose constants have been noted to the factor, whatever its size.
    #[inline]
    fn fold(&mut self, row: &mut [f64], root: f64) {
        let has_intercept = self.intercept().is_some();
        // About a far origin, a row that outweighs the rest would lose its own digits.
        if has_intercept && root > self.factor.lead_norm() {
            self.factor.center_on(row);
        }
        let before = self.factor.r[[0, 0]];
        self.factor.add_row(row, root);
        let after = self.factor.r[[0, 0]];
        if has_intercept && before.to_bits() >> IGNORED_BITS != after.to_bits() >> IGNORED_BITS {
            self.factor.recenter();
        }
    }

    fn add_batch(&mut self, rows: &dyn RowSource) -> Result<(), BadEntry> {
        let mut row = vec![0.0; self.factor.columns() + 1];
        for i in 0..rows.count() {
            // The kernels check one constant column themselves.
            let is_past_pilot = i >= PILOT_ROWS || self.factor.lead_norm() > 0.0;
            match self.constants.as_deref() {
                Some([]) => break,
                Some([_]) if is_past_pilot => break,
                _ => {}
            }
            if rows.read(i, &mut row) > 0.0 {
                self.keep_constants_of(&row);
            }
        }
        let had_intercept = self.intercept().is_some();
        let has_intercept = linalg::absorb(&mut self.factor, had_intercept, rows)?;
        if had_intercept && !has_intercept {
            self.constants = Some(Vec::new());
        }
        Ok(())
    }

    #[inline]
    fn keep_constants_of(&mut self, row: &[f64]) {
        let before = self.constants.as_ref().map(Vec::len);
        let constants = self.constants.get_or_insert_with(|| {
            let x = row[..row.len() - 1].iter().enumerate();
            let entries = x.map(|(column, &value)| Constant { column, value });
            entries.filter(|entry| entry.value != 0.0).collect()
        });
        constants.retain(|constant| row[constant.column] == constant.value);
        if before != Some(constants.len()) {
            self.follow_intercept();
        }
    }

    fn follow_intercept(&mut self) {
        match self.intercept() {
            Some(intercept) => self.factor.set_intercept(intercept),
            None => self.factor.drop_intercept(),
        }
    }
}

fn part<'a, F>(rows: &'a RowViews<'_, F>, range: Range<usize>) -> RowViews<'a, F> {
    let range = Slice::from(range);
    RowViews {
        x: rows.x.slice_axis(Axis(0), range),
        y: rows.y.slice_axis(Axis(0), range),
        weights: rows.weights.as_ref().map(|weights| weights.slice_axis(Axis(0), range)),
    }
}
