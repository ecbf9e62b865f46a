//! Text files in which a row could be lost or misread.

use bayeslm::data::{Csv, Source, Table};
use bayeslm::{Errors, Fit, Fitted, Result};

use crate::support::*;

const Y: [f64; 7] = [1.0, 3.0, 2.0, 5.0, 9.0, 14.0, 20.0];

/// x = 1…7 and `Y`, with a last column that holds these notes.
fn with_notes(notes: [&str; 7]) -> String {
    let row = |i: usize| format!("{},{},{}\n", i + 1, Y[i], notes[i]);
    format!("x,y,note\n{}", (0..7).map(row).collect::<String>())
}

fn fit(formula: &str, file: impl AsRef<[u8]>) -> Result<Fit> {
    with_file(file, |csv| regression(formula).fit(&csv))
}

fn slope(file: impl AsRef<[u8]>) -> f64 {
    fit("y ~ x", file).unwrap().coefficient_named("x").unwrap().mean()
}

#[test]
fn a_stray_quote_is_an_error_at_its_line() {
    for (notes, line) in [
        (["", "", "", "\"late", "", "", ""], 5),
        (["", "", "", "", "", "", "\"late"], 8),
        (["a", "\"", "b", "c", "\"", "d", "e"], 3),
        (["a", "\"", "\"", "c", "b", "d", "e"], 3),
        (["\"a\"", "\"b", "\"c\"", "\"d\"", "\"e\"", "\"f\"", "\"g\""], 3),
    ] {
        let found = message(fit("y ~ x", with_notes(notes)));
        assert!(found.contains(&format!("line {line}: a quote opens here")), "{found}");
    }
    let in_front = "note,x,y\na,1,1\n\",2,3\nb,3,2\n\",4,5\nc,5,9\nd,6,14\n";
    assert!(message(fit("y ~ x", in_front)).contains("line 3: a quote opens here"));
}

#[test]
fn a_note_of_several_lines_and_a_quote_inside_a_cell_are_text() {
    for note in ["\"one\ntwo\n\nthree\"", "\"to:\nSmith, John, Jr.\"", "6\" tall", "\"\"\"late\""] {
        rounds_to(slope(with_notes(["", "", "", note, "", "", note])), "3.0714286");
    }
}

#[test]
fn no_unused_column_sets_the_decimal_mark() {
    let file = "x,y,note\n1,1.125,a\n2,3.250,\"1,3\"\n3,2.375,b\n4,5.500,c\n5,4.625,d\n";
    close(slope(file), 0.925, 1e-13);
    close(slope(file.replace(',', "\t").replace("1\t3\"", "1,3\"")), 0.925, 1e-13);
    let semicolons = file.replace(',', ";").replace("1;3\"", "1,3\"");
    assert!(message(fit("y ~ x", semicolons)).contains("with_decimal_point"));

    let codes = file.replace(['a', 'b', 'c', 'd'], "2");
    let found = message(fit("y ~ x + note", &codes));
    assert!(found.contains("line 3, column \"note\": \"1,3\" has a decimal comma"), "{found}");
    assert_eq!(
        with_file(&codes, |csv| names("y ~ 0 + factor(note)", &csv))[0],
        "factor(note)[1,3]"
    );
    close(slope("x,y\n1,\"1,5\"\n2,\"2,5\"\n3,\"3,125\"\n"), 0.8125, 1e-13);
}

#[test]
fn an_extra_cell_must_be_in_every_row() {
    let rows = ["1,1,a", "3,2,b", "2,3,c", "5,4,d", "4,5,e"];
    for odd in [0, 2] {
        let mut shifted = rows;
        shifted[odd] = "1,020,3,";
        let found = message(fit("y ~ x", format!("y,x,note\n{}\n", shifted.join("\n"))));
        assert!(found.contains(&format!("line {}: it has 4 cells", odd + 2)), "{found}");
    }
    close(slope(format!("y,x,note\n{},\n", rows.join(",\n"))), 0.8, 1e-13);
    // Every y has a decimal comma, and the first cells could pass for row names.
    assert!(message(fit("y ~ x", "y,x\n1,5,1\n2,5,2\n3,5,4\n")).contains("line 2: it has 3 cells"));
}

