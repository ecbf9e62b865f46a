//! The terms that are not columns of the model's matrix: varying effects, smooths and absorbed
//! effects.

use super::arguments::{arguments, count};
use super::factors::DECLARATIONS;
use super::plan::{Block, Plan, Shape, StraightPart, Variable};
use super::syntax::{Expr, Fault, Form};
use super::terms::{Term, Terms};
use crate::data::Kind;

/// The B-splines behind a smooth unless it says. The penalty, and not this, sets how much it bends.
const DEFAULT_SPLINES: usize = 20;
const MAX_SPLINES: usize = 500;

#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Its grouping, such as `school:class`, or the smooth, such as `s(x)`.
    pub name: String,
    pub role: Role,
    /// Which matrix has its columns. It means nothing for absorbed effects.
    pub block: usize,
    /// The inputs whose levels together make a group.
    pub(super) keys: Vec<usize>,
    /// Whether it is one column, and the formula does not say that this is a factor.
    pub is_bare_column: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Correlated,
    Independent,
    /// With this many columns for each level of any `by`.
    Smooth(usize),
    Absorbed,
}

impl Expr {
    /// The two sides of `a | b` or `a || b`, and which it is.
    pub(super) fn around_bar(&self) -> Option<(&Self, &'static str, &Self)> {
        let Form::Chain(left, rest) = &self.form else { return None };
        if let [(bar @ ("|" | "||"), right)] = &rest[..] { Some((left, bar, right)) } else { None }
    }

    pub(super) fn is_part(&self) -> bool {
        match &self.form {
            Form::Brackets(inner) => inner.around_bar().is_some(),
            other => matches!(other, Form::Call(name, _) if name == "s"),
        }
    }
}

impl Plan {
    /// Adds the model's own matrix, and then those of its parts.
    pub fn add_model(&mut self, side: &Expr, others: &[String]) -> Result<(), Fault> {
        let (side, absorbed) = match side.around_bar() {
            Some((left, "|", right)) => (left, Some(right)),
            _ => (side, None),
        };
        let mut terms = Terms::new(side, others)?;
        let parts = std::mem::take(&mut terms.parts);
        self.offsets = self.add_terms(terms)?;
        for part in &parts {
            match &part.form {
                Form::Call(_, given) => self.add_smooth(part, given)?,
                Form::Brackets(inner) => {
                    let Some((columns, bar, groups)) = inner.around_bar() else { continue };
                    if !self.add_block(columns, &[])?.is_empty() {
                        return columns.fault("an offset cannot vary by group");
                    }
                    self.add_groups(
                        groups,
                        if bar == "|" { Role::Correlated } else { Role::Independent },
                    )?;
                }
                _ => {}
            }
        }
        let Some(groups) = absorbed else { return Ok(()) };
        self.blocks[0].has_intercept = false;
        self.blocks[0].is_absorbed = true;
        self.add_groups(groups, Role::Absorbed)
    }

    fn add_groups(&mut self, groups: &Expr, role: Role) -> Result<(), Fault> {
        let Terms { variables, terms, offsets, parts, .. } = Terms::new(groups, &[])?;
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
            });
        }
        Ok(())
    }

    /// The straight part is not penalised, so it joins the model's own terms, as does any `by`.
    fn add_smooth(&mut self, call: &Expr, given: &[(Option<String>, Expr)]) -> Result<(), Fault> {
        if let Some((None, second)) = given.get(1) {
            return second.fault("a smooth is of one variable; write k = or by = before the rest");
        }
        let (inner, [_, splines, by]) = arguments(call, given, ["x", "k", "by"])?;
        let (splines, name) = (
            splines.map_or(Ok(DEFAULT_SPLINES), |k| count(k, 4..=MAX_SPLINES))?,
            format!("s({inner})"),
        );
        let (node, by) = (self.node(inner)?, by.map(|by| self.variable(by)).transpose()?);
        let along = self.variable(inner)?;
        let straight: Term = [along].into_iter().chain(by).collect();
        let smooth = self.variables.len();
        self.straight_parts.push(StraightPart { term: straight.clone(), along, smooth });
        for term in by.map(|by| vec![by]).into_iter().chain([straight]) {
            let own = &mut self.blocks[0].terms;
            if !own
                .iter()
                .any(|other| other.len() == term.len() && term.iter().all(|v| other.contains(v)))
            {
                own.insert(own.partition_point(|other| other.len() <= term.len()), term);
            }
        }
        self.variables.push(Variable {
            name: name.clone(),
            node,
            shape: Shape::Smooth { splines },
        });
        let terms = vec![[smooth].into_iter().chain(by).collect()];
        self.blocks.push(Block { has_intercept: false, is_absorbed: false, terms });
        self.parts.push(Part {
            name,
            role: Role::Smooth(splines - 2),
            block: self.blocks.len() - 1,
            keys: Vec::new(),
            is_bare_column: false,
        });
        Ok(())
    }
}

fn column_name(expr: &Expr) -> Result<&str, Fault> {
    match &expr.form {
        Form::Name(name) => Ok(name),
        Form::Call(function, given) if DECLARATIONS.contains(&&**function) => {
            column_name(arguments(expr, given, ["x"])?.0)
        }
        _ => expr.fault("a group must be a column"),
    }
}
