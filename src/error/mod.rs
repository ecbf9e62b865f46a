//! The crate's one error type.

pub(crate) mod check;
mod io;
mod payload;
mod place;
mod wording;

use std::path::{Path, PathBuf};

pub use self::io::IoError;
pub use self::payload::Payload;
pub use self::place::Place;
pub(crate) use self::wording::listed;
use self::wording::{describe_rows, describe_unidentified, point_at, suggest};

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
    #[error("too few rows ({}) for {purpose}; {cure}", describe_rows(*rows))]
    #[non_exhaustive]
    TooFewRows {
        /// The rows so far.
        rows: f64,
        /// What they were needed for.
        purpose: &'static str,
        /// What to do.
        cure: &'static str,
    },

    /// The rows and the priors together leave the model without a posterior.
    #[error("{reason}")]
    Improper {
        /// Why, and which prior cures it.
        reason: &'static str,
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

    /// The input is at fault: arguments that are each valid do not fit together.
    #[error("{reason}")]
    Incompatible {
        /// What does not fit, and what to do.
        reason: &'static str,
    },

    /// The input is sound, but this model, or this question about it, cannot be had.
    #[error("{reason}")]
    Unsupported {
        /// What cannot be had, and what to use in its place.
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

    /// A figure could not be drawn.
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

    /// A file could not be opened, read or written.
    #[error("{}: {}", path.display(), **source)]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The kind of failure, such as `NotFound`.
        kind: std::io::ErrorKind,
        /// The operating system's error, which [`source`](std::error::Error::source) gives too.
        source: IoError,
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
    /// An error about a file or a table, for a [`Source`](crate::data::Source) of your own too.
    pub fn data(place: impl ToString, reason: impl ToString) -> Self {
        Self::Data { place: place.to_string(), reason: reason.to_string() }
    }

    /// A failure to open, read or write this file.
    pub fn io(path: impl AsRef<Path>, error: std::io::Error) -> Self {
        Self::Io { path: path.as_ref().to_owned(), kind: error.kind(), source: IoError::new(error) }
    }

    /// A lack of rows that only more rows cure.
    pub(crate) fn too_few_rows(rows: f64, purpose: &'static str) -> Self {
        Self::TooFewRows { rows, purpose, cure: "add rows" }
    }

    /// No row is left over to learn σ from.
    pub(crate) fn too_few_rows_for_noise(rows: f64) -> Self {
        let purpose = "the noise variance, whose posterior is improper";
        if rows > 0.0 {
            return Self::too_few_rows(rows, purpose);
        }
        let cure = "to answer before any row, give the noise a proper prior, such as \
                    Likelihood::inverse_gamma with a positive shape and scale";
        Self::TooFewRows { rows, purpose, cure }
    }

    pub(crate) fn at_row(self, row: usize) -> Self {
        Self::AtRow { row, cause: Box::new(self) }
    }

    /// The cause alone, for a caller that counts the rows in its own way.
    pub(crate) fn without_row(self) -> Self {
        if let Self::AtRow { cause, .. } = self { *cause } else { self }
    }

    /// Whether more rows could cure it.
    pub(crate) fn is_lack_of_data(&self) -> bool {
        matches!(self, Self::Unidentified { .. } | Self::PerfectFit | Self::TooFewRows { .. })
    }
}
