//! The meat for errors that are clustered in one way or two.
//!
//! With s a cluster's sum of scores, it is Σssᵀ (Liang and Zeger 1986). CR1 multiplies that by one
//! factor, as Stata does. CR2 adjusts each cluster for its leverage (Bell and McCaffrey 2002).

use foldhash::HashMap;
use ndarray::Array2;

use super::clusters::{ClusterNumbers, ScoreSums};
use super::corrector::{Corrector, POSITIVE_SHARE, TwoWay, TwoWayRule};
use super::meat::{Meat, NO_VARIANCE, orthonormal, outside, root_outside};
use super::scores::{RowCounts, Scores};
use super::whitened::WhitenedBlock;
use crate::error::{Error, Result};
use crate::numerics::linalg;
use crate::numerics::linalg::gram;

/// Such as "clustered by firm (40 clusters) and year (8 clusters)", if each has two clusters.
fn describe(names: &[String], counts: impl Iterator<Item = usize>) -> Result<String> {
    let mut ways = Vec::new();
    for (name, count) in names.iter().zip(counts) {
        if count < 2 {
            let reason = "it has only one value, and clustering needs at least two";
            return Err(Error::data(format!("column {name:?}"), reason));
        }
        ways.push(format!("{name} ({count} clusters)"));
    }
    Ok(format!("clustered by {}", ways.join(" and ")))
}

/// One way of clustering.
struct Way {
    numbers: ClusterNumbers,
    sums: ScoreSums,
}

/// The unadjusted sums of the scores in each way's clusters, and in their intersections.
struct Ways {
    each: Vec<Way>,
    intersections: ScoreSums,
}

impl Ways {
    fn read(scores: &dyn Scores, count: usize, columns: usize) -> Result<Self> {
        let mut each: Vec<_> = (0..count)
            .map(|_| Way { numbers: ClusterNumbers::default(), sums: ScoreSums::new(columns) })
            .collect();
        let mut intersections = ScoreSums::new(columns);
        let mut pairs: HashMap<(u32, u32), u32> = HashMap::default();
        scores.each(&mut |block| {
            let mut codes = Vec::new();
            for (Way { numbers, sums }, key) in each.iter_mut().zip(block.keys) {
                let own = numbers.codes(key);
                sums.add(&block, &own);
                codes.push(own);
            }
            if let [first, second] = &codes[..] {
                let code = |(&first, &second): (&u32, &u32)| {
                    let next = pairs.len() as u32;
                    *pairs.entry((first, second)).or_insert(next)
                };
                intersections.add(&block, &first.iter().zip(second).map(code).collect::<Vec<_>>());
            }
            Ok(())
        })?;
        Ok(Self { each, intersections })
    }
}

/// The scores' cross-products, times G/(G − 1)·(n − 1)/(n − p).
fn with_statas_factor(sums: &ScoreSums, rows: RowCounts) -> Array2<f64> {
    let count = sums.count() as f64;
    gram(&sums.scores) * (count / (count - 1.0) * (rows.all - 1.0) / rows.residual_in_clusters)
}

fn two_way(
    ways: [&Array2<f64>; 2],
    intersections: &Array2<f64>,
    unmeasured: &Array2<f64>,
    rule: TwoWayRule,
) -> Result<Corrector> {
    Ok(Corrector::TwoWay(Box::new(TwoWay {
        ways: [root_outside(ways[0], unmeasured)?, root_outside(ways[1], unmeasured)?],
        intersections: root_outside(intersections, unmeasured)?,
        rule,
    })))
}

pub(super) fn cr2(
    scores: &dyn Scores,
    names: &[String],
    coefficients: &Array2<f64>,
) -> Result<Meat> {
    let columns = coefficients.ncols();
    let first = scores.adjust_clusters(0, coefficients)?.finish();
    if names.len() == 1 {
        let method = format!("{}, CR2", describe(names, [first.clusters].into_iter())?);
        let unmeasured = orthonormal(&first.unmeasured, columns)?;
        return Meat::new(&first.meat, unmeasured, Corrector::Units(first.units.into()), method);
    }
    let second = scores.adjust_clusters(1, coefficients)?.finish();
    let method =
        format!("{}, CR2", describe(names, [first.clusters, second.clusters].into_iter())?);
    let unmeasured = orthonormal(&[first.unmeasured, second.unmeasured].concat(), columns)?;
    // The intersections are many and small, so one factor corrects them all. No effect is nested
    // in them.
    let counts = RowCounts { residual_in_clusters: scores.counts().residual, ..scores.counts() };
    let intersections = with_statas_factor(&Ways::read(scores, 2, columns)?.intersections, counts);
    let rule = TwoWayRule::Largest(Box::new([first.units, second.units]));
    let corrector = two_way([&first.meat, &second.meat], &intersections, &unmeasured, rule)?;
    Meat::new(&(first.meat + second.meat), unmeasured, corrector, method)
}

pub(super) fn cr1(scores: &dyn Scores, names: &[String], columns: usize) -> Result<Meat> {
    let Ways { mut each, intersections } = Ways::read(scores, names.len(), columns)?;
    let method = format!("{}, CR1", describe(names, each.iter().map(|way| way.sums.count()))?);
    let fewest = each.iter().map(|way| way.sums.count()).min().unwrap_or(2);
    let degrees_of_freedom = fewest as f64 - 1.0;
    let mut unmeasured = Vec::new();
    for (k, Way { numbers, sums }) in each.iter_mut().enumerate() {
        let mut numbering = |block: &WhitenedBlock<'_>| Ok(numbers.codes(&block.keys[k]));
        unmeasured.extend(scores.unmeasured_directions(sums, &mut numbering)?);
    }
    let unmeasured = orthonormal(&unmeasured, columns)?;
    let matrices: Vec<_> =
        each.iter().map(|way| with_statas_factor(&way.sums, scores.counts())).collect();
    let [first, second] = &matrices[..] else {
        return Meat::new(&matrices[0], unmeasured, Corrector::Fixed(degrees_of_freedom), method);
    };

    let sum = first + second;
    let intersections = with_statas_factor(&intersections, scores.counts());
    let usual = &sum - &intersections;
    let floor = POSITIVE_SHARE * sum.diag().sum() + NO_VARIANCE;
    let (values, _) = linalg::symmetric_eigen(&outside(&usual, &unmeasured))?;
    if values.iter().filter(|&&value| value > floor).count() == columns - unmeasured.ncols() {
        return Meat::new(&usual, unmeasured, Corrector::Fixed(degrees_of_freedom), method);
    }
    let corrector = two_way(
        [first, second],
        &intersections,
        &unmeasured,
        TwoWayRule::Usual(degrees_of_freedom),
    )?;
    let method = method + ", with the sum of the one-way variances for any that is negative";
    Meat::new(&sum, unmeasured, corrector, method)
}
