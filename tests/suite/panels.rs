//! fixest's terms and its numbers, and absorbed slopes against the columns that they stand for.

use bayeslm::data::Table;
use bayeslm::{Errors, Fit, Fitted, Regression};

use crate::support::*;

const FIXEST: &str = include_str!("../fixtures/panels.txt");

/// The rows of `tests/oracles/panels.R`.
pub fn panel() -> Table {
    let mut numbers: Vec<f64> = column(320, |k| k * 77.0 % 320.0);
    let firm = |i: f64| (i / 8.0).floor();
    numbers.retain(|&i| (i * i + 3.0 * firm(i)) % 7.0 != 0.0);
    let each = |value: &dyn Fn(f64) -> f64| numbers.iter().map(|&i| value(i)).collect::<Vec<_>>();
    let c = |i: f64| (2.1 * (i * i)).cos();
    let z1 = |i: f64| (i * i).sin();
    let z2 = |i: f64| (1.7 * (i * i)).cos();
    let z3 = |i: f64| (0.7 * (i * i) + 1.0).sin();
    let u = |i: f64| (1.3 * (i * i) + 2.0).sin() * (1.0 + firm(i) % 2.0);
    let x = |i: f64| 2.0 * z1(i) + z2(i) + 0.5 * u(i) + 0.3 * (3.7 * (i * i)).sin();
    let x2 = |i: f64| 2.0 * z3(i) - z2(i) + 0.4 * u(i) + 0.3 * (5.1 * (i * i)).cos();
    let of_firm = |i: f64| firm(i).sin() + 0.1 * (1.0 + i % 8.0) * firm(i).cos();
    table(&[
        ("firm", &each(&firm)),
        ("year", &each(&|i| 2001.0 + i % 8.0)),
        ("w", &each(&|i| 1.0 + i % 3.0)),
        ("state", &each(&|i| firm(i) % 5.0)),
        ("treated", &each(&|i| f64::from(firm(i) % 3.0 == 0.0))),
        ("c", &each(&c)),
        ("z1", &each(&z1)),
        ("z2", &each(&z2)),
        ("z3", &each(&z3)),
        ("x", &each(&x)),
        ("x2", &each(&x2)),
        ("y", &each(&|i| x(i) - 0.5 * x2(i) + c(i) + of_firm(i) + u(i))),
    ])
}

/// The coefficients, and their intervals under Stata's correction.
#[track_caller]
pub fn is_fixests(name: &str, model: &Regression) {
    let kinds = [("robust", Errors::robust()), ("firm", by("firm"))];
    for (kind, errors) in kinds {
        is_fixests_under(name, model, kind, errors.with_stata_correction());
    }
}

/// Under normal errors the effects count by their rank. fixest counts too many if some slopes or cells
/// overlap other effects, so only models that have none agree there.
#[track_caller]
pub fn is_fixests_under(name: &str, model: &Regression, kind: &str, errors: Errors) {
    println!("{name}:{kind}");
    let fit = model.clone().errors(errors).fit(&panel()).unwrap();
    let lines = fit.summary(0.95).unwrap().coefficients;
    let half_widths: Vec<f64> = lines.iter().map(|line| line.interval.1 - line.mean).collect();
    all_close(&fit.mean().unwrap(), &fixture_line(FIXEST, name), 1e-7);
    all_close(&half_widths, &fixture_line(FIXEST, &format!("{name}:{kind}")), 1e-7);
}

pub fn first_stage_in_fixest() -> Vec<f64> {
    fixture_line(FIXEST, "first_stage")
}

#[test]
fn an_event_study_is_fixests() {
    let model = regression("y ~ c + i(year, treated, ref = 2004) | firm + year");
    is_fixests("event", &model);
    is_fixests_under("event", &model, "iid", Errors::normal());
    let fit = model.fit(&panel()).unwrap();
    assert_eq!(fit.coefficient_names()[3..5], ["year[2003]:treated", "year[2005]:treated"]);
    let effects = fit.term("year:treated").unwrap();
    assert_eq!(effects.names().len(), 7);
    #[cfg(feature = "plot")]
    assert!(effects.figure(0.95).unwrap().to_svg().unwrap().contains("2004"));
}

#[test]
fn absorbed_slopes_and_cells_are_fixests() {
    is_fixests("trends", &regression("y ~ x + c | firm[year] + year"));
    is_fixests("two_slopes", &regression("y ~ x | firm + state[year, c]"));
    is_fixests("slopes_alone", &regression("y ~ x + c | year + firm[[z1]]"));
    is_fixests("cells", &regression("y ~ x + c | firm + state^year"));
    let weighted = regression("y ~ x + c | firm[year] + state^year").precision_weights("w");
    is_fixests("weighted", &weighted);
}

