"""Counts of requests and what they scored.

With PROMETHEUS_MULTIPROC_DIR set before this is imported, each process counts in a file there.
"""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.multiprocess import MultiProcessCollector

from service.visits import Visit

MOST_MODELS = 200
OTHER = "(other)"  # no model, route or method is spelt so

_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}
_BUCKETS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_CALL = ["method", "route", "model"]

disable_created_metrics()  # type: ignore[no-untyped-call]
_own = CollectorRegistry()
_requests = Counter(
    "treeserve_requests_total", "Requests answered.", [*_CALL, "status"], registry=_own
)
_seconds = Histogram(
    "treeserve_request_duration_seconds", "Time to answer.", _CALL, registry=_own, buckets=_BUCKETS
)
_rows = Counter("treeserve_rows_scored_total", "Rows predicted.", ["model"], registry=_own)
_unknown = Counter(
    "treeserve_unknown_categories_total",
    "Features in which a request had unknown categories.",
    ["model"],
    registry=_own,
)
_models = {""}


def count(visit: Visit, method: str, status: int, seconds: float) -> None:
    if len(_models) <= MOST_MODELS:
        _models.add(visit.model)
    model = visit.model if visit.model in _models else OTHER
    method = method if method in _METHODS else OTHER
    requests, durations = _call_series(method, visit.route or OTHER, model, status)
    requests.inc()
    durations.observe(seconds)
    if visit.rows and status == 200:
        rows, unknown = _model_series(model)
        rows.inc(visit.rows)
        if visit.unknown_categories:
            unknown.inc(visit.unknown_categories)


def registry() -> CollectorRegistry:
    """The counts of all of this server's API processes."""
    if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
        return _own
    MultiProcessCollector(merged := CollectorRegistry())  # type: ignore[no-untyped-call]
    return merged


@cache  # `labels` costs more than counting does
def _call_series(method: str, route: str, model: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(method, route, model, status), _seconds.labels(method, route, model)


@cache
def _model_series(model: str) -> tuple[Counter, Counter]:
    return _rows.labels(model), _unknown.labels(model)
