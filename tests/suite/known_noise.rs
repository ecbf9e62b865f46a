//! Known noise, against values derived by hand and against the dense textbook formulas.

use bayeslm::ndarray::{Array1, Array2, Axis, array};
use bayeslm::{Error, Likelihood, Posterior, Prior};

use crate::support::*;

#[test]
fn two_rows_give_the_exact_fractions() {
    for posterior in both_ways(standard_prior(1), unit_noise(), &two_rows()) {
        close(posterior.mean().unwrap()[0], 5.0 / 6.0, 1e-14);
        close(posterior.covariance().unwrap()[[0, 0]], 1.0 / 6.0, 1e-14);
        close(posterior.precision().unwrap()[[0, 0]], 6.0, 1e-14);
        close(posterior.log_evidence().unwrap(), -3.1504234677, 2e-11);

        let at = posterior.predict(&array![[3.0], [0.0]]).unwrap();
        all_close(&at.mean(), &[2.5, 0.0], 1e-14);
        all_close(&at.latent_variance(), &[1.5, 0.0], 1e-14);
        all_close(&at.observation_variance(), &[2.5, 1.0], 1e-14);
        assert_eq!(at.latent_variance()[1], 0.0);
        assert_eq!(at.latent(1).unwrap().interval(0.95).unwrap(), (0.0, 0.0));
        close(at.observation_intervals(0.95).unwrap()[1].1, 1.959963984540054, 1e-14);
    }
}

#[test]
fn a_precision_is_not_a_variance() {
    let prior = Prior::from_mean_precision(&array![0.0], &array![[4.0]]).unwrap();
    for posterior in both_ways(prior, unit_noise(), &two_rows()) {
        close(posterior.mean().unwrap()[0], 5.0 / 9.0, 1e-14);
    }
}

#[test]
fn a_refused_row_leaves_no_trace() {
    let mut posterior = Posterior::from_prior(standard_prior(1), unit_noise());
    posterior.observe(&array![1.0], 1.0).unwrap();
    let refusal = message(posterior.observe(&array![f64::NAN], 1.0));
    assert_eq!(refusal, "row[0] is NaN; every entry must be finite");
    posterior.observe(&array![2.0], 2.0).unwrap();
    close(posterior.mean().unwrap()[0], 5.0 / 6.0, 1e-14);
}

#[test]
fn a_repeated_column_needs_a_proper_prior() {
    let data = Data { x: array![[1.0, 1.0], [2.0, 2.0]], y: array![1.0, 2.0] };
    for posterior in both_ways(standard_prior(2), unit_noise(), &data) {
        all_close(&posterior.mean().unwrap(), &[5.0 / 11.0; 2], 1e-14);
        let evidence = ln_normal_density(&data.y, &array![[3.0, 4.0], [4.0, 9.0]]);
        close(posterior.log_evidence().unwrap(), evidence, 1e-14);
        let error = posterior.with_prior(flat(2)).unwrap().mean().unwrap_err();
        assert!(matches!(error, Error::Unidentified { columns, .. } if columns == [0, 1]));
    }
}

#[test]
fn no_rows_give_the_prior() {
    let mean = array![1.0, -2.0];
    let covariance = array![[2.0, 0.5], [0.5, 1.0]];
    let start = Posterior::from_prior(
        Prior::from_mean_covariance(&mean, &covariance).unwrap(),
        unit_noise(),
    );
    for posterior in [start.update(&Array2::zeros((0, 2)), &Array1::zeros(0)).unwrap(), start] {
        all_close(&posterior.mean().unwrap(), &mean, 1e-14);
        all_close(&posterior.covariance().unwrap(), &covariance, 1e-14);
        close(posterior.prior().coefficient(0).unwrap().variance(), 2.0, 1e-14);
        assert!(posterior.log_evidence().unwrap().abs() < 1e-14);
        assert!(posterior.effective_parameters().unwrap() < 1e-14);
        assert_eq!(posterior.predict(&Array2::zeros((0, 2))).unwrap().rows(), 0);
    }
}

