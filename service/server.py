"""Runs the application on a listening socket."""

import gc
import ipaddress
import socket
import sys

import uvicorn

from service.access.gate import Gate
from service.app import create_app
from service.monitoring.observer import Observer
from service.predictions.shortcut import PredictionShortcut
from service.route_table import RouteTable
from service.settings import Settings

GRACE_SECONDS = 5


def run(descriptor: int) -> None:
    """Serve until SIGINT or SIGTERM."""
    app = create_app(Settings())
    # The loop waits this long for the GIL, several times a request, while a thread does a batch.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # or each full collection would walk all that was imported

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.stopping = True
            app.state.watcher.close()  # or requests that wait for a job would be cut off
            await super().shutdown(sockets)

    listener = socket.socket(fileno=descriptor)
    on_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    shortcut = PredictionShortcut(app, app.state.models, app.state.executor)
    config = uvicorn.Config(
        Observer(Gate(shortcut, app.state.keyring, on_loopback), RouteTable(app)),
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    Server(config).run([listener])
