# Prints the seconds that a peer's margins take, given the fit: margins.R FILE FORMULA QUESTION=VARIABLE
source("clock.R")
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], stringsAsFactors = TRUE)
fit <- lm(as.formula(arguments[2]), rows)
asked <- strsplit(arguments[3], "=")[[1]]

cat(typical(switch(asked[1],
  pairs = function() confint(pairs(emmeans::emmeans(fit, asked[2], data = rows), adjust = "none")),
  means = function() marginaleffects::avg_predictions(fit, variables = asked[2], newdata = rows),
  slope = function() marginaleffects::avg_slopes(fit, variables = asked[2], newdata = rows)
)), "\n")
