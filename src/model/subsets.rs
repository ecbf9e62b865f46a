//! Which subsets of the columns are averaged over, and their priors.

use crate::likelihood::Likelihood;

/// The g in β ~ N(0, g·σ²·(XᵀX)⁻¹), for each model's centred columns.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum GPrior {
    /// A fixed g. Common choices are n and max(n, p²).
    Fixed(f64),
    /// g ~ InvGamma(½, n/2), integrated by quadrature for each model.
    ZellnerSiow,
}

/// The prior probability of a subset of the candidates, which depends on its size alone.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ModelPrior {
    /// Every subset is equally likely, so middling sizes are the most likely.
    Uniform,
    /// Each candidate is in with this probability, independently.
    Binomial(f64),
    /// That probability is itself Beta(a, b). With a = b = 1 every size is equally likely.
    BetaBinomial {
        /// Prior weight for inclusion.
        a: f64,
        /// Prior weight for exclusion.
        b: f64,
    },
}

/// The models to average over, and their priors. Each column but the intercept is a candidate by
/// itself, unless it is kept or goes together with others.
///
/// ```
/// use bayeslm::averaging::{GPrior, ModelPrior, ModelSpace};
/// use bayeslm::{Statistics, features, ndarray::array};
///
/// let x = features::polynomial(&array![1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3)?;
/// let statistics = Statistics::from_rows(&x, &array![1.0, 3.0, 2.0, 5.0, 4.0, 7.0])?;
/// let space = ModelSpace::new(GPrior::ZellnerSiow, ModelPrior::Uniform);
/// let average = space.keeping(&[1]).together(&[2, 3]).enumerate(&statistics)?;
///
/// assert_eq!(average.best_models(8).len(), 2);
/// # Ok::<(), bayeslm::Error>(())
/// ```
///
/// # Errors
/// Averaging fails if there is no intercept, a prior's parameter is out of range, rows have been
/// forgotten, or the posterior is improper; and if a column that is named is absent or named twice,
/// or those that are kept are collinear.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ModelSpace {
    pub(crate) g_prior: GPrior,
    pub(crate) model_prior: ModelPrior,
    pub(crate) always: Vec<usize>,
    pub(crate) together: Vec<Vec<usize>>,
    /// A column, and one that it needs.
    pub(crate) requirements: Vec<(usize, usize)>,
    pub(crate) likelihood: Likelihood<f64>,
    /// What the slopes' prior sds are multiplied by.
    pub(crate) prior_width: f64,
    /// The rank of any effects that were swept out of the rows, and stand for the intercept.
    pub(crate) absorbed: usize,
}

impl ModelSpace {
    /// Every subset of the columns.
    pub fn new(g_prior: GPrior, model_prior: ModelPrior) -> Self {
        Self {
            g_prior,
            model_prior,
            always: Vec::new(),
            together: Vec::new(),
            requirements: Vec::new(),
            likelihood: Likelihood::unknown_variance(),
            prior_width: 1.0,
            absorbed: 0,
        }
    }

    /// Puts these columns in every model. They share the g-prior, and are not candidates.
    pub fn keeping(mut self, columns: &[usize]) -> Self {
        self.always.extend(columns);
        self
    }

    /// Makes one candidate of these columns, such as a factor's, so that they enter and leave
    /// together. The model prior counts them once.
    pub fn together(mut self, columns: &[usize]) -> Self {
        self.together.push(columns.to_vec());
        self
    }

    /// Lets a column into a model only with all of some others, as an interaction needs its main
    /// effects. The model prior is then spread over the subsets that are left.
    pub fn requiring(mut self, column: usize, others: &[usize]) -> Self {
        self.requirements.extend(others.iter().map(|&other| (column, other)));
        self
    }

    /// What is known about σ. It is [`Likelihood::unknown_variance`] unless said.
    pub fn likelihood(self, likelihood: Likelihood<f64>) -> Self {
        Self { likelihood, ..self }
    }
}
