//! The teaching experiment of the `coverage` example, against its closed forms.
//!
//! Given S = Σx², the weight on the data is w = S/(S + σ²/τ²). The posterior mean then errs by
//! N(−(1 − w)β, w²σ²/S), and the credible interval reaches 1.96·σ·√(w/S) to each side.

#[path = "../../examples/support/experiment.rs"]
mod experiment;

use experiment::{Experiment, Score};

use crate::support::*;

const TRIALS: usize = 20_000;
const Z: f64 = 1.959963984540054;

/// The scores of OLS and of Bayes, with n = 20 and σ = 2.
fn scores(beta: Option<f64>, prior_sd: f64) -> (Score, Score) {
    let experiment = Experiment { beta, prior_mean: 0.0, prior_sd, rows: 20, noise_sd: 2.0 };
    let mut rng = rng(1);
    let trials: Vec<_> = (0..TRIALS).map(|_| experiment.run(&mut rng).unwrap()).collect();
    close(trials[0].posterior.statistics().rows(), 20.0, 0.0);
    (Score::of(&trials, |trial| trial.ols), Score::of(&trials, |trial| trial.bayes))
}

/// The mean of a function of S ~ χ²(20).
fn over_designs(function: impl Fn(f64) -> f64) -> f64 {
    let density = |s: f64| s.powi(9) * (-s / 2.0).exp() / (1024.0 * 362_880.0);
    (1..2000).map(|i| f64::from(i) / 10.0).map(|s| 0.1 * density(s) * function(s)).sum()
}

#[track_caller]
fn covers(score: &Score, expected: f64) {
    let error = (expected * (1.0 - expected) / TRIALS as f64).sqrt();
    assert!((score.coverage - expected).abs() < 3.5 * error, "{} for {expected}", score.coverage);
}

/// Checks the scores at a fixed β, and returns the credible interval's coverage.
fn at_fixed_beta(beta: f64, prior_sd: f64) -> f64 {
    let (ols, bayes) = scores(Some(beta), prior_sd);
    let given = |s: f64| {
        let w = s / (s + 4.0 / (prior_sd * prior_sd));
        ((1.0 - w) * beta, 2.0 * w / s.sqrt(), 2.0 * Z * (w / s).sqrt())
    };
    let above = |z: f64| 0.5 * libm::erfc(z / 2f64.sqrt());
    let held = |(bias, sd, reach): (f64, f64, f64)| {
        above((bias - reach) / sd) - above((bias + reach) / sd)
    };
    covers(&ols, 0.95);
    covers(&bayes, over_designs(|s| held(given(s))));
    close(bayes.width, over_designs(|s| 2.0 * given(s).2), 0.005);
    close(
        bayes.mean_squared_error,
        over_designs(|s| given(s).0.powi(2) + given(s).1.powi(2)),
        0.04,
    );
    bayes.coverage
}

#[test]
fn with_beta_from_the_prior_coverage_is_exact_and_the_error_is_smaller() {
    let (ols, bayes) = scores(None, 1.0);
    covers(&bayes, 0.95);
    close(ols.mean_squared_error, 4.0 / 18.0, 0.04);
    close(bayes.mean_squared_error, over_designs(|s| 4.0 / (s + 4.0)), 0.04);
    assert!(bayes.mean_squared_error < ols.mean_squared_error && bayes.width < ols.width);
}

#[test]
fn at_the_prior_mean_the_credible_interval_over_covers() {
    assert!(at_fixed_beta(0.0, 1.0) > 0.96);
}

#[test]
fn far_from_a_strong_prior_it_under_covers() {
    assert!(at_fixed_beta(1.5, 0.3) < 0.01);
}
