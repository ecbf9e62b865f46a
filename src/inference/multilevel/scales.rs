//! A term's covariance as a function of unbounded parameters, and their prior.
//!
//! With its columns standardised, a term's covariance is σ²·DCD. The parameters are the logarithms
//! of D's diagonal, and then the inverse hyperbolic tangents of C's partial correlations.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayRef1, Axis, s};

use super::sums::TermSums;
use super::term::Structure;
use super::{ScalePriors, Term};
use crate::error::{Error, Result};
use crate::numerics::linalg;

#[derive(Debug)]
pub(super) struct Scales {
    /// Where its parameters are among all.
    pub range: Range<usize>,
    /// Each sd's name and then each correlation's.
    pub names: Vec<String>,
    /// The half-Cauchy scale of each standardised sd, in y's units.
    pub prior_scales: Vec<f64>,
    concentration: f64,
    /// From standardised effects to those of the summed columns, and from those to the caller's.
    pub to_summed: Array2<f64>,
    pub to_given: Array2<f64>,
    /// The mean outer product of the summed columns.
    pub moments: Array2<f64>,
}

fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|i| (0..i).map(move |j| (i, j)))
}

impl Scales {
    pub fn varying(
        sums: &TermSums,
        start: usize,
        (weight, outcome_sd): (f64, f64),
        priors: &ScalePriors,
    ) -> Result<Self> {
        let (TermSums { term, origin, products, levels }, size) = (sums, sums.size());
        if levels.names().len() < 2 {
            return Err(Error::data(
                &term.name,
                "it has only one group, so nothing can vary across them",
            ));
        }
        let moments = products
            .slice(s![.., ..size])
            .axis_chunks_iter(Axis(0), size)
            .fold(Array2::zeros((size, size)), |sum, own| sum + own)
            / weight;
        let (mut to_summed, mut to_given, mut sizes) =
            (Array2::zeros((size, size)), Array2::eye(size), Vec::new());
        for j in 0..size {
            let mean = if term.is_centered() && j > 0 { moments[[0, j]] } else { 0.0 };
            let spread = (moments[[j, j]] - mean * mean).sqrt();
            if spread.is_nan() || spread == 0.0 {
                return Err(Error::Constant {
                    label: format!("the column {:?} of {}", term.columns[j], term.name),
                });
            }
            (to_summed[[0, j]], to_summed[[j, j]]) = (-mean / spread, spread.recip());
            to_given[[0, j]] -= origin[j];
            sizes.push(spread);
        }
        let mut names: Vec<String> =
            term.columns.iter().map(|column| format!("sd({column} | {})", term.name)).collect();
        let prior_scales = names
            .iter()
            .zip(sizes)
            .map(|(name, size)| priors.sd_scale(name).map_or(outcome_sd, |scale| scale * size))
            .collect();
        let correlated = pairs(if term.structure == Structure::Correlated { size } else { 0 });
        names.extend(correlated.map(|(i, j)| {
            format!("cor({}, {} | {})", term.columns[j], term.columns[i], term.name)
        }));
        Ok(Self {
            range: start..start + names.len(),
            names,
            prior_scales,
            concentration: priors.concentration,
            to_summed,
            to_given,
            moments,
        })
    }

    /// `square` is the mean over the rows of the squared norm of the term's columns.
    pub fn shared(
        term: &Term,
        square: f64,
        start: usize,
        outcome_sd: f64,
        priors: &ScalePriors,
    ) -> Self {
        let square = if square > 0.0 { square } else { 1.0 };
        let (name, one) = (format!("sd({})", term.name), |value| Array2::from_elem((1, 1), value));
        let prior_scales = vec![priors.sd_scale(&name).unwrap_or(outcome_sd)];
        Self {
            range: start..start + 1,
            names: vec![name],
            prior_scales,
            concentration: 1.0,
            to_summed: one(square.sqrt().recip()),
            to_given: one(square.sqrt()),
            moments: one(square),
        }
    }

    pub fn size(&self) -> usize {
        self.prior_scales.len()
    }

    /// The lower-triangular root of DCD.
    fn standard_root(&self, point: &ArrayRef1<f64>) -> Array2<f64> {
        let own = point.slice(s![self.range.clone()]);
        let mut root = Array2::from_diag(&own.slice(s![..self.size()]).exp());
        for ((i, j), angle) in pairs(self.size()).zip(own.iter().skip(self.size())) {
            root[[i, j]] = root[[i, i]] * angle.tanh();
            root[[i, i]] /= angle.cosh();
        }
        root
    }

    /// A root of the summed columns' effects' covariance, over σ².
    pub fn root(&self, point: &ArrayRef1<f64>) -> Array2<f64> {
        self.to_summed.dot(&self.standard_root(point))
    }

    /// The inverse of that covariance, and ln det of its root.
    pub fn precision(&self, point: &ArrayRef1<f64>) -> (Array2<f64>, f64) {
        let root = self.standard_root(point);
        let inverse = linalg::invert_triangular(&self.to_summed)
            .t()
            .dot(&linalg::invert_triangular(&root.t()));
        (
            linalg::row_major(&inverse.dot(&inverse.t())),
            root.diag().ln().sum() + self.to_summed.diag().ln().sum(),
        )
    }

    /// The log density of the parameters given σ, in y's units.
    pub fn ln_prior(&self, point: &ArrayRef1<f64>, ln_sd: f64) -> f64 {
        let own = point.slice(s![self.range.clone()]);
        // The logarithm of a half-Cauchy has a hyperbolic secant density.
        let sds: f64 = own
            .iter()
            .zip(&self.prior_scales)
            .map(|(ln, scale)| (ln + ln_sd - scale.ln()).cosh().ln())
            .sum();
        let shape = |j: usize| 2.0 * self.concentration + (self.size() - 2 - j) as f64;
        -sds - pairs(self.size())
            .zip(own.iter().skip(self.size()))
            .map(|((_, j), angle)| shape(j) * angle.cosh().ln())
            .sum::<f64>()
    }

    /// What each name stands for, in the caller's units.
    pub fn values(&self, point: &ArrayRef1<f64>, noise_sd: f64) -> Vec<f64> {
        let root = self.to_given.dot(&self.root(point));
        let sds: Array1<f64> = root.map_axis(Axis(1), linalg::norm);
        let correlations = pairs(self.size())
            .map(|(i, j)| (&root.row(i) / sds[i]).dot(&(&root.row(j) / sds[j])).clamp(-1.0, 1.0));
        sds.iter().map(|sd| sd * noise_sd).chain(correlations).take(self.names.len()).collect()
    }

    /// The variance that the term adds to an average row, over σ².
    pub fn mean_variance(&self, point: &ArrayRef1<f64>) -> f64 {
        let root = self.root(point);
        (self.moments.dot(&root) * root).sum()
    }
}

impl ScalePriors {
    fn sd_scale(&self, name: &str) -> Option<f64> {
        self.sd_scales.iter().find(|given| given.0 == name).map(|given| given.1)
    }
}
