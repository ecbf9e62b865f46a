//! Saved fits keep their own knots, priors, levels and answers, although a fresh fit of the same model
//! may differ.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::{Errors, Fit, Fitted, Likelihood, Regression};

use crate::saved_state::{fixture_in, released_answers};
use crate::support::*;

/// Scales are integrated afresh on loading, about a peak that is found only to a few digits.
const TOLERANCE: f64 = 1e-4;

/// The rows that were fitted, with this spelling of the days and of the towns.
fn rows(days: [&str; 3], towns: [&str; 2]) -> Table {
    let column = |value: fn(f64) -> f64| column(48, value);
    let numbers = table(&[
        ("y", &column(|i| (i * i).sin() + (i % 6.0).cos() + 0.5 * i.powi(3).cos())),
        ("x", &column(|i| (1.5 * (i * i).sin()).exp())),
        ("z", &column(f64::cos)),
        ("pi", &column(|i| (i * 0.7).sin())),
        ("firm", &column(|i| i % 6.0)),
        ("year", &column(|i| (i / 6.0).floor())),
        ("dose", &column(|i| 2.0 + i * i % 5.0)),
        ("w", &column(|i| if i == 0.0 { 1e4 } else { 1.0 + i % 3.0 })),
    ]);
    numbers
        .with_labels("day", (0..48).map(|i| days[i / 16].to_owned()).collect())
        .unwrap()
        .with_labels("town", (0..48).map(|i| towns[i / 7 % 2].to_owned()).collect())
        .unwrap()
}

fn fitted_rows() -> Table {
    rows(
        ["2024-01-01T00:00:00", "2024-01-02T00:00:00", "2024-01-03T00:00:00"],
        ["Bern", "Zu\u{308}rich"],
    )
}

/// What was fitted, under the name of each fixture in format 2.
fn models() -> Vec<(&'static str, Regression)> {
    let by_firm = Errors::clustered(["firm"]).unwrap();
    let stacked = regression("y ~ x + z").errors(by_firm.clone());
    let stacked = stacked.with_mean_sd("x", 0.0, 0.1).unwrap().with_mean_sd("z", 0.0, 0.2).unwrap();
    let known_noise = Likelihood::known_sd(1.0).unwrap();
    vec![
        ("fit_smooth", regression("y ~ z + s(x, k = 8)")),
        ("fit_meta", regression("y ~ (1 | firm)").precision_weights("w").likelihood(known_noise)),
        ("fit_stacked", stacked),
        ("fit_serial", regression("y ~ x + z").errors(Errors::serial())),
        ("fit_two_way", regression("y ~ x").errors(Errors::clustered(["firm", "year"]).unwrap())),
        ("fit_absorbed_clustered", regression("y ~ x + z | firm + year").errors(by_firm)),
        ("fit_levels", regression("y ~ town + relevel(factor(dose), 2) + I(pi * x) + (1 | day)")),
        ("fit_independent", regression("y ~ x + (town || firm)")),
    ]
}

/// The same in format 3, with each kind of solution.
fn combined_models() -> Vec<(&'static str, Regression)> {
    let short = Sampler::seeded(1).chains(2).draws(8);
    let tails_and_spread = Errors::student_t().with_spread("~ z").unwrap();
    let everything = regression("y ~ z + town + s(x, k = 5) + (z | firm) | year")
        .horseshoe()
        .errors(tails_and_spread)
        .precision_weights("dose")
        .sampler(&short);
    let by_firm = Errors::clustered(["firm"]).unwrap();
    vec![
        ("fit_everything", everything),
        ("fit_crossed", regression("y ~ z + (z | firm) + (z | year)").sampler(&short)),
        ("fit_lattice", regression("y ~ z + (1 | firm)").weakly_informative()),
        ("fit_ridge", regression("y ~ x + z + town").ridge()),
        ("fit_average", regression("y ~ x * z").model_average()),
        ("fit_absorbed_clustered", regression("y ~ x + z | firm + year").errors(by_firm.clone())),
        ("fit_trends", regression("y ~ x | firm[year] + town^day").subset("z > -0.9").unwrap()),
        ("fit_strong", regression("y ~ z | firm | x ~ log(x)").sampling_weights("dose")),
        ("fit_weak", regression("y ~ z | x ~ dose + pi").with_mean_sd("x", 0.0, 1.0).unwrap()),
        (
            "fit_lags",
            regression("diff(y) ~ lag(y) + lag(town)").panel("firm", "year").errors(by_firm),
        ),
        ("fit_sum", regression("y ~ x + z").with_sum(&["x", "z"], 1.0).unwrap()),
        (
            "fit_bounds",
            regression("y ~ z + s(x, period = 2, k = 4) + te(x, pi, k = 4)")
                .with_bounds("z", 0.0, f64::INFINITY)
                .unwrap()
                .sampler(&short),
        ),
        (
            "fit_unstructured",
            regression("y ~ z")
                .panel("year", "firm")
                .errors(Errors::unstructured())
                .sampler(&short),
        ),
        (
            "fit_trees",
            regression("y ~ z + bart(x, town, trees = 3)")
                .panel("firm", "year")
                .errors(Errors::ar1())
                .sampler(&short),
        ),
    ]
}

