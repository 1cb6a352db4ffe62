# Usage: Rscript elastic_net.R FOLDER FAMILY ALPHA THRESH
# Reads the arrays that elastic_net.py wrote, and writes back the seconds and CPU seconds of the
# cv.glmnet call alone, its best error, and the intercept and coefficients at the last penalty.
suppressMessages(library(glmnet))

arguments <- commandArgs(trailingOnly = TRUE)
array <- function(name) {
  path <- file.path(arguments[1], name)
  readBin(path, "double", file.size(path) / 8)
}
y <- array("outcomes")
x <- matrix(array("terms"), nrow = length(y))
folds <- array("folds") + 1
lambdas <- array("lambdas")
fit_with <- function(x, y, folds) {
  cv.glmnet(x, y, foldid = folds, lambda = lambdas, family = arguments[2],
            alpha = as.numeric(arguments[3]), thresh = as.numeric(arguments[4]), maxit = 1e7)
}

invisible(fit_with(x[1:100, 1:3], y[1:100], folds[1:100]))  # loads the code
times <- system.time(fit <- fit_with(x, y, folds))
last <- coef(fit$glmnet.fit)[, length(fit$glmnet.fit$lambda)]
seconds <- c(times[["elapsed"]], times[["user.self"]] + times[["sys.self"]])
writeBin(as.numeric(c(seconds, min(fit$cvm), last)), file.path(arguments[1], "result"))
