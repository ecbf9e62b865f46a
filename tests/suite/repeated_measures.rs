//! Errors that are correlated within a unit, against nlme and against their whole covariance matrix.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Array2, Axis, aview1, s};
use bayeslm::{Errors, Fit, Fitted, Regression};

use crate::support::*;

const NLME: &str = include_str!("../fixtures/repeated.txt");
const COLUMNS: [&str; 6] = ["visit", "id", "arm", "x", "w", "y"];

fn trial_rows(rows: &[usize]) -> Table {
    let add = |table: Table, name: &str| {
        let all = fixture_line(NLME, name);
        table.with_numbers(name, rows.iter().map(|&row| all[row]).collect()).unwrap()
    };
    COLUMNS.into_iter().fold(Table::new(), add)
}

fn trial() -> Table {
    trial_rows(&Vec::from_iter(0..fixture_line(NLME, "y").len()))
}

fn model(terms: &str, errors: Errors) -> Regression {
    regression(&format!("y ~ x + arm * visit {terms}")).panel("id", "visit").errors(errors)
}

fn by_arm(errors: Errors) -> Errors {
    errors.with_spread("~ arm").unwrap()
}

#[test]
fn reml_is_that_of_gls_and_lme() {
    let by_visit = Errors::unstructured().with_spread("~ visit + factor(visit)").unwrap();
    for (name, model) in [
        ("ar1", model("", Errors::ar1())),
        ("weighted", model("", Errors::ar1()).precision_weights("w")),
        ("spread", model("", by_arm(Errors::normal()))),
        ("ar1_spread", model("", by_arm(Errors::ar1()))),
        ("unstructured", model("", Errors::unstructured())),
        ("unstructured", model("", by_visit)),
        ("unstructured_spread", model("", by_arm(Errors::unstructured()))),
        ("intercepts", model("+ (1 | id)", by_arm(Errors::ar1()))),
        ("slopes", model("+ (visit | id)", by_arm(Errors::ar1()))),
    ] {
        println!("{name}");
        let expected = |part: &str| fixture_line(NLME, &format!("{name}.{part}"));
        let reml = model.reml(&trial()).unwrap();
        close(reml.criterion(), expected("criterion")[0], 1e-9);
        all_close(&reml.standard_errors(), &expected("errors"), 2e-5);
        let misses =
            (reml.coefficients() - aview1(&expected("coefficients"))) / reml.standard_errors();
        assert!(misses.iter().all(|miss| miss.abs() < 2e-5), "{misses}");
        if name != "spread" {
            let of_errors = |name: &str| name == "rho" || name.starts_with("cor(visit[");
            let scales = reml.scales().iter().filter(|(name, _)| of_errors(name));
            let mut correlations: Vec<f64> = scales.map(|&(_, value)| value).collect();
            correlations.sort_by(f64::total_cmp);
            all_close(&correlations, &expected("correlations"), 5e-5);
        }
    }
}

/// The covariance of AR(1) errors of sd 1.
fn ar1_matrix(rows: &Table, rho: f64) -> Array2<f64> {
    let id = rows.numbers("id").unwrap();
    let visit = rows.numbers("visit").unwrap();
    let entry = |(i, j): (usize, usize)| {
        f64::from(id[i] == id[j]) * rho.powi((visit[i] - visit[j]).abs() as i32)
    };
    Array2::from_shape_fn((rows.rows(), rows.rows()), entry)
}

/// 1 where two rows have the same value.
fn same_level(values: &[f64]) -> Array2<f64> {
    Array2::from_shape_fn((values.len(), values.len()), |(i, j)| f64::from(values[i] == values[j]))
}

fn matrix_of(formula: &str, rows: &Table) -> Array2<f64> {
    bayeslm::formula::Formula::new(formula).unwrap().learn(rows).unwrap().matrix(rows).unwrap()
}

/// Generalised least squares, with −2 times its restricted log likelihood.
fn generalized(x: &Array2<f64>, y: &[f64], covariance: &Array2<f64>) -> (Array1<f64>, f64) {
    let (precision, ln_determinant) = invert(covariance);
    let (inverse, ln_information) = invert(&x.t().dot(&precision).dot(x));
    let coefficients = inverse.dot(&x.t().dot(&precision.dot(&aview1(y))));
    let residuals = &aview1(y) - &x.dot(&coefficients);
    let constant = (y.len() - x.ncols()) as f64 * std::f64::consts::TAU.ln();
    let squares = residuals.dot(&precision.dot(&residuals));
    (coefficients, constant + ln_determinant + ln_information + squares)
}

