//! The checks of the errors, with their advice.

use super::page::Page;
use crate::answers::evaluate::{ErrorChecks, LEVEL, Verdict};
use crate::answers::plot::Figure;
use crate::answers::report::grid::{Cell, Grid, Heading};
use crate::answers::report::text::significant;
use crate::error::Result;
use crate::model::{Errors, Family};

/// What a fit's checks found.
pub(crate) struct Checked<'a> {
    /// The fit's own.
    pub errors: &'a Errors,
    pub checks: Result<ErrorChecks>,
    pub residuals: Result<Figure>,
    pub quantiles: Result<Figure>,
}

impl Page {
    pub fn checks(&mut self, Checked { errors, checks, residuals, quantiles }: Checked<'_>) {
        self.heading("Checks");
        match checks {
            Ok(checks) => self.tests(&checks, errors),
            Err(error) => self.paragraph(&format!("The errors could not be tested: {error}.")),
        }
        self.paragraph(
            "A curve in the residuals is a missing term, and a fan is unequal noise. \
             Ends that leave the line are heavy tails.",
        );
        self.figures([
            ("the residuals".to_owned(), residuals),
            ("their quantiles".to_owned(), quantiles),
        ]);
    }

    fn tests(&mut self, checks: &ErrorChecks, errors: &Errors) {
        let row = |test: Verdict| {
            let found = if test.is_found { "yes" } else { "no" };
            vec![
                Cell::text(test.name),
                Cell::text(found),
                Cell::Number(significant(test.p_value, 2)),
            ]
        };
        self.paragraph(&format!("A departure is found where its p-value is below {LEVEL}."));
        self.table(Grid {
            headings: vec![
                Heading::left("The errors are"),
                Heading::left("found"),
                Heading::right("p"),
            ],
            sections: vec![checks.verdicts().into_iter().map(row).collect()],
            ..Grid::default()
        });
        for remark in checks.remarks() {
            if checks.other_change.as_ref() == Some(&remark) {
                self.warning(&remark);
            } else {
                self.paragraph(&remark);
            }
        }
        if !allows_for(errors, &checks.advice) {
            self.warning(&format!(
                "Use {}. Until then the intervals above may be too narrow or too wide.",
                checks.advice
            ));
        } else if checks.other_change.is_none() {
            let is_any_found = checks.verdicts().iter().any(|test| test.is_found);
            let verdict = if is_any_found { "allow for this" } else { "need no change" };
            self.paragraph(&format!("The fit's own errors, {errors}, {verdict}."));
        }
    }
}

/// Each sandwich allows for unequal errors of any shape.
fn allows_for(own: &Errors, advice: &Errors) -> bool {
    match (&own.family, &advice.family) {
        (Family::Clustered(own), Family::Clustered(advised)) => {
            advised.iter().all(|column| own.contains(column))
        }
        (_, Family::Clustered(_)) => false,
        _ if advice.is_serial() => own.is_serial(),
        _ => own.is_sandwich() || own == advice,
    }
}
