# Prints the seconds that one peer takes, at its fastest setting: fit.R PEER FILE FORMULA [ERRORS [panel=UNIT,TIME]]
source("clock.R")
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
rows <- read.csv(arguments[2], stringsAsFactors = TRUE)
formula <- as.formula(gsub("lag(", "l(", arguments[3], fixed = TRUE))
setting <- strsplit(c(arguments, "iid")[4], "=")[[1]]

# mgcv's cubic regression splines are its quickest, and 20 is the number that bayeslm takes.
on_cubic_bases <- as.formula(gsub("s\\((\\w+)\\)", "s(\\1, bs = 'cr', k = 20)", arguments[3]))

on_cubic_bases <- as.formula(sub("period = 1", "bs = 'cc', k = 20", deparse1(on_cubic_bases), fixed = TRUE))

# fixest has only the corrections that need no leverage.
covariance <- switch(setting[1], HC1 = , HC2 = "hetero", CR1 = , CR2 = reformulate(setting[2]), "iid")

panel <- if (length(arguments) > 4) strsplit(arguments[5], "[=,]")[[1]][-1]

without_checks <- function() lme4::lmerControl(calc.derivs = FALSE)

# Repeated measures are of a subject at a visit.
ar1 <- function() nlme::corAR1(form = ~ visit | subject)
gls <- function() {
  if (setting[1] == "ar1") return(nlme::gls(formula, rows, correlation = ar1()))
  nlme::gls(formula, rows, correlation = nlme::corSymm(form = ~ visit | subject), weights = nlme::varIdent(form = ~ 1 | visit))
}
mmrm <- function() {
  structure <- if (setting[1] == "ar1") . ~ . + ar1(occasion | person) else . ~ . + us(occasion | person)
  mmrm::mmrm(update(formula, structure), transform(rows, occasion = factor(visit), person = factor(subject)))
}

dbarts <- function() {
  x <- rows[names(rows) != "y"]
  dbarts::bart(x, rows$y, x[1:1000, ], nskip = 500, ndpost = 1000, keeptrainfits = FALSE, verbose = FALSE)
}

job <- switch(peer,
  gls = gls,
  mmrm = mmrm,
  dbarts = dbarts,
  lme = function() nlme::lme(update(formula, . ~ . - (1 | subject)), rows, ~ 1 | subject, correlation = ar1()),
  lm = function() summary(lm(formula, rows)),
  rlm = function() summary(MASS::rlm(formula, rows)),
  fixest = function() summary(fixest::feols(formula, rows, vcov = covariance, panel.id = panel, nthreads = 1, lean = TRUE)),
  lme4 = function() lme4::lmer(formula, rows, control = without_checks()),
  gam = function() mgcv::gam(on_cubic_bases, data = rows, method = "REML"),
  gcv = function() mgcv::gam(on_cubic_bases, data = rows),
  bam = function() mgcv::bam(on_cubic_bases, data = rows, discrete = TRUE),
  glmnet = function() glmnet::cv.glmnet(model.matrix(formula, rows)[, -1], rows[[all.vars(formula)[1]]], alpha = 0)
)

cat(typical(job), "\n")
