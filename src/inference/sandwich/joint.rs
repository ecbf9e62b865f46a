//! Several contrasts together under sandwich errors.

use ndarray::{Array1, Array2, Axis, s};

use super::Sandwich;
use super::correction::Contrast;
use super::corrector::{Corrector, TwoWayRule};
use super::units::Units;
use crate::error::{Error, Result};
use crate::inference::joint::{Gaussian, JointLaw, JointTest, Whitener};
use crate::numerics::linalg;

/// Among contrasts of unit length, a singular value below this is rounding.
const DEPENDENT: f64 = 1e-13;

impl Sandwich {
    /// That of the contrasts in the rows of `x`, about these means and with some independent errors.
    pub(crate) fn joint_law(
        &self,
        x: Array2<f64>,
        mean: Array1<f64>,
        independent: Array2<f64>,
    ) -> Result<JointLaw> {
        let contrasts = self.0.contrasts(x);
        let (root, degrees_of_freedom) = self.0.law.root(&Vec::from_iter(contrasts.iter()))?;
        let given_scale = Gaussian::new(mean, &[root, independent]);
        Ok(JointLaw::Student { given_scale, degrees_of_freedom })
    }

    /// For the same, if none is a sum of the others.
    pub(crate) fn joint_test(
        &self,
        x: Array2<f64>,
        mean: Array1<f64>,
        independent: Array2<f64>,
    ) -> Result<JointTest> {
        let count = x.nrows();
        let reached = x.abs().sum_axis(Axis(0));
        let whitened = self.0.contrasts(x).whitened;
        let axes = self.principal_axes(&whitened)?;
        let on_axis = |whitened| Contrast { weights: reached.view(), whitened, among: 1 };
        let (of_axes, each) =
            self.0.law.root(&Vec::from_iter(axes.rows().into_iter().map(on_axis)))?;
        let root = of_axes.dot(&axes.dot(&whitened.t()));

        let Gaussian { mean, root } = Gaussian::new(mean, &[root, independent]);
        let whitener = Whitener::new(&root)?;
        let squared_distance = whitener.squared_distance(&mean);
        let test = match self.wishart_degrees(&axes, &each) {
            Some(eta) => {
                let left = eta - count as f64 + 1.0;
                (left > 0.0)
                    .then(|| JointTest::of_student(squared_distance * left / eta, count, left))
            }
            None => {
                let fewest = each.into_iter().fold(f64::INFINITY, f64::min);
                Some(JointTest::of_student(squared_distance, count, fewest))
            }
        };
        let too_many = || {
            let reason = format!(
                "these errors rest on too few rows, clusters or periods to test {count} quantities \
                 together; test fewer, or their mean"
            );
            Error::data("the joint test", reason)
        };
        test.filter(|_| whitener.rank() == count).ok_or_else(too_many)
    }

    /// Orthonormal rows that span some contrasts, and are the same however those are written. Each is
    /// corrected by itself.
    fn principal_axes(&self, whitened: &Array2<f64>) -> Result<Array2<f64>> {
        let lengths = whitened.map_axis(Axis(1), |row| linalg::norm(row).max(f64::MIN_POSITIVE));
        let span = linalg::svd(&(whitened / &lengths.insert_axis(Axis(1))))?;
        let rank = span.values.iter().filter(|&&value| value > DEPENDENT).count();
        let basis = span.v.slice(s![.., ..rank]).reversed_axes();
        let loadings = basis.dot(&self.0.law.meat.root);
        let (_, rotation) = linalg::symmetric_eigen(&loadings.dot(&loadings.t()))?;
        Ok(rotation.t().dot(&basis))
    }

    /// Those of the estimated covariance, given each axis's. Stata's F takes it as known but for a scale.
    fn wishart_degrees(&self, axes: &Array2<f64>, each: &[f64]) -> Option<f64> {
        let law = &self.0.law;
        let of_units = |units: &Units| units.joint_degrees_of_freedom(axes, &law.coefficients);
        match &law.meat.corrector {
            Corrector::Fixed(_) | Corrector::Smallest(_) => None,
            Corrector::Units(units) => Some(of_units(units)),
            Corrector::Cosines(_) => {
                Some(each.len() as f64 / each.iter().map(|nu| nu.recip()).sum::<f64>())
            }
            Corrector::TwoWay(two_way) => match &two_way.rule {
                TwoWayRule::Largest(units) => Some(of_units(&units[0]).min(of_units(&units[1]))),
                TwoWayRule::Usual(_) => None,
            },
        }
    }
}
