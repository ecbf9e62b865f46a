//! The time that the models take once the rows are summarised.

mod support;

use std::cell::LazyCell;

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::dynamic::Rolling;
use bayeslm::mcmc::Sampler;
use bayeslm::shrinkage::{LaplacePrior, laplace};
use bayeslm::{Likelihood, Posterior, Prior, Scaling, Statistics};
use support::clock::bench;
use support::data::{Data, generate};

fn summarize(rows: usize, columns: usize) -> Statistics {
    let Data { x, y } = generate("realistic", rows, columns);
    Statistics::from_rows(&x, &y).unwrap()
}

fn summary() {
    let prior = Prior::isotropic_sd(10, 10.0).unwrap();
    let noise = Likelihood::inverse_gamma(0.01, 0.01).unwrap();
    for rows in [20, 500, 5_000_000] {
        let statistics = LazyCell::new(|| summarize(rows, 10));
        bench(&format!("independent_summary/{rows}"), || {
            let posterior = Posterior::from_statistics(prior.clone(), noise, &statistics).unwrap();
            posterior.summary(0.95).unwrap()
        });
    }
}

fn leave_one_out() {
    let Data { x, y } = generate("realistic", 100_000, 10);
    let known = Likelihood::known_sd(1.0).unwrap();
    for (name, noise) in [("known", known), ("conjugate", Likelihood::unknown_variance())] {
        let start = Posterior::from_prior(Prior::flat(10).unwrap(), noise);
        let posterior = start.update(&x, &y).unwrap();
        bench(&format!("{name}/predict"), || {
            let at = posterior.predict(&x).unwrap();
            [at.mean(), at.observation_variance()]
        });
        bench(&format!("{name}/leave_one_out"), || posterior.leave_one_out(&x, &y).unwrap().sum());
    }
}

fn subsets(rows: usize) {
    let statistics = LazyCell::new(|| summarize(rows, 21));
    let fixed = GPrior::Fixed(rows as f64);
    for (name, g_prior) in [("fixed_g", fixed), ("zellner_siow", GPrior::ZellnerSiow)] {
        bench(&format!("million_models/{name}/{rows}"), || {
            ModelAverage::enumerate(&statistics, g_prior, ModelPrior::Uniform).unwrap()
        });
    }
}

fn lasso(rows: usize) {
    let statistics = LazyCell::new(|| summarize(rows, 11));
    let noise = Likelihood::unknown_variance();
    let prior = LaplacePrior::Lambda(1.0);
    let sampler = Sampler::seeded(1);
    bench(&format!("ten_thousand_lasso_draws/{rows}"), || {
        laplace(&statistics, noise, prior, Scaling::Standardized, &sampler).unwrap()
    });
}

fn rolling() {
    let Data { x, y } = generate("realistic", 100_000, 8);
    let noise = Likelihood::unknown_variance();
    for window in [100, 10_000] {
        let mut model = Rolling::new(Prior::flat(8).unwrap(), noise, window).unwrap();
        bench(&format!("rolling_100000_rows/{window}"), || {
            for (row, &y) in x.rows().into_iter().zip(&y) {
                model.observe(&row, y).unwrap();
            }
        });
    }
}

fn main() {
    summary();
    leave_one_out();
    for rows in [500, 5_000_000] {
        subsets(rows);
        lasso(rows);
    }
    rolling();
}
