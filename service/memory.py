"""How much memory there is, and what Linux does when it runs out."""

from contextlib import suppress
from pathlib import Path

import psutil


def usable_memory(root: Path = Path("/")) -> int:
    """The least that the machine and any enclosing control group allow, in bytes."""
    limits = [psutil.virtual_memory().total]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # no such file, or the limit is "max"
            limits.append(int(file.read_text()))
    return min(limits)


def be_killed_first() -> None:
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def kills() -> int:
    """How many processes Linux has ended for lack of memory."""
    with suppress(OSError, IndexError):
        return int(Path("/proc/vmstat").read_text().partition("oom_kill ")[2].split()[0])
    return 0


def _limit_files(root: Path) -> list[Path]:
    names = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # versions 2 and 1
    files = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in names:
                groups, own = root / "sys/fs/cgroup" / controller, Path(path.lstrip("/"))
                files += [groups / group / names[controller] for group in (own, *own.parents)]
    return files
