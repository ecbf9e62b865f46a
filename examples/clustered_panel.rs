//! A simulated panel of firms, in which ten years of a firm are worth far less than ten firms.
//!
//! `cargo run --example clustered_panel`

mod support;

use bayeslm::data::Table;
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::report::side_by_side;
use bayeslm::{Errors, Regression};
use support::normal;

const FIRMS: usize = 60;
const YEARS: usize = 10;
const ROWS: usize = FIRMS * YEARS;

/// A value for each row, with half of its variance from the row's firm.
fn clustered_normals(rng: &mut StdRng) -> Vec<f64> {
    let firms: Vec<f64> = (0..FIRMS).map(|_| normal(rng)).collect();
    (0..ROWS).map(|i| firms[i / YEARS] + normal(rng)).collect()
}

fn simulate() -> bayeslm::Result<Table> {
    let mut rng = StdRng::seed_from_u64(1);
    let leverage = clustered_normals(&mut rng);
    let errors = clustered_normals(&mut rng);
    let returns = (0..ROWS).map(|i| 0.3 * leverage[i] + errors[i]).collect();
    let firms = (0..ROWS).map(|i| format!("firm {}", i / YEARS)).collect();
    let years = (0..ROWS).map(|i| (2010 + i % YEARS) as f64).collect();
    Table::new()
        .with_numbers("returns", returns)?
        .with_numbers("leverage", leverage)?
        .with_labels("firm", firms)?
        .with_numbers("year", years)
}

fn main() -> support::Result<()> {
    let panel = simulate()?;
    let regression = Regression::new("returns ~ leverage")?;
    let plain = regression.fit(&panel)?;
    let checks = plain.check_errors(&panel, Some("firm"))?;
    println!("The true slope is 0.3.\n\n{checks}\n");

    let by_firm = regression.clone().errors(checks.advice).fit(&panel)?;
    let by_both = regression.errors(Errors::clustered(["firm", "year"])?).fit(&panel)?;
    // Absorbing the firms and the years compares each firm only with itself.
    let within = Regression::new("returns ~ leverage | firm + year")?
        .errors(Errors::clustered(["firm"])?)
        .fit(&panel)?;
    let table = side_by_side(
        &[("plain", &plain), ("by firm", &by_firm), ("by both", &by_both), ("within", &within)],
        0.95,
    )?;
    println!("{table}\n");

    let level = Regression::new("returns ~ 1")?.fit(&panel)?;
    let with_leverage = by_firm.leave_clusters_out(&panel, "firm")?;
    let without = level.leave_clusters_out(&panel, "firm")?;
    let gain = with_leverage.compare(&without)?;
    println!(
        "For a new firm, leverage gains {:.1} ± {:.1} nats.",
        gain.difference, gain.standard_error
    );
    Ok(())
}
