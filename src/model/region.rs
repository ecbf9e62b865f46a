//! The coefficients that keep to some [`Constraints`], and a point well inside them.

use ndarray::Array1;

use super::constraints::{Bound, Constraints};
use crate::data::names::position_among;
use crate::error::{Error, Result};
use crate::numerics::linalg::{Echelon, Implied};

/// A point is sought at these shares of each coefficient's scale from its bounds.
const MARGINS: [f64; 6] = [0.25, 1e-2, 1e-3, 1e-5, 1e-7, 1e-9];

/// Projections onto the sums and the bounds take turns so often, and this many more times for each bound.
const TURNS: usize = 2000;
const TURNS_A_BOUND: usize = 20;

/// A constraint is to blame if the last turn moved the point by this share of the most that any did.
const BLAME: f64 = 1e-3;

/// Bounds that are missed by less than this share of their scale are just met.
const TOUCHING: f64 = 1e-7;

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub sums: Echelon,
    /// Those of each coefficient that has any, and that the sums do not fix.
    pub limits: Vec<Limits>,
    /// It is strictly inside those.
    pub inside: Array1<f64>,
    stated: Constraints,
    /// The columns of each stated sum.
    terms: Vec<Vec<usize>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub column: usize,
    pub low: f64,
    pub high: f64,
}

/// How far the last turn of a search moved the point for each limit and each sum, in their scales.
struct Misses {
    of_limits: Array1<f64>,
    of_sums: Array1<f64>,
}

fn cannot_hold(constraints: Constraints) -> Error {
    Error::data(
        "the constraints",
        format!("these cannot all hold: {constraints}. Drop or widen one"),
    )
}

impl Region {
    /// For coefficients with these names.
    pub fn new(stated: &Constraints, names: &[String]) -> Result<Self> {
        let columns = |own: &[String]| own.iter().map(|name| position_among(names, name)).collect();
        let mut region = Self {
            sums: Echelon::new(names.len()),
            limits: Vec::new(),
            inside: Array1::zeros(names.len()),
            terms: stated.sums.iter().map(|sum| columns(&sum.names)).collect::<Result<_>>()?,
            stated: stated.clone(),
        };
        for sum in 0..stated.sums.len() {
            region.add_sum(sum)?;
        }
        if region.sums.equations.len() == names.len() {
            let reason = "they fix every coefficient; leave one free, or write them as an offset";
            return Err(Error::data("the constraints", reason));
        }
        for bound in &stated.bounds {
            region.add_limits(bound, position_among(names, &bound.name)?)?;
        }
        let scales = region.own_scales();
        region.inside =
            region.search(&region.inside, &scales).map_err(|own| region.blame(&own, names))?;
        Ok(region)
    }

    fn some_sums(&self, sums: &[usize]) -> Constraints {
        let sums = sums.iter().map(|&sum| self.stated.sums[sum].clone()).collect();
        Constraints { bounds: Vec::new(), sums }
    }

    fn add_sum(&mut self, sum: usize) -> Result<()> {
        let total = self.stated.sums[sum].total;
        match self.sums.implied(&self.terms[sum]) {
            None => _ = self.sums.add(&self.terms[sum], total, sum),
            Some(Implied { value, rounding, .. }) if (value - total).abs() <= rounding => {}
            Some(Implied { sources, .. }) => {
                return Err(cannot_hold(self.some_sums(&[&sources[..], &[sum]].concat())));
            }
        }
        Ok(())
    }

    fn add_limits(&mut self, bound: &Bound, column: usize) -> Result<()> {
        let Bound { low, high, .. } = *bound;
        if let Some(Implied { value, rounding, sources }) = self.sums.implied(&[column]) {
            if (low - rounding..=high + rounding).contains(&value) {
                return Ok(());
            }
            let bounds = vec![bound.clone()];
            return Err(cannot_hold(Constraints { bounds, ..self.some_sums(&sources) }));
        }
        let Some(known) = self.limits.iter_mut().find(|known| known.column == column) else {
            if low.is_finite() || high.is_finite() {
                self.limits.push(Limits { column, low, high });
            }
            return Ok(());
        };
        known.low = known.low.max(low);
        known.high = known.high.min(high);
        if known.low < known.high {
            return Ok(());
        }
        let own = self.stated.bounds.iter().filter(|other| other.name == bound.name);
        Err(cannot_hold(Constraints { bounds: own.cloned().collect(), sums: Vec::new() }))
    }

