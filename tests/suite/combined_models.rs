//! Combined models against simpler ones that say the same, and against plain integration.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::multilevel::ScalePriors;
use bayeslm::ndarray::{Array1, Array2, aview1};
use bayeslm::rand::RngExt;
use bayeslm::regression::Slopes;
use bayeslm::{Errors, Fit, Fitted, Regression};
use rand_distr::Cauchy;
use statrs::distribution::{Continuous, Normal, StudentsT};

use crate::support::*;

/// Some rows of a panel of 8 firms and 6 years, by their numbers.
fn panel(rows: impl IntoIterator<Item = usize>) -> Table {
    let rows: Vec<usize> = rows.into_iter().collect();
    let noise = normals(&mut rng(3), 48);
    let column =
        |value: &dyn Fn(f64) -> f64| rows.iter().map(|&i| value(i as f64)).collect::<Vec<_>>();
    let firm = |i: f64| (i / 6.0).floor();
    let y = |i: f64| (i * i).sin() + 2.0 * firm(i).cos() + 0.3 * (i % 6.0) + noise[i as usize];
    table(&[
        ("y", &column(&y)),
        ("x", &column(&|i| (i * i).sin())),
        ("z", &column(&|i| (0.618 * i).fract())),
        ("firm", &column(&firm)),
        ("year", &column(&|i| i % 6.0)),
        ("kind", &column(&|i| (i * i + firm(i)) % 3.0)),
        ("w", &column(&|i| 1.0 + 0.5 * i.cos())),
        ("n", &column(&|i| 1.0 + i % 2.0)),
    ])
}

/// The means and then the sds of the mean responses.
fn predictions(fit: &Fit) -> (Array1<f64>, Array1<f64>) {
    let predicted = fit.predict(&panel(0..48)).unwrap();
    (predicted.mean(), predicted.latent_variance().sqrt())
}

/// To this share of an sd.
#[track_caller]
fn same_predictions(found: &Fit, expected: &Fit, tolerance: f64) {
    let (means, sds) = predictions(found);
    let (expected_means, expected_sds) = predictions(expected);
    let gaps = (means - expected_means) / &expected_sds;
    assert!(gaps.iter().all(|gap| gap.abs() < tolerance), "{gaps}");
    all_close(&sds, &expected_sds, tolerance);
}

#[test]
fn absorbed_effects_are_those_of_indicators() {
    let rows = panel((0..48).filter(|i| i % 11 != 0));
    let fit = |formula| {
        regression(formula).precision_weights("w").frequency_weights("n").fit(&rows).unwrap()
    };
    let absorbed = fit("y ~ x | firm + year");
    let indicators = fit("y ~ 0 + factor(firm) + factor(year) + x");
    same_predictions(&absorbed, &indicators, 1e-8);

    let firms = absorbed.group_effects("firm", 0.95).unwrap();
    let years = absorbed.group_effects("year", 0.95).unwrap();
    assert_eq!(years[0].interval, (0.0, 0.0));
    for (effect, expected) in
        firms.iter().chain(&years[1..]).zip(indicators.coefficients().unwrap())
    {
        all_close(&<[f64; 2]>::from(effect.interval), &ends_of(&expected), 1e-7);
    }
    let held_out = |fit: &Fit| fit.leave_one_out(&rows).unwrap().log_densities();
    all_close(&held_out(&absorbed), &held_out(&indicators), 1e-8);

    let new_firm = table(&[("x", &[0.0]), ("firm", &[99.0]), ("year", &[1.0])]);
    assert!(message(absorbed.predict(&new_firm)).contains("\"99\" has no fitted rows"));
}

