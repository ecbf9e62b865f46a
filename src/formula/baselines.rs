//! The columns that treatment coding leaves out, as sums of those that it keeps.
//!
//! A baseline's indicator is 1 less the other levels'. So a product that has it is the same product
//! without that factor, less the products with each other level.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Design;
use super::columns::CodedVariable;
use super::design_data::DesignData;
use super::learn::Coding;

/// A column that a design would have if every level of every factor had one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Baseline {
    /// On the design's own columns.
    pub weights: Vec<(usize, f64)>,
}

/// For each of some variables, one of its levels or columns.
type Product = BTreeMap<usize, usize>;

/// Weights on all the columns, with those that a fit leaves out.
type Sum = BTreeMap<usize, f64>;

/// R's coding never takes more steps than this to stand for a product.
const MAX_DEPTH: usize = 16;

impl Design {
    /// With these, the columns are the same whichever levels are the baselines.
    pub(crate) fn baselines(&self) -> Vec<Baseline> {
        let data = &*self.0;
        let omitted = data.omitted.columns.iter();
        let mut sums: Vec<Sum> = omitted.map(|&j| Sum::from([(j, 1.0)])).collect();
        for (term, variables) in data.blocks[0].terms.iter().zip(&data.plan.blocks[0].terms) {
            // The references of `i` are part of the question.
            if data.plan.has_indicators(variables) {
                continue;
            }
            // Either of two levels is the other with its sign changed.
            if matches!(term[..], [only] if data.width(only.variable) == 2) {
                continue;
            }
            for product in data.products_of(term) {
                if baseline_in(term, &product).is_some() {
                    sums.extend(data.sum_for(&product, MAX_DEPTH));
                }
            }
        }
        let kept = self.kept_columns();
        let baseline = |sum: Sum| Baseline { weights: data.on_kept(sum, &kept) };
        sums.into_iter().map(baseline).filter(|baseline| !baseline.weights.is_empty()).collect()
    }

    /// Each term's name, and those of its columns that are kept.
    pub(crate) fn terms(&self) -> Vec<(String, Vec<usize>)> {
        let DesignData { plan, blocks, .. } = &*self.0;
        let kept = self.kept_columns();
        let describe = |(term, columns): (&Vec<usize>, Range<usize>)| {
            let names: Vec<&str> = term.iter().map(|&v| &*plan.variables[v].name).collect();
            (names.join(":"), columns.filter_map(|j| kept.binary_search(&j).ok()).collect())
        };
        plan.blocks[0].terms.iter().zip(blocks[0].ranges()).map(describe).collect()
    }

    /// Each interaction with each smaller term that is part of it, by their places among the terms.
    pub(crate) fn margins(&self) -> Vec<(usize, usize)> {
        let terms = &self.0.plan.blocks[0].terms;
        let mut pairs = Vec::new();
        for (k, term) in terms.iter().enumerate().filter(|(_, term)| term.len() > 1) {
            let is_part = |&other: &usize| {
                terms[other].len() < term.len() && terms[other].iter().all(|v| term.contains(v))
            };
            pairs.extend((0..terms.len()).filter(is_part).map(|other| (k, other)));
        }
        pairs
    }
}

impl DesignData {
    fn width(&self, variable: usize) -> usize {
        self.learned.codings[variable].width()
    }

    fn has_all_levels(&self, coded: CodedVariable) -> bool {
        matches!(self.learned.codings[coded.variable], Coding::Levels(_)) && coded.references == 0
    }

    /// Every choice of one level or column from each of a term's variables.
    fn products_of(&self, term: &[CodedVariable]) -> Vec<Product> {
        let mut products = vec![Product::new()];
        for coded in term {
            let mut longer = Vec::new();
            for level in 0..self.width(coded.variable) {
                for product in &products {
                    let mut product = product.clone();
                    product.insert(coded.variable, level);
                    longer.push(product);
                }
            }
            products = longer;
        }
        products
    }

    /// `None` if the design's columns do not span it.
    fn sum_for(&self, product: &Product, depth: usize) -> Option<Sum> {
        let block = &self.plan.blocks[0];
        if product.is_empty() && block.has_intercept {
            return Some(Sum::from([(0, 1.0)]));
        }
        if product.is_empty() && block.is_absorbed {
            return Some(Sum::new());
        }
        let mut sum = Sum::new();
        let mut add = |variable: usize, level: Option<usize>, sign: f64| {
            let mut other = product.clone();
            other.remove(&variable);
            other.extend(level.map(|level| (variable, level)));
            for (j, weight) in self.sum_for(&other, depth.checked_sub(1)?)? {
                *sum.entry(j).or_default() += sign * weight;
            }
            Some(())
        };
        let terms = &self.blocks[0].terms;
        let holds = |term: &[CodedVariable]| {
            product.keys().all(|&variable| term.iter().any(|coded| coded.variable == variable))
        };
        if let Some(k) = terms.iter().position(|term| term.len() == product.len() && holds(term)) {
            let Some(factor) = baseline_in(&terms[k], product) else {
                return Some(Sum::from([(self.column_of(k, product), 1.0)]));
            };
            add(factor, None, 1.0)?;
            for level in 1..self.width(factor) {
                add(factor, Some(level), -1.0)?;
            }
        } else {
            // It is the sum over the levels of a factor that has them all.
            let larger = terms.iter().filter(|term| term.len() == product.len() + 1 && holds(term));
            let is_summed = |coded: &&CodedVariable| {
                self.has_all_levels(**coded) && !product.contains_key(&coded.variable)
            };
            let factor = larger.flatten().find(is_summed)?.variable;
            for level in 0..self.width(factor) {
                add(factor, Some(level), 1.0)?;
            }
        }
        Some(sum)
    }

    /// The first of a term's variables changes fastest.
    fn column_of(&self, term: usize, product: &Product) -> usize {
        let mut column = self.blocks[0].ranges()[term].start;
        let mut stride = 1;
        for &coded in &self.blocks[0].terms[term] {
            let place = product[&coded.variable] - coded.references;
            column += stride * place;
            stride *= coded.width(&self.learned.codings);
        }
        column
    }

    /// A column that is left out is replaced by those that it equals.
    fn on_kept(&self, mut sum: Sum, kept: &[usize]) -> Vec<(usize, f64)> {
        for (j, combination) in self.omitted.columns.iter().zip(self.omitted.combinations.rows()) {
            let Some(weight) = sum.remove(j) else { continue };
            for (other, share) in combination.indexed_iter().filter(|&(_, &share)| share != 0.0) {
                *sum.entry(other).or_default() += weight * share;
            }
        }
        let place = |(j, weight): (usize, f64)| Some((kept.binary_search(&j).ok()?, weight));
        sum.into_iter().filter(|&(_, weight)| weight != 0.0).filter_map(place).collect()
    }
}

/// A factor that is at its baseline in the product, and has no column for that in the term.
fn baseline_in(term: &[CodedVariable], product: &Product) -> Option<usize> {
    let lacks_column = |coded: &&CodedVariable| product[&coded.variable] < coded.references;
    term.iter().find(lacks_column).map(|coded| coded.variable)
}
