//! The rows in memory, with no more about each than absorbing needs.

use super::factor::Factor;
use crate::data::{Column, Levels, Memo};
use crate::error::{Error, Result, check};
use crate::inference::noise::{Block, Errors, Family};
use crate::statistics::Weights;

/// Takes the rows in blocks.
pub(crate) struct PanelBuilder {
    panel: Panel,
    /// The absorbed factors', and then the clusters'.
    levels: Vec<(Levels, Memo)>,
    is_serial: bool,
}

#[derive(Default)]
pub(super) struct Panel {
    /// x's and then y.
    pub columns: Vec<Vec<f64>>,
    pub factors: Vec<Factor>,
    pub keys: Keys,
    pub weights: RowWeights,
}

/// What sandwich errors go by.
#[derive(Default)]
pub(super) struct Keys {
    pub clusters: Vec<Factor>,
    /// These are empty unless the errors are serial.
    pub times: Vec<f64>,
    pub positions: Vec<usize>,
}

#[derive(Default)]
pub(super) struct RowWeights {
    /// It is empty if the rows have none.
    values: Vec<f64>,
    are_counts: bool,
}

impl RowWeights {
    pub fn all(&self) -> Option<&[f64]> {
        (!self.values.is_empty()).then_some(&self.values)
    }

    pub fn of(&self, row: usize) -> f64 {
        self.values.get(row).copied().unwrap_or(1.0)
    }

    /// The number of rows that one stands for.
    pub fn count(&self, row: usize) -> f64 {
        if self.are_counts { self.of(row) } else { 1.0 }
    }

    pub fn part(&self, rows: std::ops::Range<usize>) -> Option<Weights<'_, f64>> {
        let kind = if self.are_counts { Weights::Frequency } else { Weights::Precision };
        self.all().map(|values| kind(ndarray::aview1(&values[rows])))
    }
}

impl PanelBuilder {
    /// `rows` is at least as many as will come.
    pub fn new(columns: usize, factors: usize, errors: &Errors, rows: usize) -> Result<Self> {
        check::at_least_one("factors", factors)?;
        check::allocation(rows, columns)?;
        let clusters = match &errors.family {
            Family::Clustered(names) => names.len(),
            Family::StudentT | Family::Varying(_) => {
                let reason =
                    "absorbed effects take normal or sandwich errors; write them as factors";
                return Err(Error::Incompatible { reason });
            }
            _ => 0,
        };
        let empty =
            |count| (0..count).map(|_| Factor { codes: Vec::with_capacity(rows), levels: 0 });
        let panel = Panel {
            columns: (0..=columns).map(|_| Vec::with_capacity(rows)).collect(),
            factors: empty(factors).collect(),
            keys: Keys { clusters: empty(clusters).collect(), ..Keys::default() },
            weights: RowWeights::default(),
        };
        let levels = (0..factors + clusters).map(|_| Default::default()).collect();
        Ok(Self { panel, levels, is_serial: errors.is_serial() })
    }

    /// `groups` has a column for each absorbed factor.
    pub fn add(&mut self, block: &Block<'_>, groups: &[Column]) -> Result<()> {
        let Panel { columns, factors, keys, weights } = &mut self.panel;
        let given = block.rows.x.columns().into_iter().chain([block.rows.y.view()]);
        columns.iter_mut().zip(given).for_each(|(all, more)| all.extend(more));
        if let Some(more) = block.rows.weights {
            weights.values.extend(more.values());
            weights.are_counts = matches!(more, Weights::Frequency(_));
        }
        let coded = factors.iter_mut().chain(&mut keys.clusters).zip(&mut self.levels);
        for ((factor, (levels, memo)), column) in coded.zip(groups.iter().chain(block.keys)) {
            factor.codes.extend(levels.learn(column, memo));
            factor.levels = levels.names().len();
        }
        if self.is_serial {
            keys.positions.extend(block.positions);
            match block.keys.first() {
                Some(Column::Numbers(times)) => keys.times.extend(times),
                Some(other) => {
                    let reason = format!("{:?} is not a number or a date", other.text(0));
                    return Err(Error::data("the column of times", reason));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// The names of an absorbed factor's levels.
    pub fn level_names(&self, factor: usize) -> &[String] {
        self.levels[factor].0.names()
    }

    pub(super) fn finish(self) -> Panel {
        self.panel
    }
}

impl Panel {
    pub fn rows(&self) -> usize {
        self.columns[0].len()
    }

    /// Removes each row that is alone in a level, until there is none, and gives their number.
    /// Such a row has an effect to itself, so it says nothing about the coefficients or the noise.
    pub fn remove_singletons(&mut self) -> usize {
        let stays = self.rows_in_company();
        let removed = stays.iter().filter(|&&stays| !stays).count();
        if removed == 0 {
            return 0;
        }
        self.columns.iter_mut().for_each(|column| retain(column, &stays));
        retain(&mut self.weights.values, &stays);
        retain(&mut self.keys.times, &stays);
        retain(&mut self.keys.positions, &stays);
        for factor in self.factors.iter_mut().chain(&mut self.keys.clusters) {
            retain(&mut factor.codes, &stays);
            *factor = Factor::renumbered(std::mem::take(&mut factor.codes), factor.levels);
        }
        removed
    }

    fn rows_in_company(&self) -> Vec<bool> {
        /// A level's rows, of which the last is known by the exclusive or of their numbers.
        #[derive(Clone, Copy, Default)]
        struct Remaining {
            count: u32,
            combined: u32,
        }
        let mut levels: Vec<Vec<Remaining>> = Vec::new();
        for factor in &self.factors {
            let mut own = vec![Remaining::default(); factor.levels];
            for (row, &code) in (0..).zip(&factor.codes) {
                own[code as usize].count += 1;
                own[code as usize].combined ^= row;
            }
            levels.push(own);
        }
        let single = levels.iter().flatten().filter(|level| level.count == 1);
        let mut alone: Vec<u32> = single.map(|level| level.combined).collect();
        let mut stays = vec![true; self.rows()];
        while let Some(row) = alone.pop() {
            if self.weights.count(row as usize) != 1.0 || !std::mem::take(&mut stays[row as usize])
            {
                continue;
            }
            for (factor, own) in self.factors.iter().zip(&mut levels) {
                let level = &mut own[factor.level(row as usize)];
                level.count -= 1;
                level.combined ^= row;
                alone.extend((level.count == 1).then_some(level.combined));
            }
        }
        stays
    }
}

fn retain<T>(values: &mut Vec<T>, stays: &[bool]) {
    let mut stays = stays.iter();
    values.retain(|_| stays.next() == Some(&true));
}
