//! The posterior of all the coefficients under weak instruments: that of the one endogenous
//! [slope](super::slope), and of the others [given](super::conditional) it.
//!
//! A function of them is a mixture over some cells of the slope. Where the slope has mass at infinity
//! so has the function, unless its own prior bounds it, since the errors' size grows with the slope.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate};
use rand::{Rng, RngExt};

use super::Structural;
use super::conditional::{Conditional, Given, Normal};
use super::noise::StructuralNoise;
use super::profile::Profile;
use super::reduced_form::ReducedForm;
use super::slope::{Evidence, SlopeLaw};
use super::strength::{fitted_direction, instrument_axes};
use crate::error::{Error, Result, check};
use crate::inference::fitted::unit_vector;
use crate::inference::joint::{Gaussian, JointLaw, JointTest, Whitener};
use crate::inference::sandwich::Sandwich;
use crate::numerics::linalg;
use crate::numerics::marginal::{self, Law, Marginal, Tail, blend, student_excess};
use crate::predict::{Predictive, RowLaws};

/// The cells' edges are the slope's quantiles at normal scores up to this, in so many steps a side.
const FURTHEST_SCORE: f64 = 4.5;
const STEPS: i32 = 36;

/// A cell's sd as a share of its width, which is enough for the cells to merge into a smooth density.
const CELL_SD: f64 = 0.5;

/// From here on a Student-t is taken as the normal with its 95% interval, which is much quicker.
const MANY_DEGREES: f64 = 30.0;

/// With more mass than this at infinity, finite draws would stand for too little of the posterior.
const MOST_UNDRAWN: f64 = 0.05;

#[derive(Debug)]
pub(super) struct WeakPosterior {
    conditional: Conditional,
    pub slope: SlopeLaw,
    edges: Vec<Given>,
    /// One for each cell. They sum to 1.
    weights: Vec<f64>,
    /// The coefficients' mean, or if they have none their centre at the slope's median.
    pub center: Array1<f64>,
    has_prior: Vec<bool>,
    degrees_of_freedom: f64,
    two_stage: Option<Sandwich>,
    noise: StructuralNoise,
}

impl WeakPosterior {
    pub fn new(
        structural: &Structural,
        reduced: ReducedForm,
        two_stage: Option<Sandwich>,
        noise: &StructuralNoise,
    ) -> Result<Self> {
        let count = structural.statistics.columns();
        let endogenous = structural.endogenous[0];
        let first_stage = reduced.first_stage();
        let instruments = first_stage.plain().statistics().columns() + 1 - count;
        let axes = instrument_axes(first_stage, instruments);
        let direction = fitted_direction(&axes, &first_stage.sampled(axes.clone()).estimates);
        let degrees_of_freedom = first_stage.sampling(direction.clone()).degrees_of_freedom;
        let noise_sd = noise.scale(&[reduced.center]).value;
        let conditional = Conditional::new(structural, reduced.clone(), direction, noise_sd);

        let own = unit_vector(endogenous, count)?;
        let of_two_stage = two_stage.as_ref().filter(|_| reduced.trust > 0.0).map(|fit| {
            let estimate = fit.sampled(own.clone().insert_axis(Axis(0))).estimates[0];
            fit.sampling(own).about(estimate)
        });
        let evidence = Evidence {
            profile: &Profile::new(&reduced, &axes, degrees_of_freedom),
            reduced: &reduced,
            standard: Marginal::student(0.0, 1.0, degrees_of_freedom),
            two_stage: of_two_stage,
        };
        let belief = &structural.prior.belief;
        // A prior on the others alone is not let bound the slope, which it could do only by a long chain.
        let slope = match belief.marginal_sd(endogenous) {
            None => evidence.under_flat_prior(),
            Some(sd) => {
                let ln_prior =
                    |slope| conditional.given(slope).map_or(f64::MIN, |own| own.ln_prior());
                let sd = if belief.relative { sd * noise_sd } else { sd };
                evidence.under_prior(belief.mean[endogenous], sd, ln_prior)
            }
        };

        let finite = slope.finite(1.0);
        let below: Vec<f64> =
            (-STEPS..=STEPS).map(|k| marginal::Normal.tail(score(k), Tail::Lower)).collect();
        let edge = |&below: &f64| conditional.given(finite.quantile(below)?);
        let covered = below[below.len() - 1] - below[0];
        let flat = belief.flat().directions(count);
        let mut weak = Self {
            edges: below.iter().map(edge).collect::<Result<_>>()?,
            weights: below.windows(2).map(|pair| (pair[1] - pair[0]) / covered).collect(),
            center: Array1::zeros(count),
            has_prior: flat.rows().into_iter().map(|own| linalg::norm(own) == 0.0).collect(),
            noise: noise.clone(),
            conditional,
            slope,
            degrees_of_freedom,
            two_stage,
        };
        weak.center = weak.find_center();
        Ok(weak)
    }

