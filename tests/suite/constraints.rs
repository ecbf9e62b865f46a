//! Bounds and sums, against substitution, rejection and closed forms.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Axis, aview1};
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fit, Fitted, Likelihood, Regression};

use crate::calibration::calibrate;
use crate::support::*;

const ROWS: usize = 40;
const INFINITY: f64 = f64::INFINITY;

fn inputs() -> Table {
    table(&[
        ("a", &column(ROWS, |i| (i * i).sin())),
        ("b", &column(ROWS, |i| (i * i).sin() + (1.7 * i * i).cos())),
        ("c", &column(ROWS, |i| 3.0 + (0.3 * i * i).cos())),
        ("g", &column(ROWS, |i| (i / 5.0).floor())),
        ("t", &column(ROWS, |i| i % 5.0)),
    ])
}

fn with_outcome(slopes: [f64; 3], rest: Array1<f64>) -> Table {
    let mut y = rest;
    for (name, slope) in ["a", "b", "c"].into_iter().zip(slopes) {
        y.scaled_add(slope, &aview1(inputs().numbers(name).unwrap()));
    }
    inputs().with_numbers("y", y.to_vec()).unwrap()
}

fn rows() -> Table {
    with_outcome(
        [0.1, 0.6, 0.2],
        normals(&mut rng(2), ROWS) + aview1(&column(ROWS, |i| (i / 5.0).floor().sin())),
    )
}

fn summing_to_one(formula: &str) -> Regression {
    regression(formula).with_sum(&["a", "b", "c"], 1.0).unwrap()
}

#[test]
fn a_sum_is_exactly_a_substitution() {
    let rows = rows();
    for terms in ["", "| g"] {
        let fit = summing_to_one(&format!("y ~ a + b + c {terms}")).fit(&rows).unwrap();
        let by_hand =
            regression(&format!("y ~ I(b - a) + I(c - a) + offset(a) {terms}")).fit(&rows).unwrap();
        let ends = |fit: &Fit, name: &str| ends_of(&fit.coefficient_named(name).unwrap());
        all_close(&ends(&fit, "b"), &ends(&by_hand, "I(b - a)"), 1e-10);
        all_close(&ends(&fit, "c"), &ends(&by_hand, "I(c - a)"), 1e-10);
        all_close(
            &ends_of(&fit.noise_sd().unwrap()),
            &ends_of(&by_hand.noise_sd().unwrap()),
            1e-10,
        );
        let predicted = |fit: &Fit| ends_of(&fit.predict(&rows).unwrap().observation(3).unwrap());
        all_close(&predicted(&fit), &predicted(&by_hand), 1e-10);
        let total = &fit.contrasts(&["a + b + c"]).unwrap().estimates(0.9).unwrap()[0];
        assert_eq!((total.mean, total.sd), (1.0, 0.0));
        assert!(fit.covariance().unwrap().diag().iter().all(|variance| *variance > 0.0));
        let left_out = |fit: &Fit| fit.leave_one_out(&rows).unwrap().sum();
        close(left_out(&fit), left_out(&by_hand), if terms.is_empty() { 1e-10 } else { 1e-2 });
    }
}

#[test]
fn beside_varying_effects_reml_takes_the_sum_and_nothing_is_sampled() {
    let rows = rows();
    let fit = summing_to_one("y ~ a + b + c + (1 | g)").fit(&rows).unwrap();
    let by_hand = regression("y ~ I(a - c) + I(b - c) + offset(c) + (1 | g)").reml(&rows).unwrap();
    let reml = fit.reml().unwrap();
    close(reml.criterion(), by_hand.criterion(), 1e-9);
    close(reml.standard_errors()[1], by_hand.standard_errors()[1], 1e-5);
    assert!(fit.summary(0.9).unwrap().noise_sd.diagnostics.is_none());
    let total = &fit.contrasts(&["a + b + c"]).unwrap().estimates(0.9).unwrap()[0];
    assert!((total.mean - 1.0).abs() < 1e-12 && total.sd < 1e-12);
}

#[test]
fn a_sum_identifies_collinear_columns() {
    let rows = rows().with_numbers("odd", column(ROWS, |i| i % 2.0)).unwrap();
    let rows = rows.with_numbers("even", column(ROWS, |i| 1.0 - i % 2.0)).unwrap();
    let fit = regression("y ~ odd + even").with_sum(&["odd", "even"], 0.0).unwrap().fit(&rows);
    let difference = regression("y ~ odd").fit(&rows).unwrap().mean().unwrap()[1];
    close(2.0 * fit.unwrap().mean().unwrap()[1], difference, 1e-10);
}

