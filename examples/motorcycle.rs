//! The acceleration of a helmet in a simulated crash: a smooth curve, with noise that is far from equal.
//!
//! `cargo run --example motorcycle`. It also draws both fits.

mod support;

use bayeslm::data::Table;
use bayeslm::{Errors, Regression};

fn main() -> support::Result<()> {
    let crash = support::data("motorcycle.csv")?;
    let smooth = Regression::new("accel ~ s(times)")?.fit(&crash)?;
    println!("{}\n", smooth.summary(0.95)?);

    let unequal = Regression::new("accel ~ ns(times, 10)")?
        .errors(Errors::normal().with_spread("~ ns(times, 4)")?)
        .fit(&crash)?;
    let times = Table::new().with_numbers("times", vec![8.0, 30.0])?;
    println!("A new reading at 8 and at 30 ms, 95% intervals:");
    for (noise, fit) in [("equal", &smooth), ("unequal", &unequal)] {
        println!("  {noise:7} noise  {:.0?}", fit.predict(&times)?.observation_intervals(0.95)?);
        #[cfg(feature = "plot")]
        support::save(
            &fit.effect(&crash, "times").with_new_observation().figure(0.95)?,
            &format!("motorcycle_{noise}"),
        )?;
    }
    Ok(())
}
