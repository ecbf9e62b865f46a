//! Linear equations with small whole weights, in reduced row echelon form.

use ndarray::{Array1, Array2};

/// The weights are ratios of small whole numbers, so one below this is 0.
const ZERO: f64 = 1e-9;

/// Two values that differ by this share of the numbers behind them differ only by rounding.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Debug)]
pub(crate) struct Echelon {
    unknowns: usize,
    pub equations: Vec<Equation>,
}

/// weightsᵀx = value. The weight of its pivot is 1, and no other equation has that unknown.
#[derive(Clone, Debug)]
pub(crate) struct Equation {
    pub weights: Array1<f64>,
    pub value: f64,
    pub pivot: usize,
    /// The sum of the sizes of what its value was made from.
    size: f64,
    /// The caller's numbers for the equations that it was made from.
    sources: Vec<usize>,
}

/// The value that some equations give to a sum of the unknowns.
pub(crate) struct Implied {
    pub value: f64,
    pub rounding: f64,
    pub sources: Vec<usize>,
}

impl Equation {
    /// Takes off the multiple of another that leaves it without that one's pivot.
    fn eliminate(&mut self, other: &Self) {
        let multiple = self.weights[other.pivot];
        if multiple != 0.0 {
            self.weights.scaled_add(-multiple, &other.weights);
            self.weights.mapv_inplace(|weight| if weight.abs() < ZERO { 0.0 } else { weight });
            self.value -= multiple * other.value;
            self.size += multiple.abs() * other.size;
            self.sources.extend(&other.sources);
            self.sources.sort_unstable();
            self.sources.dedup();
        }
    }
}

impl Echelon {
    pub fn new(unknowns: usize) -> Self {
        Self { unknowns, equations: Vec::new() }
    }

    /// That the sum of these unknowns is 0, less what the equations say of it.
    fn reduced(&self, terms: &[usize]) -> Equation {
        let weights = Array1::from_shape_fn(self.unknowns, |j| f64::from(terms.contains(&j)));
        let mut reduced =
            Equation { weights, value: 0.0, pivot: 0, size: 0.0, sources: Vec::new() };
        for equation in &self.equations {
            reduced.eliminate(equation);
        }
        reduced
    }

    /// `None` if the equations leave that sum open.
    pub fn implied(&self, terms: &[usize]) -> Option<Implied> {
        let Equation { weights, value, size, sources, .. } = self.reduced(terms);
        let is_fixed = weights.iter().all(|&weight| weight == 0.0);
        is_fixed.then_some(Implied { value: -value, rounding: ROUNDING * size, sources })
    }

    /// Adds that a sum of the unknowns is `total`, unless it is implied, and says whether it has.
    pub fn add(&mut self, terms: &[usize], total: f64, source: usize) -> bool {
        let mut new = self.reduced(terms);
        let Some(pivot) = new.weights.iter().rposition(|&weight| weight != 0.0) else {
            return false;
        };
        let weight = new.weights[pivot];
        new.weights /= weight;
        new.value = (new.value + total) / weight;
        new.size = (new.size + total.abs()) / weight.abs();
        new.pivot = pivot;
        new.sources.push(source);
        for equation in &mut self.equations {
            equation.eliminate(&new);
        }
        self.equations.push(new);
        true
    }

    /// Sets each pivot from the other unknowns.
    pub fn solve(&self, unknowns: &mut Array1<f64>) {
        for Equation { weights, value, pivot, .. } in &self.equations {
            unknowns[*pivot] = 0.0;
            unknowns[*pivot] = value - weights.dot(unknowns);
        }
    }

    /// The unknowns that are no pivot.
    pub fn free(&self) -> Vec<usize> {
        let is_free = |j: &usize| self.equations.iter().all(|equation| equation.pivot != *j);
        (0..self.unknowns).filter(is_free).collect()
    }

    /// The solutions are the first of these plus the second times those.
    pub fn solutions(&self) -> (Array1<f64>, Array2<f64>) {
        let free = self.free();
        let mut origin = Array1::zeros(self.unknowns);
        self.solve(&mut origin);
        let mut directions = Array2::zeros((self.unknowns, free.len()));
        for (k, &j) in free.iter().enumerate() {
            directions[[j, k]] = 1.0;
            for Equation { weights, pivot, .. } in &self.equations {
                directions[[*pivot, k]] = -weights[j];
            }
        }
        (origin, directions)
    }
}
