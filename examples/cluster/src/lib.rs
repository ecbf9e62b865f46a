//! Made-up sales, and what the example and the tests do with them.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use bayeslm::datafusion::statistics_in;
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::rand::{RngExt, SeedableRng};
use bayeslm::{Fitted, Likelihood, Posterior, Prior, Statistics};
use datafusion::arrow::array::{ArrayRef, Float64Array, RecordBatch, StringArray};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::parquet::arrow::ArrowWriter;
use rand_distr::StandardNormal;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const REGIONS: [&str; 4] = ["east", "north", "south", "west"];

/// In region k, y = 100·(k + 1) + (k + 1)·x1 − 2·x2 + noise. x1 is far from 0, and one x2 in a hundred
/// is null.
pub fn sales(seed: u64, rows: usize) -> RecordBatch {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let regions: Vec<usize> = (0..rows).map(|_| rng.random_range(0..REGIONS.len())).collect();
    let mut normals = || -> Vec<f64> { (0..rows).map(|_| rng.sample(StandardNormal)).collect() };
    let x1 = normals();
    let x2 = normals();
    let noise = normals();
    let x1: Vec<f64> = x1.iter().map(|z| 2000.0 + 10.0 * z).collect();
    let y = (0..rows).map(|i| (regions[i] + 1) as f64 * (100.0 + x1[i]) - 2.0 * x2[i] + noise[i]);
    let columns: [(&str, ArrayRef, bool); 5] = [
        (
            "region",
            Arc::new(StringArray::from_iter_values(regions.iter().map(|&k| REGIONS[k]))),
            true,
        ),
        ("y", Arc::new(Float64Array::from_iter_values(y)), true),
        ("x1", Arc::new(Float64Array::from(x1.clone())), true),
        (
            "x2",
            Arc::new(Float64Array::from_iter((0..rows).map(|i| (i % 100 != 7).then_some(x2[i])))),
            true,
        ),
        (
            "stores",
            Arc::new(Float64Array::from_iter_values((0..rows).map(|i| (i % 4) as f64))),
            true,
        ),
    ];
    RecordBatch::try_from_iter_with_nullable(columns).expect("the columns are of one length")
}

/// Writes so many Parquet files of sales into a new folder. Past the first 16 they are links to
/// those, so that a billion rows need little disk.
pub fn write_sales(folder: &Path, files: usize, rows_each: usize) -> Result<()> {
    fs::create_dir(folder)?;
    let path = |file: usize| folder.join(format!("{file}.parquet"));
    for file in 0..files {
        if file >= 16 {
            fs::hard_link(path(file % 16), path(file))?;
            continue;
        }
        let rows = sales(file as u64, rows_each);
        let target = File::create(path(file))?;
        let mut writer = ArrowWriter::try_new(target, rows.schema(), None)?;
        writer.write(&rows)?;
        writer.close()?;
    }
    Ok(())
}

/// A query's rows of a key and a summary, in the keys' order.
pub fn summaries(batches: &[RecordBatch]) -> Result<Vec<(String, Option<Statistics>)>> {
    let mut found = Vec::new();
    for batch in batches {
        for (row, summary) in statistics_in(batch.column(1))?.into_iter().enumerate() {
            found.push((array_value_to_string(batch.column(0), row)?, summary));
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// The digits in which a summary's flat posterior agrees with a fit, in the worst of the means and
/// sds of the coefficients and σ. Their names and rows must be the same.
pub fn digits(summary: &Statistics, fit: &dyn Fitted) -> Result<f64> {
    let prior = Prior::<f64>::flat(summary.columns())?;
    let posterior = Posterior::from_statistics(prior, Likelihood::unknown_variance(), summary)?;
    let own_summary = fit.statistics().ok_or("the fit has no summary")?;
    let ours = (summary.names(), summary.rows());
    let theirs = (own_summary.names(), fit.rows());
    if ours != theirs {
        return Err(format!("the summary is of {ours:?}, and the fit of {theirs:?}").into());
    }
    let numbers = |fit: &dyn Fitted| -> Result<Vec<f64>> {
        let marginals = fit.coefficients()?.into_iter().chain([fit.noise_sd()?]);
        Ok(marginals.flat_map(|marginal| [marginal.mean(), marginal.sd()]).collect())
    };
    let gaps =
        numbers(&posterior)?.into_iter().zip(numbers(fit)?).map(|(a, b)| (a / b - 1.0).abs());
    Ok(-gaps.max_by(f64::total_cmp).unwrap_or(1.0).max(1e-16).log10())
}
