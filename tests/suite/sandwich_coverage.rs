//! What 95% intervals cover under sandwich errors, by seeded simulation. With `--nocapture` each
//! test prints the figures that `docs/assumptions.md` gives.

use bayeslm::data::Table;
use bayeslm::ndarray::{Array1, Axis};
use bayeslm::{Errors, Fitted, Regression};
use rayon::prelude::*;

use crate::support::*;

/// The share that is covered has a standard error of 0.005.
const TRIALS: u64 = 2000;

/// Makes some rows, and gives the true coefficient of x.
type Trial<'a> = &'a (dyn Fn(&mut Rng) -> (Table, f64) + Sync);

/// The share of intervals that hold the coefficient of x. `make` gives the rows and that truth.
fn coverage(
    name: &str,
    model: &Regression,
    trials: u64,
    make: impl Fn(&mut Rng) -> (Table, f64) + Sync,
) -> f64 {
    let covered = share(trials, |rng| {
        let (rows, truth) = make(rng);
        holds(&model.fit(&rows).unwrap().coefficient_named("x").unwrap(), truth, 0.95)
    });
    println!("{name}: {covered:.3}");
    covered
}

#[track_caller]
fn assert_covers(covered: f64) {
    assert!((0.92..0.985).contains(&covered), "{covered}");
}

fn autoregressive(rng: &mut Rng, periods: usize, rho: f64) -> Array1<f64> {
    let mut series = normals(rng, periods);
    series[0] /= (1.0 - rho * rho).sqrt();
    for t in 1..periods {
        series[t] += rho * series[t - 1];
    }
    series
}

/// Noise that is half shared within groups.
fn grouped(rng: &mut Rng, groups: &[usize]) -> Array1<f64> {
    let count = groups.iter().max().unwrap() + 1;
    normals(rng, count).select(Axis(0), groups) + normals(rng, groups.len())
}

fn codes(groups: &[usize]) -> Vec<f64> {
    groups.iter().map(|&group| group as f64).collect()
}

/// Rows in which x has no effect.
fn null(x: &Array1<f64>, y: &Array1<f64>, keys: &[(&str, &[usize])]) -> (Table, f64) {
    let rows = table(&[("x", &x.to_vec()), ("y", &y.to_vec())]);
    (keys.iter().fold(rows, |rows, (name, key)| rows.with_numbers(*name, codes(key)).unwrap()), 0.0)
}

