//! What is believed about the coefficients before the rows.

mod belief;
mod from_data;
mod ridge;

use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use belief::{Belief, PrecisionRoot};
pub(crate) use from_data::WEAK_SCALE;
use ndarray::{Array1, ArrayRef1, ArrayRef2};

use crate::data::names::Names;
use crate::error::{Error, Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::SemidefiniteRoot;
use crate::numerics::marginal::Marginal;
use crate::real::{Real, narrow_vector, widen_vector};
use crate::statistics::Flat;

/// A normal prior β ~ N(m₀, V₀), which may be exactly flat in some directions.
///
/// Its numbers are in the coefficients' own units, whatever the likelihood, unless it is made
/// [`relative_to_noise`](Self::relative_to_noise).
///
/// ```
/// use bayeslm::Prior;
///
/// let prior = Prior::named(["intercept", "education", "experience"])?
///     .with_mean_sd("education", 1.0, 0.5)?;
///
/// assert_eq!(prior.flat_directions(), 2);
/// assert_eq!(prior.coefficient(1)?.variance(), 0.25);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Prior<F> {
    pub(crate) belief: Arc<Belief>,
    /// The columns given to `with_mean_sd`, since naming one twice is a slip.
    stated: Vec<usize>,
    float: PhantomData<F>,
}

impl<F> PartialEq for Prior<F> {
    fn eq(&self, other: &Self) -> bool {
        self.belief == other.belief
    }
}

impl<F: Real> Prior<F> {
    pub(crate) fn new(mean: Vec<f64>, root: PrecisionRoot) -> Self {
        Self::from_belief(Belief { mean, root, relative: false, names: Names::default() })
    }

    pub(crate) fn from_belief(belief: Belief) -> Self {
        Self { belief: Arc::new(belief), stated: Vec::new(), float: PhantomData }
    }

    /// The same prior, answering in another float type.
    pub(crate) fn cast<G>(&self) -> Prior<G> {
        Prior { belief: self.belief.clone(), stated: self.stated.clone(), float: PhantomData }
    }

    pub(crate) fn with_names_of(mut self, names: &Names) -> Self {
        Arc::make_mut(&mut self.belief).names = names.clone();
        self
    }

    /// Exactly flat: the posterior mean is the least-squares fit.
    ///
    /// # Errors
    /// [`Error::CoefficientCount`] unless there are 1 to 8,192 coefficients, here and in every
    /// other constructor.
    pub fn flat(coefficients: usize) -> Result<Self> {
        Self::isotropic_sd(coefficients, F::infinity())
    }

    /// Every coefficient is N(0, sd²), independently.
    ///
    /// # Errors
    /// Unless `sd` is positive.
    pub fn isotropic_sd(coefficients: usize, sd: F) -> Result<Self> {
        check::coefficient_count(coefficients)?;
        let sd = check::POSITIVE_OR_INFINITE.scalar("sd", sd)?;
        Ok(Self::new(
            vec![0.0; coefficients],
            PrecisionRoot::Diagonal { sd: vec![sd; coefficients] },
        ))
    }

    /// Coefficient j is N(meanⱼ, sdⱼ²), independently. An infinite sd is flat.
    ///
    /// # Errors
    /// If the lengths differ, a mean is not finite, or an sd is not positive.
    pub fn from_mean_sd(mean: &ArrayRef1<F>, sd: &ArrayRef1<F>) -> Result<Self> {
        let mean = checked_mean(mean)?;
        check::size("entries in sd, one for each mean", mean.len(), sd.len())?;
        check::POSITIVE_OR_INFINITE.each("sd", sd)?;
        Ok(Self::new(mean, PrecisionRoot::Diagonal { sd: widen_vector(sd) }))
    }

    /// β ~ N(mean, covariance).
    ///
    /// # Errors
    /// Unless the covariance is p × p, symmetric up to rounding, and positive definite.
    pub fn from_mean_covariance(mean: &ArrayRef1<F>, covariance: &ArrayRef2<F>) -> Result<Self> {
        let mean = checked_mean(mean)?;
        let root = linalg::definite_root("covariance", covariance, mean.len())?;
        let rows = linalg::triangularize(&linalg::invert_triangular(&root).t());
        check::representable("the inverse of the covariance", &rows)?;
        Ok(Self::new(mean, PrecisionRoot::Dense { rows, flat: Flat::Columns(Vec::new()) }))
    }

    /// β ~ N(mean, precision⁻¹). A singular precision is flat along its null space.
    ///
    /// # Errors
    /// Unless the precision is p × p, symmetric up to rounding, and positive semidefinite; or if
    /// rounding hides its rank, which [`from_mean_root`](Self::from_mean_root) avoids.
    pub fn from_mean_precision(mean: &ArrayRef1<F>, precision: &ArrayRef2<F>) -> Result<Self> {
        let mean = checked_mean(mean)?;
        let root = SemidefiniteRoot::new("precision", precision, mean.len())?;
        let unclear = "rounding hides the rank of this precision; if it is DᵀD, as a difference \
                       penalty is, give D itself to Prior::from_mean_root";
        Self::from_root(mean, root, unclear)
    }

    /// root·(β − mean) ~ N(0, I), so that the precision is rootᵀ·root. The root may have any
    /// number of rows, and the prior is flat along its null space.
    ///
    /// ```
    /// use bayeslm::{Prior, ndarray::{Array1, Array2, Axis}};
    ///
    /// // Second differences with sd 0.1: a smooth curve, flat in its level and its trend.
    /// let differences = Array2::<f64>::eye(365).diff(2, Axis(0)) / 0.1;
    /// assert_eq!(Prior::from_mean_root(&Array1::zeros(365), &differences)?.flat_directions(), 2);
    /// # Ok::<(), bayeslm::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the root has p columns of finite entries, or if rounding hides its rank.
    pub fn from_mean_root(mean: &ArrayRef1<F>, root: &ArrayRef2<F>) -> Result<Self> {
        let mean = checked_mean(mean)?;
        check::size("columns in root, one for each coefficient", mean.len(), root.ncols())?;
        check::data("root", root)?;
        let unclear = "rounding hides the rank of this root; give it in f64, or with fewer columns";
        Self::from_root(mean, SemidefiniteRoot::of_rows(root)?, unclear)
    }

