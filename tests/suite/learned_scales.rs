//! No interval treats an estimated scale as known: exact cases, and coverage by simulation.

use bayeslm::dynamic::{Ar1, Drift, RandomWalk};
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Array2, array, s};
use bayeslm::shrinkage::{GlobalScale, horseshoe};
use bayeslm::{EmpiricalBayes, Fitted, Likelihood, Posterior, Prior, Scaling, features};

use crate::support::*;

fn ridge(data: &Data) -> EmpiricalBayes<f64> {
    EmpiricalBayes::fit(&summarize(data), Scaling::AsGiven).unwrap()
}

/// Exact posteriors on a fine grid of a hyperparameter, each with its prior weight times evidence.
struct BruteForce<M>(Vec<(f64, f64, M)>);

impl<M> BruteForce<M> {
    /// The hyperparameter has the density sech(u − center).
    fn new(center: f64, reach: f64, at: impl Fn(f64) -> (f64, M)) -> Self {
        let nodes = (0..600).map(|k| center + reach * (f64::from(k) - 299.5) / 300.0);
        let node = |u: f64| {
            let (ln_evidence, model) = at(u);
            (u, ln_evidence.exp() / (u - center).cosh(), model)
        };
        Self(nodes.map(node).collect())
    }

    fn mean(&self, value: impl Fn(f64, &M) -> f64) -> f64 {
        let total: f64 = self.0.iter().map(|node| node.1).sum();
        self.0.iter().map(|(u, weight, model)| weight * value(*u, model)).sum::<f64>() / total
    }
}

#[test]
fn empirical_bayes_is_the_average_of_ridge_posteriors() {
    for (rows, columns) in [(12, 4), (7, 11)] {
        let data @ Data { x, y: _ } = &random_data(rows, columns, 1);
        let found = ridge(data);
        let statistics = summarize(data);
        let noise = Likelihood::unknown_variance();
        let squares = x.var_axis(bayeslm::ndarray::Axis(0), 1.0).sum();
        let prior = |ratio: f64| {
            let sds =
                Array1::from_shape_fn(columns, |j| if j == 0 { f64::INFINITY } else { ratio });
            Prior::from_mean_sd(&Array1::zeros(columns), &sds).unwrap().relative_to_noise()
        };
        let model = |ratio| bayeslm::evaluate::Model::new(prior(ratio), noise);
        let expected = BruteForce::new(-0.5 * squares.ln(), 15.0, |u| {
            let ln = bayeslm::evaluate::log_bayes_factor(&statistics, &model(u.exp()), &model(1.0));
            (ln.unwrap(), fit(prior(u.exp()), noise, data))
        });
        let new_row = Array2::from_shape_fn((1, columns), |(_, j)| 1.0 + j as f64 / 4.0);
        let observation = |fit: &dyn Fitted| fit.predict(&new_row).unwrap().observation(0).unwrap();
        let (low, _) = observation(&found).interval(0.9).unwrap();
        close(expected.mean(|_, exact| observation(exact).cdf(low)), 0.05, 1e-4);
        let mean = expected.mean(|_, exact| exact.mean().unwrap()[1]);
        let variance = expected.mean(|_, exact| {
            exact.covariance().unwrap()[[1, 1]] + (exact.mean().unwrap()[1] - mean).powi(2)
        });
        close(found.mean().unwrap()[1], mean, 1e-5);
        all_close(
            &[found.covariance().unwrap()[[1, 1]], found.coefficient(1).unwrap().variance()],
            &[variance; 2],
            1e-4,
        );
        let tau = found.hyperparameter("tau").unwrap().median();
        close(expected.mean(|u, exact| exact.noise_sd().unwrap().cdf(tau / u.exp())), 0.5, 1e-4);
        let draws = found.draw(&mut rng(1), 40_000).unwrap().coefficients;
        same_covariance(&sample_covariance(&draws), &found.covariance().unwrap(), 0.06);
    }
}

