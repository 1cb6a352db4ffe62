"""oneDAL through scikit-learn-intelex: histograms of 256 bins, on codes and imputed values."""

import logging

from sklearnex import ensemble

from benchmarks.ensembles.libraries.scikit_learn import measure, new_forest
from benchmarks.ensembles.rows import imputed
from benchmarks.ensembles.trial import Result, Trial


def forest(trial: Trial) -> Result:
    # The extension hands what it cannot do to scikit-learn, and only its log says so.
    messages: list[str] = []
    log = logging.getLogger("sklearnex")
    log.setLevel(logging.INFO)
    log.filters = [lambda record: messages.append(record.getMessage())]
    result = measure(trial, new_forest(trial, ensemble), *imputed(trial.training, trial.held))
    if not messages or not all("running accelerated version" in text for text in messages):
        raise RuntimeError(f"oneDAL did not do all the work: {messages}")
    return result
