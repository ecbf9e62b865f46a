//! Tells the caller how far a fit has come.

use std::cell::Cell;
use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::data::{Batch, Request, Source, Steady};
use crate::error::{Error, Result};
use crate::inference::chains;
use crate::inference::chains::{Sampler, Settings};

/// How far a fit has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// The source is being read.
    Reading {
        /// Which reading this is, counted from 1.
        pass: usize,
        /// The rows of this reading so far.
        rows: usize,
    },
    /// Chains are running, scales are being integrated, subsets listed, or effects absorbed.
    Sampling(chains::Progress),
    /// Many groups or outcomes are being fitted.
    Fitting {
        /// The fits so far.
        done: usize,
        /// All of them.
        total: usize,
    },
}

#[derive(Clone, Default)]
pub(super) struct Watcher(pub Option<Arc<dyn Fn(Progress) -> ControlFlow<()> + Send + Sync>>);

impl Watcher {
    fn tell(&self, progress: Progress) -> ControlFlow<()> {
        self.0.as_ref().map_or(ControlFlow::Continue(()), |watcher| watcher(progress))
    }

    /// The source, with its progress told and its readings compared.
    pub fn watching<'a>(&'a self, source: &'a dyn Source) -> impl Source {
        Watched { source: Steady::new(source), watcher: self, passes: Cell::new(0) }
    }

    /// Makes many fits side by side, in rounds.
    pub fn fit_all<T: Send, U: Send>(
        &self,
        jobs: Vec<T>,
        fit: impl Fn(T) -> U + Sync,
    ) -> Result<Vec<U>> {
        let (total, mut jobs, mut fits) = (jobs.len(), jobs.into_iter(), Vec::new());
        let round = if self.0.is_some() { (total / 100).max(32) } else { total };
        while fits.len() < total {
            fits.extend(crate::numerics::linalg::map(jobs.by_ref().take(round), &fit));
            let progress = Progress::Fitting { done: fits.len(), total };
            self.tell(progress).continue_value().ok_or(Error::Stopped)?;
        }
        Ok(fits)
    }

    pub fn sampler(&self, settings: Settings) -> Sampler<'_> {
        settings.sampler().on_progress(|progress| self.tell(Progress::Sampling(progress)))
    }
}

impl fmt::Debug for Watcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Watcher").field(&self.0.is_some()).finish()
    }
}

struct Watched<'a> {
    source: Steady<'a>,
    watcher: &'a Watcher,
    passes: Cell<usize>,
}

impl Source for Watched<'_> {
    fn names(&self, wanted: &[String]) -> Result<Vec<String>> {
        self.source.names(wanted)
    }

    fn read(&self, columns: &[Request], visit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let (pass, mut rows) = (self.passes.get() + 1, 0);
        self.passes.set(pass);
        self.source.read(columns, &mut |batch| {
            rows += batch.rows();
            match self.watcher.tell(Progress::Reading { pass, rows }) {
                ControlFlow::Continue(()) => visit(batch),
                ControlFlow::Break(()) => Err(Error::Stopped),
            }
        })
    }
}
