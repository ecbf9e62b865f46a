//! Models with so many groups that their eliminations are interpolated, and some just too small for it.

use bayeslm::data::Table;
use bayeslm::ndarray::Array1;
use bayeslm::{Fit, Fitted};

use crate::support::*;

/// Two rows in each group, whose effects have this sd. The noise's is 1.
fn pairs(groups: usize, sd: f64) -> Table {
    let mut rng = rng(1);
    let effects = normals(&mut rng, groups) * sd;
    let y: Vec<f64> = (0..2 * groups).map(|i| 3.0 + effects[i / 2] + normal(&mut rng)).collect();
    table(&[("y", &y), ("g", &column(2 * groups, |i| (i / 2.0).floor()))])
}

/// The means and sds of τ and σ, from the two sums of squares of a balanced one-way layout. With G
/// groups, the likelihood is σ^−G·exp(−within/2σ²)·v^−(G−1)/2·exp(−between/2v), where v = σ² + 2τ².
fn moments_by_quadrature(rows: &Table, fit: &Fit) -> [f64; 4] {
    let y = Array1::from(rows.numbers("y").unwrap().to_vec());
    let groups = (y.len() / 2) as f64;
    let within: f64 = y.exact_chunks(2).into_iter().map(|y| (y[0] - y[1]).powi(2) / 2.0).sum();
    let between = y.var(0.0) * y.len() as f64 - within;
    let ln_density = |tau: f64, sigma: f64| {
        let variance = sigma * sigma + 2.0 * tau * tau;
        let ln_prior = -sigma.ln() - (tau / y.std(1.0)).powi(2).ln_1p();
        let of_within = groups * sigma.ln() + 0.5 * within / (sigma * sigma);
        let of_between = 0.5 * (groups - 1.0) * variance.ln() + 0.5 * between / variance;
        ln_prior - of_within - of_between
    };
    // The fit only says where to put the grid.
    let tau = fit.hyperparameter("sd(intercept | g)").unwrap();
    let sigma = fit.noise_sd().unwrap();
    let grid =
        |mean: f64, sd: f64| Array1::linspace((mean - 9.0 * sd).max(0.0), mean + 9.0 * sd, 60);
    let top = ln_density(tau.mean(), sigma.mean());
    let mut sums = Array1::<f64>::zeros(5);
    for (k, &own_tau) in grid(tau.mean(), tau.sd()).iter().enumerate() {
        for own_sigma in grid(sigma.mean(), sigma.sd()) {
            let weight =
                (ln_density(own_tau, own_sigma) - top).exp() * if k == 0 { 0.5 } else { 1.0 };
            let powers = [1.0, own_tau, own_tau * own_tau, own_sigma, own_sigma * own_sigma];
            sums.scaled_add(weight, &Array1::from(powers.to_vec()));
        }
    }
    let means = &sums / sums[0];
    let sd = |k: usize| (means[k + 1] - means[k] * means[k]).sqrt();
    [means[1], sd(1), means[3], sd(3)]
}

#[test]
fn the_scales_are_those_of_the_closed_form_on_both_sides_of_each_switch() {
    // Too few groups; enough; effects far above the noise; and so far below it that τ is vague.
    for (groups, sd) in [(30_000, 0.7), (40_000, 0.7), (40_000, 30.0), (40_000, 0.1)] {
        let rows = pairs(groups, sd);
        let fit = regression("y ~ (1 | g)").fit(&rows).unwrap();
        let [tau_mean, tau_sd, sigma_mean, sigma_sd] = moments_by_quadrature(&rows, &fit);
        let tau = fit.hyperparameter("sd(intercept | g)").unwrap();
        let sigma = fit.noise_sd().unwrap();
        for (found, mean, sd) in [(tau, tau_mean, tau_sd), (sigma, sigma_mean, sigma_sd)] {
            assert!((found.mean() - mean).abs() < 0.02 * sd, "{} for {mean}", found.mean());
            close(found.sd(), sd, 0.02);
        }
    }
}

#[test]
fn slopes_agree_with_reml_and_have_the_same_bits_on_any_threads() {
    let mut rng = rng(2);
    let groups = 12_000;
    let intercepts = normals(&mut rng, groups);
    let slopes = 0.3 * &intercepts + 0.5 * normals(&mut rng, groups);
    let x = normals(&mut rng, 5 * groups);
    let mut outcome =
        |i: usize| intercepts[i / 5] + (1.0 + slopes[i / 5]) * x[i] + normal(&mut rng);
    let y: Vec<f64> = (0..x.len()).map(&mut outcome).collect();
    let g = column(x.len(), |i| (i / 5.0).floor());
    let rows = table(&[("y", &y), ("x", &x.to_vec()), ("g", &g)]);

    let fit_on =
        |threads| on_threads(threads, || regression("y ~ x + (x | g)").fit(&rows).unwrap());
    let fit = fit_on(1);
    let summary = fit.summary(0.95).unwrap();
    assert_eq!(summary, fit_on(3).summary(0.95).unwrap());
    #[cfg(feature = "serde")]
    assert_eq!(summary, crate::saved_state::reloaded(&fit)[0].summary(0.95).unwrap());

    // REML eliminates at every point, and with so many groups it is at the posterior's centre.
    let reml = fit.reml().unwrap();
    for (line, (name, estimate)) in summary.hyperparameters.iter().zip(reml.scales()) {
        assert_eq!(&line.name, name);
        assert!((line.median - estimate).abs() < 0.05 * line.sd, "{line:?} for {estimate}");
    }
}
