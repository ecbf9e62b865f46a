//! Posteriors whose likelihood is the sampling law of least squares (Müller 2013).
//!
//! [`scores`] gives the whitened rows, and [`meat`] their scores' covariance. [`correction`] gives a
//! contrast its degrees of freedom, and [`law`] its posterior under a prior.

mod adjusted;
mod clustered;
mod clusters;
mod correction;
mod cosines;
mod law;
mod meat;
mod packed;
mod periods;
mod quartic;
mod scores;
mod serial;
mod stacking;
mod streamed;
mod units;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use rand::Rng;

pub(crate) use self::adjusted::{Adjusted, inverse_root_series, keeps_every_unit};
pub(crate) use self::clusters::{Hat, ScoreSums};
use self::correction::Contrast;
use self::law::{Law, Noise};
pub(crate) use self::meat::Meat;
pub(crate) use self::scores::{EXACT_FIT, Numbering, RowCounts, Scores, Whitened};
use self::streamed::Streamed;
#[cfg(feature = "serde")]
pub(crate) use self::{
    correction::{Corrector, TwoWay, TwoWayRule},
    cosines::Cosines,
    meat::orthonormal,
    units::{Images, Levels as ImageLevels, Units},
};
use crate::error::{Error, Result, check};
use crate::inference::fitted::{Fitted, Summary};
use crate::inference::gaussian::Whitening;
use crate::model::{Errors, Passes};
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive, RowLaws};
use crate::prior::Prior;
use crate::statistics::Statistics;

/// A posterior under `robust`, `clustered`, `serial` or `newey_west` [`Errors`].
///
/// Least squares is taken to be normal about β, with its sandwich covariance times an
/// InvGamma(ν/2, ν/2) factor. Under a flat prior each coefficient, contrast and prediction is then
/// Student-t, on a ν of its own.
///
/// σ and the band of a new observation are the average row's, and the likelihood bears only on
/// those. There is no evidence.
#[derive(Clone, Debug)]
pub struct Sandwich(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    plain: Posterior<f64>,
    whitening: Whitening,
    law: Law,
    noise_sd: Marginal<f64>,
    noise_variance: Marginal<f64>,
    /// One new error.
    noise: Noise,
    /// Each coefficient's standard error and degrees of freedom.
    sampling: OnceLock<Vec<(f64, f64)>>,
}

/// Least squares, in whose whitened terms a sandwich is held.
pub(crate) struct LeastSquares {
    plain: Posterior<f64>,
    flat: Posterior<f64>,
    pub whitening: Whitening,
}

fn unit_rows(matrix: &Array2<f64>) -> Array2<f64> {
    matrix / &matrix.map_axis(Axis(1), linalg::norm).insert_axis(Axis(1))
}

impl LeastSquares {
    /// For the rows that `plain` has seen.
    pub fn new(plain: Posterior<f64>) -> Result<Self> {
        let statistics = plain.statistics();
        let columns = statistics.columns();
        if statistics.rows() <= columns as f64 {
            return Err(Error::TooFewRows { rows: statistics.rows(), purpose: "sandwich errors" });
        }
        let flat =
            Posterior::from_statistics(Prior::flat(columns)?, plain.likelihood(), statistics)?;
        Ok(Self { whitening: Whitening::new(&flat)?, flat, plain })
    }

    pub fn with_errors(self, errors: &Errors, scores: &dyn Scores) -> Result<Sandwich> {
        let meat = self.meat(errors, scores)?;
        self.with_meat(meat)
    }

    fn meat(&self, errors: &Errors, scores: &dyn Scores) -> Result<Meat> {
        let coefficients = unit_rows(&self.whitening.coefficients().1);
        Meat::read(errors, scores, &linalg::row_major(&coefficients.t()))
    }

