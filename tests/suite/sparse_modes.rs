//! The lasso and automatic relevance determination.

use bayeslm::ndarray::{Array1, Array2, Axis, array, s};
use bayeslm::shrinkage::{
    Relevance, lasso_map, lasso_map_from_scale, lasso_path, lasso_path_at, lasso_penalties,
};
use bayeslm::{Error, Likelihood, Posterior, Prior, Scaling, Statistics};
use proptest::prelude::*;

use crate::expected::peers::{LASSO_TALL, LASSO_WIDE};
use crate::support::*;

#[track_caller]
fn same_solution(found: Array1<f64>, expected: &[f64]) {
    all_close(&found, expected, 1e-10);
    assert!(
        found.iter().zip(expected).all(|(&found, &expected)| (found == 0.0) == (expected == 0.0))
    );
}

#[test]
fn the_lasso_matches_scikit_learn() {
    let tall = summarize(&formula_data(40, 9));
    let penalties = array![0.3, 0.03, 0.003] * 40.0;
    let path = lasso_path_at(&tall, &penalties, Scaling::AsGiven).unwrap();
    for (k, expected) in LASSO_TALL.iter().enumerate() {
        same_solution(
            lasso_map(&tall, &lasso_penalties(&tall, penalties[k], Scaling::AsGiven).unwrap())
                .unwrap(),
            expected,
        );
        same_solution(
            lasso_map_from_scale(&tall, 2.0, 4.0 / penalties[k], Scaling::AsGiven).unwrap(),
            expected,
        );
        same_solution(path.coefficients.row(k).to_owned(), expected);
    }
    let wide = summarize(&formula_data(10, 16));
    same_solution(
        lasso_map(&wide, &lasso_penalties(&wide, 0.1, Scaling::AsGiven).unwrap()).unwrap(),
        &LASSO_WIDE,
    );
}

/// Columns that share one factor, with this much of their own.
fn correlated(rows: usize, columns: usize, own: f64, seed: u64) -> Data {
    let Data { mut x, y } = random_data(rows, columns, seed);
    let factor = normals(&mut rng(!seed), rows);
    x.slice_mut(s![.., 1..])
        .zip_mut_with(&factor.view().insert_axis(Axis(1)), |x, factor| *x = own * *x + factor);
    Data { x, y: y + factor }
}

proptest! {
    #![proptest_config(config(96))]
    #[test]
    fn the_optimality_conditions_hold_on_the_rows(
        rows in 2..50usize,
        columns in 2..40usize,
        own in prop::sample::select(vec![0.0, 1e-4, 0.1, 10.0]),
        ln_penalty in -9.0..3.0f64,
        free_intercept: bool,
        seed: u64,
    ) {
        let Data { x, y } = correlated(rows, columns, own, seed);
        let mut penalties = Array1::from_elem(columns, ln_penalty.exp());
        penalties[0] *= f64::from(!free_intercept);
        let found = lasso_map(&summarize(&Data { x: x.clone(), y: y.clone() }), &penalties).unwrap();
        let gradients = x.t().dot(&(&y - x.dot(&found)));
        let tolerance = 1e-9 * (1.0 + found.abs().sum());
        for ((gradient, penalty), coefficient) in gradients.into_iter().zip(penalties).zip(found) {
            let miss = if coefficient == 0.0 {
                gradient.abs() - penalty
            } else {
                (gradient - penalty.copysign(coefficient)).abs()
            };
            prop_assert!(miss < tolerance);
        }
    }
}

#[test]
fn the_path_starts_empty_and_follows_the_units() {
    let Data { x, y } = random_data(30, 4, 1);
    let path =
        lasso_path(&summarize(&Data { x: x.clone(), y: y.clone() }), 200, Scaling::Standardized)
            .unwrap();
    let slopes =
        |step: usize| path.coefficients.slice(s![step, 1..]).iter().filter(|&&b| b != 0.0).count();
    assert_eq!([slopes(0), slopes(1), slopes(199)], [0, 1, 3]);
    let units = array![1.0, 1e-150, 1e150, 7.0];
    let rescaled =
        lasso_path(&summarize(&Data { x: x * &units, y }), 200, Scaling::Standardized).unwrap();
    for (found, expected) in rescaled.coefficients.rows().into_iter().zip(path.coefficients.rows())
    {
        close_in_norm(&(&found * &units), &expected.to_owned(), 1e-12);
    }
}

