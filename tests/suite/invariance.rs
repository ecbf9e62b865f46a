//! No answer depends on column order, units, origins, the scale of the weights, or on whether a
//! question was asked in between.

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Array2, Axis, array, s};
use bayeslm::shrinkage::{
    GlobalScale, Group, LaplacePrior, Relevance, hierarchical, horseshoe, laplace, lasso_map,
    lasso_penalties,
};
use bayeslm::{
    EmpiricalBayes, Fitted, Likelihood, Posterior, Prior, Scaling, Statistics, Weights, features,
};
use proptest::prelude::*;

use crate::support::*;

fn unknown() -> Likelihood<f64> {
    Likelihood::unknown_variance()
}

fn weighted(Data { x, y }: &Data, weights: Weights<'_, f64>) -> Statistics {
    let mut statistics = Statistics::new(x.ncols()).unwrap();
    statistics.absorb_weighted(x, y, weights).unwrap();
    statistics
}

#[test]
fn the_ones_may_stand_last() {
    let statistics = summarize(&Data {
        x: line(1.0, 5).select(Axis(1), &[1, 0]),
        y: array![101.0, 103.0, 102.0, 105.0, 104.0],
    });
    assert_eq!(statistics.intercept(), Some(1));
    close(statistics.ols().unwrap().r_squared(), 0.64, 1e-13);
    let prior = Prior::zellner_g(&statistics, 5.0).unwrap();
    let posterior = Posterior::from_statistics(prior, unknown(), &statistics).unwrap();
    close(posterior.mean().unwrap()[1], 101.0, 1e-14);
    rounds_to(posterior.noise_sd().unwrap().median(), "1.179");
    let penalties = lasso_penalties(&statistics, 3.0, Scaling::Standardized).unwrap();
    rounds_to(lasso_map(&statistics, &penalties).unwrap()[0], "0.376");
}

/// Every method that treats the intercept apart or scales itself to the rows.
fn scaled_fits(statistics: &Statistics) -> Vec<Box<dyn Fitted>> {
    let run = Sampler::seeded(1).chains(1).warm_up(0).draws(4);
    let scaling = Scaling::Standardized;
    let exact = |prior: bayeslm::Result<_>| {
        Posterior::from_statistics(prior.unwrap(), unknown(), statistics).unwrap()
    };
    vec![
        Box::new(exact(Prior::flat(statistics.columns()))),
        Box::new(exact(Prior::zellner_g(statistics, 7.0))),
        Box::new(exact(Prior::weakly_informative(statistics))),
        Box::new(EmpiricalBayes::<f64>::fit(statistics, scaling).unwrap()),
        Box::new(
            ModelAverage::enumerate(statistics, GPrior::ZellnerSiow, ModelPrior::Uniform).unwrap(),
        ),
        Box::new(horseshoe(statistics, unknown(), GlobalScale::Automatic, scaling, &run).unwrap()),
        Box::new(laplace(statistics, unknown(), LaplacePrior::Lambda(2.0), scaling, &run).unwrap()),
    ]
}

