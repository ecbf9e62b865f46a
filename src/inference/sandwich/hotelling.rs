//! The degrees of freedom of several contrasts together, under HC2 or CR2: Zhang's approximation of
//! Hotelling's T², or HTZ (Tipton and Pustejovsky 2015).
//!
//! The estimated covariance of q orthonormal contrasts is taken as a Wishart on η degrees of freedom,
//! whose entries' variances sum to q(q + 1)/η. In the terms of [`Units`], each pair of units has a q × q
//! matrix B: a unit's shares D = Σaaᵀ with itself, and −V_gᵀV_h with another. Under equal, independent
//! errors the variances sum to Σ (tr B)² + tr(B²) over the pairs.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::satterthwaite::Unit;
use super::units::Units;

/// Pairs of different units get about this many multiplications, and are of so many units at most. Past
/// that they are of a sample. They matter little where the units are many.
const MULTIPLICATIONS: f64 = 4e9;
const SAMPLED_UNITS: std::ops::Range<usize> = 64..2048;

/// A unit that stands for so many.
struct Sampled {
    unit: Unit,
    weight: f64,
}

fn pair_variance(b: ArrayView2<'_, f64>) -> f64 {
    let mut trace = 0.0;
    let mut trace_of_square = 0.0;
    for s in 0..b.nrows() {
        trace += b[[s, s]];
        for t in 0..b.nrows() {
            trace_of_square += b[[s, t]] * b[[t, s]];
        }
    }
    trace * trace + trace_of_square
}

impl Units {
    /// η, for orthonormal contrasts that are one a row. `coefficients` has each one's unit contrast.
    pub(super) fn joint_degrees_of_freedom(
        &self,
        contrasts: &Array2<f64>,
        coefficients: &Array2<f64>,
    ) -> f64 {
        if contrasts.nrows() == 1 {
            return self.degrees_of_freedom(contrasts.row(0), 1, coefficients);
        }
        let coordinates = self.loadings.dot(&contrasts.t());
        let mut variances = 0.0;
        let mut sizes = Vec::new();
        let mut kept_shares = ndarray::Array1::<f64>::zeros(contrasts.nrows());
        for Unit { loadings, count } in self.each() {
            let own = coordinates.slice(s![loadings, ..]);
            let shares = own.pow2().sum_axis(Axis(0));
            variances += count * (shares.sum().powi(2) + own.dot(&own.t()).pow2().sum());
            sizes.push(count * shares.sum());
            kept_shares.scaled_add(count, &shares);
        }
        variances += self.between_units(&coordinates, &sizes);

        let count = contrasts.nrows() as f64;
        for (contrast, kept) in contrasts.rows().into_iter().zip(kept_shares) {
            variances += (count + 1.0) * self.pooled(contrast, kept, coefficients).squared_norm;
        }
        count * (count + 1.0) / variances
    }

    /// The sum over the pairs of different units.
    fn between_units(&self, coordinates: &Array2<f64>, sizes: &[f64]) -> f64 {
        let count = coordinates.ncols();
        let images = self.images.as_ref().map_or(&self.loadings, |images| &images.dense);
        let affordable = (2.0 * MULTIPLICATIONS / (images.ncols() * count * count) as f64).sqrt();
        let sample =
            self.sample(sizes, (affordable as usize).clamp(SAMPLED_UNITS.start, SAMPLED_UNITS.end));

        // Each unit's Vᵀ, one under another.
        let mut stacked = Array2::zeros((sample.len() * count, images.ncols()));
        for (Sampled { unit, .. }, mut own) in
            sample.iter().zip(stacked.axis_chunks_iter_mut(Axis(0), count))
        {
            for k in unit.loadings.clone() {
                for (mut row, coordinate) in own.rows_mut().into_iter().zip(coordinates.row(k)) {
                    row.scaled_add(coordinate * self.inflation(k), &images.row(k));
                }
            }
        }
        let mut total = 0.0;
        for (g, first) in sample.iter().enumerate() {
            let own = stacked.slice(s![g * count..(g + 1) * count, ..]);
            let mut products = stacked.slice(s![..(g + 1) * count, ..]).dot(&own.t());
            for (h, mut b) in products.axis_chunks_iter_mut(Axis(0), count).enumerate() {
                let second = &sample[h];
                if let Some(shared) = self.product_at_level(&first.unit, &second.unit) {
                    let column = coordinates.row(second.unit.loadings.start).insert_axis(Axis(1));
                    b.scaled_add(shared, &(&column * &coordinates.row(first.unit.loadings.start)));
                }
                let pairs = if g == h { first.unit.count - 1.0 } else { 2.0 * second.weight };
                total += first.weight * pairs * pair_variance(b.view());
            }
        }
        total
    }

    /// For two rows in one level of an absorbed factor, the product of their images' entries there.
    fn product_at_level(&self, first: &Unit, second: &Unit) -> Option<f64> {
        let levels = self.images.as_ref()?.levels.as_ref()?;
        let g = first.loadings.start;
        let h = second.loadings.start;
        (levels.codes[g] == levels.codes[h]).then(|| levels.entries[g] * levels.entries[h])
    }

    /// All the units if they are no more than `most`, or else some at even steps through their sizes.
    fn sample(&self, sizes: &[f64], most: usize) -> Vec<Sampled> {
        let step = if sizes.len() > most { sizes.iter().sum::<f64>() / most as f64 } else { 0.0 };
        let mut sample = Vec::new();
        let mut owed = 0.5;
        for (unit, &size) in self.each().zip(sizes).filter(|&(_, &size)| size > 0.0) {
            let chance = (size / step).min(1.0);
            owed += chance;
            if owed >= 1.0 {
                owed -= 1.0;
                sample.push(Sampled { weight: unit.count / chance, unit });
            }
        }
        sample
    }
}
