//! Ridge alone, under p(σ²) ∝ 1/σ²: one decomposition gives the Gaussian at every τ, and σ is
//! integrated in closed form.

mod answers;
mod evidence;

pub(crate) use self::answers::Ridge;