#[test]
fn one_row_informs_only_its_own_direction() {
    for posterior in both_ways(
        standard_prior(3),
        unit_noise(),
        &Data { x: array![[1.0, 1.0, 0.0]], y: array![2.0] },
    ) {
        all_close(&(posterior.mean().unwrap() * 3.0), &[2.0, 2.0, 0.0], 1e-14);
        let expected = array![[2.0, -1.0, 0.0], [-1.0, 2.0, 0.0], [0.0, 0.0, 3.0]];
        all_close(&(posterior.covariance().unwrap() * 3.0), &expected, 1e-14);
    }
}

#[test]
fn predictions_do_not_depend_on_the_origin() {
    for offset in [0.0, 1000.0, 1.7e12] {
        let data = Data { x: line(1.0 + offset, 5), y: five_rows().y };
        for posterior in both_ways(flat(2), Likelihood::known_variance(1.2).unwrap(), &data) {
            let at = posterior.predict(&array![[1.0, 3.0 + offset]]).unwrap();
            close(at.latent_variance()[0], 0.24, 1e-14);
            close(at.mean()[0], 3.0, 1e-14);
        }
    }
}

#[test]
fn answers_follow_the_units() {
    for (scale, copies) in [1e6, 1e-6, 1e160, 1e-160].into_iter().flat_map(|s| [(s, 1), (s, 400)]) {
        let repeated: Vec<usize> = (0..5 * copies).map(|i| i % 5).collect();
        let Data { x, y } = five_rows();
        let data = Data {
            x: x.select(Axis(0), &repeated) * array![1.0, scale],
            y: y.select(Axis(0), &repeated),
        };
        let noise = Likelihood::known_variance(1.2 * copies as f64).unwrap();
        for posterior in both_ways(flat(2), noise, &data) {
            let slope = posterior.coefficient(1).unwrap();
            close(slope.mean() * scale, 0.8, 1e-13);
            close(slope.sd() * scale, 0.12f64.sqrt(), 1e-13);
            close(posterior.coefficient(0).unwrap().mean(), 0.6, 1e-13);
            close(
                posterior.predict(&array![[1.0, 3.0 * scale]]).unwrap().latent_variance()[0],
                0.24,
                1e-13,
            );
            assert!(!posterior.covariance().unwrap().iter().any(|entry| entry.is_nan()));
        }
    }
}

/// With s = (−1)ⁱ over 100 rows, Σ(i − ī)s = −50 and Σ(i − ī)² = 83325.
#[test]
fn large_offsets_cost_no_digits() {
    let y: Array1<f64> =
        (0..100).map(|i| 3.0 + 0.5 * f64::from(i) + 0.1 * (-1f64).powi(i)).collect();
    for first in [1.7e9, 1.7e12] {
        for posterior in
            both_ways(flat(2), unit_noise(), &Data { x: line(first, 100), y: y.clone() })
        {
            close(posterior.mean().unwrap()[1], 0.5 - 5.0 / 83325.0, 1e-14);
        }
    }
    // Adding 1e9 rounds each y by up to 6e-8.
    for posterior in both_ways(flat(2), unit_noise(), &Data { x: line(0.0, 100), y: y + 1e9 }) {
        close(posterior.ols().unwrap().residual_sum_of_squares(), 1.0 - 25.0 / 83325.0, 1e-6);
    }
}

#[test]
fn a_prior_that_outweighs_the_data_keeps_its_digits() {
    let Data { x, y } = five_rows();
    let data = Data { x, y: y * 1e20 };
    for posterior in both_ways(standard_prior(2), Likelihood::known_sd(1e20).unwrap(), &data) {
        // The mean is Xᵀy/σ² to first order.
        all_close(&posterior.mean().unwrap(), &[15e-20, 53e-20], 1e-13);
    }
}

#[test]
fn a_coefficient_need_not_lie_between_its_prior_mean_and_ols() {
    let data = Data { x: array![[1.0, 1.0], [1.0, 0.0]], y: array![1.0, 1.0] };
    let posterior = fit(standard_prior(2), unit_noise(), &data);
    all_close(&posterior.mean().unwrap(), &[0.6, 0.2], 1e-14);
    let ols = posterior.ols().unwrap();
    all_close(&ols.coefficients(), &[1.0, 0.0], 1e-14);
    assert_eq!(ols.residual_sd(), f64::INFINITY);
    assert_eq!(ols.confidence_interval(0, 0.95).unwrap(), (f64::NEG_INFINITY, f64::INFINITY));
}