    /// The law of some functions at each edge.
    fn at_edges(&self, weights: &Array2<f64>) -> impl Iterator<Item = Normal> {
        let asked = self.conditional.ask(weights);
        self.edges.iter().map(move |given| self.conditional.law(&asked, given))
    }

    fn find_center(&self) -> Array1<f64> {
        let asked = self.conditional.ask(&Array2::eye(self.center.len()));
        let mean_at = |given: &Given| self.conditional.mean(&asked, given);
        if self.slope.unbounded > 0.0 {
            return mean_at(&self.edges[STEPS as usize]);
        }
        let means: Vec<Array1<f64>> = self.edges.iter().map(mean_at).collect();
        let mut center = Array1::zeros(self.center.len());
        for (pair, weight) in means.windows(2).zip(&self.weights) {
            center.scaled_add(weight / 2.0, &(&pair[0] + &pair[1]));
        }
        center
    }

    fn is_bounded_by_prior(&self, weights: ArrayView1<'_, f64>) -> bool {
        weights.iter().zip(&self.has_prior).all(|(&weight, &has_prior)| has_prior || weight == 0.0)
    }

    fn rests_on_one_unit(&self, weights: ArrayView1<'_, f64>) -> bool {
        let is_unmeasured =
            |fit: &Sandwich| fit.sampling(weights.to_owned()).standard_error.is_infinite();
        !self.is_bounded_by_prior(weights) && self.two_stage.as_ref().is_some_and(is_unmeasured)
    }

    /// The law of one function, plus so many times a new error.
    pub fn marginal(&self, weights: ArrayView1<'_, f64>, noise_multiple: f64) -> Marginal<f64> {
        let center = weights.dot(&self.center);
        if self.rests_on_one_unit(weights) {
            return Marginal::student(center, f64::INFINITY, 1.0);
        }
        let of_slope = weights[self.conditional.endogenous];
        let others =
            weights.iter().filter(|&&weight| weight != 0.0).count() - usize::from(of_slope != 0.0);
        let finite = match others {
            0 if noise_multiple == 0.0 && of_slope == 0.0 => return Marginal::point(0.0),
            0 if noise_multiple == 0.0 => self.slope.finite(of_slope),
            _ => self.mixed(weights, noise_multiple),
        };
        if self.slope.unbounded == 0.0 || noise_multiple == 0.0 && self.is_bounded_by_prior(weights)
        {
            let sd = finite.sd();
            return finite.with_moments(center, sd);
        }
        let at_each_end = self.slope.unbounded / 2.0;
        finite.with_mass_at_infinity(at_each_end, at_each_end).with_moments(center, f64::INFINITY)
    }

    fn mixed(&self, weights: ArrayView1<'_, f64>, noise_multiple: f64) -> Marginal<f64> {
        let weights = weights.insert_axis(Axis(0)).to_owned();
        let reduced = self.conditional.reduced_weights(&weights).remove_axis(Axis(0));
        let own_degrees =
            self.conditional.reduced.first_stage().sampling(reduced).degrees_of_freedom;
        let laws: Vec<Normal> = self.at_edges(&weights).collect();

        let mut parts = Vec::new();
        let cells = laws.windows(2).zip(self.edges.windows(2));
        for ((ends, edges), &weight) in cells.zip(&self.weights) {
            let variance = ends[0].covariance[[0, 0]].midpoint(ends[1].covariance[[0, 0]]).max(0.0);
            let noise = self.noise.scale(&[edges[0].slope.midpoint(edges[1].slope)]);
            let of_noise = (noise_multiple * noise.value).powi(2);
            let of_cell = (CELL_SD * (ends[1].mean[0] - ends[0].mean[0])).powi(2);
            let total = variance + of_noise + of_cell;
            // Only the share that the rows have in a variance is estimated.
            let of_rows = variance
                * (variance
                    / ends[0].unobserved[0].midpoint(ends[1].unobserved[0]).max(f64::MIN_POSITIVE))
                .min(1.0);
            let reciprocal = (of_rows / total).powi(2) / own_degrees
                + (of_noise / total).powi(2) / noise.degrees_of_freedom;
            let mean = ends[0].mean[0].midpoint(ends[1].mean[0]);
            parts.push((weight, quick_student(mean, total.sqrt(), reciprocal.recip())));
        }
        blend(parts)
    }

