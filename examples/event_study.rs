//! A simulated policy that states adopt in different years, and whose effect grows with time.
//!
//! Two-way effects then compare late adopters with early ones whose effect is still growing, and get
//! the mean effect wrong. An effect for each cohort and period does not (Sun and Abraham 2021).
//!
//! `cargo run --example event_study`

mod support;

use bayeslm::data::Table;
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::{Errors, Fitted, Regression};
use support::normal;

const YEARS: std::ops::RangeInclusive<i32> = 2001..=2012;

/// Each cohort's first year of the policy, and its number of states.
const COHORTS: [(i32, usize); 3] = [(2003, 20), (2006, 15), (2009, 15)];
const NEVER_TREATED: usize = 10;

/// The year before adoption, with which the others are compared.
const REFERENCE: i32 = -1;

fn true_effect(years_since: i32) -> f64 {
    if years_since < 0 { 0.0 } else { 0.5 * f64::from(years_since + 1) }
}

/// States that never adopt are in cohort 0, and always at the reference.
fn simulate() -> bayeslm::Result<Table> {
    let mut rng = StdRng::seed_from_u64(1);
    let groups = COHORTS.into_iter().chain([(0, NEVER_TREATED)]);
    let cohorts = groups.flat_map(|(cohort, states)| std::iter::repeat_n(cohort, states));
    let mut rows = Vec::new();
    for (state, cohort) in (0..).zip(cohorts) {
        let level = normal(&mut rng);
        for year in YEARS {
            let since = if cohort == 0 { REFERENCE } else { year - cohort };
            let y = level + f64::from(year).sin() + true_effect(since) + 0.5 * normal(&mut rng);
            rows.push([state.into(), year.into(), cohort.into(), since.into(), y]);
        }
    }
    let mut table = Table::new();
    for (k, name) in ["state", "year", "cohort", "since", "y"].into_iter().enumerate() {
        table = table.with_numbers(name, rows.iter().map(|row| row[k]).collect())?;
    }
    Ok(table)
}

/// A cohort in one year of its policy.
struct Cell {
    since: i32,
    coefficient: String,
    states: f64,
}

fn treated_cells() -> Vec<Cell> {
    let mut cells = Vec::new();
    for (cohort, states) in COHORTS {
        for since in 0..=YEARS.end() - cohort {
            let coefficient = format!("since[{since}]:cohort[{cohort}]");
            cells.push(Cell { since, coefficient, states: states as f64 });
        }
    }
    cells
}

fn main() -> support::Result<()> {
    let panel = simulate()?;
    let fit = |formula: &str| {
        let by_state = Errors::clustered(["state"])?;
        Regression::new(formula)?.panel("state", "year").errors(by_state).fit(&panel)
    };
    let two_way = fit("y ~ I(1 * (since >= 0)) | state + year")?;
    let by_cell = fit("y ~ i(since, i.cohort, ref = -1, ref2 = 0) | state + year")?;

    // Each cell counts by its share of the states that are treated.
    let mean_over = |name: &str, cells: &[&Cell]| -> bayeslm::Result<()> {
        let all_states: f64 = cells.iter().map(|cell| cell.states).sum();
        let shares: Vec<f64> = cells.iter().map(|cell| cell.states / all_states).collect();
        let names: Vec<&str> = cells.iter().map(|cell| cell.coefficient.as_str()).collect();
        let mean = by_cell.contrasts(&names)?.weighted_sum(name, &shares)?;
        let each_truth =
            cells.iter().zip(&shares).map(|(cell, share)| share * true_effect(cell.since));
        println!("{}; the truth is {:.3}", mean.estimates(0.95)?[0], each_truth.sum::<f64>());
        Ok(())
    };
    let cells = treated_cells();
    for since in 0..4 {
        let of_year: Vec<&Cell> = cells.iter().filter(|cell| cell.since == since).collect();
        mean_over(&format!("year {since} of the policy"), &of_year)?;
    }
    mean_over("all treated years", &Vec::from_iter(&cells))?;

    let (low, high) = two_way.coefficient(0)?.interval(0.95)?;
    println!("\nPlain two-way effects put that last one between {low:.3} and {high:.3}.");
    Ok(())
}