#[test]
fn absorbed_effects_are_indicators_beside_other_terms_and_errors() {
    let spread = Errors::student_t().with_spread("~ z").unwrap();
    for (terms, errors, tolerance) in [
        ("x + (1 | firm)", Errors::normal(), 0.01),
        ("x + s(z, k = 6)", Errors::normal(), 0.01),
        ("x + (1 | firm)", spread, 0.15),
    ] {
        let fit = |formula: String| {
            regression(&formula).errors(errors.clone()).fit(&panel(0..48)).unwrap()
        };
        let indicators = fit(format!("y ~ {terms} + factor(year)"));
        same_predictions(&fit(format!("y ~ {terms} | year")), &indicators, tolerance);
    }
}

#[test]
fn both_weights_are_repeated_rows_with_their_precisions() {
    let repeated = panel((0..48).chain((1..48).step_by(2)));
    for (formula, errors, tolerance) in [
        ("y ~ x", Errors::normal(), 1e-9),
        ("y ~ x", Errors::robust(), 1e-9),
        ("y ~ x + (1 | firm)", Errors::normal(), 1e-3),
        ("y ~ x + (1 | firm)", Errors::student_t(), 0.15),
    ] {
        let model = || regression(formula).errors(errors.clone()).precision_weights("w");
        let counted = model().frequency_weights("n").fit(&panel(0..48)).unwrap();
        let expected = model().fit(&repeated).unwrap();
        same_predictions(&counted, &expected, tolerance);
        if tolerance < 0.1 {
            let held_out = counted.leave_clusters_out(&panel(0..48), "year").unwrap();
            close(
                held_out.sum(),
                expected.leave_clusters_out(&repeated, "year").unwrap().sum(),
                tolerance,
            );
        }
    }
}

#[test]
fn more_rows_give_the_fit_to_all_with_groups_too() {
    for formula in ["y ~ x + (x | firm)", "y ~ x | firm + year", "y ~ x + (1 | firm) | year"] {
        let model = regression(formula).weakly_informative().precision_weights("w");
        let grown = model.fit(&panel(0..27)).unwrap().update(&panel(27..48)).unwrap();
        let whole = model.fit(&panel(0..48)).unwrap();
        same_predictions(&grown, &whole, 0.01);
        let held_out = |fit: &Fit| fit.leave_one_out(&panel(0..48)).unwrap().sum();
        close(held_out(&grown), held_out(&whole), 1e-3);
    }
}

#[test]
fn leaving_a_cluster_out_by_reweighting_is_fitting_without_it() {
    let priors = ScalePriors::default().with_sd_scale("sd(intercept | firm)", 1.0).unwrap();
    let model = regression("y ~ x + (1 | firm)").scale_priors(priors);
    let rows = panel(0..48);
    let held_out = model.fit(&rows).unwrap().leave_clusters_out(&rows, "firm").unwrap();
    assert!(held_out.refitted_rows().len() < 24);
    for firm in 0..8 {
        let others = model.fit(&panel((0..48).filter(|i| i / 6 != firm))).unwrap();
        let outcome = others.predict(&rows).unwrap().observation(6 * firm).unwrap();
        let expected = outcome.ln_pdf(rows.numbers("y").unwrap()[6 * firm]);
        close(held_out.log_densities()[6 * firm], expected, 2e-3);
    }
}

#[test]
fn no_prediction_under_shrinkage_depends_on_the_baseline() {
    for (slopes, tolerance) in
        [(Slopes::Ridge, 1e-7), (Slopes::Lasso(None), 0.08), (Slopes::Horseshoe(1.0.into()), 0.12)]
    {
        let fit = |baseline: usize| {
            let formula = format!("y ~ x * relevel(factor(kind), \"{baseline}\") + factor(firm)");
            regression(&formula).slopes(slopes).fit(&panel(0..48)).unwrap()
        };
        same_predictions(&fit(2), &fit(0), tolerance);
    }
}

