//! Leaving rows out by reweighting the values of θ: without them, each has its weight divided by the
//! density of their outcomes given θ and the other rows.
//!
//! For a draw that density is the errors' own. For a Gaussian, let e be the rows' residuals, N their
//! noise variances and H the covariance of their fits. With M = N − H, the other rows predict them
//! with errors NM⁻¹e of covariance NM⁻¹N (Sundararajan and Keerthi 2001).

use ndarray::{Array1, Array2};

use super::correlated::{CorrelatedErrors, Innovation};
use super::pareto;
use super::shortcut::HeldOut;
use crate::error::{Error, Result};
use crate::inference::answer::Responses;
use crate::inference::gaussian::Loadings;
use crate::inference::mixture::{Components, ConditionalLaws};
use crate::model::Rows;
use crate::numerics::linalg;
use crate::numerics::marginal::{LN_SQRT_2PI, Marginal, ln_sum_exp, normalized};

/// Past this shape of the weights' tail, no feasible number of draws gives a sound average.
const MAX_SHAPE: f64 = 0.7;

/// Fewer draws than this cannot show that shape.
const MIN_DRAWS: usize = 100;

/// Weighted points still cover the posterior if reweighting keeps this share of their worth.
const MIN_EFFICIENCY: f64 = 0.3;

/// If less than this share of a noise variance is left in M, the subtraction has lost its digits.
const MIN_SHARE: f64 = 1e-6;

/// With more rows than this, their joint Gaussians cost more than a refit.
const MAX_JOINT_ROWS: usize = 100;

/// A row that is left out, and the number of its copies that go.
#[derive(Clone, Copy)]
pub(super) struct LeftOut {
    pub row: usize,
    pub copies: f64,
}

/// Some rows that are left out together, in rising order.
pub(super) type Unit = Vec<LeftOut>;

pub(super) struct Reweighting<'a> {
    responses: &'a Responses,
    rows: &'a Rows,
    components: &'a Components,
    /// The error at scale 1, at each θ.
    standard: Vec<Marginal<f64>>,
    correlated: Option<CorrelatedErrors<'a>>,
}

/// One row's outcome given the rows that stay, at each θ.
struct Predicted {
    errors: Array1<f64>,
    variances: Array1<f64>,
    ln_densities: Array1<f64>,
}

/// One row as it was fitted, at each θ.
struct Member {
    residuals: Array1<f64>,
    scales: Array1<f64>,
    loadings: Vec<Loadings>,
    absorbed: Option<Loadings>,
    copies: f64,
}

impl<'a> Reweighting<'a> {
    pub fn new(responses: &'a Responses, rows: &'a Rows) -> Result<Self> {
        let components = responses.functions.components();
        if components.noise_sds.iter().any(|&sd| sd == 0.0) {
            let reason = "a model with no noise gives no row a density";
            return Err(Error::Unsupported { reason });
        }
        let standard = (0..components.len()).map(|k| components.law.standard(k)).collect();
        let correlated = CorrelatedErrors::new(&responses.functions, rows)?;
        Ok(Self { responses, rows, components, standard, correlated })
    }

    /// `None` if the new weights cannot be trusted.
    pub fn without(&self, unit: &Unit) -> Option<Vec<HeldOut>> {
        if let Some(correlated) = &self.correlated {
            return self.without_correlated(correlated, unit);
        }
        let mut ln_ratios = Array1::zeros(self.components.len());
        if self.components.are_drawn() && !self.responses.has_absorbed_apart() {
            // Each row is made twice, so that a large cluster is never held at every draw.
            let predict = |left_out: &LeftOut| {
                let Member { residuals, scales, .. } = self.member(left_out)?;
                Some(self.at_draws(Innovation { errors: residuals, sds: scales }))
            };
            let first = predict(&unit[0])?;
            ln_ratios.scaled_add(-unit[0].copies, &first.ln_densities);
            for left_out in &unit[1..] {
                ln_ratios.scaled_add(-left_out.copies, &predict(left_out)?.ln_densities);
            }
            let weights = self.reweighted(ln_ratios, unit)?;
            let mut found = vec![self.average(unit[0].row, &first, &weights)];
            for left_out in &unit[1..] {
                found.push(self.average(left_out.row, &predict(left_out)?, &weights));
            }
            return Some(found);
        }
        if unit.len() > MAX_JOINT_ROWS {
            return None;
        }
        let members: Vec<Member> =
            unit.iter().map(|left_out| self.member(left_out)).collect::<Option<_>>()?;
        let predicted = self.at_gaussians(&members, &mut ln_ratios)?;
        let weights = self.reweighted(ln_ratios, unit)?;
        let average = |(left_out, predicted): (&LeftOut, &Predicted)| {
            self.average(left_out.row, predicted, &weights)
        };
        Some(unit.iter().zip(&predicted).map(average).collect())
    }

    /// The rows' joint density is that of each given those that stay and all that are earlier.
    fn without_correlated(
        &self,
        correlated: &CorrelatedErrors<'_>,
        unit: &Unit,
    ) -> Option<Vec<HeldOut>> {
        let stays = |row: usize| unit.binary_search_by_key(&row, |left_out| left_out.row).is_err();
        let mut ln_ratios = Array1::zeros(self.components.len());
        for left_out in unit {
            ln_ratios -=
                &self.at_draws(correlated.given(left_out.row, |_| true, stays)).ln_densities;
        }
        let weights = self.reweighted(ln_ratios, unit)?;
        let held_out = |&LeftOut { row, .. }: &LeftOut| {
            self.average(row, &self.at_draws(correlated.given(row, stays, stays)), &weights)
        };
        Some(unit.iter().map(held_out).collect())
    }

