//! Several fits in one table.

use std::fmt;

use super::digits::{Digits, Medium};
use super::editing;
use super::facts::{Fact, Facts, PRIOR};
use super::grid::{Cell, Grid, Heading};
use super::text::{USUAL_DIGITS, percent};
use crate::data::Levels;
use crate::error::{Error, Result, check};
use crate::inference::estimate::{Estimate, Summary, Uncertainty};
use crate::inference::fitted::Fitted;

/// Fits as columns, with each quantity's mean over its interval, and then rows that say how each was
/// fitted. Print it, or take its Markdown, LaTeX, HTML or CSV.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct SideBySide {
    titles: Vec<String>,
    summaries: Vec<Summary>,
    /// The labels of the lower rows that are left out.
    dropped_facts: Vec<String>,
}

/// What one of an estimate's rows holds.
#[derive(Clone, Copy)]
enum Statistic {
    Mean,
    Interval,
    Low,
    High,
    Sd,
}

impl Statistic {
    fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::Interval => "interval",
            Self::Low => "low",
            Self::High => "high",
            Self::Sd => "sd",
        }
    }

    fn cell(self, line: &Estimate, digits: Digits, medium: Medium) -> Cell {
        let (low, high) = line.interval;
        let sd = || digits.significant(line.sd, USUAL_DIGITS);
        match self {
            Self::Mean => {
                let center = if line.mean.is_finite() { line.mean } else { line.median };
                Cell::Number(digits.within(center, line.interval))
            }
            Self::Interval => digits.interval(line.interval),
            Self::Low => Cell::Number(digits.within(low, line.interval)),
            Self::High => Cell::Number(digits.within(high, line.interval)),
            Self::Sd if medium == Medium::Data => Cell::Number(sd()),
            Self::Sd => Cell::Sd(sd()),
        }
    }
}

/// Lines up these titled fits by their coefficients' names, with intervals of this mass.
///
/// ```
/// # use bayeslm::{Regression, data::Table, report::side_by_side};
/// # let table = Table::new().with_numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
/// #     .with_numbers("y", vec![1.0, 3.0, 2.0, 5.0, 4.0])?;
/// let level = Regression::new("y ~ 1")?.fit(&table)?;
/// let line = Regression::new("y ~ x")?.fit(&table)?;
/// let table = side_by_side(&[("level", &level), ("line", &line)], 0.95)?;
///
/// assert!(table.rename("x", "Dose")?.round(2).to_latex().contains("Dose &  & $0.80$"));
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If there is no fit, or as [`Fitted::summary`].
pub fn side_by_side(fits: &[(&str, &dyn Fitted)], mass: f64) -> Result<SideBySide> {
    let summaries = fits.iter().map(|(title, fit)| Ok((*title, fit.summary(mass)?)));
    SideBySide::new(summaries.collect::<Result<Vec<_>>>()?)
}

