//! Models with many scales, beside lme4 and mgcv: `RAYON_NUM_THREADS=1 cargo bench --bench scales`.
//!
//! It needs R with lme4, mgcv and mlmRev. Each time is from rows in memory to the summary: ours the
//! median over three seeds, and the peer's over three runs.

mod support;

use std::error::Error;
use std::process::Command;

use bayeslm::data::{Csv, Table};
use bayeslm::mcmc::Sampler;
use bayeslm::{Errors, Regression};

/// Each job's file and formula.
const JOBS: [(&str, &str); 8] = [
    ("two", "y ~ a + (a | subject) + (a | item)"),
    ("two", "y ~ a + (a || subject) + (a || item)"),
    ("four", "y ~ a * b + (a * b | subject) + (a * b | item)"),
    ("egsingle", "math ~ year + (year | schoolid/childid)"),
    ("chem97", "score ~ gcsecnt + (gcsecnt | school) + (1 | lea)"),
    ("smooths4", "y ~ s(x0) + s(x1) + s(x2) + s(x3)"),
    ("smooths8", "y ~ s(x0) + s(x1) + s(x2) + s(x3) + s(x4) + s(x5) + s(x6) + s(x7)"),
    ("noise", "y ~ g + s(x, by = g)"),
];

fn peer(arguments: &[&str]) -> Result<String, Box<dyn Error>> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/scales.R");
    let output = Command::new("Rscript")
        .arg(script)
        .args(arguments)
        .env("OPENBLAS_NUM_THREADS", "1")
        .output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    } else {
        Err(String::from_utf8(output.stderr)?.into())
    }
}

/// The columns of a file that a formula names.
fn rows_of(path: &str, formula: &str) -> Result<Table, Box<dyn Error>> {
    let words: Vec<&str> = formula.split(|c: char| !c.is_alphanumeric()).collect();
    let header = csv::Reader::from_path(path)?.headers()?.clone();
    let names: Vec<&str> = header.iter().filter(|name| words.contains(name)).collect();
    Ok(Table::read(&Csv::open(path)?, &names)?)
}

fn seconds(model: &Regression, rows: &Table) -> bayeslm::Result<f64> {
    let timed = support::clock::median(3, |seed| {
        let sampler = Sampler::seeded(seed as u64);
        model.clone().sampler(&sampler).fit(rows)?.summary(0.95)
    });
    timed.result?;
    Ok(timed.seconds)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path().display().to_string();
    peer(&["write", &folder])?;
    for (name, formula) in JOBS {
        let path = format!("{folder}/{name}.csv");
        let rows = rows_of(&path, formula)?;
        let model = Regression::new(formula)?;
        let normal = seconds(&model, &rows)?;
        let peers = peer(&["time", &path, formula])?;
        let student = seconds(&model.errors(Errors::student_t()), &rows)?;
        println!("{name}, {formula}: {normal:.2} s; the peer {peers} s; Student-t {student:.2} s");
    }
    Ok(())
}
