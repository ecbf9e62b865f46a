//! Leaving out whole clusters.

use std::marker::PhantomData;

use ndarray::{ArrayRef1, ArrayRef2};

use super::shortcut::HeldOut;
use super::{LeaveOneOut, Observed};
use crate::data::{Column, Levels, Memo};
use crate::error::{Error, Result, check};
use crate::inference::fitted::Fitted;
use crate::posterior::Posterior;
use crate::statistics::{Statistics, Weights};

/// Predicts each fitted row from the rows of the other clusters, which is how well the model would
/// do on a new cluster. The standard error counts the clusters, and not the rows.
///
/// A [`Posterior`] is solved again for each cluster, from sums. Any other fit is reweighted as in
/// [`leave_one_out`](super::leave_one_out), and fitted again where that cannot be trusted.
///
/// # Errors
/// As that function, and unless every row has a cluster.
pub fn leave_clusters_out(
    fit: &dyn Fitted,
    x: &ArrayRef2<f64>,
    y: &ArrayRef1<f64>,
    weights: Option<Weights<'_, f64>>,
    clusters: &Column,
) -> Result<LeaveOneOut<f64>> {
    fit.check_leaving_out()?;
    check::outcomes(x.nrows(), y.len())?;
    check::data("y", y)?;
    weights.iter().try_for_each(|weights| weights.tally(y.len()).map(drop))?;
    let (codes, levels) = number_clusters(clusters, y.len())?;
    let mut members = vec![Vec::new(); levels.names().len()];
    codes.iter().enumerate().for_each(|(i, &code)| members[code as usize].push(i));
    let (observed, mut rows) = (Observed { x, y, weights }, vec![HeldOut::default(); y.len()]);
    let name = |members: &[usize], error: Error| {
        Error::data(format!("without the cluster {:?}", clusters.text(members[0])), error)
    };
    let mut refitted = Vec::new();
    if let Some(posterior) = fit.to_posterior() {
        observed.check_fitted(
            posterior.statistics(),
            &posterior.mean()?.to_vec(),
            &posterior.predict(x)?.mean().to_vec(),
        )?;
        observed.by_halves(
            &posterior,
            observed.summary(&posterior, &[])?,
            &members,
            &mut rows,
            &name,
        )?;
    } else {
        let found = observed.by_importance(fit, Some(&members))?;
        found.iter().zip(&mut rows).for_each(|(found, row)| *row = found.unwrap_or_default());
        for members in members.iter().filter(|members| found[members[0]].is_none()) {
            let mut rest = observed.weights_without(&[]);
            members.iter().for_each(|&i| rest[i] = 0.0);
            let others = fit
                .refit(x, y, observed.kind().like(rest.view()))
                .map_err(|error| name(members, error))?;
            members
                .iter()
                .try_for_each(|&i| observed.predict(&*others, i).map(|row| rows[i] = row))?;
            refitted.extend(members);
        }
    }
    refitted.sort_unstable();
    let counts = weights.map(|_| (0..y.len()).map(|i| observed.weight(i).1).collect());
    Ok(LeaveOneOut { rows, counts, clusters: Some(codes), refitted, float: PhantomData })
}

pub(crate) fn number_clusters(clusters: &Column, rows: usize) -> Result<(Vec<u32>, Levels)> {
    check::size("clusters, one for each row", rows, clusters.rows())?;
    if let Some(row) = clusters.missing_rows().first() {
        return Err(Error::data(format!("row {row}"), "its cluster is missing"));
    }
    let mut levels = Levels::default();
    let codes = levels.learn(clusters, &mut Memo::default());
    if levels.names().len() < 2 {
        return Err(Error::Incompatible { reason: "there must be at least two clusters" });
    }
    Ok((codes, levels))
}

impl Observed<'_, '_, f64> {
    fn summary(&self, like: &Posterior<f64>, rows: &[usize]) -> Result<Statistics> {
        like.statistics().emptied().updated_at(self.x, self.y, self.weights, rows)
    }

    /// `others` lacks exactly these clusters. Each half is added for the other's sake, so that
    /// nothing is ever subtracted.
    fn by_halves(
        &self,
        like: &Posterior<f64>,
        others: Statistics,
        clusters: &[Vec<usize>],
        results: &mut [HeldOut],
        name: &dyn Fn(&[usize], Error) -> Error,
    ) -> Result<()> {
        if let [members] = clusters {
            let without = like.with_statistics(others);
            without.solution().map_err(|error| name(members, error))?;
            return members
                .iter()
                .try_for_each(|&i| self.predict(&without, i).map(|row| results[i] = row));
        }
        let (left, right) = clusters.split_at(clusters.len() / 2);
        for (open, added) in [(left, right), (right, left)] {
            let mut more = others.clone();
            more.merge(&self.summary(like, &added.concat())?)?;
            self.by_halves(like, more, open, results, name)?;
        }
        Ok(())
    }
}
