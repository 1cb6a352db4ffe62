"""Every feature of the service as a call over HTTP, with its baseline where it has one."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.server import Server
from benchmarks.survey.forms import FORMS, read_tensors, tensors, written
from benchmarks.survey.peers import SERVED_ROUNDS, Peers, plain_chart
from benchmarks.survey.shapes import TARGET, Shape
from benchmarks.tables import BenchmarkTable

METHODS = ("cart", "ctree", "forest", "boosting", "linear", "elastic_net", "rulefit")
# The job's form of each, and how many fits a program would need for it.
VALIDATIONS: dict[str, tuple[Any, int]] = {
    "none": ("none", 1),
    "holdout": ({"holdout": 0.3}, 1),
    "test dataset": ({"dataset": "test"}, 1),
    "5 folds": ({"folds": 5}, 6),
    "fold column": ({"fold_column": "fold"}, 4),
}
_DEFAULT_FITS = {"forest": 1, "boosting": 2}  # out of bag; again without the held-out rows
_TUNED_BY_FOLDS = ("cart", "elastic_net")
_SERVED = {"method": "boosting", "trees": SERVED_ROUNDS, "early_stopping": False}
_REPLIES = {
    "CSV": ("text/csv", pl.DataFrame.write_csv),
    "JSON": ("application/json", pl.DataFrame.write_json),
    "Parquet": ("application/vnd.apache.parquet", pl.DataFrame.write_parquet),
}
_MOST_CELLS_IN_A_SHEET = 2_500_000
_LEFT_OUT_ROWS, _EXPLAINED_ROWS = 40, 100  # at both sizes


class Call(NamedTuple):
    name: str
    ours: Callable[[], object]
    baseline: Callable[[], object] | None = None


class Calls:
    """Bodies and models are made when a call first needs them, so run each once before timing."""

    def __init__(self, server: Server, table: BenchmarkTable, shape: Shape) -> None:
        self._server, self._table, self._shape = server, table, shape
        self._frame = pl.read_parquet(table.parquet())
        self._peers = Peers(self._frame)
        self._features = self._frame.drop(TARGET)
        self._model = cache(self._train_once)
        server.upload(table)
        if shape.every_validation:
            self._upload("test", self._frame.sample(fraction=0.3, seed=0))
            self._upload("folded", self._frame.with_columns(fold=np.arange(len(self._frame)) % 3))
            self._upload("few", self._frame.head(_LEFT_OUT_ROWS))

    def __iter__(self) -> Iterator[Call]:
        for group in (self._uploads, self._jobs, self._predictions, self._views, self._plots):
            yield from group()

    def _uploads(self) -> Iterator[Call]:
        for name, form in FORMS.items():
            if name != "xlsx" or self._frame.height * self._frame.width <= _MOST_CELLS_IN_A_SHEET:
                body = cache(partial(form.write, self._frame))
                yield Call(
                    f"upload {name}",
                    lambda body=body: self._post("/v1/datasets", body()),
                    lambda body=body, form=form: written(form.read(body()).write_parquet),
                )
        yield Call("rows of a dataset", partial(self._get, f"/v1/datasets/{self._table.name}/rows"))

    def _jobs(self) -> Iterator[Call]:
        for method in METHODS:
            yield self._job(f"train {method}", method, _DEFAULT_FITS.get(method, 11))
            if not self._shape.every_validation:
                continue
            for name, (validation, fits) in VALIDATIONS.items():
                fits = 11 if fits == 1 and method in _TUNED_BY_FOLDS else fits
                dataset = "folded" if name == "fold column" else self._table.name
                request = {"validation": validation, "dataset": dataset}
                yield self._job(f"train {method}, {name}", method, fits, **request)
            request = {"validation": {"folds": "leave_one_out"}, "dataset": "few"}
            yield Call(f"train {method}, leave one out", partial(self._train, method, **request))
        for extra, options in ("bootstrap", {}), ("stability", {"resamples": 10}):
            yield Call(f"train cart, {extra}", partial(self._train, "cart", **{extra: options}))
        candidates = [{"method": "cart"}, {"method": "ctree"}, _SERVED | {"trees": 10}]
        comparison = {"dataset": self._table.name, "target": TARGET, "candidates": candidates}
        comparison["validation"] = {"folds": 3}
        yield Call("comparison", partial(self._server.job, "/v1/comparisons", comparison))

    def _job(self, name: str, method: str, fits: int, **request: Any) -> Call:
        def baseline() -> None:
            self._peers.fit(method, self._get("/v1/models/trained@latest").json()["report"], fits)

        ours = partial(self._train, method, **request)
        # scikit-learn has no logistic path to speak of; benchmarks.elastic_net has glmnet's.
        has_peer = method != "rulefit" and not (method == "elastic_net" and self._peers.classes)
        return Call(name, ours, baseline if has_peer else None)

    def _predictions(self) -> Iterator[Call]:
        peers, rows = self._peers, self._features
        peers.predict(rows.head(1))  # fits their model
        for name, (media_type, write) in _REPLIES.items():
            body, read = cache(partial(FORMS[name].write, rows)), FORMS[name].read
            yield Call(
                f"predict {name}",
                lambda body=body, accept=media_type: self._on("served", "predict", body(), accept),
                lambda b=body, r=read, w=write: written(partial(w, peers.predict(r(b())))),
            )
        all_rows, one_row = cache(partial(tensors, rows)), rows.head(1)
        for name, body in ("", all_rows), (", one row", partial(tensors, one_row)):
            yield Call(
                f"predict /v2{name}",
                lambda body=body: self._post(f"/v2/models/{self._model('served')}/infer", body()),
                lambda body=body: peers.predict(read_tensors(body())).write_json(),
            )
        record, read = FORMS["JSON"].write(one_row), FORMS["JSON"].read
        for name, query in ("one row", ""), ("one row with a query", "?strict=true"):
            yield Call(
                f"predict {name}",
                partial(self._on, "served", f"predict{query}", record),
                lambda: peers.predict(read(record)).write_json(),
            )
        dataset = {"dataset": self._table.name}
        yield Call(
            "batch job",
            lambda: self._server.job(f"{self._path('served')}/batch-predictions", dataset),
            lambda: peers.predict(pl.read_parquet(self._table.parquet())).write_csv(),
        )
        yield Call(
            "evaluate",
            lambda: self._server.send("POST", f"{self._path('served')}/evaluate", json=dataset),
            lambda: peers.predict(pl.read_parquet(self._table.parquet())),
        )
        some = FORMS["JSON"].write(rows.head(_EXPLAINED_ROWS))
        yield Call(
            "explain boosting",
            partial(self._on, "served", "explain", some),
            lambda: peers.explain(read(some)),
        )
        for method in ("cart", "forest", "elastic_net"):
            yield Call(f"explain {method}", partial(self._on, method, "explain", some))

    def _views(self) -> Iterator[Call]:
        peers = self._peers
        text = cache(lambda: peers.served.model_to_string())
        for method, view in (
            ("cart", "tree"),
            ("cart", "rules"),
            ("forest", "tree"),
            ("forest", "openapi.json"),
            ("forest", "document"),
            ("cart", "export?format=sql"),
            ("cart", "export?format=dot"),
            ("forest", "export?format=onnx"),
        ):
            yield Call(f"{view} of {method}", partial(self._on, method, view))
        yield Call("report of forest", lambda: self._get(self._path("forest")))
        onnx = "export?format=onnx"
        yield Call(f"{onnx} of boosting", partial(self._on, "served", onnx), peers.to_onnx)
        yield Call("prune", partial(self._on, "cart", "prune", b'{"cp": 0.001}'))
        for name, method, baseline in (
            ("boosting", "served", lambda: peers.reload(text())),
            ("forest", "forest", None),
        ):
            document = cache(lambda method=method: self._on(method, "document").content)
            yield Call(
                f"import {name}",
                lambda document=document: self._post("/v1/models/imported/versions", document()),
                baseline,
            )

    def _plots(self) -> Iterator[Call]:
        by_method = {
            "cart": ["tree", "cp", "rate"],
            "forest": ["importance", "learning-curve", "partition", "partial-dependence"],
            "served": ["roc", "calibration", "confusion"] if self._peers.classes else [],
            "elastic_net": ["lasso-path"],
        }
        for method, names in by_method.items():
            for name in names:
                ours = partial(self._on, method, f"plots/{name}.svg")
                yield Call(f"plot {name}", ours, plain_chart)

    def _train(self, method: str, model: str = "trained", **request: Any) -> None:
        learner: dict[str, Any] = {"method": method}
        if method == "served":
            learner = _SERVED
        elif method == "boosting" and self._shape.rounds:
            learner = _SERVED | {"trees": self._shape.rounds}
        table = {"dataset": self._table.name, "target": TARGET}
        self._server.job("/v1/jobs", table | request | {"model": model, "learner": learner})

    def _train_once(self, method: str) -> str:
        self._train(method, model := f"{self._table.name}-{method}")
        return model

    def _path(self, method: str) -> str:
        return f"/v1/models/{self._model(method)}"

    def _on(self, method: str, call: str, body: bytes | None = None, accept: str = "*/*") -> Any:
        verb, path = "GET" if body is None else "POST", f"{self._path(method)}/{call}"
        return self._server.send(verb, path, content=body, headers={"Accept": accept})

    def _get(self, path: str) -> Any:
        return self._server.send("GET", path)

    def _post(self, path: str, body: bytes) -> Any:
        return self._server.send("POST", path, content=body)

    def _upload(self, name: str, frame: pl.DataFrame) -> None:
        self._post(f"/v1/datasets?name={name}", FORMS["Parquet"].write(frame))
