//! The same model with more rows.

use super::fit::Read;
use super::{Answer, Data};
use crate::error::{Error, Result};
use crate::inference::absorbed::Swept;
use crate::model::{Passes, Rows};

impl Answer {
    /// `passes` has just the new rows.
    pub fn updated(&self, passes: Passes<'_>) -> Result<Self> {
        let model = self.model.clone();
        let sampler = &self.settings.sampler();
        let Data { summary, rows, absorbed } = &self.data;
        if model.lacks_likelihood() || model.needs_rows() && rows.is_none() {
            let reason = "this fit does not hold its rows, and needs them all at once; fit it again \
                          to the old and the new together";
            return Err(Error::Unsupported { reason });
        }
        if let Some(earlier) = rows {
            let both = |visit: &mut dyn FnMut(&Rows) -> Result<()>| {
                visit(earlier)?;
                passes(visit)
            };
            return Self::of_rows(model, &summary.statistics.emptied(), &both, sampler);
        }
        if let Some(absorbed) = absorbed {
            let swept = Swept::resume(
                &model,
                absorbed.effects()?,
                &summary.statistics,
                passes,
                &|_, _| Ok(()),
            )?;
            return Self::of_swept(model, swept, sampler);
        }
        let mut statistics = summary.statistics.clone();
        passes(&mut |rows| {
            statistics = rows.added_to(&statistics)?;
            Ok(())
        })?;
        let summary = summary.updated(statistics, model.known_noise_sd(), passes)?;
        Read { data: Data { summary, rows: None, absorbed: None }, solver: None }
            .solve(model, sampler)
    }
}
