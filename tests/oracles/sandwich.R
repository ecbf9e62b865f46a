# Writes tests/fixtures/sandwich.txt: for each case, the 95% intervals of its first three coefficients.
#   Rscript tests/oracles/sandwich.R > tests/fixtures/sandwich.txt
suppressMessages({library(sandwich); library(clubSandwich)})
i <- 0:89
d <- data.frame(x = sin(i^2) + cos(i %% 7), z = cos(i) * (1 + i %% 3), firm = (i * i) %% 23, year = i %% 9, w = 1 + i %% 4, pair = i %/% 2)
d$y <- d$x + sin(d$firm^2) + cos(d$year^2) + (1 + abs(d$x)) * sin(i^3)
show <- function(name, low, high) cat(name, sprintf("%.12g", rbind(low, high)[, 1:3]), fill = 1e4)
club <- function(name, m, cluster) with(conf_int(m, vcov = "CR2", cluster = cluster), show(name, CI_L, CI_U))
t_on <- function(name, m, v, df) show(name, coef(m) - qt(0.975, df) * sqrt(abs(diag(v))), coef(m) + qt(0.975, df) * sqrt(abs(diag(v))))
cat("#", R.version.string, "with sandwich", format(packageVersion("sandwich")), "and clubSandwich", format(packageVersion("clubSandwich")), "\n")

m <- lm(y ~ x + z, d)
firms <- length(unique(d$firm))
club("robust", m, i)
club("clustered", m, d$firm)
club("pairs", lm(y ~ x + z + factor(year), d), d$pair)
club("within", lm(y ~ 0 + x + z + I(x * z) + factor(firm), d), d$firm)
t_on("hc1", m, vcovHC(m, "HC1"), 87)
t_on("cr1", m, vcovCL(m, ~firm, type = "HC1"), firms - 1)
definite <- function(v) all(eigen(v)$values > 0)
stopifnot(definite(vcovCL(m, ~ firm + pair, type = "HC1")), !definite(vcovCL(m, ~ firm + year, type = "HC1")))
t_on("two_way", m, vcovCL(m, ~ firm + pair, type = "HC1"), firms - 1)
# A variance that is negative gives way to the sum of the one-way ones.
indefinite <- diag(vcovCL(m, ~ firm + year, type = "HC1"))
stopifnot(any(indefinite < 0), any(indefinite > 0))
one_ways <- diag(vcovCL(m, ~firm, type = "HC1") + vcovCL(m, ~year, type = "HC1"))
t_on("indefinite", m, diag(ifelse(indefinite > 0, indefinite, one_ways)), 8)

# Without Stata's correction: the largest of three variances, on the fewer degrees of freedom.
ways <- lapply(list(d$firm, d$year), function(cluster) conf_int(m, vcov = "CR2", cluster = cluster))
usual <- ways[[1]]$SE^2 + ways[[2]]$SE^2 - diag(vcovCL(m, paste(d$firm, d$year), type = "HC1"))
t_on("largest", m, diag(pmax(usual, ways[[1]]$SE^2, ways[[2]]$SE^2)), pmin(ways[[1]]$df, ways[[2]]$df))
t_on("newey_west", m, NeweyWest(m, 3, prewhite = FALSE, adjust = TRUE), 87)
t_on("driscoll_kraay", m, vcovPL(m, cluster = ~firm, order.by = ~year, lag = 2, adjust = TRUE), 8)

# Precision weights make the model that of the rows times their roots.
r <- sqrt(d$w)
scaled <- lm(I(r * y) ~ 0 + r + I(r * x) + I(r * z), d)
club("weighted_robust", scaled, i)
club("weighted_clustered", scaled, d$firm)
weighted <- lm(y ~ x + z, d, weights = w)
t_on("weighted_cr1", weighted, vcovCL(weighted, ~firm, type = "HC1"), firms - 1)

# The last two are written out from their definitions.
around <- function(meat) solve(crossprod(model.matrix(m))) %*% meat %*% solve(crossprod(model.matrix(m)))
cosines <- sqrt(2) * cos(pi * outer(i + 0.5, 1:8) / 90)
x <- model.matrix(m)
serial <- sapply(1:3, function(j) {
  weights <- drop(x %*% solve(crossprod(x))[, j])
  waves <- cosines * weights
  q <- crossprod(waves, qr.resid(qr(x), waves))
  c(sum(crossprod(waves, resid(m))^2) * sum(weights^2) / sum(diag(q)), sum(diag(q))^2 / sum(q^2))
})
t_on("serial", m, diag(serial[1, ]), serial[2, ])
time <- i + i %/% 10 * (i %/% 10)
t_on("gaps", m, around(t(estfun(m)) %*% pmax(1 - abs(outer(time, time, "-")) / 4, 0) %*% estfun(m)) * 90 / 87, 87)
