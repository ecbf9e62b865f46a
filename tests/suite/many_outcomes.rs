//! Many outcomes on one design, against each outcome alone.

use bayeslm::data::Table;
use bayeslm::formula::Formula;
use bayeslm::ndarray::{Array1, Array2, Axis};
use bayeslm::{Errors, Likelihood, Posterior, Prior, Regression, Statistics};

use crate::support::*;

/// An offset column, a rare indicator, and a first column that is constant or nearly so.
fn awkward_design(rows: usize, first: fn(usize) -> f64) -> Array2<f64> {
    let mut x = random_data(rows, 5, 1).x;
    x.column_mut(0).assign(&Array1::from_shape_fn(rows, first));
    x.column_mut(1).mapv_inplace(|entry| entry + 1e4);
    x.column_mut(3).assign(&Array1::from_shape_fn(rows, |i| f64::from(i == 1 || i == 2)));
    x
}

fn awkward_outcomes(x: &Array2<f64>) -> Array2<f64> {
    let noise = normals(&mut rng(2), x.nrows());
    Array2::from_shape_fn((x.nrows(), 10), |(i, k)| match k {
        1 => 1e6 * (x[[i, 2]] + x[[i, 3]] + x[[i, 0]]) + noise[i],
        2 if i % 7 == 0 => f64::NAN,
        3 => 1e-120 * noise[i],
        4 if i < 3 => f64::NAN,
        5 if i % 5 > 0 => f64::NAN,
        6 if i % 7 == 0 || i == 1 => f64::NAN,
        7 if i == 0 => 1e12,
        8 => f64::NAN,
        9 => 3.0,
        _ => 50.0 + x[[i, 4]] + noise[i],
    })
}

#[test]
fn each_outcome_gets_the_summary_that_it_would_alone() {
    let firsts: [fn(usize) -> f64; 3] = [|_| 2.0, |i| (i as f64).sin(), |i| f64::from(i % 7 > 0)];
    for (first, rows) in
        firsts.into_iter().flat_map(|first| [(first, 9000), (first, 40), (first, 4)])
    {
        let full_rank = awkward_design(rows, first);
        let mut collinear = full_rank.clone();
        collinear.column_mut(2).assign(&(&full_rank.column(1) - &full_rank.column(0)));
        let mut idle = full_rank.clone();
        idle.column_mut(2).fill(0.0);
        for x in [full_rank, collinear, idle] {
            let ys = awkward_outcomes(&x);
            for (found, y) in Statistics::from_responses(&x, &ys).unwrap().iter().zip(ys.columns())
            {
                let whole: Vec<usize> = (0..rows).filter(|&i| !y[i].is_nan()).collect();
                same_summary(
                    found,
                    &summarize(&Data {
                        x: x.select(Axis(0), &whole),
                        y: y.select(Axis(0), &whole),
                    }),
                );
            }
        }
    }
}

#[track_caller]
fn same_summary(found: &Statistics, alone: &Statistics) {
    assert_eq!((found.rows(), found.intercept()), (alone.rows(), alone.intercept()));
    assert_eq!(found.ols().is_ok(), alone.ols().is_ok());
    let ridge = |statistics| {
        let prior = Prior::isotropic_sd(5, 1e3).unwrap().relative_to_noise();
        Posterior::from_statistics(prior, inverse_gamma(3.0, 1e-250), statistics).unwrap()
    };
    same_posterior(&ridge(found), &ridge(alone), 1e-7);
    if let Ok(found) = found.ols()
        && let Ok(alone) = alone.ols()
    {
        close(found.residual_sd(), alone.residual_sd(), 1e-9);
    }
}

#[test]
fn an_exact_fit_keeps_its_digits_among_many() {
    // Wampler's quintic, whose coefficients are all 1, and residuals that no quintic can follow.
    let x = bayeslm::features::polynomial(&Array1::from_shape_fn(1400, |i| (i % 21) as f64), 5)
        .unwrap();
    let sixth_difference = [1.0, -6.0, 15.0, -20.0, 15.0, -6.0, 1.0];
    let outcome = |(i, k): (usize, usize)| match i {
        0..7 => x.row(i).sum() + (k + 1) as f64 * sixth_difference[i],
        _ if k % 2 == 1 && i % 10 == k % 10 => f64::NAN,
        _ => x.row(i).sum(),
    };
    let ys = Array2::from_shape_fn((1400, 30), outcome);
    for (k, found) in Statistics::from_responses(&x, &ys).unwrap().iter().enumerate() {
        let ols = found.ols().unwrap();
        all_close(&ols.coefficients(), &[1.0; 6], 1e-8);
        close(ols.residual_sd(), (k + 1) as f64 * (924.0 / (found.rows() - 6.0)).sqrt(), 1e-9);
    }
}

#[test]
fn any_layout_and_float_type_will_do_and_bad_entries_are_located() {
    let Data { x, y: _ } = random_data(700, 3, 1);
    let x = x.mapv(|entry| entry as f32);
    let by_column = random_data(30, 700, 2).x.mapv(|y| y as f32).reversed_axes();
    let slope = |statistics: &Statistics| statistics.ols().unwrap().coefficients()[1];
    for ys in [
        by_column.view(),
        by_column.as_standard_layout().view(),
        by_column.slice(bayeslm::ndarray::s![..;-1, ..;2]),
    ] {
        for (found, y) in Statistics::from_responses(&x, &ys).unwrap().iter().zip(ys.columns()) {
            close(slope(found), slope(&Statistics::from_rows(&x, &y).unwrap()), 1e-10);
        }
    }
    let mut ys = by_column;
    assert_eq!(
        Statistics::from_responses(&x, &ys.slice(bayeslm::ndarray::s![.., ..0])),
        Ok(Vec::new())
    );
    assert!(message(Statistics::from_responses(&x, &ys.t())).contains("700 rows of ys"));
    ys[[411, 2]] = f32::INFINITY;
    assert!(message(Statistics::from_responses(&x, &ys)).starts_with("ys[[411, 2]] is inf"));
}

