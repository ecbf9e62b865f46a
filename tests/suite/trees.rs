//! Sums of trees, alone and beside other terms.

use std::f64::consts::PI;

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Axis, aview1};
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fitted, Likelihood, Regression};

use crate::calibration::calibrate;
use crate::support::*;

fn short(formula: &str) -> Regression {
    regression(formula).sampler(&Sampler::seeded(1).chains(2).warm_up(150).draws(200))
}

fn uniforms(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| rng.random()).collect()
}

/// Friedman's function of the first five of ten inputs, and rows of it with a noise of sd 1.
fn friedman(count: usize, seed: u64) -> (Array1<f64>, Table) {
    let mut rng = rng(seed);
    let x: Vec<Vec<f64>> = (0..10).map(|_| uniforms(&mut rng, count)).collect();
    let truth = Array1::from_shape_fn(count, |i| {
        10.0 * (PI * x[0][i] * x[1][i]).sin()
            + 20.0 * (x[2][i] - 0.5).powi(2)
            + 10.0 * x[3][i]
            + 5.0 * x[4][i]
    });
    let mut rows = table(&[("y", &(&truth + normals(&mut rng, count)).to_vec())]);
    for (j, values) in x.into_iter().enumerate() {
        rows = rows.with_numbers(format!("x{j}"), values).unwrap();
    }
    (truth, rows)
}

/// dbarts has an error of 0.68 here.
#[test]
#[ignore = "a long simulation"]
fn on_friedmans_function_a_default_run_matches_dbarts_and_its_bands_cover() {
    let fit = regression("y ~ bart(.)").fit(&friedman(1000, 1).1).unwrap();
    let (truth, rows) = friedman(500, 2);
    let predicted = fit.predict(&rows).unwrap();
    let error = (predicted.mean() - &truth).pow2().mean().unwrap().sqrt();
    let covered =
        (0..500).filter(|&i| holds(&predicted.latent(i).unwrap(), truth[i], 0.95)).count();
    assert!(error < 1.05 * 0.68 && covered >= 450, "{error}, {covered}");
    assert!(fit.summary(0.9).unwrap().warnings.is_empty());
}

#[test]
fn the_summary_says_which_variables_are_used() {
    let fit = short("y ~ bart(., trees = 20)").fit(&friedman(300, 1).1).unwrap();
    let share = |j: usize| fit.hyperparameter(&format!("splits(x{j})")).unwrap().mean();
    close((0..10).map(share).sum(), 1.0, 1e-12);
    assert!((0..5).all(|used| (5..10).all(|idle| share(used) > share(idle))));
    assert!(fit.summary(0.9).unwrap().to_string().contains("20 trees"));
}

/// Treatment follows age, which bends the outcome. Regions a, d and e are 2 higher.
fn schools(count: usize) -> Table {
    let mut rng = rng(4);
    let age = uniforms(&mut rng, count);
    let treated: Vec<f64> =
        age.iter().map(|age| f64::from(rng.random::<f64>() < (2.0 * age - 1.0).abs())).collect();
    let effects = normals(&mut rng, 12);
    let noise = normals(&mut rng, count) * 0.5;
    let y = |i: usize| {
        let of_region = 2.0 * f64::from([0, 3, 4].contains(&(i % 7)));
        treated[i] + 12.0 * (age[i] - 0.5).powi(2) + age[i] + of_region + effects[i % 12] + noise[i]
    };
    let rows = table(&[
        ("y", &column(count, |i| y(i as usize))),
        ("age", &age),
        ("treated", &treated),
        ("school", &column(count, |i| i % 12.0)),
    ]);
    with_letters(rows, "region", &"abcdefg".repeat(count / 7))
}

const BESIDE: &str = "y ~ treated + bart(age, region, trees = 30) + (1 | school)";

