//! From a model with instruments and its rows to their posterior.

use ndarray::Array2;

use super::Data;
use crate::error::{Error, Result};
use crate::inference::absorbed::Swept;
use crate::inference::instruments::{Estimates, Instrumented, Regressions, Structural};
use crate::inference::sandwich::{LeastSquares, combined};
use crate::model::{CoefficientPrior, Instruments, Model, Passes, Rows};
use crate::numerics::linalg::{self, Geometry};
use crate::statistics::Statistics;

impl Data {
    pub fn structural(&self, model: &Model) -> Result<Structural> {
        let (CoefficientPrior::Normal(prior), Some(instruments)) =
            (&model.coefficients, &model.instruments)
        else {
            return Err(Error::Unsupported { reason: "instruments go with a normal prior" });
        };
        let statistics = self.summary.statistics.clone();
        Ok(Structural {
            prior: prior.for_rows(&statistics, model.prior_width)?,
            likelihood: model.likelihood,
            endogenous: instruments.endogenous.clone(),
            statistics,
        })
    }
}

/// Those of x and of the instruments.
fn all_names(structural: &Structural, instruments: &Instruments) -> Vec<String> {
    [structural.statistics.headings(), instruments.names.clone()].concat()
}

fn with_instruments(rows: &Rows) -> Array2<f64> {
    match &rows.instruments {
        Some(instruments) => linalg::side_by_side(rows.len(), &[rows.x.view(), instruments.view()]),
        None => rows.x.clone(),
    }
}

/// For a model with no absorbed effects.
pub(super) fn of_passes(
    model: &Model,
    instruments: &Instruments,
    data: &Data,
    passes: Passes<'_>,
) -> Result<Instrumented> {
    let structural = data.structural(model)?;
    let names = all_names(&structural, instruments);
    let mut statistics = Statistics::new(names.len())?;
    passes(&mut |rows| {
        statistics = statistics.with_weighted(&with_instruments(rows), &rows.y, rows.weights())?;
        Ok(())
    })?;
    if structural.statistics.tally().single_precision {
        statistics.mark_single_precision();
    }
    let with_errors = |fit: LeastSquares, map: &Array2<f64>| {
        let Some(errors) = &model.sandwich else { return fit.with_iid_errors() };
        fit.read(errors, &|visit| {
            passes(&mut |rows| {
                let (x, y) = combined(&with_instruments(rows), &rows.y, map);
                visit(&Rows { x, y, instruments: None, ..rows.clone() })
            })
        })
    };
    let geometry = &Geometry::of(&statistics);
    let regressions =
        Regressions { statistics: &statistics, names, geometry, with_errors: &with_errors };
    let estimates = Estimates::new(&structural, &regressions)?;
    Instrumented::new(structural, estimates)
}

pub(super) fn of_swept(
    model: &Model,
    instruments: &Instruments,
    data: &Data,
    swept: Swept,
) -> Result<Instrumented> {
    let structural = data.structural(model)?;
    let names = all_names(&structural, instruments);
    let rows = swept.with_instruments(Statistics::new(names.len())?, model.sandwich.as_ref())?;
    let with_errors = |fit: LeastSquares, map: &Array2<f64>| match &model.sandwich {
        Some(errors) => rows.sandwich(fit, map, errors),
        None => fit.with_iid_errors(),
    };
    let regressions = Regressions {
        statistics: &rows.statistics,
        names,
        geometry: &rows.geometry,
        with_errors: &with_errors,
    };
    let estimates = Estimates::new(&structural, &regressions)?;
    Instrumented::new(structural, estimates)
}