#[test]
fn ols_has_classical_errors_and_intervals() {
    let ols = fit(standard_prior(2), unit_noise(), &five_rows()).ols().unwrap();
    all_close(&ols.standard_errors(), &[1.32f64.sqrt(), 0.12f64.sqrt()], 1e-14);
    close(ols.residual_sd(), 1.2f64.sqrt(), 1e-14);
    close(ols.r_squared(), 0.64, 1e-14);
    assert_eq!(ols.degrees_of_freedom(), 3.0);
    // t(3) has the 97.5% point 3.18244630528371.
    close(
        ols.confidence_interval(1, 0.95).unwrap().1,
        0.8 + 3.18244630528371 * 0.12f64.sqrt(),
        1e-13,
    );
}

#[test]
fn a_full_prior_matches_the_dense_formulas() {
    let mean = array![1.0, -2.0, 0.5];
    let covariance = array![[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 0.7]];
    let Data { x, y } = random_data(12, 3, 1);
    let prior_precision = inverse(&covariance);
    let precision = &prior_precision + x.t().dot(&x) / 4.0;
    let variance = inverse(&precision);
    let expected_mean = variance.dot(&(prior_precision.dot(&mean) + x.t().dot(&y) / 4.0));
    let evidence = ln_normal_density(
        &(&y - x.dot(&mean)),
        &(x.dot(&covariance).dot(&x.t()) + Array2::<f64>::eye(12) * 4.0),
    );
    let weight = variance.dot(&x.t().dot(&x)) / 4.0;

    for prior in [
        Prior::from_mean_covariance(&mean, &covariance).unwrap(),
        Prior::from_mean_precision(&mean, &prior_precision).unwrap(),
        Prior::from_mean_covariance(&mean, &(&covariance / 4.0)).unwrap().relative_to_noise(),
    ] {
        let posterior =
            fit(prior, Likelihood::known_sd(2.0).unwrap(), &Data { x: x.clone(), y: y.clone() });
        all_close(&posterior.mean().unwrap(), &expected_mean, 1e-13);
        all_close(&posterior.covariance().unwrap(), &variance, 1e-13);
        all_close(&posterior.precision().unwrap(), &precision, 1e-13);
        all_close(&posterior.data_weight().unwrap(), &weight, 1e-13);
        all_close(&posterior.prior_weight().unwrap(), &variance.dot(&prior_precision), 1e-13);
        close(posterior.effective_parameters().unwrap(), weight.diag().sum(), 1e-13);
        close(posterior.log_evidence().unwrap(), evidence, 1e-13);

        let c = array![0.5, 1.0, -1.0];
        close(posterior.contrast(&c).unwrap().mean(), c.dot(&expected_mean), 1e-13);
        close(posterior.contrast(&c).unwrap().variance(), c.dot(&variance.dot(&c)), 1e-13);
        let joint = posterior.predict_joint(&x).unwrap();
        same_covariance(&joint.latent_covariance().unwrap(), &x.dot(&variance).dot(&x.t()), 1e-13);
    }
}

#[test]
fn a_singular_precision_is_flat_along_its_null_space() {
    // The prior speaks only of β₁ − β₂.
    let precision = array![[0.0, 0.0, 0.0], [0.0, 2.0, -2.0], [0.0, -2.0, 2.0]];
    let prior = Prior::from_mean_precision(&array![0.0, 1.0, 0.0], &precision).unwrap();
    assert_eq!(prior.flat_directions(), 2);
    assert!(prior.coefficient(1).is_err());

    // Repeating a column leaves only β₁ − β₂ open, which the prior closes.
    let Data { x, y } = five_rows();
    let posterior =
        fit(prior.clone(), unit_noise(), &Data { x: x.select(Axis(1), &[0, 1, 1]), y: y.clone() });
    all_close(&posterior.mean().unwrap(), &[0.6, 0.9, -0.1], 1e-13);
    assert!(matches!(posterior.log_evidence(), Err(Error::NoEvidence { .. })));

    let opposed = x.select(Axis(1), &[0, 1, 1]) * array![1.0, 1.0, -1.0];
    let error = fit(prior, unit_noise(), &Data { x: opposed, y }).mean().unwrap_err();
    assert!(matches!(error, Error::Unidentified { columns, .. } if columns == [1, 2]));
}

