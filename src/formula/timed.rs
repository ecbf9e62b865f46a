//! A source's rows in time, with the lagged columns that a plan reads.
//!
//! The units, the times and the columns that are lagged are held in memory. All others go by in
//! batches, as from any source.

use std::sync::Arc;

use super::arithmetic::as_numbers;
use super::lags::Lags;
use super::past::{Past, SeriesRows};
use super::plan::Plan;
use super::whole_columns::read_columns;
use crate::data::{
    Batch, Column, FloatType, Kind, Moment, Numbering, Period, Request, Source, Timeline, Timing,
    are_dates, spelled_by,
};
use crate::error::{Error, Result};

/// A plan, with what its lags go by.
#[derive(Clone, Copy)]
pub(super) struct PlanInTime<'a> {
    pub plan: &'a Plan,
    pub timing: Option<&'a Timing>,
    pub past: Option<&'a Past>,
}

/// A source with its timeline. It has a column for each lagged input, under that input's name.
pub(crate) struct Timed<'a> {
    source: &'a dyn Source,
    timing: Timing,
    lags: Lags,
    lagged_names: Vec<String>,
    /// The source's own rows, and then those of the past.
    rows: SeriesRows,
    own_rows: usize,
    has_outcome: Vec<bool>,
    float_types: Vec<FloatType>,
    numbering: Numbering,
    pub timeline: Timeline,
}

impl<'a> Timed<'a> {
    /// Its times are not yet numbered as periods.
    pub(super) fn read(
        data: PlanInTime<'_>,
        timing: &Timing,
        source: &'a dyn Source,
    ) -> Result<Self> {
        let lags = data.plan.lags.clone();
        let mut wanted = vec![Request::new(&timing.time, Kind::Numbers)];
        wanted.extend(timing.unit.iter().map(|unit| Request::new(unit, Kind::Labels)));
        let keys = wanted.len();
        wanted.extend(lags.columns.iter().cloned());
        wanted.extend(data.outcome_columns().filter(|_| !lags.inputs.is_empty()));
        // Rows to come need no column for what only the past has.
        let required = if data.past.is_some() { keys } else { wanted.len() };
        let Batch { mut columns, float_types, numbering, .. } =
            read_columns(source, &wanted, required)?;

        let own_rows = columns[0].rows();
        let mut has_outcome = vec![true; own_rows];
        for column in columns.split_off(keys + lags.columns.len()) {
            column.missing_rows().into_iter().for_each(|row| has_outcome[row] = false);
        }
        let mut rows = SeriesRows {
            lagged: columns.split_off(keys),
            units: columns.split_off(1).pop(),
            times: as_numbers(&columns[0]).into_owned(),
        };
        if let Some(past) = data.past {
            rows = rows.followed_by(&past.rows);
            has_outcome.resize(rows.times.len(), true);
        }
        let name_of = |input: usize| data.plan.inputs[input].name.clone();
        Ok(Self {
            timeline: Timeline::new(rows.units.as_ref(), &rows.times)?,
            lagged_names: lags.inputs.iter().map(|lagged| name_of(lagged.input)).collect(),
            float_types: float_types[keys..].to_vec(),
            timing: timing.clone(),
            source,
            lags,
            rows,
            own_rows,
            has_outcome,
            numbering,
        })
    }

    /// The rows that the source itself has.
    pub fn rows(&self) -> usize {
        self.own_rows
    }

    /// A row's unit, or nothing if there are none.
    pub fn unit(&self, row: usize) -> String {
        self.rows.units.as_ref().map_or(String::new(), |units| units.text(row))
    }

    /// Refuses a row that lacks its unit or its time, if it passes a test.
    pub(super) fn check_placed(&self, matters: impl Fn(usize) -> bool) -> Result<()> {
        let is_lost = |&row: &usize| self.timeline.period(row).is_none() && matters(row);
        let Some(row) = (0..self.own_rows).find(is_lost) else { return Ok(()) };
        let unit = self.timing.unit.as_ref().filter(|_| self.rows.times[row].is_finite());
        let place =
            format!("{}, column {:?}", self.name_of(row), unit.unwrap_or(&self.timing.time));
        Err(Error::data(place, "the value is missing; fill it in, or remove the row"))
    }