    fn member(&self, &LeftOut { row, copies }: &LeftOut) -> Option<Member> {
        let Components { law, noise_sds, .. } = self.components;
        let ConditionalLaws { means, loadings } = self.responses.functions.given(row);
        let scales = law.scales(noise_sds, self.responses.functions.spread(row));
        Some(Member {
            residuals: self.rows.y[row] - means,
            scales: scales / self.rows.weights().precision(row).sqrt(),
            absorbed: self.responses.absorbed_loadings(row).ok()?,
            loadings,
            copies,
        })
    }

    fn at_draws(&self, Innovation { errors: residuals, sds: scales }: Innovation) -> Predicted {
        let ln_density =
            |k: usize| self.standard[k].ln_pdf(residuals[k] / scales[k]) - scales[k].ln();
        Predicted {
            ln_densities: Array1::from_shape_fn(scales.len(), ln_density),
            variances: (scales * self.components.law.standard_sd()).pow2(),
            errors: residuals,
        }
    }

    /// It takes the rows' joint log density off `ln_ratios`.
    fn at_gaussians(
        &self,
        members: &[Member],
        ln_ratios: &mut Array1<f64>,
    ) -> Option<Vec<Predicted>> {
        let size = members.len();
        let empty = |_| Predicted {
            errors: Array1::zeros(ln_ratios.len()),
            variances: Array1::zeros(ln_ratios.len()),
            ln_densities: Array1::zeros(ln_ratios.len()),
        };
        let mut predicted: Vec<Predicted> = (0..size).map(empty).collect();
        let absorbed = Array2::from_shape_fn((size, size), |(i, j)| {
            let both = members[i].absorbed.as_ref().zip(members[j].absorbed.as_ref());
            both.map_or(0.0, |(first, second)| first.dot(second))
        });
        // All is in units of the noise of a row's copies' mean, in which N is the identity.
        let mut inverse = Array2::zeros((size, size));
        let mut units = vec![0.0; size];
        let mut residuals = vec![0.0; size];
        for (k, ln_ratio) in ln_ratios.iter_mut().enumerate() {
            let noise_sd = self.components.noise_sds[k];
            for (i, member) in members.iter().enumerate() {
                units[i] = member.scales[k] / member.copies.sqrt();
                residuals[i] = member.residuals[k] / units[i];
                for (j, other) in members[..=i].iter().enumerate() {
                    let own = member.loadings.get(k).map_or(0.0, |own| own.dot(&other.loadings[k]));
                    let share =
                        (own + absorbed[[i, j]]) * (noise_sd / units[i]) * (noise_sd / units[j]);
                    inverse[[i, j]] = f64::from(i == j) - share;
                    inverse[[j, i]] = inverse[[i, j]];
                }
            }
            *ln_ratio -= 0.5 * invert(&mut inverse)?;
            for (i, (member, predicted)) in members.iter().zip(&mut predicted).enumerate() {
                let error = linalg::dot(linalg::row(&inverse, i), &residuals);
                *ln_ratio += 0.5 * error * residuals[i] + member.copies * member.scales[k].ln();
                let variance = inverse[[i, i]] - 1.0 + member.copies;
                predicted.errors[k] = error * units[i];
                predicted.variances[k] = variance * units[i] * units[i];
                predicted.ln_densities[k] =
                    -0.5 * (error * error / variance + variance.ln()) - units[i].ln() - LN_SQRT_2PI;
            }
        }
        Some(predicted)
    }

    /// One row's weights at draws are judged by their tail alone. Those of several rows vary in many
    /// directions at once, and can be far off while their tail still looks light.
    fn reweighted(&self, mut ln_ratios: Array1<f64>, unit: &Unit) -> Option<Array1<f64>> {
        let before = &self.components.points.weights;
        if self.components.are_drawn() {
            let ln_ratios = ln_ratios.as_slice_mut()?;
            let is_sound = ln_ratios.len() >= MIN_DRAWS && pareto::smooth(ln_ratios) <= MAX_SHAPE;
            if !is_sound {
                return None;
            }
            if unit.len() == 1 {
                return Some(normalized(ln_ratios).into());
            }
        }
        let after = Array1::from(normalized(&(before.ln() + ln_ratios).to_vec()));
        let efficiency = (after.pow2() / before).sum().recip();
        (efficiency >= MIN_EFFICIENCY).then_some(after)
    }

    fn average(&self, row: usize, predicted: &Predicted, weights: &Array1<f64>) -> HeldOut {
        let Predicted { errors, variances, ln_densities } = predicted;
        let error = weights.dot(errors);
        let within = weights
            .iter()
            .zip(variances)
            .map(|(&weight, &variance)| linalg::times(weight, variance));
        HeldOut {
            mean: self.rows.y[row] - error,
            variance: weights.dot(&(errors - error).pow2()) + within.sum::<f64>(),
            ln_density: ln_sum_exp(
                weights.iter().zip(ln_densities).map(|(weight, ln)| weight.ln() + ln),
            ),
        }
    }
}

/// Inverts M in place, and returns ln det M. `None` if too little of it is left.
fn invert(matrix: &mut Array2<f64>) -> Option<f64> {
    if matrix.len() == 1 {
        let share = matrix[[0, 0]];
        matrix[[0, 0]] = share.recip();
        return (share >= MIN_SHARE).then(|| share.ln());
    }
    let triangle = linalg::cholesky(matrix.clone())?;
    let shares = triangle.diag().pow2();
    let root = linalg::invert_triangular(&triangle);
    matrix.assign(&root.dot(&root.t()));
    shares.iter().all(|&share| share >= MIN_SHARE).then(|| shares.ln().sum())
}
