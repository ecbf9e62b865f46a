//! Forgetting, windows, random walks and autoregressive errors.

use bayeslm::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::ndarray::{Array1, Array2, Axis, arr2, array, s};
use bayeslm::{Error, Likelihood, Posterior, Prior, Statistics, Weights};
use proptest::prelude::*;

use crate::expected::peers::*;
use crate::support::*;

#[test]
fn merging_counts_the_prior_once() {
    let shard = |i| fit(standard_prior(1), unit_noise(), &rows_of(&two_rows(), i..i + 1));
    let mut merged = shard(0);
    merged.merge(shard(1).statistics()).unwrap();
    close(merged.mean().unwrap()[0], 5.0 / 6.0, 1e-14);
}

#[test]
fn forgetting_leaves_the_prior_whole() {
    let forgetful = |mut posterior: Posterior<f64>| {
        posterior.forget(0.5).unwrap();
        assert!(
            posterior.log_evidence().unwrap().abs() < 1e-12 && posterior.mean().unwrap()[0] == 0.0
        );
        posterior.observe(&array![1.0], 1.0).unwrap();
        posterior.forget_by_half_life(3.0, 3.0).unwrap();
        posterior.observe(&array![2.0], 2.0).unwrap();
        assert!(matches!(posterior.log_evidence(), Err(Error::NoEvidence { .. })));
        posterior
    };
    let known =
        forgetful(Posterior::from_prior(standard_prior(1), unit_noise())).coefficient(0).unwrap();
    close(known.mean(), 9.0 / 11.0, 1e-14);
    close(known.variance(), 2.0 / 11.0, 1e-14);
    let conjugate =
        Posterior::from_prior(standard_prior(1).relative_to_noise(), inverse_gamma(1.0, 1.0));
    assert_eq!(forgetful(conjugate).degrees_of_freedom(), Ok(3.5));

    for mut weighted in three_noise_models(1).into_iter().take(2) {
        let forgotten = forgetful(weighted.clone());
        let Data { x, y } = two_rows();
        weighted.absorb_weighted(&x, &y, Weights::Frequency(array![0.5, 1.0].view())).unwrap();
        same_posterior(&forgotten, &weighted, 1e-13);
    }
}

#[test]
fn an_idle_direction_falls_back_to_its_prior() {
    for first in [array![1.0, 0.0], array![0.5, 3.0]] {
        let mut posterior = Posterior::from_prior(standard_prior(2), unit_noise());
        let row = array![1.0, 0.0];
        posterior.observe(&first, 1.0).unwrap();
        for _ in 0..1_000_000 {
            posterior.observe(&row, 2.0).unwrap();
            posterior.forget(0.9).unwrap();
        }
        close(posterior.coefficient(1).unwrap().sd(), 1.0, 1e-14);
        close(posterior.mean().unwrap()[0], 1.8, 1e-13);
    }
}

#[test]
fn a_million_steps_of_forgetting_equal_the_weighted_batch() {
    const STEPS: usize = 1_000_000;
    let Data { mut x, y } = random_data(STEPS, 4, 1);
    // The first row sets the origin, and is mistyped.
    x[[0, 1]] = 1e15;
    let x = x.mapv(|v| v as f32);
    let y = y.mapv(|v| v as f32);
    let factor = 0.9995f32;
    let data = Data { x: x.mapv(f64::from), y: y.mapv(f64::from) };
    let weights = Array1::from_shape_fn(STEPS, |i| f64::from(factor).powi((STEPS - 1 - i) as i32));
    let mut batch = Posterior::from_prior(flat(4), Likelihood::unknown_variance());
    batch.absorb_weighted(&data.x, &data.y, Weights::Frequency(weights.view())).unwrap();

    let mut double =
        Forgetting::new(flat(4), Likelihood::unknown_variance(), f64::from(factor)).unwrap();
    double.absorb(&data.x, &data.y).unwrap();
    let found = double.posterior().unwrap();
    all_close(&found.mean().unwrap(), &batch.mean().unwrap(), 1e-11);
    let degrees_of_freedom = weights.sum() - 4.0 * weights.dot(&weights) / weights.sum();
    close(found.degrees_of_freedom().unwrap(), degrees_of_freedom, 1e-11);
    let ratio = (weights.sum() - 6.0) / (degrees_of_freedom - 2.0);
    same_covariance(&found.covariance().unwrap(), &(batch.covariance().unwrap() * ratio), 1e-11);
    let mut single =
        Forgetting::new(Prior::flat(4).unwrap(), Likelihood::unknown_variance(), factor).unwrap();
    single.absorb(&x, &y).unwrap();
    all_close(
        &single.posterior().unwrap().mean().unwrap().mapv(f64::from),
        &batch.mean().unwrap(),
        1.2e-7,
    );
}

