//! The return to a year of education, with a prior from earlier studies and unknown noise.
//!
//! `cargo run --release --example wages`. With `--features plot` it also draws the fit.

mod support;

use bayeslm::ndarray::array;
use bayeslm::{Likelihood, Posterior, Prior, features};

fn main() -> support::Result<()> {
    let table = support::Table::read("wages.csv")?;
    let x = features::with_intercept(&table.columns(&["educ", "exper"])?);
    let wage = table.column("wage")?;

    // A year of education is worth about $1 an hour, give or take 50 cents. The rest is flat.
    let prior = Prior::named(["intercept", "education", "experience"])?
        .with_mean_sd("education", 1.0, 0.5)?;
    let posterior =
        Posterior::from_prior(prior, Likelihood::unknown_variance()).update(&x, &wage)?;
    println!("Hourly wage in 1976 dollars\n\n{}\n", posterior.summary(0.95)?);

    let at = posterior.predict_row(&array![1.0, 16.0, 10.0])?;
    println!("With 16 years of education and 10 of experience, 95% intervals:");
    for (whose, wage) in
        [("the average wage", at.latent()), ("one person's wage", at.observation())]
    {
        let (low, high) = wage.interval(0.95)?;
        println!("  {whose:17}  {:.2}  [{low:.2}, {high:.2}]", wage.mean());
    }

    let checks = posterior.check_residuals(&x, &wage, 1)?;
    println!("\nTest of equal noise for all workers: p = {:.1e}", checks.changing_variance.p_value);
    println!("The spread of wages grows with their level, so read these intervals with care.");

    #[cfg(feature = "plot")]
    {
        let figure = bayeslm::plot::regression_line(&posterior, &x, &wage, 1, 0.95)?
            .with_title("Wages and education, 526 US workers in 1976")
            .with_x_label("Years of education")
            .with_y_label("Dollars an hour, at mean experience");
        support::save(&figure, "wages")?;
    }
    Ok(())
}
