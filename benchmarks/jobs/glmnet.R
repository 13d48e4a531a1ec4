# Times glmnet on the arrays that glm.py wrote, and prints the seconds.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
setwd(arguments[1])
family <- arguments[2]
job <- arguments[3]
timeout <- as.numeric(arguments[4])

read_array <- function(name) {
  path <- paste0(name, ".bin")
  if (file.exists(path) && file.size(path) > 0) readBin(path, "double", file.size(path) / 8)
}
y <- read_array("y")
offsets <- read_array("offsets")
x <- if (is.null(offsets)) {
  matrix(read_array("values"), length(y))
} else {
  sparseMatrix(i = read_array("indices"), p = offsets, x = read_array("values"), index1 = FALSE,
               dims = c(length(y), length(offsets) - 1))
}
options <- list(family = family, weights = read_array("weights"), lambda = read_array("alphas"),
                standardize = FALSE, cox.ties = "efron")
if (job == "cv") options$foldid <- seq_len(nrow(x)) %% 5 + 1
if (family == "cox") y <- survival::Surv(y, read_array("events"))
if (family == "multinomial") y <- factor(y)

measure_seconds <- function() {
  solve <- if (job == "cv") cv.glmnet else glmnet
  call <- as.call(c(list(solve, quote(x), quote(y)), options))
  system.time(model <<- eval(call))[["elapsed"]]
}
# A warm-up, since the first call loads other packages.
invisible(coef(glmnet(x[, 1:10], y, family = family, nlambda = 3, lambda.min.ratio = 0.9,
                      cox.ties = "efron")))
invisible(cv.glmnet(matrix(rnorm(200), 50), rep(0:1, 25), family = "binomial", nfolds = 3))
# R cannot interrupt compiled code, so a forked process ends this one after the timeout.
parent <- Sys.getpid()
watchdog <- parallel::mcparallel({
  Sys.sleep(timeout)
  tools::pskill(parent, 14)  # SIGALRM
  tools::pskill(Sys.getpid(), tools::SIGKILL)
})
seconds <- measure_seconds()
invisible(tools::pskill(watchdog$pid, tools::SIGKILL))
if (seconds < 2) seconds <- min(seconds, replicate(if (seconds < 0.7) 3 else 1, measure_seconds()))

if (job != "cv") {
  solutions <- if (family == "multinomial") coef(model) else list(coef(model))
  if (family == "cox") solutions <- list(rbind(0, solutions[[1]]))
  writeBin(unlist(lapply(solutions, function(solution) as.vector(as.matrix(solution)))), "solutions.bin")
}
cat(seconds)
