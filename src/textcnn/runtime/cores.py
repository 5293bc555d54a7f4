"""How many cores this process can keep busy. A container may see all of its host's, and have the time of two."""

import os
from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path, PurePosixPath

MEMBERSHIPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([visible, *_quotas()])


def _quotas() -> Iterator[int]:
    """In cores, of this process's cgroup and of each one above it. Only Linux has any."""
    try:
        memberships = os.fsdecode(MEMBERSHIPS.read_bytes()).splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, name = membership.split(":", 2)
        if not controllers:  # cgroup v2
            mount, files = CGROUPS, ["cpu.max"]
        elif "cpu" in controllers.split(","):  # cgroup v1
            mount, files = CGROUPS / "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may have its own group at the mount's top, and still be told the host's name for it.
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError):
                quota, period = b" ".join((mount / folder / file).read_bytes() for file in files).split()
                if quota not in (b"max", b"-1"):
                    yield ceil(int(quota) / int(period))
