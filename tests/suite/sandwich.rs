//! Sandwich posteriors.

use bayeslm::data::{Column, Table};
use bayeslm::ndarray::{Array1, Array2, array, aview1};
use bayeslm::noise::{Rows, Sandwich};
use bayeslm::{Errors, Fit, Fitted, Likelihood, Prior, Weights};

use crate::support::*;

/// The rows of `tests/oracles/sandwich.R`, in this order.
fn panel(order: impl Iterator<Item = usize> + Clone) -> Table {
    let column =
        |value: &dyn Fn(f64) -> f64| order.clone().map(|i| value(i as f64)).collect::<Vec<_>>();
    let x = |i: f64| (i * i).sin() + (i % 7.0).cos();
    let y = |i: f64| {
        x(i) + (i * i % 23.0).powi(2).sin()
            + (i % 9.0).powi(2).cos()
            + (1.0 + x(i).abs()) * i.powi(3).sin()
    };
    table(&[
        ("y", &column(&y)),
        ("x", &column(&x)),
        ("z", &column(&|i| i.cos() * (1.0 + i % 3.0))),
        ("firm", &column(&|i| i * i % 23.0)),
        ("year", &column(&|i| i % 9.0)),
        ("w", &column(&|i| 1.0 + i % 4.0)),
        ("pair", &column(&|i| (i / 2.0).floor())),
        ("i", &column(&|i| 2000.0 + i / 4.0)),
        ("time", &column(&|i| i + (i / 10.0).floor().powi(2))),
    ])
}

fn ends(fit: &dyn Fitted, count: usize) -> Vec<f64> {
    fit.coefficients().unwrap()[..count]
        .iter()
        .flat_map(|each| <[f64; 2]>::from(each.interval(0.95).unwrap()))
        .collect()
}

#[test]
fn intervals_are_club_sandwichs_and_sandwichs_in_any_order_of_the_rows() {
    let line = |errors| regression("y ~ x + z").errors(errors);
    let cases = [
        ("robust", line(Errors::robust())),
        ("clustered", line(by("firm"))),
        ("pairs", regression("y ~ x + z + factor(year)").errors(by("pair"))),
        ("within", regression("y ~ 0 + x + z + I(x * z) + factor(firm)").errors(by("firm"))),
        ("hc1", line(Errors::robust().with_stata_correction())),
        ("cr1", line(by("firm").with_stata_correction())),
        ("two_way", line(Errors::clustered(["firm", "pair"]).unwrap().with_stata_correction())),
        ("indefinite", line(Errors::clustered(["firm", "year"]).unwrap().with_stata_correction())),
        ("largest", line(Errors::clustered(["firm", "year"]).unwrap())),
        ("newey_west", line(Errors::newey_west(3).with_time("i"))),
        ("driscoll_kraay", line(Errors::newey_west(2).with_time("year").in_panel())),
        ("weighted_robust", line(Errors::robust()).precision_weights("w")),
        ("weighted_clustered", line(by("firm")).precision_weights("w")),
        ("weighted_cr1", line(by("firm").with_stata_correction()).precision_weights("w")),
        ("serial", line(Errors::serial().with_time("i"))),
        ("gaps", line(Errors::newey_west(3).with_time("time"))),
    ];
    let lines = include_str!("../fixtures/sandwich.txt").lines().skip(1);
    assert_eq!(lines.clone().count(), cases.len());
    for ((name, regression), line) in cases.iter().zip(lines) {
        let expected: Array1<f64> = line
            .strip_prefix(name)
            .unwrap()
            .split_whitespace()
            .map(|end| end.parse().unwrap())
            .collect();
        for rows in [panel(0..90), panel((0..90).map(|i| i * 37 % 90))] {
            let found = Array1::from(ends(&regression.fit(&rows).unwrap(), 3));
            assert!(found.relative_eq(&expected, 0.0, 1e-8), "{name}: {found} against {expected}");
        }
    }
}

fn eight_rows() -> Table {
    table(&[
        ("x", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]),
        ("y", &[1.0, 3.0, 2.0, 5.0, 4.0, 8.0, 6.0, 11.0]),
        ("g", &[1.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0]),
    ])
}

fn on_eight(formula: &str, errors: Errors) -> Fit {
    regression(formula).errors(errors).fit(&eight_rows()).unwrap()
}

