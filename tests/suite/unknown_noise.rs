//! The conjugate and the independent prior, and weights.

use bayeslm::ndarray::{Array1, Array2, Axis, array};
use bayeslm::{Error, Likelihood, Posterior, Prior, Weights};
use proptest::prelude::*;

use crate::calibration::calibrate;
use crate::expected::independent_prior::*;
use crate::expected::peers::{CONFIDENCE_INTERVALS, PREDICTION_INTERVALS};
use crate::support::*;

fn conjugate() -> Posterior<f64> {
    Posterior::from_prior(standard_prior(1).relative_to_noise(), inverse_gamma(1.0, 1.0))
}

#[test]
fn the_conjugate_prior_gives_the_exact_fractions() {
    for posterior in
        both_ways(standard_prior(1).relative_to_noise(), inverse_gamma(1.0, 1.0), &two_rows())
    {
        close(posterior.mean().unwrap()[0], 5.0 / 6.0, 1e-14);
        assert_eq!(posterior.degrees_of_freedom(), Ok(4.0));
        close(posterior.noise_variance().unwrap().mean(), 17.0 / 12.0, 1e-14);
        close(posterior.coefficient(0).unwrap().variance(), 17.0 / 72.0, 1e-14);
        close(posterior.log_evidence().unwrap(), -3.4303701896, 2e-11);
    }
    let posterior =
        fit(standard_prior(2).relative_to_noise(), inverse_gamma(2.0, 1.0), &five_rows());
    all_close(&posterior.mean().unwrap(), &[15.0 / 37.0, 31.0 / 37.0], 1e-14);
    close(posterior.log_evidence().unwrap(), -9.8090144771, 1e-11);
}

#[test]
fn a_flat_direction_costs_a_degree_of_freedom() {
    let prior = Prior::from_mean_sd(&array![0.0, 0.0], &array![f64::INFINITY, 1.0]).unwrap();
    let data = Data { x: line(0.0, 4), y: array![1.0, 3.0, 2.0, 5.0] };
    for posterior in both_ways(prior.relative_to_noise(), Likelihood::unknown_variance(), &data) {
        let slope = posterior.coefficient(1).unwrap();
        close(slope.mean(), 11.0 / 12.0, 1e-14);
        close(slope.probability_above(0.0), 0.9316, 6e-5);
        assert_eq!(posterior.degrees_of_freedom(), Ok(3.0));
    }
}

#[test]
fn a_flat_prior_gives_the_intervals_of_least_squares() {
    let posterior = fit(flat(4), Likelihood::unknown_variance(), &misspecified_data());
    for (j, (low, high)) in posterior.credible_intervals(0.9).unwrap().into_iter().enumerate() {
        all_close(&[low, high], &CONFIDENCE_INTERVALS[j], 1e-12);
        let (low, high) = posterior.ols().unwrap().confidence_interval(j, 0.9).unwrap();
        all_close(&[low, high], &CONFIDENCE_INTERVALS[j], 1e-12);
    }
    let at = posterior.predict(&array![[1.0, 0.5, -2.0, 3.0]]).unwrap();
    let latent = at.latent_intervals(0.9).unwrap()[0];
    let observation = at.observation_intervals(0.9).unwrap()[0];
    all_close(&[latent.0, latent.1, observation.0, observation.1], &PREDICTION_INTERVALS, 1e-12);
}

#[test]
fn a_perfect_fit_needs_a_prior_scale() {
    let constant = Data { x: five_rows().x, y: Array1::from_elem(5, 7.0) };
    for posterior in both_ways(flat(2), inverse_gamma(2.0, 1.0), &constant) {
        close(posterior.predict(&array![[1.0, 9.0]]).unwrap().mean()[0], 7.0, 1e-15);
    }
    let x = random_data(50_000, 3, 1).x + array![0.0, 1e6, 0.0];
    let exact = Data { y: x.dot(&array![0.1, 0.7, -0.3]), x };
    for data in [constant, exact] {
        for prior in [flat(data.x.ncols()), standard_prior(data.x.ncols())] {
            for posterior in both_ways(prior, Likelihood::unknown_variance(), &data) {
                assert_eq!(posterior.mean(), Err(Error::PerfectFit));
                assert!(posterior.ols().unwrap().residual_sd() < 1e-9);
            }
        }
    }
    let saturated = fit(flat(2), Likelihood::unknown_variance(), &rows_of(&five_rows(), 0..2));
    assert_eq!(
        message(saturated.mean()),
        "too few rows (2) for the noise variance, whose posterior is improper; add rows"
    );
    assert!(fit(standard_prior(1), inverse_gamma(-1.0, 0.0), &two_rows()).mean().is_err());
}

