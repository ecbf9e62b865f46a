//! How a formula's terms read its own earlier outcomes.
//!
//! In `diff(y) ~ lag(diff(y)) + lag(y)` the first term is an earlier outcome as the formula writes it,
//! and a forecast hands it on as it is. The second is an earlier value of the outcome's column, which
//! a forecast finds by [undoing](super::inverse) the `diff`.

use std::sync::Arc;

use super::Design;
use super::arithmetic::Node;
use super::design_data::DesignData;
use super::lags::lagged_name;
use super::learn::Coding;
use super::plan::Plan;
use crate::data::{Header, Kind, Request, Source};
use crate::error::{Error, Result};

/// An input that is taken from an earlier row.
#[derive(Clone, Debug)]
pub(super) struct Feed {
    pub input: usize,
    /// In periods.
    pub distance: i64,
    /// If it is that row's outcome, and not its column: how the table gives it.
    pub outcome: Option<Node>,
}

#[derive(Clone, Debug)]
pub(crate) struct Feedback {
    /// The input that is the newest value of the outcome's column.
    pub(super) newest: usize,
    /// How many periods after its own row that is.
    pub lead: i64,
    /// The earlier outcomes are inputs after those of the plan.
    pub(super) feeds: Vec<Feed>,
    /// Whether the column has to be found from each outcome.
    pub(super) needs_column: bool,
}

/// A column of an autoregression: the outcome so many periods earlier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OwnLag {
    pub column: usize,
    pub distance: i64,
}

/// Each of a plan's inputs as a column, under the source's own name for it, and a lag.
struct Places(Vec<(String, i64)>);

impl Places {
    fn new(plan: &Plan, source: &dyn Source) -> Result<Self> {
        let place = |input: usize| match plan.lags.of_input(input) {
            Some(lagged) => (plan.lags.columns[lagged.column].name.clone(), lagged.lag),
            None => (plan.inputs[input].name.clone(), 0),
        };
        let (written, lags): (Vec<String>, Vec<i64>) = (0..plan.inputs.len()).map(place).unzip();
        let names = source.names(&written)?;
        let header = Header::new(&names);
        let spelled = |name: String| header.find(&name).map_or(name, |k| names[k].clone());
        Ok(Self(written.into_iter().map(spelled).zip(lags).collect()))
    }

    fn lag(&self, input: usize) -> i64 {
        self.0[input].1
    }

    /// How many periods before one input another is, if they are of one column.
    fn distance(&self, input: usize, other: usize) -> Option<i64> {
        (self.0[input].0 == self.0[other].0).then(|| self.lag(other) - self.lag(input))
    }

    /// A node so many periods earlier, if the plan has the inputs for that.
    fn earlier(&self, node: &Node, distance: i64) -> Option<Node> {
        let moved = |input| (0..self.0.len()).find(|&k| self.distance(input, k) == Some(distance));
        let mut has_all = true;
        node.each_input(|input| has_all &= moved(input).is_some());
        let earlier = node.rewritten(&|node| match node {
            Node::Input(input) => moved(*input).map(Node::Input),
            Node::Is(input, text) => moved(*input).map(|input| Node::Is(input, text.clone())),
            _ => None,
        });
        has_all.then_some(earlier)
    }
}

/// Those that the terms and the groups read.
fn inputs_of_terms(plan: &Plan) -> Vec<usize> {
    let mut inputs: Vec<usize> = plan.parts.iter().flat_map(|part| part.keys.clone()).collect();
    for node in plan.term_nodes() {
        node.each_input(|input| inputs.push(input));
    }
    inputs
}

/// Of several columns in an outcome, it is one that the terms read only in the past, and if possible
/// one that they do read there.
fn newest_input(plan: &Plan, places: &Places) -> Result<usize> {
    let of_terms = inputs_of_terms(plan);
    let distances = |own: usize| of_terms.iter().filter_map(move |&k| places.distance(own, k));
    let mut own = Vec::new();
    plan.outcomes[0].node.each_input(|input| own.push(input));
    let least_lag = own.iter().map(|&input| places.lag(input)).min();
    own.retain(|&input| Some(places.lag(input)) == least_lag);
    own.retain(|&input| distances(input).all(|distance| distance > 0));
    let is_unread = |&input: &usize| distances(input).next().is_none();
    own.into_iter().min_by_key(is_unread).ok_or_else(|| {
        let reason = "a term reads its column at the same time or later, which no forecast could \
                      know; take only earlier values of it, with lag()";
        Error::data(format!("the outcome {}", plan.outcomes[0].name), reason)
    })
}

