"""What proximal Newton steps share: each minimises a quadratic model of the loss, plus the penalty.

Each setting is by problem, and follows how the last step went.
"""

from abc import ABC, abstractmethod

import numpy as np

from ..._types import Array, Floats
from ..problem import TINY
from .sparse_point import Move, SparsePoint

# The curvature is averaged over a part of the scores' last move. At its first weights MMLR has
# none, and the squared hinge has none on the rows that are about to matter.
_FIRST_RADIUS, _WARM_RADIUS, _LEAST_RADIUS, _LARGEST_RADIUS = 0.7, 0.02, 1e-12, 1e3
_RADIUS_PER_MOVE = 0.2

_LEAST_CAUTION = 1e-6
_TIMID_SLOPE = 0.3  # of its first: a whole step that ends on more was held back


class Steps(ABC):
    """A rare feature by itself moves its rows by at most the loss's bend, over the caution."""

    first_caution: float
    most_caution: float
    takes_all: bool  # the weights, in place of a working set
    patience: int  # steps that may pass without progress, at least

    def __init__(self, n_problems: int, is_warm: bool) -> None:
        self.is_warm = is_warm
        self._radii = np.full(n_problems, _WARM_RADIUS if is_warm else _FIRST_RADIUS)
        self._caution = np.full(n_problems, self.first_caution)

    @abstractmethod
    def take(self, point: SparsePoint, is_open: Array, goal: Floats, gamma: float) -> Floats:
        """Move the open problems; return the falls that their slopes promised."""

    def _caution_at(self, point: SparsePoint, gamma: float) -> Floats:
        """Give the curvature to add to each coordinate, for each unit of its typical value."""
        steepness = np.minimum(gamma, 1 / self._radii)
        return point.chosen.spread(self._caution * steepness) * point.violations

    def _learn(self, move: Move, curvature: Floats, is_open: Array) -> None:
        """`curvature` is that of all rows, in their scores."""
        radii = _RADIUS_PER_MOVE * np.sqrt(move.steps * move.fall / (curvature + TINY))
        np.minimum(np.fmax(radii, _LEAST_RADIUS), _LARGEST_RADIUS, out=self._radii, where=is_open)
        easing = np.where(move.end_slope < -_TIMID_SLOPE * move.fall, 1 / 3, 1)
        caution = self._caution * np.where(move.steps < 1, 4, easing)
        self._caution = np.minimum(np.maximum(caution, _LEAST_CAUTION), self.most_caution)
