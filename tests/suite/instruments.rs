//! Instruments: two-stage least squares when they are strong, and honesty when they are not.

use bayeslm::{Errors, Fit, Fitted};

use crate::instrument_coverage::Experiment;
use crate::panels::{first_stage_in_fixest, is_fixests, is_fixests_under, panel};
use crate::support::*;

#[test]
fn strong_instruments_give_fixests_numbers() {
    for (name, model) in [
        ("instrument", regression("y ~ c | x ~ z1")),
        ("instruments", regression("y ~ c | firm + year | x ~ z1 + z2").precision_weights("w")),
        ("two_endogenous", regression("y ~ c | firm[year] | x + x2 ~ z1 + z2 + z3")),
    ] {
        is_fixests(name, &model);
        is_fixests_under(name, &model, "iid", Errors::normal());
    }
}

#[test]
fn the_summary_has_the_first_stage() {
    let model = regression("y ~ c | x ~ z1").errors(Errors::robust().with_stata_correction());
    let summary = model.fit(&panel()).unwrap().summary(0.95).unwrap();
    let [stage] = &summary.first_stages[..] else { panic!("there is one first stage") };
    let effect = &stage.instruments[0];
    let found = [effect.mean, effect.sandwich.unwrap().standard_error, stage.effective_f];
    all_close(&found, &first_stage_in_fixest(), 1e-8);
    assert!(!summary.has_weak_instruments && summary.to_string().contains("ffective F"));
}

#[test]
fn absorbed_effects_are_indicators_under_any_errors() {
    // The second instrument is weak.
    for instrument in ["z1", "z3"] {
        for errors in [Errors::normal(), Errors::robust(), by("firm"), Errors::serial()] {
            println!("{instrument}, {errors}");
            let ends = |formula: String| {
                let fit = regression(&formula).errors(errors.clone()).fit(&panel()).unwrap();
                let quartiles = |name| fit.coefficient_named(name).unwrap().interval(0.5).unwrap();
                ["x", "c"].map(|name| <[f64; 2]>::from(quartiles(name))).concat()
            };
            let expected = ends(format!("y ~ c + factor(state) | x ~ {instrument}"));
            all_close(&ends(format!("y ~ c | state | x ~ {instrument}")), &expected, 1e-5);
        }
    }
}

#[test]
fn one_weak_instrument_gives_the_interval_of_anderson_and_rubin() {
    let fitted = |seed: u64| {
        let rows = Experiment::new(1, 3.0).rows(&mut rng(seed));
        (regression("y ~ c | x ~ z0").fit(&rows).unwrap(), rows)
    };
    let effective_f = |fit: &Fit| fit.summary(0.95).unwrap().first_stages[0].effective_f;
    let (fit, rows) =
        (0..50).map(fitted).find(|(fit, _)| (3.0..5.0).contains(&effective_f(fit))).unwrap();
    // Their test is that of the instrument, on the outcome less a slope times the regressor.
    for probability in [0.1, 0.3, 0.7, 0.9] {
        let slope = fit.coefficient_named("x").unwrap().quantile(probability).unwrap();
        let reduced = regression(&format!("I(y - {slope} * x) ~ c + z0")).fit(&rows).unwrap();
        close(reduced.coefficient(2).unwrap().cdf(0.0), probability, 0.01);
    }
}

#[test]
fn rows_that_say_nothing_leave_it_unbounded_or_to_the_prior() {
    let rows = Experiment::new(1, 0.0).rows(&mut rng(1));
    let model = regression("y ~ c | x ~ z0");
    let fit = model.fit(&rows).unwrap();
    assert_eq!(ends_of(&fit.coefficient_named("x").unwrap()), [f64::NEG_INFINITY, f64::INFINITY]);
    assert!(!fit.summary(0.95).unwrap().to_string().contains("NaN"));

    let fit = model.with_mean_sd("x", 0.5, 1.0).unwrap().fit(&rows).unwrap();
    let slope = fit.coefficient_named("x").unwrap();
    let [low, high] = ends_of(&slope);
    assert!(low > -3.0 && high < 4.0 && high - low > 2.0, "{low} {high}");
    assert!(
        slope.sd().is_finite()
            && fit.predict(&rows).unwrap().observation(0).unwrap().sd().is_finite()
    );
    assert_eq!(fit.draws(100).unwrap().rows(), 100);
}

#[test]
fn a_prior_meets_a_strong_instrument_by_precision() {
    let model = regression("y ~ c | x ~ z1").errors(Errors::robust());
    let flat = model.fit(&panel()).unwrap().coefficient_named("x").unwrap();
    let prior = model.with_mean_sd("x", flat.mean() + flat.sd(), flat.sd()).unwrap();
    let both = prior.fit(&panel()).unwrap().coefficient_named("x").unwrap();
    close(both.mean() - flat.mean(), flat.sd() / 2.0, 0.03);
    close(both.sd(), flat.sd() / 2f64.sqrt(), 0.03);
}

#[test]
fn no_answer_depends_on_the_units() {
    for instrument in ["z1", "z3"] {
        let quartiles = |formula: String| {
            let fit = regression(&formula).errors(Errors::robust()).fit(&panel()).unwrap();
            <[f64; 2]>::from(fit.coefficient(1).unwrap().interval(0.5).unwrap())
        };
        let plain = quartiles(format!("y ~ c | x ~ {instrument}"));
        let far = quartiles(format!("I(1e9 * y + 1e12) ~ c | I(1e-9 * x) ~ I(1e6 + {instrument})"));
        all_close(&far.map(|end| end * 1e-18), &plain, 1e-6);
    }
}

#[test]
fn an_instrument_that_fits_exactly_gives_least_squares() {
    let fit = regression("y ~ c | x ~ I(2 * x - c)").fit(&panel());
    let plain = regression("y ~ x + c").fit(&panel()).unwrap();
    all_close(
        &ends_of(&fit.unwrap().coefficient(1).unwrap()),
        &ends_of(&plain.coefficient(1).unwrap()),
        1e-8,
    );
}

#[test]
fn what_cannot_be_identified_is_an_error() {
    let fails = |formula: &str| message(regression(formula).fit(&panel()));
    let found = fails("y ~ c | x + x2 ~ z1");
    assert!(found.contains("2 endogenous") && found.contains("1 instrument"), "{found}");
    let found = fails("y ~ c | x + x2 ~ z1 + w");
    assert!(found.contains("they are weak") && found.contains("effective F"), "{found}");
    let found = fails("y ~ c | firm | x ~ state");
    assert!(found.contains("0 instruments"), "{found}");
    assert!(fails("y ~ c + (1 | firm) | x ~ z1").starts_with("instruments leave no likelihood"));
}
