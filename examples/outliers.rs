//! Brownlee's stack loss: 21 days of a chemical plant, of which a few do not fit the rest.
//!
//! `cargo run --example outliers`. It also draws two checks.

mod support;

use bayeslm::report::side_by_side;
use bayeslm::{Errors, Regression};

fn main() -> support::Result<()> {
    let days = support::data("stack_loss.csv")?;
    let regression = Regression::new("loss ~ air + temperature + acid")?;
    let plain = regression.fit(&days)?;
    let learned = regression.clone().errors(Errors::student_t()).fit(&days)?;
    let heavy = regression.errors(Errors::student_t().with_degrees_of_freedom(2.0)?).fit(&days)?;
    let table =
        side_by_side(&[("normal", &plain), ("nu learned", &learned), ("nu = 2", &heavy)], 0.95)?;
    println!("{table}\n");

    println!("The days that count for less than half, at nu = 2:");
    for (day, weight) in (1..).zip(heavy.row_weights().into_iter().flatten()) {
        if let Some(weight @ ..0.5) = weight {
            println!("  day {day:2}: {weight:.2}");
        }
    }
    let copies = learned.replicate(&days, 1000)?;
    println!("\nThe losses against the model's copies of them, with nu learned:\n{copies}");

    #[cfg(feature = "plot")]
    {
        support::save(&heavy.quantile_figure(&days)?, "outliers_quantiles")?;
        support::save(&bayeslm::plot::replicates(&copies)?, "outliers_copies")?;
    }
    Ok(())
}