#[test]
fn beside_a_treatment_and_groups_they_remove_its_confounding() {
    let rows = schools(490);
    let fit = short(BESIDE).fit(&rows).unwrap();
    assert!(holds(&fit.coefficient_named("treated").unwrap(), 1.0, 0.99));
    let straight = regression("y ~ treated + age + region + (1 | school)").fit(&rows).unwrap();
    assert!(straight.coefficient_named("treated").unwrap().mean() > 1.7);
    assert!(holds(&fit.noise_sd().unwrap(), 0.5, 0.999));

    let regions = fit.margins(&rows).effects("region").unwrap().marginals().unwrap();
    for (effect, truth) in regions.iter().zip([-2.0, -2.0, 0.0, 0.0, -2.0, -2.0]) {
        assert!((effect.mean() - truth).abs() < 0.25 && holds(effect, truth, 0.999));
    }
}

#[test]
fn margins_are_their_partial_dependence() {
    let rows = schools(210);
    let fit = short("y ~ bart(age, region, treated, trees = 30)").fit(&rows).unwrap();
    let at = |age: f64| {
        let set = table(&[("age", &[age; 210]), ("treated", rows.numbers("treated").unwrap())]);
        fit.predict_draws(&with_letters(set, "region", &"abcdefg".repeat(30)), 400)
            .unwrap()
            .latent
            .mean_axis(Axis(1))
            .unwrap()
    };
    let means = fit.margins(&rows).at("age", [0.1, 0.5, 0.9]).means("age").unwrap();
    for (found, age) in means.marginals().unwrap().iter().zip([0.1, 0.5, 0.9]) {
        all_close(&[found.mean(), found.sd()], &[at(age).mean().unwrap(), at(age).std(1.0)], 1e-5);
    }

    // A slope is the rise over half an sd to either side.
    let step = 0.5 * aview1(rows.numbers("age").unwrap()).std(0.0);
    let slope =
        &fit.margins(&rows).at("age", [0.75]).effects("age").unwrap().marginals().unwrap()[0];
    close(slope.mean(), (at(0.75 + step) - at(0.75 - step)).mean().unwrap() / (2.0 * step), 1e-5);
}

#[test]
fn units_and_the_outcomes_origin_change_nothing() {
    let rows = schools(70);
    let means = |formula: &str| short(formula).fit(&rows).unwrap().predict(&rows).unwrap();
    let plain = means("y ~ bart(age, region, trees = 20)");
    let moved = means("I(1e6 * y + 1e9) ~ bart(exp(20 * age), region, trees = 20)");
    let misses = ((moved.mean() - 1e9) / 1e6 - plain.mean()) / plain.latent_variance().sqrt();
    assert!(misses.pow2().mean().unwrap().sqrt() < 0.4, "{misses}");
}

/// The outcome flips its sign at each step, which only trees that are fed the lag can follow.
#[test]
fn a_forecast_feeds_the_outcome_through_them() {
    let mut y = normals(&mut rng(1), 120) * 0.2;
    for t in 1..120 {
        y[t] -= 2.0 * y[t - 1].signum();
    }
    let rows = table(&[("t", &column(120, |t| t)), ("y", &y.to_vec())]);
    let fit = short("y ~ bart(lag(y), trees = 10)").time("t").fit(&rows).unwrap();
    let ahead = fit.forecast(&table(&[("t", &[120.0, 121.0, 122.0])])).unwrap();
    for (step, sign) in [-1.0, 1.0, -1.0].into_iter().enumerate() {
        assert!((ahead.mean()[step] - 2.0 * sign * y[119].signum()).abs() < 0.15);
    }
}

