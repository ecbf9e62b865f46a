//! NIST's Statistical Reference Datasets for linear least squares.

use bayeslm::features;

use super::{json, numbers, table};
use crate::support::*;

/// The correct digits required of every coefficient.
const REQUIRED: [(&str, f64); 11] = [
    ("Norris", 11.0),
    ("Pontius", 11.0),
    ("NoInt1", 13.5),
    ("NoInt2", 14.0),
    ("Filip", 6.3),
    ("Longley", 9.9),
    ("Wampler1", 8.3),
    ("Wampler2", 11.5),
    ("Wampler3", 8.1),
    ("Wampler4", 6.8),
    ("Wampler5", 4.8),
];

/// The mean over the sets that LAPACK's QR reaches.
const QR_MEAN: f64 = 10.9;

fn worst_digits(found: impl IntoIterator<Item = f64>, certified: &[f64]) -> f64 {
    let digits = |(found, exact): (f64, &f64)| -((found - exact) / exact).abs().log10();
    found.into_iter().zip(certified).map(digits).fold(15.0, f64::min)
}

#[test]
#[ignore = "needs BAYESLM_REFERENCE_DATA"]
fn every_set_keeps_its_digits_as_a_batch_and_row_by_row() {
    let certified = json("nist/certified.json");
    let mut means = [0.0; 2];
    for (name, required) in REQUIRED {
        let set = &certified[name];
        let Data { x, y } = table(&format!("nist/{name}.csv"));
        let x = match set["degree"].as_u64().unwrap() as usize {
            1 if set["intercept"] == true => features::with_intercept(&x),
            1 => x,
            degree => features::polynomial(&x.column(0), degree).unwrap(),
        };
        let fits = both_ways(flat(x.ncols()), unit_noise(), &Data { x, y });
        let coefficients = numbers(&set["coefficients"]);
        let digits = fits.each_ref().map(|fit| worst_digits(fit.mean().unwrap(), &coefficients));
        println!("{name:9} batch {:4.1}   row by row {:4.1}", digits[0], digits[1]);
        for ((fit, digits), mean) in fits.iter().zip(digits).zip(&mut means) {
            assert!(digits >= required, "{name}: {digits} digits");
            *mean += digits / 11.0;
            if set["residual_sd"].as_f64() != Some(0.0) {
                let errors = fit.ols().unwrap().standard_errors();
                assert!(
                    worst_digits(errors, &numbers(&set["coefficient_sd"])) >= required,
                    "{name}"
                );
            }
        }
    }
    println!("mean      batch {:4.1}   row by row {:4.1}", means[0], means[1]);
    assert!(means.iter().all(|&mean| mean >= QR_MEAN));
}
