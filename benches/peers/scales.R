# The jobs of benches/scales.rs. `scales.R write FOLDER` writes their rows, and
# `scales.R time FILE FORMULA` prints the seconds that lme4 or mgcv takes up to its summary.
arguments <- commandArgs(trailingOnly = TRUE)

# Every subject sees every item once, in one of four conditions.
crossed <- function(subject_sds, item_sds) {
  d <- expand.grid(subject = 1:56, item = 1:32)
  condition <- (d$subject + d$item) %% 4
  d$a <- condition %% 2 - 0.5
  d$b <- condition %/% 2 - 0.5
  z <- cbind(1, d$a, d$b, d$a * d$b)
  effects <- function(levels, sds) matrix(rnorm(levels * 4), levels) %*% diag(sds)
  by_subject <- rowSums(z * effects(56, subject_sds)[d$subject, ])
  by_item <- rowSums(z * effects(32, item_sds)[d$item, ])
  d$y <- 2 + 0.4 * d$a - 0.2 * d$b + by_subject + by_item + rnorm(nrow(d))
  d
}

curves <- function(rows, count) {
  shapes <- list(
    function(x) 2 * sin(pi * x), function(x) exp(2 * x), function(x) sin(12 * x), function(x) 0 * x
  )
  x <- matrix(runif(rows * count), rows, dimnames = list(NULL, paste0("x", seq_len(count) - 1)))
  parts <- sapply(seq_len(count), function(j) shapes[[(j - 1) %% 4 + 1]](x[, j]))
  data.frame(x, y = rowSums(parts) + rnorm(rows))
}

if (arguments[1] == "write") {
  set.seed(1)
  sets <- list(
    two = crossed(c(0.5, 0.3, 0, 0), c(0.6, 0.4, 0, 0)),
    four = crossed(c(0.5, 0.3, 0.2, 0), c(0.6, 0.4, 0, 0)),
    egsingle = mlmRev::egsingle,
    chem97 = mlmRev::Chem97,
    smooths4 = curves(400, 4),
    smooths8 = curves(2000, 8),
    noise = data.frame(x = runif(800), g = letters[1:8], y = rnorm(800))
  )
  for (name in names(sets)) {
    write.csv(sets[[name]], file.path(arguments[2], paste0(name, ".csv")), row.names = FALSE)
  }
} else {
  d <- read.csv(arguments[2], stringsAsFactors = TRUE)
  formula <- as.formula(arguments[3])
  is_mixed <- grepl("|", arguments[3], fixed = TRUE)
  suppressMessages(library(if (is_mixed) "lme4" else "mgcv", character.only = TRUE))
  fit <- function() if (is_mixed) lmer(formula, d) else gam(formula, data = d, method = "REML")
  once <- function() system.time(suppressWarnings(suppressMessages(summary(fit()))))[["elapsed"]]
  cat(median(replicate(3, once())), "\n")
}
