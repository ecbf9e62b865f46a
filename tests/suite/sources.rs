//! The same rows from every source, and files as people save them.

use bayeslm::data::{Column, Source, Table};
use bayeslm::report::Summary;
use bayeslm::{Regression, Result};

use crate::support::*;

const CLEAN: &str = "y,x,town,note\n1.5,1,Köln,a\n3.25,2,Genève,b\n2,3,Köln,c\n5,NA,Köln,d\n4,5,Genève,e\n1200.5,6,Genève,f\n";

fn summary(source: &impl Source) -> Result<Summary> {
    Regression::new("y ~ x + town")?.fit(source)?.summary(0.95)
}

fn in_memory() -> Table {
    let numbers = table(&[
        ("y", &[1.5, 3.25, 2.0, 5.0, 4.0, 1200.5]),
        ("x", &[1.0, 2.0, 3.0, f64::NAN, 5.0, 6.0]),
    ]);
    numbers.with_labels("town", labels("Köln Genève Köln Köln Genève Genève")).unwrap()
}

#[test]
fn a_file_as_people_save_it_gives_the_same_fit() {
    let expected = summary(&in_memory()).unwrap();
    assert_eq!(expected.rows, 5.0);
    assert!(expected.to_string().contains("; 1 left out for missing values (x 1)\n"));
    let continental = CLEAN.replace(',', ";").replace('.', ",");
    let mut files: Vec<Vec<u8>> = [
        CLEAN.to_owned(),
        continental.replace("1200", "1.200"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace("1200.5", "\"1,200.5\""),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        format!("Survey of 2024, y by town\n\n{}\n,,,\n", CLEAN.replace("b\n", "b\n,,,\n\n")),
        CLEAN.replace(',', " , ").replace("y ,", " Y ,"),
        CLEAN.replace(",c", ",\"two\nlines, and #DIV/0!\"").trim_end().to_owned(),
    ]
    .map(String::into_bytes)
    .into();
    files.extend(["", "NaN", "#N/A", "."].map(|word| CLEAN.replace("NA", word).into_bytes()));
    files.push(format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect());
    files.push(continental.chars().map(|c| c as u8).collect());
    for file in files {
        assert_eq!(
            with_file(&file, |csv| summary(&csv)).as_ref(),
            Ok(&expected),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn what_is_ambiguous_or_stray_names_its_line_and_column() {
    for (file, place, cure) in [
        (CLEAN.replace(",3,", ",three,"), "line 4, column \"x\"", "with_missing"),
        (CLEAN.replace(",1,", ",n.a.,"), "line 2, column \"x\"", "with_missing"),
        (CLEAN.replace(",1,", ",5%,"), "line 2, column \"x\"", "write numbers plainly"),
        (CLEAN.replace("3.25", "3,25"), "line 3", "quote any value"),
        ("y;x;town\n1,234;1;a\n2;2;b\n".to_owned(), "line 2, column \"y\"", "with_decimal_comma"),
        (CLEAN.replace("note", "x"), "columns 2 and 4", "rename"),
    ] {
        let found = message(with_file(file, |csv| summary(&csv)));
        assert!(found.contains(place) && found.contains(cure), "{found}");
    }
    let logged =
        with_file(CLEAN.replace(",3,", ",-3,"), |csv| Regression::new("y ~ log(x)")?.fit(&csv));
    assert!(message(logged).contains("line 4, log(x)"));
}

#[test]
fn a_last_row_of_totals_is_not_an_observation_but_a_firm_of_that_name_is() {
    let rows = |last: &str| {
        let file = format!("firm,y,x\na,1.5,1\nb,NA,2\nc,2,4\nd,4.25,3\n{last}\n");
        with_file(file, |csv| Ok(Regression::new("y ~ x")?.fit(&csv)?.summary(0.9)?.rows))
    };
    assert!(message(rows("TOTAL,7.75,10")).contains("line 6, column \"y\": it is the total"));
    assert!(message(rows("Sum,,10")).contains("line 6, column \"x\""));
    assert_eq!((rows("Total,3,5"), rows("e,7.75,10")), (Ok(4.0), Ok(4.0)));
}

#[test]
fn codes_keep_their_text_and_dates_are_days() {
    let file = "zip,id,country,day\n007,9007199254740993001,NA,1970-01-03\n7,9007199254740993002,DE,2024-02-29 12:00\n";
    with_file(file, |csv| {
        assert_eq!(names("~ 0 + factor(zip)", &csv), ["factor(zip)[007]", "factor(zip)[7]"]);
        assert_eq!(
            with_file("k\n1\n2.0\n1.0\n", |csv| names("~ C(k)", &csv)),
            ["intercept", "C(k)[2]"]
        );
        assert_eq!(names("~ C(id)", &csv), ["intercept", "C(id)[9007199254740993002]"]);
        assert_eq!(
            Table::read(&csv, &["day"]).unwrap().column("day"),
            Ok(&Column::Numbers(vec![2.0, 19782.5]))
        );
        assert_eq!(names("~ factor(day)", &csv)[1], "factor(day)[2024-02-29 12:00]");
        assert_eq!(names("~ country", &csv.with_missing(["?"])), ["intercept", "country[NA]"]);
    });
}

#[test]
fn a_word_after_many_batches_is_still_an_error() {
    let rows: String = (0..20_000).map(|i| format!("{},{i}\n", i % 7)).collect();
    let found =
        with_file(format!("y,x\n{rows}1,oops\n"), |csv| Regression::new("y ~ x")?.fit(&csv));
    assert!(message(found).contains("line 20002, column \"x\""));
}

#[cfg(feature = "arrow")]
mod arrow {
    use std::sync::Arc;

    use bayeslm::data::Arrow;
    use bayeslm::data::arrow_array::types::Int8Type;
    use bayeslm::data::arrow_array::*;

    use super::*;

    #[test]
    fn batches_and_readers_give_the_same_fit() {
        let batch = in_memory().to_arrow().unwrap();
        let expected = summary(&in_memory()).unwrap();
        assert_eq!(summary(&batch).unwrap(), expected);
        let halves = vec![batch.slice(0, 1), batch.slice(1, 5)];
        let reader = Arrow::from_reader(RecordBatchIterator::new(
            halves.clone().into_iter().map(Ok),
            batch.schema(),
        ))
        .unwrap();
        for found in [summary(&halves), summary(&reader)] {
            close(found.unwrap().coefficients[2].sd, expected.coefficients[2].sd, 1e-12);
        }
    }

    fn typed() -> RecordBatch {
        let columns: [(&str, ArrayRef); 6] = [
            (
                "count",
                Arc::new(Int64Array::from(vec![Some(3), Some(i64::MAX), Some(i64::MAX - 1), None])),
            ),
            ("flag", Arc::new(BooleanArray::from(vec![Some(true), Some(false), None, Some(true)]))),
            (
                "kind",
                Arc::new(
                    [Some("b"), None, Some("a"), Some("b")]
                        .into_iter()
                        .collect::<DictionaryArray<Int8Type>>(),
                ),
            ),
            ("day", Arc::new(Date32Array::from(vec![Some(1), Some(2), None, Some(19782)]))),
            (
                "time",
                Arc::new(
                    TimestampMillisecondArray::from(vec![Some(43_200_000), Some(0), None, None])
                        .with_timezone("Europe/Paris"),
                ),
            ),
            ("unusable", Arc::new(BinaryArray::from_vec(vec![b"\xff"; 4]))),
        ];
        RecordBatch::try_from_iter(columns).unwrap()
    }

    #[test]
    fn every_type_is_read_with_its_nulls() {
        check_types(&typed());
        assert!(message(Table::read(&typed(), &["unusable"])).contains("column \"unusable\""));
    }

    #[test]
    fn single_precision_columns_are_collinear_at_their_own_precision() {
        let column = |values: [f32; 5]| Arc::new(Float32Array::from(values.to_vec())) as ArrayRef;
        let share = [0.1, 0.2, 0.3, 0.4, 0.6];
        let columns = [
            ("y", column([1.0, 3.0, 2.0, 5.0, 4.0])),
            ("a", column(share)),
            ("b", column(share.map(|s| 1.0 - s))),
        ];
        let found = Regression::new("y ~ a + b")
            .unwrap()
            .fit(&RecordBatch::try_from_iter(columns).unwrap());
        assert!(matches!(found, Err(bayeslm::Error::Unidentified { .. })));
    }

    #[cfg(feature = "parquet")]
    #[test]
    fn parquet_is_read_as_a_file_or_a_folder() {
        use bayeslm::data::Parquet;
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, batch: RecordBatch| {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            let mut writer = parquet::arrow::ArrowWriter::try_new(
                std::fs::File::create(&path).unwrap(),
                batch.schema(),
                None,
            )
            .unwrap();
            writer.write(&batch).and_then(|()| writer.close()).map(|_| path).unwrap()
        };
        check_types(&Parquet::open(write("typed.parquet", typed())).unwrap());

        let batch = in_memory().to_arrow().unwrap();
        write("parts/half=1/a.parquet", batch.slice(0, 3));
        write("parts/half=2/a.parquet", batch.slice(3, 3).project(&[2, 1, 0]).unwrap());
        std::fs::write(folder.path().join("parts/_SUCCESS"), "").unwrap();
        let parts = Parquet::open(folder.path().join("parts")).unwrap();
        close(
            summary(&parts).unwrap().coefficients[2].sd,
            summary(&in_memory()).unwrap().coefficients[2].sd,
            1e-12,
        );
        assert_eq!(names("~ half + C(half)", &parts), ["intercept", "half", "C(half)[2]"]);
        assert!(message(Parquet::open(folder.path().join("parts/_SUCCESS"))).contains("_SUCCESS"));
    }
}

#[cfg(any(feature = "arrow", feature = "polars"))]
fn check_types(source: &impl Source) {
    assert_eq!(names("~ flag", source), ["intercept", "flag[true]"]);
    assert_eq!(names("~ kind", source), ["intercept", "kind[b]"]);
    assert_eq!(
        names("~ C(day)", source),
        ["intercept", "C(day)[1970-01-03]", "C(day)[2024-02-29]"]
    );
    assert_eq!(
        names("~ C(count)", source)[1..],
        [i64::MAX - 1, i64::MAX].map(|code| format!("C(count)[{code}]"))
    );
    let read = Table::read(source, &["count", "day", "time"]).unwrap();
    let numbers = |name| format!("{:?}", read.numbers(name).unwrap());
    assert_eq!(
        [numbers("day"), numbers("time")],
        ["[1.0, 2.0, NaN, 19782.0]", "[0.5, 0.0, NaN, NaN]"]
    );
    assert!(numbers("count").starts_with("[3.0, ") && numbers("count").ends_with("NaN]"));
}

#[cfg(feature = "polars")]
#[test]
fn a_polars_frame_is_read_with_its_types_and_nulls() {
    use bayeslm::data::polars_core::df;
    use bayeslm::data::polars_core::prelude::{Categories, DataType, TimeUnit};
    let frame = df!("y" => in_memory().numbers("y").unwrap(), "x" => [Some(1), Some(2), Some(3), None, Some(5), Some(6)], "town" => labels("Köln Genève Köln Köln Genève Genève"));
    assert_eq!(summary(&frame.unwrap()), summary(&in_memory()));

    let mut frame = df!(
        "count" => [Some(3), Some(i64::MAX), Some(i64::MAX - 1), None],
        "flag" => [Some(true), Some(false), None, Some(true)],
        "kind" => [Some("b"), None, Some("a"), Some("b")],
        "day" => [Some(1), Some(2), None, Some(19782)],
        "time" => [Some(43_200_000i64), Some(0), None, None],
    )
    .unwrap();
    for (name, kind) in [
        ("kind", DataType::from_categories(Categories::global())),
        ("day", DataType::Date),
        ("time", DataType::Datetime(TimeUnit::Milliseconds, None)),
    ] {
        frame.try_apply(name, |column| column.cast(&kind)).unwrap();
    }
    check_types(&frame);
}
