//! The records of the models that move.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::core::{LikelihoodRecord, PosteriorRecord, PriorRecord};
use super::number::{Number, Numbers};
use super::require;
use crate::dynamic::{
    Ar1, Bank, Drift, Filter, Forgetting, Member, Period, RandomWalk, Rolling, STATIONARY, Series,
};
use crate::error::{Result, check};
use crate::posterior::Posterior;
use crate::real::Real;
use crate::statistics::Tally;

/// Two sums of the same fractional counts differ by less than this share.
const COUNT_ROUNDING: f64 = 1e-9;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForgettingRecord {
    pub posterior: PosteriorRecord,
    pub factor: Number,
}

impl ForgettingRecord {
    pub fn of<F: Real>(model: &Forgetting<F>) -> Self {
        Self { posterior: PosteriorRecord::of(&model.posterior), factor: Number(model.factor) }
    }

    pub fn restore<F: Real>(self) -> Result<Forgetting<F>> {
        Ok(Forgetting {
            posterior: self.posterior.restore()?,
            factor: check::DISCOUNT.scalar("factor", self.factor.0)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RollingRecord {
    pub prior: PriorRecord,
    pub likelihood: LikelihoodRecord,
    pub window: usize,
    /// Those of the periods that have one.
    pub rows: Numbers,
    /// For each period: the precision, the number of rows it counts as, and whether it was `f32`.
    pub periods: Vec<(Number, Number, bool)>,
}

impl RollingRecord {
    pub fn of<F: Real>(model: &Rolling<F>) -> Self {
        let period = |&Period { tally, .. }: &Period| {
            let precision = if tally.rows > 0.0 { tally.weight / tally.rows } else { 1.0 };
            (Number(precision), Number(tally.rows), tally.single_precision)
        };
        Self {
            prior: PriorRecord::of(model.start.prior()),
            likelihood: LikelihoodRecord::of(&model.start.likelihood()),
            window: model.window,
            rows: Numbers::of(model.rows.iter().flat_map(|period| &period.row)),
            periods: model.rows.iter().map(period).collect(),
        }
    }

    pub fn restore<F: Real>(self) -> Result<Rolling<F>> {
        let prior = self.prior.restore()?;
        let rows = self.rows.matrix("row entries", prior.coefficients() + 1)?;
        check::at_most("rows in the window", self.periods.len(), self.window)?;
        check::size(
            "rows, one for each period",
            self.periods.iter().filter(|&&(_, Number(count), _)| count > 0.0).count(),
            rows.nrows(),
        )?;
        check::data("rows", &rows)?;
        let mut model = Rolling::new(prior, self.likelihood.restore()?, self.window)?;
        let mut rows = rows.rows().into_iter();
        for (precision, count, single_precision) in self.periods {
            let precision = check::POSITIVE.scalar("precision", precision.0)?;
            let count = check::NON_NEGATIVE.scalar("count", count.0)?;
            let row = if count > 0.0 { rows.next().map(|row| row.to_vec()) } else { None };
            let tally = Tally { single_precision, ..Tally::of::<f64>(precision, count) };
            model.push(Period { row: row.unwrap_or_default().into(), tally });
        }
        Ok(model)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BankRecord<M> {
    /// Each model, its position on the grid, and the logarithm of its prior probability.
    members: Vec<(M, Number, Number)>,
    best: usize,
}

impl<M> BankRecord<M> {
    pub fn single(model: M) -> Self {
        Self { members: vec![(model, Number(0.0), Number(0.0))], best: 0 }
    }

    fn of<T>(bank: &Bank<T>, record: impl Fn(&T) -> M) -> Self {
        let member = |member: &Member<T>| {
            (record(&member.model), Number(member.position), Number(member.ln_prior))
        };
        Self { members: bank.members.iter().map(member).collect(), best: bank.best }
    }

    fn restore<T>(self, restore: impl Fn(M) -> Result<T>) -> Result<Bank<T>> {
        check::index("member", self.best, self.members.len())?;
        require(
            self.members.is_sorted_by(|(_, Number(a), _), (_, Number(b), _)| a < b),
            "the members are out of order",
        )?;
        let member = |(model, position, ln_prior): (M, Number, Number)| {
            let position = check::FINITE.scalar("position", position.0)?;
            Ok(Member {
                model: restore(model)?,
                position,
                ln_prior: check::FINITE.scalar("ln_prior", ln_prior.0)?,
            })
        };
        Ok(Bank {
            members: self.members.into_iter().map(member).collect::<Result<_>>()?,
            best: self.best,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RandomWalkRecord {
    pub fixed: PosteriorRecord,
    pub drift_root: Numbers,
    pub drift_relative_to_noise: bool,
    pub noise_discount: Number,
    pub started: bool,
    pub filters: BankRecord<FilterRecord>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FilterRecord {
    pub triangle: Numbers,
    pub residual_rows: Number,
    pub log_score: Number,
}

impl RandomWalkRecord {
    pub fn of<F: Real>(model: &RandomWalk<F>) -> Self {
        Self {
            fixed: PosteriorRecord::of(&model.fixed),
            drift_root: Numbers::of(&model.drift.root),
            drift_relative_to_noise: model.drift.relative,
            noise_discount: Number(model.noise_discount),
            started: model.started,
            filters: BankRecord::of(&model.bank, |filter| FilterRecord {
                triangle: Numbers::of_triangle(&filter.state.r),
                residual_rows: Number(filter.residual_rows),
                log_score: Number(filter.log_score),
            }),
        }
    }

    pub fn restore<F: Real>(self) -> Result<RandomWalk<F>> {
        let fixed: Posterior<F> = self.fixed.restore()?;
        let columns = fixed.statistics().columns();
        let rows = fixed.statistics().rows();
        let root = self.drift_root.matrix("drift_root entries", columns)?;
        check::at_most("directions of drift", root.nrows(), columns)?;
        let drift = Drift::new(root, self.drift_relative_to_noise);
        let start = RandomWalk::new(fixed.prior().clone(), fixed.likelihood(), drift)?;
        let first = start.bank.best();
        let mut bank = self.filters.restore(|record| {
            let possible =
                first.residual_rows..=first.residual_rows + rows * (1.0 + COUNT_ROUNDING);
            require(
                possible.contains(&record.residual_rows.0),
                "residual_rows does not fit the number of rows",
            )?;
            require(record.log_score.0 < f64::INFINITY, "log_score is not a number")?;
            let mut filter = Filter {
                residual_rows: record.residual_rows.0,
                log_score: record.log_score.0,
                ..first.clone()
            };
            filter.state.r = record.triangle.triangle(columns + 1)?;
            Ok(filter)
        })?;
        for member in bank.members.iter_mut() {
            member.model.step_root *= member.position.exp();
        }
        let noise_discount = check::DISCOUNT.scalar("noise_discount", self.noise_discount.0)?;
        Ok(RandomWalk { fixed, drift: start.drift, noise_discount, bank, started: self.started })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ar1Record {
    /// Each posterior, and its ρ.
    pub series: BankRecord<(PosteriorRecord, Number)>,
    pub rho: Number,
    /// Empty before the first row.
    pub last_row: Numbers,
    pub skipped: usize,
}

impl Ar1Record {
    pub fn of<F: Real>(model: &Ar1<F>) -> Self {
        Self {
            series: BankRecord::of(&model.bank, |series| {
                (PosteriorRecord::of(&series.posterior), Number(series.rho))
            }),
            rho: Number(model.rho),
            last_row: Numbers::of(&model.last),
            skipped: model.skipped,
        }
    }

    pub fn restore<F: Real>(self) -> Result<Ar1<F>> {
        let bank = self.series.restore(|(posterior, rho)| {
            Ok(Series { posterior: posterior.restore()?, rho: STATIONARY.scalar("rho", rho.0)? })
        })?;
        let statistics = bank.best().posterior.statistics();
        let same = |member: &Member<Series>| {
            member.model.posterior.statistics().columns() == statistics.columns()
        };
        require(bank.members.iter().all(same), "the members differ in size")?;
        let len = if statistics.rows() > 0.0 { statistics.columns() + 1 } else { 0 };
        let last = self.last_row.vector("last_row entries", len, check::FINITE)?;
        Ok(Ar1 {
            bank,
            rho: STATIONARY.scalar("rho", self.rho.0)?,
            last,
            skipped: self.skipped,
            float: PhantomData,
        })
    }
}
