//! The joint law of a few linear functions.

use foldhash::HashMap;
use ndarray::{Array1, Array2, Axis, aview1, concatenate, s};
use rand::Rng;

use crate::inference::gaussian::Loadings;
use crate::numerics::linalg;
use crate::numerics::random::normal;
use crate::posterior::draw_gamma;

/// The functions are their mean, plus each row of the root times a standard normal of its own.
#[derive(Clone, Debug)]
pub(crate) struct Gaussian {
    pub mean: Array1<f64>,
    pub root: Array2<f64>,
}

#[derive(Debug)]
pub(crate) enum JointLaw {
    /// Each function's deviation is divided by √(χ²/ν), on its own ν.
    Student { given_scale: Gaussian, degrees_of_freedom: Vec<f64> },
    /// The weights sum to 1. A draw is a Gaussian whose root has no rows.
    Mixture { parts: Vec<(f64, Gaussian)>, tail_index: f64 },
}

/// A root with a column for each function.
pub(crate) fn root_of(functions: &[Loadings]) -> Array2<f64> {
    let dense = functions.iter().map(|loadings| loadings.dense.len()).max().unwrap_or(0);
    let mut rows: HashMap<usize, usize> = HashMap::default();
    for &(number, _) in functions.iter().flat_map(|loadings| &loadings.sparse) {
        let next = dense + rows.len();
        rows.entry(number).or_insert(next);
    }
    let mut root = Array2::zeros((dense + rows.len(), functions.len()));
    for (mut column, loadings) in root.columns_mut().into_iter().zip(functions) {
        column.slice_mut(s![..loadings.dense.len()]).assign(&aview1(&loadings.dense));
        for (number, weight) in &loadings.sparse {
            column[rows[number]] += weight;
        }
    }
    root
}

impl Gaussian {
    /// From the roots of independent parts, of which there is at least one.
    pub fn new(mean: Array1<f64>, parts: &[Array2<f64>]) -> Self {
        let mut root = Array2::zeros((0, mean.len()));
        for part in parts {
            root = concatenate![Axis(0), root, *part];
        }
        if root.nrows() > root.ncols() {
            root = linalg::triangularize(&root);
        }
        Self { mean, root }
    }

    pub fn draw_deviation(&self, rng: &mut dyn Rng, deviation: &mut [f64]) {
        deviation.fill(0.0);
        for row in self.root.rows() {
            let standard = normal(rng);
            for (entry, loading) in deviation.iter_mut().zip(row) {
                *entry += standard * loading;
            }
        }
    }
}

impl JointLaw {
    /// For a Student-t that has none, its centre.
    pub fn mean(&self) -> Array1<f64> {
        match self {
            Self::Student { given_scale, .. } => given_scale.mean.clone(),
            Self::Mixture { parts, .. } => {
                // About one of them, a large common part costs no digits.
                let (_, first) = &parts[0];
                let mut mean = first.mean.clone();
                for (weight, part) in parts {
                    mean.scaled_add(*weight, &(&part.mean - &first.mean));
                }
                mean
            }
        }
    }

    /// That of one function.
    pub fn sd(&self, function: usize) -> f64 {
        let sd_of = |part: &Gaussian| linalg::norm(part.root.column(function));
        match self {
            Self::Student { given_scale, degrees_of_freedom } => {
                let kept = (1.0 - 2.0 / degrees_of_freedom[function]).max(0.0);
                linalg::times(sd_of(given_scale), kept.sqrt().recip())
            }
            Self::Mixture { parts, .. } => {
                let mean = self.mean()[function];
                let share = |(weight, part): &(f64, Gaussian)| {
                    weight.sqrt() * sd_of(part).hypot(part.mean[function] - mean)
                };
                linalg::norm(&Vec::from_iter(parts.iter().map(share)))
            }
        }
    }

    /// A function has the moments below this order.
    pub fn tail_index(&self, function: usize) -> f64 {
        match self {
            Self::Student { degrees_of_freedom, .. } => degrees_of_freedom[function],
            Self::Mixture { tail_index, .. } => *tail_index,
        }
    }

    /// About `count` draws, one a row. They come in pairs on both sides of a Gaussian's mean, and each
    /// Gaussian gets its share of them, so that central quantiles have little error.
    pub fn draw(&self, rng: &mut dyn Rng, count: usize) -> Array2<f64> {
        let width = self.mean().len();
        let mut entries = Vec::with_capacity(count * width);
        let mut deviation = vec![0.0; width];
        let mut push_pair = |mean: &Array1<f64>, deviation: &[f64]| {
            for sign in [1.0, -1.0] {
                entries.extend(mean.iter().zip(deviation).map(|(mean, own)| mean + sign * own));
            }
        };
        match self {
            Self::Student { given_scale, degrees_of_freedom } => {
                let mut rising: Vec<usize> = (0..width).collect();
                rising.sort_by(|&a, &b| degrees_of_freedom[a].total_cmp(&degrees_of_freedom[b]));
                for _ in 0..count / 2 {
                    given_scale.draw_deviation(rng, &mut deviation);
                    divide_by_scales(&mut deviation, degrees_of_freedom, &rising, rng);
                    push_pair(&given_scale.mean, &deviation);
                }
            }
            Self::Mixture { parts, .. } => {
                let mut owed = 0.5;
                for (weight, part) in parts {
                    owed += weight * (count / 2) as f64;
                    while owed >= 1.0 {
                        owed -= 1.0;
                        part.draw_deviation(rng, &mut deviation);
                        push_pair(&part.mean, &deviation);
                    }
                }
            }
        }
        Array2::from_shape_vec((entries.len() / width, width), entries).expect("the rows are whole")
    }
}

/// Each χ² is the one before it plus an independent one, so equal degrees of freedom share a scale.
fn divide_by_scales(deviation: &mut [f64], degrees: &[f64], rising: &[usize], rng: &mut dyn Rng) {
    let mut shape = 0.0;
    let mut gamma = 0.0;
    for &function in rising.iter().take_while(|&&function| degrees[function].is_finite()) {
        let own_shape = degrees[function] / 2.0;
        if own_shape > shape {
            gamma += draw_gamma(own_shape - shape, rng);
            shape = own_shape;
        }
        deviation[function] *= (shape / gamma).sqrt();
    }
}
