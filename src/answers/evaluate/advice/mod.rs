//! Tests of a model's errors, which end in the cure.

mod drawn;
mod p_values;

use std::fmt;

use ndarray::{Array1, ArrayRef1, ArrayRef2, Axis};

pub(crate) use self::drawn::{CheckContext, Grouping, check_model_errors};
use self::p_values::standardized;
use super::leave_one_out::Clusters;
use super::residuals::check_serial;
use crate::answers::report::text::{printable, significant};
use crate::data::Column;
use crate::error::{Error, Result};
use crate::likelihood::Likelihood;
use crate::model::{Arrays, Errors, Rows};
use crate::numerics::linalg;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::{Statistics, Weights};

/// Each test is judged at this level, so that the five together raise under 5% of false alarms.
pub(crate) const LEVEL: f64 = 0.01;

/// The tests need so many rows beyond those that the fit takes.
const MIN_SPARE_ROWS: usize = 8;

/// The serial test looks back one row for each so many, and at most a year of quarters.
const ROWS_FOR_A_LAG: usize = 20;
const MAX_LAGS: usize = 4;

/// The p-values of five tests that errors are independent, equal and normal, and what to do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ErrorChecks {
    /// Whether the columns and their squares explain the squared residuals (Koenker), or the
    /// model's groups explain their sizes.
    pub unequal: f64,
    /// Whether residuals, alone or times a column, add up within the clusters or the model's groups.
    pub clustered: Option<f64>,
    /// Whether the residuals of up to four earlier rows explain a row's (Breusch and Godfrey). In a
    /// panel or a model with groups, whether the row before it in its unit or group does.
    pub serial: f64,
    /// Whether the residuals' mean differs from the centre that Student-t errors would find.
    pub skewed: f64,
    /// Whether the residuals' kurtosis is above the normal's (Anscombe and Glynn).
    pub heavy_tails: f64,
    /// Whether the rows are known to be in the order of time.
    pub is_in_time: bool,
    /// Whether each residual is so like the one before that no errors can allow for it, and the
    /// variables should be differenced.
    pub near_unit_root: bool,
    /// The errors to use, from the first test that is below 0.01: clustered; serial, if the rows are
    /// in time; robust, for unequal or skewed errors; and Student-t. Each of the first three also
    /// allows for what comes after it. A model that learns scales takes no sandwich, and is advised
    /// AR(1) errors, a spread or Student-t errors.
    pub advice: Errors,
    /// What else to change, where no errors that go with the model would do.
    pub other_change: Option<String>,
}

/// What one test says.
pub(crate) struct Verdict {
    pub name: &'static str,
    pub p_value: f64,
    pub is_found: bool,
}

impl ErrorChecks {
    pub(crate) fn verdicts(&self) -> Vec<Verdict> {
        let tests = [
            ("unequal", Some(self.unequal)),
            ("clustered", self.clustered),
            ("serial", Some(self.serial)),
            ("skewed", Some(self.skewed)),
            ("heavy-tailed", Some(self.heavy_tails)),
        ];
        let verdict = |(name, p_value): (_, Option<f64>)| {
            p_value.map(|p_value| Verdict { name, p_value, is_found: p_value < LEVEL })
        };
        tests.into_iter().filter_map(verdict).collect()
    }

    /// What there is to say besides which errors to use.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let is_clustered = self.clustered.is_some_and(|p| p < LEVEL);
        let mut remarks = Vec::new();
        if !self.is_in_time && self.serial < LEVEL && !is_clustered {
            let question = "Are the rows in time? If they are, say so with Regression::time and check \
                            again. A table that is only sorted looks serial too.";
            remarks.push(question.to_owned());
        }
        if self.near_unit_root && !is_clustered {
            let condition = if self.is_in_time { "The" } else { "If they are, the" };
            remarks.push(format!(
                "{condition} residuals are near a unit root, where even serial errors are too \
                 narrow; take differences of the outcome and the regressors."
            ));
        }
        remarks.extend(self.other_change.clone());
        remarks
    }
}

impl fmt::Display for ErrorChecks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Verdict { name, p_value, is_found } in self.verdicts() {
            let verdict = if is_found { "yes" } else { "no" };
            writeln!(f, "{name:12}  {verdict:3}  p = {}", significant(p_value, 2))?;
        }
        for remark in self.remarks() {
            writeln!(f, "{}", printable(&remark))?;
        }
        write!(f, "Use {}", printable(&self.advice.to_string()))
    }
}

/// What is known about the order of the rows.
pub(crate) enum RowOrder {
    Unknown,
    /// The rows in the order of time, and the serial errors that go by it.
    InTime {
        order: Vec<usize>,
        serial: Errors,
    },
    /// The column of units, and the runs of a unit's rows that follow each other.
    InPanel {
        unit: String,
        spells: Vec<Vec<usize>>,
    },
}

