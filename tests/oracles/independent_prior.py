"""A normal prior independent of the noise: a dense mpmath solve at every Gauss-Legendre node."""

import mpmath as mp
import numpy as np
from scipy import optimize, stats

from common import formula_data, write

mp.mp.dps = 120


def solve(x, y, mean, sd, shape, scale, edges, copies=1):
    x, y, mean, p = mp.matrix(x.tolist()), mp.matrix(list(y)), mp.matrix(mean), len(sd)
    gram, cross, squares, rows = copies * x.T * x, copies * x.T * y, copies * (y.T * y)[0], copies * x.rows
    prior = mp.diag([1 / mp.mpf(s) ** 2 for s in sd])
    constant = -rows * mp.log(2 * mp.pi) / 2 - sum(mp.log(s) if np.isfinite(s) else 0 for s in sd)
    if shape > 0:
        constant += shape * mp.log(scale) - mp.loggamma(shape)
    nodes = []
    for low, high in zip(edges, edges[1:]):
        for point, weight in zip(*np.polynomial.legendre.leggauss(12)):
            u = (mp.mpf(low) + high) / 2 + (mp.mpf(high) - low) / 2 * point
            v = mp.exp(u)
            precision, pull = prior + gram / v, prior * mean + cross / v
            covariance = precision**-1
            center = covariance * pull
            misfit = squares / v + (mean.T * prior * mean)[0] - (pull.T * center)[0]
            ln = constant - (shape + mp.mpf(rows) / 2) * u - scale / v - (mp.log(mp.det(precision)) + misfit) / 2
            nodes.append((mp.exp(ln) * weight * (high - low) / 2, v, center[p - 1], covariance[p - 1, p - 1]))
    total = sum(node[0] for node in nodes)
    weights, noise, centers, variances = (np.array([float(node[k] / (total if k == 0 else 1)) for node in nodes]) for k in range(4))

    average = weights @ centers
    spread = np.sqrt(weights @ (variances + (centers - average) ** 2))
    excess = lambda b, q: np.log(weights @ stats.norm.cdf(b, centers, np.sqrt(variances)) + 1e-300) - np.log(q)
    quantiles = [optimize.brentq(excess, average - 1e4 * spread, average + 50 * spread, (q,), 1e-13 * spread, maxiter=500) for q in (1e-10, 0.025, 0.9)]
    below = np.cumsum(weights.reshape(-1, 12).sum(1))
    marks = [np.argmin(abs(np.log(below + 1e-300) - np.log(q))) for q in (1e-6, 0.7)]
    noise_points = [value for k in marks for value in (np.exp(edges[k + 1]), below[k])]
    return [mp.log(total), average, spread, *quantiles, weights @ np.sqrt(noise), *noise_points]


def grid(low, high, count):
    return list(np.linspace(low, high, count))


x, y = formula_data(12, 4)
billion = np.log(np.linalg.lstsq(x, y, rcond=None)[1][0] / 12)
modes = np.array([9.9, 10.1] * 6)
cases = [
    ("ONE_ROW", solve(np.array([[2.0]]), [3.0], [0.5], [1.0], 0.25, 0.5, grid(-8, 160, 337))),
    ("TWO_MODES", solve(np.ones((12, 1)), modes, [0], [1.0], 0.01, 0.01, grid(-10, 18, 113))),
    ("BILLION_ROWS", solve(x, y, [0, 1, 0, 0.5], [1, 1, 1, 1e-3], 2, 1, grid(billion - 1e-3, billion + 2e-2, 526), 10**8)),
    ("MIXED_SCALES", solve(x, y, [0, 2, 0, 0.1], [np.inf, 1e-7, 1e8, 0.3], -0.5, 0, grid(-8, 24, 129))),
    ("FEW_ROWS", solve(*formula_data(3, 6), [0] * 6, [1] * 6, -0.5, 0, grid(-90, 70, 321))),
]
layout = "Log evidence; the last coefficient's mean, sd and 1e-10, 0.025 and 0.9 quantiles; `E[σ]`; twice\n/// σ² and its cdf."
write("independent_prior", [(name, f"mpmath {mp.__version__} at 120 digits.\n/// {layout}", values) for name, values in cases])
