//! Four ways to find 3 real effects among 30 columns, from 60 rows.
//!
//! `cargo run --release --example sparse_priors`

mod support;

use bayeslm::Scaling::Standardized;
use bayeslm::ndarray::{Array1, Array2};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::shrinkage::{
    GlobalScale, LaplacePrior, Relevance, horseshoe, laplace, lasso_map_from_scale,
};
use bayeslm::{Likelihood, Statistics, features};
use support::{normal, sampler_with_bar};

fn main() -> support::Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let x = features::with_intercept(&Array2::from_shape_simple_fn((60, 30), || normal(&mut rng)));
    let truth = Array1::from_shape_fn(31, |j| *[1.0, 2.0, -1.5, 0.7].get(j).unwrap_or(&0.0));
    let y = x.dot(&truth) + Array1::from_shape_simple_fn(60, || normal(&mut rng));

    // The rows are read here, once. Everything below works on the summary.
    let statistics = Statistics::from_rows(&x, &y)?;
    let noise = Likelihood::known_sd(1.0)?;
    let scale = 0.1;
    let lasso = laplace(
        &statistics,
        noise,
        LaplacePrior::Scale(scale),
        Standardized,
        &sampler_with_bar(1),
    )?;
    let horseshoe =
        horseshoe(&statistics, noise, GlobalScale::Automatic, Standardized, &sampler_with_bar(2))?;

    println!(
        "{:18}{:>8}{:>8}{:>8}{:>8}{:>13}{:>8}",
        "", "x1", "x2", "x3", "x4", "exact zeros", "error"
    );
    for (name, estimate) in [
        ("truth", truth.clone()),
        ("OLS", statistics.ols()?.coefficients()),
        ("Laplace mode", lasso_map_from_scale(&statistics, 1.0, scale, Standardized)?),
        ("Laplace median", lasso.median()),
        ("Laplace mean", lasso.mean()),
        ("horseshoe mean", horseshoe.mean()),
        ("relevance mean", Relevance::fit(&statistics, noise)?.mean()?),
    ] {
        let zeros = estimate.iter().filter(|&&b| b == 0.0).count();
        let error = (&estimate - &truth).pow2().sum().sqrt();
        let first: String = (1..=4).map(|j| format!("{:8.3}", estimate[j])).collect();
        println!("{name:18}{first}{zeros:13}{error:8.3}");
    }

    let mut summary = horseshoe.summary(0.9)?;
    summary.coefficients.truncate(7);
    println!("\nThe horseshoe's first coefficients\n\n{summary}");
    Ok(())
}
