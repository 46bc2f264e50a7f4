"""The limits that containers, systemd and Slurm set through Linux's control groups."""

import functools
import math
import time
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def cpu_quota() -> float:
    """Return how many CPUs' worth of time the process may use."""
    return _cpu_quota(_PROCESS, int(time.monotonic()))


def memory_limit() -> float:
    return _memory_limit(_PROCESS, int(time.monotonic()))


# Reading the limits takes a tenth of a small fit, so each is believed for the rest of its second.
@functools.lru_cache(1)
def _cpu_quota(process: Path, _second: int) -> float:
    settings = [
        *_settings(process, "cpu", "cpu.max"),
        *_settings(process, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min((quota / period for quota, period in settings), default=math.inf)


@functools.lru_cache(1)
def _memory_limit(process: Path, _second: int) -> float:
    # Past memory.high the process lives, but is throttled almost to a halt.
    names = "memory.max", "memory.high", "memory.limit_in_bytes"
    limits = (limit for name in names for (limit,) in _settings(process, "memory", name))
    return min(limits, default=math.inf)


def _settings(process: Path, controller: str, *names: str) -> Iterator[list[int]]:
    """Yield the numbers in these files for each group that sets them; "max" and -1 set none."""
    for folder in _folders(process, controller):
        words = " ".join(_text_of(folder / name) for name in names).split()
        if words and all(word.isdecimal() for word in words):
            yield [int(word) for word in words]


@functools.cache
def _folders(process: Path, controller: str) -> list[Path]:
    """List the process's groups of version 1 and 2, and those above them, whose limits bind too."""
    groups = {}
    for line in _text_of(process / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    folders = []
    for line in _text_of(process / "mountinfo").splitlines():
        fields = line.split(" ")
        (root, mount_point), (kind, _, options) = fields[3:5], fields[-3:]
        if kind in groups and (kind == "cgroup2" or controller in options.split(",")):
            # A container may see only its own part of the tree.
            is_seen = groups[kind].is_relative_to(root)
            below = groups[kind].relative_to(root) if is_seen else PurePosixPath()
            folders += [Path(mount_point, level) for level in (below, *below.parents)]
    return folders


def _text_of(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:  # not Linux, or no such controller
        return ""