#[test]
fn the_lasso_refuses_bad_penalties_and_keeps_constants_at_zero() {
    let twice = summarize(&Data { x: Array2::ones((5, 2)), y: five_rows().y });
    assert_eq!(lasso_map(&twice, &array![0.0, 1.0]), Ok(array![3.0, 0.0]));
    assert!(matches!(lasso_map(&twice, &array![0.0, 0.0]), Err(Error::Unidentified { .. })));
    assert_eq!(
        message(lasso_map(&twice, &array![0.0, -1.0])),
        "penalties[1] is -1.0; it must be finite and not negative"
    );
    assert!(matches!(lasso_map(&twice, &array![0.0]), Err(Error::Shape { .. })));
    assert_eq!(lasso_map(&Statistics::new(2).unwrap(), &array![1.0, 1.0]), Ok(array![0.0, 0.0]));
}

#[test]
fn relevance_is_a_maximum_of_the_evidence_in_every_coordinate() {
    let noises = [Likelihood::known_sd(2.0).unwrap(), inverse_gamma(2.0, 4.0)];
    for ((rows, own), noise) in
        [(40, 1.0), (40, 1e-3), (8, 1.0)].into_iter().flat_map(|case| noises.map(|n| (case, n)))
    {
        let Data { x, y } = correlated(rows, 13, own, 1);
        let statistics = summarize(&Data { x: x.slice(s![.., 1..]).to_owned(), y });
        let fit = Relevance::fit(&statistics, noise).unwrap();
        let sds = fit.prior_sds().mapv(|sd| sd.max(1e-30));
        let best = fit.log_evidence();
        for (j, multiple) in (0..12).flat_map(|j| [(j, 0.99), (j, 1.01)]) {
            let mut other = sds.clone();
            other[j] = multiple * if fit.relevant_columns().contains(&j) { sds[j] } else { 0.01 };
            let prior =
                Prior::from_mean_sd(&Array1::zeros(12), &other).unwrap().relative_to_noise();
            assert!(
                Posterior::from_statistics(prior, noise, &statistics)
                    .unwrap()
                    .log_evidence()
                    .unwrap()
                    < best + 1e-11
            );
        }
    }
}

#[test]
fn relevance_keeps_the_signal_in_any_units() {
    let x = random_data(200, 12, 1).x;
    let y = &x.column(3) * 2.0 - x.column(7) + normals(&mut rng(2), 200) * 1e-5 + 5.0;
    let units = Array1::from_shape_fn(12, |j| 10f64.powi(9 * j as i32));
    let [fit, rescaled] = [x.clone(), &x * &units].map(|x| {
        Relevance::fit(&summarize(&Data { x, y: y.clone() }), Likelihood::unknown_variance())
            .unwrap()
    });
    let kept = fit.relevant_columns();
    let mean = fit.mean().unwrap();
    assert!([0, 3, 7].iter().all(|j| kept.contains(j)) && kept.len() < 9);
    assert!((0..12).all(|j| (mean[j] != 0.0) == kept.contains(&j)));
    close_in_norm(&(rescaled.mean().unwrap() * units), &mean, 1e-12);
    let wide =
        Relevance::<f64>::fit(&summarize(&random_data(8, 40, 1)), Likelihood::unknown_variance());
    assert!(matches!(wide, Err(Error::PerfectFit)));
}

#[test]
fn relevance_finds_columns_that_help_only_together() {
    let x = bayeslm::features::polynomial(&Array1::range(1.0, 8.0, 1.0), 2).unwrap();
    let statistics = summarize(&Data { x, y: array![9.1, 3.9, 1.1, 0.0, 0.9, 4.1, 8.9] });
    let fit = Relevance::fit(&statistics, Likelihood::unknown_variance()).unwrap();
    for (found, expected) in fit.mean().unwrap().into_iter().zip(["16.053", "-8.0116", "0.99968"]) {
        rounds_to(found, expected);
    }
    // Less the constant ln(Γ(3)/(π³·√7)), which every choice of columns shares.
    rounds_to(
        fit.log_evidence() - (2.0 / std::f64::consts::PI.powi(3) / 7f64.sqrt()).ln(),
        "-2.74",
    );
}
