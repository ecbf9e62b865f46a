//! The coefficients in each period.

use std::marker::PhantomData;

use crate::data::names::position_among;
use crate::error::{Result, check};
use crate::inference::fitted::Fitted;
use crate::numerics::marginal::Marginal;
use crate::real::Real;

/// The distribution of each coefficient and of σ through time: from a model's `path`, which knows
/// the past alone, or from [`RandomWalk::smooth`](super::RandomWalk::smooth), which has hindsight.
///
/// ```
/// use bayeslm::{Likelihood, Prior, dynamic::Rolling, ndarray::{Array2, array}};
///
/// let model = Rolling::new(Prior::named(["level"])?, Likelihood::unknown_variance(), 2)?;
/// let path = model.path(&Array2::ones((3, 1)), &array![1.0, 3.0, 7.0f64])?;
///
/// // One row says nothing about σ, so the first period has no answer.
/// assert_eq!(path.periods(), [1, 2]);
/// assert!((path.coefficient_named("level")?[1].median() - 5.0).abs() < 1e-14);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Path<F> {
    names: Vec<String>,
    length: usize,
    periods: Vec<usize>,
    /// For each of those, the coefficients and then σ.
    pub(crate) marginals: Vec<Vec<Marginal<f64>>>,
    float: PhantomData<F>,
}

impl<F: Real> Path<F> {
    /// A period that has no answer for lack of rows is left out, unless all are.
    pub(super) fn new(
        names: Vec<String>,
        answers: impl Iterator<Item = Result<Vec<Marginal<f64>>>>,
    ) -> Result<Self> {
        let mut length = 0;
        let mut periods = Vec::new();
        let mut marginals = Vec::new();
        let mut lack_of_data = None;
        for (period, answer) in answers.enumerate() {
            match answer {
                Ok(of_period) => {
                    periods.push(period);
                    marginals.push(of_period);
                }
                Err(error) if error.is_lack_of_data() => lack_of_data = Some(error),
                Err(error) => return Err(error.at_row(period)),
            }
            length += 1;
        }
        match lack_of_data {
            Some(error) if periods.is_empty() => Err(error),
            _ => Ok(Self { names, length, periods, marginals, float: PhantomData }),
        }
    }

    /// The coefficients' names: `x0`, `x1` and so on where none was given.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of periods that were given.
    pub fn length(&self) -> usize {
        self.length
    }

    /// Those that have an answer, counted from 0. Under a flat prior the first few have none.
    pub fn periods(&self) -> &[usize] {
        &self.periods
    }

    /// One coefficient's distribution in each of those.
    ///
    /// # Errors
    /// If there is no such coefficient, or the float type cannot hold it.
    pub fn coefficient(&self, index: usize) -> Result<Vec<Marginal<F>>> {
        check::index("coefficient", index, self.names.len())?;
        self.marginals.iter().map(|each| each[index].clone().narrow()).collect()
    }

    /// The same for the coefficient with this name.
    ///
    /// # Errors
    /// As [`coefficient`](Self::coefficient).
    pub fn coefficient_named(&self, name: &str) -> Result<Vec<Marginal<F>>> {
        self.coefficient(position_among(&self.names, name)?)
    }

    /// The distribution of σ in each of them.
    pub fn noise_sd(&self) -> Vec<Marginal<F>> {
        self.marginals.iter().map(|each| each[self.names.len()].clone().cast()).collect()
    }
}

/// What a path keeps of one period.
pub(super) fn marginals_of(fit: &dyn Fitted) -> Result<Vec<Marginal<f64>>> {
    let mut marginals = fit.coefficients()?;
    marginals.push(fit.noise_sd()?);
    Ok(marginals)
}
