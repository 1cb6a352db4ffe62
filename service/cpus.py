"""How many CPUs this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    """The fewest that the affinity mask and any enclosing control group allow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [allowed or 1]
    for files in _quota_files(root):
        with suppress(OSError, ValueError):  # no such file, or the quota is "max"
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                limits.append(math.ceil(quota / period))
    return min(limits)


def _quota_files(root: Path) -> list[list[Path]]:
    groups = root / "sys/fs/cgroup"
    files = [[groups / "cpu/cpu.cfs_quota_us", groups / "cpu/cpu.cfs_period_us"]]  # version 1
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):  # version 2
                own = Path(line.removeprefix("0::/"))
                files += [[groups / group / "cpu.max"] for group in (own, *own.parents)]
    return files
