# Prints the versions of the peers in R.
packages <- c("fixest", "glmnet", "lme4", "MASS", "mgcv", "susieR")
cat(paste(packages, sapply(packages, packageDescription, fields = "Version")), sep = ", ")
