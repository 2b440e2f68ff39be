"""The memory and cores that a fit may count on. psutil and BLAS see no container's limits."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path

import psutil


@cache
def memory_limit(root: Path = Path("/")) -> int:
    """In bytes: the machine's, or the container's or the batch job's if that is less."""
    settings = _settings(root, "memory", ["memory.max"], ["memory.limit_in_bytes"])
    return min([psutil.virtual_memory().total, *(limit for (limit,) in settings)])


@cache
def core_limit(root: Path = Path("/")) -> int:
    """The machine's cores, or as many as the container's quota of time is worth."""
    settings = _settings(root, "cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    quotas = (ceil(quota / period) for quota, period in settings if quota > 0)
    return min([psutil.cpu_count() or 1, *quotas])


def _settings(
    root: Path, controller: str, in_v2: list[str], in_v1: list[str]
) -> Iterator[list[int]]:
    """The numbers in these files of the process's control group, and of each group above it."""
    with suppress(OSError):  # only Linux has control groups
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            own, names = Path(group.lstrip("/")), in_v1 if controllers else in_v2
            for folder in (own, *own.parents):
                files = (root / "sys/fs/cgroup" / controllers / folder / name for name in names)
                with suppress(OSError, ValueError):  # "max" is no limit
                    yield [int(word) for file in files for word in file.read_text().split()]
