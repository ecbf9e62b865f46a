//! One frame from every source. The files are written by `tests/oracles/pandas_files.py`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bayeslm::data::arrow_array::types::Int32Type;
use bayeslm::data::arrow_array::{
    ArrayRef, Float64Array, Int32Array, RecordBatch, RunArray, StringArray,
};
use bayeslm::data::{Csv, Parquet, Source, Table};
use bayeslm::{Error, Fitted};

use crate::support::*;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/pandas").join(name)
}

fn parquet(name: &str) -> Parquet {
    Parquet::open(path(name)).unwrap()
}

fn check_date_levels(source: &impl Source) {
    assert_eq!(names("~ 0 + C(day)", source)[0], "C(day)[2024-01-01]");
    assert_eq!(names("~ 0 + C(paris)", source)[0], "C(paris)[2023-12-31 23:00]");
}

#[test]
fn a_date_is_one_level_in_every_source_and_zone() {
    let csv = Csv::open(path("frame.csv")).unwrap();
    check_date_levels(&csv);
    check_date_levels(&parquet("frame.parquet"));
    let fit = regression("y ~ flag + (1 | paris)").fit(&parquet("frame.parquet")).unwrap();
    assert_eq!(
        fit.predict(&csv).unwrap().mean(),
        fit.predict(&parquet("frame.parquet")).unwrap().mean()
    );
}

#[cfg(feature = "polars")]
#[test]
fn polars_spells_and_orders_levels_as_the_others_do() {
    use bayeslm::data::polars_core::df;
    use bayeslm::data::polars_core::prelude::{DataType, FrozenCategories, TimeUnit};
    let days = [19723i64, 19724, 19725].map(|day| day * 86_400_000);
    let mut frame = df!(
        "day" => days,
        "paris" => days.map(|tick| tick - 3_600_000),
        "size" => ["high", "low", "mid"],
        "share" => [0.1f32, 0.2, 0.3],
    )
    .unwrap();
    let sizes = FrozenCategories::new(["low", "mid", "high"]).unwrap();
    for (name, kind) in [
        ("day", DataType::Datetime(TimeUnit::Milliseconds, None)),
        ("paris", DataType::Datetime(TimeUnit::Milliseconds, None)),
        ("size", DataType::from_frozen_categories(sizes)),
    ] {
        frame.try_apply(name, |column| column.cast(&kind)).unwrap();
    }
    check_date_levels(&frame);
    assert_eq!(
        names("~ size + C(share)", &frame)[1..4],
        ["size[mid]", "size[high]", "C(share)[0.2]"]
    );
}

#[test]
fn a_declared_order_is_kept() {
    let expected = ["intercept", "size[mid]", "size[high]"];
    assert_eq!(names("~ size", &parquet("frame.parquet")), expected);
    assert_eq!(names("~ size", &parquet("enum.parquet")), expected);
    assert_eq!(
        names("~ size", &Table::read(&parquet("frame.parquet"), &["size"]).unwrap()),
        expected
    );
    let fits = regression("y ~ 1").fit_by(&parquet("frame.parquet"), "size").unwrap();
    assert_eq!(fits.iter().map(|fit| &*fit.0).collect::<Vec<_>>(), ["low", "mid", "high"]);

    let pooled = regression("y ~ (1 | size)").fit(&parquet("frame.parquet")).unwrap();
    assert_eq!(pooled.group_effects("size", 0.9).unwrap()[0].name, "intercept | size[low]");
    #[cfg(feature = "serde")]
    for copy in crate::saved_state::reloaded(&pooled) {
        assert_eq!(copy.group_effects("size", 0.9).unwrap()[0].name, "intercept | size[low]");
    }
}

#[test]
fn pandas_index_is_no_column_unless_it_is_named() {
    let frame = parquet("frame.parquet");
    assert_eq!(names("y ~ . - paris - size", &frame), ["intercept", "x", "day", "flag[true]"]);
    assert_eq!(names("y ~ `__index_level_0__`", &frame)[1], "__index_level_0__");
}

