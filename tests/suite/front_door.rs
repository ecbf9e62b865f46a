//! From a table and a formula to answers in the table's terms.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use bayeslm::averaging::{GPrior, ModelPrior, ModelSpace};
use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, array, aview1};
use bayeslm::regression::{Progress, Slopes, Stage};
use bayeslm::report::side_by_side;
use bayeslm::shrinkage::{GlobalScale, LaplacePrior, horseshoe, laplace};
use bayeslm::{
    EmpiricalBayes, Error, Fitted, Likelihood, Posterior, Prior, Regression, Scaling, Weights,
};

use crate::support::*;

/// The expected values are from `lm`, `confint`, `vcov` and `predict` in R 4.2.2.
#[cfg(feature = "csv")]
#[test]
fn the_wage_equation_is_rs() {
    let wages = wages();
    let fit =
        regression("log(wage) ~ educ * exper + I(exper^2) + I(tenure > 5)").fit(&wages).unwrap();
    all_close(
        &<[f64; 2]>::from(fit.coefficient_named("educ:exper").unwrap().interval(0.95).unwrap()),
        &[-2.2764222198e-03, -3.6461995506e-04],
        1e-8,
    );
    let effect = &fit.average_effects(&wages, "exper", 0.95).unwrap()[0];
    all_close(&<[f64; 2]>::from(effect.interval), &[7.8539730899e-03, 1.5503898733e-02], 1e-8);
    let worker = table(&[("tenure", &[7.0]), ("EXPER", &[10.0]), ("educ", &[16.0])]);
    all_close(
        &<[f64; 2]>::from(fit.predict(&worker).unwrap().observation_intervals(0.95).unwrap()[0]),
        &[1.3239647950e+00, 3.0227276846e+00],
        1e-8,
    );

    let weights =
        wages.numbers("tenure").unwrap().iter().map(|tenure| 1.0 / (1.0 + tenure)).collect();
    let fit = regression("wage ~ educ + offset(exper / 10)")
        .precision_weights("w")
        .fit(&wages.with_numbers("w", weights).unwrap())
        .unwrap();
    all_close(
        &<[f64; 2]>::from(fit.predict(&worker).unwrap().latent_intervals(0.95).unwrap()[0]),
        &[6.2744173128e+00, 7.0113175786e+00],
        1e-8,
    );
}

/// A noisy line, with a factor and a column of counts.
fn survey(rows: std::ops::Range<usize>) -> Table {
    let column = |value: fn(f64) -> f64| rows.clone().map(|i| value(i as f64)).collect::<Vec<_>>();
    let numbers = table(&[
        ("y", &column(|i| 0.2 * i + (i * i).sin())),
        ("x", &column(|i| 1.0 + i)),
        ("z", &column(f64::cos)),
        ("n", &column(|i| i % 4.0)),
    ]);
    numbers.with_labels("g", rows.map(|i| ["a", "b|*", "c"][i % 3].to_owned()).collect()).unwrap()
}

