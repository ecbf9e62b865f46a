//! Many results as one table, with a row for each estimate.

use crate::data::{Column, Table};
use crate::dynamic::Path;
use crate::error::{Result, check};
use crate::inference::estimate::{Estimate, Summary};
use crate::inference::fitted::Fitted;
use crate::numerics::linalg;
use crate::real::Real;

/// The fits of [`fit_by`](crate::Regression::fit_by) or [`fit_each`](crate::Regression::fit_each)
/// as one table, with intervals of this mass. `Table::to_arrow` gives it as Arrow.
///
/// | Column | Holds |
/// |---|---|
/// | `key`, as you name it | the group or the outcome |
/// | `term`, `kind` | the estimate's name; `coefficient`, `noise` or `hyperparameter` |
/// | `mean`, `sd`, `median`, `low`, `high`, `probability_positive`, `inclusion_probability` | as in [`Estimate`] |
/// | `rows` | the rows that were fitted |
/// | `warning` | the summary's warnings |
/// | `error` | why there is no fit. That is the key's only row, and all else in it is missing |
///
/// ```
/// use bayeslm::{Regression, data::Table, report::tidy};
///
/// let table = Table::new()
///     .with_numbers("sales", vec![1.0, 3.0, 5.0, 4.0])?
///     .with_labels("region", ["east", "east", "east", "west"].map(String::from).into())?;
/// let results = tidy("region", &Regression::new("sales ~ 1")?.fit_by(&table, "region")?, 0.95)?;
///
/// // East's intercept and σ, and why one row is too few for the west.
/// assert_eq!(results.rows(), 3);
/// assert!((results.numbers("mean")?[0] - 3.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// Unless 0 < `mass` < 1, or if `key` is the name of another column.
pub fn tidy<T: Fitted + Sync>(key: &str, fits: &[(String, Result<T>)], mass: f64) -> Result<Table> {
    check::PROBABILITY.scalar("mass", mass)?;
    let summaries = linalg::map(fits, |(_, fit)| fit.as_ref().map_err(Clone::clone)?.summary(mass));
    let lines = lines(&summaries);
    let labels = Column::Labels(
        lines
            .iter()
            .map(|line| {
                let (name, _) = &fits[line.owner];
                name
            })
            .collect(),
    );
    with_summaries(Table::new().with_column(key, labels)?, &summaries, &lines)
}

impl Summary {
    /// Its estimates as a table, with the columns of [`tidy`] but the key.
    pub fn to_table(&self) -> Table {
        let summaries = [Ok(self.clone())];
        with_summaries(Table::new(), &summaries, &lines(&summaries)).expect("the names differ")
    }
}

/// A row of a table.
pub(crate) struct Line<'a> {
    /// The index of its summary or period.
    pub owner: usize,
    pub kind: &'static str,
    pub estimate: Option<&'a Estimate>,
}

pub(crate) fn lines(summaries: &[Result<Summary>]) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    for (owner, summary) in summaries.iter().enumerate() {
        let Ok(Summary { coefficients, noise_sd, hyperparameters, .. }) = summary else {
            lines.push(Line { owner, kind: "", estimate: None });
            continue;
        };
        for (kind, estimates) in [
            ("coefficient", &coefficients[..]),
            ("noise", std::slice::from_ref(noise_sd)),
            ("hyperparameter", hyperparameters),
        ] {
            lines.extend(estimates.iter().map(|each| Line { owner, kind, estimate: Some(each) }));
        }
    }
    lines
}

fn numbers(lines: &[Line<'_>], value: impl Fn(&Estimate) -> f64) -> Vec<f64> {
    lines.iter().map(|line| line.estimate.map_or(f64::NAN, &value)).collect()
}

/// Adds the columns that every estimate has.
fn with_estimates(table: Table, lines: &[Line<'_>]) -> Result<Table> {
    let terms = lines.iter().map(|line| line.estimate.map_or("", |each| &each.name));
    table
        .with_column("term", Column::Labels(terms.collect()))?
        .with_column("kind", Column::Labels(lines.iter().map(|line| line.kind).collect()))?
        .with_numbers("mean", numbers(lines, |each| each.mean))?
        .with_numbers("sd", numbers(lines, |each| each.sd))?
        .with_numbers("median", numbers(lines, |each| each.median))?
        .with_numbers("low", numbers(lines, |each| each.interval.0))?
        .with_numbers("high", numbers(lines, |each| each.interval.1))?
        .with_numbers("probability_positive", numbers(lines, |each| each.probability_positive))
}

pub(crate) fn with_summaries(
    table: Table,
    summaries: &[Result<Summary>],
    lines: &[Line<'_>],
) -> Result<Table> {
    let owners = || lines.iter().map(|line| summaries[line.owner].as_ref());
    let warnings = owners().map(|owner| owner.map_or(String::new(), |fit| fit.warnings.join(" ")));
    let errors = owners().map(|owner| owner.err().map_or(String::new(), ToString::to_string));
    let inclusion = numbers(lines, |each| each.inclusion_probability.unwrap_or(f64::NAN));
    with_estimates(table, lines)?
        .with_numbers("inclusion_probability", inclusion)?
        .with_numbers(
            "rows",
            owners().map(|owner| owner.map_or(f64::NAN, |fit| fit.rows)).collect(),
        )?
        .with_column("warning", Column::Labels(warnings.collect()))?
        .with_column("error", Column::Labels(errors.collect()))
}

impl<F: Real> Path<F> {
    /// The path as one table, with a row for each coefficient and for σ in each period that has an
    /// answer. The columns are `period`, counted from 0, and [`tidy`]'s from `term` to
    /// `probability_positive`. `Table::to_arrow` gives it as Arrow.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn to_table(&self, mass: f64) -> Result<Table> {
        check::PROBABILITY.scalar("mass", mass)?;
        let names = [self.names(), &["sigma".to_owned()]].concat();
        let estimates = linalg::map(&self.marginals, |marginals| {
            let each = names.iter().zip(marginals);
            each.map(|(name, marginal)| Estimate::new(name.clone(), marginal, mass)).collect()
        });
        let estimates: Vec<Vec<Estimate>> = estimates.into_iter().collect::<Result<_>>()?;
        let mut lines = Vec::new();
        for (&owner, estimates) in self.periods().iter().zip(&estimates) {
            let kinds = std::iter::repeat_n("coefficient", names.len() - 1).chain(["noise"]);
            let line = |(kind, each)| Line { owner, kind, estimate: Some(each) };
            lines.extend(kinds.zip(estimates).map(line));
        }
        let periods = lines.iter().map(|line| line.owner as f64).collect();
        with_estimates(Table::new().with_numbers("period", periods)?, &lines)
    }
}
