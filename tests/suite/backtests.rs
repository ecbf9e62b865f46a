//! Walk-forward evaluation.

use bayeslm::dynamic::{Ar1, Drift, Forgetting, RandomWalk, Rolling};
use bayeslm::evaluate::{Forecaster, WalkForward, walk_forward};
use bayeslm::ndarray::{Array1, array, s};
use bayeslm::{Error, Posterior};
use proptest::prelude::*;

use crate::calibration::calibrate;
use crate::support::*;

fn random_walk() -> RandomWalk<f64> {
    RandomWalk::new(standard_prior(2), unit_noise(), Drift::from_sd(&array![0.1, 0.2]).unwrap())
        .unwrap()
}

fn walk_every_model(Data { x, y }: &Data, horizon: usize, warm_up: usize) -> [WalkForward<f64>; 5] {
    let prior = standard_prior(2);
    let noise = inverse_gamma(2.0, 1.0);
    [
        walk_forward(&Posterior::from_prior(prior.clone(), noise), x, y, horizon, warm_up),
        walk_forward(&Forgetting::new(prior.clone(), noise, 0.9).unwrap(), x, y, horizon, warm_up),
        walk_forward(&Rolling::new(prior.clone(), noise, 6).unwrap(), x, y, horizon, warm_up),
        walk_forward(&Ar1::new(prior, noise, 0.5).unwrap(), x, y, horizon, warm_up),
        walk_forward(&random_walk(), x, y, horizon, warm_up),
    ]
    .map(Result::unwrap)
}

proptest! {
    #![proptest_config(config(16))]
    #[test]
    fn changing_the_future_changes_no_earlier_forecast(
        horizon in 1..5usize, warm_up in 0..8usize, changed in 10..20usize, seed: u64,
    ) {
        let data = random_data(26, 2, seed);
        let mut other = data.clone();
        other.y.slice_mut(s![changed..]).mapv_inplace(|y| 10.0 - y);
        other.x.slice_mut(s![changed + horizon.., 1]).fill(7.0);
        for (before, after) in walk_every_model(&data, horizon, warm_up)
            .iter()
            .zip(walk_every_model(&other, horizon, warm_up))
        {
            prop_assert_eq!(before.rows(), warm_up + horizon - 1..26);
            for ((row, before), after) in
                before.rows().zip(before.forecasts()).zip(after.forecasts())
            {
                let same = (before.mean(), before.sd()) == (after.mean(), after.sd());
                prop_assert_eq!(same, row < changed + horizon);
            }
        }
    }
}

/// The forecasts of the two rows are N(0, 2) and N(1, 3).
#[test]
fn scores_are_those_of_the_forecasts() {
    let Data { x, y } = two_rows();
    let walk = walk_forward(&Posterior::from_prior(standard_prior(1), unit_noise()), &x, &y, 1, 0)
        .unwrap();
    close(walk.log_scores().sum(), -3.1504234677, 2e-11);
    close(walk.mean_log_score(), -3.1504234677 / 2.0, 2e-11);
    close(walk.rmse(), 1.0, 1e-14);
    all_close(&walk.pit(), &[0.7602499389, 0.7181485692], 1e-10);
    assert_eq!([0.4, 0.5, 0.6].map(|mass| walk.coverage(mass).unwrap()), [0.0, 0.5, 1.0]);
}

#[test]
fn forecasts_of_the_true_model_are_calibrated_at_a_distance() {
    let x = random_data(10, 2, 1).x;
    calibrate(1500, |rng| {
        let mut coefficients = normals(rng, 2);
        let y = Array1::from_shape_fn(10, |i| {
            let y = x.row(i).dot(&coefficients) + normal(rng);
            coefficients += &(normals(rng, 2) * array![0.1, 0.2]);
            y
        });
        [walk_forward(&random_walk(), &x, &y, 6, 4).unwrap().pit()[0]]
    });
    let ahead = random_walk().predict(&x).unwrap().observation_variance();
    close(random_walk().forecast(&x.row(5), 6).unwrap().variance(), ahead[5], 1e-14);
}

#[test]
fn a_walk_says_where_it_fails() {
    let Data { x, y } = five_rows();
    let model = Posterior::from_prior(flat(2), unit_noise());
    assert!(matches!(walk_forward(&model, &x, &y, 1, 1), Err(Error::AtRow { row: 1, .. })));
    assert!(matches!(walk_forward(&model, &x, &y, 2, 4), Err(Error::TooFewRows { .. })));
    assert_eq!(
        message(walk_forward(&model, &x, &y, 0, 2)),
        "horizon is 0.0; it must be at least 1"
    );
}
