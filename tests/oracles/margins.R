# Writes tests/fixtures/margins.txt: what emmeans, marginaleffects, anova and clubSandwich say of
# unbalanced rows. Each line of estimates has every estimate, then every 95% lower and upper end.
#   Rscript tests/oracles/margins.R > tests/fixtures/margins.txt
suppressMessages({
  library(clubSandwich)
  library(emmeans)
  library(marginaleffects)
})
i <- 0:149
d <- data.frame(
  x = exp(sin(i^2)), z = cos(i) * (1 + i %% 3), w = 1 + i %% 4, firm = (i * i) %% 31, year = i %% 5,
  g = c("a", "b", "c")[1 + (i %% 7 > 3) + (i %% 7 > 5)], h = c("u", "v")[1 + (i %% 11 > 7)],
  t = as.numeric(i %% 13 > 8)
)
d$y <- exp(0.3 * d$x + 0.2 * (d$g == "b") + 0.1 * d$z * (d$h == "v") + 0.2 * sin(d$firm^2) + 0.4 * sin(i^3))
versions <- sapply(c("emmeans", "marginaleffects", "clubSandwich"), function(p) paste(p, packageVersion(p)))
cat("#", R.version.string, "with", paste(versions, collapse = ", "), "\n")

line <- function(name, ...) cat(name, sprintf("%.12g", c(...)), fill = 1e5)
of_emmeans <- function(name, found) {
  found <- as.data.frame(confint(found, adjust = "none"))
  line(name, found[[which(names(found) == "SE") - 1]], found$lower.CL, found$upper.CL)
}
of_effects <- function(name, found) line(name, found$estimate, found$conf.low, found$conf.high)

m <- lm(y ~ g * h + x + I(x^2) + z:h + t, d)
df <- df.residual(m)
of_emmeans("balanced_g", emmeans(m, "g"))
of_emmeans("balanced_g_by_h", emmeans(m, "g", by = "h"))
of_emmeans("balanced_g_at_x", emmeans(m, "g", by = "x", at = list(x = c(1, 2))))
of_emmeans("balanced_pairs", contrast(emmeans(m, "g"), "revpairwise"))
of_emmeans("balanced_pairs_by_h", contrast(emmeans(m, "g", by = "h"), "revpairwise"))
of_emmeans("balanced_slope_by_h", emtrends(m, "h", var = "z"))
line("balanced_joint", unlist(test(contrast(emmeans(m, "g"), "revpairwise"), joint = TRUE)$p.value))

# Richardson's differences give marginaleffects' standard errors their digits.
options(marginaleffects_numDeriv = list(method = "Richardson"))
of_effects("rows_g", avg_predictions(m, variables = "g", df = df))
of_effects("rows_by_h", avg_predictions(m, by = "h", df = df))
of_effects("rows_at_x", avg_predictions(m, variables = list(x = c(1, 2)), df = df))
of_effects("rows_effects_g", avg_comparisons(m, variables = "g", df = df))
of_effects("rows_slope_by_g", avg_slopes(m, variables = "x", by = "g", df = df, eps = 0.01))
weighted <- lm(formula(m), d[rep(seq_along(i), d$w), ])
of_effects("counted_g", avg_predictions(weighted, variables = "g", df = df.residual(weighted)))
precise <- lm(formula(m), d, weights = w)
of_effects("precise_g", avg_predictions(precise, variables = "g", df = df))

# Each test is its F, its two degrees of freedom and its tail.
of_anova <- function(name, small, large) {
  found <- anova(small, large)
  line(name, found$F[2], found$Df[2], found$Res.Df[2], found$`Pr(>F)`[2])
}
of_anova("anova_g:h", update(m, ~ . - g:h), m)
of_anova("anova_poly", lm(y ~ g, d), lm(y ~ g + poly(x, 3), d))
of_anova("anova_absorbed", lm(y ~ x + factor(firm), d), lm(y ~ x + g + factor(firm), d))
line("r_squared", summary(m)$r.squared, summary(precise)$r.squared)

of_wald <- function(name, terms, cluster, weights = 1) {
  x <- model.matrix(as.formula(paste("~ g + z + x +", terms)), d) * sqrt(weights)
  fit <- lm(I(d$y * sqrt(weights)) ~ 0 + x)
  found <- Wald_test(fit, constrain_zero(2:4), vcov = "CR2", cluster = cluster, test = "HTZ")
  line(name, found$Fstat, found$df_num, found$df_denom, found$p_val)
}
of_wald("wald_robust", "1", i)
of_wald("wald_by_firm", "1", d$firm)
of_wald("wald_weighted", "1", d$firm, d$w)
of_wald("wald_absorbed_robust", "factor(firm)", i)
of_wald("wald_absorbed", "factor(firm) + factor(year)", d$firm)
for (rows in c(2000, 3000)) {
  k <- seq_len(rows) - 1
  fit <- lm(I(sin(k^3) * (2 + cos(k))) ~ exp(2 * sin(k^2)) + I(k %% 50 == 0))
  found <- Wald_test(fit, constrain_zero(2:3), vcov = "CR2", cluster = k, test = "HTZ")
  line(paste0("wald_of_", rows), found$Fstat, found$df_num, found$df_denom, found$p_val)
}

# Duan's estimate: the mean of the inverse over every row and every residual.
smeared <- function(outcome, inverse) {
  fit <- lm(as.formula(paste(outcome, "~ g * x + z")), d)
  at <- function(level) mean(inverse(outer(predict(fit, transform(d, g = level)), resid(fit), "+")))
  sapply(c("a", "b", "c"), at)
}
line("smeared_log", smeared("log(y)", exp))
line("smeared_log1p", smeared("log1p(y)", expm1))
line("smeared_sqrt", smeared("sqrt(y)", function(root) root^2))
fit <- lm(log(y) ~ g * x + z, d)
factor <- mean(exp(resid(fit)))
line("smeared_slope", mean(exp(fitted(fit)) * (predict(fit, transform(d, x = x + 1)) - fitted(fit))) * factor)
line("smeared_rows", exp(fitted(fit))[1:3] * factor)
