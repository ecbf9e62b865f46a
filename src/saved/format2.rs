//! The records of format 2 that have changed since, and what turns them into today's.
//!
//! They are frozen: the checksum is of their bytes, so not one field may be added or moved. That
//! holds too for every record of today's that they name, which must be copied here before it changes.

use serde::{Deserialize, Serialize};

use super::averaging::{GeneralAverageRecord, ModelAverageRecord};
use super::core::{ForkRecord, LikelihoodRecord, PosteriorRecord, PriorRecord, StatisticsRecord};
use super::design::{CodingRecord, DesignRecord};
use super::dynamic::{Ar1Record, ForgettingRecord, RandomWalkRecord, RollingRecord};
use super::fit::{FitRecord, ModelRecord, SlopesRecord};
use super::multilevel::{AbsorbedRecord, MultilevelRecord, TermRecord, WithinRecord};
use super::noise::{ErrorsRecord, StudentTRecord, VaryingRecord};
use super::number::{Number, Numbers};
use super::sandwich::SandwichRecord;
use super::shrinkage::{EmpiricalBayesRecord, SampledRecord, Seed, SettingsRecord};
use crate::error::{Result, check};
use crate::inference::sandwich::{Corrector, LeastSquares, Meat, orthonormal};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Prior(PriorRecord),
    Likelihood(LikelihoodRecord),
    Statistics(StatisticsRecord),
    Posterior(PosteriorRecord),
    Forgetting(ForgettingRecord),
    Rolling(RollingRecord),
    RandomWalk(RandomWalkRecord),
    Ar1(Ar1Record),
    EmpiricalBayes(EmpiricalBayesRecord),
    SampledPosterior(SampledRecord),
    ModelAverage(ModelAverageRecord),
    Design(Design),
    Fit(Box<Fit>),
    Sandwich(Sandwich),
    StudentT(Box<StudentTRecord>),
    Varying(Box<VaryingRecord>),
    Multilevel(Multilevel),
    Absorbed(Absorbed),
    Fork(ForkRecord),
    GeneralAverage(GeneralAverageRecord),
}

