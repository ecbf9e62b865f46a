//! All that a model with normal errors needs to know about its rows, in memory that grows only with
//! the groups.
//!
//! The "dense" columns are the smooths', then x, then y. The terms whose effects go by group are the
//! "grouped" ones.

mod dominant;
mod products;
mod sizes;

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};

pub(crate) use self::dominant::Shift;
pub(crate) use self::products::{Coded, LevelPairs, Products};
pub(crate) use self::sizes::Sizes;
use crate::data::{Levels, Memo};
use crate::error::{Error, Result, check};
use crate::model::{Passes, Rows, Term, TermColumns};
use crate::numerics::linalg;
use crate::statistics::Statistics;

/// The most columns in one varying term.
const MAX_VARYING: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct RowSummary {
    /// Of x and y.
    pub statistics: Statistics,
    /// The first of the model's terms. Absorbed ones are left out where they stand apart.
    pub terms: Vec<Term>,
    /// One for each grouped term.
    pub groupings: Vec<GroupedTerm>,
    /// Of the dense products it has only the smooths' rows, since the rest are in `statistics`.
    pub products: Products,
    pub sizes: Sizes,
    /// The default scale of every term's sd.
    pub outcome_scale: f64,
    /// The means of the spread's columns.
    pub spread_center: Array1<f64>,
    /// The columns of x that those are, if they all are.
    pub spread_columns: Option<Vec<usize>>,
    /// What was taken off the dense columns before they were summed, if anything.
    pub shift: Option<Shift>,
}

#[derive(Clone, Debug)]
pub(crate) struct GroupedTerm {
    /// Which term it is.
    pub term: usize,
    pub levels: Arc<Levels>,
    /// What is taken off its columns, so that offsets cost no digits.
    pub origin: Array1<f64>,
}

impl RowSummary {
    /// With the terms' columns yet to be added.
    pub fn new(statistics: Statistics, terms: Vec<Term>) -> Result<Self> {
        let mut groupings = Vec::new();
        let mut smooths = 0;
        for (index, term) in terms.iter().enumerate() {
            check::at_least_one("columns in a term", term.size())?;
            if term.is_shared() {
                smooths += term.size();
                continue;
            }
            check::at_most("columns in one varying term", term.size(), MAX_VARYING)?;
            let origin = Array1::zeros(term.size());
            groupings.push(GroupedTerm { term: index, levels: Arc::default(), origin });
        }
        check::coefficient_count(smooths + statistics.columns())?;
        let sizes: Vec<usize> = groupings.iter().map(|each| each.origin.len()).collect();
        let width = smooths + statistics.columns() + 1;
        Ok(Self {
            products: Products::empty(&sizes, Array2::zeros((smooths, width))),
            sizes: Sizes::empty(smooths),
            outcome_scale: 1.0,
            spread_center: Array1::zeros(0),
            spread_columns: None,
            shift: None,
            statistics,
            terms,
            groupings,
        })
    }

    pub fn smooths(&self) -> usize {
        self.products.dense.nrows()
    }

    /// Adds the terms' columns of rows that `statistics` has already.
    pub fn read(&mut self, known_sd: Option<f64>, passes: Passes<'_>) -> Result<()> {
        if self.terms.is_empty() {
            return Ok(());
        }
        let mut memos = Vec::new();
        passes(&mut |rows| {
            self.sizes.add(rows, &self.terms, known_sd.is_some());
            self.add(rows, &mut memos)
        })?;
        self.outcome_scale = self.sizes.outcome_scale(known_sd)?;
        Ok(())
    }

    /// Takes the sizes that the priors go by from rows as they were before effects were swept out.
    pub fn measure_afresh(&mut self, known_sd: Option<f64>, rows: &Rows) -> Result<()> {
        self.sizes = Sizes::empty(self.smooths());
        self.sizes.add(rows, &self.terms, known_sd.is_some());
        self.outcome_scale = self.sizes.outcome_scale(known_sd)?;
        Ok(())
    }