#[test]
fn an_outlier_leaves_with_its_row() {
    let mut model = Rolling::new(flat(2), unit_noise(), 10).unwrap();
    for i in 0..60 {
        let x = f64::from(i % 5);
        model.observe(&array![1.0, if i == 3 { 1e9 } else { x }], 1.0 + 2.0 * x).unwrap();
        if i >= 13 {
            all_close(&model.posterior().unwrap().mean().unwrap(), &[1.0, 2.0], 1e-13);
        }
    }
}

proptest! {
    #![proptest_config(config(24))]
    #[test]
    fn a_window_is_always_a_fresh_fit(
        window in 1..25usize, columns in 1..5usize, model in 0..3usize, seed: u64,
    ) {
        let mut data = random_data(70, columns, seed);
        data.x[[30, 0]] = 0.0;
        let start = &three_noise_models(columns)[model];
        let mut rolling = Rolling::new(start.prior().clone(), start.likelihood(), window).unwrap();
        let mut at_once = rolling.clone();
        for end in 1..=70usize {
            rolling.observe(&data.x.row(end - 1), data.y[end - 1]).unwrap();
            let Data { x, y } = rows_of(&data, end.saturating_sub(window)..end);
            let found = rolling.posterior().unwrap();
            let fresh = start.update(&x, &y).unwrap();
            same_posterior(&found, &fresh, 1e-11);
            prop_assert_eq!(found.statistics().has_intercept(), fresh.statistics().has_intercept());
        }
        at_once.absorb(&data.x, &data.y).unwrap();
        same_posterior(&at_once.posterior().unwrap(), &rolling.posterior().unwrap(), 1e-11);
    }
}

fn walked(
    prior: Prior<f64>,
    likelihood: Likelihood<f64>,
    drift: Drift<f64>,
    Data { x, y }: &Data,
) -> RandomWalk<f64> {
    let mut model = RandomWalk::new(prior, likelihood, drift).unwrap();
    model.absorb(x, y).unwrap();
    model
}

#[test]
fn one_step_of_a_random_walk_gives_the_exact_fractions() {
    let model =
        walked(standard_prior(1), unit_noise(), Drift::from_sd(&array![1.0]).unwrap(), &two_rows());
    let slope = model.posterior().unwrap().coefficient(0).unwrap();
    close(slope.mean(), 13.0 / 14.0, 1e-14);
    close(slope.variance(), 3.0 / 14.0, 1e-14);
}

#[test]
fn the_random_walk_is_the_kalman_filter() {
    let steps =
        arr2(&[[0.02, 0.01, 0.0, 0.0], [0.01, 0.03, 0.0, 0.0], [0.0; 4], [0.0, 0.0, 0.0, 0.005]]);
    let prior = Prior::isotropic_sd(4, 2.0).unwrap();
    let noise = Likelihood::known_sd(0.5).unwrap();
    let model = walked(prior, noise, Drift::from_covariance(&steps).unwrap(), &misspecified_data());
    all_close(&model.posterior().unwrap().mean().unwrap(), &KALMAN_MEAN, 1e-12);
    same_covariance(
        &model.posterior().unwrap().covariance().unwrap(),
        &arr2(&KALMAN_COVARIANCE),
        1e-12,
    );
    close(model.log_evidence().unwrap(), KALMAN_LOG_LIKELIHOOD, 1e-12);
    let summary = model.summary(0.9).unwrap();
    assert_eq!((summary.rows, summary.log_evidence), (60.0, model.log_evidence().ok()));
    assert_eq!(model.posterior().unwrap().log_evidence(), model.log_evidence());
    let ahead = model.predict(&formula_data(63, 4).x.slice(s![60.., ..])).unwrap();
    all_close(&ahead.mean(), &KALMAN_FORECASTS[0], 1e-12);
    all_close(&ahead.observation_variance(), &KALMAN_FORECASTS[1], 1e-12);
}

/// Every step can be made a coefficient of a static regression, whose posterior is then the same.
#[test]
fn a_learned_variance_matches_the_static_model_of_all_the_steps() {
    let Data { x, y } = random_data(12, 2, 1);
    let design = Array2::from_shape_fn((12, 13), |(i, j)| {
        if j < 2 { x[[i, j]] } else { x[[i, 1]] * f64::from(j - 1 <= i) }
    });
    for (sd, noise) in
        [(1.0, inverse_gamma(2.0, 1.0)), (f64::INFINITY, Likelihood::unknown_variance())]
    {
        let sds = Array1::from_shape_fn(13, |j| if j < 2 { sd } else { 0.3 });
        let prior = Prior::from_mean_sd(&Array1::zeros(13), &sds).unwrap().relative_to_noise();
        let expected = fit(prior, noise, &Data { x: design.clone(), y: y.clone() });
        let drift = Drift::from_sd(&array![0.0, 0.3]).unwrap().relative_to_noise();
        let model = walked(
            Prior::isotropic_sd(2, sd).unwrap().relative_to_noise(),
            noise,
            drift,
            &Data { x: x.clone(), y: y.clone() },
        );
        let last_slope =
            expected.contrast(&Array1::from_shape_fn(13, |j| f64::from(j > 0))).unwrap();
        let found = model.posterior().unwrap().coefficient(1).unwrap();
        close(found.quantile(0.01).unwrap(), last_slope.quantile(0.01).unwrap(), 1e-11);
        if sd.is_finite() {
            close(model.log_evidence().unwrap(), expected.log_evidence().unwrap(), 1e-12);
        } else {
            assert!(matches!(model.log_evidence(), Err(Error::NoEvidence { .. })));
        }
    }
}

