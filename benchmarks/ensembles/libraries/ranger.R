# Usage: Rscript ranger.R CLASSES TREES MTRY THREADS REPEATS, in the folder that ranger.py fills.
# No classes means a regression, and no trees means ranger's defaults.
# Writes the predictions, and prints the seconds of the fit and of the prediction.
library(ranger)

given <- as.list(as.integer(commandArgs(trailingOnly = TRUE)))
names(given) <- c("classes", "trees", "mtry", "threads", "repeats")

numbers <- function(name) readBin(name, "double", file.size(name) / 8)
categorical <- numbers("categorical") == 1
rows <- function(name) as.data.frame(matrix(numbers(name), ncol = length(categorical)))
training <- rows("training")
held <- rows("held")
for (column in which(categorical)) {
  codes <- sort(unique(c(training[[column]], held[[column]])))
  training[[column]] <- factor(training[[column]], codes)
  held[[column]] <- factor(held[[column]], codes)
}
outcomes <- numbers("outcomes")
if (given$classes > 0) outcomes <- factor(outcomes)

grow <- function(x, y, ...) {
  ranger(
    x = x, y = y, probability = given$classes > 0, num.threads = given$threads,
    seed = 1, verbose = FALSE, oob.error = FALSE, ...
  )
}
fit <- function() {
  if (given$trees == 0) return(grow(training, outcomes))
  grow(
    training, outcomes, num.trees = given$trees, mtry = given$mtry, min.node.size = 1,
    respect.unordered.factors = if (any(categorical)) "order" else "ignore"
  )
}
timed <- function(action) {
  best <- Inf
  for (run in seq_len(given$repeats)) {
    started <- Sys.time()
    value <- action()
    best <- min(best, as.numeric(Sys.time() - started, units = "secs"))
    if (best >= 1) break
  }
  list(seconds = best, value = value)
}

fitted <- timed(fit)
predicted <- timed(function() {
  predict(fitted$value, held, num.threads = given$threads, verbose = FALSE)$predictions
})
predictions <- predicted$value
if (given$classes > 0) predictions <- predictions[, levels(outcomes)]
writeBin(as.vector(t(predictions)), "predictions")
cat(fitted$seconds, predicted$seconds, "\n")
