"""The array interface: batches, single rows and predictions."""

import json
import tempfile

from .harness import build, duration, print_table, python, ratio, run

WIDTHS = [8, 32, 128, 1024]
NARROW = WIDTHS[:-1]
KINDS = {"plain": WIDTHS, "realistic": WIDTHS, "collinear": WIDTHS, "sorted": NARROW, "huge_row": NARROW, "late_dummy": NARROW}


def ours(bench, job, threads=1, **variables):
    _name, seconds, _unit = run(build(bench), "--exact", job, threads=threads, **variables).text.split()
    return float(seconds)


def time_update(case, folder, threads=1):
    """It leaves the rows and our fit in the folder."""
    return ours("update", f"{case}/update", threads, BAYESLM_BENCH_EXPORT=folder)


def update():
    def against_gram(kind, p, threads):
        if p not in KINDS[kind]:
            return ""
        with tempfile.TemporaryDirectory() as folder:
            seconds = time_update(f"{kind}-{p}", folder, threads)
            return ratio(seconds, python("timing.py", folder, "gram", threads=threads).seconds())

    def cells(kind, threads):
        label = kind.replace("_", " ") + (", two threads each" if threads == 2 else "")
        return [label, *(against_gram(kind, p, threads) for p in WIDTHS)]

    runs = [(kind, 1) for kind in KINDS] + [("realistic", 2)]
    print_table(["`update` then `mean` ÷ Gram (ms ÷ ms)", *(f"p = {p}" for p in WIDTHS)], (cells(*each) for each in runs))


def rows():
    def column(p):
        case = f"realistic-{p}"
        with tempfile.TemporaryDirectory() as folder:
            batch = time_update(case, folder)
            river = python("timing.py", folder, "river").seconds()
            scikit_learn = python("timing.py", folder, "predict").seconds()
        observe = ours("update", f"{case}/observe")
        predict = ours("update", f"{case}/predict")
        return [
            *(f"{ours('update', f'{case}/{form}') / batch:.2f}" for form in ("column_major", "f32", "batches")),
            f"1/{river / observe:.0f} ({observe * 100:.2f} ÷ {river * 100:.0f})",
            f"1/{scikit_learn / predict:.1f} ({predict * 1e3:.0f} ÷ {scikit_learn * 1e3:.0f})",
        ]

    labels = [
        "column-major ÷ row-major",
        "`f32` ÷ `f64`",
        "batches of 1,000 rows ÷ one batch",
        "`observe` ÷ river's `learn_one` (µs a row)",
        "`predict` ÷ scikit-learn's (ms)",
    ]
    print_table(["Job", *(f"p = {p}" for p in NARROW)], zip(labels, *map(column, NARROW)))


def accuracy():
    def cells(kind, p):
        with tempfile.TemporaryDirectory() as folder:
            time_update(f"{kind}-{p}", folder)
            fits = json.loads(python("accuracy.py", folder).text)
        return [f"{kind.replace('_', ' ')}, p = {p}", *(" / ".join(f"{digits:.1f}" for digits in each) for each in zip(*fits))]

    cases = [(kind, p) for kind, widths in KINDS.items() for p in widths] + [("polynomial", 11), ("sorted_polynomial", 11)]
    print_table(["Correct digits: bayeslm / QR / Gram", "coefficients", "standard errors", "RSS"], (cells(*case) for case in cases))


def online():
    def cells(job, other, other_seconds):
        seconds = ours("online", job)
        return [job, duration(seconds), f"{seconds / other_seconds:.2g} of {other}"]

    def each_job():
        for case, job, other in [
            ("step-128", "flat", "plain"),
            ("step-16", "independent", "plain"),
            *((f"step-{p}", job, "plain") for job in ("ar1", "idle") for p in (16, 128)),
            *((f"first-{p}", "independent", "conjugate") for p in (1000, 1024, 2048)),
            ("wide", "summary", "fit"),
        ]:
            yield cells(f"{case}/{job}", other, ours("online", f"{case}/{other}"))
        bandits = python("bandit.py").seconds()
        for prior in ("known", "conjugate", "independent"):
            yield cells(f"thompson/{prior}", "bayesianbandits", bandits)

    print_table(["Job", "Time", "Against"], each_job())
