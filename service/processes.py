"""Child processes that end when their parent does, however it ends.

A child's standard input is a pipe that only its parent holds open. When the pipe closes, the child
sends itself SIGTERM. Run as a module, this file is the child's first code.
"""

import logging
import os
import pkgutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil

from service.monitoring.logs import JsonFormatter

Process = subprocess.Popen[bytes]

STOP_SECONDS = 10
RESTART_SECONDS = 0.5

log = logging.getLogger(__name__)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("service").setLevel(logging.INFO)


def spawn(function: str, descriptors: Sequence[int] = (), env: Mapping[str, str] = {}) -> Process:
    """Call `module:function` in a new interpreter, with open file descriptors as its arguments."""
    # Ctrl-C reaches the whole group. Children inherit this mask, and leave it to their parent.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, function, *map(str, descriptors)],
            stdin=subprocess.PIPE,
            pass_fds=descriptors,
            env={**os.environ, **env},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def stop(process: Process, patience: float = STOP_SECONDS) -> None:
    process.terminate()
    try:
        process.communicate(timeout=patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def resident_bytes(process: Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).memory_info().rss
    return 0


def describe_exit(process: Process) -> str:
    code = process.wait()
    return f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"


@contextmanager
def kept_running(function: str, descriptors: Sequence[int] = ()) -> Iterator[None]:
    """Spawn a process, replace it whenever it dies, and stop it at exit."""
    leaving = threading.Event()

    def supervise() -> None:
        process = spawn(function, descriptors)
        while not leaving.wait(RESTART_SECONDS):
            if process.poll() is not None:
                log.error("%s %s; starting another", function, describe_exit(process))
                stop(process)
                process = spawn(function, descriptors)
        stop(process)

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        leaving.set()
        supervisor.join()


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    configure_logging()
    pkgutil.resolve_name(sys.argv[1])(*map(int, sys.argv[2:]))
