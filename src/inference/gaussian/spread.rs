//! The spread's columns, standardised and then rotated to be orthogonal. Their slopes are N(0, 1).

use ndarray::{Array1, Array2, ArrayRef1, Axis, aview_mut1, aview1};

use crate::error::{Error, Result};
use crate::inference::layout::Layout;
use crate::model::Rows;
use crate::numerics::linalg;
use crate::numerics::marginal::LN_SQRT_2PI;

/// A rotated column whose variance is below this is a sum of others that cancels.
const LEAST_VARIANCE: f64 = 1e-10;

#[derive(Clone, Debug)]
pub(crate) struct Spread {
    /// One a row. A model with no spread has none.
    pub columns: Array2<f64>,
    /// From their slopes to the caller's, and back.
    unrotate: Array2<f64>,
    rotate: Array2<f64>,
    variances: Array1<f64>,
    /// About the posterior sd of each one's slope.
    pub rough_sds: Array1<f64>,
}

impl Spread {
    pub fn new(layout: &Layout, rows: &Rows) -> Result<Self> {
        let no_spread = || Array2::zeros((rows.len(), 0));
        let z = rows.spread.as_ref().map_or_else(no_spread, |z| z - &layout.spread_center);
        let weighted = rows.weighted_spread(&layout.spread_center);
        let sds = weighted.map_axis(Axis(0), linalg::norm);
        if let Some(j) = sds.iter().position(|&sd| sd == 0.0) {
            let label = format!("the column {:?} of ln σ", layout.law.spread_names()[j]);
            return Err(Error::Constant { label });
        }
        let standard = weighted / &sds;
        let (variances, rotation) = if sds.is_empty() {
            (Array1::zeros(0), Array2::zeros((0, 0)))
        } else {
            linalg::symmetric_eigen(&standard.t().dot(&standard))?
        };
        let unrotate = &rotation / &sds.view().insert_axis(Axis(1));
        let count = rows.counts.as_ref().map_or(rows.len() as f64, |counts| counts.sum());
        Ok(Self {
            columns: linalg::row_major(&z.dot(&unrotate).t()),
            rotate: rotation.reversed_axes() * sds,
            rough_sds: (&variances * (2.0 * count) + 1.0).sqrt().recip(),
            unrotate,
            variances,
        })
    }

    /// The columns whose slopes the rows say something about.
    pub fn identified(&self) -> Vec<usize> {
        (0..self.variances.len()).filter(|&k| self.variances[k] > LEAST_VARIANCE).collect()
    }

    pub fn slopes(&self, layout: &Layout, point: &[f64]) -> Array1<f64> {
        self.rotate.dot(&aview1(&point[layout.spread_parameters()]))
    }

    pub fn set_slopes(&self, layout: &Layout, point: &mut [f64], slopes: &ArrayRef1<f64>) {
        aview_mut1(&mut point[layout.spread_parameters()]).assign(&self.unrotate.dot(slopes));
    }

    /// The log prior density of the slopes, in the caller's units.
    pub fn ln_prior(&self, layout: &Layout, point: &[f64]) -> f64 {
        let slopes = self.slopes(layout, point);
        let ln_sds = self.rotate.map_axis(Axis(0), linalg::norm).ln().sum();
        ln_sds - 0.5 * slopes.dot(&slopes) - slopes.len() as f64 * LN_SQRT_2PI
    }
}
