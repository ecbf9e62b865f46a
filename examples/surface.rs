//! Simulated demand for electricity, which follows the hour of the day, and the heat and the humidity together.
//!
//! `cargo run --example surface`. It also draws the day's cycle and the surface.

mod support;

use std::f64::consts::TAU;

use bayeslm::Regression;
use bayeslm::data::Table;
use bayeslm::rand::rngs::StdRng;
use bayeslm::rand::{RngExt, SeedableRng};
use support::normal;

const READINGS: usize = 2000;

/// Heating below 15 °C, and cooling that grows with the humidity above it.
fn true_demand(hour: f64, temperature: f64, humidity: f64) -> f64 {
    let day = TAU * hour / 24.0;
    let cycle = -6.0 * (day - 0.8).cos() - 3.0 * (2.0 * day - 1.2).cos();
    let warmth = (temperature - 15.0) / 10.0;
    let strain = if warmth < 0.0 { 3.0 } else { 0.08 * humidity };
    50.0 + cycle + strain * warmth * warmth
}

fn simulate() -> bayeslm::Result<Table> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut rows = Vec::new();
    for _ in 0..READINGS {
        let hour = rng.random_range(0.0..24.0);
        let temperature = rng.random_range(-5.0..35.0);
        let humidity = rng.random_range(20.0..95.0);
        let demand = true_demand(hour, temperature, humidity) + 3.0 * normal(&mut rng);
        rows.push([hour, temperature, humidity, demand]);
    }
    let mut table = Table::new();
    for (k, name) in ["hour", "temperature", "humidity", "demand"].into_iter().enumerate() {
        table = table.with_numbers(name, rows.iter().map(|row| row[k]).collect())?;
    }
    Ok(table)
}

fn main() -> support::Result<()> {
    let readings = simulate()?;
    let formula = "demand ~ s(hour, period = 24) + te(temperature, humidity)";
    let fit = Regression::new(formula)?.fit(&readings)?;
    println!("{}\n", fit.summary(0.95)?);

    println!("One more point of humidity adds 0 at 5 °C, and 0.18 at 30 °C:");
    let slopes = fit.margins(&readings).at("temperature", [5, 30]).effects("humidity")?;
    for slope in slopes.estimates(0.95)? {
        println!("  {slope}");
    }

    #[cfg(feature = "plot")]
    {
        support::save(&fit.effect(&readings, "hour").figure(0.95)?, "cycle")?;
        support::save(&fit.effect(&readings, "temperature").by("humidity").surface()?, "surface")?;
    }
    Ok(())
}
