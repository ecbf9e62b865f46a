//! The [`Geometry`] of summarised columns.

use ndarray::{Axis, s};

use super::Statistics;
use crate::error::{Error, Result};
use crate::numerics::linalg::{self, Geometry, Span};

/// The largest relative error of a number that was stored in half precision.
const HALF_ROUNDING: f64 = 1.0 / 2048.0;

impl Geometry {
    pub fn of(statistics: &Statistics) -> Self {
        let mut factor = statistics.sums.folded().into_owned();
        let count = statistics.columns();
        let has_intercept = statistics.intercept() == Some(0)
            && factor.frame.leads_with(linalg::Constant::LEADING_ONES);
        if !has_intercept {
            factor.r = factor.unshifted();
            factor.frame = linalg::Frame::identity(count);
        }
        let vectors = linalg::row_major(&factor.design().t());
        let origins = factor.frame.origin[..count].to_vec();
        let is_zero = |j: usize| origins[j] == 0.0 && vectors.row(j).iter().all(|&v| v == 0.0);
        Self {
            rounding: statistics.rounding_levels(&factor)[..count].to_vec(),
            is_zero: (0..count).map(is_zero).collect(),
            vectors,
            origins,
            has_intercept,
        }
    }

    /// For columns from which effects have been swept, with errors of these sizes.
    pub fn of_swept(statistics: &Statistics, rounding: Vec<f64>, is_zero: Vec<bool>) -> Self {
        let vectors = linalg::row_major(&statistics.root().slice(s![.., ..-1]).t());
        let origins = vec![0.0; statistics.columns()];
        Self { vectors, rounding, origins, has_intercept: false, is_zero }
    }

    /// Checks that these columns are not collinear to within the precision of those among them
    /// that were stored as 16-bit floats.
    pub fn check_half_precision(
        statistics: &Statistics,
        columns: impl Iterator<Item = usize>,
        halves: &[usize],
    ) -> Result<()> {
        let mut geometry = Self::of(statistics);
        let sizes = statistics.root().map_axis(Axis(0), linalg::norm);
        // A typical error is under half of the largest.
        for &j in halves.iter() {
            geometry.rounding[j] += 0.5 * HALF_ROUNDING * sizes[j];
        }
        let mut span = Span::new(&geometry);
        let Some(found) = columns.into_iter().find_map(|j| span.add(j)) else { return Ok(()) };
        let columns: Vec<usize> =
            found.weights.iter().map(|&(column, _)| column).chain([found.column]).collect();
        let labels = columns.iter().map(|&column| statistics.names.label(column)).collect();
        Err(Error::Unidentified { columns, labels })
    }
}