/// The ends of every interval in the summary, of a contrast's, of some predictions' and of any forecast's.
fn answers(fit: &Fit, rows: &Table) -> Vec<f64> {
    let summary = fit.summary(0.9).unwrap();
    let lines = summary.coefficients.iter().chain(&summary.hyperparameters);
    let mut intervals: Vec<(f64, f64)> = lines.map(|line| line.interval).collect();
    let ones = bayeslm::ndarray::Array1::ones(summary.coefficients.len());
    intervals.push(fit.contrast(&ones).unwrap().interval(0.9).unwrap());
    if let Ok(predicted) = fit.predict(rows) {
        intervals.extend(predicted.latent_intervals(0.9).unwrap().into_iter().step_by(10));
    }
    let coming = table(&[("firm", &[2.0]), ("year", &[8.0])]);
    if summary.missing.by_column.iter().any(|(name, _)| name.starts_with("lag")) {
        intervals.extend(fit.forecast(&coming).unwrap().observation_intervals(0.9).unwrap());
    }
    intervals.into_iter().flat_map(<[f64; 2]>::from).collect()
}

#[test]
fn they_give_the_answers_that_they_gave() {
    for (name, _) in models() {
        for fit in fixture_in::<Fit>(2, name) {
            all_close(&answers(&fit, &fitted_rows()), &released_answers(name), TOLERANCE);
            let saved_again = postcard::to_stdvec(&fit).unwrap();
            let copy: Fit = postcard::from_bytes(&saved_again).unwrap();
            all_close(&answers(&copy, &fitted_rows()), &released_answers(name), TOLERANCE);
        }
    }
}

#[test]
fn those_in_format_3_do_too() {
    let released = include_str!("../fixtures/format-3/answers.txt");
    for (name, _) in combined_models() {
        for fit in fixture_in::<Fit>(3, name) {
            all_close(&answers(&fit, &fitted_rows()), &fixture_line(released, name), 1e-7);
        }
    }
}

#[test]
fn a_fresh_fit_comes_back_as_it_was() {
    for (name, model) in combined_models() {
        println!("{name}");
        let fit = model.fit(&fitted_rows()).unwrap();
        let copy: Fit = postcard::from_bytes(&postcard::to_stdvec(&fit).unwrap()).unwrap();
        all_close(&answers(&copy, &fitted_rows()), &answers(&fit, &fitted_rows()), 1e-7);
        assert_eq!(copy.summary(0.9).unwrap().to_string(), fit.summary(0.9).unwrap().to_string());
    }
}

#[test]
fn their_levels_match_todays_spellings() {
    let today = rows(["2024-01-01", "2024-01-02", "2024-01-03"], ["Bern", "Zürich"]);
    for fit in fixture_in::<Fit>(2, "fit_levels") {
        all_close(&answers(&fit, &today), &released_answers("fit_levels"), TOLERANCE);
    }
}

#[test]
fn a_smooth_keeps_the_name_of_its_straight_part() {
    assert_eq!(fixture_in::<Fit>(2, "fit_smooth")[0].coefficient_names(), ["intercept", "z", "x"]);
}

#[test]
fn they_load_from_a_store_that_reorders_keys() {
    let texts = [
        include_str!("../fixtures/format-2/fit_stacked.json"),
        include_str!("../fixtures/format-2/posterior.json"),
    ];
    let [fit, posterior] = texts.map(|text| {
        let (head, state) = text.trim()[1..text.trim().len() - 1].split_once(",\"state\"").unwrap();
        format!("{{\"state\"{state},{head}}}")
    });
    let fit: Fit = serde_json::from_str(&fit).unwrap();
    all_close(&answers(&fit, &fitted_rows()), &released_answers("fit_stacked"), TOLERANCE);
    assert!(serde_json::from_str::<bayeslm::Posterior<f64>>(&posterior).is_ok());
}
