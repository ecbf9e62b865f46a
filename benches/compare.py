#!/usr/bin/env python3
"""Runs bayeslm and its peers on the same rows, and prints the tables of docs/performance.md.

    python3 benches/compare.py [--columns 8 32] [--skip accuracy rust-peers]

The peers are installed in a virtual environment under target/. The Rust peers need OpenBLAS
(Debian: libopenblas-dev).
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import venv
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS, ENVIRONMENT = ROOT / "benches" / "peers", ROOT / "target" / "peers"
KINDS = ["plain", "realistic", "collinear", "sorted", "huge_row", "late_dummy"]


def run(*command, threads=1, **variables):
    # A forced kernel would slow numpy down.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    for name in ("RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        environment[name] = str(threads)
    done = subprocess.run(command, cwd=ROOT, env=environment | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def build(bench, *flags):
    messages = run("cargo", "bench", "--bench", bench, "--no-run", "--message-format=json", *flags).splitlines()
    return next(message["executable"] for message in map(json.loads, messages) if message.get("executable"))


class Case:
    """One kind of data at one size. Our side is timed first, which exports the rows."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def rust(self, executable, function, threads=1, export=False):
        variables = {"BAYESLM_BENCH_EXPORT": self.folder} if export else {}
        line = run(executable, "--exact", f"{self.name}/{function}", threads=threads, **variables)
        _name, seconds, _unit = line.split()
        return float(seconds)

    def python(self, script, *arguments, threads=1):
        return json.loads(run(ENVIRONMENT / "bin" / "python", PEERS / script, self.folder, *arguments, threads=threads))

    def peer(self, name, threads=1):
        return self.python("timing.py", name, threads=threads)


def time_update(case, kind, p, ours, rust_peers, tables):
    def against_gram(label, threads):
        seconds, gram = case.rust(ours, "update", threads, export=threads == 1), case.peer("gram", threads)
        tables["`update` then `mean` ÷ Gram (ms ÷ ms)"][label][p] = f"{seconds / gram:.2f} ({seconds * 1e3:.0f} ÷ {gram * 1e3:.0f})"
        return seconds, gram

    seconds, gram = against_gram(kind.replace("_", " "), 1)
    if kind in ("plain", "realistic"):
        against_gram(f"{kind}, two threads each", 2)
    if kind != "realistic":
        return
    others = tables["Other fits ÷ Gram"]
    others["numpy `lstsq`"][p] = f"{case.peer('lstsq') / gram:.1f}"
    others["scikit-learn `BayesianRidge`"][p] = f"{case.peer('bayesian_ridge') / gram:.1f}"
    for function in ("normal_equations", "least_squares") if rust_peers else ():
        others[f"ndarray-linalg, {function.replace('_', ' ')}"][p] = f"{case.rust(rust_peers, function) / gram:.1f}"
    if p > 128:
        return
    for function, label in [("column_major", "column-major"), ("f32", "`f32`"), ("batches", "batches of 1,000 rows")]:
        tables["Other input ÷ one row-major `f64` batch"][label][p] = f"{case.rust(ours, function) / seconds:.2f}"
    single = tables["Against the peer's own call"]
    observe, river = case.rust(ours, "observe"), case.peer("river")
    single["`observe` ÷ river `learn_one` (µs a row)"][p] = f"1/{river / observe:.0f} ({observe * 100:.2f} ÷ {river * 100:.0f})"
    predict, sklearn = case.rust(ours, "predict"), case.peer("predict")
    single["`predict` ÷ scikit-learn `predict` (ms)"][p] = f"1/{sklearn / predict:.1f} ({predict * 1e3:.0f} ÷ {sklearn * 1e3:.0f})"


def time_online(folder):
    """Yields each job, our time, and what that is set against."""
    online = build("online")
    seconds = lambda case, function: Case(case, folder).rust(online, function)
    for case, function, other in [
        ("step-128", "flat", "plain"),
        ("step-16", "independent", "plain"),
        ("step-16", "ar1", "plain"),
        ("step-128", "ar1", "plain"),
        ("step-16", "idle", "plain"),
        ("step-128", "idle", "plain"),
        *((f"first-{p}", "independent", "conjugate") for p in (1000, 1024, 2048)),
        ("wide", "summary", "fit"),
    ]:
        yield f"{case}: {function} ÷ {other}", seconds(case, function), seconds(case, other)
    peer = Case("thompson", folder).python("bandit.py")
    for function in ("known", "conjugate", "independent"):
        yield f"thompson: {function} ÷ bayesianbandits", seconds("thompson", function), peer


def print_table(title, columns, rows):
    print(f"\n| {title} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for label, cells in rows:
        print(f"| {label} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--columns", nargs="+", type=int, choices=[8, 32, 128, 1024], default=[8, 32, 128, 1024])
    parser.add_argument("--skip", nargs="+", choices=["times", "accuracy", "online", "rust-peers"], default=[])
    options = parser.parse_args()

    venv.create(ENVIRONMENT, with_pip=True)
    run(ENVIRONMENT / "bin" / "pip", "install", "--requirement", PEERS / "requirements.txt")
    ours = build("update")
    with_lapack = ("--no-default-features", "--features", "openblas-system")
    rust_peers = None if {"rust-peers", "times"} & set(options.skip) else build("ndarray_peers", *with_lapack)

    tables, accuracy = defaultdict(lambda: defaultdict(dict)), []
    cases = [(kind, p) for kind in KINDS for p in options.columns if p < 1024 or kind in KINDS[:3]]
    for kind, p in cases + [("polynomial", 11), ("sorted_polynomial", 11)]:
        print(f"{kind}, p = {p}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as folder:
            case = Case(f"{kind}-{p}", folder)
            if kind in KINDS and "times" not in options.skip:
                time_update(case, kind, p, ours, rust_peers, tables)
            else:
                run(ours, "--test", "--exact", f"{case.name}/update", BAYESLM_BENCH_EXPORT=folder)
            if "accuracy" not in options.skip:
                fits = case.python("accuracy.py")
                accuracy.append((f"{kind.replace('_', ' ')}, p = {p}", [" / ".join(f"{d:.1f}" for d in each) for each in zip(*fits)]))

    for title, rows in tables.items():
        columns = [p for p in options.columns if any(p in cells for cells in rows.values())]
        print_table(title, [f"p = {p}" for p in columns], [(label, [cells.get(p, "") for p in columns]) for label, cells in rows.items()])
    if accuracy:
        print_table("Correct digits: bayeslm / QR / Gram", ["coefficients", "standard errors", "RSS"], accuracy)
    if "online" not in options.skip:
        with tempfile.TemporaryDirectory() as folder:
            rows = [(job, [f"{mine / other:.2g}", f"{mine:.2e}", f"{other:.2e}"]) for job, mine, other in time_online(folder)]
        print_table("Online and wide", ["ratio", "seconds", "seconds"], rows)
    packages = run(ENVIRONMENT / "bin" / "pip", "freeze").split()
    print("\n" + ", ".join(line for line in packages if line.split("==")[0] in ("bayesianbandits", "numpy", "scikit-learn", "river")))


if __name__ == "__main__":
    main()
