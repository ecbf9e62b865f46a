//! Adds `s(…)` and `te(…)` to a plan. What is straight in a smooth is not penalised, so it joins the
//! model's own terms, as does any `by`.

use super::arguments::{arguments, count, items};
use super::kept::Kept;
use super::learn::Coding;
use super::part::{Curve, Margin, Part, Role};
use super::plan::{Block, Plan, StraightPart, TermShape, Variable};
use super::syntax::{Argument, Expr, Fault};
use super::terms::Interaction;

/// The B-splines behind a smooth unless it says. The penalty, and not this, sets how much it curves.
const DEFAULT_SPLINES: usize = 20;

/// Four make one cubic. The most would already take seconds to fit.
const MIN_SPLINES: usize = 4;
const MAX_SPLINES: usize = 500;

/// The functions of each margin of a surface, which has their products.
const MAX_MARGIN: usize = 30;

/// A variable of the model's own matrix, and that of a smooth along it.
#[derive(Clone, Copy)]
struct Along {
    straight: usize,
    smooth: usize,
}

/// A positive number, which may be arithmetic such as `2 * pi`.
fn period_of(expr: &Expr) -> Result<f64, Fault> {
    let mut plan = Plan::with_constants(&["pi".to_owned()]);
    let node = plan.node(expr)?;
    if plan.inputs.is_empty() && plan.scaled.is_empty() {
        let period = node.evaluate(Kept::blank(0, 1).context(&[], None)).values[0];
        if period.is_finite() && period > 0.0 {
            return Ok(period);
        }
    }
    expr.fault("a period is a positive number, such as 12, 365.25 or 2 * pi")
}

impl Plan {
    pub(super) fn add_smooth(&mut self, call: &Expr, given: &[Argument]) -> Result<(), Fault> {
        if let Some(Argument { name: None, value: second }) = given.get(1) {
            return second.fault(
                "a smooth is of one variable; write te(x, z) for two, or k =, by = or period = \
                 before the rest",
            );
        }
        let (inner, [_, splines, by, period]) = arguments(call, given, ["x", "k", "by", "period"])?;
        let splines =
            splines.map_or(Ok(DEFAULT_SPLINES), |k| count(k, MIN_SPLINES..=MAX_SPLINES))?;
        let name = format!("s({inner})");
        let node = self.node(inner)?;
        let by = by.map(|by| self.variable(by)).transpose()?;
        if let Some(by) = by {
            self.require_term(vec![by]);
        }
        if let Some(period) = period {
            let harmonics = splines / 2;
            let shape = TermShape::Cyclic { period: period_of(period)?, harmonics };
            let smooth = self.add_variable(Variable { name: name.clone(), node, shape });
            self.add_curve(name, Curve::Cyclic, 2 * harmonics, &[smooth], by);
            return Ok(());
        }
        let straight = self.variable(inner)?;
        let shape = TermShape::Smooth { splines };
        let smooth = self.add_variable(Variable { name: name.clone(), node, shape });
        self.add_straight(&[Along { straight, smooth }], by);
        // A constant and a line are among the coefficients.
        self.add_curve(name, Curve::Open, splines - 2, &[smooth], by);
        Ok(())
    }

    pub(super) fn add_surface(&mut self, call: &Expr, given: &[Argument]) -> Result<(), Fault> {
        let unnamed = given.iter().filter(|argument| argument.name.is_none()).count();
        let (first, [_, second, splines, by]) = arguments(call, given, ["x", "z", "k", "by"])?;
        let Some(second) =
            second.filter(|second| unnamed <= 2 && second.to_string() != first.to_string())
        else {
            return call
                .fault("a surface is of two variables; write s(x) for one, and bart(…) for more");
        };
        let size = |k: &Expr| count(k, MIN_SPLINES..=MAX_MARGIN).map(Some);
        let sizes = match splines.map_or(Vec::new(), items)[..] {
            [] => [None; 2],
            [both] => [size(both)?; 2],
            [first, second] => [size(first)?, size(second)?],
            [_, _, third, ..] => return third.fault("k is one number, or one for each variable"),
        };
        let by = by.map(|by| self.variable(by)).transpose()?;
        if let Some(by) = by {
            self.require_term(vec![by]);
        }

        let x = self.add_margin(first, sizes[0])?;
        let z = self.add_margin(second, sizes[1])?;
        for along in [&[x][..], &[z], &[x, z]] {
            self.add_straight(along, by);
        }
        // Its size is known once the margins are learned.
        let margin = |inner: &Expr| Margin { name: inner.to_string(), functions: 0 };
        let curve = Curve::Surface([margin(first), margin(second)]);
        self.add_curve(format!("te({first}, {second})"), curve, 0, &[x.smooth, z.smooth], by);
        Ok(())
    }

    pub(super) fn size_surfaces(&mut self, codings: &[Coding]) {
        for part in &mut self.parts {
            let Curve::Surface(margins) = &mut part.curve else { continue };
            for (margin, &variable) in margins.iter_mut().zip(&self.blocks[part.block].terms[0]) {
                if let Coding::Basis(basis) = &codings[variable] {
                    margin.functions = basis.width();
                }
            }
            part.role = Role::Smooth(margins[0].functions * margins[1].functions);
        }
    }

    fn add_margin(&mut self, inner: &Expr, functions: Option<usize>) -> Result<Along, Fault> {
        let node = self.node(inner)?;
        let straight = self.variable(inner)?;
        let shape = TermShape::Margin { functions };
        let smooth = self.add_variable(Variable { name: format!("te({inner})"), node, shape });
        Ok(Along { straight, smooth })
    }

    fn add_variable(&mut self, variable: Variable) -> usize {
        self.variables.push(variable);
        self.variables.len() - 1
    }

    /// The product of some variables and any `by`, as a straight part of the smooth that is added next.
    fn add_straight(&mut self, along: &[Along], by: Option<usize>) {
        let term: Interaction = along.iter().map(|own| own.straight).chain(by).collect();
        for &Along { straight, smooth } in along {
            let part = self.parts.len();
            self.straight_parts.push(StraightPart {
                term: term.clone(),
                along: straight,
                smooth,
                part,
            });
        }
        self.require_term(term);
    }

    fn add_curve(
        &mut self,
        name: String,
        curve: Curve,
        width: usize,
        smooths: &[usize],
        by: Option<usize>,
    ) {
        self.blocks.push(Block::new(false, vec![smooths.iter().copied().chain(by).collect()]));
        self.parts
            .push(Part { curve, ..Part::new(name, Role::Smooth(width), self.blocks.len() - 1) });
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
