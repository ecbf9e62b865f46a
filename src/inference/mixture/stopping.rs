//! When a default run has drawn enough, and how many more draws it needs if not.

use std::ops::Range;
use std::sync::Arc;

use super::Mixture;
use crate::error::Result;
use crate::inference::sampling::{Diagnostics, Mixing};

/// A default run has this many effective draws of each scale, in its bulk and in its tails.
const SCALE_DRAWS: f64 = 1000.0;

/// A run that falls short grows by this much more than its shortfall, within these factors.
const MARGIN: f64 = 1.15;
const GROWTH: Range<f64> = 1.2..1.7;

/// A mixture on its way out of a run.
#[derive(Clone, Debug)]
pub(crate) struct Sampled {
    pub mixture: Arc<Mixture>,
    pub coefficient_names: Vec<String>,
}

/// One quantity that was drawn.
struct Quantity {
    name: String,
    found: Diagnostics,
    /// The effective draws that it needs.
    needed: f64,
}

impl Quantity {
    fn falls_short(&self) -> bool {
        !self.found.has_mixed() || self.found.least_ess() < self.needed
    }

    fn shortfall(&self) -> f64 {
        self.needed / self.found.least_ess()
    }
}

impl Sampled {
    fn quantities(&self) -> Result<Vec<Quantity>> {
        let Self { mixture, coefficient_names } = self;
        let coefficients = mixture.drawn_coefficients();
        let names = mixture.traced_names(coefficient_names).into_iter();
        let unjudged = mixture.unjudged();
        let mut quantities = Vec::new();
        for (k, (name, found)) in names.zip(mixture.diagnostics()?).enumerate() {
            let needed = if k < coefficients { Diagnostics::MIN_ESS } else { SCALE_DRAWS };
            if !unjudged.contains(&k) {
                quantities.push(Quantity { name, found, needed });
            }
        }
        Ok(quantities)
    }
}

impl Mixing for Sampled {
    fn unmixed(&self) -> Result<Vec<String>> {
        if let Some(unmixed) = self.mixture.unmixed_with_trees(&self.coefficient_names) {
            return Ok(unmixed);
        }
        let short = self.quantities()?.into_iter().filter(Quantity::falls_short);
        Ok(short.map(|quantity| quantity.name).collect())
    }

    fn growth(&self) -> f64 {
        if self.mixture.forests().is_some() {
            return GROWTH.end;
        }
        let quantities = self.quantities().unwrap_or_default();
        let worst = quantities.iter().map(Quantity::shortfall).fold(0.0, f64::max);
        (MARGIN * worst).clamp(GROWTH.start, GROWTH.end)
    }
}
