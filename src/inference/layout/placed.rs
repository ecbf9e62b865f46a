//! One term, with its columns standardised and its place among the unknowns.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayRef2, Axis, s};

use super::lkj::pairs;
use super::{Covariance, Layout, Precision};
use crate::data::Levels;
use crate::error::{Error, Result};
use crate::inference::summary::{GroupedTerm, RowSummary};
use crate::model::{Model, Structure, Term};
use crate::numerics::linalg;

#[derive(Clone, Debug)]
pub(crate) struct PlacedTerm {
    pub term: Term,
    /// Its index among the model's terms.
    pub index: usize,
    pub unknowns: Range<usize>,
    /// An absorbed term has none.
    pub covariance: Option<Covariance>,
    pub levels: Arc<Levels>,
    /// A grouped term's standardised columns are (z − origin)·T, for this upper triangle T. A
    /// smooth's are z times its one entry.
    pub origin: Array1<f64>,
    pub standardize: Array2<f64>,
    /// From the standardised effects of a group to those of the caller's columns.
    pub to_caller: Array2<f64>,
    /// The mean outer product of the standardised columns.
    moments: Array2<f64>,
    /// A smooth's [stiffnesses](Term::stiffnesses).
    stiffnesses: Vec<[f64; 2]>,
}

impl PlacedTerm {
    /// The summary's grouped term with this index, which follows those in `before`.
    pub(super) fn grouped(
        model: &Model,
        summary: &RowSummary,
        g: usize,
        before: &Layout,
    ) -> Result<Self> {
        let GroupedTerm { term: index, levels, origin } = summary.groupings[g].clone();
        let term = summary.terms[index].clone();
        let size = term.size();
        if levels.names().len() < 2 && !term.is_absorbed() {
            let reason = "it has only one group, so nothing can vary across them";
            return Err(Error::data(&term.name, reason));
        }
        let products = &summary.products.grouped[g];
        let mut moments = Array2::zeros((size, size));
        for own in products.slice(s![.., ..size]).axis_chunks_iter(Axis(0), size) {
            moments += &own;
        }
        moments /= summary.statistics.tally().weight;

        let mut standardize = Array2::eye(size);
        let mut unshift = Array2::eye(size);
        // An absorbed term has no prior, so its column may stay as it is.
        let standardized_columns = if term.is_absorbed() { 0 } else { size };
        for j in 0..standardized_columns {
            let mean = if term.is_centered() && j > 0 { moments[[0, j]] } else { 0.0 };
            let spread = (moments[[j, j]] - mean * mean).sqrt();
            if spread.is_nan() || spread == 0.0 {
                let label = format!("the column {:?} of {}", term.columns[j], term.name);
                return Err(Error::Constant { label });
            }
            standardize[[0, j]] = -mean / spread;
            standardize[[j, j]] = spread.recip();
            unshift[[0, j]] -= origin[j];
        }

        let mut covariance = None;
        if term.is_varying() {
            covariance = Some(covariance_of(&term, &standardize, model, summary, before));
        }
        Ok(Self {
            unknowns: before.effects()..before.effects() + products.nrows(),
            to_caller: unshift.dot(&standardize),
            stiffnesses: Vec::new(),
            moments: standardize.t().dot(&moments).dot(&standardize),
            term,
            index,
            covariance,
            levels,
            origin,
            standardize,
        })
    }

    /// A smooth is scaled so that its sd is the typical size of what it adds to y, and a surface so
    /// that each is that of the first bend in its direction.
    pub(super) fn smooth(
        model: &Model,
        summary: &RowSummary,
        index: usize,
        before: &Layout,
    ) -> Self {
        let term = summary.terms[index].clone();
        let first = before.smooth_columns();
        let squares = summary.sizes.smooth_squares.slice(s![first..first + term.size()]).sum();
        let weight = summary.statistics.tally().weight;
        let columns = if term.is_surface() { term.size() as f64 } else { 1.0 };
        let size = if squares > 0.0 { (squares / (weight * columns)).sqrt() } else { 1.0 };
        let names = term.sd_names();
        let scales: Vec<f64> = names.iter().map(|name| scale(model, summary, name, 1.0)).collect();
        Self {
            unknowns: before.first_coefficient()..before.first_coefficient() + term.size(),
            covariance: Some(Covariance::new(before.term_parameters(), names, &scales, 1.0)),
            levels: Arc::default(),
            origin: Array1::zeros(0),
            standardize: Array2::from_elem((1, 1), size.recip()),
            to_caller: Array2::eye(scales.len()),
            stiffnesses: term.stiffnesses(),
            moments: Array2::eye(1),
            term,
            index,
        }
    }

