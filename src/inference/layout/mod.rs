//! Where each of a model's unknowns is, and what it is called.
//!
//! The normal unknowns are one vector: each grouped term's effects level by level, the smooths'
//! coefficients, and β. The rest are θ, a "point" of unbounded numbers: each term's covariance, the
//! scales of β's prior, ln σ unless that is known, the spread's slopes, the errors' correlations,
//! ln(ν − 1) if ν is learned, and any coefficients that have bounds, since the rest is Gaussian only given those.

mod correlation;
mod covariance;
mod lkj;
mod placed;

use std::ops::Range;

use ndarray::{Array1, Array2, aview1, s};

pub(crate) use self::correlation::{Correlations, ErrorCorrelation};
pub(crate) use self::covariance::{Covariance, Precision};
pub(crate) use self::placed::PlacedTerm;
use crate::data::names::{Names, position_among};
use crate::error::Result;
use crate::inference::summary::RowSummary;
use crate::model::{
    CoefficientPrior, ErrorLaw, LaplacePrior, Model, Region, Shape, ShrinkagePrior,
};
use crate::numerics::linalg;
use crate::predict::{NoiseLaw, SpreadDraws};

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub grouped: Vec<PlacedTerm>,
    pub smooths: Vec<PlacedTerm>,
    pub coefficients: usize,
    /// The scales of β's prior.
    pub scalars: Vec<Scalar>,
    pub known_sd: Option<f64>,
    pub law: ErrorLaw,
    pub correlation: Option<ErrorCorrelation>,
    pub region: Option<Region>,
    /// How many of its bounded coefficients are in θ.
    bounded: usize,
    /// The names of the trees' inputs, if there are trees.
    tree_inputs: Vec<String>,
    pub spread_center: Array1<f64>,
    /// The columns of x that the spread's are, if they all are.
    pub spread_columns: Option<Vec<usize>>,
}

/// One number of θ that is reported by itself.
#[derive(Clone, Debug)]
pub(crate) struct Scalar {
    pub name: String,
    pub link: Link,
}

/// What is reported, from a number of θ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Link {
    Identity,
    Exp,
    /// The number is the logarithm of a ratio to σ.
    ExpTimesNoise,
}

impl Layout {
    /// With nothing to learn but σ.
    pub fn of_coefficients(coefficients: usize) -> Self {
        Self {
            grouped: Vec::new(),
            smooths: Vec::new(),
            coefficients,
            scalars: Vec::new(),
            known_sd: None,
            law: ErrorLaw::default(),
            correlation: None,
            region: None,
            bounded: 0,
            tree_inputs: Vec::new(),
            spread_center: Array1::zeros(0),
            spread_columns: None,
        }
    }

    pub fn new(model: &Model, summary: &RowSummary) -> Result<Self> {
        let region = model.region(&summary.statistics.headings())?;
        let mut layout = Self {
            bounded: region.as_ref().map_or(0, |region| region.independent_limits().len()),
            region,
            tree_inputs: model
                .trees
                .iter()
                .flat_map(|own| &own.inputs)
                .map(|own| own.name.clone())
                .collect(),
            scalars: scalars_of(&model.coefficients),
            known_sd: model.known_noise_sd(),
            law: model.law.clone(),
            correlation: model.law.correlation.as_ref().map(ErrorCorrelation::new),
            spread_center: summary.spread_center.clone(),
            spread_columns: summary.spread_columns.clone(),
            ..Self::of_coefficients(summary.statistics.columns())
        };
        for g in 0..summary.groupings.len() {
            let placed = PlacedTerm::grouped(model, summary, g, &layout)?;
            layout.grouped.push(placed);
        }
        for t in (0..summary.terms.len()).filter(|&t| summary.terms[t].is_shared()) {
            let placed = PlacedTerm::smooth(model, summary, t, &layout);
            layout.smooths.push(placed);
        }
        let sds = layout.covariances().flat_map(|each| &each.names[..each.size()]);
        let sd_names: Vec<String> = sds.cloned().collect();
        if !sd_names.is_empty() {
            Names::new(&sd_names)?;
        }
        for (name, _) in &model.scale_priors.sd_scales {
            position_among(&sd_names, name)?;
        }
        Ok(layout)
    }

