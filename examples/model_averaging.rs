//! Which of the last two quarters' figures help to forecast US growth? An average over 65,536
//! models.
//!
//! `cargo run --release --example model_averaging`

mod support;

use std::time::Duration;

use bayeslm::Statistics;
use bayeslm::averaging::{GPrior, ModelAverage, ModelPrior};
use bayeslm::features::with_intercept;
use bayeslm::formula::Formula;
use bayeslm::ndarray::{Array2, Axis, s};
use indicatif::ProgressBar;

const SERIES: [&str; 8] =
    ["realgdp", "realcons", "realinv", "realgovt", "realdpi", "m1", "tbilrate", "unemp"];

fn main() -> support::Result<()> {
    // Annualised growth for the quantities, and plain changes for the two rates.
    let macro_data = support::data("us_macro.csv")?;
    let design = Formula::new(&format!("~ 0 + {}", SERIES.join(" + ")))?.learn(&macro_data)?;
    let mut levels = design.matrix(&macro_data)?;
    levels.slice_mut(s![.., ..6]).mapv_inplace(|level| 400.0 * level.ln());
    let changes = levels.diff(1, Axis(0));

    // Each series one and two quarters back. The last row is for the quarter after the data end.
    let series_of = |column: usize| column % SERIES.len();
    let lag_of = |column: usize| 1 + column / SERIES.len();
    let shape = (changes.nrows() - 1, 2 * SERIES.len());
    let lagged = Array2::from_shape_fn(shape, |(i, j)| changes[[i + 2 - lag_of(j), series_of(j)]]);
    let x = with_intercept(&lagged);
    let lags = (0..lagged.ncols()).map(|j| format!("{}[-{}]", SERIES[series_of(j)], lag_of(j)));
    let names: Vec<String> = ["intercept".to_owned()].into_iter().chain(lags).collect();
    let growth = changes.slice(s![2.., 0]);
    let statistics = Statistics::from_rows(&x.slice(s![..-1, ..]), &growth)?.with_names(&names)?;

    let spinner = ProgressBar::new_spinner().with_message("enumerating");
    spinner.enable_steady_tick(Duration::from_millis(80));
    let any_size = ModelPrior::BetaBinomial { a: 1.0, b: 1.0 };
    let average = ModelAverage::enumerate(&statistics, GPrior::ZellnerSiow, any_size)?;
    let summary = average.summary(0.9)?;
    spinner.finish_and_clear();

    println!("Growth of real GDP, percent a year\n\n{summary}\n\nThe best models:");
    for model in average.best_models(5) {
        let slopes: Vec<&str> = model.columns[1..].iter().map(|&j| names[j].as_str()).collect();
        println!("  {:.3}  {}", model.probability, slopes.join(", "));
    }
    let next = average.predict(&x.slice(s![-1.., ..]))?.observation(0)?;
    let (low, high) = next.interval(0.9)?;
    println!(
        "\nForecast for the last quarter of 2009: {:.1}, 90% interval [{low:.1}, {high:.1}]",
        next.mean()
    );
    Ok(())
}
