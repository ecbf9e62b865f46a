//! A term's coefficients by its name, with the level that each one is of.

use super::columns::CodedVariable;
use super::indicators::variables_of_indicators;
use super::learn::Coding;
use super::linear::Unknown;
use super::part::Curve;
use super::symbol::Symbol;
use super::syntax::Form;
use super::{Design, Role, parser};
use crate::error::{Error, Result};

/// One term of the formula, or one smooth with its straight part.
pub(crate) struct NamedTerm {
    /// Such as `rel:treated`.
    pub name: String,
    /// Each variable as the formula writes it, and by its short name.
    spellings: Vec<[String; 2]>,
    pub columns: Vec<TermColumn>,
    /// The factor with the most levels, if it has one.
    pub factor: Option<String>,
    /// Those of that factor's levels that the others are compared with.
    pub references: Vec<String>,
}

pub(crate) struct TermColumn {
    pub written_name: String,
    pub unknown: Unknown,
    /// Its level of the term's factor, and the columns of the other variables.
    pub level: Option<String>,
    pub others: String,
}

impl NamedTerm {
    /// Its first two variables are the margins of a surface with this name.
    fn name_as_surface(&mut self, name: &str) {
        self.spellings.splice(..2, [[name, name].map(String::from)]);
        self.name =
            Vec::from_iter(self.spellings.iter().map(|[_, short]| short.as_str())).join(":");
    }

    pub fn written_name(&self) -> String {
        Vec::from_iter(self.spellings.iter().map(|[written, _]| written.as_str())).join(":")
    }

    /// In any order, and in either spelling.
    fn has_variables(&self, wanted: &[String]) -> bool {
        let is_wanted = |spellings: &[String; 2]| spellings.iter().any(|own| wanted.contains(own));
        wanted.len() == self.spellings.len() && self.spellings.iter().all(is_wanted)
    }
}

/// The variables of a term that is written as in a formula, with R's spacing.
fn variables_of(text: &str) -> Vec<String> {
    let Ok(tree) = parser::parse(text) else { return vec![text.to_owned()] };
    match &tree.form {
        Form::Chain(first, rest) if matches!(rest[0], (Symbol::Colon, _)) => {
            let later = rest.iter().map(|(_, variable)| variable);
            [&**first].into_iter().chain(later).map(ToString::to_string).collect()
        }
        _ => {
            let variables = variables_of_indicators(&tree).unwrap_or(vec![tree]);
            variables.iter().map(ToString::to_string).collect()
        }
    }
}

impl Design {
    /// What the coefficient of each column is, with those that are left out.
    pub(crate) fn unknowns_of_columns(&self) -> Vec<Unknown> {
        let unknown = |column: usize| match self.0.omitted.columns.binary_search(&column) {
            Ok(place) => Unknown::Omitted(place),
            Err(omitted_before) => Unknown::Coefficient(column - omitted_before),
        };
        (0..self.all_names().len()).map(unknown).collect()
    }

    pub(crate) fn term_named(&self, name: &str) -> Result<NamedTerm> {
        let mut terms = self.named_terms();
        let wanted = variables_of(name);
        let is_wanted = |term: &NamedTerm| term.name == name || term.has_variables(&wanted);
        if let Some(place) = terms.iter().position(is_wanted) {
            return Ok(terms.swap_remove(place));
        }
        let known = terms.into_iter().map(|term| term.name).collect();
        Err(Error::UnknownName { name: name.to_owned(), known })
    }

