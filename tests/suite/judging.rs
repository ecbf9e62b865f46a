//! Bayes factors, leave-one-out and checks of the residuals.

use bayeslm::evaluate::{Model, log_bayes_factor};
use bayeslm::ndarray::{Array1, Axis, array, s};
use bayeslm::{Error, Likelihood, Posterior, Prior, Statistics, Weights};

use crate::expected::peers::{LEVERAGE, RESIDUAL_CHECKS};
use crate::support::*;

#[test]
fn a_bayes_factor_is_the_ratio_of_evidences() {
    let Data { x, y } = random_data(15, 3, 1);
    let statistics = Statistics::from_rows(&x, &y).unwrap();
    let full = Model::new(standard_prior(3), unit_noise());
    let part = Model::new(standard_prior(2), inverse_gamma(2.0, 1.0));
    let of_part = fit(
        standard_prior(2),
        inverse_gamma(2.0, 1.0),
        &Data { x: x.select(Axis(1), &[2, 0]), y: y.clone() },
    );
    let expected = fit(standard_prior(3), unit_noise(), &Data { x, y }).log_evidence().unwrap()
        - of_part.log_evidence().unwrap();
    close(
        log_bayes_factor(&statistics, &full, &part.on_columns(&[2, 0])).unwrap(),
        expected,
        1e-12,
    );
}

#[test]
fn shared_improper_parts_are_the_limit_of_wide_ones() {
    let Data { x, y } = random_data(15, 3, 2);
    let statistics = Statistics::from_rows(&x, &y).unwrap();
    let factor = |intercept_sd: f64, noise| {
        let prior = |columns| {
            Prior::from_mean_sd(
                &Array1::zeros(columns),
                &array![intercept_sd, 2.0, 2.0].slice(s![..columns]),
            )
        };
        let full = Model::new(prior(3).unwrap(), noise);
        let part = Model::new(prior(2).unwrap(), noise);
        log_bayes_factor(&statistics, &full, &part.on_columns(&[0, 2])).unwrap()
    };
    close(
        factor(f64::INFINITY, Likelihood::unknown_variance()),
        factor(1e6, inverse_gamma(1e-11, 1e-11)),
        1e-9,
    );

    // With R² = 0.64, n = 5 and g = 5 the factor is (1 + g)^1.5 / (1 + 0.36g)².
    let statistics = Statistics::from_rows(&five_rows().x, &five_rows().y).unwrap();
    let noise = Likelihood::unknown_variance();
    let line = Model::new(Prior::zellner_g(&statistics, 5.0).unwrap(), noise);
    let constant = Model::new(flat(1), noise);
    close(
        log_bayes_factor(&statistics, &line, &constant.on_columns(&[0])).unwrap(),
        (6f64.powf(1.5) / 2.8f64.powi(2)).ln(),
        1e-13,
    );
}

#[test]
fn a_bayes_factor_is_refused_unless_the_improper_parts_cancel() {
    let Data { x, y } = random_data(15, 2, 3);
    let statistics = Statistics::from_rows(&x, &y).unwrap();
    let unknown = Likelihood::unknown_variance();
    let along = |sign: f64, size: f64| {
        let precision = array![[1.0, sign], [sign, 1.0]] * size;
        Model::new(Prior::from_mean_precision(&array![0.0, 0.0], &precision).unwrap(), unknown)
    };
    assert!(log_bayes_factor(&statistics, &along(1.0, 1.0), &along(1.0, 3.0)).is_ok());
    for (first, second) in [
        (Model::new(flat(2), unknown), Model::new(flat(1), unknown).on_columns(&[0])),
        (
            Model::new(flat(1), unknown).on_columns(&[1]),
            Model::new(flat(1), unknown).on_columns(&[0]),
        ),
        (Model::new(flat(2), unknown), Model::new(flat(2), inverse_gamma(-0.5, 0.0))),
        (Model::new(standard_prior(2), unknown), Model::new(standard_prior(2), unit_noise())),
        (along(1.0, 1.0), along(-1.0, 1.0)),
    ] {
        assert!(matches!(
            log_bayes_factor(&statistics, &first, &second),
            Err(Error::NoEvidence { .. })
        ));
    }
}

#[test]
fn sensitivity_is_a_refit_under_each_prior() {
    let posterior = fit(standard_prior(2), inverse_gamma(2.0, 1.0), &five_rows());
    for case in posterior.prior_sensitivity(&[0.1, 10.0]).unwrap() {
        let refit = fit(
            Prior::isotropic_sd(2, case.multiple).unwrap(),
            inverse_gamma(2.0, 1.0),
            &five_rows(),
        );
        same_posterior(&case.posterior, &refit, 1e-13);
        close(
            case.log_bayes_factor.unwrap(),
            refit.log_evidence().unwrap() - posterior.log_evidence().unwrap(),
            1e-12,
        );
    }
}

