//! Joint tests. The fixture is from `tests/oracles/margins.R`.

use bayeslm::data::Table;
use bayeslm::margins::JointTest;
use bayeslm::ndarray::{Array1, Array2, Axis};
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fit, Fitted, Regression};

use crate::margins::{FORMULA, FROM_R, unbalanced};
use crate::support::*;

#[track_caller]
fn equals_r(test: JointTest, name: &str) {
    let (tested, left) = test.degrees_of_freedom;
    let found = [test.statistic, tested, left, test.tail_probability];
    all_close(&found, &fixture_line(FROM_R, name), 1e-7);
}

fn test_of(model: Regression, term: &str) -> JointTest {
    model.fit(&unbalanced()).unwrap().term(term).unwrap().joint().unwrap()
}

#[test]
fn a_terms_test_is_anovas() {
    equals_r(test_of(regression(FORMULA), "g:h"), "anova_g:h");
    equals_r(test_of(regression(FORMULA), "h : g"), "anova_g:h");
    equals_r(test_of(regression("y ~ g + poly(x, 3)"), "poly(x, 3)"), "anova_poly");
    equals_r(test_of(regression("y ~ x + g | firm"), "g"), "anova_absorbed");
    let found = message(regression(FORMULA).fit(&unbalanced()).unwrap().term("g:x"));
    assert!(found.contains("g:h"), "{found}");
}

#[test]
fn pairs_that_follow_from_others_count_for_nothing() {
    let rows = unbalanced();
    let fit = regression(FORMULA).fit(&rows).unwrap();
    let test = fit.margins(&rows).balanced().means("g").unwrap().pairs().unwrap().joint().unwrap();
    assert_eq!(test.degrees_of_freedom, (2.0, 139.0));
    close(test.tail_probability, fixture_line(FROM_R, "balanced_joint")[0], 1e-7);
    let found = message(fit.contrasts(&["x = 1", "x = 2"]).unwrap().joint());
    assert!(found.contains("cannot all be 0"), "{found}");
}

#[test]
fn under_sandwich_errors_it_is_clubsandwichs() {
    let plain = || regression("y ~ g + z + x");
    for (model, name) in [
        (plain().errors(Errors::robust()), "wald_robust"),
        (plain().errors(by("firm")), "wald_by_firm"),
        (plain().errors(by("firm")).precision_weights("w"), "wald_weighted"),
        (regression("y ~ g + z + x | firm").errors(Errors::robust()), "wald_absorbed_robust"),
        (regression("y ~ g + z + x | firm + year").errors(by("firm")), "wald_absorbed"),
    ] {
        let fit = model.fit(&unbalanced()).unwrap();
        equals_r(fit.contrasts(&["g[b]", "g[c]", "z"]).unwrap().joint().unwrap(), name);
    }
}

/// The degrees of freedom come from every pair of up to 2,048 units, and from a sample of more.
#[test]
fn many_units_have_clubsandwichs_test_too() {
    for (rows, tolerance) in [(2000, 1e-7), (3000, 1e-3)] {
        let x = column(rows, |i| (2.0 * (i * i).sin()).exp());
        let z = column(rows, |i| f64::from(i % 50.0 == 0.0));
        let y = column(rows, |i| i.powi(3).sin() * (2.0 + i.cos()));
        let rows_of = table(&[("y", &y), ("x", &x), ("z", &z)]);
        let fit = regression("y ~ x + z").errors(Errors::robust()).fit(&rows_of).unwrap();
        let test = fit.contrasts(&["x", "z"]).unwrap().joint().unwrap();
        let expected = fixture_line(FROM_R, &format!("wald_of_{rows}"));
        close(test.degrees_of_freedom.1, expected[2], tolerance);
        close(test.tail_probability, expected[3], tolerance / 100.0);
    }
}

/// The share of draws that are further than 0 is from their mean, in the metric of their covariance.
fn share_beyond_zero(fit: &Fit, names: &[&str]) -> f64 {
    const DRAWS: usize = 20_000;
    let table = fit.draws(DRAWS).unwrap();
    let columns: Vec<&[f64]> = names.iter().map(|name| table.numbers(name).unwrap()).collect();
    let draws = Array2::from_shape_fn((DRAWS, names.len()), |(i, j)| columns[j][i]);
    let mean = draws.mean_axis(Axis(0)).unwrap();
    let precision = inverse(&sample_covariance(&draws));
    let distance = |deviation: Array1<f64>| deviation.dot(&precision.dot(&deviation));
    let of_zero = distance(mean.clone());
    let beyond = draws.rows().into_iter().filter(|draw| distance(draw - &mean) > of_zero);
    beyond.count() as f64 / DRAWS as f64
}