/// Each prior and error law, whose unconstrained draws are then thinned by rejection.
fn models() -> Vec<Regression> {
    let plain = || regression("y ~ a + b + c");
    let grouped = || regression("y ~ a + b + c + (1 | g)");
    vec![
        plain(),
        plain().with_mean_sd("a", 0.5, 0.2).unwrap().errors(Errors::student_t()),
        plain().g_prior().likelihood(inverse_gamma(2.0, 1.0)),
        plain().ridge(),
        plain().lasso(),
        plain().horseshoe().errors(Errors::student_t()),
        grouped(),
        grouped().errors(Errors::ar1()).panel("g", "t"),
    ]
}

/// About so many draws, as each run's table and the rows of it that are kept. `keeps` is given a, b and c.
///
/// A long run with varying effects thins its draws and then repeats them, so these runs are short.
fn rejection(
    model: &Regression,
    keeps: fn([f64; 3]) -> bool,
    draws: u64,
) -> Vec<(Table, Vec<usize>)> {
    const OF_RUN: usize = 4000;
    let run = |seed: u64| {
        let sampler = Sampler::seeded(seed).draws(OF_RUN / 4);
        let free = model.clone().sampler(&sampler).fit(&rows()).unwrap().draws(OF_RUN).unwrap();
        let slopes = |row: usize| ["a", "b", "c"].map(|name| free.numbers(name).unwrap()[row]);
        let kept = (0..OF_RUN).filter(|&row| keeps(slopes(row))).collect();
        (free, kept)
    };
    (1..=draws / OF_RUN as u64).map(run).collect()
}

fn agrees_with_rejection(
    constrain: fn(Regression) -> Regression,
    keeps: fn([f64; 3]) -> bool,
    draws: u64,
) {
    for (k, model) in models().into_iter().enumerate() {
        let runs = rejection(&model, keeps, draws);
        let kept_of = |name: &str| -> Vec<f64> {
            let of_run = |(free, kept): &(Table, Vec<usize>)| {
                aview1(free.numbers(name).unwrap()).select(Axis(0), kept)
            };
            runs.iter().flat_map(of_run).collect()
        };
        let count = kept_of("a").len() as f64;
        assert!(count > 600.0, "{k}: {count}");
        // That of a quartile's share, from these draws and a default run's 1,000 effective ones.
        let error = (0.1875 * (1.0 / count + 1e-3)).sqrt();
        let summary = constrain(model).fit(&rows()).unwrap().summary(0.5).unwrap();
        for line in
            summary.coefficients.iter().chain([&summary.noise_sd]).chain(&summary.hyperparameters)
        {
            let values = kept_of(&line.name);
            for (end, expected) in [(line.interval.0, 0.25), (line.interval.1, 0.75)] {
                let below = values.iter().filter(|&&value| value < end).count() as f64 / count;
                assert!((below - expected).abs() < 4.0 * error, "{k}, {}: {below}", line.name);
            }
        }
    }
}

#[test]
fn bounds_agree_with_rejection() {
    agrees_with_rejection(
        |model| model.with_bounds("a", 0.0, INFINITY).unwrap().with_bounds("b", 0.2, 0.6).unwrap(),
        |[a, b, _]| a > 0.0 && (0.2..0.6).contains(&b),
        12_000,
    );
}

#[test]
#[ignore = "a long simulation"]
fn sums_agree_with_rejection_in_a_thin_band() {
    agrees_with_rejection(
        |model| model.with_sum(&["a", "b", "c"], 1.2).unwrap(),
        |[a, b, c]| (a + b + c - 1.2).abs() < 0.03,
        80_000,
    );
    agrees_with_rejection(
        |model| model.with_sum(&["a", "b"], 0.7).unwrap().with_bounds("a", 0.0, 1.0).unwrap(),
        |[a, b, _]| (a + b - 0.7).abs() < 0.02 && a > 0.0,
        80_000,
    );
}

/// So far beyond its mean, a normal is an exponential whose mean is its variance over the distance.
#[test]
fn a_bound_that_the_rows_contradict_still_mixes() {
    let rows = with_outcome([-3.0, 1.0, 0.0], normals(&mut rng(1), ROWS) * 1e-3);
    let model = regression("y ~ a + b").likelihood(Likelihood::known_sd(1e-2).unwrap());
    let free = model.fit(&rows).unwrap().coefficient(1).unwrap();
    assert!(free.mean() < -500.0 * free.sd());
    let bounded =
        model.with_bounds("a", 0.0, INFINITY).unwrap().with_bounds("b", -9.0, 9.0).unwrap();
    let found = bounded.fit(&rows).unwrap().coefficient(1).unwrap();
    all_close(&[found.mean(), found.sd()], &[free.sd().powi(2) / -free.mean(); 2], 0.08);
}

