//! Coefficient paths, and the smoother against the joint normal of all the periods.

use bayeslm::dynamic::{Ar1, Drift, Forgetting, Path, RandomWalk, Rolling};
use bayeslm::ndarray::{Array1, Array2, Axis, array, s};
use bayeslm::rand::RngExt;
use bayeslm::{Fitted, Likelihood, Weights};

use crate::support::*;

/// The mean and covariance of [β₀ … β_T] in units of σ, and the sum of squares that is left. β₀ has
/// this precision about 0, and the steps these sds.
fn joint(
    Data { x, y }: &Data,
    weights: &Array1<f64>,
    precision: f64,
    steps: [f64; 2],
) -> (Array1<f64>, Array2<f64>, f64) {
    // The unknowns are β₀ and then standard steps, so that a step's sd may be 0.
    let count = 2 * y.len();
    let entry = |(i, j): (usize, usize)| {
        f64::from(j <= i && i % 2 == j % 2) * if j < 2 { 1.0 } else { steps[j % 2] }
    };
    let to_states = Array2::from_shape_fn((count, count), entry);
    let mut information =
        Array2::from_diag(&Array1::from_shape_fn(count, |j| if j < 2 { precision } else { 1.0 }));
    let mut information_vector = Array1::<f64>::zeros(count);
    let mut squares = 0.0;
    for t in (0..y.len()).filter(|&t| !y[t].is_nan()) {
        let row = x.row(t).dot(&to_states.slice(s![2 * t..2 * t + 2, ..])).insert_axis(Axis(1));
        information.scaled_add(weights[t], &row.dot(&row.t()));
        information_vector.scaled_add(weights[t] * y[t], &row.column(0));
        squares += weights[t] * y[t] * y[t];
    }
    let covariance = inverse(&information);
    let mean = covariance.dot(&information_vector);
    (
        to_states.dot(&mean),
        to_states.dot(&covariance).dot(&to_states.t()),
        squares - mean.dot(&information_vector),
    )
}

fn with_gaps() -> Data {
    let Data { x, mut y } = random_data(14, 2, 3);
    for &t in [0, 6, 7, 13].iter() {
        y[t] = f64::NAN;
    }
    Data { x, y }
}

