"""Newton's method, which minimises each smooth stage of `descent`. A direction d solves

    ((1 + damping) I + XᵀHX) d = −gradient,

where H is the loss's second derivative in the scores. With few features the preconditioner holds
that matrix, factorised. Otherwise conjugate gradients solve it, with products that visit only
the rows that still have curvature, which for a hinge are those on the margin. There this is the
semismooth Newton augmented Lagrangian method.
"""

import numpy as np

from ..._rows.interface import Blocks
from ..block_costs import BlockCosts
from ..problem import ABSENT
from .descent import ratio
from .point import Point
from .preconditioner import Preconditioner

N_WEIGHT_ARRAYS = 7  # the point's two, the preconditioner and four for conjugate gradients
_FLATNESS = 0.3
_RESIDUAL_SHARE = 0.1  # of its first norm, at which a direction is good enough
_MOST_PRODUCTS = 500
# A factorisation that cost more than a pass serves again while each step's gain falls this fast.
_FAST_FALL = 0.05
_FINE_GAP = 1e-6  # below this, only fresh ones double the weights' digits at each step


class Newton:
    name = "newton"
    check_interval = 10
    patience = 60
    quick_stage = 5

    def __init__(self, point: Point, costs: BlockCosts) -> None:
        self._point = point
        self._preconditioner = Preconditioner(point, costs, Blocks.WHOLE, diagonal_share=0.01)
        self._direction = point.layout.zeros()
        self._may_reuse, self._iterative_passes = False, 0.0

    def restart(self) -> None:
        self._may_reuse = False

    def iterate(self) -> None:
        point, preconditioner, direction = self._point, self._preconditioner, self._direction
        if self._may_reuse:
            self._solve_directly()
        if not (self._may_reuse and point.gain_along(direction) <= _FAST_FALL * point.gain):
            preconditioner.update(self._iterative_passes)
            if preconditioner.is_exact:
                self._solve_directly()
            else:
                passes_before = point.n_passes
                self._solve_iteratively()
                self._iterative_passes = point.n_passes - passes_before
        point.descend(direction, _FLATNESS)
        point.learn_from_newton_step(was_accurate=preconditioner.blocks is not None)
        is_dear = preconditioner.is_exact and preconditioner.cost > point.pass_share
        self._may_reuse = is_dear and point.gap_over(point.size) > _FINE_GAP

    def _solve_directly(self) -> None:
        self._preconditioner.apply(self._point.gradient, self._direction)
        np.negative(self._direction, out=self._direction)

    def _solve_iteratively(self) -> None:
        point, layout, preconditioner = self._point, self._point.layout, self._preconditioner
        direction, penalty = self._direction, point.problem.intercept_penalty
        on_intercept = layout.by_column(penalty + point.intercept_damping)
        direction.fill(0)
        residual, search, scaled = layout.zeros((3, *layout.shape))
        np.negative(point.gradient, out=residual)
        preconditioner.apply(residual, search)
        size = layout.inner(residual, search)
        enough = _RESIDUAL_SHARE**2 * size
        for _ in range(_MOST_PRODUCTS):
            is_open = size > enough
            if not is_open.any():
                break
            product = point.rows.hessian_product(search)
            layout.add_scaled(product[:-1], product[:-1], 1 + point.damping, search[:-1])
            product[-1] = 0 if penalty == ABSENT else product[-1] + on_intercept * search[-1]
            step = is_open * ratio(size, layout.inner(search, product))
            layout.add_scaled(direction, direction, step, search)
            layout.add_scaled(residual, residual, -step, product)
            preconditioner.apply(residual, scaled)
            point.n_passes += point.pass_share + preconditioner.passes_to_apply
            size, old_size = layout.inner(residual, scaled), size
            layout.add_scaled(search, scaled, is_open * ratio(size, old_size), search)
