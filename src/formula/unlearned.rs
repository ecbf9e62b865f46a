//! The step between a formula and its design, from which many designs can be learned.

use super::bindings::Bindings;
use super::design_data::DesignData;
use super::learn::learn;
use super::plan::Plan;
use super::{Design, Extras, Formula};
use crate::data::{Header, Kind, Request, Source, Timing};
use crate::error::Result;

/// A design that has met a table's names, and none of its rows.
#[derive(Clone, Debug)]
pub(crate) struct UnlearnedDesign(pub(super) DesignData);

impl UnlearnedDesign {
    /// `.` leaves out the column that is `apart`.
    pub fn new(
        formula: &Formula,
        extras: Extras,
        source: &dyn Source,
        apart: Option<&str>,
    ) -> Result<Self> {
        let formulas = || std::iter::once(formula).chain(&extras.second).chain(&extras.subsets);
        let mut bindings = Bindings::default();
        for each in formulas() {
            bindings.constants.extend(each.constants_in(source)?);
        }
        if formulas().any(|each| each.terms.has_dot()) {
            bindings.others = formula.others(source)?;
        }
        if let Some(Ok(k)) = apart.map(|name| Header::new(&bindings.others).find(name)) {
            bindings.others.remove(k);
        }
        DesignData::unlearned(formula, extras, bindings).map(Self)
    }

    /// The columns of a source that a fit reads.
    pub fn inputs(&self) -> Vec<Request> {
        let Plan { inputs, lags, .. } = &self.0.plan;
        let own = (0..inputs.len()).filter(|&k| lags.of_input(k).is_none());
        let mut all: Vec<Request> = own.map(|k| inputs[k].clone()).collect();
        all.extend(lags.columns.iter().cloned());
        for Timing { unit, time } in self.0.extras.timing.iter() {
            all.push(Request::new(time, Kind::Numbers));
            all.extend(unit.iter().map(|unit| Request::new(unit, Kind::Labels)));
        }
        all
    }

    pub fn is_one_matrix(&self) -> bool {
        self.0.plan.is_one_matrix()
    }

    pub fn is_absorbed(&self) -> bool {
        self.0.plan.blocks[0].is_absorbed
    }

    pub fn learn(self, source: &dyn Source) -> Result<Design> {
        let parts = self.0;
        let learned = learn(&parts.plan, source, &parts.needs_of_fit(), parts.counts)?;
        let design = Design::new(parts, learned)?;
        design.check_independent_effects()?;
        Ok(design)
    }
}