#[test]
fn a_million_timestamps_with_little_noise_are_no_perfect_fit() {
    let x = line(1.7e12, 1_000_000);
    let y = &x.column(1) * 0.5 + normals(&mut rng(1), 1_000_000) * 0.1;
    close(
        fit(flat(2), Likelihood::unknown_variance(), &Data { x, y }).noise_sd().unwrap().mean(),
        0.1,
        0.005,
    );
}

#[test]
fn the_fit_follows_the_units_of_y() {
    for scale in [1e6, 1e-6, 1e160, 1e-160] {
        let data = Data { x: five_rows().x, y: five_rows().y * scale };
        let slope = fit(flat(2), Likelihood::unknown_variance(), &data).coefficient(1).unwrap();
        close(slope.mean() / scale, 0.8, 1e-14);
        close(slope.sd() / scale, 0.6, 1e-14);

        let sd = |scale| {
            let data = Data { x: five_rows().x, y: five_rows().y * scale };
            fit(Prior::isotropic_sd(2, scale).unwrap(), Likelihood::unknown_variance(), &data)
                .coefficient(1)
                .unwrap()
                .sd()
        };
        close(sd(scale) / scale, sd(1.0), 1e-12);
    }
}

#[test]
fn the_two_kinds_of_weight_differ_in_their_row_count() {
    let Data { x, y } = two_rows();
    let weights = array![1.0, 3.0];
    for (weights, degrees, evidence) in [
        (Weights::Precision(weights.view()), 4.0, -3.3708346999),
        (Weights::Frequency(weights.view()), 6.0, -5.4462382867),
    ] {
        let mut posterior = conjugate();
        posterior.absorb_weighted(&x, &y, weights).unwrap();
        close(posterior.mean().unwrap()[0], 13.0 / 14.0, 1e-14);
        assert_eq!(posterior.degrees_of_freedom(), Ok(degrees));
        close(posterior.log_evidence().unwrap(), evidence, 2e-11);
    }
}

#[test]
fn weights_repeat_rescale_or_drop_rows_on_both_paths() {
    for (rows, start) in
        [30, 3000].into_iter().flat_map(|rows| three_noise_models(3).map(|start| (rows, start)))
    {
        let Data { mut x, y } = random_data(rows, 3, 1);
        x.row_mut(0).fill(1e200);
        let weights = Array1::from_shape_fn(rows, |i| (i % 3) as f64);
        let weighted = |weights| {
            let mut posterior = start.clone();
            posterior.absorb_weighted(&x, &y, weights).unwrap();
            assert!(posterior.statistics().has_intercept());
            posterior
        };
        let repeated: Vec<usize> = (0..rows).flat_map(|i| vec![i; i % 3]).collect();
        let expected =
            start.update(&x.select(Axis(0), &repeated), &y.select(Axis(0), &repeated)).unwrap();
        same_posterior(&weighted(Weights::Frequency(weights.view())), &expected, 1e-11);

        let used: Vec<usize> = (0..rows).filter(|i| i % 3 > 0).collect();
        let roots = weights.sqrt();
        let scaled_x = (&x * &roots.view().insert_axis(Axis(1))).select(Axis(0), &used);
        let expected = start.update(&scaled_x, &(&y * &roots).select(Axis(0), &used)).unwrap();
        let found = weighted(Weights::Precision(weights.view()));
        same_posterior(&found, &expected, 1e-11);
        let jacobian = (rows / 3) as f64 * 2f64.sqrt().ln();
        close(found.log_evidence().unwrap(), expected.log_evidence().unwrap() + jacobian, 1e-12);
    }
}

