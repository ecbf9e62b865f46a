//! The figures of a formula's fit, read back from their SVG.

use bayeslm::data::Table;
use bayeslm::mcmc::Sampler;
use bayeslm::plot::{self, Figure};
use bayeslm::{Errors, Fit, Likelihood};

use crate::figures::{says, texts};
use crate::margins::unbalanced;
use crate::printed_tables::awkward_rows;
use crate::support::*;

fn fitted(formula: &str) -> Fit {
    regression(formula).fit(&unbalanced()).unwrap()
}

fn count(figure: &Figure, element: &str) -> usize {
    figure.to_svg().unwrap().matches(&format!("<{element}")).count()
}

fn mentions(figure: &Figure, part: &str) -> bool {
    texts(figure).iter().any(|text| text.contains(part))
}

#[test]
fn an_effect_has_the_rows_and_the_means_band_and_more_when_asked() {
    let rows = unbalanced();
    let fit = fitted("y ~ x * g");
    let plain = fit.effect(&rows, "x").figure(0.9).unwrap();
    says(&plain, &["Mean y by x, at g = a", "Mean response, 90%", "Rows, adjusted"]);
    assert!(!mentions(&plain, "New observation"));
    // The legend has one more.
    assert_eq!(count(&plain, "circle"), 151);

    let wide = fit.effect(&rows, "x").with_new_observation().figure(0.9).unwrap();
    says(&wide, &["New observation, 90%"]);
    assert_eq!(count(&wide, "polygon"), count(&plain, "polygon") + 2);

    let each = fit.effect(&rows, "x").by("g").figure(0.9).unwrap();
    says(&each, &["Mean y by x and g", "g = a", "g = b", "g = c"]);
    assert_eq!(count(&each, "polygon"), count(&plain, "polygon") + 2);
}

#[test]
fn a_curve_breaks_at_a_jump() {
    let rows = unbalanced();
    let bands =
        |formula| count(&fitted(formula).effect(&rows, "x").figure(0.9).unwrap(), "polygon");
    assert_eq!(bands("y ~ x * I(x >= 1.5)"), bands("y ~ x") + 1);
    assert_eq!(bands("y ~ x + pmax(x - 1.5, 0)"), bands("y ~ x"));
}

#[cfg(feature = "csv")]
#[test]
fn dates_are_drawn_as_dates() {
    let check = |date: &dyn Fn(usize) -> String, ticks: &[&str], middle: &str| {
        let row = |i: usize| format!("{},{},{}\n", date(i), i * i % 7, i % 3);
        let text = format!("day,y,x\n{}", String::from_iter((1..=11).map(row)));
        with_file(text, |rows| {
            let fit = regression("y ~ day + x").fit(&rows).unwrap();
            says(&fit.effect(&rows, "day").figure(0.9).unwrap(), ticks);
            assert!(mentions(&fit.effect(&rows, "x").figure(0.9).unwrap(), middle));
        });
    };
    check(&|i| format!("2020-03-{i:02}"), &["2020-03-03", "2020-03-05"], "day = 2020-03-06");
    check(&|i| format!("2021-{i:02}-15"), &["2021-04", "2021-07"], "day = 2021-06-1");
    check(&|i| format!("{}-07-01", 1950 + 4 * i), &["1960", "1990"], "day = 1974-07-01");
}

#[test]
fn many_rows_are_binned() {
    let rows =
        table(&[("y", &column(20_000, |i| (i * i).sin())), ("x", &column(20_000, f64::cos))]);
    let figure = regression("y ~ x").fit(&rows).unwrap().effect(&rows, "x").figure(0.9).unwrap();
    says(&figure, &["Binned means"]);
    assert!((25..40).contains(&count(&figure, "circle")));
}

#[test]
fn an_event_study_has_its_periods_in_order_with_the_reference() {
    let fit = fitted("y ~ relevel(factor(year), \"2\") | firm");
    let figure = fit.term("year").unwrap().figure(0.95).unwrap();
    says(&figure, &["Coefficients of year, with 95% credible intervals", "Reference"]);
    assert_eq!(
        texts(&figure).windows(5).filter(|own| own == &["0", "1", "2", "3", "4"]).count(),
        1
    );
}

fn studies() -> Table {
    let numbers = table(&[("y", &[0.1, 0.5, -0.2, 0.9]), ("w", &[25.0, 100.0, 4.0, 25.0])]);
    with_letters(numbers, "study", "pqr<")
}

/// With no effects of their own the pooled estimate is 74.2/154, and its sd 1/√154.
#[test]
fn a_forest_has_each_study_the_pooled_estimate_and_a_new_study() {
    let forest = |formula| {
        let model = regression(formula).likelihood(Likelihood::known_sd(1.0).unwrap());
        let fit = model.precision_weights("w").fit(&studies()).unwrap();
        fit.forest_figure(&studies(), 0.95).unwrap()
    };
    let common = forest("y ~ 1");
    says(&common, &["0.10 [-0.29, 0.49]", "Pooled", "0.48 [0.32, 0.64]"]);
    assert!(!mentions(&common, "A new study"));
    says(&forest("y ~ (1 | study)"), &["p", "&lt;", "Pooled", "A new study"]);
    assert!(
        message(fitted("y ~ x").forest_figure(&unbalanced(), 0.9)).contains("precision_weights")
    );
}

#[test]
fn only_a_sampled_fit_has_traces() {
    let sampler = Sampler::seeded(1).chains(2).warm_up(30).draws(100);
    let model = regression("y ~ x").errors(Errors::student_t()).sampler(&sampler);
    let traces = model.fit(&unbalanced()).unwrap().trace_figure().unwrap();
    assert!(["x, R-hat", "sigma, R-hat", "nu, R-hat"].iter().all(|name| mentions(&traces, name)));
    assert!(message(fitted("y ~ x").trace_figure()).contains("no traces"));
}

#[test]
fn a_caterpillar_has_a_panel_for_each_term() {
    let effects = fitted("y ~ x + (x | firm)").group_effects("firm", 0.9).unwrap();
    let figure = plot::caterpillar(&effects);
    says(&figure, &["intercept by firm, in order", "x by firm, in order"]);
    assert_eq!(texts(&figure).iter().filter(|text| *text == "firm[4]").count(), 2);
}

#[test]
fn levels_stay_text() {
    let rows = awkward_rows();
    let fit = regression("y ~ g * `=x`").fit(&rows).unwrap();
    for figure in [
        fit.effect(&rows, "g").figure(0.9),
        fit.effect(&rows, "=x").by("g").figure(0.9),
        fit.margins(&rows).means("g").unwrap().figure(0.9),
        fit.term("g").unwrap().figure(0.9),
    ] {
        let svg = figure.unwrap().to_svg().unwrap();
        assert!(svg.contains("&lt;/td&gt;&lt;script&gt;") && !svg.contains("<script"));
    }
}