#[test]
fn an_interaction_enters_an_average_only_with_its_main_effects() {
    let subsets = |model: Regression| {
        let fit = model.fit(&panel(0..48)).unwrap();
        let mut subsets: Vec<_> = fit
            .model_average()
            .unwrap()
            .best_models(9)
            .into_iter()
            .map(|subset| subset.columns)
            .collect();
        subsets.sort();
        subsets
    };
    let model = || regression("y ~ x * z").model_average();
    assert_eq!(
        subsets(model()),
        [vec![0], vec![0, 1], vec![0, 1, 2], vec![0, 1, 2, 3], vec![0, 2]]
    );
    assert_eq!(subsets(model().free_interactions()).len(), 8);
    let fit = |formula| regression(formula).model_average().fit(&panel(0..48)).unwrap();
    same_predictions(&fit("y ~ I(x + 10) * z"), &fit("y ~ x * z"), 1e-8);
}

/// ln of the mean density of y over draws of its covariance.
fn ln_mean_density(rows: &Table, covariance: impl Fn(&mut Rng) -> Array2<f64>) -> f64 {
    let y = aview1(rows.numbers("y").unwrap()).to_owned();
    let mut rng = rng(1);
    let densities: Array1<f64> =
        (0..20_000).map(|_| ln_normal_density(&y, &covariance(&mut rng))).collect();
    densities.exp().mean().unwrap().ln()
}

#[test]
fn the_evidence_of_varying_effects_is_the_mean_likelihood_under_their_prior() {
    let rows = panel((0..48).step_by(4));
    let values = |name| rows.numbers(name).unwrap();
    // Two scales are on a lattice, and four are sampled.
    for groupings in [&["firm", "year"][..], &["firm", "year", "kind", "z"]] {
        let mut priors = ScalePriors::default();
        let mut formula = "y ~ 1".to_owned();
        for name in groupings {
            priors = priors.with_sd_scale(&format!("sd(intercept | {name})"), 1.0).unwrap();
            formula += &format!(" + (1 | {name})");
        }
        let model = regression(&formula).with_mean_sd("intercept", 0.0, 2.0).unwrap();
        let fit =
            model.scale_priors(priors).likelihood(inverse_gamma(3.0, 2.0)).fit(&rows).unwrap();
        let expected = ln_mean_density(&rows, |rng| {
            let mut covariance = Array2::eye(12) * draw_noise_sd(rng).powi(2) + 4.0;
            for &name in groupings {
                let variance = rng.sample::<f64, _>(Cauchy::new(0.0, 1.0).unwrap()).powi(2);
                covariance += &Array2::from_shape_fn((12, 12), |(i, j)| {
                    variance * f64::from(values(name)[i] == values(name)[j])
                });
            }
            covariance
        });
        assert!(
            (fit.log_evidence().unwrap() - expected).abs() < 0.08,
            "{:?}, not {expected}",
            fit.log_evidence()
        );
    }
}

#[test]
fn the_evidence_under_student_t_errors_is_its_integral() {
    let rows = panel(0..12);
    let errors = Errors::student_t().with_degrees_of_freedom(3.0).unwrap();
    let model = regression("y ~ 1").with_mean_sd("intercept", 0.0, 2.0).unwrap();
    let fit = model.errors(errors).likelihood(unit_noise()).fit(&rows).unwrap();
    let density = |mean: f64| {
        let law = StudentsT::new(mean, 1.0, 3.0).unwrap();
        let likelihood: f64 = rows.numbers("y").unwrap().iter().map(|&y| law.pdf(y)).product();
        likelihood * Normal::new(0.0, 2.0).unwrap().pdf(mean)
    };
    let integral: f64 = (-500..500).map(|k| 0.02 * density(0.02 * f64::from(k))).sum();
    assert!((fit.log_evidence().unwrap() - integral.ln()).abs() < 0.02);
}

