//! Workers that share a checkpoint.

use bayeslm::ndarray::{Array1, array};
use bayeslm::{Likelihood, Weights};

use crate::support::*;

#[test]
fn two_workers_hand_over_only_their_new_rows() {
    let data = random_data(1300, 3, 1);
    for start in three_noise_models(3) {
        let all =
            |rows| start.update(&rows_of(&data, 0..rows).x, &rows_of(&data, 0..rows).y).unwrap();
        let mut shared = all(1000);
        let mut first = shared.fork();
        let mut second = shared.fork();
        for i in 1000..1100 {
            first.observe(&data.x.row(i), data.y[i]).unwrap();
        }
        let Data { x, y } = rows_of(&data, 1100..1200);
        second.absorb(&x, &y).unwrap();
        same_posterior(first.posterior(), &all(1100), 1e-10);

        for _ in 0..2 {
            shared.merge(&first.hand_over()).unwrap();
            shared.merge(&second.hand_over()).unwrap();
            assert_eq!(shared.statistics().rows(), 1200.0);
        }
        same_posterior(&shared, &all(1200), 1e-10);

        let Data { x, y } = rows_of(&data, 1200..1300);
        first.absorb_weighted(&x, &y, Weights::Precision(Array1::ones(100).view())).unwrap();
        first.rebase(&shared).unwrap();
        same_posterior(first.posterior(), &all(1300), 1e-10);
        assert_eq!(first.new_rows().rows(), 100.0);
    }
}

#[test]
fn new_rows_keep_their_digits_beside_a_huge_checkpoint() {
    let Data { x, y } = five_rows();
    let mut shared = fit(flat(2), Likelihood::unknown_variance(), &random_data(9, 2, 1));
    shared
        .absorb_weighted(&x, &(&y * 1e9), Weights::Frequency(Array1::from_elem(5, 1e15).view()))
        .unwrap();
    let mut worker = shared.fork();
    worker.absorb(&x, &y).unwrap();
    all_close(&worker.hand_over().ols().unwrap().coefficients(), &[0.6, 0.8], 1e-13);
}

#[test]
fn forgetting_reaches_the_new_rows_and_a_failed_call_changes_nothing() {
    let mut worker = fit(flat(2), unit_noise(), &five_rows()).fork();
    worker.observe(&array![1.0, 6.0], 5.0).unwrap();
    worker.forget(0.5).unwrap();
    assert!(worker.observe(&array![1.0, f64::NAN], 5.0).is_err());
    assert!(worker.absorb(&array![[1.0]], &array![1.0]).is_err());
    assert!(
        worker.rebase(&fit(flat(1), unit_noise(), &two_rows())).is_err()
            && worker.forget(2.0).is_err()
    );
    assert_eq!((worker.posterior().statistics().rows(), worker.new_rows().rows()), (3.0, 0.5));

    #[cfg(feature = "serde")]
    {
        use crate::saved_state::{fixture_in, reloaded};
        for copy in reloaded(&worker).into_iter().chain(fixture_in(2, "fork")) {
            same_posterior(copy.posterior(), worker.posterior(), 1e-12);
            assert_eq!(copy.new_rows(), worker.new_rows());
        }
    }
}
