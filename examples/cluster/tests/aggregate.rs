//! The aggregate on DataFusion in one process, against `Regression` on the same rows.

use std::sync::Arc;

use bayeslm::datafusion::{RowWeights, register, summarize};
use bayeslm::formula::Formula;
use bayeslm::report::tidy;
use bayeslm::{Errors, Regression, Statistics};
use bayeslm_cluster::{digits, sales, summaries};
use datafusion::arrow::array::{AsArray, RecordBatch};
use datafusion::datasource::MemTable;
use datafusion::error::Result;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext, col, lit};

/// Three partitions of two batches each.
fn context_with(config: SessionConfig) -> SessionContext {
    let mut context = SessionContext::new_with_config(config.with_target_partitions(3));
    register(&mut context).unwrap();
    let partitions = (0..3).map(|k| vec![sales(k, 900), sales(k + 3, 50)]).collect();
    let table = MemTable::try_new(sales(0, 0).schema(), partitions).unwrap();
    context.register_table("sales", Arc::new(table)).unwrap();
    context
}

fn context() -> SessionContext {
    context_with(SessionConfig::new())
}

async fn rows(context: &SessionContext, query: &str) -> Result<Vec<RecordBatch>> {
    context.sql(query).await?.collect().await
}

async fn fits(context: &SessionContext, query: &str) -> Vec<(String, Option<Statistics>)> {
    summaries(&rows(context, query).await.unwrap()).unwrap()
}

fn regression(formula: &str) -> Regression {
    Regression::new(formula).unwrap()
}

/// Each group's summary must give the fit of that group's rows, which have a column `key`.
#[track_caller]
fn agree(found: Vec<(String, Option<Statistics>)>, model: &Regression, rows: &Vec<RecordBatch>) {
    let mut expected = model.fit_by(rows, "key").unwrap();
    expected.sort_by(|a, b| a.0.cmp(&b.0));
    assert_eq!(found.len(), expected.len());
    for ((key, summary), (name, fit)) in found.into_iter().zip(expected) {
        assert_eq!(key, name);
        let digits = digits(&summary.unwrap(), &fit.unwrap()).unwrap();
        assert!(digits > 9.0, "{key} has {digits} digits");
    }
}

#[tokio::test]
async fn each_group_gets_the_fit_of_its_whole_rows() {
    let context = context();
    let all = rows(&context, "SELECT *, region AS key FROM sales").await.unwrap();
    let plain = regression("y ~ x1 + x2");
    for (call, model) in [
        ("bayeslm(y, x1, x2)", plain.clone()),
        ("bayeslm(y)", regression("y ~ 1")),
        (
            "bayeslm_precision_weighted(y, x1, x2, stores)",
            plain.clone().precision_weights("stores"),
        ),
        ("bayeslm_frequency_weighted(y, x1, x2, stores)", plain.frequency_weights("stores")),
        (
            "bayeslm_precision_weighted(y, stores, stores)",
            regression("y ~ stores").precision_weights("stores"),
        ),
    ] {
        let query = format!("SELECT region, {call} FROM sales GROUP BY region");
        agree(fits(&context, &query).await, &model, &all);
    }
}

#[tokio::test]
async fn every_way_to_run_it_agrees() {
    let model = regression("y ~ x1 + x2");
    let filter = "stores > 0 AND x2 < 1";
    let row_by_row = SessionConfig::new()
        .set_usize("datafusion.execution.skip_partial_aggregation_probe_rows_threshold", 1)
        .set_str("datafusion.execution.skip_partial_aggregation_probe_ratio_threshold", "0");
    let unoptimised = SessionConfig::new().set_usize("datafusion.optimizer.max_passes", 0);
    for config in
        [SessionConfig::new(), SessionConfig::new().with_batch_size(3), row_by_row, unoptimised]
    {
        let context = context_with(config);
        let kept = rows(&context, &format!("SELECT *, region AS key FROM sales WHERE {filter}"))
            .await
            .unwrap();
        let call = format!("bayeslm(y, x1, x2) FILTER (WHERE {filter})");
        let grouped = format!("SELECT region, {call} AS fit FROM sales GROUP BY region");
        agree(fits(&context, &grouped).await, &model, &kept);
        let one_group =
            rows(&context, &format!("SELECT *, 'all' AS key FROM sales WHERE {filter}"))
                .await
                .unwrap();
        for whole in [
            format!("SELECT 'all', {call} FROM sales"),
            format!("SELECT 'all', bayeslm_merge(fit) FROM ({grouped})"),
            format!("SELECT 'all', bayeslm(y, x1, x2) OVER () FROM sales WHERE {filter} LIMIT 1"),
        ] {
            agree(fits(&context, &whole).await, &model, &one_group);
        }
    }
}