    pub(crate) fn named_terms(&self) -> Vec<NamedTerm> {
        let data = &*self.0;
        let block = &data.blocks[0];
        let unknowns = self.unknowns_of_columns();
        let mut terms = Vec::new();
        for (variables, columns) in block.terms.iter().zip(block.ranges()) {
            terms.push(self.term_of(variables, &block.names[columns.clone()], &unknowns[columns]));
        }

        let mut first_column = 0;
        for (index, part) in data.plan.parts.iter().enumerate() {
            let Role::Smooth(_) = part.role else { continue };
            let own = &data.blocks[part.block];
            let unknowns = (first_column..).map(Unknown::Smooth).take(own.names.len());
            let mut smooth = self.term_of(&own.terms[0], &own.names, &Vec::from_iter(unknowns));
            first_column += own.names.len();

            for straight in data.plan.straight_parts.iter().rev().filter(|own| own.part == index) {
                let is_straight = |term: &Vec<usize>| {
                    term.len() == straight.term.len()
                        && term.iter().all(|v| straight.term.contains(v))
                };
                if let Some(place) = data.plan.blocks[0].terms.iter().position(is_straight) {
                    smooth.columns.splice(0..0, std::mem::take(&mut terms[place].columns));
                }
            }
            if let Curve::Surface(_) = part.curve {
                smooth.name_as_surface(&part.name);
            }
            terms.push(NamedTerm { factor: None, references: Vec::new(), ..smooth });
        }
        // A smooth's straight part is no term by itself.
        terms.retain(|term| !term.columns.is_empty());
        terms
    }

    fn term_of(&self, term: &[CodedVariable], names: &[String], unknowns: &[Unknown]) -> NamedTerm {
        let plan = &self.0.plan;
        let codings = &self.0.learned.codings;
        let levels_of = |coded: &CodedVariable| match &codings[coded.variable] {
            Coding::Levels(levels) => levels.names(),
            _ => &[],
        };
        let is_smooth = |coded: &CodedVariable| codings[coded.variable].is_smooth();
        let factors = term.iter().rev().filter(|coded| !levels_of(coded).is_empty());
        let factor = factors.max_by_key(|coded| levels_of(coded).len());
        let factor = factor.filter(|_| !term.iter().any(is_smooth));
        let names_of =
            |coded: &CodedVariable| coded.column_names(plan.short_name(coded.variable), codings);
        let own_names: Vec<Vec<String>> = term.iter().map(names_of).collect();

        let mut references =
            factor.map_or(Vec::new(), |coded| levels_of(coded)[..coded.references].to_vec());
        let mut columns = Vec::new();
        for (place, (name, &unknown)) in names.iter().zip(unknowns).enumerate() {
            let mut level = None;
            let mut others = Vec::new();
            // The first variable changes fastest.
            let mut rest = place;
            for (coded, own_names) in term.iter().zip(&own_names) {
                let own = rest % own_names.len();
                rest /= own_names.len();
                if Some(coded) == factor {
                    level = Some(levels_of(coded)[own + coded.references].clone());
                } else {
                    others.push(own_names[own].as_str());
                }
            }
            if let Unknown::Omitted(omitted) = unknown {
                references.extend(level.filter(|_| !self.is_empty_cell(omitted)));
            } else {
                let others = others.join(":");
                columns.push(TermColumn { written_name: name.clone(), unknown, level, others });
            }
        }
        // A level that some columns lack and others have is no reference for them all.
        references.retain(|level| columns.iter().all(|own| own.level.as_ref() != Some(level)));
        references.dedup();

        let spellings_of = |coded: &CodedVariable| {
            [&plan.variables[coded.variable].name, plan.short_name(coded.variable)]
                .map(String::from)
        };
        let spellings: Vec<[String; 2]> = term.iter().map(spellings_of).collect();
        NamedTerm {
            name: Vec::from_iter(spellings.iter().map(|[_, short]| short.as_str())).join(":"),
            factor: factor.map(|coded| plan.short_name(coded.variable).to_owned()),
            spellings,
            columns,
            references,
        }
    }

    /// Beside absorbed effects, a column that no others stand for may be one that the effects span.
    fn is_empty_cell(&self, omitted: usize) -> bool {
        let combination = self.0.omitted.combinations.row(omitted);
        !self.is_absorbed() && combination.iter().all(|&weight| weight == 0.0)
    }
}
