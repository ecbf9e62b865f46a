//! Rows whose outcomes are yet to come, and which of them read which.

use ndarray::{Array1, Array2};

use super::arithmetic::{NamedNode, Node, as_numbers};
use super::feedback::{FedColumn, Feedback};
use super::function::Function;
use super::kept::Kept;
use super::places::Places;
use super::whole_columns::read_columns;
use super::{Design, Wanted};
use crate::data::{Column, Kind, Source, Timeline};
use crate::error::{Error, Result};

/// A row here is a place among those that are to come.
pub(crate) struct Coming {
    /// It is [fed](Design::fed_by).
    design: Design,
    feedback: Feedback,
    /// Where an input waits for an earlier row, its last known value stands in.
    kept: Kept,
    /// For each feed, the row that each row takes it from.
    links: Vec<Vec<Option<usize>>>,
    /// The outcome's column, from an outcome that is put in its place.
    column_of_outcome: Option<Node>,
    /// Each unit's rows, in the order of time.
    pub units: Vec<Vec<usize>>,
}

/// A row's values on each of many paths.
#[derive(Clone, Default)]
pub(crate) struct PathValues {
    pub outcomes: Vec<f64>,
    /// Those of the outcome's column, if it is needed.
    pub column: Vec<f64>,
}

/// One row on each of many paths.
pub(crate) struct RowOnPaths(Kept);

impl Coming {
    /// `rows` rise, and say where in the timeline each of the source's rows is. The source has any lags
    /// as columns of their own.
    pub fn new(
        design: &Design,
        feedback: &Feedback,
        source: &dyn Source,
        timeline: &Timeline,
        rows: &[usize],
    ) -> Result<Self> {
        // A column that the source lacks is missing throughout, and only some are needed.
        let inputs = read_columns(source, &design.0.plan.inputs, 0)?;
        let mut kept = Kept::of_batch(inputs, rows.to_vec());
        for earlier in feedback.feeds.iter().filter_map(|feed| feed.outcome.as_ref()) {
            let context = kept.context(&design.0.learned.scales, None);
            let known = earlier.evaluate(context).values.into_owned();
            kept.columns.push(Column::Numbers(known));
        }
        let links_at = |distance: i64| {
            let link = |&row: &usize| rows.binary_search(&timeline.earlier(row, distance)?).ok();
            rows.iter().map(link).collect()
        };
        let mut coming = Self {
            design: design.fed_by(feedback),
            feedback: feedback.clone(),
            links: feedback.distances().into_iter().map(links_at).collect(),
            column_of_outcome: None,
            units: timeline.units_among(rows),
            kept,
        };
        coming.fill_with_stand_ins()?;
        coming
            .check_known(coming.design.0.plan.term_nodes().cloned().chain(coming.group_nodes()))?;
        Ok(coming)
    }

    fn fill_with_stand_ins(&mut self) -> Result<()> {
        for (feed, links) in self.feedback.feeds.iter().zip(&self.links) {
            if links.iter().all(Option::is_none) {
                continue;
            }
            let input = &self.design.0.plan.inputs[feed.input];
            if input.kind == Kind::Labels {
                let reason = "it is a factor or a group here, and a forecast of it is a number that \
                              is none of its levels; take it as a number, or forecast one period";
                return Err(Error::data(&input.name, reason));
            }
            let mut values = as_numbers(&self.kept.columns[feed.input]).into_owned();
            for &row in self.units.iter().flatten() {
                values[row] = values[links[row].unwrap_or(row)];
            }
            self.kept.columns[feed.input] = Column::Numbers(values);
        }
        Ok(())
    }

    fn group_nodes(&self) -> impl Iterator<Item = Node> {
        self.design.other_parts().iter().flat_map(|part| &part.keys).map(|&key| Node::Input(key))
    }

    fn check_known(&self, nodes: impl Iterator<Item = Node>) -> Result<()> {
        let plan = &self.design.0.plan;
        let context = self.kept.context(&self.design.0.learned.scales, None);
        let absent = nodes.flat_map(|node| node.missing_rows(context));
        let feed_of = |input: usize| self.feedback.feeds.iter().position(|own| own.input == input);
        // A stand-in is missing only because the value that it copies is.
        let is_own = |&(row, input): &(usize, usize)| {
            feed_of(input).is_none_or(|k| self.links[k][row].is_none())
        };
        let Some((row, input)) = absent.filter(is_own).min() else { return Ok(()) };
        let name = &plan.inputs[input].name;
        Err(if feed_of(input).is_some() {
            let reason = "the table has no row to forecast for that period, and no outcome there; \
                          give every period after the last outcome a row, and fill in any earlier \
                          outcome that the lags reach";
            self.kept.error(row, name, reason)
        } else {
            let reason = "it is not known for this coming period; fill in a value for it, remove \
                          the row, or fit the model with a lag of it that is as long as the horizon";
            self.kept.error(row, name, reason)
        })
    }