/// With rows that say nothing they are Dirichlet(1), so each is Beta(1, 19).
#[test]
fn twenty_weights_fill_their_simplex() {
    let names: Vec<String> = (0..20).map(|j| format!("x{j}")).collect();
    let mut rng = rng(1);
    let mut rows = table(&[("y", &normals(&mut rng, 60).to_vec())]);
    let mut model = regression("y ~ 0 + .").likelihood(Likelihood::known_sd(20.0).unwrap());
    for name in &names {
        rows = rows.with_numbers(name, normals(&mut rng, 60).to_vec()).unwrap();
        model = model.with_bounds(name, 0.0, 1.0).unwrap();
    }
    let model =
        model.with_sum(&names, 1.0).unwrap().sampler(&Sampler::seeded(1).draws(100).warm_up(10));
    let draws = model.fit(&rows).unwrap().draws(400).unwrap();
    let weights: Vec<&[f64]> = names.iter().map(|name| draws.numbers(name).unwrap()).collect();
    assert!((0..400).all(|k| (weights.iter().map(|own| own[k]).sum::<f64>() - 1.0).abs() < 1e-12));
    let all = weights.concat();
    assert!(all.iter().all(|&weight| weight >= 0.0));
    let above = all.iter().filter(|&&weight| weight > 0.1).count() as f64 / all.len() as f64;
    assert!((above - 0.9f64.powi(19)).abs() < 0.01, "{above}");
}

#[test]
fn equal_bounds_fix_a_coefficient() {
    let model = regression("y ~ a + b + c").with_bounds("a", 0.25, 0.25).unwrap();
    for model in [model.clone(), model.with_bounds("b", 0.0, 1.0).unwrap()] {
        let summary = model.fit(&rows()).unwrap().summary(0.9).unwrap();
        let fixed = &summary.coefficients[1];
        assert!(
            (fixed.mean - 0.25).abs() < 1e-12 && fixed.sd < 1e-12 && summary.warnings.is_empty()
        );
        assert!(summary.to_string().contains("a = 0.25"));
    }
}

#[test]
fn constraints_that_cannot_all_hold_are_named() {
    let model = || regression("y ~ a + b + c").with_bounds("c", -5.0, 5.0).unwrap();
    let refusal = |model: bayeslm::Result<Regression>| message(model.unwrap().fit(&rows()));
    let shares = || model().with_bounds("a", 0.0, 0.4)?.with_bounds("b", 0.0, 0.4);
    let too_much = refusal(shares().unwrap().with_sum(&["a", "b"], 1.0));
    assert!(too_much.contains("cannot all hold: a and b in [0, 0.4]; a + b = 1."), "{too_much}");
    assert!(
        refusal(shares().unwrap().with_sum(&["a", "b"], 0.8))
            .contains("only with the coefficients at")
    );
    assert!(shares().unwrap().with_sum(&["a", "b"], 0.7999).unwrap().fit(&rows()).is_ok());

    let parts = || model().with_sum(&["a", "b"], 0.1)?.with_sum(&["c"], 0.2);
    let contradicted = refusal(parts().unwrap().with_sum(&["a", "b", "c"], 1.0));
    assert!(contradicted.contains("a + b = 0.1; c = 0.2; a + b + c = 1"), "{contradicted}");
    assert!(parts().unwrap().with_sum(&["a", "b", "c"], 0.3).unwrap().fit(&rows()).is_ok());
    assert!(refusal(model().with_sum(&["c"], 6.0)).contains("c in [-5, 5]; c = 6"));
    assert!(refusal(model().with_bounds("c", 6.0, INFINITY)).contains("c in [-5, 5]; c ≥ 6"));

    assert!(message(model().with_bounds("a", 1.0, 0.0)).contains("lower bound first"));
    assert!(model().with_bounds("a", f64::NAN, 0.0).is_err());
    assert!(model().with_sum(&["a", "a"], 1.0).is_err());
    assert!(refusal(model().with_bounds("d", 0.0, 1.0)).contains("\"d\""));
    assert!(refusal(Ok(model().errors(Errors::robust()))).contains("offset(b)"));
    assert!(refusal(Ok(model().model_average())).contains("the horseshoe"));
}

#[test]
#[ignore = "a long simulation"]
fn weights_on_a_simplex_are_calibrated() {
    let mut model = summing_to_one("y ~ 0 + a + b + c").likelihood(inverse_gamma(3.0, 2.0));
    for name in ["a", "b", "c"] {
        model = model.with_bounds(name, 0.0, INFINITY).unwrap();
    }
    calibrate(300, |rng| {
        let shares = [(); 3].map(|()| rng.sample::<f64, _>(rand_distr::Exp1));
        let weights = shares.map(|share| share / shares.iter().sum::<f64>());
        let sigma = draw_noise_sd(rng);
        let rows = with_outcome(weights, normals(rng, ROWS) * sigma);
        let run = Sampler::seeded(rng.random()).chains(2).draws(300);
        let fit = model.clone().sampler(&run).fit(&rows).unwrap();
        let rank = |j: usize| fit.coefficient(j).unwrap().cdf(weights[j]);
        [rank(0), rank(1), rank(2), fit.noise_sd().unwrap().cdf(sigma)]
    });
}
