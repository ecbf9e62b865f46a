//! Small data sets, seeded random ones, and plain dense algebra to check against.

use std::cell::Cell;
use std::f64::consts::PI;

use bayeslm::data::{Batch, Request, Source, Table};
use bayeslm::ndarray::{Array1, Array2, array, s};
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::rand::{RngExt, SeedableRng};
use bayeslm::{Likelihood, Marginal, Posterior, Prior, Result, Statistics, features};
use proptest::test_runner::{Config, RngSeed};
use rand_distr::StandardNormal;
use rayon::prelude::*;

pub type Rng = Xoshiro256PlusPlus;

#[derive(Clone)]
pub struct Data {
    pub x: Array2<f64>,
    pub y: Array1<f64>,
}

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn rng(seed: u64) -> Rng {
    Rng::seed_from_u64(seed)
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

pub fn normals(rng: &mut Rng, count: usize) -> Array1<f64> {
    (0..count).map(|_| normal(rng)).collect()
}

/// An intercept, normal columns of mean 1, normal coefficients and unit noise.
pub fn random_data(rows: usize, columns: usize, seed: u64) -> Data {
    let mut rng = rng(seed);
    let mut x = Array2::from_shape_simple_fn((rows, columns), || 1.0 + normal(&mut rng));
    x.column_mut(0).fill(1.0);
    let y = x.dot(&normals(&mut rng, columns)) + normals(&mut rng, rows);
    Data { x, y }
}

/// Rows that a peer in another language can make too: xᵢⱼ = sin((i + 1)(j + 1)²·0.37 + j) after an
/// intercept, and y = 1 + 2x₁ − x₂ + 0.5·sin(7.3·i²).
pub fn formula_data(rows: usize, columns: usize) -> Data {
    let entry = |(i, j): (usize, usize)| match j {
        0 => 1.0,
        _ => (((i + 1) * (j + 1) * (j + 1)) as f64 * 0.37 + j as f64).sin(),
    };
    let y = |i| 1.0 + 2.0 * entry((i, 1)) - entry((i, 2)) + 0.5 * (7.3 * (i * i) as f64).sin();
    Data { x: Array2::from_shape_fn((rows, columns), entry), y: (0..rows).map(y).collect() }
}

/// x = y = (1, 2), with no intercept.
pub fn two_rows() -> Data {
    Data { x: array![[1.0], [2.0]], y: array![1.0, 2.0] }
}

/// An intercept and x = 1…5. OLS is (0.6, 0.8), with RSS 3.6.
pub fn five_rows() -> Data {
    Data { x: line(1.0, 5), y: array![1.0, 3.0, 2.0, 5.0, 4.0] }
}

/// An intercept and x = first, first + 1, …
pub fn line(first: f64, rows: usize) -> Array2<f64> {
    features::polynomial(&(0..rows).map(|i| first + i as f64).collect::<Array1<_>>(), 1).unwrap()
}

pub fn standard_prior(coefficients: usize) -> Prior<f64> {
    Prior::isotropic_sd(coefficients, 1.0).unwrap()
}

pub fn flat(coefficients: usize) -> Prior<f64> {
    Prior::flat(coefficients).unwrap()
}

pub fn unit_noise() -> Likelihood<f64> {
    Likelihood::known_variance(1.0).unwrap()
}

pub fn inverse_gamma(shape: f64, scale: f64) -> Likelihood<f64> {
    Likelihood::inverse_gamma(shape, scale).unwrap()
}

/// β ~ N(0, I) with known, conjugate and independent noise.
pub fn three_noise_models(coefficients: usize) -> [Posterior<f64>; 3] {
    let prior = standard_prior(coefficients);
    [
        Posterior::from_prior(prior.clone(), Likelihood::known_sd(1.5).unwrap()),
        Posterior::from_prior(prior.clone().relative_to_noise(), inverse_gamma(3.0, 2.0)),
        Posterior::from_prior(prior, inverse_gamma(3.0, 2.0)),
    ]
}

pub fn fit(prior: Prior<f64>, likelihood: Likelihood<f64>, Data { x, y }: &Data) -> Posterior<f64> {
    Posterior::from_prior(prior, likelihood).update(x, y).unwrap()
}

pub fn observe_each(mut posterior: Posterior<f64>, Data { x, y }: &Data) -> Posterior<f64> {
    for (row, &y) in x.rows().into_iter().zip(y) {
        posterior.observe(&row, y).unwrap();
    }
    posterior
}

/// The same model fitted as a batch and row by row.
pub fn both_ways(
    prior: Prior<f64>,
    likelihood: Likelihood<f64>,
    data: &Data,
) -> [Posterior<f64>; 2] {
    let start = Posterior::from_prior(prior, likelihood);
    [start.update(&data.x, &data.y).unwrap(), observe_each(start, data)]
}

pub fn rows_of(Data { x, y }: &Data, rows: std::ops::Range<usize>) -> Data {
    Data { x: x.slice(s![rows.clone(), ..]).to_owned(), y: y.slice(s![rows]).to_owned() }
}

#[track_caller]
pub fn message<T>(result: Result<T>) -> String {
    result.err().expect("the call should fail").to_string()
}

/// Agreement to this tolerance, relative to the expected value.
#[track_caller]
pub fn close(found: f64, expected: f64, tolerance: f64) {
    let near = expected.is_finite() && (found - expected).abs() <= tolerance * expected.abs();
    let fine = found == expected || near;
    assert!(fine, "found {found:e}, expected {expected:e}");
}

/// Agreement to this tolerance, each entry relative to its own expected value. One that should be
/// 0 is held to the smallest of the others.
#[track_caller]
pub fn all_close<'a, 'b>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'b f64>,
    tolerance: f64,
) {
    let found: Vec<_> = found.into_iter().collect();
    let expected: Vec<_> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len());
    let smallest =
        expected.iter().map(|value| value.abs()).filter(|&size| size > 0.0).reduce(f64::min);
    for (&found, &expected) in found.into_iter().zip(expected) {
        match expected {
            0.0 => {
                assert!(found.abs() <= tolerance * smallest.unwrap_or(0.0), "found {found:e} for 0")
            }
            _ => close(found, expected, tolerance),
        }
    }
}

