//! Each sampler against quadrature and by simulation-based calibration, and their driver.

use std::cell::RefCell;
use std::ops::ControlFlow;

use bayeslm::mcmc::{Diagnostics, SampledPosterior, Sampler};
use bayeslm::ndarray::{Array1, Array2, Axis, arr2, array};
use bayeslm::rand::{Rng as _, RngExt};
use bayeslm::shrinkage::{Group, LaplacePrior, hierarchical, horseshoe, laplace};
use bayeslm::{Error, Likelihood, Scaling, Statistics, features};
use rand_distr::{Exp1, Gamma};

use crate::calibration::calibrate;
use crate::expected::peers::{DIAGNOSTICS, DRAWS};
use crate::expected::quadrature::*;
use crate::support::*;

const LEARNED: LaplacePrior = LaplacePrior::GammaOnLambdaSquared { shape: 2.0, rate: 1.0 };

fn small_problem() -> Statistics {
    let Data { x, y } = formula_data(8, 4);
    Statistics::from_rows(&x.select(Axis(1), &[0, 2, 3]), &y).unwrap()
}

fn long_run() -> Sampler<'static> {
    Sampler::seeded(1).draws(20_000)
}

/// A few hundred correlated draws would seldom reach the tails, which shows in the ranks' spread.
fn short_run(rng: &mut Rng) -> Sampler<'static> {
    Sampler::seeded(rng.next_u64()).chains(1).warm_up(100).draws(1200)
}

fn bayesian_lasso(sampler: &Sampler<'_>) -> bayeslm::Result<SampledPosterior> {
    laplace(&small_problem(), inverse_gamma(2.0, 1.0), LEARNED, Scaling::AsGiven, sampler)
}

/// Means within four Monte Carlo errors, and sds within 2%.
#[track_caller]
fn matches_quadrature(posterior: &SampledPosterior, expected: &[[f64; 2]]) {
    let summary = posterior.summary(0.9).unwrap();
    assert!(summary.warnings.is_empty());
    for (line, &[mean, sd]) in
        summary.coefficients[1..].iter().chain([&summary.noise_sd]).zip(expected)
    {
        assert!(
            (line.mean - mean).abs() < 4.0 * line.diagnostics.unwrap().monte_carlo_error,
            "{line:?}: {mean}"
        );
        close(line.sd, sd, 0.02);
    }
}

#[test]
fn the_laplace_sampler_matches_quadrature() {
    let unknown = inverse_gamma(2.0, 1.0);
    for (noise, prior, expected) in [
        (unit_noise(), LaplacePrior::Scale(0.5), &LAPLACE_KNOWN_NOISE[..]),
        (unit_noise(), LaplacePrior::Lambda(2.0), &LAPLACE_KNOWN_NOISE),
        (unknown, LaplacePrior::Scale(0.5), &LAPLACE_OWN_UNITS),
        (unknown, LaplacePrior::Lambda(2.0), &LAPLACE_FIXED_LAMBDA),
        (unknown, LEARNED, &LAPLACE_LEARNED_LAMBDA),
    ] {
        matches_quadrature(
            &laplace(&small_problem(), noise, prior, Scaling::AsGiven, &long_run()).unwrap(),
            expected,
        );
    }
}

#[test]
fn the_horseshoe_sampler_matches_quadrature() {
    let noise = Likelihood::unknown_variance();
    matches_quadrature(
        &horseshoe(&small_problem(), noise, 0.5, Scaling::AsGiven, &long_run()).unwrap(),
        &HORSESHOE,
    );
}

/// Indicators of four groups of 1, 2, 3 and 6 rows.
fn indicators() -> Array2<f64> {
    let groups = [0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3];
    features::Indicators::new(&groups).encode(&groups).unwrap()
}

#[test]
fn the_hierarchical_sampler_matches_quadrature_with_or_without_an_intercept() {
    let y = formula_data(12, 3).y + indicators().dot(&array![0.0, 2.0, 4.0, 6.0]);
    for (x, first) in [(indicators(), 0), (features::with_intercept(&indicators()), 1)] {
        let groups = [Group::new("firm", first..first + 4).with_sd_scale(2.0).unwrap()];
        let statistics = Statistics::from_rows(&x, &y).unwrap();
        let posterior =
            hierarchical(&statistics, Likelihood::unknown_variance(), &groups, &long_run())
                .unwrap();
        let mean = if first == 0 {
            posterior.hyperparameter("firm mean")
        } else {
            posterior.coefficient(0)
        };
        let at = posterior.predict(&x).unwrap();
        let found = [
            at.latent(0),
            at.latent(11),
            Ok(posterior.noise_sd()),
            mean,
            posterior.hyperparameter("firm sd"),
        ];
        for (marginal, expected) in found.map(Result::unwrap).into_iter().zip(HIERARCHY) {
            assert!(
                (marginal.mean() - expected).abs() < 0.025 * marginal.sd(),
                "{}: {expected}",
                marginal.mean()
            );
        }
        assert!(posterior.has_mixed() && posterior.hyperparameter_names().len() == 2 - first);
    }
}

