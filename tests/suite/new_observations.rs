//! The interval of a new observation, which may come from a few of a mixture's points, against the
//! distribution function, which comes from them all.

use bayeslm::data::Table;
use bayeslm::{Errors, Regression};

use crate::support::*;

fn rows(count: usize) -> Table {
    let mut rng = rng(3);
    let x = normals(&mut rng, count).to_vec();
    let idle = normals(&mut rng, count).to_vec();
    let g = column(count, |i| i % 12.0);
    let outcome = |i: usize| x[i] + 0.3 * (2.0 * x[i]).sin() + 0.5 * g[i].sin() + normal(&mut rng);
    let y: Vec<f64> = (0..count).map(outcome).collect();
    table(&[("y", &y), ("x", &x), ("idle", &idle), ("g", &g)])
}

fn models() -> Vec<Regression> {
    let plain = || regression("y ~ x + idle");
    vec![
        regression("y ~ x + idle + (1 | g)"),
        regression("y ~ idle + s(x, k = 8)"),
        plain().errors(Errors::student_t()),
        plain().errors(Errors::varying("~ x").unwrap()),
        plain().horseshoe(),
        plain().model_average(),
    ]
}

#[test]
fn an_interval_holds_its_mass_near_the_rows_and_far_from_them() {
    // Far along the idle column, a few draws give most of the variance. The last group is new.
    let at = table(&[
        ("x", &[0.0, 1.0, -2.0, 4.0, 0.0, 0.0, 0.0, 0.5]),
        ("idle", &[0.0, 1.0, 0.0, 0.0, 10.0, 25.0, 60.0, 0.0]),
        ("g", &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 99.0]),
    ]);
    let mut largest: f64 = 0.0;
    for count in [30, 200, 1000] {
        for (k, model) in models().into_iter().enumerate() {
            let predictions = model.fit(&rows(count)).unwrap().predict(&at).unwrap();
            for (row, (low, high)) in
                predictions.observation_intervals(0.95).unwrap().into_iter().enumerate()
            {
                let law = predictions.observation(row).unwrap();
                let gap = (law.cdf(low) - 0.025).abs().max((law.cdf(high) - 0.975).abs());
                assert!(gap < 5e-4, "{gap} at row {row} of model {k}, on {count} rows");
                largest = largest.max(gap);
                close(law.cdf(law.quantile(1e-3).unwrap()), 1e-3, 1e-8);
            }
        }
    }
    println!("largest gap {largest}");
    assert!(largest > 1e-7, "no interval came from few points");
}
