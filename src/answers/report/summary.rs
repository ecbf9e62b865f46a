//! Lays a [`Summary`] out.

use std::fmt;

use super::digits::{Digits, Medium, with_interval};
use super::grid::{Cell, Grid, Heading};
use super::text::{USUAL_DIGITS, percent, printable};
use crate::inference::estimate::{Estimate, Summary, Uncertainty};
#[cfg(feature = "plot")]
use crate::inference::priors::PriorFamily;

/// The columns of a table, of which those that would be empty are left out.
struct Columns<'a> {
    lines: Vec<&'a Estimate>,
    medium: Medium,
    digits: Digits,
    headings: Vec<Heading>,
    rows: Vec<Vec<Cell>>,
}

impl<'a> Columns<'a> {
    fn new(lines: impl Iterator<Item = &'a Estimate>, medium: Medium, digits: Digits) -> Self {
        let lines: Vec<&Estimate> = lines.collect();
        let rows = lines.iter().map(|line| vec![Cell::text(&line.name)]).collect();
        let heading = if medium == Medium::Data { "term" } else { "" };
        Self { headings: vec![Heading::left(heading)], lines, medium, digits, rows }
    }

    fn add(&mut self, heading: Heading, cell: impl Fn(&Estimate) -> Option<Cell>) {
        let cells: Vec<Option<Cell>> = self.lines.iter().map(|line| cell(line)).collect();
        if cells.iter().any(Option::is_some) {
            self.headings.push(heading);
            for (row, cell) in self.rows.iter_mut().zip(cells) {
                row.push(cell.unwrap_or_default());
            }
        }
    }

    fn add_numbers(&mut self, heading: &str, number: impl Fn(&Estimate) -> Option<String>) {
        self.add(Heading::right(heading), |line| number(line).map(Cell::Number));
    }

    fn add_fixed(
        &mut self,
        heading: &str,
        decimals: usize,
        value: impl Fn(&Estimate) -> Option<f64>,
    ) {
        let digits = self.digits;
        self.add(Heading::right(heading), |line| Some(digits.fixed(value(line)?, decimals)));
    }

    fn add_intervals(&mut self, heading: &str, ends: impl Fn(&Estimate) -> Option<(f64, f64)>) {
        let digits = self.digits;
        if self.medium != Medium::Data {
            return self.add(Heading::right(heading), |line| Some(digits.interval(ends(line)?)));
        }
        self.add_numbers(&format!("{heading} low"), |line| {
            ends(line).map(|ends| digits.within(ends.0, ends))
        });
        self.add_numbers(&format!("{heading} high"), |line| {
            ends(line).map(|ends| digits.within(ends.1, ends))
        });
    }

    fn add_diagnostics(&mut self) {
        let digits = self.digits;
        self.add_fixed("R-hat", 3, |line| Some(line.diagnostics?.r_hat));
        self.add_fixed("ESS bulk", 0, |line| Some(line.diagnostics?.bulk_ess));
        self.add_fixed("ESS tail", 0, |line| Some(line.diagnostics?.tail_ess));
        self.add_numbers("MC error", |line| {
            Some(digits.significant(line.diagnostics?.monte_carlo_error, 2))
        });
    }

    fn add_priors(&mut self) {
        self.add(Heading::left("prior"), |line| line.prior().map(Cell::Text));
    }

    fn into_grid(self) -> Grid {
        Grid { headings: self.headings, sections: vec![self.rows], ..Grid::default() }
    }
}

impl Summary {
    fn columns(&self, medium: Medium) -> Columns<'_> {
        let digits = Digits::new(self.style, medium);
        let mass = percent(self.mass);
        let shown = self.style.uncertainty;
        let has_all = shown.is_none() && medium != Medium::Page;

