//! Under sandwich errors every contrast, effect and prediction has degrees of freedom of its own.

use bayeslm::data::Table;
use bayeslm::ndarray::{Array1, Array2, Axis};
use bayeslm::noise::{Rows, Sandwich};
use bayeslm::{Errors, Fit, Fitted, Likelihood};

use crate::support::*;

/// The rows of `tests/oracles/contrasts.R`.
fn panel() -> Table {
    let x = |i: f64| ((i * i).sin() + (i % 7.0).cos()).exp();
    let z = |i: f64| i.cos() * (1.0 + i % 3.0);
    let firm = |i: f64| i * i % 43.0;
    let y = |i: f64| {
        x(i) + firm(i).powi(2).sin()
            + (i % 9.0).powi(2).cos()
            + (1.0 + z(i).abs()) * i.powi(3).sin()
    };
    table(&[
        ("y", &column(240, y)),
        ("x", &column(240, x)),
        ("z", &column(240, z)),
        ("treated", &column(240, |i| f64::from(firm(i) < 7.0 && i % 9.0 > 3.0))),
        ("firm", &column(240, firm)),
        ("year", &column(240, |i| i % 9.0)),
        ("team", &column(240, |i| (i / 20.0).floor())),
        ("pair", &column(240, |i| (i / 2.0).floor())),
        ("w", &column(240, |i| 1.0 + i % 4.0)),
    ])
}

fn three_contrasts(fit: &Fit) -> Vec<f64> {
    let texts = ["x - z", "0.3 * x + 2 * z + treated", "treated"];
    texts.iter().flat_map(|text| ends_of(&fit.hypothesis(text).unwrap())).collect()
}

#[test]
fn contrasts_are_club_sandwichs_with_effects_written_out_or_absorbed() {
    for (name, effects, errors, is_weighted) in [
        ("robust", "", Errors::robust(), false),
        ("by_firm", "", by("firm"), false),
        ("by_pair", "", by("pair"), false),
        ("firm_robust", "firm", Errors::robust(), false),
        ("both_robust", "firm + year", Errors::robust(), true),
        ("both_by_firm", "firm + year", by("firm"), false),
        ("both_by_year", "firm + year", by("year"), true),
        ("three_by_pair", "firm + year + team", by("pair"), false),
    ] {
        let expected = fixture_line(include_str!("../fixtures/contrasts.txt"), name);
        let factors: String =
            effects.split(" + ").map(|name| format!(" + factor({name})")).collect();
        let endings = if effects.is_empty() {
            vec![String::new()]
        } else {
            vec![factors, format!(" | {effects}")]
        };
        for ending in endings {
            let model = regression(&format!("y ~ x + z + treated{ending}")).errors(errors.clone());
            let model = if is_weighted { model.precision_weights("w") } else { model };
            let fit = model.fit(&panel()).unwrap();
            println!("{name}{ending}");
            all_close(&three_contrasts(&fit), &expected, 1e-7);
            #[cfg(feature = "serde")]
            for copy in crate::saved_state::reloaded(&fit) {
                all_close(&three_contrasts(&copy), &expected, 1e-7);
            }
        }
    }
}

/// The values are clubSandwich's.
#[test]
fn a_small_group_widens_only_what_depends_on_it() {
    let y = [1.0, 3.0, 2.0, 3.0, 4.0, 3.0, 3.0, 6.0, 5.0, 7.0, 6.0, 6.0];
    let rows = with_letters(table(&[("y", &y)]), "g", "aabbbbbccccc");
    let fit = regression("y ~ g").errors(Errors::robust()).fit(&rows).unwrap();
    assert_eq!(format!("{:.2?}", ends_of(&fit.hypothesis("g[c] - g[b]").unwrap())), "[1.97, 4.03]");

    let y = [column(200, |i| i % 7.0 + 1.5 * (i % 2.0)), vec![1.0, 3.0, 2.0, 5.0]].concat();
    let t = [column(200, |i| i % 2.0), vec![0.0, 0.0, 1.0, 1.0]].concat();
    let rows = with_letters(table(&[("y", &y), ("t", &t)]), "g", &("a".repeat(200) + "bbbb"));
    let fit = regression("y ~ t * g").errors(Errors::robust()).fit(&rows).unwrap();
    assert_eq!(
        format!("{:.2?}", fit.average_effects(&rows, "t", 0.95).unwrap()[0].interval),
        "(0.97, 2.07)"
    );
}

