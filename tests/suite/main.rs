//! The public interface, tested as a program outside the crate sees it.

mod bad_input;
mod design_matrices;
mod known_noise;
mod laws;
mod reference_data;
mod support;
