//! The engine for callers who have arrays or a summary, and no formula. Each type here only states a
//! [`Model`](crate::model::Model), and holds its [`Answer`](super::answer::Answer).

pub mod mcmc;
pub mod multilevel;
pub mod noise;
mod ridge;
pub mod shrinkage;

pub use self::ridge::EmpiricalBayes;
