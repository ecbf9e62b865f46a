//! An [`Instrumented`] posterior as a [`Fitted`].

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis};
use rand::Rng;

use super::estimates::{FittedFirstStage, InstrumentEffect};
use super::{CoefficientLaw, Instrumented};
use crate::error::{Error, Result, check};
use crate::inference::estimate::{Estimate, FirstStage, Summary};
use crate::inference::fitted::{Fitted, Private};
use crate::numerics::linalg;
use crate::numerics::marginal::{Inverse, Marginal};
use crate::numerics::random::fixed_rng;
use crate::predict::{Draws, Predictive};
use crate::statistics::Statistics;

/// The draws behind σ's distribution. Its quantiles have an error of about 0.03 sd.
const NOISE_DRAWS: usize = 8192;

impl Instrumented {
    fn count(&self) -> usize {
        self.0.structural.statistics.columns()
    }

    /// Finite draws of the endogenous slopes, one a row, and the mass that is at infinity.
    fn draw_slopes(&self, rng: &mut dyn Rng) -> (Array2<f64>, f64) {
        let endogenous = &self.0.structural.endogenous;
        let sandwich = match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich,
            CoefficientLaw::Weak(weak) => {
                let draws = Array1::from(weak.slope.draw(rng, NOISE_DRAWS));
                return (draws.insert_axis(Axis(1)), weak.slope.unbounded);
            }
        };
        let x = Array2::eye(self.count()).select(Axis(0), endogenous);
        let mean = sandwich.predict(&x).map_or(Array1::zeros(x.nrows()), |at| at.mean());
        match sandwich.joint_law(x, mean.clone(), Array2::zeros((0, endogenous.len()))) {
            Ok(law) => (law.draw(rng, NOISE_DRAWS), 0.0),
            // A slope that rests on one unit has no law, and σ is given at its estimate.
            Err(_) => (Array2::zeros((NOISE_DRAWS, endogenous.len())) + mean, 0.0),
        }
    }

    fn find_noise_sd(&self) -> Marginal<f64> {
        let rng = &mut fixed_rng();
        let (slopes, unbounded) = self.draw_slopes(rng);
        let draw = |own: ndarray::ArrayView1<'_, f64>| self.0.noise.scale(&own.to_vec()).draw(rng);
        let finite = Marginal::of_draws(slopes.rows().into_iter().map(draw).collect());
        if unbounded == 0.0 || finite.sd() == 0.0 {
            return finite;
        }
        let law = finite.with_mass_at_infinity(0.0, unbounded);
        law.with_moments(f64::INFINITY, f64::INFINITY)
    }

    /// Shows two-stage least squares in the place of least squares, and adds the first stages.
    pub(crate) fn annotate(&self, summary: &mut Summary) -> Result<()> {
        let mass = summary.mass;
        for line in summary.coefficients.iter_mut().chain([&mut summary.noise_sd]) {
            line.ols = None;
        }
        if let Some(two_stage) = self.two_stage() {
            summary.add_least_squares(two_stage.plain().statistics())?;
            two_stage.annotate(summary)?;
        }
        let first_stage = self.0.estimates.reduced_form.as_ref().map(|own| own.first_stage());
        summary.errors = summary.errors.take().or(first_stage.map(|own| own.method().to_owned()));
        summary.has_weak_instruments = first_stage.is_some();

        let names = self.coefficient_names();
        let line = |InstrumentEffect { name, estimate, error }: &InstrumentEffect| {
            let line = Estimate::new(name.clone(), &error.about(*estimate), mass)?;
            Ok(Estimate { sandwich: Some(*error), ..line })
        };
        let stages = self.0.estimates.first_stages.iter().zip(&self.0.structural.endogenous);
        for (FittedFirstStage { effective_f, effects }, &column) in stages {
            summary.first_stages.push(FirstStage {
                regressor: names[column].clone(),
                instruments: effects.iter().map(line).collect::<Result<_>>()?,
                effective_f: *effective_f,
            });
        }
        Ok(())
    }
}

impl Fitted for Instrumented {
    fn coefficient_names(&self) -> Vec<String> {
        self.0.structural.statistics.headings()
    }

    fn rows(&self) -> f64 {
        self.0.structural.statistics.rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.0.structural.statistics.clone())
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let coefficients = match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich.draw(rng, count)?.coefficients,
            CoefficientLaw::Weak(weak) => weak.draw(rng, count)?,
        };
        let slopes = coefficients.select(Axis(1), &self.0.structural.endogenous);
        let noise_sds = slopes.map_axis(Axis(1), |own| self.0.noise.scale(&own.to_vec()).draw(rng));
        Draws::new(coefficients, noise_sds)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        check::row("weights", self.count(), weights)?;
        self.predict(&weights.view().insert_axis(Axis(0)))?.latent(0)
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich.coefficients(),
            CoefficientLaw::Weak(weak) => {
                Ok(linalg::map(Array2::eye(self.count()).rows(), |own| weak.marginal(own, 0.0)))
            }
        }
    }

    fn mean(&self) -> Result<Array1<f64>> {
        match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich.mean(),
            CoefficientLaw::Weak(weak) => Ok(weak.center.clone()),
        }
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let weak = match &self.0.law {
            CoefficientLaw::Strong(sandwich) => return sandwich.covariance(),
            CoefficientLaw::Weak(weak) => weak,
        };
        let sds: Vec<f64> = self.coefficients()?.iter().map(Marginal::sd).collect();
        let mut covariance = weak.correlations();
        for ((i, j), entry) in covariance.indexed_iter_mut() {
            *entry =
                linalg::times(if i == j { 1.0 } else { *entry }, linalg::times(sds[i], sds[j]));
        }
        Ok(covariance)
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(self.0.noise_sd.get_or_init(|| self.find_noise_sd()).clone())
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        let sd = self.noise_sd()?;
        let mean = sd.mean().powi(2) + sd.variance();
        if sd.sd() == 0.0 {
            return Ok(Marginal::point(mean));
        }
        // That of the square of a normal.
        let spread = sd.sd() * (2.0 * sd.mean()).hypot(std::f64::consts::SQRT_2 * sd.sd());
        Ok(sd.transformed(Inverse::Square, mean, spread))
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.0.structural.statistics.check_inputs(x)?;
        match &self.0.law {
            CoefficientLaw::Strong(sandwich) => sandwich.predict(x),
            CoefficientLaw::Weak(weak) => {
                weak.predict(x.to_owned(), self.noise_variance()?.mean().sqrt())
            }
        }
    }

    fn log_evidence(&self) -> Result<f64> {
        Err(Error::NoEvidence { reason: "instruments give the rows no likelihood" })
    }

    fn check_leaving_out(&self, _: Private) -> Result<()> {
        Err(Error::Unsupported {
            reason: "a fit with instruments says what setting a regressor would do, and is not meant \
                     to predict the rows as they were observed; judge that on a fit without them",
        })
    }
}
