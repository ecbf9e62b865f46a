//! The coefficients and the scales.

use ndarray::{Array1, Array2, ArrayRef1, ArrayRef2, ArrayView1, Axis, concatenate, s};
use rand::distr::weighted::WeightedIndex;
use rand::{Rng, RngExt};

use super::effects::Groups;
use super::integrate::{State, weighted_marginal};
use super::{Multilevel, Parts};
use crate::error::{Error, Result, check};
use crate::inference::fitted::{Estimate, Fitted, Summary};
use crate::numerics::linalg;
use crate::numerics::marginal::{Component, Marginal, mix_normals};
use crate::numerics::random::normal;
use crate::predict::{Draws, Predictive};

impl Parts {
    /// Whether a function of the dense columns' coefficients grows with a scale that has no variance.
    pub fn is_heavy(&self, row: ArrayView1<'_, f64>) -> bool {
        let sd = |state: &State| linalg::norm(&row.dot(&state.root));
        let usual =
            || self.integral.states.iter().map(|state| state.weight * sd(state)).sum::<f64>();
        self.integral.marginals[0].sd().is_infinite()
            || self.integral.far.iter().any(|far| sd(far) > 20.0 * usual())
    }

    /// The posterior mean of the dense columns' coefficients.
    pub fn dense_mean(&self) -> Array1<f64> {
        let states = &self.integral.states;
        states.iter().fold(Array1::zeros(states[0].mean.len()), |sum, state| {
            sum + &state.mean * state.weight
        })
    }

    /// The plain fit at each row, and the row in the dense columns.
    pub fn dense_rows(
        &self,
        x: &ArrayRef2<f64>,
        shared: Array2<f64>,
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        self.model.plain.statistics().check_inputs(x)?;
        let (fitted, u) = self.model.whitening.inputs(x);
        Ok((fitted, linalg::row_major(&concatenate![Axis(1), shared, u])))
    }
}

impl Multilevel {
    /// The distribution of a linear function of the coefficients and then, if the weights go on, of
    /// the shared terms' coefficients.
    pub(crate) fn contrast_with_shared(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        let (parts, fixed) = (&*self.0, self.0.model.plain.prior().coefficients());
        let mut shared = Array2::zeros((1, parts.model.shared_columns()));
        shared
            .iter_mut()
            .zip(weights.iter().skip(fixed))
            .for_each(|(entry, weight)| *entry = *weight);
        let (fitted, rows) =
            parts.dense_rows(&weights.slice(s![..fixed]).insert_axis(Axis(0)), shared)?;
        let row = &rows.row(0) * parts.model.whitening.unit;
        let component = |state: &State| Component {
            weight: state.weight,
            mean: row.dot(&state.mean),
            sd: linalg::norm(&row.dot(&state.root)),
        };
        Ok(mix_normals(
            parts.integral.states.iter().map(component).collect(),
            parts.is_heavy(row.view()),
        )
        .shifted(fitted[0]))
    }

    /// Each grouping's share of the variance of an average row about the population's mean, and
    /// last that of the `residual`.
    ///
    /// # Errors
    /// Unless 0 < `mass` < 1.
    pub fn variance_shares(&self, mass: f64) -> Result<Vec<Estimate>> {
        let model = &self.0.model;
        let (terms, noise) =
            (&model.sums.varying, model.plain.statistics().rows() / model.sums.weight);
        let mut names: Vec<&str> = Vec::new();
        for term in terms {
            names.extend((!names.contains(&&*term.term.name)).then_some(&*term.term.name));
        }
        let share = |name: Option<&str>| {
            let marginal = self.0.integral.marginal_of(|point| {
                let each = || {
                    terms
                        .iter()
                        .zip(&model.scales)
                        .map(|(term, scales)| (&*term.term.name, scales.mean_variance(point)))
                };
                let own = name.map_or(noise, |name| {
                    each().filter(|term| term.0 == name).map(|term| term.1).sum()
                });
                own / (noise + each().map(|term| term.1).sum::<f64>())
            });
            Estimate::new(name.unwrap_or("residual").to_owned(), &marginal, mass)
        };
        names.into_iter().map(Some).chain([None]).map(share).collect()
    }

    /// For each shared term, how many of its columns are in effect fitted, and one more for the
    /// straight part that a smooth has among the coefficients.
    fn effective_sizes(&self) -> Vec<(String, Marginal<f64>)> {
        let (Parts { model, integral, .. }, mut end) = (&*self.0, 0);
        let size = |(term, scales): (&super::Term, &super::scales::Scales)| {
            let rows = end..end + term.columns.len();
            end = rows.end;
            let at = |state: &State| {
                let prior_sd = scales.root(&state.point)[[0, 0]] * model.noise_sd(&state.point);
                (
                    1.0 + rows.len() as f64
                        - (linalg::norm(&state.root.slice(s![rows.clone(), ..])) / prior_sd)
                            .powi(2),
                    state.weight,
                )
            };
            (format!("edf({})", term.name), weighted_marginal(integral.states.iter().map(at)))
        };
        model.sums.shared.iter().zip(&model.scales[model.sums.varying.len()..]).map(size).collect()
    }
}

