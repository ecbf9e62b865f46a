//! How each kind of errors finds a contrast's [`Correction`].

use ndarray::Array2;

use super::correction::{Contrast, Correction};
use super::cosines::Cosines;
use super::units::Units;
use crate::numerics::linalg;

#[derive(Clone, Debug)]
pub(crate) enum Corrector {
    /// The same degrees of freedom for every contrast.
    Fixed(f64),
    /// Each coefficient's, of which a contrast takes the smallest. It is all that format 2 kept.
    #[cfg_attr(not(feature = "serde"), expect(dead_code))]
    Smallest(Vec<f64>),
    Units(Box<Units>),
    Cosines(Box<Cosines>),
    TwoWay(Box<TwoWay>),
}

/// Clusters in two ways, whose meat is held as the sum of the two one-way matrices. The usual
/// estimate takes from that the matrix of their intersections (Cameron, Gelbach and Miller 2011),
/// and can be far too small or negative.
#[derive(Clone, Debug)]
pub(crate) struct TwoWay {
    /// Roots of the two matrices, and of the intersections'.
    pub ways: [Array2<f64>; 2],
    pub intersections: Array2<f64>,
    pub rule: TwoWayRule,
}

#[derive(Clone, Debug)]
pub(crate) enum TwoWayRule {
    /// The largest of the usual variance and the two one-way ones (MacKinnon, Nielsen and Webb
    /// 2024), on the fewer of their degrees of freedom.
    Largest(Box<[Units; 2]>),
    /// The usual variance if it is positive and else the sum, on these degrees of freedom.
    Usual(f64),
}

/// A smaller share of the sum than this is not told from 0.
pub(super) const POSITIVE_SHARE: f64 = 1e-12;

impl Corrector {
    /// The multiple of a contrast's variance, without the work of its degrees of freedom.
    pub(super) fn inflation(&self, contrast: Contrast<'_>, coefficients: &Array2<f64>) -> f64 {
        match self {
            Self::Fixed(_) | Self::Smallest(_) | Self::Units(_) => 1.0,
            Self::Cosines(_) | Self::TwoWay(_) => self.correct(contrast, coefficients).inflation,
        }
    }

    /// `coefficients` has each one's unit contrast as a row.
    pub(super) fn correct(&self, contrast: Contrast<'_>, coefficients: &Array2<f64>) -> Correction {
        let length = linalg::norm(contrast.whitened);
        if length == 0.0 {
            return Correction::uninflated(f64::INFINITY);
        }
        let unit = &contrast.whitened / length;
        let of_units =
            |units: &Units| units.degrees_of_freedom(unit.view(), contrast.among, coefficients);
        match self {
            Self::Fixed(degrees_of_freedom) => Correction::uninflated(*degrees_of_freedom),
            Self::Smallest(each) => {
                let mut smallest = f64::INFINITY;
                for (&own, &weight) in each.iter().zip(contrast.weights) {
                    if weight != 0.0 {
                        smallest = smallest.min(own);
                    }
                }
                Correction::uninflated(smallest)
            }
            Self::Units(units) => Correction::uninflated(of_units(units)),
            Self::Cosines(cosines) => cosines.correct(unit.view()),
            Self::TwoWay(two_way) => {
                let variance = |root: &Array2<f64>| unit.dot(root).pow2().sum();
                let [first, second] = two_way.ways.each_ref().map(variance);
                let sum = first + second;
                let usual = sum - variance(&two_way.intersections);
                let (chosen, degrees_of_freedom) = match &two_way.rule {
                    TwoWayRule::Largest(units) => {
                        (usual.max(first).max(second), of_units(&units[0]).min(of_units(&units[1])))
                    }
                    TwoWayRule::Usual(fixed) if usual > POSITIVE_SHARE * sum => (usual, *fixed),
                    TwoWayRule::Usual(fixed) => (sum, *fixed),
                };
                Correction {
                    inflation: if sum > 0.0 { chosen / sum } else { 1.0 },
                    degrees_of_freedom,
                }
            }
        }
    }
}
