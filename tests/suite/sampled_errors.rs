//! Student-t and varying errors, and the checks that lead to a cure.

use bayeslm::data::{Column, Table};
use bayeslm::evaluate::{check_errors, leave_clusters_out, leave_one_out};
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Axis, array, s};
use bayeslm::noise::{Rows, StudentT, Varying};
use bayeslm::rand::RngExt;
use bayeslm::{Errors, Fitted, Likelihood, Marginal, Weights};

use crate::calibration::calibrate;
use crate::support::*;

fn short(seed: u64) -> Sampler<'static> {
    Sampler::seeded(seed).chains(1).warm_up(30).draws(300)
}

fn student(rng: &mut Rng, nu: f64, count: usize) -> Array1<f64> {
    (0..count).map(|_| rng.sample(rand_distr::StudentT::new(nu).unwrap())).collect()
}

/// Within 0.08 posterior sds, beyond the rounding of the expected value.
#[track_caller]
fn has_median(found: &Marginal<f64>, expected: f64, rounding: f64) {
    assert!(
        (found.median() - expected).abs() < 0.08 * found.sd() + rounding,
        "{} against {expected}",
        found.median()
    );
}

/// The expected values here and below are from long runs of plain Metropolis.
#[cfg(feature = "csv")]
#[test]
fn stack_loss_has_its_known_posterior() {
    let rows = bayeslm::data::Csv::open(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/examples/data/stack_loss.csv"
    ))
    .unwrap();
    let fit = regression("loss ~ air + temperature + acid")
        .errors(Errors::student_t())
        .fit(&rows)
        .unwrap();
    let all = fit
        .coefficients()
        .unwrap()
        .into_iter()
        .chain([fit.noise_sd().unwrap(), fit.hyperparameter("nu").unwrap()]);
    for (found, expected) in all.zip([-40.1, 0.771, 1.10, -0.137, 2.96, 14.8]) {
        has_median(&found, expected, 0.0);
    }
    let weights: Vec<f64> = fit.row_weights().unwrap().into_iter().flatten().collect();
    assert!(weights[..20].iter().all(|&weight| weight > weights[20]) && weights[20] < 0.7);
}

#[cfg(feature = "csv")]
#[test]
fn the_spread_of_wages_has_its_known_posterior() {
    let fit = regression("wage ~ educ + exper")
        .errors(Errors::varying("~ educ + exper").unwrap())
        .fit(&wages())
        .unwrap();
    for (found, (mean, sd)) in
        fit.coefficients().unwrap().iter().zip([(-0.89, 0.63), (0.419, 0.048), (0.0851, 0.012)])
    {
        assert!((found.mean() - mean).abs() < 0.08 * sd && (found.sd() / sd - 1.0).abs() < 0.07);
    }
    for (name, expected, rounding) in
        [("intercept", -0.62, 5e-3), ("educ", 0.101, 5e-4), ("exper", 0.0248, 5e-5)]
    {
        has_median(&fit.hyperparameter(&format!("log_sd({name})")).unwrap(), expected, rounding);
    }
    let at = fit.predict(&table(&[("educ", &[8.0, 18.0]), ("exper", &[1.0, 30.0])])).unwrap();
    let noise = (at.observation_variance() - at.latent_variance()).sqrt();
    all_close(&noise, &[(-0.62f64 + 0.808 + 0.0248).exp(), (-0.62f64 + 1.818 + 0.744).exp()], 0.03);
}

#[test]
fn both_samplers_are_calibrated() {
    let x = formula_data(25, 2).x;
    let noise = inverse_gamma(3.0, 2.0);
    calibrate(250, |rng| {
        let nu = std::iter::repeat_with(|| rng.sample(rand_distr::Gamma::new(2.0, 10.0).unwrap()))
            .find(|&nu| nu > 1.0)
            .unwrap();
        let sd = draw_noise_sd(rng);
        let beta = normals(rng, 2);
        let y = x.dot(&beta) + student(rng, nu, 25) * sd;
        let fit =
            StudentT::fit(standard_prior(2), noise, None, &Rows::new(&x, &y), &short(rng.random()))
                .unwrap();
        let new = fit
            .predict(&array![[1.0, 2.0]])
            .unwrap()
            .observation(0)
            .unwrap()
            .cdf(beta[0] + 2.0 * beta[1] + sd * student(rng, nu, 1)[0]);
        [
            fit.coefficient(1).unwrap().cdf(beta[1]),
            fit.noise_sd().unwrap().cdf(sd),
            fit.hyperparameter("nu").unwrap().cdf(nu),
            new,
        ]
    });
    let z = Array1::linspace(10.0, 20.0, 25);
    let weights = Array1::from_shape_fn(25, |i| 1.0 + (i % 3) as f64);
    calibrate(250, |rng| {
        let sd = draw_noise_sd(rng);
        let slope = normal(rng) / z.std(0.0);
        let beta = normals(rng, 2) * sd;
        let y = x.dot(&beta) + normals(rng, 25) * ((&z - 15.0) * slope).exp() * sd / weights.sqrt();
        let rows = Rows::new(&x, &y).with_weights(Weights::Precision(weights.view()));
        let prior = standard_prior(2).relative_to_noise();
        let fit = Varying::fit(
            prior,
            noise,
            &rows,
            &z.view().insert_axis(Axis(1)),
            ["z"],
            &short(rng.random()),
        )
        .unwrap();
        let new = fit
            .predict_with(&array![[1.0, 0.0]], &array![[19.0]])
            .unwrap()
            .observation(0)
            .unwrap()
            .cdf(beta[0] + sd * (4.0 * slope).exp() * normal(rng));
        [
            fit.coefficient(1).unwrap().cdf(beta[1]),
            fit.noise_sd().unwrap().cdf(sd),
            fit.hyperparameter("log_sd(z)").unwrap().cdf(slope),
            new,
        ]
    });
}

