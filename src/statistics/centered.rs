//! The regression that is left once a flat intercept is integrated out.

use ndarray::{Array1, Array2, aview1, s};

use super::Statistics;
use crate::error::{Error, Result};
use crate::linalg::{self, Svd};

/// How a prior that is the same for every column treats their units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// The prior is on βⱼ·sdⱼ, so no answer depends on a column's units. The standard deviation
    /// has divisor n, and is taken about 0 if there is no intercept.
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
    /// The means of the slope columns and of y, or zeros without an intercept.
    pub means: Vec<f64>,
    /// The index of the first slope: 1 with an intercept, 0 without.
    pub first: usize,
    /// The rows left to the slopes and the noise.
    pub degrees_of_freedom: f64,
    /// The square root of the rows' total weight.
    pub root_weight: f64,
}

/// The singular values of scaled slope columns, and y in their terms.
pub(crate) struct Spectrum {
    /// Those above rounding error.
    pub values: Vec<f64>,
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
        let unshifted = statistics.factor.unshifted();
        let mut r = unshifted.slice(s![first.., first..]).to_owned();
        let mut rounding = statistics.rounding_levels().split_off(first);
        let mut norms = vec![0.0; r.ncols() - 1];
        for ((mut column, norm), rounding) in
            r.columns_mut().into_iter().zip(&mut norms).zip(&mut rounding)
        {
            let length = linalg::norm(&column);
            if length > *rounding {
                column /= length;
                (*norm, *rounding) = (length, *rounding / length);
            } else {
                column.fill(0.0);
                *rounding = 0.0;
            }
        }
        let (root_weight, means) = match first {
            0 => (statistics.rows.sqrt(), vec![0.0; r.ncols()]),
            _ => (unshifted[[0, 0]], (&unshifted.slice(s![0, 1..]) / unshifted[[0, 0]]).to_vec()),
        };
        let degrees_of_freedom = statistics.rows - first as f64;
        Self { r, norms, rounding, means, first, degrees_of_freedom, root_weight }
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
                Err(Error::Constant { label: statistics.names.label(self.first + j) })
            }
        };
        self.norms.iter().enumerate().map(scale).collect()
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
        let slopes = self.slopes();
        // Rank is judged at unit norms, and only what is left is scaled.
        let Svd { u, values, v } = linalg::svd(&self.r.slice(s![..-1, ..-1]))?;
        let noise = aview1(&self.rounding[..slopes]).dot(&v.abs());
        let rank = values.iter().zip(noise).take_while(|&(&value, noise)| value > noise).count();
        let (u, values, v) =
            (u.slice(s![.., ..rank]), values.slice(s![..rank]), v.slice(s![.., ..rank]));
        let response = self.r.slice(s![..-1, -1]);
        let explained: Array1<f64> = u.t().dot(&response);
        let residual =
            linalg::norm(&(&response - &u.dot(&explained))).hypot(self.r[[slopes, slopes]]);
        let fit: Array1<f64> = (explained.clone() / values).dot(&v.t()).abs();
        let noise = self.rounding[slopes] + aview1(&self.rounding[..slopes]).dot(&fit);

        let multiples = &aview1(&self.norms) / &aview1(scales);
        let scaled = linalg::svd(&((&v * &values).reversed_axes() * &multiples))?;
        Ok(Spectrum {
            values: scaled.values.to_vec(),
            projections: scaled.u.t().dot(&explained).to_vec(),
            residual: if residual > noise { residual } else { 0.0 },
        })
    }

    /// All p coefficients, with the intercept that goes with these slopes.
    pub fn with_intercept(&self, slopes: &[f64]) -> Vec<f64> {
        let intercept = self.means[self.slopes()] - linalg::dot(&self.means, slopes);
        [&[intercept][..self.first], slopes].concat()
    }

    /// The columns' means, with 0 for the intercept.
    pub fn center(&self) -> Array1<f64> {
        std::iter::repeat_n(0.0, self.first)
            .chain(self.means[..self.slopes()].iter().copied())
            .collect()
    }

    /// Refuses statistics with no rows to spare for anything but the intercept.
    pub fn check_rows(&self, purpose: &'static str) -> Result<()> {
        if self.degrees_of_freedom > 0.0 { Ok(()) } else { Err(self.too_few_rows(purpose)) }
    }

    pub fn too_few_rows(&self, purpose: &'static str) -> Error {
        Error::TooFewRows { rows: self.degrees_of_freedom + self.first as f64, purpose }
    }
}
