//! How far a long job has come.

use crate::error::Result;

/// How far the work has come, for a callback that shows it or stops it.
///
/// ```
/// use std::ops::ControlFlow;
/// use bayeslm::{Regression, Stage};
///
/// let model = Regression::new("y ~ x + (1 | g)")?.on_progress(|progress| {
///     match progress.stage {
///         Stage::Reading { pass } => eprintln!("reading {pass}: {} rows", progress.done),
///         _ => eprintln!("{} of {}", progress.done, progress.total),
///     }
///     ControlFlow::Continue(())
/// });
/// # Ok::<(), bayeslm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, which says what the counts are of.
    pub stage: Stage,
    /// The count so far.
    pub done: usize,
    /// The count that is planned, which grows if a default run has to draw on. It is 0 during the
    /// first reading of a source, whose length is not known until it ends.
    pub total: usize,
}

/// A part of the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// A source is being read. The counts are of rows.
    Reading {
        /// Which reading this is, counted from 1.
        pass: usize,
    },
    /// A posterior is being found. The counts are of each chain's iterations, warm-up included; or
    /// of a lattice's nodes, of subsets, or of the steps that absorb effects.
    Solving,
    /// Many groups or outcomes are being fitted. The counts are of fits.
    Fitting,
}

impl Progress {
    pub(crate) fn solving(done: usize, total: usize) -> Self {
        Self { stage: Stage::Solving, done, total }
    }
}

/// Takes the work that is done and that which is planned, and fails to stop it.
pub(crate) type Report<'a> = &'a dyn Fn(usize, usize) -> Result<()>;