impl SideBySide {
    /// The same from titled summaries, such as those of [margins](crate::Contrasts::summary).
    ///
    /// # Errors
    /// If there is none, or their intervals differ in mass.
    pub fn new<'a>(summaries: impl IntoIterator<Item = (&'a str, Summary)>) -> Result<Self> {
        let (titles, summaries): (Vec<String>, Vec<Summary>) =
            summaries.into_iter().map(|(title, summary)| (title.to_owned(), summary)).unzip();
        check::at_least_one("fits", summaries.len())?;
        if summaries.iter().any(|summary| summary.mass != summaries[0].mass) {
            return Err(Error::Incompatible { reason: "the summaries' intervals differ in mass" });
        }
        Ok(Self { titles, summaries, dropped_facts: Vec::new() })
    }

    /// Only these estimates, in this order. A term's name stands for all its coefficients.
    ///
    /// # Errors
    /// If no fit has a name, here and below.
    pub fn keep(mut self, names: &[&str]) -> Result<Self> {
        editing::select(&mut self.summaries, names, true).map(|()| self)
    }

    /// Without these estimates, terms or lower rows, such as `prior`.
    pub fn drop(mut self, names: &[&str]) -> Result<Self> {
        let facts = Facts::of(&self.summaries, Digits::Enough).rows;
        let is_estimate = |name: &str| {
            self.summaries.iter().flat_map(Summary::lines).any(|line| line.name == name)
        };
        let is_fact =
            |name: &&str| !is_estimate(name) && facts.iter().any(|fact| fact.label == *name);
        let (of_facts, of_estimates): (Vec<&str>, Vec<&str>) =
            names.iter().copied().partition(is_fact);
        self.dropped_facts.extend(of_facts.into_iter().map(String::from));
        editing::select(&mut self.summaries, &of_estimates, false).map(|()| self)
    }

    /// Gives an estimate another name. Those of different fits that get the same one share a row.
    pub fn rename(mut self, name: &str, label: &str) -> Result<Self> {
        editing::rename(&mut self.summaries, name, label).map(|()| self)
    }

    /// Prints the estimates with so many decimals, up to 30.
    pub fn round(self, decimals: usize) -> Self {
        Self {
            summaries: self.summaries.into_iter().map(|own| own.round(decimals)).collect(),
            ..self
        }
    }

    /// Chooses what stands under each mean.
    pub fn show(self, uncertainty: Uncertainty) -> Self {
        Self {
            summaries: self.summaries.into_iter().map(|own| own.show(uncertainty)).collect(),
            ..self
        }
    }

    /// The table in GitHub's Markdown, with names escaped so that they read as they were given.
    pub fn to_markdown(&self) -> String {
        self.grid(Medium::Screen).to_markdown()
    }

    /// A LaTeX `tabular` with its notes. It needs the package booktabs.
    pub fn to_latex(&self) -> String {
        self.grid(Medium::Page).to_latex()
    }

    /// An HTML `table`.
    pub fn to_html(&self) -> String {
        self.grid(Medium::Page).to_html()
    }

    /// CSV with one number in a cell, as [`Summary::to_csv`]. (Feature `csv`.)
    #[cfg(feature = "csv")]
    pub fn to_csv(&self) -> String {
        self.grid(Medium::Data).to_csv()
    }

    fn uncertainty(&self) -> Uncertainty {
        self.summaries[0].style.uncertainty.unwrap_or(Uncertainty::Intervals)
    }

    fn grid(&self, medium: Medium) -> Grid {
        let digits = Digits::new(self.summaries[0].style, medium);
        let labelled = |label: &str, statistic: &str, cells: Vec<Cell>| {
            let mut row = vec![Cell::text(label)];
            row.extend((medium == Medium::Data).then(|| Cell::text(statistic)));
            [row, cells].concat()
        };
        let mut estimates = Vec::new();
        for (name, lines) in self.aligned() {
            for (k, statistic) in self.statistics(medium).iter().enumerate() {
                let label = if k == 0 || medium == Medium::Data { &name[..] } else { "" };
                let cell = |line| statistic.cell(line, digits, medium);
                let cells = lines.iter().map(|line| line.map_or(Cell::Empty, cell));
                estimates.push(labelled(label, statistic.name(), cells.collect()));
            }
        }
        let Facts { rows, shared_priors } = Facts::of(&self.summaries, digits);
        let facts = rows.into_iter().filter(|fact| self.has_fact(&fact.label));
        let facts = facts.map(|Fact { label, cells }| labelled(&label, "", cells)).collect();

        let leading: &[&str] = if medium == Medium::Data { &["term", "statistic"] } else { &[""] };
        let headings = leading
            .iter()
            .copied()
            .map(Heading::left)
            .chain(self.titles.iter().map(Heading::right));
        let warnings = self.of_each(|summary| summary.warnings.clone());
        Grid {
            title: None,
            headings: headings.collect(),
            sections: vec![estimates, facts],
            notes: self.notes(&shared_priors),
            warnings,
        }
    }

    fn has_fact(&self, label: &str) -> bool {
        self.dropped_facts.iter().all(|dropped| dropped != label)
    }

    fn notes(&self, shared_priors: &[String]) -> Vec<String> {
        let mut notes = vec![self.legend()];
        if !shared_priors.is_empty() && self.has_fact(PRIOR) {
            notes.push(format!("Prior: {}", shared_priors.join("; ")));
        }
        let of_fit = |own: &Summary| {
            [own.left_out(), Vec::from_iter(own.averaging.clone()), own.notes()].concat()
        };
        notes.extend(self.of_each(of_fit));
        notes
    }

    fn legend(&self) -> String {
        let has_means = self.summaries.iter().all(|summary| summary.noise_sd.mean.is_finite());
        let centers = if has_means {
            "Posterior means"
        } else {
            "Posterior means, or medians where there are none"
        };
        match self.uncertainty() {
            Uncertainty::Intervals => {
                format!("{centers}, with {} credible intervals", percent(self.summaries[0].mass))
            }
            Uncertainty::Sds => format!("{centers}, with posterior sds in brackets"),
        }
    }

    /// Each fit's notes under its title, or once if every fit has them.
    fn of_each(&self, notes_of: impl Fn(&Summary) -> Vec<String>) -> Vec<String> {
        let each: Vec<Vec<String>> = self.summaries.iter().map(notes_of).collect();
        let is_shared =
            |note: &&String| each.len() > 1 && each.iter().all(|own| own.contains(note));
        let mut notes: Vec<String> = each[0].iter().filter(is_shared).cloned().collect();
        for (title, own) in self.titles.iter().zip(&each) {
            notes.extend(
                own.iter().filter(|note| !is_shared(note)).map(|note| format!("{title}: {note}")),
            );
        }
        notes
    }

    /// Each estimate's name, with its line in each fit: the coefficients, σ, and the other scales.
    fn aligned(&self) -> Vec<(String, Vec<Option<&Estimate>>)> {
        let sections: [fn(&Summary) -> &[Estimate]; 3] = [
            |summary| &summary.coefficients,
            |summary| summary.shown_noise().map_or(&[], std::slice::from_ref),
            |summary| &summary.hyperparameters,
        ];
        let mut all = Vec::new();
        for section in sections {
            let mut names = Levels::default();
            let mut rows: Vec<(String, Vec<Option<&Estimate>>)> = Vec::new();
            for (column, summary) in self.summaries.iter().enumerate() {
                for line in section(summary) {
                    let place = names.insert(line.name.clone()) as usize;
                    if place == rows.len() {
                        rows.push((line.name.clone(), vec![None; self.summaries.len()]));
                    }
                    let (_, lines) = &mut rows[place];
                    lines[column] = Some(line);
                }
            }
            rows.sort_by_key(|(_, lines)| lines.iter().flatten().map(|line| line.rank).min());
            all.extend(rows);
        }
        all
    }

    fn statistics(&self, medium: Medium) -> &[Statistic] {
        match (self.uncertainty(), medium) {
            (Uncertainty::Sds, _) => &[Statistic::Mean, Statistic::Sd],
            (_, Medium::Data) => &[Statistic::Mean, Statistic::Low, Statistic::High],
            _ => &[Statistic::Mean, Statistic::Interval],
        }
    }
}

impl fmt::Display for SideBySide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.grid(Medium::Screen).to_text())
    }
}
