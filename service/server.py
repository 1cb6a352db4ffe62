"""Runs the application on a listening socket."""

import socket

import uvicorn

from service.app import create_app
from service.settings import Settings

GRACE_SECONDS = 5


def run(descriptor: int) -> None:
    """Serve until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        create_app(Settings()),
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    uvicorn.Server(config).run([socket.socket(fileno=descriptor)])
