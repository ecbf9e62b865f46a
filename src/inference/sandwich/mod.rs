//! Posteriors whose likelihood is the sampling law of least squares (Müller 2013).
//!
//! [`scores`] gives the whitened rows, and [`meat`] their scores' covariance. [`correction`] gives a
//! contrast its degrees of freedom, and [`law`] its posterior under a prior.

mod adjusted;
mod clustered;
mod clusters;
mod correction;
mod corrector;
mod cosines;
mod estimator;
mod hotelling;
mod joint;
mod law;
mod meat;
mod packed;
mod quartic;
mod robust;
mod sampled;
mod satterthwaite;
mod scores;
mod serial;
mod stacking;
mod streamed;
mod units;
mod whitened;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use rand::Rng;

pub(crate) use self::adjusted::{Adjusted, LevelEntry, inverse_root_series, keeps_every_unit};
pub(crate) use self::clusters::{Hat, ScoreSums};
use self::correction::Contrast;
use self::law::{ContrastLaw, NewError};
pub(crate) use self::meat::Meat;
pub(crate) use self::sampled::{Sampled, combined};
pub(crate) use self::scores::{Numbering, RowCounts, Scores};
use self::streamed::Streamed;
pub(crate) use self::whitened::{EXACT_FIT, WhitenedBlock};
#[cfg(feature = "serde")]
pub(crate) use self::{
    corrector::{Corrector, TwoWay, TwoWayRule},
    cosines::Cosines,
    meat::orthonormal,
    units::{ImageLevels, Images, Units},
};
use crate::error::{Error, Result, check};
use crate::inference::estimate::{SandwichError, Summary};
use crate::inference::fitted::{Fitted, Private};
use crate::inference::gaussian::{WhitenedInputs, Whitening};
use crate::model::{Errors, Passes};
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive, RowLaws};
use crate::prior::Prior;
use crate::statistics::Statistics;

/// The probability below the upper end of a 95% interval.
const UPPER_95: f64 = 0.975;

/// A posterior under `robust`, `clustered`, `serial` or `newey_west` [`Errors`].
///
/// Least squares is taken to be normal about β, with its sandwich covariance times an
/// InvGamma(ν/2, ν/2) factor. Under a flat prior each coefficient, contrast and prediction is then
/// Student-t, on a ν of its own.
///
/// σ and the band of a new observation are the average row's, and the likelihood bears only on
/// those. There is no evidence.
#[derive(Clone, Debug)]
pub struct Sandwich(Arc<SandwichData>);

#[derive(Debug)]
struct SandwichData {
    iid: Posterior<f64>,
    whitening: Whitening,
    law: ContrastLaw,
    noise_sd: Marginal<f64>,
    noise_variance: Marginal<f64>,
    /// One new error.
    noise: NewError,
    /// Each coefficient's, before any prior.
    sampling: OnceLock<Vec<SandwichError>>,
}

/// Least squares, in whose whitened terms a sandwich is held.
pub(crate) struct LeastSquares {
    iid: Posterior<f64>,
    flat: Posterior<f64>,
    pub whitening: Whitening,
}

fn unit_rows(matrix: &Array2<f64>) -> Array2<f64> {
    matrix / &matrix.map_axis(Axis(1), linalg::norm).insert_axis(Axis(1))
}

impl LeastSquares {
    /// For the rows that `iid` has seen.
    pub fn new(iid: Posterior<f64>) -> Result<Self> {
        let statistics = iid.statistics();
        let columns = statistics.columns();
        if statistics.rows() <= columns as f64 {
            return Err(Error::too_few_rows(statistics.rows(), "sandwich errors"));
        }
        let flat = Posterior::from_statistics(Prior::flat(columns)?, iid.likelihood(), statistics)?;
        Ok(Self { whitening: Whitening::new(&flat)?, flat, iid })
    }

    pub fn statistics(&self) -> &Statistics {
        self.iid.statistics()
    }

    pub fn with_errors(self, errors: &Errors, scores: &dyn Scores) -> Result<Sandwich> {
        let meat = self.meat(errors, scores)?;
        self.with_meat(meat)
    }

