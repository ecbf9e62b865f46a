//! A source's rows in time, for a forecast or a backtest. With no column of times, their order is the time.

use super::arithmetic::{NamedNode, Node, as_numbers};
use super::coming::Coming;
use super::design_data::DesignData;
use super::feedback::Feedback;
use super::kept::Kept;
use super::reading::{Need, read};
use super::timed::Timed;
use super::whole_columns::read_columns;
use super::{Design, UnlearnedDesign};
use crate::data::{Chosen, Request, Source, Timeline};
use crate::error::{Error, Result};

pub(crate) enum Series<'a> {
    Timed(Box<Timed<'a>>),
    InOrder { source: &'a dyn Source, timeline: Timeline, rows: usize },
}

/// A row that a fit keeps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub row: usize,
    pub outcome: f64,
    pub precision: f64,
    /// How many rows it stands for, by its frequency and sampling weights.
    pub count: f64,
}

impl<'a> Series<'a> {
    fn new(data: &DesignData, source: &'a dyn Source) -> Result<Self> {
        let Some(mut timed) = data.in_time().timed(source)? else {
            let rows = read(source, &data.no_needs(), &mut |_| Ok(()))?.rows;
            let times: Vec<f64> = (0..rows).map(|row| row as f64).collect();
            return Ok(Self::InOrder { source, timeline: Timeline::new(None, &times)?, rows });
        };
        if data.plan.lags.inputs.is_empty() {
            // With no lags the times need not be regular, and then each is a period of its own.
            timed.number_periods(None).ok();
        }
        Ok(Self::Timed(Box::new(timed)))
    }

    /// It has any lags as columns of their own.
    pub fn source(&self) -> &dyn Source {
        match self {
            Self::Timed(timed) => &**timed,
            Self::InOrder { source, .. } => *source,
        }
    }

    /// It may have a fit's last rows after the source's own.
    pub fn timeline(&self) -> &Timeline {
        match self {
            Self::Timed(timed) => &timed.timeline,
            Self::InOrder { timeline, .. } => timeline,
        }
    }

    /// The source's own.
    pub fn rows(&self) -> usize {
        match self {
            Self::Timed(timed) => timed.rows(),
            Self::InOrder { rows, .. } => *rows,
        }
    }

    pub fn timed(&self) -> Option<&Timed<'a>> {
        if let Self::Timed(timed) = self { Some(timed) } else { None }
    }
}

impl Design {
    pub(crate) fn in_time<'a>(&self, source: &'a dyn Source) -> Result<Series<'a>> {
        Series::new(&self.0, source)
    }

    /// The rows of each unit that are after its last outcome. `wants_column` if the outcome's column
    /// is to be forecast, and not the outcome.
    pub(crate) fn coming(&self, series: &Series<'_>, wants_column: bool) -> Result<Coming> {
        let source = series.source();
        let feedback = Feedback::new(&self.0.plan, source, wants_column)?;
        let newest = &self.0.plan.inputs[feedback.newest];
        let outcomes =
            read_columns(source, std::slice::from_ref(newest), 0)?.columns.swap_remove(0);
        if let Some(timed) = series.timed() {
            timed.check_placed(|row| outcomes.is_missing(row))?;
        }
        let mut rows = Vec::new();
        for mut own in series.timeline().units() {
            own.retain(|&row| row < series.rows());
            rows.extend(own.into_iter().rev().take_while(|&row| outcomes.is_missing(row)));
        }
        if rows.is_empty() {
            let reason = format!(
                "no row comes after the last outcome; add a row for each coming period, with {} left \
                 empty",
                newest.name
            );
            return Err(Error::data("the table", reason));
        }
        rows.sort_unstable();
        let chosen = Chosen { source, rows: &rows };
        Coming::new(self, &feedback, &chosen, series.timeline(), &rows)?.with_paths(wants_column)
    }

    /// Whether its outcome is a column as it stands, at some time.
    pub(crate) fn is_outcome_bare(&self) -> bool {
        matches!(self.0.plan.outcomes[0].node, Node::Input(_))
    }

    /// Each of a series' rows' outcome, or NaN if it has none.
    #[cfg(feature = "plot")]
    pub(crate) fn outcomes_of(&self, series: &Series<'_>) -> Result<Vec<f64>> {
        let DesignData { plan, learned, .. } = &*self.0;
        let mut inputs = Vec::new();
        plan.outcomes[0].node.each_input(|input| inputs.push(input));
        let requests: Vec<Request> = inputs.iter().map(|&k| plan.inputs[k].clone()).collect();
        let columns = read_columns(series.source(), &requests, 0)?.columns;
        let mut kept = Kept::blank(plan.inputs.len(), series.rows());
        for (input, column) in inputs.into_iter().zip(columns) {
            kept.columns[input] = column;
        }
        Ok(plan.outcomes[0].node.evaluate(kept.context(&learned.scales, None)).values.into_owned())
    }
}

impl UnlearnedDesign {
    pub fn in_time<'a>(&self, source: &'a dyn Source) -> Result<Series<'a>> {
        Series::new(&self.0, source)
    }

    pub fn feedback(&self, series: &Series<'_>) -> Result<Feedback> {
        Feedback::new(&self.0.plan, series.source(), false)
    }

    /// What a fit reads from a series, whose lags are columns.
    pub fn series_inputs(&self) -> &[Request] {
        &self.0.plan.inputs
    }

    /// The source has any lags as columns of their own.
    pub fn rows_in_subset(&self, source: &dyn Source) -> Result<Vec<usize>> {
        let mut needs = self.0.needs_of_fit();
        needs.columns.fill(Need::Subset);
        let mut rows = Vec::new();
        read(source, &needs, &mut |kept| {
            rows.extend(kept.positions);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Likewise.
    pub fn observations(&self, source: &dyn Source) -> Result<Vec<Observation>> {
        let data = &self.0;
        let NamedNode { name, node } = &data.plan.outcomes[0];
        if node.uses_scale(|_| true) {
            let reason = "each period would give it another scale, so no scores could be compared; \
                          leave the outcome in its own units";
            return Err(Error::data(format!("the outcome {name}"), reason));
        }
        let mut observations = Vec::new();
        let pass = read(source, &data.needs_of_fit(), &mut |kept| {
            let outcomes = data.numbers(&kept, name, node)?;
            let precisions = products(&kept, data.precisions);
            let counts = products(&kept, data.counted_weights());
            observations.extend(kept.positions.iter().enumerate().map(|(i, &row)| Observation {
                row,
                outcome: outcomes[i],
                precision: precisions[i],
                count: counts[i],
            }));
            Ok(())
        })?;
        pass.check_some_kept(observations.len())?;
        Ok(observations)
    }
}

/// Each row's product of some inputs.
fn products(kept: &Kept, inputs: impl IntoIterator<Item = usize>) -> Vec<f64> {
    let mut products = vec![1.0; kept.rows()];
    for input in inputs {
        for (product, factor) in products.iter_mut().zip(&*as_numbers(&kept.columns[input])) {
            *product *= factor;
        }
    }
    products
}
