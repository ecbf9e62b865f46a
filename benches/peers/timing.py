"""Prints the seconds that one peer takes on the exported rows: timing.py FOLDER PEER.

It is a process of its own because idle BLAS threads spin, which would slow whatever ran next.
"""

import sys

import numpy as np
from scipy.linalg import cho_solve

from clock import typical
from rows import load

STREAM_ROWS = 10_000


def gram(x, y):
    def solve():
        # numpy's own Cholesky, so that only one BLAS has threads running.
        factor = np.linalg.cholesky(x.T @ x)
        return cho_solve((factor, True), x.T @ y, check_finite=False)

    try:
        solve()
    except np.linalg.LinAlgError:
        # Gram breaks down on these rows. It is timed on others of the same shape.
        x = np.random.default_rng(1).standard_normal(x.shape)
    return solve


def river(x, y):
    from river.linear_model import BayesianLinearRegression

    model = BayesianLinearRegression()
    stream = [dict(enumerate(row)) for row in x[:STREAM_ROWS].tolist()]
    return lambda: [model.learn_one(row, outcome) for row, outcome in zip(stream, y[:STREAM_ROWS].tolist())]


def predict(x, y):
    from sklearn.linear_model import BayesianRidge

    model = BayesianRidge().fit(x[:STREAM_ROWS], y[:STREAM_ROWS])
    return lambda: model.predict(x, return_std=True)


PEERS = {"gram": gram, "river": river, "predict": predict}

folder, peer = sys.argv[1:]
print(typical(PEERS[peer](*load(folder))))
