//! Expands `+ - : * / ^ %in%` into a list of terms, in R's order.

use foldhash::{HashMap, HashSet};

use super::lags::each_lag;
use super::symbol::Symbol;
use super::syntax::{Expr, Fault, Form};
use crate::error::check::MAX_COEFFICIENTS;

/// The most pairs of terms that one formula may multiply out.
const MAX_PRODUCTS: usize = 1 << 21;

/// Passing over this many terms, or joining this many more variables, takes about as long as one of those.
const REMOVALS_A_PRODUCT: usize = 16;
const VARIABLES_A_PRODUCT: usize = 8;

pub(super) const MISPLACED_SLOPES: &str =
    "square brackets are for slopes that are absorbed, as in y ~ x | firm[year] + state";

/// The variables of an interaction. In an [`Expansion`] their indices rise.
pub(super) type Interaction = Vec<usize>;

/// One side of a formula, expanded.
#[derive(Clone, Debug)]
pub(super) struct Expansion {
    /// In the order in which they were first written. Some may be in no term.
    pub variables: Vec<Expr>,
    pub has_intercept: bool,
    /// Main effects first, then interactions by their size.
    pub terms: Vec<Interaction>,
    pub offsets: Vec<Expr>,
    /// Varying effects and smooths.
    pub parts: Vec<Expr>,
}

impl Expansion {
    /// `others` are the columns that `.` stands for.
    pub fn new(side: &Expr, others: &[String]) -> Result<Self, Fault> {
        let blank = Self {
            variables: Vec::new(),
            has_intercept: true,
            terms: Vec::new(),
            offsets: Vec::new(),
            parts: Vec::new(),
        };
        let mut expander =
            Expander { found: blank, indices: HashMap::default(), others, products: 0 };
        let mut terms = expander.expand(side, true)?;
        terms.sort_by_key(Vec::len);
        let Self { variables, offsets, parts, .. } = &mut expander.found;
        let stands_alone =
            |v: &&Expr| v.is_part() || matches!(&v.form, Form::Call(name, _) if name == "offset");
        for term in std::mem::take(&mut terms) {
            match (term.iter().map(|&v| &variables[v]).find(stands_alone), term.len()) {
                (Some(part), 1) if part.is_part() => parts.push(part.clone()),
                (Some(offset), 1) => offsets.push(offset.clone()),
                (Some(other), _) => return other.fault("this cannot be part of an interaction"),
                (None, _) => terms.push(term),
            }
        }
        Ok(Self { terms, ..expander.found })
    }
}

struct Expander<'a> {
    found: Expansion,
    indices: HashMap<String, usize>,
    others: &'a [String],
    products: usize,
}

/// Terms without repeats, in the order in which they came.
#[derive(Default)]
struct TermList {
    terms: Vec<Interaction>,
    seen: HashSet<Interaction>,
}

impl TermList {
    fn extend(
        &mut self,
        terms: impl IntoIterator<Item = Interaction>,
        place: &Expr,
    ) -> Result<(), Fault> {
        for term in terms {
            if !self.seen.contains(&term) {
                self.seen.insert(term.clone());
                self.terms.push(term);
            }
            if self.terms.len() > MAX_COEFFICIENTS {
                return place
                    .fault(format!("this makes more terms than the limit of {MAX_COEFFICIENTS}"));
            }
        }
        Ok(())
    }
}