#[test]
fn lags_and_subsets_are_fixests() {
    let in_panel = |formula: &str| regression(formula).panel("firm", "year");
    is_fixests("lags", &in_panel("diff(y) ~ lag(y) + lag(x, 2) + lead(c) | firm"));
    let subset = in_panel("y ~ lag(x) + c | firm").subset("year >= 2003 & state != 2").unwrap();
    is_fixests("subset", &subset);
}

/// The ends of the intervals of two slopes, of σ, and of some mean responses.
fn answers(fit: &Fit) -> Vec<f64> {
    let mut laws = vec![fit.coefficient_named("x").unwrap(), fit.coefficient_named("c").unwrap()];
    laws.push(fit.noise_sd().unwrap());
    if fit.sandwich().is_none() {
        let predicted = fit.predict(&panel()).unwrap();
        laws.extend([0, 50, 100].map(|row| predicted.latent(row).unwrap()));
        laws.extend(fit.margins(&panel()).mean().unwrap().marginals().unwrap());
    }
    laws.iter().flat_map(ends_of).collect()
}

#[test]
fn absorbed_slopes_answer_as_their_columns_do() {
    let pairs = [
        ("firm[year]", "factor(firm) + factor(firm):I(year - 2000)"),
        ("state[year, z1] + w", "factor(w) + factor(state) + factor(state):(I(year - 2000) + z1)"),
        ("year + state[[z1]]", "factor(year) + factor(state):z1"),
    ];
    for (absorbed, columns) in pairs {
        for errors in [Errors::normal(), Errors::robust(), by("firm"), by("year"), Errors::serial()]
        {
            println!("{absorbed}, {errors}");
            let fit = |formula: String| {
                let model = regression(&formula).errors(errors.clone()).precision_weights("w");
                answers(&model.panel("firm", "year").fit(&panel()).unwrap())
            };
            let expected = fit(format!("y ~ x + c + {columns}"));
            all_close(&fit(format!("y ~ x + c | {absorbed}")), &expected, 1e-6);
        }
    }
}

#[test]
fn absorbed_slopes_go_with_varying_effects_and_with_student_t_errors() {
    let columns = "factor(state) + factor(state):I(year - 2000)";
    for (terms, errors) in
        [("x + c + (1 | firm)", Errors::normal()), ("x + c", Errors::student_t())]
    {
        let fit =
            |formula: String| regression(&formula).errors(errors.clone()).fit(&panel()).unwrap();
        let absorbed = fit(format!("y ~ {terms} | state[year]"));
        let expected = fit(format!("y ~ {terms} + {columns}"));
        let laws =
            |fit: &Fit| [fit.coefficient_named("x"), fit.predict(&panel()).unwrap().latent(9)];
        for (found, expected) in
            laws(&absorbed).into_iter().flatten().zip(laws(&expected).into_iter().flatten())
        {
            assert!((found.mean() - expected.mean()).abs() < 0.15 * expected.sd(), "{terms}");
            close(found.sd(), expected.sd(), 0.08);
        }
    }
}

#[test]
fn absorbed_slopes_do_not_depend_on_their_origin_and_can_be_updated() {
    let whole = regression("y ~ x + c | state[year]").fit(&panel()).unwrap();
    let far = regression("y ~ x + c | state[I(1e9 + 1e3 * year)]").fit(&panel()).unwrap();
    all_close(&answers(&far), &answers(&whole), 1e-7);

    let part = |rows| rows_where(&panel(), "year", rows);
    let early = regression("y ~ x + c | state[year]").fit(&part(|year| year < 2005.0)).unwrap();
    all_close(
        &answers(&early.update(&part(|year| year >= 2005.0)).unwrap()),
        &answers(&whole),
        1e-7,
    );
}

#[test]
fn a_level_with_one_row_has_no_trend_to_predict_by() {
    let rows = table(&[
        ("firm", &[1.0, 1.0, 1.0, 1.0, 1.0, 2.0]),
        ("year", &[1.0, 2.0, 3.0, 4.0, 5.0, 1.0]),
        ("x", &[1.0, 0.0, 2.0, 1.0, 5.0, 1.0]),
        ("y", &[1.0, 3.0, 2.0, 5.0, 4.0, 9.0]),
    ]);
    let fit = regression("y ~ x | firm[year]").fit(&rows).unwrap();
    let at = |year: f64| fit.predict(&table(&[("firm", &[2.0]), ("year", &[year]), ("x", &[1.0])]));
    close(at(1.0).unwrap().mean()[0], 9.0, 1e-12);
    assert!(message(at(2.0)).contains("too few rows for a slope"));
}
