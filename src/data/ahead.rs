//! Work that a spare thread may do before its result is wanted.

use std::sync::{Arc, Mutex, PoisonError};

/// A job, which is done by a thread of the pool if one gets to it first, and otherwise by whoever
/// wants its result. So no one ever waits for a job that has not begun.
pub(super) struct Ahead<T>(Arc<Mutex<Work<T>>>);

struct Work<T> {
    job: Option<Box<dyn FnOnce() -> T + Send>>,
    result: Option<T>,
}

/// The threads that can work ahead. With just one in the pool, the caller does everything.
pub(super) fn spare_threads() -> usize {
    let threads = if cfg!(feature = "rayon") { rayon::current_num_threads() } else { 1 };
    if threads > 1 { threads } else { 0 }
}

impl<T> Work<T> {
    fn run(&mut self) {
        if let Some(job) = self.job.take() {
            self.result = Some(job());
        }
    }
}

impl<T: Send + 'static> Ahead<T> {
    /// The job must not panic, nor use the pool itself.
    pub fn start(job: impl FnOnce() -> T + Send + 'static) -> Self {
        let work = Arc::new(Mutex::new(Work { job: Some(Box::new(job)), result: None }));
        if spare_threads() > 0 {
            let unless_dropped = Arc::downgrade(&work);
            rayon::spawn_fifo(move || {
                if let Some(work) = unless_dropped.upgrade()
                    && let Ok(mut work) = work.try_lock()
                {
                    work.run();
                }
            });
        }
        Self(work)
    }

    pub fn finish(self) -> T {
        let mut work = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work.run();
        work.result.take().expect("the job has been run")
    }
}
