"""How many threads a matrix can use, and how a sweep shares and orders its rows."""

import math

import numpy as np

from .._kernels.machine import row_work
from .._machine.pages import is_mapped
from .._problem.losses import Loss
from .._types import Array
from .data import Csr, Stored, TrainingData

_WORK_PER_THREAD = 100_000  # about 100 microseconds a pass, which is what a thread costs to start
_GRAM_BYTES_PER_WORK = 8

# The order of rows.
_FEW_ROWS = 1 << 14
_WINDOW_RUNS = 64
_LONGEST_RUN = 128
_SURELY_CACHED_BYTES = 1 << 28
_MAPPED_RUN_VALUES = 1 << 17

# The samples of a rare label's first sweeps.
_FIRST_SAMPLE = 2.0  # times the rows that have a label,
_FEWEST_SAMPLED = 100  # or this many
_SAMPLE_GROWTH = 5.0
_LARGEST_SAMPLE = 0.35  # of the rows
_MOST_SAMPLE_BIAS = 0.2  # an intercept that follows the odds more would be led far astray

# Batches.
FIRST_BATCH_ROWS = 16.0
_TILE_ROWS = 16
_UNSHARED_BATCH_ROWS = 32
_SHARED_BATCH_ROWS = 256
_MOST_BATCH_ENTRIES = 1 << 17
_LONGEST_BATCH = 4  # times the entries of as many typical rows

# Replicas.
_MOST_REPLICAS = 4  # more add passes nearly as fast as speed
_MERGE_COST = 4.0  # the work that one merge is worth, for each feature
_LEAST_MERGE_SHARE = 0.25  # of that, however many threads share it
_MERGES_PER_REPLICA = 8

# Owners. Their work is counted in cache lines of weights.
_COLUMNS_PER_LINE = 16
_LINES_PER_OWNER = 10_000  # in a batch, which stay in its cache from scoring to adding
_FEWEST_SHARED_LINES = 2000
_OWNERS_PER_LINE = 2  # each reads every entry, and multiplies only its own
_MOST_OWNERS = 16
_OWNED_COLUMNS = 1024  # of weights in a run: a page, within which hardware prefetches


def work_of(stored: Stored) -> int:
    return stored.n_values + row_work * stored.shape[0]


