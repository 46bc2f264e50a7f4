"""Many one-vs-rest problems, as blocks of columns that are solved and stopped each by itself."""

import dataclasses
import math
import threading
from collections.abc import Callable

import numpy as np

from .._prediction.fitted import Report
from .._problem.losses import Loss
from .._types import Floats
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

    Attributes
    ----------
    blocks : list of slices
        Of the solved columns. Those with the most frequent labels, which take longest, come first.
    """

    def __init__(
        self,
        task: Task,
        columns: Columns,
        width: int,
        assembly: Assembly,
        start_of: Callable[[slice], Floats] | None,
        watcher: Watcher | None,
    ) -> None:
        self.task, self.width, self._n_columns = task, width, columns.n_solved
        self._assembly, self._start_of, self._watcher = assembly, start_of, watcher
        firsts = np.arange(0, columns.n_solved, width)
        order = np.argsort(-np.maximum.reduceat(columns.solved_totals, firsts), kind="stable")
        self.blocks = [slice(at, min(at + width, self._n_columns)) for at in firsts[order].tolist()]
        self._reports: dict[int, Report] = {}
        self._n_done, self._lock = 0, threading.Lock()
        assembly.make_room()

    def task_for(self, block: slice) -> Task:
        if self._start_of is None:
            return self.task
        return dataclasses.replace(self.task, start=self._start_of(block))

    def take(self, block: slice, solved: Solved) -> None:
        self._assembly.add(block, solved.weights)
        with self._lock:
            self._reports[block.start] = solved.report
            self._n_done += block.stop - block.start
            if self._watcher is not None:
                self._watcher(Count(self._n_done, self._n_columns, "labels"))

    def report(self) -> Report:
        """Sum the objectives. The solver and the history are those of the least finished block."""
        starts = sorted(self._reports)
        reports = [self._reports[start] for start in starts]
        return max(reports, key=lambda report: report.history[-1].gap)._replace(
            objective=math.fsum(report.objective for report in reports),
            duality_gap=max(report.duality_gap for report in reports),
            converged=all(report.converged for report in reports),
            n_iter=max(report.n_iter for report in reports),
            short_columns=[at + k for at in starts for k in self._reports[at].short_columns],
        )