#[test]
fn many_predictions_are_each_what_it_is_alone() {
    for errors in [Errors::robust(), by("pair"), Errors::clustered(["pair", "firm"]).unwrap()] {
        let fit = regression("y ~ x + z + treated")
            .errors(errors)
            .frequency_weights("w")
            .fit(&panel())
            .unwrap();
        let x = fit.design_matrix(&panel()).unwrap();
        let together = fit.predict(&panel()).unwrap();
        for row in (0..240).step_by(17) {
            let alone = fit.contrast(&x.row(row)).unwrap();
            all_close(&ends_of(&together.latent(row).unwrap()), &ends_of(&alone), 1e-9);
        }
    }
}

#[test]
fn least_squares_is_shown_with_the_fits_own_errors() {
    for formula in ["y ~ x + treated", "y ~ x + treated | year"] {
        let model = regression(formula).errors(by("firm"));
        let flat = model.fit(&panel()).unwrap().summary(0.9).unwrap();
        let stacked =
            model.with_mean_sd("x", 0.0, 0.1).unwrap().fit(&panel()).unwrap().summary(0.9).unwrap();
        for (flat, stacked) in flat.coefficients.iter().zip(&stacked.coefficients) {
            let ends: [f64; 2] = stacked.ols.unwrap().interval.into();
            all_close(&ends, &<[f64; 2]>::from(flat.interval), 1e-10);
        }
    }
}

#[test]
fn a_wide_prior_leaves_every_contrast_as_it_was() {
    for errors in [by("year"), Errors::serial(), Errors::clustered(["firm", "year"]).unwrap()] {
        let model = regression("y ~ x + z + treated").errors(errors);
        let flat = three_contrasts(&model.fit(&panel()).unwrap());
        let wide = ["x", "z", "treated"]
            .iter()
            .fold(model, |model, name| model.with_mean_sd(name, 0.0, 1e4).unwrap());
        all_close(&three_contrasts(&wide.fit(&panel()).unwrap()), &flat, 1e-4);
    }
}

/// Bell and McCaffrey's degrees of freedom for units of so many rows, from the dense formula in
/// the space of the columns.
fn exact_degrees_of_freedom(x: &Array2<f64>, unit: usize, contrast: &Array1<f64>) -> f64 {
    let inverse = inverse(&x.t().dot(x));
    let mut shares = Vec::new();
    let mut images = Array2::zeros((0, x.ncols()));
    for rows in x.axis_chunks_iter(Axis(0), unit) {
        let hat = rows.dot(&inverse).dot(&rows.t());
        let weights = rows.dot(&inverse.dot(contrast));
        let mut adjusted = weights.clone();
        let mut term = weights.clone();
        for k in 1..if hat.diag().sum() > 1e-3 { 200 } else { 5 } {
            term = hat.dot(&term) * (1.0 - 0.5 / f64::from(k));
            adjusted += &term;
        }
        shares.push(weights.dot(&weights));
        images.push_row(adjusted.dot(&rows).view()).unwrap();
    }
    let shares = Array1::from(shares);
    let outer = inverse.dot(&images.t().dot(&images));
    let own = (images.dot(&inverse) * &images).sum_axis(Axis(1)).pow2().sum();
    shares.sum().powi(2) / (shares.pow2().sum() + (&outer * &outer.t()).sum() - own)
}

