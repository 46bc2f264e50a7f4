"""One solve, from open rows to the weights that are kept. It can be sent to another process."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._checks.limits import check_scale
from .._kernels import load_kernels
from .._prediction.fitted import Report
from .._prediction.sparse_weights import SparseWeights, pruned, thresholds_for
from .._prediction.weights import DenseWeights, Weights
from .._problem.losses import Loss
from .._problem.options import Options
from .._rows.interface import Rows
from .._rows.layout import checked_empty
from .._solvers.certificate import ROUNDING
from .._solvers.dual.cd import FLOAT32_GAP
from .._solvers.problem import ABSENT, FREE, Problem, Start
from .._solvers.solve import Solution, solve
from .._types import Floats
from .origin import Origin

# Kept weights may be rounded to float32 while they are at most this many thresholds large.
_FLOAT32_SPAN = 1e4
_FLOAT32_THRESHOLDS = (1e-30, 1e30)
_MARGIN_ROUNDING = 1e-8  # of the objective: the loss that rounding leaves on a hard margin


class Solved(NamedTuple):
    weights: Weights
    report: Report


@dataclass(frozen=True)
class Task:
    """`prune` is that option, in the scale of the solved columns.

    The report of a draft speaks of the weights before pruning.
    """

    options: Options
    loss: Loss
    intercept_penalty: float
    origin: Origin
    prune: float | str
    start: Floats | None = None
    is_draft: bool = False

    @property
    def finite_C(self) -> float:
        """What to open the rows with."""
        C = float(self.options.C)
        return C if math.isfinite(C) else 1.0

    @property
    def may_borrow(self) -> bool:
        """Pruning copies what it keeps, so it can work in the solver's own array."""
        return bool(self.prune) and self.origin.point is None

    def run(self, rows: Rows) -> Solved:
        """Solve from `start`, or from zero."""
        problem = self.problem(rows)
        start = None if self.start is None else Start(self.origin.to_solved(self.start), None)
        solution = solve(problem, self.options, start, None, self.may_borrow)
        return self.finish(problem, solution, self.may_borrow)

    def problem(self, rows: Rows) -> Problem[Rows]:
        summary, C = rows.summary, float(self.options.C)
        check_scale(self.finite_C * summary.largest_cost, summary.largest_squared_norm)
        origin, penalty = self.origin.point, self.options.penalty
        return Problem(rows, self.loss, C, self.intercept_penalty, origin, penalty)

    def finish(self, problem: Problem[Rows], solution: Solution, may_borrow: bool) -> Solved:
        table = self.origin.to_model(solution.weights[:, : problem.rows.layout.n_columns])
        weights: Weights = DenseWeights.from_table(table)
        report = Report(*(getattr(solution, name) for name in Report._fields))
        if self.prune:
            weights = kept = self._pruned(weights, problem)
        if self.prune and not self.is_draft:
            borrowed = solution.weights if may_borrow else None
            objectives = self._objectives_of(kept, problem, borrowed)
            gap = float((1 - solution.bounds / objectives).max()) + ROUNDING
            gap = min(max(gap, report.duality_gap), 1.0)
            report = report._replace(objective=float(objectives.sum()), duality_gap=gap)
        if self.loss.is_joint and self.intercept_penalty == FREE:  # only their differences count
            weights = weights.with_intercept(weights.intercept - weights.intercept.mean())
        return Solved(weights, report)

    def _pruned(self, weights: Weights, problem: Problem[Rows]) -> SparseWeights:
        """Round too, or one block that turned to float64 would double the size of all."""
        thresholds = thresholds_for(weights, self.prune)
        kept = pruned(weights, thresholds)
        if kept.values.dtype == np.float32 or math.isinf(problem.C):  # a hard margin would break
            return kept
        (low, high), threshold = _FLOAT32_THRESHOLDS, thresholds.max()
        is_coarse = self.options.tol >= FLOAT32_GAP and low < threshold < high
        if not is_coarse or np.abs(kept.values).max(initial=0) > _FLOAT32_SPAN * threshold:
            return kept
        return pruned(dataclasses.replace(kept, values=kept.values.astype(np.float32)), thresholds)

    def _objectives_of(
        self, kept: SparseWeights, problem: Problem[Rows], table: Floats | None
    ) -> Floats:
        """Measure each problem's objective at these weights, in this table if it suits."""
        layout, intercept = problem.rows.layout, kept.intercept
        is_float32 = self.origin.point is None and (intercept.astype(np.float32) == intercept).all()
        dtype = kept.values.dtype if is_float32 else np.dtype(np.float64)
        if table is None or (table.shape, table.dtype) != (layout.shape, dtype):
            table = checked_empty(layout.shape, dtype)
        load_kernels(dtype == np.float32).clear(layout.team, table)
        kept.fill(table)
        table[-1, : layout.n_columns] = intercept
        losses = layout.by_problem(problem.rows.loss_at(self.origin.to_solved(table)))
        by_column = kept.by_column(problem.penalty.value)
        if self.intercept_penalty != ABSENT:
            by_column = by_column + problem.penalty.value(problem.intercept_scale * intercept)
        penalties = layout.by_problem(by_column)
        if math.isinf(problem.C):
            losses = np.where(losses > _MARGIN_ROUNDING * penalties, np.inf, 0)
        return losses + penalties
