"""The roles, and the one that each route needs."""

from enum import StrEnum

from service.errors import Forbidden


class Role(StrEnum):
    """Each may do all that those before it may."""

    PREDICT = "predict"
    TRAIN = "train"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        return _RANKS[self] >= _RANKS[needed]

    def require(self, needed: "Role", action: str = "This call") -> None:
        if not self.covers(needed):
            raise Forbidden(f"{action} needs a key with the role {needed}; this one has {self}.")

    def check_release(self, release: bool) -> None:
        if release:
            self.require(Role.ADMIN, "Releasing a version (`release`)")


_RANKS = {role: rank for rank, role in enumerate(Role)}

PUBLIC = None

ROUTE_ROLES: dict[str, Role | None] = {
    "GET /health/live": PUBLIC,
    "GET /health/ready": PUBLIC,
    "GET /v2/health/live": PUBLIC,
    "GET /v2/health/ready": PUBLIC,
    "GET /openapi.json": PUBLIC,
    "GET /docs": PUBLIC,
    "GET /docs/assets/{path}": PUBLIC,
    "GET /": PUBLIC,
    "GET /console/assets/{path}": PUBLIC,
    "GET /metrics": Role.PREDICT,
    "GET /v1/models/{ref}": Role.PREDICT,
    "GET /v1/models/{ref}/openapi.json": Role.PREDICT,
    "POST /v1/models/{ref}/predict": Role.PREDICT,
    "POST /v1/models/{ref}/explain": Role.PREDICT,
    "GET /v2": Role.PREDICT,
    "GET /v2/models/{name}": Role.PREDICT,
    "GET /v2/models/{name}/ready": Role.PREDICT,
    "POST /v2/models/{name}/infer": Role.PREDICT,
    "GET /v2/models/{name}/versions/{version}": Role.PREDICT,
    "GET /v2/models/{name}/versions/{version}/ready": Role.PREDICT,
    "POST /v2/models/{name}/versions/{version}/infer": Role.PREDICT,
    "POST /v1/datasets": Role.TRAIN,
    "GET /v1/datasets": Role.TRAIN,
    "GET /v1/datasets/{dataset}": Role.TRAIN,
    "GET /v1/datasets/{dataset}/rows": Role.TRAIN,
    "POST /v1/jobs": Role.TRAIN,
    "GET /v1/jobs": Role.TRAIN,
    "GET /v1/jobs/{job_id}": Role.TRAIN,
    "GET /v1/jobs/{job_id}/events": Role.TRAIN,
    "GET /v1/jobs/{job_id}/result": Role.TRAIN,
    "POST /v1/jobs/{job_id}/cancel": Role.TRAIN,
    "POST /v1/comparisons": Role.TRAIN,
    "GET /v1/models": Role.TRAIN,
    "GET /v1/models/{name}/versions": Role.TRAIN,
    "POST /v1/models/{name}/versions": Role.TRAIN,
    "GET /v1/models/{name}/aliases/{alias}/history": Role.TRAIN,
    "GET /v1/models/{ref}/document": Role.TRAIN,
    "GET /v1/models/{ref}/tree": Role.TRAIN,
    "GET /v1/models/{ref}/rules": Role.TRAIN,
    "GET /v1/models/{ref}/export": Role.TRAIN,
    "GET /v1/models/{ref}/partial-dependence": Role.TRAIN,
    "GET /v1/models/{ref}/plots": Role.TRAIN,
    "GET /v1/models/{ref}/plots/{name}.json": Role.TRAIN,
    "GET /v1/models/{ref}/plots/{name}.svg": Role.TRAIN,
    "POST /v1/models/{ref}/prune": Role.TRAIN,
    "POST /v1/models/{ref}/evaluate": Role.TRAIN,
    "POST /v1/models/{ref}/batch-predictions": Role.TRAIN,
    "GET /v1/schemas/model-document": Role.TRAIN,
    "PUT /v1/models/{name}/aliases/{alias}": Role.ADMIN,
    "DELETE /v1/models/{name}/aliases/{alias}": Role.ADMIN,
    "DELETE /v1/models/{ref}": Role.ADMIN,
    "DELETE /v1/datasets/{dataset}": Role.ADMIN,
    "DELETE /v1/jobs/{job_id}/result": Role.ADMIN,
    "POST /v1/keys": Role.ADMIN,
    "GET /v1/keys": Role.ADMIN,
    "DELETE /v1/keys/{key}": Role.ADMIN,
}


def role_for(method: str, template: str) -> Role | None:
    """A route that is not listed needs admin."""
    return ROUTE_ROLES.get(f"{'GET' if method == 'HEAD' else method} {template}", Role.ADMIN)
