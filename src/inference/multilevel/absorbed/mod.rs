//! Fixed effects that are flat, and are swept out and not estimated.

mod block;
mod elimination;
mod factor;
mod hat;
mod krylov;
mod panel;
mod rank;
mod scores;
mod sweep;
mod swept;

use ndarray::{Array2, ArrayRef1, ArrayRef2};

pub(crate) use self::panel::PanelBuilder;
use crate::data::{Kind, Request};
use crate::error::{Error, Result};
use crate::inference::fitted::{Fitted, Summary, fitted_through};
use crate::inference::noise::{Block, Errors, Rows, Sandwich};
use crate::likelihood::Likelihood;
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::prior::Prior;

/// The posterior of the coefficients beside any number of absorbed factors: that of the model with
/// an indicator for each level. The effects themselves are not kept, so it does not predict.
///
/// Sandwich errors are that model's too. Under Stata's correction they are reghdfe's and fixest's,
/// which count neither singletons nor effects that are nested in the clusters.
#[derive(Clone, Debug)]
pub struct Absorbed {
    pub(crate) within: Within,
    /// Each factor's name and number of levels.
    pub(crate) factors: Vec<(String, usize)>,
    /// The number of independent indicators.
    pub(crate) rank: usize,
}

/// The model of the rows with the effects swept out, which counts `rank` rows fewer.
#[derive(Clone, Debug)]
pub(crate) enum Within {
    Exact(Box<Posterior<f64>>),
    Sandwich(Sandwich),
}

impl Absorbed {
    /// Fits rows that are arrays, with no column of ones. The factors are columns of the rows' table.
    ///
    /// # Errors
    /// If the rows are bad, the effects absorb a column, the posterior is improper, or the errors
    /// are Student-t or varying.
    pub fn fit(
        prior: Prior<f64>,
        likelihood: Likelihood<f64>,
        errors: &Errors,
        rows: &Rows<'_>,
        factors: &[&str],
    ) -> Result<Self> {
        errors.check()?;
        let names = rows.summarize(&prior)?.headings();
        let groups = factors.iter().map(|&name| Request::new(name, Kind::Labels));
        let keys = rows.keys(&groups.chain(errors.keys()).collect::<Vec<_>>())?;
        let mut panel = PanelBuilder::new(names.len(), factors.len(), errors, rows.y.len())?;
        rows.each_block(&keys, &mut |block| {
            let (groups, keys) = block.keys.split_at(factors.len());
            panel.add(&Block { rows: block.rows.view(), keys, positions: block.positions }, groups)
        })?;
        panel.sweep(names, factors, &|_, _| Ok(()))?.fit(|_| Ok(prior.clone()), likelihood, errors)
    }

    /// The number of independent indicators, which is what the effects cost in degrees of freedom.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// Under sandwich errors, the model with its standard errors and degrees of freedom.
    pub fn sandwich(&self) -> Option<&Sandwich> {
        if let Within::Sandwich(model) = &self.within { Some(model) } else { None }
    }

    fn inner(&self) -> &dyn Fitted {
        match &self.within {
            Within::Exact(model) => model,
            Within::Sandwich(model) => model,
        }
    }
}

const NOT_KEPT: Error = Error::Incompatible {
    reason: "absorbed effects are not kept, so rows cannot be predicted; \
        write them as factors, or as varying effects",
};

impl Fitted for Absorbed {
    fitted_through!(@each this, this.inner();
        draw(rng: &mut dyn rand::Rng, count: usize) -> Draws;
        contrast(weights: &ArrayRef1<f64>) -> Marginal<f64>;
        coefficients() -> Vec<Marginal<f64>>;
        covariance() -> Array2<f64>;
        noise_sd() -> Marginal<f64>;
        noise_variance() -> Marginal<f64>;
    );

    fn coefficient_names(&self) -> Vec<String> {
        self.inner().coefficient_names()
    }

    fn rows(&self) -> f64 {
        self.inner().rows() + self.rank as f64
    }

    fn predict(&self, _: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        Err(NOT_KEPT)
    }

    fn check_leaving_out(&self) -> Result<()> {
        Err(NOT_KEPT)
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        Ok(Summary {
            rows: self.rows(),
            groups: self.factors.clone(),
            absorbs_groups: true,
            log_evidence: None,
            ..self.inner().summary(mass)?
        })
    }
}
