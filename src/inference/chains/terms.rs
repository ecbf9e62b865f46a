//! Moves one term's scales with its own effects integrated out, and then draws those.
//!
//! Given all else, a group's effects have the precision (W + Λ)/σ², where W is their cross-products.
//! With c their products with what the rest leaves of y, the scales' log likelihood is
//!
//! ```text
//! Σ over groups of  cᵀ(W + Λ)⁻¹c/2σ² − ½·ln det(W + Λ) + ½·ln det Λ
//! ```

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{aview1, s};
use rand::RngExt;

use super::plan::Plan;
use super::spectra::{SmoothFactor, Spectra};
use super::state::ChainState;
use super::surface::Surface;
use crate::inference::gaussian::Solver;
use crate::inference::layout::{PlacedTerm, Precision};
use crate::numerics::linalg::{self, Blocks, LnProduct, Tridiagonal};
use crate::numerics::random::{Generator, slice};

/// The present effects' squares under a tried prior are added and taken off again. Past this size the
/// rounding would pass for likelihood, so one move shrinks an sd by no more than about a million.
const MAX_PRIOR_MISSES: f64 = 1e13;

/// `crossed` has the products of the term's columns with what the other grouped terms add.
pub(super) fn move_grouped(
    state: &mut ChainState,
    plan: &Plan<'_>,
    term: usize,
    crossed: &[f64],
    rng: &mut Generator,
) {
    let solver = plan.solver;
    let placed = &solver.layout.grouped[term];
    let Some(covariance) = &placed.covariance else { return };
    let ln_sd = solver.layout.noise_sd(&state.point).ln();
    let noise_sd = ln_sd.exp() / solver.whitening.unit;
    let mut groups = TermGroups::new(state, solver, term, crossed);
    for k in covariance.range.clone() {
        state.point[k] = slice(state.point[k], plan.widths[k], rng, |value| {
            state.point[k] = value;
            if !solver.is_in_range(&state.point) {
                return f64::NEG_INFINITY;
            }
            let ln = groups.ln_likelihood(&covariance.precision(&state.point), noise_sd);
            if ln.is_nan() { f64::NEG_INFINITY } else { ln + covariance.ln_kernel(k, value, ln_sd) }
        });
    }
    if groups.ln_likelihood(&covariance.precision(&state.point), noise_sd).is_finite() {
        groups.add_draw(&mut state.unknowns[placed.unknowns.clone()], noise_sd, rng);
    }
}

/// The groups' equations for a change in their effects. About the present effects nothing is large,
/// however large those are.
struct TermGroups {
    blocks: Blocks,
    /// Each group's W, and its products with the residuals.
    given: Vec<f64>,
    /// The present effects, laid out as a column is, and the sum of their outer products.
    effects: Vec<f64>,
    outer: Vec<f64>,
    factored: Vec<f64>,
}

impl TermGroups {
    fn new(state: &ChainState, solver: &Solver, term: usize, crossed: &[f64]) -> Self {
        let products = state.products(solver);
        let size = products.size(term);
        let blocks = Blocks::new(products.levels(term), size, size + 1);
        let unknowns = &state.unknowns[solver.layout.grouped[term].unknowns.clone()];
        let dense = &state.unknowns[solver.layout.effects()..];
        let unshifted = solver.effects(term, &state.unknowns);

        let mut given = vec![0.0; blocks.len()];
        blocks.pad(&mut given);
        let mut effects = vec![0.0; blocks.at(0, 1)];
        let mut outer = vec![0.0; size * size];
        for (level, own) in unshifted.chunks_exact(size).enumerate() {
            let rows = products.of_level(term, level).chunks_exact(size + products.width());
            for (i, row) in rows.enumerate() {
                let (within, beside) = row.split_at(size);
                let fitted =
                    linalg::dot(within, &unknowns[level * size..]) + linalg::dot(beside, dense);
                given[blocks.at(i, size) + level] =
                    beside[dense.len()] - fitted - crossed[level * size + i];
                for j in i..size {
                    given[blocks.at(i, j) + level] = within[j];
                }
                effects[blocks.at(i, 0) + level] = own[i];
                linalg::subtract_multiple(&mut outer[i * size..], -own[i], own);
            }
        }
        Self { blocks, factored: given.clone(), given, effects, outer }
    }

