//! Each kind of bad input gets an error that locates it, and changes nothing.

use bayeslm::ndarray::{Array1, Array2, array};
use bayeslm::{Error, Likelihood, Posterior, Prior, Statistics, Weights};

use crate::support::*;

#[test]
fn a_bad_entry_is_located_on_every_path() {
    let mut posterior = fit(standard_prior(3), unit_noise(), &random_data(10, 3, 1));
    let before = posterior.clone();
    for (rows, row) in [(5, 4), (2000, 4), (60_000, 59_999)] {
        for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let Data { x, y } = random_data(rows, 3, 2);
            let mut bad_x = x.clone();
            let mut bad_y = y.clone();
            bad_x[[row, 2]] = bad;
            bad_y[row] = bad;
            let in_x = format!("x[[{row}, 2]] is {bad}; every entry must be finite");
            assert_eq!(message(posterior.absorb(&bad_x, &y)), in_x);
            assert_eq!(message(posterior.predict(&bad_x)), in_x);
            let ignored = Array1::from_shape_fn(rows, |i| f64::from(i != row));
            assert_eq!(
                message(posterior.absorb_weighted(&bad_x, &y, Weights::Precision(ignored.view()))),
                in_x
            );
            assert_eq!(
                message(posterior.absorb(&x, &bad_y)),
                format!("y[{row}] is {bad}; every entry must be finite")
            );
            assert_eq!(message(Statistics::from_rows(&bad_x, &y)), in_x);
        }
    }
    assert_eq!(
        message(posterior.observe(&array![1.0, 2.0, 3.0], f64::NAN)),
        "y is NaN; every entry must be finite"
    );
    assert_eq!(
        message(posterior.observe(&array![1.0, 2e300, 3.0], 1.0)),
        "row[1] is 2e300; it must be at most 1e280 in size, weight included; rescale the data"
    );
    assert_eq!(posterior.statistics(), before.statistics());
    assert_eq!(posterior.mean(), before.mean());
}

