//! The regression that is left once a flat intercept is integrated out.
//!
//! Integrating over the intercept centres the other columns and y, and costs one degree of freedom.
//! In the triangle R, whose first column is the intercept, that is dropping the first row and column.

use ndarray::{Array1, Array2, Axis, aview1, s};

use super::{Statistics, Tally};
use crate::error::{Error, Result};
use crate::numerics::linalg;
use crate::numerics::linalg::{Frame, Svd};
use crate::numerics::marginal::LN_SQRT_2PI;

/// A row of the triangle whose entries are all below this share of their rounding error is left out
/// of a decomposition.
const NEGLIGIBLE_SHARE: f64 = 0.1;

/// How a prior that is the same for every column treats their units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaling {
    /// The prior is on βⱼ·sdⱼ, so no answer depends on a column's units. The standard deviation
    /// is weighted, has the total weight as its divisor, and is taken about 0 if there is no
    /// intercept.
    Standardized,
    /// The prior is on βⱼ itself. Use it when the columns share their units.
    AsGiven,
}

/// The slopes' part of the rows: every column but the intercept, centred if there is one.
#[derive(Clone, Debug)]
pub(crate) struct Centered {
    /// The triangle of the k slope columns and y. Slope columns are divided by their `norms`.
    pub r: Array2<f64>,
    /// The slope columns' norms, or 0 where a column is constant up to rounding.
    pub norms: Vec<f64>,
    /// The rounding error in each column of `r`.
    pub rounding: Vec<f64>,
    /// The terms of the coefficients here: the intercept first, held as the fit at the means.
    pub frame: Frame,
    /// The mean of y, or 0 without an intercept.
    pub response_mean: f64,
    /// The index of the first slope: 1 with an intercept, 0 without.
    pub first: usize,
    /// The rows left to the slopes and the noise.
    pub degrees_of_freedom: f64,
    /// The square root of the rows' total weight.
    pub root_weight: f64,
    pub tally: Tally,
}

/// The singular values of scaled slope columns, and y in their terms.
#[derive(Debug)]
pub(crate) struct Spectrum {
    /// Those above rounding error.
    pub values: Vec<f64>,
    /// Their directions among the scaled slopes, as columns.
    pub directions: Array2<f64>,
    /// y's component along each.
    pub projections: Vec<f64>,
    /// The norm of the rest of y, or 0 if that is rounding error.
    pub residual: f64,
}

impl Centered {
    pub fn new(statistics: &Statistics) -> Self {
        Self::from_column(statistics, usize::from(statistics.has_intercept()))
    }

    /// `first` is 1 to integrate the intercept out, and 0 to treat it like any column.
    pub fn from_column(statistics: &Statistics, first: usize) -> Self {
        let mut factor = statistics.sums.folded().into_owned();
        if first == 0 {
            factor.drop_intercept();
        }
        let mut r = factor.r.slice(s![first.., first..]).to_owned();
        let mut rounding = statistics.rounding_levels(&factor).split_off(first);
        let mut norms = vec![0.0; r.ncols() - 1];
        for j in 0..norms.len() {
            let mut column = r.column_mut(j);
            let length = linalg::norm(&column);
            if length > rounding[j] {
                column /= length;
                norms[j] = length;
                rounding[j] /= length;
            } else {
                column.fill(0.0);
                rounding[j] = 0.0;
            }
        }
        let tally = statistics.tally;
        let mut frame = factor.frame;
        if first == 1 {
            // R's first row holds each mean's distance from the origin.
            for j in 1..frame.origin.len() {
                frame.origin[j] += factor.r[[0, j]] / factor.r[[0, 0]];
            }
        }
        let response_mean = std::mem::take(&mut frame.origin[statistics.columns()]);
        let degrees_of_freedom = statistics.residual_rows(first);
        let root_weight = tally.weight.sqrt();
        Self {
            r,
            norms,
            rounding,
            frame,
            response_mean,
            first,
            degrees_of_freedom,
            root_weight,
            tally,
        }
    }

    /// The caller's column for a slope.
    pub fn column_of(&self, slope: usize) -> usize {
        self.frame.column_at(self.first + slope)
    }

    /// The slope for one of the caller's columns, other than the intercept.
    pub fn slope_of(&self, column: usize) -> usize {
        self.frame.position_of(column) - self.first
    }

    /// One value for each of the caller's columns.
    pub fn by_column<T: Copy>(&self, intercept: T, slopes: impl IntoIterator<Item = T>) -> Vec<T> {
        let mut values: Vec<T> = slopes.into_iter().collect();
        if self.first == 1 {
            values.insert(self.frame.lead, intercept);
        }
        values
    }

    pub fn slopes(&self) -> usize {
        self.norms.len()
    }

    /// The norm of y about its mean, or 0 if that is rounding error.
    pub fn response_norm(&self) -> f64 {
        let norm = linalg::norm(self.r.column(self.slopes()));
        if norm > self.rounding[self.slopes()] { norm } else { 0.0 }
    }

    /// The standard deviation of y, which must not be 0.
    pub fn response_sd(&self) -> Result<f64> {
        match self.response_norm() {
            0.0 => Err(Error::Constant { label: "y".to_owned() }),
            norm => Ok(norm / self.root_weight),
        }
    }

