//! Times one fit to a file, for `front_door.py`: `front_door FILE FORMULA ERRORS [COLUMNS…]`.
//!
//! It prints the seconds up to the summary, the peak heap in MB, and the smallest effective sample
//! size. Any columns that are named are read into memory before the clock starts.

#[path = "support/heap.rs"]
mod heap;
mod support;

use std::ops::ControlFlow;

use bayeslm::data::{Csv, Parquet, Source, Table};
use bayeslm::{Errors, Regression, Result};
use heap::Measured;

fn errors(name: &str) -> Result<Errors> {
    Ok(match name {
        "HC2" => Errors::robust(),
        "HC1" => Errors::robust().with_stata_correction(),
        "CR2" => Errors::clustered(["firm"])?,
        "CR1" => Errors::clustered(["firm"])?.with_stata_correction(),
        "student_t" => Errors::student_t(),
        _ => Errors::normal(),
    })
}

fn time(regression: &Regression, source: &impl Source) -> Result<()> {
    let Measured { result, seconds, megabytes } =
        heap::measure(|| regression.fit(source)?.summary(0.95));
    let summary = result?;
    let lines =
        summary.coefficients.iter().chain([&summary.noise_sd]).chain(&summary.hyperparameters);
    let effective = lines
        .filter_map(|line| line.diagnostics)
        .map(|found| found.bulk_ess)
        .fold(f64::INFINITY, f64::min);
    println!("{seconds} {megabytes} {effective}");
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, formula, kind, columns @ ..] = &arguments[..] else {
        println!("Run this through benches/front_door.py.");
        return Ok(());
    };
    let regression =
        Regression::new(formula)?.errors(errors(kind)?).on_progress(|_| ControlFlow::Continue(()));
    match columns {
        [] if path.ends_with(".csv") => time(&regression, &Csv::open(path)?),
        [] => time(&regression, &Parquet::open(path)?),
        _ => {
            let names: Vec<&str> = columns.iter().map(String::as_str).collect();
            time(&regression, &Table::read(&Parquet::open(path)?, &names)?)
        }
    }
}
