"""Prints the seconds that one peer takes, at its fastest setting: fit.py PEER FILE FORMULA."""

import re
import sys
import warnings

import numpy as np
import polars as pl

from clock import typical


def names_in(text):
    return re.findall(r"\w+", text)


def glmm(path, formula):
    """With no degrees of freedom, and with its factors coded beforehand."""
    import glmm

    rows = pl.read_parquet(path).to_pandas()
    groups = re.findall(r"\| (\w+)", formula)
    factors = [name for name in rows if name in groups or rows[name].dtype.kind not in "fi"]
    rows = rows.astype({name: str for name in factors}).astype({name: "category" for name in factors})
    return lambda: glmm.fit(rows, formula, satterthwaite=False)


def within(path, formula):
    """The bare solve: no coding of levels, no rank and no regression."""
    import within

    rows = pl.read_parquet(path)
    columns, factors = map(names_in, formula.split("|"))
    codes = np.asfortranarray(rows.select(factors).to_numpy().astype(np.uint32))
    values = np.asfortranarray(rows.select(columns).to_numpy())
    return lambda: within.solve_batch(codes, values)


def bayesian_ridge(path, formula):
    from sklearn.linear_model import BayesianRidge

    rows = pl.read_parquet(path)
    [outcome] = names_in(formula)
    x = rows.drop(outcome).to_numpy()
    y = rows[outcome].to_numpy()
    return lambda: BayesianRidge().fit(x, y)


def polars(path, _formula):
    """It only reads the file."""
    read = pl.read_csv if path.endswith(".csv") else pl.read_parquet
    return lambda: read(path)


PEERS = {"glmm": glmm, "within": within, "BayesianRidge": bayesian_ridge, "polars": polars}

warnings.simplefilter("ignore")
peer, *arguments = sys.argv[1:]
print(typical(PEERS[peer](*arguments)))
