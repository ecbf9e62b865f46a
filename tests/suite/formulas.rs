//! Formulas: R's columns, what a design learns, and what is refused.

use bayeslm::data::Table;
use bayeslm::formula::Formula;
use bayeslm::ndarray::{Array1, Axis, array};
use bayeslm::{Error, Regression};
use proptest::prelude::*;

use crate::support::{all_close, config, labels, message, table};

/// From `tests/oracles/model_matrix.R`.
const FROM_R: &str = include_str!("../fixtures/model_matrix.txt");

/// Some rows of R's table.
fn rows_of_r(rows: &[usize]) -> Table {
    let lines = FROM_R.lines().skip(1).take_while(|line| !line.is_empty());
    lines.fold(Table::new(), |table, line| {
        let cells: Vec<&str> = line.split('\t').collect();
        let values = || rows.iter().map(|&i| cells[i + 1]);
        match values().map(str::parse).collect() {
            Ok(numbers) => table.with_numbers(cells[0], numbers).unwrap(),
            Err(_) => table.with_labels(cells[0], values().map(String::from).collect()).unwrap(),
        }
    })
}

fn all_of_r() -> Table {
    rows_of_r(&(0..13).collect::<Vec<_>>())
}

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    FROM_R.split("\n\n").skip(1).map(|case| case.split_once('\n').unwrap())
}

#[test]
fn columns_and_their_order_are_rs() {
    let plain = |name: &str| name.to_lowercase().replace(['[', ']', '(', ')', '`'], "");
    assert!(cases().count() >= 70);
    for (formula, columns) in cases() {
        let design = Formula::new(formula).unwrap().learn(&all_of_r()).unwrap();
        let matrix = design.matrix(&all_of_r()).unwrap();
        assert_eq!(matrix.ncols(), columns.lines().count(), "{formula}");
        for (j, (name, values)) in
            columns.lines().map(|line| line.split_once('\t').unwrap()).enumerate()
        {
            // R leaves out the index of a basis's only column.
            assert_eq!(
                plain(&design.names()[j].replace("ns(x, 1)[1]", "ns(x, 1)")),
                plain(name),
                "{formula}"
            );
            let expected: Array1<f64> =
                values.split(' ').map(|value| value.parse().unwrap()).collect();
            assert!(matrix.column(j).relative_eq(&expected, 1e-13, 1e-11), "{formula}: {name}");
        }
    }
}

#[test]
fn a_row_alone_gets_the_columns_it_has_among_all() {
    for (formula, _) in cases() {
        let design = Formula::new(formula).unwrap().learn(&all_of_r()).unwrap();
        let all = design.matrix(&all_of_r()).unwrap();
        for rows in [&[4][..], &[12, 0]] {
            assert_eq!(
                design.matrix(&rows_of_r(rows)).unwrap(),
                all.select(Axis(0), rows),
                "{formula}"
            );
        }
    }
}

#[test]
fn splines_go_on_past_their_ends_as_rs_do() {
    // predict(ns(c(1, 2, 4, 7, 11), 2), 14), and the same with bs(…, 4), in R.
    let fitted = table(&[("x", &[1.0, 2.0, 4.0, 7.0, 11.0])]);
    let far = table(&[("x", &[14.0])]);
    let at = |formula| Formula::new(formula).unwrap().learn(&fitted).unwrap().matrix(&far).unwrap();
    all_close(&at("~ 0 + ns(x, 2)"), &array![[0.0297175100182, 1.5119308764599]], 1e-11);
    all_close(
        &at("~ 0 + bs(x, 4)"),
        &array![[-0.0385714285714, 0.5179591836735, -2.3948396501458, 2.9154518950437]],
        1e-11,
    );
}

#[test]
fn only_kept_rows_teach_levels_and_scales() {
    let rows = table(&[("y", &[1.0, 2.0, f64::NAN, 4.0]), ("x", &[1.0, 2.0, 100.0, 3.0])]);
    let rows = rows.with_labels("g", labels("a b c b")).unwrap();
    let design = Formula::new("y ~ g + scale(x)").unwrap().learn(&rows).unwrap();
    assert_eq!(design.names(), ["intercept", "g[b]", "scale(x)"]);

    let (x, y) = design.series(&rows).unwrap();
    all_close(&x.row(3).to_owned(), &array![1.0, 1.0, 1.0], 1e-14);
    assert!(y[2].is_nan() && x.row(2).iter().all(|entry| entry.is_nan()));
    assert!(message(design.matrix(&rows)).contains("row 2, g: \"c\" is a new level"));
}

