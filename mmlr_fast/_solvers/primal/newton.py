"""Newton's method, with each direction from preconditioned conjugate gradients.

It minimises each smooth stage of `descent`. A direction d solves

    ((1 + damping) I + XᵀHX) d = −gradient,

where H is the loss's second derivative in the scores. Hessian products visit only the rows that
still have curvature, which for a hinge are those on the margin. There this is the semismooth Newton
augmented Lagrangian method.
"""

import numpy as np

from ..._rows.interface import Blocks
from ..._types import Floats
from .descent import Point, ratio

N_WEIGHT_ARRAYS = 9  # the point's three, the preconditioner and five for conjugate gradients
_RESIDUAL_SHARE = 0.1  # of its first norm, at which a direction is good enough
# With few unknowns, or the whole Hessian at hand, accuracy is cheap.
_FEW_UNKNOWNS, _EXACT_SHARE = 1000, 1e-4
_MOST_PRODUCTS = 500
_SHORT_STEP = 0.4  # calls for damping, as in Levenberg and Marquardt's method,
_FADING = 3.0  # which falls by this factor with each longer one
_SLIGHT_DAMPING = 0.2  # of the curvature along the direction
_GAINS_LEFT = 10.0  # times the last step's: a cautious guess at what a stage has left to gain


class Newton:
    name = "newton"
    diagonal_share, most_blocks = 0.01, Blocks.WHOLE
    check_interval = 1
    patience = 60
    quick_stage = 5

    def __init__(self, point: Point) -> None:
        self._point = point

    def iterate(self) -> None:
        point, layout = self._point, self._point.layout
        point.update_preconditioner()
        direction = self._find_direction()
        gain = -layout.inner(point.gradient, direction)
        curvature = ratio(gain, layout.inner(direction, direction))
        steps = point.descend(direction, flatness=0.1)
        is_cut = (steps > 0) & (steps < _SHORT_STEP)
        is_faithful = ~is_cut & (point.damping <= _SLIGHT_DAMPING * curvature)
        if point.preconditioner.blocks:  # which solve well enough for the gain to mean this
            point.gain_left = np.where(
                is_faithful, _GAINS_LEFT * gain * np.maximum(steps, 1), np.inf
            )
        # The direction ran far along features that had little curvature, until they met some.
        faded = np.where(point.damping > 1, point.damping / _FADING, 0)  # 1 is the penalty's
        point.damping = np.where(is_cut, np.maximum(point.damping, curvature), faded)

    def _find_direction(self) -> Floats:
        point, layout = self._point, self._point.layout
        damping = point.intercept_damping()
        direction, residual, search, product, scaled = layout.zeros((5, *layout.shape))
        np.negative(point.gradient, out=residual)
        point.preconditioner.apply(residual, search)
        size = layout.inner(residual, search)
        n_unknowns = len(residual) * (layout.n_columns if layout.is_joint else 1)
        blocks = point.preconditioner.blocks
        is_exact = blocks == Blocks.WHOLE or (blocks and n_unknowns <= _FEW_UNKNOWNS)
        enough = (_EXACT_SHARE if is_exact else _RESIDUAL_SHARE) ** 2 * size
        for _ in range(_MOST_PRODUCTS):
            is_open = size > enough
            if not is_open.any():
                break
            point.hessian_product(product, search)
            layout.add_scaled(product[:-1], product[:-1], point.damping, search[:-1])
            product[-1] += damping * search[-1]
            step = is_open * ratio(size, layout.inner(search, product))
            layout.add_scaled(direction, direction, step, search)
            layout.add_scaled(residual, residual, -step, product)
            point.preconditioner.apply(residual, scaled)
            size, old_size = layout.inner(residual, scaled), size
            layout.add_scaled(search, scaled, is_open * ratio(size, old_size), search)
        result: Floats = direction
        return result
