//! The law of a row's error: ε = σ·exp(γᵀ(z − z̄))·e/√w, where z are the columns of the spread, w is
//! the row's precision, and e is standard normal or Student-t. Normal ones may be correlated within
//! a unit.
//!
//! A Student-t is a normal whose precision is Gamma(ν/2, rate ν/2) (Geweke 1993). So given γ and one
//! such weight for each row, the errors are normal with known working weights.

use ndarray::aview1;
use rand::RngExt;
use rand_distr::Gamma;

use super::Correlation;
use crate::numerics::linalg;
use crate::numerics::marginal::Marginal;
use crate::numerics::random::Generator;

/// ν − 1 is positive, and ν is gamma with this shape and rate, after Juárez and Steel (2010).
pub(crate) const NU_SHAPE: f64 = 2.0;
pub(crate) const NU_RATE: f64 = 0.1;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ErrorLaw {
    pub shape: Shape,
    /// The names of z, if there is a spread.
    pub spread: Option<Vec<String>>,
    pub correlation: Option<Correlation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Shape {
    #[default]
    Normal,
    /// With ν, if that is fixed.
    Student(Option<f64>),
}

impl ErrorLaw {
    /// Whether the rows' cross-products are the same at every θ.
    pub fn is_iid_normal(&self) -> bool {
        self.shape == Shape::Normal && self.spread.is_none() && self.correlation.is_none()
    }

    /// Whether the errors are independent, and normal given weights that are not the rows' own.
    pub fn has_working_weights(&self) -> bool {
        !self.is_iid_normal() && self.correlation.is_none()
    }

    pub fn spread_names(&self) -> &[String] {
        self.spread.as_deref().unwrap_or_default()
    }

    /// The law in words, unless it is iid normal.
    pub fn describe(&self) -> Option<String> {
        if self.is_iid_normal() {
            return None;
        }
        let (mut law, scale) = match self.shape {
            Shape::Normal => ("normal".to_owned(), "sd"),
            Shape::Student(None) => ("Student-t".to_owned(), "scale"),
            Shape::Student(Some(nu)) => (format!("Student-t on {nu} degrees of freedom"), "scale"),
        };
        if let Some(correlation) = &self.correlation {
            law = format!("{law} and {}", correlation.describe());
        }
        Some(match self.spread {
            None => format!("{law}, with {scale} sigma"),
            Some(_) => {
                format!("{law}, with ln {scale} linear in its own columns and sigma at their means")
            }
        })
    }
}

/// In these, an infinite ν is the normal law, and `squares` times `precision` are the rows' e².
impl Shape {
    /// The log prior density of ln(ν − 1).
    pub fn ln_prior(ln_excess: f64) -> f64 {
        let nu = 1.0 + ln_excess.exp();
        let ln_mass_above_one = NU_RATE.ln_1p() - NU_RATE;
        (NU_RATE * NU_RATE * nu).ln() - NU_RATE * nu + ln_excess - ln_mass_above_one
    }

    /// Σ count·ln p(e), given the sum of the counts.
    pub fn ln_likelihood(
        nu: f64,
        squares: &[f64],
        precision: f64,
        counts: Option<&[f64]>,
        rows: f64,
    ) -> f64 {
        let ln_peak = Marginal::<f64>::student(0.0, 1.0, nu).ln_pdf(0.0);
        let fall = match counts {
            None if nu.is_infinite() => 0.5 * precision * aview1(squares).sum(),
            Some(counts) if nu.is_infinite() => {
                0.5 * precision * aview1(squares).dot(&aview1(counts))
            }
            None => 0.5 * (nu + 1.0) * linalg::sum_of_ln_1p(squares, precision / nu),
            Some(counts) => {
                let ln_kernel =
                    |(square, count): (&f64, &f64)| count * (square * precision / nu).ln_1p();
                0.5 * (nu + 1.0) * squares.iter().zip(counts).map(ln_kernel).sum::<f64>()
            }
        };
        rows * ln_peak - fall
    }

    /// The mean of a row's weight given its e².
    pub fn mean_weight(nu: f64, square: f64) -> f64 {
        if nu.is_infinite() { 1.0 } else { (nu + 1.0) / (nu + square) }
    }

    /// Multiplies each entry of `weights` by a draw of the mean weight of its row's copies.
    pub fn draw_weights(
        nu: f64,
        squares: &[f64],
        precision: f64,
        counts: Option<&[f64]>,
        weights: &mut [f64],
        rng: &mut Generator,
    ) {
        if nu.is_infinite() {
            return;
        }
        let law_of = |count: f64| {
            Gamma::new(0.5 * count * (nu + 1.0), 2.0 / count).expect("ν and the count are positive")
        };
        match counts {
            None => {
                let law = law_of(1.0);
                for weight in weights.iter_mut() {
                    *weight *= rng.sample(law);
                }
            }
            Some(counts) => {
                for (weight, &count) in weights.iter_mut().zip(counts) {
                    *weight *= rng.sample(law_of(count));
                }
            }
        }
        for (weight, square) in weights.iter_mut().zip(squares) {
            *weight /= nu + precision * square;
        }
    }
}
