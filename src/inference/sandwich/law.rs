//! The posterior of any contrast, under a prior that is stacked on the sampling law of least squares.
//!
//! Given s², a contrast cᵀθ is estimated with the gain of [`Stacking`]. What is left of its error is
//! itself a contrast c̃ᵀε, and some of the prior's own noise. That c̃ gets the sandwich's variance
//! and its own degrees of freedom, so the interval is honest whatever the gain. Then s² is
//! integrated out. With a flat prior this is Student's t, and with a prior on c alone it is that t
//! times the prior.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use rand::{Rng, RngExt};

use super::correction::{Contrast, Correction};
use super::corrector::Corrector;
use super::meat::Meat;
use super::stacking::{GainCovariance, Informed, NEGLIGIBLE, Stacking};
use crate::error::{Result, check};
use crate::inference::estimate::SandwichError;
use crate::inference::fitted::unit_vector;
use crate::inference::gaussian::{Loadings, Whitening};
use crate::inference::joint::root_of;
use crate::numerics::linalg;
use crate::numerics::linalg::times;
use crate::numerics::marginal::{Component, Marginal, blend, mix_normals, normalized};
use crate::numerics::optimize::Grid;
use crate::numerics::random::normal;
use crate::prior::Prior;

/// The grid over ln s²: its widest range, its first step, and how far the log density falls in it.
const LN_SQUARE_RANGE: (f64, f64) = (-60.0, 120.0);
const FIRST_STEP: f64 = 0.5;
const DEPTH: f64 = 36.0;

/// Whether a contrast has a part along these orthonormal directions.
fn reaches(contrast: ArrayView1<'_, f64>, directions: &Array2<f64>) -> bool {
    linalg::norm(&contrast.dot(directions)) > NEGLIGIBLE * linalg::norm(contrast)
}

/// A Student-t error that is added to a contrast.
#[derive(Clone, Copy, Debug)]
pub(super) struct NewError {
    pub scale: f64,
    pub degrees_of_freedom: f64,
}

impl NewError {
    pub const NONE: Self = Self { scale: 0.0, degrees_of_freedom: f64::INFINITY };

    /// Its sum with another Student-t, on Satterthwaite's degrees of freedom.
    fn added_to(self, center: f64, scale: f64, degrees_of_freedom: f64) -> Marginal<f64> {
        if self.scale == 0.0 {
            return Marginal::student(center, scale, degrees_of_freedom);
        }
        let total = scale.hypot(self.scale);
        let reciprocal = (scale / total).powi(4) / degrees_of_freedom
            + (self.scale / total).powi(4) / self.degrees_of_freedom;
        Marginal::student(center, total, reciprocal.recip())
    }
}

impl SandwichError {
    pub(crate) fn about(self, estimate: f64) -> Marginal<f64> {
        Marginal::student(estimate, self.standard_error, self.degrees_of_freedom)
    }
}

/// A value of s², and its posterior probability.
struct ScaleNode {
    weight: f64,
    square: f64,
}

#[derive(Debug)]
pub(super) struct ContrastLaw {
    pub meat: Meat,
    /// Each coefficient's unit contrast, as a row.
    pub coefficients: Array2<f64>,
    stacking: Stacking,
    /// The covariance of each of the stacking's rows with ε's standard normals.
    row_errors: Array2<f64>,
    /// The power to which the prior's conflict with the rows is raised, where it bears on s².
    tempering: f64,
    /// The degrees of freedom of s² in what all contrasts share: their means and correlations.
    shared_degrees: f64,
    /// E(gain·target) for each of those rows, which makes means linear in the contrast. A fit that
    /// was saved in format 2 takes it afresh on each contrast's degrees of freedom.
    mean_moves: Option<Array1<f64>>,
}

/// A contrast in the terms of the stacking.
struct Projected {
    /// The mean, and the loadings on the prior's noise, from the rows that measure unmeasured directions.
    center: f64,
    fixed: Array1<f64>,
    /// Its loadings on ε's standard normals, before any gain.
    errors: Array1<f64>,
    /// How far each other row of the prior moves it.
    moves: Array1<f64>,
    correction: Correction,
    is_bounded: bool,
}

