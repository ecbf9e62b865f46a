//! R's formulas, with R's meaning. [`Regression`](crate::Regression) fits one; this module makes its
//! columns, for any other model.
//!
//! A [`Formula`] is the parsed text. Its [`Design`] has learned levels, knots and scales from a
//! table, and then gives any rows the same columns.
//!
//! ```
//! use bayeslm::{data::Table, formula::Formula, ndarray::array};
//!
//! let table = Table::new()
//!     .with_numbers("y", vec![1.0, 3.0, 2.0])?
//!     .with_numbers("x", vec![1.0, 2.0, 4.0])?
//!     .with_labels("g", ["b", "a", "b"].map(String::from).into())?;
//! let design = Formula::new("y ~ log2(x) * g")?.learn(&table)?;
//!
//! assert_eq!(design.names(), ["intercept", "log2(x)", "g[b]", "log2(x):g[b]"]);
//! assert_eq!(design.matrix(&table)?.row(2), array![1.0, 2.0, 1.0, 2.0]);
//! # Ok::<(), bayeslm::Error>(())
//! ```

mod arguments;
mod arithmetic;
mod averaged;
mod baselines;
mod bases;
mod columns;
mod compile;
mod cut;
mod design;
mod effects;
mod factors;
#[doc(hidden)]
pub mod features;
mod fingerprint;
mod hypothesis;
mod jumps;
mod learn;
mod omitted;
mod operator;
mod outcomes;
mod parts;
mod plan;
mod reading;
mod redundant;
mod rows;
mod sample;
mod sketch;
#[cfg(feature = "plot")]
mod sweep;
mod syntax;
mod terms;

use std::sync::Arc;

pub(crate) use baselines::Baseline;
pub use design::Design;
pub(crate) use design::Extras;
pub(crate) use effects::Effect;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use hypothesis::read_hypothesis;
pub(crate) use outcomes::Outcome;
pub(crate) use parts::{Part, Role};
pub use reading::Missing;
pub(crate) use reading::Pass;
pub(crate) use redundant::Search;
pub(crate) use rows::Written;
pub(crate) use sample::Sample;
pub(crate) use sketch::{Bindings, Sketch};
#[cfg(feature = "serde")]
pub(crate) use {
    bases::{Basis, Steps},
    learn::{Coding, Learned, Standardization},
    omitted::Omitted,
};

use self::plan::Plan;
use self::syntax::{Expr, Fault, Form};
use crate::data::Source;
use crate::error::{Error, Result};

/// A formula that has been read and checked, but has met no table.
#[derive(Clone, Debug)]
pub struct Formula {
    text: Arc<str>,
    outcome: Option<Arc<Expr>>,
    terms: Arc<Expr>,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Formula {
    /// Reads `outcome ~ terms`, or `~ terms`.
    ///
    /// # Errors
    /// [`Error::Formula`], which points at the place.
    pub fn new(text: &str) -> Result<Self> {
        let located =
            |(position, reason)| Error::Formula { reason, text: text.to_owned(), position };
        let (outcome, terms) =
            split(syntax::parse(text).map_err(located)?, text.len()).map_err(located)?;
        let formula =
            Self { text: text.into(), outcome: outcome.map(Arc::new), terms: Arc::new(terms) };
        formula.plan(&Bindings::default()).map(|_| formula)
    }

    /// Learns the levels, knots and scales from the rows that have no missing value.
    ///
    /// # Errors
    /// If a column is unknown, a value cannot be used, there would be over 8,192 columns, or there
    /// are several outcomes.
    pub fn learn(&self, source: &impl Source) -> Result<Design> {
        self.check_one_outcome()?;
        Sketch::new(self, Extras::default(), source, None)?.learn(source)
    }

    /// The text as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn has_outcome(&self) -> bool {
        self.outcome.is_some()
    }

    fn located(&self, (position, reason): Fault) -> Error {
        Error::Formula { reason, text: self.text.to_string(), position }
    }

    fn plan(&self, bindings: &Bindings) -> Result<Plan> {
        let mut plan = Plan::with_constants(&bindings.constants);
        let located = |fault| self.located(fault);
        let outcomes = self.outcomes();
        outcomes.iter().try_for_each(|outcome| plan.add_outcome(outcome.1)).map_err(located)?;
        plan.add_model(&self.terms, &bindings.others).map_err(located)?;
        let mut names = foldhash::HashSet::default();
        for (name, outcome) in outcomes {
            if !names.insert(name.clone()) {
                return Err(located((outcome.at, format!("the outcome {name} is given twice"))));
            }
        }
        let terms: foldhash::HashSet<&str> =
            plan.variables.iter().map(|each| &*each.name).collect();
        match plan.outcomes.iter().find(|outcome| terms.contains(&*outcome.0)) {
            Some((name, _)) => {
                Err(located((self.terms.at, format!("the outcome {name} is also among the terms"))))
            }
            None => Ok(plan),
        }
    }
}

fn split(tree: Expr, end: usize) -> Result<(Option<Expr>, Expr), Fault> {
    match tree.form {
        Form::Signed("~", terms) => Ok((None, *terms)),
        Form::Chain(outcome, mut rest) if rest[0].0 == "~" => match rest.get(1) {
            Some(third) => third.1.fault("a formula has only one ~"),
            None => Ok((Some(*outcome), rest.remove(0).1)),
        },
        _ => Err((end, "expected ~ between the outcome and the terms, as in y ~ x".to_owned())),
    }
}
