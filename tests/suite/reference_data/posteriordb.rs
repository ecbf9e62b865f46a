//! Five posteriors from the Stan developers' posteriordb, against their reference draws.

use bayeslm::ndarray::{Array1, Array2};
use bayeslm::{Fitted, Likelihood, Prior};

use super::{json, numbers, path};
use crate::support::*;

/// A row of the file to `[y, x…]`.
type Columns = fn(&[f64]) -> Vec<f64>;

#[test]
#[ignore = "needs the reference data"]
fn all_five_agree_within_four_monte_carlo_errors() {
    let models: [(&str, Columns); 5] = [
        ("kidiq-kidscore_momiq", |r| vec![r[0], 1.0, r[2]]),
        ("kidiq-kidscore_interaction", |r| vec![r[0], 1.0, r[1], r[2], r[1] * r[2]]),
        ("earnings-logearn_interaction", |r| vec![r[0].ln(), 1.0, r[1], r[2], r[1] * r[2]]),
        ("nes1992-nes", |r| {
            let age = |level: f64| f64::from(r[0] == level);
            vec![r[4], 1.0, r[6], r[5], age(2.0), age(3.0), age(4.0), r[1], r[2], r[3]]
        }),
        ("sblri-blr", |r| [&r[5..], &r[..5]].concat()),
    ];
    for (name, columns) in models {
        let model = &json("posteriordb/expected.json")[name];
        let file = path("posteriordb").join(model["data"].as_str().unwrap());
        let mut reader = csv::Reader::from_path(file).unwrap();
        let rows: Vec<Vec<f64>> =
            reader.deserialize().map(|row: csv::Result<Vec<f64>>| columns(&row.unwrap())).collect();
        let x = Array2::from_shape_fn((rows.len(), rows[0].len() - 1), |(i, j)| rows[i][j + 1]);
        let y: Array1<f64> = rows.iter().map(|row| row[0]).collect();
        let arguments = numbers(&model["sigma_prior"]["args"]);
        let noise = match model["sigma_prior"]["kind"].as_str().unwrap() {
            "half_cauchy" => Likelihood::half_cauchy(arguments[0]),
            "half_normal" => Likelihood::half_normal(arguments[0]),
            _ => Likelihood::inverse_gamma(arguments[0], arguments[1]),
        };
        let sd = model["coefficient_prior_sd"].as_f64().unwrap_or(f64::INFINITY);
        let posterior =
            fit(Prior::isotropic_sd(x.ncols(), sd).unwrap(), noise.unwrap(), &Data { x, y });
        let found =
            [posterior.coefficients().unwrap(), vec![posterior.noise_sd().unwrap()]].concat();
        let means = numbers(&model["mean"]);
        let sds = numbers(&model["sd"]);
        let draws = model["draws"].as_f64().unwrap();
        assert_eq!(found.len(), means.len());
        for ((found, mean), sd) in found.iter().zip(means).zip(sds) {
            let errors = [
                (found.mean() - mean) / sd * draws.sqrt(),
                (found.sd() / sd - 1.0) * (2.0 * draws).sqrt(),
            ];
            println!("{name}: {errors:.2?}");
            assert!(errors.iter().all(|error| error.abs() < 4.0), "{name}: {errors:?}");
        }
    }
}
