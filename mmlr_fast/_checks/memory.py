"""How much more memory this process may take, and the refusal of work that needs more."""

import os
import re
import resource
from pathlib import Path

from .. import _cgroups

# Less is not worth reading the limits for.
ALWAYS_FITS = 1 << 26
_STATUS = Path("/proc/self/status")


def available_memory() -> int:
    """Return the bytes left under the machine's size, the control group's limit and ``ulimit``."""
    status = _STATUS.read_text(errors="replace") if _STATUS.exists() else ""
    used = {name: 1024 * int(size) for name, size in re.findall(r"(\w+):\s*(\d+) kB", status)}
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    left = [min(physical, _cgroups.memory_limit()) - used.get("RssAnon", 0)]
    for kind, name in (resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData"):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            left.append(limit - used.get(name, 0))
    return max(0, int(min(left)))


def check_memory(n_bytes: int, what: str) -> None:
    if n_bytes > ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise MemoryError(describe_shortage(what, n_bytes, available))


def describe_shortage(what: str, n_bytes: int, available: int) -> str:
    return (
        f"{what} need {_spelled(n_bytes)}, but this process has {_spelled(available)} left. "
        "Use fewer features or classes, or allow it more memory"
    )


def _spelled(n_bytes: int) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:,.0f} MiB"