/// Agreement of coefficients whose columns are alike in size. Rounding moves each by a share of the
/// largest, however small it is itself.
#[track_caller]
pub fn close_in_norm(found: &Array1<f64>, expected: &Array1<f64>, tolerance: f64) {
    let norm = |vector: &Array1<f64>| vector.dot(vector).sqrt();
    let error = norm(&(found - expected));
    assert!(error <= tolerance * norm(expected), "found {found:e}, expected {expected:e}");
}

/// Agreement of two covariance matrices, each entry relative to its own two sds.
#[track_caller]
pub fn same_covariance(found: &Array2<f64>, expected: &Array2<f64>, tolerance: f64) {
    assert_eq!(found.dim(), expected.dim());
    for ((i, j), entry) in expected.indexed_iter() {
        let size = expected[[i, i]].sqrt() * expected[[j, j]].sqrt();
        let near = size.is_finite() && (found[[i, j]] - entry).abs() <= tolerance * size;
        assert!(
            near || found[[i, j]] == *entry,
            "[{i}, {j}] is {:e}, not {entry:e}",
            found[[i, j]]
        );
    }
}

/// Agreement to the digits of a rounded value.
#[track_caller]
pub fn rounds_to(found: f64, expected: &str) {
    let decimals = expected.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    assert_eq!(format!("{found:.decimals$}"), expected, "found {found}");
}

/// Whether the interval of this mass holds the truth.
pub fn holds(marginal: &Marginal<f64>, truth: f64, mass: f64) -> bool {
    (marginal.cdf(truth) - 0.5).abs() <= mass / 2.0
}

