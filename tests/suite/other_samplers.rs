//! Combined models against another sampler's draws.

use bayeslm::data::Table;
use bayeslm::multilevel::ScalePriors;
use bayeslm::regression::Slopes;
use bayeslm::{Errors, Regression};

use crate::expected::numpyro_draws::*;
use crate::support::*;

/// Both samplers' errors in a share, with a thousand effective draws here, are within this.
const TOLERANCE: f64 = 0.05;

fn rows() -> Table {
    let x = |i: f64, j: f64| ((i + 1.0) * (j + 2.0).powi(2) * 0.37 + j).sin();
    let subject = |i: f64| (i / 8.0).floor();
    let item = |i: f64| i % 8.0;
    let a = |i: f64| 2.0 * ((subject(i) + item(i)) % 2.0) - 1.0;
    let y = |i: f64| {
        let noise = (1.3 * (7.3 * i * i).sin()).tan() * (0.5 * x(i, 1.0)).exp();
        let of_subject = subject(i).powi(2).sin() + 0.6 * a(i) * (3.0 * subject(i)).cos();
        1.0 + 1.5 * x(i, 0.0) + of_subject + 0.7 * item(i).powi(2).cos() + 0.5 * noise
    };
    table(&[
        ("y", &column(96, y)),
        ("subject", &column(96, subject)),
        ("item", &column(96, item)),
        ("a", &column(96, a)),
        ("x0", &column(96, |i| x(i, 0.0))),
        ("x1", &column(96, |i| x(i, 1.0))),
        ("x2", &column(96, |i| x(i, 2.0))),
        ("x3", &column(96, |i| x(i, 3.0))),
    ])
}

fn with_normal_priors(formula: &str, slope: &str) -> Regression {
    let model = regression(formula).with_mean_sd("intercept", 0.0, 2.0).unwrap();
    model.with_mean_sd(slope, 0.0, 2.0).unwrap()
}

#[track_caller]
fn agrees(model: Regression, names: &[&str], quantiles: &[[f64; 3]]) {
    let sds = names.iter().filter(|name| name.starts_with("sd("));
    let priors =
        sds.fold(ScalePriors::default(), |priors, name| priors.with_sd_scale(name, 1.0).unwrap());
    let fit = model.scale_priors(priors).likelihood(inverse_gamma(3.0, 2.0)).fit(&rows()).unwrap();
    let draws = fit.draws(4000).unwrap();
    assert_eq!(names.len(), quantiles.len());
    for (name, quantiles) in names.iter().zip(quantiles) {
        let values = draws.numbers(name).unwrap();
        for (quantile, share) in quantiles.iter().zip([0.1, 0.5, 0.9]) {
            let below = values.iter().filter(|&value| value < quantile).count() as f64 / 4000.0;
            assert!(
                (below - share).abs() < TOLERANCE,
                "{name}: {below} below its {share} quantile"
            );
        }
    }
}

#[test]
fn student_t_errors_with_a_spread_and_groups() {
    let errors = Errors::student_t().with_spread("~ x1").unwrap();
    agrees(
        with_normal_priors("y ~ x0 + (1 | subject)", "x0").errors(errors),
        &["x0", "sigma", "sd(intercept | subject)", "log_sd(x1)", "nu", "intercept | subject[0]"],
        &STUDENT_WITH_GROUPS,
    );
}

#[test]
fn the_horseshoe_with_groups() {
    agrees(
        regression("y ~ x0 + x1 + x2 + x3 + (1 | subject)").slopes(Slopes::Horseshoe(0.3.into())),
        &["x0", "x2", "sigma", "sd(intercept | subject)", "tau", "intercept | subject[0]"],
        &HORSESHOE_WITH_GROUPS,
    );
}

#[test]
fn crossed_slopes() {
    let names = [
        "a", "sigma", "sd(intercept | subject)", "sd(a | subject)", "cor(intercept, a | subject)",
        "sd(intercept | item)", "sd(a | item)", "cor(intercept, a | item)",
    ];
    agrees(with_normal_priors("y ~ a + (a | subject) + (a | item)", "a"), &names, &CROSSED_SLOPES);
}
