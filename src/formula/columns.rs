//! Writes a block's columns: R's rule for which factors get every level, their names, and their
//! values.

use std::borrow::Cow;
use std::ops::Range;

use ndarray::{Array2, ShapeBuilder, aview1};

use super::INTERCEPT;
use super::arithmetic::Evaluated;
use super::bases::{Basis, Steps};
use super::learn::Coding;
use super::plan::{Block, Plan};
use crate::error::check::MAX_COEFFICIENTS;
use crate::error::{Error, Result, check};
use crate::numerics::linalg::subtract_multiple;

/// The columns of one matrix.
#[derive(Clone, Debug)]
pub(crate) struct Columns {
    pub has_intercept: bool,
    /// The variables of each term.
    pub(super) terms: Vec<Vec<CodedVariable>>,
    pub names: Vec<String>,
    /// The number of columns that each term has.
    pub widths: Vec<usize>,
    is_of_trees: bool,
}

/// A variable as one term has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct CodedVariable {
    pub variable: usize,
    /// How many of a factor's levels, from the first, have no column.
    pub references: usize,
}

impl CodedVariable {
    pub fn width(self, codings: &[Coding]) -> usize {
        // A factor that is still growing may not have met its references.
        codings[self.variable].width().saturating_sub(self.references)
    }

    /// The names of its columns, if it is called this.
    pub fn column_names(self, name: &str, codings: &[Coding]) -> Vec<String> {
        match &codings[self.variable] {
            Coding::Number => vec![name.to_owned()],
            Coding::Levels(levels) => {
                let with_columns = levels.names().iter().skip(self.references);
                with_columns.map(|level| format!("{name}[{level}]")).collect()
            }
            Coding::Basis(basis) => (1..=basis.width()).map(|k| format!("{name}[{k}]")).collect(),
        }
    }
}

/// One variable in a batch of rows.
pub(super) enum Encoded<'a> {
    Codes(Vec<u32>),
    Numbers {
        /// The columns one after another.
        values: Cow<'a, [f64]>,
        /// Their derivatives, unless those are 0.
        slopes: Option<Vec<f64>>,
    },
}

impl Encoded<'_> {
    pub fn of_basis(basis: &Basis, Evaluated { values, slopes }: Evaluated<'_>) -> Self {
        let by_chain_rule = |slopes: Vec<f64>| basis.columns(&values, true) * aview1(&slopes);
        Self::Numbers {
            slopes: slopes.map(|slopes| by_chain_rule(slopes).into_iter().collect()),
            values: into_entries(basis.columns(&values, false)).into(),
        }
    }
}

/// Row after row, without a copy if they lie so.
fn into_entries(matrix: Array2<f64>) -> Vec<f64> {
    let count = matrix.len();
    if !matrix.is_standard_layout() {
        return matrix.into_iter().collect();
    }
    let (mut entries, offset) = matrix.into_raw_vec_and_offset();
    entries.drain(..offset.unwrap_or(0));
    entries.truncate(count);
    entries
}

/// R's rule for which factors get a column for every level, and fixest's within `i`.
fn code_terms(plan: &Plan, block: &Block, codings: &[Coding]) -> Vec<Vec<CodedVariable>> {
    // Without an intercept, the first factor takes its place.
    let mut lacks_constant = !block.has_intercept && !block.is_absorbed;
    let mut terms = Vec::new();
    for (k, term) in block.terms.iter().enumerate() {
        let is_of_i = plan.has_indicators(term);
        let mut coded = Vec::new();
        for &variable in term {
            // A baseline is implied when the term without this factor is part of an earlier one.
            let holds_the_rest = |earlier: &Vec<usize>| {
                let has_rest = term.iter().all(|v| *v == variable || earlier.contains(v));
                has_rest && !plan.has_indicators(earlier)
            };
            let references = match (&codings[variable], plan.variables[variable].indicators()) {
                (Coding::Number | Coding::Basis(_), _) => 0,
                (_, Some(stated @ 1..)) => stated,
                (coding, None) if is_of_i && coding.is_true_or_false() => 1,
                _ if std::mem::take(&mut lacks_constant) => 0,
                _ if term.len() == 1 => 1,
                _ => block.given.iter().chain(&block.terms[..k]).any(holds_the_rest).into(),
            };
            coded.push(CodedVariable { variable, references });
        }
        terms.push(coded);
    }
    terms
}

