//! Every prior, error law and mix of terms, through every question.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, Axis, aview1};
use bayeslm::{Errors, Fit, Fitted, Likelihood, Regression};
use rayon::prelude::*;

use crate::support::*;

const ROWS: usize = 48;
const DRAWS: usize = 600;

/// Two answers that rest on different draws agree to this share of an sd.
const MONTE_CARLO: f64 = 0.4;

const PRIORS: [fn(Regression) -> Regression; 9] = [
    |model| model,
    |model| model.with_mean_sd("a", 0.5, 0.3).unwrap(),
    Regression::weakly_informative,
    Regression::g_prior,
    Regression::ridge,
    Regression::lasso,
    Regression::horseshoe,
    |model| model.with_bounds("a", 0.7, 3.0).unwrap(),
    |model| model.with_sum(&["a", "kind[r]"], 1.0).unwrap(),
];

const TERMS: [&str; 12] = [
    "",
    "+ (1 | school)",
    "+ s(x, k = 6)",
    "| year",
    "+ (a | school) + s(x, k = 6)",
    "+ (1 | school) | year",
    "+ s(x, k = 6) | year",
    "+ (1 | school) + s(x, k = 6) | year",
    "+ s(x, period = 2, k = 4) + (1 | school)",
    "+ te(x, w, k = 4)",
    "+ bart(x, factor(year), trees = 10) + (1 | school)",
    "+ bart(x, w, trees = 10) | year",
];

/// So many of the first priors, error laws and terms are crossed in full. The others take a third of the turns.
const CROSSED: Case = Case { prior: 7, law: 4, terms: 8 };

fn error_laws() -> [Errors; 6] {
    let spread = |errors: Errors| errors.with_spread("~ x").unwrap();
    [
        Errors::normal(),
        Errors::student_t(),
        spread(Errors::normal()),
        spread(Errors::student_t()),
        spread(Errors::ar1()),
        Errors::unstructured(),
    ]
}

fn noise_priors() -> [Likelihood<f64>; 4] {
    let half_cauchy = Likelihood::half_cauchy(1.0).unwrap();
    [Likelihood::unknown_variance(), inverse_gamma(3.0, 2.0), half_cauchy, unit_noise()]
}

fn rows() -> Table {
    let noise = normals(&mut rng(1), ROWS);
    let x = |i: f64| (0.618 * i).fract() * 2.0;
    let a = |i: f64| (i * i).sin();
    let school = |i: f64| (i / 8.0).floor();
    let y =
        |i: f64| a(i) + (2.0 * x(i)).sin() + school(i).cos() + 0.5 * (i % 3.0) + noise[i as usize];
    let numbers = table(&[
        ("y", &column(ROWS, y)),
        ("x", &column(ROWS, x)),
        ("a", &column(ROWS, a)),
        ("school", &column(ROWS, school)),
        ("year", &column(ROWS, |i| i % 3.0)),
        ("pupil", &column(ROWS, |i| (i / 4.0).floor())),
        ("visit", &column(ROWS, |i| i % 4.0)),
        ("half", &column(ROWS, |i| i % 2.0)),
        ("pair", &column(ROWS, |i| (i / 2.0).floor())),
        ("wing", &column(ROWS, |i| ((i + 4.0) / 8.0).floor() % 2.0)),
        ("base", &column(ROWS, |i| 0.1 * i.cos())),
        ("w", &column(ROWS, |i| 1.0 + 0.3 * i.sin())),
        ("n", &column(ROWS, |i| if i % 7.0 == 0.0 { 2.0 } else { 1.0 })),
    ]);
    with_letters(numbers, "kind", &"ppqqrrqp".repeat(ROWS / 8))
}

/// One combination. The weights and the prior of σ take turns, so each meets every other setting.
#[derive(Clone, Copy, Debug)]
struct Case {
    prior: usize,
    law: usize,
    terms: usize,
}

