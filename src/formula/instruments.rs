//! `y ~ x | educ ~ nearby`: regressors that are endogenous, and their instruments.

use super::Design;
use super::plan::{Block, Instruments, Plan};
use super::symbol::Symbol;
use super::syntax::{Expr, Fault, Form, joined};
use super::terms::{Expansion, Interaction};

/// The two sides of the second `~`.
#[derive(Debug)]
pub(super) struct Instrumented {
    pub endogenous: Expr,
    pub instruments: Expr,
}

impl Instrumented {
    /// Takes what is after the last `|` from the terms.
    pub fn split(terms: Expr, instruments: Expr) -> Result<(Expr, Self), Fault> {
        const ORDER: &str = "y ~ x | firm | educ ~ nearby";
        if instruments.around(Symbol::Bar).is_some() {
            return instruments.fault(format!("instruments come last, as in {ORDER}"));
        }
        let at = terms.at;
        if let Form::Chain(first, mut rest) = terms.form
            && let Some((Symbol::Bar, endogenous)) = rest.pop()
        {
            let terms =
                if rest.is_empty() { *first } else { Expr { at, form: Form::Chain(first, rest) } };
            return Ok((terms, Self { endogenous, instruments }));
        }
        instruments.fault("a formula has only one ~, but for instruments: y ~ x | educ ~ nearby")
    }

    /// All the regressors, the endogenous ones first.
    pub fn with_exogenous(&self, exogenous: &Expr) -> Expr {
        joined(vec![self.endogenous.clone(), exogenous.clone()], Symbol::Plus)
    }
}

fn is_same(a: &Interaction, b: &Interaction) -> bool {
    a.len() == b.len() && a.iter().all(|variable| b.contains(variable))
}

impl Plan {
    /// The model's own matrix has the endogenous terms already.
    pub fn add_instruments(
        &mut self,
        Instrumented { endogenous, instruments }: &Instrumented,
        exogenous: &Expr,
        others: &[String],
    ) -> Result<(), Fault> {
        let endogenous_terms = self.plain_terms(endogenous)?;
        let given = self.interactions(&Expansion::new(exogenous, others)?)?;
        for term in &given {
            if let Some(own) = endogenous_terms.iter().find(|own| self.reads_all_of(term, own)) {
                let name = self.term_name(term);
                return exogenous.fault(format!(
                    "{name} is endogenous if {} is, so write it only after the last |, with an \
                     instrument for each endogenous term",
                    self.term_name(own)
                ));
            }
        }
        let first = self.variables.len();
        let terms = self.plain_terms(instruments)?;
        let has_constant = self.blocks[0].has_intercept || self.blocks[0].is_absorbed;
        self.instruments = Some(Instruments {
            endogenous: endogenous_terms,
            block: Block { is_absorbed: has_constant, given, ..Block::new(false, terms) },
            own_variables: first..self.variables.len(),
        });
        Ok(())
    }

    fn plain_terms(&mut self, side: &Expr) -> Result<Vec<Interaction>, Fault> {
        let expansion = Expansion::new(side, &[])?;
        let has_others = !expansion.offsets.is_empty() || !expansion.parts.is_empty();
        if expansion.terms.is_empty() || has_others || !expansion.has_intercept {
            return side.fault("expected terms, with no offset, smooth, varying effect or 0");
        }
        self.interactions(&expansion)
    }

    fn reads_all_of(&self, term: &[usize], other: &[usize]) -> bool {
        let own = self.inputs_of(term);
        self.inputs_of(other).iter().all(|input| own.contains(input))
    }

    fn term_name(&self, term: &[usize]) -> String {
        Vec::from_iter(term.iter().map(|&v| &*self.variables[v].name)).join(":")
    }
}

impl Design {
    /// The names of the instruments' columns, if the formula has any.
    pub(crate) fn instrument_names(&self) -> Option<&[String]> {
        self.0.instruments.as_ref().map(|columns| &columns.names[..])
    }

    /// The coefficients of the endogenous terms.
    pub(crate) fn endogenous_columns(&self) -> Vec<usize> {
        let plan = &self.0.plan;
        let endogenous = plan.instruments.iter().flat_map(|own| &own.endogenous);
        let is_endogenous = |term: &Interaction| endogenous.clone().any(|own| is_same(own, term));
        let terms = plan.blocks[0].terms.iter().zip(self.terms());
        terms
            .filter(|(term, _)| is_endogenous(term))
            .flat_map(|(_, (_, columns))| columns)
            .collect()
    }
}
