"""Rennie's schedule: a sharp loss is approached through smoother ones, raising gamma in stages.

For a hinge each stage also starts from the duals of the last (the method of multipliers), which
converges at a far lower gamma. Every stage is certified against the true loss.
"""

from .._rows.interface import MeasuredRows
from .._types import Floats
from .certificate import ROUNDING
from .primal.point import Point
from .problem import TINY, Problem

_GROWTH = 3.0
_SLOW_GROWTH = 1.3  # after a stage that was not quick
_FIRST_SMOOTH_GAMMA = 30.0
_FIRST_HINGE_GAMMA = 10.0
_FIRST_HINGE_CONDITIONING = 1e3  # large costs sharpen a smoothed hinge by themselves
_SHARPEST = 1e12
_FAR_FROM_GOAL = 300.0


class Stages:
    """Says when a stage ends, and the gamma of the next."""

    def __init__(self, problem: Problem[MeasuredRows], quick_stage: int) -> None:
        self._has_corner = problem.loss.has_corner
        self._quick_stage, self._length = quick_stage, 0
        self._last_gamma = _SHARPEST if self._has_corner else problem.loss.gamma
        self._last_excess = 0.0
        self.gamma = min(problem.loss.gamma, _FIRST_SMOOTH_GAMMA)
        if self._has_corner:
            conditioning = max(problem.conditioning, 1.0)
            self.gamma = min(_FIRST_HINGE_GAMMA, _FIRST_HINGE_CONDITIONING / conditioning)

    @property
    def can_finish(self) -> bool:
        return self._has_corner or self.gamma == self._last_gamma

    def move_on(self, stage_gap: Floats, size: Floats) -> bool:
        """Count an iteration on a smooth loss; if it ends the stage, set the next gamma.

        By problem, these are the gap within the stage and about the objective.
        """
        growth = self._count()
        is_over = not self.can_finish and (stage_gap <= size / self.gamma).all()
        return bool(is_over) and self._begin(growth)

    def move_on_at(self, point: Point, goal: Floats) -> bool:
        """Do the same for any loss, given the gap that each problem must reach."""
        if not self._has_corner:
            return self.move_on(point.stage_gap, point.size)
        growth, last_excess = self._count(), self._last_excess
        by_problem = point.smoothing_gap, point.stage_gap, point.gain_left, point.size, goal
        problems = list(zip(*(values.tolist() for values in by_problem), strict=True))
        excess = max(smoothing / (aim + TINY) for smoothing, _, _, _, aim in problems)
        is_noisy = False
        for smoothing_gap, stage_gap, gain_left, size, aim in problems:
            noise = ROUNDING * (100 + self.gamma) * size  # in the smoothed derivatives
            is_noisy |= noise > aim
            if excess > _FAR_FROM_GOAL:  # no stage needs a proof yet
                stage_gap = min(stage_gap, gain_left)
            if not stage_gap <= max(smoothing_gap, 0.1 * aim + noise):
                is_too_sharp = excess < 0.5 and self._length > 5 * self._quick_stage
                return is_too_sharp and self._begin(1 / _GROWTH**2)
        self._last_excess = excess
        if excess < 0.5 and is_noisy:
            growth = 1 / _GROWTH
        elif excess < max(0.2 * last_excess, 0.5):
            growth = 1  # the multipliers are closing the gap by themselves
        elif self._length == 1 and 0.95 * last_excess < excess < 1.05 * last_excess:
            growth *= _GROWTH  # far too blunt to have any effect yet
        return self._begin(growth)

    def _count(self) -> float:
        """Return how far gamma may rise if the stage ends now."""
        self._length += 1
        return _GROWTH if self._length <= self._quick_stage else _SLOW_GROWTH

    def _begin(self, growth: float) -> bool:
        self.gamma, self._length = min(self.gamma * growth, self._last_gamma), 0
        return True