    /// Makes ready to run paths. `wants_column` if every row's column is asked for.
    pub fn with_paths(mut self, wants_column: bool) -> Result<Self> {
        let mut feeds = self.feedback.feeds.iter().zip(&self.links);
        let is_read =
            feeds.any(|(feed, links)| feed.outcome.is_none() && links.iter().any(Option::is_some));
        if !wants_column && !is_read {
            return Ok(self);
        }
        let NamedNode { name, node } = &self.design.0.plan.outcomes[0];
        let newest = self.feedback.newest;
        let solution = node.solved_for(newest, Node::Input(newest), &self.design.0.learned.scales);
        let solution = solution.ok_or_else(|| {
            let column = &self.design.0.plan.inputs[newest].name;
            let reason = format!(
                "its value does not say what {column} is; forecast it as it is written, from a model \
                 whose lags are of that, as in lag({name})"
            );
            Error::data(format!("the outcome {name}"), reason)
        })?;
        self.kept.columns[newest] = Column::Numbers(vec![0.0; self.rows()]);
        self.check_known(std::iter::once(solution.clone()))?;
        Ok(Self { column_of_outcome: Some(solution), ..self })
    }

    pub fn rows(&self) -> usize {
        self.kept.rows()
    }

    /// Where each row is in the timeline.
    pub fn positions(&self) -> &[usize] {
        &self.kept.positions
    }

    /// Whether a row waits for an earlier one.
    pub fn is_fed(&self, row: usize) -> bool {
        self.links.iter().any(|links| links[row].is_some())
    }

    pub fn fed_columns(&self) -> Vec<FedColumn> {
        self.design.fed_columns(&self.feedback)
    }

    /// Whether the outcome is a logarithm of its column, or of its growth.
    pub fn is_logarithm(&self) -> bool {
        let is_exponential = |node: &Node| matches!(node, Node::Apply(Function::Exp, _));
        self.column_of_outcome.as_ref().is_some_and(|solution| solution.any(is_exponential))
    }

    /// The matrices and the offsets of all the rows, with their stand-ins.
    pub fn inputs(&self) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        self.design.0.write(&self.kept, Wanted::All, &mut Vec::new())
    }

    pub fn groups(&self) -> Vec<Column> {
        self.design.0.groups(&self.kept)
    }

    pub fn places(&self) -> Result<Places> {
        self.design.places_in(&self.kept)
    }

    /// `earlier` gives the values of any row of its unit that comes before it.
    pub fn on_paths<'a>(
        &self,
        row: usize,
        paths: usize,
        earlier: impl Fn(usize) -> &'a PathValues,
    ) -> RowOnPaths {
        let mut kept = self.kept.selected(&vec![row; paths]);
        for (feed, links) in self.feedback.feeds.iter().zip(&self.links) {
            let Some(PathValues { outcomes, column }) = links[row].map(&earlier) else { continue };
            let values = if feed.outcome.is_some() { outcomes } else { column };
            kept.columns[feed.input] = Column::Numbers(values.clone());
        }
        RowOnPaths(kept)
    }

    /// The matrices and the offsets, with a row for each path.
    pub fn inputs_on(
        &self,
        RowOnPaths(kept): &RowOnPaths,
    ) -> Result<(Vec<Array2<f64>>, Array1<f64>)> {
        self.design.0.write(kept, Wanted::All, &mut Vec::new()).map_err(off_the_paths)
    }

    /// A row's values, once its outcomes have been drawn.
    pub fn values_on(
        &self,
        RowOnPaths(mut kept): RowOnPaths,
        outcomes: Vec<f64>,
    ) -> Result<PathValues> {
        let Some(solution) = &self.column_of_outcome else {
            return Ok(PathValues { outcomes, column: Vec::new() });
        };
        let newest = self.feedback.newest;
        kept.columns[newest] = Column::Numbers(outcomes.clone());
        let name = &self.design.0.plan.inputs[newest].name;
        let column = self.design.0.numbers(&kept, name, solution).map_err(off_the_paths)?;
        Ok(PathValues { outcomes, column: column.to_vec() })
    }
}

/// A term's own error says what it could not take, and then gives a cure that is for a table's rows.
fn off_the_paths(error: Error) -> Error {
    let Error::Data { place, reason } = error else { return error };
    let (cause, _) = reason.split_once(';').unwrap_or((&reason, ""));
    let reason = format!(
        "on some paths of the forecast {cause}. Fit the outcome on a scale that keeps it in range, \
         such as its logarithm, or forecast fewer periods"
    );
    Error::data(place, reason)
}