    pub fn predict(self: &Arc<Self>, x: Array2<f64>, noise_sd: f64) -> Result<Predictive<f64>> {
        let mean = x.dot(&self.center).to_vec();
        let rows = WeakRows { posterior: self.clone(), x, noise_sd };
        Predictive::<f64>::new(mean, Arc::new(rows)).narrow()
    }

    /// Some functions in each cell, about these means and with some independent errors.
    fn cells(
        &self,
        x: &Array2<f64>,
        mean: &Array1<f64>,
        independent: &Array2<f64>,
    ) -> Result<Vec<(f64, Gaussian)>> {
        if x.rows().into_iter().any(|own| self.rests_on_one_unit(own)) {
            return Err(Sandwich::UNMEASURED);
        }
        check::allocation(self.edges.len(), x.nrows() * x.nrows())?;
        let offsets = mean - x.dot(&self.center);
        let laws: Vec<Normal> = self.at_edges(x).collect();
        let cell = |(ends, &weight): (&[Normal], &f64)| {
            let covariance = (&ends[0].covariance + &ends[1].covariance) / 2.0;
            let root = root_of(&covariance)? * student_excess(self.degrees_of_freedom);
            let across = ((&ends[1].mean - &ends[0].mean) * CELL_SD).insert_axis(Axis(0));
            let mean = (&ends[0].mean + &ends[1].mean) / 2.0 + &offsets;
            Ok((
                weight,
                Gaussian::new(mean, &[concatenate![Axis(0), root, across], independent.clone()]),
            ))
        };
        laws.windows(2).zip(&self.weights).map(cell).collect()
    }

    fn check_can_be_drawn(&self) -> Result<()> {
        if self.slope.unbounded <= MOST_UNDRAWN {
            return Ok(());
        }
        let reason = "the instruments are too weak to bound the endogenous coefficient, so it cannot be \
                      drawn; give it a prior";
        Err(Error::Unsupported { reason })
    }

    /// The mass at infinity is in the two outermost cells.
    fn drawn_cells(
        &self,
        x: &Array2<f64>,
        mean: &Array1<f64>,
        independent: &Array2<f64>,
    ) -> Result<Vec<(f64, Gaussian)>> {
        self.check_can_be_drawn()?;
        let mut parts = self.cells(x, mean, independent)?;
        let last = parts.len() - 1;
        for (place, (weight, _)) in parts.iter_mut().enumerate() {
            let share = if place == 0 || place == last { 0.5 } else { 0.0 };
            *weight += self.slope.unbounded * (share - *weight);
        }
        Ok(parts)
    }

    pub fn joint_law(
        &self,
        x: &Array2<f64>,
        mean: &Array1<f64>,
        independent: &Array2<f64>,
    ) -> Result<JointLaw> {
        let tail_index = if self.slope.unbounded > 0.0 { 1.0 } else { self.degrees_of_freedom };
        Ok(JointLaw::Mixture { parts: self.drawn_cells(x, mean, independent)?, tail_index })
    }

