//! Four published Bayesian analyses.

use bayeslm::averaging::{GPrior, ModelPrior, ModelSpace};
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Axis, array, s};
use bayeslm::shrinkage::{LaplacePrior, laplace};
use bayeslm::{Likelihood, Prior, Scaling, Statistics, features};
use serde_json::Value;

use super::{json, numbers, table};
use crate::support::*;

fn expected(analysis: &str) -> (Value, Value) {
    let all = json("published/expected.json");
    (all[analysis]["published"].clone(), all[analysis]["recomputed"].clone())
}

/// Each value rounds to the published one, at as many decimals as that has.
#[track_caller]
fn to_every_digit<'a>(found: impl IntoIterator<Item = &'a f64>, published: &[f64]) {
    let found: Vec<&f64> = found.into_iter().collect();
    assert_eq!(found.len(), published.len());
    for (found, published) in found.into_iter().zip(published.iter().map(f64::to_string)) {
        let decimals = published.split_once('.').unwrap().1.len();
        assert_eq!(format!("{found:.decimals$}"), published);
    }
}

#[test]
#[ignore = "needs BAYESLM_REFERENCE_DATA"]
fn radiata_pine() {
    let Data { x, y } = table("published/radiata_pine.csv");
    let (published, recomputed) = expected("radiata_pine");
    let prior =
        Prior::from_mean_precision(&array![3000.0, 185.0], &array![[0.06, 0.0], [0.0, 6.0]])
            .unwrap();
    for (model, density) in x.columns().into_iter().enumerate() {
        let data = Data {
            x: features::polynomial(&(&density - density.mean().unwrap()), 1).unwrap(),
            y: y.clone(),
        };
        let evidence = fit(prior.clone().relative_to_noise(), inverse_gamma(3.0, 180_000.0), &data)
            .log_evidence()
            .unwrap();
        assert!((evidence - numbers(&published["log_evidence"])[model]).abs() < 1e-3);
        close(evidence, numbers(&recomputed["log_evidence"])[model], 1e-12);
    }
}

#[test]
#[ignore = "needs BAYESLM_REFERENCE_DATA"]
fn kilpisjarvi() {
    let Data { x, y } = table("published/kilpisjarvi.csv");
    let (published, recomputed) = expected("posteriordb_kilpisjarvi");
    let prior =
        Prior::from_mean_sd(&array![9.31290322580645, 0.0], &array![100.0, 0.0333333333333333])
            .unwrap();
    let summary =
        fit(prior, inverse_gamma(-0.5, 0.0), &Data { x: features::with_intercept(&x), y })
            .summary(0.9)
            .unwrap();
    for (k, line) in summary.coefficients.iter().chain([&summary.noise_sd]).enumerate() {
        assert!(
            (line.mean - numbers(&published["mean"])[k]).abs()
                < 2.0 * numbers(&published["mcse_mean"])[k]
        );
        close(line.mean, numbers(&recomputed["mean"])[k], 1e-8);
        close(line.sd, numbers(&recomputed["sd"])[k], 1e-8);
    }
}