#[test]
fn each_call_reaches_its_model() {
    let rows = survey(0..30);
    let start = || regression("y ~ x + g");
    let (x, y) = start().fit(&rows).unwrap().design().series(&rows).unwrap();
    let statistics = summarize(&Data { x: x.clone(), y: y.clone() });
    let noise = Likelihood::unknown_variance();
    let run = Sampler::seeded(0);
    let scaling = Scaling::Standardized;
    let exact = |prior: bayeslm::Result<Prior<f64>>, noise| {
        Box::new(Posterior::from_statistics(prior.unwrap(), noise, &statistics).unwrap())
    };
    let half = Likelihood::half_cauchy(0.1).unwrap();
    let infinite = f64::INFINITY;
    let mut counted = Posterior::from_prior(flat(4), noise);
    counted
        .absorb_weighted(&x, &y, Weights::Frequency(aview1(rows.numbers("n").unwrap())))
        .unwrap();
    let lambda = LaplacePrior::GammaOnLambdaSquared { shape: 0.5, rate: 0.5 / 30.0 };
    // A matrix does not say that its columns are one factor's, so its baseline is not shrunk.
    let columns = || regression("y ~ x + I(1 * (g == \"b|*\")) + I(1 * (g == \"c\"))");
    let pairs: [(Regression, Box<dyn Fitted>); 9] = [
        (
            start().with_mean_sd("g[c]", 1.0, 0.1).unwrap().likelihood(half),
            exact(
                Prior::from_mean_sd(
                    &array![0.0, 0.0, 0.0, 1.0],
                    &array![infinite, infinite, infinite, 0.1],
                ),
                half,
            ),
        ),
        (start().frequency_weights("n"), Box::new(counted)),
        (start().weakly_informative(), exact(Prior::weakly_informative(&statistics), noise)),
        (start().g_prior(), exact(Prior::zellner_g(&statistics, 30.0), noise)),
        (
            start().slopes(Slopes::ZellnerG(Some(2.0))),
            exact(Prior::zellner_g(&statistics, 2.0), noise),
        ),
        (columns().ridge(), Box::new(EmpiricalBayes::<f64>::fit(&statistics, scaling).unwrap())),
        (columns().lasso(), Box::new(laplace(&statistics, noise, lambda, scaling, &run).unwrap())),
        (
            columns().horseshoe(),
            Box::new(horseshoe(&statistics, noise, GlobalScale::Automatic, scaling, &run).unwrap()),
        ),
        (
            start().model_average(),
            Box::new(
                ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::BetaBinomial { a: 1.0, b: 1.0 })
                    .together(&[2, 3])
                    .enumerate(&statistics)
                    .unwrap(),
            ),
        ),
    ];
    for (regression, expected) in pairs {
        let fit = regression.fit(&rows).unwrap();
        // Rounding parts two chains, so they agree only to Monte Carlo error.
        let tolerance =
            if fit.summary(0.9).unwrap().noise_sd.diagnostics.is_some() { 0.02 } else { 1e-9 };
        all_close(
            &fit.predict(&rows).unwrap().observation_variance(),
            &expected.predict(&x).unwrap().observation_variance(),
            tolerance,
        );
        close(fit.mean().unwrap()[1], expected.mean().unwrap()[1], tolerance);
    }
}

#[test]
fn settings_that_would_be_ignored_are_refused() {
    let start = || regression("y ~ x");
    for (regression, reason) in [
        (start().with_mean_sd("x", 0.0, 1.0).unwrap().horseshoe(), "with_mean_sd"),
        (start().with_mean_sd("z", 0.0, 1.0).unwrap(), "nothing is named \"z\""),
        (start().free_interactions(), "goes with model averaging"),
        (start().precision_weights("z"), "row 2, column \"z\": a weight"),
    ] {
        assert!(message(regression.fit(&survey(0..9))).contains(reason), "{reason}");
    }
    assert!(start().with_mean_sd("x", 0.0, -1.0).is_err());
    let fit = start().fit(&survey(0..9)).unwrap();
    assert!(
        message(fit.predict(&table(&[("x", &[1.0, f64::NAN])]))).contains("row 1, column \"x\"")
    );
}

#[test]
fn more_rows_give_the_fit_to_all_and_comparisons_need_the_same_rows() {
    let all = survey(0..30);
    let start = || regression("y ~ x + g").g_prior();
    let whole = start().fit(&all).unwrap();
    let grown = start().fit(&survey(0..9)).unwrap().update(&survey(9..30)).unwrap();
    same_posterior(&grown.to_posterior().unwrap(), &whole.to_posterior().unwrap(), 1e-11);

    // Against the constant, BF = (1 + g)^((n − 1 − k)/2) / (1 + g(1 − R²))^((n − 1)/2).
    let constant = regression("y ~ 1").fit(&all).unwrap();
    let unexplained = 1.0 - whole.statistics().unwrap().ols().unwrap().r_squared();
    close(
        grown.log_bayes_factor(&constant).unwrap(),
        13.0 * 31f64.ln() - 14.5 * (1.0 + 30.0 * unexplained).ln(),
        1e-10,
    );

    let each = |fit: &bayeslm::Fit| fit.leave_one_out(&all).unwrap().log_densities();
    let paired = each(&whole) - each(&constant);
    let found = grown.compare(&constant, &all).unwrap();
    all_close(
        &[found.difference, found.standard_error],
        &[paired.sum(), paired.std(1.0) * 30f64.sqrt()],
        1e-10,
    );

    for other in [
        start().fit(&survey(1..31)),
        start().precision_weights("x").fit(&all),
        regression("z ~ x").g_prior().fit(&all),
    ] {
        let other = other.unwrap();
        assert!(
            message(whole.log_bayes_factor(&other)).contains("same rows")
                && whole.compare(&other, &all).is_err()
        );
    }
    assert!(message(whole.leave_one_out(&survey(1..31))).contains("not the rows"));
    assert!(matches!(
        regression("y ~ x").fit(&all).unwrap().log_bayes_factor(&constant),
        Err(Error::NoEvidence { .. })
    ));
}