/// The cdfs at the truth of a slope, σ, the first hyperparameter, and a new observation.
fn ranks(
    x: &Array2<f64>,
    (truth, sd, hyperparameter): (Array1<f64>, f64, f64),
    rng: &mut Rng,
    sample: impl Fn(&Statistics, &Sampler<'_>) -> bayeslm::Result<SampledPosterior>,
) -> [f64; 4] {
    let y = x.dot(&truth) + normals(rng, x.nrows()) * sd;
    let posterior = sample(&Statistics::from_rows(x, &y).unwrap(), &short_run(rng)).unwrap();
    [
        posterior.coefficient(1).unwrap().cdf(truth[1]),
        posterior.noise_sd().cdf(sd),
        posterior
            .hyperparameter(posterior.hyperparameter_names().last().unwrap())
            .unwrap()
            .cdf(hyperparameter),
        posterior
            .predict(x)
            .unwrap()
            .observation(0)
            .unwrap()
            .cdf(x.row(0).dot(&truth) + sd * normal(rng)),
    ]
}

fn half_cauchy(rng: &mut Rng) -> f64 {
    (normal(rng) / normal(rng)).abs()
}

#[test]
fn the_laplace_sampler_is_calibrated() {
    let x = random_data(8, 4, 1).x;
    calibrate(500, |rng| {
        let sd = draw_noise_sd(rng);
        let lambda = rng.sample(Gamma::<f64>::new(2.0, 1.0).unwrap()).sqrt();
        let truth = (0..4)
            .map(|_| (rng.sample::<f64, _>(Exp1) * sd / lambda).copysign(normal(rng)))
            .collect();
        ranks(&x, (truth, sd, lambda), rng, |s, run| {
            laplace(s, inverse_gamma(3.0, 2.0), LEARNED, Scaling::AsGiven, run)
        })
    });
}

#[test]
fn the_horseshoe_sampler_is_calibrated() {
    let x = random_data(8, 4, 1).x;
    calibrate(500, |rng| {
        let sd = draw_noise_sd(rng);
        let tau = 0.5 * half_cauchy(rng);
        let truth = (0..4).map(|_| sd * tau * half_cauchy(rng) * normal(rng)).collect();
        ranks(&x, (truth, sd, tau), rng, |s, run| {
            horseshoe(s, inverse_gamma(3.0, 2.0), 0.5, Scaling::AsGiven, run)
        })
    });
}

#[test]
fn the_hierarchical_sampler_is_calibrated_for_intercepts_and_slopes() {
    let slopes = indicators() * normals(&mut rng(1), 12).insert_axis(Axis(1));
    let x = bayeslm::ndarray::concatenate![Axis(1), indicators(), slopes];
    let group = |name, columns| {
        Group::new(name, columns).with_mean_prior(1.0, 2.0).unwrap().with_sd_scale(0.7).unwrap()
    };
    let groups = [group("level", 0..4), group("slope", 4..8)];
    calibrate(200, |rng| {
        let pools = [(); 2].map(|()| (1.0 + 2.0 * normal(rng), 0.7 * half_cauchy(rng)));
        let truth = (0..8).map(|j| pools[j / 4].0 + pools[j / 4].1 * normal(rng)).collect();
        ranks(&x, (truth, draw_noise_sd(rng), pools[1].1), rng, |s, run| {
            hierarchical(s, inverse_gamma(3.0, 2.0), &groups, run)
        })
    });
}

#[test]
fn diagnostics_match_arviz() {
    for (draws, expected) in DRAWS.iter().zip(DIAGNOSTICS) {
        let found = Diagnostics::from_draws(&arr2(draws)).unwrap();
        let found = [found.r_hat, found.bulk_ess, found.tail_ess, found.monte_carlo_error];
        for (found, expected) in found.into_iter().zip(expected) {
            close(found, expected, 1e-10);
        }
    }
}

#[test]
fn draws_depend_on_the_seed_and_not_on_the_threads() {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            bayesian_lasso(&Sampler::seeded(seed).warm_up(10).draws(300)).unwrap().draws()
        })
    };
    assert!(on(1, 7) == on(3, 7) && on(1, 7) != on(1, 8));
}