#[test]
fn unusual_types_are_read_as_what_they_are() {
    let typed = parquet("typed.parquet");
    assert_eq!(names("~ id", &typed)[1], "id[00000000-0000-0000-0000-000000000100]");
    assert_eq!(names("~ 0 + C(code)", &typed), ["C(code)[ab]", "C(code)[ff00]"]);
    assert_eq!(names("~ C(until)", &typed)[1], "C(until)[9999-12-31]");
    assert_eq!(Table::read(&typed, &["until"]).unwrap().numbers("until").unwrap()[1], 2_932_896.0);

    let runs = RunArray::<Int32Type>::try_new(
        &Int32Array::from(vec![2, 5]),
        &StringArray::from(vec!["b", "a"]),
    );
    let batch = RecordBatch::try_from_iter([("g", Arc::new(runs.unwrap()) as ArrayRef)]).unwrap();
    assert_eq!(names("~ g", &batch), ["intercept", "g[b]"]);
}

#[test]
fn half_precision_columns_are_collinear_at_their_own_precision() {
    let typed = parquet("typed.parquet");
    let read = Table::read(&typed, &["y", "x", "z", "s"]).unwrap();
    assert!(matches!(regression("y ~ x + z + s").fit(&typed), Err(Error::Unidentified { .. })));
    assert!(matches!(regression("y ~ x + z + s").fit(&read), Err(Error::Unidentified { .. })));
    assert!(regression("y ~ x + z").fit(&typed).is_ok());
}

#[test]
fn a_changed_byte_is_an_error_or_changes_nothing() {
    let bytes = std::fs::read(path("checked.parquet")).unwrap();
    let expected = regression("y ~ x").fit(&parquet("checked.parquet")).unwrap().mean().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut refused = 0;
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x41;
        std::fs::write(&file, damaged).unwrap();
        match Parquet::open(&file).and_then(|source| regression("y ~ x").fit(&source)) {
            Ok(fit) => assert_eq!(fit.mean().unwrap(), expected, "byte {at}"),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 200, "{refused}");
}

#[test]
fn folders_are_read_as_the_flat_file_and_a_delta_table_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (k, part) in [
        "city=New%20York/year=2001", "city=New%20York/year=2003", "city=a%2Fb/year=2002",
        "city=007/year=2002",
    ]
    .iter()
    .enumerate()
    {
        let y = Arc::new(Float64Array::from(vec![k as f64, (k * k) as f64 + 0.5])) as ArrayRef;
        let batch = RecordBatch::try_from_iter([("y", y)]).unwrap();
        std::fs::create_dir_all(folder.path().join(part)).unwrap();
        let file = std::fs::File::create(folder.path().join(part).join("0.parquet")).unwrap();
        let mut writer = parquet::arrow::ArrowWriter::try_new(file, batch.schema(), None).unwrap();
        writer.write(&batch).and_then(|()| writer.close()).unwrap();
    }
    let found = names("y ~ city + year", &Parquet::open(folder.path()).unwrap());
    assert_eq!(found, ["intercept", "city[New York]", "city[a/b]", "year"]);

    std::fs::create_dir(folder.path().join("_delta_log")).unwrap();
    assert!(message(Parquet::open(folder.path())).contains("Delta Lake"));
    assert!(message(Parquet::open(folder.path().join("city=007"))).contains("Delta Lake"));
}

#[test]
fn a_long_parquet_file_gives_the_tables_bits_on_any_threads() {
    use parquet::arrow::ArrowWriter;
    use parquet::file::properties::WriterProperties;

    let count = 20_000;
    let numbers =
        table(&[("y", &column(count, |i| (i * i).sin())), ("x", &column(count, f64::cos))]);
    let level = |i: usize| if i < 15_000 { ["b", "c", ""][i % 3] } else { "a" }.to_owned();
    let rows = numbers.with_labels("g", (0..count).map(level).collect()).unwrap();
    let batch = rows.to_arrow().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let short_groups = WriterProperties::builder().set_max_row_group_row_count(Some(3000)).build();
    let mut writer =
        ArrowWriter::try_new(file.as_file(), batch.schema(), Some(short_groups)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();

    let model = regression("y ~ g + x");
    let expected = model.fit(&rows).unwrap().summary(0.9).unwrap();
    for threads in [1, 2, 5] {
        let fit = on_threads(threads, || model.fit(&Parquet::open(file.path()).unwrap()));
        assert_eq!(fit.unwrap().summary(0.9).unwrap(), expected);
    }
}
