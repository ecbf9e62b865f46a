//! An unknown σ² that is not conjugate: the prior of β is independent of it, or its own prior is
//! a half-Student.
//!
//! Given σ² the posterior is normal, and one decomposition gives all those normals at once. What is
//! left is a smooth integral over ln σ², which the trapezoid rule takes to rounding error
//! (Trefethen and Weideman 2014).

mod axes;
mod band_tables;
mod banded;
mod density;
mod direction;
mod grid;
mod pencil;
mod tails;

use std::sync::{Arc, OnceLock};

use ndarray::{Array1, Array2, ArrayRef2, ArrayView1, Axis, aview1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use self::axes::Axes;
use self::band_tables::BandTables;
use self::banded::Band;
use self::density::{NoiseDensity, NoiseSetting, ResidualNorms};
use self::grid::NoiseGrid;
use self::pencil::Pencil;
use self::tails::NoiseTails;
use super::stacked::Stacked;
use crate::error::{Error, Result};
use crate::likelihood::{Noise, NoisePrior};
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::numerics::marginal::{Component, Marginal, NormalMixture, Positive};
use crate::prior::Belief;
use crate::real::Real;
use crate::statistics::Statistics;

/// The decomposition is redone if ln σ² at the mode is further than this from the reference.
const MAX_DRIFT: f64 = 12.0;

/// Each decomposition can move the reference by e⁴⁰, so this many cross the whole range of the floats.
const MAX_DECOMPOSITIONS: usize = 24;

/// The first reference is at least this share of y's own sd, which keeps it clear of rounding error.
const LEAST_REFERENCE: f64 = 1e-6;

/// Rows whose tables over the nodes are held at a time.
const BLOCK_ROWS: usize = 256;

/// The distribution of the whitened error η and of t = σ²/σ₀².
#[derive(Debug)]
pub(crate) struct NoiseMixture {
    density: NoiseDensity,
    grid: NoiseGrid,
    /// √E(σ²), which may be infinite.
    noise_sd: f64,
    decomposition: Decomposition,
}

/// Some linear functions, given one node's σ.
pub(crate) struct AtNode {
    pub weight: f64,
    pub noise_sd: f64,
    /// Their means, less their overall ones.
    pub offsets: Array1<f64>,
    /// It has a column for each.
    pub root: Array2<f64>,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one, behind a pointer")]
enum Decomposition {
    Axes(Axes),
    /// It serves one function or draw at a time. The axes are found when more is asked.
    Banded {
        band: Arc<Band>,
        tables: BandTables,
        axes: OnceLock<Axes>,
    },
}

impl NoiseMixture {
    pub(super) fn solve(
        prior: &Belief,
        noise: NoisePrior,
        statistics: &Statistics,
        residual_rows: f64,
    ) -> Result<(Stacked, Self)> {
        let mut setting = NoiseSetting {
            noise,
            reference: first_reference(noise, statistics, residual_rows),
            residual_rows,
            flat_directions: prior.flat_count(),
            cost_of_direction: statistics.tally().cost_of_direction(),
        };
        let multiple = prior.multiple(Noise::Unknown(noise));
        for _ in 0..MAX_DECOMPOSITIONS {
            let solution = Stacked::new(prior, multiple.unwrap_or(setting.reference), statistics)?;
            if multiple.is_none()
                && let Some((band, density)) = try_band(prior, statistics, &solution, setting)
            {
                let grid = NoiseGrid::new(&density, &density.modes())?;
                let (tables, mut shift) = BandTables::new(&band, &grid);
                band.share.rotate_back(&mut shift);
                let banded = Decomposition::Banded { band, tables, axes: OnceLock::new() };
                return Ok(Self::finish(solution, shift, density, grid, banded));
            }
            let Pencil { basis, directions, residual } = match multiple {
                Some(_) => Pencil::spherical(statistics, &solution),
                None => Pencil::new(prior, statistics, &solution)?,
            };
            let density = NoiseDensity::on_axes(&directions, residual, setting)?;
            let modes = density.modes();
            if modes[0].abs() <= MAX_DRIFT {
                let grid = NoiseGrid::new(&density, &modes)?;
                let (axes, shift) = Axes::new(setting.reference, basis, directions, &grid);
                return Ok(Self::finish(solution, shift, density, grid, Decomposition::Axes(axes)));
            }
            setting.reference *= (0.5 * modes[0]).exp();
        }
        Err(Error::NotConverged { method: "the search for the mode of the noise variance" })
    }

    /// Moves the solution by the mean of η/σ₀.
    fn finish(
        mut solution: Stacked,
        mut shift: Vec<f64>,
        density: NoiseDensity,
        grid: NoiseGrid,
        decomposition: Decomposition,
    ) -> (Stacked, Self) {
        let reference = density.setting.reference;
        solution.factor.unwhiten(&mut shift);
        linalg::subtract_multiple(&mut solution.shifted, -reference, &shift);
        let noise_sd = reference * grid.mean(1.0).sqrt();
        (solution, Self { noise_sd, density, grid, decomposition })
    }

    /// σ₀
    pub fn reference(&self) -> f64 {
        self.density.setting.reference
    }

    fn axes(&self) -> &Axes {
        match &self.decomposition {
            Decomposition::Axes(axes) => axes,
            Decomposition::Banded { band, axes, .. } => axes.get_or_init(|| {
                let (basis, directions) = band.diagonalize();
                let (axes, _) = Axes::new(self.reference(), basis, directions, &self.grid);
                axes
            }),
        }
    }

    pub fn degrees_of_freedom(&self) -> f64 {
        2.0 * self.density.setting.tail_rate()
    }

    /// ln ∫ of the noise prior's kernel times the likelihood's factors that depend on σ.
    pub fn ln_integral(&self) -> f64 {
        self.grid.ln_integral + self.density.ln_constant()
            - 2.0 * self.density.setting.power() * self.reference().ln()
    }

    /// √E(σ²), which may be infinite.
    pub fn noise_sd(&self) -> f64 {
        self.noise_sd
    }

    /// The distribution of σ² to this power.
    pub fn noise(&self, power: f64) -> Marginal<f64> {
        let law = NoiseTails::new(self.density.clone(), self.grid.clone());
        Marginal::new(0.0, self.reference().powf(2.0 * power), Positive { law, power })
    }

    /// ln(σ²/σ₀²) at each node.
    pub fn nodes(&self) -> &[f64] {
        &self.grid.nodes
    }

    /// The logarithm of each node's weight.
    pub fn ln_weights(&self) -> &[f64] {
        &self.grid.ln_weights
    }

    /// Hands `visit` each row's index, and its latent value's distribution at each node, over σ₀:
    /// the mean less the overall mean, and the variance.
    pub fn for_each_row<F: Real>(
        &self,
        factor: &Factor,
        x: &ArrayRef2<F>,
        mut visit: impl FnMut(usize, ArrayView1<'_, f64>, ArrayView1<'_, f64>),
    ) {
        for (block, rows) in x.axis_chunks_iter(Axis(0), BLOCK_ROWS).enumerate() {
            let loadings = self.axes().loadings(&linalg::whiten(factor, rows));
            let (offsets, variances) = self.axes().conditionals(&loadings);
            for i in 0..rows.nrows() {
                visit(block * BLOCK_ROWS + i, offsets.row(i), variances.row(i));
            }
        }
    }

    /// The standard deviation of each entry of whitened·η.
    pub fn sds(&self, whitened: &ArrayRef2<f64>) -> Vec<f64> {
        self.axes().sds(self.axes().loadings(whitened))
    }

    /// The distribution of mean + whitenedᵀη + noise_multiple·ε.
    pub fn marginal(&self, mean: f64, whitened: &[f64], noise_multiple: f64) -> Marginal<f64> {
        let size = linalg::norm(whitened).hypot(noise_multiple);
        if size == 0.0 {
            return Marginal::point(mean);
        }
        let mut unit: Vec<f64> = whitened.iter().map(|entry| entry / size).collect();
        let noise = noise_multiple / size;
        let weights = &self.grid.weights;
        let (offsets, variances, sd) = match &self.decomposition {
            Decomposition::Axes(axes) => {
                let loadings = axes.loadings(&aview1(&unit).insert_axis(Axis(0)));
                let (offsets, variances) = axes.conditionals(&loadings);
                let sd = axes.sds(loadings)[0] / self.reference();
                (offsets.row(0).to_vec(), variances.row(0).to_vec(), sd)
            }
            Decomposition::Banded { band, tables, .. } => {
                band.share.rotate(&mut unit);
                let (offsets, variances) = tables.conditionals(&unit);
                let squares =
                    offsets.iter().zip(&variances).zip(weights).map(|((m, v), w)| w * (m * m + v));
                let sd = squares.sum::<f64>().sqrt();
                (offsets, variances, sd)
            }
        };
        let component = |(i, &weight): (usize, &f64)| {
            let of_noise = noise * noise * self.grid.ratios[i];
            Component { weight, mean: offsets[i], sd: (variances[i] + of_noise).sqrt() }
        };
        let components = weights.iter().enumerate().map(component).collect();
        let sd = sd.hypot(linalg::times(noise, self.noise_sd) / self.reference());
        Marginal::new(mean, self.reference() * size, NormalMixture { components, sd })
    }

    /// The normal that whitened·η is at each node.
    pub fn at_nodes(&self, whitened: &Array2<f64>) -> impl Iterator<Item = AtNode> {
        let loadings = self.axes().loadings(whitened);
        self.grid.weights.iter().enumerate().map(move |(node, &weight)| {
            let (offsets, root) = self.axes().joint_conditional(&loadings, node);
            AtNode {
                noise_sd: self.reference() * self.grid.ratios[node].sqrt(),
                offsets: offsets * self.reference(),
                root: root * self.reference(),
                weight,
            }
        })
    }

    /// The covariance of whitened·η.
    pub fn covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        self.axes().covariance(whitened)
    }

    /// columns·Cov(η)⁻¹·columnsᵀ
    pub fn precision(&self, columns: &Array2<f64>) -> Array2<f64> {
        self.axes().precision(columns)
    }

    /// Whitened prior rows times Cov(η | σ²)/σ₀², averaged over σ².
    pub fn times_mean_covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        self.axes().times_mean_covariance(whitened)
    }

    /// Writes a draw of η, and returns the σ that goes with it.
    pub fn draw_error(&self, rng: &mut dyn Rng, error: &mut [f64]) -> f64 {
        let node = self.grid.draw(rng);
        error.fill_with(|| rng.sample(StandardNormal));
        match &self.decomposition {
            Decomposition::Axes(axes) => axes.draw(node, error),
            Decomposition::Banded { band, tables, .. } => {
                tables.draw(node, error);
                band.share.rotate_back(error);
            }
        }
        for entry in error.iter_mut() {
            *entry *= self.reference();
        }
        self.reference() * (0.5 * self.grid.nodes[node]).exp()
    }
}

/// The quick form, if it is sure to keep its digits.
fn try_band(
    prior: &Belief,
    statistics: &Statistics,
    solution: &Stacked,
    setting: NoiseSetting,
) -> Option<(Arc<Band>, NoiseDensity)> {
    let (least, _) = statistics.residual_and_response_norms();
    let norms = ResidualNorms { least, stacked: solution.factor.residual_norm() };
    let range = setting.band_range(statistics.columns(), norms)?;
    if setting.noise.add_residual(least) <= statistics.rounding_in_residuals(&solution.mean()) {
        return None;
    }
    let band = Arc::new(Band::new(prior, solution)?);
    let density = NoiseDensity::on_band(band.clone(), norms, range, setting)?;
    Some((band, density))
}

/// A guess at σ from least squares.
fn first_reference(noise: NoisePrior, statistics: &Statistics, residual_rows: f64) -> f64 {
    let (unexplained, response) = statistics.residual_and_response_norms();
    match noise.add_residual(unexplained).max(LEAST_REFERENCE * response) {
        0.0 => noise.half.map_or(1.0, |half| half.scale),
        residual => residual / (2.0 * noise.shape + residual_rows).max(1.0).sqrt(),
    }
}
