//! The cross-products of rows whose errors are correlated within a unit.
//!
//! A row less its regression on its unit's earlier rows, over the sd that is left, is its innovation.
//! Innovations are independent and of one variance, so their cross-products are the Gaussian's:
//!
//! ```text
//! XᵀΣ⁻¹X = Σᵢ (aᵢᵀXᵢ)ᵀ(aᵢᵀXᵢ)      where Xᵢ is row i's window: itself, and the rows that it rests on
//! ```

mod groups;
mod links;
mod windows;

use ndarray::{Array1, Array2, Axis};

use self::groups::GroupedRows;
use self::links::{Link, Links};
use self::windows::Windows;
use super::{SolverRows, Spread, Whitening};
use crate::error::Result;
use crate::inference::layout::Layout;
use crate::inference::summary::{Products, RowSummary};
use crate::model::{Correlation, Rows};
use crate::numerics::random::{Generator, normal};

#[derive(Clone, Debug)]
pub(crate) struct CorrelatedRows {
    pub spread: Spread,
    /// The rows are unit after unit, each in the order of time. These are their places as they were given.
    order: Vec<usize>,
    /// The roots of their precisions, which all their columns have been multiplied by.
    roots: Array1<f64>,
    dense: Array2<f64>,
    windows: Windows,
    links: Links,
    /// If the model has grouped terms.
    groups: Option<GroupedRows>,
}

/// Each row's whitened residual, and its precision times σ².
pub(crate) struct Working {
    pub residuals: Vec<f64>,
    pub weights: Vec<f64>,
}

/// The rows at one θ.
pub(crate) struct Decorrelated {
    pub products: Products,
    /// ln det of a root of the errors' correlation matrix.
    pub ln_determinant: f64,
}

impl CorrelatedRows {
    /// It adds to `products` an empty cell for each two levels that a unit's correlation links.
    pub(super) fn new(
        correlation: &Correlation,
        layout: &Layout,
        whitening: &Whitening,
        summary: &RowSummary,
        rows: &Rows,
        products: &mut Products,
    ) -> Result<Self> {
        let visits = correlation.visits(rows)?;
        let order = visits.units.concat();
        let rows = rows.select(&order);
        let SolverRows { mut coded, mut dense } =
            SolverRows::new(layout, whitening, summary, &rows)?;
        let roots = Array1::from_shape_fn(rows.len(), |row| rows.weights().precision(row).sqrt());
        for columns in coded.columns.iter_mut().chain([&mut dense]) {
            *columns *= &roots.view().insert_axis(Axis(1));
        }
        let windows = Windows::new(correlation, &visits, layout, &rows, &dense)?;
        let links = Links::new(&windows);
        let has_groups = !layout.grouped.is_empty();
        let groups = has_groups.then(|| GroupedRows::new(coded, &links, products)).transpose()?;
        Ok(Self {
            spread: Spread::new(layout, &rows)?,
            order,
            roots,
            dense,
            windows,
            links,
            groups,
        })
    }

    /// Adds a whitened amount to the outcome of each row as it was given.
    pub fn move_outcome(&mut self, changes: &[f64]) {
        let outcome = self.dense.ncols() - 1;
        for (place, &row) in self.order.iter().enumerate() {
            self.dense[[place, outcome]] += self.roots[place] * changes[row];
        }
        self.windows.refresh(&self.dense);
    }

    /// Residuals and weights under which a move that takes the errors as independent is still right.
    ///
    /// With Q = Σ⁻¹, let the diagonal W have the sums of its rows' sizes. Then W − Q is a sum of one square
    /// for each link. Given a draw of N((W − Q)f, σ²(W − Q)), the mean f has the precision W alone.
    pub fn independent(
        &self,
        layout: &Layout,
        point: &[f64],
        residuals: &[f64],
        noise_sd: f64,
        rng: &mut Generator,
    ) -> Option<Working> {
        let innovations = self.windows.innovations(layout, point)?;
        let precisions = self.links.precisions(&self.windows, &innovations);
        let scaled = Array2::from_shape_fn((self.order.len(), 1), |(place, _)| {
            self.roots[place] * residuals[self.order[place]]
        });
        let mut pulls = self.links.times(&precisions, &scaled).remove_axis(Axis(1));
        let mut sizes = vec![0.0; self.order.len()];
        self.links.each(|Link { number, row, other }| {
            let precision = precisions[number];
            sizes[row] += precision.abs();
            if other < row {
                sizes[other] += precision.abs();
                let noise = noise_sd * precision.abs().sqrt() * normal(rng);
                pulls[row] += noise;
                pulls[other] -= precision.signum() * noise;
            }
        });

        let mut working = Working { residuals: residuals.to_vec(), weights: sizes.clone() };
        for (place, &row) in self.order.iter().enumerate() {
            working.residuals[row] = pulls[place] / (sizes[place] * self.roots[place]);
            working.weights[row] = sizes[place] * self.roots[place].powi(2);
        }
        Some(working)
    }

    /// `like` has the shape of the products. `None` if some correlation is 1 to rounding.
    pub fn at(&self, layout: &Layout, point: &[f64], like: &Products) -> Option<Decorrelated> {
        let innovations = self.windows.innovations(layout, point)?;
        let mut products = like.zeroed();
        products.dense = self.windows.dense_products(&innovations);
        if let Some(groups) = &self.groups {
            let precisions = self.links.precisions(&self.windows, &innovations);
            groups.add_to(&mut products, &precisions, &self.links.times(&precisions, &self.dense));
        }
        Some(Decorrelated { products, ln_determinant: innovations.ln_determinant })
    }

    /// The log prior density of the spread's slopes and of the correlations' parameters.
    pub fn ln_prior(&self, layout: &Layout, point: &[f64]) -> f64 {
        let angles = &point[layout.correlation_parameters()];
        let of_correlation = layout.correlation.as_ref().map_or(0.0, |own| own.ln_prior(angles));
        of_correlation + self.spread.ln_prior(layout, point)
    }

    /// About how many nanoseconds [`at`](Self::at) takes.
    pub fn cost(&self) -> f64 {
        self.windows.cost()
            + self.groups.as_ref().map_or(0.0, |groups| groups.cost(self.dense.len()))
    }
}
