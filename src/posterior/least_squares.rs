//! How the posterior relates to least squares.

use ndarray::{Array2, s};

use super::{Posterior, Uncertainty};
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::real::{Real, narrow_array};
use crate::statistics::ols::Ols;

impl<F: Real> Posterior<F> {
    /// The least-squares fit of the same rows. It answers even when the fit is perfect.
    ///
    /// # Errors
    /// [`Error::Unidentified`](crate::Error::Unidentified) if columns are collinear.
    pub fn ols(&self) -> Result<Ols<F>> {
        Ols::new(&self.statistics)
    }

    /// The matrix W = Vₙ·XᵀX/σ² in mₙ = W·β̂ + (I − W)·m₀, averaged over σ² if that is unknown.
    ///
    /// W is not diagonal, so a coefficient need not lie between its prior mean and its OLS value.
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn data_weight(&self) -> Result<Array2<F>> {
        Ok(narrow_array(&(Array2::eye(self.statistics.columns()) - self.wide_prior_weight()?)))
    }

    /// The matrix I − W = Vₙ·V₀⁻¹; see [`data_weight`](Self::data_weight).
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn prior_weight(&self) -> Result<Array2<F>> {
        Ok(narrow_array(&self.wide_prior_weight()?))
    }

    /// The trace of [W](Self::data_weight): p under a flat prior, and 0 with no rows.
    ///
    /// # Errors
    /// If the posterior is improper.
    pub fn effective_parameters(&self) -> Result<F> {
        let columns = self.statistics.columns() as f64;
        Ok(F::narrow((columns - self.wide_prior_weight()?.diag().sum()).clamp(0.0, columns)))
    }

    fn wide_prior_weight(&self) -> Result<Array2<f64>> {
        let solution = self.solution()?;
        let rows = self.prior.belief.rows(solution.stacked.multiple).slice_move(s![.., ..-1]);
        let mut whitened = linalg::whiten(&solution.stacked.factor, rows.view());
        if let Uncertainty::Mixture(mixture) = &solution.uncertainty {
            whitened = mixture.times_mean_covariance(&whitened);
        }
        let weight = solution.stacked.factor.inverse_root().dot(&whitened.t()).dot(&rows);
        check::representable("the weight matrix", &weight)?;
        Ok(weight)
    }
}
