//! The effects that are absorbed: `firm + year`, with fixest's `state^year` and `firm[year]`.

use super::part::{Part, Role};
use super::parts::column_name;
use super::plan::{Block, Plan};
use super::symbol::Symbol;
use super::syntax::{Expr, Fault, Form, joined};
use crate::data::Kind;

/// One of the things between the plus signs.
struct Item<'a> {
    /// The columns that are crossed by `^`, or the one that has slopes.
    columns: Vec<&'a Expr>,
    slopes: &'a [Expr],
    /// It has none in `firm[[year]]`.
    has_intercept: bool,
}

impl<'a> Item<'a> {
    fn read(expr: &'a Expr) -> Self {
        match &expr.form {
            Form::Slopes { groups, slopes, has_intercept } => {
                Self { slopes, has_intercept: *has_intercept, ..Self::read(groups) }
            }
            // `(a + b)^2` is R's.
            Form::Power(base, exponent) if !matches!(exponent.form, Form::Number(_)) => {
                let mut item = Self::read(exponent);
                item.columns.insert(0, base);
                item
            }
            Form::Brackets(inner) if matches!(inner.form, Form::Power(..)) => Self::read(inner),
            _ => Self { columns: vec![expr], slopes: &[], has_intercept: true },
        }
    }

    /// As R would write its groups.
    fn groups(&self) -> Expr {
        joined(self.columns.iter().copied().cloned().collect(), Symbol::Colon)
    }

    /// Whether it makes just the groups of these columns.
    fn is_of(&self, names: &[&str]) -> bool {
        let is_among = |column: &&Expr| column_name(column).is_ok_and(|own| names.contains(&own));
        self.columns.len() == names.len() && self.columns.iter().all(is_among)
    }
}

fn summands(expr: &Expr) -> Vec<&Expr> {
    match &expr.form {
        Form::Chain(first, rest) if rest.iter().all(|(symbol, _)| *symbol == Symbol::Plus) => {
            [&**first].into_iter().chain(rest.iter().map(|(_, next)| next)).collect()
        }
        _ => vec![expr],
    }
}

impl Plan {
    pub fn add_absorbed(&mut self, side: &Expr) -> Result<(), Fault> {
        let items: Vec<Item<'_>> = summands(side).into_iter().map(Item::read).collect();
        for item in items.iter().filter(|item| item.columns.len() > 1 || !item.slopes.is_empty()) {
            item.columns.iter().try_for_each(|column| column_name(column).map(drop))?;
        }
        if !items.iter().any(|item| item.has_intercept) {
            return side.fault(
                "absorbed effects stand in for the intercept, and slopes alone cannot; write \
                 firm[year], or absorb another factor too",
            );
        }
        self.blocks[0].has_intercept = false;
        self.blocks[0].is_absorbed = true;
        let first = self.parts.len();
        let groups = joined(items.iter().map(Item::groups).collect(), Symbol::Plus);
        self.add_groups(&groups, Role::Absorbed)?;
        for place in first..self.parts.len() {
            self.parts[place] = self.as_written(self.parts[place].clone(), &items)?;
        }
        Ok(())
    }

    /// With the name and the slopes that any items of the same groups give it.
    fn as_written(&mut self, mut part: Part, items: &[Item<'_>]) -> Result<Part, Fault> {
        let names: Vec<&str> = part.keys.iter().map(|&k| &*self.inputs[k].name).collect();
        let own: Vec<&Item<'_>> = items.iter().filter(|item| item.is_of(&names)).collect();
        if let Some(Item { columns, .. }) = own.first().filter(|_| names.len() > 1) {
            let names: Vec<&str> =
                columns.iter().map(|column| column_name(column)).collect::<Result<_, _>>()?;
            part.name = names.join("^");
            part.keys = names.iter().map(|name| self.input(name, Kind::Labels)).collect();
        }
        let mut terms = Vec::new();
        for slope in own.iter().flat_map(|item| item.slopes) {
            // This has it read as a number.
            self.node(slope)?;
            let term = vec![self.variable(slope)?];
            if !terms.contains(&term) {
                terms.push(term);
            }
        }
        if !terms.is_empty() {
            let has_intercept = own.iter().any(|item| item.has_intercept);
            self.blocks.push(Block { is_absorbed: true, ..Block::new(has_intercept, terms) });
            part.block = self.blocks.len() - 1;
            part.has_slopes = true;
        }
        Ok(part)
    }
}
