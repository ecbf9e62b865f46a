//! What one variable does, with the others held.

use std::fmt;

use super::effect_drawing::EffectDrawing;
use super::effect_rows::EffectRows;
use super::figure::Figure;
use crate::answers::analysis::Analysis;
use crate::data::{Source, Steady, Table};
use crate::error::{Error, Result};

/// With more rows than this, a figure shows their binned means.
const MOST_DOTS: usize = 1000;

/// The mean response as one variable runs over its range or its levels, through every term that it
/// is in. [`Fit::effect`](crate::Fit::effect) starts one.
///
/// The other variables are at their mean or commonest level, and each row is moved there along the fit.
/// Up to 1,000 rows are drawn, and of more the binned means. A curve breaks where a condition on the
/// variable changes.
#[derive(Clone)]
#[must_use]
pub struct Effect<'a> {
    analysis: Analysis,
    source: &'a dyn Source,
    variable: String,
    by: Option<String>,
    held: Table,
    has_observation: bool,
}

impl fmt::Debug for Effect<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Effect")
            .field("variable", &self.variable)
            .field("by", &self.by)
            .finish_non_exhaustive()
    }
}

impl<'a> Effect<'a> {
    pub(crate) fn new(analysis: Analysis, source: &'a dyn Source, variable: &str) -> Self {
        Self {
            analysis,
            source,
            variable: variable.to_owned(),
            by: None,
            held: Table::new(),
            has_observation: false,
        }
    }

    /// One curve for each level of a second variable, up to six. A number with many values is taken at
    /// its 10th, 50th and 90th percentiles.
    pub fn by(self, variable: &str) -> Self {
        Self { by: Some(variable.to_owned()), ..self }
    }

    /// Holds other variables as in the first row of this table.
    pub fn holding(self, values: &Table) -> Self {
        Self { held: values.clone(), ..self }
    }

    /// Adds the band of a new observation, at precision weight 1.
    pub fn with_new_observation(self) -> Self {
        Self { has_observation: true, ..self }
    }

    /// The figure, with bands of this mass.
    ///
    /// # Errors
    /// If the terms have no such variable, the fitted rows cannot give its effect, a value cannot be
    /// used, or `mass` is out of range.
    pub fn figure(&self, mass: f64) -> Result<Figure> {
        self.draw(mass, |drawing| drawing.figure())
    }

    /// Filled contours over the variable and the one given to [`by`](Self::by): of the mean response, and
    /// beside it of its sd. What is far from every row is left blank.
    ///
    /// # Errors
    /// As [`figure`](Self::figure), and unless there are two variables that are numbers with many values.
    pub fn surface(&self) -> Result<Figure> {
        // It has no bands, so any mass will do.
        self.draw(0.5, |drawing| drawing.surface())
    }

    fn draw(&self, mass: f64, draw: fn(&EffectDrawing<'_>) -> Result<Figure>) -> Result<Figure> {
        let design = &self.analysis.design;
        let name_of = |given: &str| match design.readings_of(given)? {
            readings if readings.inputs.is_empty() => Err(Error::data(
                given,
                "it only makes groups; draw group_effects with plot::caterpillar",
            )),
            readings if design.has_absorbed_slopes(&readings) => Err(Error::data(
                given,
                "each absorbed level has its own slope in it; draw group_effects with plot::caterpillar",
            )),
            readings => Ok(readings.name),
        };
        let variable = name_of(&self.variable)?;
        let by = self.by.as_deref().map(name_of).transpose()?;
        if by.as_ref() == Some(&variable) {
            return Err(Error::Repeated { label: format!("the variable {variable:?}") });
        }
        let is_drawn = |name: &String| *name == variable || Some(name) == by.as_ref();
        let mut rows = EffectRows::read(&self.analysis, &Steady::new(&self.source), |each| {
            is_drawn(&each.name)
        })?;
        let place_of = |rows: &EffectRows, name: &str| {
            rows.variables.iter().position(|own| own.readings.name == name).unwrap_or(0)
        };
        for (name, column) in self.held.columns().filter(|(_, column)| column.rows() > 0) {
            let place = place_of(&rows, &name_of(name)?);
            rows.variables[place].typical = column.select([0].into_iter());
        }
        let drawing = EffectDrawing {
            analysis: &self.analysis,
            rows: &rows,
            moving: place_of(&rows, &variable),
            by: by.map(|by| place_of(&rows, &by)),
            has_observation: self.has_observation,
            most_dots: MOST_DOTS,
            mass,
        };
        draw(&drawing)
    }
}
