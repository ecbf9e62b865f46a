//! One pass over a source: finds the plan's columns, and deals with the rows that lack one.

use foldhash::HashSet;

use super::arithmetic::{as_days, as_numbers};
use super::kept::Kept;
use super::standardization::Standardization;
use super::timed::{PlanInTime, or_timed};
use crate::data::{BATCH_ROWS, Batch, Column, Kind, Source, any_column, spelled_by};
use crate::error::{Error, Result};

/// How many rows were left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Missing {
    /// For a missing value, in all.
    pub rows: usize,
    /// Each column or lag that lacked a value, and in how many rows.
    pub by_column: Vec<(String, usize)>,
    /// The rows that are not in the subset, which count in neither of those.
    pub outside_subset: usize,
}

impl Missing {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.outside_subset += other.outside_subset;
        for (name, count) in other.by_column.iter() {
            self.add(name, *count);
        }
    }

    fn add(&mut self, name: &str, count: usize) {
        match self.by_column.iter_mut().find(|(known, _)| known == name) {
            Some((_, total)) => *total += count,
            None if count > 0 => self.by_column.push((name.to_owned(), count)),
            None => {}
        }
    }
}

/// What a pass does about one column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    Unread,
    /// It only chooses the rows.
    Subset,
    /// A row that lacks it is counted, and kept.
    Count,
    /// A row that lacks it is left out.
    Drop,
    /// The same, and so is a row in which it is 0.
    Weight,
    /// A row that lacks it is an error.
    Require,
}

/// What a pass does about each of a plan's inputs.
pub(super) struct Needs<'a> {
    pub design: PlanInTime<'a>,
    /// For each input, whether it is only in arithmetic that can do without it.
    pub is_optional: &'a [bool],
    pub columns: Vec<Need>,
    /// Whether the rows outside the plan's subsets are left out.
    pub has_subset: bool,
}

/// What a whole pass saw.
#[derive(Default)]
pub(crate) struct Pass {
    pub rows: usize,
    pub missing: Missing,
}

impl Pass {
    pub fn check_some_kept(&self, kept: usize) -> Result<()> {
        let counts: Vec<String> = self
            .missing
            .by_column
            .iter()
            .map(|(name, count)| format!("{name:?} in {count}"))
            .collect();
        let reason = match (kept, self.rows) {
            (1.., _) => return Ok(()),
            (_, 0) => "it has no rows".to_owned(),
            (_, rows) if rows == self.missing.outside_subset => {
                format!("none of its {rows} rows is in the subset")
            }
            _ if counts.is_empty() => "every row has weight 0".to_owned(),
            (_, rows) => format!(
                "none of its {rows} rows is whole; missing are {}",
                crate::error::listed(&counts)
            ),
        };
        Err(Error::data("the table", reason))
    }
}

/// Hands `visit` each batch's kept rows, if it has any.
pub(super) fn read(
    source: &dyn Source,
    needs: &Needs<'_>,
    visit: &mut dyn FnMut(Kept) -> Result<()>,
) -> Result<Pass> {
    let plan = needs.design.plan;
    let inputs = &plan.inputs;
    let used: Vec<usize> =
        (0..inputs.len()).filter(|&k| needs.columns[k] != Need::Unread).collect();
    let reads_lags = plan.lags.inputs.iter().any(|lagged| used.contains(&lagged.input));
    let timed = if reads_lags { needs.design.with_lags(source)? } else { None };
    let source = or_timed(source, &timed);
    let requests = match used[..] {
        [] => any_column(source)?,
        _ => spelled_by(source, &used.iter().map(|&k| inputs[k].clone()).collect::<Vec<_>>())?,
    };
    let answers_every_row = needs.columns.contains(&Need::Require);
    let mut rows = 0;
    let mut sieve =
        Sieve { needs, rows_left_out: 0, outside_subset: 0, absences: vec![0; inputs.len()] };
    source.read(&requests, &mut |batch| {
        batch.check_width(requests.len())?;
        if batch.is_padding && !answers_every_row {
            return Ok(());
        }
        for piece in pieces(batch) {
            let mut kept = Kept {
                positions: (rows..rows + piece.rows()).collect(),
                numbering: piece.numbering,
                ..Kept::blank(inputs.len(), 0)
            };
            rows += kept.rows();
            for ((&k, column), float_type) in used.iter().zip(piece.columns).zip(piece.float_types)
            {
                kept.columns[k] = column;
                kept.float_types[k] = float_type;
            }
            sieve.sift(&mut kept)?;
            if kept.rows() > 0 {
                visit(kept)?;
            }
        }
        Ok(())
    })?;
    Ok(Pass { rows, missing: sieve.missing() })
}

