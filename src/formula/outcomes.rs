//! `cbind`: several outcomes with the same terms.

use foldhash::HashMap;
use ndarray::{Array2, ShapeBuilder};

use super::design::Parts;
use super::syntax::{self, Expr, Form};
use super::{Design, Formula, Missing, Sketch, Written};
use crate::data::Request;
use crate::error::{Error, Result};

/// One of a formula's outcomes, in a formula of its own.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub name: String,
    pub sketch: Sketch,
}

impl Formula {
    /// Each outcome with its name.
    pub(super) fn outcomes(&self) -> Vec<(String, &Expr)> {
        match self.outcome.as_deref() {
            Some(Expr { form: Form::Call(function, given), .. }) if function == "cbind" => given
                .iter()
                .map(|(name, outcome)| {
                    (name.clone().unwrap_or_else(|| outcome.to_string()), outcome)
                })
                .collect(),
            only => only.map(|outcome| (outcome.to_string(), outcome)).into_iter().collect(),
        }
    }

    pub(crate) fn check_one_outcome(&self) -> Result<()> {
        self.outcomes().get(1).map_or(Ok(()), |(_, second)| {
            let reason = "this takes one outcome; Regression::fit_each fits several";
            Err(self.located((second.at, reason.to_owned())))
        })
    }

    fn with_outcome(&self, outcome: &Expr) -> Result<Self> {
        let (plain, quoted) = (outcome.to_string(), format!("{outcome:#}"));
        let is_plain = syntax::parse(&plain).is_ok_and(|read| format!("{read:#}") == quoted);
        let outcome = if is_plain { plain } else { quoted };
        Self::new(&format!("{outcome} ~ {}", &self.text[self.terms.at..]))
    }
}

impl Sketch {
    /// `.` stands for the same columns in each: those in no outcome.
    pub fn each_outcome(&self) -> Result<Vec<Outcome>> {
        let Parts { formula, extras, bindings, .. } = &self.0;
        let own = |(name, outcome)| {
            let parts = Parts::unlearned(
                &formula.with_outcome(outcome)?,
                extras.clone(),
                bindings.clone(),
            )?;
            Ok::<_, Error>(Outcome { name, sketch: Self(parts) })
        };
        formula.outcomes().into_iter().map(own).collect()
    }

    /// Whether `scale` learns from an outcome, which no other outcome could share.
    pub fn scales_an_outcome(&self) -> bool {
        self.0.plan.outcomes.iter().any(|outcome| outcome.1.uses_scale(|_| true))
    }

    /// One outcome's design, with what was learned for all.
    pub fn like(self, shared: &Design) -> Result<Design> {
        self.0.with(shared.0.learned.clone())
    }

    /// Of the counts for all the outcomes, those for the columns of this one.
    pub fn own_part(&self, rows: usize, by_column: &HashMap<&str, usize>) -> Missing {
        let mut own = Missing { rows, by_column: Vec::new() };
        for Request { name, .. } in self.inputs() {
            let is_new = !own.by_column.iter().any(|known| known.0 == *name);
            let count = by_column.get(&**name).filter(|_| is_new);
            own.by_column.extend(count.map(|&count| (name.clone(), count)));
        }
        own
    }
}

impl Design {
    /// The outcomes of these rows, each NaN where it lacks a variable.
    pub(crate) fn outcomes(&self, Written { kept, .. }: &Written) -> Result<Array2<f64>> {
        let Parts { plan, learned, .. } = &*self.0;
        let mut entries = Vec::with_capacity(kept.rows() * plan.outcomes.len());
        for (name, node) in &plan.outcomes {
            let context = kept.context(&learned.scales, None);
            entries
                .extend_from_slice(&kept.evaluate_or_missing(name, node, context, &plan.inputs)?);
        }
        let shape = (kept.rows(), plan.outcomes.len()).f();
        Ok(Array2::from_shape_vec(shape, entries).expect("each outcome has every row"))
    }
}
