//! Answers from the mixture over λ = τ²/σ².

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, ArrayView1, Axis, aview1, s};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rand_distr::weighted::WeightedIndex;

use super::evidence::{RidgeEvidence, RidgeNode};
use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::inference::gaussian::Standardized;
use crate::likelihood::Likelihood;
use crate::model::{Model, Shrinkage, ShrinkagePrior};
use crate::numerics::linalg;
use crate::numerics::linalg::{gram_times, times};
use crate::numerics::marginal::{Marginal, blend};
use crate::numerics::optimize::Grid;
use crate::numerics::random::slice;
use crate::posterior::{AtNode, Scale};
use crate::predict::{Draws, Predictive, RowLaws};
use crate::statistics::{Centered, Statistics, Weights};

/// A part of a row below this share of its norm is rounding error.
const ROUNDING: f64 = 1e-10;

/// The grid's step is about half an sd, so a slice of this many steps is about as wide as the posterior.
const SLICE_STEPS: f64 = 4.0;

/// With many rows each node's τ is nearly a point, so its quantiles take these places in each cell.
const WITHIN_CELL: [f64; 4] = [-0.375, -0.125, 0.125, 0.375];

/// Rows whose roots are held at a time.
const BLOCK_ROWS: usize = 1024;

#[derive(Clone, Debug)]
pub(crate) struct Ridge(Arc<Decomposed>);

#[derive(Debug)]
struct Decomposed {
    statistics: Statistics,
    shrinkage: Shrinkage,
    prior_width: f64,
    centered: Centered,
    standardized: Standardized,
    evidence: RidgeEvidence,
    grid: Grid,
    nodes: Vec<RidgeNode>,
    /// The mean along each direction, averaged over the nodes.
    mean: Array1<f64>,
}

/// A linear function of β, in the terms of the decomposition.
struct SpectralLoadings {
    /// Its multiple of the fit at the columns' means.
    level: f64,
    along: Array1<f64>,
    /// Its part in the directions that no row has seen.
    unseen: Array1<f64>,
}

impl Ridge {
    pub fn serves(model: &Model, shrinkage: &Shrinkage) -> bool {
        shrinkage.prior == ShrinkagePrior::Ridge
            && model.likelihood == Likelihood::unknown_variance()
    }

    pub fn new(statistics: &Statistics, shrinkage: &Shrinkage, prior_width: f64) -> Result<Self> {
        let centered = Centered::new(statistics);
        centered.check_rows("empirical Bayes")?;
        let scales = centered.scales(shrinkage.scaling, statistics)?;
        let standardized = Standardized::new(&centered, scales, shrinkage);
        let spectrum = centered.spectrum_of(|rows| standardized.columns(rows.view()))?;
        let rows = centered.degrees_of_freedom;
        let has_rows_to_spare = rows > spectrum.values.len() as f64;
        if spectrum.residual == 0.0 && has_rows_to_spare || centered.response_norm() == 0.0 {
            return Err(Error::PerfectFit);
        }
        let evidence = RidgeEvidence::new(spectrum, rows, prior_width);
        let grid = evidence.grid()?;
        let weighted = grid.nodes.iter().zip(evidence.weights(&grid.nodes));
        let nodes: Vec<RidgeNode> = weighted
            .filter(|&(_, weight)| weight > 0.0)
            .map(|(&u, weight)| evidence.node(u, weight))
            .collect();
        let mut mean = Array1::zeros(evidence.spectrum.values.len());
        for node in nodes.iter() {
            mean.scaled_add(node.weight, &node.means);
        }
        if nodes.is_empty() || !mean.iter().all(|entry: &f64| entry.is_finite()) {
            return Err(Error::Overflow { what: "the posterior mean" });
        }
        Ok(Self(Arc::new(Decomposed {
            statistics: statistics.clone(),
            shrinkage: shrinkage.clone(),
            prior_width,
            centered,
            standardized,
            evidence,
            grid,
            nodes,
            mean,
        })))
    }

    /// τ and σ where the evidence is highest.
    pub fn maxima(&self) -> (f64, f64) {
        let noise_sd = self.0.evidence.noise(self.0.grid.best).value;
        (noise_sd * (0.5 * self.0.grid.best).exp(), noise_sd)
    }