    pub fn terms(&self) -> impl Iterator<Item = &PlacedTerm> {
        self.grouped.iter().chain(&self.smooths)
    }

    pub fn covariances(&self) -> impl Iterator<Item = &Covariance> {
        self.terms().filter_map(|placed| placed.covariance.as_ref())
    }

    pub fn has_terms(&self) -> bool {
        self.terms().next().is_some()
    }

    /// The number of grouped effects.
    pub fn effects(&self) -> usize {
        self.grouped.last().map_or(0, |last| last.unknowns.end)
    }

    /// Where β starts among the unknowns.
    pub fn first_coefficient(&self) -> usize {
        self.smooths.last().map_or(self.effects(), |last| last.unknowns.end)
    }

    pub fn smooth_columns(&self) -> usize {
        self.first_coefficient() - self.effects()
    }

    /// Where a smooth's columns are among the dense ones.
    pub fn dense_columns(&self, smooth: &PlacedTerm) -> Range<usize> {
        smooth.unknowns.start - self.effects()..smooth.unknowns.end - self.effects()
    }

    /// What standardises each smooth column.
    pub fn smooth_scales(&self) -> Array1<f64> {
        let of_term = |placed: &PlacedTerm| vec![placed.standardize[[0, 0]]; placed.repeats()];
        self.smooths.iter().flat_map(of_term).collect()
    }

    pub fn unknowns(&self) -> usize {
        self.first_coefficient() + self.coefficients
    }

    /// How many of θ's numbers are the terms'.
    pub fn term_parameters(&self) -> usize {
        self.covariances().last().map_or(0, |last| last.range.end)
    }

    pub fn scalar_parameters(&self) -> Range<usize> {
        self.term_parameters()..self.term_parameters() + self.scalars.len()
    }

    pub fn noise_parameter(&self) -> Option<usize> {
        self.known_sd.is_none().then(|| self.scalar_parameters().end)
    }

    pub fn spread_parameters(&self) -> Range<usize> {
        let start = self.scalar_parameters().end + usize::from(self.known_sd.is_none());
        start..start + self.spread_center.len()
    }

    pub fn correlation_parameters(&self) -> Range<usize> {
        let start = self.spread_parameters().end;
        start..start + self.correlation.as_ref().map_or(0, ErrorCorrelation::parameters)
    }

    pub fn nu_parameter(&self) -> Option<usize> {
        (self.law.shape == Shape::Student(None)).then(|| self.correlation_parameters().end)
    }

    pub fn correlations(&self, point: &[f64]) -> Option<Correlations> {
        Some(self.correlation.as_ref()?.at(&point[self.correlation_parameters()]))
    }

    pub fn bounded_parameters(&self) -> Range<usize> {
        let start = self.correlation_parameters().end + usize::from(self.nu_parameter().is_some());
        start..start + self.bounded
    }

    pub fn has_bounds(&self) -> bool {
        self.bounded > 0
    }

    /// Each input's share of the trees' splits. Nothing depends on them, and they are in θ to be reported.
    pub fn split_parameters(&self) -> Range<usize> {
        let start = self.bounded_parameters().end;
        start..start + self.tree_inputs.len()
    }

    pub fn has_trees(&self) -> bool {
        !self.tree_inputs.is_empty()
    }

    /// Whether the rows' cross-products are the same at every step of a chain.
    pub fn has_fixed_products(&self) -> bool {
        self.law.is_iid_normal() && !self.has_trees()
    }

    pub fn parameters(&self) -> usize {
        self.split_parameters().end
    }

    pub fn noise_sd(&self, point: &[f64]) -> f64 {
        self.known_sd.unwrap_or_else(|| point[self.scalar_parameters().end].exp())
    }

    /// It is infinite for normal errors.
    pub fn nu(&self, point: &[f64]) -> f64 {
        match self.law.shape {
            Shape::Normal => f64::INFINITY,
            Shape::Student(Some(nu)) => nu,
            Shape::Student(None) => 1.0 + point[self.correlation_parameters().end].exp(),
        }
    }

    /// The log prior density of the terms' parameters, given ln σ.
    pub fn ln_term_prior(&self, point: &[f64], ln_sd: f64) -> f64 {
        self.covariances().map(|each| each.ln_prior(point, ln_sd)).sum()
    }

