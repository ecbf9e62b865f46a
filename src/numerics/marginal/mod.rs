//! One-dimensional distributions: what the crate answers with.

mod blend;
mod deferred;
mod empirical;
mod histogram;
mod inverse_gamma;
mod mixture;
mod moments;
mod normal;
mod normal_scores;
mod positive;
mod quantile;
mod ratios;
mod student;
mod transformed;
mod unbounded;

use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use blend::{blend, ln_sum_exp, normalized};
pub(crate) use empirical::{Empirical, mean_and_sd, sorted_quantile};
pub(crate) use histogram::Histogram;
pub(crate) use inverse_gamma::InverseGamma;
pub(crate) use mixture::{Component, NormalMixture, mix_normals};
pub(crate) use normal::{LN_SQRT_2PI, Normal};
pub(crate) use normal_scores::{KnownMoments, ManyDraws};
pub(crate) use positive::{LogLaw, Positive};
pub(crate) use ratios::{chi_squared_above, f_above};
pub(crate) use student::{StudentT, student_excess};
pub(crate) use transformed::Inverse;

use crate::error::{Error, Result, check};
use crate::real::{Real, widen_vector};

/// The distribution of one uncertain number: a coefficient, a prediction or the noise.
///
/// It may be normal, Student-t, a mixture, or a set of draws; the methods are the same.
///
/// ```
/// use bayeslm::Prior;
///
/// let belief = Prior::isotropic_sd(1, 2.0f64)?.coefficient(0)?;
/// let (low, high) = belief.interval(0.95)?;
/// assert_eq!((belief.mean(), belief.variance()), (0.0, 4.0));
/// assert!((high - 3.919928).abs() < 1e-6 && low == -high);
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Marginal<F> {
    location: f64,
    /// 0 makes the distribution a point.
    scale: f64,
    shape: InlineLaw,
    float: PhantomData<F>,
}

