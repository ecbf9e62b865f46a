//! Absorbed effects, against the same models with indicator columns.

use std::ops::ControlFlow;

use bayeslm::data::Table;
use bayeslm::multilevel::Absorbed;
use bayeslm::ndarray::{Array1, Array2, Axis};
use bayeslm::noise::Rows;
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fitted, Likelihood, Stage};

use crate::support::*;

fn panel() -> Table {
    let column = |value: fn(f64) -> f64| (0..120).map(|i| value(f64::from(i))).collect::<Vec<_>>();
    table(&[
        ("y", &column(|i| (i * i).sin() + i.powi(3).cos() + (i % 5.0) + (i * i % 29.0).sin())),
        ("x", &column(|i| (i * i).sin() + i / 50.0)),
        ("z", &column(f64::cos)),
        ("firm", &column(|i| if i == 7.0 { 99.0 } else { i * i % 29.0 })),
        ("year", &column(|i| i % 5.0)),
        ("team", &column(|i| i % 7.0)),
        ("w", &column(|i| 1.0 + i % 3.0)),
    ])
}

#[test]
fn answers_are_those_with_indicators() {
    for (errors, unit) in [
        (Errors::normal(), "firm"),
        (Errors::robust(), "firm"),
        (by("firm"), "firm"),
        (by("team"), "firm"),
        // One firm has one row. As an indicator it counts among the intersections.
        (Errors::clustered(["firm", "team"]).unwrap(), "team"),
        (Errors::serial(), "firm"),
    ] {
        let ends = |formula: &str, first: usize| {
            let fit = regression(formula)
                .errors(errors.clone())
                .precision_weights("w")
                .with_mean_sd("z", 0.5, 0.2)
                .unwrap()
                .fit(&panel())
                .unwrap();
            let summary = fit.summary(0.95).unwrap();
            let lines = summary.coefficients[first..first + 2].iter().chain([&summary.noise_sd]);
            lines
                .flat_map(|line| [line.interval.0, line.interval.1, summary.rows])
                .collect::<Vec<_>>()
        };
        println!("{errors}");
        all_close(
            &ends(&format!("y ~ x + z | {unit} + year"), 0),
            &ends(&format!("y ~ x + z + factor({unit}) + factor(year)"), 1),
            1e-6,
        );
    }
    let fit = regression("y ~ x + factor(team) | firm").fit(&panel()).unwrap();
    assert_eq!(fit.coefficient_names()[..2], ["x", "team[1]"]);
    #[cfg(feature = "serde")]
    crate::saved_state::comes_back("fit_absorbed", regression("y ~ x | firm").fit(&panel()));
}

/// By elimination with pivoting.
fn rank(mut matrix: Array2<f64>) -> usize {
    let eliminate = |&j: &usize| {
        let best = (0..matrix.nrows())
            .max_by(|&a, &b| matrix[[a, j]].abs().total_cmp(&matrix[[b, j]].abs()))
            .unwrap();
        let is_independent = matrix[[best, j]].abs() > 1e-8;
        if is_independent {
            matrix = &matrix
                - &matrix.column(j).insert_axis(Axis(1)) * (&matrix.row(best) / matrix[[best, j]]);
        }
        is_independent
    };
    (0..120).filter(eliminate).count()
}

#[test]
fn many_columns_in_any_units_are_swept_in_rows_of_any_order() {
    let formula = "y ~ poly(x, 10) + I(1e150 * z) + I(1e-150 * z^2) + I(z^3 + 1e6 * sin(firm))";
    let in_order = column(120, |i| (i / 4.0).floor());
    let rows = panel().with_numbers("sorted", in_order).unwrap();
    for unit in ["firm", "sorted"] {
        let formula = formula.replace("firm", unit);
        let slopes = |effects: String, first: usize| {
            let model = regression(&format!("{formula} {effects}")).precision_weights("w");
            model.fit(&rows).unwrap().mean().unwrap().to_vec()[first..first + 13].to_vec()
        };
        let absorbed = slopes(format!("| {unit} + year + team"), 0);
        let with_indicators = slopes(format!("+ factor({unit}) + factor(year) + factor(team)"), 1);
        for (found, expected) in absorbed.into_iter().zip(with_indicators) {
            close(found, expected, 1e-6);
        }
    }
}

