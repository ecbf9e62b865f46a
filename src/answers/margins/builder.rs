//! What a margin asks, and what its answers are called.

use std::fmt;

use super::contrasts::{Contrasts, Line, Order};
use super::question::{Answered, Quantity, Question};
use super::settings::{Factor, Settings};
use crate::answers::analysis::Analysis;
use crate::data::{Source, Steady};
use crate::error::{Error, Result, listed};
use crate::formula::{Change, Expression, OutcomeScale, Readings, Role};

/// Means and effects of a fit, from [`Fit::margins`](crate::Fit::margins).
///
/// They are averages over the rows that were given, with the variable set for every row. Rows that
/// lack an input are left out, and so, if the rows have the outcome, are those that the fit would leave
/// out. Frequency and sampling weights count, and precision weights do not. Varying effects are the population's,
/// unless their groups are named here.
///
/// # Errors
/// A question fails if a name or a value is unknown, a variable is set twice, or the fitted rows cannot
/// answer it.
#[derive(Clone)]
#[must_use]
pub struct Margins<'a> {
    analysis: Analysis,
    source: &'a dyn Source,
    by: Vec<String>,
    stated: Vec<Stated>,
    is_balanced: bool,
    is_on_outcome_scale: bool,
}

#[derive(Clone, Debug)]
struct Stated {
    column: String,
    values: Vec<String>,
}

/// The variables of a question, with those that it is about.
struct Variables {
    /// Those that only say where it is asked.
    context: Vec<Factor>,
    subjects: Vec<Factor>,
}

impl fmt::Debug for Margins<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Margins")
            .field("by", &self.by)
            .field("at", &self.stated)
            .finish_non_exhaustive()
    }
}

impl<'a> Margins<'a> {
    pub(crate) fn new(analysis: Analysis, source: &'a dyn Source) -> Self {
        Self {
            analysis,
            source,
            by: Vec::new(),
            stated: Vec::new(),
            is_balanced: false,
            is_on_outcome_scale: false,
        }
    }

    /// Averages apart over the rows with each value of a column, which need not be in the formula. On a
    /// [balanced](Self::balanced) grid it must be, and takes each of its levels.
    pub fn by(mut self, column: &str) -> Self {
        self.by.push(column.to_owned());
        self
    }

    /// Sets a variable to each of these numbers, dates or levels in turn, for every row.
    pub fn at(mut self, column: &str, values: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        let values = values.into_iter().map(|value| value.to_string()).collect();
        self.stated.push(Stated { column: column.to_owned(), values });
        self
    }

    /// Averages over every combination of the factors' levels alike, with each number at its mean in
    /// the rows. A number with only two values counts as a factor. These are emmeans' means.
    pub fn balanced(self) -> Self {
        Self { is_balanced: true, ..self }
    }

    /// Undoes the outcome's `log`, `log2`, `log10`, `log1p` or `sqrt`, by Duan's smearing with the fit's
    /// own residuals. Each `mean` is then his estimate, and each `sd` is that of its tangent.
    pub fn on_outcome_scale(self) -> Self {
        Self { is_on_outcome_scale: true, ..self }
    }

    /// The mean response: one for each subgroup and each stated value.
    pub fn mean(&self) -> Result<Contrasts> {
        let source = &Steady::new(&self.source);
        let context = self.context(source)?;
        self.means_of(Variables { context, subjects: Vec::new() }, source)
    }

    /// The mean response at each level of a factor, or of several such as `rank:sex`. A number takes
    /// its values from [`at`](Self::at), unless it has only two.
    pub fn means(&self, variable: &str) -> Result<Contrasts> {
        let source = &Steady::new(&self.source);
        let mut context = self.context(source)?;
        let mut subjects = Vec::new();
        for readings in self.readings_in(variable)? {
            let stated = take_stated(&mut context, &readings);
            subjects.push(stated.map_or_else(|| self.with_each_value(readings, source), Ok)?);
        }
        self.means_of(Variables { context, subjects }, source)
    }