/// The common laws are held inline, so that making one does not allocate.
#[derive(Clone, Debug)]
enum InlineLaw {
    Normal,
    StudentT(StudentT),
    Other(Arc<dyn Law>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tail {
    Lower,
    Upper,
}

impl Tail {
    /// −1 for the lower tail, 1 for the upper.
    pub fn sign(self) -> f64 {
        if self == Self::Lower { -1.0 } else { 1.0 }
    }
}

/// The distribution of (value − location)/scale. Each tail is computed for itself, so that small
/// probabilities keep their digits.
pub(crate) trait Law: Debug + Send + Sync {
    fn mean_and_sd(&self) -> (f64, f64);
    /// P(Z ≤ z) or P(Z > z).
    fn tail(&self, z: f64, tail: Tail) -> f64;
    fn ln_pdf(&self, z: f64) -> f64;
    /// The density, for a search. A mixture's needs no logarithms.
    fn pdf(&self, z: f64) -> f64 {
        self.ln_pdf(z).exp()
    }
    /// The z whose tail has this probability, which is at most ½.
    fn quantile(&self, probability: f64, tail: Tail) -> f64;
}

impl<F: Real> Marginal<F> {
    /// N(mean, sd²). With an sd of 0 it is a point.
    ///
    /// # Errors
    /// Unless both are finite, and the sd is not negative.
    pub fn normal(mean: F, sd: F) -> Result<Self> {
        let mean = check::FINITE.scalar("mean", mean)?;
        let sd = check::NON_NEGATIVE.scalar("sd", sd)?;
        Ok(Self::student(mean, sd, f64::INFINITY))
    }

    /// location + scale·T, where T is Student's t.
    ///
    /// # Errors
    /// Unless the location is finite, the scale finite and not negative, and the degrees of
    /// freedom positive.
    pub fn student_t(location: F, scale: F, degrees_of_freedom: F) -> Result<Self> {
        Ok(Self::student(
            check::FINITE.scalar("location", location)?,
            check::NON_NEGATIVE.scalar("scale", scale)?,
            check::POSITIVE_OR_INFINITE.scalar("degrees_of_freedom", degrees_of_freedom)?,
        ))
    }

    /// The distribution of these draws.
    ///
    /// # Errors
    /// Unless there is a draw, and all are finite.
    pub fn from_draws(draws: &ndarray::ArrayRef1<F>) -> Result<Self> {
        check::at_least_one("the number of draws", draws.len())?;
        check::data("draws", draws)?;
        Ok(Self::of_draws(widen_vector(draws)))
    }

    /// A mixture of `(weight, distribution)` pairs. The weights need not sum to 1.
    ///
    /// # Errors
    /// If a weight is negative or not finite, or none is positive.
    pub fn mixture(parts: impl IntoIterator<Item = (F, Self)>) -> Result<Self> {
        let parts: Vec<_> = parts.into_iter().map(|(w, part)| (w.widen(), part.cast())).collect();
        let weights = || parts.iter().map(|(weight, _)| weight);
        check::NON_NEGATIVE.each("weights", weights())?;
        check::POSITIVE.scalar("the sum of the weights", weights().sum::<f64>())?;
        Ok(blend(parts).cast())
    }

    pub(crate) fn point(value: f64) -> Self {
        Self::student(value, 0.0, f64::INFINITY)
    }

    /// Student's t, which with infinite degrees of freedom is the normal.
    #[inline]
    pub(crate) fn student(location: f64, scale: f64, degrees_of_freedom: f64) -> Self {
        let shape = match degrees_of_freedom {
            f64::INFINITY => InlineLaw::Normal,
            _ => InlineLaw::StudentT(StudentT { degrees_of_freedom }),
        };
        Self { location, scale, shape, float: PhantomData }
    }

    pub(crate) fn new(location: f64, scale: f64, law: impl Law + 'static) -> Self {
        Self { location, scale, shape: InlineLaw::Other(Arc::new(law)), float: PhantomData }
    }

    /// The distribution of these draws, of which there is at least one.
    pub(crate) fn of_draws(draws: Vec<f64>) -> Self {
        match mean_and_sd(&draws) {
            (mean, 0.0) => Self::point(mean),
            moments => Self::new(0.0, 1.0, Empirical::new(draws, moments)),
        }
    }

    /// The distribution of this plus a constant.
    pub(crate) fn shifted(self, by: f64) -> Self {
        Self { location: self.location + by, ..self }
    }

    /// The same, with its distances from its location times a positive factor.
    pub(crate) fn stretched(self, factor: f64) -> Self {
        Self { scale: self.scale * factor, ..self }
    }

    /// The same distribution, answering in another float type.
    #[inline]
    pub(crate) fn cast<G>(self) -> Marginal<G> {
        Marginal {
            location: self.location,
            scale: self.scale,
            shape: self.shape,
            float: PhantomData,
        }
    }

    /// As [`cast`](Self::cast), refusing a centre that the other type cannot hold.
    #[inline]
    pub(crate) fn narrow<G: Real>(self) -> Result<Marginal<G>> {
        let fits = G::narrow(self.location).is_finite();
        if fits { Ok(self.cast()) } else { Err(Error::Overflow { what: "the posterior mean" }) }
    }

    /// The law, unless the distribution is a point.
    fn law(&self) -> Option<&dyn Law> {
        let law: &dyn Law = match &self.shape {
            InlineLaw::Normal => &Normal,
            InlineLaw::StudentT(law) => law,
            InlineLaw::Other(law) => law.as_ref(),
        };
        (self.scale > 0.0).then_some(law)
    }

    /// The mean. For a Student-t too heavy-tailed to have one, its centre.
    pub fn mean(&self) -> F {
        let (mean, _) = self.standard_moments();
        F::narrow(self.at(mean))
    }

    /// The variance, never a Student-t's squared scale. It is infinite where none exists.
    pub fn variance(&self) -> F {
        F::narrow(self.wide_sd().powi(2))
    }

    /// The standard deviation, which stays finite in units where its square would not.
    pub fn sd(&self) -> F {
        F::narrow(self.wide_sd())
    }

    /// The value with half the probability on each side.
    pub fn median(&self) -> F {
        self.tail_quantile(0.5, Tail::Lower)
    }

    /// P(X ≤ value)
    pub fn cdf(&self, value: F) -> F {
        self.tail(value.widen(), Tail::Lower)
    }

    /// P(X > value), accurate also where 1 − [`cdf`](Self::cdf) would round to 0.
    pub fn probability_above(&self, value: F) -> F {
        self.tail(value.widen(), Tail::Upper)
    }

    /// The natural logarithm of the density. For a point it is +∞ there and −∞ elsewhere.
    pub fn ln_pdf(&self, value: F) -> F {
        let value = value.widen();
        F::narrow(match self.law() {
            _ if value.is_nan() => value,
            None if value == self.location => f64::INFINITY,
            Some(law) if self.standardize(value).is_finite() => {
                law.ln_pdf(self.standardize(value)) - self.scale.ln()
            }
            _ => f64::NEG_INFINITY,
        })
    }

    /// The value with this probability at or below it.
    ///
    /// # Errors
    /// Unless 0 < `probability` < 1.
    pub fn quantile(&self, probability: F) -> Result<F> {
        Ok(match check::PROBABILITY.scalar("probability", probability)? {
            lower @ ..=0.5 => self.tail_quantile(lower, Tail::Lower),
            lower => self.tail_quantile(1.0 - lower, Tail::Upper),
        })
    }

    /// The interval `(low, high)` that holds this mass and leaves equal tails.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn interval(&self, mass: F) -> Result<(F, F)> {
        let tail = (1.0 - check::PROBABILITY.scalar("mass", mass)?) / 2.0;
        Ok((self.tail_quantile(tail, Tail::Lower), self.tail_quantile(tail, Tail::Upper)))
    }

    /// The density, which for a point is taken as 0.
    fn pdf(&self, value: f64) -> f64 {
        match self.law() {
            Some(law) if self.standardize(value).is_finite() => {
                law.pdf(self.standardize(value)) / self.scale
            }
            _ => 0.0,
        }
    }

    fn wide_sd(&self) -> f64 {
        let (_, sd) = self.standard_moments();
        self.scale * sd
    }

    /// The law's mean and sd, which for a point are 0.
    fn standard_moments(&self) -> (f64, f64) {
        self.law().map_or((0.0, 0.0), Law::mean_and_sd)
    }

    fn standardize(&self, value: f64) -> f64 {
        if value.is_infinite() { value } else { (value - self.location) / self.scale }
    }

    fn at(&self, z: f64) -> f64 {
        if z == 0.0 { self.location } else { self.location + self.scale * z }
    }

    fn tail(&self, value: f64, tail: Tail) -> F {
        F::narrow(match self.law() {
            _ if value.is_nan() => value,
            Some(law) if self.standardize(value).is_finite() => {
                law.tail(self.standardize(value), tail)
            }
            _ => f64::from((value >= self.location) == (tail == Tail::Lower)),
        })
    }

    fn tail_quantile(&self, probability: f64, tail: Tail) -> F {
        F::narrow(self.at(self.law().map_or(0.0, |law| law.quantile(probability, tail))))
    }
}