    /// The least squared distance of 0 from the functions at any slope, with that of the slope itself.
    pub fn joint_test(
        &self,
        x: &Array2<f64>,
        mean: &Array1<f64>,
        independent: &Array2<f64>,
    ) -> Result<JointTest> {
        let standard = Marginal::<f64>::student(0.0, 1.0, self.degrees_of_freedom);
        let statistic_at = |tail: f64| standard.quantile(tail.clamp(f64::MIN_POSITIVE, 0.5));
        if x.nrows() == 1 && independent.iter().all(|&entry| entry == 0.0) {
            let law = self.marginal(x.row(0), 0.0).shifted(mean[0] - x.row(0).dot(&self.center));
            let statistic = statistic_at(law.cdf(0.0).min(law.probability_above(0.0)))?;
            return Ok(JointTest::of_student(statistic * statistic, 1, self.degrees_of_freedom));
        }
        let unbounded = self.slope.unbounded;
        let mut least =
            if unbounded > 0.0 { statistic_at(unbounded / 2.0)?.powi(2) } else { f64::INFINITY };
        for (k, (_, cell)) in (-STEPS..).zip(self.cells(x, mean, independent)?) {
            let beyond = marginal::Normal.tail(score(k).midpoint(score(k + 1)).abs(), Tail::Upper);
            let of_slope = statistic_at(unbounded / 2.0 + (1.0 - unbounded) * beyond)?;
            let given_slope = Whitener::new(&cell.root)?.squared_distance(&cell.mean);
            least = least.min(of_slope * of_slope + given_slope);
        }
        Ok(JointTest::of_student(least, x.nrows(), self.degrees_of_freedom))
    }

    /// One draw of the coefficients a row.
    pub fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Array2<f64>> {
        let size = self.center.len();
        check::allocation(count, size)?;
        let parts =
            self.drawn_cells(&Array2::eye(size), &self.center, &Array2::zeros((0, size)))?;
        let mut draws = Array2::zeros((count, size));
        for draw in linalg::entries_mut(&mut draws).chunks_exact_mut(size) {
            let mut left: f64 = rng.random();
            let is_chosen = |(weight, _): &&(f64, Gaussian)| {
                left -= weight;
                left < 0.0
            };
            let (_, part) = parts.iter().find(is_chosen).unwrap_or(&parts[0]);
            part.draw_deviation(rng, draw);
            linalg::subtract_multiple(draw, -1.0, &part.mean.to_vec());
        }
        Ok(draws)
    }

    /// The coefficients' correlations where the slope is finite.
    pub fn correlations(&self) -> Array2<f64> {
        let size = self.center.len();
        let laws: Vec<Normal> = self.at_edges(&Array2::eye(size)).collect();
        let mut covariance = Array2::<f64>::zeros((size, size));
        for (ends, weight) in laws.windows(2).zip(&self.weights) {
            for end in ends {
                let apart = (&end.mean - &self.center).insert_axis(Axis(1));
                covariance.scaled_add(weight / 2.0, &(apart.dot(&apart.t()) + &end.covariance));
            }
        }
        let sds = covariance.diag().mapv(|variance| variance.sqrt().max(f64::MIN_POSITIVE));
        covariance / &sds / sds.view().insert_axis(Axis(1))
    }
}

fn score(step: i32) -> f64 {
    FURTHEST_SCORE * f64::from(step) / f64::from(STEPS)
}

fn quick_student(mean: f64, scale: f64, degrees_of_freedom: f64) -> Marginal<f64> {
    if degrees_of_freedom < MANY_DEGREES {
        return Marginal::student(mean, scale, degrees_of_freedom);
    }
    Marginal::student(mean, scale * student_excess(degrees_of_freedom), f64::INFINITY)
}

/// A root of a covariance that may be singular, with a column for each function.
fn root_of(covariance: &Array2<f64>) -> Result<Array2<f64>> {
    let sds = covariance.diag().mapv(|variance| variance.max(0.0).sqrt());
    let per_sd = sds.mapv(|sd| if sd > 0.0 { sd.recip() } else { 0.0 });
    let correlations = covariance * &per_sd * per_sd.view().insert_axis(Axis(1));
    let (values, vectors) = linalg::symmetric_eigen(&correlations)?;
    Ok((vectors * values.mapv(|value| value.max(0.0).sqrt())).reversed_axes() * sds)
}

#[derive(Debug)]
struct WeakRows {
    posterior: Arc<WeakPosterior>,
    x: Array2<f64>,
    /// √E(σ²)
    noise_sd: f64,
}

impl RowLaws for WeakRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        linalg::map(self.x.rows(), |row| self.posterior.marginal(row, 0.0).sd()).into()
    }

    fn noise_sds(&self) -> Vec<f64> {
        vec![self.noise_sd]
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let weights = self.x.row(row);
        let offset = mean - weights.dot(&self.posterior.center);
        self.posterior.marginal(weights, noise_multiple).shifted(offset)
    }
}