#[test]
fn any_posterior_has_the_mass_beyond_the_contour_through_zero() {
    let plain = || regression("y ~ g + z + x");
    let names = ["g[b]", "g[c]", "z"];
    for (case, model) in [
        plain().weakly_informative(),
        plain().with_mean_sd("z", 0.0, 0.02).unwrap(),
        plain().likelihood(bayeslm::Likelihood::known_sd(0.6).unwrap()),
        plain().g_prior(),
        plain().ridge(),
        plain().errors(Errors::student_t()),
        regression("y ~ g + z + s(x) + (1 | year)"),
    ]
    .into_iter()
    .enumerate()
    {
        let fit = model.fit(&unbalanced()).unwrap();
        let found = fit.contrasts(&names).unwrap().joint().unwrap().tail_probability;
        let expected = share_beyond_zero(&fit, &names);
        let error = (expected / 20_000.0).sqrt();
        assert!((found - expected).abs() < 5.0 * error, "{case}: {found}, not {expected}");
    }
}

/// Two coefficients among those of a factor with so many levels.
fn wide_rows(levels: f64) -> Table {
    let y = column(600, |i| i.powi(3).sin() + 0.08 * (i * i).sin());
    let x = column(600, |i| (i * i).sin());
    table(&[
        ("y", &y),
        ("x", &x),
        ("z", &column(600, f64::cos)),
        ("g", &column(600, |i| i % levels)),
    ])
}

#[test]
fn a_vague_prior_has_the_flat_test_at_any_width() {
    for levels in [5.0, 300.0] {
        let tail = |model: Regression| {
            let both = model.fit(&wide_rows(levels)).unwrap().contrasts(&["x", "z"]).unwrap();
            both.joint().unwrap().tail_probability
        };
        for formula in ["y ~ x + z + factor(g)", "y ~ x + z | g"] {
            let vague = regression(formula).with_mean_sd("x", 0.0, 1e4).unwrap();
            close(tail(vague), tail(regression(formula)), 1e-6);
        }
    }
}

/// For one coefficient the contour is two points, and its own distribution has the mass beyond them.
#[test]
fn a_ridge_has_its_marginals_tails_at_any_width() {
    for (rows, levels) in [(600, 5.0), (12, 10.0)] {
        let all = wide_rows(levels);
        let first = |name| (name, &all.numbers(name).unwrap()[..rows]);
        let rows = table(&["y", "x", "z", "g"].map(first));
        let fit = regression("y ~ x + z + factor(g)").ridge().fit(&rows).unwrap();
        let slope = fit.coefficient_named("x").unwrap();
        let distance = slope.mean().abs();
        let beyond =
            slope.cdf(slope.mean() - distance) + slope.probability_above(slope.mean() + distance);
        close(fit.term("x").unwrap().joint().unwrap().tail_probability, beyond, 1e-5);
    }
}

/// A panel with three skewed regressors that do nothing. The errors follow the first one's size, and
/// share a part in each firm and in each year.
fn panel(firms: usize, years: usize, of_years: f64, rng: &mut Rng) -> Table {
    let rows = firms * years;
    let mut shared = || {
        let by_firm = normals(rng, firms);
        let by_year = normals(rng, years);
        let own = normals(rng, rows);
        column(rows, |i| {
            let i = i as usize;
            0.7 * by_firm[i / years] + of_years * by_year[i % years] + 0.7 * own[i]
        })
    };
    let a: Vec<f64> = shared().iter().map(|value| (0.5 * value).exp()).collect();
    let b = shared();
    let c = shared();
    let y: Vec<f64> = shared().iter().zip(&a).map(|(error, a)| error * a.sqrt()).collect();
    let firm = column(rows, |i| (i / years as f64).floor());
    let year = column(rows, |i| i % years as f64);
    table(&[("y", &y), ("a", &a), ("b", &b), ("c", &c), ("firm", &firm), ("year", &year)])
}

/// One series, whose regressors and errors are each AR(1) at 0.5.
fn series(rows: usize, rng: &mut Rng) -> Table {
    let mut persistent = || {
        let mut value = rng.random::<f64>() - 0.5;
        let step = |_| {
            value = 0.5 * value + normal(rng);
            value
        };
        (0..rows).map(step).collect::<Vec<f64>>()
    };
    table(&[("y", &persistent()), ("a", &persistent()), ("b", &persistent()), ("c", &persistent())])
}

#[test]
#[ignore = "2,000 fits"]
fn joint_regions_cover() {
    let coverage = |errors: Errors, rows: &(dyn Fn(&mut Rng) -> Table + Sync)| {
        let model = regression("y ~ a + b + c").errors(errors);
        share(400, |rng| {
            let fit = model.fit(&rows(rng)).unwrap();
            fit.contrasts(&["a", "b", "c"]).unwrap().joint().unwrap().tail_probability > 0.05
        })
    };
    let two_ways = Errors::clustered(["firm", "year"]).unwrap();
    let found = [
        coverage(by("firm"), &|rng| panel(12, 6, 0.0, rng)),
        coverage(by("firm"), &|rng| panel(60, 4, 0.0, rng)),
        coverage(Errors::robust(), &|rng| panel(40, 1, 0.0, rng)),
        coverage(two_ways, &|rng| panel(25, 20, 0.7, rng)),
        coverage(Errors::serial(), &|rng| series(200, rng)),
    ];
    assert!(found.iter().all(|share| (0.92..0.995).contains(share)), "{found:?}");
}
