//! Cyclic smooths and surfaces.

use std::f64::consts::TAU;

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::multilevel::ScalePriors;
use bayeslm::ndarray::{Array1, aview1};
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fit, Fitted, Likelihood};

use crate::calibration::calibrate;
use crate::support::*;

const MGCV: &str = include_str!("../fixtures/surfaces.txt");

/// The same as in the script behind the fixture, of numbers from 0 to 1.
fn season(x: f64) -> f64 {
    (TAU * x).sin().exp() + 0.5 * (3.0 * TAU * x).cos()
}

fn hills(x: f64, z: f64) -> f64 {
    let hill = |a: f64, b: f64| (-((x - a) / 0.3).powi(2) - ((z - b) / 0.4).powi(2)).exp();
    3.0 * hill(0.2, 0.3) + 2.0 * hill(0.7, 0.8)
}

/// It turns quickly along x, and is straight along z.
fn ridges(x: f64, z: f64) -> f64 {
    (1.0 + z) * (7.0 * x).sin()
}

struct Case {
    name: &'static str,
    formula: &'static str,
    truth: fn(f64, f64) -> f64,
}

const CASES: [Case; 3] = [
    Case { name: "season", formula: "y ~ s(x, period = 1)", truth: |x, _| season(x) },
    Case { name: "hills", formula: "y ~ te(x, z)", truth: hills },
    Case { name: "ridges", formula: "y ~ te(x, z)", truth: ridges },
];

/// Rows that are the same in R, with a noise of sd 0.5 that differs by `copy`.
fn rows(truth: fn(f64, f64) -> f64, count: usize, copy: usize) -> Table {
    let share = |i: f64, multiple: f64| {
        ((i + 1.0 + (count * copy) as f64).powi(2) * multiple % 9973.0 + 0.5) / 9973.0
    };
    let x = column(count, |i| share(i, 1777.0));
    let z = column(count, |i| ((i + 1.0) * 0.618_034).fract());
    let noise =
        column(count, |i| (-2.0 * share(i, 4021.0).ln()).sqrt() * (TAU * share(i, 6899.0)).cos());
    let f: Vec<f64> = x.iter().zip(&z).map(|(&x, &z)| truth(x, z)).collect();
    let y = &aview1(&f) + &aview1(&noise) * 0.5;
    table(&[("x", &x), ("z", &z), ("f", &f), ("y", &y.to_vec())])
}

fn mean_squared_error(fit: &Fit, rows: &Table) -> f64 {
    (fit.predict(rows).unwrap().mean() - aview1(rows.numbers("f").unwrap())).pow2().mean().unwrap()
}

#[test]
fn their_error_is_within_a_tenth_of_mgcvs() {
    for Case { name, formula, truth } in CASES {
        let error = |copy: usize| {
            let rows = rows(truth, 500, copy);
            mean_squared_error(&regression(formula).fit(&rows).unwrap(), &rows)
        };
        let found = ((0..6).map(error).sum::<f64>() / 6.0).sqrt();
        let best = fixture_line(MGCV, name).into_iter().fold(f64::INFINITY, f64::min);
        println!("{name}: {found} and {best}");
        assert!(found < 1.1 * best, "{name}: {found} and {best}");
    }
}

#[test]
#[ignore = "a long simulation"]
fn their_bands_cover() {
    for Case { name, formula, truth } in CASES {
        for (count, is_skewed) in [(100, false), (400, true), (2000, false)] {
            let covered = |seed: u64| {
                let mut rng = rng(seed);
                let mut draw = || -> Vec<f64> {
                    (0..count)
                        .map(|_| rng.random::<f64>().powi(if is_skewed { 3 } else { 1 }))
                        .collect()
                };
                let [x, z] = [draw(), draw()];
                let f: Array1<f64> = x.iter().zip(&z).map(|(&x, &z)| truth(x, z)).collect();
                let y = (normals(&mut rng, count) * 0.5 + &f).to_vec();
                let fit = regression(formula).fit(&table(&[("x", &x), ("z", &z), ("y", &y)]));
                let some = table(&[("x", &x[..40]), ("z", &z[..40])]);
                let bands = fit.unwrap().predict(&some).unwrap().latent_intervals(0.95).unwrap();
                bands.iter().zip(f).filter(|&(&(low, high), f)| low < f && f < high).count()
            };
            let share = (0..20).map(covered).sum::<usize>() as f64 / 800.0;
            println!("{name}, {count}: {share}");
            assert!(share >= 0.9, "{name}, {count}: {share}");
        }
    }
}

#[test]
fn a_cyclic_smooth_joins_its_ends_and_has_no_origin() {
    let rows = rows(|x, _| season(x), 200, 0);
    let fit = regression("y ~ s(x, period = 1)").fit(&rows).unwrap();
    assert_eq!(fit.coefficient_names(), ["intercept"]);
    let at = table(&[("x", &[0.0, 1.0, -3.0, 1e-6, 1.0 - 1e-6])]);
    let means = fit.predict(&at).unwrap().mean();
    all_close(&[means[1], means[2]], &[means[0]; 2], 1e-12);
    close(means[3] - means[0], means[0] - means[4], 1e-3);
    let slope = &fit
        .margins(&table(&[("x", &[0.0, 1.0, 2.0])]))
        .effects("x")
        .unwrap()
        .estimates(0.9)
        .unwrap()[0];
    close(slope.mean, (means[3] - means[4]) / 2e-6, 1e-6);

    let turned = regression("y ~ s(2 * pi * x + 1, period = 2 * pi)").fit(&rows).unwrap();
    all_close(&turned.predict(&at).unwrap().mean(), &means, 1e-7);
}

