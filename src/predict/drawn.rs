//! Answers from posterior draws, for the models that have no closed form.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, ArrayView1, ArrayView2, Axis, aview1};
use rand::{Rng, RngExt};

use super::{NoiseLaw, Predictive, RowLaws};
use crate::error::{Result, check};
use crate::numerics::linalg;
use crate::numerics::linalg::Frame;
use crate::numerics::marginal::{Component, Empirical, Marginal, NormalMixture, blend};
use crate::numerics::real::Real;

/// Past this many columns, a triangle of the draws costs more than the predictions that it speeds.
const MAX_TRIANGLE: usize = 1024;

/// Draws of β, each with the σ that goes with it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Draws {
    /// One draw a row.
    pub coefficients: Array2<f64>,
    /// One for each draw.
    pub noise_sds: Array1<f64>,
    pub(crate) law: NoiseLaw,
}

impl Draws {
    /// Draws from a model of your own.
    ///
    /// # Errors
    /// Unless there is one finite σ of at least 0 for each row of finite coefficients.
    pub fn new(coefficients: Array2<f64>, noise_sds: Array1<f64>) -> Result<Self> {
        check::size("noise sds, one for each draw", coefficients.nrows(), noise_sds.len())?;
        check::coefficient_count(coefficients.ncols())?;
        check::data("coefficients", &coefficients)?;
        check::NON_NEGATIVE.each("noise_sds", &noise_sds)?;
        Ok(Self { coefficients, noise_sds, law: NoiseLaw::Normal })
    }

    /// Calls `draw` for each draw, with zeros to write β into. It returns σ.
    pub(crate) fn collect(
        count: usize,
        columns: usize,
        mut draw: impl FnMut(&mut [f64]) -> f64,
    ) -> Result<Self> {
        check::allocation(count, columns)?;
        let mut coefficients = Array2::zeros((count, columns));
        let noise_sds = linalg::entries_mut(&mut coefficients)
            .chunks_exact_mut(columns)
            .map(&mut draw)
            .collect();
        check::representable("a draw", &coefficients)?;
        Ok(Self { coefficients, noise_sds, law: NoiseLaw::Normal })
    }
}

/// The orders from which moments are infinite. Draws cannot show that, so a model says it.
#[derive(Clone, Debug)]
pub(crate) struct Tails {
    /// That of σ.
    pub noise: f64,
    /// That of every function of β that varies.
    pub coefficients: f64,
    /// That of a function that is not orthogonal to this shifted direction.
    pub directions: Vec<(Array1<f64>, f64)>,
}

impl Tails {
    pub const LIGHT: Self =
        Self { noise: f64::INFINITY, coefficients: f64::INFINITY, directions: Vec::new() };

    fn along(&self, row: ArrayView1<'_, f64>) -> f64 {
        let reaches = |direction: &Array1<f64>| {
            row.dot(direction).abs() > 1e-9 * row.abs().dot(&direction.abs())
        };
        let reached =
            self.directions.iter().filter(|(direction, index)| *index <= 2.0 && reaches(direction));
        reached.fold(self.coefficients, |lowest, (_, index)| lowest.min(*index))
    }
}

/// The first two moments of β and σ.
#[derive(Clone, Debug)]
pub(crate) struct Moments {
    /// The terms of the coefficients, so that large offsets cancel in x and not in the covariance.
    pub frame: Frame,
    pub mean: Array1<f64>,
    /// Cov(β) = root·rootᵀ, where it exists.
    pub root: Array2<f64>,
    /// √E(σ²), if it exists.
    pub noise_sd: f64,
    pub tails: Tails,
}

impl Moments {
    fn shifted<F: Real>(&self, x: &ArrayRef2<F>) -> Array2<f64> {
        let mut rows = Array2::from_shape_fn(x.raw_dim(), |index| x[index].widen());
        for row in linalg::entries_mut(&mut rows).chunks_exact_mut(x.ncols()) {
            self.frame.shift(row);
        }
        rows
    }

