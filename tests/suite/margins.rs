//! Marginal means and effects. The fixture is from `tests/oracles/margins.R`.

use bayeslm::data::Table;
use bayeslm::{Contrasts, Errors, Fit, Fitted, Result};

use crate::support::*;

pub const FROM_R: &str = include_str!("../fixtures/margins.txt");
pub const FORMULA: &str = "y ~ g * h + x + I(x^2) + z:h + t";
const ROWS: usize = 150;

/// The oracle's rows, whose cells all differ in size.
pub fn unbalanced() -> Table {
    let x = |i: f64| (i * i).sin().exp();
    let z = |i: f64| i.cos() * (1.0 + i % 3.0);
    let firm = |i: f64| (i * i) % 31.0;
    let g = |i: usize| b"aaaabbc"[i % 7] as char;
    let h = |i: usize| if i % 11 > 7 { 'v' } else { 'u' };
    let y = |i: f64| {
        let of_g = 0.2 * f64::from(g(i as usize) == 'b');
        let of_z = 0.1 * z(i) * f64::from(h(i as usize) == 'v');
        (0.3 * x(i) + of_g + of_z + 0.2 * firm(i).powi(2).sin() + 0.4 * i.powi(3).sin()).exp()
    };
    let numbers = table(&[
        ("y", &column(ROWS, y)),
        ("x", &column(ROWS, x)),
        ("z", &column(ROWS, z)),
        ("w", &column(ROWS, |i| 1.0 + i % 4.0)),
        ("firm", &column(ROWS, firm)),
        ("year", &column(ROWS, |i| i % 5.0)),
        ("t", &column(ROWS, |i| f64::from(i % 13.0 > 8.0))),
    ]);
    let with_g = with_letters(numbers, "g", &String::from_iter((0..ROWS).map(g)));
    with_letters(with_g, "h", &String::from_iter((0..ROWS).map(h)))
}

fn fitted(formula: &str) -> Fit {
    regression(formula).fit(&unbalanced()).unwrap()
}

/// Every mean, then every lower and every upper end.
fn numbers_of(contrasts: Result<Contrasts>) -> Vec<f64> {
    let estimates = contrasts.unwrap().estimates(0.95).unwrap();
    let means = estimates.iter().map(|line| line.mean);
    let lows = estimates.iter().map(|line| line.interval.0);
    let highs = estimates.iter().map(|line| line.interval.1);
    means.chain(lows).chain(highs).collect()
}

#[track_caller]
fn equals_r(contrasts: Result<Contrasts>, name: &str) {
    all_close(&numbers_of(contrasts), &fixture_line(FROM_R, name), 1e-7);
}

#[test]
fn balanced_margins_are_emmeans() {
    let rows = unbalanced();
    let grid = fitted(FORMULA).margins(&rows).balanced();
    let by_h = grid.clone().by("h");
    equals_r(grid.means("g"), "balanced_g");
    equals_r(by_h.means("g"), "balanced_g_by_h");
    equals_r(grid.means("h:g"), "balanced_g_by_h");
    equals_r(grid.clone().at("x", [1, 2]).means("g"), "balanced_g_at_x");
    equals_r(grid.means("g").unwrap().pairs(), "balanced_pairs");
    equals_r(by_h.means("g").unwrap().pairs_within(), "balanced_pairs_by_h");
    equals_r(by_h.effects("z"), "balanced_slope_by_h");
}

#[test]
fn margins_over_the_rows_are_marginaleffects() {
    let rows = unbalanced();
    let margins = fitted(FORMULA).margins(&rows);
    equals_r(margins.means("g"), "rows_g");
    equals_r(margins.clone().by("h").mean(), "rows_by_h");
    equals_r(margins.clone().at("x", [1.0, 2.0]).means("x"), "rows_at_x");
    equals_r(margins.effects("g"), "rows_effects_g");
    equals_r(margins.by("g").effects("x"), "rows_slope_by_g");
}

#[test]
fn frequency_weights_count_and_precisions_do_not() {
    let rows = unbalanced();
    let counted = regression(FORMULA).frequency_weights("w").fit(&rows).unwrap();
    equals_r(counted.margins(&rows).means("g"), "counted_g");
    let precise = regression(FORMULA).precision_weights("w").fit(&rows).unwrap();
    equals_r(precise.margins(&rows).means("g"), "precise_g");
}

#[test]
fn r_squared_is_lms() {
    let precise = regression(FORMULA).precision_weights("w").fit(&unbalanced()).unwrap();
    let found = [fitted(FORMULA), precise].map(|fit| fit.summary(0.9).unwrap().r_squared.unwrap());
    all_close(&found, &fixture_line(FROM_R, "r_squared"), 1e-10);
}

#[test]
fn each_margin_says_where_it_is() {
    let rows = unbalanced();
    let margins = fitted(FORMULA).margins(&rows);
    let means = margins.clone().by("h").at("x", [1.5]).means("g").unwrap();
    assert_eq!(means.names()[4], "g[b] | h = v, x = 1.5");
    assert_eq!(means.pairs_within().unwrap().names()[2], "g[c] - g[b] | h = u, x = 1.5");
    assert_eq!(margins.effects("g").unwrap().names(), ["g[b]", "g[c]"]);
    assert_eq!(margins.means("t").unwrap().names(), ["t[0]", "t[1]"]);
}

