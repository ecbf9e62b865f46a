//! The lower rows of a side-by-side table, which say how each model was fitted.

use super::digits::Digits;
use super::grid::Cell;
use super::text::short;
use crate::data::Levels;
use crate::inference::estimate::{Estimate, Summary};

pub(super) const PRIOR: &str = "prior";

/// Something that is said of each fit.
pub(super) struct Fact {
    pub label: String,
    pub cells: Vec<Cell>,
}

pub(super) struct Facts {
    pub rows: Vec<Fact>,
    /// The priors of the scales on which the fits agree, which need no row.
    pub shared_priors: Vec<String>,
}

/// What one fit has in some rows, by their labels.
type Labelled = Vec<(String, Cell)>;

impl Facts {
    pub fn of(summaries: &[Summary], digits: Digits) -> Self {
        let mut rows = gathered(summaries, |own| in_words("outcome", own.outcome.clone()));
        rows.extend(gathered(summaries, |own| in_words("subset", own.subset.clone())));
        rows.extend(gathered(summaries, groupings));
        rows.extend(gathered(summaries, |own| in_words("weights", own.weights.clone())));
        rows.extend(gathered(summaries, |own| in_words("errors", own.errors_in_words())));
        rows.extend(gathered(summaries, |own| in_words(PRIOR, own.prior())));

        let mut shared_priors = Vec::new();
        for Fact { label, cells } in gathered(summaries, priors_of_scales) {
            let mut given = cells.iter().filter(|cell| **cell != Cell::Empty);
            match given.next() {
                Some(first @ Cell::Text(prior)) if given.all(|cell| cell == first) => {
                    shared_priors.push(format!("{label} {prior}"));
                }
                _ => rows.push(Fact { label: format!("prior of {label}"), cells }),
            }
        }
        rows.extend(gathered(summaries, |own| counts(own, digits)));
        Self { rows, shared_priors }
    }
}

fn in_words(label: &str, words: Option<String>) -> Labelled {
    words.into_iter().map(|words| (label.to_owned(), Cell::Text(words))).collect()
}

fn groupings(summary: &Summary) -> Labelled {
    let mut cells = Vec::new();
    for (place, (name, count)) in summary.groups.iter().enumerate() {
        let kind = if place < summary.varying_groups { "varying" } else { "absorbed" };
        cells.push((format!("{name} effects"), Cell::Text(format!("{count} {kind}"))));
    }
    cells
}

fn priors_of_scales(summary: &Summary) -> Labelled {
    let prior = |line: &Estimate| Some((line.name.clone(), Cell::Text(line.prior()?)));
    summary.all_scales().filter_map(prior).collect()
}

/// The rows, each R², and the strength of any instruments.
fn counts(summary: &Summary, digits: Digits) -> Labelled {
    let mut cells = vec![("rows".to_owned(), Cell::Number(short(summary.rows)))];
    for (name, value) in summary.r_squares() {
        cells.push((name.to_owned(), digits.fixed(value, 3)));
    }
    for stage in &summary.first_stages {
        let label = format!("effective F of {}", stage.regressor);
        cells.push((label, digits.fixed(stage.effective_f, 1)));
    }
    cells
}

/// A row for each label that some fit gives a cell.
fn gathered(summaries: &[Summary], cells_of: impl Fn(&Summary) -> Labelled) -> Vec<Fact> {
    let mut labels = Levels::default();
    let mut facts = Vec::new();
    for (column, summary) in summaries.iter().enumerate() {
        for (label, cell) in cells_of(summary) {
            let place = labels.insert(label.clone()) as usize;
            if place == facts.len() {
                facts.push(Fact { label, cells: vec![Cell::Empty; summaries.len()] });
            }
            facts[place].cells[column] = cell;
        }
    }
    facts
}
