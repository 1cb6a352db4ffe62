"""The CPUs and memory that this process may use, and what Linux does when memory runs out."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def usable_cpus(root: Path = Path("/")) -> int:
    """The fewest that the affinity mask and any enclosing control group allow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _limits(root, "cpu", "cpu.max", ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    return min([allowed or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory(root: Path = Path("/")) -> int:
    """The least that the machine and any enclosing control group allow, in bytes."""
    limits = _limits(root, "memory", "memory.max", ["memory.limit_in_bytes"])
    return min([psutil.virtual_memory().total, *(limit for (limit,) in limits)])


def be_killed_first() -> None:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def memory_kills() -> int:
    """How many processes Linux has ended for lack of memory."""
    with suppress(OSError, IndexError):
        return int(Path("/proc/vmstat").read_text().partition("oom_kill ")[2].split()[0])
    return 0


def _limits(root: Path, controller: str, file: str, old_files: list[str]) -> Iterator[list[int]]:
    """The numbers of each control group around us that sets a limit, in version 2 or version 1."""
    groups, lines = root / "sys/fs/cgroup", list[str]()
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        top, names = (groups / controller, old_files) if controllers else (groups, [file])
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or the limit is "max"
                text = " ".join((top / group / name).read_text() for name in names)
                if (numbers := [*map(int, text.split())])[0] > 0:
                    yield numbers
