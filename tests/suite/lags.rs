//! Subsets, times and lags, against columns that are made by hand.

use crate::forecasts::autoregression;
use bayeslm::data::Table;
use bayeslm::{Errors, Fitted};

use crate::panels::panel;
use crate::support::*;

const NONE: f64 = f64::NAN;

/// Two firms, in no order. The first has no row for 2003.
fn firms() -> Table {
    let numbers = table(&[
        ("year", &[2004.0, 2002.0, 2001.0, 2001.0, 2005.0, 2003.0, 2002.0, 2004.0, 2006.0, 2005.0]),
        ("x", &[4.0, 20.0, 1.0, 10.0, 7.0, 35.0, 2.0, 41.0, 6.0, 59.0]),
        ("y", &[1.0, 3.0, 2.0, 5.0, 4.0, 9.0, 7.0, 6.0, 8.0, 2.0]),
    ]);
    with_letters(numbers, "firm", "ababababab")
}

fn slope_of(formula: &str) -> Vec<f64> {
    regression(formula).panel("firm", "year").fit(&firms()).unwrap().mean().unwrap().to_vec()
}

fn by_hand(formula: &str, values: &[f64]) -> Vec<f64> {
    let rows = firms().with_numbers("v", values.to_vec()).unwrap();
    regression(formula).fit(&rows).unwrap().mean().unwrap().to_vec()
}

#[test]
fn lags_go_by_time_within_each_unit_and_gaps_are_gaps() {
    let lag = [NONE, 10.0, NONE, NONE, 4.0, 20.0, 1.0, 35.0, 7.0, 41.0];
    let second = [2.0, NONE, NONE, NONE, NONE, 10.0, NONE, 20.0, 4.0, 35.0];
    let lead = [7.0, 35.0, 2.0, 20.0, 6.0, 41.0, NONE, 59.0, NONE, NONE];
    for (written, expected, values) in [
        ("y ~ lag(x)", "y ~ v", lag),
        ("y ~ lag(x, 2)", "y ~ v", second),
        ("y ~ lead(x)", "y ~ v", lead),
        ("y ~ lag(x, -1)", "y ~ v", lead),
        ("y ~ diff(log(x))", "y ~ I(log(x) - log(v))", lag),
        ("y ~ diff(x, 2)", "y ~ I(x - v)", second),
        ("diff(x) ~ y", "I(x - v) ~ y", lag),
        ("lead(x) ~ y", "v ~ y", lead),
        ("y ~ lag(x, 0:1)", "y ~ x + v", lag),
    ] {
        all_close(&slope_of(written), &by_hand(expected, &values), 1e-12);
    }
}

#[test]
fn the_summary_counts_the_rows_that_lags_and_subsets_cost() {
    let model = regression("y ~ lag(x)").panel("firm", "year").subset("year < 2006").unwrap();
    let summary = model.fit(&firms()).unwrap().summary(0.95).unwrap();
    assert_eq!((summary.rows, summary.missing.rows, summary.missing.outside_subset), (6.0, 3, 1));
    assert_eq!(summary.missing.by_column, [("lag(x)".to_owned(), 3)]);
    let text = summary.to_string();
    assert!(text.contains("lag(x)") && text.contains("year < 2006"), "{text}");
}

#[test]
fn a_repeated_time_is_named() {
    let found = message(regression("y ~ x").panel("state", "year").fit(&panel()));
    assert!(found.contains("state \"") && found.contains("at year 200"), "{found}");
    let found = message(regression("y ~ lag(x)").time("year").fit(&firms()));
    assert!(found.starts_with("row 3: year 2001 is repeated, from row 2"), "{found}");
    assert!(message(regression("y ~ lag(x)").fit(&firms())).contains("Regression::time"));
}