fn union<'a>(terms: impl IntoIterator<Item = &'a Interaction>) -> Interaction {
    let mut all: Interaction = terms.into_iter().flatten().copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

impl Expander<'_> {
    /// `adds` is false under a minus, where 1 takes the intercept away and 0 gives it back.
    fn expand(&mut self, expr: &Expr, adds: bool) -> Result<Vec<Interaction>, Fault> {
        match &expr.form {
            Form::Number(number @ (0.0 | 1.0)) => {
                self.found.has_intercept = (*number == 1.0) == adds;
                Ok(Vec::new())
            }
            Form::Number(_) => expr.fault("only 0 and 1 can be terms; for arithmetic write I(…)"),
            Form::Text(_) => {
                expr.fault("text cannot be a term; a column's name goes in `backticks`")
            }
            Form::Name(_) => Ok(vec![self.variable(expr)]),
            Form::Call(..) => Ok(each_lag(expr)?.iter().map(|own| self.variable(own)).collect()),
            Form::Slopes { .. } => expr.fault(MISPLACED_SLOPES),
            Form::Brackets(_) if expr.is_part() => Ok(vec![self.variable(expr)]),
            Form::Dot => Ok(self
                .others
                .iter()
                .map(|name| self.variable(&Expr { at: expr.at, form: Form::Name(name.clone()) }))
                .collect()),
            Form::Brackets(inner) | Form::Signed(Symbol::Plus, inner) => self.expand(inner, adds),
            Form::Signed(Symbol::Minus, inner) => self.expand(inner, !adds).map(|_| Vec::new()),
            Form::Signed(sign, _) => {
                expr.fault(format!("{sign} does not combine terms; for a condition write I(…)"))
            }
            Form::Power(base, exponent) => self.power(base, exponent, adds),
            Form::Chain(first, rest) => {
                let mut list = TermList::default();
                list.extend(self.expand(first, adds)?, first)?;
                for (operator, next) in rest {
                    let right = self.expand(next, adds != (*operator == Symbol::Minus))?;
                    self.combine(&mut list, *operator, right, next)?;
                }
                Ok(list.terms)
            }
        }
    }

    fn combine(
        &mut self,
        list: &mut TermList,
        operator: Symbol,
        right: Vec<Interaction>,
        place: &Expr,
    ) -> Result<(), Fault> {
        match operator {
            Symbol::Plus => list.extend(right, place),
            Symbol::Minus => {
                self.spend(list.terms.len() / REMOVALS_A_PRODUCT, place)?;
                for term in right.iter() {
                    _ = list.seen.remove(term);
                }
                list.terms.retain(|term| list.seen.contains(term));
                Ok(())
            }
            Symbol::Star => {
                let products = self.product(&list.terms, &right, place)?;
                list.extend(right.into_iter().chain(products.terms), place)
            }
            Symbol::Slash => {
                list.extend(self.product(&[union(&list.terms)], &right, place)?.terms, place)
            }
            Symbol::Colon => {
                self.product(&list.terms, &right, place).map(|products| *list = products)
            }
            Symbol::In => {
                self.product(&list.terms, &[union(&right)], place).map(|products| *list = products)
            }
            Symbol::Tilde => place.fault("a formula has only one ~"),
            Symbol::Bar | Symbol::DoubleBar => place.fault(
                "a varying effect is written (1 + x | g), and absorbed ones y ~ x | firm + year",
            ),
            _ => place
                .fault(format!("{operator} does not combine terms; for a condition write I(…)")),
        }
    }

    fn power(
        &mut self,
        base: &Expr,
        exponent: &Expr,
        adds: bool,
    ) -> Result<Vec<Interaction>, Fault> {
        let terms = self.expand(base, adds)?;
        if matches!(exponent.form, Form::Name(_)) {
            return base.fault(format!(
                "^ crosses factors only where they are absorbed, after a |; here write \
                 {base}:{exponent}, or for a power I({base}^{exponent})"
            ));
        }
        if terms.len() == 1 && !matches!(base.form, Form::Dot) {
            return base.fault(format!(
                "in a formula ^ crosses terms, so this is {base} alone; for a \
                power write I({base}^{exponent})"
            ));
        }
        let degree = match exponent.form {
            Form::Number(degree) if degree >= 1.0 && degree.fract() == 0.0 => degree,
            _ => return exponent.fault("terms can be crossed only to a whole power of at least 1"),
        };
        let mut crossed = terms.clone();
        for _ in 1..(degree as usize).min(terms.len() + 1) {
            crossed = self.product(&terms, &crossed, base)?.terms;
        }
        Ok(crossed)
    }

    fn product(
        &mut self,
        left: &[Interaction],
        right: &[Interaction],
        place: &Expr,
    ) -> Result<TermList, Fault> {
        let mut list = TermList::default();
        for a in left {
            self.spend(right.len() * (1 + a.len() / VARIABLES_A_PRODUCT), place)?;
            list.extend(right.iter().map(|b| union([a, b])), place)?;
        }
        Ok(list)
    }

    fn spend(&mut self, products: usize, place: &Expr) -> Result<(), Fault> {
        self.products += products;
        if self.products > MAX_PRODUCTS {
            place.fault(format!(
                "this multiplies out more pairs of terms than the limit of {MAX_PRODUCTS}"
            ))
        } else {
            Ok(())
        }
    }

    fn variable(&mut self, expr: &Expr) -> Interaction {
        let variables = &mut self.found.variables;
        vec![*self.indices.entry(format!("{expr:#}")).or_insert_with(|| {
            variables.push(expr.clone());
            variables.len() - 1
        })]
    }
}
