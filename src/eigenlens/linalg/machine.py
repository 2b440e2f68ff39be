"""How much memory a fit may count on."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


@cache
def memory_limit() -> float:
    """In bytes: the machine's, or the container's or the batch job's if that is less."""
    return float(min([psutil.virtual_memory().total, *cgroup_limits(Path("/"))]))


def cgroup_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of those above it. psutil sees none."""
    with suppress(OSError):  # only Linux has them
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers not in ("", "memory"):  # version 2, or version 1
                continue
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # "max" is no limit
                    yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())
