//! Varying effects and smooths.

use std::ops::ControlFlow;

use bayeslm::data::{Csv, Table};
use bayeslm::mcmc::Sampler;
use bayeslm::multilevel::ScalePriors;
use bayeslm::ndarray::{Array1, Array2, Axis, aview1};
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fit, Fitted, Likelihood, Marginal, Stage};

use crate::calibration::calibrate;
use crate::support::*;

fn file(name: &str) -> Csv {
    Csv::open(format!("{}/tests/fixtures/multilevel/{name}.csv", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// From `tests/oracles/multilevel.R`.
#[test]
fn reml_is_lme4s() {
    for line in include_str!("../fixtures/multilevel/reml.txt").lines().skip(1) {
        let [name, formula, weights, values] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let model = if weights.is_empty() {
            regression(formula)
        } else {
            regression(formula).precision_weights(weights)
        };
        let reml = model
            .sampler(&Sampler::seeded(1).warm_up(20).draws(50))
            .fit(&file(name))
            .unwrap()
            .reml()
            .unwrap();
        let expected: Vec<f64> = values.split(' ').map(|value| value.parse().unwrap()).collect();
        println!("{name} {formula}");
        close(reml.criterion(), expected[0], 1e-9);
        close(reml.residual_sd(), expected[1], 2e-5);
        all_close(&reml.coefficients(), expected[2..].iter().step_by(2), 2e-5);
        all_close(&reml.standard_errors(), expected[3..].iter().step_by(2), 4e-5);
    }
}

/// The 2.5%, 50% and 97.5% points, within this share of the interval's width.
#[track_caller]
fn has_quantiles(found: &Marginal<f64>, expected: [f64; 3], share: f64) {
    let found = [0.025, 0.5, 0.975].map(|p| found.quantile(p).unwrap());
    assert!(
        (0..3).all(|k| (found[k] - expected[k]).abs() <= share * (expected[2] - expected[0])),
        "{found:?} against {expected:?}"
    );
}

/// The expected values are from fine quadrature and long sampler runs, made apart from this crate.
#[test]
fn dyestuff_and_the_sleep_study_have_their_known_posteriors() {
    let fit = regression("Yield ~ 1 + (1 | Batch)").fit(&file("dyestuff")).unwrap();
    has_quantiles(
        &fit.hyperparameter("sd(intercept | Batch)").unwrap(),
        [13.57, 43.68, 104.1],
        0.01,
    );
    has_quantiles(&fit.noise_sd().unwrap(), [38.92, 50.88, 70.58], 0.01);

    let fit = regression("Reaction ~ Days + (1 + Days | Subject)").fit(&file("sleep")).unwrap();
    has_quantiles(
        &fit.hyperparameter("sd(intercept | Subject)").unwrap(),
        [17.5, 28.3, 45.7],
        0.01,
    );
    has_quantiles(&fit.hyperparameter("sd(Days | Subject)").unwrap(), [4.04, 6.12, 9.47], 0.01);
    has_quantiles(
        &fit.hyperparameter("cor(intercept, Days | Subject)").unwrap(),
        [-0.58, -0.04, 0.58],
        0.01,
    );
    has_quantiles(&fit.noise_sd().unwrap(), [23.0, 25.7, 29.0], 0.015);
    close(fit.coefficient(1).unwrap().sd(), 1.66, 0.01);
    all_close(
        fit.reml().unwrap().scales().iter().map(|scale| &scale.1),
        &[24.7407, 5.9221, 0.0656],
        1e-3,
    );

    let rows = table(&[("Days", &[9.0, 9.0]), ("Subject", &[308.0, 1.0])]);
    let at = fit.predict(&rows).unwrap();
    let population = fit.predict_population(&table(&[("Days", &[9.0])])).unwrap();
    let sds = at.observation_variance().sqrt();
    assert!(sds[0] < 31.0 && (67.0..76.0).contains(&sds[1]), "{sds}");
    close(population.observation(0).unwrap().sd(), sds[1], 1e-9);
    assert!(population.latent(0).unwrap().sd() < 0.3 * at.latent(1).unwrap().sd());

    let moved = regression("Reaction ~ I(Days + 20) + (I(Days + 20) | Subject)")
        .fit(&file("sleep"))
        .unwrap()
        .predict(&rows)
        .unwrap();
    all_close(&moved.mean(), &at.mean(), 1e-5);
    all_close(&moved.observation_variance().sqrt(), &sds, 1e-3);

    let effects = fit.group_effects("Subject", 0.9).unwrap();
    assert_eq!(
        [&effects[0].name, &effects[3].name],
        ["intercept | Subject[308]", "Days | Subject[309]"]
    );
    close(at.mean()[0], at.mean()[1] + effects[0].mean + 9.0 * effects[1].mean, 1e-9);
    close(fit.variance_shares(0.9).unwrap().iter().map(|share| share.mean).sum(), 1.0, 1e-3);
    #[cfg(feature = "plot")]
    assert!(bayeslm::plot::caterpillar(&effects).to_svg().unwrap().contains("Subject[372]"));
}

#[test]
fn eight_schools_is_its_one_dimensional_integral() {
    let y = Array1::from(vec![28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0]);
    let errors = Array1::from(vec![15.0f64, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0]);
    let rows = table(&[("y", &y.to_vec()), ("w", &errors.powi(-2).to_vec())])
        .with_labels("school", labels("a b c d e f g h"))
        .unwrap();
    let priors = ScalePriors::default().with_sd_scale("sd(intercept | school)", 5.0).unwrap();
    let model = regression("y ~ (1 | school)")
        .precision_weights("w")
        .likelihood(unit_noise())
        .with_mean_sd("intercept", 0.0, 5.0)
        .unwrap();
    let fit = model.scale_priors(priors).fit(&rows).unwrap();
    // For each τ: its density, and the means of μ and of the first school's departure.
    let given = |tau: f64| {
        let covariance = Array2::from_diag(&(errors.pow2() + tau * tau)) + 25.0;
        let weights: Array1<f64> = inverse(&covariance).dot(&y);
        let density = ln_normal_density(&y, &covariance).exp() / (25.0 + tau * tau);
        Array1::from(vec![1.0, tau, 25.0 * weights.sum(), tau * tau * weights[0]]) * density
    };
    let sums: Array1<f64> =
        (0..6000).fold(Array1::zeros(4), |sums, k| sums + given(0.02 * (f64::from(k) + 0.5)));
    let found = [
        fit.hyperparameter("sd(intercept | school)").unwrap().mean(),
        fit.mean().unwrap()[0],
        fit.group_effects("school", 0.9).unwrap()[0].mean,
    ];
    all_close(&found, (&sums / sums[0]).iter().skip(1), 1e-3);
}

/// Enough crossed levels for the dense corner, and a nested factor.
#[test]
fn effects_and_bands_are_those_of_the_dense_model() {
    let mut rng = rng(1);
    let codes = |rng: &mut Rng, levels: usize| {
        (0..900).map(|_| rng.random_range(0..levels)).collect::<Vec<usize>>()
    };
    let a = codes(&mut rng, 60);
    let b = codes(&mut rng, 45);
    let x = normals(&mut rng, 900);
    let y = normals(&mut rng, 60).select(Axis(0), &a)
        + normals(&mut rng, 45).select(Axis(0), &b)
        + &x
        + normals(&mut rng, 900);
    let floats = |codes: &[usize]| codes.iter().map(|&code| code as f64).collect::<Vec<_>>();
    let rows =
        table(&[("y", &y.to_vec()), ("x", &x.to_vec()), ("a", &floats(&a)), ("b", &floats(&b))]);
    let fit = regression("y ~ x + (1 | b) + (1 | a)").fit(&rows).unwrap();
    let reml = fit.reml().unwrap();
    let column = |(i, j): (usize, usize)| {
        if j < 2 { x[i].powi(j as i32) } else { f64::from(j - 2 == a[i] || j == 62 + b[i]) }
    };
    let z = Array2::from_shape_fn((900, 107), column);
    let sds = Array1::from_shape_fn(107, |j| {
        if j < 2 { f64::INFINITY } else { reml.scales()[usize::from(j < 62)].1 }
    });
    let dense = crate::support::fit(
        bayeslm::Prior::from_mean_sd(&Array1::zeros(107), &sds).unwrap(),
        Likelihood::known_sd(reml.residual_sd()).unwrap(),
        &Data { x: z.clone(), y },
    );
    close(reml.standard_errors()[0], dense.coefficient(0).unwrap().sd(), 1e-9);
    // The scales are known to about 10%, which moves these little.
    let found = fit.predict(&rows).unwrap();
    let expected = dense.predict(&z).unwrap();
    assert!(found.mean().abs_diff_eq(&expected.mean(), 0.02));
    for i in 0..10 {
        close(found.latent(i).unwrap().sd(), expected.latent(i).unwrap().sd(), 0.01);
    }
}

fn half_cauchy(rng: &mut Rng) -> f64 {
    (normal(rng) / normal(rng)).abs()
}

fn with_unit_scales(formula: &str, names: &[&str], rows: &Table) -> Fit {
    let priors = names
        .iter()
        .fold(ScalePriors::default(), |priors, name| priors.with_sd_scale(name, 1.0).unwrap());
    regression(formula).scale_priors(priors).likelihood(inverse_gamma(3.0, 2.0)).fit(rows).unwrap()
}

fn rank(fit: &Fit, name: &str, truth: f64) -> f64 {
    fit.hyperparameter(name).unwrap().cdf(truth)
}

#[test]
#[ignore = "takes a quarter of a minute"]
fn one_factor_is_calibrated() {
    let groups: Vec<usize> = (0..20).map(|i| i * i % 11).collect();
    calibrate(150, |rng| {
        let sd = draw_noise_sd(rng);
        let tau = half_cauchy(rng);
        let effects = normals(rng, 11) * tau;
        let y = effects.select(Axis(0), &groups) + normals(rng, 20) * sd;
        let rows = table(&[
            ("y", &y.to_vec()),
            ("g", &groups.iter().map(|&g| g as f64).collect::<Vec<_>>()),
        ]);
        let fit = with_unit_scales("y ~ (1 | g)", &["sd(intercept | g)"], &rows);
        let at = fit.predict(&table(&[("g", &[1.0, 2.0])])).unwrap();
        [
            rank(&fit, "sd(intercept | g)", tau),
            fit.noise_sd().unwrap().cdf(sd),
            fit.coefficient(0).unwrap().cdf(0.0),
            at.latent(0).unwrap().cdf(effects[1]),
            at.latent(1).unwrap().cdf(effects[2]),
        ]
    });
}

#[test]
#[ignore = "takes a minute"]
fn correlated_slopes_and_a_smooth_are_calibrated() {
    let x: Vec<f64> = (0..40).map(|i| f64::from(i % 5) - 2.0).collect();
    let groups: Vec<f64> = (0..40).map(|i| f64::from(i / 5)).collect();
    calibrate(150, |rng| {
        let sd = draw_noise_sd(rng);
        let taus = [half_cauchy(rng), half_cauchy(rng)];
        let correlation = rng.random_range(-1.0..1.0f64);
        let first = normals(rng, 8);
        let second = normals(rng, 8);
        let slopes =
            (&first * correlation + second * (1.0 - correlation * correlation).sqrt()) * taus[1];
        let y: Vec<f64> = (0..40)
            .map(|i| taus[0] * first[i / 5] + slopes[i / 5] * x[i] + sd * normal(rng))
            .collect();
        let fit = with_unit_scales(
            "y ~ x + (x | g)",
            &["sd(intercept | g)", "sd(x | g)"],
            &table(&[("y", &y), ("x", &x), ("g", &groups)]),
        );
        [
            rank(&fit, "sd(intercept | g)", taus[0]),
            rank(&fit, "sd(x | g)", taus[1]),
            rank(&fit, "cor(intercept, x | g)", correlation),
            fit.coefficient(1).unwrap().cdf(0.0),
        ]
    });

    use bayeslm::multilevel::{Multilevel, Term, TermRows};
    let x = line(0.0, 40);
    let kinks = Array2::from_shape_fn((40, 8), |(i, j)| (i as f64 - 4.0 * (j + 1) as f64).max(0.0));
    let size = (kinks.pow2().sum() / 40.0).sqrt();
    let priors = ScalePriors::default().with_sd_scale("sd(curve)", 1.0).unwrap();
    calibrate(200, |rng| {
        let sd = draw_noise_sd(rng);
        let tau = half_cauchy(rng);
        let curve = kinks.dot(&normals(rng, 8)) * tau / size;
        let y = &curve + normals(rng, 40) * sd;
        let own = TermRows::new(&kinks);
        let fit = Multilevel::fit(
            flat(2),
            inverse_gamma(3.0, 2.0),
            &priors,
            &bayeslm::noise::Rows::new(&x, &y),
            &[(Term::penalized("curve", 8), own)],
            &Sampler::seeded(1),
        )
        .unwrap();
        [
            fit.hyperparameter("sd(curve)").unwrap().cdf(tau),
            fit.predict_with(&x, &[own]).unwrap().latent(20).unwrap().cdf(curve[20]),
        ]
    });
}

#[test]
fn sampling_agrees_with_the_lattice() {
    // The fourth scale is held near 0, so both are the same model.
    let start = || regression("Reaction ~ Days + (Days | Subject) + (1 | Days)");
    let fit = start()
        .scale_priors(ScalePriors::default().with_sd_scale("sd(intercept | Days)", 1e-4).unwrap())
        // A 97.5% quantile needs about 10,000 effective draws to be this close.
        .sampler(&Sampler::seeded(0).draws(5000))
        .fit(&file("sleep"))
        .unwrap();
    let summary = fit.summary(0.95).unwrap();
    assert!(summary.noise_sd.diagnostics.is_some() && summary.warnings.is_empty());
    has_quantiles(
        &fit.hyperparameter("sd(intercept | Subject)").unwrap(),
        [17.5, 28.3, 45.7],
        0.03,
    );
    has_quantiles(
        &fit.hyperparameter("cor(intercept, Days | Subject)").unwrap(),
        [-0.58, -0.04, 0.58],
        0.03,
    );
    assert_eq!(
        start()
            .on_progress(|progress| match progress.stage {
                Stage::Solving => ControlFlow::Break(()),
                _ => ControlFlow::Continue(()),
            })
            .fit(&file("sleep"))
            .unwrap_err(),
        bayeslm::Error::Stopped
    );
}

#[test]
fn a_smooth_follows_the_motorcycle_and_goes_on_as_a_line() {
    let rows =
        Csv::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/motorcycle.csv")).unwrap();
    let fit = regression("accel ~ s(times, k = 20)").fit(&rows).unwrap();
    let at =
        fit.predict(&table(&[("times", &[10.0, 20.0, 30.0, 40.0, 60.0, 70.0, 80.0])])).unwrap();
    let mean = at.mean();
    let sds = at.latent_variance().sqrt();
    // mgcv's fit and its standard errors.
    for (i, (expected, sd)) in
        [(-0.6, 7.3), (-112.7, 6.4), (29.4, 7.5), (3.9, 7.8)].into_iter().enumerate()
    {
        assert!(
            (mean[i] - expected).abs() < 0.4 * sd && (sds[i] / sd - 1.0).abs() < 0.15,
            "{mean} {sds}"
        );
    }
    close(fit.noise_sd().unwrap().median(), 22.6, 0.02);
    close(mean[6] - mean[5], mean[5] - mean[4], 1e-8);
    assert!(
        sds[4] < sds[5]
            && sds[5] < sds[6]
            && (10.0..15.0).contains(&fit.hyperparameter("edf(s(times))").unwrap().mean())
    );
    let near = fit.predict(&table(&[("times", &[24.999, 25.001])])).unwrap().mean();
    close(
        fit.average_effects(&table(&[("times", &[25.0])]), "times", 0.9).unwrap()[0].mean,
        (near[1] - near[0]) / 0.002,
        1e-6,
    );

    let varying = regression("accel ~ ns(times, 10)")
        .errors(Errors::varying("~ ns(times, 4)").unwrap())
        .fit(&rows)
        .unwrap();
    let sds =
        varying.predict(&table(&[("times", &[8.0, 30.0])])).unwrap().observation_variance().sqrt();
    assert!(sds[0] < 6.0 && sds[1] > 20.0, "{sds}");
}

#[test]
fn each_level_has_its_own_smooth_beside_varying_effects() {
    let mut rng = rng(1);
    let x = normals(&mut rng, 400);
    let effects = normals(&mut rng, 20);
    let truth = |x: f64, kind: usize| if kind == 0 { x } else { 2.0 * (2.0 * x).sin() };
    let y: Vec<f64> =
        (0..400).map(|i| truth(x[i], i % 2) + effects[i / 20] + 0.3 * normal(&mut rng)).collect();
    let rows = table(&[
        ("y", &y),
        ("x", &x.to_vec()),
        ("g", &(0..400).map(|i| f64::from(i / 20)).collect::<Vec<_>>()),
    ]);
    let rows = rows
        .with_labels("kind", (0..400).map(|i| ["line", "wave"][i % 2].to_owned()).collect())
        .unwrap();
    let fit = regression("y ~ s(x, k = 12, by = kind) + (1 | g)").fit(&rows).unwrap();
    let size = |kind| fit.hyperparameter(&format!("edf(s(x):kind[{kind}])")).unwrap().median();
    assert!(size("line") < 3.0 && size("wave") > 7.0);
    let expected = Array1::from_shape_fn(400, |i| truth(x[i], i % 2) + effects[i / 20]);
    assert!(
        (aview1(&y).to_owned() - fit.residuals(&rows).unwrap() - expected).pow2().mean().unwrap()
            < 0.015
    );
}

#[test]
fn leaving_out_a_row_or_a_group_is_fitting_without_it() {
    let rows = Table::read(&file("dyestuff"), &["Yield", "Batch"]).unwrap();
    let model = regression("Yield ~ (1 | Batch)")
        .scale_priors(ScalePriors::default().with_sd_scale("sd(intercept | Batch)", 60.0).unwrap());
    let fit = model.fit(&rows).unwrap();
    for (found, left) in
        [(fit.leave_one_out(&rows), 26..27), (fit.leave_clusters_out(&rows, "Batch"), 25..30)]
    {
        let rest = rows
            .clone()
            .with_numbers("w", (0..30).map(|i| f64::from(!left.contains(&i))).collect())
            .unwrap();
        let at = model.clone().frequency_weights("w").fit(&rest).unwrap().predict(&rows).unwrap();
        close(
            found.unwrap().log_densities()[26],
            at.observation(26).unwrap().ln_pdf(rows.numbers("Yield").unwrap()[26]),
            2e-3,
        );
    }
}

#[test]
fn few_groups_have_heavy_tails_and_what_has_no_posterior_is_refused() {
    let rows = table(&[
        ("y", &[1.0, 2.0, 0.0, 5.0, 7.0, 4.0, 6.0, 2.0]),
        ("x", &[1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 5.0, 4.0]),
        ("g", &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0]),
        ("one", &[1.0; 8]),
    ]);
    let summary = regression("y ~ x + (1 | g)").fit(&rows).unwrap().summary(0.9).unwrap();
    assert!(
        summary.hyperparameters[0].sd.is_infinite()
            && summary.coefficients[0].sd.is_infinite()
            && summary.coefficients[1].sd.is_finite()
    );
    for (model, reason) in [
        (regression("y ~ (1 | g:x)"), "fit every row exactly"),
        (regression("y ~ (1 | one)"), "only one group"),
        (regression("y ~ (one | g)"), "does not vary"),
        (regression("y ~ (1 | g) + (x | g)"), "given twice"),
        (
            regression("y ~ (1 | g)")
                .scale_priors(ScalePriors::default().with_sd_scale("sd(g)", 1.0).unwrap()),
            "nothing is named",
        ),
        (regression("g ~ one - 1 + (1 | g)"), "perfectly"),
    ] {
        assert!(message(model.fit(&rows)).contains(reason), "{reason}");
    }
    assert!(
        regression("y ~ (1 | g:x)")
            .likelihood(Likelihood::half_cauchy(1.0).unwrap())
            .fit(&rows)
            .is_ok()
    );
    for formula in
        ["y ~ x:(1 | g)", "y ~ (1 | log(g))", "y ~ (s(x) | g)", "y ~ s(x, g)", "y ~ x | g | one"]
    {
        assert!(
            matches!(bayeslm::Regression::new(formula), Err(bayeslm::Error::Formula { .. })),
            "{formula}"
        );
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_multilevel_fit_is_saved() {
    let fit = regression("strength ~ (1 | batch/cask)").fit(&file("pastes")).unwrap();
    let copy = &crate::saved_state::reloaded(&fit)[0];
    assert_eq!(copy.group_effects("batch:cask", 0.9), fit.group_effects("batch:cask", 0.9));
    let fit =
        regression("distance ~ s(age, k = 4) + (1 | Subject)").fit(&file("orthodont")).unwrap();
    let copy = &crate::saved_state::reloaded(&fit)[1];
    assert_eq!(
        copy.predict(&file("orthodont")).unwrap().mean(),
        fit.predict(&file("orthodont")).unwrap().mean()
    );
    // Another processor may shift the lattice, and so the last digits.
    crate::saved_state::keeps_its_answers("fit_multilevel", &fit, 1e-2);
}
