"""What the OpenAPI document says beyond the routes' own declarations."""

from typing import Any

from fastapi import FastAPI

from service import problems
from service.access.roles import role_for
from service.negotiation import JSON

TAGS = [
    {"name": "datasets", "description": "Tables to train on. A dataset never changes."},
    {"name": "jobs", "description": "Work done in the background, such as training."},
    {
        "name": "models",
        "description": "Versions, their reports, and the aliases that release them.",
    },
    {"name": "predictions", "description": "Rows or whole tables, scored by a version."},
    {"name": "inference", "description": "The Open Inference Protocol (KServe V2)."},
    {"name": "keys", "description": "API keys and their roles."},
    {"name": "health", "description": "Probes and metrics for whatever supervises the service."},
]

SECURITY_SCHEMES = {
    "bearer": {
        "type": "http",
        "scheme": "bearer",
        "description": "An API key. On loopback, none is needed until the first is made.",
    }
}

ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": problems.Problem, "description": "The request needs correcting."},
    "5XX": {"model": problems.Problem, "description": "The server or its database failed."},
}


class DescribedApp(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI gives errors their route's media type, but ours are always problem details."""
        schema = super().openapi()
        content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        schema["components"]["securitySchemes"] = SECURITY_SCHEMES
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                role = role_for(method.upper(), path)
                operation["security"] = [{"bearer": [role.value]}] if role else []
                for status in ERRORS:
                    operation["responses"][status]["content"] = content
                _name_body(operation, schema["components"]["schemas"])
        return schema


def _name_body(operation: dict[str, Any], components: dict[str, Any]) -> None:
    """Generators make up long names for an inline schema, but keep a component's."""
    body = operation.get("requestBody", {}).get("content", {}).get(JSON, {})
    if title := body.get("schema", {}).get("title"):
        components[title] = body["schema"]
        body["schema"] = {"$ref": f"#/components/schemas/{title}"}
