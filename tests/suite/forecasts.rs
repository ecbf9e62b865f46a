//! Forecasts, against the recursions that they stand for.

use bayeslm::data::Table;
use bayeslm::{Errors, Fit, Fitted, Likelihood, Predictive};

use crate::support::*;

const NONE: f64 = f64::NAN;

/// An AR(1) about 0, whose errors have sd 1.
pub fn autoregression(rng: &mut Rng, rows: usize, slope: f64) -> Vec<f64> {
    let mut last = normal(rng) / (1.0 - slope * slope).sqrt();
    let step = |_| {
        last = slope * last + normal(rng);
        last
    };
    (0..rows).map(step).collect()
}

/// With so many empty rows after it, and an input that is always known.
pub fn series(known: &[f64], coming: usize) -> Table {
    let rows = known.len() + coming;
    let y = [known, &vec![NONE; coming]].concat();
    table(&[("t", &column(rows, |t| t)), ("y", &y), ("x", &column(rows, |t| (t * t).sin()))])
}

fn fitted(formula: &str, rows: &Table) -> Fit {
    regression(formula).time("t").fit(rows).unwrap()
}

/// Every row's mean and the ends of its intervals are within this share of its sd.
#[track_caller]
fn same_forecast(found: &Predictive<f64>, expected: &Predictive<f64>, tolerance: f64) {
    assert_eq!(found.rows(), expected.rows());
    for row in 0..found.rows() {
        let numbers = |all: &Predictive<f64>| {
            let intervals =
                [all.observation(row), all.latent(row)].map(|law| ends_of(&law.unwrap()));
            [intervals.as_flattened(), &[all.mean()[row]]].concat()
        };
        let sd = expected.observation(row).unwrap().sd();
        for (own, other) in numbers(found).into_iter().zip(numbers(expected)) {
            assert!((own - other).abs() <= tolerance * sd, "row {row}: {own} and {other}, sd {sd}");
        }
    }
}

#[test]
fn known_coefficients_give_the_textbooks_forecast() {
    let rows = series(&[0.5, 1.0, 3.0], 8);
    let model =
        regression("y ~ 0 + lag(y)").time("t").likelihood(Likelihood::known_sd(2.0).unwrap());
    let fit = model.with_mean_sd("lag(y)", 0.9, 1e-9).unwrap().fit(&rows).unwrap();
    let ahead = fit.forecast(&rows).unwrap();
    for (row, steps) in (1..=8).enumerate() {
        let sd = 2.0 * ((1.0 - 0.81f64.powi(steps)) / 0.19).sqrt();
        let law = ahead.observation(row).unwrap();
        close(law.mean(), 3.0 * 0.9f64.powi(steps), 1e-8);
        close(ends_of(&law)[1] - law.mean(), 1.96 * sd, 0.02);
        close(ahead.observation_variance()[row], sd * sd, 0.03);
        close(law.ln_pdf(law.mean()), -(sd * (2.0 * std::f64::consts::PI).sqrt()).ln(), 0.03);
        assert!(ahead.latent(row).unwrap().sd() < 1e-7);
    }
}

#[test]
fn it_is_the_recursion_of_the_posteriors_draws() {
    let known = autoregression(&mut rng(1), 25, 0.7);
    let rows = series(&known, 4);
    let fit = fitted("y ~ lag(y) + lag(y, 2) + x + lag(y):x", &rows);
    let draws = fit.draw(&mut rng(2), 100_000).unwrap();
    let mut errors = rng(3);
    let mut ends = Vec::new();
    for (b, noise_sd) in draws.coefficients.rows().into_iter().zip(&draws.noise_sds) {
        let mut y = known[23..].to_vec();
        for (k, x) in rows.numbers("x").unwrap()[25..].iter().enumerate() {
            let mean = b[0] + (b[1] + b[4] * x) * y[k + 1] + b[2] * y[k] + b[3] * x;
            y.push(mean + noise_sd * normal(&mut errors));
        }
        ends.push(y[5]);
    }
    let expected = bayeslm::Marginal::from_draws(&bayeslm::ndarray::Array1::from(ends)).unwrap();
    let found = fit.forecast(&rows).unwrap().observation(3).unwrap();
    for probability in [0.01, 0.1, 0.5, 0.9, 0.99] {
        let gap = found.quantile(probability).unwrap() - expected.quantile(probability).unwrap();
        assert!(gap.abs() < 0.08 * expected.sd(), "{probability}: {gap}");
    }
}

