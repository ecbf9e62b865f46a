//! An unknown σ² that is not conjugate: the prior of β is independent of it, or its own prior is
//! a half-Student.
//!
//! Given σ² the posterior is normal, and one decomposition gives all those normals at once. What is
//! left is a smooth integral over ln σ², which the trapezoid rule takes to rounding error.

mod axes;
mod banded;
mod density;
mod direction;
mod lattice;
mod noise_law;
mod pencil;

use std::sync::{Arc, OnceLock};

use ndarray::{Array2, ArrayRef2, ArrayView1, Axis, aview1};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use self::axes::Axes;
use self::banded::{Band, BandTables};
use self::density::{NoiseDensity, Setting};
use self::lattice::Lattice;
use self::noise_law::NoiseLaw;
use self::pencil::Pencil;
use super::stacked::Stacked;
use crate::error::{Error, Result};
use crate::likelihood::{Noise, NoisePrior};
use crate::numerics::linalg;
use crate::numerics::linalg::Factor;
use crate::numerics::marginal::{Component, Marginal, NormalMixture, Positive};
use crate::numerics::real::Real;
use crate::prior::Belief;
use crate::statistics::Statistics;

/// The decomposition is redone if ln σ² at the mode is further than this from the reference.
const MAX_DRIFT: f64 = 12.0;