        let mut columns = Columns::new(self.lines(), medium, digits);
        columns.add_numbers("mean", |line| {
            self.has_mean(line).then(|| digits.within(line.mean, line.interval))
        });
        if shown != Some(Uncertainty::Intervals) {
            columns.add_numbers("sd", |line| Some(digits.significant(line.sd, USUAL_DIGITS)));
        }
        if has_all || !self.lines().all(|line| self.has_mean(line)) {
            columns.add_numbers("median", |line| Some(digits.within(line.median, line.interval)));
        }
        if shown != Some(Uncertainty::Sds) {
            columns.add_intervals(&format!("{mass} credible"), |line| Some(line.interval));
        }
        if shown.is_some() {
            return columns;
        }
        columns.add_fixed("P(>0)", 3, |line| (!line.is_scale).then_some(line.probability_positive));
        columns.add_fixed("P(in)", 3, |line| line.inclusion_probability);
        if has_all {
            let heading = if self.first_stages.is_empty() { "OLS" } else { "2SLS" };
            columns.add_numbers(heading, |line| {
                line.ols.map(|ols| digits.within(ols.value, ols.interval))
            });
        }
        columns.add_numbers("se", |line| {
            Some(digits.significant(line.sandwich?.standard_error, USUAL_DIGITS))
        });
        let measured = |line: &Estimate| line.sandwich.filter(|own| own.standard_error.is_finite());
        columns.add_fixed("df", 1, |line| Some(measured(line)?.degrees_of_freedom));
        if has_all {
            columns.add_intervals(&format!("{mass} confidence"), |line| Some(line.ols?.interval));
            columns.add_diagnostics();
        }
        columns
    }

    /// A ratio among some contrasts has none, and its `mean` is only its centre. So it is under weak
    /// instruments.
    fn has_mean(&self, line: &Estimate) -> bool {
        let is_ratio = self.title.is_some() && line.mean == line.median;
        line.sd.is_finite() || !is_ratio && !self.has_weak_instruments
    }

    pub(crate) fn has_proper_priors(&self) -> bool {
        self.lines().any(|line| line.prior.is_some_and(|prior| prior.is_proper()))
    }

    fn grid(&self, medium: Medium) -> Grid {
        let mut columns = self.columns(medium);
        let has_prior_column = self.style.uncertainty.is_none() && self.has_proper_priors();
        if has_prior_column {
            columns.add_priors();
        }
        let mut notes = vec![[vec![self.counts_in_words()], self.left_out()].concat().join("; ")];
        notes.extend(self.weights.iter().map(|weights| format!("Weights: {weights}")));
        notes.extend(self.errors_in_words().map(|errors| format!("Errors: {errors}")));
        notes.extend(self.trees_in_words());
        notes.extend(self.first_stages_in_words());
        notes.extend(self.priors_in_words(has_prior_column));
        notes.extend(self.averaging.clone());
        notes.extend(self.notes());
        let title = self
            .title
            .iter()
            .chain(&self.formula)
            .cloned()
            .reduce(|own, formula| format!("{own}, from {formula}"));
        Grid { title, notes, warnings: self.warnings.clone(), ..columns.into_grid() }
    }

    /// The table of some contrasts, with no more of the model than they need.
    pub(super) fn brief(&self) -> Grid {
        let notes = self.averaging.iter().cloned().chain(self.notes()).collect();
        let grid = self.columns(Medium::Page).into_grid();
        Grid { title: self.title.clone(), notes, warnings: self.warnings.clone(), ..grid }
    }

    /// The coefficients', and the scales' unless they have a column.
    fn priors_in_words(&self, has_column: bool) -> Option<String> {
        let mut priors = vec![self.prior()?];
        let scales =
            self.all_scales().filter(|own| !has_column || !self.lines().any(|line| line == *own));
        priors.extend(scales.filter_map(|line| Some(format!("{} {}", line.name, line.prior()?))));
        Some(format!("Prior: {}", priors.join("; ")))
    }

    /// The table in GitHub's Markdown, with names escaped so that they read as they were given.
    pub fn to_markdown(&self) -> String {
        self.grid(Medium::Screen).to_markdown()
    }

    /// The columns that a paper would have, as a LaTeX `tabular` with its notes. It needs the package
    /// booktabs.
    pub fn to_latex(&self) -> String {
        self.grid(Medium::Page).to_latex()
    }

    /// The same columns as an HTML `table`.
    pub fn to_html(&self) -> String {
        self.grid(Medium::Page).to_html()
    }

    /// Every column as CSV, with the notes below. Numbers have all their digits unless they have been
    /// [rounded](Self::round). Text that a spreadsheet would run gets an apostrophe. (Feature `csv`.)
    #[cfg(feature = "csv")]
    pub fn to_csv(&self) -> String {
        self.grid(Medium::Data).to_csv()
    }
}

/// The tables of a report, which says in its own words what the notes would.
#[cfg(feature = "plot")]
impl Summary {
    pub(crate) fn table_of_estimates(&self) -> Grid {
        self.columns(Medium::Page).into_grid()
    }

    pub(crate) fn has_prior_of_slopes(&self) -> bool {
        self.prior_family != Some(PriorFamily::Flat)
    }

    /// The quantities whose priors are not flat.
    pub(crate) fn table_of_priors(&self) -> Grid {
        let digits = Digits::Enough;
        let of_family = self.prior().filter(|_| self.has_prior_of_slopes());
        let prior = |line: &Estimate| match line.prior {
            Some(own) => own.is_proper().then(|| own.words()),
            None => of_family.clone().filter(|_| !line.term_names.is_empty()),
        };
        let lines = self.lines().filter(|line| prior(line).is_some());
        let mut columns = Columns::new(lines, Medium::Page, digits);
        columns.add(Heading::left("prior"), |line| prior(line).map(Cell::Text));
        columns.add_numbers("posterior median", |line| {
            Some(digits.within(line.median, line.interval))
        });
        if self.has_prior_of_slopes() {
            columns.add_numbers("rows alone", |line| {
                line.ols.map(|ols| digits.within(ols.value, ols.interval))
            });
        }
        columns.into_grid()
    }

    pub(crate) fn table_of_diagnostics(&self) -> Grid {
        let lines = self.lines().filter(|line| line.diagnostics.is_some());
        let mut columns = Columns::new(lines, Medium::Page, Digits::Enough);
        columns.add_diagnostics();
        columns.into_grid()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.grid(Medium::Screen).to_text())
    }
}

/// One line: the name, the mean and the interval. Where there may be no mean, it has the median.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&self.name);
        if self.sd.is_infinite() && self.interval.1.is_finite() {
            return write!(f, "{name}: median {}", with_interval(self.median, self.interval));
        }
        write!(f, "{name}: {}", with_interval(self.mean, self.interval))
    }
}
