//! The law of a row's error, draw by draw.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::{Rng, RngExt};

use crate::numerics::marginal::Marginal;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NoiseLaw {
    Normal,
    /// σ times a Student-t. If ν is learned it may be 2 or less, and there is no variance.
    Student {
        degrees_of_freedom: Vec<f64>,
        has_variance: bool,
    },
    /// Normal, with sd σ·exp(slopesᵀ(z − center)).
    LogLinear {
        /// One draw a row.
        slopes: Array2<f64>,
        center: Array1<f64>,
        /// The columns of x that z is. Without them a row is taken at the center.
        columns: Option<Vec<usize>>,
    },
}

impl NoiseLaw {
    pub fn select(&self, draws: &[usize]) -> Self {
        match self {
            Self::Normal => Self::Normal,
            Self::Student { degrees_of_freedom, has_variance } => Self::Student {
                degrees_of_freedom: draws.iter().map(|&s| degrees_of_freedom[s]).collect(),
                has_variance: *has_variance,
            },
            Self::LogLinear { slopes, center, columns } => Self::LogLinear {
                slopes: slopes.select(Axis(0), draws),
                center: center.clone(),
                columns: columns.clone(),
            },
        }
    }

    /// The columns of x that the scale follows.
    pub fn columns(&self) -> Option<&[usize]> {
        if let Self::LogLinear { columns, .. } = self { columns.as_deref() } else { None }
    }

    /// Each draw's scale at z, from its σ.
    pub fn scales(&self, sds: ArrayView1<'_, f64>, z: Option<ArrayView1<'_, f64>>) -> Array1<f64> {
        match (self, z) {
            (Self::LogLinear { slopes, center, .. }, Some(z)) => {
                slopes.dot(&(&z - center)).mapv(|ln| ln.clamp(-300.0, 300.0).exp()) * sds
            }
            _ => sds.to_owned(),
        }
    }

    /// The same at a row of x.
    pub fn scales_at(&self, sds: ArrayView1<'_, f64>, row: ArrayView1<'_, f64>) -> Array1<f64> {
        self.scales(
            sds,
            self.columns().map(|columns| row.select(Axis(0), columns)).as_ref().map(|z| z.view()),
        )
    }

    pub fn has_variance(&self) -> bool {
        !matches!(self, Self::Student { has_variance: false, .. })
    }

    pub fn degrees_of_freedom(&self, draw: usize) -> f64 {
        if let Self::Student { degrees_of_freedom, .. } = self {
            degrees_of_freedom[draw]
        } else {
            f64::INFINITY
        }
    }

    /// One draw's error, at scale 1.
    pub fn standard(&self, draw: usize) -> Marginal<f64> {
        Marginal::student(0.0, 1.0, self.degrees_of_freedom(draw))
    }

    pub fn draw_standard(&self, draw: usize, rng: &mut dyn Rng) -> f64 {
        match rand_distr::StudentT::new(self.degrees_of_freedom(draw)) {
            Ok(law) if matches!(self, Self::Student { .. }) => rng.sample(law),
            _ => rng.sample(rand_distr::StandardNormal),
        }
    }
}
