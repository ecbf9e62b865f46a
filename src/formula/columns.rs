//! Writes a block's columns: R's rule for which factors get every level, their names, and their
//! values.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array2, ShapeBuilder};

use super::bases::{Basis, Steps};
use super::learn::Coding;
use super::plan::Plan;
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Error, Result, check};

/// The columns of one matrix.
#[derive(Clone, Debug)]
pub(super) struct Columns {
    has_intercept: bool,
    /// For each term: its variables, and whether each has a column for its baseline too.
    pub terms: Vec<Vec<(usize, bool)>>,
    pub names: Vec<String>,
    /// The number of columns that each term has.
    pub widths: Vec<usize>,
}

/// One variable in a batch of rows.
pub(super) enum Encoded<'a> {
    Codes(Vec<u32>),
    /// The columns one after another, and their derivatives unless those are 0.
    Numbers(Cow<'a, [f64]>, Option<Vec<f64>>),
}

impl Columns {
    /// The columns of the plan's block with this index.
    pub fn new(plan: &Plan, index: usize, codings: &[Coding]) -> Result<Self> {
        let block = &plan.blocks[index];
        let is_factor = |v: usize| matches!(codings[v], Coding::Levels(_));
        // Without an intercept, the first factor takes its place.
        let mut lacks_constant = !block.has_intercept && !block.is_absorbed;
        let mut terms = Vec::new();
        for (k, term) in block.terms.iter().enumerate() {
            // A baseline is implied when the term without this factor is part of an earlier one.
            let is_implied = |v: usize| {
                term.len() == 1
                    || block.terms[..k]
                        .iter()
                        .any(|earlier| term.iter().all(|w| *w == v || earlier.contains(w)))
            };
            terms.push(
                term.iter()
                    .map(|&v| {
                        (v, is_factor(v) && (std::mem::take(&mut lacks_constant) || !is_implied(v)))
                    })
                    .collect::<Vec<_>>(),
            );
        }
        let width = |term: &Vec<(usize, bool)>| {
            term.iter().fold(1usize, |width, &(v, all)| width.saturating_mul(codings[v].width(all)))
        };
        let widths: Vec<usize> = terms.iter().map(width).collect();
        let total = widths
            .iter()
            .fold(usize::from(block.has_intercept), |sum, &width| sum.saturating_add(width));
        check::at_most("columns from the formula", total, MAX_COEFFICIENTS)?;
        if total == 0 {
            return Err(Error::Incompatible {
                reason: "the formula has no terms and no intercept",
            });
        }
        let mut names: Vec<String> =
            block.has_intercept.then(|| "intercept".to_owned()).into_iter().collect();
        for (term, variables) in terms.iter().zip(&block.terms) {
            let mut products = vec![String::new()];
            for (k, &(v, all)) in term.iter().enumerate() {
                let straight = straight_name(plan, variables, v, codings).filter(|_| index == 0);
                let name = straight.as_ref().unwrap_or(&plan.variables[v].name);
                let join = if k > 0 { ":" } else { "" };
                let parts: Vec<String> = match &codings[v] {
                    Coding::Number => vec![name.clone()],
                    Coding::Levels(levels) => levels.names()[usize::from(!all)..]
                        .iter()
                        .map(|level| format!("{name}[{level}]"))
                        .collect(),
                    Coding::Basis(basis) => {
                        (1..=basis.width()).map(|k| format!("{name}[{k}]")).collect()
                    }
                };
                products = parts
                    .iter()
                    .flat_map(|part| {
                        products.iter().map(move |earlier| format!("{earlier}{join}{part}"))
                    })
                    .collect();
            }
            names.extend(products);
        }
        Ok(Self { has_intercept: block.has_intercept, terms, names, widths })
    }

    /// The columns of each term.
    pub fn ranges(&self) -> Vec<Range<usize>> {
        let mut end = usize::from(self.has_intercept);
        let range = |width: &usize| {
            end += width;
            end - width..end
        };
        self.widths.iter().map(range).collect()
    }