#[test]
fn a_discounted_variance_follows_the_textbook_recursion() {
    let y =
        normals(&mut rng(1), 40) * Array1::from_shape_fn(40, |i| if i < 20 { 1.0 } else { 5.0 });
    let drift = Drift::from_sd(&array![0.5]).unwrap().relative_to_noise();
    let start =
        RandomWalk::new(standard_prior(1).relative_to_noise(), inverse_gamma(2.0, 1.0), drift)
            .unwrap();
    let mut model = start.with_noise_discount(0.9).unwrap();
    model.absorb(&Array2::ones((40, 1)), &y).unwrap();
    let mut mean = 0.0;
    let mut variance = 0.75;
    let mut squares = 0.0;
    let mut rows = 0.0;
    for y in y {
        let ahead = variance + 0.25;
        let error = y - mean;
        mean += error * ahead / (ahead + 1.0);
        variance = ahead / (ahead + 1.0);
        squares = 0.9 * squares + error * error / (ahead + 1.0);
        rows = 0.9 * rows + 1.0;
    }
    let posterior = model.posterior().unwrap();
    close(posterior.mean().unwrap()[0], mean, 1e-12);
    close(posterior.noise_variance().unwrap().mean(), (2.0 + squares) / (2.0 + rows), 1e-12);
}

#[test]
fn the_drift_with_the_highest_evidence_is_found() {
    let x = random_data(300, 2, 1).x;
    let mut rng = rng(2);
    let mut slope = 0.0;
    let y = x.column(1).mapv(|x| {
        slope += 0.2 * normal(&mut rng);
        x * slope + normal(&mut rng)
    });
    let drift = |sd: f64| Drift::from_sd(&array![0.0, sd]).unwrap();
    let start = RandomWalk::new(standard_prior(2), unit_noise(), drift(1e-6)).unwrap();
    let chosen = start.with_drift_by_evidence(&x, &y).unwrap().drift().sd()[1];
    close(chosen, 0.2, 0.3);
    let evidence = |sd| {
        walked(standard_prior(2), unit_noise(), drift(sd), &Data { x: x.clone(), y: y.clone() })
            .log_evidence()
            .unwrap()
    };
    assert!(evidence(chosen) > evidence(chosen * 1.001).max(evidence(chosen / 1.001)));
}

#[test]
fn a_random_walk_refuses_what_it_cannot_do_exactly() {
    let drift = Drift::from_sd(&array![1.0]).unwrap();
    let unknown = Likelihood::unknown_variance();
    assert!(
        message(RandomWalk::new(flat(1), unknown, drift.clone())).contains("relative_to_noise")
    );
    assert!(
        RandomWalk::new(standard_prior(1), unknown, drift.clone().relative_to_noise()).is_err()
    );
    assert!(matches!(
        RandomWalk::new(flat(2), unit_noise(), drift.clone()),
        Err(Error::Shape { .. })
    ));
    let mut model = RandomWalk::new(flat(1), unit_noise(), drift).unwrap();
    assert!(model.absorb(&array![[1.0], [f64::NAN]], &array![1.0, 1.0]).is_err());
    assert!(matches!(model.posterior(), Err(Error::Unidentified { .. })));
}

#[test]
fn two_rows_with_ar1_errors_give_the_exact_fractions() {
    let mut model = Ar1::new(standard_prior(1), unit_noise(), 0.5).unwrap();
    model.absorb(&two_rows().x, &two_rows().y).unwrap();
    let posterior = model.posterior().unwrap();
    close(posterior.mean().unwrap()[0], 0.75, 1e-14);
    close(posterior.covariance().unwrap()[[0, 0]], 0.25, 1e-14);
    close(posterior.log_evidence().unwrap(), -3.0498652832, 2e-11);
}