    /// What each slope is multiplied by before a shared prior applies to it.
    pub fn scales(&self, scaling: Scaling, statistics: &Statistics) -> Result<Vec<f64>> {
        let scale = |(j, &norm): (usize, &f64)| match scaling {
            Scaling::AsGiven => Ok(1.0),
            Scaling::Standardized if norm > 0.0 => Ok(norm / self.root_weight),
            Scaling::Standardized => {
                Err(Error::Constant { label: statistics.names.label(self.column_of(j)) })
            }
        };
        self.norms.iter().enumerate().map(scale).collect()
    }

    /// As [`scales`](Self::scales), for a prior that is a multiple of σ. If it is standardised, σ
    /// is that of a row of average weight, so that the scale of the weights does not matter.
    pub fn scales_in_noise(&self, scaling: Scaling, statistics: &Statistics) -> Result<Vec<f64>> {
        let multiple = match scaling {
            Scaling::Standardized => self.root_weight / self.tally.rows.sqrt(),
            Scaling::AsGiven => 1.0,
        };
        Ok(self.scales(scaling, statistics)?.into_iter().map(|scale| scale * multiple).collect())
    }

    /// The scales that leave every column at unit norm.
    pub fn unit_scales(&self) -> Vec<f64> {
        self.norms.iter().map(|&norm| if norm > 0.0 { norm } else { 1.0 }).collect()
    }

    /// The triangle for the coefficients βⱼ·scalesⱼ.
    pub fn scaled(&self, scales: &[f64]) -> Array2<f64> {
        let multiples = self.norms.iter().zip(scales).map(|(norm, scale)| norm / scale);
        &self.r * &multiples.chain([1.0]).collect::<Array1<f64>>()
    }

    /// The spectrum for the coefficients βⱼ·scalesⱼ.
    pub fn spectrum(&self, scales: &[f64]) -> Result<Spectrum> {
        self.spectrum_of(|rows| rows / aview1(scales))
    }

    /// The spectrum of the columns that a linear map makes of rows in the slopes' own.
    pub fn spectrum_of(&self, columns: impl Fn(Array2<f64>) -> Array2<f64>) -> Result<Spectrum> {
        let slopes = self.slopes();
        // With more columns than rows, most of the triangle is rounding error.
        let is_used = |&i: &usize| {
            (i..slopes).any(|j| self.r[[i, j]].abs() > NEGLIGIBLE_SHARE * self.rounding[j])
        };
        let (used, idle): (Vec<usize>, Vec<usize>) = (0..=slopes).partition(is_used);
        let rows = self.r.select(Axis(0), &used);
        // Rank is judged at unit norms, and only what is left is scaled.
        let Svd { u, values, v } = linalg::svd(&rows.slice(s![.., ..-1]))?;
        let noise = aview1(&self.rounding[..slopes]).dot(&v.abs());
        let rank = values.iter().zip(noise).take_while(|&(&value, noise)| value > noise).count();
        let u = u.slice(s![.., ..rank]);
        let values = values.slice(s![..rank]);
        let v = v.slice(s![.., ..rank]);
        let response = rows.column(slopes);
        let explained: Array1<f64> = u.t().dot(&response);
        let unexplained = linalg::norm(&(&response - &u.dot(&explained)));
        let in_idle_rows = linalg::norm(idle.iter().map(|&i| &self.r[[i, slopes]]));
        let residual = unexplained.hypot(in_idle_rows);
        let fit: Array1<f64> = (explained.clone() / values).dot(&v.t()).abs();
        let noise = self.rounding[slopes] + aview1(&self.rounding[..slopes]).dot(&fit);

        let in_own_units = (&v * &values).reversed_axes() * aview1(&self.norms);
        let scaled = linalg::svd(&columns(in_own_units))?;
        Ok(Spectrum {
            values: scaled.values.to_vec(),
            projections: scaled.u.t().dot(&explained).to_vec(),
            directions: scaled.v,
            residual: if residual > noise { residual } else { 0.0 },
        })
    }

    /// The part of the log evidence that is the same under every prior on the slopes and σ.
    pub fn ln_flat_constant(&self) -> f64 {
        let of_intercept = self.first as f64 * (self.root_weight * self.frame.unit.abs()).ln();
        0.5 * self.tally.ln_weights - self.degrees_of_freedom * LN_SQRT_2PI - of_intercept
    }

    /// All p coefficients, with the intercept that goes with these slopes.
    pub fn with_intercept(&self, slopes: &[f64]) -> Vec<f64> {
        let mut all = [&[self.response_mean][..self.first], slopes].concat();
        self.frame.unshift_coefficients(&mut all);
        all
    }

    /// Refuses statistics with no rows left for anything but the intercept.
    pub fn check_rows(&self, purpose: &'static str) -> Result<()> {
        if self.degrees_of_freedom > 0.0 { Ok(()) } else { Err(self.too_few_rows(purpose)) }
    }

    pub fn too_few_rows(&self, purpose: &'static str) -> Error {
        Error::too_few_rows(self.tally.rows, purpose)
    }
}
