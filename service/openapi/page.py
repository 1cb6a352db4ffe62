"""Swagger UI at /docs, with nothing fetched from another host."""

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.staticfiles import StaticFiles


def add_docs_page(app: FastAPI) -> None:
    app.add_route("/docs", _show_docs, include_in_schema=False)
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))


async def _show_docs(_: Request) -> Response:
    """The addresses are relative, so that the page works behind a proxy's path prefix."""
    return get_swagger_ui_html(
        title="treeserve API",
        openapi_url="openapi.json",
        swagger_js_url="docs/assets/swagger-ui-bundle.js",
        swagger_css_url="docs/assets/swagger-ui.css",
        swagger_favicon_url="docs/assets/favicon.png",
        swagger_ui_parameters={"validatorUrl": None, "displayOperationId": True},
    )
