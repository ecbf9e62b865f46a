//! What the benchmarks share.
#![allow(dead_code, reason = "each benchmark uses a part of this")]

pub mod clock;
pub mod data;
pub mod export;
