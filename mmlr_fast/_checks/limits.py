"""Refuses problems that do not fit the machine's memory or its floating point."""

import os
from pathlib import Path

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_ALWAYS_FITS = 1 << 26
# Solvers square these quantities, and square the results again.
_LARGEST_SCALE = 1e50
# Of a row or a class. Sums and products of these cannot overflow before `check_scale` sees them.
LARGEST_WEIGHT = 1e100


def memory_limit() -> int:
    """Return the bytes of memory that the machine, or the process's container, has."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for path in map(Path, _CGROUP_LIMITS):
        if path.exists() and (text := path.read_text().strip()).isdecimal():
            limits.append(int(text))
    return min(limits)


def check_memory(n_bytes: int, what: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (limit := memory_limit()):
        raise MemoryError(
            f"{what} need {n_bytes / 2**30:,.1f} GiB, but there are {limit / 2**30:,.1f} GiB"
        )


def check_scale(largest_cost: float, largest_squared_norm: float) -> None:
    if not 1 / _LARGEST_SCALE < largest_cost < _LARGEST_SCALE:
        raise ValueError(
            f"the scale of C times the largest weight, {largest_cost:g}, must lie between "
            f"{1 / _LARGEST_SCALE:g} and {_LARGEST_SCALE:g}"
        )
    if largest_squared_norm > _LARGEST_SCALE:
        raise ValueError(
            f"the scale of X is too large: a row has the norm {largest_squared_norm**0.5:g}, "
            f"above {_LARGEST_SCALE**0.5:g}. Rescale X"
        )
