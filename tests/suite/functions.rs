//! R's functions and constants in a formula.

use bayeslm::Fitted;
use bayeslm::data::{Column, Table};
use bayeslm::formula::Formula;
use bayeslm::ndarray::Array1;

use crate::support::*;

/// The rows of `tests/oracles/functions.R`.
fn rows() -> Table {
    let nan = f64::NAN;
    let numbers = table(&[
        ("x", &[-2.5, 0.0, 1.0, 3.0, 3.0, 10.0, 1200.0, 4.0]),
        ("m", &[1.0, nan, 3.0, nan, 5.0, 6.0, 2.0, 8.0]),
        ("k", &[2.0, 1.0, 3.0, 1.0, 2.0, 3.0, 1.0, 2.0]),
        ("day", &column(8, |i| 18380.0 + i)),
        ("zero", &[0.0; 8]),
    ]);
    let flags = Column::Flags([1, 0, 1, 1, 0, 0, 1, 0].map(|flag| Some(flag == 1)).into());
    numbers.with_labels("g", labels("a b c a  c b a")).unwrap().with_column("flag", flags).unwrap()
}

#[test]
fn the_columns_and_the_rows_that_are_kept_are_rs() {
    let lines: Vec<&str> = include_str!("../fixtures/functions.txt").lines().skip(1).collect();
    for case in lines.chunks(3) {
        // Beside a column `t`, R's `T` is refused.
        let time = if case[0].contains(" T)") { "time" } else { "t" };
        let text =
            case[0].replace("(t,", &format!("({time},")).replace("| t ", &format!("| {time} "));
        let rows = rows().with_numbers(time, column(8, |i| i + 1.0)).unwrap();
        let design = Formula::new(&format!("zero ~ {text}")).unwrap().learn(&rows).unwrap();
        let (x, y) = design.series(&rows).unwrap();
        let kept = x.rows().into_iter().zip(&y).filter(|row| !row.1.is_nan());
        let found: Array1<f64> = kept.flat_map(|row| row.0.to_vec()).collect();
        let expected: Array1<f64> =
            case[2].split(' ').map(|entry| entry.parse().unwrap()).collect();
        assert!(found.abs_diff_eq(&expected, 1e-12), "{text}: {found} against {expected}");

        // R writes a level straight after its variable.
        for (ours, theirs) in design.names()[1..].iter().zip(case[1].split('\t')) {
            let level =
                ours.strip_suffix(']').and_then(|name| name.split_once(")[")).map(|each| each.1);
            let level = level.unwrap_or_default().replace("true", "TRUE");
            assert!(theirs.ends_with(&level), "{ours} against {theirs}");
        }
    }
}

#[test]
fn a_row_that_ifelse_cannot_fill_is_missing_as_any_other() {
    let fit = regression("x ~ ifelse(k == 1, m, 0)").fit(&rows()).unwrap();
    assert_eq!((fit.rows(), &fit.missing().by_column[..]), (6.0, &[("m".to_owned(), 2)][..]));
    assert!(message(fit.predict(&rows())).starts_with("row 1, column \"m\": the value is missing"));

    let imputed = regression("x ~ is.na(m) + ifelse(is.na(m), 0, scale(m))").fit(&rows()).unwrap();
    assert_eq!((imputed.rows(), imputed.predict(&rows()).unwrap().rows()), (8.0, 8));
}

#[test]
fn a_condition_reads_a_boolean_and_a_date_however_they_are_held() {
    let flags = Column::Flags((0..8).map(|i| Some(i % 2 == 1)).collect());
    let numbers = table(&[
        ("x", &column(8, |i| i + 1.0)),
        ("y", &[1.0, 4.0, 2.0, 8.0, 4.0, 11.0, 4.0, 16.0]),
    ]);
    let texts = Column::Labels((0..8).map(|i| ["False", "True"][i % 2]).collect());
    for t in [flags, texts] {
        let rows = numbers.clone().with_column("t", t).unwrap();
        let fit = regression("y ~ x + I(t == \"TRUE\" | x > 6)").fit(&rows).unwrap();
        rounds_to(fit.mean().unwrap()[2], "3.5128205");
    }
    let days = Table::new().with_labels("day", labels("2020-04-30 2020-05-01 2020-05-02")).unwrap();
    let design = Formula::new("~ I(day >= \"2020-05-01\")").unwrap().learn(&days).unwrap();
    assert_eq!(design.matrix(&days).unwrap().column(1).to_vec(), [0.0, 1.0, 1.0]);
}

#[test]
fn what_could_be_read_in_two_ways_gives_both() {
    let rows = rows().with_numbers("t", column(8, |i| i)).unwrap();
    let rows = rows.with_numbers("dose", column(8, |i| 2.0 + i % 3.0)).unwrap();
    for (formula, readings) in [
        ("x ~ I(flag == T)", ["TRUE, as in R", "the column \"t\""]),
        ("x ~ relevel(factor(dose), 2)", ["the level \"2\"", "as in R, which is \"3\""]),
        ("x ~ (g || k)", ["independent", "(1 | k) + (0 + g | k)"]),
    ] {
        let found = message(regression(formula).fit(&rows));
        assert!(readings.iter().all(|reading| found.contains(reading)), "{found}");
    }
    assert_eq!(names("~ relevel(factor(dose), 4)", &rows)[1], "relevel(factor(dose), 4)[2]");
    assert!(
        message(regression("x ~ cut(t, c(0, 4, 9))").fit(&rows))
            .contains("row 0, cut(t, c(0, 4, 9)): 0 is in none")
    );
}

#[test]
fn a_column_hides_a_constant() {
    let rows = rows().with_numbers("pi", column(8, |i| i)).unwrap();
    let design = Formula::new("~ 0 + I(2 * pi)").unwrap().learn(&rows).unwrap();
    assert_eq!(design.matrix(&rows).unwrap()[[3, 0]], 6.0);
    assert_eq!(
        names("x ~ . - m - g - flag - day - zero + I(k * pi)", &self::rows()),
        ["intercept", "k", "I(k * pi)"]
    );
}

#[test]
fn frequency_weights_are_repeated_rows_in_all_that_is_learned() {
    let x = column(6, |i| i + 1.0);
    let y = [1.0, 3.0, 2.0, 6.0, 5.0, 9.0];
    let counts = [9.0, 5.0, 1.0, 1.0, 1.0, 2.0];
    let repeat = |values: &[f64]| -> Vec<f64> {
        values.iter().zip(counts).flat_map(|(&value, count)| vec![value; count as usize]).collect()
    };
    let counted = table(&[("x", &x), ("y", &y), ("n", &counts)]);
    let repeated = table(&[("x", &repeat(&x)), ("y", &repeat(&y))]);
    let scaled =
        regression("y ~ scale(x)").frequency_weights("n").fit(&counted).unwrap().mean().unwrap();
    rounds_to(scaled[0], "2.8947368");
    rounds_to(scaled[1], "2.4939607");
    for formula in ["y ~ poly(x, 2)", "y ~ ns(x, 2)", "y ~ bs(x, 4)", "scale(y) ~ x"] {
        same_fit(
            &regression(formula).frequency_weights("n").fit(&counted),
            &regression(formula).fit(&repeated),
        );
    }
}
