//! Periods with no outcome, weights through time, and advice that can work.

use bayeslm::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::evaluate::walk_forward;
use bayeslm::ndarray::{Array1, Array2, Axis, array};
use bayeslm::{Fitted, Likelihood, Posterior, Prior, Weights};

use crate::support::*;

fn level(noise: Likelihood<f64>) -> RandomWalk<f64> {
    let drift = Drift::from_sd(&array![0.5]).unwrap().relative_to_noise();
    RandomWalk::new(Prior::isotropic_sd(1, 10.0).unwrap().relative_to_noise(), noise, drift)
        .unwrap()
}

#[test]
fn a_level_drifts_through_missing_periods() {
    let nan = f64::NAN;
    let mut model = level(unit_noise());
    let y = array![1.0, 1.2, 0.9, nan, nan, nan, nan, nan, 4.0];
    for &y in &y {
        if y.is_nan() { model.skip() } else { model.observe(&array![1.0], y) }.unwrap();
    }
    let now = model.coefficient(0).unwrap();
    rounds_to(now.mean(), "2.9864");
    rounds_to(now.sd(), "0.8127");
    rounds_to(model.log_evidence().unwrap(), "-8.7613");

    let x = y.mapv(|y| y * 0.0 + 1.0).insert_axis(Axis(1));
    let walk = walk_forward(&level(unit_noise()), &x, &y, 1, 0).unwrap();
    assert_eq!(walk.scored_rows(), [0, 1, 2, 8]);
    rounds_to(walk.log_scores().sum(), "-8.7613");
}

/// 0, 0.5, 1, 1.5, 2, 0, …: every fifth period is missing.
fn weights(rows: usize) -> Array1<f64> {
    Array1::from_shape_fn(rows, |i| (i % 5) as f64 / 2.0)
}

#[test]
fn forgetting_and_windows_count_periods_and_take_weights() {
    let Data { x, y } = random_data(33, 3, 1);
    let weights = weights(33);
    let batch = |kept: &dyn Fn(usize) -> f64, noise| {
        let mut posterior = Posterior::from_prior(flat(3), noise);
        let weights = Array1::from_shape_fn(33, |i| weights[i] * kept(32 - i));
        posterior.absorb_weighted(&x, &y, Weights::Precision(weights.view())).unwrap();
        posterior
    };
    let mut fading = Forgetting::new(flat(3), unit_noise(), 0.9).unwrap();
    fading.absorb_weighted(&x, &y, Weights::Precision(weights.view())).unwrap();
    fading.skip().unwrap();
    same_posterior(
        &fading.posterior().unwrap(),
        &batch(&|age| 0.9f64.powi(age as i32 + 1), unit_noise()),
        1e-12,
    );

    let mut window = Rolling::new(flat(3), inverse_gamma(2.0, 1.0), 12).unwrap();
    for (i, row) in x.rows().into_iter().enumerate() {
        window.observe_weighted(&row, y[i], weights[i]).unwrap();
    }
    window.skip().unwrap();
    same_posterior(
        &window.posterior().unwrap(),
        &batch(&|age| f64::from(age < 11), inverse_gamma(2.0, 1.0)),
        1e-12,
    );
}

/// A coefficient for each step makes a static regression with the same posterior and evidence.
#[test]
fn a_weighted_random_walk_is_the_static_model_of_its_steps() {
    let y = normals(&mut rng(1), 12);
    let weights = weights(12);
    let steps = Array2::from_shape_fn((12, 12), |(i, j)| f64::from(j <= i));
    let sds = Array1::from_shape_fn(12, |j| if j == 0 { 10.0 } else { 0.5 });
    let prior = Prior::from_mean_sd(&Array1::zeros(12), &sds).unwrap().relative_to_noise();
    for weights in [Weights::Precision(weights.view()), Weights::Frequency(weights.view())] {
        for noise in [Likelihood::known_sd(2.0).unwrap(), inverse_gamma(2.0, 1.0)] {
            let mut found = level(noise);
            let mut expected = Posterior::from_prior(prior.clone(), noise);
            found.absorb_weighted(&Array2::ones((12, 1)), &y, weights).unwrap();
            expected.absorb_weighted(&steps, &y, weights).unwrap();
            let last = expected.contrast(&Array1::ones(12)).unwrap();
            close(
                found.coefficient(0).unwrap().quantile(0.05).unwrap(),
                last.quantile(0.05).unwrap(),
                1e-11,
            );
            close(found.log_evidence().unwrap(), expected.log_evidence().unwrap(), 1e-12);
        }
    }
}

#[test]
fn ar1_errors_with_gaps_match_dense_gls() {
    for (rows, rho) in [(23, -0.7f64), (300, 0.9)] {
        let Data { x, y } = random_data(rows, 2, 1);
        let kept: Vec<usize> = (0..rows).filter(|i| i % 5 > 1).collect();
        let errors = Array2::from_shape_fn((kept.len(), kept.len()), |(i, j)| {
            rho.powi(kept[i].abs_diff(kept[j]) as i32) / (1.0 - rho * rho) / 4.0
        });
        let seen_x = x.select(Axis(0), &kept);
        let seen_y = y.select(Axis(0), &kept);
        let mut model = Ar1::new(standard_prior(2), unit_noise(), rho).unwrap();
        let weights = Array1::from_shape_fn(rows, |i| 4.0 * f64::from(i % 5 > 1));
        model.absorb_weighted(&x, &y, Weights::Precision(weights.view())).unwrap();
        let precision = seen_x.t().dot(&inverse(&errors)).dot(&seen_x) + Array2::<f64>::eye(2);
        same_covariance(&model.covariance().unwrap(), &inverse(&precision), 1e-10);
        close(
            model.log_evidence().unwrap(),
            ln_normal_density(&seen_y, &(seen_x.dot(&seen_x.t()) + errors)),
            1e-10,
        );
        assert!(
            message(model.absorb_weighted(&x, &y, Weights::Frequency(weights.view())))
                .contains("0 or 1")
        );
    }
}

#[test]
fn a_new_row_of_an_ar1_model_has_the_stationary_error() {
    let Data { x, y } = random_data(200, 2, 1);
    let mut model = Ar1::new(flat(2), unit_noise(), 0.9).unwrap();
    model.absorb(&x, &y).unwrap();
    let at = model.posterior().unwrap().predict(&x).unwrap();
    rounds_to((at.observation_variance()[0] - at.latent_variance()[0]).sqrt(), "2.29");
    close(at.observation(0).unwrap().variance(), at.observation_variance()[0], 1e-13);
    assert!(message(model.posterior().unwrap().leave_one_out(&x, &y)).contains("walk_forward"));
}

#[test]
fn errors_give_advice_that_can_work() {
    let Data { x, y } = random_data(200, 6, 1);
    let unknown = Likelihood::unknown_variance();
    let cold = message(Posterior::from_prior(standard_prior(6), unknown).sample(&mut rng(1), 1));
    let mut fading = Forgetting::with_half_life(flat(6), unknown, 1.0).unwrap();
    fading.absorb(&x, &y).unwrap();
    let mut window = Rolling::new(flat(6), unknown, 6).unwrap();
    window.absorb(&x, &y).unwrap();
    for (error, advice) in [
        (cold, "inverse_gamma"),
        (message(fading.predict(&x)), "longer half-life"),
        (message(window.predict(&x)), "longer window"),
    ] {
        assert!(error.contains(advice) && !error.contains("add rows"), "{error}");
    }
}