/// The values are clubSandwich's and sandwich's.
#[test]
fn eight_rows_have_their_known_scales() {
    for (errors, scale, freedom) in [
        (Errors::robust(), "0.25971219", "3.4014095"),
        (by("g"), "0.23152597", "1.9059968"),
        (Errors::newey_west(2), "0.14307519", "6.0"),
    ] {
        let fit = on_eight("y ~ x", errors);
        rounds_to(fit.sandwich().unwrap().standard_errors()[1], scale);
        rounds_to(fit.sandwich().unwrap().degrees_of_freedom()[1], freedom);
    }
    all_close(
        &ends(&on_eight("y ~ x + I(x == 8)", Errors::robust()), 2)[2..],
        &[0.17317542, 1.75539601],
        3e-8,
    );
}

#[test]
fn what_rests_on_one_unit_is_infinite_until_it_has_a_prior() {
    for (term, errors) in [
        ("I(x == 8)", Errors::robust()),
        ("I(x == 8)", Errors::robust().with_stata_correction()),
        ("I(x == 8)", Errors::serial()),
        ("I(g == 2)", by("g")),
        ("I(g == 2)", by("g").with_stata_correction()),
        ("I(g == 2)", Errors::clustered(["x", "g"]).unwrap()),
        ("I(g == 2)", Errors::newey_west(1).with_time("g").in_panel()),
    ] {
        let formula = format!("y ~ x + {term}");
        let fit = on_eight(&formula, errors.clone());
        let found = ends(&fit, 3);
        assert!(
            found[..4].iter().all(|end| end.is_finite())
                && found[4..] == [f64::NEG_INFINITY, f64::INFINITY],
            "{errors}"
        );
        assert!(
            !fit.summary(0.95).unwrap().to_string().contains("NaN")
                && !fit.covariance().unwrap().iter().any(|entry| entry.is_nan())
        );
        let stated = regression(&formula)
            .errors(errors)
            .with_mean_sd(&format!("{term}[true]"), 1.0, 2.0)
            .unwrap();
        // The rows say nothing about it, so it keeps its prior: 1 ± 1.959964·2.
        all_close(
            &ends(&stated.fit(&eight_rows()).unwrap(), 3),
            &[found[0], found[1], found[2], found[3], -2.919928, 4.919928],
            1e-6,
        );
    }
}

#[test]
fn what_cannot_be_estimated_is_refused() {
    let grid = table(&[
        ("y", &[1.0, -1.0, 0.0, -1.0, 0.0, 1.0, 0.0, 1.0, -1.0]),
        ("a", &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 3.0, 3.0, 3.0]),
        ("b", &[1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0, 2.0, 3.0]),
        ("one", &[1.0; 9]),
    ]);
    for (errors, reason) in [
        (Errors::clustered(["a", "b"]).unwrap(), "variance is 0 or negative"),
        (by("one"), "at least two"),
        (by("c"), "no column \"c\""),
        (Errors::serial().with_time("a"), "row 1, column \"a\": the time 1 is repeated"),
        (Errors::serial().with_time("a").in_panel(), "at least 4 periods"),
        (Errors::newey_west(usize::MAX), "take fewer"),
        (Errors::robust().with_time("a"), "goes with serial"),
        (Errors::serial().with_stata_correction(), "goes with robust"),
    ] {
        assert!(
            message(regression("y ~ 1").errors(errors).fit(&grid)).contains(reason),
            "{reason}"
        );
    }
    assert!(
        message(regression("y ~ a").horseshoe().errors(Errors::robust()).fit(&grid))
            .contains("no likelihood")
    );
    let fit = on_eight("y ~ x", by("g"));
    assert!(
        fit.log_evidence().is_err()
            && fit.update(&eight_rows()).is_err()
            && fit.leave_one_out(&eight_rows()).is_err()
    );
}

#[test]
fn frequency_weights_are_repeated_rows_and_units_do_not_matter() {
    let rows = panel(0..90);
    let repeated = panel((0..90).flat_map(|i| std::iter::repeat_n(i, 1 + i % 4)));
    for errors in [
        Errors::robust(),
        Errors::robust().with_stata_correction(),
        by("firm"),
        Errors::clustered(["firm", "year"]).unwrap(),
        Errors::serial().with_time("i").in_panel(),
    ] {
        let line = regression("y ~ x + z").errors(errors.clone());
        let expected = ends(&line.fit(&repeated).unwrap(), 3);
        all_close(&ends(&line.frequency_weights("w").fit(&rows).unwrap(), 3), &expected, 1e-9);
        let moved = regression("I(1e100 * (y + 1000)) ~ I(x + 1e6) + I(z / 1e50)")
            .errors(errors)
            .fit(&repeated)
            .unwrap();
        all_close(
            &ends(&moved, 3)[2..],
            &[1e100 * expected[2], 1e100 * expected[3], 1e150 * expected[4], 1e150 * expected[5]],
            1e-7,
        );
    }
}