impl ContrastLaw {
    pub fn new(meat: Meat, whitening: &Whitening, prior: &Prior<f64>) -> Result<Self> {
        let contrasts = whitening.root();
        let coefficients = super::unit_rows(&contrasts);
        let mut informed = Vec::new();
        for (j, &strength) in whitening.prior_strengths(prior).iter().enumerate() {
            if strength == 0.0 {
                continue;
            }
            let weights = unit_vector(j, contrasts.nrows())?;
            let contrast =
                Contrast { weights: weights.view(), whitened: contrasts.row(j), among: 1 };
            let correction = meat.corrector.correct(contrast, &coefficients);
            informed.push(Informed { contrast: &contrasts.row(j) * strength, correction });
        }
        // Format 2 took the meat as known, but for one factor, and its fits keep their answers.
        let smallest = match &meat.corrector {
            Corrector::Smallest(each) => each.iter().copied().reduce(f64::min),
            _ => None,
        };
        let is_known = smallest.is_some();
        let gain = GainCovariance::shrunk(&meat, if is_known { &[] } else { &informed })?;
        let stacking = Stacking::new(whitening.prior(prior), &meat.unmeasured, &gain.root)?;
        let mut law = Self {
            row_errors: stacking.rows.t().dot(&meat.root),
            // Each contrast's variance has an error of its own, so many conflicts count as one.
            tempering: if is_known { 1.0 } else { stacking.informative_rows().max(1.0).recip() },
            shared_degrees: smallest.unwrap_or(gain.degrees_of_freedom),
            mean_moves: None,
            meat,
            coefficients,
            stacking,
        };
        if !is_known {
            law.mean_moves = Some(law.mean_moves_on(gain.degrees_of_freedom));
        }
        Ok(law)
    }

    pub fn has_prior(&self) -> bool {
        !self.stacking.strengths.is_empty() || !self.stacking.fixed_targets.is_empty()
    }

    /// Least squares' standard error and degrees of freedom, before any prior.
    pub fn sampling(&self, contrast: Contrast<'_>) -> SandwichError {
        let Correction { inflation, degrees_of_freedom } =
            self.meat.corrector.correct(contrast, &self.coefficients);
        if reaches(contrast.whitened, &self.meat.unmeasured) || inflation.is_infinite() {
            return SandwichError { standard_error: f64::INFINITY, degrees_of_freedom };
        }
        let loadings = contrast.whitened.dot(&self.meat.root);
        let standard_error = inflation.sqrt() * linalg::norm(&loadings);
        SandwichError { standard_error, degrees_of_freedom }
    }

    fn nodes(&self, degrees_of_freedom: f64) -> Vec<ScaleNode> {
        if degrees_of_freedom.is_infinite() {
            return vec![ScaleNode { weight: 1.0, square: 1.0 }];
        }
        let Stacking { strengths, targets, .. } = &self.stacking;
        let ln_density = |ln_square: f64| {
            let conflict = strengths.iter().zip(targets).map(|(strength, target)| {
                let sd = ((ln_square / 2.0).exp() * strength).hypot(1.0);
                sd.ln() + 0.5 * (target / sd).powi(2)
            });
            let ln_prior = -0.5 * degrees_of_freedom * (ln_square + (-ln_square).exp_m1());
            ln_prior - self.tempering * conflict.sum::<f64>()
        };
        let grid = Grid::cover(LN_SQUARE_RANGE, FIRST_STEP, DEPTH, |_| 0.0, |u| Ok(ln_density(u)));
        let places = grid.map_or(vec![0.0], |grid| grid.nodes);
        let weights = normalized(&places.iter().map(|&u| ln_density(u)).collect::<Vec<_>>());
        weights
            .into_iter()
            .zip(places)
            .map(|(weight, u)| ScaleNode { weight, square: u.exp() })
            .collect()
    }

    fn mean_moves_on(&self, degrees_of_freedom: f64) -> Array1<f64> {
        let mut gains = Array1::zeros(self.stacking.targets.len());
        if !gains.is_empty() {
            for ScaleNode { weight, square } in self.nodes(degrees_of_freedom) {
                gains.scaled_add(weight, &self.stacking.gains(square));
            }
        }
        gains * &self.stacking.targets
    }

    /// The contrast's loadings on the prior's noise in unmeasured directions, and the contrast of ε that
    /// is left once those directions are fixed.
    fn past_unmeasured(&self, whitened: ArrayView1<'_, f64>) -> (Array1<f64>, Array1<f64>) {
        let fixed = whitened.dot(&self.stacking.fixed);
        let rest = &whitened - &fixed.dot(&self.stacking.fixed_rows);
        (fixed, rest)
    }