/// nlme takes no effects that cut across the units.
#[test]
fn effects_that_change_within_a_unit_agree_with_the_whole_matrix() {
    let rows = trial();
    let rater = column(rows.rows(), |i| (i * i) % 11.0);
    let y = rows.numbers("y").unwrap().iter().zip(&rater).map(|(y, rater)| y + 2.0 * rater.sin());
    let y: Vec<f64> = y.collect();
    let rows = rows.with_numbers("z", y.clone()).unwrap().with_numbers("rater", rater).unwrap();
    for (formula, columns, groupings) in [
        ("z ~ x + (1 | rater)", "~ x", &["rater"][..]),
        ("z ~ x + (1 | id) + (1 | rater)", "~ x", &["id", "rater"]),
        ("z ~ x + (1 | rater) | visit + arm", "~ x + factor(visit) + arm", &["rater"]),
    ] {
        let reml =
            regression(formula).panel("id", "visit").errors(Errors::ar1()).reml(&rows).unwrap();
        let scale = |name: &str| reml.scales().iter().find(|(own, _)| own == name).unwrap().1;
        let at = |rho: f64| {
            let mut covariance = ar1_matrix(&rows, rho) * reml.residual_sd().powi(2);
            for grouping in groupings {
                let variance = scale(&format!("sd(intercept | {grouping})")).powi(2);
                covariance.scaled_add(variance, &same_level(rows.numbers(grouping).unwrap()));
            }
            generalized(&matrix_of(columns, &rows), &y, &covariance)
        };
        let (coefficients, criterion) = at(scale("rho"));
        close(*reml.coefficients().last().unwrap(), coefficients[1], 1e-7);
        assert!([-1e-3, 1e-3].iter().all(|step| at(scale("rho") + step).1 > criterion));
        if !formula.contains("| visit") {
            close(reml.criterion(), criterion, 1e-8);
        }
    }
}

/// The posterior of `y ~ x` under unit priors and AR(1) errors of a known sd, by the midpoint rule in ρ.
struct Quadrature {
    rows: Table,
}

impl Quadrature {
    const NOISE_SD: f64 = 4.0;
    const NODES: usize = 100;

    fn new() -> Self {
        let id = fixture_line(NLME, "id");
        Self { rows: trial_rows(&Vec::from_iter((0..id.len()).filter(|&row| id[row] <= 8.0))) }
    }

    fn model() -> Regression {
        let model = regression("y ~ x").panel("id", "visit").errors(Errors::ar1());
        let model = model.with_mean_sd("intercept", 0.0, 1.0).unwrap();
        let noise = bayeslm::Likelihood::known_sd(Self::NOISE_SD).unwrap();
        model.with_mean_sd("x", 0.0, 1.0).unwrap().likelihood(noise)
    }

    fn nodes() -> impl Iterator<Item = f64> {
        (0..Self::NODES).map(|k| (2 * k + 1) as f64 / Self::NODES as f64 - 1.0)
    }

    /// That of some rows' outcomes, with the coefficients integrated out.
    fn covariance(&self, rho: f64, rows: &[usize]) -> Array2<f64> {
        let x = matrix_of("~ x", &self.rows);
        let all = ar1_matrix(&self.rows, rho) * Self::NOISE_SD.powi(2) + x.dot(&x.t());
        all.select(Axis(0), rows).select(Axis(1), rows)
    }

    fn outcomes(&self, rows: &[usize]) -> Array1<f64> {
        aview1(self.rows.numbers("y").unwrap()).select(Axis(0), rows)
    }

    fn likelihoods(&self, rows: &[usize]) -> Array1<f64> {
        let at = |rho| ln_normal_density(&self.outcomes(rows), &self.covariance(rho, rows)).exp();
        Self::nodes().map(at).collect()
    }

    fn ln_evidence(&self, rows: &[usize]) -> f64 {
        self.likelihoods(rows).mean().unwrap().ln()
    }

    fn all_but(&self, left_out: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.rows.rows()).filter(|&row| !left_out(row)).collect()
    }
}

