"""Routes that show a version: its document, tree, rules and metrics on a dataset."""

from itertools import chain
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse

from core.explain.rules import rules_text, rules_view, tree_view
from core.explain.views import RulesView, TreeView
from core.model.document import json_schema
from service import blobs
from service.bodies import JsonRoute
from service.dependencies import DatabaseDep, ExecutorDep
from service.models import catalog
from service.models.cache import LoadedDep
from service.models.documents import ModelDep
from service.models.evaluation import evaluate
from service.models.refs import RefDep
from service.models.schemas import Evaluation, EvaluationRequest
from service.negotiation import JSON, preferred

router = APIRouter(prefix="/v1", tags=["models"], route_class=JsonRoute)

TEXT = "text/plain"

TreeIndex = Annotated[int, Query(ge=0, description="Which of the model's trees, from 0.")]


@router.get("/models/{ref}/document", response_model=dict[str, Any])
def get_document(ref: RefDep, database: DatabaseDep) -> Response:
    """Download the model as JSON; the ETag is its SHA-256."""
    with database.read() as session:
        located = catalog.locate(session, ref)
    chunks = blobs.chunks(database, located.document_blob_id)
    first = next(chunks)  # read now, while a failure can still have its own status
    headers = {"ETag": f'"{located.sha256}"'}
    return StreamingResponse(chain([first], chunks), headers=headers, media_type=JSON)


@router.get("/schemas/model-document")
def get_document_schema() -> dict[str, Any]:
    """Give the JSON Schema of the model document."""
    return json_schema()


@router.get("/models/{ref}/tree")
def get_tree(model: ModelDep, tree: TreeIndex = 0) -> TreeView:
    """Show a tree's nodes, with their splits and surrogates."""
    return tree_view(model, tree)


@router.get(
    "/models/{ref}/rules",
    response_model=RulesView,
    responses={200: {"content": {TEXT: {"schema": {"type": "string"}}}}},
)
def get_rules(
    request: Request,
    model: ModelDep,
    tree: TreeIndex = 0,
    format: Annotated[
        Literal["json", "text"] | None, Query(description="By default `Accept` decides.")
    ] = None,
) -> RulesView | Response:
    """Show a tree as one rule for each leaf, in JSON or as text."""
    accept = request.headers.get("accept", "")
    if format == "text" or (format is None and preferred(accept, [JSON, TEXT]) == TEXT):
        return PlainTextResponse(rules_text(model, tree))
    return rules_view(model, tree)


@router.post("/models/{ref}/evaluate")
def evaluate_model(
    loaded: LoadedDep, body: EvaluationRequest, database: DatabaseDep, executor: ExecutorDep
) -> Evaluation:
    """Measure a version on a stored dataset that has the target."""
    return evaluate(database, loaded, body, executor)
