//! Tests of the errors of any model.
//!
//! Residuals from the posterior mean are shrunk and correlated wherever effects were learned. Those
//! from one draw of all the unknowns are not: if the model is right, they are a sample of its errors
//! (Yuan and Johnson 2012). Turned into normal scores, they take the same tests under any error law.

use ndarray::{Array1, Array2, Axis, array, concatenate};

use super::p_values::{self, standardized};
use super::{ErrorChecks, LEVEL, MIN_SPARE_ROWS, RowOrder};
use crate::answers::evaluate::Subject;
use crate::answers::evaluate::leave_one_out::Clusters;
use crate::data::Column;
use crate::error::{Error, Result, check};
use crate::inference::answer::Answer;
use crate::inference::mixture::Regressions;
use crate::model::{CoefficientPrior, Errors, Family, Model, Rows};
use crate::numerics::marginal::{Law, Normal, Tail};
use crate::numerics::random::fixed_rng;

/// A spread is advised to have a slope for each level of a grouping with at most so many.
const MAX_SPREAD_LEVELS: usize = 100;

/// The rows' groups by one of the model's groupings, or by a column that the caller names.
pub(crate) struct Grouping<'a> {
    pub name: &'a str,
    /// The one column that the groups are the values of, if there is one.
    pub column: Option<&'a str>,
    pub groups: &'a Column,
    pub is_modelled: bool,
}

/// What the tests need to know besides the model and its rows.
pub(crate) struct CheckContext<'a> {
    pub errors: &'a Errors,
    pub order: RowOrder,
    /// Whether AR(1) errors could take the place of its own.
    pub takes_ar1: bool,
    pub groupings: Vec<Grouping<'a>>,
    /// Each term as a formula would have it, and its columns of x.
    pub terms: Vec<(String, Vec<usize>)>,
}

/// The p-values of one grouping.
struct Within<'a> {
    grouping: &'a Grouping<'a>,
    levels: usize,
    clustered: f64,
    serial: f64,
    unequal: f64,
}

impl Within<'_> {
    /// The term that gives each of its levels a noise of its own, unless they are too many.
    fn spread_term(&self) -> Option<String> {
        let name = self.grouping.column?;
        (self.levels <= MAX_SPREAD_LEVELS).then(|| format!("factor(`{name}`)"))
    }
}

/// The test with the least p-value among some.
struct Least<'a, T> {
    test: &'a T,
    /// With Bonferroni's factor.
    p_value: f64,
}

fn least<T>(tests: &[T], p_value: impl Fn(&T) -> f64) -> Option<Least<'_, T>> {
    let test = tests.iter().min_by(|a, b| p_value(a).total_cmp(&p_value(b)))?;
    Some(Least { test, p_value: (p_value(test) * tests.len() as f64).min(1.0) })
}

