//! The records of format 1, and what turns them into today's. They are only ever read.

use serde::Deserialize;

use super::core::{LikelihoodRecord, PosteriorRecord, PriorRecord, StatisticsRecord};
use super::dynamic::{
    Ar1Record, BankRecord, FilterRecord, ForgettingRecord, RandomWalkRecord, RollingRecord,
};
use super::number::{Number, Numbers};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StateV1 {
    Prior(PriorRecord),
    Likelihood(LikelihoodRecord),
    Statistics(StatisticsV1),
    Posterior(PosteriorV1),
    Forgetting(ForgettingV1),
    Rolling(RollingV1),
    RandomWalk(RandomWalkV1),
    Ar1(Ar1V1),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StatisticsV1 {
    columns: usize,
    names: Option<Vec<String>>,
    rows: Number,
    log_weights: Number,
    leads_with_ones: bool,
    discounted: bool,
    origin: Numbers,
    triangle: Numbers,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PosteriorV1 {
    prior: PriorRecord,
    likelihood: LikelihoodRecord,
    statistics: StatisticsV1,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ForgettingV1 {
    posterior: PosteriorV1,
    factor: Number,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RollingV1 {
    prior: PriorRecord,
    likelihood: LikelihoodRecord,
    window: usize,
    rows: Numbers,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RandomWalkV1 {
    fixed: PosteriorV1,
    drift_root: Numbers,
    drift_relative_to_noise: bool,
    noise_discount: Number,
    triangle: Numbers,
    spare_rows: Number,
    log_score: Number,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ar1V1 {
    posterior: PosteriorV1,
    rho: Number,
    last_row: Numbers,
}

impl StateV1 {
    pub fn upgrade(self) -> super::State {
        use super::State as Now;
        match self {
            Self::Prior(record) => Now::Prior(record),
            Self::Likelihood(record) => Now::Likelihood(record),
            Self::Statistics(old) => Now::Statistics(old.upgrade()),
            Self::Posterior(old) => Now::Posterior(old.upgrade()),
            Self::Forgetting(ForgettingV1 { posterior, factor }) => {
                // The weights were 1, f, f², …, so their count gives the sum of their squares.
                let mut posterior = posterior.upgrade();
                let f = factor.0;
                let faded = (1.0 - f) * (posterior.statistics.rows.0 - 1.0) / (1.0 + f);
                posterior.statistics.faded = Number(faded.clamp(0.0, 1.0));
                Now::Forgetting(ForgettingRecord { posterior, factor })
            }
            Self::Rolling(RollingV1 { prior, likelihood, window, rows }) => {
                let periods =
                    vec![(Number(1.0), Number(1.0), false); rows.len() / (prior.columns() + 1)];
                Now::Rolling(RollingRecord { prior, likelihood, window, rows, periods })
            }
            Self::RandomWalk(old) => Now::RandomWalk(RandomWalkRecord {
                started: old.fixed.statistics.rows.0 > 0.0,
                fixed: old.fixed.upgrade(),
                drift_root: old.drift_root,
                drift_relative_to_noise: old.drift_relative_to_noise,
                noise_discount: old.noise_discount,
                filters: BankRecord::single(FilterRecord {
                    triangle: old.triangle,
                    residual_rows: old.spare_rows,
                    log_score: old.log_score,
                }),
            }),
            Self::Ar1(Ar1V1 { posterior, rho, last_row }) => {
                let mut posterior = posterior.upgrade();
                // Its only weight was the first row's, which is the model's own.
                posterior.statistics.unequal_noise = false;
                Now::Ar1(Ar1Record {
                    series: BankRecord::single((posterior, rho)),
                    rho,
                    last_row,
                    skipped: 0,
                })
            }
        }
    }
}

impl PosteriorV1 {
    fn upgrade(self) -> PosteriorRecord {
        PosteriorRecord {
            prior: self.prior,
            likelihood: self.likelihood,
            statistics: self.statistics.upgrade(),
        }
    }
}

impl StatisticsV1 {
    fn upgrade(self) -> StatisticsRecord {
        let rows = self.rows.0;
        let lead = self.triangle.get(0).unwrap_or(0.0);
        let (constants, weight) = match self.leads_with_ones {
            true => ((lead > 0.0).then(|| self.constants()), lead * lead),
            // The weights' geometric mean is all that was kept of them.
            false => (
                Some(Vec::new()),
                if rows > 0.0 { rows * (self.log_weights.0 / rows).exp() } else { 0.0 },
            ),
        };
        StatisticsRecord {
            columns: self.columns,
            names: self.names,
            rows: self.rows,
            weight: Number(weight.min(f64::MAX)),
            log_weights: self.log_weights,
            faded: Number(0.0),
            discounted: self.discounted,
            unequal_noise: self.log_weights.0 != 0.0,
            single_precision: false,
            constants,
            origin: self.origin,
            scale: Number(1.0),
            triangle: self.triangle,
            outsized: Numbers::of([]),
        }
    }

    /// Column 0, and each column that is 0 about an origin that is not.
    fn constants(&self) -> Vec<(usize, Number)> {
        let width = self.origin.len();
        let is_zero = |j: usize| {
            (0..=j).all(|i| self.triangle.get(i * width - i * (i + 1) / 2 + j) == Some(0.0))
        };
        let others = (1..self.columns.min(width))
            .filter(|&j| is_zero(j))
            .filter_map(|j| Some((j, Number(self.origin.get(j)?))));
        [(0, Number(1.0))]
            .into_iter()
            .chain(others.filter(|&(_, Number(value))| value != 0.0))
            .collect()
    }
}
