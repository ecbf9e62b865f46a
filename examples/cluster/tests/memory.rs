//! The memory that the aggregate reports, by which the engine decides when to spill.

use std::alloc::System;
use std::sync::Arc;

use bayeslm::datafusion::register;
use cap::Cap;
use datafusion::arrow::array::{ArrayRef, Float64Array, RecordBatch};
use datafusion::execution::FunctionRegistry;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_expr::expressions::col;
use datafusion::prelude::SessionContext;

#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

const COLUMNS: usize = 30;
const GROUPS: usize = 200;

fn batch(rows: usize) -> RecordBatch {
    let column = |j: usize| {
        let values = (0..rows).map(|i| ((i * (j + 1)) as f64).sin());
        (format!("c{j}"), Arc::new(Float64Array::from_iter_values(values)) as ArrayRef)
    };
    RecordBatch::try_from_iter((0..COLUMNS).map(column)).unwrap()
}

#[test]
fn the_size_is_what_was_allocated() {
    let mut context = SessionContext::new();
    register(&mut context).unwrap();
    // Small groups take their rows one at a time, and large ones as a batch.
    for rows_in_a_group in [3, 40] {
        let rows = batch(GROUPS * rows_in_a_group);
        let groups: Vec<usize> = (0..rows.num_rows()).map(|i| i % GROUPS).collect();
        let arguments = (0..COLUMNS).map(|j| col(&format!("c{j}"), &rows.schema()).unwrap());
        let call = AggregateExprBuilder::new(context.udaf("bayeslm").unwrap(), arguments.collect());
        let aggregate = call.schema(rows.schema()).alias("summary").build().unwrap();
        let mut accumulator = aggregate.create_groups_accumulator().unwrap();
        accumulator.update_batch(rows.columns(), &groups, None, GROUPS).unwrap();

        let reported = accumulator.size() as f64;
        let with_it = ALLOCATOR.allocated();
        drop(accumulator);
        let freed = (with_it - ALLOCATOR.allocated()) as f64;
        assert!((0.97..1.1).contains(&(reported / freed)), "{reported} of {freed}");
    }
}
