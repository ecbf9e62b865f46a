//! The size of the outcome's variation, which is the default scale of every term's sd.
//!
//! It is y's sd with each row counted once, whatever its precision: one very precise study says
//! nothing about how far studies differ. Under known noise it is at least the rows' median noise
//! sd, since outcomes that agree by chance cannot show that groups differ by less.

use crate::error::{Error, Result, check};
use crate::formula::Sample;
use crate::inference::noise::Rows;
use crate::likelihood::{Likelihood, Noise};
use crate::statistics::Weights;

pub(super) struct OutcomeSpread {
    known_sd: Option<f64>,
    /// Welford's running count, mean and sum of squares.
    rows: f64,
    mean: f64,
    squares: f64,
    /// Each row's noise as a multiple of σ, if σ is known and the rows have precisions.
    noise_multiples: Option<Sample>,
}

impl OutcomeSpread {
    pub fn new(likelihood: Likelihood<f64>) -> Self {
        let known_sd = if let Noise::Known { sd } = likelihood.noise { Some(sd) } else { None };
        Self { known_sd, rows: 0.0, mean: 0.0, squares: 0.0, noise_multiples: None }
    }

    pub fn add(&mut self, rows: &Rows<'_>) {
        for (i, &y) in rows.y.iter().enumerate() {
            let count = rows.weight(i).1;
            if count > 0.0 {
                let deviation = y - self.mean;
                self.rows += count;
                self.mean += deviation * count / self.rows;
                self.squares += count * deviation * (y - self.mean);
            }
        }
        if let (Some(_), Some(Weights::Precision(precisions))) = (self.known_sd, rows.weights) {
            let used = precisions.iter().filter(|&&precision| precision > 0.0);
            let multiples: Vec<f64> = used.map(|precision| precision.sqrt().recip()).collect();
            self.noise_multiples.get_or_insert_default().add(&multiples, None);
        }
    }

    pub fn scale(self) -> Result<f64> {
        let sd = (self.squares / (self.rows - 1.0).max(1.0)).sqrt();
        check::representable("the variance of y", [&sd])?;
        let multiples = self.noise_multiples.filter(|_| self.rows > 0.0);
        let median = multiples.map_or(1.0, |sample| sample.quantiles([0.5].into_iter())[0]);
        match sd.max(median * self.known_sd.unwrap_or(0.0)) {
            0.0 => Err(Error::Constant { label: "y".to_owned() }),
            scale => Ok(scale),
        }
    }
}