#[test]
fn a_surface_has_a_smoothness_for_each_direction_and_no_units() {
    let rows = rows(ridges, 400, 0);
    let fit = regression("y ~ te(x, z)").fit(&rows).unwrap();
    let size = |name: &str| fit.hyperparameter(&format!("sd({name} | te(x, z))")).unwrap().median();
    assert!(size("x") > 20.0 * size("z"), "{} and {}", size("x"), size("z"));
    let test = fit.term("te(x, z)").unwrap().joint().unwrap();
    assert!(test.statistic > 20.0 && test.tail_probability < 0.01, "{test:?}");

    let moved = regression("y ~ te(1e-4 * z - 3, 1000 * x + 5e4)").fit(&rows).unwrap();
    let band = |fit: &Fit| ends_of(&fit.predict(&rows).unwrap().latent(7).unwrap());
    all_close(&band(&moved), &band(&fit), 1e-3);
}

#[test]
fn on_few_rows_a_surface_has_fewer_functions() {
    for (count, k) in [(30, 4), (72, 6), (161, 8), (162, 9)] {
        let rows = rows(hills, count, 0);
        let means = |formula: &str| regression(formula).fit(&rows)?.predict(&rows);
        let stated = means(&format!("y ~ te(x, z, k = {k})")).unwrap();
        assert_eq!(means("y ~ te(x, z)").unwrap().mean(), stated.mean());
    }
}

#[test]
fn each_level_of_a_by_has_its_own() {
    let rows = rows(hills, 300, 0).with_numbers("g", column(300, |i| i % 2.0)).unwrap();
    let formula =
        "y ~ te(x, z, k = c(4, 5), by = factor(g)) + s(z, period = 1, k = 4, by = factor(g))";
    let fit =
        regression(formula).sampler(&Sampler::seeded(1).chains(2).draws(100)).fit(&rows).unwrap();
    assert!(
        fit.hyperparameter("sd(z | te(x, z):g[1])").is_ok()
            && fit.hyperparameter("sd(s(z):g[0])").is_ok()
    );
    assert!(mean_squared_error(&fit, &rows) < 0.06);
}

#[test]
fn bad_arguments_say_what_to_write() {
    for (formula, cure) in [
        ("y ~ s(x, z)", "te(x, z)"),
        ("y ~ te(x)", "s(x) for one"),
        ("y ~ te(x, x)", "two variables"),
        ("y ~ te(x, z, w)", "bart"),
        ("y ~ te(x, z, k = c(4, 5, 6))", "one for each"),
        ("y ~ s(x, period = 0)", "positive number"),
        ("y ~ s(x, period = z)", "positive number"),
    ] {
        assert!(message(bayeslm::Regression::new(formula)).contains(cure), "{formula}");
    }
}

#[cfg(feature = "plot")]
#[test]
fn a_surface_is_drawn_with_its_sd() {
    let rows = rows(hills, 300, 0);
    let fit = regression("y ~ te(x, z, k = 5)").fit(&rows).unwrap();
    let svg = fit.effect(&rows, "x").by("z").surface().unwrap().to_svg().unwrap();
    assert!(svg.contains("1.0 to 1.5") && svg.contains("The sd of mean y"));
    assert!(message(fit.effect(&rows, "x").surface()).contains("Effect::by"));
    assert!(fit.report(&rows).unwrap().to_html().contains("The sd of mean y"));
}

/// Student-t errors make it a chain's work. Under so much noise the posterior is the prior, whose
/// surfaces are then the truths.
#[test]
#[ignore = "a long simulation"]
fn a_surface_beside_a_cycle_is_calibrated() {
    const ROWS: usize = 60;
    let blank = rows(hills, ROWS, 0);
    let mut model = regression("y ~ te(x, z, k = 4) + s(x + z, period = 1, k = 4)");
    for name in ["intercept", "linear(te(x))", "linear(te(z))", "linear(te(x)):linear(te(z))"] {
        model = model.with_mean_sd(name, 0.0, 1.0).unwrap();
    }
    let mut priors = ScalePriors::default();
    for name in ["sd(x | te(x, z))", "sd(z | te(x, z))", "sd(s(x + z))"] {
        priors = priors.with_sd_scale(name, 0.5).unwrap();
    }
    let model = model.scale_priors(priors);
    let of_prior =
        model.clone().likelihood(Likelihood::known_sd(1e6).unwrap()).fit(&blank).unwrap();
    let truths = of_prior.predict_draws(&blank, 5000).unwrap().latent;
    let errors = Errors::student_t().with_degrees_of_freedom(5.0).unwrap();
    let model = model.errors(errors).likelihood(inverse_gamma(3.0, 2.0));
    calibrate(200, |rng| {
        let truth = truths.row(rng.random_range(0..5000));
        let sigma = draw_noise_sd(rng);
        let law = rand_distr::StudentT::new(5.0).unwrap();
        let y = truth.mapv(|mean| mean + sigma * rng.sample::<f64, _>(law)).to_vec();
        let rows = table(&[
            ("x", blank.numbers("x").unwrap()),
            ("z", blank.numbers("z").unwrap()),
            ("y", &y),
        ]);
        let run = Sampler::seeded(rng.random()).chains(2).draws(300);
        let fit = model.clone().sampler(&run).fit(&rows).unwrap();
        let predicted = fit.predict(&rows).unwrap();
        let at = |row: usize| predicted.latent(row).unwrap().cdf(truth[row]);
        [fit.noise_sd().unwrap().cdf(sigma), at(0), at(7), at(20)]
    });
}
