"""Linear models: least squares, logit and probit, the elastic net and RuleFit."""
