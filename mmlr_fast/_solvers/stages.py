"""Rennie's schedule: a sharp loss is approached through smoother ones, raising gamma in stages.

For a hinge each stage also starts from the duals of the last (the method of multipliers), which
converges at a far lower gamma. Every stage is certified against the true loss.
"""

import numpy as np

from .._rows.interface import MeasuredRows
from .._types import Floats
from .certificate import ROUNDING
from .problem import Problem

_GROWTH = 3.0
_SLOW_GROWTH = 1.3  # after a stage that was not quick
_FIRST_SMOOTH_GAMMA = 30.0
_FIRST_HINGE_GAMMA = 10.0
_FIRST_HINGE_CONDITIONING = 1e3  # large costs sharpen a smoothed hinge by themselves
_SHARPEST = 1e12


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

    def move_on(self, stage_gap: Floats, smoothing_gap: Floats, size: Floats, goal: Floats) -> bool:
        """Count an iteration; if it ends the stage, set the next gamma and return true.

        By problem, these are the gap within the stage, the gap that smoothing adds to it, about
        the objective, and the gap to reach.
        """
        self._length += 1
        growth = _GROWTH if self._length <= self._quick_stage else _SLOW_GROWTH
        if not self._has_corner:
            is_over = not self.can_finish and (stage_gap <= size / self.gamma).all()
            return bool(is_over) and self._begin(growth)

        excess, last_excess = float((smoothing_gap / goal).max()), self._last_excess
        noise = ROUNDING * (100 + self.gamma) * size  # in the smoothed derivatives
        if not (stage_gap <= np.maximum(smoothing_gap, 0.1 * goal + noise)).all():
            is_too_sharp = excess < 0.5 and self._length > 5 * self._quick_stage
            return is_too_sharp and self._begin(1 / _GROWTH**2)
        self._last_excess = excess
        if excess < 0.5 and (noise > goal).any():
            growth = 1 / _GROWTH
        elif excess < max(0.2 * last_excess, 0.5):
            growth = 1  # the multipliers are closing the gap by themselves
        elif self._length == 1 and 0.95 * last_excess < excess < 1.05 * last_excess:
            growth *= _GROWTH  # far too blunt to have any effect yet
        return self._begin(growth)

    def _begin(self, growth: float) -> bool:
        self.gamma, self._length = min(self.gamma * growth, self._last_gamma), 0
        return True
