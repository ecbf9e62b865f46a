//! Priors by name, and priors that come from the data.

use bayeslm::ndarray::{Array1, Array2, Axis, array, s};
use bayeslm::{EmpiricalBayes, Error, Fitted, Likelihood, Posterior, Prior, Scaling, Statistics};

use crate::support::*;

#[test]
fn a_named_prior_is_flat_where_nothing_is_said() {
    let named = Prior::named(["intercept", "x"]).unwrap().with_mean_sd("x", 1.0, 0.5).unwrap();
    let posterior = fit(named.clone(), unit_noise(), &five_rows());
    // The centred x has a sum of squares of 10, and the prior a precision of 4.
    close(posterior.coefficient_named("x").unwrap().mean(), 12.0 / 14.0, 1e-14);
    assert_eq!(
        message(posterior.coefficient_named("z")),
        r#"nothing is named "z"; the names are ["intercept", "x"]"#
    );
    assert!(matches!(named.clone().with_mean_sd("z", 0.0, 1.0), Err(Error::UnknownName { .. })));
    assert_eq!(
        message(named.clone().with_mean_sd("x", 0.0, 1.0)),
        r#"the prior of "x" is given twice"#
    );
    assert_eq!(
        message(named.with_mean_sd("intercept", 0.0, 0.0)),
        r#"sd ("intercept") is 0.0; it must be positive"#
    );
    assert_eq!(message(Prior::<f64>::named(["a", "b", "a"])), r#""a" is given twice"#);
    assert!(matches!(flat(2).with_names(["a"]), Err(Error::Shape { .. })));
}

#[test]
fn names_follow_the_rows_and_guard_a_merge() {
    let mut posterior = fit(Prior::named(["a", "b"]).unwrap(), unit_noise(), &five_rows());
    assert_eq!(posterior.with_prior(flat(2)).unwrap().statistics().names().unwrap(), ["a", "b"]);
    assert_eq!(posterior.statistics().select(&[1]).unwrap().names().unwrap(), ["b"]);
    let swapped = Statistics::new(2).unwrap().with_names(["b", "a"]).unwrap();
    assert!(matches!(posterior.merge(&swapped), Err(Error::NamesDiffer { column: 0, .. })));
}

#[test]
fn the_g_prior_shrinks_every_slope_alike() {
    let Data { x, y } = random_data(20, 4, 1);
    let statistics =
        Statistics::from_rows(&x, &y).unwrap().with_names(["one", "a", "b", "c"]).unwrap();
    let prior = Prior::zellner_g(&statistics, 3.0).unwrap();
    let posterior =
        Posterior::from_statistics(prior.clone(), Likelihood::unknown_variance(), &statistics)
            .unwrap();
    let ols = statistics.ols().unwrap().coefficients();
    all_close(posterior.mean().unwrap().slice(s![1..]), &(&ols.slice(s![1..]) * 0.75), 1e-13);
    close(
        posterior.contrast(&x.mean_axis(Axis(0)).unwrap()).unwrap().mean(),
        y.mean().unwrap(),
        1e-13,
    );
    assert_eq!(posterior.degrees_of_freedom(), Ok(19.0));
    close(prior.coefficient(2).unwrap().variance(), 3.0 * inverse(&x.t().dot(&x))[[2, 2]], 1e-12);
}

/// Predictions at the first rows, in the original units, after a change of units and origins.
fn under_changed_units<M: Fitted>(model: impl Fn(&Statistics) -> M, Data { x, y }: &Data) {
    let predict = |x: &Array2<f64>, scale: f64, offset: f64| {
        let posterior = model(&Statistics::from_rows(x, &(y * scale + offset)).unwrap());
        let (low, high) =
            posterior.predict(x).unwrap().observation(1).unwrap().interval(0.9).unwrap();
        [(low - offset) / scale, (high - offset) / scale]
    };
    let mut moved = x.clone();
    moved.column_mut(1).mapv_inplace(|v| v * 1e-9 + 1e-6);
    moved.column_mut(2).mapv_inplace(|v| v * 1e7 - 1e11);
    all_close(&predict(&moved, 1e-5, 0.3), &predict(x, 1.0, 0.0), 1e-6);
}

#[test]
fn the_weakly_informative_prior_is_free_of_units_and_origins() {
    let weak = |statistics: &Statistics| {
        let prior = Prior::weakly_informative(statistics).unwrap();
        Posterior::from_statistics(prior, Likelihood::unknown_variance(), statistics).unwrap()
    };
    under_changed_units(weak, &random_data(8, 4, 1));
    let Data { x, y } = five_rows();
    close(
        weak(&Statistics::from_rows(&x, &y).unwrap()).prior().coefficient(1).unwrap().sd(),
        2.5,
        1e-14,
    );
    let constant = Statistics::from_rows(&Array2::ones((5, 2)), &y).unwrap();
    assert!(
        message(Prior::<f64>::weakly_informative(&constant)).starts_with("column 1 does not vary")
    );
}

#[test]
fn empirical_bayes_maximises_the_dense_evidence() {
    for (rows, columns) in [(30, 5), (40, 44)] {
        let Data { x, y } = random_data(rows, columns, 4);
        let y = y + normals(&mut rng(3), rows) * 2.0;
        // Differences from the first row are free of the intercept.
        let differences: Array2<f64> = &x.slice(s![1.., 1..]) - &x.slice(s![0, 1..]);
        let evidence = |tau: f64, sigma: f64| {
            let noise = (Array2::<f64>::eye(rows - 1) + 1.0) * sigma.powi(2);
            ln_normal_density(
                &(&y.slice(s![1..]) - y[0]),
                &(differences.dot(&differences.t()) * tau.powi(2) + noise),
            )
        };
        let fit =
            EmpiricalBayes::<f64>::fit(&Statistics::from_rows(&x, &y).unwrap(), Scaling::AsGiven)
                .unwrap();
        let tau = fit.prior_sd();
        let sigma = fit.noise_sd();
        for (a, b) in [1e-3, 0.5, 0.9999, 1.0001, 2.0, 100.0]
            .into_iter()
            .flat_map(|m| [(m, 1.0), (1.0, m), (m, 1.0 / m)])
        {
            assert!(
                evidence(tau, sigma) > evidence(a * tau, b * sigma),
                "{rows} rows: {tau}, {sigma}"
            );
        }
        let at_center = fit.posterior().contrast(&x.mean_axis(Axis(0)).unwrap()).unwrap();
        close(
            at_center.variance(),
            fit.posterior().noise_variance().unwrap().mean() / rows as f64,
            1e-11,
        );
        under_changed_units(
            |s| EmpiricalBayes::<f64>::fit(s, Scaling::Standardized).unwrap(),
            &Data { x, y },
        );
    }
}

#[test]
fn empirical_bayes_handles_no_signal_and_refuses_no_noise() {
    let fit = |y: Array1<f64>| {
        EmpiricalBayes::<f64>::fit(
            &Statistics::from_rows(&line(0.0, 4), &y).unwrap(),
            Scaling::Standardized,
        )
    };
    let flat_line = fit(array![1.0, -1.0, -1.0, 1.0]).unwrap();
    assert!(flat_line.prior_sd() < 1e-5);
    close(flat_line.noise_sd(), (4.0f64 / 3.0).sqrt(), 1e-9);
    assert!(matches!(fit(array![1.0, 2.0, 3.0, 4.0]), Err(Error::PerfectFit)));
}
