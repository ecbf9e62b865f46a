//! Where each row is in time: its unit and its period.

use foldhash::HashMap;

use super::{Column, Levels, Memo, Period};
use crate::error::{Result, check};

/// The columns that say when a row is, and whose it is.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Timing {
    pub unit: Option<String>,
    pub time: String,
}

/// The slot of a row that lacks its unit or its time.
const NOWHERE: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    unit: u32,
    /// Among the distinct times.
    rank: u32,
    row: u32,
}

/// The rows unit after unit, each in the order of time. A row's place in that order is its slot.
pub(crate) struct Timeline {
    entries: Vec<Entry>,
    slots: Vec<u32>,
    /// The distinct times in rising order, and the number of each one's period.
    times: Vec<f64>,
    periods: Vec<i64>,
}

impl Timeline {
    /// Each time is the period after the one before it, until [`number_periods`](Self::number_periods).
    /// Units are in the order in which they come.
    pub fn new(units: Option<&Column>, times: &[f64]) -> Result<Self> {
        check::at_most("rows in time", times.len(), NOWHERE as usize - 1)?;
        let mut is_placed: Vec<bool> = times.iter().map(|time| time.is_finite()).collect();
        for row in units.iter().flat_map(|units| units.missing_rows()) {
            is_placed[row] = false;
        }
        let placed = || (0..times.len()).filter(|&row| is_placed[row]);
        let unit_codes = match units {
            Some(units) => Levels::default().learn(&units.select(placed()), &mut Memo::default()),
            None => vec![0; times.len()],
        };
        let (distinct, ranks) = ranked(placed().map(|row| times[row]).collect());
        let entry = |((row, unit), rank)| Entry { unit, rank, row: row as u32 };
        let mut entries: Vec<Entry> = placed().zip(unit_codes).zip(ranks).map(entry).collect();
        entries.sort_unstable();
        let mut timeline = Self {
            entries,
            slots: vec![NOWHERE; times.len()],
            periods: (0..distinct.len() as i64).collect(),
            times: distinct,
        };
        timeline.find_slots();
        Ok(timeline)
    }

    fn find_slots(&mut self) {
        self.slots.fill(NOWHERE);
        for (slot, entry) in (0..).zip(&self.entries) {
            self.slots[entry.row as usize] = slot;
        }
    }

    /// Forgets each row from this one on whose unit and time an earlier row has.
    pub fn drop_repeats_from(&mut self, first: usize) {
        self.entries.dedup_by(|later, earlier| {
            later.row as usize >= first && later.unit == earlier.unit && later.rank == earlier.rank
        });
        self.find_slots();
    }

    /// Two rows that have one unit and one time.
    pub fn repeated(&self) -> Option<[usize; 2]> {
        let is_repeat =
            |pair: &&[Entry]| pair[0].unit == pair[1].unit && pair[0].rank == pair[1].rank;
        let pair = self.entries.windows(2).filter(is_repeat).min_by_key(|pair| pair[1].row)?;
        Some([pair[0].row as usize, pair[1].row as usize])
    }

    pub fn distinct_times(&self) -> usize {
        self.times.len()
    }

    pub fn usual_period(&self) -> Period {
        Period::of(&self.times)
    }

    /// Makes the times that no row has into gaps. `column` is what an error calls the times.
    pub fn number_periods(&mut self, period: Period, column: &str) -> Result<()> {
        self.periods = period.numbers(&self.times, column)?;
        Ok(())
    }

    fn entry_of(&self, row: usize) -> Option<&Entry> {
        self.entries.get(self.slots[row] as usize)
    }

    /// It counts from the first of any unit.
    pub fn period(&self, row: usize) -> Option<i64> {
        self.entry_of(row).map(|entry| self.periods[entry.rank as usize])
    }

    /// Some rows that are in time, a unit at a time and in its order. Each is given by its place
    /// among them.
    pub fn units_among(&self, rows: &[usize]) -> Vec<Vec<usize>> {
        let mut places: Vec<usize> = (0..rows.len()).collect();
        places.sort_unstable_by_key(|&place| self.slots[rows[place]]);
        let unit = |place: usize| self.entry_of(rows[place]).map(|entry| entry.unit);
        places.chunk_by(|&a, &b| unit(a) == unit(b)).map(<[usize]>::to_vec).collect()
    }

    #[cfg(feature = "plot")]
    pub fn time(&self, row: usize) -> Option<f64> {
        self.entry_of(row).map(|entry| self.times[entry.rank as usize])
    }

    /// The row of the same unit so many periods earlier, or later if that is negative.
    pub fn earlier(&self, row: usize, lag: i64) -> Option<usize> {
        let own = self.entry_of(row)?;
        let place = |entry: &Entry| (entry.unit, self.periods[entry.rank as usize]);
        let wanted = (own.unit, self.periods[own.rank as usize] - lag);
        let slot = i64::from(self.slots[row]);
        // It is this far away unless there is a gap between, and then it is nearer.
        let furthest = (slot - lag).clamp(0, self.entries.len() as i64 - 1);
        let entry = &self.entries[furthest as usize];
        if place(entry) == wanted {
            return Some(entry.row as usize);
        }
        let between = &self.entries[furthest.min(slot) as usize..=furthest.max(slot) as usize];
        let found = between.binary_search_by_key(&wanted, place).ok()?;
        Some(between[found].row as usize)
    }

    /// Each unit's rows, in the order of time.
    pub fn units(&self) -> impl Iterator<Item = Vec<usize>> {
        self.entries.chunk_by(|a, b| a.unit == b.unit).map(rows_of)
    }

    /// The same, in pieces that have no gap.
    pub fn spells(&self) -> impl Iterator<Item = Vec<usize>> {
        let period = |entry: &Entry| self.periods[entry.rank as usize];
        let follows = move |a: &Entry, b: &Entry| a.unit == b.unit && period(b) <= period(a) + 1;
        self.entries.chunk_by(follows).map(rows_of)
    }
}

fn rows_of(entries: &[Entry]) -> Vec<usize> {
    entries.iter().map(|entry| entry.row as usize).collect()
}

/// The distinct values in rising order, and each value's place among them.
fn ranked(values: Vec<f64>) -> (Vec<f64>, Vec<u32>) {
    if values.is_sorted_by(|a, b| a < b) {
        let ranks = (0..values.len() as u32).collect();
        return (values, ranks);
    }
    // Adding 0 turns −0 into 0, whose bits differ.
    let bits = |value: f64| (value + 0.0).to_bits();
    let mut ranks: HashMap<u64, u32> = HashMap::default();
    for &value in &values {
        ranks.insert(bits(value), 0);
    }
    let mut distinct: Vec<f64> = ranks.keys().copied().map(f64::from_bits).collect();
    distinct.sort_unstable_by(f64::total_cmp);
    ranks.extend(distinct.iter().copied().map(bits).zip(0..));
    (distinct, values.into_iter().map(|value| ranks[&bits(value)]).collect())
}
