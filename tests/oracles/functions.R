# Writes tests/fixtures/functions.txt: for each formula, its names and then its rows from model.matrix.
#   Rscript tests/oracles/functions.R > tests/fixtures/functions.txt
d <- data.frame(
  t = 1:8, x = c(-2.5, 0, 1, 3, 3, 10, 1200, 4), m = c(1, NA, 3, NA, 5, 6, 2, 8),
  g = c("a", "b", "c", "a", NA, "c", "b", "a"), k = c(2, 1, 3, 1, 2, 3, 1, 2),
  flag = c(TRUE, FALSE, TRUE, TRUE, FALSE, FALSE, TRUE, FALSE), day = as.Date("2020-04-28") + 0:7
)
cat("#", R.version.string, "\n")
for (text in c(
  "sin(2 * pi * t / 12) + asinh(x)",
  "pmin(x, 3) + pmax(x, t, 2)",
  "ifelse(x > 0, log(abs(x)), 0) + ifelse(flag, t, -1)",
  "is.na(m) + ifelse(is.na(m), 0, m)",
  "I(!is.na(m) & m > 2) + is.na(g)",
  "ifelse(t > 3, m, 0)",
  "ifelse(x > 3, \"high\", ifelse(x > 0, \"mid\", \"low\"))",
  "cut(x, c(-Inf, 0, 3, 1000, Inf))",
  "cut(t, 3)",
  "cut(t, c(1, 4, 8), include.lowest = TRUE) + cut(k, c(1, 2, 3), right = FALSE, include.lowest = T)",
  "cut(t, c(0, 2, 6, 9), labels = c(\"young\", \"adult\", \"old\"))",
  "as.factor(k)",
  "I(g %in% c(\"a\", \"c\")) + I(t %in% c(1, 4:6)) + I(!k %in% 2)",
  "I(day >= \"2020-05-01\") + I(day == \"2020-04-29\") + I(day < as.Date(\"2020-05-04\"))",
  "I(flag == T) + I(flag == \"TRUE\" | t > 6)",
  "relevel(factor(10 * k), 2)"
)) {
  x <- model.matrix(as.formula(paste("~", text)), d)
  cat(text, paste(colnames(x)[-1], collapse = "\t"), paste(sprintf("%.15g", t(x)), collapse = " "), sep = "\n")
}