#[test]
fn a_bayes_factor_of_the_horseshoe_is_the_mean_of_the_normal_priors() {
    let rows = panel(0..48);
    let start = |formula| regression(formula).likelihood(unit_noise());
    let constant = start("y ~ 1").fit(&rows).unwrap();
    let horseshoe = start("y ~ x").slopes(Slopes::Horseshoe(0.5.into())).fit(&rows).unwrap();

    // With the intercept integrated out, least squares is N(β, 1/n) on a standardised column.
    let slope = start("y ~ x").fit(&rows).unwrap().coefficient_named("x").unwrap();
    let estimate = slope.mean() / slope.sd() / 48f64.sqrt();
    let density = |sd: f64| Normal::new(0.0, sd.hypot(48f64.sqrt().recip())).unwrap().pdf(estimate);
    let half_cauchy = |k: usize| (std::f64::consts::FRAC_PI_2 * (k as f64 + 0.5) / 300.0).tan();
    let mean = (0..90_000)
        .map(|k| density(0.5 * half_cauchy(k / 300) * half_cauchy(k % 300)))
        .sum::<f64>()
        / 9e4;
    assert!(
        (horseshoe.log_bayes_factor(&constant).unwrap() - (mean / density(0.0)).ln()).abs() < 0.1
    );
}

#[test]
fn reml_needs_no_posterior() {
    let model = regression("y ~ x + (x | firm) + (1 | year)");
    let rows = panel(0..48);
    let quick = Sampler::seeded(1).draws(4);
    let expected = model.clone().sampler(&quick).fit(&rows).unwrap().reml().unwrap();
    assert_eq!(model.horseshoe().reml(&rows).unwrap(), expected);
    assert!(message(regression("y ~ x").reml(&rows)).contains("no varying effect"));
}

#[test]
fn rows_of_one_new_group_share_its_draw() {
    let fit = regression("y ~ x + (1 | firm)").fit(&panel(0..48)).unwrap();
    let new = table(&[("x", &[0.0; 3]), ("firm", &[20.0, 20.0, 21.0])]);
    let latent = fit.predict_draws(&new, 2000).unwrap().latent;
    assert_eq!(latent.column(0), latent.column(1));
    let covariance = sample_covariance(&latent);
    assert!(covariance[[0, 2]] < 0.3 * covariance[[0, 0]]);
}

#[cfg(feature = "csv")]
#[test]
fn draws_are_written_to_the_bit_and_text_stays_text() {
    let model = regression("y ~ x + (1 | firm)").errors(Errors::student_t());
    let draws =
        model.sampler(&Sampler::seeded(1).draws(20)).fit(&panel(0..48)).unwrap().draws(40).unwrap();
    assert_eq!(draws.numbers("chain").unwrap()[9..11], [1.0, 2.0]);
    assert_eq!(draws.numbers("draw").unwrap()[9..11], [10.0, 1.0]);
    let file = tempfile::NamedTempFile::new().unwrap();
    draws.write_csv(&file).unwrap();
    let names: Vec<&str> = draws.columns().map(|column| column.0).collect();
    assert_eq!(Table::read(&bayeslm::data::Csv::open(&file).unwrap(), &names).unwrap(), draws);

    let text = table(&[("=n", &[-1.0, f64::NAN, 1e-300])])
        .with_labels("a,b", labels("=1+1 -5 \"q\""))
        .unwrap();
    text.write_csv(&file).unwrap();
    assert_eq!(
        std::fs::read_to_string(&file).unwrap(),
        "'=n,\"a,b\"\n-1,'=1+1\n,-5\n1e-300,\"\"\"q\"\"\"\n"
    );
}

/// 30 subjects at 10 times, with errors from a function of the subject and the last error.
fn visits(rng: &mut Rng, error: impl Fn(f64, f64, f64, &mut Rng) -> f64) -> Table {
    let mut y = Vec::new();
    for subject in 0..30 {
        let level = normal(rng);
        let mut last = 0.0;
        for time in 0..10 {
            last = error(f64::from(subject), f64::from(time), last, rng);
            y.push(level + 0.2 * f64::from(time) + last);
        }
    }
    table(&[
        ("y", &y),
        ("subject", &column(300, |i| (i / 10.0).floor())),
        ("time", &column(300, |i| i % 10.0)),
    ])
}