#[test]
fn widths_are_within_a_hundredth_on_both_sides_of_the_limit() {
    for (rows, unit, tolerance) in
        [(100_000, 1, 1e-7), (104_000, 1, 0.005), (104_000, 52, 1e-7), (104_000, 40, 0.005)]
    {
        let Data { mut x, y } = random_data(rows, 4, 1);
        x.column_mut(1).mapv_inplace(|entry| (2.5 * entry).exp());
        x.column_mut(2).assign(&Array1::from(column(rows, |i| f64::from(i < 4.0 * unit as f64))));
        x.column_mut(3).assign(&Array1::from(column(rows, |i| {
            f64::from(i > (rows - 1200 * unit.min(10)) as f64)
        })));
        let keys = table(&[("g", &column(rows, |i| (i / unit as f64).floor()))]);
        let errors = if unit == 1 { Errors::robust() } else { by("g") };
        let fit = Sandwich::fit(
            flat(4),
            Likelihood::unknown_variance(),
            &errors,
            &Rows::new(&x, &y).with_table(&keys),
        )
        .unwrap();
        for weights in [
            [0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0],
            [1.0, 0.0, 0.0, 1.0],
            [0.0, 500.0, 0.05, 1.0],
        ] {
            let contrast = Array1::from(weights.to_vec());
            let expected = bayeslm::Marginal::student_t(
                0.0,
                1.0,
                exact_degrees_of_freedom(&x, unit, &contrast),
            )
            .unwrap();
            // The ratio of two widths depends on the degrees of freedom alone.
            let shape = |law: &bayeslm::Marginal<f64>| {
                (ends_of(law)[1] - law.median()) / (law.quantile(0.6).unwrap() - law.median())
            };
            close(shape(&fit.contrast(&contrast).unwrap()), shape(&expected), tolerance);
        }
    }
}

#[cfg(feature = "serde")]
#[test]
fn a_fit_of_low_rank_or_at_an_extreme_scale_is_saved_whole() {
    for (formula, errors) in [
        ("y ~ I(x + 1e12) + z + I(year == 3)", by("year")),
        ("I(1e200 * y) ~ I(x / 1e100) + factor(team) + I(year == 3)", by("year")),
        ("y ~ x + factor(team)", Errors::serial()),
        ("y ~ x + z | firm", Errors::serial()),
        ("y ~ x + z", Errors::clustered(["team", "year"]).unwrap()),
        (
            "y ~ x + factor(team)",
            Errors::clustered(["firm", "year"]).unwrap().with_stata_correction(),
        ),
    ] {
        let fit = regression(formula).errors(errors).fit(&panel()).unwrap();
        let ends =
            |fit: &Fit| fit.coefficients().unwrap().iter().flat_map(ends_of).collect::<Vec<_>>();
        assert!(ends(&fit)[2].is_finite(), "{formula}");
        for copy in crate::saved_state::reloaded(&fit) {
            all_close(&ends(&copy), &ends(&fit), 1e-9);
        }
    }
}

fn in_time(times: &[f64]) -> bayeslm::Result<[f64; 2]> {
    let rows = table(&[
        ("t", times),
        ("x", &column(times.len(), |i| (i / 3.0).cos())),
        ("y", &column(times.len(), |i| (i / 2.0).sin())),
    ]);
    let fit = regression("y ~ x").errors(Errors::newey_west(8)).time("t").fit(&rows)?;
    Ok(ends_of(&fit.coefficient(1)?))
}

#[test]
fn months_quarters_and_weekdays_are_regular_and_a_stray_time_is_an_error() {
    let expected = in_time(&column(200, |i| i)).unwrap();
    let month = |k: f64| {
        let starts =
            [0.0, 31.0, 59.0, 90.0, 120.0, 151.0, 181.0, 212.0, 243.0, 273.0, 304.0, 334.0];
        (k / 12.0).floor() * 365.0 + starts[k as usize % 12]
    };
    let weekday = |i: f64| 19723.0 + i + 2.0 * (i / 5.0).floor();
    for times in [
        column(200, month),
        column(200, |i| month(3.0 * i)),
        column(200, weekday),
        column(200, |i| 1990.0 + i / 12.0),
    ] {
        all_close(&in_time(&times).unwrap(), &expected, 1e-12);
    }
    let skipping = |i: f64| if i < 90.0 { i } else { i + 5.0 };
    all_close(
        &in_time(&column(200, |i| month(skipping(i)))).unwrap(),
        &in_time(&column(200, skipping)).unwrap(),
        1e-12,
    );
    for stray in [99.04, 99.5] {
        let found = message(in_time(&column(200, |i| if i == 100.0 { stray } else { i })));
        assert!(
            found.contains(&format!("the step from 99 to {stray} is no whole number")),
            "{found}"
        );
    }
    assert!(in_time(&column(200, |i| if i < 10.0 { i } else { 50.0 * i })).is_err());
}