impl Case {
    fn all() -> impl Iterator<Item = Self> {
        let laws = error_laws().len();
        let case = move |k: usize| Self {
            prior: k / (laws * TERMS.len()),
            law: k / TERMS.len() % laws,
            terms: k % TERMS.len(),
        };
        let is_taken = |&Self { prior, law, terms }: &Self| {
            let is_crossed = prior < CROSSED.prior && law < CROSSED.law && terms < CROSSED.terms;
            is_crossed || (prior + law + terms) % 3 == 0
        };
        (0..PRIORS.len() * laws * TERMS.len()).map(case).filter(is_taken)
    }

    fn is_correlated(self) -> bool {
        self.law >= CROSSED.law
    }

    /// Whether it has precisions, and whether it has counts.
    fn weights(self) -> (bool, bool) {
        let turn = self.prior + self.law + self.terms;
        (turn % 2 == 1, turn % 4 >= 2 && !self.is_correlated())
    }

    fn model(self) -> Regression {
        let formula = format!("y ~ a + kind + offset(base) {}", TERMS[self.terms]);
        let mut model = PRIORS[self.prior](regression(&formula))
            .errors(error_laws()[self.law].clone())
            .likelihood(noise_priors()[(self.prior + 2 * self.law + self.terms / 2) % 4])
            .sampler(&Sampler::seeded(1).chains(2).warm_up(30).draws(DRAWS / 2));
        let (has_precisions, has_counts) = self.weights();
        if error_laws()[self.law] == Errors::unstructured() {
            // The effects could fit all the rows of one visit in four, and its sd would then have two modes.
            model = model.panel("pair", "half");
        } else if self.is_correlated() {
            model = model.panel("pupil", "visit");
        }
        if has_precisions {
            model = model.precision_weights("w");
        }
        if has_counts {
            model = model.frequency_weights("n");
        }
        model
    }

    fn check(self) {
        let rows = rows();
        let fit = self.model().fit(&rows).unwrap();
        coefficients_agree(&fit, &rows);
        predictions_agree(&fit, &rows);
        margins_agree(&fit, &rows);
        self.checks_agree(&fit, &rows);
        let is_grouping = |name: &&str| TERMS[self.terms].contains(&format!("| {name}"));
        for grouping in ["school", "year"].into_iter().filter(is_grouping) {
            effects_agree(&fit, grouping);
        }
        #[cfg(feature = "serde")]
        comes_back(&fit, &rows);
    }

    fn checks_agree(self, fit: &Fit, rows: &Table) {
        let (has_precisions, has_counts) = self.weights();
        let y = rows.numbers("y").unwrap();
        let mut predicted = fit.predict(rows).unwrap();
        if has_precisions {
            predicted =
                predicted.with_precision_weights(&aview1(rows.numbers("w").unwrap())).unwrap();
        }

        // A row is predicted worse without itself, and on the whole worse still without its half.
        let by_row = fit.leave_one_out(rows).unwrap();
        let with_itself: Array1<f64> =
            (0..ROWS).map(|i| predicted.observation(i).unwrap().ln_pdf(y[i])).collect();
        let loss = &with_itself - &by_row.log_densities();
        let halves = if self.is_correlated() { "wing" } else { "half" };
        let further_loss = by_row.sum() - fit.leave_clusters_out(rows, halves).unwrap().sum();
        // The loss is about the number of unknowns that the rows inform, and trees may have one for each row.
        let most = if TERMS[self.terms].contains("bart") { ROWS as f64 } else { 25.0 };
        if self.is_correlated() {
            // A row that is left out is also predicted from its unit's later rows, for better or worse.
            assert!(loss.sum().abs() < most, "{loss}");
            assert!((-10.0..80.0).contains(&further_loss), "{further_loss}");
        } else {
            assert!(loss.iter().all(|&loss| loss > -0.1), "{loss}");
            assert!((1.0..most).contains(&loss.sum()), "{loss}");
            assert!((-5.0..80.0).contains(&further_loss), "{further_loss}");
        }

        let copies = fit.replicate(rows, DRAWS).unwrap();
        assert_eq!(copies.observed.len(), if has_counts { ROWS + 7 } else { ROWS });
        // This row is its unit's first, so no residual bears on it.
        let own = copies.replicated.column(copies.observed.len() - 4);
        let quartile = predicted.observation(ROWS - 4).unwrap().quantile(0.25).unwrap();
        let below = own.iter().filter(|&&copy| copy < quartile).count() as f64 / DRAWS as f64;
        assert!((below - 0.25).abs() < 0.09, "{below}");

        // The errors are normal and independent. Over all the cases, one run in a thousand fails this by chance.
        let checks = fit.check_errors(rows, Some("half")).unwrap();
        assert!(checks.heavy_tails > 1e-6 && checks.skewed > 1e-6, "{checks}");

        let cases = fit.prior_sensitivity(&[1.0, 0.01]).unwrap();
        all_close(&cases[0].fit.mean().unwrap(), &fit.mean().unwrap(), 1e-9);
        assert!(cases[0].log_bayes_factor.is_none_or(|ln| ln.abs() < 1e-9));
        if (1..=3).contains(&self.prior) {
            let sd = |fit: &Fit| fit.coefficient_named("a").unwrap().sd();
            assert!(sd(&cases[1].fit) < 0.5 * sd(fit));
        }
    }
}

