//! What undoes the function that a formula takes of its outcome.

use std::f64::consts::{LN_2, LN_10};

use super::Design;
use super::arithmetic::Node;
use super::function::Function;
use super::operator::Operator;
use super::symbol::Symbol;
use super::syntax::{Expr, Form};
use crate::error::{Error, Result};
use crate::numerics::marginal::Inverse;

/// The outcome on its own scale is the inverse of the model's, plus a shift.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutcomeScale {
    pub inverse: Inverse,
    pub shift: f64,
}

/// The 1 in `log(y + 1)`.
fn added_constant(node: &Node) -> f64 {
    let Node::Chain(first, rest) = node else { return 0.0 };
    match (&**first, &rest[..]) {
        (_, [(Operator::Add, Node::Constant(added))])
        | (Node::Constant(added), [(Operator::Add, _)]) => *added,
        (_, [(Operator::Subtract, Node::Constant(taken))]) => -taken,
        _ => 0.0,
    }
}

impl Design {
    /// What is inside the outcome's function, without any constant that is added to it.
    pub(crate) fn outcome_on_own_scale(&self) -> String {
        let Some(Expr { form: Form::Call(_, arguments), .. }) = self.formula().outcome.as_deref()
        else {
            return self.outcome_name().to_owned();
        };
        let inner = &arguments[0].value;
        let is_number = |side: &Expr| matches!(side.form, Form::Number(_));
        match inner.around(Symbol::Plus).or(inner.around(Symbol::Minus)) {
            Some((own, added)) if is_number(added) => own.to_string(),
            Some((added, own)) if is_number(added) && inner.around(Symbol::Plus).is_some() => {
                own.to_string()
            }
            _ => inner.to_string(),
        }
    }

    /// `None` if the outcome is a column as it stands.
    pub(crate) fn outcome_scale(&self) -> Result<Option<OutcomeScale>> {
        let cannot_undo = || {
            let reason = "only log, log2, log10, log1p and sqrt can be undone; ask on this scale";
            Error::data(format!("the outcome {}", self.outcome_name()), reason)
        };
        let (function, inner) = match self.0.plan.outcomes.first().map(|outcome| &outcome.node) {
            None | Some(Node::Input(_)) => return Ok(None),
            Some(Node::Apply(function, inner)) => (function, inner),
            Some(_) => return Err(cannot_undo()),
        };
        let inverse = match function {
            Function::Log | Function::Log1p => Inverse::Exp { rate: 1.0 },
            Function::Log2 => Inverse::Exp { rate: LN_2 },
            Function::Log10 => Inverse::Exp { rate: LN_10 },
            Function::Sqrt => Inverse::Square,
            _ => return Err(cannot_undo()),
        };
        let shift = -added_constant(inner) - f64::from(*function == Function::Log1p);
        Ok(Some(OutcomeScale { inverse, shift }))
    }
}
