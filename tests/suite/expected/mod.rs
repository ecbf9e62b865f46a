//! Values from other software, each with its origin.

pub mod distributions;
pub mod independent_prior;
pub mod numpyro_draws;
pub mod peers;
pub mod quadrature;
