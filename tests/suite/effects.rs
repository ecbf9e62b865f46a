//! A variable means the same wherever it appears.

use bayeslm::data::Table;
use bayeslm::{Fit, Fitted, Result};

use crate::support::*;

fn effects(formula: &str, rows: &Table, variable: &str) -> Result<Vec<f64>> {
    let found = regression(formula).fit(rows)?.average_effects(rows, variable, 0.95)?;
    Ok(found.iter().map(|effect| effect.mean).collect())
}

#[test]
fn a_factor_is_set_in_its_conditions_too() {
    let numbers = table(&[
        ("x", &column(9, |i| 1.0 + i % 3.0)),
        ("y", &[1.0, 3.0, 2.0, 4.0, 6.0, 5.0, 3.0, 8.0, 10.0]),
    ]);
    let rows = with_letters(numbers, "g", "aaabbbccc");
    all_close(&effects("y ~ g + x + I((g == \"c\") * x)", &rows, "g").unwrap(), &[3.0, 5.0], 1e-12);
    all_close(&effects("y ~ x + I(g == \"c\")", &rows, "g").unwrap(), &[0.0, 3.5], 1e-12);
    // A number that is a factor too goes from level to level in both.
    let both = effects("y ~ factor(x) + I(x * (g == \"c\"))", &rows, "x").unwrap();
    all_close(&both, &[3.0, 3.0], 1e-12);
}

#[test]
fn a_number_with_two_values_in_a_condition_goes_from_one_to_the_other() {
    let rows =
        table(&[("y", &[1.0, 2.0, 3.0, 11.0, 12.0, 13.0]), ("t", &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0])]);
    for formula in [
        "y ~ I(t == 1)", "y ~ I(t > 0.5)", "y ~ ifelse(t, 5, 0)", "y ~ factor(2 * t)",
        "y ~ I(t %in% 1)",
    ] {
        all_close(&effects(formula, &rows, "t").unwrap(), &[10.0], 1e-12);
    }
}

#[test]
fn a_jump_has_no_slope_and_a_kink_has() {
    let x = column(12, |i| i + 0.5);
    let rows = table(&[("y", &column(12, |i| (i - 4.5).abs() + 0.1 * (i * i).sin())), ("x", &x)]);
    for jump in [
        "I(x > 5)", "I(x * (x > 5))", "cut(x, 3)", "I(x == 2.5)", "I(abs(x - 5) < 2)",
        "ifelse(x > 5, x, 0)",
    ] {
        let found = message(effects(&format!("y ~ x + {jump}"), &rows, "x"));
        assert!(found.contains("jumps"), "{jump}: {found}");
    }
    let coefficients = regression("y ~ x + pmax(x - 5, 0)").fit(&rows).unwrap().mean().unwrap();
    let average = coefficients[1] + coefficients[2] * 7.0 / 12.0;
    for kink in ["pmax(x - 5, 0)", "I((x - 5) * (x > 5))", "ifelse(2 * x >= 10, x - 5, 0)"] {
        all_close(&effects(&format!("y ~ x + {kink}"), &rows, "x").unwrap(), &[average], 1e-11);
    }
}

#[test]
fn rows_that_the_fit_left_out_are_left_out_of_the_average() {
    let x = column(10, |i| i);
    let y = column(10, |i| if i < 6.0 { i * i + (i * i).sin() } else { f64::NAN });
    let fit = regression("y ~ x + I(x^2)").fit(&table(&[("x", &x), ("y", &y)])).unwrap();
    let slope_at = |mean: f64| fit.mean().unwrap()[1] + 2.0 * mean * fit.mean().unwrap()[2];
    for (rows, mean) in [
        (table(&[("x", &x), ("y", &y)]), 2.5),
        (table(&[("x", &x)]), 4.5),
        (table(&[("x", &x), ("y", &[f64::NAN; 10])]), 4.5),
    ] {
        close(fit.average_effects(&rows, "x", 0.9).unwrap()[0].mean, slope_at(mean), 1e-12);
    }
}

fn curve() -> Table {
    let y = column(60, |i| (i / 10.0).sin() + 0.2 * (i * i).sin());
    table(&[("x", &column(60, |i| i)), ("o", &column(60, |i| 100.0 + i)), ("y", &y)])
}

#[test]
fn a_matrix_never_stands_for_part_of_the_model() {
    let fit: Fit = regression("y ~ x + offset(o)").fit(&curve()).unwrap();
    let x = fit.design_matrix(&curve()).unwrap();
    assert!(message(Fitted::predict(&fit, &x)).contains("has an offset"));
    assert!(fit.to_posterior().is_none());
    let plain = regression("I(y - o) ~ x").fit(&curve()).unwrap().leave_one_out(&curve()).unwrap();
    let offsets = bayeslm::ndarray::Array1::from(column(60, |i| 100.0 + i));
    assert!(
        fit.leave_one_out(&curve()).unwrap().mean().abs_diff_eq(&(plain.mean() + offsets), 1e-11)
    );

    let smooth = regression("y ~ s(x)").fit(&curve()).unwrap();
    assert!(message(smooth.design_matrix(&curve())).contains("would leave them out"));
    assert_eq!(smooth.coefficient_names(), ["intercept", "linear(s(x))"]);
}