    /// E(cᵀθ), which takes no degrees of freedom of its own.
    pub fn mean(&self, contrast: Contrast<'_>) -> f64 {
        let (fixed, rest) = self.past_unmeasured(contrast.whitened);
        let moves = rest.dot(&self.stacking.moves);
        let moved = match &self.mean_moves {
            Some(mean_moves) => moves.dot(mean_moves),
            None => moves.dot(&self.mean_moves_on(self.sampling(contrast).degrees_of_freedom)),
        };
        fixed.dot(&self.stacking.fixed_targets) + moved
    }

    fn project(&self, contrast: Contrast<'_>) -> Projected {
        let (fixed, rest) = self.past_unmeasured(contrast.whitened);
        let moves = rest.dot(&self.stacking.moves);
        let left = &rest - self.stacking.rows.dot(&(self.stacking.gains(1.0) * &moves));
        // Under a prior that settles the contrast, what is left has no direction but rounding's.
        let is_settled = linalg::norm(&left) <= NEGLIGIBLE * linalg::norm(contrast.whitened);
        let whitened = if is_settled { contrast.whitened.reborrow() } else { left.view() };
        let left =
            Contrast { weights: contrast.weights.reborrow(), whitened, among: contrast.among };
        let correction = self.meat.corrector.correct(left, &self.coefficients);
        Projected {
            center: fixed.dot(&self.stacking.fixed_targets),
            errors: rest.dot(&self.meat.root),
            is_bounded: !reaches(contrast.whitened, &self.stacking.flat)
                && correction.inflation.is_finite(),
            fixed,
            moves,
            correction,
        }
    }

    /// Given s², a contrast's mean and its loadings on ε's standard normals and on the prior's.
    fn given(&self, projected: &Projected, square: f64) -> Conditional {
        let of_prior = self.stacking.gains(square) * &projected.moves;
        let scale = (square * projected.correction.inflation).sqrt();
        Conditional {
            mean: projected.center + of_prior.dot(&self.stacking.targets),
            of_errors: (&projected.errors - of_prior.dot(&self.row_errors))
                .mapv(|v| times(v, scale)),
            of_prior,
        }
    }

    /// The distribution of cᵀθ plus some noise, about a mean of 0.
    pub fn deviation(&self, contrast: Contrast<'_>, noise: NewError) -> Marginal<f64> {
        let projected = self.project(contrast);
        let Correction { inflation, degrees_of_freedom } = projected.correction;
        let fixed = linalg::norm(&projected.fixed);
        if !projected.is_bounded {
            return Marginal::student(0.0, f64::INFINITY, 1.0);
        }
        let is_free_of_prior = fixed == 0.0 && projected.moves.is_empty();
        if is_free_of_prior || linalg::norm(contrast.whitened) == 0.0 {
            let scale = inflation.sqrt() * linalg::norm(&projected.errors);
            return noise.added_to(0.0, scale, degrees_of_freedom);
        }
        let component = |ScaleNode { weight, square }| {
            let Conditional { mean, of_errors, of_prior } = self.given(&projected, square);
            let sd = linalg::norm(&[fixed, linalg::norm(&of_errors), linalg::norm(&of_prior)]);
            Component { weight, mean, sd }
        };
        let components: Vec<Component> =
            self.nodes(degrees_of_freedom).into_iter().map(component).collect();
        let mean: f64 = components.iter().map(|part| part.weight * part.mean).sum();
        if noise.scale > 0.0 {
            let with_noise =
                |part: &Component| noise.added_to(part.mean - mean, part.sd, f64::INFINITY);
            return blend(components.iter().map(|part| (part.weight, with_noise(part))));
        }
        // The variance is infinite if s² has no mean, and some of the error grows with s for ever.
        let growing =
            &projected.errors - (&projected.moves / &self.stacking.strengths).dot(&self.row_errors);
        let typical: f64 = components.iter().map(|part| part.weight * part.sd).sum();
        let tail_index = degrees_of_freedom + self.tempering * projected.moves.len() as f64;
        let is_heavy = tail_index <= 2.0 && linalg::norm(&growing) > NEGLIGIBLE * typical;
        mix_normals(components, is_heavy).shifted(-mean)
    }