#[test]
fn a_number_finds_the_only_level_that_spells_it() {
    let codes = Table::new().with_labels("k", labels("01 02 002")).unwrap();
    let design = Formula::new("~ 0 + k").unwrap().learn(&codes).unwrap();
    assert_eq!(design.matrix(&table(&[("k", &[1.0])])).unwrap(), array![[1.0, 0.0, 0.0]]);
    assert!(message(design.matrix(&table(&[("k", &[2.0])]))).contains("new level"));
}

#[test]
fn a_syntax_error_points_at_its_place() {
    for (formula, place, reason) in [
        ("y ~ x +", 7, "expected a variable"),
        ("y ~ (x + z", 4, "never closed"),
        ("y ~ x z", 6, "expected an operator"),
        ("y = x", 2, "expected ~"),
        ("y ~ x^2", 4, "I(x^2)"),
        ("y ~ ln(x)", 4, "there is no function ln"),
        ("y ~ poly(x, 0.5)", 12, "whole number"),
        ("y ~ 2 * x", 4, "I(…)"),
        ("y ~ x + y", 4, "also among the terms"),
        ("~ x", 0, "needs an outcome"),
    ] {
        let error = Regression::new(formula).unwrap_err();
        assert!(matches!(error, Error::Formula { position, .. } if position == place), "{error}");
        assert!(error.to_string().contains(reason) && error.to_string().ends_with('^'), "{error}");
    }
}

#[test]
fn bad_values_and_names_are_errors_with_their_place() {
    let rows = table(&[("wage", &[1.0, 2.0, 4.0]), ("education", &[1.0, 0.0, 3.0])]);
    let fails = |formula| message(Regression::new(formula).unwrap().fit(&rows));
    assert!(fails("wage ~ educaton").contains("\"education\""));
    assert!(
        fails("wage ~ log(education)")
            .contains("row 1, log(education): it is -inf where education is 0")
    );
    assert!(fails("wage ~ education + I(2 * education)").contains("I(2 * education)"));
    assert!(fails("wage ~ poly(education, 3)").contains("too few distinct values"));
}

#[test]
fn limits_are_refused() {
    let letters: Vec<String> = ('a'..='z').map(String::from).collect();
    for formula in [
        format!("out ~ ({})^26", letters.join(" + ")),
        format!("y ~ {}x{}", "(".repeat(5000), ")".repeat(5000)),
        format!("y ~ {}x", "-".repeat(5000)),
        format!("y ~ {}x", "x + ".repeat(50_000)),
    ] {
        assert!(message(Formula::new(&formula)).contains("limit"));
    }
    let ids = |count: usize| (0..20_000).map(|i| format!("id{}", i % count)).collect();
    let rows = table(&[("y", &vec![0.0; 20_000])]).with_labels("id", ids(20_000)).unwrap();
    let rows = rows.with_labels("g", ids(1000)).unwrap().with_labels("h", ids(999)).unwrap();
    for formula in ["y ~ id", "y ~ g * h"] {
        assert!(message(Regression::new(formula).unwrap().fit(&rows)).contains("limit of 8192"));
    }
}

fn terms() -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(vec!["a", "b", "c", "x", "z", "log(x)"]).prop_map(String::from);
    leaf.prop_recursive(3, 8, 2, |inner| {
        (inner.clone(), prop::sample::select(vec!["+", ":", "*", "/"]), inner)
            .prop_map(|(left, operator, right)| format!("({left} {operator} {right})"))
    })
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_text_is_read_or_refused_at_a_place(
        tokens in prop::collection::vec(prop::sample::select(
            "x a z . 0 1 2 1e-3 + - * / : ^ ( ) ( ) , ~ | ` \" = == > ! %in% I( log( poly( ns( factor( offset( é 字".split(' ').collect::<Vec<_>>()), 0..9)
    ) {
        let text = format!("y ~ {}", tokens.join(" "));
        match Formula::new(&text) {
            Ok(formula) => if let Ok(design) = formula.learn(&all_of_r()) && let Ok(matrix) = design.matrix(&all_of_r()) {
                prop_assert_eq!(matrix.dim(), (13, design.names().len()));
                prop_assert!(matrix.iter().all(|entry| entry.is_finite()));
            },
            Err(error) => {
                let is_placed = matches!(error, Error::Formula { position, .. } if text.is_char_boundary(position));
                prop_assert!(is_placed && error.to_string().ends_with('^'));
            }
        }
    }

    #[test]
    fn crossing_is_a_sum_and_spaces_mean_nothing(left in terms(), right in terms()) {
        let names = |terms: String| Formula::new(&format!("y ~ {terms}")).unwrap().learn(&all_of_r()).unwrap().names().to_vec();
        let crossed = names(format!("{left} * {right}"));
        prop_assert_eq!(&crossed, &names(format!("{left} + {right} + {left}:{right}")));
        prop_assert_eq!(&crossed, &names(format!("{left}*{right}").replace(' ', "")));
    }
}
