//! Times one fit up to its summary, for `compare.py`: `front_door FILE FORMULA [SETTING…]`.
//!
//! | Setting | Does |
//! |---|---|
//! | `memory` | reads the file into a table before the clock starts |
//! | `HC1`, `HC2`, `CR1=column`, `CR2=column`, `student_t`, `ar1`, `unstructured` | chooses the errors |
//! | `ridge`, `horseshoe`, `average` | chooses the prior |
//! | `simplex=count` | makes the coefficients of `x0` and those after it positive, with a sum of 1 |
//! | `sweeps` | times one chain of 1,500 sweeps, and its predictions of 1,000 rows |
//! | `one_interval` | times `predict` and the interval of a new observation, at one row |
//! | `each_interval` | the same at every row at once, divided by their number |
//! | `pairs=factor`, `means=factor`, `slope=number` | times these margins of the fit; the pairs are of balanced means |
//! | `time=column`, `panel=unit,time` | says when the rows are |
//! | `walk=horizon` | times a walk forward, after a warm-up of 1,000 periods |
//! | `report` | times the fit's report |

mod support;

use std::ops::ControlFlow;

use bayeslm::data::{Column, Csv, Parquet, Source, Table};
use bayeslm::mcmc::Sampler;
use bayeslm::{Contrasts, Errors, Fit, Margins, Regression, Result};
use support::clock;

const WARM_UP: usize = 1000;

fn on_simplex(model: Regression, count: usize) -> Result<Regression> {
    let names: Vec<String> = (0..count).map(|j| format!("x{j}")).collect();
    let summed = model.with_sum(&names, 1.0)?;
    names.iter().try_fold(summed, |model, name| model.with_bounds(name, 0.0, f64::INFINITY))
}

fn with_setting(model: Regression, setting: &str) -> Result<Regression> {
    let (name, column) = setting.split_once('=').unwrap_or((setting, ""));
    Ok(match name {
        "HC1" => model.errors(Errors::robust().with_stata_correction()),
        "HC2" => model.errors(Errors::robust()),
        "CR1" => model.errors(Errors::clustered([column])?.with_stata_correction()),
        "CR2" => model.errors(Errors::clustered([column])?),
        "student_t" => model.errors(Errors::student_t()),
        "ar1" => model.errors(Errors::ar1()),
        "unstructured" => model.errors(Errors::unstructured()),
        "simplex" => on_simplex(model, column.parse().expect("a simplex is given its size"))?,
        "time" => model.time(column),
        "panel" => {
            let (unit, time) = column.split_once(',').expect("a panel is given as unit,time");
            model.panel(unit, time)
        }
        "ridge" => model.ridge(),
        "horseshoe" => model.horseshoe(),
        "average" => model.model_average(),
        "memory" | "one_interval" | "each_interval" | "sweeps" => model,
        "pairs" | "means" | "slope" | "report" | "walk" => model,
        _ => panic!("there is no setting {setting:?}"),
    })
}

/// Each run opens the source, and has a seed of its own.
fn time_fit<S: Source>(model: &Regression, open: impl Fn() -> Result<S>) -> Result<f64> {
    let timed = clock::typical(|run| {
        let sampler = Sampler::seeded(run as u64);
        model.clone().sampler(&sampler).fit(&open()?)?.summary(0.95)
    });
    timed.result.map(|_| timed.seconds)
}

/// The work of a run of dbarts.
fn time_sweeps(model: &Regression, rows: &Table) -> Result<f64> {
    let asked = first_rows(rows, 1000)?;
    let timed = clock::typical(|run| {
        let sampler = Sampler::seeded(run as u64).chains(1).warm_up(500).draws(1000);
        model.clone().sampler(&sampler).fit(rows)?.predict(&asked)?.latent_intervals(0.95)
    });
    timed.result.map(|_| timed.seconds)
}

fn time_intervals(fit: &Fit, rows: &Table) -> Result<f64> {
    let timed = clock::typical(|_| fit.predict(rows)?.observation_intervals(0.95));
    timed.result.map(|_| timed.seconds / rows.rows() as f64)
}

/// The time of the margins that a setting asks for, if it asks for any.
fn time_margins(model: &Regression, rows: &Table, setting: &str) -> Result<Option<f64>> {
    let (question, variable) = setting.split_once('=').unwrap_or((setting, ""));
    let ask: fn(Margins<'_>, &str) -> Result<Contrasts> = match question {
        "pairs" => |margins, factor| margins.balanced().means(factor)?.pairs(),
        "means" => |margins, factor| margins.means(factor),
        "slope" => |margins, number| margins.effects(number),
        _ => return Ok(None),
    };
    let fit = model.fit(rows)?;
    let timed = clock::typical(|_| ask(fit.margins(rows), variable)?.estimates(0.95));
    timed.result.map(|_| Some(timed.seconds))
}

fn time_report(fit: &Fit, rows: &Table) -> Result<f64> {
    let timed = clock::typical(|_| fit.report(rows));
    timed.result.map(|_| timed.seconds)
}

fn time_walk(model: &Regression, rows: &Table, horizon: &str) -> Result<f64> {
    let horizon = horizon.parse().expect("a horizon is a count");
    let timed =
        clock::typical(|_| Ok(model.walk_forward(rows, horizon, WARM_UP)?.mean_log_score()));
    timed.result.map(|_| timed.seconds)
}

fn first_rows(rows: &Table, count: usize) -> Result<Table> {
    let mut first = Table::new();
    for (name, column) in rows.columns() {
        let cells = match column {
            Column::Labels(labels) => Column::Labels(labels.iter().take(count).collect()),
            _ => Column::Numbers(rows.numbers(name)?[..count].to_vec()),
        };
        first = first.with_column(name, cells)?;
    }
    Ok(first)
}

fn time<S: Source>(
    model: &Regression,
    open: impl Fn() -> Result<S>,
    settings: &[String],
) -> Result<f64> {
    let has = |wanted: &str| settings.iter().any(|setting| setting == wanted);
    if !has("memory") {
        return time_fit(model, open);
    }
    let file = &open()?;
    let names = file.names(&[])?;
    let rows = Table::read(file, &Vec::from_iter(names.iter().map(String::as_str)))?;
    for setting in settings {
        if let Some(seconds) = time_margins(model, &rows, setting)? {
            return Ok(seconds);
        }
    }
    if let Some(horizon) = settings.iter().find_map(|setting| setting.strip_prefix("walk=")) {
        time_walk(model, &rows, horizon)
    } else if has("sweeps") {
        time_sweeps(model, &rows)
    } else if has("report") {
        time_report(&model.fit(&rows)?, &rows)
    } else if has("one_interval") {
        time_intervals(&model.fit(&rows)?, &first_rows(&rows, 1)?)
    } else if has("each_interval") {
        time_intervals(&model.fit(&rows)?, &rows)
    } else {
        time_fit(model, || Ok(&rows))
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, formula, settings @ ..] = &arguments[..] else {
        println!("Run this through benches/compare.py.");
        return Ok(());
    };
    let mut model = Regression::new(formula)?.on_progress(|_| ControlFlow::Continue(()));
    for setting in settings {
        model = with_setting(model, setting)?;
    }
    let seconds = if path.ends_with(".csv") {
        time(&model, || Csv::open(path), settings)?
    } else {
        time(&model, || Parquet::open(path), settings)?
    };
    println!("{seconds}");
    Ok(())
}
