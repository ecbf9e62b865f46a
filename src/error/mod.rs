//! The crate's one error type.

pub(crate) mod check;

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that fails changes nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two sizes that must agree do not.
    #[error("expected {expected} {what}, found {found}")]
    Shape {
        /// What was counted.
        what: &'static str,
        /// The size that fits.
        expected: usize,
        /// The size that was given.
        found: usize,
    },

    /// An entry is NaN or infinite.
    #[error("{place} is {value}; every entry must be finite")]
    NotFinite {
        /// Where it is.
        place: Place,
        /// The entry.
        value: f64,
    },

    /// A number lies outside its allowed range.
    #[error("{place} is {value:?}; it must be {requirement}")]
    OutOfRange {
        /// Where it is.
        place: Place,
        /// The number.
        value: f64,
        /// The range.
        requirement: &'static str,
    },

    /// A model has no coefficients, or more than [`MAX_COEFFICIENTS`](crate::MAX_COEFFICIENTS).
    #[error("a model needs between 1 and 8192 coefficients, found {found}")]
    CoefficientCount {
        /// The number asked for.
        found: usize,
    },

    /// A request is past one of the crate's stated limits.
    #[error("{found} {what} is more than the limit of {limit}")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The size asked for.
        found: usize,
        /// The largest size allowed.
        limit: usize,
    },

    /// An index is past the end.
    #[error("there is no {what} {index}; there are {count}, counted from 0")]
    Index {
        /// What was indexed.
        what: &'static str,
        /// The index.
        index: usize,
        /// How many there are.
        count: usize,
    },

    /// A matrix differs from its transpose by more than rounding.
    #[error(
        "{argument}[[{row}, {column}]] differs from {argument}[[{column}, {row}]]; the \
         matrix must be symmetric"
    )]
    NotSymmetric {
        /// The matrix.
        argument: &'static str,
        /// The row of the first such entry.
        row: usize,
        /// Its column.
        column: usize,
    },

    /// A matrix is not positive definite, or not semidefinite where that would do.
    #[error("{argument} is not {requirement}; the fault is in its rows and columns 0 to {index}")]
    NotPositiveDefinite {
        /// The matrix.
        argument: &'static str,
        /// "positive definite" or "positive semidefinite".
        requirement: &'static str,
        /// The last row of the smallest leading block that fails.
        index: usize,
    },

    /// The rows so far do not pin down coefficients whose prior is flat.
    #[error("{}", describe_unidentified(labels))]
    Unidentified {
        /// The columns concerned.
        columns: Vec<usize>,
        /// Their quoted names, or "column 3" where they have none.
        labels: Vec<String>,
    },

    /// The residuals are zero and nothing in the prior keeps σ² away from 0.
    #[error(
        "the model fits the rows perfectly, so the posterior of the noise variance is improper; \
         add rows, or use Likelihood::inverse_gamma with a positive scale, or a known noise"
    )]
    PerfectFit,

    /// There are too few rows for what was asked.
    #[error("too few rows ({}) for {purpose}; {}", describe_rows(*rows), advise(*rows, purpose))]
    TooFewRows {
        /// The rows so far.
        rows: f64,
        /// What they were needed for.
        purpose: &'static str,
    },

    /// The marginal likelihood, or a ratio of two, is not defined.
    #[error("the evidence is not defined: {reason}")]
    NoEvidence {
        /// Why not.
        reason: &'static str,
    },

    /// A column does not vary, so it has no scale.
    #[error("{label} does not vary, so it has no scale; drop it, or set the prior yourself")]
    Constant {
        /// The column's quoted name, "column 3", or "y".
        label: String,
    },

    /// No coefficient or hyperparameter has this name.
    #[error("nothing is named {name:?}; the names are {known:?}")]
    UnknownName {
        /// The name asked for.
        name: String,
        /// The names there are.
        known: Vec<String>,
    },

    /// A categorical value has no indicator column.
    #[error("values[{row}] is {level}, which is not one of the levels")]
    UnknownLevel {
        /// Its index.
        row: usize,
        /// The value.
        level: String,
    },

    /// A name or column was given twice.
    #[error("{label} is given twice")]
    Repeated {
        /// The quoted name, or "column 3".
        label: String,
    },

    /// Two things that must describe the same columns name them differently.
    #[error(
        "column {column} is named {ours:?} here and {theirs:?} there; the columns must \
         be the same, in the same order"
    )]
    NamesDiffer {
        /// The first column that differs.
        column: usize,
        /// Its name in the value that was called.
        ours: String,
        /// Its name in the argument.
        theirs: String,
    },

    /// The method needs an intercept.
    #[error(
        "{method} needs an intercept: a column that is constant (see features::with_intercept)"
    )]
    NeedsIntercept {
        /// The method.
        method: &'static str,
    },

    /// Arguments that are each valid do not fit together.
    #[error("{reason}")]
    Incompatible {
        /// What does not fit, and what to do.
        reason: &'static str,
    },

    /// Finite input gave a result that the float type cannot hold.
    #[error("{what} is outside the floating-point range; rescale the data or the prior")]
    Overflow {
        /// The result.
        what: &'static str,
    },

    /// An iterative method stopped short of its answer.
    #[error("{method} did not converge")]
    NotConverged {
        /// The method.
        method: &'static str,
    },

    /// A default run of a sampler reached its limit before its chains had mixed.
    /// [`unmixed_draws`](Self::unmixed_draws) gives what it drew, or
    /// [`unmixed_average`](Self::unmixed_average).
    #[error(
        "the chains have not mixed for {names} after {draws} draws each; give the prior or the \
         noise a scale that fits the data, or set Sampler::draws to take a run as it is"
    )]
    #[non_exhaustive]
    NotMixed {
        /// What has not mixed.
        names: String,
        /// The draws that each chain kept.
        draws: usize,
        /// The run.
        run: Payload,
    },

    /// The progress callback stopped the work before there was anything to answer from.
    #[error("the work was stopped before it had an answer")]
    Stopped,

    /// A figure could not be drawn or written.
    #[error("cannot make the figure: {reason}")]
    Figure {
        /// The cause.
        reason: String,
    },

    /// A formula or a hypothesis cannot be read, or means nothing.
    #[error("{reason}\n{}", point_at(text, *position))]
    #[non_exhaustive]
    Formula {
        /// What is wrong.
        reason: String,
        /// The text as it was given.
        text: String,
        /// The place in it, in bytes.
        position: usize,
    },

    /// A table has no column of this name.
    #[error("there is no column {name:?}; {}", suggest(near))]
    #[non_exhaustive]
    UnknownColumn {
        /// The name asked for.
        name: String,
        /// The nearest names that there are.
        near: Vec<String>,
    },

    /// A file, a table or a value in one cannot be used.
    #[error("{place}: {reason}")]
    #[non_exhaustive]
    Data {
        /// The file, line, row or column.
        place: String,
        /// What is wrong, and what to do.
        reason: String,
    },

    /// A step through a series failed at one of its rows.
    #[error("at row {row}: {cause}")]
    AtRow {
        /// The row.
        row: usize,
        /// What went wrong there.
        cause: Box<Error>,
    },
}

