//! Effects that are flat, and are swept out of the other columns.
//!
//! With A the least-squares effects of the dense columns D, Zα + Dv = Z(α + Av) + (D − ZA)v. Under
//! iid errors α + Av is independent of all else, so the rest of the model is fitted to the swept
//! rows alone, which count as many fewer as the indicators' rank (Frisch and Waugh 1933; Lovell 1963).

mod block;
mod cells;
mod covariance;
mod effects;
mod elimination;
mod factor;
mod gradients;
mod hat;
mod krylov;
mod null_space;
mod panel;
mod rank;
mod reduced;
mod sandwich_rows;
mod scores;
mod slopes;
mod sweep;
mod swept;

use std::sync::Arc;

#[cfg(feature = "serde")]
pub(crate) use self::cells::Cells;
pub(crate) use self::covariance::Combination;
pub(crate) use self::effects::AbsorbedEffects;
#[cfg(feature = "serde")]
pub(crate) use self::factor::Factor;
#[cfg(feature = "serde")]
pub(crate) use self::slopes::Triangles;
pub(crate) use self::swept::Swept;
use crate::error::{Error, Result};

/// What a fit keeps of its absorbed effects.
#[derive(Clone, Debug)]
pub(crate) struct Absorption {
    /// Each factor's name, with any slopes, and its number of levels.
    pub factors: Vec<(String, usize)>,
    /// The number of independent effects.
    pub rank: usize,
    /// A state that was saved in format 2 has none.
    pub effects: Option<Arc<AbsorbedEffects>>,
}

impl Absorption {
    pub fn effects(&self) -> Result<&Arc<AbsorbedEffects>> {
        self.effects.as_ref().ok_or(Error::Unsupported {
            reason: "this fit was saved without its absorbed effects; fit it again",
        })
    }
}
