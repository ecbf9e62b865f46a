//! Simulation-based calibration of models that combine a prior, an error law and terms.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::multilevel::ScalePriors;
use bayeslm::ndarray::{Array1, aview1};
use bayeslm::rand::RngExt;
use bayeslm::regression::Slopes;
use bayeslm::{Errors, Fit, Fitted, Regression};
use rand_distr::{Cauchy, Gamma, StudentT};

use crate::calibration::calibrate;
use crate::support::*;

const ROWS: usize = 48;
const TRIALS: u64 = 300;

/// The scale of every sd's half-Cauchy prior.
const SCALE: f64 = 0.5;

fn half_cauchy(scale: f64, rng: &mut Rng) -> f64 {
    rng.sample::<f64, _>(Cauchy::new(0.0, scale).unwrap()).abs()
}

/// A column with mean 0 and sd 1.
fn input(j: usize) -> Array1<f64> {
    let values = Array1::from(column(ROWS, |i| (i * i * (j + 1) as f64).sin()));
    (&values - values.mean().unwrap()) / values.std(0.0)
}

/// The groups are unbalanced, from 1 row to 13.
fn group(row: usize) -> usize {
    row.isqrt()
}

fn with_outcome(y: &Array1<f64>) -> Table {
    let mut rows = table(&[
        ("y", &y.to_vec()),
        ("g", &column(ROWS, |i| group(i as usize) as f64)),
        ("subject", &column(ROWS, |i| (i / 6.0).floor())),
        ("item", &column(ROWS, |i| i % 6.0)),
        ("a", &column(ROWS, |i| condition(i as usize))),
    ]);
    for j in 0..4 {
        rows = rows.with_numbers(format!("x{j}"), input(j).to_vec()).unwrap();
    }
    rows
}

