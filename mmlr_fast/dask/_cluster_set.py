"""A training set whose rows stay on a cluster's workers."""

import itertools
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any

import numpy as np
from distributed import as_completed

from .._kernels.machine import Team
from .._rows.layout import Layout
from .._training.columns import Columns
from .._training.features import UsedFeatures
from .._training.footprint import Footprint
from .._training.label_blocks import LabelBlocks
from .._training.origin import Origin
from .._training.task import Solved, Task
from .._types import Array
from ._partitions import features_of, join, with_features
from ._placement import place
from ._rows import ClusterRows, Traffic
from ._tasks import (
    fields_of_block,
    first_step,
    memory_beside,
    order_of_labels,
    solve_block,
    training_fields,
)
from ._workers import Workers

_EVENT_TOPIC = "mmlr_fast"
_TASKS_PER_THREAD = 3
_BYTES_PER_VALUE, _BYTES_PER_ROW = 16, 64
_COPIES_TO_JOIN = 4  # the pieces and the whole, within the half of its memory that Dask keeps calm


class ClusterSet:
    """A `TrainingSet` for one fit: opening it gives up the partitions."""

    feature_names: Array | None = None
    has_sparse_labels = False

    def __init__(
        self, workers: Workers, blocks: list[Any], n_features: int, n_jobs: int | None
    ) -> None:
        self._workers, self.n_features, self._n_jobs = workers, n_features, n_jobs
        placement = place(workers, blocks)
        self._partitions, self._is_redealt = placement.partitions, placement.is_redealt
        self.classes, self.is_multilabel = placement.classes, placement.is_multilabel
        self.totals, self.n_values = placement.totals, placement.n_values
        self._n_kept_features = n_features
        self.unlabelled_share, self._n_rows = placement.unlabelled_share, placement.n_rows
        self._traffic: list[Traffic] = []
        self._n_label_tasks = 0

    def move_origin(self) -> Origin:
        return Origin()  # the workers' rows are sparse

    def find_used_features(self) -> Array:
        by_worker = self._workers.client.gather(
            self._map("features", features_of, self._partitions)
        )
        return np.unique(np.concatenate(by_worker))

    def keep_features(self, features: UsedFeatures) -> None:
        self._n_kept_features = len(features)
        if features.listed is not None:
            self._partitions = self._map(
                "pack", partial(with_features, features=features), self._partitions
            )

    def open(self, columns: Columns, task: Task, footprint: Footprint) -> ClusterRows:
        return self._open(self._training_fields(columns), columns.n_solved, task, footprint)

    def solve_blocks(
        self, columns: Columns, blocks: LabelBlocks, footprint: Footprint
    ) -> Generator[tuple[Array, Solved]]:
        """Make each block a task if all rows fit on every worker, and else a fit of its own."""
        workers = self._workers
        n_bytes = _COPIES_TO_JOIN * (
            _BYTES_PER_VALUE * self.n_values + _BYTES_PER_ROW * self._n_rows
        )
        limits = workers.client.gather(self._map("memory", memory_beside, self._partitions))
        if n_bytes <= min(limits):
            self._partitions = [workers.submit(0, "join", join, *self._partitions)]
            yield from self._solve_as_tasks(self._training_fields(columns)[0], blocks, footprint)
            return
        data = self._training_fields(columns)
        for block in blocks.cut(np.arange(columns.n_solved)):
            own = self._map("block", partial(fields_of_block, block=block), data)
            rows = self._open(own, len(block), blocks.task, footprint)
            yield block, blocks.task_for(block).run(rows)
            footprint = footprint._replace(result_bytes=0)  # the model has its memory by now

    def log_traffic(self) -> None:
        if self._traffic or self._n_label_tasks:
            traffic = {
                "workers": len(self._workers),
                "rounds": sum(part.n_rounds for part in self._traffic),
                "bytes_to_each_worker": sum(part.bytes_to_worker for part in self._traffic),
                "bytes_from_each_worker": sum(part.bytes_from_worker for part in self._traffic),
                "rows_were_dealt": self._is_redealt,
                "label_tasks": self._n_label_tasks,
            }
            self._workers.client.log_event(_EVENT_TOPIC, traffic)

    def _training_fields(self, columns: Columns) -> list[Any]:
        data = self._map("rows", partial(training_fields, columns=columns), self._partitions)
        self._partitions = []  # lets the workers free the labels
        return data

    def _solve_as_tasks(
        self, data: Any, blocks: LabelBlocks, footprint: Footprint
    ) -> Iterator[tuple[Array, Solved]]:
        client, footprint = self._workers.client, footprint._replace(result_bytes=0)
        ordering = partial(order_of_labels, loss=blocks.task.loss, width=blocks.width)
        due = iter(blocks.cut(self._workers.submit(0, "order", ordering, data).result()))
        block_of, waiting = {}, as_completed(loop=client.loop)

        def submit(n_blocks: int) -> None:
            for block in itertools.islice(due, n_blocks):
                solve = partial(
                    solve_block, block=block, task=blocks.task_for(block), footprint=footprint
                )
                future = self._workers.submit(None, "labels", solve, data)
                block_of[future.key] = block
                waiting.add(future)

        # Only a few at a time, since each may carry a dense start.
        submit(_TASKS_PER_THREAD * max(1, sum(client.nthreads().values())))
        for future in waiting:
            yield block_of[future.key], future.result()
            future.release()
            submit(1)
        self._n_label_tasks = len(block_of)

    def _open(
        self, data: list[Any], n_columns: int, task: Task, footprint: Footprint
    ) -> ClusterRows:
        workers, n_features, steps = self._workers, self._n_kept_features, []
        footprint.check(footprint.bytes_of_solver(n_features, n_columns), n_features, n_columns)
        for worker, fields in enumerate(data):
            n_jobs = self._n_jobs or workers.n_threads(worker)
            begin = partial(first_step, task=task, footprint=footprint, n_jobs=n_jobs)
            steps.append(workers.submit(worker, "begin", begin, fields))
        layout = Layout(Team(1), n_features, n_columns, task.loss.is_joint)
        rows = ClusterRows(workers, layout, data, steps)
        self._traffic.append(rows.traffic)
        return rows

    def _map(self, name: str, task: Callable[[Any], Any], futures: list[Any]) -> list[Any]:
        return [self._workers.submit(worker, name, task, one) for worker, one in enumerate(futures)]