    /// The names of what [`reported`](Self::reported) gives after σ.
    pub fn hyperparameter_names(&self) -> Vec<String> {
        let mut names: Vec<String> =
            self.covariances().flat_map(|each| each.names.clone()).collect();
        names.extend(self.scalars.iter().map(|scalar| scalar.name.clone()));
        names.extend(self.law_names());
        names.extend(self.tree_inputs.iter().map(|input| format!("splits({input})")));
        names
    }

    /// Those of them that are the error law's.
    pub fn law_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        if !self.spread_center.is_empty() {
            names.push("log_sd(intercept)".to_owned());
            names.extend(self.law.spread_names().iter().map(|name| format!("log_sd({name})")));
        }
        names.extend(self.correlation.iter().flat_map(ErrorCorrelation::names));
        if self.nu_parameter().is_some() {
            names.push("nu".to_owned());
        }
        names
    }

    /// σ and then each hyperparameter, in the caller's units: a row for each point.
    pub fn reported(&self, points: &Array2<f64>) -> Array2<f64> {
        let width = 1 + self.hyperparameter_names().len();
        let mut values = Vec::with_capacity(points.nrows() * width);
        for k in 0..points.nrows() {
            self.report(linalg::row(points, k), &mut values);
        }
        Array2::from_shape_vec((points.nrows(), width), values).expect("each name has a value")
    }

    fn report(&self, point: &[f64], values: &mut Vec<f64>) {
        let noise_sd = self.noise_sd(point);
        values.push(noise_sd);
        for placed in self.terms() {
            placed.report(point, noise_sd, values);
        }
        for (scalar, value) in self.scalars.iter().zip(&point[self.scalar_parameters()]) {
            values.push(match scalar.link {
                Link::Identity => *value,
                Link::Exp => value.exp(),
                Link::ExpTimesNoise => value.exp() * noise_sd,
            });
        }
        self.report_law(point, noise_sd, values);
        values.extend(&point[self.split_parameters()]);
    }

    /// Pushes a value for each of the [`law_names`](Self::law_names).
    pub fn report_law(&self, point: &[f64], noise_sd: f64, values: &mut Vec<f64>) {
        if !self.spread_center.is_empty() {
            let slopes = &point[self.spread_parameters()];
            values.push(noise_sd.ln() - aview1(slopes).dot(&self.spread_center));
            values.extend(slopes);
        }
        if let Some(correlation) = &self.correlation {
            correlation.report(&point[self.correlation_parameters()], values);
        }
        if self.nu_parameter().is_some() {
            values.push(self.nu(point));
        }
    }

    /// σ at each point, and the rest of the errors' law.
    pub fn noise_at(&self, points: &Array2<f64>) -> (Array1<f64>, NoiseLaw) {
        let each = || (0..points.nrows()).map(|k| linalg::row(points, k));
        let spread = (!self.spread_center.is_empty()).then(|| SpreadDraws {
            slopes: points.slice(s![.., self.spread_parameters()]).to_owned(),
            center: self.spread_center.clone(),
            columns: self.spread_columns.clone(),
        });
        let law = match self.law.shape {
            Shape::Normal => NoiseLaw { spread, ..NoiseLaw::NORMAL },
            Shape::Student(fixed) => NoiseLaw {
                degrees_of_freedom: Some(each().map(|point| self.nu(point)).collect()),
                has_variance: fixed.is_some_and(|nu| nu > 2.0),
                spread,
            },
        };
        (each().map(|point| self.noise_sd(point)).collect(), law)
    }
}

fn scalars_of(prior: &CoefficientPrior) -> Vec<Scalar> {
    let CoefficientPrior::Shrinkage(shrinkage) = prior else { return Vec::new() };
    let (name, link) = match shrinkage.prior {
        ShrinkagePrior::Ridge => ("tau", Link::ExpTimesNoise),
        ShrinkagePrior::Horseshoe(_) => ("tau", Link::Exp),
        ShrinkagePrior::Lasso(None | Some(LaplacePrior::GammaOnLambdaSquared { .. })) => {
            ("lambda", Link::Exp)
        }
        ShrinkagePrior::Lasso(Some(_)) => return Vec::new(),
    };
    vec![Scalar { name: name.to_owned(), link }]
}
