//! The forest plot of a meta-analysis.

use ndarray::{Array1, Axis};

use super::figure::{Figure, Ink, Marks, across, height_of};
use crate::answers::analysis::Analysis;
use crate::answers::report::digits::with_intervals_alike;
use crate::answers::report::text::percent;
use crate::error::{Error, Result, check};
use crate::inference::answer::Groups;
use crate::inference::fitted::Fitted;
use crate::model::Rows;
use crate::numerics::marginal::Marginal;

/// A study's own interval and its posterior lie this share of its height above and below it.
const PAIR_OFFSET: f64 = 0.17;

/// More studies than this make a figure many pages long.
const MOST_STUDIES: usize = 200;

impl Analysis {
    /// `rows` are the fitted ones, each a study.
    pub fn forest_of_studies(&self, rows: &Rows, mass: f64) -> Result<Figure> {
        check::at_most("studies in a forest plot", rows.len(), MOST_STUDIES)?;
        let answer = &self.answer;
        let Some(precisions) = &rows.precisions else {
            let reason =
                "a forest plot needs each study's precision, 1/se²; give them as precision_weights";
            return Err(Error::Unsupported { reason });
        };
        let standard_errors =
            answer.noise_multiples(rows) * answer.noise_sd()?.median() / precisions.sqrt();
        let fitted =
            answer.predict_rows(rows, Groups::Fitted)?.with_offsets(&rows.offsets.to_vec());
        let has_own_effects = answer.model.terms.iter().any(|term| term.is_varying());
        let offset = if has_own_effects { PAIR_OFFSET } else { 0.0 };

        let mut names = study_names(rows);
        let mut numbers = Vec::new();
        let mut observed = Vec::new();
        let mut shrunk = Vec::new();
        for study in 0..rows.len() {
            let estimate = rows.y[study] + rows.offsets[study];
            let ends = Marginal::normal(estimate, standard_errors[study])?.interval(mass)?;
            numbers.push((estimate, ends));
            observed.push(across(height_of(study) + offset, estimate, ends));
            let posterior = fitted.latent(study)?;
            shrunk.push(across(
                height_of(study) - offset,
                posterior.median(),
                posterior.interval(mass)?,
            ));
        }
        let outcome = self.design.outcome_name();
        let title = format!(
            "Each study's {outcome} and the pooled estimate, with {} intervals",
            percent(mass)
        );
        let mut figure = Figure::new(title, outcome, "").with_vertical_zero();
        figure = figure.with("The study alone", Ink::Grey, Marks::Intervals(observed));
        if has_own_effects {
            figure = figure.with("Given the others", Ink::Blue, Marks::Intervals(shrunk));
        }

        let average = average_row(rows);
        let mut add_line = |name: &str, groups: Groups| {
            let marginal = answer
                .predict_rows(&average, groups)?
                .with_offsets(&average.offsets.to_vec())
                .latent(0)?;
            let ends = marginal.interval(mass)?;
            numbers.push((marginal.median(), ends));
            names.push(name.to_owned());
            Ok::<_, Error>(across(height_of(names.len() - 1), marginal.median(), ends))
        };
        let pooled = if rows.x.ncols() > 1 { "Pooled, average study" } else { "Pooled" };
        figure = figure.with("", Ink::Blue, Marks::Diamond(add_line(pooled, Groups::Population)?));
        if has_own_effects && !self.design.is_absorbed() {
            figure = figure.with(
                "",
                Ink::Orange,
                Marks::Intervals(vec![add_line("A new study", Groups::Named)?]),
            );
        }
        Ok(Figure { categories: names, annotations: with_intervals_alike(&numbers), ..figure })
    }
}

/// Each one's level of the last grouping, which is the finest of nested ones, or else its row.
fn study_names(rows: &Rows) -> Vec<String> {
    match rows.terms.iter().rev().find_map(|term| term.groups.as_ref()) {
        Some(groups) => (0..rows.len()).map(|row| groups.text(row)).collect(),
        None => rows.positions.iter().map(|position| format!("Row {position}")).collect(),
    }
}

/// The mean of every column, in no group that was fitted.
fn average_row(rows: &Rows) -> Rows {
    let shares = Array1::from_elem(rows.len(), (rows.len() as f64).recip()).insert_axis(Axis(0));
    let mut average =
        Rows { x: shares.dot(&rows.x), offsets: shares.dot(&rows.offsets), ..rows.select(&[0]) };
    for (own, all) in average.terms.iter_mut().zip(&rows.terms) {
        own.z = shares.dot(&all.z);
        own.groups = None;
    }
    average
}
