//! Joint draws, from which any function of the unknowns or of several rows has its posterior.

use ndarray::Array2;
use rand::SeedableRng;

use super::Fit;
use crate::data::{Source, Steady, Table};
use crate::error::{Result, check};
use crate::inference::answer::Groups;
use crate::numerics::random::Generator;

/// Joint draws at some rows: one draw a row, and a column for each row of the source.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PredictedDraws {
    /// The mean responses.
    pub latent: Array2<f64>,
    /// Those with a new error each, at precision weight 1.
    pub observation: Array2<f64>,
}

impl Fit {
    /// Joint draws of every unknown, one a row: `chain` and `draw`, counted from 1, and then each
    /// coefficient, effect and scale by its name. They follow from the sampler's seed.
    ///
    /// A sampled fit's draws are in their chains' order, if `count` is a multiple of the chains and
    /// they hold that many. Any others are independent, and are one chain.
    ///
    /// ```
    /// # use bayeslm::{Regression, data::Table};
    /// # let table = Table::new().with_numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
    /// #     .with_numbers("y", vec![1.0, 3.0, 2.0, 5.0, 4.0])?;
    /// let draws = Regression::new("y ~ x")?.fit(&table)?.draws(4000)?;
    /// let rising = draws.numbers("x")?.iter().filter(|&&slope| slope > 0.0).count();
    ///
    /// assert!((3700..3880).contains(&rising));
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `count` is 0, or the draws would hold more than 2²⁸ numbers.
    pub fn draws(&self, count: usize) -> Result<Table> {
        self.answer.draws(&self.design.short_names(), &mut self.generator(), count)
    }

    /// Joint draws of the mean response and of a new observation at each row. Rows of one new group
    /// share its draw.
    ///
    /// # Errors
    /// As [`predict`](Self::predict) and [`draws`](Self::draws).
    pub fn predict_draws(&self, source: &impl Source, count: usize) -> Result<PredictedDraws> {
        let rows = self.rows_at(&Steady::new(source), Groups::Named)?;
        check::allocation(count, rows.len())?;
        let mut rng = self.generator();
        let responses = self.answer.responses(&rows, Groups::Named, &mut rng, count)?;
        let draws = responses.draw(&mut rng, count)?;
        let mut observation = Array2::zeros((count, rows.len()));
        for (row, mut column) in observation.columns_mut().into_iter().enumerate() {
            column.assign(&responses.observe(&draws, row, 1.0, &mut rng));
        }
        Ok(PredictedDraws {
            latent: draws.values + &rows.offsets,
            observation: observation + &rows.offsets,
        })
    }

    /// Its stream is not that of any chain.
    pub(super) fn generator(&self) -> Generator {
        Generator::seed_from_u64(!self.recipe.sampler.seed)
    }
}