    #[cfg(feature = "plot")]
    pub fn time_name(&self) -> &str {
        &self.timing.time
    }

    pub fn has_dates(&self) -> bool {
        are_dates(self.source, &[&self.timing.time]).is_ok_and(|found| found[0])
    }

    /// Such as `firm "a" at year 2003`.
    fn describe(&self, row: usize) -> String {
        let time = self.rows.times[row];
        let date = Moment::of_days(time).filter(|_| self.has_dates());
        let time = date.map_or(time.to_string(), |date| date.to_string());
        match &self.timing.unit {
            Some(unit) => format!("{unit} {:?} at {} {time}", self.unit(row), self.timing.time),
            None => format!("{} {time}", self.timing.time),
        }
    }

    fn name_of(&self, row: usize) -> String {
        self.numbering.name(row, row).unwrap_or_default()
    }

    /// The source's own rows stand in for any of the past at the same times.
    pub(super) fn check_times_differ(&mut self) -> Result<()> {
        self.timeline.drop_repeats_from(self.own_rows);
        let may_repeat = self.timing.unit.is_none() && self.lags.inputs.is_empty();
        let Some([first, second]) = self.timeline.repeated().filter(|_| !may_repeat) else {
            return Ok(());
        };
        let cure = match self.timing.unit {
            Some(_) => "remove one of the rows, or mend its time",
            None => "if the rows are of several units, name those with Regression::panel",
        };
        let reason =
            format!("{} is repeated, from {}; {cure}", self.describe(second), self.name_of(first));
        Err(Error::data(self.name_of(second), reason))
    }

    /// The period is the past's, or else the usual one here.
    pub(super) fn number_periods(&mut self, past: Option<&Past>) -> Result<Period> {
        let period = past.map_or_else(|| self.timeline.usual_period(), |past| past.period);
        self.timeline.number_periods(period, &self.timing.time)?;
        Ok(period)
    }

    /// Refuses an outcome from before the end of its unit's past.
    pub(super) fn check_follows_past(&self) -> Result<()> {
        for rows in self.timeline.units() {
            let Some(end) = rows.iter().rposition(|&row| row >= self.own_rows) else { continue };
            let is_new = |&&row: &&usize| row < self.own_rows && self.has_outcome[row];
            if let Some(&row) = rows[..end].iter().find(is_new) {
                let reason = format!(
                    "{} is not after the rows that were fitted; give only later rows, since the \
                     fit has the lags that they need",
                    self.describe(row)
                );
                return Err(Error::data(self.name_of(row), reason));
            }
        }
        Ok(())
    }

    fn lacks_lag(&self, row: usize) -> bool {
        self.lags.inputs.iter().filter(|lagged| lagged.lag > 0).any(|lagged| {
            let earlier = self.timeline.earlier(row, lagged.lag);
            earlier.is_none_or(|earlier| self.rows.lagged[lagged.column].is_missing(earlier))
        })
    }

    /// With the rows that lack a lag, the next ones can be predicted from a table that leaves those out.
    pub(super) fn past(&self, period: Period) -> Arc<Past> {
        let reach = self.lags.inputs.iter().map(|lagged| lagged.lag).max().unwrap_or(0);
        let mut kept = Vec::new();
        for rows in self.timeline.units() {
            let Some(last) = rows.iter().rposition(|&row| self.has_outcome[row]) else { continue };
            let before_last = |row: usize| {
                let periods = self.timeline.period(rows[last]).zip(self.timeline.period(row));
                periods.map_or(0, |(last, own)| last - own)
            };
            let is_kept = |&&row: &&usize| {
                before_last(row) < reach || row < self.own_rows && self.lacks_lag(row)
            };
            kept.extend(rows[..=last].iter().filter(is_kept));
        }
        Arc::new(Past { period, rows: self.rows.select(&kept) })
    }

    /// One lagged input in some of the source's rows.
    fn lagged_column(&self, place: usize, rows: std::ops::Range<usize>) -> Column {
        let lagged = self.lags.inputs[place];
        let earlier = rows.map(|row| self.timeline.earlier(row, lagged.lag));
        self.rows.lagged[lagged.column].select_or_missing(earlier)
    }

