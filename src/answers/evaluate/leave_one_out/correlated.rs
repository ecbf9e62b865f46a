//! Rows that are left out, given the rows of their units that stay (Bürkner, Gabry and Vehtari 2021).

use ndarray::Array1;

use crate::error::Result;
use crate::inference::mixture::{Functions, Regressions};
use crate::model::{Rows, Visits};

pub(super) struct CorrelatedErrors<'a> {
    functions: &'a Functions,
    rows: &'a Rows,
    regressions: Regressions,
    visits: Visits,
    reach: usize,
    /// Each row's unit, and its place in that.
    places: Vec<(usize, usize)>,
}

/// A row's outcome less its mean, and its sd, at each θ.
pub(super) struct Innovation {
    pub errors: Array1<f64>,
    pub sds: Array1<f64>,
}

impl<'a> CorrelatedErrors<'a> {
    /// `None` if the errors are independent.
    pub fn new(functions: &'a Functions, rows: &'a Rows) -> Result<Option<Self>> {
        let correlation = functions.layout().law.correlation.as_ref();
        let Some((correlation, regressions)) = correlation.zip(functions.regressions()) else {
            return Ok(None);
        };
        let visits = correlation.visits(rows)?;
        let mut places = vec![(0, 0); rows.len()];
        for (unit, members) in visits.units.iter().enumerate() {
            for (place, &row) in members.iter().enumerate() {
                places[row] = (unit, place);
            }
        }
        Ok(Some(Self { functions, rows, regressions, visits, reach: correlation.reach(), places }))
    }

    fn alone(&self, row: usize) -> Innovation {
        let at_points = self.functions.row_at_points(row);
        let sds = at_points.scales / self.rows.weights().precision(row).sqrt();
        Innovation { errors: self.rows.y[row] - at_points.means, sds }
    }

    /// Given those of its unit's earlier and later rows that pass their tests.
    pub fn given(
        &self,
        row: usize,
        is_known_earlier: impl Fn(usize) -> bool,
        is_known_later: impl Fn(usize) -> bool,
    ) -> Innovation {
        let (unit, place) = self.places[row];
        let members = &self.visits.units[unit];
        let earlier = members[..place].iter().copied().rev().filter(|&row| is_known_earlier(row));
        let later = members[place + 1..].iter().copied().filter(|&row| is_known_later(row));
        let others: Vec<usize> = earlier.take(self.reach).chain(later.take(self.reach)).collect();

        let regression = self.regressions.of(&self.visits.periods, &others, row);
        let standardized = |&other: &usize| {
            let Innovation { errors, sds } = self.alone(other);
            errors / sds
        };
        let expected = regression.expected(others.iter().map(standardized));
        let Innovation { errors, sds } = self.alone(row);
        Innovation { errors: errors - expected * &sds, sds: sds * &regression.sds }
    }
}
