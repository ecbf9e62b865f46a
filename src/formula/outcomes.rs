//! `cbind`: several outcomes with the same terms.

use foldhash::HashMap;
use ndarray::{ArrayView2, ShapeBuilder};

use super::arithmetic::NamedNode;
use super::design_data::DesignData;
use super::parser::parse;
use super::syntax::{Argument, Expr, Fault, Form};
use super::{Design, Formula, Missing, UnlearnedDesign, Written};
use crate::data::Request;
use crate::error::{Error, Result};

/// One of a formula's outcomes, in a formula of its own.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub name: String,
    pub unlearned: UnlearnedDesign,
}

impl Formula {
    /// Each outcome with its name.
    pub(super) fn outcomes(&self) -> Vec<(String, &Expr)> {
        match self.outcome.as_deref() {
            Some(Expr { form: Form::Call(function, given), .. }) if function == "cbind" => given
                .iter()
                .map(|Argument { name, value: outcome }| {
                    (name.clone().unwrap_or_else(|| outcome.to_string()), outcome)
                })
                .collect(),
            only => only.map(|outcome| (outcome.to_string(), outcome)).into_iter().collect(),
        }
    }

    pub(crate) fn check_one_outcome(&self) -> Result<()> {
        let Some(&(_, second)) = self.outcomes().get(1) else { return Ok(()) };
        let reason = "this takes one outcome; Regression::fit_each fits several";
        Err(self.located(Fault::new(second.at, reason)))
    }

    fn with_outcome(&self, outcome: &Expr) -> Result<Self> {
        let bare = outcome.to_string();
        let quoted = format!("{outcome:#}");
        let reads_back = parse(&bare).is_ok_and(|read| format!("{read:#}") == quoted);
        let outcome = if reads_back { bare } else { quoted };
        Self::new(&format!("{outcome} ~ {}", &self.text[self.terms.at..]))
    }
}

impl UnlearnedDesign {
    /// `.` stands for the same columns in each: those in no outcome.
    pub fn each_outcome(&self) -> Result<Vec<Outcome>> {
        let DesignData { formula, extras, bindings, .. } = &self.0;
        let own = |(name, outcome)| {
            let parts = DesignData::unlearned(
                &formula.with_outcome(outcome)?,
                extras.clone(),
                bindings.clone(),
            )?;
            Ok::<_, Error>(Outcome { name, unlearned: Self(parts) })
        };
        formula.outcomes().into_iter().map(own).collect()
    }

    /// Whether `scale` learns from an outcome, which no other outcome could share.
    pub fn scales_an_outcome(&self) -> bool {
        self.0.plan.outcomes.iter().any(|outcome| outcome.node.uses_scale(|_| true))
    }

    /// One outcome's design, with what was learned for all.
    pub fn like(self, shared: &Design) -> Result<Design> {
        Design::new(self.0, shared.0.learned.clone())
    }

    /// Of the counts for all the outcomes, those for the columns of this one.
    pub fn own_part(&self, all: &Missing, by_column: &HashMap<&str, usize>) -> Missing {
        let mut own = Missing { by_column: Vec::new(), ..*all };
        for Request { name, .. } in &self.0.plan.inputs {
            let is_new = !own.by_column.iter().any(|(known, _)| known == name);
            if is_new && let Some(&count) = by_column.get(&**name) {
                own.by_column.push((name.clone(), count));
            }
        }
        own
    }
}

impl Design {
    /// The outcomes of these rows, each NaN where it lacks a variable. They are written in `entries`,
    /// whose memory serves every batch.
    pub(crate) fn outcomes<'a>(
        &self,
        Written { kept, .. }: &Written,
        entries: &'a mut Vec<f64>,
    ) -> Result<ArrayView2<'a, f64>> {
        let DesignData { plan, learned, .. } = &*self.0;
        entries.clear();
        entries.reserve(kept.rows() * plan.outcomes.len());
        for NamedNode { name, node } in &plan.outcomes {
            let context = kept.context(&learned.scales, None);
            entries
                .extend_from_slice(&kept.evaluate_or_missing(name, node, context, &plan.inputs)?);
        }
        let shape = (kept.rows(), plan.outcomes.len()).f();
        Ok(ArrayView2::from_shape(shape, entries).expect("each outcome has every row"))
    }
}