#[test]
fn rs_write_table_is_read() {
    let quoted = "\"y\" \"x\" \"a note\"\n\"1\" 1 1 \"a b\"\n\"2\" 3 2 NA\n\"4\" 2 3 \"c\"\n\"5\" 5 4 \"d\"\n\"7\" 4 5 \"e\"\n";
    let plain = "y x\n1 1 1\n2 3 2\n3 2 3\n4 5 4\n5 4 5\n";
    for file in [
        quoted,
        &quoted.replace(' ', "\t"),
        &quoted.replace(' ', ","),
        plain,
        &plain.replace(' ', "\t"),
    ] {
        close(slope(file), 0.8, 1e-13);
    }
}

#[test]
fn dates_are_read_as_programs_write_them() {
    let days =
        |text: &str| with_file(format!("day,k\n\"{text}\",1\n"), |csv| Table::read(&csv, &["day"]));
    for (text, hours) in [
        ("2024-01-01 00:00:00+00", 0.0),
        ("2024-01-01T10:00Z", 10.0),
        ("2024-01-01 12:00:00.000 UTC", 12.0),
        ("2024-01-01T06:30:00+05:30", 1.0),
        ("2023-12-31 19:00:00-0800", 3.0),
        ("01jan2024", 0.0),
        ("01JAN2024:06:00:00", 6.0),
        ("1-Jan-24", 0.0),
        ("1 January 2024", 0.0),
        ("Jan 1, 2024 3:00 PM", 15.0),
        ("2024/01/01", 0.0),
    ] {
        close(days(text).unwrap().numbers("day").unwrap()[0], 19723.0 + hours / 24.0, 1e-15);
    }
    for doubtful in ["1/1/2024 10:00 AM", "01/02/24", "1-Jan-55"] {
        assert!(message(days(doubtful)).contains("dates as 2024-01-31"), "{doubtful}");
    }
    let levels = with_file("day,id\n01feb2024,1e+05\n2024-01-31T00:00:00,7\n", |csv| {
        names("~ 0 + C(day) + C(id)", &csv)
    });
    assert_eq!(levels, ["C(day)[2024-01-31]", "C(day)[2024-02-01]", "C(id)[100000]"]);
}

#[test]
fn a_little_western_text_is_read_as_such_and_any_other_can_be_named() {
    let second_level =
        |csv: &Csv| names("~ 0 + g", csv).into_iter().find(|name| name != "g[a]").unwrap();
    for text in ["£10k", "Tromsø", "5 µg", "naïve"] {
        let bytes: Vec<u8> = format!("g,y\na,1\n{text},2\n").chars().map(|c| c as u8).collect();
        assert_eq!(with_file(bytes, |csv| second_level(&csv)), format!("g[{text}]"));
    }
    with_file(b"g,y\na,1\n\xa3\xf3d\x9f,2\n", |csv| {
        assert_eq!(second_level(&csv.clone().with_encoding("windows-1250").unwrap()), "g[Łódź]");
        assert!(message(csv.with_encoding("klingon")).contains("windows-1250"));
    });
}

#[test]
fn composed_and_decomposed_letters_are_one_level() {
    let file = "g,y\nBern,1\nZürich,2\nZu\u{308}rich,4\nBern,2\n";
    assert_eq!(fit("y ~ g", file).unwrap().coefficient_names(), ["intercept", "g[Zürich]"]);
    close(fit("y ~ I(g == \"Zürich\")", file).unwrap().mean().unwrap()[1], 1.5, 1e-13);
}

#[test]
fn totals_and_averages_are_no_observations_wherever_their_word_is() {
    let rows = "id,firm,y,x\n1,a,1.5,1\n2,b,3,2\n3,c,2,4\n4,d,4.25,3\n";
    for (footer, place) in [
        (",Total,10.75,10\n", "line 6, column \"y\": it is the total"),
        (",Grand total,10.75,10\n,Average,2.69,2.5\n", "line 6, column \"y\": it is the total"),
        (",Average,2.69,2.5\n,Total,10.75,10\n", "line 7, column \"y\": it is the total"),
        (",Mean,2.69,2.5\n", "line 6, column \"y\": it is the average"),
        (",Subtotal,10.75,10\n5,e,1,1\n6,f,2,2\n", "line 6, column \"y\": it is the total"),
    ] {
        let found = message(fit("y ~ x", format!("{rows}{footer}")));
        assert!(found.contains(place), "{found}");
    }
    for last in ["5,Summer,10.75,10\n", "5,Total,3,5\n"] {
        assert_eq!(fit("y ~ x", format!("{rows}{last}")).unwrap().rows(), 5.0);
    }
    let grades = "grade,y,x\naverage,1,1\ngood,3,2\npoor,2,5\naverage,2,3\n";
    assert_eq!(fit("y ~ x", grades).unwrap().rows(), 4.0);
}

