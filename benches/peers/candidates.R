# Prints the seconds that susieR takes on what benches/many.rs wrote: candidates.R FOLDER
read <- function(name) {
  path <- file.path(commandArgs(trailingOnly = TRUE), name)
  readBin(path, "double", file.size(path) / 8, endian = "little")
}
suppressMessages(library(susieR))
y <- read("y")
x <- matrix(read("x"), nrow = length(y), byrow = TRUE)[, -1]
cat(system.time(susie(x, y, L = 20))[["elapsed"]], "\n")
