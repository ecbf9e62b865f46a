//! Levels that turn up late in a source, against the design matrix that knows them from the start.

use bayeslm::data::Table;
use bayeslm::formula::Formula;
use bayeslm::{Fitted, Statistics};

use crate::support::*;

/// Enough for three batches.
const ROWS: usize = 18_000;

/// `g` has these levels in turn, and `h` has two throughout. One x is far from the rest.
fn rows(levels: &str) -> Table {
    let levels = labels(levels);
    let g = (0..ROWS).map(|i| levels[i * levels.len() / ROWS].clone()).collect();
    let x = column(ROWS, |i| if i == 50.0 { 1e10 } else { 1e3 + i.sin() });
    let y = column(ROWS, |i| (i * i).cos() + (i / 3000.0).floor());
    let numbers = table(&[("y", &y), ("x", &x), ("z", &column(ROWS, f64::cos))]);
    with_letters(numbers.with_labels("g", g).unwrap(), "h", &"uv".repeat(ROWS / 2))
}

/// The readings that a fit takes, if it is right.
#[track_caller]
fn readings(formula: &str, levels: &str) -> usize {
    let rows = rows(levels);
    let design = Formula::new(formula).unwrap().learn(&rows).unwrap();
    let (x, y) = design.series(&rows).unwrap();
    let expected = Statistics::from_rows(&x, &y).unwrap().ols().unwrap();

    let source = Counted::new(rows);
    let fit = regression(formula).fit(&source).unwrap();
    let short_name = |name: &String| name.replace("relevel(g, \"f\")", "g");
    assert_eq!(fit.coefficient_names(), Vec::from_iter(design.names().iter().map(short_name)));
    let found = fit.statistics().unwrap().ols().unwrap();
    let gaps = (found.coefficients() - expected.coefficients()) / expected.standard_errors();
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-7), "{formula}: {gaps}");
    all_close(&found.standard_errors(), &expected.standard_errors(), 1e-9);
    source.readings.get()
}

#[test]
fn a_late_level_had_an_indicator_of_zero() {
    for formula in ["y ~ x + g + h", "y ~ z * g * h", "y ~ 0 + g + z", "y ~ 0 + h + g", "y ~ z:g"] {
        assert_eq!(readings(formula, "a a a c d b"), 1, "{formula}");
    }
}

#[test]
fn a_late_baseline_is_the_intercept_less_the_other_levels() {
    for levels in ["c c b b a a", "c d b e a f"] {
        for formula in ["y ~ x + g + h", "y ~ g + z * h", "y ~ 0 + g + z", "y ~ z:g"] {
            assert_eq!(readings(formula, levels), 1, "{formula}");
        }
    }
    assert_eq!(readings("y ~ relevel(g, \"f\") + z", "c d b e a f"), 1);
}

#[test]
fn a_baseline_that_the_sums_cannot_give_takes_a_second_reading() {
    assert_eq!(readings("y ~ z * g", "c d b e a f"), 2);
    assert_eq!(readings("y ~ 0 + h + g", "c d b e a f"), 2);
    // The first baseline has so few rows that the difference would cost it digits.
    assert_eq!(readings("y ~ z + g", &format!("b {}a", "c d ".repeat(3000))), 2);
}

#[test]
fn absorbed_effects_beside_a_factor_take_one_reading() {
    let rows = rows("c d b e a f");
    let source = Counted::new(rows.clone());
    let absorbed = regression("y ~ z * g | h").fit(&source).unwrap();
    assert_eq!(source.readings.get(), 1);

    let with_indicators = regression("y ~ z * g + h").fit(&rows).unwrap();
    for name in absorbed.coefficient_names() {
        let found = absorbed.coefficient_named(&name).unwrap();
        let expected = with_indicators.coefficient_named(&name).unwrap();
        assert!((found.mean() - expected.mean()).abs() < 1e-7 * expected.sd(), "{name}");
    }
}

#[test]
fn many_outcomes_share_one_reading() {
    // It has no row until after the first batch, and still has every level.
    let late = column(ROWS, |i| if i < 9000.0 { f64::NAN } else { (i * 3.0).sin() });
    let rows = rows("c c c c c d d d c d b a").with_numbers("late", late.to_vec()).unwrap();
    let source = Counted::new(rows.clone());
    let fits = regression("cbind(y, late) ~ z + g + h").fit_each(&source).unwrap();
    assert_eq!(source.readings.get(), 1);

    for (name, fit) in fits {
        let alone = regression(&format!("{name} ~ z + g + h")).fit(&rows);
        same_fit(&fit, &alone);
    }
}

#[test]
fn a_factor_that_keeps_one_level_is_refused() {
    assert!(message(regression("y ~ g").fit(&rows("a"))).contains("its only level is \"a\""));
}
