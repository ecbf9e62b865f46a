//! Tells the caller how far a fit has come.

use std::cell::Cell;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::data::{Batch, Request, Source};
use crate::error::{Error, Result};
use crate::inference::sampling::{Progress, Sampler, Settings, Stage};

/// Many fits are made in about this many rounds, of at least enough fits to fill the threads.
const ROUNDS: usize = 100;
const LEAST_ROUND: usize = 32;

/// The caller's callback, if there is one.
#[derive(Clone, Default)]
pub(super) struct Watcher(pub Option<Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>>);

impl Watcher {
    fn report(&self, progress: Progress) -> ControlFlow<()> {
        self.0.as_ref().map_or(ControlFlow::Continue(()), |watcher| watcher(progress))
    }

    /// The source, with its progress reported.
    pub fn watching<'a>(&'a self, source: &'a dyn Source) -> impl Source {
        Watched { source, watcher: self, passes: Cell::new(0), length: Cell::new(0) }
    }

    /// Makes many fits side by side, in rounds.
    pub fn fit_all<T: Send, U: Send>(
        &self,
        jobs: Vec<T>,
        fit: impl Fn(T) -> U + Sync,
    ) -> Result<Vec<U>> {
        let total = jobs.len();
        let mut jobs = jobs.into_iter();
        let mut fits = Vec::new();
        let round = if self.0.is_some() { (total / ROUNDS).max(LEAST_ROUND) } else { total };
        while fits.len() < total {
            fits.extend(crate::numerics::linalg::map(jobs.by_ref().take(round), &fit));
            self.report_fits(fits.len(), total)?;
        }
        Ok(fits)
    }

    pub fn report_fits(&self, done: usize, total: usize) -> Result<()> {
        let progress = Progress { stage: Stage::Fitting, done, total };
        self.report(progress).continue_value().ok_or(Error::Stopped)
    }

    pub fn sampler(&self, settings: Settings) -> Sampler<'_> {
        settings.sampler().on_progress(|progress| self.report(progress))
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watcher").field(&self.0.is_some()).finish()
    }
}

struct Watched<'a> {
    source: &'a dyn Source,
    watcher: &'a Watcher,
    passes: Cell<usize>,
    /// The rows of the last whole reading.
    length: Cell<usize>,
}

impl Source for Watched<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.source.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let pass = self.passes.get() + 1;
        let mut rows = 0;
        self.passes.set(pass);
        let stage = Stage::Reading { pass };
        self.source.read(columns, &mut |batch| {
            rows += batch.rows();
            match self.watcher.report(Progress { stage, done: rows, total: self.length.get() }) {
                ControlFlow::Continue(()) => visit(batch),
                ControlFlow::Break(()) => Err(Error::Stopped),
            }
        })?;
        self.length.set(rows);
        Ok(())
    }

    fn can_change(&self) -> bool {
        self.source.can_change()
    }
}
