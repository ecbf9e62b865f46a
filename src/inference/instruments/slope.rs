//! The posterior of the one endogenous slope, on a grid.
//!
//! Under a flat prior its tail at β is that of the [`Profile`]'s statistic, or of any further out that
//! the rows reject less. An interval is then the shortest that holds every β that is not rejected. The
//! statistic stays finite as β grows, so some mass is left at each infinity: half the first stage's
//! p-value. Under a proper prior, the statistic's density is the likelihood.

use rand::{Rng, RngExt};

use super::profile::Profile;
use super::reduced_form::ReducedForm;
use crate::numerics::marginal::{Histogram, Marginal, normalized};

/// Less mass than this at infinity is taken as none, so that there is a mean and an sd.
const NEGLIGIBLE: f64 = 1e-7;

/// Some mass stays finite even if the rows say nothing at all.
const MOST_AT_EACH_END: f64 = 0.5 - 1e-9;

/// A prior's own grid reaches so many sds to each side, in so many steps.
const PRIOR_REACH: f64 = 8.0;
const PRIOR_STEPS: i32 = 64;

/// A cell is halved while the log density changes by more than this across it, unless it is this far
/// below the peak. The rounds can find a peak 10⁻¹² of the first step wide.
const MOST_CHANGE: f64 = 0.1;
const DEPTH: f64 = 18.0;
const ROUNDS: usize = 40;

/// The evidence about β from the rows.
pub(super) struct Evidence<'a> {
    pub reduced: &'a ReducedForm,
    pub profile: &'a Profile,
    /// The law of the profile's statistic.
    pub standard: Marginal<f64>,
    /// Two-stage least squares' own law, where it has some trust.
    pub two_stage: Option<Marginal<f64>>,
}

/// It is even within each cell.
#[derive(Clone, Debug)]
pub(super) struct SlopeLaw {
    edges: Vec<f64>,
    /// They sum to 1.
    weights: Vec<f64>,
    /// The mass at the two infinities together, besides those.
    pub unbounded: f64,
}

impl Evidence<'_> {
    /// The finite β at which the profile is known.
    fn slopes(&self) -> Vec<f64> {
        let angles = &self.profile.angles;
        angles[1..angles.len() - 1].iter().map(|&angle| self.reduced.slope(angle)).collect()
    }

    fn blended(&self, own: f64, of_two_stage: impl FnOnce(&Marginal<f64>) -> f64) -> f64 {
        match &self.two_stage {
            Some(law) => own + self.reduced.trust * (of_two_stage(law) - own),
            None => own,
        }
    }

    pub fn under_flat_prior(&self) -> SlopeLaw {
        let Profile { statistics, middle, .. } = self.profile;
        let mut tails: Vec<f64> = statistics.iter().map(|t| self.standard.cdf(-t.abs())).collect();
        let last = tails.len() - 1;
        let at_ends = tails[0].max(tails[1]).max(tails[last - 1]).min(MOST_AT_EACH_END);
        let (lower, upper) = tails.split_at_mut(*middle);
        raise_inwards(lower.iter_mut(), at_ends);
        raise_inwards(upper.iter_mut().rev(), at_ends);

        let edges = self.slopes();
        let cumulative = |(k, &edge): (usize, &f64)| {
            let own = if k + 1 < *middle { tails[k + 1] } else { 1.0 - tails[k + 1] };
            self.blended(own, |law| law.cdf(edge))
        };
        let mut cumulative: Vec<f64> = edges.iter().enumerate().map(cumulative).collect();
        cumulative[0] = cumulative[0].min(MOST_AT_EACH_END);
        let finite = cumulative[edges.len() - 1] - cumulative[0];
        let weights = cumulative.windows(2).map(|pair| (pair[1] - pair[0]).max(0.0) / finite);
        let unbounded = if 1.0 - finite > NEGLIGIBLE { 1.0 - finite } else { 0.0 };
        SlopeLaw { weights: weights.collect(), edges, unbounded }
    }

    /// `ln_prior` is up to a constant. Its mass is about this mean and sd.
    pub fn under_prior(&self, mean: f64, sd: f64, ln_prior: impl Fn(f64) -> f64) -> SlopeLaw {
        let ln_density = |slope: f64| {
            let statistic = self.profile.at(self.reduced.angle(slope));
            ln_prior(slope) + self.ln_likelihood(slope, statistic)
        };
        let step = PRIOR_REACH * sd / f64::from(PRIOR_STEPS);
        let mut edges = self.slopes();
        edges.extend((-PRIOR_STEPS..=PRIOR_STEPS).map(|k| mean + f64::from(k) * step));
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        let mut nodes: Vec<Node> =
            edges.into_iter().map(|at| Node { at, ln: ln_density(at) }).collect();
        for _ in 0..ROUNDS {
            let finer = halved(&nodes, ln_density);
            if finer.len() == nodes.len() {
                break;
            }
            nodes = finer;
        }
        let ln_mass =
            |pair: &[Node]| (pair[1].at - pair[0].at).ln() + pair[0].ln.midpoint(pair[1].ln);
        SlopeLaw {
            weights: normalized(&Vec::from_iter(nodes.windows(2).map(ln_mass))),
            edges: nodes.iter().map(|node| node.at).collect(),
            unbounded: 0.0,
        }
    }

    /// Each part is 1 at its peak.
    fn ln_likelihood(&self, slope: f64, statistic: f64) -> f64 {
        let own = self.standard.ln_pdf(statistic) - self.standard.ln_pdf(0.0);
        let of_two_stage = |law: &Marginal<f64>| (law.ln_pdf(slope) - law.ln_pdf(law.mean())).exp();
        if self.two_stage.is_some() { self.blended(own.exp(), of_two_stage).ln() } else { own }
    }
}