    /// The standard deviation of each shifted row times β.
    fn sds(&self, rows: &ArrayRef2<f64>) -> Vec<f64> {
        let of_block = |block: ArrayView2<'_, f64>| match block.nrows() {
            1 => ndarray::array![linalg::norm(&combination(self.root.t(), block.row(0)))],
            _ => block.dot(&self.root).map_axis(Axis(1), linalg::norm),
        };
        let sds = rows.axis_chunks_iter(Axis(0), 1024).flat_map(of_block).zip(rows.rows());
        sds.map(
            |(sd, row)| if sd > 0.0 && self.tails.along(row) <= 2.0 { f64::INFINITY } else { sd },
        )
        .collect()
    }

    fn noise_sd(&self) -> f64 {
        if self.tails.noise > 2.0 { self.noise_sd } else { f64::INFINITY }
    }

    /// E(β)
    pub fn coefficient_means(&self) -> Array1<f64> {
        let mut mean = self.mean.to_vec();
        self.frame.unshift_coefficients(&mut mean);
        mean.into()
    }

    /// Cov(β)
    pub fn covariance(&self) -> Array2<f64> {
        let units = self.shifted(&Array2::<f64>::eye(self.mean.len()));
        let heavy = units.map_axis(Axis(1), |unit| self.tails.along(unit) <= 2.0);
        let mut covariance = linalg::gram_times(&units.dot(&self.root), 1.0);
        for (_, entry) in covariance.indexed_iter_mut().filter(|((i, j), _)| heavy[*i] && heavy[*j])
        {
            *entry = linalg::times(*entry, f64::INFINITY);
        }
        covariance
    }
}

/// A posterior known through draws, with moments that are exact or are the draws' own.
#[derive(Clone, Debug)]
pub(crate) struct Drawn {
    /// One draw a row, in the terms of the moments' frame.
    pub coefficients: Array2<f64>,
    pub noise_sds: Vec<f64>,
    pub moments: Moments,
    pub law: NoiseLaw,
}

impl Drawn {
    /// Takes the moments from the draws, of which there are at least two.
    pub fn new(coefficients: Array2<f64>, noise_sds: Vec<f64>, frame: Frame, tails: Tails) -> Self {
        let count = noise_sds.len() as f64;
        let mean =
            (&coefficients - &coefficients.row(0)).sum_axis(Axis(0)) / count + coefficients.row(0);
        let mut root = &coefficients - &mean;
        if root.ncols() <= MAX_TRIANGLE {
            root = linalg::triangularize(&root);
        }
        let root = root.reversed_axes() / (count - 1.0).sqrt();
        let noise_sd = linalg::norm(&noise_sds) / count.sqrt();
        Self {
            coefficients,
            noise_sds,
            moments: Moments { frame, mean, root, noise_sd, tails },
            law: NoiseLaw::Normal,
        }
    }

    /// These draws, in the caller's terms.
    pub fn select(&self, rows: &[usize]) -> Draws {
        let (columns, mut noise_sds) = (self.coefficients.ncols(), Vec::new());
        let mut coefficients = Array2::zeros((rows.len(), columns));
        for (draw, &i) in linalg::entries_mut(&mut coefficients).chunks_exact_mut(columns).zip(rows)
        {
            ndarray::aview_mut1(draw).assign(&self.coefficients.row(i));
            self.moments.frame.unshift_coefficients(draw);
            noise_sds.push(self.noise_sds[i]);
        }
        Draws { coefficients, noise_sds: noise_sds.into(), law: self.law.select(rows) }
    }

    pub fn all(&self) -> Draws {
        self.select(&(0..self.noise_sds.len()).collect::<Vec<_>>())
    }

    pub fn resample(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        check::allocation(count, self.coefficients.ncols())?;
        Ok(self.select(&choose(rng, self.noise_sds.len(), count)))
    }

    /// The distribution of σ to this power.
    pub fn noise(&self, power: i32) -> Marginal<f64> {
        Marginal::of_draws(self.noise_sds.iter().map(|sd| sd.powi(power)).collect())
            .with_tail_index(self.moments.tails.noise / f64::from(power))
    }

    pub fn contrast<F: Real>(&self, weights: &ArrayRef1<F>) -> Result<Marginal<F>> {
        check::row("weights", self.moments.mean.len(), weights)?;
        let row = self.moments.shifted(&weights.view().insert_axis(Axis(0)));
        let mean = row.row(0).dot(&self.moments.mean);
        check::representable_as::<F>("the contrast", [&mean])?;
        Ok(self.marginal(&row, None, mean, 0.0).cast())
    }

    /// For checked rows.
    pub fn predict<F: Real>(self: &Arc<Self>, x: &ArrayRef2<F>) -> Result<Predictive<F>> {
        self.predict_with(
            x,
            self.law
                .columns()
                .map(|columns| crate::numerics::real::widen_array(&x.select(Axis(1), columns))),
        )
    }

    /// The same, with the columns that the noise follows.
    pub fn predict_with<F: Real>(
        self: &Arc<Self>,
        x: &ArrayRef2<F>,
        z: Option<Array2<f64>>,
    ) -> Result<Predictive<F>> {
        let rows = self.moments.shifted(x);
        let mean = rows.dot(&self.moments.mean).to_vec();
        Predictive::<f64>::new(mean, Arc::new(DrawnRows { rows, z, drawn: self.clone() })).narrow()
    }

