//! What does a fund hold? Its simulated returns over three years are regressed on those of six indices, with
//! weights that are positive and add up to 1 (Sharpe 1992).
//!
//! The indices move together, so least squares gives weights that no fund could have.
//!
//! `cargo run --example style_analysis`

mod support;

use bayeslm::data::Table;
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::{Fitted, Regression};
use support::normal;

const MONTHS: usize = 36;

/// Each index, and its share of the fund.
const HOLDINGS: [(&str, f64); 6] = [
    ("growth", 0.45),
    ("value", 0.25),
    ("small", 0.15),
    ("europe", 0.08),
    ("japan", 0.05),
    ("emerging", 0.02),
];

/// Returns in percent. The fund also has bets of its own.
fn simulate() -> bayeslm::Result<Table> {
    let mut rng = StdRng::seed_from_u64(1);
    let market: Vec<f64> = (0..MONTHS).map(|_| 0.7 + 4.0 * normal(&mut rng)).collect();
    let mut fund: Vec<f64> = (0..MONTHS).map(|_| normal(&mut rng)).collect();
    let mut table = Table::new();
    for (name, share) in HOLDINGS {
        let index: Vec<f64> = market.iter().map(|common| common + 1.5 * normal(&mut rng)).collect();
        for (total, own) in fund.iter_mut().zip(&index) {
            *total += share * own;
        }
        table = table.with_numbers(name, index)?;
    }
    table.with_numbers("fund", fund)
}

fn main() -> support::Result<()> {
    let returns = simulate()?;
    let indices = HOLDINGS.map(|(name, _)| name);

    let free = Regression::new("fund ~ .")?;
    let mut long_only = free.clone().with_sum(&indices, 1.0)?;
    for index in indices {
        long_only = long_only.with_bounds(index, 0.0, 1.0)?;
    }
    let free = free.fit(&returns)?;
    let long_only = long_only.fit(&returns)?;
    println!("{}\n", long_only.summary(0.9)?);

    println!("{:8}  {:>5}  {:>22}  {:>22}", "index", "truth", "free", "long only");
    for (name, share) in HOLDINGS {
        print!("{name:8}  {share:5.2}");
        for fit in [&free, &long_only] {
            let weight = fit.coefficient_named(name)?;
            let (low, high) = weight.interval(0.9)?;
            print!("  {:7.2} [{low:5.2}, {high:5.2}]", weight.mean());
        }
        println!();
    }

    let abroad = long_only.hypothesis("europe + japan + emerging")?;
    println!("\nThe share that is held abroad is truly 0.15: {:.2?}", abroad.interval(0.9)?);
    Ok(())
}
