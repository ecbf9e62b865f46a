//! Fits partitioned Parquet files on Apache Ballista, with a scheduler and two executors as
//! processes on the loopback interface. It checks each answer against the fit of one process, and
//! then kills the executors in the middle of a job, first one and then the other.
//!
//! `cargo run --manifest-path examples/cluster/Cargo.toml [-- FILES ROWS_IN_EACH]`

mod nodes;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bayeslm::data::Parquet;
use bayeslm::datafusion::summarize;
use bayeslm::{Fit, Regression};
use bayeslm_cluster::{Result, digits, summaries, write_sales};
use datafusion::arrow::array::RecordBatch;
use datafusion::prelude::{ParquetReadOptions, SessionContext, lit};
use nodes::Cluster;
use tokio::time::{sleep, timeout};

const QUERY: &str = "SELECT region, bayeslm(y, x1, x2) AS fit FROM sales GROUP BY region";

const PARTITIONS: usize = 16;

const DIGITS: f64 = 10.0;

type Fits = [(String, bayeslm::Result<Fit>)];

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["scheduler", port] => {
            nodes::end_with_parent();
            nodes::run_scheduler(port.parse()?).await
        }
        ["executor", folder, scheduler, flight, grpc] => {
            nodes::end_with_parent();
            nodes::run_executor([scheduler.parse()?, flight.parse()?, grpc.parse()?], folder).await
        }
        [files, rows_each] => run(files.parse()?, rows_each.parse()?).await,
        [] => run(16, 100_000).await,
        _ => Err("give the number of files and the rows in each, or nothing".into()),
    }
}

async fn run(files: usize, rows_each: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("sales");
    write_sales(&path, files, rows_each)?;
    let source = Parquet::open(&path)?;
    let clock = Instant::now();
    let by_region = Regression::new("y ~ x1 + x2")?.fit_by(&source, "region")?;
    println!("{files} files of {rows_each} rows, {} bytes", bytes_in(&path));
    println!("One process fits each region in {:.2?}.\n", clock.elapsed());

    let mut cluster = Cluster::start(folder.path(), 2).await?;
    let context = cluster.connect(PARTITIONS).await?;
    context
        .register_parquet("sales", path.to_string_lossy(), ParquetReadOptions::default())
        .await?;

    let clock = Instant::now();
    let agreement = check(&context.sql(QUERY).await?.collect().await?, &by_region)?;
    println!("{QUERY}\n  took {:.2?}, and agrees to {agreement:.1} digits.", clock.elapsed());
    let written: Vec<u64> = cluster.executors.iter().map(|each| bytes_in(&each.folder)).collect();
    let each = written.iter().sum::<u64>() / PARTITIONS as u64;
    println!("  The executors wrote {written:?} bytes, or {each} for each partition.\n");

    let estimates = format!("SELECT region, unnest(bayeslm_summary(fit, 0.9)) AS e FROM ({QUERY})");
    let slopes = format!(
        "SELECT region, e.term AS term, e.mean AS mean, e.low AS low, e.high AS high \
         FROM ({estimates}) WHERE e.term = 'x1' ORDER BY region"
    );
    context.sql(&slopes).await?.show().await?;

    let formula = "y ~ region * x1 + x2";
    let fit = Regression::new(formula)?.fit(&source)?;
    let sales = context.table("sales").await?;
    let summary = summarize(fit.design(), sales.schema(), None)?.alias("fit");
    let found = sales.aggregate(vec![lit("all").alias("key")], vec![summary])?.collect().await?;
    let agreement = check(&found, &[("all".to_owned(), Ok(fit))])?;
    println!("\nThe design of {formula} agrees to {agreement:.1} digits.\n");

    while !cluster.executors.is_empty() {
        kill_mid_job(&mut cluster, &context, &by_region).await?;
    }
    Ok(())
}

/// Kills an executor once it has written part of the job's shuffle. The job must then end, with the
/// right answer or with an error.
async fn kill_mid_job(
    cluster: &mut Cluster,
    context: &SessionContext,
    expected: &Fits,
) -> Result<()> {
    let victim = cluster.executors.pop().ok_or("there is no executor left")?;
    let earlier = files_in(&victim.folder);
    let job = tokio::spawn(context.sql(QUERY).await?.collect());
    while !job.is_finished() && files_in(&victim.folder).iter().all(|file| earlier.contains(file)) {
        sleep(Duration::from_millis(2)).await;
    }
    if job.is_finished() {
        return Err("the job ended before the executor could be killed; use more rows".into());
    }
    drop(victim);
    print!("Killed an executor mid-job, which leaves {}. ", cluster.executors.len());
    match timeout(Duration::from_secs(600), job).await?? {
        Ok(found) => println!("The answer agrees to {:.1} digits.", check(&found, expected)?),
        Err(error) => println!("The job failed:\n  {error}"),
    }
    Ok(())
}

/// The fewest digits in which a query's summaries agree with these fits, which must be enough.
fn check(found: &[RecordBatch], expected: &Fits) -> Result<f64> {
    let found = summaries(found)?;
    let mut fewest = f64::INFINITY;
    if !found.iter().map(|each| &each.0).eq(expected.iter().map(|each| &each.0)) {
        return Err("the groups differ".into());
    }
    for ((key, summary), (_, fit)) in found.iter().zip(expected) {
        let agreement = digits(summary.as_ref().ok_or("a summary is null")?, &fit.clone()?)?;
        if agreement.is_nan() || agreement < DIGITS {
            return Err(format!("{key} agrees to only {agreement:.1} digits").into());
        }
        fewest = fewest.min(agreement);
    }
    Ok(fewest)
}

/// The files under a folder, apart from any that vanish meanwhile.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

fn bytes_in(folder: &Path) -> u64 {
    files_in(folder).iter().flat_map(|file| file.metadata()).map(|metadata| metadata.len()).sum()
}
