//! How an aggregate's arguments become rows. Plain columns are a design too.

use arrow_array::{ArrayRef, RecordBatch};
use datafusion_common::ScalarValue;
use serde::{Deserialize, Serialize};

use crate::data::names::Names;
use crate::data::{Batch, Numbering, Request, Source};
use crate::error::{Error, Result};
use crate::formula::{
    Bindings, Coding, Design, Extras, Formula, Learned, Omitted, Wanted, Written,
};
use crate::statistics::{Statistics, Weights};

/// What the last argument is called, if it is a weight.
const WEIGHT: &str = "(the weight)";

/// What the last argument means; see [`Weights`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum WeightKind {
    Precision,
    Frequency,
}

#[derive(Debug)]
pub(super) struct RowRecipe {
    design: Design,
    weight_kind: Option<WeightKind>,
    /// The summary that each group starts from.
    pub empty: Statistics,
}

impl RowRecipe {
    pub fn of_design(design: &Design, weight_kind: Option<WeightKind>) -> Result<Self> {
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
            weight_kind,
        )
    }

    /// From the names of the outcome and the columns.
    pub fn of_columns(names: &[String], weight_kind: Option<WeightKind>) -> Result<Self> {
        // A formula would take a column that is given twice as one.
        Names::new(names)?;
        let quoted = |name: &String| format!("`{}`", name.replace('`', "'"));
        let terms: String = names[1..].iter().map(|name| format!(" + {}", quoted(name))).collect();
        let formula = Formula::new(&format!("{} ~ 1{terms}", quoted(&names[0])))?;
        let learned =
            Learned { codings: vec![Coding::Number; names.len() - 1], scales: Vec::new() };
        Self::new(&formula, Bindings::default(), learned, Omitted::default(), weight_kind)
    }

    fn new(
        formula: &Formula,
        bindings: Bindings,
        learned: Learned,
        omitted: Omitted,
        weight_kind: Option<WeightKind>,
    ) -> Result<Self> {
        let extras =
            Extras { precisions: weight_kind.map(|_| WEIGHT.to_owned()), ..Extras::default() };
        let design = Design::restore(formula, extras, bindings, learned)?.with_omitted(omitted);
        Ok(Self { empty: Statistics::of_columns(design.names())?, design, weight_kind })
    }

    /// A view's bytes are held once, however many rows the engine repeats it for.
    pub fn to_literal(&self) -> ScalarValue {
        let bytes = postcard::to_stdvec(&(&self.design, self.weight_kind));
        ScalarValue::BinaryView(Some(bytes.expect("every record has a known length")))
    }

    pub fn from_literal(literal: &ScalarValue) -> Option<Self> {
        let ScalarValue::BinaryView(Some(bytes)) = literal else { return None };
        let (design, weight_kind): (Design, _) = postcard::from_bytes(bytes).ok()?;
        design.check_one_matrix().ok()?;
        Some(Self { empty: Statistics::of_columns(design.names()).ok()?, design, weight_kind })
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
        let values = rows.precisions.as_ref()?.view();
        Some(match self.weight_kind? {
            WeightKind::Precision => Weights::Precision(values),
            WeightKind::Frequency => Weights::Frequency(values),
        })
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
        self.design.each_batch(&Unnumbered(batch), Wanted::First, visit)?;
        Ok(())
    }
}

/// One of the engine's batches, in which a row's number would only mislead.
struct Unnumbered(RecordBatch);

impl Source for Unnumbered {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.0.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.0.read(columns, &mut |batch| visit(Batch { numbering: Numbering::None, ..batch }))
    }

    fn can_change(&self) -> bool {
        false
    }
}
