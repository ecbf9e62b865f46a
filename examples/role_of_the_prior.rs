//! How a prior and the data share the answer, in y = βx + ε.
//!
//! `cargo run --release --example role_of_the_prior -- beta=1.5 n=20 sigma=2`

mod support;

use bayeslm::plot::{self, Ink};
use bayeslm::rand::SeedableRng;
use bayeslm::rand::rngs::StdRng;
use support::experiment::{Answer, Experiment};

fn main() -> support::Result<()> {
    let [beta, prior_mean, prior_sd, n, noise_sd, seed] = support::arguments([
        ("beta", 1.5),
        ("prior_mean", 0.0),
        ("prior_sd", 1.0),
        ("n", 20.0),
        ("sigma", 2.0),
        ("seed", 1.0),
    ])?;
    let base = Experiment {
        beta: Some(beta),
        prior_mean,
        prior_sd,
        rows: support::count("n", n)?,
        noise_sd,
    };
    let cases = [
        ("baseline", base),
        ("vague", Experiment { prior_sd: 5.0, ..base }),
        ("strong", Experiment { prior_sd: 0.3, ..base }),
        ("more_data", Experiment { rows: 200, ..base }),
        ("wrong", Experiment { prior_mean: -2.0, rows: 10, ..base }),
        ("wrong_more_data", Experiment { prior_mean: -2.0, rows: 200, ..base }),
    ];

    println!("The true β is {beta}, and σ = {noise_sd} is known.\n");
    println!(
        "{:16}{:>13}{:>5}{:>24}{:>24}   weight on data, prior",
        "", "prior", "n", "OLS, 95% confidence", "Bayes, 95% credible"
    );
    let show = |Answer { estimate, interval: (low, high) }| {
        format!("{estimate:.2} [{low:5.2}, {high:5.2}]")
    };
    let mut figures = Vec::new();
    for (name, case) in cases {
        // Every case starts from the same seed, so they share their first rows.
        let trial = case.run(&mut StdRng::seed_from_u64(seed as u64))?;
        let on_data = trial.posterior.data_weight()?[[0, 0]];
        let on_prior = trial.posterior.prior_weight()?[[0, 0]];
        let prior = format!("N({}, {}²)", case.prior_mean, case.prior_sd);
        let rows = case.rows;
        println!(
            "{name:16}{prior:>13}{rows:5}{:>24}{:>24}   {on_data:14.2}, {on_prior:5.2}",
            show(trial.ols),
            show(trial.bayes)
        );
        let figure = plot::coefficient_densities(&trial.posterior, 0)?
            .with_title(format!("Prior {prior} and {rows} rows"))
            .with_x_label("β")
            .with_line("True β", Ink::Grey, [(beta, 0.0), (beta, f64::INFINITY)]);
        figures.push((name, figure));
    }
    println!();
    for (name, figure) in figures {
        support::save(&figure, &format!("role_of_the_prior_{name}"))?;
    }
    Ok(())
}
