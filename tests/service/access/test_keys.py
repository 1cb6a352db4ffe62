import re
import socket
import subprocess
from contextlib import closing, contextmanager

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import text

from service.access.roles import ROUTE_ROLES, Role, role_for
from service.app import create_app
from service.database import Database
from service.processes import spawn, stop
from service.settings import Settings
from tests.conftest import new_database
from tests.processes import TREESERVE, Command, environment, eventually

ADMIN_KEY = "an-admin-key-from-the-environment"
ASSETS = {"/docs/assets/{path}": "favicon.png", "/console/assets/{path}": "icon.svg"}
PUBLIC = {"/", "/openapi.json", "/docs", *ASSETS} | {
    f"{prefix}/health/{probe}" for prefix in ("", "/v2") for probe in ("live", "ready")
}
ROUTES = [
    (method, route.path_format)
    for route in iter_route_contexts(create_app(Settings()).routes)
    for method in (route.methods or {"GET"}) - {"HEAD"}
]
JOB = {"model": "m", "dataset": "d", "target": "y"}
ROWS = {"rows": [{"x": 1}]}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def keys_command(url, *arguments):
    command = [TREESERVE, "keys", *arguments]
    return subprocess.run(command, env=environment(url), capture_output=True, text=True, timeout=60)


@contextmanager
def serving(url, folder, *options, **settings):
    server = Command(["serve", "--port", "0", *options], url, folder / "log", **settings)
    try:
        with closing(server.connect()) as client:
            client.server = server
            yield client
    finally:
        server.kill()


@pytest.fixture(scope="module")
def closed(backend, tmp_path_factory):
    """A server with a model, and headers for each role."""
    folder = tmp_path_factory.mktemp("closed")
    with new_database(backend, folder) as url, serving(url, folder, admin_key=ADMIN_KEY) as client:
        client.url, client.keys = url, {}
        admin = bearer(ADMIN_KEY)
        for role in Role:
            made = client.post("/v1/keys", json={"name": role, "role": role}, headers=admin)
            client.keys[role] = bearer(made.json()["key"])
        table = "x,y\n" + "".join(f"{x},{'ab'[x < 30]}\n" for x in range(60))
        client.post("/v1/datasets?name=d", content=table, headers=client.keys["train"])
        job = client.post("/v1/jobs?wait=170", json=JOB, headers=client.keys["train"])
        assert job.json()["state"] == "succeeded"
        yield client


def test_every_route_declares_a_role_and_no_other_does():
    assert {f"{method} {path}" for method, path in ROUTES} == set(ROUTE_ROLES)
    assert role_for("GET", "/undeclared") is Role.ADMIN


def test_every_route_but_the_public_ones_refuses_no_key_and_a_lesser_one(closed):
    described = closed.get("/openapi.json").json()["paths"]
    for method, template in ROUTES:
        path = re.sub(r"{\w+}", "nothing", template.replace("{path}", ASSETS.get(template, "")))
        reply = closed.request(method, path)
        if template in PUBLIC:
            assert reply.status_code == 200, path
            continue
        assert reply.status_code == 401, (method, path)
        assert reply.headers["WWW-Authenticate"].startswith("Bearer")
        assert ("error" if path.startswith("/v2") else "detail") in reply.json()
        (needed,) = described[template][method.lower()]["security"][0]["bearer"]
        assert needed == "admin" or method not in ("PUT", "DELETE")
        for role in Role:
            reply = closed.request(method, path, headers=closed.keys[role])
            if role.covers(Role(needed)):
                assert reply.status_code not in (401, 403, 500), (method, path, role)
            else:
                assert reply.status_code == 403, (method, path, role)
                assert f"role {needed}" in reply.text
    for method, path in ("HEAD", "/v1/models"), ("GET", "/v1/models/"), ("GET", "/nothing"):
        assert closed.request(method, path).status_code == 401


def test_a_loaded_model_needs_a_key_and_a_revoked_one_stops_working(closed):
    def predict(headers):
        return closed.post("/v1/models/m/predict", json=ROWS, headers=headers).status_code

    key = keys_command(closed.url, "create", "--role", "predict", "app").stdout.removesuffix("\n")
    assert [predict(bearer(key)), predict(bearer(key))] == [200, 200]
    assert [predict({}), predict(bearer(key[:-1])), predict({"Authorization": key})] == [401] * 3
    assert keys_command(closed.url, "revoke", "app").returncode == 0
    eventually(lambda: predict(bearer(key)) == 401, seconds=5)
    listed = keys_command(closed.url, "list").stdout
    assert re.search(r"predict .* revoked +app", listed)
    database = Database(Settings(database_url=closed.url).database_url)
    with closing(database), database.read() as session:
        stored = str(session.execute(text("SELECT * FROM api_keys")).all())
    for secret in (key[:-1], ADMIN_KEY):
        assert secret not in listed + stored + closed.server.log


