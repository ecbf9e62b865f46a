//! Mean outcomes on their own scale, as linear functions of the unknowns.
//!
//! Each row's mean outcome is replaced by its tangent at the posterior mean. A mean of those is then
//! taken to the scale of the model, where it is nearly linear, and back again.

use ndarray::Array1;

use super::response::{Columns, Estimates, Response, Sum, add_column};
use super::smearing::{Derivative, MeanOutcome, Residuals, Smearing};
use crate::answers::analysis::Analysis;
use crate::data::{Column, Levels, Memo, Source};
use crate::error::{Error, Result};
use crate::formula::{Expression, Linear, OutcomeScale, Unknown, Written};
use crate::inference::mixture::MeanSpread;
use crate::model::Family;
use crate::numerics::marginal::Inverse;

pub(super) struct Outcome {
    estimates: Estimates,
    spread: Option<MeanSpread>,
    pub smearing: Smearing,
}

/// Some rows' mean responses η and the logarithms u of their noise's multiple, or the derivatives of those.
struct Estimated<'a> {
    columns: &'a Columns,
    means: Array1<f64>,
    spreads: Array1<f64>,
}

impl Outcome {
    /// The residuals are those of the fit's own rows, or of `given` if it cannot read those again.
    pub fn new(
        analysis: &Analysis,
        response: &Response<'_>,
        inverse: Inverse,
        given: &dyn Source,
    ) -> Result<Self> {
        let estimates = response.estimates(&analysis.answer)?;
        let spread = analysis.answer.mean_spread();
        let read = |source: &dyn Source| {
            read_residuals(analysis, response, &estimates, spread.as_ref(), source)
        };
        let own = analysis.fitted_rows.0.as_deref().map(|source| read(source));
        let residuals = own.and_then(Result::ok).map_or_else(|| read(given), Ok).map_err(|cause| {
            let reason = format!(
                "it needs the residuals of the rows that were fitted, and the fit cannot read those \
                 again; give them to Fit::with_fitted_rows. The rows at hand will not do: {cause}"
            );
            Error::data("the outcome's scale", reason)
        })?;
        Ok(Self { smearing: Smearing::new(inverse, residuals), estimates, spread })
    }

    fn estimated<'a>(&self, response: &Response<'_>, columns: &'a Columns) -> Estimated<'a> {
        let means = response.values(columns, &self.estimates);
        Estimated { columns, means, spreads: spreads_of(columns, self.spread.as_ref()) }
    }

    /// Adds each row's mean outcome, times its count, to the sum of its subgroup. Given the
    /// derivatives of the columns, it adds the outcome's.
    pub fn add(
        &self,
        response: &Response<'_>,
        (columns, derivatives): (&Columns, Option<&Columns>),
        counts: &Array1<f64>,
        subgroups: &[u32],
        sums: &mut [Sum],
    ) {
        let rows = self.estimated(response, columns);
        let at_row = |row: usize| self.smearing.at(rows.means[row], rows.spreads[row]);
        let outcomes: Vec<MeanOutcome> = (0..counts.len()).map(at_row).collect();
        let each = |part: &dyn Fn(usize, &MeanOutcome) -> f64| {
            Array1::from_shape_fn(counts.len(), |row| counts[row] * part(row, &outcomes[row]))
        };
        let ones = Array1::ones(counts.len());
        let mut add_tangent =
            |rows: &Estimated<'_>, in_mean: Array1<f64>, in_spread: Array1<f64>| {
                response.add(rows.columns, &in_mean, subgroups, sums);
                add_column(None, rows.means.view(), &-in_mean, subgroups, sums);
                let Some(spread) = &self.spread else { return };
                for (j, z) in
                    rows.columns.spread_about(&spread.center).columns().into_iter().enumerate()
                {
                    add_column(Some(Unknown::Spread(j)), z, &in_spread, subgroups, sums);
                }
            };

