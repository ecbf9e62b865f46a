//! What the terms leave, as a polynomial in their parameters.
//!
//! The determinant and the cross-products that an elimination leaves are smooth in θ, and bend over
//! distances near 1. With hundreds of groups the posterior is far narrower than that. So a few
//! eliminations give all the others.
//!
//! The polynomial is in Newton's form. Along each axis the nodes are z₀, z₁, …, and the term of
//! orders (i, j) is a multiple of Π(x − z₀…zᵢ₋₁)·Π(y − z₀…zⱼ₋₁). It is 0 at the points of all earlier
//! terms, so each elimination adds one term and changes no other (Chkifa, Cohen and Schwab 2014).

use ndarray::Array2;

use super::{Eliminated, Solver};
use crate::error::Result;
use crate::inference::sampling::Report;
use crate::numerics::linalg;

/// The nodes along an axis, in spacings from the anchor.
const NODES: [f64; Interpolant::MAX_DEGREE + 1] = [0.0, 1.0, -1.0, 2.0, -2.0];

/// With q groups the sd of a scale's logarithm is at least 1/√(2q), and most often near twice that.
/// The spacing is this over √q.
const SPACING: f64 = 2.0;

/// With fewer groups in a term, its scales' posterior is too wide.
const MIN_GROUPS: usize = 200;

/// It is not trusted further from its anchor than this.
const REACH: f64 = 0.7;

#[derive(Clone)]
pub(crate) struct Interpolant {
    anchor: Vec<f64>,
    spacings: Vec<f64>,
    /// By rising degree.
    terms: Vec<NewtonTerm>,
}

#[derive(Clone)]
struct NewtonTerm {
    /// Its order along each axis.
    orders: Vec<usize>,
    ln_determinant: f64,
    left: Array2<f64>,
}

fn degree_of(orders: &[usize]) -> usize {
    orders.iter().sum()
}

/// Every way to share a degree among some axes.
fn orders_of_degree(degree: usize, axes: usize) -> Vec<Vec<usize>> {
    if axes == 1 {
        return vec![vec![degree]];
    }
    let mut all = Vec::new();
    for last in 0..=degree {
        for mut orders in orders_of_degree(degree - last, axes - 1) {
            orders.push(last);
            all.push(orders);
        }
    }
    all
}

impl Interpolant {
    pub const MAX_DEGREE: usize = 4;

    /// Whether all of a model's terms have enough groups.
    pub fn serves(solver: &Solver) -> bool {
        let layout = &solver.layout;
        let mut learned = layout.terms().filter(|placed| placed.covariance.is_some());
        layout.term_parameters() > 0
            && layout.smooths.is_empty()
            && learned.all(|placed| placed.repeats() >= MIN_GROUPS)
    }

    /// About this θ, with no terms yet.
    pub fn new(solver: &Solver, point: &[f64]) -> Self {
        let anchor = point[..solver.layout.term_parameters()].to_vec();
        let mut spacings = vec![0.0; anchor.len()];
        for placed in solver.layout.terms() {
            let Some(covariance) = &placed.covariance else { continue };
            spacings[covariance.range.clone()].fill(SPACING / (placed.repeats() as f64).sqrt());
        }
        Self { anchor, spacings, terms: Vec::new() }
    }

    /// Adds the terms up to a degree. `None` if there is no factor at one of their points.
    pub fn raised(
        mut self,
        solver: &Solver,
        degree: usize,
        report: Report<'_>,
    ) -> Result<Option<Self>> {
        let first = self.terms.last().map_or(0, |term| degree_of(&term.orders) + 1);
        for degree in first..=degree {
            let eliminate = |orders: Vec<usize>| {
                let Eliminated { left, ln_determinant, .. } =
                    solver.eliminate_at(&self.point_of(&orders))?;
                Some(NewtonTerm { orders, ln_determinant, left })
            };
            for found in linalg::map(orders_of_degree(degree, self.anchor.len()), eliminate) {
                let Some(found) = found else { return Ok(None) };
                self.add(found);
            }
            report(self.terms.len(), (self.terms.len() + 1).next_power_of_two())?;
        }
        Ok(Some(self))
    }

    /// Adds the term that takes it through the values at that term's own point.
    fn add(&mut self, mut term: NewtonTerm) {
        let point = self.point_of(&term.orders);
        for earlier in &self.terms {
            let weight = self.basis(&earlier.orders, &point);
            term.ln_determinant -= weight * earlier.ln_determinant;
            term.left.scaled_add(-weight, &earlier.left);
        }
        let own = self.basis(&term.orders, &point);
        term.ln_determinant /= own;
        term.left /= own;
        self.terms.push(term);
    }

    fn point_of(&self, orders: &[usize]) -> Vec<f64> {
        let along = |k: usize| self.anchor[k] + self.spacings[k] * NODES[orders[k]];
        (0..orders.len()).map(along).collect()
    }

    fn basis(&self, orders: &[usize], point: &[f64]) -> f64 {
        let mut product = 1.0;
        for (k, &order) in orders.iter().enumerate() {
            let at = (point[k] - self.anchor[k]) / self.spacings[k];
            product *= NODES[..order].iter().map(|node| at - node).product::<f64>();
        }
        product
    }

    /// Without its terms of the highest degree.
    pub fn lowered(&self) -> Self {
        let degree = self.terms.last().map_or(0, |term| degree_of(&term.orders));
        let lower = self.terms.iter().filter(|term| degree_of(&term.orders) < degree);
        Self {
            anchor: self.anchor.clone(),
            spacings: self.spacings.clone(),
            terms: lower.cloned().collect(),
        }
    }

    /// It has no rows of the factor. `None` out of reach.
    pub fn at(&self, point: &[f64]) -> Option<Eliminated> {
        if self.anchor.iter().zip(point).any(|(anchor, entry)| (entry - anchor).abs() > REACH) {
            return None;
        }
        let mut left = Array2::zeros(self.terms.first()?.left.raw_dim());
        let mut ln_determinant = 0.0;
        for term in &self.terms {
            let weight = self.basis(&term.orders, point);
            ln_determinant += weight * term.ln_determinant;
            left.scaled_add(weight, &term.left);
        }
        let corner = Array2::zeros((0, left.ncols()));
        Some(Eliminated { fronts: Vec::new(), corner, left, ln_determinant })
    }
}
