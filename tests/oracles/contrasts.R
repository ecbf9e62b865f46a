# Writes tests/fixtures/contrasts.txt: for each case, clubSandwich's 95% intervals of three contrasts.
#   Rscript tests/oracles/contrasts.R > tests/fixtures/contrasts.txt
suppressMessages(library(clubSandwich))
i <- 0:239
d <- data.frame(x = exp(sin(i^2) + cos(i %% 7)), z = cos(i) * (1 + i %% 3), firm = (i * i) %% 43, year = i %% 9, team = i %/% 20, pair = i %/% 2, w = 1 + i %% 4)
d$treated <- (d$firm < 7) * (d$year > 3)
d$y <- d$x + sin(d$firm^2) + cos(d$year^2) + (1 + abs(d$z)) * sin(i^3)
cat("#", R.version.string, "with clubSandwich", format(packageVersion("clubSandwich")), "\n")

# The contrasts are of x, z and treated. Precision weights make the model that of the rows times their roots.
show <- function(name, terms, cluster, weights = 1) {
  x <- model.matrix(as.formula(paste("~ x + z + treated +", terms)), d) * sqrt(weights)
  m <- lm(I(d$y * sqrt(weights)) ~ 0 + x)
  contrasts <- cbind(0, rbind(c(1, -1, 0), c(0.3, 2, 1), c(0, 0, 1)), matrix(0, 3, ncol(x) - 4))
  found <- linear_contrast(m, vcov = "CR2", cluster = cluster, contrasts = contrasts)
  cat(name, sprintf("%.12g", rbind(found$CI_L, found$CI_U)), fill = 1e4)
}
show("robust", "1", i)
show("by_firm", "1", d$firm)
show("by_pair", "1", d$pair)
show("firm_robust", "factor(firm)", i)
show("both_robust", "factor(firm) + factor(year)", i, d$w)
show("both_by_firm", "factor(firm) + factor(year)", d$firm)
show("both_by_year", "factor(firm) + factor(year)", d$year, d$w)
show("three_by_pair", "factor(firm) + factor(year) + factor(team)", d$pair)