#[test]
fn intervals_cover_where_the_plain_ones_fail() {
    let firms: Vec<usize> = (0..12).flat_map(|g| std::iter::repeat_n(g, 4 + 3 * g)).collect();
    let growing = |rng: &mut Rng| {
        let x = normals(rng, 50).abs();
        null(&x, &(normals(rng, 50) * (0.2 + &x)), &[])
    };
    let clustered =
        |rng: &mut Rng| null(&grouped(rng, &firms), &grouped(rng, &firms), &[("g", &firms)]);
    let serial =
        |rng: &mut Rng| null(&autoregressive(rng, 200, 0.5), &autoregressive(rng, 200, 0.5), &[]);
    let cases: [(Errors, Trial<'_>); 3] =
        [(Errors::robust(), &growing), (by("g"), &clustered), (Errors::serial(), &serial)];
    for (errors, make) in cases {
        assert!(coverage("plain", &regression("y ~ x"), 2 * TRIALS, make) < 0.9);
        assert_covers(coverage(
            &errors.to_string(),
            &regression("y ~ x").errors(errors),
            2 * TRIALS,
            make,
        ));
    }
}

#[test]
fn serial_errors_cover_a_short_step_and_a_year_factor() {
    let model = regression("y ~ x").errors(Errors::serial());
    for (periods, last) in [(200, 3), (100, 10)] {
        let step = Array1::from_shape_fn(periods, |t| f64::from(t >= periods - last));
        let name = format!("a step in the last {last} of {periods}");
        // A step has few degrees of freedom, where Satterthwaite's errs on the wide side.
        assert!(
            coverage(&name, &model, TRIALS, |rng| null(&step, &normals(rng, periods), &[])) > 0.93
        );
    }
    // The fifth year is x, and the first is the baseline.
    let fifth = Array1::from_shape_fn(120, |t| f64::from(t / 12 == 4));
    let others: Vec<usize> = (0..120).map(|t| if t / 12 == 4 { 0 } else { t / 12 }).collect();
    let years = regression("y ~ x + factor(year)").errors(Errors::serial());
    assert_covers(coverage("a year factor", &years, TRIALS, |rng| {
        null(&fifth, &normals(rng, 120), &[("year", &others)])
    }));
}

#[test]
fn serial_errors_cover_a_persistent_series() {
    let model = regression("y ~ x").errors(Errors::serial());
    let at = |rho: f64| {
        let make = |rng: &mut Rng| {
            null(&autoregressive(rng, 200, rho), &autoregressive(rng, 200, rho), &[])
        };
        coverage(&format!("rho {rho}"), &model, 2 * TRIALS, make)
    };
    assert!(at(0.9) >= 0.9);
    assert!(at(0.95) >= 0.85);
}

/// Slopes drawn from N(0, 0.1²), which is also their stated prior. All of them are checked.
fn stacked(
    name: &str,
    slopes: usize,
    errors: Errors,
    keys: &[usize],
    noise: impl Fn(&mut Rng) -> Array1<f64> + Sync,
) -> f64 {
    let names: Vec<String> = (0..slopes).map(|j| format!("x{j}")).collect();
    let model = regression(&format!("y ~ {}", names.join(" + "))).errors(errors);
    let model = names.iter().fold(model, |model, name| model.with_mean_sd(name, 0.0, 0.1).unwrap());
    let covered_in = |seed: u64| {
        let rng = &mut rng(seed);
        let truth = normals(rng, slopes) * 0.1;
        let mut y = noise(rng);
        let mut rows = table(&[("g", &codes(keys))]);
        for (name, slope) in names.iter().zip(&truth) {
            let x = noise(rng);
            y.scaled_add(*slope, &x);
            rows = rows.with_numbers(name, x.to_vec()).unwrap();
        }
        let fit = model.fit(&rows.with_numbers("y", y.to_vec()).unwrap()).unwrap();
        (0..slopes).filter(|&j| holds(&fit.coefficient(j + 1).unwrap(), truth[j], 0.95)).count()
    };
    let trials = 6000 / slopes;
    let count: usize = (0..trials as u64).into_par_iter().map(covered_in).sum();
    let covered = count as f64 / (trials * slopes) as f64;
    println!("{name}: {covered:.3}");
    covered
}

#[test]
fn a_prior_stacked_on_a_noisy_covariance_covers() {
    let firms: Vec<usize> = (0..200).map(|i| i / 20).collect();
    for slopes in [12, 5] {
        assert_covers(stacked(
            &format!("{slopes} priors, 10 clusters"),
            slopes,
            by("g"),
            &firms,
            |rng| grouped(rng, &firms),
        ));
    }
    assert_covers(stacked("12 priors, independent rows", 12, by("g"), &firms, |rng| {
        normals(rng, 200)
    }));
    assert_covers(stacked("12 priors, serial", 12, Errors::serial(), &firms[..100], |rng| {
        autoregressive(rng, 100, 0.3)
    }));
}

#[test]
fn tight_priors_on_some_slopes_do_not_pin_another() {
    let firms: Vec<usize> = (0..60).map(|i| i / 15).collect();
    let others = ["a", "b", "c", "d"];
    let make = |rng: &mut Rng| {
        let (rows, truth) = null(&normals(rng, 60), &normals(rng, 60), &[("g", &firms)]);
        (
            others.iter().fold(rows, |rows, name| {
                rows.with_numbers(*name, normals(rng, 60).to_vec()).unwrap()
            }),
            truth,
        )
    };
    let flat = regression("y ~ a + b + c + d + x").errors(by("g"));
    let model =
        others.iter().fold(flat, |model, name| model.with_mean_sd(name, 0.0, 0.01).unwrap());
    assert_covers(coverage("4 clusters, 4 tight priors", &model, TRIALS / 2, make));

    // It is then as if the others were not there.
    let rows = make(&mut rng(1)).0;
    let alone = regression("y ~ x").fit(&rows).unwrap().coefficient(1).unwrap();
    let found = model.fit(&rows).unwrap().coefficient_named("x").unwrap();
    assert!((found.mean() - alone.mean()).abs() < 0.2 * alone.sd());
}

#[test]
fn two_way_clusters_cover() {
    let model = |formula| regression(formula).errors(Errors::clustered(["firm", "year"]).unwrap());
    for (firm_count, year_count) in [(10, 10), (40, 8)] {
        let firms: Vec<usize> = (0..firm_count * year_count).map(|i| i / year_count).collect();
        let years: Vec<usize> = (0..firms.len()).map(|i| i % year_count).collect();
        let keys = [("firm", &firms[..]), ("year", &years[..])];
        let both = |rng: &mut Rng| grouped(rng, &firms) + grouped(rng, &years);
        let by_year = |rng: &mut Rng| normals(rng, year_count).select(Axis(0), &years);
        let name = |kind: &str| format!("{firm_count} x {year_count}, {kind}");
        let line = model("y ~ x");
        assert_covers(coverage(&name("shocks in both"), &line, TRIALS / 2, |rng| {
            null(&both(rng), &both(rng), &keys)
        }));
        assert_covers(coverage(&name("x by year"), &line, TRIALS / 2, |rng| {
            null(&by_year(rng), &both(rng), &keys)
        }));
        let independent =
            |rng: &mut Rng| null(&normals(rng, firms.len()), &normals(rng, firms.len()), &keys);
        assert!(coverage(&name("independent"), &line, TRIALS / 2, independent) > 0.95);
    }
}

#[test]
#[ignore = "takes half a minute"]
fn two_treated_states_are_covered_with_days_absorbed() {
    let model = regression("y ~ x | state + day").errors(by("state"));
    for (days, trials) in [(20, TRIALS / 2), (520, TRIALS / 10)] {
        let states: Vec<usize> = (0..20 * days).map(|i| i / days).collect();
        let dates: Vec<usize> = (0..20 * days).map(|i| i % days).collect();
        let x =
            Array1::from_shape_fn(20 * days, |i| f64::from(states[i] < 2 && 2 * dates[i] >= days));
        let make = |rng: &mut Rng| {
            let y: Array1<f64> = (0..20).flat_map(|_| autoregressive(rng, days, 0.8)).collect();
            null(&x, &y, &[("state", &states), ("day", &dates)])
        };
        assert!(coverage(&format!("2 of 20 states, {days} days"), &model, trials, make) >= 0.92);
    }
}
