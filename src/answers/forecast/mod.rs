//! Forecasts of rows that read earlier outcomes, which are themselves yet to come.
//!
//! A row that reads none is an ordinary prediction. For the others, each draw of the unknowns is run
//! forward through its unit's rows, with a new error at every step.

mod autoregression;
mod drawn;
mod paths;

use ndarray::{Array1, Array2};

pub(crate) use self::autoregression::Autoregression;
use self::drawn::Drawn;
use crate::data::Column;
use crate::error::{Result, check};
use crate::formula::{Coming, Design, Places};
use crate::inference::answer::{Answer, Groups};
use crate::model::Rows;
use crate::model::of_design::{placed, rows_at};
use crate::numerics::random::Generator;
use crate::predict::Predictive;

/// With the fewest draws the end of a 95% interval is good to about 0.06 sd, and with the most to 0.01.
pub(crate) const FEWEST_DRAWS: usize = 1 << 10;
const MOST_DRAWS: usize = 1 << 15;

/// Between those, the draws times the rows times the cost of a row is about this. A row costs its
/// columns and a little more.
const BUDGET: usize = 1 << 25;
const COST_OF_STEP: usize = 8;

/// Units are drawn together until they have so many numbers.
const CHUNK_NUMBERS: usize = 1 << 21;

/// Some coming rows, all of which a model can predict.
pub(crate) struct Forecast<'a> {
    design: &'a Design,
    answer: &'a Answer,
    coming: &'a Coming,
    /// The design's matrices at those rows, with stand-ins for what is yet to come.
    blocks: Vec<Array2<f64>>,
    offsets: Array1<f64>,
    groups: Vec<Column>,
    /// They are empty unless the errors are correlated.
    places: Places,
    /// Each row's noise as a multiple of σ.
    noise_multiples: Vec<f64>,
    at_stand_ins: Predictive<f64>,
}

/// What is forecast.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quantity {
    /// The outcome as the formula writes it.
    Outcome,
    /// The column under its logarithms and differences.
    Column,
}

impl<'a> Forecast<'a> {
    pub fn new(design: &'a Design, answer: &'a Answer, coming: &'a Coming) -> Result<Self> {
        let (blocks, offsets) = coming.inputs()?;
        let groups = coming.groups();
        let positions = coming.positions().to_vec();
        let rows = Rows { positions, ..rows_at(design, blocks.clone(), groups.clone()) };
        let is_correlated = answer.model.law.correlation.is_some();
        let places = if is_correlated { coming.places()? } else { Places::default() };
        let rows = placed(rows, places.clone());
        let at_stand_ins =
            answer.predict_rows(&rows, Groups::Named)?.with_offsets(&offsets.to_vec());
        let noise_multiples = vec![1.0; coming.rows()];
        Ok(Self {
            design,
            answer,
            coming,
            blocks,
            offsets,
            groups,
            places,
            noise_multiples,
            at_stand_ins,
        })
    }

    /// Row i has noise variance σ²/wᵢ.
    pub fn with_precisions(self, precisions: &Array1<f64>) -> Result<Self> {
        Ok(Self {
            noise_multiples: precisions.sqrt().recip().to_vec(),
            at_stand_ins: self.at_stand_ins.with_precision_weights(precisions)?,
            ..self
        })
    }

    /// As many as a moment allows.
    pub fn usual_draws(&self) -> usize {
        let columns: usize = self.blocks.iter().map(Array2::ncols).sum();
        (BUDGET / (self.coming.rows() * (columns + COST_OF_STEP))).clamp(FEWEST_DRAWS, MOST_DRAWS)
    }

    /// Only the rows that are `wanted` are given their own laws.
    pub fn simulate(
        self,
        quantity: Quantity,
        wanted: &(dyn Fn(usize) -> bool + Sync),
        draws: usize,
        rng: &mut Generator,
    ) -> Result<Predictive<f64>> {
        let needs_paths = |row: usize| quantity == Quantity::Column || self.coming.is_fed(row);
        let is_simulated = |row: usize| wanted(row) && needs_paths(row);
        let mut simulated = Vec::from_iter((0..self.coming.rows()).map(|_| None));
        let mut units: Vec<&[usize]> = self.coming.units.iter().map(Vec::as_slice).collect();
        units.retain(|rows| rows.iter().any(|&row| is_simulated(row)));
        let longest = units.iter().map(|rows| rows.len()).max().unwrap_or(1);
        check::allocation(longest, draws * paths::PATHS_PER_DRAW)?;
        for chunk in units.chunks((CHUNK_NUMBERS / (draws * longest)).max(1)) {
            let drawn = Drawn::new(&self, chunk.concat(), rng, draws)?;
            for (row, own) in paths::run(&drawn, chunk, quantity, &is_simulated, rng)? {
                simulated[row] = Some(own);
            }
        }
        Ok(self.at_stand_ins.with_simulated(simulated))
    }
}
