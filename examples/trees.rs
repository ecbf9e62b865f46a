//! A simulated programme in schools, which families at both ends of the income scale are likelier to join.
//!
//! Scores bend with income too, so a line for it leaves the programme's effect confounded. Trees find the
//! bend, and the regions that differ, with no word from us about either.
//!
//! `cargo run --example trees`. It also draws the mean score against income.

mod support;

use bayeslm::data::Table;
use bayeslm::rand::rngs::StdRng;
use bayeslm::rand::{RngExt, SeedableRng};
use bayeslm::{Fitted, Regression};
use support::normal;

const SCHOOLS: i32 = 40;
const PUPILS: usize = 25;
const EFFECT: f64 = 2.0;

/// Each region, and what it adds to a score.
const REGIONS: [(&str, f64); 4] = [("east", 0.0), ("north", 4.0), ("south", 0.0), ("west", 4.0)];

/// Age has no bearing on the score.
fn simulate() -> bayeslm::Result<Table> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut rows = Vec::new();
    let mut regions = Vec::new();
    for school in 0..SCHOOLS {
        let level = 50.0 + 2.0 * normal(&mut rng);
        for _ in 0..PUPILS {
            let (region, lead) = REGIONS[rng.random_range(0..REGIONS.len())];
            let age = rng.random_range(10.0..14.0);
            let income: f64 = rng.random_range(10.0..110.0);
            let extremity = ((income - 60.0) / 50.0).powi(2);
            let treated = f64::from(rng.random_bool(0.2 + 0.6 * extremity));
            let background = level + lead + 0.1 * income - 10.0 * extremity;
            let score = background + EFFECT * treated + 3.0 * normal(&mut rng);
            rows.push([school.into(), age, income, treated, score]);
            regions.push(region.to_owned());
        }
    }
    let mut table = Table::new().with_labels("region", regions)?;
    for (k, name) in ["school", "age", "income", "treated", "score"].into_iter().enumerate() {
        table = table.with_numbers(name, rows.iter().map(|row| row[k]).collect())?;
    }
    Ok(table)
}

fn main() -> support::Result<()> {
    let pupils = simulate()?;
    let fit = |formula| Regression::new(formula)?.fit(&pupils);
    let lines = fit("score ~ treated + age + income + region + (1 | school)")?;
    let trees = fit("score ~ treated + bart(age, income, region) + (1 | school)")?;
    println!("{}\n", trees.summary(0.95)?);

    println!("The programme's effect is truly {EFFECT}:");
    for (name, fit) in [("lines", &lines), ("trees", &trees)] {
        let effect = fit.coefficient_named("treated")?;
        println!("  {name}  {:.2} {:.2?}", effect.mean(), effect.interval(0.95)?);
    }

    println!("\nThe north and the west are truly 4 ahead:");
    for lead in trees.margins(&pupils).effects("region")?.estimates(0.95)? {
        println!("  {lead}");
    }

    #[cfg(feature = "plot")]
    support::save(&trees.effect(&pupils, "income").figure(0.95)?, "trees")?;
    Ok(())
}
