# As in benches/support/clock.rs. The first run also loads the package.
typical <- function(job) {
  once <- function() {
    start <- Sys.time()
    suppressWarnings(suppressMessages(job()))
    as.numeric(Sys.time() - start, units = "secs")
  }
  once()
  seconds <- once()
  while (length(seconds) < 3 || sum(seconds) < 1) seconds <- c(seconds, once())
  median(seconds)
}
