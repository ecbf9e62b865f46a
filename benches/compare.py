#!/usr/bin/env python3
"""Runs bayeslm and its fastest peers on the same rows, and prints the tables of docs/performance.md.

    python3 benches/compare.py [TABLE…]

With no table named it prints them all. The Python peers are installed under target/. The others
need an Rscript on the path that has the packages of peers/versions.R.
"""

import argparse

from tables import alone, harness, kernels, many, models

TABLES = {
    "large": models.large,
    "panels": models.panels,
    "files": models.files,
    "everyday": models.everyday,
    "scales": models.scales,
    "structures": models.structures,
    "intervals": models.intervals,
    "margins": models.margins,
    "update": kernels.update,
    "rows": kernels.rows,
    "accuracy": kernels.accuracy,
    "online": kernels.online,
    "outcomes": many.outcomes,
    "groups": many.groups,
    "candidates": many.candidates,
    "alone": alone.benchmarks,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    names = parser.parse_args().tables or list(TABLES)
    if unknown := [name for name in names if name not in TABLES]:
        parser.error(f"there is no table {unknown[0]}; there are {', '.join(TABLES)}")

    harness.install_peers()
    print(harness.versions())
    for name in names:
        TABLES[name]()


if __name__ == "__main__":
    main()
