//! Times jobs, and chooses them by the command line.

use std::hint::black_box;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

/// A time is the median of so many samples.
const SAMPLES: usize = 11;

/// A quick job is repeated until one sample takes this long, so that the clock's own cost is lost.
const SAMPLE_TIME: Duration = Duration::from_millis(50);

/// Whether the command line asks for a job: by a word of its name, by all of it after `--exact`, or
/// by naming none.
pub fn is_wanted(name: &str) -> bool {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let is_exact = arguments.iter().any(|argument| argument == "--exact");
    let words: Vec<&String> = arguments.iter().filter(|word| !word.starts_with("--")).collect();
    let asks = |word: &&String| if is_exact { name == *word } else { name.contains(*word) };
    words.is_empty() || words.iter().any(asks)
}

/// A job's result, and how long it took.
pub struct Timed<T> {
    pub result: T,
    pub seconds: f64,
}

pub fn once<T>(job: impl FnOnce() -> T) -> Timed<T> {
    let clock = Instant::now();
    let result = black_box(job());
    Timed { result, seconds: clock.elapsed().as_secs_f64() }
}

/// The median time of so many runs, and the last one's result. The job is given each run's number.
pub fn median<T>(runs: usize, mut job: impl FnMut(usize) -> T) -> Timed<T> {
    let mut times: Vec<f64> = (0..runs - 1).map(|run| once(|| job(run)).seconds).collect();
    let last = once(|| job(runs - 1));
    times.push(last.seconds);
    times.sort_by(f64::total_cmp);
    Timed { seconds: times[runs / 2], ..last }
}

/// As [`median`], of as many runs as fill a second, and of at least three.
pub fn typical<T>(mut job: impl FnMut(usize) -> T) -> Timed<T> {
    const RUNS: RangeInclusive<f64> = 3.0..=10_000.0;
    let first = once(|| job(0)).seconds;
    let runs = first.recip().clamp(*RUNS.start(), *RUNS.end());
    median(runs as usize, job)
}

/// Prints the seconds that one call of a job takes, if it is wanted. The first call is not timed, so
/// it may make the job's input.
pub fn bench<T>(name: &str, mut job: impl FnMut() -> T) {
    if !is_wanted(name) {
        return;
    }
    black_box(job());
    let mut repeat = |calls: u32| {
        for _ in 0..calls {
            black_box(job());
        }
    };
    let mut calls = 1;
    while once(|| repeat(calls)).seconds < SAMPLE_TIME.as_secs_f64() {
        calls *= 2;
    }
    let seconds = median(SAMPLES, |_| repeat(calls)).seconds / f64::from(calls);
    println!("{name}: {seconds:.3e} s");
}
