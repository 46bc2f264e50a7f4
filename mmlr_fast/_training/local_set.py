"""A training set in this process, in memory or mapped."""

import copy
import functools
from typing import Any

from .._checks.matrix import as_stored, check_rows, for_many_passes
from .._checks.tables import column_names
from .._checks.targets import Targets, check_sample_weight, check_targets
from .._kernels.machine import Team
from .._problem.losses import Loss
from .._rows.data import CheckedMatrix, Dense, Stored
from .._rows.schedule import threads_that_pay
from .._rows.shard import Shard
from .._solvers.problem import Allowance
from .._tasks import Cancellation, side_by_side
from .._threads import thread_count
from .._types import Array, Floats, Matrix
from .columns import ClassTotals, Columns
from .features import UsedFeatures, features_in
from .footprint import LARGEST_KEPT_BY_MALLOC, Footprint, Needs
from .label_blocks import LabelBlocks
from .label_order import related_first
from .origin import Origin, typical_row


class LocalSet:
    """A `TrainingSet` whose rows can also be reweighed and scored, as folds need.

    Attributes
    ----------
    stored : Stored
        The matrix as it was given, with all its features.
    """

    team: Team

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
        self._weigh(check_sample_weight(sample_weight, n_rows), n_jobs, None, None)
        self.has_sparse_labels = self.targets.is_sparse
        self.has_unlabelled_rows = self.targets.has_unlabelled_rows(self.sample_weight)

    def for_fold(
        self, sample_weight: Floats, n_threads: int, memory: int | None, cancellation: Cancellation
    ) -> LocalSet:
        """Share the matrix, under other weights and with threads and bytes of memory of its own."""
        other = copy.copy(self)
        other._weigh(sample_weight, n_threads, memory, cancellation)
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

    def open(self, columns: Columns, loss: Loss, C: float, needs: Needs) -> tuple[Shard, Allowance]:
        data = columns.training_data(self.matrix, self.targets, self.sample_weight)
        footprint = Footprint(self.matrix.stored, columns.n_solved, needs)
        n_threads, allowance = footprint.plan(self.n_threads(columns.n_solved), self._memory)
        return Shard(self._team_of(n_threads), data, loss, C), allowance

    def solve_blocks(self, columns: Columns, blocks: LabelBlocks, needs: Needs) -> None:
        data = columns.training_data(self.matrix, self.targets, self.sample_weight)
        kept = min(8 * blocks.width * self.matrix.stored.shape[1], LARGEST_KEPT_BY_MALLOC)
        footprint = Footprint(self.matrix.stored, blocks.width, needs._replace(result_bytes=kept))
        n_threads = self.n_threads(columns.n_solved)
        due = blocks.cut(related_first(data, blocks.task.loss, blocks.width))
        most_at_once = min(n_threads, len(due))
        n_at_once, memory = footprint.share(
            most_at_once, n_threads, needs.result_bytes, self._memory
        )
        useful = min(n_threads // n_at_once, threads_that_pay(self.stored, blocks.width))
        n_each, allowance = footprint.plan(useful, memory)

        def run(block: Array, cancellation: Cancellation) -> None:
            task, team = blocks.task_for(block), Team(n_each, cancellation)
            rows = Shard(team, data.of_columns(block), task.loss, task.finite_C)
            blocks.take(block, task.run(rows, allowance))

        side_by_side(run, due, n_at_once, self._cancellation)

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
        memory: int | None,
        cancellation: Cancellation | None,
    ) -> None:
        self.sample_weight, self._n_jobs, self._memory = sample_weight, n_jobs, memory
        self.totals = ClassTotals.of(self.targets, sample_weight)
        self.team, self._cancellation = Team(1, cancellation), cancellation
