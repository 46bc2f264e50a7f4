"""Many one-vs-rest problems, as blocks of columns that are solved and stopped each by itself."""

import dataclasses
import math
import threading
from collections.abc import Callable

import numpy as np

from .._prediction.fitted import Report
from .._problem.losses import Loss
from .._types import Array, Floats
from .assembly import Assembly
from .columns import Columns
from .task import Solved, Task
from .watching import Count, Watcher

_MOST_UNBLOCKED = 96  # columns; so few gain nothing from blocks, and keep their warm starts
# A narrow block leaves more rows alone. On a small matrix a wider one spares more Python.
_NARROW, _WIDE, _LARGEST_FOR_WIDE = 32, 64, 1 << 19
_VALUES_PER_FEATURE = 4  # that take about as long as its weights do


def block_width(n_columns: int, n_values: int, n_features: int, loss: Loss) -> int:
    """Choose how many columns are solved together. It never depends on the threads."""
    if loss.is_joint or n_columns <= _MOST_UNBLOCKED:
        return n_columns
    size = n_values + _VALUES_PER_FEATURE * min(n_features, n_values)
    return _WIDE if size <= _LARGEST_FOR_WIDE else _NARROW


class LabelBlocks:
    """Hands out each block's task, and takes its result, on any thread.

    A block is an array of solved columns.
    """

    def __init__(
        self,
        task: Task,
        columns: Columns,
        width: int,
        assembly: Assembly,
        start_of: Callable[[Array], Floats] | None,
        watcher: Watcher | None,
    ) -> None:
        self.task, self.width, self._totals = task, width, columns.solved_totals
        self._assembly, self._start_of, self._watcher = assembly, start_of, watcher
        self._reports: dict[int, Report] = {}
        self._n_done, self._lock = 0, threading.Lock()

    def cut(self, order: Array) -> list[Array]:
        """Make blocks of runs of this order. Frequent labels take longest, so theirs come first."""
        blocks = np.split(order, range(self.width, len(order), self.width))
        return sorted(blocks, key=lambda block: -self._totals[block].max())

    def task_for(self, block: Array) -> Task:
        if self._start_of is None:
            return self.task
        return dataclasses.replace(self.task, start=self._start_of(block))

    def take(self, block: Array, solved: Solved) -> None:
        weights, report = solved
        self._assembly.add(block, weights)
        short = block[list(report.short_columns)].tolist()
        with self._lock:
            self._reports[block[0]] = report._replace(short_columns=short)
            self._n_done += len(block)
            if self._watcher is not None:
                self._watcher(Count(self._n_done, len(self._totals), "labels"))

    def report(self) -> Report:
        """Sum the objectives. The solver and the history are those of the least finished block."""
        reports = [self._reports[first] for first in sorted(self._reports)]
        return max(reports, key=lambda report: report.history[-1].gap)._replace(
            objective=math.fsum(report.objective for report in reports),
            duality_gap=max(report.duality_gap for report in reports),
            converged=all(report.converged for report in reports),
            n_iter=max(report.n_iter for report in reports),
            short_columns=sorted(k for report in reports for k in report.short_columns),
        )