pub(crate) fn check_model_errors(
    answer: &Answer,
    rows: &Rows,
    context: &CheckContext<'_>,
) -> Result<ErrorChecks> {
    if rows.len() < MIN_SPARE_ROWS {
        return Err(Error::too_few_rows(rows.len() as f64, "checks of the errors"));
    }
    let (fitted, scores) = normal_scores(&answer.with_likelihood(), rows)?;
    let exogenous = exogenous_columns(&answer.model, rows);
    let is_narrow = p_values::is_narrow(rows.len(), exogenous.ncols());
    let z = standardized(&if is_narrow { exogenous } else { fitted.insert_axis(Axis(1)) });
    let order = context.order.rows(rows.len());

    let mut within = Vec::new();
    for grouping in &context.groupings {
        let Clusters { codes, members, .. } = Clusters::new(grouping.groups, rows.len())?;
        let mut series = vec![Vec::new(); members.len()];
        for &i in order.iter() {
            series[codes[i] as usize].push(i);
        }
        within.push(Within {
            grouping,
            levels: members.len(),
            clustered: p_values::clustered(&z, &scores, &codes),
            serial: p_values::serial_within(&series, &scores),
            unequal: p_values::unequal_between(&members, &scores),
        });
    }
    // The model's own groupings come first.
    let modelled = within.iter().filter(|each| each.grouping.is_modelled).count();
    let modelled = &within[..modelled];
    let clustered = least(&within, |each| each.clustered);
    let serial_within = match &context.order {
        RowOrder::InPanel { unit, spells } => {
            let of_unit = within.iter().find(|each| each.grouping.column == Some(unit));
            of_unit.map(|test| Least { test, p_value: p_values::serial_within(spells, &scores) })
        }
        _ => least(modelled, |each| each.serial),
    };
    let serial = match &serial_within {
        Some(least) => least.p_value,
        None => p_values::serial_within(std::slice::from_ref(&order), &scores),
    };
    let by_columns = p_values::unequal(&z, &scores)?;
    let by_groups = least(modelled, |each| each.unequal);
    let unequal = match &by_groups {
        // The lesser of two tests takes Bonferroni's factor.
        Some(least) => (2.0 * least.p_value.min(by_columns)).min(1.0),
        None => by_columns,
    };
    let mut checks = ErrorChecks {
        unequal,
        clustered: clustered.as_ref().map(|least| least.p_value),
        serial,
        skewed: p_values::skewed(&scores),
        heavy_tails: p_values::heavy_tails(&scores),
        is_in_time: !matches!(context.order, RowOrder::Unknown),
        near_unit_root: serial_within.is_none()
            && serial < LEVEL
            && p_values::is_near_unit_root(&scores.select(Axis(0), &order)),
        advice: context.errors.clone(),
        other_change: None,
    };

    let correlated = match (clustered, serial_within) {
        (Some(least), _) if least.p_value < LEVEL => Some(least.test.grouping),
        (_, Some(least)) if least.p_value < LEVEL && checks.is_in_time => Some(least.test.grouping),
        _ => None,
    };
    if answer.model.takes_sandwich() && !context.errors.is_correlated() {
        let clusters = correlated.and_then(|grouping| grouping.column);
        checks.advice = checks.any_errors(clusters, &context.order, context.errors)?;
        return Ok(checks);
    }
    let spread = match by_groups {
        _ if checks.unequal >= LEVEL => None,
        Some(least) if least.p_value < by_columns => least.test.spread_term(),
        _ => most_unequal_term(&context.terms, rows, &scores)?,
    };
    // Serial errors look alike within any group that spans a stretch of time, so their cure comes first.
    if context.takes_ar1 && checks.serial < LEVEL {
        checks.advice = Errors { family: Family::Ar1, ..context.errors.clone() };
        checks.other_change = other_change(&answer.model, &checks, None);
        return Ok(checks);
    }
    checks.advice = checks.modelled_errors(context.errors, spread)?;
    checks.other_change = other_change(&answer.model, &checks, correlated);
    Ok(checks)
}

/// Those that should have nothing to do with the errors: x, with any instruments for the endogenous ones.
fn exogenous_columns(model: &Model, rows: &Rows) -> Array2<f64> {
    let Some((own, instruments)) = model.instruments.as_ref().zip(rows.instruments.as_ref()) else {
        return rows.x.clone();
    };
    let exogenous: Vec<usize> =
        (0..rows.x.ncols()).filter(|j| !own.endogenous.contains(j)).collect();
    concatenate![Axis(1), rows.x.select(Axis(1), &exogenous), *instruments]
}

