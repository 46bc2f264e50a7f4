"""A stopwatch that charges nobody for another library's spinning threads."""

import os
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Seconds(NamedTuple):
    wall: float
    cpu: float  # summed over the threads


class Stopwatch[T]:
    """Wraps a function, and keeps the time of its last call."""

    seconds: Seconds

    def __init__(self, function: Callable[..., T]) -> None:
        self._function = function

    def __call__(self, *args: object, **kwargs: object) -> T:
        _wait_for_idle_threads()
        wall, cpu = time.perf_counter(), time.process_time()
        result = self._function(*args, **kwargs)
        self.seconds = Seconds(time.perf_counter() - wall, time.process_time() - cpu)
        return result


def timed[T](call: Callable[[], T]) -> tuple[float, T]:
    """Return the wall time and the result of one call."""
    stopwatch = Stopwatch(call)
    result = stopwatch()
    return stopwatch.seconds.wall, result


def median_seconds(*calls: Callable[[], object], repeats: int = 3) -> list[float]:
    """Time the calls in turn, so that a drift in the machine's speed touches all alike."""
    rounds = [[timed(call)[0] for call in calls] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def usable_cpus() -> int:
    """Count the CPUs that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _wait_for_idle_threads() -> None:
    """Sleep until the process burns no CPU: OpenMP and BLAS workers spin on after their job."""
    nap = 0.01
    for _ in range(100):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return