#[test]
fn a_model_has_one_forecast_however_it_is_written() {
    let known: Vec<f64> =
        autoregression(&mut rng(4), 60, 0.8).iter().map(|y| (0.1 * y).exp()).collect();
    let rows = series(&known, 6);
    let levels = |formula: &str| fitted(formula, &rows).forecast_on_outcome_scale(&rows).unwrap();
    for (formula, expected) in [
        ("diff(y) ~ lag(y) + lag(diff(y))", "y ~ lag(y, 1:2)"),
        ("y ~ lag(y) + offset(0.5 * lag(y))", "y ~ lag(y)"),
        ("y ~ poly(lag(y), 1)", "y ~ lag(y)"),
        ("scale(y) ~ lag(scale(y))", "y ~ lag(y)"),
        ("diff(log(y)) ~ log(lag(y))", "log(y) ~ lag(log(y))"),
    ] {
        println!("{formula}");
        same_forecast(&levels(formula), &levels(expected), 0.05);
    }
    let logarithms = fitted("log(y) ~ lag(log(y))", &rows).forecast(&rows).unwrap();
    let expected = ends_of(&logarithms.observation(5).unwrap()).map(f64::exp);
    all_close(&ends_of(&levels("log(y) ~ lag(log(y))").observation(5).unwrap()), &expected, 1e-3);
}

#[test]
fn the_fit_remembers_its_last_rows() {
    let rows = series(&autoregression(&mut rng(5), 30, 0.5), 3);
    let fit = fitted("y ~ lag(y, 1:2) + lag(x)", &rows_where(&rows, "t", |t| t < 30.0));
    let coming = Table::read(&rows_where(&rows, "t", |t| t >= 30.0), &["t", "x"]).unwrap();
    same_forecast(&fit.forecast(&coming).unwrap(), &fit.forecast(&rows).unwrap(), 1e-12);
    let first =
        fit.predict(&rows_where(&rows, "t", |t| t == 30.0)).unwrap().observation(0).unwrap();
    all_close(
        &ends_of(&fit.forecast(&rows).unwrap().observation(0).unwrap()),
        &ends_of(&first),
        1e-12,
    );
}

/// Four firms with their own levels and persistence, period after period. Firm k has k + 1 coming rows.
fn firms() -> Table {
    let own = [0.0, 0.3, 0.6, 0.8]
        .map(|slope| autoregression(&mut rng((10.0 * slope) as u64), 40, slope));
    let y = |i: f64| {
        let t = i as usize / 4;
        let firm = i as usize % 4;
        if t + firm < 39 { 10.0 * firm as f64 + own[firm][t] } else { NONE }
    };
    table(&[
        ("t", &column(160, |i| (i / 4.0).floor())),
        ("firm", &column(160, |i| i % 4.0)),
        ("y", &column(160, y)),
    ])
}

#[test]
fn each_unit_is_fed_its_own_outcomes() {
    let ahead = |formula: &str| {
        regression(formula).panel("firm", "t").fit(&firms()).unwrap().forecast(&firms()).unwrap()
    };
    let apart = ahead("y ~ factor(firm) * lag(y) + t");
    same_forecast(&ahead("y ~ t | firm[lag(y)]"), &apart, 0.06);
    same_forecast(&ahead("y ~ lag(y) | firm"), &ahead("y ~ lag(y) + factor(firm)"), 0.06);
    // The rows are in the table's order.
    let varying = ahead("y ~ lag(y) + (1 | firm)");
    for (row, firm) in [3.0, 2.0, 3.0, 1.0, 2.0, 3.0, 0.0, 1.0, 2.0, 3.0].into_iter().enumerate() {
        assert!(
            (apart.mean()[row] - 10.0 * firm).abs() < 4.0
                && (varying.mean()[row] - 10.0 * firm).abs() < 4.0
        );
    }
}

