//! The groups' own effects, and predictions that use them.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::integrate::{State, thin};
use super::system::Entries;
use super::{Multilevel, Parts, TermRows};
use crate::data::names::position_among;
use crate::error::{Error, Result, check};
use crate::inference::fitted::Estimate;
use crate::numerics::linalg;
use crate::numerics::marginal::{Component, Marginal, mix_normals};
use crate::predict::{Predictive, RowLaws};

/// Which groups the rows are in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Groups {
    /// Those that they name, known or new.
    Named,
    /// None: the mean is the population's, and an observation is from a new group.
    Population,
}

/// The normal posterior of every effect and coefficient at one point.
#[derive(Debug)]
pub(super) struct Solved {
    point: Array1<f64>,
    weight: f64,
    mean: Array1<f64>,
    eliminated: Entries,
    /// The covariance of the dense corner's unknowns, over σ².
    inverse: Array2<f64>,
}

impl Parts {
    /// As many points as fit in about 130 MB, and at least 12: a model that large has tight scales.
    fn solved(&self) -> &[Solved] {
        let solve = |(point, weight): (Array1<f64>, f64)| {
            let ((mut eliminated, _), prior) = (
                self.model.eliminate(&point),
                self.model.prior_products(self.model.noise_sd(&point)),
            );
            let (mut corner, width) =
                (std::mem::take(&mut eliminated.corner), prior.nrows() as isize);
            corner.slice_mut(s![-width.., -width..]).scaled_add(1.0, &prior);
            let r = linalg::cholesky(corner)?;
            let root = linalg::invert_triangular(&r.slice(s![..-1, ..-1]));
            let of_corner: Array1<f64> = root.dot(&r.slice(s![..-1, -1]));
            let mean = self.model.system.back_substitute(&eliminated, &of_corner.to_vec());
            Some(Solved {
                point,
                weight,
                mean,
                eliminated,
                inverse: linalg::row_major(&root.dot(&root.t())),
            })
        };
        self.solved.get_or_init(|| {
            let points = self
                .integral
                .states
                .iter()
                .map(|state| (state.point.clone(), state.weight))
                .collect();
            thin(points, ((1 << 24) / self.model.system.size()).clamp(12, 512))
                .into_iter()
                .filter_map(solve)
                .collect()
        })
    }

    /// The normal law of some effects and dense columns at each point, in y's units.
    fn given_effects<'a>(
        &'a self,
        effects: &'a [(usize, f64)],
        dense: &'a [f64],
    ) -> impl Iterator<Item = (&'a Array1<f64>, Component)> {
        let unit = self.model.whitening.unit;
        let mut dense = dense.to_vec();
        let constant = self.model.in_unknowns(effects, &mut dense);
        self.solved().iter().map(move |Solved { point, weight, mean, eliminated, inverse }| {
            let fit = constant
                + effects.iter().map(|&(r, entry)| entry * mean[r]).sum::<f64>()
                + mean.slice(s![mean.len() - dense.len()..]).dot(&ndarray::aview1(&dense));
            let sd =
                self.model.system.variance(eliminated, inverse, effects, &dense).max(0.0).sqrt()
                    * self.model.noise_sd(point);
            (point, Component { weight: *weight, mean: unit * fit, sd: unit * sd })
        })
    }
}

impl Multilevel {
    /// Each group's departure from the coefficients, by level and then by column, with names such
    /// as `age | school[north]`.
    ///
    /// # Errors
    /// If nothing varies by this grouping, or `mass` is out of range.
    pub fn group_effects(&self, grouping: &str, mass: f64) -> Result<Vec<Estimate>> {
        check::PROBABILITY.scalar("mass", mass)?;
        let (parts, model) = (&*self.0, &self.0.model);
        let names: Vec<String> =
            model.sums.varying.iter().map(|term| term.term.name.clone()).collect();
        let (first, dense) =
            (position_among(&names, grouping)?, vec![0.0; parts.integral.states[0].mean.len()]);
        let (levels, mut jobs) = (&model.sums.varying[first].levels, Vec::new());
        for level in levels.order().into_iter().map(|k| &levels.names()[k]) {
            for (t, term) in
                model.sums.varying.iter().enumerate().filter(|each| names[each.0] == grouping)
            {
                let Some(start) = term
                    .levels
                    .index(level)
                    .map(|code| model.starts[t] + code as usize * term.size())
                else {
                    continue;
                };
                for (column, weights) in
                    term.term.columns.iter().zip(model.scales[t].to_given.rows())
                {
                    jobs.push((
                        format!("{column} | {grouping}[{level}]"),
                        (start..).zip(weights.iter().copied()).collect::<Vec<_>>(),
                    ));
                }
            }
        }
        parts.solved();
        let is_heavy = !parts.integral.far.is_empty();
        let estimates = linalg::map(jobs, |(name, effects)| {
            let marginal = mix_normals(
                parts.given_effects(&effects, &dense).map(|each| each.1).collect(),
                is_heavy,
            );
            Estimate::new(name, &marginal, mass)
        });
        estimates.into_iter().collect()
    }

