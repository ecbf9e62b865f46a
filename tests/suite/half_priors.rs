//! The half-Cauchy, half-normal and half-t priors on σ, against a sum over known values of σ.

use std::f64::consts::PI;

use bayeslm::mcmc::Sampler;
use bayeslm::shrinkage::{LaplacePrior, horseshoe, laplace};
use bayeslm::{Likelihood, Posterior, Scaling};

use crate::calibration::calibrate;
use crate::support::*;

type Density = fn(f64) -> f64;

fn priors() -> [(Likelihood<f64>, Density); 4] {
    [
        (Likelihood::half_cauchy(2.5).unwrap(), |s| 2.0 / (PI * 2.5 * (1.0 + s * s / 6.25))),
        (Likelihood::half_normal(3.0).unwrap(), |s| {
            (2.0 / PI).sqrt() / 3.0 * (-s * s / 18.0).exp()
        }),
        // A prior far below the residuals.
        (Likelihood::half_normal(0.02).unwrap(), |s| {
            (2.0 / PI).sqrt() / 0.02 * (-s * s / 8e-4).exp()
        }),
        (Likelihood::half_student_t(3.0, 1.0).unwrap(), |s| {
            4.0 / (PI * 3f64.sqrt() * (1.0 + s * s / 3.0).powi(2))
        }),
    ]
}

#[test]
fn they_are_exact_under_every_kind_of_prior() {
    let data @ Data { x, y } = &five_rows();
    for (noise, density) in priors() {
        for prior in [standard_prior(2), standard_prior(2).relative_to_noise()] {
            let found = fit(prior.clone(), noise, data);
            let nodes: Vec<(f64, Posterior<f64>)> = (-600..1200)
                .map(|k| {
                    let sd = ((f64::from(k) + 0.5) / 200.0).exp();
                    let given = fit(prior.clone(), Likelihood::known_sd(sd).unwrap(), data);
                    (density(sd) * sd / 200.0 * given.log_evidence().unwrap().exp(), given)
                })
                .collect();
            let evidence: f64 = nodes.iter().map(|node| node.0).sum();
            let mean = |value: &dyn Fn(&Posterior<f64>) -> f64| {
                nodes.iter().map(|(w, given)| w * value(given)).sum::<f64>() / evidence
            };
            close(found.log_evidence().unwrap(), evidence.ln(), 1e-9);
            close(
                found.noise_sd().unwrap().mean(),
                mean(&|given| given.noise_sd().unwrap().mean()),
                1e-8,
            );
            let low = found.coefficient(1).unwrap().quantile(0.025).unwrap();
            close(mean(&|given| given.coefficient(1).unwrap().cdf(low)), 0.025, 1e-8);

            let without = fit(prior, noise, &rows_of(data, 0..4));
            let held_out = found.leave_one_out(x, y).unwrap().log_densities()[4];
            close(held_out, found.log_evidence().unwrap() - without.log_evidence().unwrap(), 1e-7);
        }
    }
}

#[test]
fn with_no_rows_the_noise_follows_its_prior() {
    let noise =
        |likelihood| Posterior::from_prior(standard_prior(1), likelihood).noise_sd().unwrap();
    let cauchy = noise(Likelihood::half_cauchy(2.5).unwrap());
    close(cauchy.median(), 2.5, 1e-8);
    assert!(cauchy.mean().is_infinite());
    close(noise(Likelihood::half_normal(3.0).unwrap()).mean(), 3.0 * (2.0 / PI).sqrt(), 1e-10);
    assert_eq!(
        message(Likelihood::half_normal(0.0)),
        "scale is 0.0; it must be positive and finite"
    );
}

#[test]
fn the_samplers_take_them_too() {
    let x = random_data(8, 3, 1).x;
    let noise = Likelihood::half_normal(1.0).unwrap();
    calibrate(300, |rng| {
        let sd = normal(rng).abs();
        let run = Sampler::seeded(1).chains(1).warm_up(60).draws(240);
        let mut cauchy = || normal(rng) / normal(rng);
        let tau = 0.5 * cauchy();
        let locals = bayeslm::ndarray::Array1::from_shape_simple_fn(3, cauchy);
        let sparse = normals(rng, 3) * locals * (tau * sd);
        let peaked = normals(rng, 3) * normals(rng, 3) + normals(rng, 3) * normals(rng, 3);
        let [sparse, peaked] = [sparse, peaked].map(|truth| {
            summarize(&Data { x: x.clone(), y: x.dot(&truth) + normals(rng, 8) * sd })
        });
        [
            horseshoe(&sparse, noise, 0.5, Scaling::AsGiven, &run),
            laplace(&peaked, noise, LaplacePrior::Scale(1.0), Scaling::AsGiven, &run),
        ]
        .map(|posterior| posterior.unwrap().noise_sd().cdf(sd))
    });
}