impl State {
    pub fn upgrade(self) -> Result<super::State> {
        use super::State as Now;
        Ok(match self {
            Self::Prior(record) => Now::Prior(record),
            Self::Likelihood(record) => Now::Likelihood(record),
            Self::Statistics(record) => Now::Statistics(record),
            Self::Posterior(record) => Now::Posterior(record),
            Self::Forgetting(record) => Now::Forgetting(record),
            Self::Rolling(record) => Now::Rolling(record),
            Self::RandomWalk(record) => Now::RandomWalk(record),
            Self::Ar1(record) => Now::Ar1(record),
            Self::EmpiricalBayes(record) => Now::EmpiricalBayes(record),
            Self::SampledPosterior(record) => Now::SampledPosterior(record),
            Self::ModelAverage(record) => Now::ModelAverage(record),
            Self::Design(record) => Now::Design(record.upgrade(false)),
            Self::Fit(record) => Now::Fit(record.upgrade()?.into()),
            Self::Sandwich(record) => Now::Sandwich(record.upgrade()?.into()),
            Self::StudentT(record) => Now::StudentT(record),
            Self::Varying(record) => Now::Varying(record),
            Self::Multilevel(record) => Now::Multilevel(record.upgrade()?.into()),
            Self::Absorbed(record) => Now::Absorbed(record.upgrade()?),
            Self::Fork(record) => Now::Fork(record),
            Self::GeneralAverage(record) => Now::GeneralAverage(record),
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Design {
    formula: String,
    others: Vec<String>,
    weights: Option<String>,
    keys: Vec<(String, bool)>,
    second_formula: Option<String>,
    codings: Vec<Coding>,
    scales: Vec<(Number, Number)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Coding {
    Number,
    Levels(Vec<String>),
    Powers(usize),
    Orthogonal { centers: Numbers, steps: Numbers },
    Spline { knots: Numbers, degree: usize },
    Natural { knots: Numbers },
    Bends { knots: Numbers },
}

impl Design {
    /// Every name in its formula was a column, and no column was left out.
    fn upgrade(self, weights_are_counts: bool) -> DesignRecord {
        let coding = |coding| match coding {
            Coding::Number => CodingRecord::Number,
            Coding::Levels(names) => CodingRecord::Levels(names),
            Coding::Powers(degree) => CodingRecord::Powers(degree),
            Coding::Orthogonal { centers, steps } => CodingRecord::Orthogonal { centers, steps },
            Coding::Spline { knots, degree } => CodingRecord::Spline { knots, degree },
            Coding::Natural { knots } => CodingRecord::Natural { knots },
            Coding::Bends { knots } => CodingRecord::EvenBends { knots },
        };
        DesignRecord {
            formula: self.formula,
            others: self.others,
            constants: Vec::new(),
            weights: self.weights,
            weights_are_counts,
            keys: self.keys,
            second_formula: self.second_formula,
            codings: self.codings.into_iter().map(coding).collect(),
            scales: self.scales,
            omitted: Vec::new(),
            combinations: Numbers::of([]),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fit {
    design: Design,
    stated: Vec<(String, Number, Number)>,
    slopes: SlopesRecord,
    likelihood: LikelihoodRecord,
    errors: ErrorsRecord,
    precision_weights: Option<String>,
    frequency_weights: Option<String>,
    sampler: SettingsRecord,
    rows_read: usize,
    rows_missing: usize,
    missing_by_column: Vec<(String, usize)>,
    fingerprint: Seed,
    positions: Vec<usize>,
    model: Model,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Model {
    Exact(PosteriorRecord),
    Ridge(EmpiricalBayesRecord),
    Sampled(SampledRecord),
    Averaged(ModelAverageRecord),
    Sandwich(Sandwich),
    StudentT(StudentTRecord),
    Varying(VaryingRecord),
    Multilevel(Multilevel),
    Absorbed(Absorbed),
    GeneralAverage(GeneralAverageRecord),
}

impl Fit {
    fn upgrade(self) -> Result<FitRecord> {
        let model = match self.model {
            Model::Exact(record) => ModelRecord::Exact(record),
            Model::Ridge(record) => ModelRecord::Ridge(record),
            Model::Sampled(record) => ModelRecord::Sampled(record),
            Model::Averaged(record) => ModelRecord::Averaged(record),
            Model::Sandwich(record) => ModelRecord::Sandwich(record.upgrade()?),
            Model::StudentT(record) => ModelRecord::StudentT(record),
            Model::Varying(record) => ModelRecord::Varying(record),
            Model::Multilevel(record) => ModelRecord::Multilevel(record.upgrade()?),
            Model::Absorbed(record) => ModelRecord::Absorbed(record.upgrade()?),
            Model::GeneralAverage(record) => ModelRecord::GeneralAverage(record),
        };
        Ok(FitRecord {
            design: self.design.upgrade(self.frequency_weights.is_some()),
            stated: self.stated,
            slopes: self.slopes,
            likelihood: self.likelihood,
            errors: self.errors,
            time: None,
            precision_weights: self.precision_weights,
            frequency_weights: self.frequency_weights,
            sampler: self.sampler,
            rows_read: self.rows_read,
            rows_missing: self.rows_missing,
            missing_by_column: self.missing_by_column,
            fingerprint: self.fingerprint,
            positions: self.positions,
            model,
            all_columns: None,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sandwich {
    plain: PosteriorRecord,
    /// In the caller's coefficients, as are the lone directions.
    root: Numbers,
    lone: Numbers,
    degrees_of_freedom: Numbers,
    method: String,
}

impl Sandwich {
    fn upgrade(self) -> Result<SandwichRecord> {
        let plain = self.plain.restore::<f64>()?;
        let columns = plain.statistics().columns();
        let fit = LeastSquares::new(plain)?;
        let root = fit.whitening.directions(&self.root.matrix("root entries", columns)?);
        let lone = fit.whitening.directions(&self.lone.matrix("lone entries", columns)?);
        let each =
            self.degrees_of_freedom.vector("degrees of freedom", columns, check::POSITIVE)?;
        let meat = Meat {
            root: root.reversed_axes(),
            lone: orthonormal(&lone.into_iter().collect::<Vec<_>>(), columns)?,
            corrector: Corrector::Smallest(each),
            method: self.method,
        };
        Ok(SandwichRecord::of(&fit.with_meat(meat)?))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Multilevel {
    plain: PosteriorRecord,
    terms: Vec<TermRecord>,
    shared_products: Numbers,
    crossed: Vec<([u32; 4], Number)>,
    /// Σw, and y's weighted mean and sum of squares.
    outcome: Numbers,
    sd_scales: Vec<(String, Number)>,
    lkj: Number,
    sampler: SettingsRecord,
}

impl Multilevel {
    /// It keeps the default scale that it was fitted with, in which precisions counted.
    fn upgrade(self) -> Result<MultilevelRecord> {
        let outcome = self.outcome.vector("outcome entries", 3, check::FINITE)?;
        let weight = outcome[0];
        let rows = self.plain.statistics.rows.0;
        let outcome_scale = (outcome[2] / weight * rows / (rows - 1.0).max(1.0)).sqrt();
        Ok(MultilevelRecord {
            plain: self.plain,
            terms: self.terms,
            level_orders: Vec::new(),
            shared_products: self.shared_products,
            crossed: self.crossed,
            weight: Number(weight),
            outcome_scale: Number(outcome_scale),
            shift: None,
            sd_scales: self.sd_scales,
            lkj: self.lkj,
            sampler: self.sampler,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Absorbed {
    within: Within,
    factors: Vec<(String, usize)>,
    rank: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Within {
    Exact(PosteriorRecord),
    Sandwich(Sandwich),
}

impl Absorbed {
    fn upgrade(self) -> Result<AbsorbedRecord> {
        let within = match self.within {
            Within::Exact(record) => WithinRecord::Exact(record.into()),
            Within::Sandwich(record) => WithinRecord::Sandwich(record.upgrade()?.into()),
        };
        Ok(AbsorbedRecord { within, factors: self.factors, rank: self.rank })
    }
}
