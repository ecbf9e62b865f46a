//! What is assumed about the errors.

use std::fmt;

use crate::data::{Kind, Request};
use crate::error::{Error, Result, check};
use crate::formula::Formula;

/// What is assumed about the errors. It prints as the call that makes it.
///
/// The four sandwich kinds replace the likelihood by the sampling law of least squares, and stack
/// the prior on that. A coefficient that rests on one row, cluster or period has no error to be
/// measured by, and gets an infinite interval unless it has a prior.
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Errors {
    pub(crate) family: Family,
    pub(crate) stata: bool,
    pub(crate) time: Option<String>,
    pub(crate) panel: bool,
    pub(crate) degrees_of_freedom: Option<f64>,
    /// The formula of ln σ.
    pub(crate) spread: Option<Formula>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Family {
    #[default]
    Normal,
    Robust,
    Clustered(Vec<String>),
    Cosines,
    NeweyWest(usize),
    StudentT,
    Ar1,
    Unstructured,
}

impl Errors {
    fn of(family: Family) -> Self {
        Self { family, ..Self::default() }
    }

    /// Independent, equal and normal.
    pub fn normal() -> Self {
        Self::default()
    }

    /// Independent, with any variances: HC2, with Bell and McCaffrey's degrees of freedom.
    pub fn robust() -> Self {
        Self::of(Family::Robust)
    }

    /// Correlated in any way among rows that share a value of a column. One column gives CR2, with
    /// Bell and McCaffrey's degrees of freedom. With two, a contrast takes the largest of the two-way
    /// variance and the two one-way ones, on the fewer of their degrees of freedom.
    ///
    /// # Errors
    /// Unless there are one or two different columns.
    pub fn clustered(columns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let columns: Vec<String> = columns.into_iter().map(Into::into).collect();
        match &columns[..] {
            [first, second] if first == second => {
                Err(Error::Repeated { label: format!("the column {first:?}") })
            }
            [_] | [_, _] => Ok(Self::of(Family::Clustered(columns))),
            _ => Err(Error::Incompatible {
                reason: "errors can be clustered by one column or by two",
            }),
        }
    }

    /// Correlated through time: the estimator of ⌊0.4·T^⅔⌋ equal-weighted cosines, corrected for each
    /// contrast's leverage. Time is the order of the rows, until [`with_time`](Self::with_time) or
    /// [`Regression::time`](crate::Regression::time).
    pub fn serial() -> Self {
        Self::of(Family::Cosines)
    }

    /// Newey and West's estimator with so many lags, times n/(n − p). It reproduces published
    /// tables; [`serial`](Self::serial) covers better.
    pub fn newey_west(lags: usize) -> Self {
        Self::of(Family::NeweyWest(lags))
    }

    /// Student-t, with σ its scale. Its degrees of freedom, `nu`, are Gamma(2, rate 0.1) above 1.
    pub fn student_t() -> Self {
        Self::of(Family::StudentT)
    }

    /// Normal, with a correlation of ρᵏ between a unit's rows that are k periods apart. Units and
    /// periods are those of [`Regression::panel`](crate::Regression::panel) or
    /// [`time`](crate::Regression::time). `rho` is uniform from −1 to 1, and σ is the sd of one error.
    pub fn ar1() -> Self {
        Self::of(Family::Ar1)
    }

    /// Normal, with an sd for each time of the [`panel`](crate::Regression::panel) and a correlation
    /// for each two, of up to 16 times. The sds are a [spread](Self::with_spread) by the time as a
    /// factor, and each correlation is uniform.
    pub fn unstructured() -> Self {
        Self::of(Family::Unstructured)
    }

    /// Short for `Errors::normal().with_spread(terms)`. It has nothing to do with varying effects.
    ///
    /// # Errors
    /// As [`with_spread`](Self::with_spread).
    pub fn varying(terms: &str) -> Result<Self> {
        Self::normal().with_spread(terms)
    }

    /// For errors that are no sandwich: makes ln σ linear in these terms, such as `"~ age + sector"`.
    /// Each slope is N(0, 1/sd(column)²), and σ is the scale at the columns' means.
    ///
    /// # Errors
    /// [`Error::Formula`], also if it has an outcome.
    pub fn with_spread(self, terms: &str) -> Result<Self> {
        let formula = Formula::new(terms)?;
        if formula.has_outcome() {
            return Err(Error::Formula {
                reason: "the formula of ln σ starts with ~".to_owned(),
                text: terms.to_owned(),
                position: 0,
            });
        }
        Ok(Self { spread: Some(formula), ..self })
    }

    /// For `robust` and `clustered`: HC1 and CR1 on Stata's degrees of freedom, to reproduce a
    /// published table.
    pub fn with_stata_correction(self) -> Self {
        Self { stata: true, ..self }
    }

    /// For `serial` and `newey_west`: the column of numbers or dates that orders the rows. One
    /// period is its usual step, which may be a month, a quarter or a weekday. Several periods are a
    /// gap, and any other step is an error.
    pub fn with_time(self, column: &str) -> Self {
        Self { time: Some(column.to_owned()), ..self }
    }

    /// Lets rows share a time, and be correlated in any way when they do (Driscoll and Kraay).
    pub fn in_panel(self) -> Self {
        Self { panel: true, ..self }
    }

    /// For `student_t`: fixes ν.
    ///
    /// # Errors
    /// Unless it is positive and finite.
    pub fn with_degrees_of_freedom(self, nu: f64) -> Result<Self> {
        Ok(Self { degrees_of_freedom: Some(check::POSITIVE.scalar("nu", nu)?), ..self })
    }

    pub(crate) fn is_serial(&self) -> bool {
        matches!(self.family, Family::Cosines | Family::NeweyWest(_))
    }

    /// Whether they have a likelihood in which a unit's rows are correlated.
    pub(crate) fn is_correlated(&self) -> bool {
        matches!(self.family, Family::Ar1 | Family::Unstructured)
    }

    pub(crate) fn is_sandwich(&self) -> bool {
        !matches!(self.family, Family::Normal | Family::StudentT) && !self.is_correlated()
    }

    /// For a model of arrays, which has no time to go by.
    pub(crate) fn check_without_time(&self) -> Result<()> {
        if self.is_correlated() {
            let reason =
                "ar1 and unstructured errors go by a table's times; fit them with Regression";
            return Err(Error::Unsupported { reason });
        }
        self.check()
    }

    /// Refuses a setting that this kind would ignore.
    pub(crate) fn check(&self) -> Result<()> {
        let takes_stata =
            matches!(self.family, Family::Robust | Family::Clustered(_) | Family::NeweyWest(_));
        let reason = if self.stata && !takes_stata {
            "with_stata_correction goes with robust or clustered errors"
        } else if self.time.is_some() && !self.is_serial() {
            "with_time goes with serial or newey_west errors; others go by Regression::time"
        } else if self.panel && self.time.is_none() {
            "in_panel needs the time column, from with_time"
        } else if self.degrees_of_freedom.is_some() && self.family != Family::StudentT {
            "with_degrees_of_freedom goes with student_t errors"
        } else {
            return Ok(());
        };
        Err(Error::Incompatible { reason })
    }

    /// The columns of clusters, or that of time.
    pub(crate) fn keys(&self) -> Vec<Request> {
        match &self.family {
            Family::Clustered(columns) => {
                columns.iter().map(|name| Request::new(name, Kind::Labels)).collect()
            }
            _ => self.time.iter().map(|name| Request::new(name, Kind::Numbers)).collect(),
        }
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.family {
            Family::Normal => write!(f, "Errors::normal()"),
            Family::Robust => write!(f, "Errors::robust()"),
            Family::Clustered(columns) => write!(f, "Errors::clustered({columns:?})"),
            Family::Cosines => write!(f, "Errors::serial()"),
            Family::NeweyWest(lags) => write!(f, "Errors::newey_west({lags})"),
            Family::StudentT => write!(f, "Errors::student_t()"),
            Family::Ar1 => write!(f, "Errors::ar1()"),
            Family::Unstructured => write!(f, "Errors::unstructured()"),
        }?;
        if let Some(time) = &self.time {
            write!(f, ".with_time({time:?})")?;
        }
        if let Some(nu) = self.degrees_of_freedom {
            write!(f, ".with_degrees_of_freedom({nu:?})")?;
        }
        if let Some(terms) = &self.spread {
            write!(f, ".with_spread({:?})", terms.text())?;
        }
        if self.panel {
            write!(f, ".in_panel()")?;
        }
        if self.stata {
            write!(f, ".with_stata_correction()")?;
        }
        Ok(())
    }
}
