//! A streaming step allocates nothing. It is a program of its own, since it counts every thread.

use std::alloc::System;

use bayeslm::dynamic::{Ar1, Forgetting};
use bayeslm::ndarray::{Array1, Array2};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::{Likelihood, Posterior, Prior};
use cap::Cap;

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

/// The bytes that the steps after a warm-up allocate.
fn allocated(mut step: impl FnMut(usize)) -> usize {
    (0..20).for_each(&mut step);
    let before = ALLOCATOR.total_allocated();
    (20..200).for_each(step);
    ALLOCATOR.total_allocated() - before
}

#[test]
fn a_step_allocates_nothing() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut draw = Array1::zeros(6);
    let known = Likelihood::known_sd(1.0).unwrap();
    let unknown = Likelihood::unknown_variance();
    let normal = Prior::isotropic_sd(6, 1.0).unwrap();
    let flat = Prior::flat(6).unwrap();
    for intercept in [0, 5, 6] {
        let entry =
            |(i, j)| if j == intercept { 1.0 } else { (((i + 1) * (i + j + 2)) as f64).sin() };
        let x = Array2::from_shape_fn((200, 6), entry);
        let y = Array1::from_shape_fn(200, |i| (i as f64).cos());
        for (prior, noise, factor) in [
            (normal.clone(), known, 1.0),
            (normal.clone().relative_to_noise(), unknown, 1.0),
            (flat.clone(), unknown, 0.95),
        ] {
            let mut posterior = Posterior::from_prior(prior, noise);
            let step = |i| {
                posterior.forget(factor).unwrap();
                if i > 15 {
                    posterior.predict_row(&x.row(i)).unwrap();
                    posterior.sample_into(&mut rng, &mut draw).unwrap();
                }
                posterior.observe(&x.row(i), y[i]).unwrap();
            };
            assert_eq!(allocated(step), 0);
        }
        let mut worker = Posterior::from_prior(normal.clone(), known).fork();
        assert_eq!(allocated(|i| worker.observe(&x.row(i), y[i]).unwrap()), 0);
        let mut series = Ar1::new(flat.clone(), unknown, 0.5).unwrap();
        assert_eq!(allocated(|i| series.observe(&x.row(i), y[i]).unwrap()), 0);
        let mut fading = Forgetting::new(normal.clone(), unknown, 0.9).unwrap();
        assert_eq!(allocated(|i| fading.observe(&x.row(i), y[i]).unwrap()), 0);
    }
}
