"""How much more memory this process may take, and the refusal of work that needs more."""

import contextlib
import os
import re
import resource
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from .._wording import Message, option
from . import cgroups

# Less is not worth reading the limits for.
ALWAYS_FITS = 1 << 23
SMALLER_PROBLEM = "Use fewer features or classes"
FEWER_WEIGHTS = Message(t"Raise {option('l1_ratio')} or lower C")
_STATUS = Path("/proc/self/status")
_USED = re.compile(r"\n(VmSize|VmData|RssAnon):\s*(\d+) kB")


def available_memory() -> int:
    """Return the bytes left under the machine's size and every limit on the process."""
    return max(0, int(min(limit - used for limit, used in _limits_and_uses())))


def total_memory() -> int:
    """Return the least of those limits, which does not change as the process works."""
    return int(min(limit for limit, _ in _limits_and_uses()))


def has_ulimit() -> bool:
    return bool(_ulimits())


def check_weights_fit(n_features: int, n_columns: int, remedy: str = SMALLER_PROBLEM) -> None:
    what = f"the weights of {n_features:,} columns × {n_columns:,} classes"
    check_fits(what, 8 * n_features * n_columns, remedy)


def check_fits(what: str, n_bytes: int, remedy: str) -> None:
    if n_bytes > ALWAYS_FITS and n_bytes > (available := available_memory()):
        found = f"{what} need {_spelled(n_bytes)}, but this process has {_spelled(available)} left"
        raise _refusal(found, remedy)


@contextlib.contextmanager
def naming_shortage(describe: Callable[[], str], remedy: str) -> Iterator[None]:
    """Give the size and the remedy in place of a failed allocation's bare error."""
    available = available_memory() if has_ulimit() else None  # before it is used up
    try:
        yield
    except MemoryError as error:
        if error.args and isinstance(error.args[0], Message):  # it has them
            raise
        left = _spelled(available or available_memory())
        found = f"{describe()} need over the {left} that this process had left"
        raise _refusal(found, remedy) from error


def _refusal(found: str, remedy: str) -> MemoryError:
    return MemoryError(Message(t"{found}. {remedy}, or allow it more memory"))


def _limits_and_uses() -> list[tuple[float, int]]:
    status = _STATUS.read_text(errors="replace") if _STATUS.exists() else ""
    used = {name: 1024 * int(size) for name, size in _USED.findall(status)}
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limits = {"RssAnon": min(physical, cgroups.memory_limit())} | _ulimits()
    return [(limit, used.get(name, 0)) for name, limit in limits.items()] + _of_dask_worker()


def _of_dask_worker() -> list[tuple[float, int]]:
    """Within a task, stay below the share of ``memory_limit`` at which the worker would pause."""
    if (distributed := sys.modules.get("distributed")) is None:
        return []
    try:
        worker = distributed.get_worker()
    except ValueError:
        return []
    manager = worker.memory_manager
    limit = (manager.memory_limit or 0) * (manager.memory_pause_fraction or 1)
    return [(limit, worker.monitor.get_process_memory())] if limit else []


def _ulimits() -> dict[str, int]:
    """Give those that are set, by the status field that they limit."""
    kinds = {"VmSize": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}
    limits = {name: resource.getrlimit(kind)[0] for name, kind in kinds.items()}
    return {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}


def _spelled(n_bytes: int) -> str:
    return f"{n_bytes / 2**30:,.1f} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:,.0f} MiB"
