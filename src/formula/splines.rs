//! B-splines, of which only degree + 1 are not 0 at any x.

use ndarray::Array2;

use crate::numerics::linalg;

/// The B-splines that are not 0 at each of some rows.
pub(super) struct LocalSplines {
    /// The number of all the B-splines.
    count: usize,
    /// For each row, the first of its own.
    firsts: Vec<usize>,
    /// For each row, the values of its own.
    values: Array2<f64>,
}

/// The knots, and what de Boor's recurrence divides by.
struct Recurrence {
    /// Each end is repeated `degree` times more.
    knots: Vec<f64>,
    /// In row d − 1, one over the distance from each knot to the d-th after it.
    reciprocals: Array2<f64>,
}

impl Recurrence {
    fn new(given: &[f64], degree: usize) -> Self {
        let last = given.len() - 1;
        let knot = |k: usize| given[k.saturating_sub(degree).min(last)];
        let knots: Vec<f64> = (0..=last + 2 * degree).map(knot).collect();
        let reciprocal = |(row, k): (usize, usize)| (knot(k + row + 1) - knot(k)).recip();
        Self { reciprocals: Array2::from_shape_fn((degree, knots.len()), reciprocal), knots }
    }

    /// Writes the splines at x, or their derivatives of this order, and returns the first's number.
    #[inline(always)]
    fn evaluate(&self, x: f64, order: usize, values: &mut [f64]) -> usize {
        let degree = values.len() - 1;
        let inner_knots = &self.knots[degree + 1..self.knots.len() - degree - 1];
        let piece = inner_knots.partition_point(|&knot| knot <= x);
        values[0] = 1.0;
        for d in 1..=degree {
            let first = piece + degree + 1 - d;
            let knots = &self.knots[first..][..2 * d];
            let reciprocals = &linalg::row(&self.reciprocals, d - 1)[first..][..d];
            let differentiates = d + order > degree;
            let mut carried = 0.0;
            for j in 0..d {
                let share = values[j] * reciprocals[j];
                let down = if differentiates { -(d as f64) } else { knots[j + d] - x };
                let up = if differentiates { d as f64 } else { x - knots[j] };
                values[j] = carried + down * share;
                carried = up * share;
            }
            values[d] = carried;
        }
        piece
    }
}

impl LocalSplines {
    /// The splines on these knots, or their derivatives of this order. Past the ends, the end pieces
    /// go on.
    pub fn new(knots: &[f64], degree: usize, x: &[f64], order: usize) -> Self {
        let recurrence = Recurrence::new(knots, degree);
        let mut values = Array2::zeros((x.len(), degree + 1));
        let entries = linalg::entries_mut(&mut values);
        // Cubics are the usual case, and with their length known the loops are unrolled.
        let firsts = if degree == 3 {
            let rows = x.iter().zip(entries.as_chunks_mut::<4>().0);
            rows.map(|(&x, own)| recurrence.evaluate(x, order, own)).collect()
        } else {
            let rows = x.iter().zip(entries.chunks_exact_mut(degree + 1));
            rows.map(|(&x, own)| recurrence.evaluate(x, order, own)).collect()
        };
        Self { count: knots.len() - 1 + degree, firsts, values }
    }

    /// Cubic splines that go on as lines past the ends, or their first derivatives.
    pub fn straightened(knots: &[f64], x: &[f64], order: usize) -> Self {
        let inside: Vec<f64> =
            x.iter().map(|x| x.clamp(knots[0], knots[knots.len() - 1])).collect();
        let mut splines = Self::new(knots, 3, &inside, order);
        if order == 0 && inside != x {
            let slopes = Self::new(knots, 3, &inside, 1).values;
            for (i, mut own) in splines.values.rows_mut().into_iter().enumerate() {
                own.scaled_add(x[i] - inside[i], &slopes.row(i));
            }
        }
        splines
    }

    /// splines × rows
    pub fn dense(&self) -> Array2<f64> {
        let mut columns = Array2::zeros((self.count, self.firsts.len()));
        for ((i, j), &value) in self.values.indexed_iter() {
            columns[[self.firsts[i] + j, i]] = value;
        }
        columns
    }

    /// For cubics: `weights` times the [dense](Self::dense) matrix.
    pub fn combined(&self, weights: &Array2<f64>) -> Array2<f64> {
        let (values, _) = linalg::entries(&self.values).as_chunks::<4>();
        let mut entries = Vec::with_capacity(weights.nrows() * values.len());
        for k in 0..weights.nrows() {
            let weights = linalg::row(weights, k);
            let sum = |(&first, own): (&usize, &[f64; 4])| {
                let weights = &weights[first..first + 4];
                (weights[0] * own[0] + weights[2] * own[2])
                    + (weights[1] * own[1] + weights[3] * own[3])
            };
            entries.extend(self.firsts.iter().zip(values).map(sum));
        }
        Array2::from_shape_vec((weights.nrows(), values.len()), entries)
            .expect("each row has a sum")
    }
}