#[test]
fn the_degrees_of_freedom_are_right_however_the_panel_is_connected() {
    for seed in 0..200 {
        let mut rng = rng(seed);
        let count = 1 + seed as usize % 4;
        let cells = rng.random_range(3..40);
        let levels = [(); 4].map(|()| rng.random_range(1..30));
        // Each cell is there twice, so that something is left to the noise.
        let codes = Array2::from_shape_fn((cells, count), |(_, k)| rng.random_range(0..levels[k]));
        let names = &["a", "b", "c", "d"][..count];
        let keys = names.iter().zip(codes.columns()).fold(Table::new(), |table, (name, codes)| {
            table.with_numbers(*name, codes.mapv(f64::from).to_vec().repeat(2)).unwrap()
        });
        let x = normals(&mut rng, 2 * cells).insert_axis(Axis(1));
        let y: Array1<f64> = normals(&mut rng, 2 * cells);
        let fit = Absorbed::fit(
            flat(1),
            Likelihood::unknown_variance(),
            &Errors::normal(),
            &Rows::new(&x, &y).with_table(&keys),
            names,
        )
        .unwrap();
        let indicators = Array2::from_shape_fn((cells, 120), |(i, j)| {
            f64::from(j / 30 < count && codes[[i, j / 30]] as usize == j % 30)
        });
        assert_eq!(fit.rank(), rank(indicators), "seed {seed}");
    }
}

/// σ's posterior has as many degrees of freedom as the columns leave.
#[test]
fn the_degrees_of_freedom_are_right_with_slopes() {
    for seed in 0..100 {
        let mut rng = rng(seed);
        let cells = rng.random_range(3..60);
        let limits = [rng.random_range(1..20), rng.random_range(1..20), rng.random_range(2..6)];
        let codes =
            Array2::from_shape_fn((cells, 3), |(_, k)| f64::from(rng.random_range(0..limits[k])));
        let [a, b, t] = [0, 1, 2].map(|k| codes.column(k).to_vec().repeat(2));
        let [x, y] = [(); 2].map(|()| normals(&mut rng, 2 * cells).to_vec());
        let rows = table(&[("a", &a), ("b", &b), ("t", &t), ("x", &x), ("y", &y)]);
        let noise =
            regression("y ~ x | a[t] + b[t] + t").fit(&rows).unwrap().noise_variance().unwrap();
        let columns = Array2::from_shape_fn((cells, 120), |(i, j)| {
            let (factor, power) = [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 0)][j / 20];
            f64::from(codes[[i, factor]] == (j % 20) as f64) * codes[[i, 2]].powi(power)
        });
        let expected = (2 * cells - 1 - rank(columns)) as f64;
        if expected > 4.0 {
            close(4.0 + 2.0 * (noise.mean() / noise.sd()).powi(2), expected, 1e-9);
        }
    }
}

#[test]
fn what_the_effects_absorb_is_named() {
    let fails = |formula| message(regression(formula).fit(&panel()));
    assert!(
        fails("y ~ x + I(1e6 + firm - year) | firm + year")
            .starts_with("I(1000000 + firm - year): the effects absorb it")
    );
    assert!(fails("y ~ x + I(x + year) | firm + year").starts_with("I(x + year)"));
    let fit = regression("y ~ x + I(firm == 4 & year > 2) | firm + year")
        .errors(Errors::clustered(["firm"]).unwrap())
        .fit(&panel())
        .unwrap();
    assert!(
        fit.coefficient(0).unwrap().sd().is_finite()
            && fit.coefficient(1).unwrap().interval(0.5).unwrap().1.is_infinite()
    );
    assert!(message(fit.update(&panel())).contains("needs them all at once"));
}

