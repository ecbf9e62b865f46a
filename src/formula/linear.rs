//! A linear function of a model's unknowns, in the units of the formula's columns.

use std::collections::BTreeMap;

/// A weight that cancels to this share of the numbers that were summed for it is 0.
const CANCELLED: f64 = 1e-13;

/// A function is a sum of others if they leave no more than this share of its sizes.
const DEPENDENT: f64 = 1e-11;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unknown {
    /// Among those that were fitted.
    Coefficient(usize),
    /// Among the columns that were left out as redundant.
    Omitted(usize),
    /// Among the columns of all the smooths.
    Smooth(usize),
    /// A varying or an absorbed effect, of the model's term with this index.
    Effect { term: usize, level: usize, column: usize },
    /// 1 in the draw that has this forest, and 0 in the others. Its weight is what that forest adds.
    Forest(usize),
    /// A slope of ln σ, less its posterior mean.
    Spread(usize),
    /// The standard normal behind the error of a smearing estimate.
    Smearing,
}

/// A sum, and that of its terms' absolute values, which bounds its rounding.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    pub value: f64,
    pub size: f64,
}

impl Weight {
    pub fn add(&mut self, value: f64) {
        self.value += value;
        self.size += value.abs();
    }

    fn add_multiple(&mut self, multiple: f64, other: Self) {
        self.value += multiple * other.value;
        self.size += multiple.abs() * other.size;
    }

    fn without_rounding(self) -> f64 {
        if self.value.abs() < CANCELLED * self.size { 0.0 } else { self.value }
    }
}

impl From<f64> for Weight {
    fn from(value: f64) -> Self {
        Self { value, size: value.abs() }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Linear {
    weights: BTreeMap<Unknown, Weight>,
    constant: Weight,
}

impl Linear {
    pub fn of(unknown: Unknown) -> Self {
        Self { weights: BTreeMap::from([(unknown, 1.0.into())]), ..Self::default() }
    }

    pub fn of_constant(value: f64) -> Self {
        Self { constant: value.into(), ..Self::default() }
    }

    pub fn add_weight(&mut self, unknown: Unknown, weight: Weight) {
        self.weights.entry(unknown).or_default().add_multiple(1.0, weight);
    }

    pub fn add_constant(&mut self, constant: Weight) {
        self.constant.add_multiple(1.0, constant);
    }

    pub fn add_multiple(&mut self, multiple: f64, other: &Self) {
        for (&unknown, &weight) in &other.weights {
            self.weights.entry(unknown).or_default().add_multiple(multiple, weight);
        }
        self.constant.add_multiple(multiple, other.constant);
    }

    pub fn times(&self, multiple: f64) -> Self {
        let mut product = Self::default();
        product.add_multiple(multiple, self);
        product
    }

    pub fn minus(&self, other: &Self) -> Self {
        let mut difference = self.clone();
        difference.add_multiple(-1.0, other);
        difference
    }

    /// Those that are not 0, in the order of their unknowns.
    pub fn weights(&self) -> impl Iterator<Item = (Unknown, f64)> {
        let each =
            self.weights.iter().map(|(&unknown, weight)| (unknown, weight.without_rounding()));
        each.filter(|&(_, weight)| weight != 0.0)
    }

    pub fn weight(&self, unknown: Unknown) -> Weight {
        self.weights.get(&unknown).copied().unwrap_or_default()
    }

    pub fn constant(&self) -> f64 {
        self.constant.without_rounding()
    }

    /// Its value, if it has no unknown.
    pub fn as_constant(&self) -> Option<f64> {
        self.weights().next().is_none().then(|| self.constant())
    }

    pub fn is_finite(&self) -> bool {
        self.weights.values().chain([&self.constant]).all(|weight| weight.size.is_finite())
    }

    /// The places of some functions of which none is a sum of the others, and all the rest are.
    /// `None` if the functions cannot all be 0 at once.
    pub fn independent(functions: &[&Self]) -> Option<Vec<usize>> {
        // In units of its largest size, every weight has the same rounding.
        let mut units: BTreeMap<Unknown, f64> = BTreeMap::new();
        for function in functions {
            for (unknown, _) in function.weights() {
                let unit = units.entry(unknown).or_default();
                *unit = unit.max(function.weight(unknown).size);
            }
        }
        let mut basis: Vec<Scaled> = Vec::new();
        let mut places = Vec::new();
        for (place, function) in functions.iter().enumerate() {
            let mut rest = Scaled::new(function, &units);
            // A second round removes what rounding left of the first.
            for direction in basis.iter().chain(&basis) {
                rest.remove(direction);
            }
            if rest.length() > DEPENDENT * rest.size {
                basis.push(rest);
                places.push(place);
            } else if rest.constant.value.abs() > DEPENDENT.sqrt() * rest.constant.size {
                return None;
            }
        }
        Some(places)
    }
}

/// A function whose weights are each in their unknown's unit.
struct Scaled {
    weights: ndarray::Array1<f64>,
    /// The largest of their sizes.
    size: f64,
    constant: Weight,
}

impl Scaled {
    fn new(function: &Linear, units: &BTreeMap<Unknown, f64>) -> Self {
        let mut weights = Vec::new();
        let mut size: f64 = 0.0;
        for (&unknown, unit) in units {
            let weight = function.weight(unknown);
            weights.push(weight.without_rounding() / unit);
            size = size.max(weight.size / unit);
        }
        Self { weights: weights.into(), size, constant: function.constant }
    }

    fn length(&self) -> f64 {
        self.weights.dot(&self.weights).sqrt()
    }

    fn remove(&mut self, direction: &Self) {
        let multiple = self.weights.dot(&direction.weights) / direction.length().powi(2);
        self.weights.scaled_add(-multiple, &direction.weights);
        self.constant.add_multiple(-multiple, direction.constant);
        // The multiple has rounding of its own.
        self.constant.size += direction.constant.size * self.size / direction.length();
    }
}
