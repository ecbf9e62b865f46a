//! Fits any formula to a CSV file, prints its table and writes its report.
//!
//! `cargo run --release --example regress -- examples/data/sleep.csv "Reaction ~ Days + (Days | Subject)"`

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use bayeslm::data::Csv;
use bayeslm::mcmc::Sampler;
use bayeslm::{Errors, Fit, Progress, Regression, Stage};
use indicatif::{ProgressBar, ProgressStyle};
use pico_args::Arguments;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
Usage: regress FILE FORMULA [COLUMN] [OPTIONS]

With a COLUMN, or with cbind(a, b) in the formula, it prints a fit for each level or outcome.

Options:
  --errors KIND      normal, robust, serial or student
  --cluster COLUMN   clustered errors; give it twice for two ways
  --stata            Stata's correction, for robust or clustered errors
  --spread FORMULA   noise whose logarithm follows a formula, such as \"~ age\"
  --time COLUMN      what orders the rows
  --prior KIND       flat, weak, g, ridge, lasso, horseshoe or average
  --weights COLUMN   precision weights
  --counts COLUMN    frequency weights
  --seed NUMBER      for a model that is sampled [0]
  --mass NUMBER      of the printed intervals [0.95]
  --report PATH      where the report goes [fit.html]";

struct Job {
    file: PathBuf,
    formula: String,
    by: Option<String>,
    regression: Regression,
    mass: f64,
    report: PathBuf,
}

/// What the options say, before there is a formula to say it of.
struct Settings {
    errors: Errors,
    prior: fn(Regression) -> Regression,
    time: Option<String>,
    weights: Option<String>,
    counts: Option<String>,
    seed: u64,
}

fn errors_from(arguments: &mut Arguments) -> Result<Errors> {
    let kind: Option<String> = arguments.opt_value_from_str("--errors")?;
    let clusters: Vec<String> = arguments.values_from_str("--cluster")?;
    let mut errors = match kind.as_deref() {
        None if !clusters.is_empty() => Errors::clustered(clusters)?,
        _ if !clusters.is_empty() => return Err("give --errors or --cluster, not both".into()),
        None | Some("normal") => Errors::normal(),
        Some("robust") => Errors::robust(),
        Some("serial") => Errors::serial(),
        Some("student") => Errors::student_t(),
        Some(other) => {
            return Err(format!("there are no errors called {other:?}\n\n{USAGE}").into());
        }
    };
    if arguments.contains("--stata") {
        errors = errors.with_stata_correction();
    }
    if let Some(spread) = arguments.opt_value_from_str::<_, String>("--spread")? {
        errors = errors.with_spread(&spread)?;
    }
    Ok(errors)
}

fn prior_from(arguments: &mut Arguments) -> Result<fn(Regression) -> Regression> {
    Ok(match arguments.opt_value_from_str::<_, String>("--prior")?.as_deref() {
        None | Some("flat") => |regression| regression,
        Some("weak") => Regression::weakly_informative,
        Some("g") => Regression::g_prior,
        Some("ridge") => Regression::ridge,
        Some("lasso") => Regression::lasso,
        Some("horseshoe") => Regression::horseshoe,
        Some("average") => Regression::model_average,
        Some(other) => return Err(format!("there is no prior called {other:?}\n\n{USAGE}").into()),
    })
}

impl Settings {
    fn read(arguments: &mut Arguments) -> Result<Self> {
        Ok(Self {
            errors: errors_from(arguments)?,
            prior: prior_from(arguments)?,
            time: arguments.opt_value_from_str("--time")?,
            weights: arguments.opt_value_from_str("--weights")?,
            counts: arguments.opt_value_from_str("--counts")?,
            seed: arguments.opt_value_from_str("--seed")?.unwrap_or(0),
        })
    }