    /// The matrix, or its derivative. It is column-major.
    pub fn write(
        &self,
        rows: usize,
        encoded: &[Encoded<'_>],
        codings: &[Coding],
        derivative: bool,
    ) -> Array2<f64> {
        let mut entries = vec![0.0; rows * self.names.len()];
        let (constant, mut rest) = entries.split_at_mut(rows * usize::from(self.has_intercept));
        constant.fill(f64::from(!derivative));
        for (term, width) in self.terms.iter().zip(&self.widths) {
            let target;
            (target, rest) = rest.split_at_mut(rows * width);
            let parts: Vec<_> =
                term.iter().map(|&(v, all)| (&encoded[v], codings[v].width(all), all)).collect();
            // The product rule: one product for each variable that moves.
            let moving =
                (0..parts.len()).filter(|&k| matches!(parts[k].0, Encoded::Numbers(_, Some(_))));
            match derivative {
                true => moving.for_each(|k| add_product(target, rows, &parts, Some(k))),
                false => add_product(target, rows, &parts, None),
            }
        }
        Array2::from_shape_vec((rows, self.names.len()).f(), entries)
            .expect("there is an entry for each row and column")
    }
}

/// What a variable is called in the term that is the straight part of a smooth along it. Its
/// coefficient there is not its slope, since the rest of the curve has slopes too. A fit that was
/// saved in format 2 keeps the variable's own name.
fn straight_name(
    plan: &Plan,
    term: &[usize],
    variable: usize,
    codings: &[Coding],
) -> Option<String> {
    let is_term = |own: &[usize]| own.len() == term.len() && own.iter().all(|v| term.contains(v));
    let part =
        plan.straight_parts.iter().find(|part| part.along == variable && is_term(&part.term))?;
    let is_renamed =
        matches!(codings[part.smooth], Coding::Basis(Basis::Bends { steps: Steps::Equal, .. }));
    is_renamed.then(|| format!("linear({})", plan.variables[part.smooth].name))
}

/// Adds the products of one column from each part, the first part's changing fastest. Of a factor's
/// columns only one is not 0 in a row, so the factors just choose where a product goes.
fn add_product(
    target: &mut [f64],
    rows: usize,
    parts: &[(&Encoded<'_>, usize, bool)],
    differentiated: Option<usize>,
) {
    const NOWHERE: usize = usize::MAX / 2;
    let (mut places, mut products, mut stride) = (None, vec![(0, None)], 1);
    for (k, &(encoded, width, all)) in parts.iter().enumerate() {
        match encoded {
            Encoded::Codes(codes) => {
                for (place, &code) in
                    places.get_or_insert_with(|| vec![0usize; rows]).iter_mut().zip(codes)
                {
                    *place = (code as usize)
                        .checked_sub(usize::from(!all))
                        .map_or(NOWHERE, |level| (*place + level * stride).min(NOWHERE));
                }
            }
            Encoded::Numbers(values, slopes) => {
                let values =
                    slopes.as_deref().filter(|_| differentiated == Some(k)).unwrap_or(values);
                let mut longer: Vec<(usize, Option<Cow<'_, [f64]>>)> = Vec::new();
                for (j, column) in values.chunks_exact(rows).enumerate() {
                    longer.extend(products.iter().map(
                        |(offset, earlier): &(usize, Option<Cow<'_, [f64]>>)| {
                            let product = earlier.as_ref().map_or(column.into(), |earlier| {
                                earlier.iter().zip(column).map(|(a, b)| a * b).collect()
                            });
                            (offset + j * stride, Some(product))
                        },
                    ));
                }
                products = longer;
            }
        }
        stride *= width;
    }
    for (offset, product) in products {
        let (target, product) =
            (&mut target[offset * rows..], product.unwrap_or_else(|| vec![1.0; rows].into()));
        match &places {
            None => crate::numerics::linalg::subtract_multiple(target, -1.0, &product),
            Some(places) => (0..rows)
                .filter(|&i| places[i] < NOWHERE)
                .for_each(|i| target[places[i] * rows + i] += product[i]),
        }
    }
}
