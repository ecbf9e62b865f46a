//! Eighteen people over ten days of little sleep, each with a line of their own.
//!
//! `cargo run --example sleep_study`. It also draws their effects.

mod support;

use bayeslm::Regression;
use bayeslm::data::Table;

fn main() -> support::Result<()> {
    let study = support::data("sleep.csv")?;
    let fit = Regression::new("Reaction ~ Days + (Days | Subject)")?.fit(&study)?;
    println!("Reaction time in ms\n\n{}\n", fit.summary(0.95)?);
    println!("lme4's point estimate: {:.2?}\n", fit.reml()?.scales());

    let on_day_9 = |subject: &str| {
        Table::new()
            .with_numbers("Days", vec![9.0])?
            .with_labels("Subject", vec![subject.to_owned()])
    };
    println!("On day 9, 95% intervals:");
    for (whose, time) in [
        ("the population's mean", fit.predict_population(&on_day_9("")?)?.latent(0)?),
        ("subject 308's next time", fit.predict(&on_day_9("308")?)?.observation(0)?),
        ("a new subject's time", fit.predict(&on_day_9("new")?)?.observation(0)?),
    ] {
        println!("  {whose:23}  {:.0?}", time.interval(0.95)?);
    }

    #[cfg(feature = "plot")]
    {
        let figure = bayeslm::plot::caterpillar(&fit.group_effects("Subject", 0.95)?);
        support::save(&figure, "sleep_study")?;
    }
    Ok(())
}
