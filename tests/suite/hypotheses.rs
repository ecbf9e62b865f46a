//! Functions of the coefficients that are not linear.

use bayeslm::data::Table;
use bayeslm::{Fit, Likelihood, Regression};

use crate::support::*;

/// Sixteen orthogonal rows of ±1, whose least squares are a = 2 and b = 1.5, with RSS 16.
fn orthogonal() -> Table {
    let sign = |i: f64, bit: u32| if (i as u32 >> bit) & 1 == 0 { 1.0 } else { -1.0 };
    table(&[
        ("y", &column(16, |i| 2.0 * sign(i, 0) + 1.5 * sign(i, 1) + sign(i, 2))),
        ("a", &column(16, |i| sign(i, 0))),
        ("b", &column(16, |i| sign(i, 1))),
    ])
}

fn fitted(model: impl Fn(Regression) -> Regression) -> Fit {
    model(regression("y ~ a + b")).fit(&orthogonal()).unwrap()
}

/// a ~ N(2, 1/16) and b ~ N(1.5, 1/16), independently.
fn two_normals() -> Fit {
    fitted(|model| model.likelihood(Likelihood::known_sd(1.0).unwrap()))
}

#[test]
fn a_product_and_an_exponential_of_normals_have_their_moments() {
    let fit = two_normals();
    let product = fit.hypothesis("a * b").unwrap();
    close(product.mean(), 3.0, 2e-3);
    close(product.sd(), ((4.0 + 2.25) / 16.0 + 1.0 / 256.0_f64).sqrt(), 1e-2);

    let growth = fit.hypothesis("exp(a) - 1").unwrap();
    close(growth.mean(), (2.0 + 1.0 / 32.0_f64).exp() - 1.0, 2e-3);
    let ends = [-1.0, 1.0].map(|side: f64| (2.0 + side * 1.959_963_985 / 4.0).exp() - 1.0);
    all_close(&ends_of(&growth), &ends, 5e-3);
}

/// b is six sds from 0, so a/b ≤ r is a − rb ≤ 0. The ends solve (2 − 1.5r)² = 1.96²(1 + r²)/16.
#[test]
fn a_ratio_has_fiellers_interval_and_no_moments() {
    let ratio = two_normals().hypothesis("a / b").unwrap();
    let k = 1.959_963_985_f64.powi(2) / 16.0;
    let root = (9.0 - (2.25 - k) * (4.0 - k)).sqrt();
    all_close(&ends_of(&ratio), &[(3.0 - root) / (2.25 - k), (3.0 + root) / (2.25 - k)], 5e-3);
    close(ratio.median(), 2.0 / 1.5, 2e-3);
    assert!(ratio.sd().is_infinite());

    let line = two_normals().contrasts(&["a / b"]).unwrap();
    assert!(line.estimates(0.95).unwrap()[0].to_string().starts_with("a / b: median 1.33"));
    let table = line.summary(0.95).unwrap().to_string();
    assert!(table.contains("There is no sd for a / b") && !table.contains("mean"), "{table}");
}

/// With σ unknown the coefficients are t(13), which has moments below the 13th, and no E exp.
#[test]
fn a_moment_is_given_only_where_it_exists() {
    let fit = fitted(|model| model);
    let moments = |text| {
        let marginal = fit.hypothesis(text).unwrap();
        [marginal.mean().is_finite(), marginal.sd().is_finite()]
    };
    assert_eq!(moments("a * b"), [true, true]);
    assert_eq!(moments("a^6"), [true, true]);
    assert_eq!(moments("a^8"), [true, false]);
    assert_eq!(moments("a^14"), [false, false]);
    assert_eq!(moments("exp(a)"), [false, false]);
    assert_eq!(moments("sin(a / b)"), [true, true]);
}

#[test]
fn a_function_with_no_value_is_refused() {
    let found = message(two_normals().hypothesis("log(intercept)"));
    assert!(found.contains("no finite value"), "{found}");
}

/// The turning point of a parabola is at 0.5, with few rows, most of them to one side of it.
#[test]
#[ignore = "150 fits, each with 131,072 draws"]
fn turning_points_cover() {
    let x = column(30, |i| (i / 29.0).powi(2) * 3.0 - 0.5);
    let coverage = share(150, |rng| {
        let y: Vec<f64> = x.iter().map(|x| (x - 0.5).powi(2) + 0.6 * normal(rng)).collect();
        let fit = regression("y ~ x + I(x^2)").fit(&table(&[("y", &y), ("x", &x)])).unwrap();
        holds(&fit.hypothesis("-x / (2 * I(x^2))").unwrap(), 0.5, 0.9)
    });
    assert!((0.84..0.96).contains(&coverage), "{coverage}");
}
