# Writes tests/fixtures/fixest.txt: fixest's standard errors of x on a panel with one singleton.
#   Rscript tests/oracles/fixest.R > tests/fixtures/fixest.txt
library(fixest)
i <- 0:119
d <- data.frame(y = sin(i^2) + cos(i^3) + i %% 5 + sin(i^2 %% 29), x = sin(i^2) + i / 50, z = cos(i), firm = ifelse(i == 7, 99, i^2 %% 29), year = i %% 5, team = i %% 7)
m <- feols(y ~ x + z | firm + year, d, fixef.tol = 1e-11, notes = FALSE)
cat("#", R.version.string, "with fixest", format(packageVersion("fixest")), "\n")
# Each term of the two-way matrix has its own number of clusters, as in sandwich's vcovCL.
each <- ssc(G.df = "conventional")
scales <- c(se(m, "hetero")[1], se(m, ~firm)[1], se(m, ~team)[1], sqrt(vcov(m, ~ firm + team, ssc = each, vcov_fix = FALSE)[1, 1]))
cat("scales", sprintf("%.12g", scales), "\n")
