//! A few linear functions of the unknowns together: for their joint test, and for draws of any
//! function of them.

mod law;
mod test;

pub(crate) use self::law::{Gaussian, JointLaw, root_of};
pub use self::test::JointTest;
pub(crate) use self::test::Whitener;
