"""Many one-vs-rest problems, as blocks of columns that are solved and stopped each by itself."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._prediction.fitted import Report
from .._problem.losses import Loss
from .._types import Array, Floats
from .task import Task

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


@dataclass(frozen=True)
class LabelBlocks:
    """Says what there is to solve. A block is an array of solved columns."""

    task: Task
    width: int
    totals: Floats  # of the weights of each column's rows
    start_of: Callable[[Array], Floats] | None

    def cut(self, order: Array) -> list[Array]:
        """Make blocks of runs of this order. Frequent labels take longest, so theirs come first."""
        blocks = np.split(order, range(self.width, len(order), self.width))
        return sorted(blocks, key=lambda block: -self.totals[block].max())

    def task_for(self, block: Array) -> Task:
        if self.start_of is None:
            return self.task
        return dataclasses.replace(self.task, start=self.start_of(block))


def joined_report(by_block: list[tuple[Array, Report]]) -> Report:
    """Sum the objectives. The solver and the history are those of the least finished block."""
    reports = [report for _, report in sorted(by_block, key=lambda pair: pair[0][0])]
    short = (int(block[k]) for block, report in by_block for k in report.short_columns)
    return max(reports, key=lambda report: report.history[-1].gap)._replace(
        objective=math.fsum(report.objective for report in reports),
        duality_gap=max(report.duality_gap for report in reports),
        converged=all(report.converged for report in reports),
        n_iter=max(report.n_iter for report in reports),
        short_columns=sorted(short),
    )
