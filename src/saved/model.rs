//! The record of what a model says.

use serde::{Deserialize, Serialize};

use super::averaging::SpaceRecord;
use super::instruments::InstrumentsRecord;
use super::require;
use super::trees::TreesRecord;
use crate::error::{Result, check};
use crate::formula::{Baseline, Curve, Margin};
use crate::model::{
    CoefficientPrior, Constraints, Correlation, CorrelationKind, ErrorLaw, Group, Model,
    NormalPrior, ScalePriors, Shape, Shrinkage, ShrinkagePrior, StatedPrior, Structure, Term,
};
use crate::saved::core::{LikelihoodRecord, PriorRecord};
use crate::saved::errors::ErrorsRecord;
use crate::saved::number::Number;
use crate::saved::shrinkage::{GlobalScaleRecord, LaplaceRecord, ScalingRecord};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelRecord {
    coefficients: CoefficientsRecord,
    /// Each coefficient's name, and its lower and upper bound.
    bounds: Vec<(String, Number, Number)>,
    /// Each sum's coefficients, and its total.
    sums: Vec<(Vec<String>, Number)>,
    terms: Vec<TermRecord>,
    trees: Option<TreesRecord>,
    sd_scales: Vec<(String, Number)>,
    lkj: Number,
    prior_width: Number,
    likelihood: LikelihoodRecord,
    shape: ShapeRecord,
    /// The names of the columns of ln σ.
    spread: Option<Vec<String>>,
    sandwich: Option<ErrorsRecord>,
    instruments: Option<InstrumentsRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum CoefficientsRecord {
    Given(PriorRecord),
    Named {
        weakly_informative: bool,
        stated: Vec<StatedRecord>,
    },
    ZellnerG(Option<Number>),
    Shrinkage {
        prior: ShrinkageRecord,
        scaling: ScalingRecord,
        baselines: Vec<Vec<(usize, Number)>>,
    },
    Pooled(Vec<GroupRecord>),
    Subsets(SpaceRecord),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ShrinkageRecord {
    Ridge,
    Lasso(Option<LaplaceRecord>),
    Horseshoe(GlobalScaleRecord),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GroupRecord {
    name: String,
    columns: Vec<usize>,
    mean_prior: Option<(Number, Number)>,
    sd_scale: Option<Number>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum TermRecord {
    Varying {
        name: String,
        columns: Vec<String>,
        correlated: bool,
    },
    Shared {
        name: String,
        columns: usize,
    },
    Cyclic {
        name: String,
        columns: usize,
    },
    /// Each margin's variable, and its number of functions.
    Surface {
        name: String,
        margins: [(String, usize); 2],
    },
    Absorbed {
        name: String,
        columns: Vec<String>,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ShapeRecord {
    Normal,
    Student(Option<Number>),
    /// These two are normal, and correlated by the column of times.
    Ar1 {
        time: String,
    },
    Unstructured {
        time: String,
        times: Vec<String>,
    },
}

impl ModelRecord {
    pub fn of(model: &Model) -> Self {
        let ScalePriors { sd_scales, concentration } = &model.scale_priors;
        let Constraints { bounds, sums } = &model.constraints;
        Self {
            bounds: bounds
                .iter()
                .map(|own| (own.name.clone(), Number(own.low), Number(own.high)))
                .collect(),
            sums: sums.iter().map(|own| (own.names.clone(), Number(own.total))).collect(),
            coefficients: CoefficientsRecord::of(&model.coefficients),
            trees: model.trees.as_ref().map(TreesRecord::of),
            terms: model.terms.iter().map(TermRecord::of).collect(),
            sd_scales: sd_scales
                .iter()
                .map(|(name, scale)| (name.clone(), Number(*scale)))
                .collect(),
            lkj: Number(*concentration),
            prior_width: Number(model.prior_width),
            likelihood: LikelihoodRecord::of(&model.likelihood),
            shape: ShapeRecord::of(&model.law),
            spread: model.law.spread.clone(),
            sandwich: model.sandwich.as_ref().map(ErrorsRecord::of),
            instruments: model.instruments.as_ref().map(InstrumentsRecord::of),
        }
    }

    /// For a summary of so many columns.
    pub fn restore(self, columns: usize) -> Result<Model> {
        let mut constraints = Constraints::default();
        for (name, low, high) in &self.bounds {
            constraints.add_bounds(name, low.0, high.0)?;
        }
        for (names, total) in &self.sums {
            constraints.add_sum(names, total.0)?;
        }
        let model = Model {
            constraints,
            coefficients: self.coefficients.restore(columns)?,
            trees: self.trees.map(TreesRecord::restore),
            terms: self.terms.into_iter().map(TermRecord::restore).collect(),
            scale_priors: scale_priors(&self.sd_scales, self.lkj)?,
            prior_width: check::POSITIVE.scalar("the priors' width", self.prior_width.0)?,
            likelihood: self.likelihood.restore()?,
            law: self.shape.restore(self.spread)?,
            sandwich: self.sandwich.map(ErrorsRecord::restore).transpose()?,
            instruments: self.instruments.map(|record| record.restore(columns)).transpose()?,
        };
        require(
            model.terms.is_sorted_by_key(Term::is_absorbed),
            "the absorbed terms are not the last",
        )?;
        require(model.terms.iter().all(|term| term.size() > 0), "a term has no columns")?;
        model.check()?;
        Ok(model)
    }
}

impl ShapeRecord {
    fn of(law: &ErrorLaw) -> Self {
        match (law.correlation.clone(), law.shape) {
            (Some(Correlation { time, kind: CorrelationKind::Ar1 }), _) => Self::Ar1 { time },
            (Some(Correlation { time, kind: CorrelationKind::Unstructured(times) }), _) => {
                Self::Unstructured { time, times }
            }
            (None, Shape::Normal) => Self::Normal,
            (None, Shape::Student(nu)) => Self::Student(nu.map(Number)),
        }
    }

    fn restore(self, spread: Option<Vec<String>>) -> Result<ErrorLaw> {
        let mut law = ErrorLaw { spread, ..ErrorLaw::default() };
        match self {
            Self::Normal => {}
            Self::Student(nu) => law.shape = student(nu)?,
            Self::Ar1 { time } => {
                law.correlation = Some(Correlation { time, kind: CorrelationKind::Ar1 });
            }
            Self::Unstructured { time, times } => {
                law.correlation =
                    Some(Correlation { time, kind: CorrelationKind::Unstructured(times) });
            }
        }
        Ok(law)
    }
}

pub(super) fn student(nu: Option<Number>) -> Result<Shape> {
    Ok(Shape::Student(nu.map(|nu| check::POSITIVE.scalar("nu", nu.0)).transpose()?))
}

pub(super) fn scale_priors(sd_scales: &[(String, Number)], lkj: Number) -> Result<ScalePriors> {
    let priors = ScalePriors::default().with_lkj(lkj.0)?;
    sd_scales.iter().try_fold(priors, |priors, (name, scale)| priors.with_sd_scale(name, scale.0))
}

impl CoefficientsRecord {
    fn of(prior: &CoefficientPrior) -> Self {
        match prior {
            CoefficientPrior::Normal(NormalPrior::Given(prior)) => {
                Self::Given(PriorRecord::of(prior))
            }
            CoefficientPrior::Normal(NormalPrior::Named { is_weakly_informative, stated }) => {
                Self::Named {
                    weakly_informative: *is_weakly_informative,
                    stated: stated.iter().map(StatedRecord::of).collect(),
                }
            }
            CoefficientPrior::Normal(NormalPrior::ZellnerG(g)) => Self::ZellnerG(g.map(Number)),
            CoefficientPrior::Shrinkage(Shrinkage { prior, scaling, baselines }) => {
                let weights = |baseline: &Baseline| {
                    baseline.weights.iter().map(|&(j, weight)| (j, Number(weight))).collect()
                };
                let prior = match *prior {
                    ShrinkagePrior::Ridge => ShrinkageRecord::Ridge,
                    ShrinkagePrior::Lasso(prior) => ShrinkageRecord::Lasso(prior.map(Into::into)),
                    ShrinkagePrior::Horseshoe(scale) => ShrinkageRecord::Horseshoe(scale.into()),
                };
                Self::Shrinkage {
                    prior,
                    scaling: (*scaling).into(),
                    baselines: baselines.iter().map(weights).collect(),
                }
            }
            CoefficientPrior::Pooled(groups) => {
                Self::Pooled(groups.iter().map(GroupRecord::of).collect())
            }
            CoefficientPrior::Subsets(space) => Self::Subsets(SpaceRecord::of(space)),
        }
    }

    fn restore(self, columns: usize) -> Result<CoefficientPrior> {
        Ok(match self {
            Self::Given(record) => {
                check::columns(record.columns(), columns)?;
                CoefficientPrior::Normal(NormalPrior::Given(record.restore()?))
            }
            Self::Named { weakly_informative, stated } => {
                CoefficientPrior::Normal(NormalPrior::Named {
                    is_weakly_informative: weakly_informative,
                    stated: stated.into_iter().map(StatedRecord::restore).collect(),
                })
            }
            Self::ZellnerG(g) => CoefficientPrior::Normal(NormalPrior::ZellnerG(g.map(|g| g.0))),
            Self::Shrinkage { prior, scaling, baselines } => {
                let are_own = baselines
                    .iter()
                    .flatten()
                    .all(|(j, weight)| *j < columns && weight.0.is_finite());
                require(are_own, "a baseline is not a sum of the columns")?;
                let baseline = |weights: Vec<(usize, Number)>| Baseline {
                    weights: weights.into_iter().map(|(j, weight)| (j, weight.0)).collect(),
                };
                let prior = match prior {
                    ShrinkageRecord::Ridge => ShrinkagePrior::Ridge,
                    ShrinkageRecord::Lasso(prior) => ShrinkagePrior::Lasso(prior.map(Into::into)),
                    ShrinkageRecord::Horseshoe(scale) => ShrinkagePrior::Horseshoe(scale.into()),
                };
                let baselines = baselines.into_iter().map(baseline).collect();
                CoefficientPrior::Shrinkage(Shrinkage { prior, scaling: scaling.into(), baselines })
            }
            Self::Pooled(groups) => CoefficientPrior::Pooled(
                groups.into_iter().map(GroupRecord::restore).collect::<Result<_>>()?,
            ),
            Self::Subsets(record) => CoefficientPrior::Subsets(record.restore()?),
        })
    }
}

impl GroupRecord {
    fn of(group: &Group) -> Self {
        Self {
            name: group.name.clone(),
            columns: group.columns.clone(),
            mean_prior: group.mean_prior.map(|(mean, sd)| (Number(mean), Number(sd))),
            sd_scale: group.sd_scale.map(Number),
        }
    }

    pub fn restore(self) -> Result<Group> {
        let mut group = Group::new(self.name, self.columns);
        if let Some((mean, sd)) = self.mean_prior {
            group = group.with_mean_prior(mean.0, sd.0)?;
        }
        self.sd_scale.into_iter().try_fold(group, |group, scale| group.with_sd_scale(scale.0))
    }
}

impl TermRecord {
    fn of(term: &Term) -> Self {
        let name = term.name.clone();
        match term.structure {
            Structure::Shared => match term.curve.clone() {
                Curve::Open => Self::Shared { name, columns: term.size() },
                Curve::Cyclic => Self::Cyclic { name, columns: term.size() },
                Curve::Surface(margins) => {
                    Self::Surface { name, margins: margins.map(|own| (own.name, own.functions)) }
                }
            },
            Structure::Absorbed => Self::Absorbed { name, columns: term.columns.clone() },
            varying => Self::Varying {
                name,
                columns: term.columns.clone(),
                correlated: varying == Structure::Correlated,
            },
        }
    }

    fn restore(self) -> Term {
        match self {
            Self::Varying { name, columns, correlated: true } => Term::varying(name, columns),
            Self::Varying { name, columns, .. } => Term::varying(name, columns).uncorrelated(),
            Self::Shared { name, columns } => Term::penalized(name, columns),
            Self::Cyclic { name, columns } => {
                Term { curve: Curve::Cyclic, ..Term::penalized(name, columns) }
            }
            Self::Surface { name, margins } => {
                let margins = margins.map(|(name, functions)| Margin { name, functions });
                let columns = margins[0].functions.saturating_mul(margins[1].functions);
                Term { curve: Curve::Surface(margins), ..Term::penalized(name, columns) }
            }
            Self::Absorbed { name, columns } => Term::absorbed_with(name, &columns),
        }
    }
}

/// A coefficient's name, and its prior mean and sd. The format has them as a list.
#[derive(Serialize, Deserialize)]
pub(super) struct StatedRecord(String, Number, Number);

impl StatedRecord {
    pub fn of(stated: &StatedPrior) -> Self {
        Self(stated.name.clone(), Number(stated.mean), Number(stated.sd))
    }

    pub fn restore(self) -> StatedPrior {
        let Self(name, Number(mean), Number(sd)) = self;
        StatedPrior { name, mean, sd }
    }
}