/// The share of seeded trials that succeed.
pub fn share(trials: u64, trial: impl Fn(&mut Rng) -> bool + Sync) -> f64 {
    (0..trials).into_par_iter().filter(|&seed| trial(&mut rng(seed))).count() as f64 / trials as f64
}

pub fn summarize(Data { x, y }: &Data) -> Statistics {
    Statistics::from_rows(x, y).unwrap()
}

#[track_caller]
pub fn same_posterior(found: &Posterior<f64>, expected: &Posterior<f64>, tolerance: f64) {
    for (j, (found, mean)) in found.mean().unwrap().iter().zip(expected.mean().unwrap()).enumerate()
    {
        // A mean that is near 0 by chance is held to its own uncertainty.
        let (low, high) = expected.coefficient(j).unwrap().interval(0.5).unwrap();
        assert!(
            (found - mean).abs() <= tolerance * mean.abs().max(high - low),
            "{found:e}, {mean:e}"
        );
    }
    same_covariance(&found.covariance().unwrap(), &expected.covariance().unwrap(), tolerance);
    let noise = |posterior: &Posterior<f64>| posterior.noise_variance().unwrap().mean();
    close(noise(found), noise(expected), tolerance);
}

pub fn inverse(matrix: &Array2<f64>) -> Array2<f64> {
    let (inverse, _) = invert(matrix);
    inverse
}

/// The inverse and log determinant of a positive definite matrix, by Gauss-Jordan elimination.
pub fn invert(matrix: &Array2<f64>) -> (Array2<f64>, f64) {
    let mut left = matrix.clone();
    let mut right = Array2::eye(matrix.nrows());
    let mut ln_determinant = 0.0;
    for j in 0..matrix.nrows() {
        let pivot = left[[j, j]];
        ln_determinant += pivot.ln();
        let left_row = &left.row(j) / pivot;
        let right_row = &right.row(j) / pivot;
        for i in 0..matrix.nrows() {
            let multiple = left[[i, j]] - f64::from(i == j);
            left.row_mut(i).scaled_add(-multiple, &left_row);
            right.row_mut(i).scaled_add(-multiple, &right_row);
        }
    }
    (right, ln_determinant)
}

/// ln N(deviation; 0, covariance)
pub fn ln_normal_density(deviation: &Array1<f64>, covariance: &Array2<f64>) -> f64 {
    let (precision, ln_determinant) = invert(covariance);
    let squares = deviation.dot(&precision.dot(deviation));
    -0.5 * (deviation.len() as f64 * (2.0 * PI).ln() + ln_determinant + squares)
}

/// The covariance of draws that are one to a row.
pub fn sample_covariance(draws: &Array2<f64>) -> Array2<f64> {
    let deviations = draws - &draws.mean_axis(bayeslm::ndarray::Axis(0)).unwrap();
    deviations.t().dot(&deviations) / (draws.nrows() - 1) as f64
}

/// Draws σ with σ² ~ InvGamma(3, 2).
pub fn draw_noise_sd(rng: &mut Rng) -> f64 {
    (2.0 / rng.sample(rand_distr::Gamma::<f64>::new(3.0, 1.0).unwrap())).sqrt()
}

/// Rows whose errors are serially correlated and change in variance.
pub fn misspecified_data() -> Data {
    let Data { x, y } = formula_data(60, 4);
    let wave = Array1::from_shape_fn(60, |i| 0.4 * (i as f64 / 4.0).sin() * (1.5 + x[[i, 1]]));
    Data { x, y: y + wave }
}

pub fn table(columns: &[(&str, &[f64])]) -> Table {
    columns.iter().fold(Table::new(), |table, (name, values)| {
        table.with_numbers(*name, values.to_vec()).unwrap()
    })
}