#[test]
fn under_heavy_tails_student_t_covers_with_shorter_intervals() {
    use rayon::prelude::*;
    let x = formula_data(60, 2).x;
    let noise = Likelihood::unknown_variance();
    let trial = |seed| {
        let y = student(&mut rng(seed), 2.0, 60);
        let robust = StudentT::fit(flat(2), noise, None, &Rows::new(&x, &y), &short(seed))
            .unwrap()
            .coefficient(1)
            .unwrap();
        let width =
            |slope: &Marginal<f64>| slope.interval(0.95).map(|(low, high)| high - low).unwrap();
        array![
            f64::from(holds(&robust, 0.0, 0.95)),
            width(&robust),
            width(&fit(flat(2), noise, &Data { x: x.clone(), y }).coefficient(1).unwrap())
        ]
    };
    let means =
        (0..600).into_par_iter().map(trial).reduce(|| Array1::zeros(3), |a, b| a + b) / 600.0;
    println!("coverage, width and the plain width: {means}");
    assert!((0.92..0.98).contains(&means[0]) && means[1] < 0.75 * means[2], "{means}");
}

#[test]
fn a_wild_outlier_is_let_go_and_an_exact_majority_is_refused() {
    let x = line(0.0, 40);
    let mut y = normals(&mut rng(1), 40);
    let sample = |y: &Array1<f64>, nu| {
        StudentT::fit(
            flat(2),
            Likelihood::unknown_variance(),
            nu,
            &Rows::new(&x, y),
            &Sampler::seeded(1),
        )
    };
    y[7] = 1e9;
    let fit = sample(&y, None).unwrap();
    assert!(
        fit.row_weights()[7] < 1e-15
            && fit.coefficient(1).unwrap().sd() < 0.03
            && holds(&fit.coefficient(1).unwrap(), 0.0, 0.99)
    );
    let variance =
        |fit: StudentT| fit.predict(&array![[1.0, 0.0]]).unwrap().observation_variance()[0];
    assert!(variance(fit).is_infinite() && variance(sample(&y, Some(4.0)).unwrap()) < 10.0);
    y.slice_mut(s![..32]).fill(2.0);
    assert!(message(sample(&y, None)).contains("fitted exactly"));
}

fn grouped(rows: usize) -> Table {
    let column = |value: fn(f64) -> f64| (0..rows).map(|i| value(i as f64)).collect::<Vec<_>>();
    table(&[
        ("y", &column(|i| i.sin() + (i * i).sin() * (0.3 + i % 2.0))),
        ("x", &column(f64::sin)),
        ("odd", &column(|i| i % 2.0)),
        ("g", &column(|i| i % 5.0)),
        ("n", &column(|i| 1.0 + i % 3.0)),
    ])
}

#[test]
fn counts_are_repeated_rows() {
    let rows = grouped(30);
    let repeat = |name| {
        rows.numbers(name)
            .unwrap()
            .iter()
            .enumerate()
            .flat_map(|(i, &value)| vec![value; 1 + i % 3])
            .collect::<Vec<_>>()
    };
    let repeated = table(&[("y", &repeat("y")), ("x", &repeat("x")), ("odd", &repeat("odd"))]);
    for errors in [
        Errors::student_t().with_degrees_of_freedom(3.0).unwrap(),
        Errors::varying("~ odd").unwrap(),
        Errors::varying("~ 1").unwrap(),
    ] {
        let line =
            regression("y ~ x").errors(errors).likelihood(Likelihood::half_cauchy(1.0).unwrap());
        let expected = line.fit(&repeated).unwrap();
        let found = line.frequency_weights("n").fit(&rows).unwrap();
        has_median(&found.noise_sd().unwrap(), expected.noise_sd().unwrap().median(), 0.0);
        close(found.coefficient(1).unwrap().sd(), expected.coefficient(1).unwrap().sd(), 0.05);
    }
}

