//! One fit for each group, against each group alone, and the table of them all.

use std::ops::ControlFlow;

use bayeslm::data::{Column, Table};
use bayeslm::regression::{Progress, Stage};
use bayeslm::report::tidy;
use bayeslm::{Error, Errors, Fitted};

use crate::support::*;

/// Row 0 has no group, and x is 0 in row 8 alone, which is in group 2.
fn rows(order: impl Iterator<Item = usize> + Clone) -> Table {
    let column = |value: fn(f64) -> f64| order.clone().map(|i| value(i as f64)).collect::<Vec<_>>();
    table(&[
        ("y", &column(|i| if i % 17.0 == 16.0 { f64::NAN } else { (i * i).sin() })),
        ("x", &column(|i| (i - 8.0).abs())),
        ("h", &column(|i| (i / 2.0).floor() % (2.0 + i % 3.0))),
        ("w", &column(|i| (i + 1.0) % 4.0)),
        ("g", &column(|i| if i == 0.0 { f64::NAN } else { [10.0, 9.0, 2.0][i as usize % 3] })),
    ])
}

#[test]
fn each_group_is_fitted_alone_and_spoils_no_other() {
    for (model, count) in [
        (regression("y ~ log(x)").errors(Errors::robust()), 60),
        (regression("y ~ log(x) + factor(h) + poly(x, 2)"), 90),
        (regression("y ~ log(x)").frequency_weights("w"), 60),
        // Enough rows to be summarised in several rounds.
        (regression("y ~ log(x) + h"), 300_000),
    ] {
        let all = rows(0..count);
        let fits = model.fit_by(&all, "g").unwrap();
        assert_eq!(fits.iter().map(|each| &*each.0).collect::<Vec<_>>(), ["2", "9", "10"]);
        assert!(message(fits[0].1.clone()).starts_with("row 8, log(x"));
        for (first, (_, found)) in [1, 3].into_iter().zip(&fits[1..]) {
            let own = rows((first..count).step_by(3));
            let alone = model.fit(&own);
            same_fit(found, &alone);
            // The checks know a fit's rows by their places in its own group.
            assert!(found.as_ref().unwrap().replicate(&own, 2).is_ok());
        }
    }
    let fits = regression("y ~ .").fit_by(&rows(0..30), "g").unwrap();
    assert_eq!(fits[0].1.as_ref().unwrap().coefficient_names(), ["intercept", "x", "h", "w"]);
    assert!(message(regression("y ~ x").fit_by(&rows(1..2), "k")).contains("no column \"k\""));
    assert!(message(regression("y ~ x").fit_by(&rows(0..1), "g")).contains("there is no group"));
    assert!(
        message(regression("y ~ x").fit_by(&rows(15..17), "g").unwrap().remove(0).1)
            .contains("none of its 1 rows")
    );
}

#[test]
fn an_error_in_a_later_round_names_its_row() {
    let fits = regression("y ~ log(abs(x - 200001))").fit_by(&rows(0..300_000), "g").unwrap();
    assert!(message(fits[0].1.clone()).starts_with("row 200009, log"));
    assert!(fits[1].1.is_ok() && fits[2].1.is_ok());
}

#[test]
fn the_fitting_can_be_stopped() {
    let stop = |progress: Progress| match progress.stage {
        Stage::Fitting if progress.done > 0 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    assert_eq!(
        regression("y ~ x").on_progress(stop).fit_by(&rows(0..30), "g").err(),
        Some(Error::Stopped)
    );
}

#[test]
fn the_tidy_table_has_a_row_for_each_estimate_and_each_failure() {
    let fits = regression("y ~ log(x)").fit_by(&rows(0..30), "g").unwrap();
    let table = tidy("g", &fits, 0.8).unwrap();
    let texts = |name: &str| match table.column(name).unwrap() {
        Column::Labels(labels) => labels.iter().collect::<Vec<_>>().join("|"),
        _ => unreachable!(),
    };
    assert_eq!(texts("g"), "2|9|9|9|10|10|10");
    assert_eq!(texts("term"), "|intercept|log(x)|sigma|intercept|log(x)|sigma");
    assert_eq!(texts("kind"), "|coefficient|coefficient|noise|coefficient|coefficient|noise");
    assert_eq!(texts("error"), message(fits[0].1.clone()) + "||||||");

    let summary = fits[2].1.as_ref().unwrap().summary(0.8).unwrap();
    let slope = &summary.coefficients[1];
    for (name, value) in [
        ("mean", slope.mean),
        ("sd", slope.sd),
        ("median", slope.median),
        ("low", slope.interval.0),
        ("high", slope.interval.1),
        ("probability_positive", slope.probability_positive),
        ("rows", 9.0),
    ] {
        let column = table.numbers(name).unwrap();
        assert!(column[0].is_nan() && column[5] == value, "{name}");
        assert_eq!(summary.to_table().numbers(name).unwrap(), &column[4..]);
    }
    assert!(message(tidy("term", &fits, 0.8)).contains("\"term\" is given twice"));
    assert!(message(tidy("g", &fits, 80.0)).contains("mass"));

    #[cfg(feature = "arrow")]
    {
        let batch = table.to_arrow().unwrap();
        let nulls = |name| batch.column_by_name(name).unwrap().null_count();
        assert_eq!((batch.num_rows(), nulls("mean"), nulls("error")), (7, 1, 6));
        assert_eq!(
            batch.schema(),
            tidy("g", &fits[1..], 0.8).unwrap().to_arrow().unwrap().schema()
        );
    }
}