    fn regression(self, formula: &str) -> Result<Regression> {
        let mut regression = (self.prior)(Regression::new(formula)?);
        regression = regression.errors(self.errors).sampler(&Sampler::seeded(self.seed));
        if let Some(column) = &self.time {
            regression = regression.time(column);
        }
        if let Some(column) = &self.weights {
            regression = regression.precision_weights(column);
        }
        if let Some(column) = &self.counts {
            regression = regression.frequency_weights(column);
        }
        Ok(regression)
    }
}

impl Job {
    fn read(mut arguments: Arguments) -> Result<Self> {
        let settings = Settings::read(&mut arguments)?;
        let mass = arguments.opt_value_from_str("--mass")?.unwrap_or(0.95);
        let mut report: Option<PathBuf> = arguments.opt_value_from_str("--report")?;
        let rest = arguments.finish();
        let rest: Vec<&str> = rest
            .iter()
            .map(|own| own.to_str())
            .collect::<Option<_>>()
            .ok_or("an argument is not UTF-8")?;
        if let Some(option) = rest.iter().find(|own| own.starts_with("--")) {
            return Err(format!("{option} is unknown, or is given twice\n\n{USAGE}").into());
        }
        let (file, formula, by) = match rest[..] {
            [file, formula] => (file, formula, None),
            [file, formula, by] => (file, formula, Some(by.to_owned())),
            [] => {
                std::fs::create_dir_all("target/figures")?;
                report.get_or_insert("target/figures/wages.html".into());
                let file = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/wages.csv");
                (file, "log(wage) ~ educ + s(exper)", None)
            }
            _ => return Err(USAGE.into()),
        };
        Ok(Self {
            regression: settings.regression(formula)?,
            report: report.unwrap_or("fit.html".into()),
            file: file.into(),
            formula: formula.to_owned(),
            by,
            mass,
        })
    }

    fn run(self, bar: &ProgressBar) -> Result<()> {
        let shown = bar.clone();
        let regression =
            self.regression.clone().on_progress(move |progress| show(&shown, progress));
        let rows = Csv::open(&self.file)?;
        if let Some(column) = &self.by {
            return self.print_each(regression.fit_by(&rows, column)?, bar);
        } else if self.formula.trim_start().starts_with("cbind") {
            return self.print_each(regression.fit_each(&rows)?, bar);
        }
        let fit = regression.fit(&rows)?;
        let summary = fit.summary(self.mass)?;
        bar.suspend(|| println!("{summary}"));

        bar.set_message("Writing the report");
        bar.unset_length();
        fit.report(&rows)?.save(&self.report)?;
        bar.suspend(|| println!("\nWrote {}", self.report.display()));
        Ok(())
    }

    fn print_each(
        &self,
        fits: Vec<(String, bayeslm::Result<Fit>)>,
        bar: &ProgressBar,
    ) -> Result<()> {
        bar.finish_and_clear();
        for (name, fit) in fits {
            match fit.and_then(|fit| fit.summary(self.mass)) {
                Ok(summary) => println!("{name}\n{summary}\n"),
                Err(error) => println!("{name} has no fit: {error}\n"),
            }
        }
        Ok(())
    }
}

fn show(bar: &ProgressBar, Progress { stage, done, total, .. }: Progress) -> ControlFlow<()> {
    bar.set_message(match stage {
        Stage::Reading { pass } => format!("Reading, pass {pass}: {done} rows"),
        _ => format!("Fitting: {done} of {total}"),
    });
    bar.set_length(total as u64);
    bar.set_position(if total > 0 { done as u64 } else { 0 });
    ControlFlow::Continue(())
}

fn run(bar: &ProgressBar) -> Result<()> {
    let mut arguments = Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    bar.set_style(ProgressStyle::with_template("{elapsed:>4} {bar:30} {msg}")?);
    Job::read(arguments)?.run(bar)
}

fn main() -> ExitCode {
    let bar = ProgressBar::no_length();
    let result = run(&bar);
    bar.finish_and_clear();
    if let Err(error) = result {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
