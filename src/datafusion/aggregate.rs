//! The aggregate functions, as the planner sees them.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, FieldRef, Schema};
use datafusion_common::{Result, not_impl_err, plan_err};
use datafusion_expr::expr::{AggregateFunction, AggregateFunctionParams};
use datafusion_expr::expr_rewriter::unnormalize_col;
use datafusion_expr::function::{
    AccumulatorArgs, AggregateFunctionSimplification, StateFieldsArgs,
};
use datafusion_expr::utils::{AggregateOrderSensitivity, format_state_name};
use datafusion_expr::{
    Accumulator, AggregateUDFImpl, ColumnarValue, Expr, GroupsAccumulator, Signature, Volatility,
    lit,
};

use super::accumulator::{Input, Summaries};
use super::recipe::{RowRecipe, WeightKind};
use crate::data::names::Names;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Aggregate {
    kind: Function,
    signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Function {
    /// The outcome, the columns, and then any weight.
    Columns(Option<WeightKind>),
    /// Its first argument is a recipe for the others.
    Planned,
    Merge,
}

impl Aggregate {
    fn new(kind: Function) -> Self {
        Self { kind, signature: Signature::variadic_any(Volatility::Immutable) }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let columns =
            [None, Some(WeightKind::Precision), Some(WeightKind::Frequency)].map(Function::Columns);
        columns.into_iter().chain([Function::Planned, Function::Merge]).map(Self::new)
    }

    pub fn planned(recipe: &RowRecipe, mut arguments: Vec<Expr>) -> AggregateFunction {
        arguments.insert(0, lit(recipe.to_literal()));
        let function = Arc::new(Self::new(Function::Planned).into());
        AggregateFunction::new_udf(function, arguments, false, None, Vec::new(), None)
    }

    fn summaries(&self, arguments: &AccumulatorArgs<'_>) -> Result<Summaries> {
        if arguments.is_distinct {
            return not_impl_err!(
                "{} does not take DISTINCT; select the distinct rows first",
                self.name()
            );
        }
        Ok(Summaries::new(match self.kind {
            Function::Merge => Input::Summaries,
            // A window function, or a plan that was not optimised.
            Function::Columns(weight_kind) => {
                let fields = &arguments.expr_fields
                    [..arguments.exprs.len() - usize::from(weight_kind.is_some())];
                let names: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
                Input::Rows(Arc::new(RowRecipe::of_columns(&names, weight_kind)?))
            }
            Function::Planned => {
                let no_rows = RecordBatch::new_empty(Arc::new(Schema::empty()));
                let recipe = match arguments.exprs[0].evaluate(&no_rows) {
                    Ok(ColumnarValue::Scalar(literal)) => RowRecipe::from_literal(&literal),
                    _ => None,
                };
                match recipe.filter(|recipe| recipe.inputs().len() + 1 == arguments.exprs.len()) {
                    Some(recipe) => Input::RecipeAndRows(Arc::new(recipe)),
                    None => {
                        return plan_err!(
                            "{} takes a design from bayeslm::datafusion::summarize, of this version",
                            self.name()
                        );
                    }
                }
            }
        }))
    }
}

/// The arguments as they were written, with their tables only where those tell them apart.
fn names_of(arguments: &[Expr]) -> Vec<String> {
    let written = |argument: &Expr| argument.human_display().to_string();
    let short: Vec<String> =
        arguments.iter().map(|argument| written(&unnormalize_col(argument.clone()))).collect();
    if Names::new(&short).is_ok() { short } else { arguments.iter().map(written).collect() }
}

impl AggregateUDFImpl for Aggregate {
    fn name(&self) -> &str {
        match self.kind {
            Function::Columns(None) => "bayeslm",
            Function::Columns(Some(WeightKind::Precision)) => "bayeslm_precision_weighted",
            Function::Columns(Some(WeightKind::Frequency)) => "bayeslm_frequency_weighted",
            Function::Planned => "bayeslm_design",
            Function::Merge => "bayeslm_merge",
        }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        let name = self.name();
        match (self.kind, types.iter().position(DataType::is_string)) {
            (Function::Merge, _) if !matches!(types, [only] if super::is_binary(only)) => {
                plan_err!("{name} takes one column of fits")
            }
            (Function::Columns(Some(_)), _) if types.len() < 2 => {
                plan_err!("{name} takes the outcome, any columns, and then the weight")
            }
            (Function::Columns(_), Some(k)) => plan_err!(
                "argument {} of {name} is text; write an indicator such as region = 'east', or run \
                 a formula's design",
                k + 1
            ),
            _ => Ok(DataType::LargeBinary),
        }
    }

    /// Puts the names into the plan, before the optimiser renames what the arguments have in common.
    fn simplify(&self) -> Option<AggregateFunctionSimplification> {
        let Function::Columns(weight_kind) = self.kind else { return None };
        Some(Box::new(move |AggregateFunction { params, .. }, _| {
            let names =
                names_of(&params.args[..params.args.len() - usize::from(weight_kind.is_some())]);
            let planned = Self::planned(&RowRecipe::of_columns(&names, weight_kind)?, params.args);
            let params = AggregateFunctionParams { args: planned.params.args, ..params };
            Ok(Expr::AggregateFunction(AggregateFunction { func: planned.func, params }))
        }))
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        let name = format_state_name(arguments.name, "statistics");
        Ok(vec![Arc::new(Field::new(name, DataType::LargeBinary, true))])
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(self.summaries(&arguments)?))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        arguments: AccumulatorArgs<'_>,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.summaries(&arguments)?))
    }
}