    pub fn with_meat(self, meat: Meat) -> Result<Sandwich> {
        let Self { plain, flat, whitening } = self;
        let statistics = plain.statistics();
        let noise_sd = flat.noise_sd()?;
        let degrees_of_freedom = match noise_sd.sd() == 0.0 {
            true => f64::INFINITY,
            false => statistics.rows() - statistics.columns() as f64,
        };
        // The Student-t with the 95% interval of the plain model's error, whatever σ's prior.
        let error = flat.predict(&Array2::zeros((1, statistics.columns())))?.observation(0)?;
        let standard = Marginal::<f64>::student(0.0, 1.0, degrees_of_freedom);
        let scale = error.quantile(0.975)? / standard.quantile(0.975)?;
        Ok(Sandwich(Arc::new(Parts {
            law: Law::new(meat, &whitening, plain.prior())?,
            noise_variance: flat.noise_variance()?,
            noise_sd,
            noise: Noise { scale, degrees_of_freedom },
            sampling: OnceLock::new(),
            plain,
            whitening,
        })))
    }
}

impl Sandwich {
    /// `plain` has seen the rows once.
    pub(crate) fn read(plain: Posterior<f64>, errors: &Errors, passes: Passes<'_>) -> Result<Self> {
        let fit = LeastSquares::new(plain)?;
        let scores =
            Streamed { passes, whitening: &fit.whitening, statistics: fit.plain.statistics() };
        let meat = fit.meat(errors, &scores)?;
        fit.with_meat(meat)
    }

    /// The same errors under the prior of another plain posterior of the same rows.
    pub(crate) fn with_plain(&self, plain: Posterior<f64>) -> Result<Self> {
        LeastSquares::new(plain)?.with_meat(self.0.law.meat.clone())
    }

    /// Each coefficient's sandwich standard error, before any prior. It is infinite for one that
    /// rests on a single row, cluster or period.
    pub fn standard_errors(&self) -> Array1<f64> {
        self.0.sampling().iter().map(|each| each.0).collect()
    }

    /// Each coefficient's ν.
    pub fn degrees_of_freedom(&self) -> Array1<f64> {
        self.0.sampling().iter().map(|each| each.1).collect()
    }

    /// The posterior under the same prior if the errors were independent, equal and normal.
    pub fn plain(&self) -> &Posterior<f64> {
        &self.0.plain
    }

    #[cfg(feature = "serde")]
    pub(crate) fn meat(&self) -> &Meat {
        &self.0.law.meat
    }

    fn identity(&self) -> Array2<f64> {
        Array2::eye(self.0.plain.statistics().columns())
    }
}

/// Some contrasts, one a row.
#[derive(Debug)]
struct Contrasts {
    weights: Array2<f64>,
    whitened: Array2<f64>,
    least_squares: Array1<f64>,
}

impl Contrasts {
    fn get(&self, row: usize) -> Contrast<'_> {
        let among = self.weights.nrows();
        Contrast { weights: self.weights.row(row), whitened: self.whitened.row(row), among }
    }

    fn iter(&self) -> impl Iterator<Item = Contrast<'_>> {
        (0..self.weights.nrows()).map(|row| self.get(row))
    }
}

impl Parts {
    fn contrasts(&self, weights: Array2<f64>) -> Contrasts {
        let (least_squares, u) = self.whitening.inputs(&weights);
        Contrasts { weights, whitened: u * self.whitening.unit, least_squares }
    }

    fn sampling(&self) -> &[(f64, f64)] {
        self.sampling.get_or_init(|| {
            let contrasts = self.contrasts(Array2::eye(self.plain.statistics().columns()));
            linalg::map(contrasts.iter(), |contrast| self.law.sampling(contrast))
        })
    }
}

impl Fitted for Sandwich {
    fn coefficient_names(&self) -> Vec<String> {
        self.0.plain.coefficient_names()
    }

