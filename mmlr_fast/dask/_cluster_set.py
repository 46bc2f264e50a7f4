"""A training set whose rows stay on a cluster's workers."""

import functools
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._kernels.machine import Team
from .._problem.losses import Loss
from .._rows.data import Csr
from .._rows.layout import Layout
from .._solvers.problem import Allowance
from .._training.columns import Columns
from .._training.features import UsedFeatures
from .._training.footprint import Footprint, Needs
from .._training.origin import Origin
from .._types import Array
from ._partitions import features_of, with_features
from ._placement import place
from ._rows import ClusterRows
from ._tasks import allowance_of, first_step, training_fields
from ._workers import Workers

_EVENT_TOPIC = "mmlr_fast"


class ClusterSet:
    """A `TrainingSet` that can be opened once."""

    feature_names: Array | None = None

    def __init__(
        self, workers: Workers, blocks: list[Any], n_features: int, n_jobs: int | None
    ) -> None:
        self._workers, self.n_features, self._n_jobs = workers, n_features, n_jobs
        placement = place(workers, blocks)
        self._partitions, self._is_redealt = placement.partitions, placement.is_redealt
        self.classes, self.is_multilabel = placement.classes, placement.is_multilabel
        self.totals, self.n_values = placement.totals, placement.n_values
        self._n_kept_features = n_features
        self._rows: ClusterRows | None = None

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

    def open(
        self, columns: Columns, loss: Loss, C: float, needs: Needs
    ) -> tuple[ClusterRows, Allowance]:
        workers, n_features = self._workers, self._n_kept_features
        data = self._map("rows", partial(training_fields, columns=columns), self._partitions)
        self._partitions = []  # lets the workers free the labels
        allowances, steps = [], []
        for worker, fields in enumerate(data):
            n_jobs = self._n_jobs or workers.n_threads(worker)
            plan = partial(allowance_of, needs=needs, n_jobs=n_jobs)
            allowances.append(workers.submit(worker, "memory", plan, fields))
            begin = partial(first_step, loss=loss, C=C, n_jobs=n_jobs)
            steps.append(workers.submit(worker, "begin", begin, fields))
        no_rows = Csr(np.empty(0), np.empty(0, np.int64), np.zeros(1, np.int64), (0, n_features))
        _, own = Footprint(no_rows, columns.n_solved, needs).plan(1)
        allowance = functools.reduce(operator.and_, workers.client.gather(allowances), own)
        layout = Layout(Team(1), n_features, columns.n_solved, columns.is_joint)
        self._rows = ClusterRows(workers, layout, data, steps)
        return self._rows, allowance

    def log_traffic(self) -> None:
        if self._rows is not None:
            traffic = {
                "workers": len(self._workers),
                "rounds": self._rows.n_rounds,
                "bytes_to_each_worker": self._rows.bytes_to_worker,
                "bytes_from_each_worker": self._rows.bytes_from_worker,
                "rows_were_dealt": self._is_redealt,
            }
            self._workers.client.log_event(_EVENT_TOPIC, traffic)

    def _map(self, name: str, task: Callable[[Any], Any], futures: list[Any]) -> list[Any]:
        return [self._workers.submit(worker, name, task, one) for worker, one in enumerate(futures)]