    /// The correlations of some contrasts, with one s² for them all.
    pub fn correlations(&self, contrasts: &[Contrast<'_>]) -> Array2<f64> {
        // At unit length no square overflows.
        let project = |contrast: &Contrast<'_>| {
            let unit = &contrast.whitened / linalg::norm(contrast.whitened);
            let weights = contrast.weights.view();
            let mut own =
                self.project(Contrast { weights, whitened: unit.view(), among: contrast.among });
            if !own.is_bounded {
                own.correction.inflation = 1.0;
            }
            own
        };
        let projected: Vec<Projected> = contrasts.iter().map(project).collect();
        let nodes = self.nodes(if self.has_prior() { self.shared_degrees } else { f64::INFINITY });
        let moves = self.mean_moves_on(self.shared_degrees);
        let mut products = Array2::zeros((contrasts.len(), contrasts.len()));
        for ScaleNode { weight, square } in nodes {
            let mut loadings = Vec::new();
            for own in &projected {
                let Conditional { mean, of_errors, of_prior } = self.given(own, square);
                loadings.push(mean - own.center - own.moves.dot(&moves));
                loadings.extend(own.fixed.iter().chain(&of_errors).chain(&of_prior));
            }
            let shape = (contrasts.len(), loadings.len() / contrasts.len());
            let loadings = Array2::from_shape_vec(shape, loadings).expect("each has as many");
            products.scaled_add(weight, &loadings.dot(&loadings.t()));
        }
        let sds = products.diag().mapv(|variance: f64| variance.sqrt().max(f64::MIN_POSITIVE));
        products / &sds / sds.view().insert_axis(Axis(1))
    }

    /// A root of some contrasts' covariance at s² = 1, with a column for each, and their degrees of freedom.
    pub fn root(&self, contrasts: &[Contrast<'_>]) -> Result<(Array2<f64>, Vec<f64>)> {
        let mut root = Vec::new();
        let mut degrees_of_freedom = Vec::new();
        for &contrast in contrasts {
            let projected = self.project_bounded(contrast)?;
            let Conditional { of_errors, of_prior, .. } = self.given(&projected, 1.0);
            let dense =
                projected.fixed.iter().chain(&of_errors).chain(&of_prior).copied().collect();
            root.push(Loadings { sparse: Vec::new(), dense });
            degrees_of_freedom.push(projected.correction.degrees_of_freedom);
        }
        Ok((root_of(&root), degrees_of_freedom))
    }

    fn project_bounded(&self, contrast: Contrast<'_>) -> Result<Projected> {
        let projected = self.project(contrast);
        if projected.is_bounded { Ok(projected) } else { Err(super::Sandwich::UNMEASURED) }
    }

    /// Joint draws of some contrasts, one draw a row. In a draw, each contrast's s² is at the same
    /// quantile of its own law.
    pub fn draw(
        &self,
        contrasts: &[Contrast<'_>],
        rng: &mut dyn Rng,
        count: usize,
    ) -> Result<Array2<f64>> {
        check::allocation(count, self.meat.root.ncols() + self.stacking.targets.len())?;
        let mut normals = |width| Array2::from_shape_simple_fn((count, width), || normal(rng));
        let of_errors = normals(self.meat.root.ncols());
        let of_prior = normals(self.stacking.targets.len());
        let of_fixed = normals(self.stacking.fixed_targets.len());
        let quantiles: Vec<f64> = (0..count).map(|_| rng.random()).collect();

        let mut draws = Array2::zeros((count, contrasts.len()));
        for (&contrast, mut column) in contrasts.iter().zip(draws.columns_mut()) {
            let projected = self.project_bounded(contrast)?;
            let mut below = 0.0;
            let mut shift = self.mean(contrast);
            let mut cumulative = Vec::new();
            let mut conditionals = Vec::new();
            for ScaleNode { weight, square } in self.nodes(projected.correction.degrees_of_freedom)
            {
                let conditional = self.given(&projected, square);
                below += weight;
                shift -= weight * conditional.mean;
                cumulative.push(below);
                conditionals.push(conditional);
            }
            for (i, draw) in column.iter_mut().enumerate() {
                let place = cumulative.partition_point(|&below| below < quantiles[i]);
                let given = &conditionals[place.min(conditionals.len() - 1)];
                *draw = shift
                    + given.mean
                    + given.of_errors.dot(&of_errors.row(i))
                    + given.of_prior.dot(&of_prior.row(i))
                    + projected.fixed.dot(&of_fixed.row(i));
            }
        }
        Ok(draws)
    }
}

/// A contrast given s²: a mean, and loadings on two sets of independent standard normals.
struct Conditional {
    mean: f64,
    of_errors: Array1<f64>,
    of_prior: Array1<f64>,
}