#[test]
fn empirical_bayes_is_unsure_where_the_evidence_peaks_at_an_edge() {
    let (low, high) = ridge(&Data { x: line(1.0, 5), y: array![2.0, 4.0, 1.0, 5.0, 3.0] })
        .coefficient(1)
        .unwrap()
        .interval(0.95)
        .unwrap();
    assert!((-1.45..-0.4).contains(&low) && (0.6..2.05).contains(&high), "{low}, {high}");
    let x = array![[1.0, 4.0, 3.0], [1.0, 2.0, 3.0], [1.0, 4.0, 0.0]];
    let saturated = ridge(&Data { x: x.clone(), y: array![6.0, 5.0, 7.0] });
    let (low, high) =
        saturated.predict(&x).unwrap().observation(0).unwrap().interval(0.95).unwrap();
    assert!(saturated.noise_sd() < 1e-4 && high - low > 3.0, "{low}, {high}");
}

#[test]
fn empirical_bayes_covers_small_slopes() {
    for (rows, slopes, tau) in [(10, 1, 0.3), (20, 3, 0.2), (100, 5, 0.1)] {
        let covered = share(1000, |rng| {
            let x = features::with_intercept(&Array2::from_shape_simple_fn((rows, slopes), || {
                normal(rng)
            }));
            let truth = normals(rng, slopes + 1) * tau;
            let y = x.dot(&truth) + normals(rng, rows);
            holds(&ridge(&Data { x, y }).coefficient(1).unwrap(), truth[1], 0.95)
        });
        println!("empirical Bayes at n = {rows}: {covered}");
        assert!((0.90..0.99).contains(&covered), "{covered}");
    }
}

#[test]
fn leave_one_out_leaves_out_the_choice_of_scale_too() {
    let entry = |(i, j): (usize, usize)| if j == 0 { 1.0 } else { ((i * i * j + j) as f64).sin() };
    let data @ Data { x, y } = &Data {
        x: Array2::from_shape_fn((30, 16), entry),
        y: Array1::from_shape_fn(30, |i| (0.7 * (i * i) as f64 + 1.0).sin()),
    };
    let found = ridge(data).posterior().leave_one_out(x, y).unwrap().sum();
    let refit = |i: usize| {
        let others: Vec<usize> = (0..30).filter(|&k| k != i).collect();
        let others = ridge(&Data {
            x: x.select(bayeslm::ndarray::Axis(0), &others),
            y: y.select(bayeslm::ndarray::Axis(0), &others),
        });
        others.predict(&x.slice(s![i..=i, ..])).unwrap().observation(0).unwrap().ln_pdf(y[i])
    };
    let expected: f64 = (0..30).map(refit).sum();
    println!("leave-one-out {found}, by refits {expected}");
    assert!((found - expected).abs() < 0.2 && found < -33.5, "{found}, {expected}");
}

#[test]
#[ignore = "takes a minute or two"]
fn the_horseshoe_finds_the_noise_with_more_columns_than_rows() {
    for (scale, seeds) in [(GlobalScale::Automatic, 0..3), (GlobalScale::Fixed(1.0), 3..6)] {
        let mut held = 0;
        let mut covered = 0.0;
        for seed in seeds {
            let mut rng = rng(seed);
            let x = features::with_intercept(&Array2::from_shape_simple_fn((360, 200), || {
                normal(&mut rng)
            }));
            let truth =
                Array1::from_shape_fn(201, |j| *[1.0, 2.0, -1.5, 1.0].get(j).unwrap_or(&0.0));
            let y = x.dot(&truth) + normals(&mut rng, 360);
            let statistics = summarize(&rows_of(&Data { x: x.clone(), y: y.clone() }, 0..60));
            let posterior = horseshoe(
                &statistics,
                Likelihood::unknown_variance(),
                scale,
                Scaling::Standardized,
                &Sampler::seeded(seed),
            )
            .unwrap();
            let at = posterior.predict(&x).unwrap();
            let inside =
                (60..360).filter(|&i| holds(&at.observation(i).unwrap(), y[i], 0.9)).count();
            println!(
                "{scale:?}: σ in {:?}, {inside} of 300, {} draws",
                posterior.noise_sd().interval(0.95),
                posterior.noise_sd_draws().len()
            );
            held += usize::from(holds(&posterior.noise_sd(), 1.0, 0.95));
            covered += inside as f64 / 900.0;
        }
        assert!(held == 3 && covered >= 0.85, "{held} of 3, {covered}");
    }
}

