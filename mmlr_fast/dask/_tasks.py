"""The tasks that a worker runs on its rows.

Each is a pure function from one state to the next, so Dask recovers a lost state by running the
chain again. Matrices and states are plain tuples and dictionaries, whose size Dask can see.
"""

from typing import Any, NamedTuple

import numpy as np

from .._checks.targets import Targets
from .._kernels.machine import Team
from .._machine.cpus import thread_count
from .._machine.memory import total_memory
from .._problem.losses import Loss
from .._rows.data import TrainingData
from .._rows.schedule import threads_that_pay
from .._rows.shard import READING_METHODS, Shard
from .._training.columns import Columns
from .._training.footprint import Footprint
from .._training.label_order import related_first
from .._training.task import Solved, Task
from .._types import Array
from ._messages import Call, packed, unpacked_arguments
from ._partitions import Partition

_LIVE_STATES = 2  # a task's input, and its result
_COPIES_IN_TRANSIT = 4  # of the weights: a call and an answer, each also in its message


class Step(NamedTuple):
    answer: Any
    state: dict[str, Any]
    n_threads: int


def training_fields(partition: Partition, columns: Columns) -> dict[str, Any]:
    """Number the partition's labels among all the classes."""
    targets = partition.targets()
    if not targets.is_multilabel:
        positions = np.searchsorted(columns.classes, targets.classes).astype(np.int32)
        targets = Targets(columns.classes, positions.take(targets.labels))
    return vars(columns.training_data(partition.matrix, targets, partition.sample_weight))


def fields_of_block(fields: dict[str, Any], block: Array) -> dict[str, Any]:
    return vars(TrainingData(**fields).of_columns(block))


def order_of_labels(fields: dict[str, Any], loss: Loss, width: int) -> Array:
    return related_first(TrainingData(**fields), loss, width)


def memory_beside(_: Partition) -> int:
    """Give the limit of the partition's worker. What is free would change from run to run."""
    return total_memory()


def solve_block(fields: dict[str, Any], block: Array, task: Task, footprint: Footprint) -> Solved:
    """Solve on one thread, since the worker's others have blocks of their own."""
    data = TrainingData(**fields).of_columns(block)
    stored = data.matrix.stored
    footprint.check(footprint.n_bytes(stored, len(block), 1), stored.shape[1], len(block))
    return task.run(Shard(Team(1), data, task.loss, task.finite_C))


def first_step(fields: dict[str, Any], task: Task, footprint: Footprint, n_jobs: int) -> Step:
    data = TrainingData(**fields)
    stored, n_columns = data.matrix.stored, data.n_columns
    n_threads = thread_count(n_jobs, threads_that_pay(stored, n_columns))
    n_bytes = _LIVE_STATES * footprint.bytes_of_rows(stored, n_columns, n_threads)
    n_bytes += _COPIES_IN_TRANSIT * 4 * stored.shape[1] * n_columns
    footprint.check(n_bytes, stored.shape[1], n_columns)
    shard = Shard(Team(n_threads), data, task.loss, task.finite_C)
    return Step(shard.summary, shard.state(), n_threads)


def next_step(fields: dict[str, Any], last: Step, calls: tuple[Call, ...]) -> Step:
    """Make the calls in turn, and answer the last."""
    team, data = Team(last.n_threads), TrainingData(**fields)
    shard = Shard.resume(team, data, last.state, may_write=changes_state(calls))
    answer = None
    for call in calls:
        answer = getattr(shard, call.method)(*unpacked_arguments(call, shard.layout))
    return Step(packed(answer, calls[-1].method, shard.layout), shard.state(), last.n_threads)


def changes_state(calls: tuple[Call, ...]) -> bool:
    return any(call.method not in READING_METHODS for call in calls)