#[test]
fn average_effects_are_averages_of_changes_in_the_prediction() {
    let rows = survey(0..40);
    let fit = regression(
        "y ~ ns(x, 3) * g + poly(log(x), 2):z + scale(x):n + bs(x / (2 + z), 4) + offset(sqrt(x))",
    )
    .fit(&rows)
    .unwrap();
    let mean_with = |name: &str, column: bayeslm::data::Column| {
        let changed = rows
            .columns()
            .filter(|each| each.0 != name)
            .fold(Table::new().with_column(name, column).unwrap(), |table, (name, column)| {
                table.with_column(name, column.clone()).unwrap()
            });
        fit.predict(&changed).unwrap().mean().mean().unwrap()
    };
    let moved = |by: f64| {
        mean_with("x", bayeslm::data::Column::Numbers((1..41).map(|x| f64::from(x) + by).collect()))
    };
    close(
        fit.average_effects(&rows, "x", 0.9).unwrap()[0].mean,
        (moved(1e-5) - moved(-1e-5)) / 2e-5,
        1e-6,
    );
    let at =
        |level| mean_with("g", bayeslm::data::Column::Labels([level; 40].into_iter().collect()));
    let effects = fit.average_effects(&rows, "g", 0.9).unwrap();
    assert_eq!([&effects[0].name, &effects[1].name], ["g[b|*]", "g[c]"]);
    close(effects[1].mean, at("c") - at("a"), 1e-9);
}

#[test]
fn a_hypothesis_is_a_contrast() {
    let fit = regression("y ~ x * g + poly(z, 2)").fit(&survey(0..40)).unwrap();
    for (text, weights, offset) in [
        ("x + x:g[b|*] = 0.2", vec![(1, 1.0), (6, 1.0)], -0.2),
        ("(g[c] - 2*`poly(z, 2)[1]`) / 4 < -x", vec![(1, -1.0), (3, -0.25), (4, 0.5)], 0.0),
        ("1e-1-intercept", vec![(0, -1.0)], 0.1),
    ] {
        let mut contrast = Array1::zeros(8);
        for (j, weight) in weights {
            contrast[j] = weight;
        }
        close(
            fit.hypothesis(text).unwrap().quantile(0.1).unwrap(),
            fit.contrast(&contrast).unwrap().quantile(0.1).unwrap() + offset,
            1e-12,
        );
    }
    for (text, reason) in [
        ("xx = 0", "expected a number or a coefficient"),
        ("x / 0", "divides by 0"),
        ("(x", "closing"),
    ] {
        assert!(message(fit.hypothesis(text)).contains(reason), "{text}");
    }
}

#[test]
fn fits_line_up_by_name() {
    let rows = survey(0..30);
    let short = regression("y ~ x").fit(&rows).unwrap();
    let long = regression("y ~ g + x").ridge().fit(&rows).unwrap();
    let table = side_by_side(&[("<b>", &short), ("long", &long)], 0.9).unwrap();
    let markdown = table.to_markdown();
    let cells = |name: &str| {
        let line = markdown.lines().find(|line| line.starts_with(&format!("| {name} "))).unwrap();
        line.split(" | ")
            .skip(1)
            .map(|cell| cell.trim_matches([' ', '|']).parse().ok())
            .collect::<Vec<Option<f64>>>()
    };
    close(cells("x")[0].unwrap(), short.mean().unwrap()[1], 1e-3);
    close(cells("x")[1].unwrap(), long.mean().unwrap()[3], 1e-3);
    assert!(matches!(cells(r"g\[b\|\*\]")[..], [None, Some(_)]) && markdown.contains(r"\<b\>"));
    assert!(table.to_string().contains("90% credible intervals"));
}