#[test]
fn ar1_errors_match_dense_gls_across_batches() {
    let Data { x, y } = random_data(23, 3, 1);
    for rho in [-0.8f64, 0.0, 0.95] {
        let errors = Array2::from_shape_fn((23, 23), |(i, j)| {
            rho.powi(i.abs_diff(j) as i32) / (1.0 - rho * rho)
        });
        let past_x = x.slice(s![..20, ..]);
        let past_y = y.slice(s![..20]);
        let whole = x.dot(&x.t()) + &errors;
        let weights = inverse(&errors.slice(s![..20, ..20]).to_owned());
        let covariance = inverse(&(past_x.t().dot(&weights).dot(&past_x) + Array2::<f64>::eye(3)));

        let mut model = Ar1::new(standard_prior(3), unit_noise(), rho).unwrap();
        close(model.predict(&x).unwrap().observation_variance()[4], whole[[4, 4]], 1e-12);
        model.observe(&x.row(0), y[0]).unwrap();
        for rows in [1..8, 8..8, 8..20] {
            model.absorb(&x.slice(s![rows.clone(), ..]), &y.slice(s![rows])).unwrap();
        }
        let posterior = model.posterior().unwrap();
        let past = whole.slice(s![..20, ..20]).to_owned();
        assert!(posterior.statistics().has_intercept());
        all_close(&posterior.covariance().unwrap(), &covariance, 1e-11);
        all_close(
            &posterior.mean().unwrap(),
            &covariance.dot(&past_x.t().dot(&weights).dot(&past_y)),
            1e-11,
        );
        close(
            posterior.log_evidence().unwrap(),
            ln_normal_density(&past_y.to_owned(), &past),
            1e-11,
        );

        let gain = whole.slice(s![20.., ..20]).dot(&inverse(&past));
        let ahead = model.predict(&x.slice(s![20.., ..])).unwrap();
        all_close(&ahead.mean(), &gain.dot(&past_y), 1e-11);
        let remaining = &whole.slice(s![20.., 20..]) - &gain.dot(&whole.slice(s![..20, 20..]));
        all_close(&ahead.observation_variance(), remaining.diag(), 1e-11);
    }
}

#[test]
fn the_rho_with_the_highest_evidence_is_found() {
    let x = random_data(20_000, 2, 1).x;
    let mut rng = rng(2);
    let mut error = 0.0;
    let y = x.column(1).mapv(|x| {
        error = 0.7 * error + normal(&mut rng);
        2.0 * x + error
    });
    let rho =
        Ar1::with_rho_by_evidence(flat(2), Likelihood::unknown_variance(), &x, &y).unwrap().rho();
    close(rho, 0.7, 0.02);
    let rho = Ar1::with_rho_by_evidence(standard_prior(2), unit_noise(), &x, &y).unwrap().rho();
    let evidence = |rho| {
        let mut model = Ar1::new(standard_prior(2), unit_noise(), rho).unwrap();
        model.absorb(&x, &y).unwrap();
        model.posterior().unwrap().log_evidence().unwrap()
    };
    assert!(evidence(rho) > evidence(rho + 1e-4).max(evidence(rho - 1e-4)));
    assert_eq!(
        message(Ar1::new(flat(1), unit_noise(), 1.0)),
        "rho is 1.0; it must be strictly between -1 and 1"
    );
}

#[test]
fn an_uncertain_input_has_exact_moments_and_skewed_draws() {
    let at = fit(standard_prior(1), unit_noise(), &two_rows())
        .predict_uncertain(&array![3.0], &array![[1.0]])
        .unwrap();
    all_close(
        &[at.mean(), at.latent_variance(), at.observation_variance()],
        &[2.5, 85.0 / 36.0, 121.0 / 36.0],
        1e-14,
    );
    // The third central moment of a product of independent normals is 6·μ₁μ₂σ₁²σ₂².
    close(
        (at.sample_latent(&mut rng(1), 200_000).unwrap() - 2.5).powi(3).mean().unwrap(),
        2.5,
        0.05,
    );

    let mean = array![1.0, 2.0, -1.0];
    let covariance = array![[0.0, 0.0, 0.0], [0.0, 1.0, 0.5], [0.0, 0.5, 2.0]];
    for start in three_noise_models(3) {
        let mut posterior = start;
        posterior
            .merge(
                &Statistics::from_rows(&random_data(12, 3, 1).x, &random_data(12, 3, 1).y).unwrap(),
            )
            .unwrap();
        let m = posterior.mean().unwrap();
        let v = posterior.covariance().unwrap();
        let at = posterior.predict_uncertain(&mean, &covariance).unwrap();
        close(
            at.latent_variance(),
            mean.dot(&v.dot(&mean)) + m.dot(&covariance.dot(&m)) + (&v * &covariance).sum(),
            1e-12,
        );
        let draws = at.sample_observation(&mut rng(1), 50_000).unwrap().insert_axis(Axis(1));
        close(sample_covariance(&draws)[[0, 0]], at.observation_variance(), 0.03);
    }
}