    /// Takes the spread's centre from all the rows.
    pub fn center_spread(&mut self, rows: &Rows) {
        let Some(z) = &rows.spread else { return };
        let counts = Array1::from_shape_fn(rows.len(), |i| rows.weights().count(i));
        self.spread_center = counts.dot(&(z - &z.row(0))) / counts.sum() + z.row(0);
        let among_x = |own| rows.x.columns().into_iter().position(|column| column == own);
        self.spread_columns = z.columns().into_iter().map(among_x).collect();
    }

    /// Adds a whole reading to the products alone.
    fn add_all(&mut self, passes: Passes<'_>) -> Result<()> {
        let mut memos = Vec::new();
        passes(&mut |rows| self.add(rows, &mut memos))
    }

    fn add(&mut self, rows: &Rows, memos: &mut Vec<Memo>) -> Result<()> {
        let coded = self.code(rows, memos)?;
        let weights = rows.weights().totals(rows.len());
        let mut dense = self.dense_columns(rows);
        let smooths = self.smooths();
        if let Some(shift) = &mut self.shift {
            let effects = self.products.grouped[shift.term].nrows();
            check::at_most("groups on a second reading", effects, shift.fits.nrows())?;
            shift.apply(&mut dense, &coded);
            let weighted = &dense.slice(s![.., smooths..]) * &weights.sqrt().insert_axis(Axis(1));
            linalg::stack(&mut shift.root, &weighted);
        }
        if smooths > 0 {
            let by_column = dense.t();
            let products =
                linalg::weighted_gram(&by_column.as_standard_layout(), &weights.to_vec());
            self.products.dense += &products.slice(s![..smooths, ..]);
        }
        if !self.groupings.is_empty() {
            self.products.add_groups(&coded, &linalg::row_major(&dense), &weights.to_vec());
        }
        Ok(())
    }

    /// They are column-major.
    pub fn dense_columns(&self, rows: &Rows) -> Array2<f64> {
        let mut parts = rows.smooth_views(&self.terms);
        parts.extend([rows.x.view(), rows.y.view().insert_axis(Axis(1))]);
        linalg::side_by_side(rows.len(), &parts)
    }

    /// Numbers the rows' groups and their pairs, and makes room for any that is new. `memos` last
    /// for one reading.
    pub fn code(&mut self, rows: &Rows, memos: &mut Vec<Memo>) -> Result<Coded> {
        memos.resize_with(self.groupings.len(), Memo::default);
        let mut levels = Vec::new();
        let mut columns = Vec::new();
        for (g, grouping) in self.groupings.iter_mut().enumerate() {
            let term = &self.terms[grouping.term];
            let TermColumns { z, groups } = &rows.terms[grouping.term];
            let lacking = || Error::data(&term.name, "a varying term needs each row's group");
            let groups = groups.as_ref().ok_or_else(lacking)?;
            if term.is_centered() && grouping.levels.names().is_empty() && rows.len() > 0 {
                grouping.origin.slice_mut(s![1..]).assign(&z.slice(s![0, 1..]));
            }
            levels.push(Arc::make_mut(&mut grouping.levels).learn(groups, &mut memos[g]));
            columns.push(linalg::row_major(&(z - &grouping.origin)));
            self.products.grow(g, grouping.levels.names().len())?;
        }
        let cells = self.products.number_cells(&levels)?;
        Ok(Coded { levels, columns, cells })
    }

    /// The same terms, levels and origins, summed again with a shift.
    pub fn shifted(&self, shift: Shift, passes: Passes<'_>) -> Result<Self> {
        let mut summary = Self { shift: Some(shift), ..self.clone() };
        summary.products.clear();
        summary.add_all(passes)?;
        Ok(summary)
    }

    /// With more rows, which `statistics` has already.
    pub fn updated(
        &self,
        statistics: Statistics,
        known_sd: Option<f64>,
        passes: Passes<'_>,
    ) -> Result<Self> {
        let mut summary = Self { statistics, ..self.clone() };
        if let Some(shift) = &mut summary.shift {
            let mut new_rows = Self { shift: None, ..self.clone() };
            new_rows.products.clear();
            new_rows.add_all(passes)?;
            shift.extend(&new_rows.products)?;
        }
        summary.read(known_sd, passes)?;
        Ok(summary)
    }
}
