//! Time and peak heap as jobs grow: `cargo bench --bench growth [-- WORD…]`.
//!
//! With words, only the jobs whose names hold one of them are run. Each job is timed once, from rows
//! in memory to the summary.

#[path = "support/heap.rs"]
mod heap;
mod support;

use bayeslm::data::{Csv, Table};
use bayeslm::rand::rngs::Xoshiro256PlusPlus;
use bayeslm::rand::{RngExt, SeedableRng};
use bayeslm::{Errors, Regression, Result};
use heap::Measured;
use rand_distr::StandardNormal;

/// Makes the input and then measures the job, unless it was not asked for.
fn measure<I, T>(name: &str, input: impl FnOnce() -> I, job: impl FnOnce(&I) -> Result<T>) {
    if !support::clock::is_wanted(name) {
        return;
    }
    let input = input();
    let Measured { result, seconds, megabytes } = heap::measure(|| job(&input));
    let refusal = result.err().map_or(String::new(), |error| format!(", refused: {error}"));
    println!("{name}: {seconds:.3} s, {megabytes:.0} MB{refusal}");
}

/// A column of codes, from the row's number and a uniform draw.
type Key<'a> = (&'a str, &'a dyn Fn(usize, f64) -> usize);

/// Standard normal columns y, x1, x2 and so on, and these keys.
fn rows(count: usize, regressors: usize, keys: &[Key<'_>]) -> Table {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut table = Table::new();
    for j in 0..=regressors {
        let name = if j == 0 { "y".to_owned() } else { format!("x{j}") };
        let values = (0..count).map(|_| rng.sample(StandardNormal)).collect();
        table = table.with_numbers(name, values).unwrap();
    }
    for (name, code) in keys {
        let codes = (0..count).map(|i| code(i, rng.random()) as f64).collect();
        table = table.with_numbers(*name, codes).unwrap();
    }
    table
}

fn any_of(levels: usize) -> impl Fn(usize, f64) -> usize {
    move |_, uniform| (uniform * levels as f64) as usize
}

fn sum_of(regressors: usize) -> String {
    (1..=regressors).map(|j| format!("x{j}")).collect::<Vec<_>>().join(" + ")
}

fn fit(name: &str, formula: &str, errors: Errors, input: impl FnOnce() -> Table) {
    measure(name, input, |rows| Regression::new(formula)?.errors(errors).fit(rows)?.summary(0.95));
}

fn by(column: &str) -> Errors {
    Errors::clustered([column]).unwrap()
}

fn absorbed() {
    for n in [5_000, 20_000, 40_000, 400_000] {
        let keys: [Key<'_>; 3] =
            [("a", &any_of(n / 5)), ("b", &any_of(n / 10)), ("c", &any_of(n / 10))];
        let name = format!("three factors, {n} rows");
        fit(&name, "y ~ x1 | a + b + c", Errors::normal(), || rows(n, 1, &keys));
    }
    fit("450 firms, robust", "y ~ x1 | firm", Errors::robust(), || {
        rows(2700, 1, &[("firm", &|i, _| i / 6)])
    });
    for n in [1_000_000, 5_000_000] {
        let keys: [Key<'_>; 2] = [("firm", &|i, _| i / 30), ("year", &|i, _| i % 30)];
        for (kind, errors) in [("clustered", by("firm")), ("robust", Errors::robust())] {
            let name = format!("firm and year, {kind}, {n} rows");
            fit(&name, "y ~ x1 + x2 | firm + year", errors, || rows(n, 2, &keys));
        }
    }
    for days in [340, 520, 3650] {
        let keys: [Key<'_>; 2] = [("state", &|i, _| i / days), ("day", &|i, _| i % days)];
        let name = format!("20 states, {days} days");
        fit(&name, "y ~ x1 | state + day", by("state"), || rows(20 * days, 1, &keys));
    }
    let anywhere = any_of(10_000);
    let next_door = |i: usize, uniform: f64| i / 100 + usize::from(uniform < 0.1);
    for (kind, firm) in [("linked", &anywhere as &dyn Fn(_, _) -> _), ("chained", &next_door)] {
        let keys: [Key<'_>; 2] = [("worker", &|i, _| i / 10), ("firm", firm)];
        let name = format!("workers and firms, {kind}");
        fit(&name, "y ~ x1 + x2 | worker + firm", Errors::normal(), || rows(1_000_000, 2, &keys));
    }
}

fn sandwiches() {
    let formula = format!("y ~ {}", sum_of(16));
    let keys: [Key<'_>; 2] = [("firm", &any_of(10_000)), ("year", &any_of(30))];
    for n in [100_000, 1_000_000] {
        for (kind, errors) in [
            ("normal", Errors::normal()),
            ("HC1", Errors::robust().with_stata_correction()),
            ("HC2", Errors::robust()),
            ("CR1", by("firm").with_stata_correction()),
            ("CR2", by("firm")),
            ("two-way", Errors::clustered(["firm", "year"]).unwrap()),
            ("serial", Errors::serial()),
        ] {
            fit(&format!("errors, {kind}, {n} rows"), &formula, errors, || rows(n, 16, &keys));
        }
    }
    for n in [10_000, 100_000] {
        let name = format!("intervals at each of {n} rows, HC2");
        measure(
            &name,
            || rows(n, 16, &[]),
            |rows| {
                let fit = Regression::new(&formula)?.errors(Errors::robust()).fit(rows)?;
                fit.predict(rows)?.latent_intervals(0.95)
            },
        );
    }
}

fn outcomes() {
    for count in [1_000, 10_000] {
        let formula = format!("cbind({}) ~ y", sum_of(count).replace(" +", ","));
        let name = format!("{count} outcomes");
        measure(&name, || rows(100, count, &[]), |rows| Regression::new(&formula)?.fit_each(rows));
    }
}

fn files() {
    let on_file = |name: &str, formula: &str, text: &dyn Fn() -> String| {
        let write = || {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text()).unwrap();
            file
        };
        measure(name, write, |file| Regression::new(formula)?.fit(&Csv::open(file.path())?));
    };
    on_file("file of 200,000 columns", "y ~ .", &|| {
        let row = format!("{}1\n", "1,".repeat(200_000));
        format!("y,{}\n{}", sum_of(200_000).replace(" + ", ","), row.repeat(3))
    });
    on_file("file of one line", "y ~ .", &|| format!("y,{}", "1,".repeat(25_000_000)));
    on_file("file of 1,000,000 rows", "y ~ a + b + g", &|| {
        let row = |i: usize| {
            let [y, a, b] = [1.0, 2.0, 3.0].map(|pace: f64| (pace * i as f64).sin());
            format!("{y:.6},{a:.6},{b:.6},level {}\n", i % 10)
        };
        format!("y,a,b,g\n{}", (0..1_000_000).map(row).collect::<String>())
    });
}

fn main() {
    absorbed();
    sandwiches();
    outcomes();
    files();
}
