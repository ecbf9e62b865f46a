//! What the figures say, read back from their SVG.

use bayeslm::ndarray::array;
use bayeslm::plot::{self, Figure, Ink};
use bayeslm::{Error, Likelihood, Posterior, Prior, features};

use crate::support::*;

pub fn texts(figure: &Figure) -> Vec<String> {
    let svg = figure.to_svg().unwrap();
    assert!(!svg.contains("NaN") && svg.len() < 400_000);
    let text = |element: &str| element.split(['>', '<']).nth(1).unwrap().trim().to_owned();
    svg.split("<text").skip(1).map(text).collect()
}

#[track_caller]
pub fn says(figure: &Figure, expected: &[&str]) {
    let texts = texts(figure);
    assert!(expected.iter().all(|expected| texts.iter().any(|text| text == expected)), "{texts:?}");
}

#[test]
fn every_figure_has_its_labels_and_keeps_names_as_text() {
    let Data { x, y } = five_rows();
    let name = "R&amp;D &lt;5%";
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
    let Data { x, y } = rows_of(&five_rows(), 0..2);
    let saturated = fit(flat(2), inverse_gamma(0.3, 1.0), &Data { x: x.clone(), y: y.clone() });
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
    let Data { x, y } = random_data(50_000, 2, 1);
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

/// The corners of each polygon or polyline of this colour, in the figure's own units.
fn shapes(figure: &Figure, element: &str, color: &str) -> Vec<Vec<(f64, f64)>> {
    let svg = figure.to_svg().unwrap();
    let attribute = |tag: &str, name: &str| {
        tag.split(&format!(" {name}=\"")).nth(1).unwrap().split('"').next().unwrap().to_owned()
    };
    // The first two numbers along an axis give its scale.
    let axis = |anchor: &str, coordinate: &str| {
        let tick = |tag: &str| {
            let value: f64 = tag.split(['>', '<']).nth(1)?.trim().parse().ok()?;
            Some((attribute(tag, coordinate).parse::<f64>().unwrap(), value))
        };
        let ticks: Vec<_> =
            svg.split("<text").filter(|tag| tag.contains(anchor)).filter_map(tick).collect();
        let first = ticks[0];
        let last = ticks[ticks.len() - 1];
        move |pixel: &str| {
            first.1
                + (pixel.parse::<f64>().unwrap() - first.0) * (last.1 - first.1)
                    / (last.0 - first.0)
        }
    };
    let x = axis("anchor=\"middle\"", "x");
    let y = axis("anchor=\"end\"", "y");
    let corners = |tag: &str| {
        attribute(tag, "points")
            .split_whitespace()
            .filter_map(|p| p.split_once(','))
            .map(|p| (x(p.0), y(p.1)))
            .collect()
    };
    svg.lines().filter(|tag| tag.starts_with(element) && tag.contains(color)).map(corners).collect()
}

const BLUE: &str = "#0072B2";
const ORANGE: &str = "#E69F00";

#[test]
fn bands_and_densities_lie_where_each_kind_of_fit_says() {
    let data @ Data { x, y } = &random_data(30, 2, 1);
    for fit in crate::fitted::every_kind(data) {
        let figure = plot::regression_line(&fit, x, y, 1, 0.9).unwrap();
        for (color, is_latent) in [(BLUE, true), (ORANGE, false)] {
            let band = &shapes(&figure, "<polygon", color)[0];
            let (at, low) = band[30];
            let (_, high) = band[band.len() - 31];
            let at = fit.predict(&array![[1.0, at]]).unwrap();
            let expected = if is_latent { at.latent(0) } else { at.observation(0) }
                .unwrap()
                .interval(0.9)
                .unwrap();
            assert!(
                (low - expected.0).abs().max((high - expected.1).abs()) < 0.01,
                "{low}, {high}: {expected:?}"
            );
        }
        let curve = &shapes(&plot::coefficient_densities(&fit, 0).unwrap(), "<polyline", BLUE)[0];
        let integral = |power| {
            curve
                .windows(2)
                .map(|w| (w[1].0 - w[0].0) * w[0].1.midpoint(w[1].1) * w[0].0.powi(power))
                .sum::<f64>()
        };
        close(integral(0), 1.0, 0.03);
        assert!((integral(1) / integral(0) - fit.mean().unwrap()[0]).abs() < 0.03);
    }
}

#[test]
fn rows_with_their_own_variances_get_no_band_for_a_new_one() {
    let Data { x, y } = five_rows();
    let mut posterior = Posterior::from_prior(flat(2), Likelihood::unknown_variance());
    posterior
        .absorb_weighted(
            &x,
            &y,
            bayeslm::Weights::Precision(array![0.01, 0.02, 0.01, 0.03, 0.01].view()),
        )
        .unwrap();
    let figure =
        plot::regression_curve(&posterior, &x.column(1), &y, |x| features::polynomial(x, 1), 0.9)
            .unwrap();
    assert!(
        shapes(&figure, "<polygon", ORANGE).is_empty()
            && !shapes(&figure, "<polygon", BLUE).is_empty()
    );
}

#[test]
fn a_column_of_the_smallest_float_can_be_drawn() {
    let Data { mut x, y } = five_rows();
    x.column_mut(1).fill(5e-324);
    let posterior = fit(standard_prior(2), unit_noise(), &Data { x: x.clone(), y: y.clone() });
    says(&plot::regression_line(&posterior, &x, &y, 1, 0.9).unwrap(), &["x1"]);
}
