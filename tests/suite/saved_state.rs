//! Saving and loading, in JSON and in postcard's binary format.

use std::path::Path;

use bayeslm::averaging::{GPrior, ModelPrior, ModelSpace};
use bayeslm::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::evaluate::Forecaster;
use bayeslm::mcmc::Sampler;
use bayeslm::ndarray::{Array1, array};
use bayeslm::shrinkage::{GlobalScale, Group, LaplacePrior, hierarchical, horseshoe, laplace};
use bayeslm::{EmpiricalBayes, Fitted, Likelihood, Posterior, Prior, Scaling, Statistics, Weights};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::support::*;

/// The value after a trip through each format, which must save as the same bytes again.
pub fn reloaded<T: Serialize + DeserializeOwned>(value: &T) -> [T; 2] {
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
    let Data { x, y } = random_data(50, 3, 1);
    let statistics = Statistics::from_rows(&x, &y).unwrap().with_names(["a", "é\"", "c"]).unwrap();
    assert_eq!(reloaded(&statistics), [statistics.clone(), statistics.clone()]);
    let mean = normals(&mut rng(1), 3);
    let singular = x.slice(bayeslm::ndarray::s![..2, ..]);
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
    let Data { x, y } = random_data(30, 2, 1);
    let run = |mut model: M, rows: std::ops::Range<usize>| {
        for i in rows {
            model.observe(&x.row(i), y[i]).unwrap();
        }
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
    let unknown = Likelihood::unknown_variance();
    let drift = Drift::from_sd(&array![0.0, 0.1]).unwrap();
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
    fixture_in(1, name)
}

pub fn fixture_in<T: DeserializeOwned>(format: u32, name: &str) -> [T; 2] {
    let read = |extension| {
        std::fs::read(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join(format!("tests/fixtures/format-{format}/{name}.{extension}")),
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
        all_close(&statistics.ols().unwrap().coefficients(), &[0.6, 0.8], 1e-13);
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

/// The error from loading a state after one part of its JSON is replaced.
fn after_edit<T: DeserializeOwned>(state: &Value, pointer: &str, replacement: Value) -> String {
    let mut state = state.clone();
    *state.pointer_mut(pointer).unwrap() = replacement;
    serde_json::from_value::<T>(state).err().expect("the edited state should not load").to_string()
}

#[test]
fn a_bad_state_is_a_clear_error() {
    // Format 1 has no checksum, so an edit reaches the checks behind it.
    let posterior: Value =
        serde_json::from_str(include_str!("../fixtures/format-1/posterior.json")).unwrap();
    let newer = after_edit::<Posterior<f64>>(&posterior, "/bayeslm_format", json!(4));
    assert_eq!(
        newer,
        "the state is in format 4, and this bayeslm reads formats 1 to 3; upgrade bayeslm"
    );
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
        ("likelihood", json!({"known_sd": "inf"}), "positive and finite"),
    ] {
        let error = after_edit::<Posterior<f64>>(
            &posterior,
            &format!("/state/posterior/{pointer}"),
            replacement,
        );
        assert!(error.contains(expected), "{pointer}: {error}");
    }
    let rolling: Value =
        serde_json::from_str(include_str!("../fixtures/format-1/rolling.json")).unwrap();
    let crowded = after_edit::<Rolling<f64>>(&rolling, "/state/rolling/rows", json!(vec!["1"; 6]));
    assert!(crowded.contains("3 rows in the window is more than"));
    let other = serde_json::from_value::<Statistics>(posterior);
    assert_eq!(other.unwrap_err().to_string(), "the saved state is not a Statistics");
}

#[test]
fn truncated_and_damaged_states_are_refused() {
    let posterior = fit(standard_prior(2), inverse_gamma(2.0, 1.0), &five_rows());
    let text = serde_json::to_vec(&posterior).unwrap();
    let bytes = postcard::to_stdvec(&posterior).unwrap();
    assert!(
        (0..text.len()).all(|end| serde_json::from_slice::<Posterior<f64>>(&text[..end]).is_err())
    );
    assert!(
        (0..bytes.len()).all(|end| postcard::from_bytes::<Posterior<f64>>(&bytes[..end]).is_err())
    );
    for (at, flip) in (0..bytes.len()).flat_map(|at| (1..=255).map(move |flip| (at, flip))) {
        let mut damaged = bytes.clone();
        damaged[at] ^= flip;
        assert!(postcard::from_bytes::<Posterior<f64>>(&damaged).is_err(), "byte {at} ^ {flip}");
    }
    let state = serde_json::to_value(&posterior).unwrap();
    assert!(
        after_edit::<Posterior<f64>>(&state, "/state/posterior/statistics/rows", json!("6.0"))
            .contains("checksum")
    );
    assert!(
        after_edit::<Posterior<f64>>(&state, "/bayeslm_format", json!(1)).contains("unknown field")
    );
}

#[test]
fn format_1_gains_what_it_did_not_keep() {
    let Data { x, y } = random_data(30, 2, 1);
    let unknown = Likelihood::unknown_variance();
    let mut expected = Forgetting::new(flat(2), unknown, 0.8).unwrap();
    expected.absorb(&x, &y).unwrap();
    let text = include_str!("../fixtures/format-1/forgetting_30_rows.json");
    // Some stores put the keys in another order.
    let (format, state) = text.trim()[1..text.trim().len() - 1].split_once(',').unwrap();
    for text in [text, &format!("{{{state},{format}}}")] {
        let found: Forgetting<f64> = serde_json::from_str(text).unwrap();
        same_posterior(&found.posterior().unwrap(), &expected.posterior().unwrap(), 1e-12);
    }
}

#[test]
fn a_state_loads_inside_flatten_and_tag() {
    #[derive(Serialize, serde::Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Model(Posterior<f64>),
        Arm {
            id: u32,
            #[serde(flatten)]
            posterior: Posterior<f64>,
        },
    }
    let posterior = fit(flat(2), Likelihood::unknown_variance(), &five_rows());
    for value in
        [Tagged::Model(posterior.clone()), Tagged::Arm { id: 7, posterior: posterior.clone() }]
    {
        for loaded in [
            rmp_serde::from_slice(&rmp_serde::to_vec(&value).unwrap()).unwrap(),
            rmp_serde::from_slice(&rmp_serde::to_vec_named(&value).unwrap()).unwrap(),
            serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap(),
        ] {
            let (Tagged::Model(loaded) | Tagged::Arm { posterior: loaded, .. }) = loaded;
            assert_eq!(loaded.statistics(), posterior.statistics());
        }
    }
}

/// Checks a result against its copies after a trip, and against its committed state.
pub fn comes_back<T: Fitted + Serialize + DeserializeOwned>(name: &str, fit: bayeslm::Result<T>) {
    let fit = fit.unwrap();
    reloaded(&fit);
    keeps_its_answers(name, &fit, 1e-5);
}

/// Checks a trip through postcard, and that the committed state still gives the answers that it gave
/// when it was saved. A fresh fit would not do for that, since its chains may differ.
pub fn keeps_its_answers<T: Fitted + Serialize + DeserializeOwned>(
    name: &str,
    fit: &T,
    tolerance: f64,
) {
    let numbers = |fit: &T| {
        let summary = fit.summary(0.9).unwrap();
        let lines =
            summary.coefficients.iter().chain([&summary.noise_sd]).chain(&summary.hyperparameters);
        lines.flat_map(|line| [line.interval.0, line.interval.1, line.sd]).collect::<Vec<_>>()
    };
    let copy = postcard::from_bytes(&postcard::to_stdvec(fit).unwrap()).unwrap();
    all_close(&numbers(&copy), &numbers(fit), 1e-9);

    for copy in fixture_in(2, name) {
        all_close(&numbers(&copy), &released_answers(name), tolerance);
    }
}

/// What a state in format 2 answered when it was saved.
pub fn released_answers(name: &str) -> Vec<f64> {
    fixture_line(include_str!("../fixtures/format-2/answers.txt"), name)
}

#[test]
fn every_kind_of_result_comes_back_in_format_2() {
    let Data { x, y } = formula_data(12, 3);
    let weights = Array1::from_shape_fn(12, |i| (i % 4) as f64);
    let weights = Weights::Precision(weights.view());
    let unknown = Likelihood::unknown_variance();
    let statistics = summarize(&Data { x: x.clone(), y: y.clone() });
    let run = Sampler::seeded(u64::MAX).chains(2).warm_up(0).draws(4);
    let far = Data {
        x: array![[1.0, 2.0], [2.0, 2.0], [4.0, 2.0], [5.0, 2.0], [1e17, 2.0]],
        y: array![1.0, 3.0, 2.0, 6.0, 8e16],
    };
    comes_back("posterior", Ok(fit(flat(2), Likelihood::half_cauchy(2.0).unwrap(), &far)));
    comes_back("empirical_bayes", EmpiricalBayes::<f64>::fit(&statistics, Scaling::AsGiven));
    comes_back(
        "model_average",
        ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Binomial(0.3))
            .keeping(&[1])
            .enumerate(&statistics),
    );
    comes_back(
        "horseshoe",
        horseshoe(
            &statistics,
            unknown,
            GlobalScale::ExpectedEffects(1.0),
            Scaling::Standardized,
            &run,
        ),
    );
    comes_back(
        "laplace",
        laplace(&statistics, unknown, LaplacePrior::Scale(2.0), Scaling::AsGiven, &run),
    );
    comes_back(
        "hierarchical",
        hierarchical(
            &statistics,
            unknown,
            &[Group::new("g", 1..3).with_sd_scale(2.0).unwrap()],
            &run,
        ),
    );
    macro_rules! after_rows {
        ($name:literal, $model:expr) => {
            let mut model = $model.unwrap();
            comes_back(
                $name,
                model.absorb_weighted(&x, &y, weights).and_then(|()| model.skip()).map(|()| model),
            );
        };
    }
    let drift = Drift::from_sd(&array![1.0, 0.0, 0.0]).unwrap().relative_to_noise();
    after_rows!("forgetting", Forgetting::new(flat(3), unknown, 0.9));
    after_rows!("rolling", Rolling::new(flat(3), unknown, 11));
    after_rows!("ar1", Ar1::with_rho_by_evidence(flat(3), unknown, &x, &y));
    after_rows!(
        "random_walk",
        RandomWalk::new(flat(3), unknown, drift).unwrap().with_drift_by_evidence(&x, &y)
    );
}
