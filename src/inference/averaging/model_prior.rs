//! The prior over subsets.

use crate::error::{Result, check};

/// The prior probability of a subset of the candidates, which depends on its size alone.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ModelPrior {
    /// Every subset is equally likely, so middling sizes are the most likely.
    Uniform,
    /// Each candidate is in with this probability, independently.
    Binomial(f64),
    /// That probability is itself Beta(a, b). With a = b = 1 every size is equally likely.
    BetaBinomial {
        /// Prior weight for inclusion.
        a: f64,
        /// Prior weight for exclusion.
        b: f64,
    },
}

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
                let (a, b) = (check::POSITIVE.scalar("a", a)?, check::POSITIVE.scalar("b", b)?);
                let ln_rising = |from: f64, terms: usize| {
                    (0..terms).map(|i| (from + i as f64).ln()).sum::<f64>()
                };
                sizes.map(|size| ln_rising(a, size) + ln_rising(b, candidates - size)).collect()
            }
        })
    }
}
