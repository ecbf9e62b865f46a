//! Knots and priors that suit real data, and effects that dwarf the noise.

use bayeslm::data::Table;
use bayeslm::ndarray::Array1;
use bayeslm::rand::RngExt;
use bayeslm::{Fit, Fitted, Likelihood};
use rayon::prelude::*;

use crate::support::*;

/// The share of the rows at which the 95% band of `s(x)` holds the curve, over some seeds.
fn band_coverage(
    seeds: usize,
    draw_x: impl Fn(&mut Rng, usize) -> f64 + Sync,
    curve: fn(f64) -> f64,
) -> f64 {
    const CHECKED: usize = 50;
    let covered = |seed: u64| {
        let mut rng = rng(seed);
        let x: Vec<f64> = (0..500).map(|i| draw_x(&mut rng, i)).collect();
        let y: Vec<f64> = x.iter().map(|&x| curve(x) + 0.3 * normal(&mut rng)).collect();
        let fit = regression("y ~ s(x)").fit(&table(&[("x", &x), ("y", &y)])).unwrap();
        let at = fit.predict(&table(&[("x", &x[..CHECKED])])).unwrap();
        (0..CHECKED).filter(|&i| holds(&at.latent(i).unwrap(), curve(x[i]), 0.95)).count()
    };
    (0..seeds as u64).into_par_iter().map(covered).sum::<usize>() as f64 / (seeds * CHECKED) as f64
}

#[test]
fn a_smooth_follows_a_curve_in_a_very_skewed_x() {
    assert!(band_coverage(4, |rng, _| (1.5 * normal(rng)).exp(), f64::ln) > 0.85);
}

#[test]
#[ignore = "takes a minute"]
fn a_smooth_covers_whether_or_not_x_is_skewed() {
    let wave = |x: f64| (6.0 * x).sin();
    let found = [
        band_coverage(24, |rng, _| rng.random(), wave),
        band_coverage(24, |rng, i| if i == 499 { 30.0 } else { rng.random() }, wave),
        band_coverage(24, |rng, _| normal(rng).exp(), f64::ln),
        band_coverage(24, |rng, _| (1.5 * normal(rng)).exp(), f64::ln),
    ];
    println!("{found:.3?}");
    assert!(found.iter().all(|&share| share >= 0.9), "{found:?}");
}

fn meta_analysis(y: &[f64], precisions: &[f64]) -> Fit {
    let rows = table(&[("y", y), ("w", precisions), ("study", &column(y.len(), |i| i))]);
    let model = regression("y ~ (1 | study)").precision_weights("w");
    model.likelihood(Likelihood::known_sd(1.0).unwrap()).fit(&rows).unwrap()
}

/// The quantiles are from one-dimensional quadrature of the marginal likelihood.
#[test]
fn the_scale_of_a_groups_sd_counts_each_row_once_and_is_no_less_than_the_noise() {
    for (y, precisions, expected) in [
        (
            &[0.0, -0.9, 0.5, -0.7, 0.1][..],
            &[1e4, 10.0, 10.0, 10.0, 10.0][..],
            [0.100, 0.470, 1.289],
        ),
        (&[0.30, 0.31, 0.29], &[25.0; 3], [0.0039, 0.0884, 0.482]),
    ] {
        let tau = meta_analysis(y, precisions).hyperparameter("sd(intercept | study)").unwrap();
        all_close(&[0.025, 0.5, 0.975].map(|share| tau.quantile(share).unwrap()), &expected, 0.02);
    }
    let equal = meta_analysis(&[0.3; 3], &[25.0; 3]);
    close(equal.mean().unwrap()[0], 0.3, 1e-12);
    close(equal.hyperparameter("sd(intercept | study)").unwrap().median(), 0.088, 0.02);
}

/// Twenty groups whose effects are so many times the noise, crossed with ordinary ones.
fn far_apart(rows: usize, ratio: f64) -> (Table, Array1<f64>) {
    let mut rng = rng(1);
    let effects = normals(&mut rng, 20) * ratio;
    let others = normals(&mut rng, 7);
    let x = normals(&mut rng, rows);
    let y: Vec<f64> = (0..rows)
        .map(|i| effects[i % 20] + others[i % 7] + 2.0 * x[i] + normal(&mut rng))
        .collect();
    (
        table(&[
            ("y", &y),
            ("x", &x.to_vec()),
            ("g", &column(rows, |i| i % 20.0)),
            ("h", &column(rows, |i| i % 7.0)),
        ]),
        effects,
    )
}

#[test]
fn effects_a_million_times_the_noise_are_as_good_as_flat() {
    for (rows, ratio, rest) in [
        (100, 1e6, ""),
        (10_000, 1e6, ""),
        (1000, 1e9, ""),
        (1000, 1e6, " + (1 | h)"),
        (200, 1e6, " + s(h, k = 5)"),
    ] {
        let (data, effects) = far_apart(rows, ratio);
        let fit = regression(&format!("y ~ x + (1 | g){rest}")).fit(&data).unwrap();
        // The same with the effects taken out by hand, and flat ones in their place.
        let y = data.numbers("y").unwrap().iter().enumerate().map(|(i, y)| y - effects[i % 20]);
        let data = data.clone().with_numbers("rest", y.collect()).unwrap();
        let flat = regression(&format!("rest ~ x + factor(g){rest}")).fit(&data).unwrap();

        all_close(
            &ends_of(&fit.coefficient(1).unwrap()),
            &ends_of(&flat.coefficient(1).unwrap()),
            1e-3,
        );
        all_close(&ends_of(&fit.noise_sd().unwrap()), &ends_of(&flat.noise_sd().unwrap()), 5e-3);
        close(fit.hyperparameter("sd(intercept | g)").unwrap().median(), effects.std(1.0), 0.05);
        let found =
            ends_of(&fit.predict(&data).unwrap().latent(3).unwrap()).map(|end| end - effects[3]);
        let expected = ends_of(&flat.predict(&data).unwrap().latent(3).unwrap());
        assert!(
            (0..2).all(|k| (found[k] - expected[k]).abs() < 0.03 * (expected[1] - expected[0])),
            "{found:?} {expected:?}"
        );
        #[cfg(feature = "serde")]
        {
            let copy: Fit = postcard::from_bytes(&postcard::to_stdvec(&fit).unwrap()).unwrap();
            all_close(
                &ends_of(&copy.coefficient(1).unwrap()),
                &ends_of(&fit.coefficient(1).unwrap()),
                1e-9,
            );
        }
    }
    let exact = table(&[("y", &column(40, |i| (i % 4.0).sin())), ("g", &column(40, |i| i % 4.0))]);
    assert_eq!(regression("y ~ (1 | g)").fit(&exact).unwrap_err(), bayeslm::Error::PerfectFit);
}
