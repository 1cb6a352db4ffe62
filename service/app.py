"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI

from service import health, problems
from service.access import routes as keys
from service.access.keyring import Keyring
from service.batches import routes as batches
from service.comparisons import routes as comparisons
from service.console.page import add_console
from service.database import Database
from service.datasets import routes as datasets
from service.explanations import routes as explanations
from service.inference import routes as inference
from service.jobs import routes as jobs
from service.jobs.watcher import JobWatcher
from service.models import exports as model_exports
from service.models import routes as model_routes
from service.models import typed_api
from service.models import views as model_views
from service.models.cache import ModelCache
from service.monitoring import routes as monitoring
from service.openapi.document import ERRORS, TAGS, DescribedApp
from service.openapi.page import add_docs_page
from service.plots import routes as plots
from service.predictions import routes as prediction_routes
from service.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    app = DescribedApp(
        title="treeserve",
        summary="Train decision trees and serve their predictions.",
        version=version("treeserve"),
        lifespan=_lifespan,
        openapi_tags=TAGS,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.database = Database(settings.database_url)
    app.state.keyring = Keyring(app.state.database, settings.admin_key)
    app.state.stopping = False
    app.state.models = ModelCache(app.state.database, settings.model_cache_bytes)
    app.state.watcher = JobWatcher(app.state.database, app.state.models.forget)
    # Shared, so that large batches at the same time take no more threads than one does.
    app.state.executor = ThreadPoolExecutor(settings.threads, "scoring")
    # Apart from those, so that no prediction waits behind an explanation.
    app.state.explaining = ThreadPoolExecutor(settings.threads, "explaining")
    app.state.imports = CapacityLimiter(settings.max_imports)
    problems.add_handlers(app)
    add_docs_page(app)
    add_console(app)
    for router in (
        health.router,
        monitoring.router,
        keys.router,
        datasets.router,
        jobs.router,
        comparisons.router,
        model_routes.router,
        model_views.router,
        model_exports.router,
        plots.router,
        typed_api.router,
        prediction_routes.router,
        explanations.router,
        batches.router,
        inference.router,
    ):
        app.include_router(router, responses=ERRORS)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    copies = app.state.models, app.state.keyring
    following = [asyncio.create_task(copy.follow_changes()) for copy in copies]
    await app.state.keyring.catch_up(patience=30)
    yield
    for task in following:
        task.cancel()
    app.state.executor.shutdown(cancel_futures=True)
    app.state.explaining.shutdown(cancel_futures=True)
    app.state.database.close()