#[track_caller]
fn same_answers(
    (found, at): (&Statistics, &Array2<f64>),
    (expected, x): (&Statistics, &Array2<f64>),
) {
    for (found, expected) in scaled_fits(found).iter().zip(scaled_fits(expected)) {
        let found = found.predict(at).unwrap();
        let expected = expected.predict(x).unwrap();
        all_close(&(found.mean() + 100.0), &(expected.mean() + 100.0), 1e-8);
        all_close(&found.latent_variance(), &expected.latent_variance(), 1e-5);
    }
    let estimate = |statistics| Relevance::fit(statistics, unknown()).unwrap().mean().unwrap();
    all_close(&(at.dot(&estimate(found)) + 100.0), &(x.dot(&estimate(expected)) + 100.0), 1e-7);
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn the_intercept_is_any_constant_column(
        place in 0..4usize,
        unit in prop::sample::select(vec![1.0, -3.0, 1e-9]),
        rows in prop::sample::select(vec![20, 700usize]),
        seed: u64,
    ) {
        let Data { mut x, y } = random_data(rows, 4, seed);
        // For a while this column looks like the intercept.
        x.slice_mut(s![..rows / 2, 1]).fill(1.0);
        let mut order = vec![1, 2, 3];
        order.insert(place, 0);
        let moved = ((&x + &array![0.0, 0.0, 1e4, 0.0]) * array![unit, 1.0, 1.0, 1.0]).select(Axis(1), &order);
        let expected = summarize(&Data { x: x.clone(), y: y.clone() });
        let data = Data { x: moved.clone(), y };
        let early = rows_of(&data, 0..rows / 3);
        let late = rows_of(&data, rows / 3..rows);
        let mut merged = summarize(&early);
        let mut batches = summarize(&early);
        merged.merge(&summarize(&late)).unwrap();
        batches.absorb(&late.x, &late.y).unwrap();
        let streamed = observe_each(Posterior::from_prior(flat(4), unknown()), &data);
        for found in [&summarize(&data), &merged, &batches, streamed.statistics()] {
            prop_assert_eq!(found.intercept(), Some(place));
            same_answers((found, &moved), (&expected, &x));
        }
    }

    #[test]
    fn a_column_that_stops_being_constant_is_no_intercept(place in 0..3usize, rows in 6..900usize, seed: u64) {
        let Data { mut x, y } = random_data(rows, 3, seed);
        x.column_mut(0).assign(&normals(&mut rng(!seed), rows));
        x.slice_mut(s![..rows - 1, place]).fill(-2.0);
        let covariance = inverse(&(x.t().dot(&x) + Array2::<f64>::eye(3)));
        for posterior in both_ways(standard_prior(3), unit_noise(), &Data { x: x.clone(), y }) {
            prop_assert!(!posterior.statistics().has_intercept());
            same_covariance(&posterior.covariance().unwrap(), &covariance, 1e-11);
        }
    }
}

#[test]
fn weights_count_in_shrinkage_and_their_scale_does_not() {
    let data @ Data { x, y } = &random_data(24, 4, 1);
    let counts = Array1::from_shape_fn(24, |i| (i % 3) as f64);
    let copies: Vec<usize> = (0..24).flat_map(|i| vec![i; i % 3]).collect();
    let repeated =
        summarize(&Data { x: x.select(Axis(0), &copies), y: y.select(Axis(0), &copies) });
    same_answers((&weighted(data, Weights::Frequency(counts.view())), x), (&repeated, x));
    let [small, large] =
        [1e-6, 100.0].map(|scale| weighted(data, Weights::Precision((&counts * scale).view())));
    same_answers((&small, x), (&large, x));

    let through_zero = Data { x: array![[1.0], [2.0], [3.0]], y: array![1.0, 2.0, 4.0] };
    let statistics =
        weighted(&through_zero, Weights::Precision(array![100.0, 100.0, 100.0].view()));
    close(
        lasso_penalties(&statistics, 1.0, Scaling::Standardized).unwrap()[0],
        (14.0f64 / 3.0).sqrt(),
        1e-14,
    );
}

/// The medians are from quadrature over τ and σ.
#[test]
fn pooling_without_an_intercept_is_free_of_the_origin() {
    let groups = [0, 0, 1, 1, 2, 2];
    let x: Array2<f64> = features::Indicators::new(&groups).encode(&groups).unwrap();
    for offset in [0.0, 1000.0] {
        let statistics =
            summarize(&Data { x: x.clone(), y: array![-1.0, 1.0, 0.0, 2.0, 1.0, 3.0] + offset });
        let run = Sampler::seeded(1).draws(20_000);
        let posterior =
            hierarchical(&statistics, unknown(), &[Group::new("g", 0..3)], &run).unwrap();
        close(posterior.hyperparameter("g sd").unwrap().median(), 0.712, 0.025);
        close(posterior.mean()[0] - offset, 0.636, 0.025);
    }
}

fn in_each_order(data: &Data, weights: &Array1<f64>) -> Vec<Array1<f64>> {
    let mut stream = bayeslm::dynamic::Forgetting::new(flat(2), unknown(), 1.0).unwrap();
    stream.absorb_weighted(&data.x, &data.y, Weights::Precision(weights.view())).unwrap();
    let batch = weighted(data, Weights::Precision(weights.view()));
    vec![batch.ols().unwrap().coefficients(), stream.mean().unwrap()]
}