#[test]
fn absorbed_effects_give_the_margins_of_indicators() {
    let rows = unbalanced();
    for errors in [Errors::normal(), Errors::robust(), by("firm")] {
        let margins =
            |formula| regression(formula).errors(errors.clone()).fit(&rows).unwrap().margins(&rows);
        let absorbed = margins("y ~ g * x | firm + year");
        let written = margins("y ~ g * x + factor(firm) + factor(year)");
        all_close(&numbers_of(absorbed.effects("g")), &numbers_of(written.effects("g")), 1e-6);
        all_close(
            &numbers_of(absorbed.means("g"))[..3],
            &numbers_of(written.means("g"))[..3],
            1e-6,
        );
    }
    let absorbed = fitted("y ~ g * x | firm + year").margins(&rows);
    let written = fitted("y ~ g * x + factor(firm) + factor(year)").margins(&rows);
    for variable in ["g", "year"] {
        let expected = numbers_of(written.means(variable));
        all_close(&numbers_of(absorbed.means(variable)), &expected, 1e-6);
    }
}

/// The mean over the rows of each draw of the predictions is a draw of the margin.
#[test]
fn margins_of_smooths_and_varying_effects_are_means_of_predictions() {
    let rows = unbalanced();
    let fit = fitted("y ~ g + s(x) + (1 | firm)");
    let mean = fit.margins(&rows).mean().unwrap().estimates(0.9).unwrap().remove(0);
    close(mean.mean, fit.predict_population(&rows).unwrap().mean().mean().unwrap(), 1e-9);

    let of_firm = fit.margins(&rows).by("firm").mean().unwrap().estimates(0.9).unwrap().remove(0);
    let own = Vec::from_iter((0..ROWS).step_by(31));
    let draws = fit.predict_draws(&rows, 4000).unwrap().latent;
    let of_draws =
        draws.select(bayeslm::ndarray::Axis(1), &own).mean_axis(bayeslm::ndarray::Axis(1));
    let of_draws = of_draws.unwrap();
    assert_eq!(of_firm.name, "mean | firm = 0");
    assert!((of_draws.mean().unwrap() - of_firm.mean).abs() < 0.06 * of_firm.sd);
    close(of_draws.std(1.0), of_firm.sd, 0.05);
}

#[test]
fn rows_that_the_fit_left_out_stay_out() {
    let y = [1.0, 2.0, f64::NAN, 4.0, 6.0];
    let x = [1.0, 2.0, 30.0, 4.0, 5.0];
    let rows = table(&[("y", &y), ("x", &x)]);
    let fit = regression("y ~ x").fit(&rows).unwrap();
    let mean = |rows: &Table| numbers_of(fit.margins(rows).mean())[0];
    close(mean(&rows), 3.25, 1e-12);
    // The slope is 1.2, and with the third row x has a mean of 8.4, not 3.
    close(mean(&table(&[("x", &x)])), 3.25 + 1.2 * 5.4, 1e-12);
}

#[test]
fn a_question_with_no_answer_says_why() {
    let rows = unbalanced();
    let margins = fitted(FORMULA).margins(&rows);
    let mean = margins.mean().unwrap();
    for (refusal, reason) in [
        (margins.means("x"), "state some with at(\"x\", [..])"),
        (margins.means("gg"), "\"gg\""),
        (margins.clone().at("g", ["d"]).mean(), "\"d\""),
        (margins.clone().at("x", ["many"]).mean(), "many"),
        (margins.clone().at("x", [f64::NAN]).mean(), "NaN"),
        (margins.clone().at("x", [1]).at("x", [2]).mean(), "\"x\""),
        (margins.clone().at("g", ["a"]).effects("g"), "two or more"),
        (margins.clone().by("nothing").mean(), "nothing"),
        (mean.pairs(), "no two quantities"),
        (mean.select(&["g[a]"]), "g[a]"),
        (mean.weighted_sum("sum", &[1.0, 1.0]), "one for each"),
    ] {
        let found = message(refusal);
        assert!(found.contains(reason), "{found}");
    }
}

#[test]
fn either_spelling_selects_a_coefficient() {
    let rows = unbalanced();
    let formula = "y ~ relevel(factor(year), \"2\") * x + (1 + factor(t) | firm)";
    let fit = fitted(formula);
    assert_eq!(fit.coefficient_names()[..3], ["intercept", "year[0]", "year[1]"]);
    assert!(
        fit.summary(0.9).unwrap().to_string().lines().skip(1).all(|own| !own.contains("factor"))
    );

    let formula = "y ~ relevel(factor(year), \"2\") * x";
    let expected = fitted(formula).mean().unwrap()[7];
    for name in ["year[1]:x", "relevel(factor(year), \"2\")[1]:x"] {
        let fit = fitted(formula);
        assert_eq!(fit.coefficient_named(name).unwrap().mean(), expected);
        close(fit.hypothesis(&format!("2 * {name}")).unwrap().mean(), 2.0 * expected, 1e-12);
        let kept = fit.summary(0.9).unwrap().keep(&[name]).unwrap();
        assert_eq!(kept.coefficients[0].name, "year[1]:x");
        let pinned = regression(formula).with_mean_sd(name, 3.0, 1e-9).unwrap().fit(&rows).unwrap();
        close(pinned.mean().unwrap()[7], 3.0, 1e-9);
    }
}
