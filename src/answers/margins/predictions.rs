//! Predictions on the outcome's own scale.

use foldhash::HashMap;

use super::outcome::Outcome;
use super::response::{Effects, Response};
use crate::answers::analysis::Analysis;
use crate::data::Source;
use crate::error::Result;
use crate::formula::{OutcomeScale, Role};
use crate::inference::answer::Groups;
use crate::inference::fitted::Fitted;
use crate::model::Rows;
use crate::numerics::marginal::Inverse;
use crate::predict::{Predictive, SmearedRow};

impl Analysis {
    /// For rows that were read from `source`.
    pub fn predict_smeared(
        &self,
        scale: OutcomeScale,
        rows: &Rows,
        source: &dyn Source,
    ) -> Result<Predictive<f64>> {
        let predicted =
            self.answer.predict_rows(rows, Groups::Named)?.with_offsets(&rows.offsets.to_vec());
        let means = predicted.mean();
        let spreads = (self.answer.noise_multiples(rows) * self.answer.noise_shares(rows)?).ln();
        let noise_sd = self.answer.noise_sd()?.median();

        // A new group's mean outcome is that of the residuals with the groups' effects left in them.
        let known = vec![Effects::Own; self.design.other_parts().len()];
        let effects = self.effects_of_rows(rows)?;
        let mut outcomes: HashMap<&[Effects], Outcome> = HashMap::default();
        for own in effects.iter().chain([&known]) {
            if !outcomes.contains_key(&own[..]) {
                let response = Response::new(self, own)?;
                outcomes.insert(own, Outcome::new(self, &response, scale.inverse, source)?);
            }
        }

        let smeared = |row: usize| {
            let at = |effects: &[Effects]| outcomes[effects].smearing.at(means[row], spreads[row]);
            let in_own_group = at(&known);
            let error = match scale.inverse {
                Inverse::Exp { .. } => in_own_group.in_error.value / in_own_group.in_mean.value,
                // A variance that is added, and not a shift, has no slope to be divided by.
                Inverse::Square => in_own_group.in_error.value / (2.0 * in_own_group.value.sqrt()),
            };
            SmearedRow {
                mean: at(&effects[row]).value,
                in_own_group: in_own_group.value,
                error_in_noise: error / (noise_sd * spreads[row].exp()),
            }
        };
        Ok(predicted.smeared(scale.inverse, scale.shift, (0..rows.len()).map(smeared).collect()))
    }

    /// For each row and each of the design's other parts, whether its group was fitted.
    fn effects_of_rows(&self, rows: &Rows) -> Result<Vec<Vec<Effects>>> {
        let parts = self.design.other_parts();
        let mut effects = vec![vec![Effects::Own; parts.len()]; rows.len()];
        let mut term = 0;
        for (place, part) in parts.iter().enumerate() {
            if let Role::Smooth(_) = part.role {
                term += self.design.smooth_names(part).len();
                continue;
            }
            if let Some(groups) = rows.terms[term].groups.as_ref().filter(|_| part.is_varying()) {
                let levels = self.answer.levels_of_term(term)?.find_each(groups);
                for (own, _) in effects.iter_mut().zip(levels).filter(|(_, level)| level.is_none())
                {
                    own[place] = Effects::Zero;
                }
            }
            term += 1;
        }
        Ok(effects)
    }
}
