//! Columns that an interaction makes redundant.

use bayeslm::data::{Column, Table};
use bayeslm::{Error, Errors, Fitted};

use crate::support::*;

/// Four units over three years, of which the last two are treated after the first year.
fn panel() -> Table {
    let numbers = table(&[
        ("y", &[1.0, 2.0, 4.0, 2.0, 4.0, 4.0, 3.0, 7.0, 9.0, 1.0, 6.0, 9.0]),
        ("id", &column(12, |i| (i / 3.0).floor())),
        ("year", &column(12, |i| 1.0 + i % 3.0)),
        ("treat", &column(12, |i| f64::from(i >= 6.0))),
        ("size", &column(12, |i| (i / 3.0).floor().powi(2))),
    ]);
    numbers.with_column("post", Column::Flags((0..12).map(|i| Some(i % 3 > 0)).collect())).unwrap()
}

#[test]
fn difference_in_differences_runs_as_it_is_written() {
    let by_year = ["factor(year)[2]:treat", "factor(year)[3]:treat"];
    for (formula, omitted) in [
        ("y ~ factor(year) * treat | id", "treat left out"),
        ("y ~ factor(year) * treat | id + year", "year[2], year[3] and treat left out"),
        ("y ~ factor(year):treat | id + year", "year[1]:treat left out"),
        ("y ~ factor(year) * treat + factor(id)", "treat left out"),
    ] {
        let fit = regression(formula).fit(&panel()).unwrap();
        all_close(
            &by_year.map(|name| fit.coefficient_named(name).unwrap().mean()),
            &[3.0, 4.5],
            1e-10,
        );
        assert!(
            fit.summary(0.9).unwrap().to_string().contains(&format!("; {omitted} as redundant")),
            "{formula}"
        );
    }
    for formula in [
        "y ~ treat * post | id + year",
        "y ~ treat * post + factor(year) | id",
        "y ~ treat * post + C(id) + C(year)",
    ] {
        for errors in [Errors::normal(), by("id")] {
            let fit = regression(formula).errors(errors).fit(&panel()).unwrap();
            close(fit.coefficient_named("treat:post[true]").unwrap().mean(), 3.75, 1e-10);
            assert_eq!(fit.summary(0.9).unwrap().omitted, ["treat", "post[true]"]);
        }
    }
}

#[test]
fn what_the_rows_cannot_answer_is_an_error() {
    let fit = regression("y ~ factor(year) * treat | id").fit(&panel()).unwrap();
    assert!(message(fit.average_effects(&panel(), "treat", 0.9)).contains("it depends on treat"));
    assert!(message(fit.hypothesis("treat > 0")).contains("left out as redundant"));
    close(fit.average_effects(&panel(), "year", 0.9).unwrap()[0].mean, 3.0, 1e-10);
}

#[test]
fn a_regressor_that_is_collinear_by_itself_is_still_an_error() {
    for formula in ["y ~ treat * post + size | id", "y ~ year + treat * size | id"] {
        assert!(
            message(regression(formula).fit(&panel())).contains("the effects absorb it"),
            "{formula}"
        );
    }
    for formula in [
        "y ~ treat * post + I(2 * treat)",
        "y ~ treat * post + I(treat * post)",
        "y ~ year * I(0 * id + 1)",
    ] {
        assert!(
            matches!(regression(formula).fit(&panel()), Err(Error::Unidentified { .. })),
            "{formula}"
        );
    }
}

fn cells(a: &str, b: &str, y: &[f64]) -> Table {
    with_letters(with_letters(table(&[("y", y)]), "a", a), "b", b)
}

fn three_cells() -> Table {
    cells("ppppqq", "uuvvuu", &[1.0, 2.0, 4.0, 6.0, 3.0, 5.0])
}

#[test]
fn an_empty_cell_is_left_out_and_cannot_be_predicted() {
    let fit = regression("y ~ a * b").fit(&three_cells()).unwrap();
    all_close(&fit.mean().unwrap(), &[1.5, 2.5, 3.5], 1e-13);
    let is_refused = |fit: &bayeslm::Fit| {
        message(fit.predict(&cells("pq", "vv", &[0.0; 2])))
            .starts_with("row 1, the mean response: the rows")
    };
    for model in [
        regression("y ~ a * b").weakly_informative(),
        regression("y ~ a * b").g_prior(),
        regression("y ~ a:b"),
    ] {
        assert!(is_refused(&model.fit(&three_cells()).unwrap()));
    }
    assert!(is_refused(&fit) && fit.average_effects(&three_cells(), "a", 0.9).is_err());
    close(fit.average_effects(&cells("p", "u", &[0.0]), "a", 0.9).unwrap()[0].mean, 2.5, 1e-13);
    #[cfg(feature = "serde")]
    assert!(crate::saved_state::reloaded(&fit).iter().all(is_refused));

    let stated = regression("y ~ a * b").with_mean_sd("a[q]:b[v]", 0.0, 1.0).unwrap();
    close(
        stated.fit(&three_cells()).unwrap().predict(&cells("q", "v", &[0.0])).unwrap().mean()[0],
        7.5,
        1e-12,
    );
}

#[test]
fn the_empty_cell_may_be_the_baseline() {
    let rows = cells("ppqqqq", "vvuuvv", &[1.0, 2.0, 4.0, 6.0, 3.0, 5.0]);
    let fit = regression("y ~ a * b").fit(&rows).unwrap();
    all_close(&fit.predict(&rows).unwrap().mean(), &[1.5, 1.5, 5.0, 5.0, 4.0, 4.0], 1e-13);
    assert!(fit.predict(&cells("p", "u", &[0.0])).is_err());
}

#[test]
fn a_slope_that_one_level_cannot_show_is_left_out_whatever_its_offset() {
    let x = [1.0, 2.0, 4.0, 3.0, 3.0].map(|x| x + 1e6);
    let rows = with_letters(table(&[("x", &x), ("y", &[1.0, 3.0, 4.0, 7.0, 9.0])]), "g", "aaabb");
    let fit = regression("y ~ g * x").fit(&rows).unwrap();
    assert_eq!(fit.design().omitted_names(), ["g[b]:x"]);
    let at = |x: f64| fit.predict(&with_letters(table(&[("x", &[x])]), "g", "b"));
    close(at(1e6 + 3.0).unwrap().mean()[0], 8.0, 1e-8);
    assert!(at(1e6 + 4.0).is_err());
}

#[test]
fn later_rows_can_fill_the_cell() {
    let fit = regression("y ~ a * b").fit(&three_cells()).unwrap();
    let all = cells("ppppqqqq", "uuvvuuvv", &[1.0, 2.0, 4.0, 6.0, 3.0, 5.0, 9.0, 8.0]);
    same_fit(&fit.update(&cells("qq", "vv", &[9.0, 8.0])), &regression("y ~ a * b").fit(&all));
}
