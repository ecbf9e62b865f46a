//! The sizes of the outcome and of the smooths' columns, which the default priors go by.
//!
//! The outcome's is its sd with each row counted once, whatever its precision: one very precise study
//! says nothing about how far studies differ. Under known noise it is at least the rows' median noise
//! sd, since outcomes that agree by chance cannot show that groups differ by less.

use ndarray::Array1;

use crate::error::{Error, Result, check};
use crate::formula::Sample;
use crate::model::{Rows, Term};

#[derive(Clone, Debug)]
pub(crate) struct Sizes {
    /// Welford's running count, mean and sum of squares of y.
    pub rows: f64,
    pub mean: f64,
    pub squares: f64,
    /// Each row's noise as a multiple of σ and its count, if σ is known and the rows have precisions.
    pub noise_multiples: Vec<f64>,
    pub counts: Vec<f64>,
    /// The weighted sum of squares of each smooth column.
    pub smooth_squares: Array1<f64>,
}

impl Sizes {
    pub fn empty(smooths: usize) -> Self {
        Self {
            rows: 0.0,
            mean: 0.0,
            squares: 0.0,
            noise_multiples: Vec::new(),
            counts: Vec::new(),
            smooth_squares: Array1::zeros(smooths),
        }
    }

    pub fn add(&mut self, rows: &Rows, terms: &[Term], noise_is_known: bool) {
        let weights = rows.weights();
        for (i, &y) in rows.y.iter().enumerate() {
            let count = weights.count(i);
            let deviation = y - self.mean;
            self.rows += count;
            self.mean += deviation * count / self.rows;
            self.squares += count * deviation * (y - self.mean);
        }
        if noise_is_known && let Some(precisions) = &rows.precisions {
            self.noise_multiples.extend(precisions.sqrt().recip());
            self.counts.extend(rows.counts.iter().flatten());
        }
        let smooths = rows.terms.iter().zip(terms).filter(|(_, term)| term.is_shared());
        let columns = smooths.flat_map(|(columns, _)| columns.z.columns());
        for (sum, column) in self.smooth_squares.iter_mut().zip(columns) {
            *sum += match weights.of_one_kind() {
                None => column.dot(&column),
                Some(_) => column.indexed_iter().map(|(i, z)| weights.total(i) * z * z).sum(),
            };
        }
    }

    pub fn outcome_scale(&self, known_sd: Option<f64>) -> Result<f64> {
        let sd = (self.squares / (self.rows - 1.0).max(1.0)).sqrt();
        check::representable("the variance of y", [&sd])?;
        match sd.max(self.median_multiple() * known_sd.unwrap_or(0.0)) {
            0.0 => Err(Error::Constant { label: "y".to_owned() }),
            scale => Ok(scale),
        }
    }

    fn median_multiple(&self) -> f64 {
        if self.noise_multiples.is_empty() {
            return 1.0;
        }
        let mut sample = Sample::default();
        sample.add(&self.noise_multiples, Some(&self.counts));
        sample.quantiles([0.5].into_iter())[0]
    }
}