/// `b` lacks a few rows, `c` every row of one level, `d` all, and `e` is negative in one.
fn returns(rows: usize) -> Table {
    let mut rng = rng(1);
    let mut column = |value: &dyn Fn(usize, f64) -> f64| {
        (0..rows).map(|i| value(i, normal(&mut rng))).collect::<Vec<_>>()
    };
    table(&[
        ("x", &column(&|i, z| if i % 50 == 3 { f64::NAN } else { z })),
        ("w", &column(&|_, z| z.exp())),
        ("a", &column(&|i, z| (i % 3) as f64 + z)),
        ("b b", &column(&|i, z| if i % 10 == 3 { f64::NAN } else { z.exp() })),
        ("c", &column(&|i, z| if i < rows / 4 { f64::NAN } else { z })),
        ("d", &column(&|_, _| f64::NAN)),
        ("e", &column(&|i, z| if i == 5 { -1.0 } else { z.exp() })),
    ])
    .with_labels("g", (0..rows).map(|i| ["p", "q", "r", "s"][4 * i / rows].to_owned()).collect())
    .unwrap()
}

#[test]
fn each_outcome_of_a_formula_gets_the_fit_that_it_would_alone() {
    let settings: [fn(Regression) -> Regression; 5] = [
        |model| model,
        |model| model.precision_weights("w").g_prior(),
        |model| model.frequency_weights("w"),
        |model| model.errors(Errors::robust()),
        |model| model.likelihood(Likelihood::known_sd(2.0).unwrap()).weakly_informative(),
    ];
    let short = returns(200);
    let long = returns(20_000);
    let usual = ["a", "log(`b b`)", "c", "I(a - c)"];
    for (table, outcomes, terms, settings) in [
        (&short, &usual[..], "x + offset(w)", &settings[..]),
        (&short, &usual, "x * g", &settings),
        (&short, &usual, "poly(x, 2)", &settings[..1]),
        (&short, &["a", "c"], "x | g", &settings[..1]),
        (&short, &["scale(a)", "c"], "scale(x)", &settings[..1]),
        (&short, &["a", "log(e)", "d"], "x", &settings[..1]),
        (&short, &["a", "d"], "x", &settings[..1]),
        (&short, &["a"], "x", &settings[..1]),
        (&long, &usual, "x + g", &settings[..2]),
    ] {
        for set in settings {
            let fits = set(regression(&format!("cbind({}) ~ {terms}", outcomes.join(", "))))
                .fit_each(table);
            for ((name, found), outcome) in fits.unwrap().into_iter().zip(outcomes) {
                let alone = set(regression(&format!("{outcome} ~ {terms}"))).fit(table);
                assert_eq!(name, outcome.replace('`', ""));
                same_fit(&found, &alone);
                if terms == "x + g"
                    && let Ok(found) = found
                    && let Ok(alone) = alone
                {
                    assert_eq!(found.design().formula(), alone.design().formula());
                    assert!(found.compare(&alone, table).is_ok());
                }
            }
        }
    }
}

#[test]
fn the_readings_do_not_grow_with_the_outcomes() {
    for (terms, errors, readings) in [
        ("log(w)", Errors::normal(), 1),
        ("log(w)", Errors::robust(), 1),
        ("g", Errors::normal(), 2),
    ] {
        let source = Counted::new(returns(100));
        let model = regression(&format!("cbind(a, `b b`, c, e) ~ {terms}")).errors(errors);
        assert!(model.fit_each(&source).unwrap().iter().all(|fit| fit.1.is_ok()));
        assert_eq!(source.readings.get(), readings);
    }
}

#[test]
fn outcomes_can_be_named_and_are_left_out_of_the_dot() {
    let rows = Table::read(&returns(50), &["a", "c", "x"]).unwrap();
    let fits = regression("cbind(first = a, c) ~ .").fit_each(&rows).unwrap();
    assert_eq!([&*fits[0].0, &fits[1].0], ["first", "c"]);
    same_fit(&fits[0].1, &regression("a ~ x").fit(&rows));
    #[cfg(feature = "serde")]
    for copy in crate::saved_state::reloaded(fits[1].1.as_ref().unwrap()) {
        same_fit(&Ok(copy), &regression("c ~ x").fit(&rows));
    }

    let several = "Regression::fit_each fits several";
    assert!(message(regression("cbind(a, c) ~ x").fit(&rows)).contains(several));
    assert!(message(regression("cbind(a, c) ~ 1").fit_by(&rows, "x")).contains(several));
    assert!(message(Formula::new("cbind(a, c) ~ x").unwrap().learn(&rows)).contains(several));
    assert!(message(regression("cbind(a, z) ~ x").fit_each(&rows)).contains("no column \"z\""));
    for (formula, reason) in [
        ("cbind(a, a) ~ x", "the outcome a is given twice"),
        ("cbind(a, x) ~ x", "the outcome x is also among the terms"),
        ("log(cbind(a, c)) ~ x", "must be all that is before the ~"),
        ("a ~ cbind(c, x)", "must be all that is before the ~"),
    ] {
        assert!(message(Regression::new(formula)).contains(reason), "{formula}");
    }
}
