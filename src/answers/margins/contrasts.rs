//! Some named functions of a fit's unknowns, in order.

use crate::answers::analysis::Analysis;
use crate::error::{Error, Result, check};
use crate::formula::{Expression, Linear};
use crate::inference::answer::Answer;
use crate::inference::estimate::Estimate;
use crate::inference::joint::JointTest;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;

/// What is not linear is drawn: so many times in all, and each within these counts. At the most, the end
/// of a 95% interval has an error of about 0.01 sd.
const DRAWS_IN_ALL: usize = 1 << 22;
const FEWEST_DRAWS: usize = 1 << 13;
const MOST_DRAWS: usize = 1 << 17;

/// The pairs of more quantities than this are half a million, and no table.
const MOST_PAIRED: usize = 1000;

/// Quantities of one fit with their joint posterior: margins, a term's coefficients, or any
/// contrasts. They have the fit's own errors.
#[derive(Clone, Debug)]
#[must_use]
pub struct Contrasts {
    pub(crate) analysis: Analysis,
    pub(crate) lines: Vec<Line>,
    /// What they are, and how they were averaged.
    pub(crate) title: String,
    pub(crate) note: Option<String>,
    /// What they are in the units of.
    pub(crate) outcome: String,
    pub(crate) order: Order,
    /// Whether 0 means no effect.
    pub(crate) are_differences: bool,
    pub(crate) is_smeared: bool,
}

/// The variable along whose levels the quantities lie, if there is one.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "plot"), expect(dead_code, reason = "only a figure reads it all"))]
pub(crate) struct Order {
    pub variable: String,
    /// The levels that they are compared with.
    pub references: Vec<String>,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "plot"), expect(dead_code, reason = "only a figure reads it all"))]
pub(crate) struct Line {
    /// What it is of, and the subgroup and the values at which.
    pub subject: String,
    pub context: String,
    /// Its level of the variable that orders the lines, and all else that tells it from the others.
    pub level: Option<String>,
    pub series: String,
    pub expression: Expression,
}

impl Line {
    fn named(name: impl Into<String>, expression: Expression) -> Self {
        Self {
            subject: name.into(),
            context: String::new(),
            level: None,
            series: String::new(),
            expression,
        }
    }

    pub fn name(&self) -> String {
        match &self.context[..] {
            "" => self.subject.clone(),
            context => format!("{} | {context}", self.subject),
        }
    }

    fn minus(&self, other: &Self) -> Self {
        let expression = self.expression.minus(&other.expression);
        let operand =
            |name: &str| if name.contains(' ') { format!("({name})") } else { name.to_owned() };
        if self.context != other.context {
            return Self::named(
                format!("{} - {}", operand(&self.name()), operand(&other.name())),
                expression,
            );
        }
        let subject = format!("{} - {}", operand(&self.subject), operand(&other.subject));
        Self { context: self.context.clone(), ..Self::named(subject, expression) }
    }
}

impl Contrasts {
    pub(super) fn new(analysis: &Analysis, title: String, lines: Vec<Line>) -> Self {
        Self {
            outcome: analysis.design.outcome_name().to_owned(),
            analysis: analysis.clone(),
            note: None,
            order: Order::default(),
            are_differences: true,
            is_smeared: false,
            title,
            lines,
        }
    }

    pub(crate) fn of_hypotheses(analysis: &Analysis, texts: &[&str]) -> Result<Self> {
        check::at_least_one("contrasts", texts.len())?;
        let line = |text: &&str| Ok(Line::named(*text, analysis.design.read_hypothesis(text)?));
        let lines = texts.iter().map(line).collect::<Result<_>>()?;
        Ok(Self::new(analysis, "Contrasts".to_owned(), lines))
    }

    pub(crate) fn of_term(analysis: &Analysis, name: &str) -> Result<Self> {
        let term = analysis.design.term_named(name)?;
        let short_names = analysis.design.short_names();
        let mut lines = Vec::new();
        for column in term.columns {
            let own = Line::named(
                short_names.of(&column.written_name),
                Linear::of(column.unknown).into(),
            );
            lines.push(Line { level: column.level, series: column.others, ..own });
        }
        let order =
            Order { variable: term.factor.unwrap_or_default(), references: term.references };
        Ok(Self { order, ..Self::new(analysis, format!("Coefficients of {}", term.name), lines) })
    }

    /// Refuses a sum of absorbed effects that the rows leave open.
    pub(super) fn checked(self) -> Result<Self> {
        for line in &self.lines {
            for leaf in line.expression.leaves() {
                check::representable("a margin", [&leaf.constant()])?;
                if self.answer().leaves_open(leaf)? {
                    let reason = "it needs absorbed levels together that no chain of fitted rows \
                                  joins; average over the rows, or ask for an effect";
                    return Err(Error::data(line.name(), reason));
                }
            }
        }
        Ok(self)
    }

    fn answer(&self) -> &Answer {
        &self.analysis.answer
    }

    /// What each is called, such as `rank[Prof] | sex = Male`.
    pub fn names(&self) -> Vec<String> {
        self.lines.iter().map(Line::name).collect()
    }

