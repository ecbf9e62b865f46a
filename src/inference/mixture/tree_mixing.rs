//! When a run with trees has drawn enough.
//!
//! With many rows a tree seldom loses a split that it has found, so each chain keeps to its own trees, and no
//! feasible run brings R-hat down to 1.01. The chains together then stand for the posterior, and what
//! matters is that they agree about what is reported. Each is cut in two, as for R-hat.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::Mixture;
use crate::inference::trees::{Forests, TreePrior};

/// The means of σ in the halves of the chains have at most this sd, as a share of σ. Or else they pass the
/// next test.
const NOISE_SHARE: f64 = 0.05;

/// The halves' means account for at most this share of the posterior variance: of each coefficient and
/// scale, and of the trees' sum at an average row.
const OF_PARAMETER: f64 = 0.2;
const OF_PREDICTION: f64 = 0.8;

/// The trees' sum is followed at about so many of the fitted rows.
const PROBES: usize = 128;

/// How some draws vary.
struct Variances {
    between_halves: f64,
    whole: f64,
}

impl Variances {
    /// For draws that are chain after chain.
    fn of(draws: ArrayView1<'_, f64>, chains: usize) -> Self {
        let length = draws.len() / chains;
        let of_chain = |chain: ArrayView1<'_, f64>| {
            let (first, second) = chain.split_at(Axis(0), length / 2);
            [first.mean(), second.mean()]
        };
        let means: Array1<f64> =
            draws.axis_chunks_iter(Axis(0), length).flat_map(of_chain).flatten().collect();
        Self { between_halves: means.var(0.0), whole: draws.var(0.0) }
    }
}

impl Mixture {
    /// What the chains do not agree about, or `None` if there are no trees. The names are the coefficients'.
    pub(super) fn unmixed_with_trees(&self, names: &[String]) -> Option<Vec<String>> {
        let chains = self.run()?.settings.chains;
        let prior = self.solver.as_ref()?.trees.as_ref()?;
        let traced = self.traced();
        let unjudged = self.unjudged();
        let noise = self.layout.noise_parameter().map(|_| self.drawn_coefficients());
        let mut unmixed = Vec::new();
        for (k, name) in self.traced_names(names).into_iter().enumerate() {
            let Variances { between_halves, whole } = Variances::of(traced.column(k), chains);
            let size = if Some(k) == noise { traced.column(k).mean().unwrap_or(0.0) } else { 0.0 };
            let agrees = between_halves <= (OF_PARAMETER * whole).max((NOISE_SHARE * size).powi(2));
            if !agrees && !unjudged.contains(&k) {
                unmixed.push(name);
            }
        }
        if !predictions_agree(prior, self.forests()?, chains) {
            unmixed.push("the trees' predictions".to_owned());
        }
        Some(unmixed)
    }
}

fn predictions_agree(prior: &TreePrior, forests: &Forests, chains: usize) -> bool {
    let mut sums: Array2<f64> = prior.sums_at_some_rows(forests, PROBES);
    // Absorbed effects can take any level from the trees.
    sums -= &(sums.sum_axis(Axis(0)) / sums.nrows() as f64);
    let mut between = 0.0;
    let mut whole = 0.0;
    for draws in sums.rows() {
        let variances = Variances::of(draws, chains);
        between += variances.between_halves;
        whole += variances.whole;
    }
    between <= OF_PREDICTION * whole
}