    /// For each coefficient, the largest number that its bounds and its sums state, or else 1.
    fn own_scales(&self) -> Array1<f64> {
        let mut scales = Array1::<f64>::zeros(self.inside.len());
        for &Limits { column, low, high } in &self.limits {
            let finite = [low, high].into_iter().filter(|bound| bound.is_finite());
            scales[column] = finite.map(f64::abs).fold(0.0, f64::max);
        }
        for (sum, terms) in self.stated.sums.iter().zip(&self.terms) {
            for &j in terms.iter() {
                scales[j] = scales[j].max(sum.total.abs());
            }
        }
        scales.mapv(|scale| if scale > 0.0 { scale } else { 1.0 })
    }

    /// A point inside that is about as near to `wanted` as any, for coefficients of these scales.
    pub fn inside_near(&self, wanted: &Array1<f64>, scales: &Array1<f64>) -> Array1<f64> {
        self.search(wanted, scales).unwrap_or_else(|_| self.inside.clone())
    }

    /// Projections onto two convex sets in turn end in both, or else show what keeps them apart.
    fn search(&self, from: &Array1<f64>, scales: &Array1<f64>) -> Result<Array1<f64>, Misses> {
        let mut point = from.clone();
        let mut misses = Misses {
            of_limits: Array1::zeros(self.limits.len()),
            of_sums: Array1::zeros(self.terms.len()),
        };
        for share in MARGINS {
            let margin = |own: &Limits| share * scales[own.column].min(own.high - own.low);
            for _ in 0..TURNS + TURNS_A_BOUND * self.limits.len() {
                for (own, miss) in self.limits.iter().zip(&mut misses.of_limits) {
                    let within =
                        point[own.column].max(own.low + margin(own)).min(own.high - margin(own));
                    *miss = (within - point[own.column]).abs() / scales[own.column];
                    point[own.column] = within;
                }
                for (k, terms) in self.terms.iter().enumerate() {
                    let sum: f64 = terms.iter().map(|&j| point[j]).sum();
                    let step = (self.stated.sums[k].total - sum) / terms.len() as f64;
                    misses.of_sums[k] = step.abs() / scales[terms[0]];
                    terms.iter().for_each(|&j| point[j] += step);
                }

                let mut exact = point.clone();
                self.sums.solve(&mut exact);
                let is_inside = |own: &Limits| {
                    let room = (exact[own.column] - own.low).min(own.high - exact[own.column]);
                    room > 0.5 * margin(own)
                };
                if self.limits.iter().all(is_inside) {
                    return Ok(exact);
                }
            }
        }
        Err(misses)
    }

    fn blame(&self, Misses { of_limits, of_sums }: &Misses, names: &[String]) -> Error {
        let most = of_limits.iter().chain(of_sums).copied().fold(0.0, f64::max);
        let sums: Vec<usize> = (0..of_sums.len()).filter(|&k| of_sums[k] >= BLAME * most).collect();
        let mut blamed = self.some_sums(&sums);
        for (&Limits { column, low, high }, &miss) in self.limits.iter().zip(of_limits) {
            if miss >= BLAME * most {
                blamed.bounds.push(Bound { name: names[column].clone(), low, high });
            }
        }
        if most > TOUCHING {
            return cannot_hold(blamed);
        }
        let reason = format!(
            "these hold only with the coefficients at their bounds: {blamed}. Widen one, or fix each \
             there by equal bounds"
        );
        Error::data("the constraints", reason)
    }

    /// Some of the limits, whose coefficients and the sums fix those of all the others.
    pub fn independent_limits(&self) -> Vec<usize> {
        let mut fixed = self.sums.clone();
        (0..self.limits.len()).filter(|&k| fixed.add(&[self.limits[k].column], 0.0, 0)).collect()
    }

    /// The coefficients that the sums fix.
    pub fn fixed(&self) -> Vec<usize> {
        let pivots = self.sums.equations.iter().map(|equation| equation.pivot);
        pivots.filter(|&j| self.sums.implied(&[j]).is_some()).collect()
    }
}
