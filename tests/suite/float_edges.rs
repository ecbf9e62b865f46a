//! Rank at the precision of the input, the ends of the floats, and moments that do not exist.

use bayeslm::mcmc::{Diagnostics, Sampler};
use bayeslm::ndarray::{Array1, Array2, Axis, array};
use bayeslm::shrinkage::{Group, hierarchical, horseshoe};
use bayeslm::{Error, Likelihood, Posterior, Prior, Real, Scaling, Statistics, features};

use crate::support::*;

#[test]
fn columns_that_are_collinear_in_f32_are_collinear() {
    let shares = array![0.1f32, 0.2, 0.3, 0.4, 0.6];
    let y = array![1.0f32, 3.0, 2.0, 5.0, 4.0];
    let celsius = array![11.3f32, 17.9, 21.4, 8.2, 25.7];
    for (first, second) in [(&shares, 1.0 - &shares), (&celsius, &celsius * 1.8 + 32.0)] {
        let x = features::with_intercept(&bayeslm::ndarray::stack![Axis(1), *first, second]);
        let error = Statistics::from_rows(&x, &y).unwrap().ols().unwrap_err();
        assert!(matches!(error, Error::Unidentified { columns, .. } if columns == [0, 1, 2]));
    }
    let years =
        features::polynomial(&array![2001.0f32, 2002.0, 2003.0, 2004.0, 2005.0], 1).unwrap();
    close(Statistics::from_rows(&years, &y).unwrap().ols().unwrap().coefficients()[1], 0.8, 1e-12);
}

fn flat_directions<F: Real + bayeslm::ndarray::LinalgScalar>(
    size: usize,
    order: usize,
    unit: f64,
) -> [bayeslm::Result<usize>; 2] {
    let root = (Array2::<f64>::eye(size).diff(order, Axis(0)) * unit).mapv(|v| F::from(v).unwrap());
    let mean = Array1::zeros(size);
    [Prior::from_mean_precision(&mean, &root.t().dot(&root)), Prior::from_mean_root(&mean, &root)]
        .map(|prior| Ok(prior?.flat_directions()))
}

#[test]
fn a_difference_penalty_is_flat_in_its_polynomials_alone() {
    for size in [50, 100, 365] {
        assert_eq!(flat_directions::<f32>(size, 2, 1.0), [Ok(2), Ok(2)]);
    }
    for ([squared, direct], expected) in [
        (flat_directions::<f64>(500, 3, 1.0), 3),
        (flat_directions::<f64>(200, 4, 1.0), 4),
        (flat_directions::<f32>(365, 2, 0.1), 2),
    ] {
        assert_eq!(direct, Ok(expected));
        assert!(squared == Ok(expected) || message(squared).contains("Prior::from_mean_root"));
    }
}

#[test]
fn what_f32_cannot_hold_is_an_error() {
    let posterior =
        Posterior::from_prior(Prior::flat(1).unwrap(), Likelihood::known_sd(1.0f32).unwrap())
            .update(&array![[1e-30], [2e-30]], &array![1e30, 2e30])
            .unwrap();
    for error in [
        message(posterior.mean()),
        message(posterior.coefficient(0)),
        message(posterior.ols()),
        message(posterior.predict(&array![[1.0]])),
        message(posterior.predict_row(&array![1.0])),
        message(posterior.sample(&mut rng(1), 1)),
    ] {
        assert!(error.contains("outside the floating-point range"), "{error}");
    }
}

#[test]
fn rows_forgotten_to_nothing_leave_infinite_intervals() {
    let mut posterior =
        fit(standard_prior(2).relative_to_noise(), Likelihood::unknown_variance(), &five_rows());
    for step in 1..=10_000 {
        posterior.forget(0.7).unwrap();
        if [30, 100, 1000, 2200, 10_000].contains(&step) {
            let summary = posterior.summary(0.95).unwrap();
            assert_eq!(summary.coefficients[1].interval, (f64::NEG_INFINITY, f64::INFINITY));
            assert!(
                summary.noise_sd.interval.1.is_infinite() && !summary.to_string().contains("NaN")
            );
        }
    }
}

