//! Published data that may not be redistributed. These tests are ignored unless asked for, and then
//! read the folder that `BAYESLM_REFERENCE_DATA` names.

mod nist;
mod posteriordb;
mod published;

use std::path::PathBuf;

use bayeslm::ndarray::{Array2, s};
use serde_json::Value;

use crate::support::Data;

fn path(file: &str) -> PathBuf {
    let folder = std::env::var_os("BAYESLM_REFERENCE_DATA");
    PathBuf::from(folder.expect("BAYESLM_REFERENCE_DATA must name the reference data")).join(file)
}

/// A table whose first column is y.
fn table(file: &str) -> Data {
    let rows: Vec<Vec<f64>> =
        csv::Reader::from_path(path(file)).unwrap().deserialize().map(Result::unwrap).collect();
    let table = Array2::from_shape_fn((rows.len(), rows[0].len()), |(i, j)| rows[i][j]);
    Data { x: table.slice(s![.., 1..]).to_owned(), y: table.column(0).to_owned() }
}

fn json(file: &str) -> Value {
    serde_json::from_slice(&std::fs::read(path(file)).unwrap()).unwrap()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}
