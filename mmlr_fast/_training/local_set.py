"""A training set in this process, in memory or mapped."""

import copy
import functools
from collections.abc import Generator
from contextlib import closing
from typing import Any

from .._checks.matrix import as_stored, check_rows, for_many_passes
from .._checks.tables import column_names
from .._checks.targets import Targets, check_sample_weight, check_targets
from .._kernels.machine import Team
from .._machine.cpus import thread_count
from .._machine.threads import Cancellation, as_finished
from .._rows.data import CheckedMatrix, Dense, Stored
from .._rows.schedule import threads_that_pay
from .._rows.shard import Shard
from .._types import Array, Floats, Matrix
from .columns import ClassTotals, Columns
from .features import UsedFeatures, features_in
from .footprint import Footprint, most_at_once
from .label_blocks import LabelBlocks
from .label_order import related_first
from .origin import Origin, typical_row
from .task import Solved, Task


class LocalSet:
    """A `TrainingSet` whose rows can also be reweighed and scored, as folds need.

    Attributes
    ----------
    stored : Stored
        The matrix as it was given, with all its features.
    wordings : array or None
        If the rows are texts, a number for each, which is equal for those that are not distinct.
    """

    team: Team
    wordings: Array | None = None

    def __init__(self, X: Matrix, y: Any, sample_weight: Any, n_jobs: int | None) -> None:
        self.feature_names = column_names(X)
        self.stored = for_many_passes(as_stored(X, is_checked_next=True))
        n_rows, self.n_features = self.stored.shape
        self.n_values = self.stored.n_values
        if n_rows == 0 or self.n_features == 0:
            raise ValueError(
                f"X has {n_rows} row(s) and {self.n_features} feature(s) "
                f"(shape={self.stored.shape}) while a minimum of 1 is required."
            )
        self.targets = y if isinstance(y, Targets) else check_targets(y, n_rows)
        self.classes, self.is_multilabel = self.targets.classes, self.targets.is_multilabel
        self._weigh(check_sample_weight(sample_weight, n_rows), n_jobs, None)
        self.has_sparse_labels = self.targets.is_sparse
        unlabelled = self.targets.unlabelled_weight(self.sample_weight)
        self.unlabelled_share = unlabelled and unlabelled / float(self.sample_weight.sum())

    def for_fold(
        self, sample_weight: Floats, n_threads: int | None, cancellation: Cancellation | None
    ) -> LocalSet:
        """Share the matrix, under other weights and with threads of its own."""
        other = copy.copy(self)
        other._weigh(sample_weight, n_threads, cancellation)
        return other

    @functools.cached_property
    def matrix(self) -> CheckedMatrix:
        """Read on first use, so that a quick refusal never waits for it."""
        return self._check(self.stored)

    def move_origin(self) -> Origin:
        if not isinstance(self.stored, Dense):
            return Origin()
        point = typical_row(self.stored, self.sample_weight)
        self.matrix = self._check(self.stored._replace(origin=point))
        return Origin(point)

    def find_used_features(self) -> Array:
        return features_in(self.matrix.stored)

    def keep_features(self, features: UsedFeatures) -> None:
        self.matrix = features.pack_matrix(self.matrix)

    def open(self, columns: Columns, task: Task, footprint: Footprint) -> Shard:
        stored, n_threads = self.matrix.stored, self.n_threads(columns.n_solved)
        n_bytes = footprint.n_bytes(stored, columns.n_solved, n_threads)
        footprint.check(n_bytes, self.n_features, columns.n_model_columns)
        data = columns.training_data(self.matrix, self.targets, self.sample_weight)
        return Shard(self._team_of(n_threads), data, task.loss, task.finite_C)

    def solve_blocks(
        self, columns: Columns, blocks: LabelBlocks, footprint: Footprint
    ) -> Generator[tuple[Array, Solved]]:
        data = columns.training_data(self.matrix, self.targets, self.sample_weight)
        due = blocks.cut(related_first(data, blocks.task.loss, blocks.width))
        n_threads = self.n_threads(columns.n_solved)
        n_wanted = min(n_threads, len(due))
        n_each = min(n_threads // n_wanted, threads_that_pay(self.stored, blocks.width))
        n_bytes = footprint.n_bytes(self.matrix.stored, blocks.width, n_each)
        footprint.check(n_bytes, self.n_features, columns.n_model_columns)
        n_at_once = most_at_once(n_wanted, n_bytes - footprint.result_bytes, footprint.result_bytes)

        def run(block: Array, cancellation: Cancellation) -> Solved:
            task, team = blocks.task_for(block), Team(n_each, cancellation)
            return task.run(Shard(team, data.of_columns(block), task.loss, task.finite_C))

        with closing(as_finished(run, due, n_at_once, self._cancellation)) as finished:
            for position, solved in finished:
                yield due[position], solved

    def n_threads(self, n_columns: int) -> int:
        return thread_count(self._n_jobs, threads_that_pay(self.stored, n_columns))

    def _check(self, stored: Stored) -> CheckedMatrix:
        return check_rows(stored, self._team_of(self.n_threads(len(self.classes))))

    def _team_of(self, n_threads: int) -> Team:
        """Keep the last team, since starting threads costs as much as a small pass."""
        if self.team.size != n_threads:
            self.team = Team(n_threads, self._cancellation)
        return self.team

    def _weigh(
        self,
        sample_weight: Floats,
        n_jobs: int | None,
        cancellation: Cancellation | None,
    ) -> None:
        self.sample_weight, self._n_jobs = sample_weight, n_jobs
        self.totals = ClassTotals.of(self.targets, sample_weight)
        self.team, self._cancellation = Team(1, cancellation), cancellation
