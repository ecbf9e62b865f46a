//! Builds a [`Solver`]: chooses the terms in which to work, and checks that there is a posterior.

use std::sync::Arc;

use ndarray::{Array2, Axis, s};

use super::Conditions;
use super::recenter::{DOMINANT, ROUNDING, recentered, resistant};
use super::rows::whiten_dense;
use super::{
    Coefficients, CorrelatedRows, Joint, NormalRows, Pins, ScaleLaw, Shrunk, Solver, System,
    WhitenedShift, Whitening,
};
use crate::error::{Error, Result, check};
use crate::inference::layout::{Covariance, Layout};
use crate::inference::summary::{Products, RowSummary};
use crate::inference::trees::TreePrior;
use crate::likelihood::Noise;
use crate::model::{CoefficientPrior, Model, Rows, Shape};
use crate::numerics::linalg;
use crate::posterior::Posterior;
use crate::prior::Prior;
use crate::statistics::{Centered, Statistics};

/// The ln of the ratio to σ at which a term's effects are as good as flat.
const FLAT: f64 = 9.0;

/// A search starts with each sd at this share of its prior's scale, and with ν − 1 at this.
const START_SHARE: f64 = 0.5;
const START_NU_LESS_ONE: f64 = 4.0;

impl Solver {
    /// `rows` are those of a model with trees, or whose errors are not iid. `rank` is that of the absorbed effects.
    pub fn new(
        model: &Model,
        summary: &RowSummary,
        rows: Option<&Rows>,
        rank: usize,
    ) -> Result<Self> {
        let statistics = &summary.statistics;
        let (prior, mut whitening) = UnwhitenedPrior::new(model, statistics)?;
        if let Some(shift) = &summary.shift {
            let is_known = model.known_noise_sd().is_some();
            whitening = recentered(&whitening, shift, statistics.rows(), is_known)?;
        } else if let Some(rows) = rows
            && model.law.shape != Shape::Normal
        {
            whitening = resistant(whitening, rows);
        }
        let coefficients = match prior {
            UnwhitenedPrior::Normal(prior) => {
                Coefficients::Normal(NormalRows::new(&prior, &whitening))
            }
            UnwhitenedPrior::Shrunk(prior) => Coefficients::Shrunk(prior),
        };
        let layout = Arc::new(Layout::new(model, summary)?);
        let mut products = whitened_products(summary, &layout, &whitening)?;
        let held = || rows.ok_or(Error::Unsupported { reason: "the fit holds no rows" });
        let correlated = model.law.correlation.as_ref().map(|correlation| {
            CorrelatedRows::new(correlation, &layout, &whitening, summary, held()?, &mut products)
        });
        let trees = model.trees.as_ref().map(|own| TreePrior::new(model, own, held()?, statistics));
        let trees = trees.transpose()?;
        let shift = summary.shift.as_ref().map(|shift| {
            let mut fits = whiten_dense(&layout, &whitening, &shift.fits);
            let inverse = linalg::invert_triangular(&layout.grouped[shift.term].standardize);
            for mut level in fits.axis_chunks_iter_mut(Axis(0), inverse.nrows()) {
                let standardized = inverse.dot(&level);
                level.assign(&standardized);
            }
            WhitenedShift { term: shift.term, fits }
        });
        let conditions = |region| Conditions::new(region, &coefficients, &whitening);
        Ok(Self {
            conditions: layout.region.as_ref().map(conditions).unwrap_or_default(),
            correlated: correlated.transpose()?.map(Arc::new),
            joint: joint(&layout, &products, rank),
            statistics: statistics.clone(),
            noise: trees.as_ref().map_or(model.likelihood.noise, |trees| trees.noise),
            trees,
            centered_frame: Centered::new(statistics).frame,
            rank,
            layout,
            whitening,
            coefficients,
            products,
            shift,
        })
    }

