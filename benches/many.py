#!/usr/bin/env python3
"""Fits many outcomes, groups and candidates beside the peers, and prints the tables of docs/performance.md.

    python3 benches/many.py [outcomes] [groups] [candidates]

The candidates' peers need R with susieR and BMS (Debian: r-cran-susier, r-cran-bms).
"""

import json
import sys
import tempfile
import venv
from array import array
from pathlib import Path

from compare import PEERS, ROOT, build, print_table, run

ENVIRONMENT = ROOT / "target" / "many-peers"
PACKAGES = ["numpy", "polars", "polars-ols", "python-flint", "scipy"]


def numbers(*command, threads=1):
    return [float(word) for word in run(*command, threads=threads, POLARS_MAX_THREADS=str(threads)).split()]


def peer(job, folder, threads=1):
    return numbers(ENVIRONMENT / "bin" / "python", PEERS / "many.py", job, folder, threads=threads)[0]


def outcomes(ours, folder):
    for label, kind, form, threads in [
        ("plain", "plain", "row_major", 1),
        ("realistic", "realistic", "row_major", 1),
        ("realistic, two threads each", "realistic", "row_major", 2),
        ("collinear", "collinear", "row_major", 1),
        ("realistic, column-major", "realistic", "column_major", 1),
        ("realistic, 2% missing at random", "realistic", "missing", 1),
        ("realistic, `cbind` on a `Table`", "realistic", "formula", 1),
    ]:
        [seconds], gram = numbers(ours, "outcomes", folder, kind, form, threads=threads), peer("gram", folder, threads)
        own, qr, _ = json.loads(run(ENVIRONMENT / "bin" / "python", PEERS / "accuracy.py", folder))
        yield label, [f"{seconds / gram:.2f} ({seconds * 1e3:.0f} ÷ {gram * 1e3:.0f})", *(f"{a:.1f} / {b:.1f}" for a, b in zip(own, qr))]


def groups(ours, folder):
    for threads in (1, 2):
        seconds = [*numbers(ours, "groups", folder, threads=threads), peer("polars_ols", folder, threads)]
        yield str(threads), [f"{each:.2f} s" for each in seconds]


def candidates(ours, folder):
    for count, prior, label, package in [(1000, "mixed", "Zellner-Siow", "susieR"), (1000, "fixed", "g = n", "BMS"), (4000, "mixed", "Zellner-Siow", "susieR")]:
        sample, summary = numbers(ours, "candidates", folder, str(count), prior)
        error = max(array("d", Path(folder, "inclusion_errors").read_bytes()))
        seconds, gap = numbers("Rscript", PEERS / "candidates.R", package, folder)
        yield f"500 × {count:,}, {label}", [f"{sample:.1f} s", f"{summary:.1f} s", f"{error:.4f}", f"{package}, {seconds:.1f} s", f"{gap:.3f}"]


def main():
    if not ENVIRONMENT.exists():
        venv.create(ENVIRONMENT, with_pip=True)
        run(ENVIRONMENT / "bin" / "pip", "install", *PACKAGES)
    ours = build("many")
    for job, title, columns in [
        (outcomes, "300 outcomes", ["÷ numpy (ms ÷ ms)", "coefficients", "standard errors", "RSS"]),
        (groups, "Threads", ["`fit_by`", "`tidy`", "polars-ols"]),
        (candidates, "Candidates", ["`sample`", "`summary`", "largest error", "peer", "largest gap"]),
    ]:
        if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                print_table(title, columns, job(ours, folder))
    print("\n" + ", ".join(line for line in run(ENVIRONMENT / "bin" / "pip", "freeze").split() if line.split("==")[0].replace("_", "-") in PACKAGES))


if __name__ == "__main__":
    main()
