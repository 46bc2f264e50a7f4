"""The stopping rule, and the record of a fit's progress."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._rows.interface import MeasuredRows
from .._types import Array, Floats
from .certificate import ROUNDING, Certificate, certify, stretched
from .problem import Problem, largest

# At a tiny C even W = 0 has a small gap, so the gap must also be this part, or `tol`, of what
# the features gain. That is then about the L2 penalty, which puts W within a tenth of its length of
# the optimum.
_WEIGHT_TOLERANCE = 0.01
# At a corner W = 0 may be optimal at any C. So the gain counts as at least this part of the
# objective, unless C is tiny.
_LEAST_GAIN = 0.01
# Sums over many rows cannot resolve a smaller relative gap.
_GAP_FLOOR = 1e-13
# A bound outlives its weights, so the rounding in a huge gap must not leak into it.
_GAP_ALLOWANCE = 1 + 1e-8
# Rows left as they are may hold this part of the gap that is aimed for.
_NEGLIGIBLE_SHARE = 0.05
# A gap has made progress once it is this part of what it was.
_PROGRESS = 0.7
_NOTABLE_FALL = 1e-4  # of the objective


class Progress(NamedTuple):
    """One entry of a fit's history."""

    n_iter: int
    seconds: float
    solver: str
    gap: float  # relative, and the largest over one-vs-rest problems
    is_proven: bool  # or else a running estimate


OnProgress = Callable[[Progress], None]


class Monitor:
    """Keeps the best weights and the best dual bound of each problem, and says when to stop.

    If it `may_borrow`, the weights that finish the fit stay, uncopied, in the solver's array.
    """

    def __init__(
        self,
        problem: Problem[MeasuredRows],
        tol: float,
        max_iter: int | None,
        on_progress: OnProgress | None = None,
        may_borrow: bool = False,
    ) -> None:
        self.problem, self.tol, self._max_iter = problem, tol, max_iter
        self._on_progress, self._may_borrow = on_progress, may_borrow
        self._started = time.perf_counter()
        self.solver = ""
        self.n_iter = 0
        self._excess = np.inf
        self.history: list[Progress] = []
        self.weights: Floats | None = None  # float64 with no padding, unless borrowed
        self.relative_gap = 1.0  # the largest
        # By problem. These arrays are replaced, never written to.
        zeros: Floats = np.zeros(problem.rows.layout.n_problems)
        self.objective = self.gap = self.worst_violation = zeros + np.inf
        self.last_gap = self.gap  # of the weights last checked, which may not be the best
        self.is_unfinished: Array = zeros == 0
        self.target = zeros  # for the gap; zero until first measured
        self.bound = self.penalty = zeros  # no loss is negative

    @property
    def has_converged(self) -> bool:
        return self.relative_gap <= max(self.tol, _GAP_FLOOR)

    @property
    def short_problems(self) -> list[int]:
        return (self.gap / self.objective > max(self.tol, _GAP_FLOOR)).nonzero()[0].tolist()

    @property
    def excess(self) -> float:
        """How many times its target the worst gap is."""
        return self._excess if self.weights is not None else np.inf

    @property
    def is_exhausted(self) -> bool:
        return self._max_iter is not None and self.n_iter >= self._max_iter

    @property
    def is_done(self) -> bool:
        return self.excess <= 1 or self.is_exhausted

    def count_iteration(self, estimated_gap: float) -> None:
        self.n_iter += 1
        self._record(min(estimated_gap, 1.0), is_proven=False)

    def forget_weights(self, problem: Problem[MeasuredRows]) -> None:
        """Go on to a problem whose optimum is no lower, so that the bound still holds."""
        self.problem, self.weights, self.relative_gap = problem, None, 1.0
        self.objective = self.objective + np.inf

    def replace_best(self, weights: Floats, objective: Floats) -> None:
        self.weights, self.objective = weights, objective
        self.gap = np.maximum(objective - self.bound, ROUNDING * objective)
        self._record_proof()

    def goal(self, estimated_objective: Floats) -> Floats:
        """Give the gap to aim for, from an estimate if nothing has been measured yet."""
        if self.weights is None:
            return self.tol * estimated_objective
        return np.minimum(self.target, max(self.tol, ROUNDING) * estimated_objective)

    def target_at(self, objective: Floats, penalty: Floats) -> Floats:
        """Give the gap that would end the fit at weights with this objective and penalty."""
        gain = np.maximum(penalty, self.problem.featureless_objective - objective)
        least = _GAP_FLOOR
        if self.problem.loss.has_corner:
            least = max(least, _WEIGHT_TOLERANCE * _LEAST_GAIN * min(self.problem.conditioning, 1))
        for_weights = np.maximum(max(_WEIGHT_TOLERANCE, self.tol) * gain, least * objective)
        return np.minimum(max(self.tol, 2 * ROUNDING) * objective, for_weights)

    def negligible_gaps(self, gap: Floats) -> Floats:
        """Give, by column, the gap of one row that does not matter beside this total."""
        rows = self.problem.rows
        return rows.layout.by_column(gap * (_NEGLIGIBLE_SHARE / rows.summary.n_rows))

    def check(
        self, weights: Floats, distance: Floats | None = None, dual_scales: Floats | float = 1.0
    ) -> Certificate:
        """Certify the weights against the rows' duals, and keep whatever is the best so far."""
        negligible_gaps = self.negligible_gaps(self.target)
        found = certify(self.problem, weights, negligible_gaps, distance, dual_scales)
        self.bound = np.fmax(self.bound, found.objective - found.gap * _GAP_ALLOWANCE)
        factors, best = stretched(self.problem, found) or (None, found)
        is_better = (best.objective <= self.objective) & np.isfinite(found.gap)
        n_better = np.count_nonzero(is_better)
        if n_better < len(is_better):
            best = best._replace(
                objective=np.where(is_better, best.objective, self.objective),
                penalty=np.where(is_better, best.penalty, self.penalty),
                worst_violation=np.where(is_better, best.worst_violation, self.worst_violation),
            )
        self.objective, self.penalty = best.objective, best.penalty
        self.worst_violation = best.worst_violation
        self.gap = np.maximum(self.objective - self.bound, ROUNDING * self.objective)
        self.target = self.target_at(self.objective, self.penalty)
        # A smooth fit ends on duals that prove it by themselves, so that a refit ends at once.
        gap = self.gap
        if not self.problem.loss.has_corner:
            gap = np.fmax(gap, found.gap - found.objective + self.objective)
        self._excess = largest(gap / self.target)
        if n_better:
            self._keep(weights, None if n_better == len(is_better) else is_better, factors)
        self.last_gap, self.is_unfinished = found.gap, gap > self.target
        self._record_proof()
        return found

    def _keep(self, weights: Floats, is_better: Array | None, factors: Floats | None) -> None:
        """`is_better` is needed only if some problems are not."""
        layout = self.problem.rows.layout
        if self._may_borrow and self._excess <= 1 and is_better is None and factors is None:
            self.weights = weights
        elif self.weights is None or is_better is None:
            self.weights = layout.exported(weights, self.weights)
        else:
            np.copyto(self.weights, weights[:, : layout.n_columns], where=is_better)
        if factors is not None:
            self.weights *= factors if is_better is None else np.where(is_better, factors, 1)

    def _record_proof(self) -> None:
        if self.weights is not None:
            self.relative_gap = largest(self.gap / self.objective)
        self._record(self.relative_gap, is_proven=True)

    def _record(self, gap: float, is_proven: bool) -> None:
        seconds = time.perf_counter() - self._started
        self.history.append(Progress(self.n_iter, seconds, self.solver, gap, is_proven))
        if self._on_progress is not None:
            self._on_progress(self.history[-1])


