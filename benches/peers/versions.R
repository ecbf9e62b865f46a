# Prints the versions of the peers in R.
packages <- c("dbarts", "emmeans", "fixest", "glmnet", "lme4", "marginaleffects", "MASS", "mgcv", "mmrm", "nlme", "susieR")
cat(paste(packages, sapply(packages, packageDescription, fields = "Version")), sep = ", ")
