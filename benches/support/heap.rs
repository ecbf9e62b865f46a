//! Counts what a job allocates. It slows each allocation, so only some benchmarks take it.
#![allow(dead_code, reason = "each benchmark uses a part of this")]

use std::alloc::System;
use std::hint::black_box;

use cap::Cap;

use crate::support::clock::{self, Timed};

#[global_allocator]
pub static ALLOCATOR: Cap<System> = Cap::new(System, usize::MAX);

pub struct Measured<T> {
    pub result: T,
    pub seconds: f64,
    /// How far the heap rose above where it stood before.
    pub megabytes: f64,
}

pub fn measure<T>(job: impl FnOnce() -> T) -> Measured<T> {
    // The allocator's record cannot be reset, so ballast lifts the heap to it.
    let room = ALLOCATOR.max_allocated() - ALLOCATOR.allocated();
    let ballast = black_box(Vec::<u8>::with_capacity(room));
    let before = ALLOCATOR.allocated();
    let Timed { result, seconds } = clock::once(job);
    let megabytes = (ALLOCATOR.max_allocated() - before) as f64 / 1e6;
    drop(ballast);
    Measured { result, seconds, megabytes }
}
