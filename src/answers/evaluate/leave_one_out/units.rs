//! Leaves out each row or cluster of any fit: by reweighting, and else by fitting the model again.

use ndarray::{Array1, Axis};

use super::exact::Observed;
use super::reweight::{LeftOut, Reweighting, Unit};
use super::shortcut::{self, HeldOut, Row};
use super::{Clusters, LeaveOneOut};
use crate::answers::evaluate::Subject;
use crate::data::Column;
use crate::error::{Result, check};
use crate::inference::answer::{Answer, Solution};
use crate::model::Rows;
use crate::numerics::linalg;
use crate::posterior::{Posterior, Uncertainty};

/// Past this many refits, a check would take a thousand times as long as its fit.
const MAX_REFITS: usize = 1000;

/// For all of a model's own rows. Without clusters, one copy of each row is left out.
pub(crate) fn leave_out(
    answer: &Answer,
    rows: &Rows,
    clusters: Option<&Column>,
) -> Result<LeaveOneOut<f64>> {
    let answer = &answer.with_likelihood();
    let clusters = clusters.map(|column| Clusters::new(column, rows.len())).transpose()?;
    if clusters.is_none() {
        check::Range::new("at least 1", |count| count >= 1.0)
            .each("weights", rows.counts.iter().flatten())?;
    }
    let mut found = vec![None; rows.len()];
    if let Solution::Exact(posterior) = answer.solution()? {
        if answer.data.absorbed.is_none() {
            return Ok(of_posterior(posterior, rows, clusters)?.with_offsets(&rows.offsets));
        } else if clusters.is_none() {
            found = beside_absorbed(answer, posterior, rows)?;
        }
    }
    if let Solution::Substituted(own) = answer.solution()?
        && answer.data.absorbed.is_none()
    {
        let rows = &own.rows_of_free(rows);
        return Ok(of_posterior(&own.free, rows, clusters)?.with_offsets(&rows.offsets));
    }
    Ok(hold_out(Subject::Model(answer), rows, clusters, found)?.with_offsets(&rows.offsets))
}

/// A posterior takes one kind of weight, so with both the rows are given in units of their own noise.
fn of_posterior(
    posterior: &Posterior<f64>,
    rows: &Rows,
    clusters: Option<Clusters>,
) -> Result<LeaveOneOut<f64>> {
    let weights = rows.weights().of_one_kind();
    let (Some(precisions), Some(_)) = (&rows.precisions, &rows.counts) else {
        return Observed { x: &rows.x, y: &rows.y, weights }.hold_out(posterior, clusters);
    };
    let roots = precisions.sqrt();
    let x = &rows.x * &roots.view().insert_axis(Axis(1));
    let y = &rows.y * &roots;
    let mut held_out = Observed { x: &x, y: &y, weights }.hold_out(posterior, clusters)?;
    for (row, root) in held_out.rows.iter_mut().zip(roots) {
        row.mean /= root;
        row.variance /= root * root;
        row.ln_density += root.ln();
    }
    Ok(held_out)
}

/// The closed form of a conjugate prior holds with the absorbed effects' part of each leverage added.
fn beside_absorbed(
    answer: &Answer,
    posterior: &Posterior<f64>,
    rows: &Rows,
) -> Result<Vec<Option<HeldOut>>> {
    let Uncertainty::Spherical(scale) = posterior.solution()?.uncertainty else {
        return Ok(vec![None; rows.len()]);
    };
    let projection = answer.projected(posterior, rows)?;
    let row = |i: usize| Row {
        y: rows.y[i],
        fitted: projection.fitted[i],
        unit_sd: projection.unit_sds[i],
        precision: rows.weights().precision(i),
        count: rows.weights().count(i),
    };
    Ok((0..rows.len()).map(row).map(shortcut::closed_form(scale)).collect())
}

/// `found` has any rows that are done already.
pub(super) fn hold_out(
    subject: Subject<'_>,
    rows: &Rows,
    clusters: Option<Clusters>,
    mut found: Vec<Option<HeldOut>>,
) -> Result<LeaveOneOut<f64>> {
    let all_copies = |&row: &usize| LeftOut { row, copies: rows.weights().count(row) };
    let one_copy = |row: usize| vec![LeftOut { row, copies: 1.0 }];
    let mut units: Vec<Unit> = match &clusters {
        Some(clusters) => {
            clusters.members.iter().map(|own| own.iter().map(all_copies).collect()).collect()
        }
        None => (0..rows.len()).filter(|&i| found[i].is_none()).map(one_copy).collect(),
    };
    if !units.is_empty() {
        let responses = subject.default_responses(rows)?;
        let reweighting = Reweighting::new(&responses, rows)?;
        for (unit, results) in
            units.iter().zip(linalg::map(&units, |unit| reweighting.without(unit)))
        {
            for (member, row) in unit.iter().zip(results.into_iter().flatten()) {
                found[member.row] = Some(row);
            }
        }
    }

    units.retain(|unit| found[unit[0].row].is_none());
    check::at_most(
        "rows or clusters for which the model must be fitted again",
        units.len(),
        MAX_REFITS,
    )?;
    let mut refitted = Vec::new();
    for unit in &units {
        let first = unit[0].row;
        let results = refit_without(subject, rows, unit).map_err(|error| match &clusters {
            Some(clusters) => clusters.without(first, error),
            None => error.at_row(rows.positions[first]),
        })?;
        for (&LeftOut { row: i, .. }, row) in unit.iter().zip(results) {
            found[i] = Some(row);
            refitted.push(i);
        }
    }
    let counts = rows
        .weights()
        .of_one_kind()
        .map(|_| (0..rows.len()).map(|i| rows.weights().count(i)).collect());
    Ok(LeaveOneOut::new(found.into_iter().flatten().collect(), counts, clusters, refitted))
}

fn refit_without(subject: Subject<'_>, rows: &Rows, unit: &Unit) -> Result<Vec<HeldOut>> {
    let mut counts = Array1::from_shape_fn(rows.len(), |i| rows.weights().count(i));
    for &LeftOut { row, copies } in unit {
        counts[row] -= copies;
    }
    let staying: Vec<usize> = (0..rows.len()).filter(|&i| counts[i] > 0.0).collect();
    let mut rest = rows.select(&staying);
    rest.counts = rest.counts.map(|_| counts.select(Axis(0), &staying));

    let left_out = rows.select(&unit.iter().map(|member| member.row).collect::<Vec<_>>());
    let predicted = subject.predict_from(&rest, &left_out)?;
    (0..left_out.len())
        .map(|k| Ok(HeldOut::of(&predicted.observation(k)?, left_out.y[k])))
        .collect()
}
