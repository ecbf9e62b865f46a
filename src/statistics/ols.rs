//! Ordinary least squares, from the same summary of the rows.

use std::marker::PhantomData;

use ndarray::Array1;

use crate::error::{Result, check};
use crate::numerics::marginal::Marginal;
use crate::real::{Real, narrow_vector};
use crate::statistics::Statistics;

/// The least-squares fit, with classical standard errors. It ignores the prior and any known σ.
///
/// ```
/// use bayeslm::{Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let ols = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0])?.ols()?;
///
/// assert!((ols.coefficients()[1] - 0.8).abs() < 1e-14);
/// assert!((ols.residual_sum_of_squares() - 3.6).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Ols<F> {
    coefficients: Vec<f64>,
    /// The square roots of the diagonal of (XᵀX)⁻¹.
    unit_errors: Vec<f64>,
    residual_norm: f64,
    response_norm: f64,
    degrees_of_freedom: f64,
    float: PhantomData<F>,
}

impl Statistics {
    /// The least-squares fit.
    ///
    /// # Errors
    /// [`Error::Unidentified`](crate::Error::Unidentified) if columns are collinear.
    pub fn ols(&self) -> Result<Ols<f64>> {
        Ols::new(self)
    }
}

impl<F: Real> Ols<F> {
    pub(crate) fn new(statistics: &Statistics) -> Result<Self> {
        let unit_errors = statistics.unit_errors()?.to_vec();
        let factor = statistics.factor(true);
        let mut coefficients = factor.solve();
        factor.frame.unshift_coefficients(&mut coefficients);
        check::representable("the least-squares fit", &unit_errors)?;
        check::representable_as::<F>("the least-squares fit", &coefficients)?;
        Ok(Self {
            coefficients,
            unit_errors,
            residual_norm: factor.residual_norm(),
            response_norm: statistics.response_norm(),
            degrees_of_freedom: statistics.residual_rows(factor.columns()).max(0.0),
            float: PhantomData,
        })
    }

    /// β̂ = (XᵀX)⁻¹Xᵀy
    pub fn coefficients(&self) -> Array1<F> {
        narrow_vector(self.coefficients.iter().copied())
    }

    /// s·√(XᵀX)⁻¹ⱼⱼ, where s is the [residual sd](Self::residual_sd).
    pub fn standard_errors(&self) -> Array1<F> {
        narrow_vector(self.unit_errors.iter().map(|error| self.wide_residual_sd() * error))
    }

    /// s = √(RSS/(n − p)). It is infinite when there are no more rows than coefficients.
    pub fn residual_sd(&self) -> F {
        F::narrow(self.wide_residual_sd())
    }

    /// RSS = ‖y − Xβ̂‖²
    pub fn residual_sum_of_squares(&self) -> F {
        F::narrow(self.residual_norm.powi(2))
    }

    /// n − p
    pub fn degrees_of_freedom(&self) -> F {
        F::narrow(self.degrees_of_freedom)
    }

    /// 1 − RSS/TSS, with TSS taken about the mean if there is an intercept. A constant y gives 1.
    pub fn r_squared(&self) -> F {
        let unexplained =
            if self.response_norm > 0.0 { self.residual_norm / self.response_norm } else { 0.0 };
        F::narrow(1.0 - unexplained.powi(2))
    }

    /// The Student-t confidence interval `(low, high)` of one coefficient.
    ///
    /// # Errors
    /// If there is no such coefficient, or unless 0 < `level` < 1.
    pub fn confidence_interval(&self, index: usize, level: F) -> Result<(F, F)> {
        check::index("coefficient", index, self.coefficients.len())?;
        check::PROBABILITY.scalar("level", level)?;
        if self.degrees_of_freedom == 0.0 {
            return Ok((F::neg_infinity(), F::infinity()));
        }
        let scale = self.wide_residual_sd() * self.unit_errors[index];
        Marginal::student(self.coefficients[index], scale, self.degrees_of_freedom).interval(level)
    }

    fn wide_residual_sd(&self) -> f64 {
        if self.degrees_of_freedom > 0.0 {
            self.residual_norm / self.degrees_of_freedom.sqrt()
        } else {
            f64::INFINITY
        }
    }
}