        let in_mean = each(&|_, outcome| outcome.in_mean.value);
        let in_spread = each(&|_, outcome| outcome.in_spread.value);
        let values;
        let in_error;
        if let Some(derivatives) = derivatives {
            let moves = self.estimated(response, derivatives);
            let moved = |row: usize, own: Derivative| {
                own.in_mean * moves.means[row] + own.in_spread * moves.spreads[row]
            };
            values = &in_mean * &moves.means + &in_spread * &moves.spreads;
            in_error = each(&|row, outcome| moved(row, outcome.in_error));
            add_tangent(&moves, in_mean, in_spread);
            let in_mean = each(&|row, outcome| moved(row, outcome.in_mean));
            add_tangent(&rows, in_mean, each(&|row, outcome| moved(row, outcome.in_spread)));
        } else {
            values = each(&|_, outcome| outcome.value);
            in_error = each(&|_, outcome| outcome.in_error.value);
            add_tangent(&rows, in_mean, in_spread);
        }
        add_column(None, values.view(), &ones, subgroups, sums);
        add_column(Some(Unknown::Smearing), in_error.view(), &ones, subgroups, sums);
    }
}

/// The mean outcome without its shift, from its tangent and that one's posterior mean.
pub(super) fn curved(scale: OutcomeScale, tangent: &Linear, value: f64) -> Expression {
    let at = scale.inverse.argument(value);
    let mut linear =
        tangent.minus(&Linear::of_constant(value)).times(scale.inverse.derivative(at).recip());
    linear.add_constant(at.into());
    match scale.inverse {
        Inverse::Exp { rate } => Expression::from(linear.times(rate)).exp(),
        Inverse::Square => Expression::from(linear).squared(),
    }
}

fn spreads_of(columns: &Columns, spread: Option<&MeanSpread>) -> Array1<f64> {
    match spread {
        Some(MeanSpread { slopes, center }) => columns.spread_about(center).dot(slopes),
        None => Array1::zeros(columns.rows()),
    }
}

fn read_residuals(
    analysis: &Analysis,
    response: &Response<'_>,
    estimates: &Estimates,
    spread: Option<&MeanSpread>,
    source: &dyn Source,
) -> Result<Residuals> {
    let mut values = Vec::new();
    let mut counts = Vec::new();
    let mut sum_of_means = 0.0;
    let mut clusters = Vec::new();
    let mut levels = Levels::default();
    let mut memos = Vec::new();
    analysis.each_fitted(source, &mut |written| {
        let columns = response.columns(&written.kept, None, &mut memos)?;
        let means = response.values(&columns, estimates);
        let own_counts = written.counts.clone().unwrap_or_else(|| Array1::ones(means.len()));
        sum_of_means += means.dot(&own_counts);
        values.extend((&written.outcome - means) / spreads_of(&columns, spread).exp());
        counts.extend(own_counts);
        if let Some(column) = clusters_of(analysis, response, &written) {
            clusters.extend(levels.learn(column, &mut Memo::default()));
        }
        Ok(())
    })?;
    let counts = Array1::from(counts);
    Ok(Residuals {
        values: values.into(),
        center: sum_of_means / counts.sum(),
        clusters: Some(clusters).filter(|clusters| !clusters.is_empty()),
        counts,
    })
}

/// The errors' clusters, or the first grouping whose effects are left in the residuals.
fn clusters_of<'a>(
    analysis: &Analysis,
    response: &Response<'_>,
    written: &'a Written,
) -> Option<&'a Column> {
    let errors = analysis.answer.model.sandwich.as_ref();
    if errors.is_some_and(|errors| matches!(errors.family, Family::Clustered(_))) {
        return written.keys.first();
    }
    let mut parts = analysis.design.other_parts().iter().zip(&written.groups);
    let is_left = |part| !response.has_own_effects(part);
    parts.find_map(|(part, groups)| (!part.keys.is_empty() && is_left(part)).then_some(groups))
}