#[tokio::test]
async fn a_window_may_grow_but_not_slide() {
    let values = "(VALUES (1, 1.0), (2, 3.0), (3, 8.0)) AS t(day, y)";
    let over =
        |frame: &str| format!("SELECT day, bayeslm(y) OVER (ORDER BY day {frame}) FROM {values}");
    let found = fits(&context(), &over("")).await.into_iter();
    let means: Vec<f64> =
        found.map(|each| each.1.unwrap().ols().unwrap().coefficients()[0]).collect();
    assert!(
        means.len() == 3 && means.iter().zip([1.0, 2.0, 4.0]).all(|(a, b)| (a - b).abs() < 1e-14)
    );
    let failure = rows(&context(), &over("ROWS 1 PRECEDING")).await.unwrap_err();
    assert!(failure.to_string().contains("sliding"), "{failure}");
}

#[tokio::test]
async fn many_groups_spill_to_disk_and_come_back_whole() {
    let limited = RuntimeEnvBuilder::new().with_memory_limit(3 << 20, 1.0).build_arc().unwrap();
    let config = SessionConfig::new().with_target_partitions(1).with_batch_size(256);
    let mut context = SessionContext::new_with_config_rt(config, limited);
    register(&mut context).unwrap();
    let query = "SELECT value % 10000, bayeslm(3 * value + 1, value) FROM range(30000) GROUP BY 1";
    let found = fits(&context, query).await;
    assert_eq!(found.len(), 10_000);
    for summary in found.into_iter().map(|each| each.1.unwrap()) {
        assert!(
            summary.rows() == 3.0 && (summary.ols().unwrap().coefficients()[1] - 3.0).abs() < 1e-12
        );
    }
}

#[tokio::test]
async fn groups_that_end_early_are_given_out_early() {
    let context = context_with(SessionConfig::new().with_batch_size(64));
    let sorted = "SELECT *, region AS key FROM sales ORDER BY region LIMIT 10000";
    let query = format!("SELECT region, bayeslm(y, x1, x2) FROM ({sorted}) GROUP BY region");
    agree(
        fits(&context, &query).await,
        &regression("y ~ x1 + x2"),
        &rows(&context, sorted).await.unwrap(),
    );
}

#[tokio::test]
async fn arguments_keep_their_names_and_may_be_of_any_numeric_type() {
    let context = context();
    let east = "region = 'east'";
    let query = format!("SELECT 1, bayeslm(y, ln(x1), ln(x1) * x2, {east}) FROM sales");
    let found = fits(&context, &query).await.remove(0).1.unwrap();
    assert_eq!(found.names().unwrap(), ["intercept", "ln(x1)", "ln(x1) * x2", "region = east"]);

    let typed = "SELECT 'all' AS key, CAST(y AS DECIMAL(12, 3)) AS y, CAST(stores AS INT) AS \"Stores\", \
                 CAST(x2 AS FLOAT) AS x2, CAST(CAST(x1 AS INT) AS DATE) AS day FROM sales";
    let query = format!("SELECT key, bayeslm(y, \"Stores\", x2, day) FROM ({typed}) GROUP BY key");
    agree(
        fits(&context, &query).await,
        &regression("y ~ Stores + x2 + day"),
        &rows(&context, typed).await.unwrap(),
    );
}

#[tokio::test]
async fn a_group_with_no_whole_row_is_null_and_one_with_too_few_says_so() {
    let values = "VALUES ('a', 1.0, NULL), ('a', 2.0, CAST('NaN' AS DOUBLE)), ('b', 1.0, 1.0)";
    let grouped =
        format!("SELECT g, bayeslm(y, x) AS fit FROM ({values}) AS t(g, y, x) GROUP BY g");
    let found = fits(&context(), &grouped).await;
    assert_eq!(
        found.iter().map(|each| each.1.as_ref().map(Statistics::rows)).collect::<Vec<_>>(),
        [None, Some(1.0)]
    );

    let query =
        format!("SELECT e.error FROM (SELECT unnest(bayeslm_summary(fit)) AS e FROM ({grouped}))");
    let errors = rows(&context(), &query).await.unwrap();
    let errors: Vec<_> =
        errors.iter().flat_map(|batch| batch.column(0).as_string::<i32>()).collect();
    assert!(matches!(errors[..], [Some(only)] if only.contains("collinear")), "{errors:?}");
}

