"""Times one peer on what benches/many.rs wrote, and prints its median seconds: many.py JOB FOLDER."""

import statistics
import sys
import timeit

import numpy as np

from rows import load, read


def gram(folder):
    x = read(folder, "all_x").reshape(-1, 16)
    ys = read(folder, "ys").reshape(len(x), -1)
    return [lambda: (x.T @ x, x.T @ ys, np.einsum("ij,ij->j", ys, ys))]


def polars_ols(folder):
    """Both ways to group, with its default solver and with its Cholesky."""
    import polars as pl
    import polars_ols  # noqa: F401

    x, y = load(folder)
    names = [f"x{j}" for j in range(x.shape[1])]
    rows = pl.DataFrame(x, schema=names).with_columns(y=y, g=read(folder, "keys").astype(np.int64)).rechunk()
    fit = lambda method: pl.col("y").least_squares.ols(*map(pl.col, names), add_intercept=True, mode="coefficients", solve_method=method)
    ways = [lambda fit: rows.group_by("g").agg(fit), lambda fit: rows.select(fit.over("g"))]
    return [lambda way=way, method=method: way(fit(method)) for way in ways for method in (None, "chol")]


print(min(statistics.median(timeit.repeat(job, number=1, repeat=9)) for job in globals()[sys.argv[1]](sys.argv[2])))
