//! Building columns.

use bayeslm::features::{self, Indicators};
use bayeslm::ndarray::{Array2, array};

use crate::support::*;

#[test]
fn bases_have_the_stated_columns() {
    assert_eq!(features::with_intercept(&array![[2.0f32], [3.0]]), array![[1.0, 2.0], [1.0, 3.0]]);
    let powers = features::polynomial(&array![0.0, -2.0], 3).unwrap();
    assert_eq!(powers, array![[1.0, 0.0, 0.0, 0.0], [1.0, -2.0, 4.0, -8.0]]);
    let bumps = features::radial(&array![1.0], &array![1.0, 3.0, -3.0], 2.0).unwrap();
    all_close(&bumps, &[1.0, (-0.5f64).exp(), (-2f64).exp()], 1e-15);
}

#[test]
fn bad_bases_are_refused() {
    assert_eq!(
        message(features::polynomial(&array![1.0, f64::NAN], 2)),
        "x[1] is NaN; every entry must be finite"
    );
    assert!(
        message(features::polynomial(&array![1e20f32], 2)).starts_with("a power of x is outside")
    );
    assert!(message(features::polynomial(&array![1.0], usize::MAX)).contains("8192 coefficients"));
    assert!(message(features::radial(&array![1.0], &array![1.0], 0.0)).starts_with("width is 0.0"));
}

#[test]
fn new_rows_get_the_fitted_levels() {
    let indicators = Indicators::new(&["b", "c", "a", "b"]);
    assert_eq!(indicators.encode(&["c"]), Ok(array![[0.0, 0.0, 1.0]]));
    let indicators = indicators.without_first();
    assert_eq!(indicators.levels(), ["b", "c"]);
    assert_eq!(indicators.encode(&["a", "c"]), Ok(array![[0.0, 0.0], [0.0, 1.0]]));
    assert_eq!(
        message(indicators.encode::<f64>(&["a", "z"])),
        r#"values[1] is "z", which is not one of the levels"#
    );
}

#[test]
fn rows_with_missing_values_are_dropped_and_counted() {
    let x = array![[1.0, f64::NAN], [1.0, 2.0], [1.0, 3.0], [1.0, f64::INFINITY]];
    let complete = features::drop_missing(&x, &array![1.0, 2.0, f64::NAN, 4.0]).unwrap();
    assert_eq!((complete.kept, complete.dropped), (vec![1, 3], 2));
    assert_eq!(
        (complete.x, complete.y),
        (array![[1.0, 2.0], [1.0, f64::INFINITY]], array![2.0, 4.0])
    );
    assert!(features::drop_missing(&Array2::zeros((2, 1)), &array![1.0]).is_err());
}
