# Usage: Rscript rpart.R TABLE.csv TARGET CP
# Prints the seconds of the rpart call alone, and its best cross-validated relative error.
library(rpart)

arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
formula <- reformulate(".", response = arguments[2])
control <- rpart.control(cp = as.numeric(arguments[3]), xval = 10)

set.seed(0)
seconds <- system.time(fit <- rpart(formula, table, control = control))[["elapsed"]]
cat(seconds, min(fit$cptable[, "xerror"]), "\n")
