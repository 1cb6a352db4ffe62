"""Real processes on a database of their own, and the things that can happen to them."""

import glob
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

LEASE_SECONDS = 3
_DISK_BYTES = 256 * 2**20


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Member:
    """A `treeserve` command with its children, in a process group of their own."""

    def __init__(self, arguments: list[str], environment: dict[str, str], log: Path) -> None:
        self._command = [Path(sys.executable).with_name("treeserve"), *arguments]
        self._environment, self._log = os.environ | environment, log
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self) -> None:
        if self.process.returncode is None:
            self.send(signal.SIGKILL)
            self.process.wait()


class Deployment:
    def __init__(self, database_url: str, apis: int, workers: int, log: Path) -> None:
        key, ports = secrets.token_urlsafe(32), [free_port() for _ in range(apis)]
        environment = {
            "TREESERVE_DATABASE_URL": database_url,
            "TREESERVE_ADMIN_KEY": key,
            "TREESERVE_LEASE_SECONDS": str(LEASE_SECONDS),
            "TREESERVE_THREADS": "1",
        }
        self.apis = [
            Member(["serve", "--no-worker", f"--port={p}"], environment, log) for p in ports
        ]
        self.workers = [Member(["worker"], environment, log) for _ in range(workers)]
        self.clients = [
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}",
                headers={"Authorization": f"Bearer {key}"},
                timeout=5,
                trust_env=False,
            )
            for port in ports
        ]

    def revive(self) -> None:
        """As a supervisor would."""
        for member in self.apis + self.workers:
            if member.process.poll() is not None:
                member.start()

    def close(self) -> None:
        for member in self.apis + self.workers:
            member.kill()


class Postgres:
    """A server of its own, reached through a socket in its folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._user = folder, "postgres" if os.geteuid() == 0 else None
        self.url = f"postgresql://postgres@/postgres?host={folder}"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--encoding=UTF8", "--username=postgres")
        self._start()

    def _run(self, program: str, *arguments: str) -> None:
        debian = glob.glob("/usr/lib/postgresql/*/bin")  # noqa: PTH207
        path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], *debian]))
        command = [path or program, "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True
        )

    def _start(self) -> None:
        self._run("pg_ctl", "--wait", "--log=log", "-o", f"-h '' -k {self._folder}", "start")

    def close(self) -> None:
        self._run("pg_ctl", "--mode=immediate", "stop")

    def crash_for(self, seconds: float) -> None:
        self.close()
        time.sleep(seconds)
        self._start()


@contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    """Mounting it needs root."""
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES}", "small", folder], check=True
    )
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill_for(folder: Path, seconds: float) -> None:
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        for _ in range(_DISK_BYTES // 2**20):
            file.write(bytes(2**20))
    time.sleep(seconds)
    ballast.unlink()