fn trend(rows: usize, rng: &mut Rng) -> Data {
    let mut error = normal(rng) / 0.6;
    let x = line(0.0, rows);
    let y = x.column(1).mapv(|t| {
        error = 0.8 * error + normal(rng);
        0.3 * t + error
    });
    Data { x, y }
}

fn with_rho(prior: Prior<f64>, noise: Likelihood<f64>, Data { x, y }: &Data) -> Ar1<f64> {
    let mut model = Ar1::with_rho_by_evidence(prior, noise, x, y).unwrap();
    model.absorb(x, y).unwrap();
    model
}

#[test]
fn rho_is_integrated_over() {
    let data = trend(25, &mut rng(1));
    let prior = standard_prior(2).relative_to_noise();
    let noise = inverse_gamma(2.0, 1.0);
    let found = with_rho(prior.clone(), noise, &data);
    let expected = BruteForce::new(0.0, 4.95, |u| {
        let mut model = Ar1::new(prior.clone(), noise, u.tanh()).unwrap();
        model.absorb(&data.x, &data.y).unwrap();
        (model.log_evidence().unwrap(), model)
    });
    let next = array![[1.0, 25.0]];
    let low = found.predict(&next).unwrap().observation(0).unwrap().quantile(0.1).unwrap();
    close(
        expected.mean(|_, model| model.predict(&next).unwrap().observation(0).unwrap().cdf(low)),
        0.1,
        1e-3,
    );
    close(found.mean().unwrap()[1], expected.mean(|_, model| model.mean().unwrap()[1]), 1e-3);
    close(found.hyperparameter("rho").unwrap().mean(), expected.mean(|u, _| u.tanh()), 5e-3);
    let evidence =
        expected.0.iter().map(|node| node.1).sum::<f64>() * 4.95 / 300.0 / std::f64::consts::PI;
    close(found.log_evidence().unwrap(), evidence.ln(), 1e-4);
}

#[test]
fn a_trend_is_covered_when_rho_is_learned() {
    for rows in [20, 50] {
        let covered = share(600, |rng| {
            let model = with_rho(flat(2), Likelihood::unknown_variance(), &trend(rows, rng));
            holds(&model.coefficient(1).unwrap(), 0.3, 0.95)
        });
        println!("a trend at n = {rows}: {covered}");
        assert!((0.90..0.995).contains(&covered), "{covered}");
    }
}

#[test]
fn a_level_is_covered_when_its_drift_is_learned() {
    let drift = Drift::from_sd(&array![1.0]).unwrap().relative_to_noise();
    let start = RandomWalk::new(flat(1), Likelihood::unknown_variance(), drift).unwrap();
    for (rows, step) in [(20, 0.1), (20, 1.0), (40, 0.3)] {
        let covered = share(300, |rng| {
            let x = Array2::ones((rows, 1));
            let mut level = 0.0;
            let y = Array1::from_shape_simple_fn(rows, || {
                level += step * normal(rng);
                level + normal(rng)
            });
            let mut model = start.with_drift_by_evidence(&x, &y).unwrap();
            model.absorb(&x, &y).unwrap();
            holds(&model.coefficient(0).unwrap(), level, 0.95)
        });
        println!("a level at n = {rows}, step {step}: {covered}");
        assert!(covered >= 0.90, "{covered}");
    }
}

#[test]
fn forgetting_does_not_inflate_the_noise() {
    for (columns, half_life) in [(4, 6.0), (10, 12.0)] {
        for prior in [flat(columns), Prior::isotropic_sd(columns, 100.0).unwrap()] {
            let x = random_data(3000, columns, 1).x;
            let y = normals(&mut rng(2), 3000);
            let mut posterior = Posterior::from_prior(prior, Likelihood::unknown_variance());
            let mut medians = Vec::new();
            for (i, (row, &y)) in x.rows().into_iter().zip(&y).enumerate() {
                posterior.forget_by_half_life(half_life, 1.0).unwrap();
                posterior.observe(&row, y).unwrap();
                medians.extend(
                    (i % 20 == 19 && i > 100).then(|| posterior.noise_sd().unwrap().median()),
                );
            }
            let sd = Array1::from(medians).mean().unwrap();
            println!("σ under forgetting at p = {columns}: {sd}");
            close(sd, 1.0, 0.08);
        }
    }
}
