//! The calibration and the coverage of errors that are correlated within a unit.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::multilevel::ScalePriors;
use bayeslm::ndarray::Array1;
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fit, Fitted, Regression};
use rand_distr::Cauchy;

use crate::calibration::calibrate;
use crate::support::*;

/// Stationary, with sd 1, unit after unit.
pub fn ar1_errors(units: usize, visits: usize, rho: f64, rng: &mut Rng) -> Array1<f64> {
    let mut errors = normals(rng, units * visits);
    for row in (0..errors.len()).filter(|row| row % visits > 0) {
        errors[row] = rho * errors[row - 1] + (1.0 - rho * rho).sqrt() * errors[row];
    }
    errors
}

/// A fifth of the later visits are missed.
fn panel(visits: usize, y: impl Fn(usize) -> f64, rows: usize) -> Table {
    let is_missed = |row: usize| !row.is_multiple_of(visits) && row * row % 5 == 1 && row % 2 == 1;
    table(&[
        ("id", &column(rows, |i| (i as usize / visits) as f64)),
        ("visit", &column(rows, |i| (i as usize % visits) as f64)),
        ("y", &column(rows, |i| if is_missed(i as usize) { f64::NAN } else { y(i as usize) })),
    ])
}

fn with_priors(model: Regression) -> Regression {
    let model = model.with_mean_sd("intercept", 0.0, 1.0).unwrap();
    let model = model.with_mean_sd("visit", 0.0, 1.0).unwrap();
    model.panel("id", "visit").likelihood(inverse_gamma(3.0, 2.0))
}

fn sample(model: &Regression, rows: &Table, rng: &mut Rng) -> Fit {
    model.clone().sampler(&Sampler::seeded(rng.random()).chains(2).draws(400)).fit(rows).unwrap()
}

#[test]
#[ignore = "a long simulation"]
fn ar1_errors_with_groups_are_calibrated() {
    let sd_name = "sd(intercept | id)";
    let model = with_priors(regression("y ~ visit + (1 | id)").errors(Errors::ar1()));
    let model = model.scale_priors(ScalePriors::default().with_sd_scale(sd_name, 0.5).unwrap());
    calibrate(200, |rng| {
        let sigma = draw_noise_sd(rng);
        let rho = rng.random_range(-1.0..1.0);
        let sd = rng.sample::<f64, _>(Cauchy::new(0.0, 0.5).unwrap()).abs();
        let beta = normals(rng, 2);
        let effects = normals(rng, 8) * sd;
        let errors = ar1_errors(8, 5, rho, rng) * sigma;
        let y = |row: usize| beta[0] + beta[1] * (row % 5) as f64 + effects[row / 5] + errors[row];
        let fit = sample(&model, &panel(5, y, 40), rng);
        let missed = table(&[("id", &[1.0]), ("visit", &[4.0])]);
        [
            fit.coefficient_named("visit").unwrap().cdf(beta[1]),
            fit.noise_sd().unwrap().cdf(sigma),
            fit.hyperparameter("rho").unwrap().cdf(rho),
            fit.hyperparameter(sd_name).unwrap().cdf(sd),
            fit.predict(&missed).unwrap().observation(0).unwrap().cdf(y(9)),
        ]
    });
}

/// Those of an inverse Wishart on one more degree of freedom than its size.
fn uniform_correlations(rng: &mut Rng) -> [f64; 3] {
    let rows = normals(rng, 12).into_shape_with_order((4, 3)).unwrap();
    let covariance = inverse(&rows.t().dot(&rows));
    let sds = covariance.diag().sqrt();
    [(0, 1), (0, 2), (1, 2)].map(|(i, j)| covariance[[i, j]] / (sds[i] * sds[j]))
}

#[test]
#[ignore = "a long simulation"]
fn unstructured_errors_are_calibrated() {
    const ROWS: usize = 36;
    let model = with_priors(regression("y ~ visit").errors(Errors::unstructured()));
    let blank = panel(3, |_| 0.0, ROWS);
    let seen: Vec<usize> =
        (0..ROWS).filter(|&row| blank.numbers("y").unwrap()[row] == 0.0).collect();
    let share =
        |visit| seen.iter().filter(|&&row| row % 3 == visit).count() as f64 / seen.len() as f64;
    calibrate(200, |rng| {
        let sigma = draw_noise_sd(rng);
        let [first_second, first_third, second_third] = uniform_correlations(rng);
        let slopes = [1, 2].map(|visit| normal(rng) / (share(visit) * (1.0 - share(visit))).sqrt());
        let center = slopes[0] * share(1) + slopes[1] * share(2);
        let sds = [0.0, slopes[0], slopes[1]].map(|ln| sigma * (ln - center).exp());
        let beta = normals(rng, 2);

        let left = (1.0 - first_second.powi(2)).sqrt();
        let partial = (second_third - first_second * first_third) / left;
        let last = (1.0 - first_third.powi(2) - partial.powi(2)).sqrt();
        let root = [[1.0, 0.0, 0.0], [first_second, left, 0.0], [first_third, partial, last]];
        let standard = normals(rng, ROWS);
        let y = |row: usize| {
            let visit = row % 3;
            let error: f64 = (0..3).map(|k| root[visit][k] * standard[row - visit + k]).sum();
            beta[0] + beta[1] * visit as f64 + sds[visit] * error
        };
        let fit = sample(&model, &panel(3, y, ROWS), rng);
        let rank = |name: &str, truth: f64| fit.hyperparameter(name).unwrap().cdf(truth);
        [
            fit.coefficient_named("visit").unwrap().cdf(beta[1]),
            fit.noise_sd().unwrap().cdf(sigma),
            rank("log_sd(visit[2])", slopes[1]),
            rank("cor(visit[0], visit[1])", first_second),
            rank("cor(visit[1], visit[2])", second_third),
        ]
    });
}

/// The arm with the greater noise is the smaller, which is where equal errors do worst.
#[test]
#[ignore = "a long simulation"]
fn intervals_of_a_treatments_slope_cover() {
    const SUBJECTS: usize = 40;
    const VISITS: usize = 6;
    let run = Sampler::seeded(0).chains(2).draws(300);
    // Forty subjects are few for the 22 scales of unstructured errors.
    for (errors, least) in [(Errors::ar1(), 0.92), (Errors::unstructured(), 0.9)] {
        let model = regression("y ~ treated * visit").panel("id", "visit").sampler(&run);
        let model = model.errors(errors.with_spread("~ treated").unwrap());
        let covered = share(400, |rng| {
            let treated = column(SUBJECTS * VISITS, |i| f64::from(i < (10 * VISITS) as f64));
            let errors = ar1_errors(SUBJECTS, VISITS, 0.7, rng);
            let y = |row: usize| {
                treated[row] * (row % VISITS) as f64 + 3.0 * (1.0 + treated[row]) * errors[row]
            };
            let rows = panel(VISITS, y, SUBJECTS * VISITS).with_numbers("treated", treated.clone());
            let fit = model.fit(&rows.unwrap()).unwrap();
            holds(&fit.coefficient_named("treated:visit").unwrap(), 1.0, 0.95)
        });
        println!("covers {covered}");
        assert!((least..0.985).contains(&covered), "{covered}");
    }
}
