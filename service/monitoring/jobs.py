"""Figures of the queue and of ended jobs, read from the database that all workers share."""

from collections.abc import Iterable, Iterator
from typing import Any

from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import extract, func, select
from sqlalchemy.orm import Session

from service.clock import now
from service.database import OUTAGES, Database
from service.records import JobRecord, JobState

_BUCKETS = (0.1, 1, 5, 15, 60, 300, 900, 3600)


class JobFigures(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> list[Metric]:
        """An outage must not hide the counts of requests, so it is a figure itself."""
        try:
            with self._database.read() as session:
                figures = [*_queue(session), self._durations(session)]
        except OUTAGES:
            figures = []
        up = GaugeMetricFamily("treeserve_database_up", "1 if it could be read.", bool(figures))
        return [up, *figures]

    def _durations(self, session: Session) -> Metric:
        start, end = JobRecord.started_at, JobRecord.finished_at
        seconds = (
            (func.julianday(end) - func.julianday(start)) * 86_400
            if self._database.is_sqlite
            else extract("epoch", end - start)
        )
        within = [func.count().filter(seconds <= bound) for bound in _BUCKETS]
        groups: Iterable[Any] = session.execute(
            select(JobRecord.kind, JobRecord.state, func.sum(seconds), *within, func.count())
            .where(start.is_not(None), end.is_not(None))
            .group_by(JobRecord.kind, JobRecord.state)
        )
        durations = HistogramMetricFamily(
            "treeserve_job_duration_seconds", "From start to end.", labels=["kind", "state"]
        )
        bounds = [*(str(float(bound)) for bound in _BUCKETS), "+Inf"]
        for kind, state, total, *counts in groups:
            buckets = [*zip(bounds, counts, strict=True)]
            durations.add_metric([kind, str(state)], buckets, float(total))
        return durations


def _queue(session: Session) -> Iterator[Metric]:
    jobs = select(func.count(), func.min(JobRecord.created_at), now())
    depth, oldest, time = session.execute(jobs.where(JobRecord.state == JobState.QUEUED)).one()
    running = session.execute(jobs.where(JobRecord.state == JobState.RUNNING)).one()[0]
    age = (time - oldest).total_seconds() if depth else 0
    yield GaugeMetricFamily("treeserve_queue_depth", "Jobs that wait for a worker.", depth)
    yield GaugeMetricFamily("treeserve_queue_age_seconds", "Age of the oldest waiting job.", age)
    yield GaugeMetricFamily("treeserve_jobs_running", "Jobs that a worker holds.", running)