    /// What a variable does to the mean response, through every term that it is in: a number's slope,
    /// or each level against the first. A number with two values goes from one to the other if it is in
    /// a condition, or is 0 or 1 on the outcome's scale.
    pub fn effects(&self, variable: &str) -> Result<Contrasts> {
        let source = &Steady::new(&self.source);
        let design = &self.analysis.design;
        let readings = design.readings_of(variable)?;
        let mut context = self.context(source)?;
        let moving = match design.change_of(&readings, source, self.scale()?.is_some())? {
            Change::Slope(input) => return self.slopes(&readings, input, context, source),
            Change::Values(values) => {
                take_stated(&mut context, &readings).unwrap_or(Factor { readings, values })
            }
        };
        let levels = moving.values.rows();
        if levels < 2 {
            let reason = "it is set to one value, and an effect compares two or more";
            return Err(Error::data(&moving.readings.name, reason));
        }
        let references = vec![moving.values.text(0)];
        let means =
            self.ask(Variables { context, subjects: vec![moving] }, Quantity::Difference, source)?;
        let mut lines = Vec::new();
        for cell in means.lines.chunks(levels) {
            let effect = |line: &Line| Line {
                expression: line.expression.minus(&cell[0].expression),
                ..line.clone()
            };
            lines.extend(cell[1..].iter().map(effect));
        }
        let title = format!("Effects of {} on {}", means.order.variable, means.outcome);
        Contrasts { title, lines, order: Order { references, ..means.order }, ..means }.checked()
    }

    fn slopes(
        &self,
        readings: &Readings,
        input: usize,
        context: Vec<Factor>,
        source: &dyn Source,
    ) -> Result<Contrasts> {
        self.check_has_errors(readings)?;
        let mut slopes =
            self.ask(Variables { context, subjects: Vec::new() }, Quantity::Slope(input), source)?;
        for line in &mut slopes.lines {
            line.subject = readings.name.clone();
        }
        Contrasts { title: format!("Slope of {} in {}", slopes.outcome, readings.name), ..slopes }
            .checked()
    }

    fn means_of(&self, variables: Variables, source: &dyn Source) -> Result<Contrasts> {
        let mut means = self.ask(variables, Quantity::Mean, source)?;
        let shift = self.scale()?.map_or(0.0, |scale| scale.shift);
        for line in &mut means.lines {
            line.expression = line.expression.plus(shift);
        }
        let title = match &means.order.variable[..] {
            "" => format!("Mean {}", means.outcome),
            variable => format!("Mean {} by {variable}", means.outcome),
        };
        Contrasts { title, are_differences: false, ..means }.checked()
    }

    fn scale(&self) -> Result<Option<OutcomeScale>> {
        if self.is_on_outcome_scale { self.analysis.design.outcome_scale() } else { Ok(None) }
    }

    /// The variables that are set, but for a question's own.
    fn context(&self, source: &dyn Source) -> Result<Vec<Factor>> {
        let design = &self.analysis.design;
        let mut context = Vec::new();
        for column in self.by.iter().filter(|_| self.is_balanced) {
            let readings = design.readings_of(column)?;
            let is_stated = |stated: &Stated| {
                design.readings_of(&stated.column).is_ok_and(|own| own.name == readings.name)
            };
            if !self.stated.iter().any(is_stated) {
                context.push(self.with_each_value(readings, source)?);
            }
        }
        for Stated { column, values } in &self.stated {
            let readings = design.readings_of(column)?;
            context.push(Factor { values: design.stated_values(&readings, values)?, readings });
        }
        Ok(context)
    }

    /// One variable, or several with colons between them.
    fn readings_in(&self, text: &str) -> Result<Vec<Readings>> {
        let design = &self.analysis.design;
        match design.readings_of(text) {
            Err(_) if text.contains(':') => {
                text.split(':').map(|name| design.readings_of(name.trim())).collect()
            }
            found => Ok(vec![found?]),
        }
    }

    fn with_each_value(&self, readings: Readings, source: &dyn Source) -> Result<Factor> {
        match self.analysis.design.each_value(&readings, source)? {
            Some(values) => Ok(Factor { readings, values }),
            None => {
                let name = &readings.name;
                let reason =
                    format!("it is a number with many values; state some with at({name:?}, [..])");
                Err(Error::data(name, reason))
            }
        }
    }