/// Two fits of a formula say the same, or fail in the same way.
#[track_caller]
pub fn same_fit(found: &Result<bayeslm::Fit>, expected: &Result<bayeslm::Fit>) {
    let (Ok(found), Ok(expected)) = (found, expected) else {
        return assert_eq!(found.as_ref().err(), expected.as_ref().err());
    };
    let found = found.summary(0.9).unwrap();
    let expected = expected.summary(0.9).unwrap();
    assert_eq!(
        (found.missing.rows, found.coefficients.len()),
        (expected.missing.rows, expected.coefficients.len())
    );
    assert!(expected.missing.by_column.iter().all(|count| found.missing.by_column.contains(count)));
    assert_eq!(found.missing.by_column.len(), expected.missing.by_column.len());
    close(found.rows, expected.rows, 1e-12);
    close(found.log_evidence.unwrap_or(1.0), expected.log_evidence.unwrap_or(1.0), 1e-9);
    close(found.noise_sd.mean, expected.noise_sd.mean, 1e-9);
    for (found, expected) in found.coefficients.iter().zip(&expected.coefficients) {
        assert_eq!(found.name, expected.name);
        assert!((found.mean - expected.mean).abs() < 1e-8 * expected.sd, "{found:?} {expected:?}");
        close(found.sd, expected.sd, 1e-9);
    }
}

/// The words of a text.
pub fn labels(text: &str) -> Vec<String> {
    text.split(' ').map(String::from).collect()
}

pub fn regression(formula: &str) -> bayeslm::Regression {
    bayeslm::Regression::new(formula).unwrap()
}

#[cfg(feature = "csv")]
pub fn wages() -> Table {
    let file =
        bayeslm::data::Csv::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/wages.csv"));
    Table::read(&file.unwrap(), &["wage", "educ", "exper", "tenure"]).unwrap()
}

pub fn by(column: &str) -> bayeslm::Errors {
    bayeslm::Errors::clustered([column]).unwrap()
}

/// A column of so many rows, from a function of each row's number.
pub fn column(rows: usize, value: impl Fn(f64) -> f64) -> Vec<f64> {
    (0..rows).map(|i| value(i as f64)).collect()
}

/// A table with one more column, of text in which each character is a row.
pub fn with_letters(table: Table, name: &str, letters: &str) -> Table {
    table.with_labels(name, letters.chars().map(String::from).collect()).unwrap()
}

/// The ends of a 95% interval.
pub fn ends_of(marginal: &Marginal<f64>) -> [f64; 2] {
    marginal.interval(0.95).unwrap().into()
}

/// The numbers on the line of a fixture that starts with this name.
pub fn fixture_line(fixture: &str, name: &str) -> Vec<f64> {
    let line = fixture.lines().find_map(|line| line.strip_prefix(&format!("{name} "))).unwrap();
    line.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

#[cfg(feature = "csv")]
pub fn with_file<T>(bytes: impl AsRef<[u8]>, job: impl FnOnce(bayeslm::data::Csv) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    job(bayeslm::data::Csv::open(&file).unwrap())
}

/// The columns of a formula.
pub fn names(formula: &str, source: &impl Source) -> Vec<String> {
    bayeslm::formula::Formula::new(formula).unwrap().learn(source).unwrap().names().to_vec()
}

/// A table that counts how often it is read.
pub struct Counted {
    rows: Table,
    pub readings: Cell<usize>,
}

impl Counted {
    pub fn new(rows: Table) -> Self {
        Self { rows, readings: Cell::new(0) }
    }
}

impl Source for Counted {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.rows.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.readings.set(self.readings.get() + 1);
        self.rows.read(columns, visit)
    }
}

/// Runs a job on a pool of so many threads.
pub fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

/// The rows of a table of numbers in which one column passes a test.
pub fn rows_where(rows: &Table, name: &str, test: fn(f64) -> bool) -> Table {
    let tested = rows.numbers(name).unwrap();
    rows.columns().fold(Table::new(), |part, (name, _)| {
        let pairs = rows.numbers(name).unwrap().iter().zip(tested);
        let kept = pairs.filter(|(_, tested)| test(**tested)).map(|(value, _)| *value);
        part.with_numbers(name, kept.collect()).unwrap()
    })
}
