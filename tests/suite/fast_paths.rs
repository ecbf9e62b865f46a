//! The special cases that are there for speed give the same answers as the plain ways.

use bayeslm::{Likelihood, Posterior};

use crate::support::*;

/// Small batches share one factorisation for as long as that is safe.
#[test]
fn small_batches_equal_one_batch_whatever_comes_late() {
    type Change = fn(&mut Data);
    let changes: [Change; 5] = [
        |_| {},
        |Data { x, y: _ }| x[[5000, 0]] = 0.5,
        |Data { x, y }| (x[[5000, 2]], y[5000]) = (1e15, 3e15),
        |Data { x, y }| (5000..6000).for_each(|i| y[i] += 1e6 * x[[i, 1]]),
        |Data { x, y: _ }| (5000..6000).for_each(|i| x[[i, 3]] = 1e5 * x[[i, 2]]),
    ];
    for change in changes {
        let mut data = random_data(6000, 5, 1);
        change(&mut data);
        let mut posterior = Posterior::from_prior(flat(5), Likelihood::unknown_variance());
        for start in (0..6000).step_by(100) {
            let Data { mut x, y } = rows_of(&data, start..start + 100);
            posterior.absorb(&x, &y).unwrap();
            x[[7, 1]] = f64::NAN;
            assert!(message(posterior.absorb(&x, &y)).starts_with("x[[7, 1]] is NaN"));
        }
        let expected = fit(flat(5), Likelihood::unknown_variance(), &data);
        same_posterior(&posterior, &expected, 1e-10);
        assert_eq!(posterior.statistics().intercept(), expected.statistics().intercept());
    }
}

/// Wide rows take their sparse columns entry by entry.
#[test]
fn a_factor_with_many_levels_fits_as_it_does_row_by_row() {
    let Data { mut x, y } = random_data(1500, 170, 1);
    for (i, mut row) in x.rows_mut().into_iter().enumerate() {
        row[2] = row[1] + 1e-5 * row[2];
        for j in 20..170 {
            row[j] = f64::from(i * 7 % 151 + 20 == j);
        }
    }
    let [batch, stream] = both_ways(flat(170), Likelihood::unknown_variance(), &Data { x, y });
    same_posterior(&batch, &stream, 1e-9);
}
