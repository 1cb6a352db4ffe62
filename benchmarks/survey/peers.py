"""What a program would do with libraries alone, in its own process: no HTTP, checks or storing."""

import io
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import polars as pl
from matplotlib.figure import Figure
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import base, linear_model, tree
from sklearnex import ensemble
from threadpoolctl import threadpool_limits

from benchmarks.survey.shapes import TARGET
from service.machine import usable_cpus

THREADS = usable_cpus()
SERVED_ROUNDS = 20

warnings.simplefilter("ignore")


class _LassoPath(base.BaseEstimator):
    def fit(self, values: np.ndarray, outcomes: np.ndarray) -> None:
        least = 1e-4 if len(values) > values.shape[1] else 1e-2
        linear_model.lasso_path(values, outcomes - outcomes.mean(), eps=least)


class Peers:
    def __init__(self, frame: pl.DataFrame) -> None:
        self._levels = {
            cells.name: pl.Enum(cells.drop_nulls().unique().sort())
            for cells in frame
            if cells.dtype == pl.String
        }
        self._frame, self.names = frame, frame.drop(TARGET).columns
        self.classes = list(self._levels[TARGET].categories) if TARGET in self._levels else []
        self._values = self._matrix(frame, self.names)
        self._outcomes = self._matrix(frame, [TARGET]).ravel()

    def _matrix(self, frame: pl.DataFrame, names: list[str]) -> np.ndarray:
        levels = {name: self._levels[name] for name in names if name in self._levels}
        return frame.select(names).cast(levels).select(pl.all().to_physical()).to_numpy() * 1.0

    def fit(self, method: str, report: dict[str, Any], fits: int) -> None:
        """As many fits as our job needs for its validation, of the size that its report shows."""
        if method == "boosting":
            stopping = 5 if len(self._values) <= 10_000 else 1  # the fits that find where to stop
            stopped_early = report["loss_curve"][0]["held_out"] is not None
            for _ in range(fits * (1 + stopping * stopped_early)):
                self._boost(report["trees"] // (len(self.classes) if self.classes[2:] else 1))
        elif method == "forest":
            kind = ensemble.RandomForestClassifier
            share = "sqrt"
            if not self.classes:
                kind, share = ensemble.RandomForestRegressor, 0.5
            forest = kind(200, max_features=share, min_samples_leaf=report["min_leaf"], n_jobs=-1)
            for _ in range(fits):
                forest.fit(np.nan_to_num(self._values, nan=-1), self._outcomes)
        else:
            estimator, values = self._single(method)
            with threadpool_limits(1), ThreadPoolExecutor(THREADS) as threads:
                copies = [base.clone(estimator) for _ in range(fits)]
                [*threads.map(lambda each: each.fit(values, self._outcomes), copies)]

    def _single(self, method: str) -> tuple[Any, np.ndarray]:
        if method in ("cart", "ctree"):
            kind = tree.DecisionTreeClassifier if self.classes else tree.DecisionTreeRegressor
            return kind(min_samples_split=20, min_samples_leaf=7, max_depth=30), self._values
        terms = self._frame.drop(TARGET).to_dummies(pl.selectors.string(), drop_first=True)
        gaps = [cells.is_null().alias(f"{cells.name}?") for cells in terms if cells.has_nulls()]
        values = terms.with_columns(gaps).fill_null(strategy="mean").to_numpy() * 1.0
        values = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)
        if method == "elastic_net":
            return _LassoPath(), values
        if self.classes:
            return linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky"), values
        return linear_model.LinearRegression(), values

    def _boost(self, rounds: int) -> lightgbm.Booster:
        settings = {"num_threads": THREADS, "verbosity": -1, "learning_rate": 0.05}
        settings |= {"bagging_fraction": 0.8, "bagging_freq": 1, "lambda_l2": 1}
        if self.classes[2:]:
            settings |= {"objective": "multiclass", "num_class": len(self.classes)}
        else:
            settings |= {"objective": "binary" if self.classes else "regression"}
        categories = [at for at, name in enumerate(self.names) if name in self._levels]
        rows = lightgbm.Dataset(self._values, self._outcomes, categorical_feature=categories)
        return lightgbm.train(settings, rows, rounds)

    @cached_property
    def served(self) -> lightgbm.Booster:
        return self._boost(SERVED_ROUNDS)

    def predict(self, rows: pl.DataFrame) -> pl.DataFrame:
        scores = self.served.predict(self._matrix(rows, self.names), num_threads=THREADS)
        return pl.DataFrame(scores.reshape(len(rows), -1), orient="row")

    def explain(self, rows: pl.DataFrame) -> str:
        shares = self.served.predict(self._matrix(rows, self.names), pred_contrib=True)
        return pl.DataFrame(shares[:, : len(self.names)], self.names, orient="row").write_json()

    def to_onnx(self) -> bytes:
        inputs = [("X", FloatTensorType([None, len(self.names)]))]
        graph = onnxmltools.convert_lightgbm(self.served, initial_types=inputs, zipmap=False)
        return graph.SerializeToString()

    def reload(self, text: str) -> None:
        lightgbm.Booster(model_str=text).model_to_string()


def plain_chart() -> None:
    """Two labelled lines as SVG."""
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for power in (1, 2):
        axes.plot(np.linspace(0, 1, 100) ** power, label=f"power {power}")
    axes.set(title="Title", xlabel="Across", ylabel="Up")
    axes.legend()
    figure.savefig(io.BytesIO(), format="svg")