impl RowOrder {
    fn rows(&self, count: usize) -> Vec<usize> {
        match self {
            Self::Unknown => (0..count).collect(),
            Self::InTime { order, .. } => order.clone(),
            Self::InPanel { spells, .. } => spells.concat(),
        }
    }
}

/// Tests the least-squares residuals of these rows for unequal, serial, skewed and heavy-tailed
/// errors, and for clustered ones given a named column. Time is the order of the rows. A frequency
/// weight counts in the fit, and each row is tested once.
///
/// # Errors
/// If the rows are bad, are collinear, are fitted exactly, or are fewer than 8 beyond the columns.
pub fn check_errors(
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    weights: Option<Weights<'_, f64>>,
    clusters: Option<(&str, &Column)>,
) -> Result<ErrorChecks> {
    Statistics::new(x.ncols())?.updated(x, y, weights)?;
    let (name, column) = clusters.unzip();
    if let Some(column) = column {
        Clusters::new(column, y.len())?;
    }
    let arrays = Arrays::new(x, y).with_weights(weights.map(Weights::reborrowed));
    let rows = arrays.collect(&Vec::from_iter(column))?;
    let order = RowOrder::InTime { order: (0..rows.len()).collect(), serial: Errors::serial() };
    check_errors_in(&order, &rows, name.zip(rows.keys.first()))
}

/// For a model that has no terms.
pub(crate) fn check_errors_in(
    order: &RowOrder,
    rows: &Rows,
    clusters: Option<(&str, &Column)>,
) -> Result<ErrorChecks> {
    let columns = rows.x.ncols();
    if rows.len() < columns + MIN_SPARE_ROWS {
        return Err(Error::too_few_rows(rows.len() as f64, "checks of the errors"));
    }
    // A prior that pulled the fit away from the rows would show as a pattern in the residuals.
    let statistics = rows.added_to(&Statistics::new(columns)?)?;
    let fit = Posterior::from_statistics(
        Prior::<f64>::flat(columns)?,
        Likelihood::unknown_variance(),
        &statistics,
    )?;
    let in_order = order.rows(rows.len());
    let x = rows.x.select(Axis(0), &in_order);
    let roots: Array1<f64> = in_order.iter().map(|&i| rows.weights().precision(i).sqrt()).collect();
    let weighted_x = &x * &roots.view().insert_axis(Axis(1));
    let weighted_y = rows.y.select(Axis(0), &in_order) * &roots;
    let lags = (rows.len() / ROWS_FOR_A_LAG).clamp(1, MAX_LAGS);
    let (residuals, serial) = check_serial(&fit, &weighted_x, &weighted_y, lags)?;
    let residuals = &residuals / linalg::norm(&residuals);

    let clustered = |(_, column): (&str, &Column)| {
        let codes = Clusters::new(&column.select(in_order.iter().copied()), rows.len())?.codes;
        Ok(p_values::clustered(&standardized(&x), &(&residuals * &roots), &codes))
    };
    // With few rows for each column, the fitted value stands in for the columns.
    let z = if p_values::is_narrow(rows.len(), columns) {
        standardized(&x)
    } else {
        standardized(&fit.predict(&x)?.mean().insert_axis(Axis(1)))
    };
    let serial = serial.p_value;
    let mut checks = ErrorChecks {
        unequal: p_values::unequal(&z, &residuals)?,
        clustered: clusters.map(clustered).transpose()?,
        serial,
        skewed: p_values::skewed(&residuals),
        heavy_tails: p_values::heavy_tails(&residuals),
        is_in_time: matches!(order, RowOrder::InTime { .. }),
        near_unit_root: serial < LEVEL && p_values::is_near_unit_root(&residuals),
        advice: Errors::normal(),
        other_change: None,
    };
    let is_clustered = checks.clustered.is_some_and(|p| p < LEVEL);
    let alike_within = if is_clustered { clusters.map(|(name, _)| name) } else { None };
    checks.advice = checks.any_errors(alike_within, order, &Errors::normal())?;
    Ok(checks)
}

impl ErrorChecks {
    /// The cure for a model that takes any errors. `clusters` is a column within which rows are alike.
    fn any_errors(
        &self,
        clusters: Option<&str>,
        order: &RowOrder,
        otherwise: &Errors,
    ) -> Result<Errors> {
        Ok(match (clusters, order) {
            (Some(name), _) => Errors::clustered([name])?,
            (_, RowOrder::InTime { serial, .. }) if self.serial < LEVEL => serial.clone(),
            _ if self.unequal < LEVEL || self.skewed < LEVEL => Errors::robust(),
            _ if self.heavy_tails < LEVEL => Errors::student_t(),
            _ if otherwise.is_sandwich() => Errors::normal(),
            _ => otherwise.clone(),
        })
    }
}
