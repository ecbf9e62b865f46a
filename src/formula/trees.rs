//! Adds `bart(…)` to a plan. Its block has one column for each variable, in which a factor is its level's number.

use super::arguments::{count, flag, number};
use super::part::TreesPart;
use super::plan::{Block, Plan};
use super::syntax::{Argument, Expr, Fault, Form};

/// Chipman, George and McCulloch's number.
const DEFAULT_TREES: usize = 200;
pub(crate) const MAX_TREES: usize = 5000;

impl Plan {
    /// It comes after all else in the formula. `others` are the columns that `.` stands for.
    pub(super) fn add_trees(
        &mut self,
        call: &Expr,
        given: &[Argument],
        others: &[String],
    ) -> Result<(), Fault> {
        if self.trees.is_some() {
            return call.fault("a formula has one bart(…); put all its variables in that");
        }
        let mut part = TreesPart {
            name: String::new(),
            block: self.blocks.len(),
            count: DEFAULT_TREES,
            sd: None,
        };
        let mut may_overlap = false;
        let mut written = Vec::new();
        for Argument { name, value } in given {
            match name.as_deref() {
                None => written.push(value),
                Some("trees") => part.count = count(value, 1..=MAX_TREES)?,
                Some("sd") => part.sd = Some(positive(value)?),
                Some("overlap") => may_overlap = flag(Some(value), false)?,
                Some(_) => {
                    return value.fault(
                        "this argument has no place; the named ones here are: trees, sd, overlap",
                    );
                }
            }
        }
        if written.is_empty() {
            return call
                .fault("this needs its variables, or . for all that the formula does not use");
        }
        part.name =
            format!("bart({})", Vec::from_iter(written.iter().map(ToString::to_string)).join(", "));

        let linear = self.columns_of(self.inputs_of(&self.blocks[0].terms.concat()));
        let used = self.columns_of(0..self.inputs.len());
        let mut variables = Vec::new();
        for expr in written {
            if let Form::Dot = expr.form {
                let is_free =
                    |name: &&String| !used.contains(name) || may_overlap && linear.contains(name);
                for name in others.iter().filter(is_free) {
                    variables.push(
                        self.variable(&Expr { at: expr.at, form: Form::Name(name.clone()) })?,
                    );
                }
                continue;
            }
            let variable = self.variable(expr)?;
            let columns = self.columns_of(self.inputs_of(&[variable]));
            if let Some(shared) = columns.iter().find(|name| linear.contains(name) && !may_overlap)
            {
                return expr.fault(format!(
                    "{shared} is in another term too, whose coefficient would then be only a part of \
                     its effect; leave it out of one, or write overlap = TRUE in bart(…)"
                ));
            }
            variables.push(variable);
        }
        let mut terms: Vec<Vec<usize>> = Vec::new();
        for variable in variables {
            if !terms.contains(&vec![variable]) {
                terms.push(vec![variable]);
            }
        }
        self.blocks.push(Block { is_of_trees: true, ..Block::new(false, terms) });
        self.trees = Some(part);
        Ok(())
    }

    fn columns_of(&self, inputs: impl IntoIterator<Item = usize>) -> Vec<String> {
        inputs.into_iter().map(|input| self.inputs[input].name.clone()).collect()
    }
}

fn positive(expr: &Expr) -> Result<f64, Fault> {
    match number(expr)? {
        value if value.is_finite() && value > 0.0 => Ok(value),
        _ => expr.fault("expected a positive number"),
    }
}