impl Error {
    pub(crate) fn at_row(self, row: usize) -> Self {
        Self::AtRow { row, cause: Box::new(self) }
    }

    /// The cause alone, for a caller that counts the rows in its own way.
    pub(crate) fn without_row(self) -> Self {
        if let Self::AtRow { cause, .. } = self { *cause } else { self }
    }

    /// An error about a file or a table, for a [`Source`](crate::data::Source) of your own too.
    pub fn data(place: impl ToString, reason: impl ToString) -> Self {
        Self::Data { place: place.to_string(), reason: reason.to_string() }
    }

    /// Whether more rows could cure it.
    pub(crate) fn is_lack_of_data(&self) -> bool {
        matches!(self, Self::Unidentified { .. } | Self::PerfectFit | Self::TooFewRows { .. })
    }
}

/// A result that an error carries along.
#[derive(Clone)]
pub struct Payload(pub(crate) Arc<dyn Any + Send + Sync>);

// Nothing changes it once it is made.
impl UnwindSafe for Payload {}
impl RefUnwindSafe for Payload {}

impl PartialEq for Payload {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// What there are too few rows for, when none is left over for σ.
pub(crate) const IMPROPER_NOISE: &str = "the noise variance, whose posterior is improper";
pub(crate) const FORGOTTEN_NOISE: &str = "the noise variance, since earlier ones are forgotten";
pub(crate) const WINDOWED_NOISE: &str = "the noise variance in a full window";

fn advise(rows: f64, purpose: &str) -> String {
    let prior = "give the noise a proper prior, such as Likelihood::inverse_gamma with a positive \
                 shape and scale";
    match purpose {
        IMPROPER_NOISE if rows == 0.0 => format!("to answer before any row, {prior}"),

        FORGOTTEN_NOISE => format!("use a longer half-life or warm-up, or {prior}"),
        WINDOWED_NOISE => format!("use a longer window, or {prior}"),
        _ => "add rows".to_owned(),
    }
}

/// The text near a place, with a caret under it.
fn point_at(text: &str, position: usize) -> String {
    const CONTEXT: usize = 60;
    let (before, after) = text.split_at_checked(position).unwrap_or((text, ""));
    let shown = |c: char| if c.is_control() { ' ' } else { c };
    let skipped = before.chars().count().saturating_sub(CONTEXT);
    let before: String = before.chars().skip(skipped).map(shown).collect();
    let after: String = after.chars().take(CONTEXT).map(shown).collect();
    format!("  {before}{after}\n  {}^", " ".repeat(unicode_width::UnicodeWidthStr::width(&*before)))
}

fn suggest(near: &[String]) -> String {
    let quoted: Vec<String> = near.iter().map(|name| format!("{name:?}")).collect();
    match near.len() {
        0 => "the table has none".to_owned(),
        1 => format!("the nearest is {}", listed(&quoted)),
        _ => format!("the nearest are {}", listed(&quoted)),
    }
}

fn describe_rows(rows: f64) -> String {
    if rows.fract() == 0.0 { rows.to_string() } else { format!("{rows:.2}") }
}

/// Where a bad number is: an argument and an index into it. It prints as `x[[4, 2]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The argument's name.
    pub argument: &'static str,
    /// No entries for a scalar, one for a vector, row and column for a matrix.
    pub index: Vec<usize>,
    /// The name of the column, if it has one.
    pub name: Option<String>,
}

impl Place {
    pub(crate) fn new(argument: &'static str, index: &[usize]) -> Self {
        Self { argument, index: index.to_vec(), name: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.index[..] {
            [] => write!(f, "{}", self.argument)?,
            [index] => write!(f, "{}[{index}]", self.argument)?,
            _ => write!(f, "{}[{:?}]", self.argument, self.index)?,
        }
        self.name.as_ref().map_or(Ok(()), |name| write!(f, " ({name:?})"))
    }
}

/// "a, b and c", cut short if there are many.
pub(crate) fn listed(items: &[String]) -> String {
    const SHOWN: usize = 12;
    match items {
        [first @ .., last] if (2..=SHOWN).contains(&items.len()) => {
            format!("{} and {last}", first.join(", "))
        }
        _ if items.len() > SHOWN => {
            format!("{} and {} more", items[..SHOWN].join(", "), items.len() - SHOWN)
        }
        _ => items.concat(),
    }
}

fn describe_unidentified(labels: &[String]) -> String {
    let fault = match labels {
        [_] => "is not identified by the rows so far; add rows, drop it or give it",
        _ => "are collinear in the rows so far; add rows, drop one or give one",
    };
    format!("{} {fault} a proper prior", listed(labels))
}
