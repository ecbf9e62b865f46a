//! Lays a [`Summary`] out as text or Markdown.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use super::text::{USUAL_DIGITS, estimate, markdown, printable, short, significant};
use super::{Estimate, Summary};
use crate::error::listed;

/// Evidences that differ by less than this, in their logarithms, favour neither model.
const EVIDENCE_PRECISION: f64 = 0.01;

/// A heading and its cells, all padded to one width.
pub(super) type TextColumn = Vec<String>;

impl Summary {
    /// The table in GitHub's Markdown, with names escaped so that they read as they were given.
    pub fn to_markdown(&self) -> String {
        let table = markdown_table(&self.columns(markdown));
        let warnings: String = self
            .warnings
            .iter()
            .map(|text| format!("\n**Warning.** {}\n", markdown(text)))
            .collect();
        format!("{table}\n{}\n{warnings}", markdown(&self.footer()))
    }

    fn footer(&self) -> String {
        let rows =
            if self.rows.fract() == 0.0 { short(self.rows) } else { estimate(self.rows, 1.0) };
        let mut footer = format!("{rows} {}", if self.rows == 1.0 { "row" } else { "rows" });
        let groups: Vec<String> =
            self.groups.iter().map(|(name, count)| format!("{count} of {name}")).collect();
        let (varying, absorbed) = groups.split_at(self.varying_groups.min(groups.len()));
        for group in varying.iter() {
            footer += &format!(", {group}");
        }
        if !absorbed.is_empty() {
            footer += &format!(", with {} absorbed", listed(absorbed));
        }
        if let Some(evidence) = self.log_evidence {
            footer += &format!(", log evidence {}", estimate(evidence, EVIDENCE_PRECISION));
        }
        if self.missing.rows > 0 {
            let counts =
                self.missing.by_column.iter().map(|(name, count)| format!("{name} {count}"));
            let counts = counts.collect::<Vec<_>>().join(", ");
            footer += &format!("; {} left out for missing values ({counts})", self.missing.rows);
        }
        if let Some(note) = self.omitted_note() {
            footer += &format!("; {note}");
        }
        if let Some(errors) = &self.errors {
            footer += &format!("; errors {errors}");
        }
        footer
    }

    pub(super) fn omitted_note(&self) -> Option<String> {
        (!self.omitted.is_empty())
            .then(|| format!("{} left out as redundant", listed(&self.omitted)))
    }

    /// The columns that have anything in them.
    fn columns(&self, escape: fn(&str) -> String) -> Vec<TextColumn> {
        let estimates: Vec<&Estimate> =
            self.coefficients.iter().chain([&self.noise_sd]).chain(&self.hyperparameters).collect();
        let names =
            [String::new()].into_iter().chain(estimates.iter().map(|line| escape(&line.name)));
        let mut columns = vec![padded(names.collect(), false)];
        let mut add = |heading: &str, cell: &dyn Fn(&Estimate) -> Option<String>| {
            if estimates.iter().any(|line| cell(line).is_some()) {
                let cells = estimates.iter().map(|line| cell(line).unwrap_or_default());
                columns.push(padded([heading.to_owned()].into_iter().chain(cells).collect(), true));
            }
        };
        let percent = short(100.0 * self.mass);
        add("mean", &|line| Some(within(line.mean, line.interval)));
        add("sd", &|line| Some(significant(line.sd, USUAL_DIGITS)));
        add("median", &|line| Some(within(line.median, line.interval)));
        add(&format!("{percent}% credible"), &|line| Some(interval(line.interval)));
        add("P(>0)", &|line| Some(format!("{:.3}", line.probability_positive)));
        add("P(in)", &|line| {
            line.inclusion_probability.map(|probability| format!("{probability:.3}"))
        });
        add("OLS", &|line| line.ols.map(|ols| within(ols.value, ols.interval)));
        add(&format!("{percent}% confidence"), &|line| line.ols.map(|ols| interval(ols.interval)));
        add("R-hat", &|line| line.diagnostics.map(|d| format!("{:.3}", d.r_hat)));
        add("ESS bulk", &|line| line.diagnostics.map(|d| format!("{:.0}", d.bulk_ess)));
        add("ESS tail", &|line| line.diagnostics.map(|d| format!("{:.0}", d.tail_ess)));
        add("MC error", &|line| line.diagnostics.map(|d| significant(d.monte_carlo_error, 2)));
        columns
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_aligned(f, &self.columns(printable))?;
        write!(f, "{}", printable(&self.footer()))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\nWARNING: {}", printable(warning)))
    }
}

/// One line: the name, the mean and the interval.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {} {}",
            printable(&self.name),
            within(self.mean, self.interval),
            interval(self.interval)
        )
    }
}

pub(super) fn markdown_table(columns: &[TextColumn]) -> String {
    let rule = |(k, column): (usize, &TextColumn)| {
        let dashes = "-".repeat(column[0].width().max(2) - 1);
        if k == 0 { format!(":{dashes}") } else { format!("{dashes}:") }
    };
    let mut lines: Vec<String> = lines(columns, " | ").collect();
    lines.insert(1, columns.iter().enumerate().map(rule).collect::<Vec<_>>().join(" | "));
    lines.iter().map(|line| format!("| {line} |\n")).collect()
}

/// With enough digits to tell the ends of its interval apart.
pub(crate) fn within(value: f64, (low, high): (f64, f64)) -> String {
    estimate(value, (high - low) / 4.0)
}

pub(crate) fn interval(ends @ (low, high): (f64, f64)) -> String {
    format!("[{}, {}]", within(low, ends), within(high, ends))
}

pub(super) fn padded(cells: Vec<String>, on_left: bool) -> TextColumn {
    let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    let pad = |cell: String| {
        let spaces = " ".repeat(width - cell.width());
        if on_left { spaces + &cell } else { cell + &spaces }
    };
    cells.into_iter().map(pad).collect()
}

pub(super) fn write_aligned(f: &mut fmt::Formatter<'_>, columns: &[TextColumn]) -> fmt::Result {
    for line in lines(columns, "  ") {
        writeln!(f, "{}", line.trim_end())?;
    }
    Ok(())
}

fn lines(columns: &[TextColumn], separator: &str) -> impl Iterator<Item = String> {
    (0..columns[0].len()).map(move |i| {
        columns.iter().map(|column| column[i].as_str()).collect::<Vec<_>>().join(separator)
    })
}
