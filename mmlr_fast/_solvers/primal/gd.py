"""L-BFGS: gradient descent that learns the curvature from its last few steps.

It minimises each smooth stage of `descent` directly, as Rennie (2005) suggests. The first guess at
the Hessian is a `Preconditioner`, which evens out unscaled features.
"""

from collections import deque

import numpy as np

from ..._rows.interface import Blocks
from ..._types import Floats
from ..block_costs import BlockCosts
from ..lbfgs import Pair, apply_inverse_hessian
from .descent import ratio
from .point import Point
from .preconditioner import Preconditioner

_MEMORY = 8
# The pairs, the point's two, one to work in and two preconditioners.
N_WEIGHT_ARRAYS = 2 * (_MEMORY + 1) + 5


class QuasiNewton:
    name = "gd"
    check_interval = 25
    patience = 2000
    quick_stage = 30

    def __init__(self, point: Point, costs: BlockCosts) -> None:
        self._point, self._layout = point, point.layout
        self._preconditioner = Preconditioner(point, costs, Blocks.SHARED, diagonal_share=0.1)
        self._spare = self._layout.empty(), self._layout.empty()
        self._scratch = self._layout.zeros()
        self.restart()

    def restart(self) -> None:
        self._n_iter, self._next_update = 0, 1
        self._scale: Floats = np.ones(self._layout.n_problems)
        self._pairs: deque[Pair] = deque()

    def iterate(self) -> None:
        point, layout = self._point, self._layout
        self._n_iter += 1
        if self._n_iter == self._next_update:
            self._preconditioner.update()
            self._next_update = max(4 * self._next_update, 16)
        step, change = self._spare
        np.negative(point.gradient, out=step)
        apply_inverse_hessian(
            step, self._pairs, self._apply_first_guess, layout.inner, self._add_scaled
        )
        np.negative(point.gradient, out=change)
        step *= point.descend(step, flatness=0.7)
        change += point.gradient

        curvature = layout.inner(step, change)
        self._preconditioner.apply(change, self._scratch)
        weighted = layout.inner(change, self._scratch)
        self._scale = np.where(curvature > 0, ratio(curvature, weighted), self._scale)
        self._pairs.append(Pair(step, change, ratio(np.ones_like(curvature), curvature)))
        is_full = len(self._pairs) > _MEMORY
        self._spare = self._pairs.popleft()[:2] if is_full else (layout.empty(), layout.empty())

    def _apply_first_guess(self, vector: Floats) -> None:
        self._preconditioner.apply(vector, vector)
        vector *= self._layout.by_column(self._scale)

    def _add_scaled(self, vector: Floats, factors: Floats, other: Floats) -> None:
        self._layout.add_scaled(vector, vector, factors, other)
