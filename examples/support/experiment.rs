//! y = βx + ε with standard normal x and a known σ, once or many times over.

use bayeslm::ndarray::{Array1, Array2, array};
use bayeslm::rand::{Rng, RngExt};
use bayeslm::{Likelihood, Posterior, Prior, Result};
use rand_distr::StandardNormal;

#[derive(Clone, Copy)]
pub struct Experiment {
    /// The true β, or `None` to draw it from the prior each time.
    pub beta: Option<f64>,
    pub prior_mean: f64,
    pub prior_sd: f64,
    pub rows: usize,
    pub noise_sd: f64,
}

/// An estimate and its 95% interval.
#[derive(Clone, Copy)]
pub struct Answer {
    pub estimate: f64,
    pub interval: (f64, f64),
}

pub struct Trial {
    pub beta: f64,
    pub posterior: Posterior<f64>,
    pub bayes: Answer,
    /// OLS with the confidence interval for a known σ, which is the posterior under a flat prior.
    pub ols: Answer,
}

/// How one method did over many trials.
pub struct Score {
    pub coverage: f64,
    pub width: f64,
    pub mean_squared_error: f64,
}

impl Experiment {
    pub fn run(&self, rng: &mut impl Rng) -> Result<Trial> {
        let mut normal = || rng.sample::<f64, _>(StandardNormal);
        let beta = self.beta.unwrap_or_else(|| self.prior_mean + self.prior_sd * normal());
        let mut x = Array2::zeros((self.rows, 1));
        let mut y = Array1::zeros(self.rows);
        for i in 0..self.rows {
            x[[i, 0]] = normal();
            y[i] = beta * x[[i, 0]] + self.noise_sd * normal();
        }

        let posterior = Posterior::from_prior(self.prior()?, Likelihood::known_sd(self.noise_sd)?)
            .update(&x, &y)?;
        let answer = |posterior: &Posterior<f64>| {
            let slope = posterior.coefficient(0)?;
            slope.interval(0.95).map(|interval| Answer { estimate: slope.mean(), interval })
        };
        Ok(Trial {
            beta,
            bayes: answer(&posterior)?,
            ols: answer(&posterior.with_prior(Prior::flat(1)?)?)?,
            posterior,
        })
    }

    pub fn prior(&self) -> Result<Prior<f64>> {
        Prior::from_mean_sd(&array![self.prior_mean], &array![self.prior_sd])?.with_names(["x"])
    }
}

impl Score {
    pub fn of(trials: &[Trial], method: impl Fn(&Trial) -> Answer) -> Self {
        let mut covered = 0.0;
        let mut widths = 0.0;
        let mut squared_errors = 0.0;
        for trial in trials {
            let Answer { estimate, interval: (low, high) } = method(trial);
            covered += f64::from((low..=high).contains(&trial.beta));
            widths += high - low;
            squared_errors += (estimate - trial.beta).powi(2);
        }
        let count = trials.len() as f64;
        Self {
            coverage: covered / count,
            width: widths / count,
            mean_squared_error: squared_errors / count,
        }
    }
}
