"""Results of statsmodels, scikit-learn and ArviZ."""

import arviz as az
import numpy as np
import sklearn
import statsmodels
import statsmodels.api as sm
from sklearn.linear_model import Lasso
from statsmodels.stats import diagnostic, stattools
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

from common import formula_data, write

x, y = formula_data(60, 4)
y = y + 0.4 * np.sin(np.arange(60) / 4) * (1.5 + x[:, 1])
fit = sm.OLS(y, x).fit()
frame = fit.get_prediction(np.array([[1, 0.5, -2, 3]])).summary_frame(alpha=0.1).iloc[0]
time = sm.add_constant(np.arange(60.0))
checks = [
    stattools.durbin_watson(fit.resid),
    *diagnostic.acorr_breusch_godfrey(fit, 3)[:2],
    *diagnostic.het_breuschpagan(fit.resid, x)[:2],
    *diagnostic.het_breuschpagan(fit.resid, time)[:2],
]

kalman = KalmanFilter(1, 4, tolerance=0, transition=np.eye(4), selection=np.eye(4), obs_cov=[[0.25]])
kalman.bind(np.append(y, [np.nan] * 3))
kalman["design"] = formula_data(63, 4)[0].T[None]
kalman["state_cov"] = [[0.02, 0.01, 0, 0], [0.01, 0.03, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0.005]]
kalman.initialize_known(np.zeros(4), 4 * np.eye(4))
filtered = kalman.filter()


def lasso(rows, columns, alpha):
    x, y = formula_data(rows, columns)
    fit = Lasso(alpha, tol=1e-15, max_iter=10**7).fit(x[:, 1:], y)
    return [fit.intercept_, *(fit.coef_ + 0.0)]


rng = np.random.default_rng(1)


def chains(rho, offsets=0, scales=1):
    draws = rng.standard_normal((4, 101))
    for i in range(1, 101):
        draws[:, i] += rho * draws[:, i - 1]
    return np.round(100 * (draws.T * scales + offsets).T)


draws = [chains(0.6), chains(-0.5), chains(0.9, [0, 0, 0, 6]), chains(0, 0, [1, 1, 1, 5])]
summaries = [[az.rhat(d), az.ess(d), az.ess(d, method="tail"), np.ravel(az.mcse(d))[0]] for d in draws]

ols = f"statsmodels {statsmodels.__version__}: "
write("peers", [
    ("CONFIDENCE_INTERVALS", ols + "OLS `conf_int(0.1)`.", fit.conf_int(0.1)),
    ("PREDICTION_INTERVALS", ols + "90% intervals of the mean and an observation at (1, 0.5, −2, 3).", frame.iloc[2:]),
    ("LEVERAGE", ols + "the first entries of `hat_matrix_diag`.", fit.get_influence().hat_matrix_diag[:5]),
    ("RESIDUAL_CHECKS", ols + "Durbin-Watson, then the statistic and p-value of Breusch-Godfrey\n/// with 3 lags, and of Breusch-Pagan on x and on time.", checks),
    ("KALMAN_MEAN", ols + "the last filtered state of `KalmanFilter`.", filtered.filtered_state[:, 59]),
    ("KALMAN_COVARIANCE", "Its covariance.", filtered.filtered_state_cov[:, :, 59]),
    ("KALMAN_LOG_LIKELIHOOD", "Its log likelihood.", filtered.llf_obs.sum()),
    ("KALMAN_FORECASTS", "The means and variances of its next three forecasts.", [filtered.forecasts[0, 60:], filtered.forecasts_error_cov[0, 0, 60:]]),
    ("LASSO_TALL", f"scikit-learn {sklearn.__version__}: `Lasso` on 40 × 9 at alpha 0.3, 0.03 and 0.003.", [lasso(40, 9, a) for a in (0.3, 0.03, 0.003)]),
    ("LASSO_WIDE", "The same on 10 × 16 at alpha 0.01.", lasso(10, 16, 0.01)),
    ("DIAGNOSTICS", f"ArviZ {az.__version__}: `rhat`, bulk and tail `ess`, and `mcse` of each set of `DRAWS`.", summaries),
    ("DRAWS", "Sticky chains, antithetic ones, one chain apart, and one chain wider.", draws),
])
