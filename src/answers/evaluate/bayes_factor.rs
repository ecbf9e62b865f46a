//! Comparing two models of the same rows.

use ndarray::Array2;

use crate::error::{Error, Result, check};
use crate::likelihood::{Likelihood, Noise};
use crate::numerics::linalg;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::real::Real;
use crate::statistics::{Flat, Statistics};

/// Two spans are the same if a basis of one lies this near the other.
const SAME_SPAN: f64 = 1e-6;

/// One side of a comparison: a prior and a likelihood, on all the columns or on some.
#[derive(Clone, Debug)]
pub struct Model<F> {
    prior: Prior<F>,
    likelihood: Likelihood<F>,
    columns: Option<Vec<usize>>,
}

impl<F: Real> Model<F> {
    /// A model of all the columns.
    pub fn new(prior: Prior<F>, likelihood: Likelihood<F>) -> Self {
        Self { prior, likelihood, columns: None }
    }

    /// The same model on only these columns, one for each of the prior's coefficients.
    #[must_use]
    pub fn on_columns(self, columns: &[usize]) -> Self {
        Self { columns: Some(columns.to_vec()), ..self }
    }

    fn log_evidence(&self, statistics: &Statistics) -> Result<f64> {
        let selected =
            self.columns.as_ref().map(|columns| statistics.select(columns)).transpose()?;
        let statistics = selected.as_ref().unwrap_or(statistics);
        Posterior::from_statistics(self.prior.clone(), self.likelihood, statistics)?
            .unnormalized_log_evidence()
    }

    /// The prior's flat directions, among all the columns.
    fn flat(&self, all_columns: usize) -> Flat {
        let place = |j: usize| self.columns.as_ref().map_or(j, |columns| columns[j]);
        match self.prior.belief.flat().as_ref() {
            Flat::Columns(columns) => {
                let mut columns: Vec<usize> = columns.iter().map(|&j| place(j)).collect();
                columns.sort_unstable();
                Flat::Columns(columns)
            }
            Flat::Directions(directions) => {
                let mut placed = Array2::zeros((all_columns, directions.ncols()));
                for ((j, k), &entry) in directions.indexed_iter() {
                    placed[[place(j), k]] = entry;
                }
                Flat::Directions(placed)
            }
        }
    }

    fn improper_noise(&self) -> Option<Noise> {
        Some(self.likelihood.noise)
            .filter(|noise| matches!(noise, Noise::Unknown(prior) if !prior.is_proper()))
    }
}

/// ln p(y | first) − ln p(y | second). It is positive when the rows favour the first model.
///
/// Both models read one summary, so they cannot be of different rows. An improper prior has an
/// arbitrary constant, which cancels only if both models have it.
///
/// ```
/// use bayeslm::evaluate::{Model, log_bayes_factor};
/// use bayeslm::{Likelihood, Prior, Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0], 1)?;
/// let statistics = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0])?;
/// let noise = Likelihood::<f64>::unknown_variance();
///
/// let line = Model::new(Prior::zellner_g(&statistics, 5.0)?, noise);
/// let constant = Model::new(Prior::flat(1)?, noise).on_columns(&[0]);
/// assert!((log_bayes_factor(&statistics, &line, &constant)? - 0.6284).abs() < 1e-4);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// [`Error::NoEvidence`] if the models differ in their flat directions or in an improper prior of
/// the noise, or rows have been forgotten; and if either posterior is improper.
pub fn log_bayes_factor<F: Real>(
    statistics: &Statistics,
    first: &Model<F>,
    second: &Model<F>,
) -> Result<F> {
    let difference = first.log_evidence(statistics)? - second.log_evidence(statistics)?;
    let columns = statistics.columns();
    let same_flat = same_span(&first.flat(columns), &second.flat(columns), columns)?;
    check_constants_cancel(same_flat, first.improper_noise() == second.improper_noise())?;
    check::not_nan("the evidence", &[difference])?;
    Ok(F::narrow(difference))
}

fn check_constants_cancel(same_flat: bool, same_improper_noise: bool) -> Result<()> {
    let reason = if !same_flat {
        "the models are not flat on the same coefficients; give those they do not share \
         a proper prior"
    } else if !same_improper_noise {
        "the models do not share their improper prior of the noise; give both the same likelihood"
    } else {
        return Ok(());
    };
    Err(Error::NoEvidence { reason })
}

fn same_span(first: &Flat, second: &Flat, columns: usize) -> Result<bool> {
    if first.count() != second.count()
        || matches!((first, second), (Flat::Columns(_), Flat::Columns(_)))
    {
        return Ok(first == second);
    }
    let first = linalg::svd(&first.directions(columns))?.u;
    let second = linalg::svd(&second.directions(columns))?.u;
    Ok(linalg::norm(&(first.dot(&first.t().dot(&second)) - second)) < SAME_SPAN)
}
