//! Weights that say how many of a population each row stands for.

use bayeslm::data::Table;
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fit, Fitted};

use crate::panels::panel;
use crate::support::*;

fn with_weights_times(factor: f64) -> Table {
    let weights = panel().numbers("w").unwrap().iter().map(|weight| weight * factor).collect();
    panel().with_numbers("people", weights).unwrap()
}

fn surveyed(formula: &str, factor: f64) -> Fit {
    regression(formula).sampling_weights("people").fit(&with_weights_times(factor)).unwrap()
}

#[test]
fn their_scale_does_not_matter() {
    for formula in ["y ~ x + c", "y ~ x + c | firm", "y ~ c | x ~ z1"] {
        same_fit(&Ok(surveyed(formula, 4e5)), &Ok(surveyed(formula, 1e-3)));
    }
}

#[test]
fn the_errors_are_robust_and_the_rows_are_the_real_ones() {
    let fit = surveyed("y ~ x + c", 4e5);
    let robust = regression("y ~ x + c").precision_weights("w").errors(Errors::robust());
    let robust = robust.fit(&panel()).unwrap();
    let scales = |fit: &Fit| fit.sandwich().unwrap().standard_errors();
    all_close(&fit.mean().unwrap(), &robust.mean().unwrap(), 1e-12);
    all_close(&scales(&fit), &scales(&robust), 1e-10);
    close(fit.summary(0.9).unwrap().rows, panel().rows() as f64, 1e-12);

    let refused = regression("y ~ x").sampling_weights("w").errors(Errors::student_t());
    assert!(message(refused.fit(&panel())).starts_with("sampling weights take robust"));
}

#[test]
fn the_noise_and_the_margins_are_the_populations() {
    let rows = with_weights_times(4e5);
    let fit = surveyed("y ~ x * c", 4e5);
    let population = regression("y ~ x * c").frequency_weights("people").fit(&rows).unwrap();
    close(fit.noise_sd().unwrap().median(), population.noise_sd().unwrap().median(), 0.02);
    let effect =
        |fit: &Fit| fit.margins(&rows).effects("x").unwrap().marginals().unwrap()[0].mean();
    close(effect(&fit), effect(&population), 1e-10);
}

/// Each row is x, its error and its weight.
fn coverage(count: usize, row: impl Fn(&mut Rng) -> [f64; 3] + Sync) -> f64 {
    share(1000, |rng| {
        let rows: Vec<[f64; 3]> = (0..count).map(|_| row(rng)).collect();
        let [x, y, w] = [0, 1, 2].map(|k| rows.iter().map(|row| row[k]).collect::<Vec<_>>());
        let fit = regression("y ~ x").sampling_weights("w").fit(&table(&[
            ("x", &x),
            ("y", &y),
            ("w", &w),
        ]));
        holds(&fit.unwrap().coefficient(1).unwrap(), 0.0, 0.95)
    })
}

/// A row's chance grows with its x times its error, so unweighted least squares is far off.
fn informative(rng: &mut Rng, strength: f64) -> [f64; 3] {
    loop {
        let [x, error] = [(); 2].map(|()| normal(rng));
        let weight = 1.0 + (1.0 - strength * (x * error).clamp(-2.0, 2.0)).exp();
        if rng.random_bool(1.0 / weight) {
            return [x, error, weight];
        }
    }
}

#[test]
fn intervals_under_uneven_and_informative_weights_cover() {
    let found = [
        coverage(100, |rng| [normal(rng), normal(rng), normal(rng).exp()]),
        coverage(1000, |rng| [normal(rng), normal(rng), (1.5 * normal(rng)).exp()]),
        coverage(200, |rng| informative(rng, 0.5)),
        coverage(1000, |rng| informative(rng, 1.0)),
    ];
    println!("{found:?}");
    assert!(found.iter().all(|share| (0.92..0.975).contains(share)), "{found:?}");
}
