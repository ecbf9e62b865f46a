//! The time that the models take once the rows are summarised.

mod support;

use std::cell::LazyCell;

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::dynamic::Rolling;
use bayeslm::mcmc::Sampler;
use bayeslm::shrinkage::{LaplacePrior, laplace};
use bayeslm::{Likelihood, Posterior, Prior, Scaling, Statistics};
use criterion::Criterion;

fn summarize(rows: usize, columns: usize) -> Statistics {
    let (x, y) = support::generate("realistic", rows, columns);
    Statistics::from_rows(&x, &y).unwrap()
}

fn summary(criterion: &mut Criterion) {
    let (prior, noise) =
        (Prior::isotropic_sd(10, 10.0).unwrap(), Likelihood::inverse_gamma(0.01, 0.01).unwrap());
    for rows in [20, 500, 5_000_000] {
        let statistics = LazyCell::new(|| summarize(rows, 10));
        criterion.bench_function(&format!("independent_summary/{rows}"), |b| {
            let statistics = &*statistics;
            b.iter(|| {
                Posterior::from_statistics(prior.clone(), noise, statistics)
                    .unwrap()
                    .summary(0.95)
                    .unwrap()
            });
        });
    }
}

fn leave_one_out(criterion: &mut Criterion) {
    let (x, y) = support::generate("realistic", 100_000, 10);
    for (name, noise) in [
        ("known", Likelihood::known_sd(1.0).unwrap()),
        ("conjugate", Likelihood::unknown_variance()),
    ] {
        let posterior =
            Posterior::from_prior(Prior::flat(10).unwrap(), noise).update(&x, &y).unwrap();
        criterion.bench_function(&format!("{name}/predict"), |b| {
            b.iter(|| {
                posterior.predict(&x).map(|at| (at.mean(), at.observation_variance())).unwrap()
            });
        });
        criterion.bench_function(&format!("{name}/leave_one_out"), |b| {
            b.iter(|| posterior.leave_one_out(&x, &y).unwrap().sum())
        });
    }
}

fn free_of_the_rows(criterion: &mut Criterion) {
    for rows in [500, 5_000_000] {
        let wide = LazyCell::new(|| summarize(rows, 21));
        for (name, g_prior) in
            [("fixed_g", GPrior::Fixed(rows as f64)), ("zellner_siow", GPrior::ZellnerSiow)]
        {
            criterion.bench_function(&format!("million_models/{name}/{rows}"), |b| {
                let statistics = &*wide;
                b.iter(|| {
                    ModelAverage::enumerate(statistics, g_prior, ModelPrior::Uniform).unwrap()
                });
            });
        }
        let narrow = LazyCell::new(|| summarize(rows, 11));
        criterion.bench_function(&format!("ten_thousand_lasso_draws/{rows}"), |b| {
            let (statistics, noise, sampler) =
                (&*narrow, Likelihood::unknown_variance(), Sampler::seeded(1));
            b.iter(|| {
                laplace(
                    statistics,
                    noise,
                    LaplacePrior::Lambda(1.0),
                    Scaling::Standardized,
                    &sampler,
                )
                .unwrap()
            });
        });
    }
}

fn rolling(criterion: &mut Criterion) {
    let (x, y) = support::generate("realistic", 100_000, 8);
    for window in [100, 10_000] {
        let mut model =
            Rolling::new(Prior::flat(8).unwrap(), Likelihood::unknown_variance(), window).unwrap();
        criterion.bench_function(&format!("rolling_100000_rows/{window}"), |b| {
            b.iter(|| {
                x.rows().into_iter().zip(&y).for_each(|(row, &y)| model.observe(&row, y).unwrap())
            });
        });
    }
}

fn main() {
    let mut criterion = support::criterion();
    summary(&mut criterion);
    leave_one_out(&mut criterion);
    free_of_the_rows(&mut criterion);
    rolling(&mut criterion);
}
