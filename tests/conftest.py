"""Databases and servers. Set TREESERVE_TEST_POSTGRES_URL to test on PostgreSQL as well."""

import os
from contextlib import closing, contextmanager
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import make_url

from service.database import Database
from service.schema import migrate
from service.settings import Settings
from tests.processes import Command

POSTGRES_URL = os.environ.get("TREESERVE_TEST_POSTGRES_URL")


@pytest.fixture(scope="session", params=["sqlite", "postgresql"] if POSTGRES_URL else ["sqlite"])
def backend(request):
    return request.param


@contextmanager
def new_database(backend, folder):
    if backend == "sqlite":
        yield f"sqlite:///{folder}/treeserve.db"
        return
    name = f"treeserve_test_{uuid4().hex}"
    with psycopg.connect(POSTGRES_URL, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(POSTGRES_URL).set(database=name).render_as_string(hide_password=False)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def database_url(backend, tmp_path_factory):
    """The database behind `client`."""
    with new_database(backend, tmp_path_factory.mktemp(backend)) as url:
        yield url


@pytest.fixture(scope="session")
def client(database_url, tmp_path_factory):
    """A real server with a worker, shared by all tests: take names from `name`."""
    log_path = tmp_path_factory.mktemp("server") / "log"
    server = Command(["serve", "--port", "0"], database_url, log_path)
    try:
        with closing(server.connect()) as client:
            yield client
    finally:
        server.kill()
        print(server.log)


@pytest.fixture
def name():
    return f"n{uuid4().hex[:12]}"


@pytest.fixture
def empty_database_url(backend, tmp_path):
    """A database for one test alone, without tables."""
    with new_database(backend, tmp_path) as url:
        yield url


@pytest.fixture
def database(empty_database_url):
    """The same, migrated and open."""
    with closing(Database(Settings(database_url=empty_database_url).database_url)) as database:
        migrate(database)
        yield database
