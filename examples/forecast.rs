//! US unemployment two years ahead from the autumn of 2009, by the model that did best in a backtest.
//!
//! `cargo run --example forecast`

mod support;

use bayeslm::Regression;

const COMING_QUARTERS: usize = 8;
const WARM_UP: usize = 60;

fn main() -> support::Result<()> {
    let quarters = support::us_quarters(&["unemp"], COMING_QUARTERS)?;

    println!("A year ahead, from 1974 on:");
    println!("{:28}  {:>5}  {:>9}  {:>12}", "model", "RMSE", "log score", "90% coverage");
    let mut scored = Vec::new();
    for formula in ["unemp ~ lag(unemp)", "unemp ~ lag(unemp, 1:2)", "unemp ~ lag(unemp, 1:8)"] {
        let model = Regression::new(formula)?.time("date");
        let walk = model.walk_forward(&quarters, 4, WARM_UP)?;
        let score = walk.mean_log_score();
        println!("{formula:28}  {:5.2}  {score:9.2}  {:12.2}", walk.rmse(), walk.coverage(0.9)?);
        scored.push((score, model));
    }
    let best = scored.into_iter().max_by(|(a, _), (b, _)| a.total_cmp(b));
    let (_, model) = best.ok_or("no model was scored")?;

    let fit = model.fit(&quarters)?;
    let ahead = fit.forecast(&quarters)?;
    println!("\n{}", fit.design().formula().text());
    let dates = &quarters.numbers("date")?[quarters.rows() - COMING_QUARTERS..];
    for ((date, mean), (low, high)) in
        dates.iter().zip(ahead.mean()).zip(ahead.observation_intervals(0.9)?)
    {
        println!("{date:.2}  {mean:4.1}  [{low:.1}, {high:.1}]");
    }

    #[cfg(feature = "plot")]
    {
        let figure = fit.forecast_figure(&quarters, 0.9)?.with_title("US unemployment");
        support::save(&figure.with_x_label("Year").with_y_label("Percent"), "forecast")?;
    }
    Ok(())
}
