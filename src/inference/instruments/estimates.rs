//! All that is taken from the rows: the first stages, two-stage least squares, and under weak
//! instruments the reduced form.

use ndarray::{Array1, Axis, s};

use super::Structural;
use super::reduced_form::ReducedForm;
use super::stages::{Regressions, Stages};
use super::strength::Strength;
use crate::error::{Error, Result};
use crate::inference::estimate::SandwichError;
use crate::inference::fitted::unit_vector;
use crate::inference::sandwich::Sandwich;
use crate::numerics::linalg;

/// If less than this share of what they explain is left of a regressor, the instruments fit it exactly.
const EXACT: f64 = 1e-9;

#[derive(Clone, Debug)]
pub(crate) struct Estimates {
    pub first_stages: Vec<FittedFirstStage>,
    pub two_stage: Option<Sandwich>,
    /// Only if the instruments are weak.
    pub reduced_form: Option<ReducedForm>,
}

/// That of one endogenous regressor.
#[derive(Clone, Debug)]
pub(crate) struct FittedFirstStage {
    pub effective_f: f64,
    pub effects: Vec<InstrumentEffect>,
}

#[derive(Clone, Debug)]
pub(crate) struct InstrumentEffect {
    pub name: String,
    pub estimate: f64,
    pub error: SandwichError,
}

impl Estimates {
    pub fn new(structural: &Structural, regressions: &Regressions<'_>) -> Result<Self> {
        structural.statistics.check_full_rank()?;
        let stages = Stages::new(structural, regressions)?;
        let two_stage = stages.two_stage()?;
        let count = structural.endogenous.len();
        let mut first_stages = Vec::new();
        let mut reduced_form = None;
        for (regressor, &column) in structural.endogenous.iter().enumerate() {
            let own = stages.unless_exact(unit_vector(regressor, count + 1)?)?;
            let strength = match &two_stage {
                _ if count == 1 => stages.strength(own.as_ref()),
                Some(_) => {
                    stages.strength(stages.unless_exact(stages.given_others(regressor))?.as_ref())
                }
                None => return Err(unidentified(structural)),
            };
            if count > 1 && strength.effective_f < strength.least_f() {
                return Err(too_weak(&structural.statistics.names.heading(column), strength));
            }
            first_stages.push(FittedFirstStage {
                effective_f: strength.effective_f,
                effects: stages.effects(regressor, own.as_ref())?,
            });
            let is_weak = count == 1 && strength.trust() < 1.0;
            if let Some(own) = own.filter(|_| is_weak && is_measured(&two_stage, column)) {
                reduced_form = Some(ReducedForm::new(&stages, own, strength.trust())?);
            }
        }
        Ok(Self { first_stages, two_stage, reduced_form })
    }
}

/// A slope that rests on one row, cluster or period has an infinite interval, however weak or strong
/// its instruments seem.
fn is_measured(two_stage: &Option<Sandwich>, column: usize) -> bool {
    two_stage.as_ref().is_none_or(|own| own.standard_errors()[column].is_finite())
}

impl Stages<'_> {
    /// The [`reduced`](Self::reduced) regression, unless it has no residuals.
    fn unless_exact(&self, weights: Array1<f64>) -> Result<Option<Sandwich>> {
        let left = linalg::norm(&self.unexplained().dot(&weights));
        if left <= EXACT * linalg::norm(&self.explained().dot(&weights)) {
            return Ok(None);
        }
        self.reduced(weights.view()).map(Some)
    }

    fn strength(&self, reduced: Option<&Sandwich>) -> Strength {
        let (instruments, outcomes) = self.explained().dim();
        reduced.map_or(Strength::PERFECT, |own| Strength::of(own, instruments, outcomes - 1))
    }

    /// The weights of a regressor less its two-stage fit on the others.
    fn given_others(&self, regressor: usize) -> Array1<f64> {
        let count = self.explained().ncols() - 1;
        let mut order: Vec<usize> = (0..count).filter(|&other| other != regressor).collect();
        order.push(regressor);
        let triangle = linalg::triangularize(&self.explained().select(Axis(1), &order));
        let mut slopes = triangle.slice(s![..-1, -1]).to_vec();
        linalg::solve_triangular(&triangle, &mut slopes);
        let mut weights = Array1::zeros(count + 1);
        weights[regressor] = 1.0;
        for (&other, slope) in order.iter().zip(slopes) {
            weights[other] = -slope;
        }
        weights
    }

    fn effects(&self, regressor: usize, own: Option<&Sandwich>) -> Result<Vec<InstrumentEffect>> {
        const NO_ERROR: SandwichError =
            SandwichError { standard_error: 0.0, degrees_of_freedom: f64::INFINITY };
        let estimates = self.first_stage(regressor);
        let effect = |(column, name)| {
            let contrast = unit_vector(column, estimates.len())?;
            let error = own.map_or(NO_ERROR, |own| own.sampling(contrast));
            Ok(InstrumentEffect { name, estimate: estimates[column], error })
        };
        self.instruments().zip(self.instrument_names()).map(effect).collect()
    }
}

const CURE: &str = "With several endogenous regressors no interval would be honest. Find stronger \
                    instruments, or take one regressor as endogenous and leave the others out";

fn too_weak(regressor: &str, strength: Strength) -> Error {
    let reason = format!(
        "they are weak: the effective F of {regressor}, given the other endogenous regressors, is \
         {:.1}, and must be at least {:.0}. {CURE}",
        strength.effective_f,
        strength.least_f().ceil()
    );
    Error::data("the instruments", reason)
}

fn unidentified(structural: &Structural) -> Error {
    let name = |&column: &usize| structural.statistics.names.heading(column);
    let names = crate::error::listed(&Vec::from_iter(structural.endogenous.iter().map(name)));
    Error::data(
        "the instruments",
        format!("they are too weak to tell {names} apart at all. {CURE}"),
    )
}
