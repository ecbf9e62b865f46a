"""Prints the correct digits of bayeslm, LAPACK's QR and Gram as JSON: accuracy.py FOLDER.

The reference forms [X y]ᵀ[X y] exactly, in integers, and solves it with 320-bit arithmetic.
"""

import itertools
import json
import sys

import flint
import numpy as np
from scipy.linalg import cho_solve, solve_triangular

from rows import load, read

# Products of two 20-bit integers, summed over 2¹³ rows, are exact in float64.
SLICE_BITS, BLOCK_ROWS = 20, 8192


def exact_cross_products(a):
    exponents = np.frexp(abs(a).max(0))[1]
    sums = {}
    for start in range(0, len(a), BLOCK_ROWS):
        rest, slices = np.ldexp(a[start : start + BLOCK_ROWS], -exponents), []
        while rest.any():
            rest, whole = np.modf(np.ldexp(rest, SLICE_BITS))
            slices.append(whole)
        for i, j in itertools.combinations_with_replacement(range(len(slices)), 2):
            sums[i, j] = sums.get((i, j), 0) + (slices[i].T @ slices[j]).astype(np.int64)
    depth = max(i + j for i, j in sums)
    total = sum((part if i == j else part + part.T).astype(object) << SLICE_BITS * (depth - i - j) for (i, j), part in sums.items())
    shifts = [int(exponent) - SLICE_BITS * (depth + 2) // 2 for exponent in exponents]
    return [[flint.arb((entry, left + right)) for entry, right in zip(row, shifts)] for row, left in zip(total, shifts)]


def exact(x, y):
    flint.ctx.prec = 320
    (rows, p), cross = x.shape, exact_cross_products(np.column_stack([x, y]))
    identity = flint.arb_mat([[int(i == j) for j in range(p)] for i in range(p)])
    inverse = flint.arb_mat([row[:p] for row in cross[:p]]).solve(identity, algorithm="approx")
    coefficients = inverse * flint.arb_mat([row[p:] for row in cross[:p]])
    rss = cross[p][p] - sum(coefficients[j, 0] * cross[p][j] for j in range(p))
    errors = [(rss / (rows - p) * inverse[j, j]).sqrt() for j in range(p)]
    return [np.array([float(value.mid()) for value in values]) for values in (coefficients.entries(), errors, [rss])]


def from_triangle(r, coefficients, rss, rows):
    variances = (solve_triangular(r, np.eye(len(r))) ** 2).sum(1)
    return coefficients, np.sqrt(abs(rss) / (rows - len(r)) * variances), rss


def qr(x, y):
    r = np.linalg.qr(np.column_stack([x, y]), mode="r")
    return from_triangle(r[:-1, :-1], solve_triangular(r[:-1, :-1], r[:-1, -1]), r[-1, -1] ** 2, len(y))


def gram(x, y):
    try:
        r = np.linalg.cholesky(x.T @ x).T
    except np.linalg.LinAlgError:
        return 0, 0, 0
    coefficients = cho_solve((r, False), x.T @ y)
    return from_triangle(r, coefficients, y @ y - coefficients @ (x.T @ y), len(y))


def digits(found, truth):
    """Those of the worst entry, up to 15."""
    return float(-np.log10(np.clip(abs(found / truth - 1).max(), 1e-15, 1)) + 0.0)


x, y = load(sys.argv[1])
truth, ours = exact(x, y), [read(sys.argv[1], name) for name in ("coefficients", "errors", "rss")]
print(json.dumps([[digits(*pair) for pair in zip(fit, truth)] for fit in (ours, qr(x, y), gram(x, y))]))
