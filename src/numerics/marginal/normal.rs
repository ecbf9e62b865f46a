//! The standard normal distribution.

use std::f64::consts::SQRT_2;

use super::{Law, Tail};

pub(crate) const LN_SQRT_2PI: f64 = 0.918_938_533_204_672_8;

#[derive(Debug)]
pub(crate) struct Normal;

impl Law for Normal {
    fn mean_and_sd(&self) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        // statrs' erfc keeps only 10 digits.
        0.5 * libm::erfc(tail.sign() * z / SQRT_2)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        -0.5 * z * z - LN_SQRT_2PI
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        tail.sign() * SQRT_2 * statrs::function::erf::erfc_inv(2.0 * probability)
    }
}