def test_keys_are_managed_over_http(closed):
    admin, body = closed.keys["admin"], {"name": "ci", "role": "train"}
    made = closed.post("/v1/keys", json=body, headers=admin).json()
    assert closed.post("/v1/keys", json=body, headers=admin).status_code == 409
    assert closed.get("/v1/jobs", headers=bearer(made["key"])).status_code == 200
    assert closed.delete(f"/v1/keys/{made['id']}", headers=admin).status_code == 204
    assert closed.get("/v1/jobs", headers=bearer(made["key"])).status_code == 401
    assert closed.post("/v1/keys", json=body, headers=admin).status_code == 201
    listed = closed.get("/v1/keys", headers=admin)
    assert [bool(key["revoked_at"]) for key in listed.json()["items"][-2:]] == [True, False]
    assert made["key"] not in listed.text
    assert closed.delete("/v1/keys/a%00", headers=admin).status_code == 404


def test_only_admin_releases(closed):
    train = closed.keys["train"]
    document = closed.get("/v1/models/m/document", headers=train).json()
    candidates = [{"learner": {"method": "cart"}}, {"learner": {"method": "ctree"}}]
    for path, body in {
        "/v1/jobs": JOB | {"release": True},
        "/v1/comparisons": JOB | {"candidates": candidates, "release": True},
        "/v1/models/m/prune": {"cp": 0.5, "release": True},
        "/v1/models/m/versions?release=true": document,
    }.items():
        reply = closed.post(path, json=body, headers=train)
        assert (reply.status_code, "role admin" in reply.text) == (403, True), reply.text
    assert closed.post("/v1/models/m/versions", json=document, headers=train).status_code == 201
    assert closed.get("/v1/models/m", headers=train).json()["version"] == 1
    released = closed.post(path, json=document, headers=closed.keys["admin"])
    assert released.json()["aliases"] == ["live"]


def test_predict_reads_the_fields_but_not_the_report(closed):
    seen = {role: closed.get("/v1/models/m@1", headers=closed.keys[role]).json() for role in Role}
    assert seen["train"]["report"]
    assert seen["predict"] == seen["train"] | {"report": None, "request": None}


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:8000", 200),
        ("Host", "[::1]", 200),
        ("Host", "localhost.example.com", 403),
        ("Origin", "{own}", 200),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "null", 403),
        ("Sec-Fetch-Site", "same-origin", 200),
        ("Sec-Fetch-Site", "cross-site", 403),
        *((name, "x", 403) for name in ("Forwarded", "X-Forwarded-For", "X-Real-IP", "Via")),
    ],
)
def test_without_keys_only_local_programs_are_served(client, header, value, status):
    headers = {header: value.format(own=str(client.base_url).rstrip("/"))}
    assert client.get("/v1/models", headers=headers).status_code == status


def test_the_first_key_closes_the_service_for_good(empty_database_url, tmp_path):
    with serving(empty_database_url, tmp_path, "--no-worker") as client:
        key = client.post("/v1/keys", json={"name": "only", "role": "admin"}).json()["key"]
        assert client.get("/v1/models").status_code == 401
        assert client.delete("/v1/keys/only", headers=bearer(key)).status_code == 204
    with serving(empty_database_url, tmp_path, "--no-worker") as client:
        assert client.get("/v1/models").status_code == 401


def test_another_address_is_closed_until_a_key_is_made(empty_database_url, tmp_path):
    server = Command(
        ["serve", "--port=0", "--host=0.0.0.0", "--no-worker"], empty_database_url, tmp_path / "log"
    )
    try:
        port = server.logged(r"Serving on http://0.0.0.0:(\d+)")[1]
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False
        ) as client:
            assert client.get("/health/ready").status_code == 200
            reply = client.get("/v1/models")
            assert reply.status_code == 401
            assert "treeserve keys create" in reply.text
            assert "treeserve keys create" in server.log
            key = keys_command(empty_database_url, "create", "--role", "train", "me").stdout.strip()
            assert client.get("/v1/models", headers=bearer(key)).status_code == 200
    finally:
        server.kill()


def test_a_process_that_cannot_read_the_keys_is_closed_and_not_ready(database, empty_database_url):
    def rename(old, new):
        with database.write() as session:
            session.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    rename("api_keys", "hidden")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        env = environment(empty_database_url)
        process = spawn("service.server:run", [listener.fileno()], env)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            assert client.get("/v1/models").status_code == 503
            assert client.get("/health/ready").status_code == 503
            rename("hidden", "api_keys")
            eventually(lambda: client.get("/v1/models").status_code == 200, seconds=10)
            assert client.get("/health/ready").status_code == 200
            with database.write() as session:
                session.execute(text("DELETE FROM alembic_version"))
            assert "treeserve migrate" in client.get("/health/ready").json()["detail"]
    finally:
        stop(process)
