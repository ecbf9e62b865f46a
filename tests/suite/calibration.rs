//! Simulation-based calibration (Talts and others 2018), and evidence that it can fail.
//!
//! If the truth is drawn from the prior and the data from the model, the posterior cdf at the truth
//! is uniform. Those values are the ranks.

use statrs::distribution::{ChiSquared, ContinuousCDF, Normal};

use crate::support::{Rng, normal, rng};

/// Each test rejects uniform ranks once in a thousand runs.
const LEVEL: f64 = 0.001;

/// Kolmogorov's critical value at that level.
const LARGEST_GAP: f64 = 1.95;

/// A posterior that is made of draws can give a rank of 0 or 1, whose normal score is infinite.
const SMALLEST_RANK: f64 = 1e-4;

/// Kolmogorov's test, which sees a posterior that is in the wrong place.
fn is_centered(ranks: &[f64]) -> bool {
    let mut sorted = ranks.to_vec();
    sorted.sort_by(f64::total_cmp);
    let count = sorted.len() as f64;
    let gap = |(i, rank): (usize, &f64)| ((i as f64 + 0.5) / count - rank).abs() + 0.5 / count;
    let largest = sorted.iter().enumerate().map(gap).fold(0.0, f64::max);
    largest * count.sqrt() < LARGEST_GAP
}

/// The χ² test of the ranks' normal scores, which sees a posterior that is too narrow or too wide.
fn has_right_spread(ranks: &[f64]) -> bool {
    let score =
        |rank: &f64| Normal::standard().inverse_cdf(rank.clamp(SMALLEST_RANK, 1.0 - SMALLEST_RANK));
    let squares: f64 = ranks.iter().map(|rank| score(rank).powi(2)).sum();
    let below = ChiSquared::new(ranks.len() as f64).unwrap().cdf(squares);
    (LEVEL / 2.0..1.0 - LEVEL / 2.0).contains(&below)
}

#[track_caller]
fn assert_uniform(ranks: &[f64]) {
    assert!(is_centered(ranks), "the ranks are not uniform: {ranks:.3?}");
    assert!(has_right_spread(ranks), "the ranks are too spread out, or too little: {ranks:.3?}");
}

/// `trial` draws the truth and the data, and returns the rank of each quantity.
#[track_caller]
pub fn calibrate<const N: usize>(trials: u64, trial: impl Fn(&mut Rng) -> [f64; N]) {
    let mut rng = rng(1);
    let ranks: Vec<[f64; N]> = (0..trials).map(|_| trial(&mut rng)).collect();
    for k in 0..N {
        assert_uniform(&ranks.iter().map(|ranks| ranks[k]).collect::<Vec<_>>());
    }
}

/// The rank of a standard normal truth under a posterior of this sd.
fn rank_under(sd: f64, rng: &mut Rng) -> f64 {
    Normal::standard().cdf(normal(rng) / sd)
}

#[test]
#[should_panic(expected = "too spread out")]
fn a_posterior_that_is_a_quarter_too_narrow_fails() {
    calibrate(150, |rng| [rank_under(0.75, rng)]);
}

#[test]
fn the_spread_finds_what_the_largest_gap_misses() {
    let passing = |sd: f64, test: fn(&[f64]) -> bool| {
        crate::support::share(1000, |rng| {
            test(&(0..150).map(|_| rank_under(sd, rng)).collect::<Vec<_>>())
        })
    };
    assert!(passing(1.0, has_right_spread) > 0.995);
    assert!(passing(0.75, is_centered) > 0.9);
    assert!(passing(0.75, has_right_spread) < 0.07);
    assert!(passing(0.8, has_right_spread) < 0.3);
    assert!(passing(1.5, has_right_spread) < 0.01);
}