    /// With errors that are measured on the rows of some readings.
    pub fn read(self, errors: &Errors, passes: Passes<'_>) -> Result<Sandwich> {
        let scores = Streamed { passes, whitening: &self.whitening, statistics: self.statistics() };
        let meat = self.meat(errors, &scores)?;
        self.with_meat(meat)
    }

    /// With the sampling law that least squares has under independent, equal and normal errors.
    pub fn with_iid_errors(self) -> Result<Sandwich> {
        let NewError { scale, degrees_of_freedom } = self.new_error()?;
        let columns = self.whitening.columns();
        let meat = Meat {
            root: Array2::eye(columns) * (scale / self.whitening.unit),
            unmeasured: Array2::zeros((columns, 0)),
            corrector: corrector::Corrector::Fixed(degrees_of_freedom),
            method: "independent and normal".to_owned(),
        };
        self.with_meat(meat)
    }

    /// The Student-t with the 95% interval of the iid model's error, whatever σ's prior.
    fn new_error(&self) -> Result<NewError> {
        let statistics = self.statistics();
        let is_noise_known = self.flat.noise_sd()?.sd() == 0.0;
        let residual_rows = statistics.rows() - statistics.columns() as f64;
        let degrees_of_freedom = if is_noise_known { f64::INFINITY } else { residual_rows };
        let error = self.flat.predict(&Array2::zeros((1, statistics.columns())))?.observation(0)?;
        let standard = Marginal::<f64>::student(0.0, 1.0, degrees_of_freedom);
        let scale = error.quantile(UPPER_95)? / standard.quantile(UPPER_95)?;
        Ok(NewError { scale, degrees_of_freedom })
    }

    fn meat(&self, errors: &Errors, scores: &dyn Scores) -> Result<Meat> {
        let coefficients = unit_rows(&self.whitening.root());
        estimator::estimate_meat(errors, scores, &linalg::row_major(&coefficients.t()))
    }

    pub fn with_meat(self, meat: Meat) -> Result<Sandwich> {
        let noise = self.new_error()?;
        let Self { iid, flat, whitening } = self;
        Ok(Sandwich(Arc::new(SandwichData {
            law: ContrastLaw::new(meat, &whitening, iid.prior())?,
            noise_variance: flat.noise_variance()?,
            noise_sd: flat.noise_sd()?,
            noise,
            sampling: OnceLock::new(),
            iid,
            whitening,
        })))
    }
}

impl Sandwich {
    pub(crate) const UNMEASURED: Error = Error::Unsupported {
        reason: "some coefficient rests on one row, cluster or period, so it cannot be drawn or \
                 tested; give it a prior",
    };

    /// What the errors are, in words.
    pub(crate) fn method(&self) -> &str {
        &self.0.law.meat.method
    }

    /// The same errors under the prior of another iid posterior of the same rows.
    pub(crate) fn with_iid(&self, iid: Posterior<f64>) -> Result<Self> {
        LeastSquares::new(iid)?.with_meat(self.0.law.meat.clone())
    }

    /// Each coefficient's sandwich standard error, before any prior. It is infinite for one that
    /// rests on a single row, cluster or period.
    pub fn standard_errors(&self) -> Array1<f64> {
        self.0.sampling().iter().map(|law| law.standard_error).collect()
    }

    /// Each coefficient's ν.
    pub fn degrees_of_freedom(&self) -> Array1<f64> {
        self.0.sampling().iter().map(|law| law.degrees_of_freedom).collect()
    }

    /// The posterior under the same prior if the errors were independent, equal and normal.
    pub fn plain(&self) -> &Posterior<f64> {
        &self.0.iid
    }

    #[cfg(feature = "serde")]
    pub(crate) fn meat(&self) -> &Meat {
        &self.0.law.meat
    }

    fn identity(&self) -> Array2<f64> {
        Array2::eye(self.0.iid.statistics().columns())
    }
}

/// Some contrasts, one a row.
#[derive(Debug)]
struct WhitenedContrasts {
    weights: Array2<f64>,
    whitened: Array2<f64>,
    least_squares: Array1<f64>,
}

impl WhitenedContrasts {
    fn get(&self, row: usize) -> Contrast<'_> {
        let among = self.weights.nrows();
        Contrast { weights: self.weights.row(row), whitened: self.whitened.row(row), among }
    }

    fn iter(&self) -> impl Iterator<Item = Contrast<'_>> {
        (0..self.weights.nrows()).map(|row| self.get(row))
    }
}

