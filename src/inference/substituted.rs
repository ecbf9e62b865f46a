//! The exact posterior under sums, for a normal prior and iid errors.
//!
//! The coefficients that keep to the sums are β = β₀ + Nγ. So y − Xβ₀ is a regression on XN, and the
//! prior's rows become rows about γ in the same way.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, Axis, s};
use rand::Rng;

use crate::error::{Result, check};
use crate::inference::fitted::Fitted;
use crate::likelihood::{Likelihood, Noise};
use crate::model::{Region, Rows};
use crate::numerics::linalg::{self, Svd};
use crate::numerics::marginal::Marginal;
use crate::posterior::Posterior;
use crate::predict::{Draws, Predictive};
use crate::prior::Prior;
use crate::statistics::Statistics;

/// With its columns of norm 1, a prior is flat along a singular value below this share of the largest.
const FLAT: f64 = 1e-13;

#[derive(Clone, Debug)]
pub(crate) struct Substituted {
    /// That of γ.
    pub free: Posterior<f64>,
    origin: Array1<f64>,
    pub directions: Array2<f64>,
    names: Vec<String>,
}

impl Substituted {
    pub fn new(
        region: &Region,
        prior: &Prior<f64>,
        likelihood: Likelihood<f64>,
        statistics: &Statistics,
    ) -> Result<Self> {
        let (origin, directions) = region.sums.solutions();
        // From [x y] to [xN  y − xβ₀].
        let mut map = Array2::zeros((directions.nrows() + 1, directions.ncols() + 1));
        map.slice_mut(s![..-1, ..-1]).assign(&directions);
        map.slice_mut(s![..-1, -1]).assign(&-&origin);
        map.slice_mut(s![-1, -1]).fill(1.0);

        let names = statistics.headings();
        let free_names = region.sums.free().into_iter().map(|j| names[j].clone());
        let combined = statistics.combined(&map).with_names(free_names)?;
        let (prior, likelihood) = prior_of_free(prior, likelihood, &map)?;
        let free = Posterior::from_statistics(prior, likelihood, &combined)?;
        free.solution()?;
        Ok(Self { free, origin, directions, names })
    }

    /// Rows as γ's regression has them, with what β₀ adds among their offsets.
    pub fn rows_of_free(&self, rows: &Rows) -> Rows {
        let known = rows.x.dot(&self.origin);
        let x = rows.x.dot(&self.directions);
        Rows { x, y: &rows.y - &known, offsets: &rows.offsets + known, ..rows.clone() }
    }
}

/// If the prior is relative to σ, what its rows miss at their best counts as more residuals.
fn prior_of_free(
    prior: &Prior<f64>,
    mut likelihood: Likelihood<f64>,
    map: &Array2<f64>,
) -> Result<(Prior<f64>, Likelihood<f64>)> {
    let flat = || Prior::flat(map.ncols() - 1);
    if prior.belief.is_wholly_flat() {
        return Ok((flat()?, likelihood));
    }
    let rows = prior.belief.rows(1.0).dot(map);
    let inputs = rows.slice(s![.., ..-1]);
    let targets = rows.column(inputs.ncols());
    let norms =
        inputs.map_axis(Axis(0), linalg::norm).mapv(|norm| if norm > 0.0 { norm } else { 1.0 });
    let Svd { u, values, v } = linalg::svd(&(&inputs / &norms))?;
    let rank = values.iter().filter(|&&value| value > FLAT * values[0]).count();
    let (values, _) = values.view().split_at(Axis(0), rank);
    let axes = v.slice(s![.., ..rank]).reversed_axes();
    let mean = (targets.dot(&u.slice(s![.., ..rank])) / values).dot(&axes) / &norms;
    let root = &axes * &values.insert_axis(Axis(1)) * norms;
    let free = if rank == 0 { flat()? } else { Prior::from_mean_root(&mean, &root)? };
    if !prior.is_relative_to_noise() {
        return Ok((free, likelihood));
    }
    if let Noise::Unknown(noise) = &mut likelihood.noise {
        noise.shape += 0.5 * (prior.coefficients() - prior.flat_directions() - rank) as f64;
        noise.scale += 0.5 * (inputs.dot(&mean) - targets).pow2().sum();
    }
    Ok((free.relative_to_noise(), likelihood))
}

impl Fitted for Substituted {
    fn coefficient_names(&self) -> Vec<String> {
        self.names.clone()
    }

    fn rows(&self) -> f64 {
        self.free.statistics().rows()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let mut draws = Fitted::draw(&self.free, rng, count)?;
        draws.coefficients = draws.coefficients.dot(&self.directions.t()) + &self.origin;
        Ok(draws)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        check::row("weights", self.names.len(), weights)?;
        let free = Fitted::contrast(&self.free, &weights.dot(&self.directions))?;
        Ok(free.shifted(weights.dot(&self.origin)))
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let free = Fitted::covariance(&self.free)?;
        // With too few rows it is infinite, and 0 times that is 0.
        let product = |left: &Array2<f64>| {
            let entry = |(i, j): (usize, usize)| {
                let pairs = self.directions.row(i).into_iter().zip(left.row(j));
                let sum: f64 = pairs.map(|(&weight, &entry)| linalg::times(weight, entry)).sum();
                if sum.is_nan() { f64::INFINITY } else { sum }
            };
            Array2::from_shape_fn((self.names.len(), left.nrows()), entry)
        };
        Ok(product(&product(&free)))
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Fitted::noise_sd(&self.free)
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        Fitted::noise_variance(&self.free)
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        check::columns(self.names.len(), x.ncols())?;
        check::data("x", x)?;
        let free = Fitted::predict(&self.free, &x.dot(&self.directions))?;
        Ok(free.with_offsets(&x.dot(&self.origin).to_vec()))
    }
}