#[test]
fn progress_is_reported_and_can_stop_the_fit() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let rows = survey(0..10_000);
    let log = seen.clone();
    let watched = regression("y ~ g").lasso().on_progress(move |progress| {
        log.lock().unwrap().push(progress);
        if progress.stage == Stage::Solving {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    assert_eq!(watched.fit(&rows).unwrap_err(), Error::Stopped);
    let ends_reading = |progress: &Progress| {
        progress.stage == Stage::Reading { pass: 1 } && progress.done == 10_000
    };
    assert!(seen.lock().unwrap().iter().any(ends_reading));
    assert_eq!(
        regression("y ~ x").on_progress(|_| ControlFlow::Break(())).fit(&rows).unwrap_err(),
        Error::Stopped
    );
}

#[cfg(feature = "serde")]
#[test]
fn a_saved_fit_keeps_what_its_design_learned() {
    let rows = survey(0..30);
    let start = regression(
        "y ~ relevel(g, \"c\") + poly(x, 2) + ns(z, 2) + bs(sin(x), 3) + scale(n) + offset(z)",
    );
    let fit = start
        .with_mean_sd("scale(n)", 0.0, 1.0)
        .unwrap()
        .precision_weights("x")
        .fit(&rows)
        .unwrap();
    let answer = |fit: &bayeslm::Fit| {
        fit.update(&survey(30..33))
            .unwrap()
            .predict(&survey(50..52))
            .unwrap()
            .observation_variance()
    };
    crate::saved_state::comes_back("fit", Ok(fit.clone()));
    for copy in crate::saved_state::fixture_in::<bayeslm::Fit>(2, "fit") {
        all_close(&answer(&copy), &answer(&fit), 1e-9);
        assert!(copy.leave_one_out(&rows).is_ok());
    }
    let short = Sampler::seeded(1).chains(2).warm_up(0).draws(4);
    for regression in [Regression::ridge, Regression::lasso, Regression::model_average]
        .map(|choose| choose(regression("y ~ .").sampler(&short)))
    {
        let fit = regression.fit(&rows).unwrap();
        all_close(&answer(&crate::saved_state::reloaded(&fit)[1]), &answer(&fit), 1e-6);
    }
    let design = &crate::saved_state::reloaded(fit.design())[0];
    assert_eq!(design.matrix(&rows), fit.design_matrix(&rows));
}

#[cfg(feature = "plot")]
#[test]
fn figures_speak_of_the_variables() {
    let rows = survey(0..30)
        .with_numbers("<v>", (0..30).map(|i| 1e9 * f64::from(i % 7)).collect())
        .unwrap();
    let fit = regression("y ~ poly(x, 2) + g + `<v>`").fit(&rows).unwrap();
    let curve =
        fit.effect_figure(&rows, "x", &table(&[("<v>", &[2.0])]), 0.9).unwrap().to_svg().unwrap();
    assert!(curve.contains("&lt;v&gt; = 2") && !curve.contains("New observation"));
    assert!(
        fit.effect_figure(&rows, "g", &Table::new(), 0.9)
            .unwrap()
            .to_svg()
            .unwrap()
            .contains("x = 15.50")
    );
    assert!(message(fit.effect_figure(&rows, "z", &Table::new(), 0.9)).contains("no column \"z\""));
    for figure in [fit.residual_figure(&rows), fit.quantile_figure(&rows)] {
        assert_eq!(figure.unwrap().to_svg().unwrap().matches("<circle").count(), 30);
    }
    let svg = bayeslm::plot::coefficients(&fit.summary(0.9).unwrap()).to_svg().unwrap();
    assert!(svg.contains("&lt;v&gt;") && !svg.contains("<v>"));
}
