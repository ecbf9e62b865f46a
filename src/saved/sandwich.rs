//! The record of a sandwich. It is in the whitened terms in which it was made, so that no unit or
//! offset costs it a digit.

use ndarray::{Array2, Array3, Axis};
use serde::{Deserialize, Serialize};

use super::core::PosteriorRecord;
use super::number::{Number, Numbers};
use super::require;
use crate::error::{Result, check};
use crate::inference::sandwich::{
    Corrector, Cosines, ImageLevels, Images, LeastSquares, Meat, Sandwich, TwoWay, TwoWayRule,
    Units,
};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SandwichRecord {
    plain: PosteriorRecord,
    /// The meat is the sum of these rows' outer products.
    root: Numbers,
    /// One a row: the directions that rest on one unit.
    unmeasured: Numbers,
    correction: CorrectionRecord,
    method: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum CorrectionRecord {
    Fixed(Number),
    Smallest(Numbers),
    Units(UnitsRecord),
    Cosines { moments: Numbers, absorbed: Option<Numbers> },
    TwoWay { ways: [Numbers; 2], intersections: Numbers, rule: RuleRecord },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum RuleRecord {
    Largest(Box<[UnitsRecord; 2]>),
    Usual(Number),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct UnitsRecord {
    loadings: Numbers,
    ends: Vec<usize>,
    counts: Numbers,
    images: Option<Numbers>,
    levels: Option<(Vec<u32>, Numbers)>,
    concentrations: Option<Numbers>,
}

/// A matrix that was saved by its columns.
fn by_columns(numbers: &Numbers, name: &'static str, rows: usize) -> Result<Array2<f64>> {
    Ok(crate::numerics::linalg::row_major(&numbers.matrix(name, rows)?.t()))
}

/// So many matrices of one shape, with this many columns.
fn stack(
    numbers: &Numbers,
    name: &'static str,
    count: usize,
    columns: usize,
) -> Result<Array3<f64>> {
    let rows = numbers.len() / (count * columns).max(1);
    let entries = numbers.vector(name, count * rows * columns, check::FINITE)?;
    Ok(Array3::from_shape_vec((count, rows, columns), entries).expect("the length was checked"))
}

impl SandwichRecord {
    pub fn of(sandwich: &Sandwich) -> Self {
        let Meat { root, unmeasured, corrector, method } = sandwich.meat();
        Self {
            plain: PosteriorRecord::of(sandwich.plain()),
            root: Numbers::of(root.t()),
            unmeasured: Numbers::of(unmeasured.t()),
            correction: CorrectionRecord::of(corrector),
            method: method.clone(),
        }
    }

    pub fn restore(self) -> Result<Sandwich> {
        let plain = self.plain.restore::<f64>()?;
        let columns = plain.statistics().columns();
        LeastSquares::new(plain)?.with_meat(Meat {
            root: by_columns(&self.root, "root entries", columns)?,
            unmeasured: by_columns(&self.unmeasured, "unmeasured entries", columns)?,
            corrector: self.correction.restore(columns)?,
            method: self.method,
        })
    }
}

impl CorrectionRecord {
    fn of(corrector: &Corrector) -> Self {
        match corrector {
            Corrector::Fixed(fixed) => Self::Fixed(Number(*fixed)),
            Corrector::Smallest(each) => Self::Smallest(Numbers::of(each)),
            Corrector::Units(units) => Self::Units(UnitsRecord::of(units)),
            Corrector::Cosines(cosines) => Self::Cosines {
                moments: Numbers::of(&cosines.moments),
                absorbed: cosines.absorbed.as_ref().map(Numbers::of),
            },
            Corrector::TwoWay(two_way) => Self::TwoWay {
                ways: two_way.ways.each_ref().map(|root| Numbers::of(root.t())),
                intersections: Numbers::of(two_way.intersections.t()),
                rule: match &two_way.rule {
                    TwoWayRule::Largest(units) => {
                        RuleRecord::Largest(units.each_ref().map(UnitsRecord::of).into())
                    }
                    TwoWayRule::Usual(fixed) => RuleRecord::Usual(Number(*fixed)),
                },
            },
        }
    }

    fn restore(self, columns: usize) -> Result<Corrector> {
        let positive =
            |fixed: Number| check::POSITIVE_OR_INFINITE.scalar("degrees of freedom", fixed.0);
        Ok(match self {
            Self::Fixed(fixed) => Corrector::Fixed(positive(fixed)?),
            Self::Smallest(each) => {
                Corrector::Smallest(each.vector("degrees of freedom", columns, check::POSITIVE)?)
            }
            Self::Units(units) => Corrector::Units(units.restore(columns)?.into()),
            Self::Cosines { moments, absorbed } => {
                let count = moments.len() / (columns * columns) / 2;
                let moments = stack(&moments, "moments", 2 * count + 1, columns)?;
                require(
                    count > 0 && moments.len_of(Axis(1)) == columns,
                    "the moments are of no cosines",
                )?;
                let absorbed = absorbed.map(|images| stack(&images, "images", count, columns));
                Corrector::Cosines(Box::new(Cosines { moments, absorbed: absorbed.transpose()? }))
            }
            Self::TwoWay { ways, intersections, rule } => {
                let root = |numbers: &Numbers| by_columns(numbers, "root entries", columns);
                let rule = match rule {
                    RuleRecord::Largest(units) => {
                        let [first, second] = *units;
                        TwoWayRule::Largest(
                            [first.restore(columns)?, second.restore(columns)?].into(),
                        )
                    }
                    RuleRecord::Usual(fixed) => TwoWayRule::Usual(positive(fixed)?),
                };
                let ways = [root(&ways[0])?, root(&ways[1])?];
                Corrector::TwoWay(Box::new(TwoWay {
                    ways,
                    intersections: root(&intersections)?,
                    rule,
                }))
            }
        })
    }
}

impl UnitsRecord {
    fn of(units: &Units) -> Self {
        let levels = units.images.as_ref().and_then(|images| images.levels.as_ref());
        Self {
            loadings: Numbers::of(&units.loadings),
            ends: units.ends.clone(),
            counts: Numbers::of(&units.counts),
            images: units.images.as_ref().map(|images| Numbers::of(&images.dense)),
            levels: levels.map(|levels| (levels.codes.clone(), Numbers::of(&levels.entries))),
            concentrations: units.concentrations.as_ref().map(Numbers::of),
        }
    }

    fn restore(self, columns: usize) -> Result<Units> {
        let loadings = self.loadings.matrix("loadings", columns)?;
        let count = loadings.nrows();
        let is_parted = self.ends.is_sorted() && self.ends.last().copied().unwrap_or(0) == count;
        require(is_parted, "the units do not part the loadings")?;
        let counts = self.counts.vector("counts", self.ends.len(), check::POSITIVE)?;
        let levels = |(codes, entries): (Vec<u32>, Numbers)| {
            require(
                codes.len() == count && count == counts.len(),
                "the units with levels are not rows",
            )?;
            Ok(ImageLevels { codes, entries: entries.vector("entries", count, check::FINITE)? })
        };
        let images = |numbers: Numbers| {
            let dense = numbers.matrix("images", (numbers.len() / count.max(1)).max(1))?;
            check::size("images, one for each loading", count, dense.nrows())?;
            Ok(Images { dense, levels: self.levels.map(levels).transpose()? })
        };
        let images = self.images.map(images).transpose()?;
        let concentrations =
            self.concentrations.map(|each| each.vector("concentrations", columns, check::SHARE));
        Ok(Units::new(loadings, self.ends, counts, images, concentrations.transpose()?))
    }
}
