//! Saving and loading, in JSON and in postcard's binary format.

use std::path::Path;

use bayeslm::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::evaluate::Forecaster;
use bayeslm::ndarray::array;
use bayeslm::{Likelihood, Posterior, Prior, Statistics};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::support::*;

/// The value after a trip through each format, which must save as the same bytes again.
fn reloaded<T: Serialize + DeserializeOwned>(value: &T) -> [T; 2] {
    let bytes = postcard::to_stdvec(value).unwrap();
    let copies = [
        serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap(),
        postcard::from_bytes(&bytes).unwrap(),
    ];
    assert!(copies.iter().all(|copy| postcard::to_stdvec(copy).unwrap() == bytes));
    copies
}

#[test]
fn values_come_back_bit_for_bit() {
    let (x, y) = random_data(50, 3, 1);
    let statistics = Statistics::from_rows(&x, &y).unwrap().with_names(["a", "é\"", "c"]).unwrap();
    assert_eq!(reloaded(&statistics), [statistics.clone(), statistics.clone()]);
    let (mean, singular) = (normals(&mut rng(1), 3), x.slice(bayeslm::ndarray::s![..2, ..]));
    for prior in [
        flat(3),
        Prior::from_mean_sd(&mean, &array![f64::INFINITY, 1e-300, 0.1])
            .unwrap()
            .relative_to_noise(),
        Prior::from_mean_covariance(&mean, &x.t().dot(&x)).unwrap(),
        Prior::from_mean_precision(&mean, &singular.t().dot(&singular)).unwrap(),
        Prior::zellner_g(&statistics, 7.0).unwrap(),
    ] {
        assert_eq!(reloaded(&prior), [prior.clone(), prior]);
    }
    for likelihood in
        [Likelihood::known_variance(0.3f32).unwrap(), Likelihood::inverse_gamma(-0.5, 0.0).unwrap()]
    {
        assert_eq!(reloaded(&likelihood), [likelihood; 2]);
    }
}

fn goes_on_as_before<M: Forecaster<f64> + Clone + Serialize + DeserializeOwned>(start: M) {
    let (x, y) = random_data(30, 2, 1);
    let run = |mut model: M, rows: std::ops::Range<usize>| {
        rows.for_each(|i| model.observe(&x.row(i), y[i]).unwrap());
        model
    };
    let answer = |model: M| model.forecast(&array![1.0, 2.0], 2).unwrap().quantile(0.1).unwrap();
    let expected = answer(run(start.clone(), 0..30));
    for restart in [0, 1, 27] {
        for copy in reloaded(&run(start.clone(), 0..restart)) {
            close(answer(run(copy, restart..30)), expected, 1e-12);
        }
    }
}

#[test]
fn a_restored_model_goes_on_as_the_original_would() {
    let (unknown, drift) =
        (Likelihood::unknown_variance(), Drift::from_sd(&array![0.0, 0.1]).unwrap());
    three_noise_models(2).into_iter().for_each(goes_on_as_before);
    goes_on_as_before(Forgetting::with_half_life(flat(2), unknown, 9.0).unwrap());
    goes_on_as_before(Rolling::new(flat(2), unknown, 8).unwrap());
    goes_on_as_before(Ar1::new(flat(2), unknown, 0.4).unwrap());
    goes_on_as_before(
        RandomWalk::new(flat(2), unknown, drift.relative_to_noise())
            .unwrap()
            .with_noise_discount(0.9)
            .unwrap(),
    );
}

/// The committed state in both formats. These files must load in every later version.
fn fixture<T: DeserializeOwned>(name: &str) -> [T; 2] {
    let read = |extension| {
        std::fs::read(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join(format!("tests/fixtures/format-1/{name}.{extension}")),
        )
    };
    [
        serde_json::from_slice(&read("json").unwrap()).unwrap(),
        postcard::from_bytes(&read("postcard").unwrap()).unwrap(),
    ]
}

/// The moving models were saved after the row (1, 1), under β ~ N(0, 1) and σ = 1.
fn after_second_row<M: Forecaster<f64> + DeserializeOwned>(name: &str, forecast_at_three: f64) {
    for mut model in fixture::<M>(name) {
        model.observe(&array![2.0], 2.0).unwrap();
        close(model.forecast(&array![3.0], 1).unwrap().mean(), forecast_at_three, 1e-14);
    }
}

