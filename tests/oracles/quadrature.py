"""The samplers' posteriors and Zellner-Siow model averaging, by brute-force integration."""

import itertools

import numpy as np
from scipy import integrate

from common import formula_data, write

x, y = formula_data(8, 4)
slopes, response = x[:, 2:] - x[:, 2:].mean(0), y - y.mean()
gram, cross, total = slopes.T @ slopes, slopes.T @ response, response @ response


def moments(weights, *values):
    weights = weights / weights.sum()
    means = [(weights * v).sum() for v in values]
    return [[m, np.sqrt((weights * (v - m) ** 2).sum())] for v, m in zip(values, means)]


def laplace():
    """Grids over both slopes and σ; λ is integrated out as a function of Σ|β|/σ."""
    b1, b2, sigma = np.meshgrid(np.arange(-900, 901) / 100, np.arange(-900, 901) / 100, np.exp(np.arange(-1.5, 3, 0.15)), sparse=True)
    rss = total - 2 * (cross[0] * b1 + cross[1] * b2) + gram[0, 0] * b1**2 + 2 * gram[0, 1] * b1 * b2 + gram[1, 1] * b2**2
    size = abs(b1) + abs(b2)
    known = moments(np.exp(-rss / 2 - size / 0.5), b1, b2)
    likelihood = sigma ** (-7 - 4) * np.exp(-(rss / 2 + 1) / sigma**2)
    own = moments(likelihood * np.exp(-size / 0.5), b1, b2, sigma)
    fixed = moments(likelihood * sigma**-2 * np.exp(-2 * size / sigma), b1, b2, sigma)
    lambdas, ratios = np.arange(0.005, 8, 0.01), np.arange(0, 90, 0.004)
    ln_mixed = np.log(np.exp(-np.outer(ratios, lambdas)) @ (lambdas**5 * np.exp(-(lambdas**2))))
    learned = moments(likelihood * sigma**-2 * np.exp(np.interp(size / sigma, ratios, ln_mixed)), b1, b2, sigma)
    return known, own, fixed, learned


def horseshoe():
    """A grid over the logarithms of both local scales and τ; β and σ in closed form."""
    grid = np.exp(np.arange(-20, 20, 0.25))
    s1, s2, tau = np.meshgrid(grid, grid, grid, sparse=True)
    cauchy = lambda s: s / (1 + s * s)
    a, d, b = gram[0, 0] + s1**-2, gram[1, 1] + s2**-2, gram[0, 1]
    det = a * d - b * b
    m1, m2 = (d * cross[0] - b * cross[1]) / det, (a * cross[1] - b * cross[0]) / det
    squares = total - m1 * cross[0] - m2 * cross[1]
    weights = cauchy(tau / 0.5) * cauchy(s1 / tau) * cauchy(s2 / tau) / (s1 * s2 * np.sqrt(det)) * squares**-3.5
    weights = weights / weights.sum()
    result = moments(weights, m1, m2)
    for line, variance in zip(result, (d / det, a / det)):
        line[1] = np.sqrt(line[1] ** 2 + (weights * variance * squares / 5).sum())
    return result


def hierarchy():
    """Four groups of 1, 2, 3 and 6 rows: a grid over τ and σ, with β and the flat μ in closed form."""
    groups, outcomes = np.repeat(range(4), [1, 2, 3, 6]), formula_data(12, 3)[1]
    outcomes = outcomes + 2 * groups
    counts, means = np.bincount(groups), np.bincount(groups, outcomes) / np.bincount(groups)
    tau, sigma = (g[..., None] for g in np.meshgrid(np.exp(np.arange(-12, 12, 0.05)), np.exp(np.arange(-2, 4, 0.05))))
    variances = tau**2 + sigma**2 / counts
    precision = (1 / variances).sum(-1, keepdims=True)
    mu = (means / variances).sum(-1, keepdims=True) / precision
    between = np.exp(-0.5 * ((means - mu) ** 2 / variances + np.log(variances)).sum(-1, keepdims=True)) / np.sqrt(precision)
    weights = tau / (1 + (tau / 2) ** 2) * between * sigma**-8 * np.exp(-((outcomes - means[groups]) ** 2).sum() / 2 / sigma**2)
    pooled = mu + tau**2 / variances * (means - mu)
    return [line[0] for line in moments(weights, pooled[..., :1], pooled[..., 3:], sigma, mu, tau)]


def zellner_siow(rows):
    """Every model fitted for itself, with adaptive quadrature over g."""
    x, y = formula_data(rows, 6)
    y = y - 1.7 * x[:, 1] + 0.7 * x[:, 2]
    z, c, new = x[:, 1:] - x[:, 1:].mean(0), y - y.mean(), np.array([0.5, -2, 3, 1, 0]) - x[:, 1:].mean(0)
    weight, inclusion, mean, second, noise = 0, np.zeros(5), np.zeros(5), np.zeros((5, 5)), 0
    for mask in map(np.array, itertools.product([False, True], repeat=5)):
        inverse, k = np.zeros((5, 5)), mask.sum()
        inverse[np.ix_(mask, mask)] = np.linalg.inv(z[:, mask].T @ z[:, mask])
        ols = inverse @ z.T @ c
        r2 = ols @ z.T @ c / (c @ c)

        def expect(power):
            def integrand(u):
                g = np.exp(u)
                factor = (1 + g) ** (-k / 2) * (1 - r2 * g / (1 + g)) ** (-(rows - 1) / 2)
                return np.sqrt(rows / 2 / np.pi / g) * np.exp(-rows / 2 / g) * factor * (g / (1 + g)) ** power
            return integrate.quad(integrand, -6, 90, points=[0, 3, 6, 12], epsabs=0, epsrel=1e-13, limit=500)[0]

        w, s, s2 = map(expect, range(3))
        weight, inclusion, mean = weight + w, inclusion + w * mask, mean + s * ols
        second += s2 * np.outer(ols, ols) + (s - s2 * r2) * (c @ c) / (rows - 3) * inverse
        noise += (w - s * r2) * (c @ c) / (rows - 3)
    inclusion, mean, noise = inclusion / weight, mean / weight, noise / weight
    covariance = second / weight - np.outer(mean, mean)
    latent = new @ covariance @ new + noise / rows
    return [inclusion, mean, np.sqrt(np.diag(covariance)), [y.mean() + new @ mean, latent, latent + noise, 0, 0]]


known, own, fixed, learned = laplace()
write("quadrature", [
    ("LAPLACE_KNOWN_NOISE", "On a grid: the mean and sd of each slope, with b = 0.5 and σ = 1.", known),
    ("LAPLACE_OWN_UNITS", "The same and of σ, with b = 0.5 and σ² ~ InvGamma(2, 1).", own),
    ("LAPLACE_FIXED_LAMBDA", "The same with λ = 2.", fixed),
    ("LAPLACE_LEARNED_LAMBDA", "The same with λ² ~ Gamma(2, 1).", learned),
    ("HORSESHOE", "On a grid: the mean and sd of each slope, with τ₀ = 0.5 and p(σ²) ∝ 1/σ².", horseshoe()),
    ("HIERARCHY", "On a grid: the means of the first and last coefficient, σ, μ and τ.", hierarchy()),
    ("ZELLNER_SIOW", "SciPy's `quad` for each model, at 12 and 200 rows: inclusion probabilities; means; sds; and\n/// the mean, latent and observation variance at (1, 0.5, −2, 3, 1, 0).", [zellner_siow(12), zellner_siow(200)]),
])