    /// The number of times that its covariance is drawn from.
    pub fn repeats(&self) -> usize {
        self.unknowns.len() / self.standardize.nrows()
    }

    pub fn precision(&self, point: &[f64]) -> Option<Precision> {
        self.covariance.as_ref().map(|covariance| covariance.precision(point))
    }

    /// The prior precision of each of a smooth's columns, from that of its scales.
    pub fn column_precisions(
        &self,
        Precision { matrix, .. }: &Precision,
    ) -> impl Iterator<Item = f64> {
        let first = matrix[0];
        let last = matrix[matrix.len() - 1];
        self.stiffnesses.iter().map(move |weights| weights[0] * first + weights[1] * last)
    }

    pub fn standardized(&self, z: &ArrayRef2<f64>) -> Array2<f64> {
        if self.term.is_shared() {
            &z.view() * self.standardize[[0, 0]]
        } else {
            linalg::row_major(&(&z.view() - &self.origin).dot(&self.standardize))
        }
    }

    /// Pushes its sds and correlations, in the caller's units.
    pub(super) fn report(&self, point: &[f64], noise_sd: f64, values: &mut Vec<f64>) {
        if let Some(covariance) = &self.covariance {
            self.report_root(&covariance.root(point), noise_sd, values);
        }
    }

    /// The same, from a root of the standardised effects' covariance over σ².
    pub fn report_root(&self, root: &[f64], noise_sd: f64, values: &mut Vec<f64>) {
        let size = self.to_caller.nrows();
        let mut rows = vec![0.0; size * size];
        for ((i, l), &weight) in self.to_caller.indexed_iter() {
            linalg::subtract_multiple(&mut rows[i * size..][..size], -weight, &root[l * size..]);
        }
        for row in rows.chunks_exact_mut(size) {
            let sd = linalg::norm(&*row);
            values.push(sd * noise_sd);
            for entry in row.iter_mut() {
                *entry /= sd;
            }
        }
        if self.term.structure == Structure::Correlated {
            let row = |i: usize| &rows[i * size..][..size];
            values.extend(pairs(size).map(|(i, j)| linalg::dot(row(i), row(j)).clamp(-1.0, 1.0)));
        }
    }

    /// The variance over σ² that a new group adds at these standardised columns, or else to an
    /// average row. `root` is that of its covariance.
    pub fn new_variance(&self, root: &[f64], z: Option<&[f64]>) -> f64 {
        let size = self.moments.nrows();
        let moment = |i: usize, j: usize| z.map_or(self.moments[[i, j]], |z| z[i] * z[j]);
        let row = |i: usize| &root[i * size..][..size];
        let of_row = |i: usize| (0..size).map(move |j| moment(i, j) * linalg::dot(row(i), row(j)));
        (0..size).flat_map(of_row).sum::<f64>().max(0.0)
    }
}

/// That of a varying term, whose parameters follow those in `before`.
fn covariance_of(
    term: &Term,
    standardize: &Array2<f64>,
    model: &Model,
    summary: &RowSummary,
    before: &Layout,
) -> Covariance {
    let mut names = term.sd_names();
    let scale_of = |(j, name): (usize, &String)| scale(model, summary, name, standardize[[j, j]]);
    let scales: Vec<f64> = names.iter().enumerate().map(scale_of).collect();
    if term.structure == Structure::Correlated {
        for (i, j) in pairs(term.size()) {
            names.push(format!("cor({}, {} | {})", term.columns[j], term.columns[i], term.name));
        }
    }
    Covariance::new(before.term_parameters(), names, &scales, model.scale_priors.concentration)
}

/// The prior scale of a standardised sd, whose column has been multiplied by this.
fn scale(model: &Model, summary: &RowSummary, name: &str, multiple: f64) -> f64 {
    let given = model.scale_priors.sd_scale(name).map(|scale| scale / multiple);
    given.unwrap_or(summary.outcome_scale) * model.prior_width
}
