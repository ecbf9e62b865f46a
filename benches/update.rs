//! The time to take rows in and to predict. `benches/compare.py` sets these beside the peers'.
//!
//! If `BAYESLM_BENCH_EXPORT` names a folder, each case writes its rows and its fit there.

#[path = "support/export.rs"]
mod export;
mod support;

use std::cell::LazyCell;
use std::hint::black_box;
use std::path::Path;

use bayeslm::ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, ShapeBuilder, s};
use bayeslm::{Likelihood, Posterior, Prior, Real, Statistics};
use criterion::{BenchmarkGroup, SamplingMode, measurement::WallTime};
use support::Data;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

const SHAPES: [(usize, usize); 4] =
    [(2_000_000, 8), (1_000_000, 32), (200_000, 128), (20_000, 1024)];
const KINDS: [&str; 6] = ["plain", "realistic", "collinear", "sorted", "huge_row", "late_dummy"];

/// `observe` is timed over this many rows.
const STREAM_ROWS: usize = 10_000;

fn start<F: Real>(columns: usize) -> Posterior<F> {
    let prior = Prior::isotropic_sd(columns, F::from(10.0).unwrap()).unwrap();
    Posterior::from_prior(prior, Likelihood::known_sd(F::one()).unwrap())
}

fn fit<F: Real>(x: &ArrayRef2<F>, y: &ArrayRef1<F>) -> Array1<F> {
    start(x.ncols()).update(x, y).unwrap().mean().unwrap()
}

fn load(kind: &str, rows: usize, columns: usize) -> Data {
    let (x, y) = support::generate(kind, rows, columns);
    if let Some(folder) = std::env::var_os("BAYESLM_BENCH_EXPORT") {
        export::write_fit(Path::new(&folder), &x, &y, &Statistics::from_rows(&x, &y).unwrap());
    }
    (x, y)
}

/// The other ways that the realistic rows can arrive, and prediction.
fn variants(group: &mut Group<'_>, data: &LazyCell<Data, impl FnOnce() -> Data>, columns: usize) {
    let by_column =
        LazyCell::new(|| Array2::from_shape_fn(data.0.raw_dim().f(), |index| data.0[index]));
    group.bench_function("column_major", |b| {
        let x = &*by_column;
        b.iter(|| fit(x, &data.1));
    });
    let single = LazyCell::new(|| (data.0.mapv(|v| v as f32), data.1.mapv(|v| v as f32)));
    group.bench_function("f32", |b| {
        let (x, y) = &*single;
        b.iter(|| fit(x, y));
    });
    group.bench_function("batches", |b| {
        let (x, y) = &**data;
        b.iter(|| {
            let mut posterior = start(columns);
            for (x, y) in x.axis_chunks_iter(Axis(0), 1000).zip(y.axis_chunks_iter(Axis(0), 1000)) {
                posterior.absorb(&x, &y).unwrap();
            }
            posterior.mean().unwrap()
        });
    });
    group.bench_function("observe", |b| {
        let (x, y, mut posterior) = (data.0.slice(s![..STREAM_ROWS, ..]), &data.1, start(columns));
        b.iter(|| {
            x.rows().into_iter().zip(y).for_each(|(row, &y)| posterior.observe(&row, y).unwrap())
        });
    });
    group.bench_function("predict", |b| {
        let posterior = start(columns).update(&data.0, &data.1).unwrap();
        b.iter(|| {
            let at = posterior.predict(&data.0).unwrap();
            black_box((at.mean(), at.latent_variance(), at.observation_variance()))
        });
    });
}

fn main() {
    let mut criterion = support::criterion();
    let wide = KINDS.into_iter().flat_map(|kind| SHAPES.map(|shape| (kind, shape)));
    let polynomial = ["polynomial", "sorted_polynomial"].map(|kind| (kind, (1_000_000, 11)));
    for (kind, (rows, columns)) in wide.chain(polynomial) {
        // Only the cases that the filter lets through make their data.
        let data = LazyCell::new(|| load(kind, rows, columns));
        let mut group = criterion.benchmark_group(format!("{kind}-{columns}"));
        group.sampling_mode(SamplingMode::Flat).bench_function("update", |b| {
            let (x, y) = &*data;
            b.iter(|| fit(x, y));
        });
        if kind == "realistic" && columns <= 128 {
            variants(&mut group, &data, columns);
        }
    }
}
