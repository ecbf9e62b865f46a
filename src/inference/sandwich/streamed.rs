//! Scores from rows that are read again for each question, in memory free of their number.

use ndarray::{Array1, Array2, Axis};

use super::adjusted::{Adjusted, inverse_root_series, keeps_every_unit};
use super::clusters::{ClusterNumbers, ClusterProducts, Hat, ScoreSums};
use super::scores::{Numbering, RowCounts, Scores};
use super::whitened::{EXACT_FIT, WhitenedBlock};
use crate::error::Result;
use crate::inference::gaussian::{WhitenedRows, Whitening};
use crate::model::Passes;
use crate::numerics::linalg;
use crate::statistics::Statistics;

pub(super) struct Streamed<'a> {
    pub passes: Passes<'a>,
    pub whitening: &'a Whitening,
    pub statistics: &'a Statistics,
}

impl Scores for Streamed<'_> {
    fn counts(&self) -> RowCounts {
        let residual = self.statistics.residual_rows(self.statistics.columns());
        RowCounts { all: self.statistics.rows(), residual, residual_in_clusters: residual }
    }

    fn each(&self, visit: &mut dyn FnMut(WhitenedBlock<'_>) -> Result<()>) -> Result<()> {
        (self.passes)(&mut |rows| {
            let WhitenedRows { mut u, mut e } = self.whitening.rows(&rows.x, &rows.y);
            if rows.weights().of_one_kind().is_some() {
                let roots = rows.weights().totals(rows.len()).sqrt();
                e *= &roots;
                u *= &roots.insert_axis(Axis(1));
            }
            let counts = rows.counts.clone().unwrap_or_else(|| Array1::ones(rows.len()));
            visit(WhitenedBlock { u, e, counts, keys: &rows.keys, positions: &rows.positions })
        })
    }

    fn adjust_rows(&self, coefficients: &Array2<f64>) -> Result<Adjusted> {
        let rows = self.statistics.rows();
        let mut adjusted = Adjusted::new(coefficients, keeps_every_unit(rows, rows));
        self.each(&mut |block| {
            let leverages = block.u.map_axis(Axis(1), |u| u.dot(&u)) / &block.counts;
            for i in adjusted.add_rows(&block, &leverages) {
                let loading = &block.u.row(i) / block.counts[i].sqrt();
                adjusted.keep(loading.insert_axis(Axis(0)).view(), block.counts[i]);
            }
            Ok(())
        })?;
        Ok(adjusted)
    }

    fn adjust_clusters(&self, key: usize, coefficients: &Array2<f64>) -> Result<Adjusted> {
        let mut clusters = ClusterProducts::default();
        let mut numbers = ClusterNumbers::default();
        self.each(&mut |block| {
            let codes = numbers.codes(&block.keys[key]);
            clusters.add(&block, codes.into_iter().map(|code| Some(code as usize)));
            Ok(())
        })?;
        let keeps_all = keeps_every_unit(self.statistics.rows(), clusters.count() as f64);
        let mut adjusted = Adjusted::new(coefficients, keeps_all);
        for (hat, score) in clusters.finish(self.statistics.columns()) {
            add_cluster(&mut adjusted, &hat, score)?;
        }
        Ok(adjusted)
    }

    /// Only a cluster whose leverages sum to 1 can have any, so this reads the rows again only if
    /// there is such a one.
    fn unmeasured_directions(
        &self,
        sums: &ScoreSums,
        numbering: Numbering<'_>,
    ) -> Result<Vec<f64>> {
        let heavy = sums.with_leverage_from(EXACT_FIT);
        let mut clusters = ClusterProducts::default();
        if !heavy.is_empty() {
            self.each(&mut |block| {
                let codes = numbering(&block)?;
                clusters.add(&block, codes.iter().map(|code| heavy.binary_search(code).ok()));
                Ok(())
            })?;
        }
        let mut unmeasured = Vec::new();
        for (hat, _) in clusters.finish(self.statistics.columns()) {
            let (values, vectors) = hat.spectrum()?;
            let exact = (0..values.len()).filter(|&k| values[k] >= EXACT_FIT);
            unmeasured.extend(exact.flat_map(|k| vectors.column(k)));
        }
        Ok(unmeasured)
    }
}

/// CR2 multiplies a cluster's score by (I − G)^−½, with 0 along any direction in which G is 1.
fn add_cluster(adjusted: &mut Adjusted, hat: &Hat, score: Array1<f64>) -> Result<()> {
    if !adjusted.keeps(hat.largest_leverage()) {
        let start = score.view().insert_axis(Axis(1)).to_owned();
        if let Some(inflated) = inverse_root_series(|x| Ok(hat.times(x)), start)? {
            adjusted.add_score(inflated.column(0));
            adjusted.pool(&hat.shares(adjusted.coefficients()));
            return Ok(());
        }
    }
    let (values, vectors) = hat.spectrum()?;
    let mut inflated = Array1::zeros(score.len());
    let mut loadings = Array2::zeros((0, score.len()));
    for (&leverage, direction) in values.iter().zip(vectors.columns()) {
        if leverage >= EXACT_FIT {
            adjusted.add_unmeasured(direction);
        } else if leverage > f64::EPSILON * linalg::norm(&values) {
            inflated.scaled_add(direction.dot(&score) / (1.0 - leverage).sqrt(), &direction);
            loadings.push_row((&direction * leverage.sqrt()).view()).expect("the widths agree");
        }
    }
    adjusted.add_score(inflated.view());
    adjusted.keep(loadings.view(), 1.0);
    Ok(())
}
