//! How far does US consumption follow income? Each moves the other, so the growth of income is
//! instrumented by what was known the quarter before (Campbell and Mankiw 1989).
//!
//! `cargo run --example instruments`

mod support;

use bayeslm::report::side_by_side;
use bayeslm::{Errors, Regression};

const CONSUMPTION: &str = "diff(log(realcons))";
const INCOME: &str = "diff(log(realdpi))";

fn main() -> support::Result<()> {
    let quarters = support::us_quarters(&["realcons", "realdpi"], 0)?;
    let model = |terms: &str| -> bayeslm::Result<Regression> {
        let regression = Regression::new(&format!("{CONSUMPTION} ~ {terms}"))?;
        Ok(regression.time("date").errors(Errors::robust()))
    };

    // Past growth of consumption says something about that of income.
    let by_consumption = model(&format!("1 | {INCOME} ~ lag({CONSUMPTION})"))?.fit(&quarters)?;
    println!("{}\n", by_consumption.summary(0.95)?);

    // Income's own past says next to nothing, and then only a prior bounds the slope.
    let by_income = model(&format!("1 | {INCOME} ~ lag({INCOME}, 3)"))?;
    let with_prior = by_income.clone().with_mean_sd(INCOME, 0.5, 0.5)?.fit(&quarters)?;
    let columns = [
        ("no instrument", &model(INCOME)?.fit(&quarters)? as _),
        ("past consumption", &by_consumption as _),
        ("past income", &by_income.fit(&quarters)? as _),
        ("with a prior", &with_prior as _),
    ];
    println!("{}", side_by_side(&columns, 0.95)?);
    Ok(())
}
