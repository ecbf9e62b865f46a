//! How a variable is moved to find its effect.

use super::Design;
use super::averaged::Readings;
use super::observed::Observed;
use crate::data::{Column, Source};
use crate::error::{Error, Result};

pub(crate) enum Change {
    /// By a little, from where it is. This is its input.
    Slope(usize),
    /// To each of these values, from the first.
    Values(Column),
}

impl Design {
    /// `is_curved` if the mean response is not linear in the columns, so that an indicator's step is
    /// not its slope.
    pub(crate) fn change_of(
        &self,
        readings: &Readings,
        source: &dyn Source,
        is_curved: bool,
    ) -> Result<Change> {
        if let Some(input) = readings.as_number
            && self.levels_of(readings).is_none()
        {
            return self.change_of_number(readings, input, source, is_curved);
        }
        match self.each_value(readings, source)? {
            Some(values) if values.rows() > 1 => Ok(Change::Values(values)),
            _ => {
                let reason =
                    "it is only in conditions, and these rows have no two values to compare";
                Err(Error::data(&readings.name, reason))
            }
        }
    }

    /// A number in a condition has a slope only if nothing jumps. With two values it needs none.
    fn change_of_number(
        &self,
        readings: &Readings,
        input: usize,
        source: &dyn Source,
        is_curved: bool,
    ) -> Result<Change> {
        let conditions = self.conditions_on(readings);
        if conditions.is_empty() && !is_curved {
            return Ok(Change::Slope(input));
        }
        let as_number = Readings { inputs: vec![input], ..readings.clone() };
        let mut observed = Observed::of_indicator(&as_number);
        let mut is_continuous = true;
        self.each_averaged(source, &[], &mut |mut kept, counts| {
            observed.add(&kept, &counts);
            is_continuous = is_continuous && self.is_continuous(&conditions, input, &mut kept);
            Ok(())
        })?;
        let is_indicator = |values: &Column| *values == Column::Numbers(vec![0.0, 1.0]);
        match observed.each() {
            Some(values)
                if values.rows() == 2 && (!conditions.is_empty() || is_indicator(&values)) =>
            {
                Ok(Change::Values(values))
            }
            _ if is_continuous => Ok(Change::Slope(input)),
            _ => {
                let reason = "the mean response jumps where a condition on it changes, so it has no \
                              slope, and these rows do not have just two values of it to compare. \
                              Read the jump from its coefficient, or take the pairs of its means \
                              at stated values";
                Err(Error::data(format!("the effect of {}", readings.name), reason))
            }
        }
    }
}