/// The rows' mean responses in one draw, and their errors as the normals with the same tails. Of
/// correlated errors they are the innovations.
fn normal_scores(answer: &Answer, rows: &Rows) -> Result<(Array1<f64>, Array1<f64>)> {
    let mut rng = fixed_rng();
    let responses = Subject::Model(answer).responses(rows, &mut rng, 1)?;
    let draws = responses.draw(&mut rng, 1)?;
    let fitted = draws.values.row(0).to_owned();
    let standard = draws.law.standard(0);
    let score = |i: usize| {
        let error = (rows.y[i] - fitted[i]) * rows.weights().precision(i).sqrt()
            / responses.noise_scales(&draws, i)[0];
        if draws.law.nu(0).is_infinite() {
            return error;
        }
        let beyond = standard.probability_above(error.abs()).max(f64::MIN_POSITIVE);
        Normal.quantile(beyond, Tail::Upper).copysign(error)
    };
    let mut scores = Array1::from_shape_fn(rows.len(), score);
    if let Some(neighbours) = &responses.neighbours
        && let Some(regressions) = Regressions::new(responses.functions.layout(), &draws.points)
    {
        let innovation = |row: usize| {
            let earlier = &neighbours.given[row].asked;
            let regression = regressions.of(&neighbours.periods, earlier, row);
            let expected = regression.expected(earlier.iter().map(|&other| array![scores[other]]));
            (scores[row] - expected[0]) / regression.sds[0]
        };
        scores = Array1::from_shape_fn(rows.len(), innovation);
    }
    check::representable("a residual", &scores)?;
    Ok((fitted, scores))
}

fn most_unequal_term(
    terms: &[(String, Vec<usize>)],
    rows: &Rows,
    scores: &Array1<f64>,
) -> Result<Option<String>> {
    let mut tests = Vec::new();
    for (name, columns) in terms {
        if p_values::is_narrow(rows.len(), columns.len()) {
            let z = standardized(&rows.x.select(Axis(1), columns));
            tests.push((name, p_values::unequal(&z, scores)?));
        }
    }
    let Some(Least { test: (name, _), .. }) = least(&tests, |&(_, p_value)| p_value) else {
        return Ok(None);
    };
    Ok(Some((*name).clone()))
}

impl ErrorChecks {
    /// The cure among the errors that have a likelihood. `spread` is a term that the noise follows.
    fn modelled_errors(&self, own: &Errors, spread: Option<String>) -> Result<Errors> {
        let has_outliers = self.heavy_tails < LEVEL || self.skewed < LEVEL;
        let earlier = own.spread.as_ref().map(|formula| formula.text());
        match spread.filter(|term| !earlier.is_some_and(|text| text.contains(term))) {
            // Unequal noise looks heavy-tailed too, so the spread comes first.
            Some(term) => own.clone().with_spread(
                &earlier.map_or(format!("~ {term}"), |text| format!("{text} + {term}")),
            ),
            None if !own.is_correlated() && (has_outliers || self.unequal < LEVEL) => {
                Ok(Errors { family: Family::StudentT, ..own.clone() })
            }
            None => Ok(own.clone()),
        }
    }
}

/// What a model that takes no sandwich needs besides its errors.
fn other_change(
    model: &Model,
    checks: &ErrorChecks,
    correlated: Option<&Grouping<'_>>,
) -> Option<String> {
    let is_cured = checks.advice.is_correlated() && model.law.correlation.is_none();
    let is_left_serial = checks.is_in_time && checks.serial < LEVEL && !is_cured;
    let mut sentences = Vec::new();
    match correlated {
        Some(Grouping { name, is_modelled: true, .. }) => sentences.push(format!(
            "Rows are more alike within {name} than its effects allow. Let the slopes vary by {name} \
             too, time's among them; or absorb it, and cluster the errors by it."
        )),
        Some(Grouping { name, .. }) => sentences.push(format!("Rows are alike within {name}; add (1 | {name}).")),
        None if is_left_serial => sentences.push(
            "Neighbours in time are alike. Add a smooth of time or the outcome's last value; or take \
             Errors::serial(), with a normal prior and ns() for any smooth."
                .to_owned(),
        ),
        None => {}
    }
    let needs_more = !sentences.is_empty() || checks.advice != Errors::normal();
    if needs_more && matches!(model.coefficients, CoefficientPrior::Subsets(_)) {
        sentences.push(
            "Subset averaging does not go with that; take the horseshoe in its place.".to_owned(),
        );
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}
