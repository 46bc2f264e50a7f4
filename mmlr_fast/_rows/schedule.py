"""How many threads a matrix can use, and how a sweep shares and orders its rows."""

import math
import mmap

import numpy as np

from .._kernels.machine import row_work
from .._types import Array
from .data import Csr, TrainingData

_WORK_PER_THREAD = 100_000  # about 100 microseconds a pass, which is what a thread costs to start
_MOST_REPLICAS = 8  # more need so much damping that they add passes as fast as speed
_FEW_ROWS = 1 << 14
_WINDOW_RUNS = 64
_LONGEST_RUN = 128
_MERGE_COST = 2.5  # the work that one merge is worth, for each feature merged
_FREQUENT_MERGE_COST = 24.0
_FREQUENT = 64  # rows that share a feature
_FREQUENCY_SAMPLE = 1 << 17
_SURELY_CACHED_BYTES = 1 << 28
_MAPPED_RUN_VALUES = 1 << 17


def work_of(csr: Csr) -> int:
    return len(csr.data) + row_work * csr.shape[0]


def threads_that_pay(csr: Csr, n_columns: int = 1) -> int:
    return max(1, work_of(csr) * (1 + n_columns // 8) // _WORK_PER_THREAD)


def accumulators_that_pay(csr: Csr, n_threads: int) -> int:
    """Count the threads worth a weight-sized sum of their own, which must be cleared and merged."""
    return max(1, min(n_threads, work_of(csr) // (4 * (csr.shape[1] + 1))))


def replicas_that_pay(csr: Csr, n_threads: int) -> int:
    n_rows, n_features = csr.shape
    affordable = int(math.sqrt(work_of(csr) / (2 * (n_features + 1))))
    return max(1, min(n_threads, _MOST_REPLICAS, affordable, n_rows // 1000))


def is_mapped(array: Array) -> bool:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap)


class Schedule:
    """The replicas of the weights that a sweep keeps, and when it merges them.

    Stale replicas cost passes, and merges cost memory traffic in proportion to the weights.
    With many columns a feature fills whole cache lines, so the frequent features, which carry
    most of the staleness, can be merged alone.
    """

    def __init__(self, data: TrainingData, n_threads: int) -> None:
        csr, n_columns = data.matrix.csr, data.n_columns
        n_rows, n_features = csr.shape
        work = work_of(csr)
        self.n_replicas = replicas_that_pay(csr, n_threads)
        is_mixed = n_rows >= _FEW_ROWS and _classes_are_mixed(data)
        self.window_runs = 0 if is_mixed else _WINDOW_RUNS * n_columns  # to hold every class
        self.run_length = min(max(16, n_rows // 2048), _LONGEST_RUN) if is_mixed else 16
        self.may_be_on_disk = is_mapped(csr.data) and csr.data.nbytes > _SURELY_CACHED_BYTES
        if is_mapped(csr.data):  # long runs keep reads sequential, and a window must fit in memory
            self.run_length = max(16, min(_MAPPED_RUN_VALUES * n_rows // work, n_rows // 512))
            self.window_runs = min(self.window_runs, _WINDOW_RUNS)

        self.frequent_features: Array | None = None
        self._work_per_merge = _MERGE_COST * n_features + _WORK_PER_THREAD
        if self.n_replicas > 1 and n_columns > 1:
            self.frequent_features = _frequent_features(csr)
            self._work_per_merge = (
                _FREQUENT_MERGE_COST * len(self.frequent_features) + _WORK_PER_THREAD / 8
            )

    def n_merges(self, work: float) -> int:
        return max(1, min(round(work / self._work_per_merge), 8 * self.n_replicas))


def _classes_are_mixed(data: TrainingData) -> bool:
    """Tell whether neighbouring rows differ in class nearly as often as distant ones."""
    if data.label_starts is not None:
        return False
    labels, half = data.labels, len(data.labels) // 2
    stride = 1 + half // 2048
    sample = labels[:half:stride]
    n_near = np.count_nonzero(sample != labels[1 : half + 1 : stride])
    return bool(n_near > 0.7 * np.count_nonzero(sample != labels[half : 2 * half : stride]))


def _frequent_features(csr: Csr) -> Array:
    """Find, in a sample, the features that a fraction of a pass meets many times."""
    n_features = csr.shape[1]
    stored = csr.indices[csr.indptr[0] : csr.indptr[-1]]
    stride = 1 + len(stored) // _FREQUENCY_SAMPLE
    counts = np.bincount(stored[::stride], minlength=n_features + 1)
    counts[n_features] = len(stored)  # the intercept
    return np.flatnonzero(counts >= max(2, _FREQUENT // stride))