    fn place_of(&self, request: &Request) -> Option<usize> {
        let is_labels = |kind: Kind| kind == Kind::Labels;
        let is_other = |&place: &usize| {
            let column = &self.lags.columns[self.lags.inputs[place].column];
            is_labels(column.kind) != is_labels(request.kind)
        };
        let named = (0..self.lagged_names.len()).filter(|&k| self.lagged_names[k] == request.name);
        named.min_by_key(is_other)
    }
}

impl Source for Timed<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        let is_own = |name: &String| !self.lagged_names.contains(name);
        let mut own: Vec<String> = wanted.iter().filter(|name| is_own(name)).cloned().collect();
        own.push(self.timing.time.clone());
        let mut names = self.source.names(&own)?;
        names.retain(is_own);
        let mut lagged = self.lagged_names.clone();
        lagged.sort_unstable();
        lagged.dedup();
        Ok([names, lagged].concat())
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let places: Vec<Option<usize>> = columns.iter().map(|own| self.place_of(own)).collect();
        let others = columns.iter().zip(&places).filter(|(_, place)| place.is_none());
        let mut own: Vec<Request> = others.map(|(request, _)| request.clone()).collect();
        if own.is_empty() {
            // Some column has to count the rows.
            own = spelled_by(self.source, &[Request::new(&self.timing.time, Kind::Numbers)])?;
        }
        let mut start = 0;
        self.source.read(&own, &mut |batch| {
            batch.check_width(own.len())?;
            let count = batch.rows();
            if !batch.is_padding && start + count > self.own_rows {
                return Err(Error::data("the source", "it changed while it was being read"));
            }
            let mut given = batch.columns.into_iter().zip(batch.float_types);
            let column = |place: &Option<usize>| match *place {
                None => given.next().expect("the width was checked"),
                Some(_) if batch.is_padding => {
                    (Column::Numbers(vec![f64::NAN; count]), FloatType::Double)
                }
                Some(place) => {
                    let float_type = self.float_types[self.lags.inputs[place].column];
                    (self.lagged_column(place, start..start + count), float_type)
                }
            };
            let (columns, float_types) = places.iter().map(column).unzip();
            start += if batch.is_padding { 0 } else { count };
            visit(Batch { columns, float_types, ..batch })
        })
    }

    fn can_change(&self) -> bool {
        self.source.can_change()
    }
}

impl PlanInTime<'_> {
    /// The columns that the outcome reads in its own row.
    fn outcome_columns(&self) -> impl Iterator<Item = Request> {
        let mut inputs = Vec::new();
        for outcome in &self.plan.outcomes {
            outcome.node.each_input(|k| inputs.push(k));
        }
        inputs.retain(|&k| self.plan.lags.of_input(k).is_none());
        inputs.into_iter().map(|k| self.plan.inputs[k].clone())
    }

    /// Whether a source has every lagged input under its own name, as one that is [`Timed`] has.
    pub(super) fn finds_lags_in(&self, source: &dyn Source) -> bool {
        let lagged = &self.plan.lags.inputs;
        let has_all = |names: Vec<String>| {
            lagged.iter().all(|lagged| names.contains(&self.plan.inputs[lagged.input].name))
        };
        lagged.is_empty() || source.names(&[]).is_ok_and(has_all)
    }

    /// `None` if no column gives the time.
    pub(super) fn timed<'a>(&self, source: &'a dyn Source) -> Result<Option<Timed<'a>>> {
        let Some(timing) = self.timing else { return Ok(None) };
        let mut timed = Timed::read(*self, timing, source)?;
        timed.check_times_differ()?;
        if !self.plan.lags.inputs.is_empty() {
            timed.number_periods(self.past)?;
        }
        Ok(Some(timed))
    }

    /// The same, if the source is needed in that form.
    pub(super) fn with_lags<'a>(&self, source: &'a dyn Source) -> Result<Option<Timed<'a>>> {
        if self.finds_lags_in(source) { Ok(None) } else { self.timed(source) }
    }
}

/// The source with its lags, if those have been found.
pub(crate) fn or_timed<'a>(source: &'a dyn Source, timed: &'a Option<Timed<'_>>) -> &'a dyn Source {
    match timed {
        Some(timed) => timed,
        None => source,
    }
}
