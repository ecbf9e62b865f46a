//! Whether chains have mixed, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).

use ndarray::{Array2, ArrayRef2, Axis, concatenate, s};

use crate::error::{Error, Result, check};
use crate::numerics::linalg::entries_mut;
use crate::numerics::marginal::{Law, Normal, Tail, mean_and_sd, sorted_quantile};
use crate::numerics::sorting::{self, SortKey};

/// A chain is split in halves, and each needs two draws for a variance.
pub(crate) const MIN_DRAWS: usize = 4;

/// Autocorrelations are summed no further than this, so that stuck chains are quick to report.
const MAX_LAG: usize = 4096;

/// The paper's limit on R-hat.
const MAX_R_HAT: f64 = 1.01;

/// The tails' effective size is that for this quantile and its mirror image.
const TAIL: f64 = 0.05;

/// How well the draws of one quantity represent its posterior.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diagnostics {
    /// Rank-normalised split R-hat: the larger of that for the draws and for their distances from
    /// the median. It is 1 when the chains agree, and infinite if no draw differs from another.
    pub r_hat: f64,
    /// The number of independent draws that would do as well for the centre of the distribution.
    pub bulk_ess: f64,
    /// The same for its 5% and 95% quantiles, whichever is smaller.
    pub tail_ess: f64,
    /// The Monte Carlo standard error of the mean.
    pub monte_carlo_error: f64,
}

impl Diagnostics {
    /// The diagnostics of draws laid out as chains × draws.
    ///
    /// ```
    /// use bayeslm::{mcmc::Diagnostics, ndarray::array};
    ///
    /// let apart = array![[0.1, 0.3, 0.2, 0.4], [5.2, 5.1, 5.4, 5.3]];
    /// assert!(!Diagnostics::from_draws(&apart)?.has_mixed());
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no chain, a chain has fewer than 4 draws, or a draw is not finite.
    pub fn from_draws(draws: &ArrayRef2<f64>) -> Result<Self> {
        check::data("draws", draws)?;
        if draws.nrows() == 0 || draws.ncols() < MIN_DRAWS {
            return Err(Error::Incompatible {
                reason: "diagnostics need a chain of at least 4 draws",
            });
        }
        let half = draws.ncols() / 2;
        let halves = concatenate![
            Axis(0),
            draws.slice(s![.., ..half]),
            draws.slice(s![.., draws.ncols() - half..])
        ];
        let halves = halves.as_standard_layout().into_owned();
        let all = sorted(draws);
        let median = sorted_quantile(&sorted(&halves), 0.5);
        let (mean, sd) = mean_and_sd(&all);
        if sd == 0.0 {
            let r_hat = f64::INFINITY;
            let monte_carlo_error = f64::INFINITY;
            return Ok(Self { r_hat, bulk_ess: 1.0, tail_ess: 1.0, monte_carlo_error });
        }
        let scores = normal_scores(&halves);
        let below = |probability| {
            let quantile = sorted_quantile(&all, probability);
            effective_size(&halves.mapv(|draw| f64::from(draw <= quantile)))
        };
        let standardized = (&halves - mean) / sd;
        Ok(Self {
            r_hat: r_hat(&scores).max(r_hat(&normal_scores(&(&halves - median).abs()))),
            bulk_ess: effective_size(&scores),
            tail_ess: below(TAIL).min(below(1.0 - TAIL)),
            monte_carlo_error: sd / effective_size(&standardized).sqrt(),
        })
    }

    /// Whether R-hat is at most 1.01 and both effective sample sizes are at least 400.
    pub fn has_mixed(&self) -> bool {
        self.r_hat <= MAX_R_HAT && self.least_ess() >= Self::MIN_ESS
    }

    /// The least effective size at which the diagnostics themselves are steady.
    pub(crate) const MIN_ESS: f64 = 400.0;

    pub(crate) fn least_ess(&self) -> f64 {
        self.bulk_ess.min(self.tail_ess)
    }
}

fn sorted(draws: &ArrayRef2<f64>) -> Vec<f64> {
    sorting::sorted(draws.iter().copied().collect())
}

/// Replaces each draw by the normal quantile of its rank. Ties share their mean rank.
fn normal_scores(draws: &Array2<f64>) -> Array2<f64> {
    let mut order: Vec<(f64, usize)> = draws.iter().copied().zip(0..).collect();
    order.sort_unstable_by_key(|&(draw, _)| SortKey::of(draw));
    let mut scores = Array2::zeros(draws.raw_dim());
    let mut below = 0;
    for ties in order.chunk_by(|(a, _), (b, _)| a == b) {
        let rank = below as f64 + (ties.len() + 1) as f64 / 2.0;
        // Blom's (1958) plotting position.
        let score = Normal.quantile((rank - 0.375) / (order.len() as f64 + 0.25), Tail::Lower);
        for &(_, place) in ties {
            entries_mut(&mut scores)[place] = score;
        }
        below += ties.len();
    }
    scores
}

/// The mean variance within chains, and the estimate of the whole variance that adds their spread.
fn variances(chains: &Array2<f64>) -> (f64, f64) {
    let length = chains.ncols() as f64;
    let within = chains.var_axis(Axis(1), 1.0).sum() / chains.nrows() as f64;
    let between = (chains.sum_axis(Axis(1)) / length).var(1.0);
    (within, within * (length - 1.0) / length + between)
}

fn r_hat(chains: &Array2<f64>) -> f64 {
    let (within, whole) = variances(chains);
    if whole > 0.0 { (whole / within).sqrt() } else { 1.0 }
}

/// Geyer's initial monotone sequence: autocorrelations are summed in pairs while the pairs are
/// positive, and no pair counts for more than the one before.
fn effective_size(chains: &Array2<f64>) -> f64 {
    let count = chains.len() as f64;
    let length = chains.ncols();
    let (within, whole) = variances(chains);
    if whole == 0.0 {
        return count;
    }
    let deviations = chains - &(chains.sum_axis(Axis(1)) / length as f64).insert_axis(Axis(1));
    let correlation = |lag: usize| {
        let lagged = |chain: ndarray::ArrayView1<'_, f64>| {
            chain.slice(s![lag..]).dot(&chain.slice(s![..length - lag]))
        };
        1.0 - (within - deviations.rows().into_iter().map(lagged).sum::<f64>() / count) / whole
    };
    let mut even = 1.0;
    let mut odd = correlation(1);
    let mut lag = 2;
    let mut sum = 0.0;
    let mut ceiling = f64::INFINITY;
    while lag + 2 < length.min(MAX_LAG) && even + odd > 0.0 {
        ceiling = ceiling.min(even + odd);
        sum += ceiling;
        even = correlation(lag);
        odd = correlation(lag + 1);
        lag += 2;
    }
    let last = if even + odd >= 0.0 { even } else { even.max(0.0) };
    count / (2.0 * sum - 1.0 + last).max(count.log10().recip())
}
