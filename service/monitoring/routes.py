"""The call that Prometheus scrapes."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

from service.dependencies import DatabaseDep
from service.monitoring import traffic
from service.monitoring.jobs import JobFigures

router = APIRouter(tags=["health"])


@router.get("/metrics", response_class=PlainTextResponse, response_model=str)
def get_metrics(database: DatabaseDep) -> PlainTextResponse:
    """Give the metrics, in Prometheus's text format."""
    text = generate_latest(traffic.registry()) + generate_latest(JobFigures(database))
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")
