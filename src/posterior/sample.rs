//! Exact, independent draws.

use ndarray::{Array2, ArrayRef1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::{Posterior, Solved, Uncertainty};
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::real::Real;

impl<F: Real> Posterior<F> {
    /// Independent draws of β, one a row: `draws` × p.
    ///
    /// ```
    /// use bayeslm::rand::{SeedableRng, rngs::StdRng};
    /// use bayeslm::{Likelihood, Posterior, Prior};
    ///
    /// let belief =
    ///     Posterior::from_prior(Prior::isotropic_sd(2, 3.0f64)?, Likelihood::known_sd(1.0)?);
    /// let draws = belief.sample(&mut StdRng::seed_from_u64(1), 10_000)?;
    /// assert!((draws.column(0).std(1.0) - 3.0).abs() < 0.1);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the posterior is improper, or the result would hold more than 2²⁸ numbers.
    pub fn sample<R: Rng + ?Sized>(&self, rng: &mut R, draws: usize) -> Result<Array2<F>> {
        check::allocation(draws, self.statistics.columns())?;
        self.solution()?;
        let mut result = Array2::zeros((draws, self.statistics.columns()));
        result.rows_mut().into_iter().try_for_each(|mut row| self.sample_into(rng, &mut row))?;
        Ok(result)
    }

    /// Writes one draw of β into `coefficients` in O(p²), without allocating.
    ///
    /// # Errors
    /// Unless `coefficients` has p entries, or if the posterior is improper.
    pub fn sample_into<R: Rng + ?Sized>(
        &self,
        mut rng: &mut R,
        coefficients: &mut ArrayRef1<F>,
    ) -> Result<()> {
        let columns = self.statistics.columns();
        check::size("entries, one for each coefficient", columns, coefficients.len())?;
        let solution = self.solution()?;
        linalg::with_scratch(columns, |draw| {
            solution.draw_coefficients(&mut rng, draw);
            check::representable_as::<F>("a draw", &*draw)?;
            for (entry, draw) in coefficients.iter_mut().zip(draw) {
                *entry = F::narrow(*draw);
            }
            Ok(())
        })
    }
}

impl Solved {
    /// Writes a draw of the whitened error η, and returns the σ that goes with it.
    pub fn draw_error(&self, rng: &mut dyn Rng, error: &mut [f64]) -> f64 {
        match &self.uncertainty {
            Uncertainty::Spherical(scale) => {
                let sd = scale.draw(rng);
                error.fill_with(|| sd * rng.sample::<f64, _>(StandardNormal));
                sd
            }
            Uncertainty::Mixture(mixture) => mixture.draw_error(rng, error),
        }
    }

    /// Writes a draw of β = mₙ + J⁻¹η, and returns the σ that goes with it.
    pub fn draw_coefficients(&self, rng: &mut dyn Rng, coefficients: &mut [f64]) -> f64 {
        let sd = self.draw_error(rng, coefficients);
        let factor = &self.stacked.factor;
        factor.unwhiten(coefficients);
        linalg::subtract_multiple(coefficients, -1.0, &self.stacked.shifted);
        factor.frame.unshift_coefficients(coefficients);
        sd
    }
}
