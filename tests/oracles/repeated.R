# Writes tests/fixtures/repeated.txt: a simulated trial with gaps and dropouts whose rows are in no order,
# and nlme's REML estimates on it.
#   Rscript tests/oracles/repeated.R > tests/fixtures/repeated.txt
library(nlme)
set.seed(1)
d <- expand.grid(visit = 1:5, id = 1:40)
d$arm <- d$id %% 2
d$x <- round(rnorm(200), 2)
d$w <- 1 + (d$id + d$visit) %% 3
errors <- c(replicate(40, arima.sim(list(ar = 0.6), 5))) * (1 + d$arm) * (1 + 0.1 * d$visit)
effects <- 3 * rnorm(40)[d$id] + rnorm(40)[d$id] * (d$visit - 3)
d$y <- round(d$x + 0.5 * d$visit * d$arm + effects + errors, 2)
d <- d[runif(200) > 0.1 & d$visit <= 2 + d$id %% 7, ]
d <- d[order(d$id, d$visit), ]

line <- function(name, values) cat(name, format(values, digits = 10, trim = TRUE), fill = 1e6)
shuffled <- d[sample(nrow(d)), ]
for (name in names(d)) line(name, shuffled[[name]])

f <- y ~ x + arm * visit
ar1 <- corAR1(form = ~ visit | id)
symmetric <- corSymm(form = ~ visit | id)
by_visit <- varIdent(form = ~ 1 | visit)
by_arm <- varIdent(form = ~ 1 | arm)
# nlminb stops short of five digits, so optim finishes from where it ends.
finish <- list(opt = "optim", msTol = 1e-16, msMaxIter = 2000, niterEM = 0)
generalized <- function(...) {
  parts <- gls(f, d, ...)$modelStruct
  gls(f, d, correlation = parts$corStruct, weights = parts$varStruct, control = finish)
}
mixed <- function(random, ...) {
  parts <- lme(f, d, random, ..., control = list(msMaxIter = 2000, returnObject = TRUE))$modelStruct
  lme(f, d, parts$reStruct, correlation = parts$corStruct, weights = parts$varStruct, control = finish)
}
cases <- list(
  ar1 = generalized(correlation = ar1),
  weighted = gls(f, d, correlation = ar1, weights = varFixed(~ I(1 / w))),
  spread = generalized(weights = by_arm),
  ar1_spread = generalized(correlation = ar1, weights = by_arm),
  unstructured = generalized(correlation = symmetric, weights = by_visit),
  unstructured_spread = generalized(correlation = symmetric, weights = varComb(by_visit, by_arm)),
  intercepts = mixed(~ 1 | id, correlation = ar1, weights = by_arm),
  slopes = mixed(~ visit | id, correlation = ar1, weights = by_arm)
)
for (name in names(cases)) {
  fit <- cases[[name]]
  table <- summary(fit)$tTable
  line(paste0(name, ".criterion"), -2 * c(logLik(fit)))
  line(paste0(name, ".coefficients"), table[, 1])
  line(paste0(name, ".errors"), table[, 2])
  correlation <- fit$modelStruct$corStruct
  if (!is.null(correlation)) line(paste0(name, ".correlations"), sort(coef(correlation, unconstrained = FALSE)))
}
