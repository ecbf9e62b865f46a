//! Fits any formula to a CSV file: with several outcomes under `cbind`, or once for each level of a
//! column.
//!
//! `cargo run --example regress -- examples/data/sleep.csv "Reaction ~ Days" [Subject]`

use std::process::ExitCode;

use bayeslm::Regression;
use bayeslm::data::Csv;

fn run(file: &str, formula: &str, by: Option<&str>) -> bayeslm::Result<()> {
    let model = Regression::new(formula)?;
    let rows = Csv::open(file)?;
    let fits = match by {
        Some(column) => model.fit_by(&rows, column)?,
        None if formula.trim_start().starts_with("cbind") => model.fit_each(&rows)?,
        None => {
            println!("{}", model.fit(&rows)?.summary(0.95)?);
            return Ok(());
        }
    };
    for (name, fit) in fits {
        match fit.and_then(|fit| fit.summary(0.95)) {
            Ok(summary) => println!("{name}\n{summary}\n"),
            Err(error) => println!("{name} has no fit: {error}\n"),
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [file, formula] => run(file, formula, None),
        [file, formula, by] => run(file, formula, Some(by)),
        [] => {
            run(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/wages.csv"), "wage ~ .", None)
        }
        _ => Err(bayeslm::Error::data("usage", "regress FILE FORMULA [COLUMN]")),
    };
    if let Err(error) = result {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
