//! The law of a row's error, draw by draw.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::{Rng, RngExt};

use crate::numerics::marginal::Marginal;
use crate::numerics::random::normal;

/// No row's scale is further from σ than e to this power.
const MAX_LN_SPREAD: f64 = 300.0;

/// The error is σ times a spread times a normal or a Student-t.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NoiseLaw {
    /// One for each draw, under Student-t errors.
    pub degrees_of_freedom: Option<Array1<f64>>,
    /// If ν is learned it may be 2 or less, and there is none.
    pub has_variance: bool,
    pub spread: Option<SpreadDraws>,
}

/// The spread is exp(slopesᵀ(z − center)).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SpreadDraws {
    /// One draw a row.
    pub slopes: Array2<f64>,
    pub center: Array1<f64>,
    /// The columns of x that z is, if it is among them.
    pub columns: Option<Vec<usize>>,
}

impl NoiseLaw {
    pub const NORMAL: Self = Self { degrees_of_freedom: None, has_variance: true, spread: None };

    pub fn select(&self, draws: &[usize]) -> Self {
        let spread = self.spread.as_ref().map(|spread| SpreadDraws {
            slopes: spread.slopes.select(Axis(0), draws),
            center: spread.center.clone(),
            columns: spread.columns.clone(),
        });
        let degrees_of_freedom =
            self.degrees_of_freedom.as_ref().map(|all| all.select(Axis(0), draws));
        Self { degrees_of_freedom, has_variance: self.has_variance, spread }
    }

    /// Each draw's scale at z, from its σ. Without z it is that at the center.
    pub fn scales(&self, sds: &Array1<f64>, z: Option<ArrayView1<'_, f64>>) -> Array1<f64> {
        let (Some(SpreadDraws { slopes, center, .. }), Some(z)) = (&self.spread, z) else {
            return sds.clone();
        };
        slopes.dot(&(&z - center)).mapv(|ln| ln.clamp(-MAX_LN_SPREAD, MAX_LN_SPREAD).exp()) * sds
    }

    /// It is infinite for normal errors.
    pub fn nu(&self, draw: usize) -> f64 {
        self.degrees_of_freedom.as_ref().map_or(f64::INFINITY, |all| all[draw])
    }

    /// One draw's error, at scale 1.
    pub fn standard(&self, draw: usize) -> Marginal<f64> {
        Marginal::student(0.0, 1.0, self.nu(draw))
    }

    /// The sd of that, which is the same in every draw where there is one.
    pub fn standard_sd(&self) -> f64 {
        if self.has_variance { self.standard(0).sd() } else { f64::INFINITY }
    }

    pub fn draw_standard(&self, draw: usize, rng: &mut dyn Rng) -> f64 {
        match self.degrees_of_freedom.as_ref().map(|all| rand_distr::StudentT::new(all[draw])) {
            Some(Ok(law)) => rng.sample(law),
            _ => normal(rng),
        }
    }
}
