//! What education and experience are worth, from a file to an answer.
//!
//! `cargo run --example wages`. It also draws the fit. `docs/tutorial.md`
//! explains each step.

mod support;

use bayeslm::data::{Csv, Table};
use bayeslm::report::side_by_side;
use bayeslm::{Errors, Regression};

fn main() -> support::Result<()> {
    let wages = Csv::open("examples/data/wages.csv")?;
    let regression = Regression::new("wage ~ educ + exper + I(exper^2)")?;

    // Say that a year of education is thought to be worth 50 cents an hour, give or take 25.
    let regression = regression.with_mean_sd("educ", 0.5, 0.25)?;

    println!("Hourly wage in 1976 dollars\n");
    let plain = regression.fit(&wages)?;
    println!("{}\n", plain.summary(0.95)?);

    let checks = plain.check_errors(&wages, None)?;
    println!("{checks}\n");

    // Robust errors mend the coefficients' intervals. A model of the spread mends the bands too.
    let robust = regression.clone().errors(checks.advice).fit(&wages)?;
    let unequal = Errors::normal().with_spread("~ educ + exper + I(exper^2)")?;
    let spread = regression.errors(unequal).fit(&wages)?;
    let table = side_by_side(&[("plain", &plain), ("robust", &robust), ("spread", &spread)], 0.95)?;
    println!("{table}\n");

    let gain = spread.compare(&plain, &wages)?;
    println!("A spread gains {:.0} ± {:.0} nats.\n", gain.difference, gain.standard_error);

    println!("One more year, on average, in dollars an hour:");
    for variable in ["educ", "exper"] {
        println!("  {}", robust.average_effects(&wages, variable, 0.95)?[0]);
    }

    let workers = Table::new()
        .with_numbers("educ", vec![10.0, 16.0])?
        .with_numbers("exper", vec![10.0, 10.0])?;
    println!("\n80% intervals after 10 years of experience:");
    for (name, fit) in [("plain", &plain), ("spread", &spread)] {
        let predicted = fit.predict(&workers)?;
        for (row, years) in workers.numbers("educ")?.iter().enumerate() {
            let mean = predicted.latent(row)?.interval(0.8)?;
            let worker = predicted.observation(row)?.interval(0.8)?;
            println!("  {name:6}  educ {years}  mean wage {mean:.2?}  one worker {worker:.2?}");
        }
    }

    #[cfg(feature = "plot")]
    {
        let held = Table::new().with_numbers("educ", vec![12.0])?;
        let figure = spread
            .effect(&wages, "exper")
            .holding(&held)
            .with_new_observation()
            .figure(0.8)?
            .with_title("Wages after 12 years of education, US workers in 1976")
            .with_x_label("Years of experience")
            .with_y_label("Dollars an hour");
        support::save(&figure, "wages")?;
        support::save(&plain.residual_figure(&wages)?, "wages_residuals")?;
        support::save(&bayeslm::plot::coefficients(&robust.summary(0.95)?), "wages_coefficients")?;
    }
    Ok(())
}
