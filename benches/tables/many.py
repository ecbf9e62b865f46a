"""Many outcomes, groups or candidates at once."""

import json
import tempfile
from array import array
from pathlib import Path

from .harness import build, duration, print_table, python, r, ratio, run


def ours(*arguments, threads=1):
    return run(build("many"), *arguments, threads=threads).numbers()


def outcomes():
    def cells(label, kind, form, threads):
        with tempfile.TemporaryDirectory() as folder:
            [seconds] = ours("outcomes", folder, kind, form, threads=threads)
            numpy = python("many.py", "gram", folder, threads=threads).seconds()
            own, qr, _ = json.loads(python("accuracy.py", folder).text)
        return [label, ratio(seconds, numpy), *(f"{a:.1f} / {b:.1f}" for a, b in zip(own, qr))]

    cases = [
        ("realistic", "realistic", "row_major", 1),
        ("realistic, two threads each", "realistic", "row_major", 2),
        ("collinear", "collinear", "row_major", 1),
        ("realistic, column-major", "realistic", "column_major", 1),
        ("realistic, 2% missing at random", "realistic", "missing", 1),
        ("realistic, `cbind` on a `Table`, to 300 fits", "realistic", "formula", 1),
    ]
    headings = ["300 outcomes", "÷ numpy (ms ÷ ms)", "coefficients: bayeslm / QR", "standard errors", "RSS"]
    print_table(headings, (cells(*case) for case in cases))


def groups():
    def cells(threads):
        with tempfile.TemporaryDirectory() as folder:
            fit_by, tidy = ours("groups", folder, threads=threads)
            polars_ols = python("many.py", "polars_ols", folder, threads=threads).seconds()
        return [str(threads), *map(duration, [fit_by, tidy, polars_ols])]

    print_table(["Threads", "`fit_by`", "`tidy`", "polars-ols"], map(cells, [1, 2]))


def candidates():
    def cells(count, prior, label):
        with tempfile.TemporaryDirectory() as folder:
            sample, summary = ours("candidates", folder, count, prior)
            error = max(array("d", Path(folder, "inclusion_errors").read_bytes()))
            susie = r("candidates.R", folder).seconds()
        return [f"500 × {count:,}, {label}", duration(sample), duration(summary), f"{error:.4f}", duration(susie)]

    cases = [(1000, "fixed", "g = n"), (1000, "mixed", "Zellner-Siow"), (4000, "mixed", "Zellner-Siow")]
    print_table(["Candidates", "`sample`", "then `summary`", "largest Monte Carlo error", "susieR"], (cells(*case) for case in cases))
