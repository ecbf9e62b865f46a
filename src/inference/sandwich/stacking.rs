//! How far a prior moves least squares, given a covariance that is itself only an estimate.
//!
//! Before the prior, θ = s·ε + Nγ. Here ε has the meat as its covariance, s² is InvGamma(ν/2, ν/2),
//! and γ is flat along the directions N that rest on one unit. The prior says that
//! Aθ − d ~ N(0, I). What it says about N is taken first, and the rest then moves ε by a gain.
//!
//! The best gain would come from ε's covariance. But G clusters give a meat of rank G − 1 at most,
//! and its correlations are noise long before that. A gain that is fitted to them seems to explain
//! away errors that it does not. So the gain comes from a covariance whose correlations are shrunk
//! towards those of equal, independent errors, and whose variances differ only by more than chance.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::correction::Correction;
use super::meat::Meat;
use crate::error::Result;
use crate::inference::gaussian::WhitenedPrior;
use crate::numerics::linalg;
use crate::numerics::linalg::Svd;

/// A share of a contrast below this is rounding.
pub(super) const NEGLIGIBLE: f64 = 1e-6;

/// A prior's share in a unmeasured direction below this is set to 0, since a tight prior would magnify it.
const ROUNDED_SHARE: f64 = 1e-9;

/// A singular value below this share of the matrix is rounding.
const ROUNDED_VALUE: f64 = 1e-13;

/// The meat's correlations get half the weight when it has this many degrees of freedom for each
/// coefficient that the prior informs. What the gain then overfits is at most a tenth of a variance.
const DEGREES_FOR_A_COEFFICIENT: f64 = 10.0;

/// A variance that cannot be measured enters the gain as this multiple of the meat's.
const MAX_INFLATION: f64 = 1e12;

/// A coefficient that has a prior.
pub(super) struct Informed {
    /// Its contrast, over its prior's sd.
    pub contrast: Array1<f64>,
    pub correction: Correction,
}

/// The covariance from which the gain comes.
pub(super) struct GainCovariance {
    pub root: Array2<f64>,
    /// Those of the coefficients that the prior informs, on average.
    pub degrees_of_freedom: f64,
}

impl GainCovariance {
    pub fn shrunk(meat: &Meat, informed: &[Informed]) -> Result<Self> {
        let columns = meat.root.nrows();
        let mut directions = Array2::zeros((0, columns));
        let mut sds = Vec::new();
        let mut shares = Vec::new();
        // The sums of each coefficient's share from its prior, times two corrections.
        let mut per_degree = 0.0;
        let mut inflation = 0.0;
        for Informed { contrast, correction } in informed {
            let measured = contrast - meat.unmeasured.dot(&contrast.dot(&meat.unmeasured));
            let length = linalg::norm(&measured);
            if length <= NEGLIGIBLE * linalg::norm(contrast) {
                continue;
            }
            let direction = measured / length;
            let own_inflation = correction.inflation.min(MAX_INFLATION);
            let sd = own_inflation.sqrt() * linalg::norm(&direction.dot(&meat.root));
            let share = (1.0 + (sd * length).powi(-2)).recip().max(f64::MIN_POSITIVE.sqrt());
            per_degree += share / correction.degrees_of_freedom;
            inflation += share * own_inflation;
            sds.push(sd);
            shares.push(share);
            directions.push_row(direction.view()).expect("the widths agree");
        }
        if sds.is_empty() {
            return Ok(Self { root: meat.root.clone(), degrees_of_freedom: f64::INFINITY });
        }
        let informative: f64 = shares.iter().sum();
        let trust = (1.0 + (DEGREES_FOR_A_COEFFICIENT * per_degree).powi(2)).recip();
        let estimated = &meat.root * (trust * inflation / informative).sqrt();
        let degrees_of_freedom = informative / per_degree;
        let weights = Array1::from(shares) / informative;
        let sds = pooled(&sds.into(), &weights, degrees_of_freedom);
        let working = rescaled_identity(&directions, &sds)? * (1.0 - trust).sqrt();
        Ok(Self { root: concatenate![Axis(1), estimated, working], degrees_of_freedom })
    }
}

