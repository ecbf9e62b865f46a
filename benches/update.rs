//! The time to take rows in and to predict. `benches/compare.py` sets these beside the peers'.
//!
//! If `BAYESLM_BENCH_EXPORT` names a folder, each case writes its rows and its fit there.

mod support;

use std::cell::LazyCell;
use std::path::Path;

use bayeslm::ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, ShapeBuilder};
use bayeslm::{Likelihood, Posterior, Prior, Real, Statistics};
use support::clock::bench;
use support::data::{Data, SHAPES, generate};
use support::export;

const KINDS: [&str; 6] = ["plain", "realistic", "collinear", "sorted", "huge_row", "late_dummy"];

/// `observe` is timed over this many rows.
const STREAM_ROWS: usize = 10_000;

const BATCH_ROWS: usize = 1000;

fn start<F: Real>(columns: usize) -> Posterior<F> {
    let prior = Prior::isotropic_sd(columns, F::from(10.0).unwrap()).unwrap();
    Posterior::from_prior(prior, Likelihood::known_sd(F::one()).unwrap())
}

fn fit<F: Real>(x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Array1<F> {
    start(x.ncols()).update(x, y).unwrap().mean().unwrap()
}

fn load(kind: &str, rows: usize, columns: usize) -> Data {
    let Data { x, y } = generate(kind, rows, columns);
    if let Some(folder) = std::env::var_os("BAYESLM_BENCH_EXPORT") {
        let statistics = Statistics::from_rows(&x, &y).unwrap();
        export::write_fit(Path::new(&folder), &x, &y, &statistics);
    }
    Data { x, y }
}

/// The other ways that the realistic rows can arrive, and prediction.
fn variants(case: &str, data: &LazyCell<Data, impl FnOnce() -> Data>, columns: usize) {
    let by_column = LazyCell::new(|| Array2::from_shape_fn(data.x.raw_dim().f(), |at| data.x[at]));
    bench(&format!("{case}/column_major"), || fit(&by_column, &data.y));

    let single_x = LazyCell::new(|| data.x.mapv(|entry| entry as f32));
    let single_y = LazyCell::new(|| data.y.mapv(|entry| entry as f32));
    bench(&format!("{case}/f32"), || fit(&single_x, &single_y));

    bench(&format!("{case}/batches"), || {
        let mut posterior = start(columns);
        let xs = data.x.axis_chunks_iter(Axis(0), BATCH_ROWS);
        let ys = data.y.axis_chunks_iter(Axis(0), BATCH_ROWS);
        for (x, y) in xs.zip(ys) {
            posterior.absorb(&x, &y).unwrap();
        }
        posterior.mean().unwrap()
    });

    let mut streaming = start(columns);
    bench(&format!("{case}/observe"), || {
        for (row, &y) in data.x.rows().into_iter().zip(&data.y).take(STREAM_ROWS) {
            streaming.observe(&row, y).unwrap();
        }
    });

    let fitted = LazyCell::new(|| start(columns).update(&data.x, &data.y).unwrap());
    bench(&format!("{case}/predict"), || {
        let at = fitted.predict(&data.x).unwrap();
        [at.mean(), at.latent_variance(), at.observation_variance()]
    });
}

fn time_case(kind: &str, rows: usize, columns: usize) {
    let case = format!("{kind}-{columns}");
    // Only the cases that are wanted make their data.
    let data = LazyCell::new(|| load(kind, rows, columns));
    bench(&format!("{case}/update"), || fit(&data.x, &data.y));
    if kind == "realistic" && columns <= 128 {
        variants(&case, &data, columns);
    }
}

fn main() {
    for kind in KINDS {
        for (rows, columns) in SHAPES {
            time_case(kind, rows, columns);
        }
    }
    for kind in ["polynomial", "sorted_polynomial"] {
        time_case(kind, 1_000_000, 11);
    }
}
