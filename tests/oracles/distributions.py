"""Student-t and inverse-gamma tails, by integrating their densities in mpmath."""

import mpmath as mp
from scipy import stats

from common import write

mp.mp.dps = 40
DEGREES = [0.5, 1, 2.5, 30, 1999, 2001, 19999, 20001, 1e5, 1e7, 1e9]
TAILS = [1e-10, 0.025, 0.4]


def beyond(ln_density, start, width):
    """The integral from `start` outwards, in pieces that grow."""
    ends = [start + width * (2**k - 1) / 16 for k in range(17)]
    return abs(mp.quad(lambda u: mp.exp(ln_density(u)), ends))


def student(nu, tail):
    point, nu = float(f"{stats.t.isf(tail, nu):.6g}"), mp.mpf(nu)
    constant = mp.loggamma((nu + 1) / 2) - mp.loggamma(nu / 2) - mp.log(nu * mp.pi) / 2
    ln_pdf = lambda t: constant - (nu + 1) / 2 * mp.log1p(t * t / nu)
    return [nu, point, beyond(lambda u: ln_pdf(mp.exp(u)) + u, mp.log(point), 0.1), ln_pdf(mp.mpf(point))]


def inverse_gamma(nu, tail, upper):
    law, a = stats.invgamma(nu / 2, scale=nu / 2), mp.mpf(nu) / 2
    point = float(f"{law.isf(tail) if upper else law.ppf(tail):.9g}")
    ln_density = lambda u: a * mp.log(a) - mp.loggamma(a) - a * u - a * mp.exp(-u)
    width = (1 if upper else -0.02) / mp.sqrt(a)
    return [nu, point, beyond(ln_density, mp.log(point), width), ln_density(mp.log(point)) - mp.log(point)]


def sd_moments(nu):
    a = mp.mpf(nu) / 2
    mean = mp.sqrt(a) * mp.exp(mp.loggamma(a - 0.5) - mp.loggamma(a))
    return [nu, mean, mp.sqrt(a / (a - 1) - mean**2)]


origin = f"mpmath {mp.__version__} at 40 digits: "
write("distributions", [
    ("STUDENT", origin + "ν, t, P(T > t), ln pdf.", [student(nu, q) for nu in DEGREES for q in TAILS]),
    ("VARIANCE_BELOW", origin + "ν, v, P(V < v), ln pdf, for InvGamma(ν/2, ν/2).", [inverse_gamma(nu, q, False) for nu in DEGREES for q in TAILS]),
    ("VARIANCE_ABOVE", "The same with P(V > v).", [inverse_gamma(nu, q, True) for nu in DEGREES for q in TAILS]),
    ("SD_MOMENTS", origin + "ν, and the mean and sd of √V.", [sd_moments(nu) for nu in DEGREES[2:]]),
])