    /// A line for each subgroup and setting, with the subjects changing fastest.
    fn ask(
        &self,
        variables: Variables,
        quantity: Quantity,
        source: &dyn Source,
    ) -> Result<Contrasts> {
        self.check_takes(&variables)?;
        let by = if self.is_balanced { &[][..] } else { &self.by };
        let settings = Settings([&variables.context[..], &variables.subjects].concat());
        let scale = self.scale()?;
        let question = Question {
            analysis: &self.analysis,
            source,
            by,
            settings: &settings,
            is_balanced: self.is_balanced,
            scale,
            quantity,
        };

        let set = settings.0.iter().map(|factor| &factor.readings.name);
        let names: Vec<&String> = by.iter().chain(set).collect();
        let mut lines = Vec::new();
        for Answered { values, margins } in question.answer()? {
            for (setting, expression) in margins.into_iter().enumerate() {
                let places = settings.0.iter().zip(settings.places(setting));
                let mut values = values.clone();
                values.extend(places.map(|(factor, place)| factor.values.text(place)));
                lines.push(line(&names, &values, variables.subjects.len(), expression));
            }
        }
        let design = &self.analysis.design;
        let outcome = if scale.is_some() {
            design.outcome_on_own_scale()
        } else {
            design.outcome_name().to_owned()
        };
        let variable = names.last().map_or(String::new(), |name| (*name).clone());
        Ok(Contrasts {
            note: Some(self.note(scale.is_some())),
            is_smeared: scale.is_some(),
            order: Order { variable, references: Vec::new() },
            outcome,
            ..Contrasts::new(&self.analysis, String::new(), lines)
        })
    }

    fn check_takes(&self, Variables { context, subjects }: &Variables) -> Result<()> {
        let names: Vec<&String> =
            context.iter().chain(subjects).map(|factor| &factor.readings.name).collect();
        if let Some(k) = (0..names.len()).find(|&k| names[..k].contains(&names[k])) {
            return Err(Error::Repeated { label: format!("the variable {:?}", names[k]) });
        }
        subjects.iter().try_for_each(|subject| self.check_has_errors(&subject.readings))
    }

    /// Refuses a variable that moves absorbed effects, if the fit has no likelihood to give their errors.
    fn check_has_errors(&self, readings: &Readings) -> Result<()> {
        let design = &self.analysis.design;
        let mut absorbed = design.other_parts().iter().filter(|part| part.role == Role::Absorbed);
        let is_key =
            absorbed.any(|part| readings.as_key.is_some_and(|key| part.keys.contains(&key)));
        let name = &readings.name;
        let has_slopes = design.has_absorbed_slopes(readings);
        if self.analysis.answer.model.sandwich.is_none() || !is_key && !has_slopes {
            return Ok(());
        }
        let term =
            if has_slopes { format!("factor(group):{name}") } else { format!("factor({name})") };
        let reason = format!(
            "absorbed effects have no sandwich errors of their own; write {term} among the terms instead"
        );
        Err(Error::data(name, reason))
    }

    fn note(&self, is_smeared: bool) -> String {
        let mut note = match &self.by[..] {
            _ if self.is_balanced => {
                "Averaged over the factors' levels alike, with numbers at their means".to_owned()
            }
            [] => "Averaged over the rows".to_owned(),
            by => format!("Averaged over the rows of each {}", listed(by)),
        };
        if is_smeared {
            note += ", on the outcome's scale by smearing";
        }
        note + "."
    }
}

/// Removes a variable from the context, if it has been set there.
fn take_stated(context: &mut Vec<Factor>, readings: &Readings) -> Option<Factor> {
    let place = context.iter().position(|factor| factor.readings.name == readings.name)?;
    Some(context.remove(place))
}

/// The margin at which these variables have these values. The last few are its subjects.
fn line(names: &[&String], values: &[String], subjects: usize, expression: Expression) -> Line {
    let stated = |count: usize| {
        let each = names.iter().zip(values).take(count);
        Vec::from_iter(each.map(|(name, value)| format!("{name} = {value}"))).join(", ")
    };
    let first_subject = names.len() - subjects;
    let levels = names.iter().zip(values).skip(first_subject);
    let subject = Vec::from_iter(levels.map(|(name, value)| format!("{name}[{value}]"))).join(":");
    Line {
        subject: if subjects == 0 { "mean".to_owned() } else { subject },
        context: stated(first_subject),
        level: values.last().cloned(),
        series: stated(names.len().saturating_sub(1)),
        expression,
    }
}
