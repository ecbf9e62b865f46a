//! Which of many candidates a step looks at.
//!
//! Most candidates are seldom in the model, and trying each in every step would be most of the work.
//! So a step looks at the chosen ones, and at each other with a chance q of its own. Given that set, a
//! candidate's odds of being in are 1/q times what they were. Moves under those odds leave the
//! posterior as it is, and take a seldom candidate in about as often as if it were always tried (Liang,
//! Livingstone and Griffin 2022).

use ndarray::Array1;
use rand::RngExt;

use crate::numerics::random::Generator;

/// With up to this many candidates, every step looks at them all.
pub(super) const FEW_CANDIDATES: usize = 256;

/// A candidate is looked at this many times as often as it has been in.
const LOOKS_FOR_A_STAY: f64 = 8.0;

/// However seldom they are in, about this share of that few are looked at in each step.
const LEAST_SHARE: f64 = 0.25;

/// The chances are set after this many steps of the warm-up, and then each time that those double.
const FIRST_STEPS: usize = 32;

pub(super) struct Attention {
    least: f64,
    chances: Vec<f64>,
    /// −ln of each.
    boosts: Vec<f64>,
    /// Whether this step looks at each candidate, and those that it does.
    is_open: Vec<bool>,
    pub open: Vec<usize>,
    /// The sum of each candidate's chances of being in, over so many steps.
    sums: Array1<f64>,
    steps: usize,
}

impl Attention {
    /// To all of so many candidates, until it has learned which matter. With `few` it stays so.
    pub fn new(count: usize, few: usize) -> Self {
        Self {
            least: if count <= few { 1.0 } else { LEAST_SHARE * few as f64 / count as f64 },
            chances: vec![1.0; count],
            boosts: vec![0.0; count],
            is_open: vec![true; count],
            open: Vec::new(),
            sums: Array1::zeros(count),
            steps: 0,
        }
    }

    /// Gives every candidate the least chance.
    pub fn narrow(&mut self) {
        self.set(&Array1::zeros(self.chances.len()));
    }

    fn set(&mut self, chances: &Array1<f64>) {
        self.chances = chances.iter().map(|chance| chance.clamp(self.least, 1.0)).collect();
        self.boosts = self.chances.iter().map(|chance| -chance.ln()).collect();
    }

    /// From each candidate's chance of being in, in one more step of the warm-up.
    pub fn learn(&mut self, inclusion: &Array1<f64>) {
        self.sums += inclusion;
        self.steps += 1;
        if self.steps >= FIRST_STEPS && self.steps.is_power_of_two() {
            self.set(&(&self.sums * (LOOKS_FOR_A_STAY / self.steps as f64)));
        }
    }

    /// Draws the candidates of a step.
    pub fn draw(&mut self, is_in: &[bool], rng: &mut Generator) {
        self.open.clear();
        for (k, (&chance, &is_in)) in self.chances.iter().zip(is_in).enumerate() {
            self.is_open[k] = is_in || chance == 1.0 || rng.random::<f64>() < chance;
            if self.is_open[k] {
                self.open.push(k);
            }
        }
    }

    pub fn is_open(&self, candidate: usize) -> bool {
        self.is_open[candidate]
    }

    /// What the log odds of its being in gain.
    pub fn boost(&self, candidate: usize) -> f64 {
        self.boosts[candidate]
    }
}
