"""A Dask scheduler and its workers, as processes on loopback."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from distributed import Client

from tests.processes import PATIENCE, eventually

DASK = str(Path(sys.executable).with_name("dask"))
_PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskProcesses:
    def __init__(self, folder):
        self._folder, self._processes = folder, []
        self._file = folder / "scheduler.json"

    def __enter__(self):
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", self._file)
        try:
            self.address = eventually(self._address)
            self.client = Client(self.address, set_as_default=False)
        except BaseException:
            self.scheduler.kill()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def add_workers(self, count, **env):
        before = len(self.client.nthreads())
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self._folder]
        workers = [self._start("worker", self.address, *options, **env) for _ in range(count)]
        self.client.wait_for_workers(before + count, timeout=PATIENCE)
        return workers

    def _address(self):
        with suppress(OSError, ValueError):
            return json.loads(self._file.read_text())["address"]

    def _start(self, *arguments, **env):
        with (self._folder / f"dask-{len(self._processes)}.log").open("w") as log:
            command = [DASK, *arguments, *_PRIVATE]
            process = subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)
        self._processes.append(process)
        return process
