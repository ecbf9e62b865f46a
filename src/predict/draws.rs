//! Answers from posterior draws, for the models that have no closed form.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, Axis, aview1};

use super::{Predictive, RowLaws};
use crate::error::{Result, check};
use crate::linalg;
use crate::marginal::{Component, Empirical, Marginal, NormalMixture};
use crate::posterior::times;
use crate::real::{Real, widen_array};

/// The first two moments of β and σ.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    /// The columns' means, or zeros. Entry 0 is 0. Coefficient 0 is held as the fit at this point,
    /// so that large offsets cancel in x and not in the covariance.
    pub center: Array1<f64>,
    pub mean: Array1<f64>,
    /// Cov(β) = root·rootᵀ·inflation²
    pub root: Array2<f64>,
    /// 1, or infinity where the covariance does not exist.
    pub inflation: f64,
    /// √E(σ²)
    pub noise_sd: f64,
}

impl Moments {
    /// The rows x − x₀·center, which go with the coefficients as they are held.
    pub fn centered<F: Real>(&self, x: &ArrayRef2<F>) -> Array2<f64> {
        let mut rows = widen_array(x);
        for mut row in rows.rows_mut() {
            let first = row[0];
            row.scaled_add(-first, &self.center);
        }
        rows
    }

    /// The standard deviation of each centred row times β.
    pub fn sds(&self, rows: &ArrayRef2<f64>) -> Vec<f64> {
        let sd = |row: ndarray::ArrayView1<'_, f64>| times(linalg::norm(row), self.inflation);
        let of_block = |block: ndarray::ArrayView2<'_, f64>| {
            block.dot(&self.root).rows().into_iter().map(sd).collect::<Vec<_>>()
        };
        rows.axis_chunks_iter(Axis(0), 1024).flat_map(of_block).collect()
    }

    /// E(β)
    pub fn coefficient_means(&self) -> Array1<f64> {
        let mut mean = self.mean.clone();
        mean[0] -= self.center.dot(&self.mean);
        mean
    }

    /// Cov(β)
    pub fn covariance(&self) -> Array2<f64> {
        let root = self.centered(&Array2::<f64>::eye(self.mean.len())).dot(&self.root);
        crate::posterior::gram_times(&root, self.inflation)
    }
}

/// Draws of β and σ, with moments that are exact or are the draws' own.
#[derive(Clone, Debug)]
pub(crate) struct Draws {
    /// One draw a row, with coefficient 0 held as in [`Moments`].
    pub coefficients: Array2<f64>,
    pub noise_sds: Vec<f64>,
    pub moments: Moments,
}

impl Draws {
    /// Takes the moments from the draws.
    pub fn new(coefficients: Array2<f64>, noise_sds: Vec<f64>, center: Array1<f64>) -> Self {
        let count = noise_sds.len() as f64;
        let mean =
            (&coefficients - &coefficients.row(0)).sum_axis(Axis(0)) / count + coefficients.row(0);
        let root =
            linalg::triangularize(&(&coefficients - &mean)).reversed_axes() / (count - 1.0).sqrt();
        let noise_sd = linalg::norm(&noise_sds) / count.sqrt();
        Self {
            coefficients,
            noise_sds,
            moments: Moments { center, mean, root, inflation: 1.0, noise_sd },
        }
    }

    /// The draws of β in the caller's terms.
    pub fn uncentered(&self) -> Array2<f64> {
        let mut draws = self.coefficients.clone();
        draws.column_mut(0).scaled_add(-1.0, &self.coefficients.dot(&self.moments.center));
        draws
    }

    pub fn coefficient(&self, index: usize) -> Result<Marginal<f64>> {
        let mut unit = Array1::<f64>::zeros(self.moments.mean.len());
        check::index("coefficient", index, unit.len())?;
        unit[index] = 1.0;
        self.contrast(&unit)
    }

    pub fn contrast<F: Real>(&self, weights: &ndarray::ArrayRef1<F>) -> Result<Marginal<F>> {
        check::row("weights", self.moments.mean.len(), weights)?;
        let row = self.moments.centered(&weights.view().insert_axis(Axis(0)));
        let mean = row.row(0).dot(&self.moments.mean);
        check::representable("the contrast", [&mean])?;
        Ok(self.marginal(&row, mean, 0.0).cast())
    }

    /// For checked rows.
    pub fn predict<F: Real>(self: &Arc<Self>, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        let rows = self.moments.centered(x);
        let mean = rows.dot(&self.moments.mean).to_vec();
        check::representable("the prediction", &mean)?;
        Ok(Predictive::new(mean, Arc::new(DrawnRows { rows, draws: self.clone() })))
    }

    /// The distribution of a centred row (1 × p) times β, plus noise_multiple·ε. The noise is
    /// integrated, not drawn, which makes a new observation's density and tails smooth.
    fn marginal(&self, row: &ArrayRef2<f64>, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let (values, sd) = (self.coefficients.dot(&row.row(0)), self.moments.sds(row)[0]);
        if noise_multiple == 0.0 {
            return match sd {
                0.0 => Marginal::point(mean),
                _ => Marginal::new(0.0, 1.0, Empirical::new(values.to_vec(), (mean, sd))),
            };
        }
        let weight = (values.len() as f64).recip();
        let scale = noise_multiple * aview1(&self.noise_sds).sum() * weight;
        let component = |(value, sd): (&f64, &f64)| Component {
            weight,
            mean: (value - mean) / scale,
            sd: (noise_multiple * sd / scale).max(f64::MIN_POSITIVE),
        };
        let components = values.iter().zip(&self.noise_sds).map(component).collect();
        let sd = sd.hypot(noise_multiple * self.moments.noise_sd) / scale;
        Marginal::new(mean, scale, NormalMixture { components, sd })
    }
}

#[derive(Debug)]
struct DrawnRows {
    rows: Array2<f64>,
    draws: Arc<Draws>,
}

impl RowLaws for DrawnRows {
    fn latent_sds(&self) -> Vec<f64> {
        self.draws.moments.sds(&self.rows)
    }

    fn noise_sd(&self) -> f64 {
        self.draws.moments.noise_sd
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.draws.marginal(&self.rows.slice(ndarray::s![row..=row, ..]), mean, noise_multiple)
    }
}
