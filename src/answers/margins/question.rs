//! From what a margin asks to its averages: which effects the rows get, and what they are averaged over.

use super::averages::{Averaged, Averages};
use super::grid::Grid;
use super::outcome::{Outcome, curved};
use super::response::{Effects, Response};
use super::settings::Settings;
use super::subgroups::Subgroups;
use crate::answers::analysis::Analysis;
use crate::data::Source;
use crate::error::{Error, Result};
use crate::formula::{Expression, Linear, OutcomeScale, Part, Readings, Role};

/// More margins than this are no table.
const MOST_SETTINGS: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub analysis: &'a Analysis,
    pub source: &'a dyn Source,
    /// The columns that make subgroups of the rows.
    pub by: &'a [String],
    pub settings: &'a Settings,
    pub is_balanced: bool,
    /// Unless it is that of the model.
    pub scale: Option<OutcomeScale>,
    pub quantity: Quantity,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Mean,
    /// The means, of which only the differences along the last variable that is set will be used.
    Difference,
    /// Along this input.
    Slope(usize),
}

/// One subgroup's margins, one for each setting.
pub(super) struct Answered {
    pub values: Vec<String>,
    pub margins: Vec<Expression>,
}

impl Question<'_> {
    pub fn answer(self) -> Result<Vec<Answered>> {
        self.settings.check_at_most("combinations of stated values", MOST_SETTINGS)?;
        let averaged = self.averages()?;
        self.check_estimable(&averaged)?;
        let mut answered = Vec::new();
        for Averaged { values, averages } in averaged {
            let margins = match self.scale {
                Some(scale) if self.along().is_none() => {
                    let means = self.analysis.answer.means_of(&Vec::from_iter(&averages))?;
                    averages.iter().zip(means).map(|(own, mean)| curved(scale, own, mean)).collect()
                }
                _ => averages.into_iter().map(Expression::from).collect(),
            };
            answered.push(Answered { values, margins });
        }
        Ok(answered)
    }

    fn along(self) -> Option<usize> {
        if let Quantity::Slope(input) = self.quantity { Some(input) } else { None }
    }

    fn averages(self) -> Result<Vec<Averaged>> {
        let (design, by) = self.analysis.design.with_labels(self.by);
        let analysis = &Analysis { design, ..self.analysis.clone() };
        let design = &analysis.design;
        let is_present = design.inputs_in(self.source)?;
        let named = self.named_inputs();
        let effects_of = |part| self.effects_of(part, &named, &is_present);
        let response =
            Response::new(analysis, &Vec::from_iter(design.other_parts().iter().map(effects_of)))?;
        let outcome = self
            .scale
            .map(|scale| Outcome::new(self.analysis, &response, scale.inverse, self.source));
        let outcome = outcome.transpose()?;

        let subgroups = Subgroups::new(&by);
        let mut averages = Averages::new(
            design,
            &response,
            outcome.as_ref(),
            self.settings,
            self.along(),
            subgroups,
        );
        let mut add = |kept, counts| averages.add(kept, counts);
        let set = self.settings.inputs();
        let mut keys = response.keys();
        keys.retain(|key| !set.contains(key));
        if self.is_balanced {
            let is_free = |each: &Readings| !each.all_inputs().any(|input| set.contains(&input));
            let is_read = |each: &Readings| {
                !each.inputs.is_empty() || each.as_key.is_some_and(|key| keys.contains(&key))
            };
            let variables = design.readings().into_iter().filter(is_free).filter(is_read).collect();
            Grid::new(design, variables, self.source, self.scale.is_none())?
                .each_batch(&mut add)?;
        } else {
            design.each_averaged(self.source, &[keys, by].concat(), &mut add)?;
        }
        Ok(averages.finish())
    }

    /// The inputs of the variables that are set, or that make the subgroups.
    fn named_inputs(self) -> Vec<usize> {
        let design = &self.analysis.design;
        let mut named = self.settings.inputs();
        for readings in self.by.iter().filter_map(|name| design.readings_of(name).ok()) {
            named.extend(readings.all_inputs());
        }
        named
    }

    /// Varying effects are the population's, unless the question names their groups. Absorbed effects
    /// are as the coefficients of a factor.
    fn effects_of(self, part: &Part, named: &[usize], is_present: &[bool]) -> Effects {
        if part.role != Role::Absorbed {
            let is_named = part.keys.iter().all(|key| named.contains(key));
            return if is_named { Effects::Own } else { Effects::Zero };
        }
        let reads = |inputs: &[usize]| part.keys.iter().any(|key| inputs.contains(key));
        let of_slopes = self.analysis.design.inputs_of_slopes(part);
        let moves = |input: usize| part.keys.contains(&input) || of_slopes.contains(&input);
        let cancel = match (self.quantity, self.settings.0.last()) {
            (Quantity::Difference, Some(moving)) => !moving.readings.all_inputs().any(moves),
            (Quantity::Slope(input), _) => !of_slopes.contains(&input),
            (quantity, _) => quantity != Quantity::Mean,
        };
        let readings = self.analysis.design.readings();
        let in_terms = readings.iter().filter(|each| !each.inputs.is_empty());
        let is_in_terms = reads(&Vec::from_iter(in_terms.filter_map(|each| each.as_key)));
        if cancel && self.scale.is_none() {
            Effects::Zero
        } else if reads(named) || is_in_terms || part.has_slopes {
            Effects::Own
        } else if self.is_balanced && self.scale.is_none() {
            Effects::MeanOverLevels
        } else if part.keys.iter().all(|&key| is_present[key]) {
            Effects::Own
        } else {
            Effects::MeanOverRows
        }
    }

    /// Refuses a margin that depends on a column that was left out.
    fn check_estimable(self, averaged: &[Averaged]) -> Result<()> {
        let design = &self.analysis.design;
        if design.omitted().columns.is_empty() {
            return Ok(());
        }
        if self.scale.is_some() {
            // A curved margin needs the mean response itself, and not just its differences.
            for quantity in [Quantity::Mean, self.quantity] {
                let linear = Self { scale: None, quantity, ..self };
                linear.check_estimable(&linear.averages()?)?;
            }
            return Ok(());
        }
        // Absorbed effects span the columns that they leave out, in the rows as they were.
        let mut as_observed = Vec::new();
        if design.is_absorbed() && self.quantity == Quantity::Mean {
            let settings = &Settings::default();
            as_observed = Question { settings, is_balanced: false, ..self }.averages()?;
        }
        let levels = self.settings.0.last().map_or(1, |moving| moving.values.rows());
        let nothing = Linear::default();
        for (subgroup, Averaged { averages, .. }) in averaged.iter().enumerate() {
            for (setting, average) in averages.iter().enumerate() {
                let reference = match self.quantity {
                    Quantity::Difference => &averages[setting - setting % levels],
                    _ => {
                        as_observed.get(subgroup).map_or(&nothing, |observed| &observed.averages[0])
                    }
                };
                if let Some(reason) = design.why_not_estimable(&average.minus(reference)) {
                    return Err(Error::data(self.describe(setting), reason));
                }
            }
        }
        Ok(())
    }

    fn describe(self, setting: usize) -> String {
        let places = self.settings.places(setting);
        let each = self.settings.0.iter().zip(places);
        let values: Vec<String> = each
            .map(|(own, place)| format!("{}[{}]", own.readings.name, own.values.text(place)))
            .collect();
        let quantity = if self.quantity == Quantity::Mean { "the mean" } else { "the effect" };
        if values.is_empty() {
            quantity.to_owned()
        } else {
            format!("{quantity} at {}", values.join(", "))
        }
    }
}
