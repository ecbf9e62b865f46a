//! The model in words, and how its posterior was found.

use super::page::Page;
use crate::answers::analysis::Analysis;
use crate::answers::plot::traces_of;
use crate::answers::report::wording::counted;
use crate::error::{Result, listed};
use crate::formula::INTERCEPT;
use crate::formula::{Design, Role};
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
        terms.extend(design.trees().map(|trees| trees.name.clone()));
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

        sentences.extend(other_parts_in_words(design, summary));
        sentences.extend(summary.trees_in_words().map(|trees| format!("It has {trees}.")));
        let squares = summary.r_squares();
        let squares: Vec<String> =
            squares.iter().map(|(name, value)| format!("the {name} is {value:.3}")).collect();
        if !squares.is_empty() {
            sentences.push(format!("For this fit {}.", listed(&squares)));
        }
        self.paragraph(&sentences.join(" "));
        summary.left_out().iter().for_each(|note| self.paragraph(&format!("{note}.")));

        summary.first_stages_in_words().iter().for_each(|note| self.paragraph(&format!("{note}.")));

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
            self.paragraph(without_chains(answer.solution()?));
            return Ok(());
        };
        let verdict = if summary.warnings.is_empty() {
            "They have mixed"
        } else {
            "They cannot be relied on"
        };
        let rule = if run.forests.is_some() {
            "trees move slowly, so R-hat may stay above 1.01, and the chains need only agree about sigma, \
             the coefficients and the predictions"
        } else {
            "R-hat should be at most 1.01, and each effective sample size (ESS) at least 400"
        };
        self.paragraph(&format!(
            "The posterior is from {} of {} draws each. {verdict}: {rule}.",
            counted(run.settings.chains as f64, "chain", "chains"),
            run.chain_length()
        ));
        self.table(summary.table_of_diagnostics());
        self.figures([("the chains".to_owned(), traces_of(answer, |_| Ok(summary.clone())))]);
        Ok(())
    }
}

/// A sentence on the smooths, one on the absorbed effects, and one on each grouping that varies.
fn other_parts_in_words(design: &Design, summary: &Summary) -> Vec<String> {
    let short_names = design.short_names();
    let levels = |name: &str| {
        let count = summary.groups.iter().find(|(own, _)| own == name).map_or(0, |own| own.1);
        format!("the {count} levels of {name}")
    };
    let mut smooths = Vec::new();
    let mut absorbed = Vec::new();
    let mut sentences = Vec::new();
    for part in design.other_parts() {
        match part.role {
            Role::Absorbed if part.has_slopes => {
                let effect = |column: &String| match column.as_str() {
                    INTERCEPT => column.clone(),
                    _ => format!("slope in {column}"),
                };
                let columns =
                    listed(&Vec::from_iter(design.names_of(part.block).iter().map(effect)));
                sentences.push(format!(
                    "Each level of {} has its own {columns}, absorbed with a flat prior.",
                    part.name
                ));
            }
            Role::Smooth(_) => smooths.push(part.name.clone()),
            Role::Absorbed => absorbed.push(levels(&part.name)),
            Role::Correlated | Role::Independent => {
                let groups = levels(&part.name);
                let columns = listed(&short_names.of_each(design.names_of(part.block)));
                sentences.push(format!(
                    "Each of {groups} has its own {columns}, drawn from a normal population."
                ));
            }
        }
    }
    if !smooths.is_empty() {
        sentences
            .push(format!("The rows decide how far from straight to bend {}.", listed(&smooths)));
    }
    if !absorbed.is_empty() {
        sentences
            .push(format!("The effects of {} are absorbed, with a flat prior.", listed(&absorbed)));
    }
    sentences
}

/// How a posterior that has no chains was found.
fn without_chains(solution: &Solution) -> &'static str {
    match solution {
        Solution::Exact(_) | Solution::Substituted(_) => {
            "The posterior is exact. Nothing was sampled, so there is no Monte Carlo error."
        }
        Solution::Sandwich(_) => {
            "Nothing was sampled. Each interval rests on the sandwich estimate of its error, on \
             degrees of freedom of its own; where those are few, few rows or clusters carry it."
        }
        Solution::Instrumented(_) => {
            "The intervals rest on the instruments' sampling law, and nothing was sampled for them. They \
             hold if the instruments bear on the outcome only through the endogenous regressors, which \
             no check of the rows can show."
        }
        Solution::Subsets(_) => {
            "The intervals are from draws over the subsets of the terms. P(in) is the probability \
             that a term is in the model."
        }
        Solution::Mixture(_) | Solution::Spectral(_) => {
            "The scales were integrated over by quadrature. Nothing was sampled, so there are no \
             chains to check."
        }
    }
}
