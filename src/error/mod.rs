//! The crate's one error type.

pub(crate) mod check;

use std::fmt;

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
    #[error("too few rows ({rows}) for {purpose}; add rows")]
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
        "{method} needs an intercept: column 0 must be 1 in every row (see \
         features::with_intercept)"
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

    /// The progress callback stopped a sampler before it had kept any draws.
    #[error("the sampler was stopped during warm-up, so there are no draws")]
    Stopped,

    /// A figure could not be drawn or written.
    #[error("cannot make the figure: {reason}")]
    Figure {
        /// The cause.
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

    /// Whether more rows could cure it.
    pub(crate) fn is_lack_of_data(&self) -> bool {
        matches!(self, Self::Unidentified { .. } | Self::PerfectFit | Self::TooFewRows { .. })
    }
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

fn describe_unidentified(labels: &[String]) -> String {
    const SHOWN: usize = 12;
    let list = match labels {
        [only] => {
            return format!(
                "{only} is not identified by the rows so far; add rows, drop it or give \
                 it a proper prior"
            );
        }
        [first @ .., last] if labels.len() <= SHOWN => format!("{} and {last}", first.join(", ")),
        _ => {
            let shown = labels.len().min(SHOWN);
            format!("{} and {} more", labels[..shown].join(", "), labels.len() - shown)
        }
    };
    format!(
        "{list} are collinear in the rows so far; add rows, drop one or give one a proper prior"
    )
}