    /// A θ to start from, with σ at its best given the rest.
    pub fn start(&self) -> Vec<f64> {
        let layout = &self.layout;
        let ln_unit = self.whitening.unit.ln();
        let mut point = vec![0.0; layout.parameters()];
        point[layout.bounded_parameters()].copy_from_slice(&self.conditions.start);
        let dominant = self.shift.as_ref().map(|shift| layout.grouped[shift.term].index);
        for placed in layout.terms() {
            let Some(covariance) = &placed.covariance else { continue };
            // Beside a term that dominates, y's sd says nothing about the others.
            if dominant.is_none_or(|index| index == placed.index) {
                for (k, ln_scale) in covariance.sds().zip(&covariance.ln_scales) {
                    point[k] = START_SHARE.ln() + ln_scale - ln_unit;
                    // Nor does it beside an outlier.
                    if layout.law.shape != Shape::Normal && dominant.is_none() {
                        point[k] = point[k].min(0.0);
                    }
                }
            }
        }
        let mut ln_sds = Vec::new();
        if let Coefficients::Shrunk(prior) = &self.coefficients {
            match prior.law {
                ScaleLaw::Ridge { scale } => point[layout.term_parameters()] = scale.ln(),
                _ => ln_sds = vec![0.0; prior.standardized.len()],
            }
        }
        if let Some(k) = layout.nu_parameter() {
            point[k] = START_NU_LESS_ONE.ln();
        }
        if let Some(k) = layout.noise_parameter() {
            point[k] = ln_unit;
            if layout.law.shape == Shape::Normal
                && let Some(factored) = self.factor(&point, &ln_sds)
                && factored.solved.residual_norm() > 0.0
            {
                let rows = self.residual_rows().max(1.0);
                point[k] = (factored.solved.residual_norm() / rows.sqrt()).ln();
            }
        }
        point
    }

    /// The varying term whose effects are thousands of times the noise, if there is one.
    pub fn dominant_term(&self) -> Option<usize> {
        let grouped = &self.layout.grouped;
        let varying: Vec<usize> =
            (0..grouped.len()).filter(|&t| grouped[t].term.is_varying()).collect();
        if varying.is_empty() || self.joint.is_none() || !self.dominate(&varying) {
            return None;
        }
        // Effects that are as many as the rows leave nothing, whatever their size.
        let effects = |t: usize| grouped[t].unknowns.len();
        let candidates =
            varying.into_iter().filter(|&t| (effects(t) as f64) < self.residual_rows());
        candidates.filter(|&t| self.dominate(&[t])).min_by_key(|&t| effects(t))
    }

    /// Whether these terms, if their effects were flat, would leave next to nothing.
    fn dominate(&self, terms: &[usize]) -> bool {
        let mut point = vec![0.0; self.layout.parameters()];
        for covariance in terms.iter().filter_map(|&t| self.layout.grouped[t].covariance.as_ref()) {
            point[covariance.sds()].fill(FLAT);
        }
        // If the noise is lost in rounding, there may be no factor.
        let left = self.eliminate_at(&point).and_then(|eliminated| {
            let mut products = eliminated.left;
            products.diag_mut().slice_mut(s![..-1]).mapv_inplace(|entry| entry + ROUNDING);
            linalg::cholesky(products)
        });
        let residual = left.map_or(0.0, |r| r[[r.nrows() - 1; 2]] * self.whitening.unit);
        let (without_terms, _) = self.statistics.residual_and_response_norms();
        residual < DOMINANT * without_terms
    }

    /// How many directions the rows see in the effects whose sds are at these places in θ. Each adds
    /// one power of their scale to the determinant, once that is large.
    pub fn directions_seen(&self, from: &[f64], sds: &[usize], by: f64) -> Option<f64> {
        let ln_determinant = |by: f64| {
            let mut point = from.to_vec();
            for &k in sds.iter() {
                point[k] += by;
            }
            let factored = self.factor(&point, &self.unit_local_scales())?;
            Some(factored.eliminated.ln_determinant + factored.solved.ln_determinant)
        };
        Some(ln_determinant(by)? - ln_determinant(by - 1.0)?)
    }

    /// The logarithms of local scales that are all 1, if the prior has any.
    pub fn unit_local_scales(&self) -> Vec<f64> {
        vec![0.0; self.local_scales()]
    }

    pub fn local_scales(&self) -> usize {
        match &self.coefficients {
            Coefficients::Shrunk(prior) if !matches!(prior.law, ScaleLaw::Ridge { .. }) => {
                prior.standardized.len()
            }
            _ => 0,
        }
    }