    /// Predictions at rows with each term's columns, in the order in which the terms were fitted. A
    /// group that is new, or not given, is a draw from its population.
    ///
    /// # Errors
    /// If a shape does not fit, an entry is not finite, or a group is missing.
    pub fn predict_with(
        &self,
        x: &ArrayRef2<f64>,
        terms: &[TermRows<'_>],
    ) -> Result<Predictive<f64>> {
        self.predict_for(x, terms, Groups::Named)
    }

    pub(crate) fn predict_for(
        &self,
        x: &ArrayRef2<f64>,
        terms: &[TermRows<'_>],
        groups: Groups,
    ) -> Result<Predictive<f64>> {
        let (varying, shared) = self.0.model.sums.split(terms, x.nrows())?;
        self.predictions(x, shared, &varying, groups)
    }

    /// Without the varying terms' rows, a new group adds what it does to an average row.
    pub(super) fn predictions(
        &self,
        x: &ArrayRef2<f64>,
        shared: Array2<f64>,
        varying: &[TermRows<'_>],
        groups: Groups,
    ) -> Result<Predictive<f64>> {
        let (mean, rows) = self.rows_of(x, shared, varying, groups)?;
        Predictive::<f64>::new(mean.to_vec(), Arc::new(rows)).narrow()
    }

    fn rows_of(
        &self,
        x: &ArrayRef2<f64>,
        shared: Array2<f64>,
        varying: &[TermRows<'_>],
        groups: Groups,
    ) -> Result<(Array1<f64>, MultilevelRows)> {
        let (parts, (fitted, dense)) = (self.0.clone(), self.0.dense_rows(x, shared)?);
        let term_rows = |(own, sums): (&TermRows<'_>, &super::sums::TermSums)| {
            let named = own.groups.filter(|_| groups == Groups::Named);
            (&own.z - &sums.origin, (0..x.nrows()).map(|i| sums.levels.find(named?, i)).collect())
        };
        let terms = varying.iter().zip(&parts.model.sums.varying).map(term_rows).collect();
        let rows = MultilevelRows { parts, dense, terms, groups, fitted };
        let (population, mut all) = (rows.dense.dot(&self.0.dense_mean()), None);
        let mean = Array1::from_shape_fn(x.nrows(), |i| {
            let effects = rows.effects(i);
            if effects.is_empty() {
                return population[i];
            }
            let all = all.get_or_insert_with(|| {
                self.0
                    .solved()
                    .iter()
                    .fold(Array1::zeros(self.0.solved()[0].mean.len()), |sum, solved| {
                        sum + &solved.mean * solved.weight
                    })
            });
            let mut dense = rows.dense.row(i).to_vec();
            self.0.model.in_unknowns(&effects, &mut dense)
                + effects.iter().map(|&(r, entry)| entry * all[r]).sum::<f64>()
                + all.slice(s![all.len() - dense.len()..]).dot(&ndarray::aview1(&dense))
        });
        Ok((mean * self.0.model.whitening.unit + &rows.fitted, rows))
    }

    /// For each of the fitted rows: the mean, variance and log density of its outcome given the
    /// others. At each point that has a closed form, and the points are then reweighted.
    pub(crate) fn held_out(
        &self,
        rows: &crate::inference::noise::Rows<'_>,
        terms: &[TermRows<'_>],
    ) -> Result<Vec<[f64; 3]>> {
        let (model, (varying, shared)) =
            (&self.0.model, self.0.model.sums.split(terms, rows.y.len())?);
        let (laws, mut found) = (
            self.rows_of(&rows.x, shared, &varying, Groups::Named)?.1,
            (0..rows.y.len()).map(|i| (i, [0.0; 3])).collect::<Vec<_>>(),
        );
        linalg::for_each(&mut found, &|(i, found)| {
            let given = |(point, part): (Array1<f64>, Component)| {
                let noise =
                    (model.noise_sd(&point) * model.whitening.unit).powi(2) / rows.weight(*i).0;
                let kept = 1.0 - part.sd * part.sd / noise;
                let (miss, variance) =
                    ((rows.y[*i] - laws.fitted[*i] - part.mean) / kept, noise / kept);
                (
                    part.weight.ln()
                        + 0.5 * (miss * miss / variance + variance.ln())
                        + crate::numerics::marginal::LN_SQRT_2PI,
                    (miss, variance),
                )
            };
            let (ln_weights, moments): (Vec<f64>, Vec<(f64, f64)>) =
                laws.fits(*i).into_iter().map(given).unzip();
            let weights = crate::numerics::marginal::normalized(&ln_weights);
            let miss: f64 =
                weights.iter().zip(&moments).map(|(weight, each)| weight * each.0).sum();
            let variance = weights
                .iter()
                .zip(&moments)
                .map(|(weight, each)| weight * (each.1 + (each.0 - miss).powi(2)))
                .sum();
            *found = [
                rows.y[*i] - miss,
                variance,
                -crate::numerics::marginal::ln_sum_exp(ln_weights.iter().copied()),
            ];
        });
        match found.iter().find(|each| each.1.iter().any(|value| !value.is_finite())) {
            Some((row, _)) => Err(Error::data(
                format!("row {row}"),
                "a coefficient rests on it alone, so it cannot be left out",
            )),
            None => Ok(found.into_iter().map(|each| each.1).collect()),
        }
    }
}

#[derive(Debug)]
struct MultilevelRows {
    parts: Arc<Parts>,
    fitted: Array1<f64>,
    dense: Array2<f64>,
    /// Each varying term's columns, and each row's level if it is a known one.
    terms: Vec<(Array2<f64>, Vec<Option<u32>>)>,
    groups: Groups,
}

impl MultilevelRows {
    fn effects(&self, row: usize) -> Vec<(usize, f64)> {
        let known =
            self.terms.iter().zip(&self.parts.model.starts).filter_map(|((z, levels), start)| {
                Some((start + levels[row]? as usize * z.ncols(), z.row(row)))
            });
        known.flat_map(|(start, z)| (start..).zip(z.into_iter().copied())).collect()
    }

    /// At each point, the law of what the coefficients and the known groups add to the plain fit.
    fn fits(&self, row: usize) -> Vec<(Array1<f64>, Component)> {
        let (effects, dense, unit) =
            (self.effects(row), self.dense.row(row), self.parts.model.whitening.unit);
        let of_state = |state: &State| {
            (
                state.point.clone(),
                Component {
                    weight: state.weight,
                    mean: unit * dense.dot(&state.mean),
                    sd: unit * linalg::norm(&dense.dot(&state.root)),
                },
            )
        };
        match effects.is_empty() {
            true => self.parts.integral.states.iter().map(of_state).collect(),
            false => self
                .parts
                .given_effects(&effects, &dense.to_vec())
                .map(|(point, part)| (point.clone(), part))
                .collect(),
        }
    }

    /// The variance that the row's unknown groups add, over σ².
    fn unknown(&self, row: usize, point: &Array1<f64>) -> f64 {
        let model = &self.parts.model;
        let of_term = |t: usize| match self.terms.get(t) {
            Some((z, levels)) if levels[row].is_none() => {
                z.index_axis(Axis(0), row).dot(&model.scales[t].root(point)).pow2().sum()
            }
            Some(_) => 0.0,
            None => model.scales[t].mean_variance(point),
        };
        (0..model.sums.varying.len()).map(of_term).sum()
    }
}

impl RowLaws for MultilevelRows {
    fn latent_sds(&self) -> Cow<'_, [f64]> {
        (0..self.fitted.len()).map(|row| self.marginal(row, 0.0, 0.0).sd()).collect()
    }

    fn noise_sds(&self) -> Vec<f64> {
        let sd = |row: usize| {
            let (model, is_population) = (&self.parts.model, self.groups == Groups::Population);
            let square = |state: &State| {
                state.weight
                    * model.noise_sd(&state.point).powi(2)
                    * (1.0 + if is_population { self.unknown(row, &state.point) } else { 0.0 })
            };
            let is_heavy =
                model.noise_tail() <= 2.0 || is_population && !self.parts.integral.far.is_empty();
            if is_heavy {
                f64::INFINITY
            } else {
                model.whitening.unit
                    * self.parts.integral.states.iter().map(square).sum::<f64>().sqrt()
            }
        };
        (0..if self.groups == Groups::Population && !self.terms.is_empty() {
            self.fitted.len()
        } else {
            1
        })
            .map(sd)
            .collect()
    }

    fn marginal(&self, row: usize, mean: f64, noise_multiple: f64) -> Marginal<f64> {
        let (model, has_groups) =
            (&self.parts.model, self.groups == Groups::Named || noise_multiple > 0.0);
        let mut is_new = false;
        let component = |(point, part): (Array1<f64>, Component)| {
            let unknown = if has_groups { self.unknown(row, &point) } else { 0.0 };
            is_new |= unknown > 0.0;
            Component {
                sd: part.sd.hypot(
                    model.whitening.unit
                        * model.noise_sd(&point)
                        * (unknown + noise_multiple * noise_multiple).sqrt(),
                ),
                ..part
            }
        };
        let components = self.fits(row).into_iter().map(component).collect();
        let is_heavy = if is_new {
            !self.parts.integral.far.is_empty()
        } else {
            self.effects(row).is_empty() && self.parts.is_heavy(self.dense.row(row))
        };
        let law = mix_normals(components, is_heavy);
        law.clone().shifted(mean - law.mean())
    }
}