/// A long batch in parts, since a row of the design may be far wider than a row of the table.
fn pieces(batch: Batch) -> impl Iterator<Item = Batch> {
    let rows = batch.rows();
    let mut whole = Some(batch);
    (0..rows).step_by(BATCH_ROWS).filter_map(move |start| {
        if rows <= BATCH_ROWS {
            whole.take()
        } else {
            whole.as_ref().map(|whole| {
                whole.select(&(start..rows.min(start + BATCH_ROWS)).collect::<Vec<_>>())
            })
        }
    })
}

/// Leaves out the rows that lack a value or have no weight, and counts the first kind.
struct Sieve<'a> {
    needs: &'a Needs<'a>,
    rows_left_out: usize,
    outside_subset: usize,
    /// For each input, the rows that have lacked it.
    absences: Vec<usize>,
}

impl Sieve<'_> {
    fn sift(&mut self, kept: &mut Kept) -> Result<()> {
        let plan = self.needs.design.plan;
        let inputs = &plan.inputs;
        let place = |k: usize| format!("column {:?}", inputs[k].name);
        for (k, input) in inputs.iter().enumerate() {
            if input.kind == Kind::Numbers
                && let Column::Labels(labels) = &kept.columns[k]
            {
                let days =
                    as_days(labels).map_err(|(row, reason)| kept.error(row, &place(k), reason))?;
                kept.columns[k] = Column::Numbers(days);
            }
        }
        if self.needs.has_subset {
            let rows = plan.rows_in_subset(kept)?;
            if rows.len() < kept.rows() {
                self.outside_subset += kept.rows() - rows.len();
                kept.select(&rows);
            }
        }
        let mut left_out = Vec::new();
        let mut weightless = Vec::new();
        for (k, absent) in self.absent_rows(kept).into_iter().enumerate() {
            if self.needs.columns[k] == Need::Subset {
                continue;
            }
            self.absences[k] += absent.len();
            match (self.needs.columns[k], absent.first()) {
                (Need::Require, Some(&row)) if plan.lags.of_input(k).is_some() => {
                    let reason = "the table has no value at that time; add one, or remove this \
                                  row. For outcomes that are yet to come, use forecast";
                    return Err(kept.error(row, &inputs[k].name, reason));
                }
                (Need::Require, Some(&row)) => {
                    let reason = "the value is missing; fill it in, or remove the row";
                    return Err(kept.error(row, &place(k), reason));
                }
                (Need::Count, _) => continue,
                (Need::Weight, _) => weightless.extend(weightless_rows(kept, k, &place(k))?),
                _ => {}
            }
            left_out.extend(absent);
        }
        if !left_out.is_empty() || !weightless.is_empty() {
            let mut stays = vec![true; kept.rows()];
            let newly = left_out.into_iter().filter(|&i| std::mem::take(&mut stays[i]));
            self.rows_left_out += newly.count();
            for i in weightless {
                stays[i] = false;
            }
            kept.select(&(0..stays.len()).filter(|&i| stays[i]).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// For each input, the rows that need it and lack it.
    fn absent_rows(&self, kept: &Kept) -> Vec<Vec<usize>> {
        let Needs { design: PlanInTime { plan, .. }, columns, is_optional, .. } = self.needs;
        let own = |(column, &is_optional): (&Column, &bool)| {
            if is_optional { Vec::new() } else { column.missing_rows() }
        };
        let mut absent: Vec<Vec<usize>> = kept.columns.iter().zip(*is_optional).map(own).collect();
        if !is_optional.contains(&true) {
            return absent;
        }
        // Scales are learned from the rows that are kept, so they cannot choose those rows.
        let unscaled = vec![Standardization { center: 0.0, spread: 1.0 }; plan.scaled.len()];
        for node in plan.fitted_nodes() {
            let mut is_read = true;
            node.each_input(|k| is_read &= columns[k] != Need::Unread);
            if is_read {
                let missing = node.missing_rows(kept.context(&unscaled, None));
                for (row, k) in missing {
                    absent[k].push(row);
                }
            }
        }
        for rows in &mut absent {
            rows.sort_unstable();
            rows.dedup();
        }
        absent
    }

    /// A column that is read in two ways is counted once.
    fn missing(&self) -> Missing {
        let mut seen = HashSet::default();
        let counted = self.needs.design.plan.inputs.iter().zip(&self.absences);
        let lacking = counted.filter(|(input, count)| **count > 0 && seen.insert(&input.name));
        let by_column = lacking.map(|(input, &count)| (input.name.clone(), count)).collect();
        Missing { rows: self.rows_left_out, by_column, outside_subset: self.outside_subset }
    }
}

fn weightless_rows(kept: &Kept, input: usize, place: &str) -> Result<Vec<usize>> {
    let weights = as_numbers(&kept.columns[input]);
    if let Some(row) = weights.iter().position(|weight| *weight < 0.0 || weight.is_infinite()) {
        let reason =
            format!("a weight must be finite and not negative, and this is {}", weights[row]);
        return Err(kept.error(row, place, reason));
    }
    Ok((0..weights.len()).filter(|&i| weights[i] == 0.0).collect())
}