/// Estimated sds, drawn towards their root mean square by the share of their spread that is chance.
/// The weights sum to 1.
fn pooled(sds: &Array1<f64>, weights: &Array1<f64>, degrees_of_freedom: f64) -> Array1<f64> {
    let ln_sds = sds.mapv(|sd| sd.max(f64::MIN_POSITIVE).ln());
    let spread = (&ln_sds - ln_sds.dot(weights)).pow2().dot(weights);
    let by_chance = (1.0 - weights.dot(weights)) / (2.0 * degrees_of_freedom);
    if by_chance <= 0.0 {
        return sds.clone();
    }
    let shrinkage = (by_chance / spread).min(1.0);
    let common = linalg::norm(&(sds * weights.sqrt()));
    sds.mapv(|sd| sd.powf(1.0 - shrinkage) * common.powf(shrinkage))
}

/// A root of the covariance under which these unit directions, one a row, have these sds and the
/// correlations that they have under the identity.
fn rescaled_identity(directions: &Array2<f64>, sds: &Array1<f64>) -> Result<Array2<f64>> {
    let typical = linalg::norm(sds) / (sds.len() as f64).sqrt();
    let Svd { u, values, v } = significant(directions, NEGLIGIBLE)?;
    let excess = directions * &(sds - typical).insert_axis(Axis(1));
    Ok(Array2::eye(directions.ncols()) * typical + (v / values).dot(&u.t().dot(&excess)))
}

/// The decomposition without its negligible directions.
fn significant(matrix: &Array2<f64>, floor: f64) -> Result<Svd> {
    let Svd { u, values, v } = linalg::svd(matrix)?;
    let rank = values.iter().filter(|&&value| value > floor).count();
    Ok(Svd {
        u: u.slice_move(s![.., ..rank]),
        values: values.slice_move(s![..rank]),
        v: v.slice_move(s![.., ..rank]),
    })
}

/// The prior in rotated rows, each of which moves θ by itself.
#[derive(Debug)]
pub(super) struct Stacking {
    /// Directions that neither the rows nor the prior measure.
    pub flat: Array2<f64>,
    /// The rows that measure unmeasured directions: θ moves by `fixed`·(d − Aθ) for those.
    pub fixed: Array2<f64>,
    pub fixed_rows: Array2<f64>,
    pub fixed_targets: Array1<f64>,
    /// The other rows, one a column, with their d and the sd that the gain's covariance gives them.
    pub rows: Array2<f64>,
    pub targets: Array1<f64>,
    pub strengths: Array1<f64>,
    /// The direction in which each of those moves θ.
    pub moves: Array2<f64>,
}

impl Stacking {
    pub fn new(
        WhitenedPrior { a, d }: WhitenedPrior,
        unmeasured: &Array2<f64>,
        gain_root: &Array2<f64>,
    ) -> Result<Self> {
        let norms = a.map_axis(Axis(1), linalg::norm).insert_axis(Axis(1));
        let shares =
            (a.dot(unmeasured) / &norms).mapv(|v| if v.abs() > ROUNDED_SHARE { v } else { 0.0 });
        let measured = significant(&shares, NEGLIGIBLE)?.v;
        let along = significant(&(shares * &norms).dot(&measured), 0.0)?;
        let fixed_rows = along.u.t().dot(&a);

        let floor = ROUNDED_VALUE * linalg::norm(&a.dot(gain_root));
        let others = a - along.u.dot(&fixed_rows);
        let both = significant(&others.dot(gain_root), floor)?;
        Ok(Self {
            flat: unmeasured - unmeasured.dot(&measured).dot(&measured.t()),
            fixed: unmeasured.dot(&measured).dot(&along.v) / &along.values,
            fixed_rows,
            fixed_targets: along.u.t().dot(&d),
            rows: others.t().dot(&both.u),
            targets: both.u.t().dot(&d),
            moves: gain_root.dot(&both.v),
            strengths: both.values,
        })
    }

    /// How far each row moves θ along its direction, for each unit by which it is missed, given s².
    pub fn gains(&self, square: f64) -> Array1<f64> {
        self.strengths.mapv(|strength| ((square * strength).recip() + strength).recip())
    }

    /// The number of rows that weigh as much as the data, or more.
    pub fn informative_rows(&self) -> f64 {
        self.strengths.iter().map(|strength| (1.0 + strength.powi(-2)).recip()).sum()
    }
}
