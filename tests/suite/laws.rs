//! Laws that hold for any data, in both float types.

macro_rules! laws {
    ($module:ident, $float:ty, $tolerance:expr) => {
        mod $module {
            use approx::assert_relative_eq;
            use bayeslm::ndarray::{Array1, Array2, Axis, ShapeBuilder, s};
            use bayeslm::rand::seq::SliceRandom;
            use bayeslm::{Likelihood, Posterior, Prior, Statistics};
            use proptest::prelude::*;

            use crate::support::{config, inverse, Data, random_data, rng};

            type F = $float;
            const TOLERANCE: F = $tolerance;

            fn data(rows: usize, columns: usize, seed: u64) -> (Array2<F>, Array1<F>) {
                let Data { mut x, y } = random_data(rows, columns, seed);
                // Some data have no intercept, and some lose it part-way.
                match seed % 3 {
                    0 => x.column_mut(0).assign(&y.mapv(f64::sin)),
                    1 => x[[rows * 2 / 3, 0]] = 0.0,
                    _ => {}
                }
                (x.mapv(|v| v as F), y.mapv(|v| v as F))
            }

            fn start(columns: usize, sd: F) -> Posterior<F> {
                let noise = Likelihood::known_variance(2.0).unwrap();
                Posterior::from_prior(Prior::isotropic_sd(columns, sd).unwrap(), noise)
            }

            fn length(vector: Array1<F>) -> F {
                vector.dot(&vector).sqrt()
            }

            #[track_caller]
            fn assert_same(found: &Posterior<F>, expected: &Posterior<F>) {
                assert_relative_eq!(
                    found.mean().unwrap(),
                    expected.mean().unwrap(),
                    epsilon = TOLERANCE
                );
                let covariance = expected.covariance().unwrap();
                let epsilon = TOLERANCE * covariance.diag().sum();
                assert_relative_eq!(found.covariance().unwrap(), covariance, epsilon = epsilon);
                let found = found.log_evidence().unwrap();
                let expected = expected.log_evidence().unwrap();
                assert_relative_eq!(found, expected, max_relative = TOLERANCE);
            }

            proptest! {
                #![proptest_config(config(32))]

                #[test]
                fn a_wider_prior_moves_the_mean_from_the_prior_to_ols(
                    columns in 1..7usize, seed: u64,
                ) {
                    let (x, y) = data(30, columns, seed);
                    let ols =
                        start(columns, 1.0).update(&x, &y).unwrap().ols().unwrap().coefficients();
                    let mut to_ols = F::INFINITY;
                    let mut to_prior = 0.0;
                    for sd in [0.01, 0.1, 0.5, 2.0, 10.0, 1e8] {
                        let mean = start(columns, sd).update(&x, &y).unwrap().mean().unwrap();
                        prop_assert!(
                            length(&mean - &ols) < to_ols && length(mean.clone()) > to_prior
                        );
                        to_ols = length(&mean - &ols);
to_prior = length(mean);
                    }
                    prop_assert!(to_ols < TOLERANCE);
                }

                #[test]
                fn repeating_the_rows_moves_the_mean_to_ols(columns in 1..7usize, seed: u64) {
                    let (x, y) = data(30, columns, seed);
                    let mut posterior = start(columns, 0.3).update(&x, &y).unwrap();
                    let ols = posterior.ols().unwrap().coefficients();
                    let mut distances = Vec::new();
                    for _ in 0..10 {
                        distances.push(length(posterior.mean().unwrap() - &ols));
                        posterior.merge(&posterior.statistics().clone()).unwrap();
                    }
                    prop_assert!(
                        distances.is_sorted_by(|a, b| a > b) && distances[9] < distances[0] / 50.0
                    );
                }

                #[test]
                fn the_mean_is_ridge_and_a_weighted_average(
                    rows in 20..1500usize, columns in 1..7usize, penalty in 0.1..50.0f64, seed: u64,
                ) {
                    let (x, y) = data(rows, columns, seed);
                    let wide_x = x.mapv(f64::from);
                    let wide_y = y.mapv(f64::from);
                    let gram = wide_x.t().dot(&wide_x) + Array2::<f64>::eye(columns) * penalty;
                    let ridge = inverse(&gram).dot(&wide_x.t().dot(&wide_y)).mapv(|v| v as F);

                    let posterior =
                        start(columns, (2.0 / penalty).sqrt() as F).update(&x, &y).unwrap();
                    assert_relative_eq!(posterior.mean().unwrap(), ridge, epsilon = TOLERANCE);
                    let penalties =
                        posterior.prior().ridge_penalties(&posterior.likelihood()).unwrap();
                    assert_relative_eq!(penalties[0], penalty as F, max_relative = TOLERANCE);
                    let by_penalty = posterior
                        .with_prior(Prior::from_ridge_penalty(columns, penalty as F).unwrap());
                    assert_same(&by_penalty.unwrap(), &posterior);

                    let average = posterior
                        .data_weight()
                        .unwrap()
                        .dot(&posterior.ols().unwrap().coefficients());
                    assert_relative_eq!(average, ridge, epsilon = TOLERANCE);
                }

                #[test]
                fn any_split_order_or_sharding_gives_one_posterior(
                    rows in 3..3000usize, columns in 1..12usize, share in 0.0..1.0f64, seed: u64,
                ) {
                    let (x, y) = data(rows, columns, seed);
                    let whole = start(columns, 1.0).update(&x, &y).unwrap();
                    let mut order: Vec<usize> = (0..rows).collect();
                    order.shuffle(&mut rng(seed));
                    let (first, second) = order.split_at((share * rows as f64) as usize);
                    let part = |rows: &[usize]| (x.select(Axis(0), rows), y.select(Axis(0), rows));
                    let (x1, y1) = part(first);
                    let (x2, y2) = part(second);

                    let mut batches = start(columns, 1.0).update(&x1, &y1).unwrap();
                    let mut shards = batches.clone();
                    let mut stream = batches.clone();
                    batches.absorb(&x2, &y2).unwrap();
                    shards.merge(&Statistics::from_rows(&x2, &y2).unwrap()).unwrap();
                    // Asking first makes `observe` keep the solution current.
                    stream.mean().unwrap();
for &i in second.iter() { stream.observe(&x.row(i), y[i]).unwrap(); }
                    for posterior in [batches, shards, stream] {
                        assert_same(&posterior, &whole);
                        prop_assert_eq!(posterior.statistics().has_intercept(), seed % 3 == 2);
                    }
                }

                #[test]
                fn selecting_columns_is_fitting_them(rows in 10..600usize, seed: u64) {
                    let (x, y) = data(rows, 5, seed);
                    let statistics = Statistics::from_rows(&x, &y).unwrap();
                    for columns in [[0, 3, 1], [4, 0, 2]] {
                        let mut selected = start(3, 1.0);
                        selected.merge(&statistics.select(&columns).unwrap()).unwrap();
                        assert_same(
                            &selected,
                            &start(3, 1.0).update(&x.select(Axis(1), &columns), &y).unwrap(),
                        );
                    }
                }

                #[test]
                fn each_row_shrinks_the_covariance_and_adds_its_density_to_the_evidence(
                    columns in 1..7usize, seed: u64,
                ) {
                    let (x, y) = data(20, columns, seed);
                    let probes = data(8, columns, !seed).0;
                    let mut posterior = start(columns, 1.0);
                    let mut evidence = 0.0;
                    for (row, &y) in x.rows().into_iter().zip(&y) {
                        let before = posterior.predict(&probes).unwrap().latent_variance();
                        evidence += posterior.predict_row(&row).unwrap().observation().ln_pdf(y);
                        posterior.observe(&row, y).unwrap();
                        let after = posterior.predict(&probes).unwrap();
                        prop_assert!(
                            after
                                .latent_variance()
                                .iter()
                                .zip(before)
                                .all(|(&a, b)| a <= b * (1.0 + TOLERANCE))
                        );
                        let noise = after.observation_variance() - after.latent_variance();
                        assert_relative_eq!(noise, Array1::from_elem(8, 2.0), epsilon = TOLERANCE);
                    }
                    assert_relative_eq!(
                        posterior.log_evidence().unwrap(),
                        evidence,
                        max_relative = TOLERANCE
                    );
                }

                #[test]
                fn every_memory_layout_agrees(
                    rows in 1..900usize, columns in 1..12usize, seed: u64,
                ) {
                    let (x, y) = data(rows, columns, seed);
                    let expected = start(columns, 1.0).update(&x, &y).unwrap();
                    let mut by_column = Array2::zeros((rows, columns).f());
                    let mut padded = Array2::zeros((2 * rows, 3 * columns));
                    let mut spaced_y = Array1::zeros(2 * rows);
                    by_column.assign(&x);
                    padded.slice_mut(s![..;-2, ..;-3]).assign(&x);
                    spaced_y.slice_mut(s![..;-2]).assign(&y);
                    let mut wide = padded.clone();
                    wide.slice_mut(s![..;2, ..columns]).assign(&x);
                    for view in [
                        by_column.view(),
                        padded.slice(s![..;-2, ..;-3]),
                        wide.slice(s![..;2, ..columns]),
                    ] {
                        let found =
                            start(columns, 1.0).update(&view, &spaced_y.slice(s![..;-2])).unwrap();
                        prop_assert_eq!(found.statistics(), expected.statistics());
                        prop_assert_eq!(
                            found.predict(&view).unwrap().mean(),
                            expected.predict(&x).unwrap().mean()
                        );
                    }
                }
            }
        }
    };
}

laws!(single, f32, 2e-5);
laws!(double, f64, 1e-11);