#[test]
fn format_1_loads() {
    for prior in fixture::<Prior<f64>>("prior") {
        assert!(prior.is_relative_to_noise() && prior.flat_directions() == 2);
        close(prior.coefficient(2).unwrap().sd(), 0.5, 1e-14);
    }
    assert_eq!(fixture::<Likelihood<f64>>("likelihood"), [inverse_gamma(2.0, 1.0); 2]);
    for statistics in fixture::<Statistics>("statistics") {
        assert!(statistics.has_intercept());
        all_close(&statistics.ols().unwrap().coefficients(), &[0.6, 0.8], 1e-14);
    }
    for posterior in fixture::<Posterior<f64>>("posterior") {
        close(posterior.coefficient_named("x").unwrap().mean(), 11.0 / 12.0, 1e-14);
        assert_eq!(posterior.degrees_of_freedom(), Ok(3.0));
    }
    after_second_row::<Forgetting<f64>>("forgetting", 27.0 / 11.0);
    after_second_row::<Rolling<f64>>("rolling", 2.5);
    after_second_row::<RandomWalk<f64>>("random_walk", 39.0 / 14.0);
    after_second_row::<Ar1<f64>>("ar1", 2.5);
}

/// The error from loading a value after one part of its JSON is replaced.
fn after_edit<T: Serialize + DeserializeOwned>(
    value: &T,
    pointer: &str,
    replacement: Value,
) -> String {
    let mut state = serde_json::to_value(value).unwrap();
    *state.pointer_mut(pointer).unwrap() = replacement;
    serde_json::from_value::<T>(state).err().expect("the edited state should not load").to_string()
}

#[test]
fn a_bad_state_is_a_clear_error() {
    let posterior = fit(Prior::named(["a", "b"]).unwrap(), unit_noise(), &five_rows());
    let newer = after_edit(&posterior, "/bayeslm_format", json!(2));
    assert_eq!(newer, "the state is in format 2, and this bayeslm reads format 1; upgrade bayeslm");
    for (pointer, replacement, expected) in [
        ("statistics/columns", json!(1u64 << 40), "between 1 and 8192 coefficients"),
        ("statistics/columns", json!(8192), "expected 8193 origin entries, found 3"),
        ("statistics/triangle", json!(["1.0"]), "expected 6 triangle entries, found 1"),
        ("statistics/triangle/1", json!("NaN"), "triangle entries[1] is NaN"),
        ("statistics/triangle/0", json!("-1"), "negative diagonal"),
        ("statistics/rows", json!("0"), "there are sums, but no rows"),
        ("statistics/rows", json!("five"), "is not a number"),
        ("statistics/leads_with_ones", json!(false), "the origin does not fit"),
        ("statistics/names/0", json!("c"), "column 0 is named"),
        ("prior/spread/sd/0", json!("0"), "it must be positive"),
        (
            "prior/spread",
            json!({"root": {"rows": ["1", "1"], "flat": {"columns": [0]}}}),
            "null space",
        ),
        (
            "prior/spread",
            json!({"root": {"rows": ["1", "1", "0", "0"], "flat": {"columns": []}}}),
            "null space",
        ),
        ("likelihood/known_sd", json!("inf"), "positive and finite"),
    ] {
        let error = after_edit(&posterior, &format!("/state/posterior/{pointer}"), replacement);
        assert!(error.contains(expected), "{pointer}: {error}");
    }
    let mut rolling = Rolling::new(flat(2), unit_noise(), 9).unwrap();
    rolling.absorb(&five_rows().0, &five_rows().1).unwrap();
    assert!(
        after_edit(&rolling, "/state/rolling/window", json!(4))
            .contains("5 rows in the window is more than")
    );
    let other = serde_json::from_value::<Statistics>(serde_json::to_value(&posterior).unwrap());
    assert_eq!(other.unwrap_err().to_string(), "the saved state is not a Statistics");
}

#[test]
fn truncated_states_are_refused_and_damaged_ones_never_panic() {
    let posterior = fit(standard_prior(2), inverse_gamma(2.0, 1.0), &five_rows());
    let (text, bytes) =
        (serde_json::to_vec(&posterior).unwrap(), postcard::to_stdvec(&posterior).unwrap());
    assert!(
        (0..text.len()).all(|end| serde_json::from_slice::<Posterior<f64>>(&text[..end]).is_err())
    );
    assert!(
        (0..bytes.len()).all(|end| postcard::from_bytes::<Posterior<f64>>(&bytes[..end]).is_err())
    );
    for (at, flip) in
        (0..bytes.len()).flat_map(|at| [1, 0x20, 0x3f, 0x40, 0x80].map(|flip| (at, flip)))
    {
        let mut damaged = bytes.clone();
        damaged[at] ^= flip;
        if let Ok(Ok(summary)) =
            postcard::from_bytes::<Posterior<f64>>(&damaged).map(|loaded| loaded.summary(0.9))
        {
            assert!(!summary.to_string().contains("NaN"), "byte {at} ^ {flip}: {summary}");
        }
    }
}