/// The expected values are from exact rational arithmetic.
#[test]
fn far_rows_of_little_weight_cost_no_digits() {
    let x = features::polynomial(&array![1e18, 1e18, 1e18, 1.0, 2.0, 3.0, 4.0, 5.0], 1).unwrap();
    let y = array![0.0, 0.0, 0.0, 1.0, 3.0, 2.0, 5.0, 4.0];
    let weights = Array1::from_shape_fn(8, |i| if i < 3 { 1e-60 } else { 1.0 });
    for found in in_each_order(&Data { x, y }, &weights) {
        all_close(&found, &[0.6, 0.8], 1e-13);
    }
    let x = Array1::from_shape_fn(200, |i| 10f64.powf(12.0 * (1.0 - i as f64 / 199.0)));
    let y = Array1::from_shape_fn(200, |i| 1.0 + 2.0 * x[i] + 0.1 * x[i] * ((i * i) as f64).sin());
    for found in in_each_order(&Data { x: features::polynomial(&x, 1).unwrap(), y }, &x.powi(-2)) {
        rounds_to(found[0], "0.987553");
    }
}

/// The far row fixes the slope. The other five then give the intercept, 3 − 3·slope, and σ.
#[test]
fn one_far_row_gives_one_answer_wherever_it_comes() {
    for (slope, squares) in [(0.8, 3.6), (0.5, 4.5f64)] {
        let Data { x, y } = five_rows();
        let far = array![1.0, 1e17];
        let start = Posterior::from_prior(flat(2), unknown());
        let mut found = Vec::new();
        for place in 0..=5 {
            let order: Vec<usize> =
                (0..6).map(|i| if i == place { 5 } else { i - usize::from(i > place) }).collect();
            let mut x = x.clone();
            let y = Array1::from_iter(y.iter().copied().chain([slope * 1e17]));
            x.push_row(far.view()).unwrap();
            let data = Data { x: x.select(Axis(0), &order), y: y.select(Axis(0), &order) };
            let mut asked = start.clone();
            for (row, &y) in data.x.rows().into_iter().zip(&data.y) {
                asked.observe(&row, y).unwrap();
                let _ = asked.mean();
            }
            let mut merged = fit(flat(2), unknown(), &rows_of(&data, 0..1));
            merged.merge(&summarize(&rows_of(&data, 1..6))).unwrap();
            found.extend([asked, merged].into_iter().chain(both_ways(flat(2), unknown(), &data)));
        }
        for posterior in found {
            for mean in [posterior.mean().unwrap(), posterior.ols().unwrap().coefficients()] {
                all_close(&mean, &[3.0 - 3.0 * slope, slope], 1e-13);
            }
            close(posterior.noise_variance().unwrap().mean(), squares / 2.0, 1e-13);
            close(posterior.predict(&x).unwrap().latent_variance()[1], squares / 10.0, 1e-13);
        }
    }
}

#[test]
fn far_rows_in_a_long_batch_fix_their_own_columns() {
    let Data { mut x, mut y } = random_data(3000, 4, 1);
    let rest: Vec<usize> = (0..3000).filter(|i| ![7, 2500].contains(i)).collect();
    let partial = (&y - &x.column(1) * 0.5 + &x.column(3) * 2.0).select(Axis(0), &rest);
    let expected =
        summarize(&Data { x: x.select(Axis(0), &rest).select(Axis(1), &[0, 2]), y: partial })
            .ols()
            .unwrap()
            .coefficients();
    x[[7, 1]] = 1e20;
    y[7] = 5e19;
    x[[2500, 3]] = 1e18;
    y[2500] = -2e18;
    for posterior in both_ways(flat(4), unknown(), &Data { x, y }) {
        all_close(&posterior.mean().unwrap(), &[expected[0], 0.5, expected[1], -2.0], 1e-12);
    }
}

#[test]
fn an_average_over_collinear_candidates_keeps_its_variances() {
    let years = Array1::<f64>::range(1971.0, 2021.0, 1.0);
    let y = years.mapv(|year| ((year - 1995.0) / 8.0).powi(5) - 9.0 * (year / 7.0).sin())
        + normals(&mut rng(1), 50);
    let variances = |unit: f64| {
        let x = features::polynomial(&(&years / unit), 5).unwrap();
        let average = ModelAverage::enumerate(
            &summarize(&Data { x: x.clone(), y: y.clone() }),
            GPrior::ZellnerSiow,
            ModelPrior::Uniform,
        )
        .unwrap();
        let average = average.with_draws(100_000, 1).unwrap();
        let found = average.predict(&x).unwrap().latent_variance();
        let drawn = average.draws().dot(&x.row(25)).var(1.0);
        close(found[25], drawn, 0.03);
        found
    };
    all_close(&variances(1.0), &variances(1000.0), 1e-3);
}
