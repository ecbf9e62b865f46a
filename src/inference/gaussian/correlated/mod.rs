//! The cross-products of rows whose errors are correlated within a unit.
//!
//! A row less its regression on its unit's earlier rows, over the sd that is left, is its innovation.
//! Innovations are independent and of one variance, so their cross-products are the Gaussian's:
//!
//! ```text
//! XᵀΣ⁻¹X = Σᵢ (aᵢᵀXᵢ)ᵀ(aᵢᵀXᵢ)      where Xᵢ is row i's window: itself, and the rows that it rests on
//! ```

mod groups;
mod windows;

use ndarray::Axis;

use self::groups::GroupedRows;
use self::windows::Windows;
use super::{SolverRows, Spread, Whitening};
use crate::error::Result;
use crate::inference::layout::Layout;
use crate::inference::summary::{Products, RowSummary};
use crate::model::{Correlation, Rows};

#[derive(Debug)]
pub(crate) struct CorrelatedRows {
    pub spread: Spread,
    windows: Windows,
    /// If the model has grouped terms.
    groups: Option<GroupedRows>,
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
        let rows = rows.select(&visits.units.concat());
        let mut solver_rows = SolverRows::new(layout, whitening, summary, &rows)?;
        if let Some(precisions) = &rows.precisions {
            let roots = precisions.sqrt().insert_axis(Axis(1));
            solver_rows.dense *= &roots;
            for z in &mut solver_rows.coded.columns {
                *z *= &roots;
            }
        }
        let windows = Windows::new(correlation, &visits, layout, &rows, &solver_rows.dense)?;
        let has_groups = !layout.grouped.is_empty();
        let groups = has_groups.then(|| GroupedRows::new(solver_rows, &windows, products));
        Ok(Self { spread: Spread::new(layout, &rows)?, windows, groups: groups.transpose()? })
    }

    /// `like` has the shape of the products. `None` if some correlation is 1 to rounding.
    pub fn at(&self, layout: &Layout, point: &[f64], like: &Products) -> Option<Decorrelated> {
        let innovations = self.windows.innovations(layout, point)?;
        let mut products = like.zeroed();
        products.dense = self.windows.dense_products(&innovations);
        if let Some(groups) = &self.groups {
            groups.add_to(&mut products, &self.windows, &innovations);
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
        self.windows.cost() + self.groups.as_ref().map_or(0.0, GroupedRows::cost)
    }
}