#[test]
fn the_independent_prior_is_not_the_conjugate_one() {
    let posterior = fit(standard_prior(1), inverse_gamma(1.0, 1.0), &two_rows());
    close(posterior.mean().unwrap()[0], 0.8120244897, 1e-10);
    close(posterior.covariance().unwrap()[[0, 0]], 0.2090365606, 3e-10);
    close(posterior.log_evidence().unwrap(), -3.2874359745, 2e-11);
}

#[track_caller]
fn matches_mpmath(posterior: &Posterior<f64>, expected: [f64; 11]) {
    let [evidence, mean, sd, far, low, high, noise, v1, p1, v2, p2] = expected;
    if let Ok(found) = posterior.log_evidence() {
        close(found, evidence, 1e-10);
    }
    let last = posterior.coefficient(posterior.statistics().columns() - 1).unwrap();
    close(last.mean(), mean, 1e-9);
    close(last.sd(), sd, 1e-9);
    for (probability, quantile) in [(1e-10, far), (0.025, low), (0.9, high)] {
        close(last.quantile(probability).unwrap() - mean, quantile - mean, 1e-8);
    }
    close(posterior.noise_sd().unwrap().mean(), noise, 1e-9);
    let variance = posterior.noise_variance().unwrap();
    for (point, probability) in [(v1, p1), (v2, p2)] {
        close(variance.cdf(point), probability, 1e-8);
        close(variance.quantile(probability).unwrap(), point, 1e-9);
    }
}

#[test]
fn the_quadrature_keeps_eight_digits_from_one_row_to_a_billion() {
    let prior = Prior::from_mean_sd(&array![0.5], &array![1.0]).unwrap();
    matches_mpmath(
        &fit(prior, inverse_gamma(0.25, 0.5), &Data { x: array![[2.0]], y: array![3.0] }),
        ONE_ROW,
    );
    matches_mpmath(
        &fit(standard_prior(6), inverse_gamma(-0.5, 0.0), &formula_data(3, 6)),
        FEW_ROWS,
    );

    let Data { x, y } = formula_data(12, 4);
    let prior =
        Prior::from_mean_sd(&array![0.0, 2.0, 0.0, 0.1], &array![f64::INFINITY, 1e-7, 1e8, 0.3])
            .unwrap();
    matches_mpmath(
        &fit(prior, inverse_gamma(-0.5, 0.0), &Data { x: x.clone(), y: y.clone() }),
        MIXED_SCALES,
    );

    let prior =
        Prior::from_mean_sd(&array![0.0, 1.0, 0.0, 0.5], &array![1.0, 1.0, 1.0, 1e-3]).unwrap();
    let mut posterior = Posterior::from_prior(prior, inverse_gamma(2.0, 1.0));
    posterior
        .absorb_weighted(&x, &y, Weights::Frequency(Array1::from_elem(12, 1e8).view()))
        .unwrap();
    matches_mpmath(&posterior, BILLION_ROWS);
}