/// Makes each tail at least as large as every one before it.
fn raise_inwards<'a>(tails: impl Iterator<Item = &'a mut f64>, mut largest: f64) {
    for tail in tails {
        largest = largest.max(*tail);
        *tail = largest;
    }
}

#[derive(Clone, Copy)]
struct Node {
    at: f64,
    ln: f64,
}

/// With one more node in each cell that is too coarse.
fn halved(nodes: &[Node], ln_density: impl Fn(f64) -> f64) -> Vec<Node> {
    let peak = nodes.iter().map(|node| node.ln).fold(f64::MIN, f64::max);
    let mut finer = vec![nodes[0]];
    for pair in nodes.windows(2) {
        let at = pair[0].at.midpoint(pair[1].at);
        let matters = pair[0].ln.max(pair[1].ln) > peak - DEPTH;
        let is_steep = (pair[0].ln - pair[1].ln).abs() > MOST_CHANGE;
        if matters && is_steep && pair[0].at < at && at < pair[1].at {
            finer.push(Node { at, ln: ln_density(at) });
        }
        finer.push(pair[1]);
    }
    finer
}

impl SlopeLaw {
    /// That of β times a number other than 0, given that it is finite.
    pub fn finite(&self, multiple: f64) -> Marginal<f64> {
        let mut edges: Vec<f64> = self.edges.iter().map(|edge| multiple * edge).collect();
        let mut weights = self.weights.clone();
        if multiple < 0.0 {
            edges.reverse();
            weights.reverse();
        }
        Marginal::new(0.0, 1.0, Histogram { edges, weights })
    }

    /// Draws that are finite.
    pub fn draw(&self, rng: &mut dyn Rng, count: usize) -> Vec<f64> {
        let mut cumulative = self.weights.clone();
        for k in 1..cumulative.len() {
            cumulative[k] += cumulative[k - 1];
        }
        let draw = |_| {
            let probability: f64 = rng.random();
            let cell = cumulative.partition_point(|&below| below < probability);
            let ends = &self.edges[cell.min(cumulative.len() - 1)..];
            ends[0] + (ends[1] - ends[0]) * rng.random::<f64>()
        };
        (0..count).map(draw).collect()
    }
}
