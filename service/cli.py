"""The `treeserve` command. Each command imports what it needs, so that the others start quickly."""

import ipaddress
import json
import logging
import os
import signal
import socket
import sys
from contextlib import ExitStack, closing
from typing import Annotated, NoReturn

import typer
from pydantic import ValidationError
from sqlalchemy import make_url
from sqlalchemy.exc import DBAPIError

from service.database import Database, reason_for
from service.processes import configure_logging, kept_running
from service.settings import Settings

WORKER = "service.worker.loop:run"
API = "service.server:run"

log = logging.getLogger(__name__)
commands = typer.Typer(
    help="Train decision trees and serve their predictions. Settings are TREESERVE_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="A loopback address.")] = "127.0.0.1",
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
    with ExitStack() as children:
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
def openapi() -> None:
    """Print the API's OpenAPI description."""
    from service.app import create_app

    print(json.dumps(create_app(_settings()).openapi(), indent=2))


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


def _listen(host: str, port: int, count: int) -> list[socket.socket]:
    """A socket for each process: from a shared one, whichever woke first would take all callers."""
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if address is None or not address.is_loopback:
        _fail(
            f"--host {host} is refused: the API has no authentication, so it listens on loopback "
            "only. Use 127.0.0.1, ::1 or localhost."
        )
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