#[test]
fn progress_can_stop_a_run_and_the_summary_says_so() {
    let seen = RefCell::new(Vec::new());
    let stop_at = |limit| {
        Sampler::seeded(1).chains(2).warm_up(400).on_progress({
            let seen = &seen;
            move |progress| {
                seen.borrow_mut().push((progress.done, progress.total));
                if progress.done < limit {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            }
        })
    };
    let stopped = bayesian_lasso(&stop_at(500)).unwrap();
    assert_eq!(seen.take(), [(250, 2900), (500, 2900)]);
    assert!(stopped.stopped_early() && !stopped.has_mixed() && stopped.draws().dim() == (200, 3));
    let text = stopped.summary(0.95).unwrap().to_string();
    assert!(
        text.contains("WARNING: The chains have not mixed for x0, x1")
            && text.contains("R-hat")
            && text.contains("lambda")
    );
    assert!(matches!(bayesian_lasso(&stop_at(1)), Err(Error::Stopped)));
}

#[test]
fn predictions_keep_the_two_uncertainties_apart() {
    let posterior = bayesian_lasso(&Sampler::seeded(1)).unwrap();
    let x = array![[1.0, 2.0, -1.0], [0.0, 0.0, 0.0]];
    let at = posterior.predict(&x).unwrap();
    all_close(&at.mean(), &x.dot(&posterior.mean()), 1e-13);
    all_close(&posterior.covariance(), &sample_covariance(&posterior.draws()), 1e-12);
    all_close(&at.latent_variance(), x.dot(&posterior.covariance()).dot(&x.t()).diag(), 1e-12);
    all_close(
        &(at.observation_variance() - at.latent_variance()),
        &[posterior.noise_variance().mean(); 2],
        1e-12,
    );
    assert_eq!(at.latent(1).unwrap().interval(0.9), Ok((0.0, 0.0)));
    close(posterior.median()[1], posterior.coefficient(1).unwrap().median(), 1e-14);
}

#[test]
fn standardised_samplers_follow_the_units() {
    let Data { x, y } = random_data(6, 10, 1);
    let units = Array1::from_shape_fn(10, |j| 1e-15f64.powi(j as i32));
    let noise = Likelihood::unknown_variance();
    let run = Sampler::seeded(1).warm_up(0).draws(10);
    let means = |x: &Array2<f64>, y: &Array1<f64>| {
        let statistics = Statistics::from_rows(x, y).unwrap();
        let lasso = laplace(&statistics, noise, LEARNED, Scaling::Standardized, &run).unwrap();
        lasso.mean()
            + horseshoe(&statistics, noise, 1.0, Scaling::Standardized, &run).unwrap().mean()
    };
    all_close(&(means(&(&x * &units), &(&y * 1e9)) * units / 1e9), &means(&x, &y), 1e-7);
}

#[test]
fn bad_settings_are_refused() {
    for sampler in [
        Sampler::seeded(1).chains(0),
        Sampler::seeded(1).draws(3),
        Sampler::seeded(1).draws(usize::MAX),
    ] {
        assert!(matches!(
            bayesian_lasso(&sampler),
            Err(Error::OutOfRange { .. } | Error::TooLarge { .. })
        ));
    }
    let refusal = |groups: &[Group]| {
        message(hierarchical(&small_problem(), unit_noise(), groups, &long_run()))
    };
    assert!(refusal(&[Group::new("a", 0..2)]).starts_with("the intercept"));
    assert_eq!(refusal(&[Group::new("a", [1]), Group::new("b", [1])]), "column 1 is given twice");
    assert_eq!(refusal(&[Group::new("a", [1]), Group::new("a", [2])]), r#""a" is given twice"#);
    assert!(refusal(&[Group::new("a", [3])]).starts_with("there is no column 3"));
    let exact = Statistics::from_rows(&line(0.0, 4), &array![1.0, 2.0, 3.0, 4.0]).unwrap();
    let sampled =
        horseshoe(&exact, Likelihood::unknown_variance(), 1.0, Scaling::AsGiven, &long_run());
    assert!(matches!(sampled, Err(Error::PerfectFit)));
}