/// Each earlier name joined with each later one, the earlier changing fastest.
fn crossed(earlier: Vec<String>, later: Vec<String>) -> Vec<String> {
    let mut names = Vec::new();
    for last in &later {
        names.extend(earlier.iter().map(|first| format!("{first}:{last}")));
    }
    names
}

impl Columns {
    /// The columns of one of the plan's blocks.
    pub(super) fn new(plan: &Plan, block: &Block, codings: &[Coding]) -> Result<Self> {
        if block.is_of_trees {
            return Self::of_trees(plan, block, codings);
        }
        let is_the_models = std::ptr::eq(block, &plan.blocks[0]);
        let terms = code_terms(plan, block, codings);
        let width = |term: &Vec<CodedVariable>| {
            term.iter().map(|coded| coded.width(codings)).fold(1, usize::saturating_mul)
        };
        let widths: Vec<usize> = terms.iter().map(width).collect();
        let total = widths.iter().copied().fold(block.has_intercept.into(), usize::saturating_add);
        check::at_most("columns from the formula", total, MAX_COEFFICIENTS)?;
        if total == 0 {
            let reason = "the formula has no terms and no intercept";
            return Err(Error::Incompatible { reason });
        }

        let mut names = Vec::new();
        if block.has_intercept {
            names.push(INTERCEPT.to_owned());
        }
        for (term, variables) in terms.iter().zip(&block.terms) {
            let names_of = |coded: &CodedVariable| {
                let own = &plan.variables[coded.variable].name;
                match straight_name(plan, variables, coded.variable, codings) {
                    Some(straight) if is_the_models => coded.column_names(&straight, codings),
                    _ => coded.column_names(own, codings),
                }
            };
            names.extend(term.iter().map(names_of).reduce(crossed).unwrap_or_default());
        }
        Ok(Self { has_intercept: block.has_intercept, terms, names, widths, is_of_trees: false })
    }

