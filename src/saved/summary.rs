//! The record of the rows' cross-products, group by group.

use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::require;
use crate::data::Levels;
use crate::error::{Result, check};
use crate::inference::summary::{GroupedTerm, LevelPairs, Products, RowSummary, Shift, Sizes};
use crate::model::Model;
use crate::saved::number::{Number, Numbers};
use crate::statistics::Statistics;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SummaryRecord {
    groupings: Vec<GroupingRecord>,
    /// One for each two grouped terms.
    cells: Vec<CellsRecord>,
    smooth_products: Numbers,
    sizes: SizesRecord,
    outcome_scale: Number,
    spread_center: Numbers,
    spread_columns: Option<Vec<usize>>,
    shift: Option<ShiftRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LevelsRecord {
    pub names: Vec<String>,
    pub declared_order: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GroupingRecord {
    pub levels: LevelsRecord,
    pub origin: Numbers,
    pub products: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CellsRecord {
    levels: Vec<[u32; 2]>,
    products: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SizesRecord {
    rows: Number,
    mean: Number,
    squares: Number,
    noise_multiples: Numbers,
    counts: Numbers,
    smooth_squares: Numbers,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ShiftRecord {
    term: usize,
    fits: Numbers,
    root: Numbers,
}

impl SummaryRecord {
    pub fn of(summary: &RowSummary) -> Self {
        let grouping = |(grouping, products): (&GroupedTerm, &Array2<f64>)| GroupingRecord {
            levels: LevelsRecord::of(&grouping.levels),
            origin: Numbers::of(&grouping.origin),
            products: Numbers::of(products),
        };
        let cells = |cells: &LevelPairs| CellsRecord {
            levels: cells.levels.clone(),
            products: Numbers::of(&cells.values),
        };
        let shift = |Shift { term, fits, root }: &Shift| ShiftRecord {
            term: *term,
            fits: Numbers::of(fits),
            root: Numbers::of_triangle(root),
        };
        Self {
            groupings: summary
                .groupings
                .iter()
                .zip(&summary.products.grouped)
                .map(grouping)
                .collect(),
            cells: summary.products.cells.iter().map(cells).collect(),
            smooth_products: Numbers::of(&summary.products.dense),
            sizes: SizesRecord::of(&summary.sizes),
            outcome_scale: Number(summary.outcome_scale),
            spread_center: Numbers::of(&summary.spread_center),
            spread_columns: summary.spread_columns.clone(),
            shift: summary.shift.as_ref().map(shift),
        }
    }

    pub fn restore(self, model: &Model, statistics: Statistics) -> Result<RowSummary> {
        let mut summary = RowSummary::new(statistics, model.summarized_terms())?;
        restore_products(&mut summary, self.groupings, &self.smooth_products)?;
        check::size("pairs of terms", summary.products.cells.len(), self.cells.len())?;
        for (pair, record) in self.cells.into_iter().enumerate() {
            record.restore(&mut summary.products, pair)?;
        }
        summary.sizes = self.sizes.restore(summary.smooths())?;
        summary.outcome_scale =
            check::POSITIVE.scalar("the outcome's scale", self.outcome_scale.0)?;
        restore_spread(&mut summary, model, &self.spread_center, self.spread_columns)?;
        summary.shift = self.shift.map(|shift| shift.restore(&summary)).transpose()?;
        Ok(summary)
    }
}

/// Fills in all of a new summary's products but those of two grouped terms.
pub(super) fn restore_products(
    summary: &mut RowSummary,
    groupings: Vec<GroupingRecord>,
    of_smooths: &Numbers,
) -> Result<()> {
    check::size("grouped terms", summary.groupings.len(), groupings.len())?;
    let targets = summary.groupings.iter_mut().zip(&mut summary.products.grouped);
    for ((grouping, products), record) in targets.zip(groupings) {
        let size = grouping.origin.len();
        grouping.origin = record.origin.vector("origin entries", size, check::FINITE)?.into();
        grouping.levels = record.levels.restore();
        *products = record.products.shaped(
            "products",
            grouping.levels.names().len() * size,
            products.ncols(),
        )?;
    }
    summary.products.dense =
        of_smooths.shaped("the smooths' products", summary.smooths(), summary.products.width())?;
    Ok(())
}

pub(super) fn restore_spread(
    summary: &mut RowSummary,
    model: &Model,
    center: &Numbers,
    columns: Option<Vec<usize>>,
) -> Result<()> {
    let count = model.law.spread_names().len();
    let are_of_x = |columns: &Vec<usize>| {
        columns.len() == count && columns.iter().all(|&j| j < summary.statistics.columns())
    };
    require(columns.as_ref().is_none_or(are_of_x), "the columns of ln σ are not among those of x")?;
    summary.spread_center = center.vector("center entries", count, check::FINITE)?.into();
    summary.spread_columns = columns;
    Ok(())
}

impl LevelsRecord {
    pub fn of(levels: &Levels) -> Self {
        Self {
            names: levels.names().to_vec(),
            declared_order: levels.declared_order().map(<[_]>::to_vec),
        }
    }

    pub fn restore(self) -> Arc<Levels> {
        let mut levels = Levels::new(self.names);
        if let Some(order) = self.declared_order {
            levels.declare_order(order);
        }
        Arc::new(levels)
    }
}

impl CellsRecord {
    fn restore(self, products: &mut Products, pair: usize) -> Result<()> {
        let counts = products.cells[pair].terms.map(|term| products.levels(term));
        let cells = &mut products.cells[pair];
        for levels in self.levels {
            let are_known =
                levels.iter().zip(counts).all(|(&level, count)| (level as usize) < count);
            require(are_known, "a crossed product is of no two levels")?;
            cells.number(levels);
        }
        cells.values =
            self.products.vector("crossed products", cells.values.len(), check::FINITE)?;
        Ok(())
    }
}

impl SizesRecord {
    fn of(sizes: &Sizes) -> Self {
        Self {
            rows: Number(sizes.rows),
            mean: Number(sizes.mean),
            squares: Number(sizes.squares),
            noise_multiples: Numbers::of(&sizes.noise_multiples),
            counts: Numbers::of(&sizes.counts),
            smooth_squares: Numbers::of(&sizes.smooth_squares),
        }
    }

    fn restore(self, smooths: usize) -> Result<Sizes> {
        let multiples = self.noise_multiples.len();
        let counts = if self.counts.len() == 0 { 0 } else { multiples };
        Ok(Sizes {
            rows: check::NON_NEGATIVE.scalar("rows", self.rows.0)?,
            mean: check::FINITE.scalar("the outcome's mean", self.mean.0)?,
            squares: check::NON_NEGATIVE.scalar("the outcome's squares", self.squares.0)?,
            noise_multiples: self.noise_multiples.vector(
                "noise multiples",
                multiples,
                check::POSITIVE,
            )?,
            counts: self.counts.vector("counts", counts, check::POSITIVE)?,
            smooth_squares: self
                .smooth_squares
                .vector("squares", smooths, check::NON_NEGATIVE)?
                .into(),
        })
    }
}

impl ShiftRecord {
    fn restore(self, summary: &RowSummary) -> Result<Shift> {
        check::index("grouped term", self.term, summary.groupings.len())?;
        let effects = summary.products.grouped[self.term].nrows();
        Ok(Shift {
            term: self.term,
            fits: self.fits.shaped("fits", effects, summary.products.width())?,
            root: self.root.triangle(summary.statistics.columns() + 1)?,
        })
    }
}
