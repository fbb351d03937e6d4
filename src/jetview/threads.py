"""How many threads to use."""

import math
import os
from functools import cache
from pathlib import Path

from jetview.arguments import whole_number

_MOST_THREADS = 1024


def thread_count(threads: int | None = None) -> int:
    """`threads`, or for None the CPUs that affinity and the container's quota allow."""
    if threads is not None:
        return min(whole_number(threads, "threads", 1), _MOST_THREADS)
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, _own_quota())


@cache
def _own_quota() -> int:
    return cpu_quota(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))


def cpu_quota(membership: Path, root: Path) -> int:
    """The tightest limit on this process's control group and those above it, versions 1 and 2."""
    limits = [_MOST_THREADS]
    for line in _text(membership).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for folder in (root / controllers / part for part in (group, *group.parents)):
            names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            words = " ".join(_text(folder / name) for name in names).split()
            if len(words) == 2 and words[0].isdigit():
                limits.append(math.ceil(int(words[0]) / int(words[1])))
    return max(1, min(limits))


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