#[test]
fn what_they_cannot_take_is_an_error_with_a_cure() {
    let rows = schools(70);
    let refusal =
        |formula: &str| message(Regression::new(formula).and_then(|model| model.fit(&rows)));
    assert!(refusal("y ~ log(age) + bart(age)").contains("overlap = TRUE"));
    assert!(short("y ~ age + bart(age, trees = 5, overlap = TRUE)").fit(&rows).is_ok());
    assert!(refusal("y ~ . + bart(.)").contains("name its variables"));
    assert!(refusal("y ~ bart(age) + bart(region)").contains("one bart"));
    assert!(refusal("y ~ bart(poly(age, 2))").contains("the variable alone"));
    assert!(refusal("y ~ 0 + treated + bart(age)").contains("intercept"));
    assert!(refusal("y ~ bart(age, k = 3)").contains("trees, sd, overlap"));
    assert!(
        message(regression("y ~ bart(age)").errors(Errors::robust()).fit(&rows))
            .contains("no likelihood")
    );

    let fit = short("y ~ treated + bart(., trees = 5) + (1 | school)").fit(&rows).unwrap();
    let names: Vec<String> =
        fit.hyperparameters().unwrap().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["sd(intercept | school)", "splits(age)", "splits(region)"]);
    assert!(
        message(Fitted::predict(&fit, &bayeslm::ndarray::array![[1.0, 0.0]]))
            .contains("from a table")
    );
}

/// Under so much noise the posterior is the prior, whose sums are then the truths. The intercept is flat, so
/// no rank depends on its own.
fn calibrate_with(errors: Errors, draw_errors: fn(&mut Rng) -> Array1<f64>) {
    const ROWS: usize = 32;
    let with_outcome = |y: &[f64]| {
        let rows = table(&[
            ("y", y),
            ("x", &column(ROWS, |i| (i * i).sin())),
            ("a", &column(ROWS, |i| (i * 1.3).cos())),
            ("t", &column(ROWS, |i| i)),
        ]);
        with_letters(rows, "kind", &"pqrsspqq".repeat(ROWS / 8))
    };
    let model =
        regression("y ~ a + bart(x, kind, trees = 4, sd = 2)").with_mean_sd("a", 0.0, 1.0).unwrap();
    let blank = with_outcome(&column(ROWS, f64::sin));
    let of_prior = model.clone().likelihood(Likelihood::known_sd(1e5).unwrap());
    let of_prior = of_prior.sampler(&Sampler::seeded(1).draws(4000)).fit(&blank).unwrap();
    let truths = of_prior.predict_draws(&blank, 1000).unwrap().latent;
    let model = model.time("t").errors(errors).likelihood(inverse_gamma(3.0, 2.0));
    calibrate(200, |rng| {
        let truth = truths.row(rng.random_range(0..1000));
        let truth = &truth - truth[0];
        let sigma = draw_noise_sd(rng);
        let rows = with_outcome(&(draw_errors(rng) * sigma + &truth).to_vec());
        let run = Sampler::seeded(rng.random()).chains(2).warm_up(200).draws(500);
        let fit = model.clone().sampler(&run).fit(&rows).unwrap();
        let predicted = fit.predict_population(&rows).unwrap();
        let at = |row: usize| predicted.latent(row).unwrap().cdf(truth[row]);
        [fit.noise_sd().unwrap().cdf(sigma), at(3), at(10), at(21)]
    });
}

#[test]
#[ignore = "a long simulation"]
fn under_student_t_errors_they_are_calibrated() {
    let errors = Errors::student_t().with_degrees_of_freedom(4.0).unwrap();
    calibrate_with(errors, |rng| {
        (0..32).map(|_| rng.sample(rand_distr::StudentT::new(4.0).unwrap())).collect()
    });
}

#[test]
#[ignore = "a long simulation"]
fn under_ar1_errors_they_are_calibrated() {
    calibrate_with(Errors::ar1(), |rng| {
        let rho = rng.random_range(-1.0..1.0);
        crate::repeated_calibration::ar1_errors(1, 32, rho, rng)
    });
}

#[cfg(feature = "serde")]
#[test]
fn saved_trees_predict_the_same() {
    let rows = schools(70);
    let fit = short(BESIDE).fit(&rows).unwrap();
    let copy: bayeslm::Fit = serde_json::from_str(&serde_json::to_string(&fit).unwrap()).unwrap();
    let ends = |fit: &bayeslm::Fit| ends_of(&fit.predict(&rows).unwrap().latent(5).unwrap());
    all_close(&ends(&copy), &ends(&fit), 1e-12);
}
