//! The market betas of twelve firms, some with only a few months of returns.
//!
//! `cargo run --release --example partial_pooling`. It draws the betas.

mod support;

use bayeslm::features::Indicators;
use bayeslm::ndarray::{Array1, Array2, Axis, concatenate, s};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use bayeslm::shrinkage::{Group, hierarchical};
use bayeslm::{Likelihood, Statistics};
use support::normal;

const MONTHS: [usize; 12] = [4, 4, 5, 6, 8, 10, 15, 20, 30, 60, 90, 120];

fn main() -> support::Result<()> {
    let mut rng = StdRng::seed_from_u64(1);
    let firms = MONTHS.len();
    let firm_of_row: Vec<usize> = (0..firms).flat_map(|firm| vec![firm; MONTHS[firm]]).collect();
    let indicators: Array2<f64> = Indicators::new(&firm_of_row).encode(&firm_of_row)?;
    let market = Array2::from_shape_simple_fn((firm_of_row.len(), 1), || 4.0 * normal(&mut rng));

    // One intercept and one slope for each firm.
    let x = concatenate![Axis(1), indicators, &indicators * &market];
    let truth =
        Array1::from_shape_fn(2 * firms, |j| f64::from(j >= firms) + 0.3 * normal(&mut rng));
    let y = x.dot(&truth) + Array1::from_shape_simple_fn(x.nrows(), || 5.0 * normal(&mut rng));

    let names = ["alpha", "beta"]
        .into_iter()
        .flat_map(|kind| (0..firms).map(move |i| format!("{kind} {i} (n={})", MONTHS[i])));
    let statistics = Statistics::from_rows(&x, &y)?.with_names(names)?;
    let groups = [Group::new("alpha", 0..firms), Group::new("beta", firms..2 * firms)];
    let noise = Likelihood::unknown_variance();
    let posterior = hierarchical(&statistics, noise, &groups, &support::sampler_with_bar(1))?;

    let mut summary = posterior.summary(0.9)?;
    summary.coefficients.drain(..firms);
    println!("{summary}\n");
    let error = |estimate: Array1<f64>| {
        let misses = (estimate - &truth).slice_move(s![firms..]);
        (misses.pow2().sum() / firms as f64).sqrt()
    };
    println!(
        "RMS error of the betas: {:.3} firm by firm, {:.3} pooled",
        error(statistics.ols()?.coefficients()),
        error(posterior.mean())
    );

    #[cfg(feature = "plot")]
    support::save(
        &bayeslm::plot::forest(&summary).with_title("Firms with few months borrow from the rest"),
        "partial_pooling",
    )?;
    Ok(())
}