fn condition(row: usize) -> f64 {
    if (row / 6 + row).is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// With standard normal priors on these coefficients, and the one half-Cauchy on these sds.
fn with_priors(mut model: Regression, coefficients: &[&str], sds: &[&str]) -> Regression {
    let mut priors = ScalePriors::default();
    for name in coefficients {
        model = model.with_mean_sd(name, 0.0, 1.0).unwrap();
    }
    for name in sds {
        priors = priors.with_sd_scale(name, SCALE).unwrap();
    }
    model.scale_priors(priors).likelihood(inverse_gamma(3.0, 2.0))
}

fn sample(model: &Regression, y: &Array1<f64>, rng: &mut Rng) -> Fit {
    let run = Sampler::seeded(rng.random()).chains(2).draws(400);
    model.clone().sampler(&run).fit(&with_outcome(y)).unwrap()
}

/// The share of draws that are below each truth.
fn ranks<const N: usize>(fit: &Fit, truths: [(&str, f64); N]) -> [f64; N] {
    let draws = fit.draws(800).unwrap();
    truths.map(|(name, truth)| {
        let below = draws.numbers(name).unwrap().iter().filter(|&&draw| draw < truth).count();
        (below as f64 + 0.5) / 801.0
    })
}

#[test]
#[ignore = "a long simulation"]
fn student_t_errors_with_groups_are_calibrated() {
    let sd_name = "sd(intercept | g)";
    let model = regression("y ~ x0 + (1 | g)").errors(Errors::student_t());
    let model = with_priors(model, &["intercept", "x0"], &[sd_name]);
    calibrate(TRIALS, |rng| {
        let nu = std::iter::repeat_with(|| rng.sample(Gamma::new(2.0, 10.0).unwrap()))
            .find(|&nu| nu > 1.0)
            .unwrap();
        let sigma = draw_noise_sd(rng);
        let sd = half_cauchy(SCALE, rng);
        let beta = normals(rng, 2);
        let effects = normals(rng, 7) * sd;
        let rest = |i| effects[group(i)] + sigma * rng.sample::<f64, _>(StudentT::new(nu).unwrap());
        let y = input(0) * beta[1] + beta[0] + Array1::from_shape_fn(ROWS, rest);
        let truths = [
            ("x0", beta[1]),
            ("sigma", sigma),
            ("nu", nu),
            (sd_name, sd),
            ("intercept | g[0]", effects[0]),
        ];
        ranks(&sample(&model, &y, rng), truths)
    });
}

#[test]
#[ignore = "a long simulation"]
fn a_spread_with_a_smooth_is_calibrated() {
    let model = regression("y ~ s(x0, k = 8)");
    let model = with_priors(model, &["intercept", "linear(s(x0))"], &["sd(s(x0))"]);
    // Under so much noise the posterior is the prior, whose curves are then the truths.
    let blank = with_outcome(&input(3));
    let noise = bayeslm::Likelihood::known_sd(1e6).unwrap();
    let curves = model
        .clone()
        .likelihood(noise)
        .fit(&blank)
        .unwrap()
        .predict_draws(&blank, 5000)
        .unwrap()
        .latent;
    let model = model.errors(Errors::varying("~ x1").unwrap());
    calibrate(TRIALS, |rng| {
        let curve = curves.row(rng.random_range(0..5000));
        let sigma = draw_noise_sd(rng);
        let slope = normal(rng);
        let y = &curve + (input(1) * slope).exp() * normals(rng, ROWS) * sigma;
        let fit = sample(&model, &y, rng);
        let predicted = fit.predict(&blank).unwrap();
        let at = |row: usize| predicted.latent(row).unwrap().cdf(curve[row]);
        [
            fit.noise_sd().unwrap().cdf(sigma),
            fit.hyperparameter("log_sd(x1)").unwrap().cdf(slope),
            at(0),
            at(7),
        ]
    });
}

/// The intercept is flat, so no rank depends on its truth.
#[test]
#[ignore = "a long simulation"]
fn the_horseshoe_with_groups_is_calibrated() {
    let sd_name = "sd(intercept | g)";
    let model = regression("y ~ x0 + x1 + x2 + x3 + (1 | g)").slopes(Slopes::Horseshoe(0.2.into()));
    let model = with_priors(model, &[], &[sd_name]);
    calibrate(TRIALS, |rng| {
        let sigma = draw_noise_sd(rng);
        let tau = half_cauchy(0.2, rng);
        let sd = half_cauchy(SCALE, rng);
        let beta: Vec<f64> =
            (0..4).map(|_| sigma * tau * half_cauchy(1.0, rng) * normal(rng)).collect();
        let effects = normals(rng, 7) * sd;
        let mut y =
            normals(rng, ROWS) * sigma + aview1(&column(ROWS, |i| effects[group(i as usize)]));
        for (j, &slope) in beta.iter().enumerate() {
            y.scaled_add(slope, &input(j));
        }
        let truths = [
            ("x0", beta[0]),
            ("sigma", sigma),
            ("tau", tau),
            (sd_name, sd),
            ("intercept | g[6]", effects[6]),
        ];
        ranks(&sample(&model, &y, rng), truths)
    });
}

/// One grouping's intercepts and slopes.
struct Correlated {
    sds: [f64; 2],
    correlation: f64,
    effects: Vec<[f64; 2]>,
}

impl Correlated {
    fn draw(levels: usize, rng: &mut Rng) -> Self {
        let sds = [half_cauchy(SCALE, rng), half_cauchy(SCALE, rng)];
        let correlation: f64 = rng.random_range(-1.0..1.0);
        let effect = |_| {
            let first = normal(rng);
            let second =
                correlation * first + (1.0 - correlation * correlation).sqrt() * normal(rng);
            [sds[0] * first, sds[1] * second]
        };
        Self { sds, correlation, effects: (0..levels).map(effect).collect() }
    }

    fn at(&self, level: usize, condition: f64) -> f64 {
        self.effects[level][0] + condition * self.effects[level][1]
    }
}

#[test]
#[ignore = "a long simulation"]
fn crossed_slopes_are_calibrated() {
    let sds =
        ["sd(intercept | subject)", "sd(a | subject)", "sd(intercept | item)", "sd(a | item)"];
    let model =
        with_priors(regression("y ~ a + (a | subject) + (a | item)"), &["intercept", "a"], &sds);
    calibrate(TRIALS, |rng| {
        let sigma = draw_noise_sd(rng);
        let beta = normals(rng, 2);
        let subjects = Correlated::draw(8, rng);
        let items = Correlated::draw(6, rng);
        let mean = |i| {
            beta[0]
                + beta[1] * condition(i)
                + subjects.at(i / 6, condition(i))
                + items.at(i % 6, condition(i))
        };
        let y = Array1::from_shape_fn(ROWS, mean) + normals(rng, ROWS) * sigma;
        let truths = [
            ("a", beta[1]),
            ("sigma", sigma),
            (sds[0], subjects.sds[0]),
            (sds[3], items.sds[1]),
            ("cor(intercept, a | subject)", subjects.correlation),
            ("a | item[0]", items.effects[0][1]),
        ];
        ranks(&sample(&model, &y, rng), truths)
    });
}
