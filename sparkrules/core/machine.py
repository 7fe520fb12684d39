"""The cores and memory that this process may use, within the limits of its control groups.

A container, a systemd unit or a batch scheduler may set a limit on any group from the process's own up to the root.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

_ROOT = Path("/")


@cache
def memory_limit() -> int | None:
    limits = [*_settings("", "memory.max"), *_settings("memory", "memory.limit_in_bytes")]
    return min((size for (size,) in limits), default=None)


def usable_cores() -> int:
    cores = os.process_cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


@cache
def _cpu_quota() -> int | None:
    quotas = [*_settings("", "cpu.max"), *_settings("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((math.ceil(quota / period) for quota, period in quotas if quota > 0), default=None)


def _settings(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in these files, for each group that sets them. Version 2 has one tree, whose controller is ""."""
    with suppress(OSError):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = PurePosixPath(path.lstrip("/"))
            for group in (own, *own.parents) if controller in controllers.split(",") else ():
                folder = _ROOT / "sys/fs/cgroup" / controller / group
                with suppress(OSError, ValueError):  # The group is hidden from a container, or its limit is "max".
                    yield [int(word) for file in files for word in (folder / file).read_text().split()]