    /// That of the half-Cauchy on τ/σ.
    pub fn prior_scale(&self) -> f64 {
        (0.5 * self.0.evidence.balance).exp()
    }

    /// With density 1 along the intercept.
    pub fn unnormalized_evidence(&self) -> f64 {
        self.0.centered.ln_flat_constant() + self.0.evidence.ln_integral(&self.0.grid)
    }

    /// With τ in each draw.
    pub fn draw_with_scales(
        &self,
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<(Draws, Array1<f64>)> {
        let Decomposed { centered, standardized, evidence, grid, nodes, statistics, .. } = &*self.0;
        let directions = &evidence.spectrum.directions;
        let first = centered.first;
        let chooser =
            WeightedIndex::new(nodes.iter().map(|node| node.weight)).expect("the weights sum to 1");
        let mut scales = Vec::new();
        let draws = Draws::collect(count, statistics.columns(), |row| {
            // τ moves on from its node, so that its draws are not on a grid.
            let start = 2.0 * nodes[rng.sample(&chooser)].ratio.ln();
            let moved = slice(start, SLICE_STEPS * grid.step, rng, |u| evidence.ln_density(u));
            let node = evidence.node(moved, 1.0);
            let sd = node.noise.draw(rng);
            let mut normal = || sd * rng.sample::<f64, _>(StandardNormal);
            let errors = Array1::from_shape_simple_fn(standardized.len(), &mut normal);
            let along = errors.dot(directions);
            let mut shrunk = directions.dot(&(&node.means + &node.sds * &along));
            if along.len() < shrunk.len() {
                shrunk.scaled_add(node.ratio, &(errors - directions.dot(&along)));
            }
            row[..first].fill(centered.response_mean + normal() / centered.root_weight);
            standardized.write_slopes(&shrunk.to_vec(), &mut row[first..]);
            centered.frame.unshift_coefficients(row);
            scales.push(sd * node.ratio);
            sd
        })?;
        Ok((draws, scales.into()))
    }

    /// The normal that these rows times β are at each node of τ and of σ, and their tail index.
    pub fn at_nodes(&self, x: &Array2<f64>) -> (impl Iterator<Item = AtNode>, f64) {
        let own = &*self.0;
        let each: Vec<SpectralLoadings> =
            x.rows().into_iter().map(|row| own.loadings(row)).collect();
        let mut tail_index = own.nodes[0].noise.degrees_of_freedom;
        if each.iter().any(|loadings| linalg::norm(&loadings.unseen) > 0.0) {
            tail_index = tail_index.min(own.evidence.tail_index());
        }
        let over_noise = move |node: &RidgeNode| {
            let (offsets, root) = own.given(node, &each);
            let weight = node.weight;
            noise_nodes(node.noise).into_iter().map(move |(share, noise_sd)| AtNode {
                weight: weight * share,
                offsets: offsets.clone(),
                root: &root * noise_sd,
                noise_sd,
            })
        };
        (own.nodes.iter().flat_map(over_noise), tail_index)
    }

    fn over_nodes(&self, each: impl Fn(&RidgeNode) -> Marginal<f64>) -> Marginal<f64> {
        blend(self.0.nodes.iter().map(|node| (node.weight, each(node))))
    }
}

impl Decomposed {
    fn loadings(&self, row: ArrayView1<'_, f64>) -> SpectralLoadings {
        let mut row = row.to_vec();
        let first = self.centered.first;
        let directions = &self.evidence.spectrum.directions;
        self.centered.frame.shift(&mut row);
        let slopes = self
            .standardized
            .columns(aview1(&row[first..]).insert_axis(Axis(0)))
            .remove_axis(Axis(0));
        let along = slopes.dot(directions);
        let mut unseen = Array1::zeros(slopes.len());
        if along.len() < slopes.len() {
            unseen = &slopes - directions.dot(&along);
            unseen *= f64::from(linalg::norm(&unseen) > ROUNDING * linalg::norm(&slopes));
        }
        SpectralLoadings { level: row[..first].iter().sum(), along, unseen }
    }

