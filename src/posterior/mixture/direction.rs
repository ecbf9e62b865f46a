//! One principal axis of the data's precision and the prior's.

/// A weight c or s, or its square, counts as at least this, so that it can be divided by and squared.
pub(super) const LEAST_WEIGHT: f64 = 1e-100;

#[derive(Clone, Copy, Debug)]
pub(super) struct Direction {
    /// c²
    pub data: f64,
    /// s²
    pub prior: f64,
    /// δ: how far apart the data and the prior are, in standard deviations at σ₀.
    pub conflict: f64,
}

impl Direction {
    /// One about which only the data speak.
    pub const FLAT: Self = Self { data: 1.0, prior: 0.0, conflict: 0.0 };

    /// One about which only the prior does.
    pub const UNSEEN: Self = Self { data: 0.0, prior: 1.0, conflict: 0.0 };

    /// From s², and the gradient c·s·δ.
    pub fn of_share(share: f64, gradient: f64) -> Self {
        let prior = share.clamp(LEAST_WEIGHT, 1.0 - f64::EPSILON);
        Self { data: 1.0 - prior, prior, conflict: gradient / ((1.0 - prior) * prior).sqrt() }
    }

    pub fn new(cosine: f64, sine: f64, conflict: f64) -> Self {
        Self { data: cosine * cosine, prior: sine * sine, conflict }
    }

    pub fn is_flat(&self) -> bool {
        self.prior == 0.0
    }

    pub fn is_unseen(&self) -> bool {
        self.data == 0.0
    }

    /// Var(θ | t)
    pub fn variance(&self, t: f64) -> f64 {
        (self.data / t + self.prior).recip()
    }

    /// E(θ | t), which is 0 at the reference.
    pub fn mean(&self, t: f64) -> f64 {
        self.data.sqrt() * self.prior.sqrt() * self.conflict * (1.0 - t)
            / (self.data + t * self.prior)
    }
}