impl Fitted for Multilevel {
    fn coefficient_names(&self) -> Vec<String> {
        self.0.model.plain.coefficient_names()
    }

    fn rows(&self) -> f64 {
        self.0.model.plain.statistics().rows()
    }

    fn draw(&self, rng: &mut dyn Rng, count: usize) -> Result<Draws> {
        let Parts { model, integral, .. } = &*self.0;
        let ((center, unwhiten), shared) = (model.whitening.coefficients(), model.shared_columns());
        let choice = WeightedIndex::new(integral.states.iter().map(|state| state.weight))
            .map_err(|_| Error::PerfectFit)?;
        Draws::collect(count, center.len(), |draw| {
            let state = &integral.states[rng.sample(&choice)];
            let noise = state
                .root
                .slice(s![shared.., shared..])
                .dot(&Array1::from_shape_simple_fn(center.len(), || normal(rng)));
            ndarray::aview_mut1(draw)
                .assign(&(unwhiten.dot(&(noise + state.mean.slice(s![shared..]))) + &center));
            model.noise_sd(&state.point) * model.whitening.unit
        })
    }

    fn contrast(&self, weights: &ArrayRef1<f64>) -> Result<Marginal<f64>> {
        check::row("weights", self.0.model.plain.prior().coefficients(), weights)?;
        self.contrast_with_shared(weights)
    }

    fn covariance(&self) -> Result<Array2<f64>> {
        let (parts, columns) = (&*self.0, self.0.model.plain.prior().coefficients());
        let rows = parts
            .dense_rows(
                &Array2::eye(columns),
                Array2::zeros((columns, parts.model.shared_columns())),
            )?
            .1
            * parts.model.whitening.unit;
        let (mean, mut covariance) = (parts.dense_mean(), Array2::zeros((columns, columns)));
        for state in &parts.integral.states {
            let root = rows.dot(&concatenate![
                Axis(1),
                state.root,
                (&state.mean - &mean).insert_axis(Axis(1))
            ]);
            covariance.scaled_add(state.weight, &root.dot(&root.t()));
        }
        let heavy = rows.map_axis(Axis(1), |row| parts.is_heavy(row));
        covariance
            .indexed_iter_mut()
            .filter(|((i, j), _)| heavy[*i] && heavy[*j])
            .for_each(|(_, entry)| *entry = linalg::times(*entry, f64::INFINITY));
        Ok(covariance)
    }

    fn noise_sd(&self) -> Result<Marginal<f64>> {
        Ok(self.0.integral.marginals[0].clone())
    }

    fn noise_variance(&self) -> Result<Marginal<f64>> {
        let model = &self.0.model;
        let marginal = self
            .0
            .integral
            .marginal_of(|point| (model.noise_sd(point) * model.whitening.unit).powi(2));
        Ok(marginal.with_tail_index(model.noise_tail() / 2.0))
    }

    fn hyperparameters(&self) -> Result<Vec<(String, Marginal<f64>)>> {
        let names = self.0.model.scales.iter().flat_map(|scales| scales.names.clone());
        Ok(names
            .zip(self.0.integral.marginals[1..].to_vec())
            .chain(self.effective_sizes())
            .collect())
    }

    fn predict(&self, x: &ArrayRef2<f64>) -> Result<Predictive<f64>> {
        if self.0.model.shared_columns() > 0 {
            return Err(Error::Incompatible {
                reason: "the smooths have columns of their own; predict from a table, \
                    or with Multilevel::predict_with",
            });
        }
        self.predictions(x, Array2::zeros((x.nrows(), 0)), &[], Groups::Population)
    }

    fn check_leaving_out(&self) -> Result<()> {
        Err(Error::Incompatible {
            reason: "the terms have columns of their own; use Fit::leave_one_out",
        })
    }

    fn annotate(&self, summary: &mut Summary) -> Result<()> {
        let Parts { model, integral, .. } = &*self.0;
        summary.groups = model
            .sums
            .varying
            .iter()
            .map(|term| (term.term.name.clone(), term.levels.names().len()))
            .collect();
        summary.groups.dedup();
        if let Some((diagnostics, stopped_early)) = &integral.run {
            // Only the scales are sampled.
            let (coefficients, sizes) = (
                std::mem::take(&mut summary.coefficients),
                summary
                    .hyperparameters
                    .split_off(model.parameters().min(summary.hyperparameters.len())),
            );
            summary.add_diagnostics(diagnostics.clone(), *stopped_early);
            summary.coefficients = coefficients;
            summary.hyperparameters.extend(sizes);
        }
        Ok(())
    }
}