#[test]
#[ignore = "needs BAYESLM_REFERENCE_DATA"]
fn bms_attitude() {
    let Data { x, y } = table("published/attitude.csv");
    let (published, recomputed) = expected("bms_attitude");
    let statistics = Statistics::from_rows(&features::with_intercept(&x), &y).unwrap();
    let average = |prior, always: &[usize]| {
        ModelSpace::new(GPrior::Fixed(30.0), prior).keeping(always).enumerate(&statistics).unwrap()
    };
    let uniform = average(ModelPrior::Uniform, &[]);
    let binomial = average(ModelPrior::Binomial(1.0 / 3.0), &[]);
    let full = average(ModelPrior::Uniform, &[1, 2, 3, 4, 5, 6]);
    for (name, average) in [("uniform", &uniform), ("binomial", &binomial), ("full", &full)] {
        to_every_digit(average.mean().slice(s![1..]), &numbers(&published[format!("{name}_mean")]));
        to_every_digit(
            average.covariance().diag().sqrt().slice(s![1..]),
            &numbers(&published[format!("{name}_sd")]),
        );
    }
    to_every_digit(&uniform.inclusion_probabilities(), &numbers(&published["uniform_pip"]));
    to_every_digit(&binomial.inclusion_probabilities(), &numbers(&published["binomial_pip"]));
    let scalar = |name: &str| published[name].as_f64().unwrap();
    to_every_digit(&[full.mean()[0]], &[scalar("full_intercept")]);
    let size =
        average(ModelPrior::BetaBinomial { a: 1.0, b: 1.0 }, &[]).inclusion_probabilities().sum();
    to_every_digit(&[size], &[scalar("betabinomial_mean_size")]);

    let models = uniform.best_models(64);
    all_close(
        models[..3].iter().map(|model| &model.probability),
        &numbers(&recomputed["top3_model_prob"]),
        1e-11,
    );
    // BMS's log likelihood is the log Bayes factor against the intercept alone, less 14.5·ln TSS.
    let ln_probability = |columns: &[usize]| {
        models.iter().find(|model| model.columns == columns).unwrap().probability.ln()
    };
    let constant = -ln_probability(&[0]) - 14.5 * (y.var(0.0) * 30.0).ln();
    let found =
        [ln_probability(&[0, 1, 2, 3, 4, 5, 6]) + constant, ln_probability(&[0, 1]) + constant];
    to_every_digit(&found, &[scalar("full_bms_loglik"), scalar("complaints_only_bms_loglik")]);
}

/// Over runs of 10,000 draws, the median of λ, its interval's ends and the ratio have sds of 0.003,
/// 0.003, 0.005 and 0.001. The tolerances are two to five of those, plus the paper's rounding.
#[test]
#[ignore = "needs BAYESLM_REFERENCE_DATA"]
fn park_casella_diabetes() {
    let Data { x, y } = table("published/diabetes.csv");
    let (published, recomputed) = expected("park_casella_diabetes");
    let unit_norm = &x / &(x.std_axis(Axis(0), 0.0) * 442f64.sqrt());
    let statistics = Statistics::from_rows(&features::with_intercept(&unit_norm), &y).unwrap();
    let noise = Likelihood::unknown_variance();
    let sampler = Sampler::seeded(1).draws(25_000);
    let sample = |prior| laplace(&statistics, noise, prior, Scaling::AsGiven, &sampler).unwrap();

    let lambda = sample(LaplacePrior::GammaOnLambdaSquared { shape: 1.0, rate: 1.78 })
        .hyperparameter("lambda")
        .unwrap();
    let (low, high) = lambda.interval(0.95).unwrap();
    let interval = numbers(&published["lambda_ci95"]);
    let medians = sample(LaplacePrior::Lambda(0.237)).median().slice_move(s![1..]);
    let ratio =
        medians.abs().sum() / statistics.ols().unwrap().coefficients().slice(s![1..]).abs().sum();
    println!("lambda {:.4} ({low:.4}, {high:.4}), L1 ratio {ratio:.4}", lambda.median());
    assert!((lambda.median() - published["lambda_median"].as_f64().unwrap()).abs() < 0.007);
    assert!((low - interval[0]).abs() < 0.007 && (high - interval[1]).abs() < 0.016);
    assert!((ratio - published["l1_ratio"].as_f64().unwrap()).abs() < 0.01);
    // Monte Carlo error does not shrink with a median, so all are held to a share of the largest.
    let expected = numbers(&recomputed["beta_median_at_0237"]);
    let largest = expected.iter().fold(0.0f64, |largest, median| largest.max(median.abs()));
    assert!(
        medians.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 0.006 * largest),
        "{medians}"
    );
}
