//! What streaming allocates, counted at the allocator.

#[expect(dead_code, reason = "this benchmark does without criterion")]
mod support;

use std::alloc::System;
use std::hint::black_box;
use std::time::Instant;

use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::ndarray::Array1;
use bayeslm::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use bayeslm::{Likelihood, Posterior, Prior, Statistics};
use cap::Cap;

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

fn start(columns: usize) -> Posterior<f64> {
    Posterior::from_prior(
        Prior::isotropic_sd(columns, 10.0).unwrap(),
        Likelihood::known_sd(1.0).unwrap(),
    )
}

/// Prints the time of a job, and how far the heap rose above where it stood before.
fn measure(name: &str, job: impl FnOnce()) {
    // The allocator's record cannot be reset, so ballast lifts the heap to it.
    let ballast =
        black_box(Vec::<u8>::with_capacity(ALLOCATOR.max_allocated() - ALLOCATOR.allocated()));
    let (before, clock) = (ALLOCATOR.allocated(), Instant::now());
    job();
    let (seconds, peak) = (clock.elapsed().as_secs_f64(), ALLOCATOR.max_allocated() - before);
    println!("{name}: {seconds:.2} s, peak heap {} kB", peak / 1000);
    drop(ballast);
}

fn steps(columns: usize) {
    let ((x, y), mut posterior) = (support::generate("realistic", 20_001, columns), start(columns));
    let (mut rng, mut draw) = (Xoshiro256PlusPlus::seed_from_u64(1), Array1::zeros(columns));
    let mut step = |i: usize| {
        black_box(posterior.predict_row(&x.row(i)).unwrap().observation().sd());
        posterior.sample_into(&mut rng, &mut draw).unwrap();
        posterior.observe(&x.row(i), y[i]).unwrap();
    };
    // The first step solves the posterior and sizes this thread's scratch space.
    step(0);
    let (before, clock) = (ALLOCATOR.total_allocated(), Instant::now());
    (1..y.len()).for_each(step);
    let (each, bytes) = (clock.elapsed() / 20_000, ALLOCATOR.total_allocated() - before);
    println!(
        "predict, draw and observe at p = {columns}: {each:.1?} a step, {bytes} bytes \
         allocated in all"
    );
}

fn main() {
    steps(32);
    steps(128);

    let (x, y) = support::generate("realistic", 1_000_000, 32);
    for millions in [10, 100] {
        measure(&format!("{millions} million rows at p = 32"), || {
            let mut posterior = start(32);
            (0..millions).for_each(|_| posterior.absorb(&x, &y).unwrap());
            black_box(posterior.mean().unwrap());
        });
    }

    let statistics =
        Statistics::from_rows(&x, &y).unwrap().select(&(0..26).collect::<Vec<_>>()).unwrap();
    measure("2^25 models", || {
        black_box(
            ModelAverage::enumerate(&statistics, GPrior::Fixed(1e6), ModelPrior::Uniform).unwrap(),
        );
    });
}
