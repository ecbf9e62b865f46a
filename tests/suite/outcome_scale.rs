//! Answers with the outcome's `log` or `sqrt` undone. The fixture is from `tests/oracles/margins.R`.

use bayeslm::data::Table;
use bayeslm::{Contrasts, Errors, Fit, Result};

use crate::margins::{FROM_R, unbalanced};
use crate::support::*;

fn means_of(contrasts: Result<Contrasts>) -> Vec<f64> {
    contrasts.unwrap().estimates(0.9).unwrap().iter().map(|line| line.mean).collect()
}

fn fitted(formula: &str) -> Fit {
    regression(formula).fit(&unbalanced()).unwrap()
}

#[test]
fn means_are_duans() {
    let rows = unbalanced();
    for (outcome, name) in [
        ("log(y)", "smeared_log"),
        ("log10(y)", "smeared_log"),
        ("log1p(y)", "smeared_log1p"),
        ("log(y + 1)", "smeared_log1p"),
        ("sqrt(y)", "smeared_sqrt"),
    ] {
        let margins = fitted(&format!("{outcome} ~ g * x + z")).margins(&rows).on_outcome_scale();
        let expected = fixture_line(FROM_R, name);
        all_close(&means_of(margins.means("g")), &expected, 1e-7);
        let effects = [expected[1] - expected[0], expected[2] - expected[0]];
        all_close(&means_of(margins.effects("g")), &effects, 1e-6);
    }
    let margins = fitted("log(y) ~ g * x + z").margins(&rows).on_outcome_scale();
    all_close(&means_of(margins.effects("x")), &fixture_line(FROM_R, "smeared_slope"), 1e-7);
}

#[test]
fn predictions_are_smeared_and_a_new_observation_keeps_its_quantiles() {
    let rows = unbalanced();
    let fit = fitted("log(y) ~ g * x + z");
    let own = fit.predict_on_outcome_scale(&rows).unwrap();
    all_close(own.mean().iter().take(3), &fixture_line(FROM_R, "smeared_rows"), 1e-9);
    let of_logs = ends_of(&fit.predict(&rows).unwrap().observation(1).unwrap());
    all_close(&ends_of(&own.observation(1).unwrap()), &of_logs.map(f64::exp), 1e-9);
}

/// Three settings or more are found from one row of each cell, and two from every row.
#[test]
fn few_settings_and_many_agree() {
    let rows = unbalanced();
    let spread = Errors::normal().with_spread("~ g + z").unwrap();
    for model in [
        regression("log(y) ~ g * h + x | firm"),
        regression("sqrt(y) ~ g * h + x").errors(spread),
        regression("log(y) ~ g + x + (1 | firm)"),
    ] {
        let margins = model.fit(&rows).unwrap().margins(&rows).on_outcome_scale().by("t");
        let last = |levels: &[&str]| {
            let means = margins.clone().at("g", levels).means("g").unwrap();
            let last = means.marginals().unwrap().pop().unwrap();
            [last.mean(), last.sd()]
        };
        all_close(&last(&["a", "b", "c"]), &last(&["b", "c"]), 1e-9);
    }
}

#[test]
fn threads_change_no_margin() {
    let rows = unbalanced();
    let ends = |threads| {
        on_threads(threads, || {
            let fit = regression("log(y) ~ factor(year) + x").ridge().fit(&rows).unwrap();
            let means = fit.margins(&rows).on_outcome_scale().means("year").unwrap();
            Vec::from_iter(means.marginals().unwrap().iter().map(ends_of))
        })
    };
    assert_eq!(ends(8), ends(1));
}

#[test]
fn absorbed_effects_give_the_means_of_indicators() {
    let rows = unbalanced();
    let means = |formula| means_of(fitted(formula).margins(&rows).on_outcome_scale().means("g"));
    all_close(&means("log(y) ~ g + x | firm"), &means("log(y) ~ g + x + factor(firm)"), 1e-6);
}

#[test]
fn a_plain_outcome_is_on_its_scale_and_another_function_is_refused() {
    let rows = unbalanced();
    let margins = fitted("y ~ g + x").margins(&rows);
    assert_eq!(means_of(margins.clone().on_outcome_scale().mean()), means_of(margins.mean()));
    let found = message(fitted("sin(y) ~ x").margins(&rows).on_outcome_scale().mean());
    assert!(found.contains("sin(y)") && found.contains("sqrt"), "{found}");
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_fit_needs_its_rows_again() {
    let fit = fitted("log(y) ~ x");
    let copy: Fit = postcard::from_bytes(&postcard::to_stdvec(&fit).unwrap()).unwrap();
    let new_rows = table(&[("x", &[1.0])]);
    assert!(message(copy.predict_on_outcome_scale(&new_rows)).contains("with_fitted_rows"));
    let mean = |fit: &Fit| fit.predict_on_outcome_scale(&new_rows).unwrap().mean()[0];
    close(mean(&copy.with_fitted_rows(unbalanced())), mean(&fit), 1e-12);
}

/// One row in four is treated, which adds 0.4 to log y. The errors are skewed: 0.3 − 0.3E, for a
/// standard exponential E, so that the mean of their exponential is exp(0.3)/1.3.
fn trial(rows: usize, schools: &[f64], rng: &mut Rng) -> Table {
    use bayeslm::rand::RngExt;
    let treated = column(rows, |i| f64::from(i % 4.0 == 0.0));
    let school = column(rows, |i| (i * schools.len() as f64 / rows as f64).floor());
    let mut y = |i: usize| {
        let error = 0.3 - 0.3 * rng.sample::<f64, _>(rand_distr::Exp1);
        (0.4 * treated[i] + schools[school[i] as usize] + error).exp()
    };
    let y = Vec::from_iter((0..rows).map(&mut y));
    table(&[("y", &y), ("treated", &treated), ("school", &school)])
}

#[test]
#[ignore = "1,200 fits"]
fn smeared_means_and_effects_cover() {
    let of_errors = 0.3_f64.exp() / 1.3;
    let coverage = |formula: &str, errors: Errors, school_sd: f64| {
        let model = regression(formula).errors(errors);
        let control = of_errors * (school_sd * school_sd / 2.0).exp();
        let truths = [control, control * 0.4_f64.exp_m1()];
        [0, 1].map(|question| {
            share(200, |rng| {
                let schools = normals(rng, 24) * school_sd;
                let rows = trial(96, &schools.to_vec(), rng);
                let margins = model.fit(&rows).unwrap().margins(&rows).on_outcome_scale();
                let asked = if question == 0 {
                    margins.means("treated")
                } else {
                    margins.effects("treated")
                };
                holds(&asked.unwrap().marginals().unwrap()[0], truths[question], 0.9)
            })
        })
    };
    let found = [
        coverage("log(y) ~ treated", Errors::normal(), 0.0),
        coverage("log(y) ~ treated", by("school"), 0.4),
        coverage("log(y) ~ treated + (1 | school)", Errors::normal(), 0.4),
    ];
    assert!(found.as_flattened().iter().all(|share| (0.85..0.97).contains(share)), "{found:?}");
}