    /// If the effects can fit every row, nothing but its own prior keeps σ from 0.
    pub fn check_noise_is_identified(&self) -> Result<()> {
        let Noise::Unknown(prior) = self.noise else { return Ok(()) };
        let is_open = prior.scale == 0.0 && prior.shape >= 0.0 && prior.half.is_none();
        let learned = self.layout.terms().filter(|placed| placed.covariance.is_some());
        let effects: usize = learned.map(|placed| placed.unknowns.len()).sum();
        if !is_open || effects == 0 || (effects as f64) < self.residual_rows() {
            return Ok(());
        }
        let sds: Vec<usize> = self.layout.covariances().flat_map(Covariance::sds).collect();
        let seen = self.directions_seen(&self.start(), &sds, FLAT);
        if seen.is_some_and(|seen| seen > self.residual_rows() - 0.5) {
            return Err(Error::Improper {
                reason: "the effects can fit every row exactly, so the posterior of σ is improper; \
                         take fewer terms or a smaller k, or give σ a prior such as \
                         Likelihood::half_cauchy",
            });
        }
        Ok(())
    }
}

/// The coefficients' prior, before it is whitened.
enum UnwhitenedPrior {
    Normal(Prior<f64>),
    Shrunk(Box<Shrunk>),
}

impl UnwhitenedPrior {
    fn new(model: &Model, statistics: &Statistics) -> Result<(Self, Whitening)> {
        match &model.coefficients {
            CoefficientPrior::Normal(prior) => {
                let prior = prior.for_rows(statistics, model.prior_width)?;
                let iid = Posterior::from_statistics(prior.clone(), model.likelihood, statistics)?;
                Ok((Self::Normal(prior), Whitening::new(&iid)?))
            }
            CoefficientPrior::Shrinkage(shrinkage) => {
                let prior = Shrunk::new(model, shrinkage, statistics)?;
                let whitening = prior.whitening(model.known_noise_sd());
                Ok((Self::Shrunk(Box::new(prior)), whitening))
            }
            CoefficientPrior::Pooled(_) | CoefficientPrior::Subsets(_) => {
                Err(Error::Unsupported { reason: "this prior is not normal given a few scales" })
            }
        }
    }
}

fn joint(layout: &Layout, products: &Products, rank: usize) -> Option<Joint> {
    let all = 0..layout.grouped.len();
    let system = System::new(products, all.clone().collect())?;
    let absorbed: Vec<usize> = all.filter(|&t| layout.grouped[t].term.is_absorbed()).collect();
    let pins = if absorbed.is_empty() {
        Pins::default()
    } else {
        Pins::find(&System::new(products, absorbed)?, products, rank)?
    };
    let mut equations = system.load(products);
    pins.add_to(&system, &mut equations);
    Some(Joint { system, pins, equations })
}

fn whitened_products(
    summary: &RowSummary,
    layout: &Layout,
    whitening: &Whitening,
) -> Result<Products> {
    let mut products = summary.products.clone();
    for (placed, grouped) in layout.grouped.iter().zip(&mut products.grouped) {
        let mut beside = grouped.slice_mut(s![.., placed.term.size()..]);
        let whitened = whiten_dense(layout, whitening, &beside);
        beside.assign(&whitened);
    }
    products.transform_groups(&Vec::from_iter(layout.grouped.iter().map(|each| &each.standardize)));

    let smooths = layout.smooth_columns();
    let root = summary
        .shift
        .as_ref()
        .map_or_else(|| summary.statistics.root(), |shift| shift.root.clone());
    let root = whitening.joined_rows(&root);
    let of_smooths = whiten_dense(layout, whitening, &summary.products.dense)
        * layout.smooth_scales().insert_axis(Axis(1));
    let mut dense = Array2::zeros((products.width(), products.width()));
    dense.slice_mut(s![smooths.., smooths..]).assign(&root.t().dot(&root));
    dense.slice_mut(s![.., ..smooths]).assign(&of_smooths.t());
    dense.slice_mut(s![..smooths, ..]).assign(&of_smooths);
    products.dense = dense;
    let all = products.grouped.iter().chain([&products.dense]).flatten();
    check::representable("the terms' cross-products", all)?;
    Ok(products)
}
