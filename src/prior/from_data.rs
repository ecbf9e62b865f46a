//! Priors that take their scale from the rows.

use ndarray::{Array2, s};

use super::{PrecisionRoot, Prior};
use crate::error::{Result, check};
use crate::real::Real;
use crate::statistics::{Centered, Flat, Scaling, Statistics};

/// How many standard deviations of y one of x may plausibly move it, as in rstanarm.
pub(crate) const WEAK_SCALE: f64 = 2.5;

impl<F: Real> Prior<F> {
    /// Zellner's g-prior: the slopes are N(0, g·σ²·(XᵀX)⁻¹), and an intercept is flat.
    ///
    /// With an intercept, X is the other columns centred. Every slope is then its least-squares
    /// value times g/(1 + g). Taking g = n makes the prior worth one row.
    ///
    /// # Errors
    /// Unless g is positive and finite, and the rows identify every coefficient.
    pub fn zellner_g(statistics: &Statistics, g: F) -> Result<Self> {
        let g = check::POSITIVE.scalar("g", g)?;
        statistics.check_full_rank()?;
        let columns = statistics.columns();
        let centered = Centered::new(statistics);
        let mut rows = Array2::zeros((centered.slopes(), columns));
        for (j, norm) in centered.norms.iter().enumerate() {
            let column = centered.r.slice(s![..-1, j]);
            rows.column_mut(centered.column_of(j)).scaled_add(norm / g.sqrt(), &column);
        }
        let flat = Flat::Columns(statistics.intercept().into_iter().collect());
        let root = PrecisionRoot::Dense { rows, flat };
        Ok(Self::new(vec![0.0; columns], root).relative_to_noise().with_names_of(&statistics.names))
    }

    /// Slope j is N(0, (2.5·sd(y)/sd(xⱼ))²), and an intercept is flat.
    ///
    /// It rules out absurd slopes and little else, and no answer under it depends on the units or
    /// the origin of any column. Without an intercept the sds are taken about 0.
    ///
    /// # Errors
    /// If y or a column other than the intercept does not vary.
    pub fn weakly_informative(statistics: &Statistics) -> Result<Self> {
        let centered = Centered::new(statistics);
        centered.check_rows("a prior scaled to the data")?;
        let scale = WEAK_SCALE * centered.response_sd()?;
        let scales = centered.scales(Scaling::Standardized, statistics)?;
        let slope_sds: Vec<f64> = scales.iter().map(|sd| scale / sd).collect();
        let reciprocals: Vec<f64> = slope_sds.iter().map(|sd| sd.recip()).collect();
        check::representable("a prior sd", slope_sds.iter().chain(&reciprocals))?;
        let sd = centered.by_column(f64::INFINITY, slope_sds);
        Ok(Self::new(vec![0.0; sd.len()], PrecisionRoot::Diagonal { sd })
            .with_names_of(&statistics.names))
    }
}