    /// At one τ: some functions' means less their overall ones, and their root over σ.
    fn given(&self, node: &RidgeNode, each: &[SpectralLoadings]) -> (Array1<f64>, Array2<f64>) {
        let deviation = &node.means - &self.mean;
        let offsets = each.iter().map(|loadings| loadings.along.dot(&deviation)).collect();
        let first_unseen = 1 + self.mean.len();
        let mut root = Array2::zeros((first_unseen + self.standardized.len(), each.len()));
        for (mut column, loadings) in root.columns_mut().into_iter().zip(each) {
            column[0] = loadings.level / self.centered.root_weight;
            column.slice_mut(s![1..first_unseen]).assign(&(&loadings.along * &node.sds));
            column.slice_mut(s![first_unseen..]).assign(&(&loadings.unseen * node.ratio));
        }
        (offsets, if root.nrows() > root.ncols() { linalg::triangularize(&root) } else { root })
    }

    fn mean_of(&self, loadings: &SpectralLoadings) -> f64 {
        loadings.level * self.centered.response_mean + loadings.along.dot(&self.mean)
    }

    fn marginal(&self, row: ArrayView1<'_, f64>, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let SpectralLoadings { level, along, unseen } = self.loadings(row);
        let unseen = linalg::norm(&unseen);
        let center = along.dot(&self.mean);
        let given = |node: &RidgeNode| {
            let parts = [
                level / self.centered.root_weight,
                linalg::norm(&(&along * &node.sds)),
                node.ratio * unseen,
            ];
            let mean = mean + (along.dot(&node.means) - center);
            (node.weight, node.noise.marginal(mean, linalg::norm(&parts), noise_multiple))
        };
        let index = if unseen > 0.0 { self.evidence.tail_index() } else { f64::INFINITY };
        blend(self.nodes.iter().map(given)).with_tail_index(index)
    }

    /// The root mean square of σ times a multiple that depends on the node.
    fn sd(&self, multiple: impl Fn(&RidgeNode) -> f64) -> f64 {
        let term =
            |node: &RidgeNode| node.weight.sqrt() * times(multiple(node), node.noise.noise_sd());
        linalg::norm(&self.nodes.iter().map(term).collect::<Vec<_>>())
    }

    /// A root of the covariance of these rows times β, and one whose multiple is infinite.
    fn roots(&self, x: &ArrayRef2<f64>) -> (Array2<f64>, Array2<f64>) {
        let rank = self.mean.len();
        let slopes = self.standardized.len();
        let unseen_sd = if self.evidence.tail_index() > 2.0 {
            self.sd(|node| node.ratio)
        } else {
            f64::INFINITY
        };
        let sds: Vec<f64> = std::iter::once(self.sd(|_| 1.0) / self.centered.root_weight)
            .chain((0..rank).map(|k| self.sd(|node| node.sds[k])))
            .chain(std::iter::repeat_n(unseen_sd, slopes))
            .collect();
        let apart = |(k, i): (usize, usize)| {
            self.nodes[i].weight.sqrt() * (self.nodes[i].means[k] - self.mean[k])
        };
        let between = Array2::from_shape_fn((rank, self.nodes.len()), apart);
        let mut finite = Array2::zeros((x.nrows(), sds.len() + self.nodes.len()));
        let mut infinite = Array2::zeros((x.nrows(), sds.len()));
        for (i, row) in x.rows().into_iter().enumerate() {
            let SpectralLoadings { level, along, unseen } = self.loadings(row);
            for (k, (loading, sd)) in
                [level].iter().chain(&along).chain(&unseen).zip(&sds).enumerate()
            {
                if sd.is_finite() {
                    finite[[i, k]] = loading * sd
                } else {
                    infinite[[i, k]] = *loading
                }
            }
            finite.slice_mut(s![i, sds.len()..]).assign(&along.dot(&between));
        }
        (finite, infinite)
    }
}

/// Weights that sum to 1, each with its σ: the trapezoid rule in u = ln(σ²/scale²).
fn noise_nodes(Scale { value, degrees_of_freedom }: Scale) -> Vec<(f64, f64)> {
    /// A step is one sd of u, but no more than this. Nodes end where the density has fallen by the second.
    const LONGEST_STEP: f64 = 0.5;
    const LEAST_LN_DENSITY: f64 = -20.0;

    let step = (2.0 / degrees_of_freedom).sqrt().min(LONGEST_STEP);
    let ln_density = |u: f64| -0.5 * degrees_of_freedom * (u + (-u).exp_m1());
    let counts = |&u: &f64| ln_density(u) > LEAST_LN_DENSITY;
    let below = (1..).map(|k| -step * f64::from(k)).take_while(counts);
    let above = (0..).map(|k| step * f64::from(k)).take_while(counts);
    let nodes: Vec<f64> = below.chain(above).collect();
    let total: f64 = nodes.iter().map(|&u| ln_density(u).exp()).sum();
    nodes.into_iter().map(|u| (ln_density(u).exp() / total, value * (0.5 * u).exp())).collect()
}

impl Fitted for Ridge {
    fn coefficient_names(&self) -> Vec<String> {
        self.0.statistics.headings()
    }

