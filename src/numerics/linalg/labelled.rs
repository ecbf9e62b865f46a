//! Passes over rows that each have a small label, as a tree's leaves give them.
//!
//! A tree has few leaves, so a pass over all the rows for each, with no branch, is quicker than following
//! each row to its own. The numbers are `f32`, which doubles the lanes, and the order of the sums is the
//! same on every processor.

use pulp::Arch;

/// Every slice here is a multiple of this long.
pub(crate) const LABEL_LANES: usize = 32;

/// Σw and Σw·value over some rows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WeightedSums {
    pub weight: f64,
    pub value: f64,
}

pub(crate) fn sums_where(
    labels: &[u8],
    label: u8,
    weights: &[f32],
    values: &[f32],
) -> WeightedSums {
    let (labels, _) = labels.as_chunks::<LABEL_LANES>();
    let (weights, _) = weights.as_chunks::<LABEL_LANES>();
    let (values, _) = values.as_chunks::<LABEL_LANES>();
    Arch::new().dispatch(
        #[inline(always)]
        || {
            let mut of_weights = [0.0f32; LABEL_LANES];
            let mut of_values = [0.0f32; LABEL_LANES];
            for ((labels, weights), values) in labels.iter().zip(weights).zip(values) {
                for lane in 0..LABEL_LANES {
                    let weight = masked(weights[lane], labels[lane] == label);
                    of_weights[lane] += weight;
                    of_values[lane] += weight * values[lane];
                }
            }
            WeightedSums { weight: total(of_weights), value: total(of_values) }
        },
    )
}

pub(crate) fn add_where(labels: &[u8], label: u8, amount: f32, values: &mut [f32]) {
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for (value, &own) in values.iter_mut().zip(labels) {
                *value += masked(amount, own == label);
            }
        },
    );
}

/// Each row with one of the labels `from` gets the first of `to` if its bin passes, and else the second.
#[inline]
pub(crate) fn relabel(
    labels: &mut [u8],
    from: [u8; 2],
    to: [u8; 2],
    bins: &[u8],
    passes: impl Fn(u8) -> bool,
) {
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for (label, &bin) in labels.iter_mut().zip(bins) {
                let new = if passes(bin) { to[0] } else { to[1] };
                *label = if (*label == from[0]) | (*label == from[1]) { new } else { *label };
            }
        },
    );
}

#[inline(always)]
fn masked(value: f32, is_kept: bool) -> f32 {
    f32::from_bits(value.to_bits() & u32::from(is_kept).wrapping_neg())
}

/// By halves, each of which is one vector's sum.
#[inline(always)]
fn total(mut lanes: [f32; LABEL_LANES]) -> f64 {
    let mut half = LABEL_LANES / 2;
    while half > 0 {
        for lane in 0..half {
            lanes[lane] += lanes[lane + half];
        }
        half /= 2;
    }
    f64::from(lanes[0])
}
