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

mod absorbed;
mod arguments;
mod arithmetic;
mod averaged;
mod baselines;
mod bases;
mod bindings;
mod changes;
mod columns;
mod coming;
mod compile;
mod curves;
mod cut;
mod design;
mod design_data;
mod expression;
mod factor;
mod factor_terms;
#[doc(hidden)]
pub mod features;
mod feedback;
mod fingerprint;
mod function;
mod growing;
mod hypothesis;
mod indicators;
mod instruments;
mod inverse;
mod jumps;
mod kept;
mod lag_terms;
mod lags;
mod learn;
mod learned_past;
mod linear;
mod moments;
mod observed;
mod omitted;
mod operator;
mod outcome_scale;
mod outcomes;
mod parser;
mod part;
mod parts;
mod past;
mod places;
mod plan;
mod reading;
mod redundant;
mod rows;
mod sample;
mod series;
mod short_names;
mod smooths;
mod splines;
mod standardization;
mod subset;
#[cfg(feature = "plot")]
mod sweep;
mod symbol;
mod syntax;
mod term_columns;
mod terms;
mod timed;
mod trees;
mod unlearned;
mod whole_columns;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

#[cfg(feature = "plot")]
pub(crate) use arithmetic::as_numbers;
pub(crate) use averaged::{Readings, Unrestricted};
pub(crate) use baselines::Baseline;
pub(crate) use bindings::Bindings;
pub(crate) use changes::Change;
pub(crate) use coming::{Coming, PathValues};
pub use design::Design;
pub(crate) use design_data::{Extras, Wanted};
pub(crate) use expression::Expression;
pub(crate) use feedback::{FedColumn, Feedback, OwnLag};
pub(crate) use fingerprint::{Fingerprint, RowMarks};
pub(crate) use growing::{Follower, Grown};
pub(crate) use kept::Kept;
pub(crate) use linear::{Linear, Unknown, Weight};
pub(crate) use moments::Reach;
pub(crate) use observed::Observed;
pub(crate) use outcome_scale::OutcomeScale;
pub(crate) use outcomes::Outcome;
pub(crate) use part::{Curve, Margin};
pub(crate) use part::{Part, Role};
pub(crate) use places::Places;
pub use reading::Missing;
pub(crate) use reading::Pass;
pub(crate) use redundant::Search;
pub(crate) use rows::Written;
pub(crate) use sample::Sample;
pub(crate) use series::Observation;
#[cfg(feature = "plot")]
pub(crate) use series::Series;
pub(crate) use short_names::ShortNames;
pub(crate) use timed::or_timed;
pub(crate) use trees::MAX_TREES;
pub(crate) use unlearned::UnlearnedDesign;
pub(crate) use whole_columns::read_columns;
#[cfg(feature = "serde")]
pub(crate) use {
    bases::{Basis, Steps},
    learn::{Coding, Learned},
    omitted::Omitted,
    past::{Past, SeriesRows},
    standardization::Standardization,
};

use self::instruments::Instrumented;
use self::plan::Plan;
use self::symbol::Symbol;
use self::syntax::{Expr, Fault, Form};
use crate::data::Source;
use crate::error::{Error, Result};

/// What the column of ones is called.
pub(crate) const INTERCEPT: &str = "intercept";

/// A formula that has been read and checked, but has met no table.
///
/// ```
/// use bayeslm::formula::Formula;
///
/// let formula: Formula = "log(wage) ~ educ + exper".parse()?;
/// assert_eq!(formula.to_string(), "log(wage) ~ educ + exper");
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Formula {
    text: Arc<str>,
    outcome: Option<Arc<Expr>>,
    terms: Arc<Expr>,
    instrumented: Option<Arc<Instrumented>>,
}

impl PartialEq for Formula {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl FromStr for Formula {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text)
    }
}

/// The text as it was given.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Formula {
    /// Reads `outcome ~ terms`, or `~ terms`.
    ///
    /// # Errors
    /// [`Error::Formula`], which points at the place.
    pub fn new(text: &str) -> Result<Self> {
        let located = |fault: Fault| fault.in_text(text);
        let tree = parser::parse(text).map_err(located)?;
        let formula = Self::of_tree(tree, text).map_err(located)?;
        formula.plan(&Bindings::default())?;
        Ok(formula)
    }

    /// Learns the levels, knots and scales from the rows that have no missing value.
    ///
    /// # Errors
    /// If a column is unknown, a value cannot be used, there would be over 8,192 columns, or there
    /// are several outcomes.
    pub fn learn(&self, source: &impl Source) -> Result<Design> {
        self.check_one_outcome()?;
        UnlearnedDesign::new(self, Extras::default(), source, None)?.learn(source)
    }

    /// The text as it was given.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn has_outcome(&self) -> bool {
        self.outcome.is_some()
    }

    fn located(&self, fault: Fault) -> Error {
        fault.in_text(&self.text)
    }

    fn plan(&self, bindings: &Bindings) -> Result<Plan> {
        self.plan_or_fault(bindings).map_err(|fault| self.located(fault))
    }

    fn plan_or_fault(&self, bindings: &Bindings) -> Result<Plan, Fault> {
        let mut plan = Plan::with_constants(&bindings.constants);
        let outcomes = self.outcomes();
        for (_, outcome) in &outcomes {
            plan.add_outcome(outcome)?;
        }
        plan.add_model(&self.terms, self.instrumented.as_deref(), &bindings.others)?;

        let mut names = foldhash::HashSet::default();
        for (name, outcome) in &outcomes {
            if !names.insert(name) {
                return outcome.fault(format!("the outcome {name} is given twice"));
            }
        }
        let terms: foldhash::HashSet<&str> =
            plan.variables.iter().map(|each| &*each.name).collect();
        if let Some(outcome) = plan.outcomes.iter().find(|outcome| terms.contains(&*outcome.name)) {
            return self
                .terms
                .fault(format!("the outcome {} is also among the terms", outcome.name));
        }
        Ok(plan)
    }

    /// Parts the tree at each `~`.
    fn of_tree(tree: Expr, text: &str) -> Result<Self, Fault> {
        let (outcome, mut sides) = match tree.form {
            Form::Signed(Symbol::Tilde, terms) => (None, vec![*terms]),
            Form::Chain(outcome, rest) if matches!(rest[0], (Symbol::Tilde, _)) => {
                (Some(Arc::new(*outcome)), rest.into_iter().map(|(_, side)| side).collect())
            }
            _ => {
                let reason = "expected ~ between the outcome and the terms, as in y ~ x";
                return Err(Fault::new(text.len(), reason));
            }
        };
        if let Some(third) = sides.get(2) {
            return third.fault("a formula has only one ~, and one more for instruments");
        }
        let mut terms = sides.remove(0);
        let mut instrumented = None;
        if let Some(instruments) = sides.pop() {
            let (exogenous, own) = Instrumented::split(terms, instruments)?;
            terms = exogenous;
            instrumented = Some(Arc::new(own));
        }
        Ok(Self { text: text.into(), outcome, terms: Arc::new(terms), instrumented })
    }
}
