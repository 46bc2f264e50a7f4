"""How many threads this process may use."""

import math
import os
from pathlib import Path

_CGROUP_ROOT = Path("/sys/fs/cgroup")
# Each entry's files, read in order, give a quota and its period: cgroup v2, then v1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def usable_cpus() -> int:
    """Count the CPUs within the process's affinity and its container's quota."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cpus = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        try:
            text = " ".join((_CGROUP_ROOT / name).read_text() for name in names)
            quota, period = map(int, text.split())
        except (OSError, ValueError):  # no such controller, or a quota of "max"
            continue
        if quota > 0:
            cpus = min(cpus, math.ceil(quota / period))
    return cpus


def available_threads() -> int:
    """Count the usable CPUs, within ``OMP_NUM_THREADS``, which joblib sets in its workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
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
