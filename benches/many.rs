//! Times many outcomes, groups or candidates, for `compare.py`: `many JOB FOLDER ARGUMENTS…`.
//!
//! It prints its seconds, and writes the rows into the folder for the peers.

mod support;

use std::path::Path;

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Array2, Axis, ShapeBuilder, aview1};
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::rand::seq::SliceRandom;
use bayeslm::rand::{RngExt, SeedableRng};
use bayeslm::{Regression, Result, Statistics, report};
use rand_distr::StandardNormal;
use support::{clock, data, export};

/// Prints the median of so many runs, and gives the last one's result.
fn time<T>(runs: usize, job: impl Fn() -> Result<T>) -> Result<T> {
    let timed = clock::median(runs, |_| job());
    println!("{}", timed.seconds);
    timed.result
}

fn normals(rng: &mut Xoshiro256PlusPlus, rows: usize, columns: usize) -> Array2<f64> {
    Array2::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
}

/// Adds the columns to a table, and gives their names.
fn with_columns(
    mut table: Table,
    prefix: &str,
    matrix: &Array2<f64>,
) -> Result<(Table, Vec<String>)> {
    let names: Vec<String> = (0..matrix.ncols()).map(|j| format!("{prefix}{j}")).collect();
    for (name, column) in names.iter().zip(matrix.columns()) {
        table = table.with_numbers(name, column.to_vec())?;
    }
    Ok((table, names))
}

/// 300 outcomes on 100,000 × 16, each with R² = 0.9999.
fn outcomes(folder: &Path, kind: &str, form: &str, rng: &mut Xoshiro256PlusPlus) -> Result<()> {
    let x = data::generate(kind, 100_000, 16).x;
    let signal = x.dot(&Array2::from_shape_simple_fn((16, 300), || rng.random_range(0.5..1.5)));
    let mut ys = normals(rng, 100_000, 300) * signal.std_axis(Axis(0), 0.0) * 0.01 + signal;
    match form {
        "column_major" => ys = Array2::from_shape_fn(ys.raw_dim().f(), |index| ys[index]),
        "missing" => ys.mapv_inplace(|y| if rng.random_bool(0.02) { f64::NAN } else { y }),
        _ => {}
    }
    export::write(folder, "ys", &ys);
    let mut summaries = if form == "formula" {
        let (table, terms) = with_columns(Table::new(), "x", &x)?;
        let (table, outcomes) = with_columns(table, "y", &ys)?;
        let formula = format!("cbind({}) ~ 0 + {}", outcomes.join(", "), terms.join(" + "));
        let model = Regression::new(&formula)?;
        let (_, first) = time(5, || model.fit_each(&table))?.remove(0);
        let fit = first?;
        Vec::from_iter(bayeslm::Fitted::statistics(&fit))
    } else {
        time(15, || Statistics::from_responses(&x, &ys))?
    };
    let whole: Vec<usize> = (0..x.nrows()).filter(|&i| !ys[[i, 0]].is_nan()).collect();
    let own_x = x.select(Axis(0), &whole);
    let y = ys.column(0).select(Axis(0), &whole);
    export::write_fit(folder, &own_x, &y, &summaries.swap_remove(0));
    export::write(folder, "all_x", &x);
    Ok(())
}

/// 10,000 groups of 100 rows, with an intercept and 5 slopes, in no order.
fn groups(folder: &Path, rng: &mut Xoshiro256PlusPlus) -> Result<()> {
    let mut keys: Vec<f64> = (0..1_000_000).map(|i| f64::from(i / 100)).collect();
    keys.shuffle(rng);
    let x = normals(rng, keys.len(), 5);
    let y = x.sum_axis(Axis(1)) + aview1(&keys) + normals(rng, keys.len(), 1).column(0);
    export::write(folder, "x", &x);
    export::write(folder, "y", &y);
    export::write(folder, "keys", &keys);
    let table = Table::new().with_numbers("g", keys)?.with_numbers("y", y.to_vec())?;
    let (table, terms) = with_columns(table, "x", &x)?;
    let model = Regression::new(&format!("y ~ {}", terms.join(" + ")))?;
    let fits = time(7, || model.fit_by(&table, "g"))?;
    time(3, || report::tidy("g", &fits, 0.95)).map(drop)
}

/// 500 rows, in blocks of 10 columns that correlate at 0.9. Ten columns matter, and R² is 0.5.
fn candidates(
    folder: &Path,
    count: usize,
    prior: &str,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<()> {
    let own = normals(rng, 500, count + 1);
    let common = normals(rng, 500, count / 10);
    let entry = |(i, j): (usize, usize)| {
        if j == 0 { 1.0 } else { own[[i, j]] + 3.0 * common[[i, (j - 1) / 10]] }
    };
    let x = Array2::from_shape_fn(own.raw_dim(), entry);
    let slopes = Array1::from_shape_fn(count + 1, |j| 0.1 * f64::from(j % (count / 10) == 1));
    let y = x.dot(&slopes) + own.column(0);
    export::write(folder, "x", &x);
    export::write(folder, "y", &y);
    let g_prior = if prior == "fixed" { GPrior::Fixed(500.0) } else { GPrior::ZellnerSiow };
    let model_prior = ModelPrior::BetaBinomial { a: 1.0, b: 1.0 };
    let average = time(1, || {
        let statistics = Statistics::from_rows(&x, &y)?;
        ModelAverage::sample(&statistics, g_prior, model_prior, &Sampler::seeded(1))
    })?;
    export::write(folder, "inclusion", &average.inclusion_probabilities());
    export::write(folder, "inclusion_errors", &average.inclusion_errors());
    time(1, || average.summary(0.95)).map(drop)
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["outcomes", folder, kind, form] => outcomes(folder.as_ref(), kind, form, rng),
        ["groups", folder] => groups(folder.as_ref(), rng),
        ["candidates", folder, count, prior] => {
            candidates(folder.as_ref(), count.parse().unwrap(), prior, rng)
        }
        _ => {
            println!("Run this through benches/compare.py.");
            Ok(())
        }
    }
}
