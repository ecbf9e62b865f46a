//! Text files long enough to be parsed in blocks, of which some are plain and some are not.

use bayeslm::data::{Column, Csv, Table};
use bayeslm::{Fit, Result};

use crate::support::*;

const ROWS: usize = 12_000;

/// A row well inside the file, and its line.
const ODD_ROW: usize = 9000;
const ODD_LINE: usize = ODD_ROW + 2;

fn x(row: usize) -> f64 {
    match row % 1000 {
        7 => f64::NAN,
        8 => 1.5e-7 * row as f64,
        _ => ((row as f64).sin() * 1e4).round() / 100.0,
    }
}

fn y(row: usize) -> f64 {
    5.0 + ((row * row) as f64).cos()
}

fn level(row: usize) -> &'static str {
    ["north", "far south", "", "west"][row % 4]
}

fn clean_row(row: usize) -> String {
    let x = if x(row).is_nan() { "NA".to_owned() } else { x(row).to_string() };
    format!("{x},{},{},note {row}", level(row), y(row))
}

fn file(row: impl Fn(usize) -> String) -> String {
    let lines: Vec<String> = (0..ROWS).map(row).collect();
    format!("x,g,y,note\n{}\n", lines.join("\n"))
}

fn with_odd_row(odd: impl Fn(String) -> String) -> String {
    file(|row| if row == ODD_ROW { odd(clean_row(row)) } else { clean_row(row) })
}

fn fit(bytes: impl AsRef<[u8]>) -> Result<Fit> {
    with_file(bytes, |csv| regression("y ~ x + g").fit(&csv))
}

fn expected() -> Table {
    let rows = || 0..ROWS;
    table(&[("x", &Vec::from_iter(rows().map(x))), ("y", &Vec::from_iter(rows().map(y)))])
        .with_column("g", Column::Labels(rows().map(level).collect()))
        .unwrap()
}

#[test]
fn every_way_of_writing_the_rows_gives_the_same_bits_on_any_threads() {
    let clean = file(clean_row);
    let quoted = |row| format!("\"{}\"", clean_row(row).replace(',', "\",\""));
    let long_note = "a line\n".repeat(30_000);
    let files = [
        clean.trim_end().to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', ";").replace('.', ","),
        clean.replace(',', " , "),
        file(quoted),
        file(|row| clean_row(row) + ","),
        file(|row| format!("\"{row}\",{}", clean_row(row))),
        with_odd_row(|row| format!("\n\n{row}")),
        with_odd_row(|row| row.replace("note", "\"say \"\"no\"\",\nagain\"")),
        with_odd_row(|row| row.replace("note 9000", &format!("\"{long_note}\""))),
        with_odd_row(|row| row.replace("note", "a 5\" disk")),
        with_odd_row(|row| row.replace("note", "Total")),
    ];
    let summary = regression("y ~ x + g").fit(&expected()).unwrap().summary(0.9).unwrap();
    for (k, text) in files.iter().enumerate() {
        for threads in [1, 3] {
            let found = on_threads(threads, || fit(text)).unwrap().summary(0.9).unwrap();
            assert_eq!(found, summary, "file {k}");
        }
    }
}

#[test]
fn a_fault_among_plain_rows_is_found_at_its_line() {
    let faults: [(&str, &str); 7] = [
        ("1.5,west,2", "it has 3 cells"),
        ("1.5,west,2,note,more", "it has 5 cells"),
        ("1.5x,west,2,note", "\"1.5x\""),
        ("1.5,7,2,note", "is not of one kind with"),
        ("1.5,west,\"2,5\",note", "cannot be read as a number"),
        ("1.5,west,inf,note", "it is inf"),
        ("1.5,west,2,\"note", "a quote opens here"),
    ];
    for (row, cause) in faults {
        for threads in [1, 3] {
            let found = message(on_threads(threads, || fit(with_odd_row(|_| row.to_owned()))));
            assert!(
                found.contains(cause) && found.contains(&format!("line {ODD_LINE}")),
                "{found}"
            );
        }
    }
}

#[test]
fn totals_count_the_plain_rows_above_them() {
    let total: f64 = (0..ODD_ROW).map(y).sum();
    let found = message(fit(with_odd_row(|_| format!("NA,,{total},Subtotal"))));
    assert!(found.contains(&format!("line {ODD_LINE}")) && found.contains("the total"), "{found}");

    let found = message(fit(file(clean_row) + "NA,Mean,5.0,\n"));
    assert!(found.contains("the average of the rows above"), "{found}");
}

#[test]
fn an_empty_row_among_plain_ones_is_counted() {
    let clean = fit(file(clean_row)).unwrap();
    let with_gap = fit(with_odd_row(|row| format!(",,,\n{row}"))).unwrap();
    assert_eq!(with_gap.missing().rows, clean.missing().rows + 1);
}

#[test]
fn the_first_letter_that_is_not_ascii_may_come_late() {
    let text = with_odd_row(|row| row.replace("north", "Zürich-Höngg"));
    let in_latin_1: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    for bytes in [text.into_bytes(), in_latin_1] {
        let read = |csv: Csv| Table::read(&csv, &["g"]).unwrap();
        let Column::Labels(found) = with_file(bytes, read).column("g").unwrap().clone() else {
            panic!("g is text");
        };
        assert_eq!(found.iter().nth(ODD_ROW), Some("Zürich-Höngg"));
        assert_eq!(found.iter().len(), ROWS);
    }
}
