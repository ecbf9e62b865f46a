//! Chooses which of a design's columns a prior lets be left out.

use std::collections::BTreeSet;

use super::recipe::{Recipe, Slopes};
use crate::error::Result;
use crate::formula::{Design, Search};
use crate::numerics::linalg::Geometry;
use crate::statistics::Statistics;

impl Recipe {
    /// The columns that have been given a prior or a constraint by name.
    pub(super) fn stated_columns(&self, design: &Design) -> Vec<usize> {
        let short_names = design.short_names();
        let names = self.stated.iter().map(|stated| &stated.name).chain(self.constraints.names());
        names.filter_map(|name| short_names.position(design.all_names(), name).ok()).collect()
    }

    fn needs_full_rank(&self) -> bool {
        matches!(self.slopes, Slopes::Flat | Slopes::ZellnerG(_))
    }

    /// `statistics` has all the design's columns.
    pub(super) fn without_redundant(&self, design: Design, statistics: &Statistics) -> Design {
        if !design.has_interaction()
            || self.needs_full_rank() && statistics.check_full_rank().is_ok()
        {
            return design;
        }
        let search = if self.needs_full_rank() { Search::Spanned } else { Search::Empty };
        design.without_redundant(&Geometry::of(statistics), search, &self.stated_columns(&design))
    }

    /// A summary knows of no precision below `f32`'s, so 16-bit columns are judged here.
    pub(super) fn check_half_precision(
        &self,
        design: &Design,
        statistics: &Statistics,
        halves: &BTreeSet<usize>,
    ) -> Result<()> {
        if halves.is_empty() || !self.needs_full_rank() {
            return Ok(());
        }
        let stated = self.stated_columns(design);
        let flat = design.kept_columns().into_iter().filter(|j| !stated.contains(j));
        Geometry::check_half_precision(statistics, flat, &Vec::from_iter(halves.iter().copied()))
    }
}
