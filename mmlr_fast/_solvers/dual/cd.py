"""The outer loop of dual coordinate ascent.

It maximises, a row's duals pᵢ at a time,

    D(p) = Σᵢ costᵢ (pᵢ · violationsᵢ at W = 0 − conjugate(pᵢ)) − ½‖V‖²,   V = Σᵢ signed costᵢ pᵢ xᵢ

over the loss's feasible duals. A free intercept adds the constraint that the signed mass is zero,
which `proximal` enforces. The fit ends on `certificate`'s gap; running estimates of the gap only
decide when a certificate is worth its cost.

It starts in its fastest form, with float32 weights and a proximal term on the intercept alone, and
reviews that choice as the work grows. Here work is measured in that of a full pass.
"""

import math

import numpy as np

from ..._rows.interface import DualRows
from ..._types import Floats
from ..monitor import Monitor, Patience
from ..problem import Problem
from .ascent import Ascent

# Where float32 weights can be trusted.
FLOAT32_GAP = 2e-5
_FLOAT32_CONDITIONING = (1e-2, 3e3)
_FLOAT32_SCALE = 1e6  # of a cost, either way
_FLOAT32_OFFSET = 100.0  # times a row's length: values are rounded before the origin is subtracted
_FLOAT32_WORK = 300.0
_FLOAT32_DRIFT_SHARE = 0.25  # of the target gap
_FLOAT32_FEATURE_SCALE = 1e-3  # a weight's rounding counts 1 / scale times in its dual weight
_ROUNDED_DOWN = 0.99  # lets a tol of exactly FLOAT32_GAP pass

# The proximal term on the features.
_FIRST_STRENGTH = 0.4  # times the mean dual, of which the features' curvature is a multiple
_MOST_PROXIMAL_SHARE = 0.5  # of the gap; more means that the term is too strong,
_WEAKENING = 4.0  # by about this factor
_LEAST_PROXIMAL_SHARE = 0.03  # less means that it was weakened too soon
_RETUNING = 2.0  # the change in strength times mass that calls for new scales
_WORTHWHILE_SHORTENING = 0.5  # the term pays at once if it cuts the rows' squared norms to this,
_PLAIN_TRIAL = 15.0  # and otherwise after this much work without it
_FIRST_REVIEW, _REVIEW_GROWTH = 2.0, 1.6

# When to certify. A failed certificate costs about as much as a pass.
_FIRST_OPTIMISM = 0.85  # the part of the goal that the forecast must reach
_OPTIMISM_CUTS = (0.3, 0.9)  # its factor after a failure, at least and at most
_CHECK_INTERVAL = 30.0  # work, or else
_CHECKS_PER_WORK = 3  # this many in as much work again as has been done
_DRIFT_SHARES = (0.2, 0.8)  # of the goal: what the drift's bound may cost, alone and with the rest
_PASS_OVERHEAD = 0.05  # what a pass costs with every row shrunk

# When to give up, or give way.
_PATIENCE = 1000  # passes
_MILESTONE_GROWTH = 1.5  # of the work between two measures of the rate
_TRIAL_SHARE = 0.15  # of the alternative's cost, spent before a projection is believed
_LEAST_PROGRESS = 1e-9


def _suits_float32(problem: Problem[DualRows], tol: float) -> bool:
    (low, high), origin = _FLOAT32_CONDITIONING, problem.origin
    return bool(
        tol >= FLOAT32_GAP
        and low < problem.conditioning < high
        and 1 / _FLOAT32_SCALE < problem.mean_cost < _FLOAT32_SCALE
        and problem.rows.summary.largest_column_weight < _FLOAT32_SCALE
        and (
            origin is None
            or np.abs(origin).max() < _FLOAT32_OFFSET * problem.mean_squared_norm**0.5
        )
    )