/// The distribution of the whitened error η and of t = σ²/σ₀².
#[derive(Debug)]
pub(crate) struct Mixture {
    density: NoiseDensity,
    lattice: Lattice,
    /// √E(σ²), which may be infinite.
    noise_sd: f64,
    form: Form,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one, behind a pointer")]
enum Form {
    Axes(Axes),
    /// It serves one function or draw at a time. The axes are found when more is asked.
    Banded(Arc<Band>, BandTables, OnceLock<Axes>),
}

impl Mixture {
    pub(super) fn solve(
        prior: &Belief,
        noise: NoisePrior,
        statistics: &Statistics,
        residual_rows: f64,
    ) -> Result<(Stacked, Self)> {
        let mut setting = Setting {
            noise,
            reference: first_reference(noise, statistics, residual_rows),
            residual_rows,
            flat_directions: prior.flat_count(),
            cost_of_direction: statistics.tally().cost_of_direction(),
        };
        let multiple = prior.multiple(Noise::Unknown(noise));
        for _ in 0..24 {
            let solution = Stacked::new(prior, multiple.unwrap_or(setting.reference), statistics)?;
            if multiple.is_none()
                && let Some((band, density)) = try_band(prior, statistics, &solution, setting)
            {
                let lattice = Lattice::new(&density, &density.modes())?;
                let (tables, mut shift) = BandTables::new(&band, &lattice);
                band.share.rotate_back(&mut shift);
                return Ok(Self::finish(
                    solution,
                    shift,
                    density,
                    lattice,
                    Form::Banded(band, tables, OnceLock::new()),
                ));
            }
            let Pencil { basis, directions, residual } = match multiple {
                Some(_) => Pencil::spherical(statistics, &solution),
                None => Pencil::new(prior, statistics, &solution)?,
            };
            let density = NoiseDensity::on_axes(&directions, residual, setting)?;
            let modes = density.modes();
            if modes[0].abs() <= MAX_DRIFT {
                let lattice = Lattice::new(&density, &modes)?;
                let (axes, shift) = Axes::new(setting.reference, basis, directions, &lattice);
                return Ok(Self::finish(solution, shift, density, lattice, Form::Axes(axes)));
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
        lattice: Lattice,
        form: Form,
    ) -> (Stacked, Self) {
        let reference = density.setting.reference;
        solution.factor.unwhiten(&mut shift);
        linalg::subtract_multiple(&mut solution.shifted, -reference, &shift);
        (solution, Self { noise_sd: reference * lattice.mean(1.0).sqrt(), density, lattice, form })
    }

    /// σ₀
    fn reference(&self) -> f64 {
        self.density.setting.reference
    }

    fn axes(&self) -> &Axes {
        match &self.form {
            Form::Axes(axes) => axes,
            Form::Banded(band, _, axes) => axes.get_or_init(|| {
                let (basis, directions) = band.diagonalize();
                Axes::new(self.reference(), basis, directions, &self.lattice).0
            }),
        }
    }

    pub fn degrees_of_freedom(&self) -> f64 {
        2.0 * self.density.setting.tail_rate()
    }

    /// ln ∫ of the noise prior's kernel times the likelihood's factors that depend on σ.
    pub fn ln_integral(&self) -> f64 {
        self.lattice.ln_integral + self.density.ln_constant()
            - 2.0 * self.density.setting.power() * self.reference().ln()
    }

    /// √E(σ²), which may be infinite.
    pub fn noise_sd(&self) -> f64 {
        self.noise_sd
    }

    /// The distribution of σ² to this power.
    pub fn noise(&self, power: f64) -> Marginal<f64> {
        let law = NoiseLaw::new(self.density.clone(), self.lattice.clone());
        Marginal::new(0.0, self.reference().powf(2.0 * power), Positive { law, power })
    }

    /// σ₀, and for each node ln(σ²/σ₀²) and the logarithm of its weight.
    pub fn nodes(&self) -> (f64, &[f64], &[f64]) {
        (self.reference(), &self.lattice.nodes, &self.lattice.ln_weights)
    }

    /// Hands `visit` each row's index, and its latent value's distribution at each node, over σ₀:
    /// the mean less the overall mean, and the variance.
    pub fn for_each_row<F: Real>(
        &self,
        factor: &Factor,
        x: &ArrayRef2<F>,
        mut visit: impl FnMut(usize, ArrayView1<'_, f64>, ArrayView1<'_, f64>),
    ) {
        const BLOCK_ROWS: usize = 256;
        for (block, rows) in x.axis_chunks_iter(Axis(0), BLOCK_ROWS).enumerate() {
            let loadings = self.axes().loadings(&linalg::whiten(factor, rows));
            let (offsets, variances) = self.axes().conditionals(&loadings);
            (0..rows.nrows())
                .for_each(|i| visit(block * BLOCK_ROWS + i, offsets.row(i), variances.row(i)));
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
        let (mut unit, noise): (Vec<f64>, _) =
            (whitened.iter().map(|entry| entry / size).collect(), noise_multiple / size);
        let weights = &self.lattice.weights;
        let (offsets, variances, sd) = match &self.form {
            Form::Axes(axes) => {
                let loadings = axes.loadings(&aview1(&unit).insert_axis(Axis(0)));
                let (offsets, variances) = axes.conditionals(&loadings);
                (
                    offsets.row(0).to_vec(),
                    variances.row(0).to_vec(),
                    axes.sds(loadings)[0] / self.reference(),
                )
            }
            Form::Banded(band, tables, _) => {
                band.share.rotate(&mut unit);
                let (offsets, variances) = tables.conditionals(&unit);
                let squares =
                    offsets.iter().zip(&variances).zip(weights).map(|((m, v), w)| w * (m * m + v));
                let sd = squares.sum::<f64>().sqrt();
                (offsets, variances, sd)
            }
        };
        let component = |(i, &weight): (usize, &f64)| {
            let of_noise = noise * noise * self.lattice.ratios[i];
            Component { weight, mean: offsets[i], sd: (variances[i] + of_noise).sqrt() }
        };
        let components = weights.iter().enumerate().map(component).collect();
        let sd = sd.hypot(linalg::times(noise, self.noise_sd) / self.reference());
        Marginal::new(mean, self.reference() * size, NormalMixture { components, sd })
    }

    /// The covariance of whitened·η.
    pub fn covariance(&self, whitened: &Array2<f64>) -> Array2<f64> {
        self.axes().covariance(whitened)
    }

    /// columns·Cov(η)⁻¹·columnsᵀ
    pub fn precision(&self, columns: &Array2<f64>) -> Array2<f64> {
        self.axes().precision(columns)
    }

    /// The pull of whitened prior rows on η, averaged over σ².
    pub fn average_pull(&self, whitened: &Array2<f64>) -> Array2<f64> {
        self.axes().average_pull(whitened)
    }

    /// Writes a draw of η, and returns the σ that goes with it.
    pub fn draw_error(&self, rng: &mut dyn Rng, error: &mut [f64]) -> f64 {
        let node = self.lattice.draw(rng);
        error.fill_with(|| rng.sample(StandardNormal));
        match &self.form {
            Form::Axes(axes) => axes.draw(node, error),
            Form::Banded(band, tables, _) => {
                tables.draw(node, error);
                band.share.rotate_back(error);
            }
        }
        error.iter_mut().for_each(|entry| *entry *= self.reference());
        self.reference() * (0.5 * self.lattice.nodes[node]).exp()
    }
}

/// The quick form, if it is sure to keep its digits.
fn try_band(
    prior: &Belief,
    statistics: &Statistics,
    solution: &Stacked,
    setting: Setting,
) -> Option<(Arc<Band>, NoiseDensity)> {
    let (least, stacked) =
        (statistics.residual_and_response_norms().0, solution.factor.residual_norm());
    let range = setting.band_range(statistics.columns(), least, stacked)?;
    if setting.noise.add_residual(least) <= statistics.rounding_in_residuals(&solution.mean()) {
        return None;
    }
    let band = Arc::new(Band::new(prior, solution)?);
    Some((band.clone(), NoiseDensity::on_band(band, (least, stacked), range, setting)?))
}

/// A guess at σ from least squares, kept clear of rounding error.
fn first_reference(noise: NoisePrior, statistics: &Statistics, residual_rows: f64) -> f64 {
    let (unexplained, response) = statistics.residual_and_response_norms();
    match noise.add_residual(unexplained).max(1e-6 * response) {
        0.0 => noise.half.map_or(1.0, |half| half.scale),
        residual => residual / (2.0 * noise.shape + residual_rows).max(1.0).sqrt(),
    }
}
