# Writes tests/fixtures/panels.txt: fixest's coefficients, and the half-widths of their 95% intervals,
# on an unbalanced panel with gaps whose rows are in no order. tests/suite/panels.rs makes the same rows.
#   Rscript tests/oracles/panels.R > tests/fixtures/panels.txt
library(fixest)
setFixest_notes(FALSE)
i <- (0:319 * 77) %% 320
i <- i[(i^2 + 3 * (i %/% 8)) %% 7 != 0]
d <- data.frame(firm = i %/% 8, year = 2001 + i %% 8, w = 1 + i %% 3)
d$state <- d$firm %% 5
d$treated <- as.numeric(d$firm %% 3 == 0)
d$c <- cos(2.1 * i^2)
d$z1 <- sin(i^2)
d$z2 <- cos(1.7 * i^2)
d$z3 <- sin(0.7 * i^2 + 1)
u <- sin(1.3 * i^2 + 2) * (1 + d$firm %% 2)
d$x <- 2 * d$z1 + d$z2 + 0.5 * u + 0.3 * sin(3.7 * i^2)
d$x2 <- 2 * d$z3 - d$z2 + 0.4 * u + 0.3 * cos(5.1 * i^2)
d$y <- d$x - 0.5 * d$x2 + d$c + sin(d$firm) + 0.1 * (d$year - 2000) * cos(d$firm) + u

d$last_x <- lag_fml(x ~ firm + year, 1, data = d)

cases <- list(
  event = list(y ~ c + i(year, treated, ref = 2004) | firm + year),
  trends = list(y ~ x + c | firm[year] + year),
  two_slopes = list(y ~ x | firm + state[year, c]),
  slopes_alone = list(y ~ x + c | year + firm[[z1]]),
  cells = list(y ~ x + c | firm + state^year),
  weighted = list(y ~ x + c | firm[year] + state^year, weights = ~w),
  lags = list(d(y) ~ l(y) + l(x, 2) + f(c) | firm),
  subset = list(y ~ last_x + c | firm, subset = ~ year >= 2003 & state != 2),
  instrument = list(y ~ c | x ~ z1),
  instruments = list(y ~ c | firm + year | x ~ z1 + z2, weights = ~w),
  two_endogenous = list(y ~ c | firm[year] | x + x2 ~ z1 + z2 + z3)
)
cat("#", R.version.string, "with fixest", format(packageVersion("fixest")), "\n")
line <- function(name, values) cat(name, sprintf("%.12g", values), "\n")
for (name in names(cases)) {
  settings <- list(data = d, panel.id = ~ firm + year, fixef.tol = 1e-11, fixef.iter = 1e6)
  m <- do.call(feols, c(cases[[name]], settings))
  line(name, coef(m))
  line(paste0(name, ":iid"), confint(m, vcov = "iid")[, 2] - coef(m))
  line(paste0(name, ":robust"), confint(m, vcov = "hetero")[, 2] - coef(m))
  line(paste0(name, ":firm"), confint(m, vcov = ~firm)[, 2] - coef(m))
}
first <- feols(x ~ c + z1, d, vcov = "hetero")
line("first_stage", c(coef(first)["z1"], se(first)["z1"], tstat(first)["z1"]^2))