#[test]
fn a_chain_of_firms_is_swept_exactly_and_can_be_stopped() {
    // Worker k is twice at firm k and twice at firm k + 1, so the effects fit each such pair's mean.
    let x = normals(&mut rng(1), 2000);
    let y = normals(&mut rng(2), 2000);
    let codes = |code: fn(u32) -> u32| (0..2000).map(|i| f64::from(code(i))).collect::<Vec<_>>();
    let rows = table(&[
        ("x", &x.to_vec()),
        ("y", &y.to_vec()),
        ("worker", &codes(|i| i / 4)),
        ("firm", &codes(|i| (i + 2) / 4)),
    ]);
    let gaps =
        |column: &Array1<f64>| Array1::from_shape_fn(1000, |k| column[2 * k] - column[2 * k + 1]);
    let model = regression("y ~ x | worker + firm");
    close(
        model.fit(&rows).unwrap().mean().unwrap()[0],
        gaps(&x).dot(&gaps(&y)) / gaps(&x).pow2().sum(),
        1e-10,
    );
    let stopped = model.on_progress(|progress| match progress.stage {
        Stage::Solving => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    assert_eq!(stopped.fit(&rows).unwrap_err(), bayeslm::Error::Stopped);
}

/// The scales are fixest's.
#[test]
fn statas_correction_counts_neither_nested_effects_nor_singletons() {
    let rows = table(&[
        ("id", &[1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 4.0, 4.0]),
        ("x", &[1.0, 3.0, 2.0, 5.0, 1.0, 2.0, 4.0, 8.0]),
        ("y", &[2.0, 5.0, 1.0, 3.0, 4.0, 7.0, 2.0, 9.0]),
    ]);
    let scale = |formula, errors: Errors, rows: &Table| {
        let fit = regression(formula).errors(errors.with_stata_correction()).fit(rows).unwrap();
        fit.sandwich().unwrap().standard_errors()[0]
    };
    rounds_to(scale("y ~ x | id", by("id"), &rows), "0.361972");
    let errors =
        [Errors::robust(), by("firm"), by("team"), Errors::clustered(["firm", "team"]).unwrap()];
    let found = errors.map(|errors| scale("y ~ x + z | firm + year", errors, &panel()));
    all_close(&found, &fixture_line(include_str!("../fixtures/fixest.txt"), "scales"), 1e-7);
}

#[test]
fn singletons_change_nothing() {
    let rows = |count: usize| {
        let unit = column(count, |i| if i < 60.0 { (i / 3.0).floor() } else { i });
        table(&[
            ("unit", &unit),
            ("x", &column(count, |i| (i * i).sin())),
            ("y", &column(count, |i| i.powi(3).cos())),
        ])
    };
    for errors in [
        Errors::robust(),
        Errors::robust().with_stata_correction(),
        by("unit"),
        by("unit").with_stata_correction(),
    ] {
        let fit =
            |count| regression("y ~ x | unit").errors(errors.clone()).fit(&rows(count)).unwrap();
        all_close(
            &ends_of(&fit(660).coefficient(0).unwrap()),
            &ends_of(&fit(60).coefficient(0).unwrap()),
            1e-12,
        );
        assert_eq!(fit(660).rows(), 660.0);
    }
}

#[test]
fn frequency_weights_are_repeated_rows() {
    let counts = panel().numbers("w").unwrap().to_vec();
    let repeat = |(name, values): (&str, &bayeslm::data::Column)| {
        let bayeslm::data::Column::Numbers(values) = values else { unreachable!() };
        (
            name.to_owned(),
            values.iter().zip(&counts).flat_map(|(&v, &n)| vec![v; n as usize]).collect(),
        )
    };
    let repeated = panel()
        .columns()
        .map(repeat)
        .fold(Table::new(), |rows, (name, values)| rows.with_numbers(name, values).unwrap());
    for errors in [Errors::robust(), by("team"), by("firm").with_stata_correction()] {
        let model = regression("y ~ x + z | firm + year").errors(errors);
        let ends = |fit: bayeslm::Result<bayeslm::Fit>| {
            ends_of(&fit.unwrap().hypothesis("x - z").unwrap())
        };
        all_close(
            &ends(model.clone().frequency_weights("w").fit(&panel())),
            &ends(model.fit(&repeated)),
            1e-8,
        );
    }
}

#[test]
fn the_summary_says_absorbed_and_a_measurement_is_refused() {
    let rows = |z: f64| {
        table(&[
            ("y", &[1.0, 2.0, 3.0, 6.0, 7.0, 8.0]),
            ("x", &[1.0, 3.0, 2.0, 4.0, 6.0, 5.0]),
            ("z", &[0.0, 0.0, 0.0, z, z, z]),
        ])
    };
    let summary = regression("y ~ x | z").fit(&rows(1.0)).unwrap().summary(0.9).unwrap();
    assert!(summary.to_string().contains("\n6 rows, with 2 of z absorbed, R²"));
    let found = message(regression("y ~ x | z").fit(&rows(1.5)));
    assert!(found.contains("as in fixest") && found.contains("instrument"), "{found}");
    close(regression("y ~ x | factor(z)").fit(&rows(1.5)).unwrap().mean().unwrap()[0], 0.5, 1e-13);
}

#[test]
fn small_grids_with_large_effects_are_swept() {
    let keys = table(&[("f", &column(9, |i| (i / 3.0).floor())), ("t", &column(9, |i| i % 3.0))]);
    let with = |x: Vec<f64>, y: Vec<f64>| {
        keys.clone().with_numbers("x", x).unwrap().with_numbers("y", y).unwrap()
    };
    let y = vec![1.0, 1.0, 5.0, 100004.0, 100004.0, 100009.0, 300002.0, 300005.0, 300003.0];
    let rows = with(vec![5.0, 9.0, 8.0, 8.0, 3.0, 1.0, 8.0, 7.0, 7.0], y);
    let slope = regression("y ~ x | f + t").fit(&rows).unwrap().coefficient(0).unwrap();
    rounds_to(slope.mean(), "-0.1642857");
    assert_eq!(format!("{:.6?}", ends_of(&slope)), "[-1.379319, 1.050748]");

    for seed in 0..300 {
        let mut rng = rng(seed);
        let mut digits = || {
            column(9, |_| 0.0)
                .iter()
                .map(|_| f64::from(rng.random_range(0..10)))
                .collect::<Vec<_>>()
        };
        let x = digits();
        let y = digits()
            .iter()
            .enumerate()
            .map(|(i, digit)| digit + 1e5 * (i / 3 * (i / 3)) as f64)
            .collect();
        // Every third grid lacks a cell.
        let weights = column(9, |i| f64::from(seed % 3 > 0 || i != 4.0));
        let rows = with(x, y).with_numbers("w", weights).unwrap();
        let slope = |formula| {
            regression(formula)
                .precision_weights("w")
                .fit(&rows)
                .unwrap()
                .coefficient_named("x")
                .unwrap()
        };
        let expected = slope("y ~ x + factor(f) + factor(t)");
        assert!((slope("y ~ x | f + t").mean() - expected.mean()).abs() < 1e-8, "seed {seed}");
    }
}

/// Rows with three factors of these sizes, at random.
fn three_factors(rows: usize, levels: [u32; 3]) -> Table {
    let mut rng = rng(1);
    let numbers = table(&[
        ("x", &normals(&mut rng, rows).to_vec()),
        ("y", &normals(&mut rng, rows).to_vec()),
    ]);
    let mut add = |all: Table, (name, count): (&str, u32)| {
        all.with_numbers(name, (0..rows).map(|_| f64::from(rng.random_range(0..count))).collect())
            .unwrap()
    };
    ["a", "b", "c"].into_iter().zip(levels).fold(numbers, &mut add)
}

#[test]
fn the_rank_of_many_random_levels_is_exact() {
    // Two copies of a well-connected panel. Each has two null vectors, and a fourth factor that is
    // nested in the first adds no rank.
    let one = three_factors(15_000, [1500, 1500, 1500]);
    let twice = |name: &str, apart: f64| {
        let values = one.numbers(name).unwrap();
        values.iter().copied().chain(values.iter().map(|value| value + apart)).collect::<Vec<_>>()
    };
    let coarse: Vec<f64> = twice("a", 2000.0).iter().map(|a| (a / 10.0).floor()).collect();
    let keys = table(&[
        ("a", &twice("a", 2000.0)),
        ("b", &twice("b", 2000.0)),
        ("c", &twice("c", 2000.0)),
        ("d", &coarse),
    ]);
    let distinct = |name| {
        keys.numbers(name)
            .unwrap()
            .iter()
            .map(|code| *code as u32)
            .collect::<std::collections::BTreeSet<_>>()
            .len()
    };
    let x = Array1::from(twice("x", 0.0)).insert_axis(Axis(1));
    let y = Array1::from(twice("y", 0.0));
    let rows = Rows::new(&x, &y).with_table(&keys);
    let fit = Absorbed::fit(
        flat(1),
        Likelihood::unknown_variance(),
        &Errors::normal(),
        &rows,
        &["a", "b", "c", "d"],
    )
    .unwrap();
    assert_eq!(fit.rank(), distinct("a") + distinct("b") + distinct("c") - 4);
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let rows = three_factors(30_000, [6000, 3000, 40]);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            regression("y ~ x | a + b").errors(by("c")).fit(&rows).unwrap().summary(0.9).unwrap()
        })
    };
    assert_eq!(on(1), on(4));
}

