//! A contextual bandit that learns which of three offers to show, and restarts half-way.
//!
//! `cargo run --release --features serde --example thompson_sampling`

mod support;

use bayeslm::ndarray::{Array1, array};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::{Likelihood, Posterior, Prior};
use support::normal;

const VISITORS: usize = 4000;
const REPORT_EVERY: usize = 500;

fn main() -> support::Result<()> {
    let true_effects = array![[0.5, 1.0, 0.0], [0.3, -0.5, 1.0], [0.8, 0.0, -0.7]];
    let mut offers =
        vec![Posterior::from_prior(Prior::isotropic_sd(3, 1.0)?, Likelihood::known_sd(1.0)?); 3];
    let mut rng = StdRng::seed_from_u64(1);
    let mut draw = Array1::zeros(3);
    let mut regret = 0.0;

    println!("visitors   mean regret");
    for visitor in 1..=VISITORS {
        let context = array![1.0, normal(&mut rng), normal(&mut rng)];

        // Show the offer that looks best under one draw from each posterior.
        let mut shown = 0;
        let mut best_guess = f64::NEG_INFINITY;
        for (offer, posterior) in offers.iter().enumerate() {
            posterior.sample_into(&mut rng, &mut draw)?;
            let guess = draw.dot(&context);
            if guess > best_guess {
                shown = offer;
                best_guess = guess;
            }
        }
        let rewards = true_effects.dot(&context);
        offers[shown].observe(&context, rewards[shown] + normal(&mut rng))?;

        let best = rewards.fold(f64::NEG_INFINITY, |best, &reward| best.max(reward));
        regret += best - rewards[shown];
        if visitor % REPORT_EVERY == 0 {
            println!("{visitor:8}{:14.4}", regret / REPORT_EVERY as f64);
            regret = 0.0;
        }
        if visitor == VISITORS / 2 {
            let saved = serde_json::to_string(&offers)?;
            offers = serde_json::from_str(&saved)?;
            println!("         (restarted from {} bytes of JSON)", saved.len());
        }
    }
    for (offer, posterior) in offers.iter().enumerate() {
        println!(
            "offer {offer}: learned {:.2}, truth {:.2}",
            posterior.mean()?,
            true_effects.row(offer)
        );
    }
    Ok(())
}