#[test]
fn a_prior_multiplies_the_student_t() {
    let flat_slope = on_eight("y ~ x", by("g")).coefficient(1).unwrap();
    let fit = regression("y ~ x")
        .errors(by("g"))
        .with_mean_sd("x", 0.2, 0.3)
        .unwrap()
        .fit(&eight_rows())
        .unwrap();
    // The product of the two densities, summed on a fine grid.
    let grid = Array1::linspace(-3.0, 4.0, 70_001);
    let density =
        grid.mapv(|b: f64| (flat_slope.ln_pdf(b) - 0.5 * ((b - 0.2) / 0.3).powi(2)).exp());
    let mean = density.dot(&grid) / density.sum();
    let slope = fit.coefficient(1).unwrap();
    close(slope.mean(), mean, 1e-7);
    close(slope.variance(), density.dot(&(&grid - mean).pow2()) / density.sum(), 1e-7);
    close(slope.cdf(0.50005), density.iter().take(35_001).sum::<f64>() / density.sum(), 1e-6);

    let fit = regression("y ~ x + z")
        .errors(Errors::serial())
        .weakly_informative()
        .with_mean_sd("x", 0.0, 0.2)
        .unwrap()
        .fit(&panel(0..90))
        .unwrap();
    let draws = fit.draw(&mut rng(1), 40_000).unwrap().coefficients;
    same_covariance(&sample_covariance(&draws), &fit.covariance().unwrap(), 0.04);
    close(draws.column(1).mean().unwrap(), fit.mean().unwrap()[1], 0.01);
}

#[test]
fn arrays_give_the_same_and_a_cluster_may_be_large() {
    let rows = panel(0..90);
    let weights: Array1<f64> = (0..90).map(|i| f64::from(i % 5)).collect();
    let rows = rows.with_numbers("v", weights.to_vec()).unwrap();
    let fit = regression("y ~ x + z").errors(by("firm")).precision_weights("v").fit(&rows).unwrap();
    let x = fit.design_matrix(&rows).unwrap();
    let y = aview1(rows.numbers("y").unwrap());
    let noise = Likelihood::unknown_variance();
    let arrays =
        Rows::new(&x, &y).with_weights(Weights::Precision(weights.view())).with_table(&rows);
    all_close(
        &ends(&Sandwich::fit(flat(3), noise, &by("firm"), &arrays).unwrap(), 3),
        &ends(&fit, 3),
        1e-11,
    );

    // With equal clusters and only a level, CR2 is the t-test on the clusters' means: 0, 1 and 5.
    let x = Array2::ones((300_000, 1));
    let y = Array1::from_shape_fn(300_000, |i| [0.0, 1.0, 5.0][i % 3] + (i % 2) as f64 - 0.5);
    let keys = Table::new()
        .with_column("g", Column::Numbers((0..300_000).map(|i| f64::from(i % 3)).collect()))
        .unwrap();
    let level = Sandwich::fit(
        Prior::flat(1).unwrap(),
        noise,
        &by("g"),
        &Rows::new(&x, &y).with_table(&keys),
    )
    .unwrap();
    all_close(
        &[level.standard_errors()[0], level.degrees_of_freedom()[0]],
        &array![(7.0f64 / 3.0).sqrt(), 2.0],
        1e-9,
    );
}

#[test]
fn a_new_observation_is_covered_on_average() {
    let line = regression("y ~ x").errors(Errors::robust());
    let covered = share(4000, |rng| {
        let x = normals(rng, 20).to_vec();
        let y = normals(rng, 21).to_vec();
        let at = line
            .fit(&table(&[("x", &x), ("y", &y[1..])]))
            .unwrap()
            .predict(&table(&[("x", &[2.0])]))
            .unwrap();
        holds(&at.observation(0).unwrap(), y[0], 0.95)
    });
    assert!((0.935..0.965).contains(&covered), "{covered}");
}

#[cfg(feature = "serde")]
#[test]
fn a_sandwich_is_saved() {
    let within =
        regression("y ~ x + I(firm == 3)").errors(by("firm")).with_mean_sd("x", 0.0, 1.0).unwrap();
    let fit = within.fit(&panel(0..90)).unwrap();
    crate::saved_state::keeps_its_answers("sandwich", fit.sandwich().unwrap(), 1e-7);
    crate::saved_state::keeps_its_answers("fit_clustered", &fit, 1e-7);
}