    fn ln_likelihood(&mut self, precision: &Precision, noise_sd: f64) -> f64 {
        let Self { blocks, given, effects, outer, factored } = self;
        let prior_misses = linalg::dot(&precision.matrix, outer);
        if prior_misses > MAX_PRIOR_MISSES * noise_sd * noise_sd {
            return f64::NEG_INFINITY;
        }
        factored.copy_from_slice(given);
        blocks.add(factored, &precision.matrix);
        blocks.subtract_product(factored, blocks.size, &precision.matrix, effects);
        let mut inverse = LnProduct::ONE;
        blocks.factor(factored, &mut inverse);
        let explained = linalg::sum_of_squares(blocks.column(factored, blocks.size));
        let squares = explained - prior_misses;
        0.5 * squares / (noise_sd * noise_sd) + inverse.value()
            - blocks.members as f64 * precision.ln_root
    }

    /// At the precision that was last tried.
    fn add_draw(&self, effects: &mut [f64], noise_sd: f64, rng: &mut Generator) {
        let blocks = self.blocks;
        let mut changes = blocks.column(&self.factored, blocks.size).to_vec();
        for row in 0..blocks.size {
            for change in &mut changes[blocks.at(row, 0)..][..blocks.members] {
                *change += noise_sd * rng.sample::<f64, _>(rand_distr::StandardNormal);
            }
        }
        blocks.solve(&self.factored, &mut changes);
        for (level, own) in effects.chunks_exact_mut(blocks.size).enumerate() {
            for row in 0..blocks.size {
                own[row] += changes[blocks.at(row, 0) + level];
            }
        }
    }
}

pub(super) fn move_smooths(state: &mut ChainState, plan: &Plan<'_>, rng: &mut Generator) {
    let solver = plan.solver;
    let layout = &solver.layout;
    if layout.smooths.is_empty() {
        return;
    }
    let products = state.working.as_ref().unwrap_or(&solver.products);
    let columns_of = |placed: &PlacedTerm| layout.dense_columns(placed);
    let mut dense = Cow::Borrowed(&products.dense);
    let mut with_outcome = dense.row(products.width() - 1).to_owned();
    for (term, placed) in layout.grouped.iter().enumerate() {
        with_outcome -=
            &aview1(&products.dense_with(term, &state.unknowns[placed.unknowns.clone()]));
    }
    if let Some(prior) = solver.shifted_prior(&solver.precisions(&state.point)) {
        let effects = aview1(&state.unknowns[layout.grouped[prior.term].unknowns.clone()]);
        with_outcome += &(&prior.dense.slice(s![-1, ..]) - effects.dot(&prior.beside));
        dense = Cow::Owned(&products.dense + prior.dense);
        state.spectra = None;
    }
    let spectra = state.spectra.get_or_insert_with(|| {
        let own = |placed| dense.slice(s![columns_of(placed), columns_of(placed)]);
        let reduce = |placed| Tridiagonal::new(linalg::row_major(&own(placed)));
        let smooths = layout.smooths.iter();
        Arc::new(Spectra(
            smooths.map(|own| if own.term.is_surface() { None } else { reduce(own) }).collect(),
        ))
    });

    let ln_sd = layout.noise_sd(&state.point).ln();
    let noise_sd = ln_sd.exp() / solver.whitening.unit;
    for (placed, spectrum) in layout.smooths.iter().zip(&spectra.0) {
        let Some(covariance) = &placed.covariance else { continue };
        if spectrum.is_none() && !placed.term.is_surface() {
            continue;
        }
        state.unknowns[placed.unknowns.clone()].fill(0.0);
        let others = aview1(&state.unknowns[layout.effects()..]);
        let left = |j: usize| with_outcome[j] - dense.slice(s![j, ..-1]).dot(&others);
        let with_outcome = columns_of(placed).map(left).collect();
        let Some(spectrum) = spectrum else {
            let products = dense.slice(s![columns_of(placed), columns_of(placed)]);
            let surface = Surface { placed, products, with_outcome };
            for k in covariance.sds() {
                state.point[k] = slice(state.point[k], plan.widths[k], rng, |value| {
                    state.point[k] = value;
                    surface.ln_likelihood(&state.point, noise_sd)
                        + covariance.ln_kernel(k, value, ln_sd)
                });
            }
            surface.draw(&state.point, &mut state.unknowns[placed.unknowns.clone()], noise_sd, rng);
            continue;
        };
        let k = covariance.range.start;
        let mut smooth = SmoothFactor::new(spectrum, with_outcome);
        state.point[k] = slice(state.point[k], plan.widths[k], rng, |value| {
            smooth.ln_likelihood(value, noise_sd) + covariance.ln_kernel(k, value, ln_sd)
        });
        smooth.ln_likelihood(state.point[k], noise_sd);
        smooth.draw(&mut state.unknowns[placed.unknowns.clone()], noise_sd, rng);
    }
}
