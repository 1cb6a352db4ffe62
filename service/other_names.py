"""What we call the parameters that users know from R and scikit-learn."""

_THEIRS = {
    "learner.min_cp": "cp",
    "learner.prune": "ccp_alpha",
    "learner.min_split": "minsplit min_samples_split nodesize",
    "learner.min_leaf": "minbucket min_samples_leaf n.minobsinnode min_data_in_leaf",
    "learner.max_depth": "maxdepth depth",
    "learner.max_leaves": "max_leaf_nodes num_leaves interaction.depth",
    "learner.surrogates": "maxsurrogate",
    "learner.priors": "prior",
    "learner.criterion": "split",
    "learner.alpha, which is 1 minus that": "mincriterion",
    "learner.trees": "ntree n.trees num.trees n_estimators n_trees nrounds max_iter",
    "learner.features_per_split": "mtry max_features",
    "learner.sample_fraction": "sampsize max_samples",
    "learner.learning_rate": "shrinkage eta",
    "learner.subsample": "bag.fraction",
    "learner.l2": "l2_regularization reg_lambda",
    "learner.bins": "max_bin max_bins",
    "learner.lambdas": "lambda nlambda alphas",
    "the job's validation": "xval cv nfolds",
    "the job's weight": "weights sample_weight",
    "the job's seed": "random_state",
}
OUR_NAME = {theirs: ours for ours, names in _THEIRS.items() for theirs in names.split()}
