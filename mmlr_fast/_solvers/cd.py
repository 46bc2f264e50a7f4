"""Dual coordinate ascent (Hsieh et al., 2008; Shalev-Shwartz and Zhang, 2013).

It starts in its fastest form, with float32 weights and nothing held but the intercept, and
reviews that choice as the work doubles. Running estimates of the gap only decide when a
certificate is worth its cost.
"""

import math

import numpy as np

from .._types import Floats
from .ascent import Ascent
from .monitor import Monitor, Patience
from .problem import Problem

_NARROW_GAP = 2e-5  # the relative gap that float32 weights can be trusted to reach
_NARROW_STIFFNESS = (1e-2, 3e3)
_NARROW_SCALE = 1e6
_HOLDING_STIFFNESS = 10.0  # below this a row's own curvature makes its steps effective
_HOLD = 0.4  # times the mean dual, of which the columns' curvature is a multiple
_HOLDING_SHARE = 0.5  # of the gap; more means that the hold is too firm
_WORTH = 0.5  # holding pays at once if it shrinks the rows' squared norms this much,
_PLAIN_TRIAL = 15.0  # and otherwise after this many passes without it
_PASS_OVERHEAD = 0.05  # what a pass costs with every row at rest
_FIRST_REVIEW = 2.0
_CHECK_INTERVAL = 30.0
_PATIENCE = 1000  # passes
_TRIAL_SHARE = 0.15  # of the alternative's cost, spent before a projection is believed


def _suits_float32(problem: Problem, tol: float) -> bool:
    low, high = _NARROW_STIFFNESS
    return (
        tol >= _NARROW_GAP
        and low < problem.stiffness < high
        and 1 / _NARROW_SCALE < problem.mean_cost < _NARROW_SCALE
        and problem.rows.summary.largest_column_weight < _NARROW_SCALE
    )


class CoordinateAscent:
    """Starts from the rows' duals and these weights, or from zero."""

    def __init__(self, problem: Problem, monitor: Monitor, seed: int, start: Floats | None) -> None:
        self._problem, self._rows, self._monitor, self._seed = problem, problem.rows, monitor, seed
        problem.set_precision(is_narrow=_suits_float32(problem, monitor.tol))
        self._ascent = Ascent(problem, monitor, start)
        self._feature_steps: Floats | None = None
        self._hold, self._firmness = _HOLD, 0.0
        self._optimism = 0.85  # a failed certificate costs about as much as a pass
        self._work = self._work_at_check = 0.0
        self._next_review = _FIRST_REVIEW
        self._patience, self._n_passes = Patience(_PATIENCE), 0

    def run(self, n_passes: float = math.inf, most_work_left: float = math.inf) -> bool:
        """Go on until done or stalled, or else return whether there is still progress.

        That is after `n_passes`, or once the progress so far projects over `most_work_left`.
        """
        monitor = self._monitor
        last_pass = self._n_passes + n_passes
        monitor.solver = "cd"
        if self._ascent.is_narrow != self._rows.layout.is_narrow:  # another method had a turn
            self._restart()
        milestone = (0.0, math.inf)  # work and excess; a rate needs two, so none at first
        while True:
            ascent = self._ascent
            self._work += ascent.sweep(self._seed) + _PASS_OVERHEAD
            self._n_passes += 1
            goal = monitor.goal(ascent.objective)
            is_promising = bool((ascent.forecast <= self._optimism * goal).all())
            is_overdue = self._work - self._work_at_check > max(_CHECK_INTERVAL, self._work / 3)
            is_last = monitor.is_exhausted or self._n_passes >= last_pass
            if is_promising or is_overdue or is_last:
                self._check(is_promising)
                if monitor.is_done or self._patience.has_run_out(monitor, self._n_passes):
                    return False
                if is_last:
                    return not self._patience.is_stalled
                if self._work > max(_CHECK_INTERVAL, 1.5 * milestone[0]):
                    has_tried = self._work > _TRIAL_SHARE * most_work_left
                    if has_tried and self._work_left(*milestone) > most_work_left:
                        return True
                    milestone = (self._work, monitor.excess)
            if self._work >= self._next_review and self._ascent is ascent:  # it has swept
                self._next_review = 1.6 * self._work
                self._review()

    def _work_left(self, earlier_work: float, earlier_excess: float) -> float:
        excess = self._monitor.excess
        progress = math.log(earlier_excess / excess) if excess < earlier_excess else 1e-9
        return (self._work - earlier_work) * math.log(excess) / progress

    def _check(self, was_promising: bool) -> None:
        monitor, ascent = self._monitor, self._ascent
        self._work_at_check = self._work
        goal = monitor.goal(ascent.objective)
        bound = ascent.distance_bound(np.maximum(0.2 * goal, 0.8 * goal - ascent.forecast))
        found = monitor.check(ascent.weights, bound)
        if was_promising:
            accuracy = float(ascent.forecast.sum() / found.gap.sum())
            self._optimism = min(max(accuracy, 0.3 * self._optimism), 0.9 * self._optimism)
        if self._rows.layout.is_narrow and not monitor.is_done:
            is_too_fine = (monitor.target < 0.99 * _NARROW_GAP * monitor.objective).any()
            has_drifted = bound is None and (found.distance_gap > 0.25 * monitor.target).any()
            if is_too_fine or has_drifted or self._work > 10 * _CHECK_INTERVAL:
                self._restart()

    def _review(self) -> None:
        """Hold the features, more or less firmly, if that would shorten the rows much."""
        problem, ascent = self._problem, self._ascent
        # Peers keep their rows, and trade dual mass only as fast as frequent features are held.
        has_peers = self._rows.summary.n_peers > 1
        is_easy = problem.stiffness < _HOLDING_STIFFNESS and not has_peers
        if is_easy or not problem.allowance.has_room_for_centres:
            return
        holding, whole = ascent.holding_gap / ascent.objective, ascent.forecast / ascent.objective
        if holding.max() > _HOLDING_SHARE * whole.max():
            self._hold /= 4
        firmness = self._hold * float(ascent.mass.sum())
        is_slow = (has_peers or self._work > _PLAIN_TRIAL) and self._feature_steps is None
        if self._firmness / 2 < firmness < 2 * self._firmness and not is_slow:
            return
        self._firmness = firmness
        squares = self._rows.column_squares()
        steps = 1 / (1 + self._hold * problem.sharpness / 2 * squares)
        is_worthwhile = (steps * squares).sum() < _WORTH * squares.sum()
        if is_worthwhile or is_slow or self._feature_steps is not None:
            self._feature_steps = steps
            self._restart()

    def _restart(self) -> None:
        """Derive float64 weights afresh from the duals."""
        centres = self._ascent.weights
        self._problem.set_precision(is_narrow=False)
        self._ascent = Ascent(self._problem, self._monitor, centres, self._feature_steps)
