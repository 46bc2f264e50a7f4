"""The tasks that a worker runs on its rows.

Each is a pure function from one state to the next, so Dask recovers a lost state by running the
chain again. Matrices and states are plain tuples and dictionaries, whose size Dask can see.
"""

from typing import Any, NamedTuple

import numpy as np
from distributed import get_worker

from .._checks.memory import available_memory
from .._checks.targets import Targets
from .._kernels.machine import Team
from .._problem.losses import Loss
from .._rows.data import TrainingData
from .._rows.schedule import threads_that_pay
from .._rows.shard import READING_METHODS, Shard
from .._solvers.problem import Allowance
from .._threads import thread_count
from .._training.columns import Columns
from .._training.footprint import Footprint, Needs
from .._training.label_order import related_first
from .._training.task import Solved, Task
from .._types import Array
from ._messages import Call, packed, unpacked_arguments
from ._partitions import Partition

_LIVE_STATES = 2  # a task's input, and its result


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


def room_beside(_: Partition) -> int:
    """Give the bytes that the partition's worker may still take."""
    return available_memory()


def solve_block(fields: dict[str, Any], block: Array, task: Task, needs: Needs) -> Solved:
    """Solve on one thread, since the worker's others have blocks of their own."""
    data = TrainingData(**fields).of_columns(block)
    memory = available_memory() // get_worker().state.nthreads
    _, allowance = Footprint(data.matrix.stored, data.n_columns, needs).plan(1, memory)
    return task.run(Shard(Team(1), data, task.loss, task.finite_C), allowance)


def allowance_of(fields: dict[str, Any], needs: Needs, n_jobs: int) -> Allowance:
    """Check this worker's memory. It gives up no threads, or a recovery could change the bits."""
    data = TrainingData(**fields)
    footprint = Footprint(data.matrix.stored, data.n_columns, needs, _LIVE_STATES, has_solver=False)
    n_threads = _n_threads(data, n_jobs)
    return footprint.plan(n_threads, fewest_threads=n_threads)[1]


def first_step(fields: dict[str, Any], loss: Loss, C: float, n_jobs: int) -> Step:
    data = TrainingData(**fields)
    n_threads = _n_threads(data, n_jobs)
    shard = Shard(Team(n_threads), data, loss, C)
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


def _n_threads(data: TrainingData, n_jobs: int) -> int:
    return thread_count(n_jobs, threads_that_pay(data.matrix.stored, data.n_columns))
