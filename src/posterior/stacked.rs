//! Bayes' rule for the linear model, given σ.
//!
//! The prior is a set of pseudo-rows σA, with AᵀA = V₀⁻¹. Stacking them under the data's and
//! triangularising gives J, q and ρ with
//!
//! ```text
//! JᵀJ = XᵀX + σ²V₀⁻¹ = σ²Λₙ        mₙ = J⁻¹q        Vₙ = σ²(JᵀJ)⁻¹
//! ρ² = ‖y − Xmₙ‖² + σ²(mₙ − m₀)ᵀV₀⁻¹(mₙ − m₀)
//! ```
//!
//! If the prior is relative to the noise, σ cancels from J. The device is the mixed estimation of
//! Theil and Goldberger (1961).

use crate::error::{Error, Result, check};
use crate::likelihood::NoisePrior;
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::prior::Belief;
use crate::statistics::Statistics;

/// For any x, xᵀβ is its mean plus (J⁻ᵀx)ᵀη, where η is the "whitened" error.
#[derive(Clone, Debug)]
pub(crate) struct Stacked {
    /// J, q and ρ.
    pub factor: Factor,
    /// mₙ, in the factor's terms.
    pub shifted: Vec<f64>,
    /// What the prior's rows were multiplied by.
    pub multiple: f64,
}

impl Stacked {
    pub fn new(prior: &Belief, multiple: f64, statistics: &Statistics) -> Result<Self> {
        let mut factor = Self::data(prior, multiple, statistics);
        prior.stack_on(&mut factor, multiple);
        Self::solve(factor, multiple)
    }

    /// The data's half of the stack.
    pub fn data(prior: &Belief, multiple: f64, statistics: &Statistics) -> Factor {
        statistics.factor(!prior.outweighs_intercept(statistics, multiple))
    }

    pub fn solve(factor: Factor, multiple: f64) -> Result<Self> {
        check::representable("the posterior precision", linalg::entries(&factor.r))?;
        let stacked = Self { shifted: factor.solve(), factor, multiple };
        check::representable("the posterior mean", &stacked.mean())?;
        Ok(stacked)
    }

    /// With no residual and no prior scale, the posterior of σ piles up at 0.
    pub fn check_residual(&self, prior: NoisePrior, statistics: &Statistics) -> Result<()> {
        let perfect =
            || self.factor.residual_norm() <= statistics.rounding_in_residuals(&self.mean());
        if prior.scale == 0.0 && perfect() { Err(Error::PerfectFit) } else { Ok(()) }
    }

    /// Adds root·`[x y]`, which `statistics` has just taken, in O(p²). Returns false if the stack
    /// has to be made afresh instead.
    #[inline]
    pub fn add_row(
        &mut self,
        row: &mut [f64],
        root: f64,
        prior: &Belief,
        statistics: &Statistics,
    ) -> bool {
        let frame = statistics.frame();
        let leads_alike = self.factor.frame.leads_with(frame.leading());
        if leads_alike && !prior.outweighs_intercept(statistics, self.multiple) {
            self.factor.move_origin(&frame.origin);
        } else if self.factor.frame.pivots.is_empty() {
            // Any frame gives the right answer, but only the intercept's keeps every digit.
            if !leads_alike && statistics.has_intercept() && statistics.rows() > 1.0 {
                return false;
            }
            self.factor.clear_origin();
        }
        self.factor.add_row(row, root);
        self.factor.solve_into(&mut self.shifted);
        self.shifted.iter().all(|coefficient| coefficient.is_finite())
    }

    pub fn mean(&self) -> Vec<f64> {
        let mut mean = self.shifted.clone();
        self.factor.frame.unshift_coefficients(&mut mean);
        mean
    }

    /// Returns the mean of xᵀβ, and replaces x by J⁻ᵀx.
    #[inline]
    pub fn fit_and_whiten(&self, x: &mut [f64]) -> Result<f64> {
        let fitted = self.factor.fit_and_whiten(&self.shifted, x);
        check::representable("the prediction", x.iter().chain([&fitted]))?;
        Ok(fitted)
    }
}