class CoordinateAscent:
    """Starts from the rows' duals and these weights, or from zero."""

    def __init__(
        self, problem: Problem[DualRows], monitor: Monitor, seed: int, start: Floats | None
    ) -> None:
        self._problem, self._rows, self._monitor, self._seed = problem, problem.rows, monitor, seed
        problem.rows.set_precision(is_float32=_suits_float32(problem, monitor.tol))
        self._ascent = Ascent(problem, monitor, start)
        self._feature_scales: Floats | None = None
        self._strength, self._tuned_to = _FIRST_STRENGTH, 0.0
        self._optimism = _FIRST_OPTIMISM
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
        if self._ascent.is_float32 != self._rows.layout.is_float32:  # another method had a turn
            self._restart()
        milestone = (0.0, math.inf)  # work and excess; a rate needs two, so none at first
        while True:
            ascent = self._ascent
            self._work += ascent.sweep(self._seed) + _PASS_OVERHEAD
            self._n_passes += 1
            is_promising = ascent.forecast.excess <= self._optimism
            interval = max(_CHECK_INTERVAL, self._work / _CHECKS_PER_WORK)
            is_overdue = self._work - self._work_at_check > interval
            is_last = monitor.is_exhausted or self._n_passes >= last_pass
            if is_promising or is_overdue or is_last:
                self._check(is_promising)
                if monitor.is_done or self._patience.has_run_out(monitor, self._n_passes):
                    return False
                if is_last:
                    return not self._patience.is_stalled
                if self._work > max(_CHECK_INTERVAL, _MILESTONE_GROWTH * milestone[0]):
                    has_tried = self._work > _TRIAL_SHARE * most_work_left
                    if has_tried and self._work_left(*milestone) > most_work_left:
                        return True
                    milestone = (self._work, monitor.excess)
            if self._work >= self._next_review and self._ascent is ascent:  # it has swept
                self._next_review = _REVIEW_GROWTH * self._work
                self._review()

    def _work_left(self, earlier_work: float, earlier_excess: float) -> float:
        excess = self._monitor.excess
        progress = math.log(earlier_excess / excess) if excess < earlier_excess else _LEAST_PROGRESS
        return (self._work - earlier_work) * math.log(excess) / progress

    def _check(self, was_promising: bool) -> None:
        monitor, ascent = self._monitor, self._ascent
        self._work_at_check = self._work
        goal, foreseen = ascent.forecast.goal, ascent.forecast.gap
        alone, in_all = _DRIFT_SHARES
        # Where weights outnumber values, a failure costs less than adding up the duals' own would.
        layout, summary = self._rows.layout, self._rows.summary
        is_wide = was_promising and layout.n_features * layout.width > summary.work
        expected = 0 if is_wide and self._optimism == _FIRST_OPTIMISM else foreseen
        bound = ascent.distance_bound(np.maximum(alone * goal, in_all * goal - expected))
        found = monitor.check(ascent.weights, bound)
        if was_promising:
            accuracy = float(foreseen.sum() / found.gap.sum())
            least, most = (cut * self._optimism for cut in _OPTIMISM_CUTS)
            self._optimism = min(max(accuracy, least), most)
        if self._rows.layout.is_float32 and not monitor.is_done:
            is_too_fine = (monitor.target < _ROUNDED_DOWN * FLOAT32_GAP * monitor.objective).any()
            # The distance also holds the repair of the duals, which float64 would not shorten.
            drift_gap = np.minimum(found.penalty_gap, ascent.most_drift_gap)
            is_far = (drift_gap > _FLOAT32_DRIFT_SHARE * monitor.target).any()
            if is_too_fine or (bound is None and is_far) or self._work > _FLOAT32_WORK:
                self._restart()

    def _review(self) -> None:
        """Give the features a proximal term, or retune it, if that would shorten the rows much."""
        problem, ascent = self._problem, self._ascent
        # Workers keep their rows, and trade dual mass only as fast as the term lets them.
        is_distributed = self._rows.summary.n_workers > 1
        if not (ascent.is_hard or ascent.has_correlated_rows or is_distributed):
            return
        forecast = ascent.forecast
        proximal, whole = (
            forecast.proximal_gap / forecast.objective,
            forecast.gap / forecast.objective,
        )
        if proximal.max() > _MOST_PROXIMAL_SHARE * whole.max():
            self._strength /= _WEAKENING
        elif proximal.max() < _LEAST_PROXIMAL_SHARE * whole.max():
            self._strength = min(self._strength * _WEAKENING, _FIRST_STRENGTH)
        wanted = self._strength * forecast.total_mass
        is_slow = (is_distributed or self._work > _PLAIN_TRIAL) and self._feature_scales is None
        if self._tuned_to / _RETUNING < wanted < _RETUNING * self._tuned_to and not is_slow:
            return
        self._tuned_to = wanted
        squares = self._rows.feature_squares()
        scales = 1 / (1 + self._strength * problem.loss.typical_curvature / 2 * squares)
        is_worthwhile = (scales * squares).sum() < _WORTHWHILE_SHORTENING * squares.sum()
        if is_worthwhile or is_slow or self._feature_scales is not None:
            self._feature_scales = scales
            suits_float32 = bool((scales > _FLOAT32_FEATURE_SCALE).all())
            self._restart(self._rows.layout.is_float32 and suits_float32)

    def _restart(self, is_float32: bool = False) -> None:
        """Derive the weights afresh from the duals."""
        centres = self._ascent.weights
        self._rows.set_precision(is_float32)
        self._ascent = Ascent(self._problem, self._monitor, centres, self._feature_scales)