#[test]
fn the_smoother_gives_the_joint_posterior() {
    let data = with_gaps();
    let weights = Array1::from_shape_fn(14, |t| 1.0 + (t % 3) as f64);
    let total = (0..14).filter(|&t| !data.y[t].is_nan()).map(|t| weights[t]).sum::<f64>();
    for steps in [[0.5, 0.2], [0.0, 0.7], [0.0, 0.0]] {
        for (prior, precision, flat_directions) in
            [(flat(2), 0.0, 2.0), (standard_prior(2).relative_to_noise(), 1.0, 0.0)]
        {
            let (mean, covariance, squares) = joint(&data, &weights, precision, steps);
            for (likelihood, given, variance) in [
                (Likelihood::known_sd(3.0).unwrap(), Weights::Precision(weights.view()), 9.0),
                (
                    Likelihood::unknown_variance(),
                    Weights::Precision(weights.view()),
                    squares / (8.0 - flat_directions),
                ),
                (
                    inverse_gamma(3.0, 2.0),
                    Weights::Frequency(weights.view()),
                    (squares + 4.0) / (total + 4.0 - flat_directions),
                ),
            ] {
                let drift =
                    Drift::from_sd(&Array1::from_vec(steps.into())).unwrap().relative_to_noise();
                let model = RandomWalk::new(prior.clone(), likelihood, drift).unwrap();
                let path = model.smooth_weighted(&data.x, &data.y, given).unwrap();
                assert!(path.periods().iter().copied().eq(0..14));
                for j in 0..2 {
                    for (t, found) in path.coefficient(j).unwrap().iter().enumerate() {
                        close(found.mean(), mean[2 * t + j], 1e-9);
                        close(
                            found.variance(),
                            variance * covariance[[2 * t + j, 2 * t + j]],
                            1e-9,
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn the_smoother_goes_on_from_earlier_rows_and_ends_at_the_filter() {
    let data = random_data(30, 2, 1);
    let drift = Drift::from_sd(&array![1.0, 1.0]).unwrap().relative_to_noise();
    let fixed = RandomWalk::new(flat(2), Likelihood::unknown_variance(), drift).unwrap();
    let learned = fixed.with_drift_by_evidence(&data.x, &data.y).unwrap();
    let ends = |path: &Path<f64>, t: usize| {
        <[f64; 2]>::from(path.coefficient(1).unwrap()[t].interval(0.9).unwrap())
    };
    for mut model in [fixed.with_noise_discount(0.8).unwrap(), learned] {
        let whole = model.smooth(&data.x, &data.y).unwrap();
        let filtered = model.path(&data.x, &data.y).unwrap();
        all_close(&ends(&whole, 29), &ends(&filtered, filtered.periods().len() - 1), 1e-9);
        let early = rows_of(&data, 0..10);
        let late = rows_of(&data, 10..30);
        assert!(
            message(model.smooth(&early.x.slice(s![..1, ..]), &array![1.0])).contains("collinear")
        );
        model.absorb(&early.x, &early.y).unwrap();
        all_close(&ends(&model.smooth(&late.x, &late.y).unwrap(), 0), &ends(&whole, 10), 1e-9);
    }
}

/// The share of 90% bands that hold a drifting slope, in a period taken at random.
fn coverage(
    noise_sd: fn(usize) -> f64,
    model: impl Fn(RandomWalk<f64>, &Data) -> RandomWalk<f64> + Sync,
) -> f64 {
    share(500, |rng| {
        let x = normals(rng, 50).insert_axis(Axis(1));
        let mut level = 0.0;
        let slopes = Array1::from_shape_fn(50, |t| {
            level += 0.3 * noise_sd(t) * normal(rng);
            level
        });
        let y = Array1::from_shape_fn(50, |t| slopes[t] * x[[t, 0]] + noise_sd(t) * normal(rng));
        let drift = Drift::from_sd(&array![0.3]).unwrap().relative_to_noise();
        let data = Data { x, y };
        let model =
            model(RandomWalk::new(flat(1), Likelihood::unknown_variance(), drift).unwrap(), &data);
        let t = rng.random_range(0..50);
        holds(&model.smooth(&data.x, &data.y).unwrap().coefficient(0).unwrap()[t], slopes[t], 0.9)
    })
}

#[test]
fn smoothed_bands_cover() {
    let found = [
        coverage(|_| 2.0, |model, _| model),
        coverage(|_| 2.0, |model, Data { x, y }| model.with_drift_by_evidence(x, y).unwrap()),
        coverage(
            |t| (0.5 * (t as f64 / 8.0).sin()).exp(),
            |model, _| model.with_noise_discount(0.85).unwrap(),
        ),
    ];
    // Three standard errors are 0.04.
    assert!(found.iter().all(|share| (share - 0.9).abs() < 0.04), "{found:?}");
}

#[test]
fn a_path_has_what_the_model_said_after_each_period() {
    let Data { x, y } = with_gaps();
    let noise = Likelihood::unknown_variance();
    macro_rules! check {
        ($model:expr) => {
            let mut model = $model.unwrap();
            let path = model.path(&x, &y).unwrap();
            let mut known = Vec::new();
            let mut expected = Vec::new();
            for t in 0..14 {
                if y[t].is_nan() { model.skip() } else { model.observe(&x.row(t), y[t]) }.unwrap();
                if let Ok(summary) = model.summary(0.8) {
                    known.push(t);
                    expected.extend(
                        summary
                            .coefficients
                            .iter()
                            .chain([&summary.noise_sd])
                            .map(|each| each.interval.0),
                    );
                }
            }
            let table = path.to_table(0.8).unwrap();
            assert_eq!((path.periods(), path.length(), known[0]), (&known[..], 14, 3));
            assert_eq!(path.names(), model.coefficient_names());
            assert!(
                table.numbers("period").unwrap().iter().step_by(3).map(|&t| t as usize).eq(known)
            );
            all_close(table.numbers("low").unwrap(), &expected, 1e-12);
            close(path.noise_sd()[0].quantile(0.1).unwrap(), expected[2], 1e-12);
        };
    }
    // This window is short of rows again after the gap.
    check!(Rolling::new(flat(2), noise, 4));
    check!(Forgetting::new(flat(2), noise, 0.95));
    check!(Ar1::new(flat(2), noise, 0.5));
    check!(RandomWalk::new(
        flat(2),
        noise,
        Drift::from_sd(&array![0.1, 0.1]).unwrap().relative_to_noise()
    ));

    let short = Rolling::new(flat(2), noise, 2).unwrap();
    assert!(
        message(short.path(&x.slice(s![1..6, ..]), &y.slice(s![1..6])))
            .contains("use a longer window")
    );
    assert!(
        message(short.path(&x, &Array1::from_elem(14, f64::INFINITY))).starts_with("y[0] is inf")
    );
}

#[cfg(feature = "plot")]
#[test]
fn paths_are_drawn_together() {
    let Data { x, y } = with_gaps();
    let times = Array1::range(2000.0, 2014.0, 1.0);
    let model =
        RandomWalk::new(flat(2), unit_noise(), Drift::from_sd(&array![0.1, 0.1]).unwrap()).unwrap();
    let paths =
        [("then <", &model.path(&x, &y).unwrap()), ("hindsight", &model.smooth(&x, &y).unwrap())];
    let svg = bayeslm::plot::paths(&times, &paths, "x1", 0.9).unwrap().to_svg().unwrap();
    assert!(
        svg.contains("then &lt;")
            && svg.contains("hindsight")
            && svg.matches("<polygon").count() == 2
    );
    assert!(
        message(bayeslm::plot::paths(&times.slice(s![1..]), &paths, "x1", 0.9))
            .contains("14 times")
    );
}
