//! Summarises shards of the rows in parallel, saves each summary, and merges them.
//!
//! `cargo run --release --features serde --example shards`

mod support;

use bayeslm::ndarray::{Array1, Array2, array};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::{Likelihood, Posterior, Prior, Statistics, features};
use rayon::prelude::*;
use support::normal;

const SHARDS: u64 = 8;
const ROWS: usize = 250_000;

/// One worker's job. It needs no prior, and what it sends does not grow with its rows.
fn summarize_shard(shard: u64) -> support::Result<Vec<u8>> {
    let mut rng = StdRng::seed_from_u64(shard);
    let inputs = Array2::from_shape_simple_fn((ROWS, 2), || shard as f64 + normal(&mut rng));
    let x = features::with_intercept(&inputs);
    let errors = Array1::from_shape_simple_fn(ROWS, || 2.0 * normal(&mut rng));
    let y = x.dot(&array![0.1, 1.2, -0.4]) + errors;
    Ok(postcard::to_stdvec(&Statistics::from_rows(&x, &y)?)?)
}

fn main() -> support::Result<()> {
    let saved: Vec<Vec<u8>> =
        (0..SHARDS).into_par_iter().map(summarize_shard).collect::<Result<_, _>>()?;
    println!("{SHARDS} shards of {ROWS} rows, saved in {} bytes each", saved[0].len());

    let mut statistics = Statistics::new(3)?.with_names(["intercept", "market", "value"])?;
    for bytes in &saved {
        statistics.merge(&postcard::from_bytes(bytes)?)?;
    }
    let prior = Prior::<f64>::weakly_informative(&statistics)?;
    let posterior = Posterior::from_statistics(prior, Likelihood::unknown_variance(), &statistics)?;
    println!("The truth is 0.1, 1.2 and -0.4, with σ = 2.\n\n{}", posterior.summary(0.95)?);
    Ok(())
}