#[test]
fn a_row_of_empty_cells_is_counted_or_refused() {
    let line = fit("y ~ x", "y,x\n1,1\n,\n3,2\n2,3\n,\n,\n").unwrap();
    assert!(
        line.summary(0.9)
            .unwrap()
            .to_string()
            .contains("\n3 rows, R² 0.250; 1 left out for missing values (y 1, x 1)\n")
    );
    for (file, place) in [
        ("x,z\n1,1\n,\n3,3\n", 3),
        ("x,z\n,\n2,2\n3,3\n", 2),
        ("x,z\n1,1\n2,2\n,", 4),
        ("x\n1\n\n3\n", 3),
    ] {
        let found = message(with_file(file, |csv| line.predict(&csv)));
        assert!(
            found.starts_with(&format!("line {place}, column \"x\": the value is missing")),
            "{found}"
        );
    }
    assert_eq!(with_file("x,z\n1,1\n\n3,3\n\n", |csv| line.predict(&csv)).unwrap().rows(), 2);
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_without_waiting_for_it() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().join("rows.csv");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert!(message(Csv::open(&pipe)).contains("a pipe or a device, which cannot be read twice"));
}

/// One table until it has been read to its end so many times, and then another.
struct Changing {
    tables: [Table; 2],
    readings_left: std::cell::Cell<usize>,
}

impl Source for Changing {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.tables[0].names(wanted)
    }

    fn read(
        &self,
        columns: &[bayeslm::data::Request],
        visit: &mut dyn FnMut(bayeslm::data::Batch) -> Result<()>,
    ) -> Result<()> {
        let left = self.readings_left.get();
        self.tables[usize::from(left == 0)].read(columns, visit)?;
        self.readings_left.set(left.saturating_sub(1));
        Ok(())
    }
}

#[test]
fn a_source_that_changes_between_readings_is_an_error() {
    let rows = |count, shift| {
        let y = column(count, |i| (i * i).sin() + if i == 3.0 { shift } else { 0.0 });
        table(&[("y", &y), ("x", &column(count, f64::cos)), ("g", &column(count, |i| i % 4.0))])
    };
    for model in [
        regression("y ~ x + (1 | g)"),
        regression("y ~ poly(x, 2) | g"),
        regression("y ~ x").errors(Errors::robust()),
        regression("y ~ scale(x) + factor(g)"),
    ] {
        for later in [rows(22, 0.0), rows(12, 0.0), rows(20, 1.0)] {
            let source = Changing { tables: [rows(20, 0.0), later], readings_left: 1.into() };
            assert!(message(model.fit(&source)).contains("it changed while it was being read"));
        }
    }
}

#[test]
fn codes_stay_apart_in_a_table() {
    let file = "id,zip,day\n9007199254740993,007,2024-01-01\n9007199254740992,7,2024-01-02\n";
    let formula = "~ 0 + C(id) + C(zip) + C(day)";
    with_file(file, |csv| {
        let read = Table::read(&csv, &["id", "zip", "day"]).unwrap();
        assert_eq!(names(formula, &read), names(formula, &csv));
        assert_eq!(names(formula, &read)[1], "C(id)[9007199254740993]");
        assert_eq!(read.numbers("zip").unwrap(), [7.0, 7.0]);
    });
}

#[test]
fn a_file_that_is_too_wide_or_has_one_line_is_refused() {
    let header: String = (0..200_000).map(|j| format!(",x{j}")).collect();
    let wide = format!("y{header}\n1{}\n", ",1".repeat(200_000));
    assert!(message(fit("y ~ .", wide)).contains("limit of 8192"));
    assert!(
        message(fit("y ~ x", "abcdefghijklmnopqrs,".repeat(500_000))).contains("limit of 8 MB")
    );
}
