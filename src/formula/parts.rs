//! Adds the model's terms to a plan, and its varying effects.

use super::arguments::only_argument;
use super::factor_terms::DECLARATIONS;
use super::instruments::Instrumented;
use super::part::{Part, Role};
use super::plan::Plan;
use super::symbol::Symbol;
use super::syntax::{Expr, Fault, Form};
use super::terms::Expansion;
use crate::data::Kind;

impl Plan {
    /// Adds the model's own matrix, and then those of its parts.
    pub fn add_model(
        &mut self,
        side: &Expr,
        instrumented: Option<&Instrumented>,
        others: &[String],
    ) -> Result<(), Fault> {
        let (side, absorbed) = match side.around(Symbol::Bar) {
            Some((left, right)) => (left, Some(right)),
            _ => (side, None),
        };
        let with_endogenous = instrumented.map(|own| own.with_exogenous(side));
        let mut terms = Expansion::new(with_endogenous.as_ref().unwrap_or(side), others)?;
        let parts = std::mem::take(&mut terms.parts);
        self.offsets = self.add_terms(terms)?;
        let mut trees = Vec::new();
        for part in &parts {
            match &part.form {
                Form::Call(name, given) if name == "bart" => trees.push((part, given)),
                Form::Call(name, given) if name == "te" => self.add_surface(part, given)?,
                Form::Call(_, given) => self.add_smooth(part, given)?,
                Form::Brackets(inner) => self.add_varying(inner)?,
                _ => {}
            }
        }
        if let Some(groups) = absorbed {
            self.add_absorbed(groups)?;
        }
        for (call, given) in trees {
            self.add_trees(call, given, others)?;
        }
        instrumented.map_or(Ok(()), |own| self.add_instruments(own, side, others))
    }

    fn add_varying(&mut self, inner: &Expr) -> Result<(), Fault> {
        for (bar, role) in [(Symbol::Bar, Role::Correlated), (Symbol::DoubleBar, Role::Independent)]
        {
            let Some((columns, groups)) = inner.around(bar) else { continue };
            let offsets = self.add_block(columns, &[])?;
            if !offsets.is_empty() {
                return columns.fault("an offset cannot vary by group");
            }
            self.add_groups(groups, role)?;
        }
        Ok(())
    }

    pub fn add_groups(&mut self, groups: &Expr, role: Role) -> Result<(), Fault> {
        let Expansion { variables, terms, offsets, parts, .. } = Expansion::new(groups, &[])?;
        if terms.is_empty() || !offsets.is_empty() || !parts.is_empty() {
            return groups.fault("expected the columns that make the groups");
        }
        for term in terms {
            let names: Vec<&str> =
                term.iter().map(|&v| column_name(&variables[v])).collect::<Result<_, _>>()?;
            let keys = names.iter().map(|name| self.input(name, Kind::Labels)).collect();
            let is_bare_column =
                matches!(term[..], [v] if matches!(variables[v].form, Form::Name(_)));
            let part = Part::new(names.join(":"), role, self.blocks.len() - 1);
            self.parts.push(Part { keys, is_bare_column, ..part });
        }
        Ok(())
    }
}

pub(super) fn column_name(expr: &Expr) -> Result<&str, Fault> {
    match &expr.form {
        Form::Name(name) => Ok(name),
        Form::Call(function, given) if DECLARATIONS.contains(&&**function) => {
            column_name(only_argument(expr, given)?)
        }
        _ => expr.fault("a group must be a column"),
    }
}
