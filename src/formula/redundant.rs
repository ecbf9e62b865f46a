//! Finds the columns that the structure of an interaction makes redundant.
//!
//! Columns are taken in the order in which they deserve to be kept: the intercept and the factors
//! that are in no interaction, then main effects, and then interactions from the smallest up.
//! Within a term the last level comes first, so it is the first of those that are spanned that is
//! left out. A regressor that is in no interaction is never left out and never excuses another
//! column, so if it is collinear the fit still ends in an error.

use std::ops::Range;

use ndarray::Array2;

use super::Design;
use super::learn::Coding;
use super::linear::Linear;
use super::omitted::{Omitted, not_estimable};
use crate::numerics::linalg::{Combination, Geometry, Span};

/// Which columns may be left out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    /// Only those that are 0 throughout, since a proper prior can part any others.
    Empty,
    Spanned,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// Factors that are in no interaction.
    Control,
    /// A term that is part of a larger one.
    Margin,
    /// An interaction that is part of no other.
    Interaction,
}

struct Candidate {
    standing: Standing,
    size: usize,
    has_factor: bool,
    columns: Range<usize>,
}

impl Design {
    pub(crate) fn has_interaction(&self) -> bool {
        self.0.plan.blocks[0].terms.iter().any(|term| term.len() > 1)
    }

    /// Why the rows cannot give a function, if it depends on a column that was left out.
    pub(crate) fn why_not_estimable(&self, function: &Linear) -> Option<String> {
        if self.omitted().columns.is_empty() {
            return None;
        }
        let unknowns = self.unknowns_of_columns();
        let shape = (1, unknowns.len());
        let weights = Array2::from_shape_fn(shape, |(_, j)| function.weight(unknowns[j]).value);
        let sizes = Array2::from_shape_fn(shape, |(_, j)| function.weight(unknowns[j]).size);
        let (_, column) = self.omitted().restrict(&weights, &sizes).err()?;
        Some(not_estimable(&self.short_names().of(&self.all_names()[column])))
    }

    fn candidates(&self) -> Vec<Candidate> {
        let terms = &self.0.plan.blocks[0].terms;
        let interactions: Vec<_> = terms.iter().filter(|term| term.len() > 1).collect();
        let is_factor = |v: &usize| matches!(self.0.learned.codings[*v], Coding::Levels(_));
        let mut candidates = Vec::new();
        for (term, columns) in terms.iter().zip(self.0.blocks[0].ranges()) {
            let holds_term = |other: &&Vec<usize>| {
                other.len() > term.len() && term.iter().all(|v| other.contains(v))
            };
            let has_factor = term.iter().any(is_factor);
            let standing = if interactions.iter().any(holds_term) {
                Standing::Margin
            } else if term.len() > 1 {
                Standing::Interaction
            } else if has_factor {
                Standing::Control
            } else {
                continue;
            };
            candidates.push(Candidate { standing, size: term.len(), has_factor, columns });
        }
        candidates.sort_by_key(|candidate| (candidate.size, candidate.standing));
        candidates
    }

    /// The design without its redundant columns, from the geometry of all of them. Those that are
    /// `exempt` have a prior of their own, and take no part.
    pub(crate) fn without_redundant(
        &self,
        geometry: &Geometry,
        search: Search,
        exempt: &[usize],
    ) -> Self {
        let mut span = Span::new(geometry);
        if self.0.plan.blocks[0].has_intercept {
            span.add(0);
        }
        let mut controls = span.clone();
        let mut found = Vec::new();
        for candidate in self.candidates() {
            let columns = candidate.columns.clone().rev().filter(|j| !exempt.contains(j));
            if search == Search::Empty {
                let empty = columns.filter(|&j| candidate.size > 1 && geometry.is_zero(j));
                found.extend(empty.map(|column| Combination { column, weights: Vec::new() }));
                continue;
            }
            let spanned: Vec<Combination> = columns.filter_map(|j| span.add(j)).collect();
            if candidate.standing == Standing::Control {
                controls = span.clone();
            } else if self.may_leave_out(&candidate, &spanned, geometry, &controls) {
                found.extend(spanned);
            }
        }
        found.sort_by_key(|combination| combination.column);
        let mut combinations = Array2::zeros((found.len(), self.all_names().len()));
        for (k, combination) in found.iter().enumerate() {
            for &(j, weight) in combination.weights.iter() {
                combinations[[k, j]] = weight;
            }
        }
        let columns = found.iter().map(|combination| combination.column).collect();
        self.with_omitted(Omitted { columns, combinations })
    }

    fn may_leave_out(
        &self,
        candidate: &Candidate,
        spanned: &[Combination],
        geometry: &Geometry,
        controls: &Span<'_>,
    ) -> bool {
        let is_whole = spanned.len() == candidate.columns.len();
        let is_empty = |each: &Combination| geometry.is_zero(each.column);
        let is_absorbed = |each: &Combination| each.weights.is_empty() && !is_empty(each);
        match (candidate.standing, candidate.size) {
            // A main effect gives way to absorbed effects, or to the same written out as factors.
            (Standing::Margin, 1) => {
                let by_effects = |each: &Combination| {
                    each.weights.iter().all(|(j, _)| candidate.columns.contains(j))
                };
                let by_controls = |each: &Combination| {
                    !geometry.is_constant(each.column) && controls.holds(each.column)
                };
                self.is_absorbed() && spanned.iter().all(by_effects)
                    || is_whole && spanned.iter().all(by_controls)
            }
            (Standing::Margin, _) => true,
            // Nothing would be left of what the term was written for.
            _ if is_whole && spanned.iter().all(is_absorbed) => false,
            _ => candidate.has_factor || spanned.iter().all(is_empty),
        }
    }
}