    /// The sd of a new error.
    fn noise_sd(&self, z: Option<ArrayView1<'_, f64>>) -> f64 {
        if self.law == NoiseLaw::Normal || self.moments.noise_sd().is_infinite() {
            return self.moments.noise_sd();
        }
        let sds = self.law.scales(aview1(&self.noise_sds), z) * self.law.standard(0).sd();
        if self.law.has_variance() {
            linalg::norm(&sds) / (sds.len() as f64).sqrt()
        } else {
            f64::INFINITY
        }
    }

    /// The distribution of a shifted row (1 × p) times β, moved to this mean, plus
    /// noise_multiple·ε. The noise is integrated, not drawn, which makes a new observation's
    /// density and tails smooth.
    fn marginal(
        &self,
        row: &ArrayRef2<f64>,
        z: Option<ArrayView1<'_, f64>>,
        mean: f64,
        noise_multiple: f64,
    ) -> Marginal<f64> {
        let (values, sd) =
            (combination(self.coefficients.view(), row.row(0)), self.moments.sds(row)[0]);
        let (center, weight) = (row.row(0).dot(&self.moments.mean), (values.len() as f64).recip());
        let scales = self.law.scales(aview1(&self.noise_sds), z);
        let scale = noise_multiple * scales.sum() * weight;
        if scale == 0.0 {
            return match sd {
                0.0 => Marginal::point(mean),
                _ => {
                    Marginal::new(mean - center, 1.0, Empirical::new(values.to_vec(), (center, sd)))
                }
            };
        }
        if matches!(self.law, NoiseLaw::Student { .. }) {
            // A Student-t is slow to evaluate, so fewer draws are taken, with the moments of all.
            let (step, all) = (values.len().div_ceil(500), values.std(0.0));
            let few = values.slice(ndarray::s![..;step]);
            let (middle, stretch) =
                (few.sum() / few.len() as f64, all / few.std(0.0).max(f64::MIN_POSITIVE));
            let part = |(k, value): (usize, &f64)| {
                (
                    1.0,
                    Marginal::student(
                        mean + stretch * (value - middle),
                        noise_multiple * scales[k * step],
                        self.law.degrees_of_freedom(k * step),
                    ),
                )
            };
            return blend(few.iter().enumerate().map(part))
                .with_tail_index(if self.noise_sd(z).is_finite() { f64::INFINITY } else { 2.0 });
        }
        let component = |(value, sd): (&f64, &f64)| Component {
            weight,
            mean: (value - center) / scale,
            sd: (noise_multiple * sd / scale).max(f64::MIN_POSITIVE),
        };
        let components = values.iter().zip(&scales).map(component).collect();
        let sd = sd.hypot(noise_multiple * self.noise_sd(z)) / scale;
        Marginal::new(mean, scale, NormalMixture { components, sd })
    }
}

/// matrix·weights, which for a table of coefficients reads one column at a time.
fn combination(matrix: ArrayView2<'_, f64>, weights: ArrayView1<'_, f64>) -> Array1<f64> {
    let mut used = (0..weights.len()).filter(|&j| weights[j] != 0.0);
    match (used.next(), used.next()) {
        (Some(j), None) => &matrix.column(j) * weights[j],
        _ => matrix.dot(&weights),
    }
}

/// `count` indices below `held`, at random and without repeats as far as they go.
pub(crate) fn choose(rng: &mut dyn Rng, held: usize, count: usize) -> Vec<usize> {
    let mut chosen = rand::seq::index::sample(rng, held, count.min(held)).into_vec();
    chosen.resize_with(count, || rng.random_range(0..held));
    chosen
}

#[derive(Debug)]
struct DrawnRows {
    rows: Array2<f64>,
    z: Option<Array2<f64>>,
    drawn: Arc<Drawn>,
}

impl RowLaws for DrawnRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        Cow::Owned(self.drawn.moments.sds(&self.rows))
    }

    fn noise_sds(&self) -> Vec<f64> {
        self.z.as_ref().map_or_else(
            || vec![self.drawn.noise_sd(None)],
            |z| z.rows().into_iter().map(|z| self.drawn.noise_sd(Some(z))).collect(),
        )
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.drawn.marginal(
            &self.rows.slice(ndarray::s![row..=row, ..]),
            self.z.as_ref().map(|z| z.row(row)),
            mean,
            noise_multiple,
        )
    }
}