#[test]
fn the_checks_of_a_mixed_model_see_within_its_groups() {
    let model = || regression("y ~ time + (1 | subject)").time("time");
    let check = |model: Regression, rows: &Table| {
        model.fit(rows).unwrap().check_errors(rows, None).unwrap()
    };

    let serial = visits(&mut rng(1), |_, _, last, rng| 0.7 * last + normal(rng));
    let checks = check(model(), &serial);
    assert!(checks.serial < 1e-3 && checks.other_change.unwrap().contains("within subject"));

    let slopes =
        visits(&mut rng(2), |subject, time, _, rng| 0.3 * subject.sin() * time + normal(rng));
    assert!(check(model(), &slopes).clustered.unwrap() < 1e-3);
    assert_eq!(check(regression("y ~ time + (time | subject)"), &slopes).other_change, None);

    let by_time = visits(&mut rng(3), |_, time, _, rng| (0.2 * time).exp() * normal(rng));
    let by_subject = visits(&mut rng(4), |subject, _, _, rng| subject.sin().exp() * normal(rng));
    for (rows, term) in [(by_time, "time"), (by_subject, "factor(`subject`)")] {
        let checks = check(model(), &rows);
        assert_eq!(checks.advice, Errors::varying(&format!("~ {term}")).unwrap());
        let cured = model().errors(checks.advice).sampler(&Sampler::seeded(1).draws(50));
        assert!(checks.unequal < 1e-3 && check(cured, &rows).unequal > 0.01);
    }
}

#[test]
fn the_checks_of_a_mixed_model_are_calibrated() {
    let quiet = share(200, |rng| {
        let rows = visits(rng, |_, _, _, rng| normal(rng));
        let fit = regression("y ~ time + (1 | subject)").time("time").fit(&rows).unwrap();
        let checks = fit.check_errors(&rows, None).unwrap();
        checks.advice == Errors::normal() && checks.other_change.is_none()
    });
    assert!(quiet > 0.9, "{quiet}");
}

/// In a Latin square the items' slopes can stand for the subjects' intercepts, and some sds are 0. A
/// chain that starts far out along either must come back.
#[test]
#[ignore = "a long simulation"]
fn a_latin_square_mixes_from_every_seed() {
    const SUBJECTS: usize = 32;
    const ROWS: usize = SUBJECTS * 24;
    let subject = |i: f64| i % SUBJECTS as f64;
    let item = |i: f64| (i / SUBJECTS as f64).floor();
    let a = |i: f64| (subject(i) + item(i)) % 2.0 - 0.5;
    let b = |i: f64| ((subject(i) + item(i)) % 4.0 / 2.0).floor() - 0.5;
    let noise = normals(&mut rng(5), ROWS);
    let effects = |i: f64| subject(i).powi(2).sin() + (0.5 + a(i)) * item(i).powi(2).cos();
    let rows = table(&[
        ("y", &column(ROWS, |i| effects(i) + noise[i as usize])),
        ("a", &column(ROWS, a)),
        ("b", &column(ROWS, b)),
        ("subject", &column(ROWS, subject)),
        ("item", &column(ROWS, item)),
    ]);
    for seed in 0..20 {
        let errors = if seed % 2 == 0 { Errors::normal() } else { Errors::student_t() };
        let model = regression("y ~ a + b + (a + b | subject) + (a + b | item)").errors(errors);
        let fit = model.sampler(&Sampler::seeded(seed).draws(150)).fit(&rows).unwrap();
        for line in fit.summary(0.99).unwrap().hyperparameters {
            assert!(line.name == "nu" || line.interval.1 < 2.0, "{seed}: {}", line.name);
        }
    }
}
