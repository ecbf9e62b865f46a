//! The model in words, and how its posterior was found.

use super::page::Page;
use crate::answers::analysis::Analysis;
use crate::answers::plot::traces_of;
use crate::answers::report::wording::counted;
use crate::error::{Result, listed};
use crate::formula::Role;
use crate::inference::answer::Solution;
use crate::inference::estimate::Summary;

impl Page {
    pub fn model(&mut self, analysis: &Analysis, summary: &Summary) {
        self.heading("The model");
        let design = &analysis.design;
        let mut terms: Vec<String> =
            design.named_terms().into_iter().map(|term| term.name).collect();
        if design.has_offset() {
            terms.push("an offset".to_owned());
        }
        let explained = if terms.is_empty() {
            "has one mean".to_owned()
        } else {
            format!("depends on {}", listed(&terms))
        };
        let mut sentences = vec![format!(
            "In {}, {} {explained}.",
            counted(summary.rows, "row", "rows"),
            design.outcome_name()
        )];

        let short_names = design.short_names();
        let levels = |name: &str| {
            summary.groups.iter().find(|(own, _)| own == name).map_or(0, |&(_, count)| count)
        };
        for part in design.other_parts() {
            let groups = format!("Each of the {} levels of {}", levels(&part.name), part.name);
            sentences.push(match part.role {
                Role::Smooth(_) => {
                    format!("{} is a smooth curve, whose smoothness is learned.", part.name)
                }
                Role::Absorbed => format!("{groups} has an absorbed effect, with a flat prior."),
                Role::Correlated | Role::Independent => {
                    let columns = listed(&short_names.of_each(design.names_of(part.block)));
                    format!("{groups} has its own {columns}, drawn from a normal population.")
                }
            });
        }
        sentences.extend(summary.left_out().iter().map(|note| format!("{note}.")));
        sentences.extend(
            summary.r_squares().iter().map(|(name, value)| format!("The {name} is {value:.3}.")),
        );
        self.paragraph(&sentences.join(" "));

        let mut assumptions = Vec::new();
        assumptions
            .extend(summary.errors_in_words().map(|errors| format!("The errors are {errors}.")));
        assumptions.extend(
            summary.weights.iter().map(|weights| format!("The rows are weighted by {weights}.")),
        );
        assumptions
            .extend(summary.prior().map(|prior| format!("The coefficients' prior is {prior}.")));
        self.paragraph(&assumptions.join(" "));
    }

    pub fn diagnostics(&mut self, analysis: &Analysis, summary: &Summary) -> Result<()> {
        self.heading("Diagnostics");
        let answer = &analysis.answer;
        let run = answer.mixture().ok().and_then(|mixture| mixture.run());
        let Some(run) = run else {
            self.paragraph(match answer.solution()? {
                Solution::Exact(_) => "The posterior is exact. Nothing was sampled, so there is no Monte Carlo error.",
                Solution::Sandwich(_) => {
                    "Nothing was sampled. Each interval rests on the sandwich estimate of its error, on \
                     degrees of freedom of its own; where those are few, few rows or clusters carry it."
                }
                Solution::Subsets(_) => "The intervals are from draws over the subsets of the terms. P(in) is the probability that a term is in the model.",
                Solution::Mixture(_) | Solution::Spectral(_) => {
                    "The scales were integrated over by quadrature. Nothing was sampled, so there are no chains to check."
                }
            });
            return Ok(());
        };
        let verdict = if summary.warnings.is_empty() {
            "They have mixed"
        } else {
            "They cannot be relied on"
        };
        self.paragraph(&format!(
            "The posterior is from {} of {} draws each. {verdict}: R-hat should be at most 1.01, and each \
             effective sample size (ESS) at least 400.",
            counted(run.settings.chains as f64, "chain", "chains"),
            run.chain_length()
        ));
        self.table(summary.table_of_diagnostics());
        self.figures([("the chains".to_owned(), traces_of(answer, |_| Ok(summary.clone())))]);
        Ok(())
    }
}
