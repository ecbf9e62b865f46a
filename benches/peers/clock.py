"""Times a job as benches/support/clock.rs does."""

import statistics
import timeit


def typical(job):
    """The median seconds of as many runs as fill a second, and of at least three, after one more."""
    job()
    seconds = []
    while len(seconds) < 3 or sum(seconds) < 1:
        seconds.append(timeit.timeit(job, number=1))
    return statistics.median(seconds)
