//! Walks through a table, against a fit and a forecast at each origin.

use bayeslm::data::Table;
use bayeslm::{Error, Errors, Regression};

use crate::forecasts::{autoregression, series};
use crate::panels::panel;
use crate::support::*;

#[test]
fn the_error_of_an_autoregression_grows_with_the_horizon() {
    let rows = series(&autoregression(&mut rng(1), 40_000, 0.9), 0);
    let model = regression("y ~ lag(y)").time("t");
    for (horizon, error) in [(1, 1.0), (8, 2.07)] {
        let walk = model.walk_forward(&rows, horizon, 200).unwrap();
        close(walk.rmse(), error, 0.03);
        close(walk.coverage(0.95).unwrap(), 0.95, 0.01);
        assert_eq!(walk.rows(), 199 + horizon..40_000);
    }
}

/// A table with its outcomes from one row on changed.
fn with_outcomes(rows: &Table, first: usize, change: fn(f64) -> f64) -> Table {
    let mut y = rows.numbers("y").unwrap().to_vec();
    for outcome in &mut y[first..] {
        *outcome = change(*outcome);
    }
    let others = rows.columns().filter(|(name, _)| *name != "y");
    others.fold(table(&[("y", &y)]), |all, (name, own)| all.with_column(name, own.clone()).unwrap())
}

fn models() -> Vec<Regression> {
    let models = [
        regression("y ~ lag(y, 1:2) + x"),
        regression("y ~ lag(y) + offset(x)").weakly_informative(),
        regression("diff(y) ~ lag(y) + factor(x > 0)").g_prior(),
        regression("y ~ lag(y) + ns(x, 3)"),
        regression("y ~ lag(y) + x").ridge(),
        regression("y ~ lag(y) + x").errors(Errors::robust()),
    ];
    models.map(|model| model.time("t")).into()
}

/// The shorter walk simulates, and the longer one takes the powers of the coefficients as straight.
#[test]
fn each_forecast_is_that_of_a_fit_to_its_past() {
    for count in [40, 400] {
        let rows = series(&autoregression(&mut rng(2), count, 0.7), 0);
        let past = with_outcomes(&rows, count - 3, |_| f64::NAN);
        for model in models() {
            let walk = model.walk_forward(&rows, 3, count - 8).unwrap();
            let found = walk.forecasts().last().unwrap();
            let expected =
                model.fit(&past).unwrap().forecast(&past).unwrap().observation(2).unwrap();
            for probability in [0.1, 0.5, 0.9] {
                let gap =
                    found.quantile(probability).unwrap() - expected.quantile(probability).unwrap();
                // A walk's simulated decile has an error of 0.04 sd.
                assert!(gap.abs() < 0.15 * expected.sd(), "{model:?}: {gap}");
            }
        }
    }
}

#[test]
fn no_forecast_sees_a_later_outcome() {
    for count in [40, 400] {
        let rows = series(&autoregression(&mut rng(3), count, 0.7), 0);
        let other = with_outcomes(&rows, count - 4, |y| 100.0 * y + 7.0);
        for model in models() {
            let ends = |rows: &Table| {
                let walk = model.walk_forward(rows, 4, count - 10).unwrap();
                walk.forecasts().iter().map(ends_of).collect::<Vec<_>>()
            };
            assert_eq!(ends(&rows), ends(&other));
        }
    }
}

#[test]
fn an_outcome_that_leads_is_learned_only_once_it_is_known() {
    let rows = series(&autoregression(&mut rng(4), 60, 0.7), 0);
    let model = regression("lead(y, 4) ~ y").time("t");
    let last = |rows: &Table| {
        ends_of(model.walk_forward(rows, 1, 30).unwrap().forecasts().last().unwrap())
    };
    assert_eq!(last(&rows), last(&with_outcomes(&rows, 56, |y| y + 100.0)));
}

#[test]
fn a_new_level_is_scored_once_the_past_has_it() {
    let numbers =
        table(&[("y", &column(14, |i| (i * i).sin())), ("w", &column(14, |i| 1.0 + i % 3.0))]);
    let rows = with_letters(numbers, "g", "bcbcbcbcabcacb");
    let updated = regression("y ~ g").precision_weights("w").walk_forward(&rows, 1, 6).unwrap();
    assert_eq!(updated.scored_rows(), [6, 7, 9, 10, 11, 12, 13]);
    // A scale to learn makes it fit again at each step.
    let model = regression("y ~ g + offset(0 * scale(w))").precision_weights("w");
    let refitted = model.walk_forward(&rows, 1, 6).unwrap();
    all_close(&updated.log_scores(), &refitted.log_scores(), 1e-10);
}

#[test]
fn a_panel_is_walked_period_by_period() {
    let walk = |formula: &str| {
        regression(formula).panel("firm", "year").walk_forward(&panel(), 1, 5).unwrap()
    };
    let absorbed = walk("y ~ lag(y) + x | firm");
    let with_columns = walk("y ~ lag(y) + x + factor(firm)");
    assert_eq!(absorbed.scored_rows(), with_columns.scored_rows());
    all_close(&absorbed.log_scores(), &with_columns.log_scores(), 1e-7);
    let years = panel().numbers("year").unwrap().to_vec();
    assert!(absorbed.scored_rows().iter().all(|&row| years[row] >= 2006.0));
}

#[test]
fn a_walk_that_cannot_be_made_says_why() {
    let rows = series(&autoregression(&mut rng(5), 20, 0.7), 0);
    let model = regression("y ~ lag(y) + x").time("t");
    assert!(matches!(model.walk_forward(&rows, 1, 2), Err(Error::AtRow { row: 2, .. })));
    assert!(matches!(model.walk_forward(&rows, 1, 20), Err(Error::TooFewRows { .. })));
    assert!(matches!(model.walk_forward(&rows, usize::MAX, 5), Err(Error::TooFewRows { .. })));
    assert!(message(model.walk_forward(&rows, 0, 10)).contains("horizon"));
    let by_year = regression("y ~ x | year").panel("firm", "year");
    assert!(message(by_year.walk_forward(&panel(), 1, 5)).contains("has no fitted rows"));
}
