//! The steps of online models, and the first answers of wide ones.

mod support;

use std::cell::LazyCell;
use std::hint::black_box;

use bayeslm::dynamic::Ar1;
use bayeslm::evaluate::Forecaster;
use bayeslm::ndarray::{Array1, s};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::{Likelihood, Posterior, Prior, Statistics};
use support::clock::bench;
use support::data::{Data, generate};

const ROWS: usize = 2000;
const ARMS: usize = 200;

fn normal_prior(columns: usize) -> Prior<f64> {
    Prior::isotropic_sd(columns, 10.0).unwrap()
}

/// Each call is one step.
fn steps(columns: usize) {
    let Data { x, y } = generate("realistic", ROWS, columns);
    let known = Likelihood::known_sd(1.0).unwrap();
    let unknown = Likelihood::unknown_variance();
    let mut i = 0;
    for (name, prior, noise, factor) in [
        ("plain", normal_prior(columns), known, 1.0),
        ("flat", Prior::flat(columns).unwrap(), unknown, 0.999),
        ("independent", normal_prior(columns), unknown, 0.99),
    ] {
        let mut posterior = Posterior::from_prior(prior, noise).update(&x, &y).unwrap();
        bench(&format!("step-{columns}/{name}"), || {
            i = (i + 1) % ROWS;
            posterior.forget(factor).unwrap();
            black_box(posterior.predict_row(&x.row(i)).unwrap().observation().sd());
            posterior.observe(&x.row(i), y[i]).unwrap();
        });
    }

    let mut idle = Posterior::from_prior(normal_prior(columns), unknown).update(&x, &y).unwrap();
    bench(&format!("step-{columns}/idle"), || idle.forget(black_box(1.0 - 1e-9)));

    let mut series = Ar1::new(normal_prior(columns), known, 0.5).unwrap();
    series.absorb(&x, &y).unwrap();
    bench(&format!("step-{columns}/ar1"), || {
        i = (i + 1) % ROWS;
        black_box(series.forecast(&x.row(i), 1).unwrap().sd());
        series.observe(&x.row(i), y[i]).unwrap();
    });
}

/// Each call is one decision: all the arms forget and draw, and the best learns.
fn thompson() {
    let Data { x, y } = generate("plain", ROWS, 16);
    let first_x = x.slice(s![..100, ..]);
    let first_y = y.slice(s![..100]);
    let proper = Likelihood::inverse_gamma(2.0, 1.0).unwrap();
    for (name, prior, noise) in [
        ("known", normal_prior(16), Likelihood::known_sd(1.0).unwrap()),
        ("conjugate", normal_prior(16).relative_to_noise(), proper),
        ("independent", normal_prior(16), proper),
    ] {
        let start = Posterior::from_prior(prior, noise).update(&first_x, &first_y).unwrap();
        let mut arms = vec![start; ARMS];
        let mut draw = Array1::zeros(16);
        let mut i = 0;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        bench(&format!("thompson/{name}"), || {
            i = (i + 1) % ROWS;
            let mut best = 0;
            let mut best_guess = f64::NEG_INFINITY;
            for (k, arm) in arms.iter_mut().enumerate() {
                arm.forget(0.9999).unwrap();
                arm.sample_into(&mut rng, &mut draw).unwrap();
                let guess = draw.dot(&x.row(i));
                if guess > best_guess {
                    best = k;
                    best_guess = guess;
                }
            }
            arms[best].observe(&x.row(i), y[i]).unwrap();
        });
    }
}

fn first_answers(columns: usize) {
    let noise = Likelihood::unknown_variance();
    let statistics = LazyCell::new(|| {
        let Data { x, y } = generate("realistic", 4000, columns);
        Statistics::from_rows(&x, &y).unwrap()
    });
    let independent = normal_prior(columns);
    let conjugate = independent.clone().relative_to_noise();
    for (name, prior) in [("conjugate", conjugate), ("independent", independent)] {
        bench(&format!("first-{columns}/{name}"), || {
            Posterior::from_statistics(prior.clone(), noise, &statistics).unwrap().mean()
        });
    }
}

fn wide() {
    let data = LazyCell::new(|| generate("plain", 8192, 4096));
    let fit = || {
        let start =
            Posterior::from_prior(Prior::flat(4096).unwrap(), Likelihood::unknown_variance());
        start.update(&data.x, &data.y).unwrap()
    };
    bench("wide/fit", fit);
    let unsolved = LazyCell::new(fit);
    bench("wide/summary", || unsolved.clone().summary(0.95).unwrap());
}

fn main() {
    steps(16);
    steps(128);
    thompson();
    for columns in [1000, 1024, 2048] {
        first_answers(columns);
    }
    wide();
}
