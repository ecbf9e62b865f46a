//! A design's parts as a model's terms, and its matrices as a model's rows.

use std::mem::take;

use ndarray::{Array2, Axis, s};

use super::{Rows, Term, TermColumns, TreeInput, Trees};
use crate::data::{Column, Source};
use crate::error::Result;
use crate::formula::{Design, Part, Places, Role, Wanted, Written};
use crate::statistics::BothWeights;

/// A smooth with a `by` factor is one term for each level.
pub(crate) fn terms(design: &Design) -> Vec<Term> {
    let of_part = |part: &Part| {
        let names = || design.names_of(part.block);
        match part.role {
            Role::Smooth(width) => {
                let names = design.smooth_names(part).into_iter();
                names
                    .map(|name| Term { curve: part.curve.clone(), ..Term::penalized(name, width) })
                    .collect()
            }
            Role::Correlated => vec![Term::varying(&part.name, names())],
            Role::Independent => vec![Term::varying(&part.name, names()).uncorrelated()],
            Role::Absorbed if part.has_slopes => vec![Term::absorbed_with(&part.name, names())],
            Role::Absorbed => vec![Term::absorbed(&part.name)],
        }
    };
    design.other_parts().iter().flat_map(of_part).collect()
}

pub(crate) fn trees(design: &Design) -> Option<Trees> {
    let part = design.trees()?;
    let columns = design.names_of(part.block).iter().zip(design.levels_in_trees(part));
    let inputs = columns.map(|(name, levels)| TreeInput { name: name.clone(), levels }).collect();
    Some(Trees { name: part.name.clone(), count: part.count, sd: part.sd, inputs })
}

/// Rows to predict at. `groups` has a column for each part, or is empty for the population.
pub(crate) fn rows_at(design: &Design, mut blocks: Vec<Array2<f64>>, groups: Vec<Column>) -> Rows {
    let mut rows = Rows::at(take(&mut blocks[0]));
    let mut groups = groups.into_iter();
    for part in design.other_parts() {
        let groups = groups.next();
        match part.role {
            Role::Smooth(width) => {
                let smooths = take(&mut blocks[part.block]);
                let term = |z| TermColumns { z, groups: None };
                if smooths.ncols() == width {
                    rows.terms.push(term(smooths));
                } else {
                    let levels = smooths.axis_chunks_iter(Axis(1), width);
                    rows.terms.extend(levels.map(|z| term(z.to_owned())));
                }
            }
            Role::Absorbed if !part.has_slopes => {
                rows.terms.push(TermColumns::of_levels(rows.len(), groups))
            }
            _ => rows.terms.push(TermColumns { z: blocks[part.block].clone(), groups }),
        }
    }
    rows.trees = design.trees().map(|part| take(&mut blocks[part.block]));
    if design.second_columns().is_some() {
        // The spread's block is the last, and its first column is its intercept.
        rows.spread = blocks.last().map(|z| z.slice(s![.., 1..]).to_owned());
    }
    rows
}

/// Rows to predict at, whose errors may be correlated with those of fitted ones.
pub(crate) fn placed(rows: Rows, Places { keys, precisions }: Places) -> Rows {
    Rows { keys, precisions, ..rows }
}

pub(crate) fn weights_of(written: &Written) -> BothWeights<'_> {
    BothWeights {
        precisions: written.precisions.as_ref().map(|weights| weights.view()),
        counts: written.counts.as_ref().map(|weights| weights.view()),
    }
}

/// `earlier` rows came before their source's.
pub(crate) fn fitted_rows(design: &Design, written: Written, earlier: usize) -> Rows {
    let y = written.y();
    let Written { blocks, instruments, offsets, precisions, counts, keys, groups, kept, .. } =
        written;
    let mut positions = kept.positions;
    for position in positions.iter_mut() {
        *position += earlier;
    }
    let inputs = rows_at(design, blocks, groups);
    Rows { y, instruments, offsets, precisions, counts, keys, positions, ..inputs }
}

/// Hands `visit` each batch of a source's rows that a fit keeps.
pub(crate) fn each_batch(
    design: &Design,
    source: &dyn Source,
    earlier: usize,
    visit: &mut dyn FnMut(&Rows) -> Result<()>,
) -> Result<()> {
    design.each_batch(source, Wanted::All, &mut |written| {
        visit(&fitted_rows(design, written, earlier))
    })?;
    Ok(())
}
