"""The `treeserve` command. Each command imports what it needs, so that the others start quickly."""

import ipaddress
import json
import logging
import os
import signal
import socket
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from pydantic import ValidationError
from sqlalchemy import make_url, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from service.access import store as keys
from service.access.keyring import HOW_TO_MAKE_A_KEY, LOOK_SECONDS
from service.access.roles import Role
from service.database import Database, reason_for
from service.errors import Refusal
from service.processes import configure_logging, kept_running
from service.records import KeyRecord
from service.settings import Settings

WORKER = "service.worker.loop:run"
API = "service.server:run"
SHORTEST_SAFE_KEY = 20

log = logging.getLogger(__name__)
commands = typer.Typer(
    help="Train decision trees and serve their predictions. Settings are TREESERVE_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
key_commands = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
commands.add_typer(key_commands, name="keys")


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    processes: Annotated[int, typer.Option(min=1, max=256, help="API processes.")] = 1,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Run no jobs here.")] = False,
) -> None:
    """Migrate, then run the API and a worker."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinds, and so stops the children
    listener, *others = _listen(host, port, processes)
    migrate()
    address = f"[{host}]" if ":" in host else host
    log.info("Serving on http://%s:%d; Ctrl-C stops", address, listener.getsockname()[1])
    _advise_on_keys(ipaddress.ip_address(listener.getsockname()[0]).is_loopback)
    with ExitStack() as children:
        if others:  # the processes keep their metrics here, so that any of them can add them up
            folder = tempfile.TemporaryDirectory(prefix="treeserve-metrics-")
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = children.enter_context(folder)
        if not no_worker:
            children.enter_context(kept_running(WORKER))
        for other in others:
            children.enter_context(kept_running(API, [other.fileno()]))
        from service import server

        server.run(listener.detach())


@commands.command()
def worker() -> None:
    """Migrate, then run a worker alone."""
    migrate()
    from service.worker import loop

    loop.run()


@commands.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from alembic.util import CommandError

    from service import schema

    url = _settings().database_url
    try:
        with closing(Database(url)) as database:
            schema.migrate(database)
    except DBAPIError as error:
        shown = make_url(url).set(query={})  # prints without its password
        _fail(f"cannot use {shown}: {reason_for(error)}. Check TREESERVE_DATABASE_URL.")
    except CommandError as error:
        _fail(f"the database was made by a newer treeserve ({error}). Upgrade this one.")


@commands.command()
def backup(file: Path) -> None:
    """Copy a SQLite database to a new file. The service may be running."""
    database = Database(_settings().database_url)
    if not database.is_sqlite:
        _fail("this command is for SQLite. Back up PostgreSQL with pg_dump.")
    if file.exists():
        _fail(f"{file} exists already. Name a new file.")
    try:
        database.copy_sqlite_to(file)
    except sqlite3.Error as error:
        file.unlink(missing_ok=True)
        _fail(f"cannot copy {database.engine.url.database} to {file}: {error}.")


@commands.command()
def openapi() -> None:
    """Print the API's OpenAPI description."""
    from service.app import create_app

    print(json.dumps(create_app(_settings()).openapi(), indent=2))


@key_commands.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who or what will hold it.")],
    role: Annotated[Role, typer.Option(help="What it may do.")],
) -> None:
    """Make a key and print it, this once. From the first one on, calls need a key."""
    try:
        request = keys.KeyRequest(name=name, role=role)
    except ValidationError as error:
        _fail(f"{error.errors()[0]['ctx']['error']}.")
    with _changing_keys() as session:
        made = keys.create(session, request)
    print(made.key)


@key_commands.command("list")
def list_keys() -> None:
    """Print each key's id, role, time of making, state and name."""
    migrate()
    with closing(Database(_settings().database_url)) as database, database.read() as session:
        for key in session.scalars(select(KeyRecord).order_by(KeyRecord.number)):
            state = "revoked" if key.revoked_at else "active"
            print(f"{key.id}  {key.role:7}  {key.created_at:%FT%TZ}  {state:7}  {key.name}")


@key_commands.command("revoke")
def revoke_key(key: Annotated[str, typer.Argument(help="Its name or id.")]) -> None:
    """Revoke a key, in every process within a second."""
    with _changing_keys() as session:
        keys.revoke(session, key)


def main() -> None:
    configure_logging()
    commands()


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        _fail(f"TREESERVE_{str(first['loc'][0]).upper()} is not valid: {reason}.")


@contextmanager
def _changing_keys() -> Iterator[Session]:
    migrate()
    try:
        with closing(Database(_settings().database_url)) as database, database.write() as session:
            yield session
    except Refusal as refusal:
        _fail(refusal.detail)
    time.sleep(2 * LOOK_SECONDS)  # so that servers know of the change by a script's next line


def _advise_on_keys(on_loopback: bool) -> None:
    settings = _settings()
    if settings.admin_key:
        if len(settings.admin_key) < SHORTEST_SAFE_KEY:
            log.warning("TREESERVE_ADMIN_KEY is short enough to guess; use `openssl rand -hex 32`")
        return
    with closing(Database(settings.database_url)) as database, database.read() as session:
        if keys.any_made(session):
            return
    if on_loopback:
        log.info("No API key exists, so programs on this machine need none")
    else:
        log.warning("No API key exists, so calls are refused with 401. %s", HOW_TO_MAKE_A_KEY)


def _listen(host: str, port: int, count: int) -> list[socket.socket]:
    """A socket for each process: from a shared one, whichever woke first would take all callers."""
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        _fail(f"--host {host} is not an IP address. Use one, such as 127.0.0.1 or 0.0.0.0.")
    family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
    try:
        alone = socket.create_server((str(address), port), family=family)
        if count == 1:
            return [alone]
        with alone:  # it has shown that the port is free, which shared sockets would not
            place = alone.getsockname()[:2]
        return [socket.create_server(place, family=family, reuse_port=True) for _ in range(count)]
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        _fail(f"cannot listen on {host} port {port}: {reason}. Choose another --port or --host.")


def _fail(message: str) -> NoReturn:
    sys.exit(f"treeserve: {message}")
