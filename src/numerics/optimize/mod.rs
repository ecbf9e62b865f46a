//! Maximising and integrating, over one variable or a few.

mod lattice;
mod line;
mod newton;

pub(crate) use lattice::{Lattice, Weighted};
pub(crate) use line::Grid;
pub(crate) use newton::Peak;
