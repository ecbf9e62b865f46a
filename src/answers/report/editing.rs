//! Chooses a table's lines, their names and their digits.

use crate::error::{Error, Result};
use crate::inference::estimate::{Estimate, Summary, Uncertainty};

/// A float has no more decimals that anyone would print.
const MOST_DECIMALS: usize = 30;

impl Estimate {
    /// By its name, in either spelling.
    fn is_called(&self, name: &str) -> bool {
        self.name == name || self.written_name.as_deref() == Some(name)
    }

    /// The same, or by its term's.
    fn is_selected_by(&self, name: &str) -> bool {
        self.is_called(name) || self.term_names.iter().any(|term| term == name)
    }
}

/// Refuses a name that no line of these tables has.
fn check_known(
    summaries: &[Summary],
    name: &str,
    is_known: impl Fn(&Estimate) -> bool,
) -> Result<()> {
    let lines = || summaries.iter().flat_map(Summary::lines);
    if lines().any(is_known) {
        return Ok(());
    }
    let mut seen = foldhash::HashSet::default();
    let known =
        lines().map(|line| line.name.clone()).filter(|own| seen.insert(own.clone())).collect();
    Err(Error::UnknownName { name: name.to_owned(), known })
}

/// Keeps the lines that some name selects, in the order of the names, or else all the others.
pub(super) fn select(summaries: &mut [Summary], names: &[&str], keeps: bool) -> Result<()> {
    for name in names {
        check_known(summaries, name, |line| line.is_selected_by(name))?;
    }
    let place = |line: &Estimate| names.iter().position(|name| line.is_selected_by(name));
    let stays = |line: &Estimate| place(line).is_some() == keeps;
    for summary in summaries {
        summary.shows_noise &= stays(&summary.noise_sd);
        summary
            .dropped
            .coefficients
            .extend(summary.coefficients.extract_if(.., |line| !stays(line)));
        summary.dropped.scales.extend(summary.hyperparameters.extract_if(.., |line| !stays(line)));
        for lines in [&mut summary.coefficients, &mut summary.hyperparameters] {
            for line in lines.iter_mut().filter(|_| keeps) {
                line.rank = place(line).unwrap_or(0);
            }
            lines.sort_by_key(|line| line.rank);
        }
    }
    Ok(())
}

pub(super) fn rename(summaries: &mut [Summary], name: &str, label: &str) -> Result<()> {
    check_known(summaries, name, |line| line.is_called(name))?;
    for summary in summaries {
        if summary.lines().any(|line| line.name == label && !line.is_called(name))
            && summary.lines().any(|line| line.is_called(name))
        {
            return Err(Error::Repeated { label: format!("the name {label:?}") });
        }
        let scales = [&mut summary.noise_sd].into_iter().chain(&mut summary.hyperparameters);
        for line in
            summary.coefficients.iter_mut().chain(scales).filter(|line| line.is_called(name))
        {
            label.clone_into(&mut line.name);
        }
    }
    Ok(())
}

impl Summary {
    /// Only these lines, in this order. A term's name stands for all its coefficients.
    ///
    /// # Errors
    /// If a name is unknown, here and below.
    pub fn keep(mut self, names: &[&str]) -> Result<Self> {
        select(std::slice::from_mut(&mut self), names, true).map(|()| self)
    }

    /// Without these lines or terms.
    pub fn drop(mut self, names: &[&str]) -> Result<Self> {
        select(std::slice::from_mut(&mut self), names, false).map(|()| self)
    }

    /// Gives a line another name, which no other line may have.
    pub fn rename(mut self, name: &str, label: &str) -> Result<Self> {
        rename(std::slice::from_mut(&mut self), name, label).map(|()| self)
    }

    /// Prints the estimates with so many decimals, up to 30.
    #[must_use]
    pub fn round(mut self, decimals: usize) -> Self {
        self.style.decimals = Some(decimals.min(MOST_DECIMALS));
        self
    }

    /// Prints just the mean, with its interval or its sd.
    #[must_use]
    pub fn show(mut self, uncertainty: Uncertainty) -> Self {
        self.style.uncertainty = Some(uncertainty);
        self
    }
}