impl Feedback {
    /// `wants_column` if the outcome's column is to be forecast, and not the outcome.
    pub(super) fn new(plan: &Plan, source: &dyn Source, wants_column: bool) -> Result<Self> {
        let places = Places::new(plan, source)?;
        let newest = newest_input(plan, &places)?;
        let outcome = &plan.outcomes[0].node;
        let earlier_value = |input: usize| {
            let distance = places.distance(newest, input).filter(|&distance| distance > 0)?;
            Some(Feed { input, distance, outcome: None })
        };
        let earlier_values: Vec<Feed> = (0..plan.inputs.len()).filter_map(earlier_value).collect();

        let mut feeds: Vec<Feed> = Vec::new();
        for &Feed { distance, .. } in earlier_values.iter().filter(|_| !outcome.is_condition()) {
            let Some(earlier) = places.earlier(outcome, distance) else { continue };
            let is_read = plan.term_nodes().any(|node| node.any(|part| *part == earlier));
            if is_read && feeds.iter().all(|feed| feed.distance != distance) {
                let input = plan.inputs.len() + feeds.len();
                feeds.push(Feed { input, distance, outcome: Some(earlier) });
            }
        }
        let lead = -places.lag(newest);
        let mut feedback = Self { newest, lead, feeds, needs_column: wants_column };

        let mut read = inputs_of_terms(&feedback.rewritten(plan));
        feedback.needs_column |= earlier_values.iter().any(|feed| read.contains(&feed.input));
        if feedback.needs_column {
            outcome.each_input(|input| read.push(input));
        }
        feedback.feeds.extend(earlier_values.into_iter().filter(|feed| read.contains(&feed.input)));
        Ok(feedback)
    }

    /// The plan with each earlier outcome as an input of its own.
    pub(super) fn rewritten(&self, plan: &Plan) -> Plan {
        let mut plan = plan.clone();
        for feed in self.feeds.iter().filter(|feed| feed.outcome.is_some()) {
            let name = lagged_name(&plan.outcomes[0].name, feed.distance);
            plan.inputs.push(Request::new(name, Kind::Numbers));
        }
        let as_input = |node: &Node| {
            let feed = self.feeds.iter().find(|feed| feed.outcome.as_ref() == Some(node))?;
            Some(Node::Input(feed.input))
        };
        for variable in &mut plan.variables {
            variable.node = variable.node.rewritten(&as_input);
        }
        for offset in &mut plan.offsets {
            offset.node = offset.node.rewritten(&as_input);
        }
        plan
    }

    /// How many periods back each row is that another one reads.
    pub fn distances(&self) -> Vec<i64> {
        self.feeds.iter().map(|feed| feed.distance).collect()
    }

    pub(super) fn inputs(&self) -> Vec<usize> {
        self.feeds.iter().map(|feed| feed.input).collect()
    }
}

/// A column of one of a design's matrices that changes with the earlier outcomes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FedColumn {
    pub block: usize,
    pub column: usize,
}

impl Design {
    /// The same columns, from the earlier outcomes as inputs.
    pub(super) fn fed_by(&self, feedback: &Feedback) -> Self {
        let plan = feedback.rewritten(&self.0.plan);
        Self(Arc::new(DesignData { plan, ..(*self.0).clone() }))
    }

    /// For a design that is [fed](Self::fed_by).
    pub(super) fn fed_columns(&self, feedback: &Feedback) -> Vec<FedColumn> {
        let inputs = feedback.inputs();
        let is_fed = |variable: usize| self.0.plan.variables[variable].node.reads_any(&inputs);
        let kept = self.kept_columns();
        let mut fed = Vec::new();
        for (block, columns) in self.0.blocks.iter().enumerate() {
            let terms = columns.terms.iter().zip(columns.ranges());
            let own = terms.filter(|(term, _)| term.iter().any(|coded| is_fed(coded.variable)));
            let place =
                |column| if block == 0 { kept.binary_search(&column).ok() } else { Some(column) };
            let places = own.flat_map(|(_, range)| range).filter_map(place);
            fed.extend(places.map(|column| FedColumn { block, column }));
        }
        fed
    }

    /// For a design of one matrix with all its columns: `None` unless it reads its earlier outcomes
    /// only as columns of their own.
    pub(crate) fn own_lags(&self, feedback: &Feedback) -> Option<Vec<OwnLag>> {
        let fed = self.fed_by(feedback);
        let DesignData { plan, learned, blocks, .. } = &*fed.0;
        let inputs = feedback.inputs();
        if feedback.needs_column || plan.offsets.iter().any(|own| own.node.reads_any(&inputs)) {
            return None;
        }
        let ranges = blocks[0].ranges();
        let own_lag = |FedColumn { column, .. }| {
            let term = ranges.iter().position(|range| range.contains(&column))?;
            let [only] = blocks[0].terms[term][..] else { return None };
            let node = &plan.variables[only.variable].node;
            let feed = feedback.feeds.iter().find(|feed| *node == Node::Input(feed.input))?;
            let is_number = matches!(learned.codings[only.variable], Coding::Number);
            is_number.then_some(OwnLag { column, distance: feed.distance })
        };
        fed.fed_columns(feedback).into_iter().map(own_lag).collect()
    }
}
