//! Varying effects, smooths and absorbed effects in format 2.

use serde::{Deserialize, Serialize};

use super::sampled::Settings;
use super::sandwich::Sandwich;
use crate::error::{Result, check};
use crate::inference::absorbed::Absorption;
use crate::inference::answer::{Answer, Data, Solution};
use crate::inference::sampling;
use crate::inference::summary::{Products, RowSummary};
use crate::model::{Errors, Model, Term};
use crate::posterior::Posterior;
use crate::saved::core::PosteriorRecord;
use crate::saved::model::scale_priors;
use crate::saved::number::{Number, Numbers};
use crate::saved::require;
use crate::saved::summary::{GroupingRecord, LevelsRecord, restore_products};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct Multilevel {
    plain: PosteriorRecord,
    terms: Vec<TermSums>,
    shared_products: Numbers,
    /// Two effects, each as a varying term and a place in it, and their product.
    crossed: Vec<([u32; 4], Number)>,
    /// Σw, and y's weighted mean and sum of squares.
    outcome: Numbers,
    sd_scales: Vec<(String, Number)>,
    lkj: Number,
    sampler: Settings,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum TermSums {
    Varying {
        name: String,
        columns: Vec<String>,
        correlated: bool,
        levels: Vec<String>,
        origin: Numbers,
        products: Numbers,
    },
    Shared {
        name: String,
        columns: usize,
    },
}

impl Multilevel {
    /// It kept no values of θ, so those wait for the first question. It keeps the default scale that
    /// it was fitted with, in which precisions counted.
    pub(super) fn restore(self) -> Result<Answer> {
        let plain = self.plain.restore::<f64>()?;
        let mut model = model_of(&plain);
        model.scale_priors = scale_priors(&self.sd_scales, self.lkj)?;
        let mut groupings = Vec::new();
        for sums in self.terms {
            model.terms.push(match sums {
                TermSums::Shared { name, columns } => Term::penalized(name, columns),
                TermSums::Varying { name, columns, correlated, levels, origin, products } => {
                    let levels = LevelsRecord { names: levels, declared_order: None };
                    groupings.push(GroupingRecord { levels, origin, products });
                    let term = Term::varying(name, columns);
                    if correlated { term } else { term.uncorrelated() }
                }
            });
        }
        let mut summary = RowSummary::new(plain.statistics().clone(), model.terms.clone())?;
        restore_products(&mut summary, groupings, &self.shared_products)?;
        for (effects, product) in self.crossed {
            add_crossed(&mut summary.products, effects.map(|index| index as usize), product.0)?;
        }

        let outcome = self.outcome.vector("outcome entries", 3, check::FINITE)?;
        let total_weight = outcome[0];
        let mean = outcome[1];
        let weighted_squares = outcome[2];
        let rows = plain.statistics().rows();
        summary.sizes.rows = rows;
        summary.sizes.mean = mean;
        summary.sizes.squares = weighted_squares / total_weight * rows;
        summary.sizes.smooth_squares = summary.products.dense.diag().to_owned();
        summary.outcome_scale = summary.sizes.outcome_scale(None)?;
        let data = Data { summary, rows: None, absorbed: None };
        Ok(Answer::new(model, data, self.sampler.upgrade().restore()?, None))
    }
}

fn add_crossed(
    products: &mut Products,
    [first, i, second, j]: [usize; 4],
    product: f64,
) -> Result<()> {
    let exists = |term: usize, place: usize| {
        products.grouped.get(term).is_some_and(|own| place < own.nrows())
    };
    require(
        first < second && exists(first, i) && exists(second, j),
        "a crossed product is of no two effects",
    )?;
    for cells in products.cells.iter_mut().filter(|cells| cells.terms == [first, second]) {
        let [rows, columns] = cells.sizes;
        let cell = cells.number([(i / rows) as u32, (j / columns) as u32]) as usize;
        cells.values[(cell * rows + i % rows) * columns + j % columns] = product;
    }
    Ok(())
}

fn model_of(plain: &Posterior<f64>) -> Model {
    Model::with_prior(plain.prior().clone(), plain.likelihood())
}

/// A model with a normal prior, under normal errors or a sandwich.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum IidModel {
    Exact(PosteriorRecord),
    Sandwich(Sandwich),
}

impl IidModel {
    /// `errors` are those of the sandwich, if it is one.
    pub fn restore(
        self,
        errors: &Errors,
        absorbed: Option<Absorption>,
        settings: sampling::Settings,
    ) -> Result<Answer> {
        let (plain, sandwich) = match self {
            Self::Exact(record) => (record.restore()?, None),
            Self::Sandwich(record) => {
                let sandwich = record.restore()?;
                (sandwich.plain().clone(), Some(sandwich))
            }
        };
        let factors = absorbed.iter().flat_map(|absorbed| &absorbed.factors);
        let model = Model {
            terms: factors.map(|(name, _)| Term::absorbed(name)).collect(),
            sandwich: sandwich.is_some().then(|| errors.clone()),
            ..model_of(&plain)
        };
        let data = Data { absorbed, ..Data::of_statistics(plain.statistics().clone())? };
        Ok(Answer::new(
            model,
            data,
            settings,
            Some(sandwich.map_or(Solution::Exact(Box::new(plain)), Solution::Sandwich)),
        ))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct Absorbed {
    within: IidModel,
    factors: Vec<(String, usize)>,
    rank: usize,
}

impl Absorbed {
    /// It did not keep its effects.
    pub(super) fn restore(self, errors: &Errors, settings: sampling::Settings) -> Result<Answer> {
        let absorbed = Absorption { factors: self.factors, rank: self.rank, effects: None };
        self.within.restore(errors, Some(absorbed), settings)
    }
}
