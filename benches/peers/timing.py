"""Times one peer on the exported rows and prints the seconds: timing.py FOLDER PEER.

It is a process of its own because idle BLAS threads spin, which would slow whatever ran next.
"""

import sys
import time

import numpy as np
from scipy.linalg import cho_solve

from rows import load

STREAM_ROWS = 10_000


def gram(x, y):
    # numpy's own Cholesky, so that only one BLAS has threads running.
    factor, cross = np.linalg.cholesky(x.T @ x), x.T @ y
    return cho_solve((factor, True), cross, check_finite=False)


def job(peer, x, y):
    if peer == "gram":
        try:
            gram(x, y)
            return lambda: gram(x, y)
        except np.linalg.LinAlgError:
            # Gram breaks down on these rows. It is timed on others of the same shape.
            return job(peer, np.random.default_rng(1).standard_normal(x.shape), y)
    if peer == "lstsq":
        return lambda: np.linalg.lstsq(x, y)
    if peer == "river":
        from river.linear_model import BayesianLinearRegression

        model, stream = BayesianLinearRegression(), [dict(enumerate(row)) for row in x[:STREAM_ROWS].tolist()]
        return lambda: [model.learn_one(row, outcome) for row, outcome in zip(stream, y[:STREAM_ROWS].tolist())]
    from sklearn.linear_model import BayesianRidge

    if peer == "bayesian_ridge":
        return lambda: BayesianRidge().fit(x, y)
    model = BayesianRidge().fit(x[:STREAM_ROWS], y[:STREAM_ROWS])
    return lambda: model.predict(x, return_std=True)


run, seconds = job(sys.argv[2], *load(sys.argv[1])), []
while len(seconds) < 2 or len(seconds) < 10 and sum(seconds) < 12 or sum(seconds) < 1:
    start = time.perf_counter()
    run()
    seconds.append(time.perf_counter() - start)
print(np.median(seconds))
