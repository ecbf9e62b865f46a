//! What a program can rely on in the types themselves: their traits, and the kinds of error.

use std::fmt::Debug;

use bayeslm::formula::{Design, Formula};
use bayeslm::{
    Error, Errors, Fit, Fitted, Likelihood, Posterior, Regression, averaging, data, dynamic,
    evaluate, mcmc, multilevel, noise, predict, regression, report, shrinkage,
};

use crate::support::{Data, five_rows, flat, regression as model, table};

fn is_shareable<T: Send + Sync + Debug + ?Sized>() {}

#[test]
fn results_can_be_sent_shared_and_printed() {
    is_shareable::<Error>();
    is_shareable::<Regression>();
    is_shareable::<Fit>();
    is_shareable::<Design>();
    is_shareable::<Posterior<f32>>();
    is_shareable::<bayeslm::Fork<f64>>();
    is_shareable::<bayeslm::Snapshot<f64>>();
    is_shareable::<bayeslm::Statistics>();
    is_shareable::<bayeslm::Ols<f64>>();
    is_shareable::<bayeslm::Marginal<f64>>();
    is_shareable::<bayeslm::Predictive<f64>>();
    is_shareable::<bayeslm::EmpiricalBayes<f64>>();
    is_shareable::<averaging::ModelAverage>();
    is_shareable::<data::Table>();
    is_shareable::<dynamic::Ar1<f64>>();
    is_shareable::<dynamic::Forgetting<f64>>();
    is_shareable::<dynamic::Path<f64>>();
    is_shareable::<dynamic::RandomWalk<f64>>();
    is_shareable::<dynamic::Rolling<f64>>();
    is_shareable::<evaluate::ErrorChecks>();
    is_shareable::<evaluate::LeaveOneOut<f64>>();
    is_shareable::<evaluate::Replicates>();
    is_shareable::<evaluate::WalkForward<f64>>();
    is_shareable::<mcmc::SampledPosterior>();
    is_shareable::<multilevel::Absorbed>();
    is_shareable::<multilevel::Multilevel>();
    is_shareable::<multilevel::Reml>();
    is_shareable::<noise::Sandwich>();
    is_shareable::<noise::StudentT>();
    is_shareable::<noise::Varying>();
    is_shareable::<predict::Draws>();
    is_shareable::<regression::PredictedDraws>();
    is_shareable::<regression::Sensitivity>();
    is_shareable::<report::SideBySide>();
    is_shareable::<report::Summary>();
    is_shareable::<shrinkage::LassoPath>();
    is_shareable::<shrinkage::Relevance<f64>>();
    is_shareable::<dyn Fitted>();

    let Data { x, y } = five_rows();
    let start = Posterior::from_prior(flat(2), Likelihood::unknown_variance());
    let boxed: Box<dyn Fitted> = Box::new(start.update(&x, &y).unwrap());
    let rows = std::thread::spawn(move || boxed.rows()).join().unwrap();
    assert_eq!(rows, 5.0);
}

#[test]
fn a_formula_parses_and_prints_as_it_was_written() {
    let text = "log(y) ~ x * g + (1 | firm)";
    let formula: Formula = text.parse().unwrap();
    assert_eq!(formula.to_string(), text);
    assert!(matches!("y ~ x +".parse::<Formula>(), Err(Error::Formula { .. })));
}

#[cfg(feature = "csv")]
#[test]
fn a_file_that_cannot_be_opened_or_written_keeps_the_systems_error() {
    use std::error::Error as _;
    use std::io::ErrorKind;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("absent").join("rows.csv");
    let opened = data::Csv::open(&path).unwrap_err();
    let written = table(&[("x", &[1.0])]).write_csv(&path).unwrap_err();
    for error in [opened, written] {
        assert!(matches!(error, Error::Io { kind: ErrorKind::NotFound, .. }), "{error:?}");
        assert!(error.to_string().contains("rows.csv"), "{error}");
        let source = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
        assert_eq!(source.kind(), ErrorKind::NotFound);
    }
}

#[test]
fn settings_that_clash_and_a_model_that_cannot_be_had_are_different_errors() {
    let rows = table(&[
        ("y", &[1.0, 3.0, 2.0, 5.0, 4.0, 7.0]),
        ("x", &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        ("g", &[1.0, 1.0, 2.0, 2.0, 3.0, 3.0]),
    ]);
    let clash = model("y ~ x").errors(Errors::normal().with_time("x")).fit(&rows);
    assert!(matches!(clash, Err(Error::Incompatible { .. })), "{clash:?}");
    let not_built = model("y ~ x + (1 | g)").errors(Errors::robust()).fit(&rows);
    assert!(matches!(not_built, Err(Error::Unsupported { .. })), "{not_built:?}");
    let no_posterior = model("y ~ 1 + (1 | x)").fit(&rows);
    assert!(matches!(no_posterior, Err(Error::Improper { .. })), "{no_posterior:?}");
}

#[test]
fn a_fit_has_only_the_views_of_its_own_kind() {
    let rows =
        table(&[("y", &[1.0, 3.0, 2.0, 5.0, 4.0, 7.0]), ("g", &[1.0, 1.0, 2.0, 2.0, 3.0, 3.0])]);
    let without = model("y ~ 1").fit(&rows).unwrap();
    assert!(without.multilevel().is_none() && without.to_posterior().is_some());
    let with_groups = model("y ~ (1 | g)").fit(&rows).unwrap();
    assert!(with_groups.multilevel().is_some() && with_groups.to_posterior().is_none());
}
