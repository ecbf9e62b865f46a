//! What streaming allocates, counted at the allocator.

#[path = "support/heap.rs"]
mod heap;
mod support;

use std::hint::black_box;

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::ndarray::Array1;
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::{Likelihood, Posterior, Prior, Statistics};
use heap::{ALLOCATOR, Measured};
use support::data::{Data, generate};

const STEPS: usize = 20_000;

fn start(columns: usize) -> Posterior<f64> {
    Posterior::from_prior(
        Prior::isotropic_sd(columns, 10.0).unwrap(),
        Likelihood::known_sd(1.0).unwrap(),
    )
}

fn measure<T>(name: &str, job: impl FnOnce() -> T) {
    let Measured { seconds, megabytes, .. } = heap::measure(job);
    println!("{name}: {seconds:.2} s, peak heap {:.0} kB", 1000.0 * megabytes);
}

fn steps(columns: usize) {
    let Data { x, y } = generate("realistic", STEPS + 1, columns);
    let mut posterior = start(columns);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut draw = Array1::zeros(columns);
    let mut step = |i: usize| {
        black_box(posterior.predict_row(&x.row(i)).unwrap().observation().sd());
        posterior.sample_into(&mut rng, &mut draw).unwrap();
        posterior.observe(&x.row(i), y[i]).unwrap();
    };
    // The first step solves the posterior and sizes this thread's scratch space.
    step(0);
    let before = ALLOCATOR.total_allocated();
    let seconds = support::clock::once(|| (1..=STEPS).for_each(step)).seconds;
    let microseconds = 1e6 * seconds / STEPS as f64;
    let bytes = ALLOCATOR.total_allocated() - before;
    println!(
        "predict, draw and observe at p = {columns}: {microseconds:.1} µs a step, {bytes} bytes \
         allocated in all"
    );
}

fn main() {
    steps(32);
    steps(128);

    let Data { x, y } = generate("realistic", 1_000_000, 32);
    for millions in [10, 100] {
        measure(&format!("{millions} million rows at p = 32"), || {
            let mut posterior = start(32);
            for _ in 0..millions {
                posterior.absorb(&x, &y).unwrap();
            }
            posterior.mean().unwrap()
        });
    }

    let columns: Vec<usize> = (0..26).collect();
    let statistics = Statistics::from_rows(&x, &y).unwrap().select(&columns).unwrap();
    measure("2^25 models", || {
        ModelAverage::enumerate(&statistics, GPrior::Fixed(1e6), ModelPrior::Uniform).unwrap()
    });
}
