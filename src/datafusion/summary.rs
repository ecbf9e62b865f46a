//! The scalar function from a summary of rows to coefficients and intervals.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ListArray, StructArray};
use arrow_schema::{DataType, Field};
use datafusion_common::arrow::buffer::OffsetBuffer;
use datafusion_common::{Result, plan_err};
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDFImpl, Signature, Volatility};

use super::statistics_in;
use crate::answers::report::tidy::{lines, with_summaries};
use crate::data::Table;
use crate::error::check;
use crate::inference::estimate::Summary;
use crate::likelihood::Likelihood;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::Statistics;

const DEFAULT_MASS: f64 = 0.95;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct SummaryFunction(Signature);

impl SummaryFunction {
    pub fn new() -> Self {
        Self(Signature::user_defined(Volatility::Immutable))
    }
}

fn summarize(statistics: &Statistics, mass: f64) -> crate::error::Result<Summary> {
    let prior = Prior::<f64>::flat(statistics.columns())?;
    Posterior::from_statistics(prior, Likelihood::unknown_variance(), statistics)?.summary(mass)
}

/// One list for each fit, which is null where that is.
fn lists(fits: &[Option<Statistics>], masses: &[f64]) -> Result<ListArray> {
    let present =
        fits.iter().zip(masses).filter_map(|(fit, &mass)| Some(summarize(fit.as_ref()?, mass)));
    let summaries: Vec<_> = present.collect();
    let lines = lines(&summaries);
    let entries = StructArray::from(with_summaries(Table::new(), &summaries, &lines)?.to_arrow()?);
    let mut lengths = lines.chunk_by(|a, b| a.owner == b.owner).map(<[_]>::len);
    let length = |fit: &Option<Statistics>| fit.as_ref().and_then(|_| lengths.next()).unwrap_or(0);
    Ok(ListArray::try_new(
        Arc::new(Field::new_list_field(entries.data_type().clone(), true)),
        OffsetBuffer::from_lengths(fits.iter().map(length)),
        Arc::new(entries),
        Some(fits.iter().map(Option::is_some).collect()),
    )?)
}

impl ScalarUDFImpl for SummaryFunction {
    fn name(&self) -> &str {
        "bayeslm_summary"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        match types {
            [fit] if super::is_binary(fit) => Ok(vec![fit.clone()]),
            [fit, mass] if super::is_binary(fit) && mass.is_numeric() => {
                Ok(vec![fit.clone(), DataType::Float64])
            }
            _ => plan_err!(
                "bayeslm_summary takes a fit from bayeslm(…), and perhaps an interval's mass"
            ),
        }
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(lists(&[], &[])?.data_type().clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arguments: Vec<_> =
            call.args.iter().map(|each| each.to_array(call.number_rows)).collect::<Result<_>>()?;
        let masses = match arguments.get(1) {
            Some(masses) => {
                let checked =
                    |mass: Option<f64>| check::PROBABILITY.scalar("mass", mass.unwrap_or(f64::NAN));
                masses
                    .as_primitive::<Float64Type>()
                    .iter()
                    .map(checked)
                    .collect::<Result<_, _>>()?
            }
            None => vec![DEFAULT_MASS; call.number_rows],
        };
        Ok(ColumnarValue::Array(Arc::new(lists(&statistics_in(&arguments[0])?, &masses)?)))
    }
}