#[test]
fn errors_use_the_names() {
    let mut posterior =
        Posterior::from_prior(Prior::named(["intercept", "age"]).unwrap(), unit_noise());
    let refusal = message(posterior.absorb(&array![[1.0, f64::NAN]], &array![1.0]));
    assert_eq!(refusal, r#"x[[0, 1]] ("age") is NaN; every entry must be finite"#);
}

#[test]
fn wrong_shapes_are_refused() {
    let Data { x, y } = five_rows();
    let mut posterior = fit(standard_prior(2), unit_noise(), &five_rows());
    let wide = Array2::ones((5, 3));
    assert_eq!(
        message(posterior.absorb(&wide, &y)),
        "expected 2 columns in x, one for each coefficient, found 3"
    );
    assert_eq!(
        message(posterior.absorb(&x, &array![1.0])),
        "expected 5 entries in y, one for each row of x, found 1"
    );
    assert_eq!(
        message(posterior.merge(&Statistics::new(3).unwrap())),
        "expected 2 columns in the statistics to merge, found 3"
    );
    for error in [
        posterior.observe(&y, 1.0).unwrap_err(),
        posterior.predict(&wide).unwrap_err(),
        posterior.predict_row(&y).unwrap_err(),
        posterior.predict_joint(&wide).unwrap_err(),
        posterior.contrast(&y).unwrap_err(),
        posterior.with_prior(flat(3)).unwrap_err(),
        posterior.sample_into(&mut rng(1), &mut y.clone()).unwrap_err(),
        posterior.absorb_weighted(&x, &y, Weights::Frequency(x.row(0))).unwrap_err(),
        Prior::from_mean_sd(&y, &x.row(0)).unwrap_err(),
        Prior::from_mean_covariance(&y, &x).unwrap_err(),
    ] {
        assert!(matches!(error, Error::Shape { .. }), "{error}");
    }
    assert_eq!(
        message(posterior.coefficient(2)),
        "there is no coefficient 2; there are 2, counted from 0"
    );
    assert_eq!(
        message(posterior.predict(&x).unwrap().latent(5)),
        "there is no row 5; there are 5, counted from 0"
    );
    assert_eq!(message(posterior.statistics().select(&[1, 1])), "column 1 is given twice");
    assert!(matches!(posterior.statistics().select(&[2]), Err(Error::Index { .. })));
    assert_eq!(posterior.statistics().rows(), 5.0);
}

#[test]
fn a_covariance_must_be_symmetric_positive_definite() {
    let prior =
        |matrix: Array2<f64>| Prior::from_mean_covariance(&Array1::zeros(matrix.nrows()), &matrix);
    assert!(prior(array![[1e-200, 0.5], [0.5 + 1e-15, 1e200]]).is_ok());
    assert_eq!(
        message(prior(array![[1.0, 0.5], [0.4, 1.0]])),
        "covariance[[0, 1]] differs from covariance[[1, 0]]; the matrix must be symmetric"
    );
    assert_eq!(
        message(prior(array![[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 1.0]])),
        "covariance is not positive definite; the fault is in its rows and columns 0 to 1"
    );
    assert_eq!(
        message(prior(array![[1.0, f64::NAN], [0.0, 1.0]])),
        "covariance[[0, 1]] is NaN; every entry must be finite"
    );
    for matrix in [
        array![[1.0, 1.5], [1.5, 1.0]],
        array![[1.0, 0.0], [0.0, -1e-30]],
        array![[1.0, 0.1], [0.1, 0.0]],
    ] {
        let as_precision = Prior::from_mean_precision(&array![0.0, 0.0], &matrix);
        assert!(matches!(as_precision, Err(Error::NotPositiveDefinite { index: 1, .. })));
        assert!(matches!(prior(matrix), Err(Error::NotPositiveDefinite { index: 1, .. })));
    }
}

#[test]
fn numbers_out_of_range_are_refused() {
    assert_eq!(
        message(Likelihood::known_variance(0.0)),
        "variance is 0.0; it must be positive and finite"
    );
    assert_eq!(
        message(Prior::from_mean_sd(&array![0.0, 0.0], &array![1.0, -1.0])),
        "sd[1] is -1.0; it must be positive"
    );
    let mut posterior = fit(standard_prior(1), unit_noise(), &two_rows());
    let slope = posterior.coefficient(0).unwrap();
    let Data { x, y } = two_rows();
    assert_eq!(message(slope.interval(95.0)), "mass is 95.0; it must be strictly between 0 and 1");
    for bad in [-1.0, f64::NAN, f64::NEG_INFINITY] {
        for error in [
            Likelihood::known_sd(bad).unwrap_err(),
            Likelihood::inverse_gamma(1.0, bad).unwrap_err(),
            Prior::isotropic_sd(1, bad).unwrap_err(),
            Prior::from_ridge_penalty(1, bad).unwrap_err(),
            slope.quantile(bad).unwrap_err(),
            posterior.forget(bad).unwrap_err(),
            posterior
                .absorb_weighted(&x, &y, Weights::Precision(array![1.0, bad].view()))
                .unwrap_err(),
        ] {
            assert!(matches!(error, Error::OutOfRange { .. }), "{error}");
        }
    }
    assert!(slope.quantile(0.0).is_err() && slope.quantile(1.0).is_err());
}

#[test]
fn sizes_past_the_limits_are_refused_before_allocating() {
    for found in [0, 8193, usize::MAX] {
        assert_eq!(Prior::<f32>::flat(found), Err(Error::CoefficientCount { found }));
        assert_eq!(Statistics::new(found), Err(Error::CoefficientCount { found }));
    }
    assert!(Prior::<f64>::flat(bayeslm::MAX_COEFFICIENTS).is_ok());
    let posterior = fit(standard_prior(1), unit_noise(), &two_rows());
    assert!(matches!(posterior.sample(&mut rng(1), usize::MAX), Err(Error::TooLarge { .. })));
    let joint = posterior.predict_joint(&Array2::ones((100_000, 1))).unwrap();
    assert!(matches!(joint.latent_covariance(), Err(Error::TooLarge { .. })));
}

#[test]
fn an_answer_too_large_for_the_float_is_an_error() {
    let data = Data { x: array![[1e-200], [2e-200]], y: array![1e200, 2e200] };
    assert!(matches!(fit(flat(1), unit_noise(), &data).mean(), Err(Error::Overflow { .. })));
}
