//! Joint draws of all that some coming rows' mean responses depend on.
//!
//! A mean response is linear in a row's columns. So it is drawn once at the row's stand-ins, together
//! with its slope in each column that the paths will move. A slope is the mean response of a row that
//! has a 1 in that column and nothing else, and so any model gives it. Only trees are not linear.

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use rand::Rng;

use super::Forecast;
use crate::data::Column;
use crate::error::Result;
use crate::formula::FedColumn;
use crate::inference::answer::{Groups, Responses};
use crate::inference::mixture::JointDraws;
use crate::inference::trees::TreeRows;
use crate::model::Rows;
use crate::model::of_design::{placed, rows_at};

pub(super) struct Drawn<'a> {
    pub forecast: &'a Forecast<'a>,
    /// The coming rows that were asked about. A place is an index into these.
    pub rows: Vec<usize>,
    slopes: Vec<Slope>,
    /// The columns of ln σ that the paths will move.
    of_spread: Vec<FedColumn>,
    /// The block of the trees, if the paths will move their inputs.
    fed_trees: Option<usize>,
    responses: Responses,
    draws: JointDraws,
}

/// Where the slope in one column is among the responses.
struct Slope {
    fed: FedColumn,
    first: usize,
    /// Whether it differs by group, so that there is one for each row.
    is_grouped: bool,
}

/// Each has a row for each kind of path, and a column for each draw.
pub(super) struct Step {
    pub means: Array2<f64>,
    pub noise_scales: Array2<f64>,
}

impl<'a> Drawn<'a> {
    pub fn new(
        forecast: &'a Forecast<'a>,
        rows: Vec<usize>,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Self> {
        let design = forecast.design;
        let spread_block = design.second_columns().map(|_| forecast.blocks.len() - 1);
        let fed_columns = forecast.coming.fed_columns().into_iter();
        let (of_spread, mut of_mean): (Vec<_>, Vec<_>) =
            fed_columns.partition(|fed| Some(fed.block) == spread_block);
        let tree_block = design.trees().map(|trees| trees.block);
        let fed_trees = tree_block.filter(|&block| of_mean.iter().any(|fed| fed.block == block));
        of_mean.retain(|fed| Some(fed.block) != tree_block);
        let mut asked = rows.clone();
        let mut slopes = Vec::new();
        for fed in of_mean {
            let mut grouped = design.other_parts().iter().filter(|part| !part.keys.is_empty());
            let is_grouped = fed.block > 0 && grouped.any(|part| part.block == fed.block);
            slopes.push(Slope { fed, first: asked.len(), is_grouped });
            asked.extend(if is_grouped { &rows[..] } else { &rows[..1] });
        }
        let question = forecast.question(&asked, rows.len(), &slopes);
        let responses = forecast.answer.responses(&question, Groups::Named, rng, count)?;
        let draws = responses.draw(rng, count)?;
        Ok(Self { forecast, rows, slopes, of_spread, fed_trees, responses, draws })
    }

    pub fn count(&self) -> usize {
        self.draws.noise_sds.len()
    }

    pub fn has_variance(&self) -> bool {
        self.draws.law.has_variance
    }

    /// A row's error in each draw, in units of its noise.
    pub fn errors(&self, place: usize, rng: &mut dyn Rng) -> Array1<f64> {
        self.draws.standard_errors(place, rng)
    }

    /// A row at its stand-ins, on so many kinds of path.
    pub fn at_stand_ins(&self, place: usize, kinds: usize) -> Step {
        let row = self.rows[place];
        let zeros = Array2::<f64>::zeros((kinds, self.count()));
        let scales = self.responses.noise_scales(&self.draws, place);
        Step {
            means: &zeros + &self.draws.values.column(place) + self.forecast.offsets[row],
            noise_scales: zeros + scales * self.forecast.noise_multiples[row],
        }
    }

    /// Moves a row from its stand-ins to the inputs that each path gives it.
    pub fn moved(
        &self,
        place: usize,
        mut step: Step,
        blocks: &[Array2<f64>],
        offsets: &Array1<f64>,
    ) -> Step {
        let row = self.rows[place];
        let shape = step.means.raw_dim();
        let change = |on_paths: ArrayView1<'_, f64>, stand_in: f64| {
            (&on_paths - stand_in).into_shape_with_order(shape).expect("each path has a row")
        };
        let change_in = |FedColumn { block, column }| {
            change(blocks[block].column(column), self.forecast.blocks[block][[row, column]])
        };
        step.means += &change(offsets.view(), self.forecast.offsets[row]);
        for &Slope { fed, first, is_grouped } in &self.slopes {
            let slope = self.draws.values.column(if is_grouped { first + place } else { first });
            step.means += &(change_in(fed) * slope);
        }
        if let Some(block) = self.fed_trees {
            self.move_trees(&mut step.means, &blocks[block], self.forecast.blocks[block].row(row));
        }
        if let Some(spread) = &self.draws.law.spread {
            for &fed in &self.of_spread {
                // The spread's first column is its intercept, which has no slope.
                step.noise_scales *= &(change_in(fed) * spread.slopes.column(fed.column - 1)).exp();
            }
        }
        step
    }

    /// Trees have no slope, so each forest is asked about the paths of its own draws.
    fn move_trees(
        &self,
        means: &mut Array2<f64>,
        on_paths: &Array2<f64>,
        stand_in: ArrayView1<'_, f64>,
    ) {
        let Some(forests) = self.forecast.answer.forests() else { return };
        let forest_of = |path: &usize| self.draws.places[path % self.count()];
        let mut paths: Vec<usize> = (0..means.len()).collect();
        paths.sort_by_key(forest_of);
        for own in paths.chunk_by(|a, b| forest_of(a) == forest_of(b)) {
            let mut inputs = on_paths.select(Axis(0), own);
            inputs.push_row(stand_in).expect("the widths agree");
            let sums = TreeRows::new(forests, &inputs).in_forest(forest_of(&own[0]));
            for (path, sum) in own.iter().zip(&sums) {
                means[[path / self.count(), path % self.count()]] += sum - sums[own.len()];
            }
        }
    }
}

impl Forecast<'_> {
    /// So many of the `asked` rows as they are, and then the rest as the rows of these slopes.
    fn question(&self, asked: &[usize], whole: usize, slopes: &[Slope]) -> Rows {
        let mut blocks =
            Vec::from_iter(self.blocks.iter().map(|block| block.select(Axis(0), asked)));
        for block in &mut blocks {
            block.slice_mut(s![whole.., ..]).fill(0.0);
        }
        for &Slope { fed, first, is_grouped } in slopes {
            let count = if is_grouped { whole } else { 1 };
            blocks[fed.block].slice_mut(s![first..first + count, fed.column]).fill(1.0);
        }
        // A smooth has no groups.
        let select = |groups: &Column| match groups.rows() {
            0 => groups.clone(),
            _ => groups.select(asked.iter().copied()),
        };
        let mut rows = rows_at(self.design, blocks, self.groups.iter().map(select).collect());
        for (columns, term) in rows.terms.iter_mut().zip(&self.answer.model.terms) {
            if term.is_absorbed() && !term.has_slopes() {
                columns.z.slice_mut(s![whole.., ..]).fill(0.0);
            }
        }
        if let Some(inputs) = &mut rows.trees {
            // The trees add nothing to a slope's row.
            inputs.slice_mut(s![whole.., ..]).fill(f64::NAN);
        }
        rows.positions = asked.iter().map(|&row| self.coming.positions()[row]).collect();
        placed(rows, self.places.select(&asked[..whole], asked.len() - whole))
    }
}