#[tokio::test]
async fn stored_fits_give_coefficients_and_intervals_in_sql() {
    let context = context();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fits.parquet").display().to_string();
    let by_day =
        "SELECT region, stores, bayeslm(y, x1, x2) AS fit FROM sales GROUP BY region, stores";
    rows(&context, &format!("COPY ({by_day}) TO '{path}'")).await.unwrap();
    context.register_parquet("fits", path, ParquetReadOptions::default()).await.unwrap();
    let query = "SELECT e.low AS low, e.high AS high FROM (SELECT region, \
                 unnest(bayeslm_summary(bayeslm_merge(fit), 0.8)) AS e FROM fits GROUP BY region) \
                 ORDER BY region, e.kind, e.term";
    let found = rows(&context, query).await.unwrap();
    let found = bayeslm::data::Table::read(&found, &["low", "high"]).unwrap();

    let all = rows(&context, "SELECT * FROM sales").await.unwrap();
    let expected =
        tidy("region", &regression("y ~ x1 + x2").fit_by(&all, "region").unwrap(), 0.8).unwrap();
    assert_eq!((found.rows(), expected.rows()), (16, 16));
    for end in ["low", "high"] {
        let mut pairs = found.numbers(end).unwrap().iter().zip(expected.numbers(end).unwrap());
        assert!(pairs.all(|(found, expected)| (found / expected - 1.0).abs() < 1e-10));
    }
}

#[tokio::test]
async fn a_design_runs_over_a_data_frame() {
    let context = context();
    let all = rows(&context, "SELECT *, 'all' AS key FROM sales").await.unwrap();
    let formula = "log(Y) ~ region * poly(x2, 2) + factor(stores) + offset(x1 / 1e4)";
    let frame = context.table("sales").await.unwrap();
    // Frequency weights count in what `poly` learns, as repeated rows do.
    let repeated = rows(&context, "SELECT sales.* FROM sales JOIN range(100) ON value <= stores")
        .await
        .unwrap();
    let weighted =
        rows(&context, "SELECT *, 'all' AS key, stores + 1 AS w FROM sales").await.unwrap();
    for (learned_from, weights, model) in [
        (&all, None, regression(formula)),
        (
            &repeated,
            Some(RowWeights::Frequency(col("stores") + lit(1))),
            regression(formula).frequency_weights("w"),
        ),
    ] {
        let design = Formula::new(formula).unwrap().learn(learned_from).unwrap();
        let summary = summarize(&design, frame.schema(), weights).unwrap();
        let found =
            frame.clone().aggregate(vec![lit("all")], vec![summary]).unwrap().collect().await;
        agree(summaries(&found.unwrap()).unwrap(), &model, &weighted);
    }

    let some = rows(&context, "SELECT * FROM sales WHERE region <> 'west'").await.unwrap();
    let design = Formula::new("y ~ region").unwrap().learn(&some).unwrap();
    let summary = summarize(&design, frame.schema(), None).unwrap();
    let failure =
        frame.clone().aggregate(vec![], vec![summary]).unwrap().collect().await.unwrap_err();
    assert!(failure.to_string().contains("bayeslm: region: \"west\" is a new level"), "{failure}");

    for (model, reason) in [
        (
            regression("y ~ x1").errors(Errors::clustered(["region"]).unwrap()),
            "weights or other errors",
        ),
        (regression("y ~ x1 | region"), "are not columns"),
        (regression("y ~ I(x1 * (key == \"all\"))"), "no column \"key\""),
    ] {
        let fit = model.fit(&all).unwrap();
        assert!(
            summarize(fit.design(), frame.schema(), None).unwrap_err().to_string().contains(reason)
        );
    }
}

#[tokio::test]
async fn bad_calls_say_what_is_wrong() {
    for (call, reason) in [
        ("bayeslm(y, region)", "argument 2 of bayeslm is text"),
        ("bayeslm(y, x1, x1)", "is given twice"),
        ("bayeslm(y, x1 / 0)", "it is inf"),
        ("bayeslm(y, make_array(x1))", "neither numbers"),
        ("bayeslm(DISTINCT y, x1)", "does not take DISTINCT"),
        ("bayeslm_precision_weighted(y)", "and then the weight"),
        ("bayeslm_frequency_weighted(y, x1, -1)", "a weight must be finite and not negative"),
        ("bayeslm_merge(y)", "one column of fits"),
        ("bayeslm_merge(X'0102')", "is not a summary"),
        ("bayeslm_design(y, x1)", "takes a design"),
        ("bayeslm_summary(y)", "takes a fit"),
        ("bayeslm_summary(bayeslm(y), 95)", "mass is 95"),
    ] {
        let message =
            rows(&context(), &format!("SELECT {call} FROM sales")).await.unwrap_err().to_string();
        assert!(message.contains(reason), "{call}: {message}");
    }
    let unlike =
        "SELECT bayeslm(y, x1) AS fit FROM sales UNION ALL SELECT bayeslm(y, x2) FROM sales";
    let failure = rows(&context(), &format!("SELECT bayeslm_merge(fit) FROM ({unlike})")).await;
    assert!(failure.unwrap_err().to_string().contains("the columns must be the same"));
}