#[test]
fn the_posterior_and_its_evidence_agree_with_quadrature() {
    let exact = Quadrature::new();
    let all = exact.all_but(|_| false);
    let fit = Quadrature::model().fit(&exact.rows).unwrap();
    let likelihoods = exact.likelihoods(&all);
    let mean = Array1::from_iter(Quadrature::nodes()).dot(&likelihoods) / likelihoods.sum();
    let rho = fit.hyperparameter("rho").unwrap();
    assert!((rho.mean() - mean).abs() < 0.08 * rho.sd());
    assert!((fit.log_evidence().unwrap() - exact.ln_evidence(&all)).abs() < 0.03);
}

#[test]
fn a_row_that_is_left_out_is_predicted_from_both_sides() {
    let exact = Quadrature::new();
    let fit = Quadrature::model().fit(&exact.rows).unwrap();
    let whole = exact.ln_evidence(&exact.all_but(|_| false));
    let by_row = fit.leave_one_out(&exact.rows).unwrap().log_densities();
    let by_visit = fit.leave_clusters_out(&exact.rows, "visit").unwrap().log_densities();
    let visit = exact.rows.numbers("visit").unwrap();
    for row in (0..exact.rows.rows()).step_by(3) {
        let alone = whole - exact.ln_evidence(&exact.all_but(|other| other == row));
        assert!((by_row[row] - alone).abs() < 0.06, "{row}: {} and {alone}", by_row[row]);
        let is_out = |other: usize| visit[other] == visit[row];
        let with_it = exact.ln_evidence(&exact.all_but(|other| is_out(other) && other != row));
        let expected = with_it - exact.ln_evidence(&exact.all_but(is_out));
        assert!((by_visit[row] - expected).abs() < 0.1, "{row}: {} and {expected}", by_visit[row]);
    }
}

/// The held rows are a gap, two coming visits and two visits of a new unit.
#[test]
fn predictions_of_a_known_unit_use_its_residuals() {
    let exact = Quadrature::new();
    let id = exact.rows.numbers("id").unwrap();
    let visit = exact.rows.numbers("visit").unwrap();
    let is_held = |row: usize| {
        id[row] == 8.0 || id[row] == 3.0 && visit[row] > 3.0 || id[row] == 4.0 && visit[row] == 2.0
    };
    let known = exact.all_but(is_held);
    let held = exact.all_but(|row| !is_held(row));
    let part = |rows: &[usize]| {
        let add = |table: Table, name: &str| {
            let all = exact.rows.numbers(name).unwrap();
            table.with_numbers(name, rows.iter().map(|&row| all[row]).collect()).unwrap()
        };
        COLUMNS.into_iter().fold(Table::new(), add)
    };

    let weights = exact.likelihoods(&known) / exact.likelihoods(&known).sum();
    let mut mean = Array1::<f64>::zeros(held.len());
    let mut squares = Array2::<f64>::zeros((held.len(), held.len()));
    for (rho, weight) in Quadrature::nodes().zip(weights) {
        let all = exact.covariance(rho, &[&known[..], &held].concat());
        let beside = all.slice(s![known.len().., ..known.len()]);
        let slopes = beside.dot(&inverse(&exact.covariance(rho, &known)));
        let own = slopes.dot(&exact.outcomes(&known)).insert_axis(Axis(1));
        let left = exact.covariance(rho, &held) - slopes.dot(&beside.t());
        mean.scaled_add(weight, &own.column(0));
        squares.scaled_add(weight, &(left + own.dot(&own.t())));
    }
    let outer = mean.view().insert_axis(Axis(1));
    let covariance = squares - outer.dot(&outer.t());
    let sds = covariance.diag().sqrt();

    let fit = Quadrature::model().fit(&part(&known)).unwrap();
    let predicted = fit.predict(&part(&held)).unwrap();
    assert!(((predicted.mean() - &mean) / &sds).iter().all(|miss| miss.abs() < 0.02));
    all_close(&predicted.observation_variance(), covariance.diag(), 0.04);
    let draws = fit.predict_draws(&part(&held), 20_000).unwrap().observation;
    let misses = (sample_covariance(&draws) - &covariance) / &sds / sds.view().insert_axis(Axis(1));
    assert!(misses.iter().all(|miss| miss.abs() < 0.05), "{misses:.3}");
    let misses = (draws.mean_axis(Axis(0)).unwrap() - &mean) / &sds;
    assert!(misses.iter().all(|miss| miss.abs() < 0.04), "{misses:.3}");
}

fn short(model: Regression) -> Regression {
    model.sampler(&Sampler::seeded(1).chains(2).draws(300))
}

