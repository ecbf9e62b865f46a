//! The same model for columns that are known only by their summary, with the effects drawn.

use ndarray::{Array1, ArrayRef1, ArrayRef2, Axis, concatenate, s};
use rand::Rng;

use super::model::Model;
use super::{ScalePriors, Sums, Term};
use crate::error::Result;
use crate::inference::mcmc::{Chain, Proposal, Tailored};
use crate::numerics::linalg;
use crate::numerics::optimize::Peak;
use crate::numerics::random::normal;
use crate::posterior::Posterior;

pub(crate) struct Pooled {
    model: Model,
    peak: Peak,
    proposal: Option<Proposal>,
}

pub(crate) struct PooledDraw {
    /// The pools' effects one after another.
    pub effects: Array1<f64>,
    pub coefficients: Array1<f64>,
    pub noise_sd: f64,
    /// One for each pool.
    pub sds: Vec<f64>,
}

impl Pooled {
    /// `z` has the pools' columns in rows whose other columns and y are `rest`, and `plain` is the
    /// model of those. A pool is its number of columns, and its sd's half-Cauchy scale.
    pub fn new(
        plain: Posterior<f64>,
        z: &ArrayRef2<f64>,
        rest: &ArrayRef2<f64>,
        pools: &[(usize, f64)],
    ) -> Result<Self> {
        let terms = pools
            .iter()
            .enumerate()
            .map(|(g, pool)| Term::penalized(g.to_string(), pool.0))
            .collect();
        let (mut sums, weight) = (
            Sums::new(terms, rest.ncols() - 1)?,
            plain.statistics().tally().weight.max(f64::MIN_POSITIVE),
        );
        sums.shared_products = z.t().dot(&concatenate![Axis(1), z.view(), rest.view()]);
        sums.weight = weight;
        let mut model = Model::new(plain, sums, &ScalePriors::default())?;
        model
            .scales
            .iter_mut()
            .zip(pools)
            .for_each(|(scales, pool)| scales.prior_scales[0] = pool.1 / scales.to_summed[[0, 0]]);
        let peak = model.peak(&|_, _| Ok(()))?;
        let proposal =
            Proposal::shaped(&model, peak.clone(), &mut crate::inference::fitted::fixed_rng())?;
        Ok(Self { model, peak, proposal })
    }

    /// A chain that hands each draw to `write`.
    pub fn chain<'a>(
        &'a self,
        rng: &mut dyn Rng,
        write: &'a (dyn Fn(PooledDraw, &mut [f64]) + Sync),
    ) -> PooledChain<'a> {
        let scales =
            Tailored::scattered(&self.model, self.proposal.as_ref(), &self.peak.center, rng);
        PooledChain { pooled: self, scales, write, unwhiten: self.model.whitening.coefficients() }
    }
}

pub(crate) struct PooledChain<'a> {
    pooled: &'a Pooled,
    scales: Tailored<'a, Model>,
    unwhiten: (Array1<f64>, ndarray::Array2<f64>),
    write: &'a (dyn Fn(PooledDraw, &mut [f64]) + Sync),
}

impl Chain for PooledChain<'_> {
    fn step(&mut self, rng: &mut dyn Rng, values: &mut [f64]) {
        let (model, mut point) = (&self.pooled.model, vec![0.0; self.pooled.peak.center.len()]);
        self.scales.step(rng, &mut point);
        let point: &ArrayRef1<f64> = &Array1::from(point);
        // A chain stays where the density is positive, so the factor exists.
        let Some((r, _)) = model.factor(point) else { return values.fill(f64::NAN) };
        let (sd, unit, shared) =
            (model.noise_sd(point), model.whitening.unit, model.shared_columns());
        let mut all: Vec<f64> =
            r.slice(s![..-1, -1]).iter().map(|projection| projection + sd * normal(rng)).collect();
        linalg::solve_triangular(&r, &mut all);
        let draw = PooledDraw {
            coefficients: self.unwhiten.1.dot(&ndarray::aview1(&all[shared..])) + &self.unwhiten.0,
            effects: &ndarray::aview1(&all[..shared]) * unit,
            noise_sd: sd * unit,
            sds: model.scales.iter().map(|scales| scales.root(point)[[0, 0]] * sd * unit).collect(),
        };
        (self.write)(draw, values);
    }
}