    fn of_trees(plan: &Plan, block: &Block, codings: &[Coding]) -> Result<Self> {
        let variables = block.terms.concat();
        if variables.is_empty() {
            let reason = "the rest of the formula leaves bart(.) no column; name its variables";
            return Err(Error::Incompatible { reason });
        }
        let name_of = |&variable: &usize| plan.short_name(variable).to_owned();
        if let Some(basis) = variables.iter().find(|&&v| matches!(codings[v], Coding::Basis(_))) {
            let reason = "trees take numbers and factors, and find the curve themselves; give the variable alone";
            return Err(Error::data(name_of(basis), reason));
        }
        let term = |&variable: &usize| vec![CodedVariable { variable, references: 0 }];
        Ok(Self {
            has_intercept: false,
            terms: variables.iter().map(term).collect(),
            names: variables.iter().map(name_of).collect(),
            widths: vec![1; variables.len()],
            is_of_trees: true,
        })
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
    pub(super) fn write(
        &self,
        rows: usize,
        encoded: &[Encoded<'_>],
        codings: &[Coding],
        derivative: bool,
    ) -> Array2<f64> {
        let mut entries = Vec::with_capacity(rows * self.names.len());
        entries.resize(rows * usize::from(self.has_intercept), f64::from(!derivative));
        for (term, &width) in self.terms.iter().zip(&self.widths).filter(|(_, width)| **width > 0) {
            if let [only] = term[..]
                && let Encoded::Numbers { values, .. } = &encoded[only.variable]
                && !derivative
            {
                entries.extend_from_slice(values);
                continue;
            }
            if self.is_of_trees
                && let Encoded::Codes(codes) = &encoded[term[0].variable]
            {
                entries.extend(
                    codes.iter().map(|&code| if derivative { 0.0 } else { f64::from(code) }),
                );
                continue;
            }
            let start = entries.len();
            entries.resize(start + rows * width, 0.0);
            let target = &mut entries[start..];
            if !derivative {
                add_product(target, rows, term, encoded, codings, None);
                continue;
            }
            // The product rule: one product for each variable that moves.
            for coded in term {
                if let Encoded::Numbers { slopes: Some(_), .. } = encoded[coded.variable] {
                    add_product(target, rows, term, encoded, codings, Some(coded.variable));
                }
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
    let is_renamed = !matches!(
        codings[part.smooth],
        Coding::Basis(Basis::Smooth { steps: Steps::ByDistance, .. })
    );
    is_renamed.then(|| format!("linear({})", plan.variables[part.smooth].name))
}

/// The product of one column from each of a term's numbers.
struct Product<'a> {
    /// Its column among the term's, at the first level of each factor.
    column: usize,
    /// `None` before the first number.
    values: Option<Cow<'a, [f64]>>,
}

impl<'a> Product<'a> {
    fn times(&self, values: &'a [f64], columns_on: usize) -> Self {
        let values = match &self.values {
            Some(own) => own.iter().zip(values).map(|(a, b)| a * b).collect(),
            None => values.into(),
        };
        Self { column: self.column + columns_on, values: Some(values) }
    }
}

/// Where a row's product goes if the row is at a baseline that has no column. Adding to it cannot overflow.
const NOWHERE: usize = usize::MAX / 2;

/// Adds the products of one column from each variable, the first one's changing fastest. Of a
/// factor's columns only one is not 0 in a row, so the factors just choose where a product goes.
fn add_product(
    target: &mut [f64],
    rows: usize,
    term: &[CodedVariable],
    encoded: &[Encoded<'_>],
    codings: &[Coding],
    differentiated: Option<usize>,
) {
    if let [only] = term
        && let Encoded::Codes(codes) = &encoded[only.variable]
    {
        return set_indicators(target, codes, only.references as u32);
    }
    let mut places: Option<Vec<usize>> = None;
    let mut products = vec![Product { column: 0, values: None }];
    let mut stride = 1;
    for coded in term {
        match &encoded[coded.variable] {
            Encoded::Codes(codes) => {
                let places = places.get_or_insert_with(|| vec![0; rows]);
                for (place, &code) in places.iter_mut().zip(codes) {
                    *place = match (code as usize).checked_sub(coded.references) {
                        Some(level) => (*place + level * stride).min(NOWHERE),
                        None => NOWHERE,
                    };
                }
            }
            Encoded::Numbers { values, slopes } => {
                let values: &[f64] = match slopes {
                    Some(slopes) if differentiated == Some(coded.variable) => slopes,
                    _ => values,
                };
                let mut longer = Vec::new();
                for (j, column) in values.chunks_exact(rows).enumerate() {
                    longer.extend(products.iter().map(|product| product.times(column, j * stride)));
                }
                products = longer;
            }
        }
        stride *= coded.width(codings);
    }

    for Product { column, values } in products {
        let target = &mut target[column * rows..];
        let values = values.unwrap_or_else(|| vec![1.0; rows].into());
        let Some(places) = &places else {
            subtract_multiple(target, -1.0, &values);
            continue;
        };
        for (i, &place) in places.iter().enumerate() {
            if place < NOWHERE {
                target[place * rows + i] += values[i];
            }
        }
    }
}

/// The columns of a factor alone. A row at the baseline writes a 0, since a branch there would be
/// mispredicted as often as not.
fn set_indicators(target: &mut [f64], codes: &[u32], first_level: u32) {
    for (i, &code) in codes.iter().enumerate() {
        let column = code.saturating_sub(first_level) as usize;
        target[column * codes.len() + i] = f64::from(code >= first_level);
    }
}