#[test]
fn a_sampler_reports_no_moment_that_does_not_exist() {
    let statistics = summarize(&random_data(30, 5, 1));
    let run = Sampler::seeded(1).draws(200);
    // With a flat mean, m columns leave τ the moments below order m.
    for (columns, finite) in [(1, [false, false]), (2, [true, false]), (3, [true, true])] {
        let posterior =
            hierarchical(&statistics, unit_noise(), &[Group::new("g", 1..=columns)], &run).unwrap();
        let sd = posterior.hyperparameter("g sd").unwrap();
        assert_eq!([sd.mean().is_finite(), sd.sd().is_finite()], finite);
        assert_eq!(posterior.hyperparameter("g mean").unwrap().sd().is_finite(), finite[1]);
        assert!(sd.median().is_finite() && posterior.coefficient(1).unwrap().sd().is_finite());
    }
    // Beside an intercept, two groups' own effects are as unsure as τ, and their fits are not.
    let x = Array2::from_shape_fn((30, 3), |(i, j)| f64::from(j == 0 || j == 1 + i % 2));
    let two = summarize(&Data { x: x.clone(), y: random_data(30, 2, 1).y });
    let posterior = hierarchical(&two, unit_noise(), &[Group::new("g", 1..3)], &run).unwrap();
    assert!(posterior.coefficient(0).unwrap().sd().is_infinite());
    assert!(posterior.predict(&x).unwrap().latent_variance()[0].is_finite());

    let three_rows = summarize(&rows_of(&five_rows(), 0..3));
    let posterior =
        horseshoe(&three_rows, Likelihood::unknown_variance(), 1.0, Scaling::AsGiven, &run)
            .unwrap();
    assert!(
        posterior.noise_sd().sd().is_infinite() && posterior.covariance()[[1, 1]].is_infinite()
    );
}

/// Each y is N(μ, σ² + τ²), so the posterior of σ is a double integral.
#[test]
fn groups_of_one_row_are_proper_under_a_prior_flat_on_sigma() {
    let y = array![1.0, 3.0, 2.0, 5.0, 4.0, 8.0];
    let statistics = summarize(&Data { x: Array2::eye(6), y: y.clone() });
    let groups = [Group::new("g", 0..6).with_sd_scale(2.0).unwrap()];
    let posterior =
        hierarchical(&statistics, inverse_gamma(-0.5, 0.0), &groups, &Sampler::seeded(1)).unwrap();
    let grid = || (-400..200).map(|k| ((f64::from(k) + 0.5) / 30.0).exp());
    let density = |sigma: f64, tau: f64| {
        let variance = sigma * sigma + tau * tau;
        sigma * tau / (4.0 + tau * tau) * variance.powf(-2.5) * (-3.0 * y.var(0.0) / variance).exp()
    };
    let mass = |limit: f64| {
        grid().filter(|&s| s < limit).flat_map(|s| grid().map(move |t| density(s, t))).sum::<f64>()
    };
    assert!((posterior.noise_sd().cdf(1.0) - mass(1.0) / mass(1e9)).abs() < 0.03);
    let improper =
        hierarchical(&statistics, Likelihood::unknown_variance(), &groups, &Sampler::seeded(1));
    assert!(matches!(improper, Err(Error::PerfectFit)));
}

#[test]
fn identical_draws_have_not_mixed_and_a_known_noise_is_no_parameter() {
    assert!(!Diagnostics::from_draws(&Array2::ones((4, 1000))).unwrap().has_mixed());
    let posterior = horseshoe(
        &summarize(&five_rows()),
        unit_noise(),
        1.0,
        Scaling::AsGiven,
        &Sampler::seeded(1),
    )
    .unwrap();
    assert!(posterior.has_mixed() && posterior.diagnostics().unwrap().len() == 3);
    let summary = posterior.summary(0.9).unwrap();
    assert!(
        summary.noise_sd.diagnostics.is_none() && summary.hyperparameters[0].diagnostics.is_some()
    );
}