    fn from_root(mean: Vec<f64>, root: SemidefiniteRoot, unclear: &'static str) -> Result<Self> {
        let SemidefiniteRoot { rows, null_space, rank_is_clear } = root;
        if !rank_is_clear {
            return Err(Error::Incompatible { reason: unclear });
        }
        let unused = |&j: &usize| rows.column(j).iter().all(|&entry| entry == 0.0);
        let zeros: Vec<usize> = (0..mean.len()).filter(unused).collect();
        let flat = if zeros.len() == null_space.ncols() {
            Flat::Columns(zeros)
        } else {
            Flat::Directions(null_space)
        };
        Ok(Self::new(mean, PrecisionRoot::Dense { rows, flat }))
    }

    /// A flat prior on coefficients with these names, to be filled in by
    /// [`with_mean_sd`](Self::with_mean_sd). The names appear in tables and errors.
    ///
    /// # Errors
    /// [`Error::Repeated`] if a name is given twice.
    pub fn named(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names = Names::new(names)?;
        Ok(Self::flat(names.all().map_or(0, <[_]>::len))?.with_names_of(&names))
    }

    /// Names the coefficients of any prior.
    ///
    /// # Errors
    /// If a name is repeated, or there is not one for each coefficient.
    pub fn with_names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names = Names::for_columns(self.coefficients(), names)?;
        Ok(self.with_names_of(&names))
    }

    /// Gives the named coefficient the independent prior N(mean, sd²) in its own units, in place
    /// of the one it had.
    ///
    /// # Errors
    /// If the name is unknown or given twice, a number is out of range, the coefficient's prior is
    /// part of a matrix, or this prior is already relative to the noise.
    pub fn with_mean_sd(mut self, name: &str, mean: F, sd: F) -> Result<Self> {
        let column = self.belief.names.position(name)?;
        if self.stated.contains(&column) {
            return Err(Error::Repeated { label: format!("the prior of {name:?}") });
        } else if self.belief.relative {
            return Err(Error::Incompatible {
                reason: "this prior's sds are multiples of the noise, and with_mean_sd takes one in \
                         the coefficient's own units; if a multiple is meant, call \
                         relative_to_noise last",
            });
        }
        let named = |mut error| {
            if let Error::OutOfRange { place, .. } = &mut error {
                place.name = Some(name.to_owned());
            }
            error
        };
        let mean = check::FINITE.scalar("mean", mean).map_err(named)?;
        let sd = check::POSITIVE_OR_INFINITE.scalar("sd", sd).map_err(named)?;
        Arc::make_mut(&mut self.belief).set(column, mean, sd)?;
        self.stated.push(column);
        Ok(self)
    }

    /// Makes the covariance σ²·V₀. With unknown noise this is the conjugate prior.
    #[must_use]
    pub fn relative_to_noise(mut self) -> Self {
        Arc::make_mut(&mut self.belief).relative = true;
        self
    }

    /// The same prior with every standard deviation multiplied by `multiple`.
    ///
    /// # Errors
    /// Unless `multiple` is positive and finite, and so are the new standard deviations.
    pub fn scaled(&self, multiple: F) -> Result<Self> {
        let multiple = check::POSITIVE.scalar("multiple", multiple)?;
        let mut belief = Belief::clone(&self.belief);
        match &mut belief.root {
            PrecisionRoot::Diagonal { sd } => {
                for sd in sd.iter_mut().filter(|sd| sd.is_finite()) {
                    *sd = check::POSITIVE.scalar("a scaled sd", *sd * multiple)?;
                }
            }
            PrecisionRoot::Dense { rows, .. } => {
                *rows /= multiple;
                check::representable("the scaled precision", &*rows)?;
            }
        }
        Ok(Self::from_belief(belief))
    }

    /// The number of coefficients.
    pub fn coefficients(&self) -> usize {
        self.belief.mean.len()
    }

    /// How many independent directions are flat. The prior is proper when there are none.
    pub fn flat_directions(&self) -> usize {
        self.belief.flat_count()
    }

    /// Whether the covariance is a multiple of σ².
    pub fn is_relative_to_noise(&self) -> bool {
        self.belief.relative
    }

    /// The coefficients' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.belief.names.all()
    }

    /// m₀
    pub fn mean(&self) -> Array1<F> {
        narrow_vector(self.belief.mean.iter().copied())
    }

    /// The prior of one coefficient. For a prior relative to the noise, it is that given σ = 1.
    ///
    /// # Errors
    /// If there is no such coefficient, or its prior is flat.
    pub fn coefficient(&self, index: usize) -> Result<Marginal<F>> {
        check::index("coefficient", index, self.coefficients())?;
        match self.belief.marginal_sd(index) {
            Some(sd) => Ok(Marginal::student(self.belief.mean[index], sd, f64::INFINITY)),
            None => Err(Error::Unsupported { reason: "a flat prior is not a distribution" }),
        }
    }
}

fn checked_mean<F: Real>(mean: &ArrayRef1<F>) -> Result<Vec<f64>> {
    check::coefficient_count(mean.len())?;
    check::data("mean", mean)?;
    Ok(widen_vector(mean))
}
