//! What the examples share: their data files, arguments, progress bar and output folder.
#![allow(dead_code, reason = "each example uses a part of this")]

pub mod experiment;

use std::ops::ControlFlow;

use bayeslm::mcmc::Sampler;
use bayeslm::rand::{Rng, RngExt};
use indicatif::ProgressBar;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A file from `examples/data`.
#[cfg(feature = "csv")]
pub fn data(file: &str) -> bayeslm::Result<bayeslm::data::Csv> {
    bayeslm::data::Csv::open(
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/data").join(file),
    )
}

/// Some of the US series, with so many empty quarters after them, and the time in years as `date`.
#[cfg(feature = "csv")]
pub fn us_quarters(names: &[&str], coming: usize) -> bayeslm::Result<bayeslm::data::Table> {
    use bayeslm::data::Table;
    let known = Table::read(&data("us_macro.csv")?, names)?;
    let quarters = known.rows() + coming;
    let dates = (0..quarters).map(|quarter| 1959.0 + quarter as f64 / 4.0);
    let mut table = Table::new().with_numbers("date", dates.collect())?;
    for &name in names {
        let mut values = known.numbers(name)?.to_vec();
        values.resize(quarters, f64::NAN);
        table = table.with_numbers(name, values)?;
    }
    Ok(table)
}

/// The command line's `name=value` arguments, or these defaults.
pub fn arguments<const N: usize>(mut settings: [(&str, f64); N]) -> Result<[f64; N]> {
    let defaults = settings.map(|(name, value)| format!("{name}={value}")).join(" ");
    for argument in std::env::args().skip(1) {
        let usage =
            || format!("cannot use `{argument}`; the arguments and their defaults are: {defaults}");
        let (name, value) = argument.split_once('=').ok_or_else(usage)?;
        let (_, setting) = settings.iter_mut().find(|(own, _)| *own == name).ok_or_else(usage)?;
        *setting = value.parse().map_err(|_| usage())?;
    }
    Ok(settings.map(|(_, value)| value))
}

/// An argument that counts something.
pub fn count(name: &str, value: f64) -> Result<usize> {
    if value.fract() != 0.0 || !(1.0..=1e7).contains(&value) {
        return Err(format!("{name} must be a whole number from 1 to 10000000").into());
    }
    Ok(value as usize)
}

pub fn normal(rng: &mut impl Rng) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

/// A sampler that shows its progress on the terminal.
pub fn sampler_with_bar(seed: u64) -> Sampler<'static> {
    let bar = ProgressBar::no_length();
    Sampler::seeded(seed).on_progress(move |progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        if progress.done == progress.total {
            bar.finish_and_clear();
        }
        ControlFlow::Continue(())
    })
}

/// Writes `target/figures/<name>.svg`, and says so.
#[cfg(feature = "plot")]
pub fn save(figure: &bayeslm::plot::Figure, name: &str) -> Result<()> {
    std::fs::create_dir_all("target/figures")?;
    let path = format!("target/figures/{name}.svg");
    figure.save(&path)?;
    println!("Wrote {path}");
    Ok(())
}
