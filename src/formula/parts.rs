//! Adds the model's terms to a plan, and its varying effects and smooths.

use super::arguments::{arguments, count, only_argument};
use super::factor_terms::DECLARATIONS;
use super::instruments::Instrumented;
use super::part::{Part, Role};
use super::plan::{Block, Plan, StraightPart, TermShape, Variable};
use super::symbol::Symbol;
use super::syntax::{Argument, Expr, Fault, Form};
use super::terms::{Expansion, Interaction};
use crate::data::Kind;

/// The B-splines behind a smooth unless it says. The penalty, and not this, sets how much it curves.
const DEFAULT_SPLINES: usize = 20;

/// Four make one cubic. The most would already take seconds to fit.
const MIN_SPLINES: usize = 4;
const MAX_SPLINES: usize = 500;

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
        for part in &parts {
            match &part.form {
                Form::Call(_, given) => self.add_smooth(part, given)?,
                Form::Brackets(inner) => self.add_varying(inner)?,
                _ => {}
            }
        }
        if let Some(groups) = absorbed {
            self.add_absorbed(groups)?;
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
            self.parts.push(Part {
                name: names.join(":"),
                role,
                block: self.blocks.len() - 1,
                keys,
                is_bare_column: matches!(term[..], [v] if matches!(variables[v].form, Form::Name(_))),
 has_slopes: false,
            });
        }
        Ok(())
    }

    /// The straight part is not penalised, so it joins the model's own terms, as does any `by`.
    fn add_smooth(&mut self, call: &Expr, given: &[Argument]) -> Result<(), Fault> {
        if let Some(Argument { name: None, value: second }) = given.get(1) {
            return second.fault("a smooth is of one variable; write k = or by = before the rest");
        }
        let (inner, [_, splines, by]) = arguments(call, given, ["x", "k", "by"])?;
        let splines =
            splines.map_or(Ok(DEFAULT_SPLINES), |k| count(k, MIN_SPLINES..=MAX_SPLINES))?;
        let name = format!("s({inner})");
        let node = self.node(inner)?;
        let by = by.map(|by| self.variable(by)).transpose()?;
        let along = self.variable(inner)?;
        let straight: Interaction = [along].into_iter().chain(by).collect();
        let smooth = self.variables.len();
        self.straight_parts.push(StraightPart { term: straight.clone(), along, smooth });
        if let Some(by) = by {
            self.require_term(vec![by]);
        }
        self.require_term(straight);
        self.variables.push(Variable {
            name: name.clone(),
            node,
            shape: TermShape::Smooth { splines },
        });
        let terms = vec![[smooth].into_iter().chain(by).collect()];
        self.blocks.push(Block::new(false, terms));
        self.parts.push(Part {
            name,
            // A constant and a line are among the coefficients.
            role: Role::Smooth(splines - 2),
            block: self.blocks.len() - 1,
            keys: Vec::new(),
            is_bare_column: false,
            has_slopes: false,
        });
        Ok(())
    }

    /// Adds a term to the model's matrix after those of its size, unless it is there.
    fn require_term(&mut self, term: Interaction) {
        let terms = &mut self.blocks[0].terms;
        let is_same = |other: &Interaction| {
            other.len() == term.len() && term.iter().all(|v| other.contains(v))
        };
        if !terms.iter().any(is_same) {
            let place = terms.partition_point(|other| other.len() <= term.len());
            terms.insert(place, term);
        }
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
