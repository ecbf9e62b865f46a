//! Mean outcomes on their own scale, as linear functions of the unknowns.
//!
//! Each row's mean outcome is replaced by its tangent at the posterior mean. A mean of those is then
//! taken to the scale of the model, where it is nearly linear, and back again.

use ndarray::Array1;

use super::response::{Columns, Estimates, Response};
use super::smearing::{Derivative, MeanOutcome, Residuals, Smearing};
use super::subgroups::Cells;
use super::sums::Sums;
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
pub(super) struct Estimated {
    means: Array1<f64>,
    spreads: Array1<f64>,
}

/// Some rows' weights in η and in u.
pub(super) struct Tangent {
    in_mean: Array1<f64>,
    in_spread: Array1<f64>,
}

impl Estimated {
    /// Each row moved as the first of its cell has, from one setting to another.
    pub fn moved(&self, cells: &Cells, from: &Self, to: &Self) -> Self {
        Self {
            means: &self.means + cells.spread_out(&(&to.means - &from.means)),
            spreads: &self.spreads + cells.spread_out(&(&to.spreads - &from.spreads)),
        }
    }
}

impl Tangent {
    /// Each cell's total, times a sign.
    pub fn of_cells(&self, cells: &Cells, sign: f64) -> Self {
        Self {
            in_mean: cells.totals(&self.in_mean) * sign,
            in_spread: cells.totals(&self.in_spread) * sign,
        }
    }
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

    pub fn estimated(&self, response: &Response<'_>, columns: &Columns) -> Estimated {
        let means = response.values(columns, &self.estimates);
        Estimated { means, spreads: spreads_of(columns, self.spread.as_ref()) }
    }

    fn at_each(&self, rows: &Estimated) -> Vec<MeanOutcome> {
        let at_row = |(&mean, &spread): (&f64, &f64)| self.smearing.at(mean, spread);
        rows.means.iter().zip(&rows.spreads).map(at_row).collect()
    }

    /// Adds what is constant in each row's mean outcome, times its count. The rest is
    /// [added](Self::add_tangent) with the weights that this returns.
    pub fn add_means(
        &self,
        rows: &Estimated,
        counts: &Array1<f64>,
        sums: &mut Sums<'_>,
    ) -> Tangent {
        let outcomes = self.at_each(rows);
        let each =
            |part: fn(&MeanOutcome) -> f64| Array1::from_iter(outcomes.iter().map(part)) * counts;
        let tangent = Tangent {
            in_mean: each(|outcome| outcome.in_mean.value),
            in_spread: each(|outcome| outcome.in_spread.value),
        };
        let constants = each(|outcome| outcome.value) - &tangent.in_mean * &rows.means;
        sums.add_each(None, &constants);
        sums.add_each(Some(Unknown::Smearing), &each(|outcome| outcome.in_error.value));
        tangent
    }

    /// Adds the slope of each row's mean outcome, times its count.
    pub fn add_slopes(
        &self,
        response: &Response<'_>,
        columns: &Columns,
        derivatives: &Columns,
        counts: &Array1<f64>,
        sums: &mut Sums<'_>,
    ) {
        let rows = self.estimated(response, columns);
        let moves = self.estimated(response, derivatives);
        let outcomes = self.at_each(&rows);
        let each = |part: &dyn Fn(&MeanOutcome) -> f64| {
            Array1::from_iter(outcomes.iter().map(part)) * counts
        };
        let moved = |own: fn(&MeanOutcome) -> Derivative| {
            each(&|outcome| own(outcome).in_mean) * &moves.means
                + each(&|outcome| own(outcome).in_spread) * &moves.spreads
        };
        let of_moves = Tangent {
            in_mean: each(&|outcome| outcome.in_mean.value),
            in_spread: each(&|outcome| outcome.in_spread.value),
        };
        let of_rows = Tangent {
            in_mean: moved(|outcome| outcome.in_mean),
            in_spread: moved(|outcome| outcome.in_spread),
        };
        let constants = &of_moves.in_spread * &moves.spreads - &of_rows.in_mean * &rows.means;
        sums.add_each(None, &constants);
        sums.add_each(Some(Unknown::Smearing), &moved(|outcome| outcome.in_error));
        self.add_tangent(response, derivatives, &of_moves, sums);
        self.add_tangent(response, columns, &of_rows, sums);
    }

    pub fn add_tangent(
        &self,
        response: &Response<'_>,
        columns: &Columns,
        tangent: &Tangent,
        sums: &mut Sums<'_>,
    ) {
        response.add(columns, &tangent.in_mean, sums);
        let Some(spread) = &self.spread else { return };
        for (j, z) in columns.spread_about(&spread.center).columns().into_iter().enumerate() {
            sums.add_column(Some(Unknown::Spread(j)), z, &tangent.in_spread);
        }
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
    let is_sampled = analysis.design.has_sampling_weights();
    let mut counts = Vec::new();
    let mut copies = Vec::new();
    let mut sum_of_means = 0.0;
    let mut clusters = Vec::new();
    let mut levels = Levels::default();
    let mut memos = Vec::new();
    analysis.each_fitted(source, &mut |written| {
        let columns = response.columns(&written.kept, None, &mut memos)?;
        let means = response.values(&columns, estimates);
        let mut own_counts = written.counts.clone().unwrap_or_else(|| Array1::ones(means.len()));
        copies.extend(&own_counts);
        if let Some(weights) = written.precisions.as_ref().filter(|_| is_sampled) {
            own_counts *= weights;
        }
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
        copies: copies.into(),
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
