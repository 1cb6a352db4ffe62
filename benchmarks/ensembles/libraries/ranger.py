"""R's ranger, timed inside R: categories ordered by the outcome, and imputed values."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.ensembles.rows import categorical, imputed
from benchmarks.ensembles.trial import THREADS, Result, Trial


def forest(trial: Trial) -> Result:
    training, held = imputed(trial.training, trial.held)
    settings = trial.classes, trial.trees or 0, trial.features_per_split, THREADS, trial.repeats
    arrays = {
        "training": training.T,
        "held": held.T,
        "outcomes": trial.training.outcomes,
        "categorical": categorical(trial.training),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            np.ascontiguousarray(values, np.float64).tofile(Path(folder, name))
        command = ["Rscript", Path(__file__).resolve().with_suffix(".R"), *map(str, settings)]
        fit, predict = map(float, subprocess.check_output(command, cwd=folder).split())
        return Result(fit, predict, np.fromfile(Path(folder, "predictions")).reshape(len(held), -1))
