# Prints the versions of the peers in R.
packages <- c("emmeans", "fixest", "glmnet", "lme4", "marginaleffects", "MASS", "mgcv", "susieR")
cat(paste(packages, sapply(packages, packageDescription, fields = "Version")), sep = ", ")
