//! Uncertainty about a coefficient, about the mean response, and about a new observation.
//!
//! `cargo run --release --example three_uncertainties -- at=3 prior_sd=1 sigma=1`

mod support;

use bayeslm::ndarray::array;
use bayeslm::{Likelihood, Posterior, Prior, plot};

fn main() -> support::Result<()> {
    let [at, prior_sd, sigma] =
        support::arguments([("at", 3.0), ("prior_sd", 1.0), ("sigma", 1.0)])?;
    let prior = Prior::isotropic_sd(1, prior_sd)?.with_names(["x"])?;
    let posterior = Posterior::from_prior(prior, Likelihood::known_sd(sigma)?)
        .update(&array![[1.0], [2.0]], &array![1.0, 2.0])?;
    let prediction = posterior.predict(&array![[at]])?;
    let latent = prediction.latent(0)?;
    let observation = prediction.observation(0)?;

    println!(
        "y = βx + ε after the rows (1, 1) and (2, 2), with β ~ N(0, {prior_sd}²) and σ = {sigma}\n"
    );
    println!("{:28}{:>8}{:>10}   95% interval", "", "mean", "variance");
    for (name, marginal) in [
        ("coefficient β".to_owned(), &posterior.coefficient(0)?),
        (format!("latent βx at x = {at}"), &latent),
        (format!("observation y at x = {at}"), &observation),
    ] {
        let (low, high) = marginal.interval(0.95)?;
        println!(
            "{name:28}{:8.4}{:10.4}   [{low:.2}, {high:.2}]",
            marginal.mean(),
            marginal.variance()
        );
    }

    // Plugging in the mean of β keeps only the noise.
    let half_width = Prior::isotropic_sd(1, sigma)?.coefficient(0)?.quantile(0.975)?;
    let covered = observation.cdf(observation.mean() + half_width)
        - observation.cdf(observation.mean() - half_width);
    println!("\nPlugging in the mean of β would give y the variance {:.4}.", sigma * sigma);
    println!(
        "That loses {:.0}% of the variance,",
        100.0 * latent.variance() / observation.variance()
    );
    println!(
        "and its \"95%\" interval would hold a new observation {:.1}% of the time.\n",
        100.0 * covered
    );

    support::save(&plot::coefficient_densities(&posterior, 0)?, "three_uncertainties_coefficient")?;
    let figure = plot::predictive_densities(&prediction, 0)?
        .with_title(format!("Two uncertainties at x = {at}"));
    support::save(&figure, "three_uncertainties_prediction")
}