    fn rows(&self) -> f64 {
        self.0.plain.statistics().rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.0.plain.statistics().clone())
    }

    /// The level at the columns' means is drawn in place of the intercept. Each coefficient has a
    /// scale of its own, and far from the means their differences would swamp that level.
    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let statistics = self.0.plain.statistics();
        let noise_sds = self.0.plain.draw(rng, count)?.noise_sds;
        let mut weights = self.identity();
        if let Some(intercept) = statistics.intercept() {
            let root = statistics.root().slice_move(s![.., ..-1]);
            let length = linalg::norm(root.column(intercept));
            weights
                .row_mut(intercept)
                .assign(&((&root.column(intercept) / length).dot(&root) / length));
        }
        let contrasts = self.0.contrasts(weights);
        let deviations = self.0.law.draw(&contrasts.iter().collect::<Vec<_>>(), rng, count)?;
        let mut draws = deviations + &contrasts.least_squares;
        if let Some(intercept) = statistics.intercept() {
            let mut means = contrasts.weights.row(intercept).to_owned();
            means[intercept] = 0.0;
            let of_slopes = draws.dot(&means);
            draws.column_mut(intercept).scaled_add(-1.0, &of_slopes);
        }
        Draws::new(draws, noise_sds)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        check::row("weights", self.0.plain.statistics().columns(), weights)?;
        self.predict(&weights.view().insert_axis(Axis(0)))?.latent(0)
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        let at = self.predict(&self.identity())?;
        if self.0.law.has_prior() {
            return (0..at.rows()).map(|j| at.latent(j)).collect();
        }
        let law = |(mean, &(scale, degrees_of_freedom))| {
            Marginal::student(mean, scale, degrees_of_freedom)
        };
        Ok(at.mean().into_iter().zip(self.0.sampling()).map(law).collect())
    }

    fn mean(&self) -> Result<Array1<f64>> {
        Ok(self.predict(&self.identity())?.mean())
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let sds: Vec<f64> = self.coefficients()?.iter().map(Marginal::sd).collect();
        let contrasts = self.0.contrasts(self.identity());
        let correlations = self.0.law.correlations(&contrasts.iter().collect::<Vec<_>>());
        Ok(Array2::from_shape_fn(correlations.raw_dim(), |(i, j)| {
            let correlation = if i == j { 1.0 } else { correlations[[i, j]] };
            linalg::times(correlation, linalg::times(sds[i], sds[j]))
        }))
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(self.0.noise_sd.clone())
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        Ok(self.0.noise_variance.clone())
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.0.plain.statistics().check_inputs(x)?;
        let contrasts = self.0.contrasts(x.to_owned());
        let mut mean = contrasts.least_squares.to_vec();
        if self.0.law.has_prior() {
            for (mean, contrast) in mean.iter_mut().zip(contrasts.iter()) {
                *mean += self.0.law.mean(contrast);
            }
        }
        let rows = SandwichRows { parts: self.0.clone(), contrasts };
        Predictive::<f64>::new(mean, Arc::new(rows)).narrow()
    }

    fn log_evidence(&self) -> Result<f64> {
        Err(Error::NoEvidence { reason: "sandwich errors give the rows no likelihood" })
    }

    fn check_leaving_out(&self) -> Result<()> {
        Err(Error::Incompatible {
            reason: "sandwich errors give the rows no likelihood; leave rows or \
                whole clusters out of Sandwich::plain",
        })
    }

    /// Least squares is shown with these errors too.
    fn annotate(&self, summary: &mut Summary) -> Result<()> {
        summary.errors = Some(self.0.law.meat.method.clone());
        for (line, &(scale, degrees_of_freedom)) in
            summary.coefficients.iter_mut().zip(self.0.sampling())
        {
            if let Some(ols) = &mut line.ols {
                ols.interval = Marginal::student(ols.value, scale, degrees_of_freedom)
                    .interval(summary.mass)?;
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
struct SandwichRows {
    parts: Arc<Parts>,
    contrasts: Contrasts,
}

impl RowLaws for SandwichRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        let sd = |contrast| self.parts.law.deviation(contrast, Noise::NONE).sd();
        linalg::map(self.contrasts.iter(), sd).into()
    }

    fn noise_sds(&self) -> Vec<f64> {
        vec![self.parts.noise_variance.mean().sqrt()]
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let noise = Noise { scale: noise_multiple * self.parts.noise.scale, ..self.parts.noise };
        self.parts.law.deviation(self.contrasts.get(row), noise).shifted(mean)
    }
}