impl SandwichData {
    fn contrasts(&self, weights: Array2<f64>) -> WhitenedContrasts {
        let WhitenedInputs { fitted: least_squares, u } = self.whitening.inputs(&weights);
        WhitenedContrasts { weights, whitened: u * self.whitening.unit, least_squares }
    }

    fn sampling(&self) -> &[SandwichError] {
        self.sampling.get_or_init(|| {
            let contrasts = self.contrasts(Array2::eye(self.iid.statistics().columns()));
            linalg::map(contrasts.iter(), |contrast| self.law.sampling(contrast))
        })
    }
}

impl Fitted for Sandwich {
    fn coefficient_names(&self) -> Vec<String> {
        self.0.iid.coefficient_names()
    }

    fn rows(&self) -> f64 {
        self.0.iid.statistics().rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.0.iid.statistics().clone())
    }

    /// The level at the columns' means is drawn in place of the intercept. Each coefficient has a
    /// scale of its own, and far from the means their differences would swamp that level.
    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let statistics = self.0.iid.statistics();
        let noise_sds = self.0.iid.draw(rng, count)?.noise_sds;
        let mut weights = self.identity();
        if let Some(intercept) = statistics.intercept() {
            let root = statistics.root().slice_move(s![.., ..-1]);
            let length = linalg::norm(root.column(intercept));
            let column_means = (&root.column(intercept) / length).dot(&root) / length;
            weights.row_mut(intercept).assign(&column_means);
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
        check::row("weights", self.0.iid.statistics().columns(), weights)?;
        self.predict(&weights.view().insert_axis(Axis(0)))?.latent(0)
    }

    fn coefficients(&self) -> Result<Vec<Marginal<f64>>> {
        let at = self.predict(&self.identity())?;
        if self.0.law.has_prior() {
            return (0..at.rows()).map(|j| at.latent(j)).collect();
        }
        let laws = self.0.sampling().iter().zip(at.mean());
        Ok(laws.map(|(law, mean)| law.about(mean)).collect())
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
        self.0.iid.statistics().check_inputs(x)?;
        let contrasts = self.0.contrasts(x.to_owned());
        let mut mean = contrasts.least_squares.to_vec();
        if self.0.law.has_prior() {
            for (mean, contrast) in mean.iter_mut().zip(contrasts.iter()) {
                *mean += self.0.law.mean(contrast);
            }
        }
        let rows = SandwichRows { data: self.0.clone(), contrasts };
        Predictive::<f64>::new(mean, Arc::new(rows)).narrow()
    }

    fn log_evidence(&self) -> Result<f64> {
        Err(Error::NoEvidence { reason: "sandwich errors give the rows no likelihood" })
    }

    fn check_leaving_out(&self, _: Private) -> Result<()> {
        Err(Error::Unsupported {
            reason: "sandwich errors give the rows no likelihood; leave rows or \
                whole clusters out of Sandwich::plain",
        })
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        let mut summary = Summary::of(self, mass)?;
        summary.add_normal_prior(&self.0.iid.prior().belief);
        self.annotate(&mut summary)?;
        Ok(summary)
    }
}

impl Sandwich {
    /// Names the errors in a table, and shows least squares with them too.
    pub(crate) fn annotate(&self, summary: &mut Summary) -> Result<()> {
        summary.errors = Some(self.method().to_owned());
        summary.has_sandwich = true;
        for (line, law) in summary.coefficients.iter_mut().zip(self.0.sampling()) {
            line.sandwich = Some(*law);
            if let Some(ols) = &mut line.ols {
                ols.interval = law.about(ols.value).interval(summary.mass)?;
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
struct SandwichRows {
    data: Arc<SandwichData>,
    contrasts: WhitenedContrasts,
}

impl RowLaws for SandwichRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        let sd = |contrast| self.data.law.deviation(contrast, NewError::NONE).sd();
        linalg::map(self.contrasts.iter(), sd).into()
    }

    fn noise_sds(&self) -> Vec<f64> {
        vec![self.data.noise_variance.mean().sqrt()]
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let noise = NewError { scale: noise_multiple * self.data.noise.scale, ..self.data.noise };
        self.data.law.deviation(self.contrasts.get(row), noise).shifted(mean)
    }
}
