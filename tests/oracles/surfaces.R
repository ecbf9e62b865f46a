# Writes tests/fixtures/surfaces.txt: mgcv's root mean squared error over six samples of each case, by REML,
# at its own default k and at ours. tests/suite/surfaces.rs makes the same rows.
#   Rscript tests/oracles/surfaces.R > tests/fixtures/surfaces.txt
library(mgcv)
rows <- function(truth, copy, count = 500) {
  i <- 1:count
  share <- function(multiple) (((i + count * copy)^2 * multiple) %% 9973 + 0.5) / 9973
  d <- data.frame(x = share(1777), z = (i * 0.618034) %% 1)
  d$f <- truth(d$x, d$z)
  d$y <- d$f + 0.5 * sqrt(-2 * log(share(4021))) * cos(2 * pi * share(6899))
  d
}
error <- function(formula, truth, knots = NULL) {
  squares <- sapply(0:5, function(copy) {
    d <- rows(truth, copy)
    mean((fitted(gam(formula, data = d, method = "REML", knots = knots)) - d$f)^2)
  })
  sqrt(mean(squares))
}

season <- function(x, z) exp(sin(2 * pi * x)) + 0.5 * cos(6 * pi * x)
cycles <- c(y ~ s(x, bs = "cc"), y ~ s(x, bs = "cc", k = 20))
cat("season", sapply(cycles, error, season, list(x = 0:1)), fill = TRUE)

hill <- function(x, z, a, b) exp(-((x - a) / 0.3)^2 - ((z - b) / 0.4)^2)
hills <- function(x, z) 3 * hill(x, z, 0.2, 0.3) + 2 * hill(x, z, 0.7, 0.8)
ridges <- function(x, z) (1 + z) * sin(7 * x)
surfaces <- c(y ~ te(x, z), y ~ te(x, z, k = 9))
cat("hills", sapply(surfaces, error, hills), fill = TRUE)
cat("ridges", sapply(surfaces, error, ridges), fill = TRUE)