    fn rows(&self) -> f64 {
        self.0.statistics.rows()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        self.draw_with_scales(rng, count).map(|(draws, _)| draws)
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        check::row("weights", self.0.statistics.columns(), weights)?;
        self.predict(&weights.view().insert_axis(Axis(0)))?.latent(0)
    }

    fn mean(&self) -> Result<Array1<f64>> {
        let shrunk = self.0.evidence.spectrum.directions.dot(&self.0.mean);
        let mut slopes = vec![0.0; self.0.centered.slopes()];
        self.0.standardized.write_slopes(&shrunk.to_vec(), &mut slopes);
        Ok(self.0.centered.with_intercept(&slopes).into())
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let (finite, infinite) = self.0.roots(&Array2::eye(self.0.statistics.columns()));
        let mut covariance = gram_times(&infinite, f64::INFINITY);
        covariance.zip_mut_with(&gram_times(&finite, 1.0), |entry, finite| *entry += finite);
        check::not_nan("the covariance", &covariance)?;
        Ok(covariance)
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(self.over_nodes(|node| node.noise.noise(0.5)))
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        Ok(self.over_nodes(|node| node.noise.noise(1.0)))
    }

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        let Decomposed { evidence, grid, .. } = &*self.0;
        let between = |u: &f64| WITHIN_CELL.map(|share| u + share * grid.step);
        let nodes: Vec<f64> = grid.nodes.iter().flat_map(between).collect();
        let given = |&u: &f64| {
            let noise = evidence.noise(u);
            Scale { value: noise.value * (0.5 * u).exp(), ..noise }.noise(0.5)
        };
        let tau = blend(evidence.weights(&nodes).into_iter().zip(nodes.iter().map(given)));
        Ok(vec![("tau".to_owned(), tau.with_tail_index(evidence.tail_index()))])
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        self.0.statistics.check_inputs(x)?;
        let mean = x.rows().into_iter().map(|row| self.0.mean_of(&self.0.loadings(row))).collect();
        let rows = RidgeRows { x: x.to_owned(), parts: self.0.clone() };
        Predictive::<f64>::new(mean, Arc::new(rows)).narrow()
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.0.statistics.clone())
    }

    fn refit(
        &self,
        x: &ArrayRef2<f64>,
        y: &ArrayRef1<f64>,
        weights: Weights<'_, f64>,
    ) -> Result<Box<dyn Fitted>> {
        let statistics = self.0.statistics.of_other_rows(x, y, weights)?;
        Ok(Box::new(Self::new(&statistics, &self.0.shrinkage, self.0.prior_width)?))
    }
}

#[derive(Debug)]
struct RidgeRows {
    x: Array2<f64>,
    parts: Arc<Decomposed>,
}

impl RowLaws for RidgeRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        let of_block = |block: ndarray::ArrayView2<'_, f64>| {
            let (finite, infinite) = self.parts.roots(&block);
            let unbounded =
                infinite.map_axis(Axis(1), |row| times(linalg::norm(row), f64::INFINITY));
            finite.map_axis(Axis(1), linalg::norm) + unbounded
        };
        self.x.axis_chunks_iter(Axis(0), BLOCK_ROWS).flat_map(of_block).collect()
    }

    fn noise_sds(&self) -> Vec<f64> {
        vec![self.parts.sd(|_| 1.0)]
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        self.parts.marginal(self.x.row(row), mean, noise_multiple)
    }
}
