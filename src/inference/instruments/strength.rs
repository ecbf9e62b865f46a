//! How strong the instruments are, and how far two-stage least squares' own interval can then be trusted.
//!
//! The effective F (Montiel Olea and Pflueger 2013) is the squared norm of what the instruments explain
//! of a regressor, over the trace of its covariance. With one instrument it is the squared t statistic,
//! and under iid errors the usual F. With e more instruments than regressors, the estimate's bias can
//! reach e/√((e + 1)·F) standard errors.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};

use crate::inference::sandwich::Sandwich;
use crate::numerics::linalg;
use crate::numerics::marginal::student_excess;

/// From this F on, the usual 95% interval of one instrument covers 0.94 or more at any correlation.
const STRONG_F: f64 = 50.0;

/// A bias of so many standard errors costs such an interval about 0.01 more.
const MOST_BIAS: f64 = 0.2;

/// Several endogenous regressors need this share of the F that is strong.
const LEAST_SHARE: f64 = 0.5;

/// Trust in the usual law rises a little between the first two shares of that F, and in full between
/// the last two. Where the first stage is strong by chance the usual interval misses, and where it is
/// weak by chance the other one does. A plain switch would make both mistakes, and cover 0.92. A little
/// of the usual law is enough to mend the second.
const FIRST_RISE: Range<f64> = 0.1..0.24;
const LITTLE_TRUST: f64 = 0.25;
const LAST_RISE: Range<f64> = 0.7..1.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Strength {
    pub effective_f: f64,
    /// What counts as strong, given how many instruments there are, and how well their errors are known.
    strong_f: f64,
}

impl Strength {
    pub const PERFECT: Self = Self { effective_f: f64::INFINITY, strong_f: STRONG_F };

    /// Of a regression whose last columns are so many instruments. Given other endogenous regressors, its
    /// outcome is what those leave of one (Sanderson and Windmeijer 2016).
    pub fn of(reduced: &Sandwich, instruments: usize, regressors: usize) -> Self {
        let axes = instrument_axes(reduced, instruments);
        let sampled = reduced.sampled(axes.clone());
        let ratio = linalg::norm(&sampled.estimates) / linalg::norm(&sampled.loadings);
        let excess = (instruments - regressors) as f64;
        let fitted = reduced.sampling(fitted_direction(&axes, &sampled.estimates));
        let for_bias = (excess / MOST_BIAS).powi(2) / (excess + 1.0);
        Self {
            effective_f: ratio * ratio * instruments as f64 / (excess + 1.0),
            strong_f: STRONG_F.max(for_bias) * student_excess(fitted.degrees_of_freedom).powi(2),
        }
    }

    /// Below it, several endogenous regressors are refused.
    pub fn least_f(self) -> f64 {
        LEAST_SHARE * self.strong_f
    }

    /// From 0 to 1: the weight of two-stage least squares' own law.
    pub fn trust(self) -> f64 {
        let share = self.effective_f / self.strong_f;
        let along =
            |rise: Range<f64>| ((share - rise.start) / (rise.end - rise.start)).clamp(0.0, 1.0);
        LITTLE_TRUST * along(FIRST_RISE) + (1.0 - LITTLE_TRUST) * along(LAST_RISE)
    }
}

/// The contrasts that give what a regression's last columns explain, on orthonormal axes.
pub(super) fn instrument_axes(reduced: &Sandwich, instruments: usize) -> Array2<f64> {
    let triangle = linalg::triangularize(&reduced.plain().statistics().root());
    let columns = triangle.ncols() - 1;
    triangle.slice(s![columns - instruments..columns, ..columns]).to_owned()
}

/// The contrast along what those explain of a regressor, or along the first if that is nothing.
pub(super) fn fitted_direction(axes: &Array2<f64>, explained: &Array1<f64>) -> Array1<f64> {
    match linalg::norm(explained) {
        0.0 => axes.index_axis(Axis(0), 0).to_owned(),
        length => (explained / length).dot(axes),
    }
}