#[test]
fn a_dummy_trap_is_named_at_any_size() {
    let prior = Prior::named(["intercept", "age", "male", "female"]).unwrap();
    for rows in [10, 100_000] {
        let Data { mut x, y } = random_data(rows, 4, 2);
        for (i, mut row) in x.rows_mut().into_iter().enumerate() {
            row[2] = f64::from(i % 3 == 0);
            row[3] = f64::from(i % 3 != 0);
        }
        for posterior in both_ways(prior.clone(), unit_noise(), &Data { x, y }) {
            assert_eq!(
                message(posterior.mean()),
                r#""intercept", "male" and "female" are collinear in the rows so far; add rows, drop one or give one a proper prior"#
            );
            let mended =
                posterior.with_prior(prior.clone().with_mean_sd("male", 0.25, 2.0).unwrap());
            close(mended.unwrap().coefficient(2).unwrap().sd(), 2.0, 1e-12);
        }
    }
}

#[test]
fn a_flat_prior_answers_once_it_is_identified() {
    let mut posterior = Posterior::from_prior(flat(2), unit_noise());
    posterior.observe(&array![1.0, 0.0], 1.0).unwrap();
    assert_eq!(
        message(posterior.mean()),
        "column 1 is not identified by the rows so far; add rows, drop it or give it a proper prior"
    );
    posterior.observe(&array![1.0, 2.0], 5.0).unwrap();
    all_close(&posterior.mean().unwrap(), &[1.0, 2.0], 1e-14);
}

#[test]
fn draws_have_the_stated_moments_under_every_noise_model() {
    let Data { x, y } = random_data(12, 3, 3);
    for start in three_noise_models(3) {
        let posterior = start.update(&x, &y).unwrap();
        let draws = posterior.sample(&mut rng(1), 40_000).unwrap();
        all_close(&draws.mean_axis(Axis(0)).unwrap(), &posterior.mean().unwrap(), 0.02);
        same_covariance(&sample_covariance(&draws), &posterior.covariance().unwrap(), 0.03);

        let joint = posterior.predict_joint(&array![[1.0, 0.0, 3.0], [0.0, 1.0, 2.0]]).unwrap();
        let latent = joint.sample_latent(&mut rng(2), 40_000).unwrap();
        let observed = joint.sample_observation(&mut rng(3), 40_000).unwrap();
        all_close(&latent.mean_axis(Axis(0)).unwrap(), &joint.mean(), 0.02);
        same_covariance(&sample_covariance(&latent), &joint.latent_covariance().unwrap(), 0.03);
        same_covariance(
            &sample_covariance(&observed),
            &joint.observation_covariance().unwrap(),
            0.03,
        );
    }
}

#[test]
fn a_million_f32_rows_are_summed_in_f64() {
    let x = Array2::from_shape_fn(
        (1_000_000, 2),
        |(i, j)| if j == 0 { 1.0 } else { (i % 1024) as f32 },
    );
    let y = x.column(1).mapv(|x| 3.0 + 2.0 * x);
    let start = Posterior::from_prior(Prior::flat(2).unwrap(), Likelihood::known_sd(1.0).unwrap());
    assert_eq!(start.update(&x, &y).unwrap().mean().unwrap(), array![3.0, 2.0]);
}

#[cfg(all(feature = "rayon", not(feature = "lapack")))]
#[test]
fn the_number_of_threads_changes_no_bit() {
    let Data { x, y } = random_data(100_000, 7, 4);
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let posterior = Posterior::from_prior(flat(7), unit_noise()).update(&x, &y).unwrap();
            (posterior.statistics().clone(), posterior.predict(&x).unwrap().latent_variance())
        })
    };
    assert!([2, 3, 8].into_iter().all(|threads| on(threads) == on(1)));
}

#[test]
fn a_posterior_crosses_threads() {
    fn shareable<T: Clone + Send + Sync>(value: &T) -> T {
        std::thread::scope(|scope| scope.spawn(|| value.clone()).join().unwrap())
    }
    close(
        shareable(&fit(standard_prior(1), unit_noise(), &two_rows())).mean().unwrap()[0],
        5.0 / 6.0,
        1e-14,
    );
}