    /// The distribution of each. Those that are not linear in the coefficients come from seeded draws.
    ///
    /// # Errors
    /// If one that is not linear has no value somewhere in the posterior.
    pub fn marginals(&self) -> Result<Vec<Marginal<f64>>> {
        let is_exact = |line: &&Line| !self.is_smeared && line.expression.as_linear().is_some();
        let exact =
            self.lines.iter().filter(is_exact).filter_map(|line| line.expression.as_linear());
        let predicted = self.answer().predict_functions(&Vec::from_iter(exact))?;
        let drawn = self.lines.len() - predicted.rows();
        let count = (DRAWS_IN_ALL / drawn.max(1)).clamp(FEWEST_DRAWS, MOST_DRAWS);

        // The first joint law fills caches with the help of other threads. From within a job below, the
        // thread that fills one could take up another job, and wait for itself.
        if let Some(line) = self.lines.iter().find(|line| !is_exact(line)) {
            self.answer().joint_law(&line.expression.leaves())?;
        }
        let mut rows = 0..;
        let jobs =
            self.lines.iter().map(|line| (line, is_exact(&line).then(|| rows.next()).flatten()));
        let marginal = |(line, row): (&Line, Option<usize>)| match row {
            Some(row) => predicted.latent(row),
            None => self.draw(&line.expression, count),
        };
        linalg::map(jobs, marginal).into_iter().collect()
    }

    fn draw(&self, expression: &Expression, count: usize) -> Result<Marginal<f64>> {
        let marginal = self.answer().draw_expression(expression, count)?;
        if !self.is_smeared {
            return Ok(marginal);
        }
        let tangent = self.answer().joint_law(&[&self.answer().linearized(expression)?])?;
        Ok(marginal.with_moments(tangent.mean()[0], tangent.sd(0)))
    }

    /// Each one's mean, sd, median and interval of this mass.
    ///
    /// # Errors
    /// As [`marginals`](Self::marginals), and unless 0 < `mass` < 1.
    pub fn estimates(&self, mass: f64) -> Result<Vec<Estimate>> {
        check::PROBABILITY.scalar("mass", mass)?;
        let named = self.names().into_iter().zip(self.marginals()?);
        linalg::map(named, |(name, marginal)| Estimate::new(name, &marginal, mass))
            .into_iter()
            .collect()
    }

    /// Each one less each earlier one: b − a, c − a, c − b, d − a and so on.
    ///
    /// # Errors
    /// Unless there are from 2 to 1,000.
    pub fn pairs(&self) -> Result<Self> {
        self.paired(|_, _| true)
    }

    /// Those of the [`pairs`](Self::pairs) that are in one subgroup and at the same stated values.
    ///
    /// # Errors
    /// If there are none, or over 1,000 quantities.
    pub fn pairs_within(&self) -> Result<Self> {
        self.paired(|later, earlier| later.context == earlier.context)
    }

    fn paired(&self, is_pair: impl Fn(&Line, &Line) -> bool) -> Result<Self> {
        check::at_most("quantities to take pairs of", self.lines.len(), MOST_PAIRED)?;
        let mut lines = Vec::new();
        for (k, later) in self.lines.iter().enumerate() {
            let earlier = self.lines[..k].iter().filter(|earlier| is_pair(later, earlier));
            lines.extend(earlier.map(|earlier| later.minus(earlier)));
        }
        if lines.is_empty() {
            return Err(Error::data("the pairs", "there are no two quantities to compare"));
        }
        Ok(self.derived(format!("{}: differences", self.title), lines))
    }

    /// Those with these names, in this order, such as the periods before an event.
    ///
    /// # Errors
    /// If there is none, or a name is unknown.
    pub fn select(&self, names: &[&str]) -> Result<Self> {
        check::at_least_one("names", names.len())?;
        let known = self.names();
        let short_names = self.analysis.design.short_names();
        let line = |name: &&str| {
            Ok(self.lines[short_names.position(&known, &short_names.of(name))?].clone())
        };
        Ok(Self { lines: names.iter().map(line).collect::<Result<_>>()?, ..self.clone() })
    }

    /// Their sum with these weights, such as a mean of the periods after an event.
    ///
    /// # Errors
    /// Unless there is one finite weight for each.
    pub fn weighted_sum(&self, name: &str, weights: &[f64]) -> Result<Self> {
        check::size("weights, one for each quantity", self.lines.len(), weights.len())?;
        check::FINITE.each("weights", weights)?;
        let terms = weights
            .iter()
            .zip(&self.lines)
            .map(|(&weight, line)| (weight, line.expression.clone()));
        Ok(self.derived(name.to_owned(), vec![Line::named(name, Expression::sum(terms))]))
    }

    fn derived(&self, title: String, lines: Vec<Line>) -> Self {
        Self { title, lines, order: Order::default(), are_differences: true, ..self.clone() }
    }

    /// Whether they can all be 0. Those that follow from the others, as some pairs do, count for
    /// nothing. One that is not linear is tested by its tangent at the posterior mean.
    ///
    /// # Errors
    /// If they contradict each other, or sandwich errors rest on too few units for so many.
    pub fn joint(&self) -> Result<JointTest> {
        let linearized = |line: &Line| self.answer().linearized(&line.expression);
        let functions: Vec<Linear> = self.lines.iter().map(linearized).collect::<Result<_>>()?;
        self.answer().joint_test(&Vec::from_iter(&functions))
    }
}