#[track_caller]
fn near(draws: &[f64], mean: f64, sd: f64) {
    let draws = aview1(draws);
    let found = draws.mean().unwrap();
    assert!((found - mean).abs() < MONTE_CARLO * sd, "mean {found}, not {mean} ± {sd}");
    assert!((draws.std(1.0) / sd - 1.0).abs() < MONTE_CARLO, "sd {}, not {sd}", draws.std(1.0));
}

fn coefficients_agree(fit: &Fit, rows: &Table) {
    let slope = fit.coefficient_named("a").unwrap();
    let effect = &fit.average_effects(rows, "a", 0.9).unwrap()[0];
    all_close(&[effect.mean, effect.sd], &[slope.mean(), slope.sd()], 1e-6);
    let draws = fit.draws(DRAWS).unwrap();
    near(draws.numbers("a").unwrap(), slope.mean(), slope.sd());
    let summary = fit.summary(0.9).unwrap();
    let scales = summary.hyperparameters.iter().filter(|line| !line.name.starts_with("edf("));
    for line in scales.chain([&summary.noise_sd]).filter(|line| line.sd > 0.0) {
        // A share of the trees' splits has ties.
        let own = draws.numbers(&line.name).unwrap();
        let share = |side: f64| {
            own.iter().filter(|&&draw| side * (draw - line.median) > 0.0).count() as f64
                / DRAWS as f64
        };
        assert!(share(-1.0) < 0.6 && share(1.0) < 0.6, "{}", line.name);
    }
}

/// `kind` is in no other term, so the differences of its means are its coefficients.
fn margins_agree(fit: &Fit, rows: &Table) {
    let term = fit.term("kind").unwrap();
    let pairs = fit.margins(rows).means("kind").unwrap().pairs().unwrap();
    for (found, expected) in pairs.marginals().unwrap().iter().zip(term.marginals().unwrap()) {
        assert!((found.mean() - expected.mean()).abs() < 1e-6 * expected.sd());
        close(found.sd(), expected.sd(), 1e-6);
    }
    close(pairs.joint().unwrap().tail_probability, term.joint().unwrap().tail_probability, 1e-5);
}

fn predictions_agree(fit: &Fit, rows: &Table) {
    let predicted = fit.predict(rows).unwrap();
    let outcomes = predicted.mean() + fit.residuals(rows).unwrap();
    all_close(&outcomes, rows.numbers("y").unwrap(), 1e-9);
    let draws = fit.predict_draws(rows, DRAWS).unwrap();
    for (i, column) in draws.latent.axis_iter(Axis(1)).enumerate().step_by(10) {
        let latent = predicted.latent(i).unwrap();
        near(&column.to_vec(), latent.mean(), latent.sd());
        let (low, high) = predicted.observation(i).unwrap().interval(0.8).unwrap();
        let inside =
            draws.observation.column(i).iter().filter(|draw| (low..high).contains(draw)).count();
        assert!((inside as f64 / DRAWS as f64 - 0.8).abs() < 0.08, "{inside}");
    }
}

