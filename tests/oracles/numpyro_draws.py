"""Quantiles from NumPyro's NUTS, for three models that combine a prior, an error law and terms.

It needs numpyro, and takes a few minutes.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

from common import write

numpyro.enable_x64()

# The same rows as `rows` in tests/suite/other_samplers.rs.
i = np.arange(96)
subject = i // 8
item = i % 8
a = 2.0 * ((subject + item) % 2) - 1
x = np.array([np.sin((i + 1) * (j + 2) ** 2 * 0.37 + j) for j in range(4)]).T
noise = np.tan(1.3 * np.sin(7.3 * i * i)) * np.exp(0.5 * x[:, 1])
y = 1 + 1.5 * x[:, 0] + np.sin(subject**2) + 0.6 * a * np.cos(3 * subject) + 0.7 * np.cos(item**2) + 0.5 * noise


def noise_sd():
    return numpyro.deterministic("sigma", jnp.sqrt(numpyro.sample("variance", dist.InverseGamma(3, 2))))


def intercepts():
    sd = numpyro.sample("sd", dist.HalfCauchy(1))
    effects = sd * numpyro.sample("standard", dist.Normal().expand([12]))
    numpyro.deterministic("first", effects[0])
    return effects[subject]


def student_with_groups():
    beta = numpyro.sample("beta", dist.Normal(0, 2).expand([2]))
    numpyro.deterministic("slope", beta[1])
    gamma = numpyro.sample("gamma", dist.Normal(0, 1 / x[:, 1].std()))
    nu = numpyro.sample("nu", dist.ImproperUniform(dist.constraints.greater_than(1), (), ()))
    numpyro.factor("nu_prior", dist.Gamma(2, 0.1).log_prob(nu))
    scale = noise_sd() * jnp.exp(gamma * (x[:, 1] - x[:, 1].mean()))
    numpyro.sample("y", dist.StudentT(nu, beta[0] + beta[1] * x[:, 0] + intercepts(), scale), obs=y)


def horseshoe_with_groups():
    sigma = noise_sd()
    tau = numpyro.sample("tau", dist.HalfCauchy(0.3))
    local = numpyro.sample("local", dist.HalfCauchy(1).expand([4]))
    beta = sigma * tau * local * numpyro.sample("z", dist.Normal().expand([4])) / x.std(axis=0)
    numpyro.deterministic("slope", beta[0])
    numpyro.deterministic("idle", beta[2])
    level = numpyro.sample("level", dist.ImproperUniform(dist.constraints.real, (), ()))
    numpyro.sample("y", dist.Normal(level + x @ beta + intercepts(), sigma), obs=y)


def crossed_slopes():
    beta = numpyro.sample("beta", dist.Normal(0, 2).expand([2]))
    numpyro.deterministic("slope", beta[1])
    mean = beta[0] + beta[1] * a
    for name, codes in [("subject", subject), ("item", item)]:
        first = numpyro.sample(f"{name}_intercept", dist.HalfCauchy(1))
        second = numpyro.sample(f"{name}_slope", dist.HalfCauchy(1))
        rho = numpyro.sample(f"{name}_cor", dist.Uniform(-1, 1))
        z = numpyro.sample(f"{name}_z", dist.Normal().expand([2, codes.max() + 1]))
        slopes = second * (rho * z[0] + jnp.sqrt(1 - rho**2) * z[1])
        mean = mean + first * z[0][codes] + a * slopes[codes]
    numpyro.sample("y", dist.Normal(mean, noise_sd()), obs=y)


def quantiles(model, names):
    run = MCMC(NUTS(model, target_accept_prob=0.95), num_warmup=1000, num_samples=20_000, progress_bar=False)
    run.run(jax.random.PRNGKey(1))
    draws = run.get_samples()
    return [np.quantile(draws[name], [0.1, 0.5, 0.9]).round(4) for name in names]


origin = f"The 0.1, 0.5 and 0.9 quantiles of 20,000 draws by NumPyro {numpyro.__version__}."
crossed = [f"{name}_{part}" for name in ["subject", "item"] for part in ["intercept", "slope", "cor"]]
write(
    "numpyro_draws",
    [
        ("STUDENT_WITH_GROUPS", origin, quantiles(student_with_groups, ["slope", "sigma", "sd", "gamma", "nu", "first"])),
        ("HORSESHOE_WITH_GROUPS", origin, quantiles(horseshoe_with_groups, ["slope", "idle", "sigma", "sd", "tau", "first"])),
        ("CROSSED_SLOPES", origin, quantiles(crossed_slopes, ["slope", "sigma", *crossed])),
    ],
)