def threads_that_pay(stored: Stored, n_columns: int = 1) -> int:
    return max(1, work_of(stored) * (1 + n_columns // 8) // _WORK_PER_THREAD)


def accumulators_that_pay(stored: Stored, n_threads: int) -> int:
    """Count the threads worth a weight-sized sum of their own, which must be cleared and merged."""
    return max(1, min(n_threads, work_of(stored) // (4 * (stored.shape[1] + 1))))


def gram_parts(stored: Stored, n_threads: int, n_bytes: int) -> int:
    """Count the threads worth Gram matrices of their own."""
    return max(1, min(n_threads, _GRAM_BYTES_PER_WORK * work_of(stored) // n_bytes))


def replicas_that_pay(stored: Stored, n_columns: int, n_threads: int) -> int:
    if _has_owners(stored, n_columns):
        return 1
    n_rows, n_features = stored.shape
    affordable = int(math.sqrt(work_of(stored) / (2 * (n_features + 1))))
    return max(1, min(n_threads, _MOST_REPLICAS, affordable, n_rows // 1000))


def _has_owners(stored: Stored, n_columns: int) -> bool:
    return isinstance(stored, Csr) and n_columns > 1


class Schedule:
    """The order of a sweep's rows, the limits on its batches, and how threads share it.

    With several columns of sparse weights, threads own features and share each batch. Otherwise
    a batch takes about as long as threads take to hear from each other, so each has a replica.
    Stale replicas cost passes, and merges cost memory traffic in proportion to the weights.
    """

    def __init__(self, data: TrainingData, n_threads: int) -> None:
        stored, n_columns = data.matrix.stored, data.n_columns
        (n_rows, n_features), work = stored.shape, work_of(stored)
        self._choose_runs(data)
        self.n_replicas = replicas_that_pay(stored, n_columns, n_threads)
        # Threads that have no replica still help to merge.
        merge_cost = _MERGE_COST * max(self.n_replicas / n_threads, _LEAST_MERGE_SHARE)
        self._work_per_merge = merge_cost * n_features + _WORK_PER_THREAD

        lines_per_feature = -(-n_columns // _COLUMNS_PER_LINE)
        lines_per_row = lines_per_feature * work / n_rows
        self.has_owners = _has_owners(stored, n_columns)
        self.n_owners, self.most_batch_rows = 1, _UNSHARED_BATCH_ROWS
        if self.has_owners:
            self.n_owners = min(n_threads, _OWNERS_PER_LINE * (1 + lines_per_feature), _MOST_OWNERS)
            in_cache = int(_LINES_PER_OWNER / lines_per_row)
            self.most_batch_rows = min(
                self.n_owners * max(in_cache, _TILE_ROWS), _SHARED_BATCH_ROWS
            )
        self.most_batch_entries = min(
            _LONGEST_BATCH * self.most_batch_rows * work // n_rows, _MOST_BATCH_ENTRIES
        )
        self.fewest_shared_rows = int(_FEWEST_SHARED_LINES / lines_per_row)
        self.ownership_shift = max(
            0, _OWNED_COLUMNS.bit_length() - (2 * n_columns - 1).bit_length()
        )

    def n_merges(self, work: float, n_replicas: int) -> int:
        if n_replicas == 1:
            return 1
        return max(1, min(round(work / self._work_per_merge), _MERGES_PER_REPLICA * n_replicas))

    def _choose_runs(self, data: TrainingData) -> None:
        stored = data.matrix.stored
        n_rows = stored.shape[0]
        is_mixed = n_rows >= _FEW_ROWS and _classes_are_mixed(data)
        self.window_runs = 0 if is_mixed else _WINDOW_RUNS * data.n_columns  # to hold every class
        self.run_length = min(max(16, n_rows // 2048), _LONGEST_RUN) if is_mixed else 16
        self.may_be_on_disk = is_mapped(stored.data) and stored.data.nbytes > _SURELY_CACHED_BYTES
        if is_mapped(stored.data):  # long runs keep reads sequential; a window must fit in memory
            run_rows = _MAPPED_RUN_VALUES * n_rows // work_of(stored)
            self.run_length = max(16, min(run_rows, n_rows // 512))
            self.window_runs = min(self.window_runs, _WINDOW_RUNS)


def first_shrinking(data: TrainingData, loss: Loss, seed: int) -> Array | int:
    """Count the sweeps that each row sits out at the start.

    Where labels are rare, the first sweeps take the rows that have one and a growing sample of the
    others. The first whole sweep then meets fair weights, and leaves most rows as they are.
    """
    n_rows, starts = len(data.costs), data.label_starts
    if data.n_columns == 1 or loss.score_per_log_odds > _MOST_SAMPLE_BIAS:
        return 0
    is_labelled = data.labels >= 0 if starts is None else starts[1:] > starts[:-1]
    share = _FIRST_SAMPLE * max(int(is_labelled.sum()), _FEWEST_SAMPLED) / n_rows
    if share > _LARGEST_SAMPLE:
        return 0
    draws, n_sweeps = np.random.default_rng(seed).random(n_rows), np.zeros(n_rows, np.uint8)
    while share <= _LARGEST_SAMPLE:
        n_sweeps += (draws > share) & ~is_labelled
        share *= _SAMPLE_GROWTH
    return n_sweeps


def _classes_are_mixed(data: TrainingData) -> bool:
    """Tell whether neighbouring rows differ in class nearly as often as distant ones."""
    if data.label_starts is not None:
        return False
    labels, half = data.labels, len(data.labels) // 2
    stride = 1 + half // 2048
    sample = labels[:half:stride]
    n_near = np.count_nonzero(sample != labels[1 : half + 1 : stride])
    return bool(n_near > 0.7 * np.count_nonzero(sample != labels[half : 2 * half : stride]))
