//! Learns the past that a design's lags need, and carries it on through later rows.

use std::sync::Arc;

use super::design_data::DesignData;
use super::timed::Timed;
use super::{Design, UnlearnedDesign};
use crate::data::Source;
use crate::error::{Error, Result};

impl UnlearnedDesign {
    /// Whether [`learn_time`](Self::learn_time) reads the source.
    pub fn reads_time(&self) -> bool {
        let is_panel = self.0.extras.timing.as_ref().is_some_and(|timing| timing.unit.is_some());
        is_panel || self.has_lags()
    }

    pub fn has_lags(&self) -> bool {
        !self.0.plan.lags.inputs.is_empty()
    }

    /// Checks that no unit has a time twice, and learns the past that lags need. It gives the source
    /// with its lags if there are any, which saves each later reading from finding them again.
    pub fn learn_time<'a>(&mut self, source: &'a dyn Source) -> Result<Option<Timed<'a>>> {
        if !self.reads_time() {
            return Ok(None);
        }
        let timed = self.0.in_time().timed(source)?.filter(|_| self.has_lags());
        self.0.past = timed.as_ref().map(|timed| timed.past(timed.timeline.usual_period()));
        Ok(timed)
    }
}

impl Design {
    /// The design after some more rows, and those rows with their lags if it has any.
    pub(crate) fn continued<'a>(
        &self,
        source: &'a dyn Source,
    ) -> Result<(Self, Option<Timed<'a>>)> {
        let Some((past, timing)) = self.0.past.as_deref().zip(self.0.extras.timing.as_ref()) else {
            return Ok((self.clone(), None));
        };
        if self.0.plan.lags.inputs.iter().any(|lagged| lagged.lag < 0) {
            let reason = "new rows hold the leads of the last old ones; fit it again to the old and \
                          the new together";
            return Err(Error::Unsupported { reason });
        }
        let mut timed = Timed::read(self.0.in_time(), timing, source)?;
        timed.check_follows_past()?;
        timed.check_times_differ()?;
        timed.number_periods(Some(past))?;
        let past = Some(timed.past(past.period));
        Ok((Self(Arc::new(DesignData { past, ..(*self.0).clone() })), Some(timed)))
    }
}