#[test]
fn months_and_working_days_are_periods() {
    let months = "2024-01-31 2024-02-29 2024-03-31 2024-04-30 2024-06-30 2024-07-31 2024-08-31";
    let days = (1..=19).filter(|day| (day - 1) % 7 < 5).map(|day| format!("2024-01-{day:02}"));
    for (dates, lost) in [(labels(months), 2), (days.collect(), 1)] {
        let rows = table(&[("y", &column(dates.len(), |i| (i * i).sin()))]);
        let rows = rows.with_labels("date", dates).unwrap();
        let fit = regression("y ~ lag(y)").time("date").fit(&rows).unwrap();
        assert_eq!(fit.missing().rows, lost);
    }
}

#[test]
fn a_subset_is_the_table_of_its_rows() {
    let model = regression("y ~ ns(x, 3) + factor(state) + scale(c)").weakly_informative();
    let part = rows_where(&rows_where(&panel(), "year", |year| year > 2002.0), "state", |state| {
        state != 0.0
    });
    let chosen = model.clone().subset("year > 2002").unwrap().subset("state != 0").unwrap();
    same_fit(&chosen.fit(&panel()), &model.fit(&part));
    assert!(
        message(model.clone().subset("year > 3000").unwrap().fit(&panel()))
            .contains("in the subset")
    );
    assert!(
        message(model.subset("year").unwrap().fit(&panel())).contains("neither true nor false")
    );
}

#[test]
fn serial_errors_take_their_time_from_the_panel() {
    let stated = Errors::serial().with_time("year").in_panel();
    let found = regression("y ~ x | firm").panel("firm", "year").errors(Errors::serial());
    same_fit(&found.fit(&panel()), &regression("y ~ x | firm").errors(stated).fit(&panel()));
}

#[test]
fn an_update_reaches_back_into_the_old_rows() {
    let model = regression("diff(y) ~ lag(y) + lag(x, 2)").panel("firm", "year");
    let early = model.fit(&rows_where(&panel(), "year", |year| year < 2006.0)).unwrap();
    same_fit(
        &early.update(&rows_where(&panel(), "year", |year| year >= 2006.0)),
        &model.fit(&panel()),
    );
    assert!(message(early.update(&panel())).contains("not after the rows that were fitted"));
}

#[test]
fn a_lag_is_a_variable_in_subsets_margins_and_instruments() {
    let model = regression("y ~ lag(x)").panel("firm", "year");
    let chosen = model.clone().subset("lag(x) > 3 & firm != 'a'").unwrap();
    assert_eq!(chosen.fit(&firms()).unwrap().rows(), 4.0);

    let fit = model.fit(&firms()).unwrap();
    close(
        fit.average_effects(&firms(), "lag(x)", 0.9).unwrap()[0].mean,
        fit.mean().unwrap()[1],
        1e-12,
    );

    let dynamic = regression("diff(y) ~ diff(x) | lag(diff(y)) ~ lag(y, 2)").panel("firm", "year");
    assert_eq!(
        dynamic.fit(&panel()).unwrap().coefficient_names(),
        ["intercept", "lag(diff(y))", "diff(x)"]
    );
}

/// Each firm's errors are an AR(1), and the rows are shuffled.
#[test]
fn the_check_of_the_errors_goes_by_the_panel() {
    let series: Vec<Vec<f64>> =
        (0..20).map(|firm| autoregression(&mut rng(firm), 30, 0.6)).collect();
    let places = column(600, |i| i * 157.0 % 600.0);
    let each = |value: &dyn Fn(usize) -> f64| {
        places.iter().map(|&i| value(i as usize)).collect::<Vec<_>>()
    };
    let rows = table(&[
        ("firm", &each(&|i| (i / 30) as f64)),
        ("year", &each(&|i| (i % 30) as f64)),
        ("y", &each(&|i| series[i / 30][i % 30])),
    ]);
    let fit = regression("y ~ 1").panel("firm", "year").fit(&rows).unwrap();
    let checks = fit.check_errors(&rows, None).unwrap();
    assert!(checks.to_string().contains("serial        yes"), "{checks}");
    assert_eq!(checks.advice, by("firm"));
}
