//! Confidence and credible intervals over many repetitions of y = βx + ε.
//!
//! A confidence interval covers 95% of the time at every β. A credible interval does so on average
//! over the prior: more often near the prior's mean, and less often far from it.
//!
//! `cargo run --release --example coverage -- beta=1.5 prior_sd=1 trials=20000`

mod support;

use bayeslm::Likelihood;
use bayeslm::plot::{Figure, Ink};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use support::experiment::{Answer, Experiment, Score, Trial};

struct Method {
    name: &'static str,
    ink: Ink,
    /// How far its intervals are drawn from their trial's number, to stand beside the other's.
    offset: f64,
    answer: fn(&Trial) -> Answer,
}

const METHODS: [Method; 2] = [
    Method { name: "OLS", ink: Ink::Vermilion, offset: -0.18, answer: |trial| trial.ols },
    Method { name: "Bayes", ink: Ink::Blue, offset: 0.18, answer: |trial| trial.bayes },
];

fn main() -> support::Result<()> {
    let [beta, prior_mean, prior_sd, n, noise_sd, trials, seed] = support::arguments([
        ("beta", 1.5),
        ("prior_mean", 0.0),
        ("prior_sd", 1.0),
        ("n", 20.0),
        ("sigma", 2.0),
        ("trials", 20_000.0),
        ("seed", 1.0),
    ])?;
    let base = Experiment {
        beta: Some(beta),
        prior_mean,
        prior_sd,
        rows: support::count("n", n)?,
        noise_sd,
    };
    let count = support::count("trials", trials)?;
    let mut rng = StdRng::seed_from_u64(seed as u64);
    let mut repeat =
        |case: Experiment| (0..count).map(|_| case.run(&mut rng)).collect::<Result<Vec<_>, _>>();

    println!("{count} trials of {n} rows, with σ = {noise_sd} known\n");
    println!(
        "{:18}{:>9}{:>15}{:>8}{:>10}{:>8}{:>8}",
        "true β", "prior sd", "ridge penalty", "", "coverage", "width", "MSE"
    );
    for case in [
        base,
        Experiment { beta: None, ..base },
        Experiment { beta: Some(prior_mean), ..base },
        Experiment { prior_sd: 0.3, ..base },
    ] {
        let truth = case.beta.map_or("from the prior".to_owned(), |beta| beta.to_string());
        let penalty = case.prior()?.ridge_penalties(&Likelihood::known_sd(noise_sd)?)?[0];
        let trials = repeat(case)?;
        let mut heading = format!("{truth:18}{:9}{penalty:15.2}", case.prior_sd);
        for Method { name, answer, .. } in METHODS {
            let Score { coverage, width, mean_squared_error } = Score::of(&trials, answer);
            println!(
                "{:42}{name:>8}{:9.1}%{width:8.3}{mean_squared_error:8.3}",
                std::mem::take(&mut heading),
                100.0 * coverage
            );
        }
    }

    println!();
    let trials = repeat(base)?;
    support::save(&intervals(&trials[..count.min(40)], beta), "coverage_intervals")?;
    support::save(&estimates(&trials, beta), "coverage_estimates")
}

fn intervals(trials: &[Trial], beta: f64) -> Figure {
    let mut figure =
        Figure::new(format!("95% intervals in the first {} trials", trials.len()), "Trial", "β");
    for Method { name, ink, offset, answer } in METHODS {
        let bar = |(number, trial): (u32, &Trial)| {
            let Answer { estimate, interval } = answer(trial);
            (f64::from(number) + offset, estimate, interval)
        };
        figure = figure.with_intervals(name, ink, (1..).zip(trials).map(bar));
    }
    figure.with_line("True β", Ink::Grey, [(f64::NEG_INFINITY, beta), (f64::INFINITY, beta)])
}

/// A histogram of each method's estimates, drawn through the middles of its bins.
fn estimates(trials: &[Trial], beta: f64) -> Figure {
    let width = Score::of(trials, |trial| trial.ols).width / 16.0;
    let mut figure = Figure::new("The prior trades bias for variance", "Estimate of β", "Density");
    for Method { name, ink, answer, .. } in METHODS {
        let mut bins = std::collections::BTreeMap::new();
        for trial in trials {
            let bin = (answer(trial).estimate / width).round() as i64;
            *bins.entry(bin).or_insert(0.0) += 1.0;
        }
        let density =
            |(bin, count): (i64, f64)| (bin as f64 * width, count / trials.len() as f64 / width);
        figure = figure.with_line(name, ink, bins.into_iter().map(density));
    }
    figure.with_line("True β", Ink::Grey, [(beta, 0.0), (beta, f64::INFINITY)])
}