#[test]
fn any_model_forecasts() {
    let rows = series(&autoregression(&mut rng(6), 400, 0.7), 5);
    let plain = fitted("y ~ lag(y) + x", &rows).forecast(&rows).unwrap();
    let model = || regression("y ~ lag(y) + x").time("t");
    let models = [
        regression("y ~ s(lag(y)) + x").time("t"),
        regression("y ~ x | lag(y) ~ lag(y, 2)").time("t"),
        model().ridge(),
        model().horseshoe(),
        model().model_average(),
        model().errors(Errors::student_t()),
        model().errors(Errors::robust()),
        model().errors(Errors::varying("~ abs(lag(y))").unwrap()),
    ];
    for model in models {
        same_forecast(&model.fit(&rows).unwrap().forecast(&rows).unwrap(), &plain, 0.3);
    }
}

#[test]
fn a_spread_follows_the_paths() {
    let mut errors = rng(7);
    let mut known = vec![0.0f64];
    for t in 0..2000 {
        known.push((0.3 * known[t].abs().min(3.0)).exp() * normal(&mut errors));
    }
    known.push(0.0);
    let rows = series(&known, 2);
    let model =
        regression("y ~ 1").time("t").errors(Errors::varying("~ pmin(abs(lag(y)), 3)").unwrap());
    let variances = model.fit(&rows).unwrap().forecast(&rows).unwrap().observation_variance();
    // E exp(0.6·|z|) = 2·exp(0.18)·Φ(0.6)
    all_close(&variances, &[1.0, 1.74], 0.12);
}

#[test]
fn a_few_explosive_paths_move_no_quantile() {
    let rows = series(&[1.0, 3.0, 2.0, 1.0, 2.5, 2.0, 1.5], 30);
    let ahead = fitted("y ~ lag(y)", &rows).forecast(&rows).unwrap();
    for law in [ahead.observation(29).unwrap(), ahead.latent(29).unwrap()] {
        let (low, high) = law.interval(0.5).unwrap();
        assert!(0.5 < low && low < law.mean() && law.mean() < high && high < 3.5, "{low} {high}");
        assert!(law.sd().is_infinite() && ahead.observation_variance()[29].is_infinite());
    }
}

#[test]
fn what_is_not_known_is_an_error() {
    let rows = series(&autoregression(&mut rng(8), 30, 0.5), 3);
    let fit = fitted("y ~ lag(y) + x", &rows);
    let found = message(fit.forecast(&Table::read(&rows, &["t", "y"]).unwrap()));
    assert!(found.starts_with("row 30, x: it is not known for this coming period"), "{found}");
    let found = message(fit.forecast(&rows_where(&rows, "t", |t| t != 31.0)));
    assert!(found.starts_with("row 31, lag(y): the table has no row"), "{found}");
    assert!(
        message(fit.forecast(&rows_where(&rows, "t", |t| t < 30.0))).contains("no row comes after")
    );
    assert!(message(fit.predict(&rows_where(&rows, "t", |t| t >= 30.0))).contains("use forecast"));
    assert!(
        message(fitted("y ~ lead(y)", &rows).forecast(&rows)).contains("no forecast could know")
    );

    let sizes = fitted("abs(y) ~ lag(abs(y))", &rows);
    assert_eq!(sizes.forecast(&rows).unwrap().rows(), 3);
    assert!(message(sizes.forecast_on_outcome_scale(&rows)).contains("does not say what y is"));
    let found = message(fitted("y ~ log(3.5 + lag(y))", &rows).forecast(&rows));
    assert!(found.contains("on some paths of the forecast"), "{found}");
}

#[test]
#[ignore = "a long simulation"]
fn forecasts_of_a_short_series_cover() {
    for (rows, slope) in [(30, 0.5), (100, 0.9)] {
        let covered = share(600, |rng| {
            let all = autoregression(rng, rows + 4, slope);
            let table = series(&all[..rows], 4);
            let ahead = fitted("y ~ lag(y)", &table).forecast(&table).unwrap();
            holds(&ahead.observation(3).unwrap(), all[rows + 3], 0.95)
        });
        println!("{rows} rows: {covered}");
        assert!((0.92..0.975).contains(&covered), "{rows} rows: {covered}");
    }
}

#[cfg(feature = "plot")]
#[test]
fn a_fan_chart_has_a_panel_for_each_unit() {
    let fit = regression("y ~ lag(y) | firm").panel("firm", "t").fit(&firms()).unwrap();
    let svg = fit.forecast_figure(&firms(), 0.9).unwrap().to_svg().unwrap();
    assert!(svg.contains("Forecast of y") && svg.contains("90%") && svg.contains("50%"));
    assert!(fit.forecast_figure(&firms(), 1.5).is_err());
}
