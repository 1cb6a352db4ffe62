"""Real treeserve processes for tests."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

TREESERVE = str(Path(sys.executable).with_name("treeserve"))
PATIENCE = 180  # seconds; a new install compiles its kernels first


def eventually(condition, seconds=PATIENCE):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.01)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def environment(database_url, **settings):
    settings["database_url"] = database_url
    inherited = {key: value for key, value in os.environ.items() if "TREESERVE_" not in key}
    return inherited | {f"TREESERVE_{key.upper()}": str(value) for key, value in settings.items()}


class Command:
    """A running `treeserve ...`, in a process group of its own."""

    def __init__(self, arguments, database_url, log_path, **settings):
        self.log_path = log_path
        with log_path.open("w") as log:
            self.process = psutil.Popen(
                [TREESERVE, *arguments],
                env=environment(database_url, **settings),
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def logged(self, pattern):
        def search():
            assert self.process.poll() is None, self.log
            return re.search(pattern, self.log)

        return eventually(search)

    def connect(self):
        url = self.logged(r"Serving on (\S+);")[1]
        client = httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False)
        assert client.get("/health/ready").status_code == 200
        return client

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            for process in self.family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()
