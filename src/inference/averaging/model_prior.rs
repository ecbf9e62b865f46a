//! The prior over subsets.

use crate::error::{Result, check};
use crate::model::ModelPrior;

impl ModelPrior {
    /// The log probability of one subset of each size from 0 to `candidates`, up to a constant.
    pub(super) fn ln_weights(self, candidates: usize) -> Result<Vec<f64>> {
        let sizes = 0..=candidates;
        Ok(match self {
            Self::Uniform => sizes.map(|_| 0.0).collect(),
            Self::Binomial(probability) => {
                let ln_odds = check::PROBABILITY.scalar("probability", probability)?.ln()
                    - (-probability).ln_1p();
                sizes.map(|size| size as f64 * ln_odds).collect()
            }
            Self::BetaBinomial { a, b } => {
                let a = check::POSITIVE.scalar("a", a)?;
                let b = check::POSITIVE.scalar("b", b)?;
                let ln_rising = |from: f64, terms: usize| {
                    (0..terms).map(|i| (from + i as f64).ln()).sum::<f64>()
                };
                sizes.map(|size| ln_rising(a, size) + ln_rising(b, candidates - size)).collect()
            }
        })
    }
}
