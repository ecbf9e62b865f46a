"""The benchmarks that have no peer."""

from .harness import build, run


def benchmarks():
    for bench in ("growth", "models", "memory"):
        print(f"\n{run(build(bench)).text}", end="", flush=True)
