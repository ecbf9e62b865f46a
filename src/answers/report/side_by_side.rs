//! Several fits in one table.

use std::fmt;

use super::layout::{TextColumn, interval, markdown_table, padded, within, write_aligned};
use super::text::{markdown, printable, short};
use super::{Estimate, Summary};
use crate::data::Levels;
use crate::error::{Result, check};
use crate::inference::fitted::Fitted;

/// Fits as columns, with each quantity's mean over its interval. Print it, or take its Markdown.
#[derive(Clone, Debug, PartialEq)]
pub struct SideBySide {
    fits: Vec<(String, Summary)>,
}

/// Lines up these titled fits by their coefficients' names, with intervals of this mass.
///
/// ```
/// # use bayeslm::{Regression, data::Table, report::side_by_side};
/// # let table = Table::new().with_numbers("x", vec![1.0, 2.0, 3.0, 4.0, 5.0])?
/// #     .with_numbers("y", vec![1.0, 3.0, 2.0, 5.0, 4.0])?;
/// let level = Regression::new("y ~ 1")?.fit(&table)?;
/// let line = Regression::new("y ~ x")?.fit(&table)?;
/// println!("{}", side_by_side(&[("level", &level), ("line", &line)], 0.95)?);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// If there is no fit, or as [`Fitted::summary`].
pub fn side_by_side(fits: &[(&str, &dyn Fitted)], mass: f64) -> Result<SideBySide> {
    check::at_least_one("fits", fits.len())?;
    let fits = fits.iter().map(|(title, fit)| Ok(((*title).to_owned(), fit.summary(mass)?)));
    Ok(SideBySide { fits: fits.collect::<Result<_>>()? })
}

impl SideBySide {
    /// The table in GitHub's Markdown, with names escaped so that they read as they were given.
    pub fn to_markdown(&self) -> String {
        let notes: String = self.notes().map(|note| format!("\n{}\n", markdown(&note))).collect();
        markdown_table(&self.columns(markdown)) + &notes
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let (_, first) = &self.fits[0];
        let legend =
            format!("Posterior means, with {}% credible intervals", short(100.0 * first.mass));
        let warnings = self.fits.iter().flat_map(|(title, summary)| {
            summary.warnings.iter().map(move |warning| format!("WARNING for {title}: {warning}"))
        });
        let errors = self.fits.iter().filter_map(|(title, summary)| {
            Some(format!("{title}: errors {}", summary.errors.as_ref()?))
        });
        let omitted = self
            .fits
            .iter()
            .filter_map(|(title, summary)| Some(format!("{title}: {}", summary.omitted_note()?)));
        std::iter::once(legend).chain(omitted).chain(errors).chain(warnings)
    }

    fn columns(&self, escape: fn(&str) -> String) -> Vec<TextColumn> {
        let mut columns = vec![vec![String::new()]];
        columns.extend(self.fits.iter().map(|(title, _)| vec![escape(title)]));
        let sections: [fn(&Summary) -> &[Estimate]; 3] = [
            |summary| &summary.coefficients,
            |summary| std::slice::from_ref(&summary.noise_sd),
            |summary| &summary.hyperparameters,
        ];
        for section in sections {
            let mut names = Levels::default();
            let top = columns[0].len();
            for (column, (_, summary)) in columns[1..].iter_mut().zip(&self.fits) {
                for line in section(summary) {
                    let place = top + 2 * names.insert(line.name.clone()) as usize;
                    column.resize(column.len().max(place + 2), String::new());
                    column[place] = within(line.mean, line.interval);
                    column[place + 1] = interval(line.interval);
                }
            }
            columns[0].extend(names.names().iter().flat_map(|name| [escape(name), String::new()]));
            for column in columns.iter_mut() {
                column.resize(top + 2 * names.names().len(), String::new());
            }
        }
        let rows = std::iter::once("rows".to_owned())
            .chain(self.fits.iter().map(|(_, summary)| short(summary.rows)));
        for (column, cell) in columns.iter_mut().zip(rows) {
            column.push(cell);
        }
        columns.into_iter().enumerate().map(|(k, column)| padded(column, k > 0)).collect()
    }
}

impl fmt::Display for SideBySide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_aligned(f, &self.columns(printable))?;
        f.write_str(&self.notes().map(|note| printable(&note)).collect::<Vec<_>>().join("\n"))
    }
}
