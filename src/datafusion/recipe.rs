//! How an aggregate's arguments become rows. Plain columns are a design too.

use arrow_array::{ArrayRef, RecordBatch};
use datafusion_common::ScalarValue;

use crate::data::names::Names;
use crate::error::{Error, Result};
use crate::formula::{Bindings, Coding, Design, Extras, Formula, Learned, Omitted, Written};
use crate::statistics::{Statistics, Weights};

/// What the last argument is called, if it is a weight.
const WEIGHT: &str = "(the weight)";

#[derive(Debug)]
pub(super) struct Recipe {
    design: Design,
    are_counts: bool,
    /// The summary that each group starts from.
    pub empty: Statistics,
}

impl Recipe {
    /// `are_counts` is `None` without weights.
    pub fn of_design(design: &Design, are_counts: Option<bool>) -> Result<Self> {
        let (extras, bindings, learned) = design.parts();
        design.check_one_matrix()?;
        if *extras != Extras::default() {
            let reason = "this design is that of a fit with weights or other errors; take one from \
                          Formula::learn";
            return Err(Error::Incompatible { reason });
        }
        Self::new(
            design.formula(),
            bindings.clone(),
            learned.clone(),
            design.omitted().clone(),
            are_counts,
        )
    }

    /// From the names of the outcome and the columns.
    pub fn of_columns(names: &[String], are_counts: Option<bool>) -> Result<Self> {
        // A formula would take a column that is given twice as one.
        Names::new(names)?;
        let quoted = |name: &String| format!("`{}`", name.replace('`', "'"));
        let terms: String = names[1..].iter().map(|name| format!(" + {}", quoted(name))).collect();
        let formula = Formula::new(&format!("{} ~ 1{terms}", quoted(&names[0])))?;
        let learned =
            Learned { codings: vec![Coding::Number; names.len() - 1], scales: Vec::new() };
        Self::new(&formula, Bindings::default(), learned, Omitted::default(), are_counts)
    }

    fn new(
        formula: &Formula,
        bindings: Bindings,
        learned: Learned,
        omitted: Omitted,
        are_counts: Option<bool>,
    ) -> Result<Self> {
        let extras =
            Extras { precisions: are_counts.map(|_| WEIGHT.to_owned()), ..Extras::default() };
        let design = Design::restore(formula, extras, bindings, learned)?.with_omitted(omitted);
        Ok(Self {
            empty: Statistics::of_columns(design.names())?,
            design,
            are_counts: are_counts == Some(true),
        })
    }

    /// A view's bytes are held once, however many rows the engine repeats it for.
    pub fn to_literal(&self) -> ScalarValue {
        let bytes = postcard::to_stdvec(&(&self.design, self.are_counts));
        ScalarValue::BinaryView(Some(bytes.expect("every record has a known length")))
    }

    pub fn from_literal(literal: &ScalarValue) -> Option<Self> {
        let ScalarValue::BinaryView(Some(bytes)) = literal else { return None };
        let (design, are_counts): (Design, bool) = postcard::from_bytes(bytes).ok()?;
        design.check_one_matrix().ok()?;
        Some(Self { empty: Statistics::of_columns(design.names()).ok()?, design, are_counts })
    }

    /// The name of each argument.
    pub fn inputs(&self) -> Vec<&str> {
        let mut seen = foldhash::HashSet::default();
        self.design
            .requests()
            .iter()
            .map(|input| &*input.name)
            .filter(|name| seen.insert(*name))
            .collect()
    }

    pub fn weights<'a>(&self, rows: &'a Written) -> Option<Weights<'a, f64>> {
        let kind = if self.are_counts { Weights::Frequency } else { Weights::Precision };
        rows.precisions.as_ref().map(|values| kind(values.view()))
    }

    /// Hands `visit` the whole rows among these arguments.
    pub fn each_batch(
        &self,
        arguments: &[ArrayRef],
        visit: &mut dyn FnMut(Written) -> Result<()>,
    ) -> Result<()> {
        let batch =
            RecordBatch::try_from_iter(self.inputs().into_iter().zip(arguments.iter().cloned()))
                .map_err(|error| Error::data("the arguments", error))?;
        self.design.each_batch(&batch, visit).map(drop).map_err(|error| match error {
            // A row's number in one of the engine's batches would only mislead.
            Error::Data { place, reason } if place.starts_with("row ") => {
                Error::data(place.split_once(", ").map_or(&*place, |parts| parts.1), reason)
            }
            other => other,
        })
    }
}