/// Workers who each move between random firms, with a treatment in a few regions. Some more firms
/// have rows of their own, in which x is 0, so that they change nothing but the number of levels.
fn movers(treated_regions: f64, idle_firms: usize) -> Table {
    let mut rng = rng(1);
    let mut columns: [Vec<f64>; 5] = Default::default();
    for i in 0..12_000 {
        let firm = f64::from(rng.random_range(0..1000));
        let region = firm % 20.0;
        let x = f64::from(region < treated_regions && i % 4 >= 2);
        let row = [f64::from(i / 4), firm, region, x, normal(&mut rng)];
        for (column, entry) in columns.iter_mut().zip(row) {
            column.push(entry);
        }
    }
    for i in 0..2 * idle_firms {
        let id = (5000 + i / 2) as f64;
        for (column, entry) in columns.iter_mut().zip([id, id, 0.0, 0.0, 0.0]) {
            column.push(entry);
        }
    }
    let names = ["worker", "firm", "region", "x", "y"];
    names
        .into_iter()
        .zip(columns)
        .fold(Table::new(), |rows, (name, values)| rows.with_numbers(name, values).unwrap())
}

#[test]
#[ignore = "takes half a minute"]
fn no_width_moves_much_where_the_effects_become_too_many_to_invert() {
    for (errors, treated) in [
        (Errors::robust(), 2.0),
        (by("region"), 2.0),
        (by("region"), 10.0),
        (by("worker"), 2.0),
        (by("firm"), 2.0),
    ] {
        let width = |idle_firms| {
            let fit = regression("y ~ x | worker + firm")
                .errors(errors.clone())
                .fit(&movers(treated, idle_firms));
            let [low, high] = ends_of(&fit.unwrap().coefficient(0).unwrap());
            high - low
        };
        let ratio = width(50) / width(0);
        println!("{errors}, {treated} treated: {ratio}");
        assert!((ratio - 1.0).abs() < 0.02, "{errors}");
    }
}
