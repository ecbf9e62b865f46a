//! Varying effects, smooths and absorbed effects, and the priors of their scales.

use crate::error::{Error, Result, check};
use crate::formula::{Curve, INTERCEPT, Margin};

/// How a surface's prior precision grows with a wave's frequency. The squared curvature's power is
/// 4, under which smooth surfaces have more error. Under 6, bands miss a narrow peak on few rows.
const STIFFNESS_POWER: i32 = 5;

/// Effects that are normal about 0, with scales to be learned.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Term {
    pub(crate) name: String,
    pub(crate) columns: Vec<String>,
    pub(crate) structure: Structure,
    /// The first column is all ones.
    pub(crate) has_intercept: bool,
    /// It means nothing unless the effects are shared.
    pub(crate) curve: Curve,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Structure {
    Correlated,
    Independent,
    /// One set of effects for all the rows, with one scale, or one for each direction of a surface.
    Shared,
    /// A flat effect of each column for each group.
    Absorbed,
}

impl Term {
    /// One effect of each named column for each group, correlated within a group. A first column
    /// named `intercept` must be all ones, and lets the prior be set on centred slopes.
    pub fn varying(
        groups: impl Into<String>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let columns: Vec<String> = columns.into_iter().map(Into::into).collect();
        let has_intercept = columns.first().is_some_and(|first| first == INTERCEPT);
        Self {
            name: groups.into(),
            columns,
            structure: Structure::Correlated,
            has_intercept,
            curve: Curve::Open,
        }
    }

    /// Holds the correlations at 0.
    pub fn uncorrelated(self) -> Self {
        Self {
            structure: if self.is_shared() { Structure::Shared } else { Structure::Independent },
            ..self
        }
    }

    /// So many columns whose coefficients share one scale, as those of a smooth's curve do. Its sd is
    /// reported as the typical size of what they add to y.
    pub fn penalized(name: impl Into<String>, columns: usize) -> Self {
        Self {
            name: name.into(),
            columns: vec![String::new(); columns.min(check::MAX_COEFFICIENTS + 1)],
            structure: Structure::Shared,
            has_intercept: false,
            curve: Curve::Open,
        }
    }

    pub(crate) fn absorbed(groups: impl Into<String>) -> Self {
        Self::absorbed_with(groups, &[INTERCEPT.to_owned()])
    }

    pub(crate) fn absorbed_with(groups: impl Into<String>, columns: &[String]) -> Self {
        Self { structure: Structure::Absorbed, ..Self::varying(groups, columns) }
    }

    pub(crate) fn has_slopes(&self) -> bool {
        self.size() > usize::from(self.has_intercept)
    }

    /// As fixest writes an absorbed term: `firm`, `firm[year]` or `firm[[year]]`.
    pub(crate) fn name_with_slopes(&self) -> String {
        let slopes = self.columns[usize::from(self.has_intercept)..].join(", ");
        match self.has_intercept {
            _ if !self.has_slopes() => self.name.clone(),
            true => format!("{}[{slopes}]", self.name),
            false => format!("{}[[{slopes}]]", self.name),
        }
    }

    /// What the sd of each of its columns' effects is called. A smooth has one for all, and a surface one
    /// for each direction.
    pub(crate) fn sd_names(&self) -> Vec<String> {
        if let Curve::Surface(margins) = &self.curve {
            return margins.iter().map(|own| format!("sd({} | {})", own.name, self.name)).collect();
        }
        if self.is_shared() {
            return vec![format!("sd({})", self.name)];
        }
        self.columns.iter().map(|column| format!("sd({column} | {})", self.name)).collect()
    }

    /// For each of a smooth's columns, the weight of each of its scales' precisions in the column's own.
    ///
    /// A surface's penalty is the sum of those of its two directions (Wood 2006). A margin's
    /// functions are a free beam's modes: a constant, a line, and waves of frequencies 1½ : 2½ : ….
    pub(crate) fn stiffnesses(&self) -> Vec<[f64; 2]> {
        let Curve::Surface([first, second]) = &self.curve else {
            return vec![[1.0, 0.0]; self.size()];
        };
        let of_function = |k: usize| match k {
            0 | 1 => 0.0,
            _ => ((k as f64 - 0.5) / 1.5).powi(STIFFNESS_POWER),
        };
        let stiffest = [first, second].map(|Margin { functions, .. }| of_function(*functions));
        let of_column = |column: usize| match [column % first.functions, column / first.functions] {
            // A prior on the product's coefficient depends on the variables' origins, and this does not.
            [1, 1] => [1.0; 2],
            // The coefficients have these already.
            [0 | 1, 0 | 1] => stiffest,
            functions => functions.map(of_function),
        };
        (0..self.size()).map(of_column).collect()
    }

    /// How many of the coefficients, besides a constant, belong to a smooth.
    pub(crate) fn straight_columns(&self) -> usize {
        match self.curve {
            Curve::Open => 1,
            Curve::Cyclic => 0,
            Curve::Surface(_) => 3,
        }
    }

    pub(crate) fn is_surface(&self) -> bool {
        matches!(self.curve, Curve::Surface(_))
    }

    /// The number of effects in each group, or in all.
    pub(crate) fn size(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn is_absorbed(&self) -> bool {
        self.structure == Structure::Absorbed
    }

    pub(crate) fn is_varying(&self) -> bool {
        matches!(self.structure, Structure::Correlated | Structure::Independent)
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.structure == Structure::Shared
    }

    pub(crate) fn is_centered(&self) -> bool {
        self.structure == Structure::Correlated && self.has_intercept
    }
}

/// The priors of the scales. By default each sd is half-Cauchy, with the scale at which its column
/// would move y by y's own sd, and correlations are LKJ(1). That sd counts each row once, whatever
/// its precision. Under known noise it is at least the rows' median noise sd.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ScalePriors {
    pub(crate) sd_scales: Vec<(String, f64)>,
    pub(crate) concentration: f64,
}

impl Default for ScalePriors {
    fn default() -> Self {
        Self { sd_scales: Vec::new(), concentration: 1.0 }
    }
}

impl ScalePriors {
    /// Sets the half-Cauchy scale of a hyperparameter such as `sd(age | school)`. For an intercept
    /// with correlated slopes, it bears on the sd at their columns' means.
    ///
    /// # Errors
    /// Unless the scale is positive and finite, and the name is given once.
    pub fn with_sd_scale(mut self, name: &str, scale: f64) -> Result<Self> {
        if self.sd_scale(name).is_some() {
            return Err(Error::Repeated { label: format!("the prior of {name:?}") });
        }
        self.sd_scales.push((name.to_owned(), check::POSITIVE.scalar("scale", scale)?));
        Ok(self)
    }

    /// Makes correlations LKJ(η). Above 1 it favours small ones.
    ///
    /// # Errors
    /// Unless η is positive and finite.
    pub fn with_lkj(self, eta: f64) -> Result<Self> {
        Ok(Self { concentration: check::POSITIVE.scalar("eta", eta)?, ..self })
    }

    pub(crate) fn sd_scale(&self, name: &str) -> Option<f64> {
        self.sd_scales.iter().find(|(given, _)| given == name).map(|&(_, scale)| scale)
    }
}
