//! Which candidates are most like each other.

use std::ops::Range;

use ndarray::Array2;

use crate::numerics::linalg;

/// A neighbourhood holds a usual block of correlated candidates, and is still cheap to try in full.
const NEIGHBOURS: usize = 16;

/// Each candidate flips together with this many of its nearest.
const PARTNERS: usize = 2;

/// Pairs this correlated are visited in every step, since neither can lead the other in. Past the
/// end they are copies, which are never in together.
const TWINS: Range<f64> = 0.99..1.0 - 1e-12;

pub(super) struct Neighbourhood {
    /// A candidate, and then those with the columns most correlated with its own.
    pub members: Vec<usize>,
    pub partners: Vec<Partner>,
}

pub(super) struct Partner {
    pub candidate: usize,
    pub is_twin: bool,
}

/// The largest correlation between a column of this candidate and one of another.
#[derive(Clone, Copy)]
struct Likeness {
    candidate: usize,
    value: f64,
}

/// So many of the likest, in order.
fn likest(others: impl Iterator<Item = Likeness>, count: usize) -> Vec<Likeness> {
    let mut best: Vec<Likeness> = Vec::new();
    for other in others {
        if best.len() < count || other.value > best[count - 1].value {
            best.insert(best.partition_point(|own| own.value >= other.value), other);
            best.truncate(count);
        }
    }
    best
}

impl Neighbourhood {
    /// `spans` has each candidate's columns among the `products`.
    pub fn of(candidate: usize, spans: &[Range<usize>], products: &Array2<f64>) -> Self {
        let likeness = |other: usize| {
            let rows = spans[candidate].clone().map(|i| linalg::row(products, i));
            let entries = rows.flat_map(|row| &row[spans[other].clone()]);
            Likeness {
                candidate: other,
                value: entries.fold(0.0, |most, entry| entry.abs().max(most)),
            }
        };
        let others: Vec<Likeness> =
            (0..spans.len()).filter(|&other| other != candidate).map(likeness).collect();
        let nearest = likest(others.iter().copied(), NEIGHBOURS - 1);
        let distinct = others.into_iter().filter(|other| other.value < TWINS.end);
        let partner = |own: Likeness| Partner {
            candidate: own.candidate,
            is_twin: TWINS.contains(&own.value),
        };
        Self {
            members: [candidate]
                .into_iter()
                .chain(nearest.iter().map(|own| own.candidate))
                .collect(),
            partners: likest(distinct, PARTNERS).into_iter().map(partner).collect(),
        }
    }
}