class Patience:
    """Tells slow progress from none: a gap must keep shrinking as the iterations double.

    Any unfinished problem's gap counts, and it is the absolute one, since the relative gap stays
    near 1 while the objective falls from far above the optimum. So does the gap of the method's
    own iterate, which may take long to catch up with the best of another method. On unscaled
    features a primal method's gap says nothing until near the end, so its objective counts too.
    """

    def __init__(self, least_iterations: int, counts_objective: bool = False) -> None:
        self._objective_mark: Floats = np.full(1, np.inf if counts_objective else -np.inf)
        self._least_iterations = least_iterations
        self._marks: Floats = np.full(1, np.inf)  # the gaps when each last made progress
        self._last_progress = 0
        self.is_stalled = False

    def has_run_out(self, monitor: Monitor, n_iter: int) -> bool:
        """Judge a method that has made this many iterations of its own, and was just checked."""
        gaps = np.array([monitor.gap, monitor.last_gap])
        has_shrunk = (gaps < _PROGRESS * self._marks) & monitor.is_unfinished
        has_fallen = monitor.objective * (1 + _NOTABLE_FALL) < self._objective_mark
        if has_shrunk.any() or has_fallen.any():
            self._marks = np.where(has_shrunk, gaps, self._marks)
            self._objective_mark = np.where(has_fallen, monitor.objective, self._objective_mark)
            self._last_progress, self.is_stalled = n_iter, False
        allowance = max(self._least_iterations, self._last_progress)
        if monitor.has_converged:  # only rounding, or the weights' own accuracy, is left
            allowance = max(self._least_iterations // 4, allowance // 4)
        if n_iter - self._last_progress <= allowance:
            return False
        self._last_progress, self.is_stalled = n_iter, True  # if resumed, it gets a new allowance
        return True
