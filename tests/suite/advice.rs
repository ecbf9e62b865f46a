//! What `check_errors` advises where the obvious cure would do harm.

use bayeslm::Errors;
use bayeslm::data::Table;
use bayeslm::evaluate::ErrorChecks;

use crate::support::*;

fn checks(model: bayeslm::Regression, rows: &Table) -> ErrorChecks {
    model.fit(rows).unwrap().check_errors(rows, None).unwrap()
}

fn series(seed: u64, rho: f64) -> Table {
    let mut rng = rng(seed);
    let mut y = normals(&mut rng, 200);
    for t in 1..200 {
        y[t] += rho * y[t - 1];
    }
    // The rows are not in the order of their times.
    let times = column(200, |i| i * 77.0 % 200.0);
    let y: Vec<f64> = times.iter().map(|&t| y[t as usize]).collect();
    table(&[("y", &y), ("x", &normals(&mut rng, 200).to_vec()), ("t", &times)])
}

#[test]
fn serial_errors_are_advised_only_for_rows_in_time() {
    let mut y = normals(&mut rng(1), 200).to_vec();
    y.sort_by(f64::total_cmp);
    let sorted = checks(
        regression("y ~ x"),
        &table(&[("y", &y), ("x", &normals(&mut rng(2), 200).to_vec())]),
    );
    assert!(sorted.serial < 1e-6 && sorted.advice == Errors::normal());
    assert!(
        sorted
            .to_string()
            .contains("Are the rows in time? If they are, say so with Regression::time")
    );

    let timed = checks(regression("y ~ x").time("t"), &series(1, 0.5));
    assert_eq!(timed.advice, Errors::serial());
    assert!(!timed.to_string().contains('?') && !timed.near_unit_root);
    let cured =
        |model: bayeslm::Regression| model.fit(&series(1, 0.5)).unwrap().summary(0.9).unwrap();
    assert_eq!(
        cured(regression("y ~ x").time("t").errors(timed.advice)),
        cured(regression("y ~ x").errors(Errors::serial().with_time("t")))
    );
    assert!(
        message(regression("y ~ x").time("when").fit(&series(1, 0.5)))
            .contains("no column \"when\"")
    );
}

#[test]
fn near_a_unit_root_it_says_to_take_differences() {
    let says_so = |seed, rho| {
        checks(regression("y ~ x").time("t"), &series(seed, rho))
            .to_string()
            .contains("take differences")
    };
    let count = |rho| (0..100).filter(|&seed| says_so(seed, rho)).count();
    assert!(count(0.95) >= 85 && count(1.0) >= 97 && count(0.7) == 0);
}

#[test]
fn skewed_residuals_get_robust_errors_and_symmetric_tails_student_t() {
    let advised = |errors: Errors, noise: fn(&mut Rng) -> f64| {
        share(200, |rng| {
            let y: Vec<f64> = (0..400).map(|_| noise(rng)).collect();
            checks(regression("y ~ x"), &table(&[("y", &y), ("x", &column(400, |i| i % 2.0))]))
                .advice
                == errors
        })
    };
    assert!(advised(Errors::robust(), |rng| normal(rng).exp()) > 0.98);
    assert!(
        advised(Errors::student_t(), |rng| normal(rng)
            / normals(rng, 3).pow2().mean().unwrap().sqrt())
            > 0.95
    );
    assert!(advised(Errors::normal(), normal) > 0.93);
}
