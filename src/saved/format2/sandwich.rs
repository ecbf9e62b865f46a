//! A sandwich in format 2.

use serde::{Deserialize, Serialize};

use crate::error::{Result, check};
use crate::inference::sandwich::{self, Corrector, LeastSquares, Meat, orthonormal};
use crate::saved::core::PosteriorRecord;
use crate::saved::number::Numbers;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::saved) struct Sandwich {
    plain: PosteriorRecord,
    /// In the caller's coefficients, as are the directions that rest on one unit.
    root: Numbers,
    lone: Numbers,
    degrees_of_freedom: Numbers,
    method: String,
}

impl Sandwich {
    pub(super) fn restore(self) -> Result<sandwich::Sandwich> {
        let plain = self.plain.restore::<f64>()?;
        let columns = plain.statistics().columns();
        let fit = LeastSquares::new(plain)?;
        let root = fit.whitening.directions(&self.root.matrix("root entries", columns)?);
        let lone = fit.whitening.directions(&self.lone.matrix("lone entries", columns)?);
        let each =
            self.degrees_of_freedom.vector("degrees of freedom", columns, check::POSITIVE)?;
        let meat = Meat {
            root: root.reversed_axes(),
            unmeasured: orthonormal(&lone.into_iter().collect::<Vec<_>>(), columns)?,
            corrector: Corrector::Smallest(each),
            method: self.method,
        };
        fit.with_meat(meat)
    }
}
