//! The US Treasury bill rate on inflation, 1959 to 2009, by four models of a changing slope.
//!
//! Each quarter's rate is forecast from that quarter's inflation and the earlier quarters' rates.
//!
//! `cargo run --release --example drifting_exposure`. It draws the slope.

mod support;

use bayeslm::dynamic::{Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::evaluate::walk_forward;
use bayeslm::formula::Formula;
use bayeslm::ndarray::{array, s};
use bayeslm::{Likelihood, Posterior, Prior};

const WARM_UP: usize = 40;

fn main() -> support::Result<()> {
    let macro_data = support::data("us_macro.csv")?;
    let design = Formula::new("tbilrate ~ infl")?.learn(&macro_data)?;
    let (x, rate) = design.series(&macro_data)?;
    // The first quarter's inflation is a placeholder.
    let x = x.slice_move(s![1.., ..]);
    let rate = rate.slice_move(s![1..]);

    // A flat prior means the same in percent and in decimals.
    let prior = Prior::named(design.names())?;
    let noise = Likelihood::unknown_variance();
    let fixed = Posterior::from_prior(prior.clone(), noise);
    let forgetting = Forgetting::with_half_life(prior.clone(), noise, 8.0)?;
    let rolling = Rolling::new(prior.clone(), noise, 20)?;
    // The slope's steps move the rate as much as the level's do, in any units. Their common size
    // is learned, on a grid placed by the warm-up alone, so that it has not seen the future.
    let early_x = x.slice(s![..WARM_UP, ..]);
    let early_rate = rate.slice(s![..WARM_UP]);
    let typical_inflation = early_x.column(1).pow2().mean().unwrap_or(1.0).sqrt();
    let steps = array![1.0, typical_inflation.recip()];
    let drifting = RandomWalk::new(prior, noise, Drift::from_sd(&steps)?.relative_to_noise())?
        .with_noise_discount(0.9)?
        .with_drift_by_evidence(&early_x, &early_rate)?;

    println!("{} forecasts, one quarter ahead\n", rate.len() - WARM_UP);
    println!("{:26}{:>10}{:>8}{:>14}", "", "log score", "RMSE", "90% coverage");
    for (name, walk) in [
        ("static", walk_forward(&fixed, &x, &rate, 1, WARM_UP)?),
        ("forgetting, half-life 8", walk_forward(&forgetting, &x, &rate, 1, WARM_UP)?),
        ("rolling, window 20", walk_forward(&rolling, &x, &rate, 1, WARM_UP)?),
        ("random walk", walk_forward(&drifting, &x, &rate, 1, WARM_UP)?),
    ] {
        println!(
            "{name:26}{:10.3}{:8.3}{:13.0}%",
            walk.mean_log_score(),
            walk.rmse(),
            100.0 * walk.coverage(0.9)?
        );
    }

    // What was known in each quarter, and what is known about it with hindsight.
    let mut model = drifting;
    let x_later = x.slice(s![WARM_UP.., ..]);
    let rate_later = rate.slice(s![WARM_UP..]);
    model.absorb(&early_x, &early_rate)?;
    let paths = [
        ("With hindsight", &model.smooth(&x_later, &rate_later)?),
        ("At the time", &model.path(&x_later, &rate_later)?),
    ];
    println!("\nThe random walk's slope at the start of 1980, with 90% probability");
    for (name, path) in paths {
        let quarter = 4 * (1980 - 1959) - 1 - WARM_UP;
        let (low, high) = path.coefficient_named("infl")?[quarter].interval(0.9)?;
        println!("{name:16}{low:.2} to {high:.2}");
    }

    #[cfg(feature = "plot")]
    {
        let years = Formula::new("~ 0 + I(year + (quarter - 1) / 4)")?
            .learn(&macro_data)?
            .matrix(&macro_data)?;
        let figure = bayeslm::plot::paths(&years.slice(s![1 + WARM_UP.., 0]), &paths, "infl", 0.9)?
            .with_title("The T-bill rate's exposure to inflation, with 90% bands")
            .with_x_label("Year")
            .with_y_label("Slope on inflation");
        support::save(&figure, "drifting_exposure")?;
    }
    Ok(())
}
