//! Predictions and draws of rows whose errors are correlated with others'.
//!
//! The latent value is the mean of a row's outcome given its fitted [`Neighbours`], and the noise is
//! what those leave of its error.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2, s};
use rand::Rng;

use super::law::{Parts, mixed};
use super::neighbours::{Neighbours, Regressions, RowAtPoints};
use super::{Functions, JointDraws};
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::numerics::random::normal;
use crate::predict::{Predictive, RowLaws};

#[derive(Debug)]
struct Conditioned {
    functions: Functions,
    neighbours: Neighbours,
    regressions: Regressions,
}

impl Functions {
    /// A row at each of its [`components`](Self::components).
    pub fn row_at_points(&self, row: usize) -> RowAtPoints {
        let components = self.components();
        let scales = components.law.scales(&components.noise_sds, self.spread(row));
        RowAtPoints { means: self.given(row).means, scales }
    }

    /// At those, unless the errors are independent.
    pub fn regressions(&self) -> Option<Regressions> {
        Regressions::new(self.layout(), &self.components().points.values)
    }

    /// For the functions of all the neighbours' rows.
    pub fn predict_given(self, neighbours: Neighbours) -> Predictive<f64> {
        let Some(regressions) = self.regressions() else { return self.predict() };
        let rows = Conditioned { functions: self, neighbours, regressions };
        let weights = &rows.functions.components().points.weights;
        let means = linalg::map(0..rows.neighbours.asked(), |row| rows.at(row).means.dot(weights));
        Predictive::new(means, Arc::new(rows))
    }

    /// The mean over θ of the share of each asked row's noise that its fitted neighbours leave.
    pub fn noise_shares(&self, neighbours: &Neighbours) -> Option<Array1<f64>> {
        let regressions = self.regressions()?;
        let share = |row: usize| {
            let regression =
                regressions.of(&neighbours.periods, &neighbours.given[row].fitted, row);
            regression.sds.dot(&self.components().points.weights)
        };
        Some((0..neighbours.asked()).map(share).collect())
    }

    /// Turns draws of all the neighbours' rows into those of the asked ones, with their errors.
    pub fn condition(&self, draws: &mut JointDraws, neighbours: &Neighbours, rng: &mut dyn Rng) {
        let Some(regressions) = Regressions::new(self.layout(), &draws.points) else { return };
        let at = |row: usize| RowAtPoints {
            means: draws.values.column(row).to_owned(),
            scales: draws.law.scales(&draws.noise_sds, self.spread(row)),
        };
        let mut values = draws.values.slice(s![.., ..neighbours.asked()]).to_owned();
        let mut errors = Array2::zeros(values.raw_dim());
        for &row in &neighbours.order {
            let given = &neighbours.given[row];
            if !given.fitted.is_empty() {
                values.column_mut(row).assign(&neighbours.condition(row, &regressions, at).means);
            }
            // What the fitted rows say is in the values, so here their errors count as 0.
            let others = [&given.asked[..], &given.fitted].concat();
            let regression = regressions.of(&neighbours.periods, &others, row);
            let earlier = given.asked.iter().map(|&other| errors.column(other).to_owned());
            let own = regression.expected(earlier) + regression.sds.map(|sd| sd * normal(rng));
            errors.column_mut(row).assign(&own);
        }
        draws.values = values;
        draws.errors = Some(errors);
    }
}

impl Conditioned {
    fn at(&self, row: usize) -> RowAtPoints {
        self.neighbours.condition(row, &self.regressions, |row| self.functions.row_at_points(row))
    }

    fn parts(&self, row: usize) -> Parts {
        let components = self.functions.components();
        let RowAtPoints { means, scales } = self.at(row);
        let sds = self.functions.new_sds(components, row);
        Parts {
            deviations: &means - means.dot(&components.points.weights),
            sds: sds.unwrap_or_else(|| Array1::zeros(means.len())),
            scales,
        }
    }

    fn latent_sd(&self, row: usize, parts: &Parts) -> f64 {
        self.functions.sd(self.functions.components(), row, &parts.deviations, &parts.sds)
    }

    fn noise_sd(&self, parts: &Parts) -> f64 {
        if self.functions.mixture.tails.noise <= 2.0 {
            return f64::INFINITY;
        }
        self.functions.components().root_mean_square(&parts.scales)
    }
}

impl RowLaws for Conditioned {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        linalg::map(0..self.neighbours.asked(), |row| self.latent_sd(row, &self.parts(row))).into()
    }

    fn noise_sds(&self) -> Vec<f64> {
        linalg::map(0..self.neighbours.asked(), |row| self.noise_sd(&self.parts(row)))
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let mut parts = self.parts(row);
        let noise_sd = linalg::times(noise_multiple, self.noise_sd(&parts));
        let sd = self.latent_sd(row, &parts).hypot(noise_sd);
        parts.scales *= noise_multiple;
        mixed(self.functions.components(), parts, sd).shifted(mean)
    }
}
