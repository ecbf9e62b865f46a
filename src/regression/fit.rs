//! A fitted regression.

use super::reading::{Reading, Summarized};
use super::recipe::{Model, Recipe};
use crate::averaging::ModelAverage;
use crate::data::Source;
use crate::error::{Error, Result};
use crate::fitted::{Fitted, Summary};
use crate::formula::{Design, Missing};
use crate::noise::Sandwich;
use crate::{Posterior, Statistics};

/// A fitted [`Regression`](super::Regression): a posterior, with the design that turns a table into
/// its columns.
///
/// Its own methods take tables. As a [`Fitted`] it takes matrices, and leaves any offset out.
#[derive(Clone, Debug)]
pub struct Fit {
    pub(crate) design: Design,
    pub(crate) recipe: Recipe,
    pub(crate) reading: Reading,
    pub(crate) model: Model,
}

impl Fit {
    /// The fit to these rows as well. The design keeps its levels, knots and scales; a prior that
    /// is scaled to the data is scaled again, to all the rows.
    ///
    /// # Errors
    /// As [`Regression::fit`](super::Regression::fit), and if a level is new or the model needs its
    /// rows again, as those with other errors, varying effects, smooths or absorbed effects do.
    pub fn update(&self, source: &impl Source) -> Result<Self> {
        let Self { design, recipe, reading, .. } = self;
        let statistics = self.statistics().filter(|_| !recipe.needs_rows(design));
        let reason = "this model needs all the rows at once; fit it again to the old and the new \
                      together";
        let statistics = statistics.ok_or(Error::Incompatible { reason })?;
        let all =
            Summarized { reading: reading.clone(), statistics }.add(design, recipe, source)?;
        all.fit(design.clone(), recipe, source, &recipe.sampler.sampler())
    }

    /// The formula with all that it has learned.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The rows that were left out for a missing value.
    pub fn missing(&self) -> &Missing {
        &self.reading.missing
    }

    /// Under sandwich errors, the model with its standard errors and degrees of freedom.
    pub fn sandwich(&self) -> Option<&Sandwich> {
        match &self.model {
            Model::Sandwich(model) => Some(model),
            Model::Absorbed(model) => model.sandwich(),
            _ => None,
        }
    }

    /// Under model averaging, the average with its best models and Monte Carlo errors.
    pub fn model_average(&self) -> Option<&ModelAverage> {
        if let Model::Averaged(model) = &self.model { Some(model) } else { None }
    }

    /// Under Student-t errors, how much each row of the source counts: about 1 for an ordinary row,
    /// near 0 for an outlier, and `None` for one that was left out.
    pub fn row_weights(&self) -> Option<Vec<Option<f64>>> {
        let Model::StudentT(model) = &self.model else { return None };
        let mut weights = vec![None; self.reading.rows];
        self.reading
            .positions
            .iter()
            .zip(model.row_weights())
            .for_each(|(&i, &weight)| weights[i] = Some(weight));
        Some(weights)
    }

    /// The table of coefficients, σ and hyperparameters, with intervals of this mass.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn summary(&self, mass: f64) -> Result<Summary> {
        Ok(Summary { missing: self.missing().clone(), ..self.model.fitted().summary(mass)? })
    }
}

impl Fitted for Fit {
    crate::fitted::fitted_through!(@answers this, this.model.fitted());

    fn check_leaving_out(&self) -> Result<()> {
        self.model.fitted().check_leaving_out()
    }

    fn coefficient_names(&self) -> Vec<String> {
        self.design.names().to_vec()
    }

    fn rows(&self) -> f64 {
        self.model.fitted().rows()
    }

    fn statistics(&self) -> Option<Statistics> {
        self.model.fitted().statistics()
    }

    fn to_posterior(&self) -> Option<Posterior<f64>> {
        self.model.fitted().to_posterior()
    }

    fn summary(&self, mass: f64) -> Result<Summary> {
        self.summary(mass)
    }
}