#[test]
fn leaving_out_each_of_two_rows_gives_the_exact_fractions() {
    let Data { x, y } = two_rows();
    let held_out = fit(standard_prior(1), unit_noise(), &two_rows()).leave_one_out(&x, &y).unwrap();
    all_close(&held_out.mean(), &[0.8, 1.0], 1e-14);
    all_close(&held_out.observation_variance(), &[1.2, 3.0], 1e-14);
    let densities = [
        ln_normal_density(&array![0.2], &array![[1.2]]),
        ln_normal_density(&array![1.0], &array![[3.0]]),
    ];
    close(held_out.sum(), densities[0] + densities[1], 1e-14);
    close(held_out.standard_error(), densities[0] - densities[1], 1e-13);
}

/// Compares with a fit to the rows at the weights that `without` gives.
fn matches_refits(
    start: &Posterior<f64>,
    Data { x, y }: &Data,
    weights: &Array1<f64>,
    by_frequency: bool,
) {
    let fit_with = |weights: &Array1<f64>| {
        let mut posterior = start.clone();
        let weights = if by_frequency {
            Weights::Frequency(weights.view())
        } else {
            Weights::Precision(weights.view())
        };
        posterior.absorb_weighted(x, y, weights).unwrap();
        (posterior.leave_one_out_weighted(x, y, weights).unwrap(), posterior)
    };
    let held_out = fit_with(weights).0;
    let mut sum = 0.0;
    for i in 0..y.len() {
        let mut rest = weights.clone();
        rest[i] = if by_frequency { (rest[i] - 1.0).max(0.0) } else { 0.0 };
        let precision = if by_frequency || weights[i] == 0.0 { 1.0 } else { weights[i] };
        let at = fit_with(&rest).1.predict(&x.slice(s![i..=i, ..])).unwrap();
        let outcome =
            at.with_precision_weights(&array![precision]).unwrap().observation(0).unwrap();
        close(held_out.log_densities()[i], outcome.ln_pdf(y[i]), 1e-9);
        close(held_out.observation_variance()[i], outcome.variance(), 1e-9);
        assert!((held_out.mean()[i] - outcome.mean()).abs() < 1e-9 * outcome.sd());
        sum += outcome.ln_pdf(y[i])
            * if by_frequency { weights[i] } else { f64::from(weights[i] > 0.0) };
    }
    close(held_out.sum(), sum, 1e-9);
}

#[test]
fn leave_one_out_matches_real_refits() {
    let plain = random_data(24, 3, 1);
    let mut outlier = plain.clone();
    let mut lever = plain.clone();
    outlier.y[7] = 1e7;
    lever.x[[7, 1]] = 1e7;
    for start in three_noise_models(3) {
        for data in [&plain, &outlier, &lever, &rows_of(&plain, 0..2)] {
            matches_refits(&start, data, &Array1::ones(data.y.len()), false);
        }
        for (data, by_frequency) in
            [(&plain, false), (&plain, true), (&lever, false), (&lever, true)]
        {
            matches_refits(
                &start,
                data,
                &Array1::from_shape_fn(24, |i| (i % 3) as f64),
                by_frequency,
            );
        }
    }
}

#[test]
fn leave_one_out_refuses_other_rows_and_rows_that_cannot_be_spared() {
    let Data { x, y } = five_rows();
    let posterior = fit(flat(2), unit_noise(), &five_rows());
    assert!(message(posterior.leave_one_out(&x, &(&y + 1.0))).contains("exactly the rows"));
    assert!(
        message(posterior.leave_one_out(&x.slice(s![..4, ..]), &y.slice(s![..4])))
            .contains("exactly the rows")
    );
    let x = x.mapv(|v| f64::from(v == 1.0));
    let error =
        fit(flat(2), unit_noise(), &Data { x: x.clone(), y: y.clone() }).leave_one_out(&x, &y);
    assert!(message(error).starts_with("at row 0: column 1 is not identified"));
}

#[test]
fn residual_checks_and_leverage_match_statsmodels() {
    let Data { x, y } = misspecified_data();
    let posterior = fit(flat(4), Likelihood::unknown_variance(), &misspecified_data());
    all_close(posterior.leverage(&x).unwrap().slice(s![..5]), &LEVERAGE, 1e-13);
    let checks = posterior.check_residuals(&x, &y, 3).unwrap();
    let tests = [checks.serial_correlation, checks.changing_variance, checks.trending_variance];
    let found = [checks.durbin_watson]
        .into_iter()
        .chain(tests.iter().flat_map(|test| [test.statistic, test.p_value]));
    for (found, expected) in found.zip(RESIDUAL_CHECKS) {
        close(found, expected, 1e-10);
    }
    assert_eq!(tests.map(|test| test.degrees_of_freedom), [3, 3, 1]);
    assert!(matches!(posterior.check_residuals(&x, &y, usize::MAX), Err(Error::TooFewRows { .. })));
}

#[test]
fn leverage_sums_to_the_effective_number_of_parameters() {
    let Data { x, y } = random_data(10, 3, 1);
    for posterior in three_noise_models(3).map(|start| start.update(&x, &y).unwrap()) {
        close(
            posterior.leverage(&x).unwrap().sum(),
            posterior.effective_parameters().unwrap(),
            1e-12,
        );
    }
}