proptest! {
    #![proptest_config(config(48))]

    /// The independent prior is the known-noise model averaged over σ, here on a fine grid.
    #[test]
    fn the_mixture_is_an_average_of_known_noise_fits_on_awkward_rows(
        rows in prop::sample::select(vec![1, 3, 8, 60]),
        columns in prop::collection::vec((0..5usize, -6..7i32, -4..5i32), 1..5),
        conflict in prop::sample::select(vec![0.0, 30.0]),
        seed: u64,
    ) {
        let Data { mut x, y } = random_data(rows, columns.len() + 1, seed);
        let p = columns.len() + 1;
        let mut sd = Array1::from_elem(p, 10.0);
        for (j, &(kind, unit, width)) in (1..).zip(&columns) {
            let own = x.column(j).to_owned();
            let earlier = x.column(j - 1).to_owned();
            let column = [own.clone(), own.clone(), &own + 1e4, earlier, own * 0.0]
                .into_iter()
                .nth(kind)
                .unwrap();
            let size = column.fold(1e-9, |size, entry| entry.abs().max(size));
            x.column_mut(j).assign(&(column / size * 10f64.powi(unit)));
            sd[j] = 10f64.powi(width - unit);
        }
        let prior = Prior::from_mean_sd(&(&sd * conflict), &sd).unwrap();
        let posterior = fit(prior.clone(), inverse_gamma(2.0, 1.0), &Data { x, y });
        let evidence = posterior.log_evidence().unwrap();

        let last = posterior.coefficient(p - 1).unwrap();
        let mut total = 0.0;
        let mut first = 0.0;
        let mut second = 0.0;
        for u in (-200..1400).map(|k| f64::from(k) * 0.04) {
            let noise = Likelihood::known_variance(u.exp()).unwrap();
            let given =
                Posterior::from_statistics(prior.clone(), noise, posterior.statistics()).unwrap();
            let weight =
                0.04 * (given.log_evidence().unwrap() - 2.0 * u - (-u).exp() - evidence).exp();
            let given = given.coefficient(p - 1).unwrap();
            let offset = (given.mean() - last.mean()) / last.sd();
            total += weight;
            first += weight * offset;
            second += weight * (offset * offset + given.variance() / last.variance());
        }
        all_close(&[total, first, second], &[1.0, 0.0, 1.0], 1e-8);
    }
}

#[test]
fn both_modes_are_found() {
    let data =
        Data { x: Array2::ones((12, 1)), y: Array1::from_shape_fn(12, |i| [9.9, 10.1][i % 2]) };
    let posterior = fit(standard_prior(1), inverse_gamma(0.01, 0.01), &data);
    matches_mpmath(&posterior, TWO_MODES);
    let slope = posterior.coefficient(0).unwrap();
    close(slope.mean(), 6.0607, 1e-5);
    for mode in [1.40, 9.99] {
        assert!(slope.ln_pdf(mode) > slope.ln_pdf(mode - 0.02).max(slope.ln_pdf(mode + 0.02)));
    }
}

#[test]
fn with_no_rows_the_independent_prior_is_returned() {
    for shape in [0.001, 1.01, 2.5] {
        let posterior = Posterior::from_prior(standard_prior(2), inverse_gamma(shape, 3.0));
        all_close(&posterior.covariance().unwrap(), &Array2::eye(2), 1e-12);
        assert!(posterior.log_evidence().unwrap().abs() < 1e-11);
        let mean = if shape > 1.0 { 3.0 / (shape - 1.0) } else { f64::INFINITY };
        close(posterior.noise_variance().unwrap().mean(), mean, 1e-10);
    }
}

#[test]
fn a_flat_intercept_may_lack_a_variance_that_a_slope_has() {
    let prior = Prior::named(["intercept", "x"]).unwrap().with_mean_sd("x", 0.0, 1.0).unwrap();
    let posterior = fit(prior, Likelihood::unknown_variance(), &rows_of(&five_rows(), 0..3));
    let covariance = posterior.covariance().unwrap();
    assert!(covariance[[0, 0]] == f64::INFINITY && covariance[[1, 1]] < 1.0);
    close(posterior.coefficient(1).unwrap().variance(), covariance[[1, 1]], 1e-12);
    assert!(posterior.precision().unwrap().iter().all(|entry| entry.is_finite()));
}

#[test]
fn the_answers_of_every_noise_model_agree_with_each_other() {
    let data = random_data(9, 3, 5);
    let new = random_data(4, 3, 6).x;
    for start in three_noise_models(3) {
        let mut posterior = start.clone();
        let mut evidence = 0.0;
        for (row, &y) in data.x.rows().into_iter().zip(&data.y) {
            evidence += posterior.predict_row(&row).unwrap().observation().ln_pdf(y);
            posterior.observe(&row, y).unwrap();
        }
        same_posterior(&posterior, &start.update(&data.x, &data.y).unwrap(), 1e-12);
        close(posterior.log_evidence().unwrap(), evidence, 1e-11);

        let covariance = posterior.covariance().unwrap();
        let noise = posterior.noise_variance().unwrap().mean();
        all_close(&covariance.dot(&posterior.precision().unwrap()), &Array2::eye(3), 1e-12);
        let average =
            posterior.data_weight().unwrap().dot(&posterior.ols().unwrap().coefficients());
        all_close(&average, &posterior.mean().unwrap(), 1e-12);

        let at = posterior.predict(&new).unwrap();
        all_close(&at.latent_variance(), new.dot(&covariance).dot(&new.t()).diag(), 1e-12);
        all_close(&(at.observation_variance() - at.latent_variance()), &[noise; 4], 1e-12);
        close(at.observation(2).unwrap().variance(), at.observation_variance()[2], 1e-12);
        let precise = at.with_precision_weights(&Array1::from_elem(4, 4.0)).unwrap();
        close(
            precise.observation(2).unwrap().variance(),
            precise.latent_variance()[2] + noise / 4.0,
            1e-12,
        );
    }
}