fn effects_agree(fit: &Fit, grouping: &str) {
    let draws = fit.draws(DRAWS).unwrap();
    for effect in fit.group_effects(grouping, 0.5).unwrap() {
        let (low, high) = effect.interval;
        let inside = draws
            .numbers(&effect.name)
            .unwrap()
            .iter()
            .filter(|draw| (low..high).contains(draw))
            .count();
        assert!((inside as f64 / DRAWS as f64 - 0.5).abs() < 0.1, "{}: {inside}", effect.name);
    }
}

#[cfg(feature = "serde")]
fn comes_back(fit: &Fit, rows: &Table) {
    let answers = |fit: &Fit| {
        let summary = fit.summary(0.9).unwrap();
        let lines = summary.coefficients.iter().chain(&summary.hyperparameters);
        let mut numbers: Vec<f64> = lines.map(|line| line.interval.1).collect();
        numbers.extend(ends_of(&fit.predict(rows).unwrap().observation(5).unwrap()));
        numbers.extend(fit.row_weights().iter().flatten().flatten());
        numbers
    };
    let bytes = postcard::to_stdvec(fit).unwrap();
    let copy: Fit = postcard::from_bytes(&bytes).unwrap();
    assert!(postcard::to_stdvec(&copy).unwrap() == bytes);
    all_close(&answers(&copy), &answers(fit), 1e-6);
}

fn check_each(cases: impl Iterator<Item = Case>) {
    let fails = |case: &Case| std::panic::catch_unwind(|| case.check()).is_err();
    let failed: Vec<Case> = cases.collect::<Vec<_>>().into_par_iter().filter(fails).collect();
    assert!(failed.is_empty(), "{failed:?}");
}

#[test]
fn some_of_each_prior_error_law_and_term_answer_every_question() {
    check_each(Case::all().step_by(11));
}

#[test]
#[ignore = "365 models"]
fn every_combination_answers_every_question() {
    check_each(Case::all());
}

#[test]
fn only_a_sandwich_with_scales_and_an_average_with_more_are_refused() {
    let refusal = |model: Regression| message(model.fit(&rows()));
    for formula in ["y ~ a + (1 | school)", "y ~ a + s(x)"] {
        assert!(refusal(regression(formula).errors(Errors::robust())).contains("no likelihood"));
        assert!(refusal(regression(formula).model_average()).contains("the horseshoe selects"));
    }
    let spread = Errors::robust().with_spread("~ x").unwrap();
    assert!(refusal(regression("y ~ a").errors(spread)).contains("no likelihood"));
    assert!(refusal(regression("y ~ a").ridge().errors(by("school"))).contains("no likelihood"));
    for errors in [Errors::student_t(), Errors::robust()] {
        assert!(
            refusal(regression("y ~ a").model_average().errors(errors))
                .contains("the horseshoe selects")
        );
    }
}

#[test]
fn averages_and_sandwiches_answer_too() {
    let rows = rows();
    for (k, formula) in ["y ~ a + kind", "y ~ a + kind | year"].into_iter().enumerate() {
        let start = || regression(formula).precision_weights("w").frequency_weights("n");
        let averages = noise_priors().map(|noise| start().model_average().likelihood(noise));
        for (place, model) in
            [start().errors(Errors::robust())].into_iter().chain(averages).enumerate()
        {
            let fit = model.fit(&rows).unwrap();
            coefficients_agree(&fit, &rows);
            predictions_agree(&fit, &rows);
            margins_agree(&fit, &rows);
            assert!(fit.leave_one_out(&rows).unwrap().sum() < 0.0);
            assert!(fit.check_errors(&rows, None).unwrap().heavy_tails > 1e-4, "{k}, {place}");
            #[cfg(feature = "serde")]
            comes_back(&fit, &rows);
        }
    }
}
