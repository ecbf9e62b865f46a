//! What the figures say, read back from their SVG.

use bayeslm::ndarray::array;
use bayeslm::plot::{self, Figure, Ink};
use bayeslm::{Error, Likelihood, Posterior, Prior, features};

use crate::support::*;

fn texts(figure: &Figure) -> Vec<String> {
    let svg = figure.to_svg().unwrap();
    assert!(!svg.contains("NaN") && svg.len() < 400_000);
    let text = |element: &str| element.split(['>', '<']).nth(1).unwrap().trim().to_owned();
    svg.split("<text").skip(1).map(text).collect()
}

#[track_caller]
fn says(figure: &Figure, expected: &[&str]) {
    let texts = texts(figure);
    assert!(expected.iter().all(|expected| texts.iter().any(|text| text == expected)), "{texts:?}");
}

#[test]
fn every_figure_has_its_labels_and_keeps_names_as_text() {
    let ((x, y), name) = (five_rows(), "R&amp;D &lt;5%");
    for start in three_noise_models(2) {
        let prior = start.prior().clone().with_names(["one\u{0}", "R&D <5%"]).unwrap();
        let posterior = start.with_prior(prior).unwrap().update(&x, &y).unwrap();
        says(
            &plot::coefficient_densities(&posterior, 1).unwrap(),
            &["Prior", "Likelihood", "Posterior", "Density"],
        );
        says(
            &plot::predictive_densities(&posterior.predict(&x).unwrap(), 0).unwrap(),
            &["New observation", "y"],
        );
        says(
            &plot::regression_line(&posterior, &x, &y, 1, 0.9).unwrap(),
            &[name, "OLS", "Mean response, 90%", "Data"],
        );
        let curve = plot::regression_curve(
            &posterior,
            &x.column(1),
            &y,
            |x| features::polynomial(x, 1),
            0.5,
        );
        says(&curve.unwrap(), &["New observation, 50%"]);
        says(
            &plot::forest(&posterior.summary(0.95).unwrap()),
            &[name, r"one\u{0}", "OLS, 95% confidence"],
        );
        let path = [start.coefficient(1).unwrap(), posterior.coefficient(1).unwrap()];
        says(
            &plot::coefficient_path(&array![2000.0, 2010.0], &path, 0.8).unwrap(),
            &["80% credible", "Time", "2004"],
        );
    }
}

#[test]
fn ticks_are_distinct_at_any_size_and_offset() {
    for (low, high, tick) in
        [(0.0, 8e-12, "2e-12"), (-3e200, 5e200, "2e200"), (1.7e9, 1.7e9 + 8.0, "1700000002")]
    {
        let figure = Figure::new("t", "x", "y").with_line("", Ink::Blue, [(0.5, low), (0.6, high)]);
        says(&figure, &[tick]);
        let mut texts = texts(&figure);
        texts.sort();
        assert!(texts.windows(2).all(|pair| pair[0] != pair[1]), "{texts:?}");
    }
}

#[test]
fn degenerate_posteriors_can_be_drawn() {
    let (x, y) = rows_of(&five_rows(), 0..2);
    let saturated = fit(flat(2), inverse_gamma(0.3, 1.0), &(x.clone(), y.clone()));
    says(
        &plot::coefficient_densities(&saturated, 1).unwrap(),
        &["What the rows say about x1 (flat prior)"],
    );
    says(&plot::forest(&saturated.summary(0.95).unwrap()), &["x1"]);
    says(
        &plot::predictive_densities(&saturated.predict(&array![[0.0, 0.0]]).unwrap(), 0).unwrap(),
        &["Density"],
    );
    says(&plot::regression_line(&saturated, &x, &y, 0, 0.9).unwrap(), &["x0"]);
    let (x, y) = random_data(50_000, 2, 1);
    let large = Posterior::from_prior(Prior::flat(2).unwrap(), Likelihood::unknown_variance())
        .update(&x, &y)
        .unwrap();
    says(&plot::regression_line(&large, &x, &y, 1, 0.9).unwrap(), &["Data (1 row in 25)"]);
}

#[test]
fn what_cannot_be_drawn_or_written_is_an_error() {
    let empty = Figure::new("", "", "");
    assert!(matches!(empty.to_svg(), Err(Error::Figure { .. })));
    assert!(
        message(empty.clone().with_points("dots", Ink::Grey, [(f64::NAN, 1.0)]).to_svg())
            .contains("dots")
    );
    assert!(
        message(empty.with_points("", Ink::Grey, [(0.0, 1.0)]).save("no/such/folder.svg"))
            .contains("no/such/folder.svg")
    );
}
