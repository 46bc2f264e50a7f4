"""How many threads this process may use."""

import math
import os
import sys

from .cgroups import cpu_quota

_LIMIT = "OMP_NUM_THREADS"


def _is_limit_dasks() -> bool:
    """A local cluster passes these to its workers through our environment, and leaves them."""
    is_set = os.environ.get(_LIMIT) == "1" and "MALLOC_TRIM_THRESHOLD_" in os.environ
    return is_set and "distributed.nanny" in sys.modules


def _limit_before_dask() -> str:
    if not _is_limit_dasks():
        return os.environ.get(_LIMIT, "")
    import psutil  # which Dask needs, and which knows the environment that the process began with

    return str(psutil.Process().environ().get(_LIMIT, ""))


_LIMIT_BEFORE_DASK = _limit_before_dask()


def _thread_limit() -> str:
    return _LIMIT_BEFORE_DASK if _is_limit_dasks() else os.environ.get(_LIMIT, "")


def usable_cpus() -> int:
    """Count the CPUs within the process's affinity and its quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cpus = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return math.ceil(min(cpus, cpu_quota()))


def available_threads() -> int:
    """Count the usable CPUs, within ``OMP_NUM_THREADS``, which joblib sets in its workers."""
    limit = _thread_limit().split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        return min(int(limit), usable_cpus())
    return usable_cpus()


def thread_count(n_jobs: int | None, useful: int) -> int:
    """Count the threads that ``n_jobs`` allows, up to those that are useful."""
    if useful <= 1:
        return 1
    if n_jobs is None:
        return min(useful, available_threads())
    return min(useful, n_jobs if n_jobs > 0 else max(1, usable_cpus() + 1 + n_jobs))


def available_thread_count(n_jobs: int | None, useful: int) -> int:
    """As `thread_count`, for a model's ``n_jobs``, which may be meant for a larger machine."""
    return 1 if useful <= 1 else thread_count(n_jobs, min(useful, available_threads()))
