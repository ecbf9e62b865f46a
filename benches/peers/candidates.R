# Times one peer on what benches/many.rs wrote: candidates.R PACKAGE FOLDER
# It prints its seconds, and the largest gap between its inclusion probabilities and ours.
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
read <- function(name) {
  path <- file.path(arguments[2], name)
  readBin(path, "double", file.size(path) / 8, endian = "little")
}
y <- read("y")
x <- matrix(read("x"), nrow = length(y), byrow = TRUE)[, -1]
seconds <- system.time(inclusion <- switch(arguments[1],
  susieR = susie(x, y, L = 20)$pip,
  # The same posterior: g = n, and every size equally likely. It takes its seed from the clock.
  BMS = coef(bms(data.frame(y, x), burn = 1e5, iter = 2e6, nmodel = 0, mcmc = "rev.jump", g = "UIP", mprior = "random",
                 mprior.size = ncol(x) / 2, start.value = 0, user.int = FALSE), order.by.pip = FALSE)[, "PIP"]
))[["elapsed"]]
cat(seconds, max(abs(inclusion - read("inclusion"))), "\n")