#[test]
fn every_noise_model_is_calibrated() {
    let x = random_data(6, 2, 1).x;
    for (model, start) in three_noise_models(2).into_iter().enumerate() {
        calibrate(1500, |rng| {
            let sd = if model == 0 { 1.5 } else { draw_noise_sd(rng) };
            let truth = normals(rng, 2) * if model == 1 { sd } else { 1.0 };
            let posterior = start.update(&x, &(x.dot(&truth) + normals(rng, 6) * sd)).unwrap();
            let new = array![1.0, 3.0];
            let noise = posterior.noise_sd().unwrap();
            let at = posterior.predict_row(&new).unwrap();
            [
                posterior.coefficient(0).unwrap().cdf(truth[0]),
                at.latent().cdf(new.dot(&truth)),
                at.observation().cdf(new.dot(&truth) + sd * normal(rng)),
                if model == 0 {
                    posterior.coefficient(1).unwrap().cdf(truth[1])
                } else {
                    noise.cdf(sd)
                },
            ]
        });
    }
}

/// With rows to spare the posterior takes a quicker form, which must agree with a plain sum over σ.
#[test]
fn many_rows_match_a_sum_over_known_noise() {
    let data = random_data(90, 6, 1);
    let row = array![1.0, 3.0, -2.0, 0.5, 1.0, 4.0];
    let prior =
        Prior::from_mean_sd(&Array1::from_elem(6, 0.5), &array![5.0, 0.05, 1e-3, 0.3, 1e4, 1.0])
            .unwrap();
    let found = fit(prior.clone(), inverse_gamma(2.0, 1.0), &data);
    let node = |k: i32| {
        let variance = (f64::from(k) / 40.0).exp();
        let given = fit(prior.clone(), Likelihood::known_variance(variance).unwrap(), &data);
        ((given.log_evidence().unwrap() - 2.0 * variance.ln() - 1.0 / variance).exp() / 40.0, given)
    };
    let nodes: Vec<_> = (-100..200).map(node).collect();
    let evidence: f64 = nodes.iter().map(|node| node.0).sum();
    close(found.log_evidence().unwrap(), evidence.ln(), 1e-11);
    let mut mean = Array1::<f64>::zeros(6);
    let mut second = Array2::<f64>::zeros((6, 6));
    let mut tail = 0.0;
    let far = found.predict_row(&row).unwrap().observation().quantile(1e-10).unwrap();
    for (weight, given) in &nodes {
        let apart = (given.mean().unwrap() - found.mean().unwrap()).insert_axis(Axis(1));
        mean.scaled_add(weight / evidence, &given.mean().unwrap());
        second
            .scaled_add(weight / evidence, &(given.covariance().unwrap() + apart.dot(&apart.t())));
        tail += weight / evidence * given.predict_row(&row).unwrap().observation().cdf(far);
    }
    all_close(&found.mean().unwrap(), &mean, 1e-11);
    same_covariance(&found.covariance().unwrap(), &second, 1e-10);
    close(found.contrast(&row).unwrap().variance(), row.dot(&second.dot(&row)), 1e-10);
    close(tail, 1e-10, 1e-8);
    same_covariance(&sample_covariance(&found.sample(&mut rng(1), 20_000).unwrap()), &second, 0.04);
}
