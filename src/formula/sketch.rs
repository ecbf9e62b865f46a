//! The step between a formula and its design, from which many designs can be learned.

use super::design::Parts;
use super::learn::learn;
use super::{Design, Extras, Formula};
use crate::data::{Request, Source, find_column};
use crate::error::Result;

/// A design that has met a table's names, and none of its rows.
#[derive(Clone, Debug)]
pub(crate) struct Sketch(pub(super) Parts);

impl Sketch {
    /// `.` leaves out the column that is `apart`.
    pub fn new(
        formula: &Formula,
        extras: Extras,
        source: &dyn Source,
        apart: Option<&str>,
    ) -> Result<Self> {
        let has_dot = formula.terms.has_dot()
            || extras.second.as_ref().is_some_and(|second| second.terms.has_dot());
        let mut others = if has_dot { formula.others(source)? } else { Vec::new() };
        if let Some(Ok(k)) = apart.map(|name| find_column(&others, name)) {
            others.remove(k);
        }
        Parts::unlearned(formula, extras, others).map(Self)
    }

    /// The columns that a fit reads.
    pub fn inputs(&self) -> &[Request] {
        &self.0.plan.inputs
    }

    pub fn learn(self, source: &dyn Source) -> Result<Design> {
        let learned = learn(&self.0.plan, source, &self.0.needs_of_fit())?;
        self.0.with(learned)
    }
}