#[test]
fn leaving_out_rows_or_clusters_is_fitting_without_them() {
    let rows = grouped(40);
    let without = |keep: &dyn Fn(usize) -> bool| {
        rows.clone().with_numbers("w", (0..40).map(|i| f64::from(keep(i))).collect()).unwrap()
    };
    for (errors, tolerance) in [
        (Errors::normal(), 1e-10),
        (Errors::student_t(), 0.06),
        (Errors::varying("~ odd").unwrap(), 0.06),
    ] {
        let line = regression("y ~ x").errors(errors);
        let fit = line.fit(&rows).unwrap();
        for (found, rest) in [
            (fit.leave_one_out(&rows), without(&|i| i != 7)),
            (fit.leave_clusters_out(&rows, "g"), without(&|i| i % 5 != 2)),
        ] {
            let at =
                line.clone().frequency_weights("w").fit(&rest).unwrap().predict(&rows).unwrap();
            assert!(
                (found.unwrap().log_densities()[7]
                    - at.observation(7).unwrap().ln_pdf(rows.numbers("y").unwrap()[7]))
                .abs()
                    < tolerance
            );
        }
    }
    // Clusters of one row are rows.
    let data = formula_data(12, 2);
    let plain = fit(flat(2), Likelihood::unknown_variance(), &data);
    let singles = leave_clusters_out(
        &plain,
        &data.x,
        &data.y,
        None,
        &Column::Numbers((0..12).map(f64::from).collect()),
    )
    .unwrap();
    close(
        singles.standard_error(),
        leave_one_out(&plain, &data.x, &data.y).unwrap().standard_error(),
        1e-10,
    );
    assert!(
        message(regression("y ~ factor(g)").fit(&rows).unwrap().leave_clusters_out(&rows, "g"))
            .contains("without the cluster \"0\"")
    );
}

#[test]
fn the_checks_name_the_cure() {
    let firms = Column::Numbers((0..300).map(|i| f64::from(i % 20)).collect());
    let advised = |expected: Errors, errors: fn(&mut Rng, &Array1<f64>) -> Array1<f64>| {
        share(200, |rng| {
            let x = normals(rng, 300);
            let y = errors(rng, &x);
            check_errors(
                &bayeslm::features::polynomial(&x, 1).unwrap(),
                &y,
                None,
                Some(("firm", &firms)),
            )
            .unwrap()
            .advice
                == expected
        })
    };
    let shares = [
        advised(Errors::normal(), |rng, _| normals(rng, 300)),
        advised(Errors::robust(), |rng, x| normals(rng, 300) * x),
        advised(Errors::clustered(["firm"]).unwrap(), |rng, _| {
            normals(rng, 20)
                .into_iter()
                .collect::<Vec<_>>()
                .repeat(15)
                .into_iter()
                .collect::<Array1<f64>>()
                * 0.6
                + normals(rng, 300)
        }),
        advised(Errors::serial(), |rng, _| {
            normals(rng, 301).windows(2).into_iter().map(|pair| pair.sum()).collect()
        }),
        advised(Errors::student_t(), |rng, _| student(rng, 3.0, 300)),
    ];
    println!("{shares:?}");
    assert!(shares.iter().all(|&share| share > 0.88), "{shares:?}");

    // scipy.stats.kurtosistest(y, alternative="greater")
    let y = Array1::from_shape_fn(30, |i| ((i * i) as f64).sin().powi(5));
    close(
        check_errors(&line(0.0, 30).slice(s![.., ..1]), &y, None, None).unwrap().heavy_tails,
        0.475971250271,
        1e-9,
    );
    let rows = grouped(200);
    assert!(
        regression("y ~ x + odd").fit(&rows).unwrap().check_errors(&rows, None).unwrap().unequal
            < 1e-6
    );
}

#[test]
fn copies_of_the_outcomes_show_what_the_model_misses() {
    let rows = table(&[("y", &student(&mut rng(2), 2.0, 300).to_vec()), ("o", &[100.0; 300])]);
    let largest = |errors| {
        let copies = regression("I(y + o) ~ offset(o)")
            .errors(errors)
            .fit(&rows)
            .unwrap()
            .replicate(&rows, 400)
            .unwrap();
        assert!(
            copies.to_string().contains("kurtosis")
                && (copies.replicated.mean().unwrap() - 100.0).abs() < 0.5
        );
        #[cfg(feature = "plot")]
        assert!(
            bayeslm::plot::replicates(&copies).unwrap().to_svg().unwrap().contains("95% of copies")
        );
        copies.check(|y| y.fold(0.0, |most, y| most.max((y - 100.0).abs()))).p_value
    };
    assert!(
        largest(Errors::normal()) == 0.0 && (0.02..0.98).contains(&largest(Errors::student_t()))
    );
}

#[cfg(feature = "serde")]
#[test]
fn both_are_saved() {
    let rows = grouped(12);
    let run = Sampler::seeded(1).chains(2).warm_up(0).draws(4);
    for (name, errors) in
        [("fit_student_t", Errors::student_t()), ("fit_varying", Errors::varying("~ odd").unwrap())]
    {
        let fit = regression("y ~ x").errors(errors).sampler(&run).fit(&rows).unwrap();
        let band = |fit: &bayeslm::Fit| {
            fit.predict(&rows).unwrap().observation(1).unwrap().quantile(0.9).unwrap()
        };
        let copy = &crate::saved_state::reloaded(&fit)[0];
        assert_eq!((band(copy), copy.row_weights()), (band(&fit), fit.row_weights()));
        crate::saved_state::comes_back(name, Ok(fit));
    }
}