fn series(rows: usize, rho: f64) -> Table {
    let mut errors = normals(&mut rng(3), rows);
    for t in 1..rows {
        errors[t] += rho * errors[t - 1];
    }
    table(&[("t", &column(rows, |t| t)), ("y", &(errors + 10.0).to_vec())])
}

#[test]
fn a_forecast_decays_from_the_last_residual() {
    let rows = series(2000, 0.8);
    let fit = short(regression("y ~ 1").time("t").errors(Errors::ar1())).fit(&rows).unwrap();
    let rho = fit.hyperparameter("rho").unwrap().mean();
    let level = fit.mean().unwrap()[0];
    let last = rows.numbers("y").unwrap()[1999] - level;
    let ahead = fit.forecast(&table(&[("t", &[2000.0, 2001.0, 2003.0])])).unwrap();
    for (row, steps) in [1, 2, 4].into_iter().enumerate() {
        let sd = fit.noise_sd().unwrap().mean() * (1.0 - rho.powi(2 * steps)).sqrt();
        assert!((ahead.mean()[row] - level - rho.powi(steps) * last).abs() < 0.01);
        close(ahead.observation(row).unwrap().sd(), sd, 0.01);
    }
    let copies = fit.replicate(&rows, 100).unwrap();
    let steps = copies.check(|y| (&y.slice(s![1..]) - &y.slice(s![..-1])).std(0.0));
    assert!((0.02..0.98).contains(&steps.p_value), "{steps:?}");
}

#[test]
fn the_checks_advise_ar1_errors_and_then_pass() {
    let rows = series(300, 0.6);
    let check = |errors: Errors| {
        let model = short(regression("y ~ s(t, k = 4)").time("t").errors(errors));
        model.fit(&rows).unwrap().check_errors(&rows, None).unwrap()
    };
    let before = check(Errors::normal());
    assert_eq!((&before.advice, &before.other_change), (&Errors::ar1(), &None));
    let after = check(before.advice);
    assert!(after.serial > 0.05 && after.advice == Errors::ar1(), "{after}");
}

#[test]
fn an_update_is_the_fit_to_all_the_rows() {
    let count = trial().rows();
    let model = short(model("+ (1 | id)", Errors::ar1()));
    let first = model.fit(&trial_rows(&Vec::from_iter(0..100))).unwrap();
    let updated = first.update(&trial_rows(&Vec::from_iter(100..count))).unwrap();
    let rho = |fit: &Fit| fit.hyperparameter("rho").unwrap().mean();
    assert!((rho(&updated) - rho(&model.fit(&trial()).unwrap())).abs() < 0.03);
    assert!(
        message(first.update(&trial_rows(&[0]))).contains("row 100: its time is that of row 0")
    );
}

#[test]
fn what_they_cannot_go_by_is_an_error_with_a_cure() {
    let rows = trial();
    let refusal = |model: Regression| message(model.fit(&rows));
    let plain = || regression("y ~ x");
    assert!(refusal(plain().errors(Errors::ar1())).contains("Regression::time"));
    assert!(refusal(plain().time("visit").errors(Errors::unstructured())).contains("::panel"));
    assert!(refusal(plain().time("visit").errors(Errors::ar1())).contains("::panel"));
    assert!(refusal(model("", Errors::ar1()).frequency_weights("w")).contains("each copy"));
    assert!(refusal(model("", Errors::ar1()).sampling_weights("w")).contains("take robust"));
    let firsts = plain().panel("id", "visit").errors(Errors::ar1()).subset("visit == 1").unwrap();
    assert!(refusal(firsts).contains("no unit has two rows"));
    let long = plain().panel("visit", "id").errors(Errors::unstructured());
    assert!(refusal(long).contains("40 different times"));

    let fit = short(model("", Errors::unstructured())).fit(&rows).unwrap();
    assert!(message(fit.leave_clusters_out(&rows, "visit")).contains("leave out units"));

    let fit = short(plain().panel("id", "visit").errors(Errors::ar1())).fit(&rows).unwrap();
    let between = table(&[("x", &[0.0]), ("id", &[1.0]), ("visit", &[2.5])]);
    assert!(message(fit.predict(&between)).contains("no whole number of periods"));
    let anyone = table(&[("x", &[0.0])]);
    assert_eq!(
        fit.predict(&anyone).unwrap().mean(),
        fit.predict_population(&anyone).unwrap().mean()
    );
}
