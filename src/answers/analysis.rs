//! A posterior with the design behind it, which is all that a question in the table's terms needs.

use std::fmt;
use std::sync::Arc;

use crate::data::Source;
use crate::error::{Error, Result};
use crate::formula::{Design, Fingerprint, RowMarks, Wanted, Written};
use crate::inference::answer::Answer;

#[derive(Clone, Debug)]
pub(crate) struct Analysis {
    pub design: Design,
    pub answer: Answer,
    /// That of the rows that were fitted.
    pub fingerprint: Fingerprint,
    pub fitted_rows: FittedRows,
}

/// A way back to the rows that were fitted, if the fit has one.
#[derive(Clone, Default)]
pub(crate) struct FittedRows(pub Option<Arc<dyn Source + Send + Sync>>);

impl FittedRows {
    /// Only an outcome that can be taken back to its own scale needs them again.
    pub fn of(
        design: &Design,
        share: impl FnOnce() -> Option<Arc<dyn Source + Send + Sync>>,
    ) -> Self {
        match design.outcome_scale() {
            Ok(Some(_)) => Self(share()),
            _ => Self(None),
        }
    }
}

impl fmt::Debug for FittedRows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FittedRows").field(&self.0.is_some()).finish()
    }
}

impl Analysis {
    /// Hands `visit` each batch of a source, and ends in an error unless those were the fitted rows.
    pub fn each_fitted(
        &self,
        source: &dyn Source,
        visit: &mut dyn FnMut(Written) -> Result<()>,
    ) -> Result<()> {
        let mut fingerprint = Fingerprint::default();
        self.design.each_batch(source, Wanted::All, &mut |written| {
            fingerprint.add(&RowMarks::new(&written, 0), &written.outcome);
            visit(written)
        })?;
        if fingerprint == self.fingerprint {
            return Ok(());
        }
        Err(Error::Incompatible {
            reason: "these are not the rows that were fitted, in their order",
        })
    }
}
