//! The conditions that choose which rows are fitted.

use std::sync::Arc;

use super::arithmetic::NamedNode;
use super::kept::Kept;
use super::plan::Plan;
use super::syntax::{Argument, Expr, Fault, Form};
use super::{Formula, parser};
use crate::error::Result;

impl Formula {
    /// Reads a condition, and holds it as the formula `~ I(condition)` under its own text.
    pub(crate) fn condition(text: &str) -> Result<Self> {
        let tree = parser::parse_condition(text).map_err(|fault| fault.in_text(text))?;
        let call = Form::Call("I".to_owned(), vec![Argument { name: None, value: tree }]);
        let terms = Arc::new(Expr { at: 0, form: call });
        let formula = Self { text: text.into(), outcome: None, terms, instrumented: None };
        Plan::default().add_subset(&formula)?;
        Ok(formula)
    }
}

impl Plan {
    pub fn add_subset(&mut self, condition: &Formula) -> Result<()> {
        let node = self.node(&condition.terms).map_err(|fault| condition.located(fault))?;
        if node.uses_scale(|_| true) {
            let reason = "scales are learned from the subset, so they cannot choose it";
            return Err(condition.located(Fault::new(0, reason)));
        }
        self.subsets.push(NamedNode { name: condition.text().to_owned(), node });
        Ok(())
    }

    /// The rows in which every condition holds. As in R, one that cannot be told does not.
    pub fn rows_in_subset(&self, kept: &Kept) -> Result<Vec<usize>> {
        let mut rows: Vec<usize> = (0..kept.rows()).collect();
        for NamedNode { name, node } in &self.subsets {
            let values = node.evaluate(kept.context(&[], None)).values;
            let is_no_answer = |value: &f64| *value != 0.0 && *value != 1.0 && !value.is_nan();
            if let Some(row) = values.iter().position(is_no_answer) {
                let reason = format!(
                    "it is {}, and neither true nor false; compare it with something, as in x > 0",
                    values[row]
                );
                return Err(kept.error(row, &format!("the subset {name:?}"), reason));
            }
            rows.retain(|&row| values[row] == 1.0);
        }
        Ok(rows)
    }
}
