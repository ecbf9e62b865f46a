//! The trees' prior, which takes its scales from the rows.

use std::sync::Arc;

use ndarray::{Axis, concatenate};

use super::inputs::{Binned, Inputs};
use crate::error::{Error, Result};
use crate::likelihood::{Noise, NoisePrior};
use crate::model::{CoefficientPrior, Model, Rows, Shape, Trees};
use crate::numerics::marginal::sorted_quantile;
use crate::numerics::sorting::sorted;
use crate::statistics::{Centered, Statistics};

/// A node at depth d splits with probability BASE/(1 + d)², if any input can part it.
const BASE: f64 = 0.95;

/// y's range is this many prior sds of the trees' sum.
const RANGE_IN_SDS: f64 = 4.0;

/// Under Student-t errors, that range leaves out this share of the rows at each end.
const OUTLIERS: f64 = 0.01;

/// σ² is inverse χ² on 3 degrees of freedom, and is below a linear fit's with probability 0.9. The second is
/// the tenth percentile of that χ².
const NOISE_DEGREES: f64 = 3.0;
const NOISE_QUANTILE: f64 = 0.584_374_374_155_183_5;

#[derive(Debug)]
pub(crate) struct TreePrior {
    pub count: usize,
    /// That of one leaf's value, in y's units.
    pub leaf_sd: f64,
    pub inputs: Arc<Inputs>,
    /// Those that have more than one bin.
    pub(super) usable: Vec<usize>,
    pub(super) rows: Binned,
    /// The prior of σ that goes with it.
    pub noise: Noise,
}

impl TreePrior {
    /// `statistics` is that of the rows' x and y.
    pub fn new(model: &Model, trees: &Trees, rows: &Rows, statistics: &Statistics) -> Result<Self> {
        check_level_is_flat(model, statistics)?;
        let columns = rows
            .trees
            .as_ref()
            .ok_or(Error::Unsupported { reason: "the rows lack the trees' inputs" })?;
        let inputs = Inputs::learn(trees, columns);
        let usable: Vec<usize> = (0..inputs.0.len()).filter(|&k| inputs.0[k].bins() > 1).collect();
        if usable.is_empty() {
            return Err(Error::Constant { label: format!("every variable of {}", trees.name) });
        }
        let sd = match trees.sd {
            Some(sd) => sd,
            None => outcome_range(model, rows)? / RANGE_IN_SDS,
        };
        Ok(Self {
            count: trees.count,
            leaf_sd: model.prior_width * sd / (trees.count as f64).sqrt(),
            rows: inputs.binned(columns),
            inputs: Arc::new(inputs),
            noise: noise_prior(model, trees, rows)?,
            usable,
        })
    }

    pub(super) fn split_probability(depth: usize) -> f64 {
        BASE / ((1 + depth) * (1 + depth)) as f64
    }
}

/// The trees' level is not told apart from the model's own, and can be handed to that only if it is flat.
fn check_level_is_flat(model: &Model, statistics: &Statistics) -> Result<()> {
    let is_flat = match (statistics.intercept(), &model.coefficients) {
        _ if model.has_absorbed_terms() => true,
        (None, _) => false,
        (Some(j), _) if model.constraints.names().any(|name| *name == statistics.headings()[j]) => {
            false
        }
        (Some(j), CoefficientPrior::Normal(prior)) => {
            prior.for_rows(statistics, 1.0)?.belief.marginal_sd(j).is_none()
        }
        (Some(_), _) => true,
    };
    let reason = "trees have a level of their own, so the intercept beside them must be flat; keep it in \
                  the formula, and give it no prior, bound or sum";
    if is_flat { Ok(()) } else { Err(Error::Incompatible { reason }) }
}

fn outcome_range(model: &Model, rows: &Rows) -> Result<f64> {
    let y = sorted(rows.y.to_vec());
    let range = |tail: f64| sorted_quantile(&y, 1.0 - tail) - sorted_quantile(&y, tail);
    let tails = if model.law.shape == Shape::Normal { [0.0; 2] } else { [OUTLIERS, 0.0] };
    tails.into_iter().map(range).find(|&range| range > 0.0).ok_or(Error::PerfectFit)
}

/// Trees can fit every row, so a prior that lets σ fall to 0 gives way to a proper one.
fn noise_prior(model: &Model, trees: &Trees, rows: &Rows) -> Result<Noise> {
    let stated = model.likelihood.noise;
    let Noise::Unknown(NoisePrior { scale: 0.0, half: None, .. }) = stated else {
        return Ok(stated);
    };
    let numbers: Vec<usize> =
        (0..trees.inputs.len()).filter(|&k| trees.inputs[k].levels.is_none()).collect();
    let linear = rows
        .trees
        .iter()
        .fold(rows.x.clone(), |x, z| concatenate![Axis(1), x, z.select(Axis(1), &numbers)]);
    let statistics =
        Statistics::new(linear.ncols())?.with_weighted(&linear, &rows.y, rows.weights())?;
    let centered = Centered::new(&statistics);
    let spectrum = centered.spectrum(&centered.unit_scales())?;
    let spare_rows = centered.degrees_of_freedom - spectrum.values.len() as f64;
    let variance = if spectrum.residual > 0.0 && spare_rows >= 1.0 {
        spectrum.residual.powi(2) / spare_rows
    } else {
        centered.response_norm().powi(2) / centered.degrees_of_freedom.max(1.0)
    };
    let scale = 0.5 * NOISE_QUANTILE * variance;
    Ok(Noise::Unknown(NoisePrior { shape: 0.5 * NOISE_DEGREES, scale, half: None }))
}
