# Usage: Rscript ctree.R TABLE.csv TARGET
# Prints the seconds of party's ctree call alone, and the number of leaves.
suppressPackageStartupMessages(library(party))

arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
formula <- reformulate(".", response = arguments[2])

seconds <- system.time(fit <- ctree(formula, table))[["elapsed"]]
cat(seconds, length(unique(where(fit))), "\n")
