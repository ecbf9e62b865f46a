//! How many rows there are, and of what kind.

use crate::real::Real;

/// Everything about the rows but their sums.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    pub rows: f64,
    /// Σw, over weights of either kind.
    pub weight: f64,
    /// Σ ln w over the precision weights.
    pub ln_weights: f64,
    /// 1 − Σd²/Σd, where d is what forgetting has left of each row.
    pub faded: f64,
    /// Some rows have been partly forgotten.
    pub discounted: bool,
    /// Some row's noise variance is not σ².
    pub unequal_noise: bool,
    /// Some rows came as `f32`.
    pub single_precision: bool,
}

impl Tally {
    /// `count` rows whose noise variance is σ²/`precision`.
    #[inline]
    pub fn of<F: Real>(precision: f64, count: f64) -> Self {
        let unequal_noise = precision != 1.0;
        Self {
            rows: count,
            weight: precision * count,
            ln_weights: if unequal_noise { count * precision.ln() } else { 0.0 },
            unequal_noise,
            single_precision: count > 0.0 && F::epsilon().widen() > f64::EPSILON,
            ..Self::default()
        }
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        let faded_rows = self.faded * self.rows + other.faded * other.rows;
        let rows = self.rows + other.rows;
        self.faded = if faded_rows > 0.0 { faded_rows / rows } else { 0.0 };
        self.rows = rows;
        self.weight += other.weight;
        self.ln_weights += other.ln_weights;
        self.discounted |= other.discounted;
        self.unequal_noise |= other.unequal_noise;
        self.single_precision |= other.single_precision;
    }

    pub fn forget(&mut self, factor: f64) {
        self.rows = (self.rows * factor).max(f64::MIN_POSITIVE);
        self.weight *= factor;
        self.ln_weights *= factor;
        self.faded = 1.0 - (1.0 - self.faded) * factor;
        self.discounted = true;
    }

    /// The rows that fitting one direction takes from the residuals. Partly forgotten rows are
    /// more, and lighter, than their count says, so a fit follows each of them less.
    pub fn cost_of_direction(self) -> f64 {
        1.0 - self.faded
    }
}
