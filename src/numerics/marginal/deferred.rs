//! A distribution that is worked out only when it is asked something, and whose central quantiles may
//! come from a simpler one.

use std::sync::LazyLock;

use super::{Law, Marginal, Tail};

/// Quantiles that leave less than this in their tail come from the whole distribution.
const LEAST_CENTRAL: f64 = 0.02;

type Lazy<T> = LazyLock<T, Box<dyn FnOnce() -> T + Send>>;

#[derive(Debug)]
struct Deferred {
    scale: f64,
    whole: Lazy<Marginal<f64>>,
    central: Lazy<Option<Marginal<f64>>>,
}

impl Marginal<f64> {
    /// `location` plus the `whole` distribution, whose width is of the order of `scale`.
    pub(crate) fn deferred(
        location: f64,
        scale: f64,
        whole: impl FnOnce() -> Self + Send + 'static,
        central: impl FnOnce() -> Option<Self> + Send + 'static,
    ) -> Self {
        let whole: Lazy<_> = LazyLock::new(Box::new(whole));
        let central: Lazy<_> = LazyLock::new(Box::new(central));
        Self::new(location, scale, Deferred { scale, whole, central })
    }
}

impl Law for Deferred {
    fn mean_and_sd(&self) -> (f64, f64) {
        (self.whole.mean() / self.scale, self.whole.sd() / self.scale)
    }

    fn tail(&self, z: f64, tail: Tail) -> f64 {
        self.whole.tail(z * self.scale, tail)
    }

    fn ln_pdf(&self, z: f64) -> f64 {
        self.whole.ln_pdf(z * self.scale) + self.scale.ln()
    }

    fn quantile(&self, probability: f64, tail: Tail) -> f64 {
        let central = if probability >= LEAST_CENTRAL { self.central.as_ref() } else { None };
        central.unwrap_or_else(|| &self.whole).tail_quantile(probability, tail) / self.scale
    }
}
