"""Newton's method, with each direction from preconditioned conjugate gradients.

Hessian products visit only the rows that still have curvature, which for a hinge are those on
the margin. There this is the semismooth Newton augmented Lagrangian method.
"""

import numpy as np

from .._types import Floats
from .primal import Point, ratio

_RESIDUAL_SHARE = 0.1  # of its first norm, at which a direction is good enough
_MOST_PRODUCTS = 500


class Newton:
    name = "newton"
    check_interval = 1
    patience = 60
    quick_stage = 5

    def __init__(self, point: Point) -> None:
        self._point = point

    def iterate(self) -> None:
        self._point.descend(self._find_direction(), flatness=0.1)

    def _find_direction(self) -> Floats:
        point, layout = self._point, self._point.layout
        inverse_diagonal = point.inverse_diagonal()
        damping = point.intercept_damping()
        one = np.ones(1)
        direction, residual, search, product, scaled = layout.zeros((5, *layout.shape))
        np.negative(point.gradient, out=residual)
        np.multiply(residual, inverse_diagonal, out=search)
        size = layout.inner(residual, search)
        enough = _RESIDUAL_SHARE**2 * size
        for _ in range(_MOST_PRODUCTS):
            is_open = size > enough
            if not is_open.any():
                break
            point.penalise(product, search, one, point.rows.hessian_product(search))
            product[-1] += damping * search[-1]
            step = is_open * ratio(size, layout.inner(search, product))
            layout.add_scaled(direction, direction, step, search)
            layout.add_scaled(residual, residual, -step, product)
            np.multiply(residual, inverse_diagonal, out=scaled)
            size, old_size = layout.inner(residual, scaled), size
            layout.add_scaled(search, scaled, is_open * ratio(size, old_size), search)
        result: Floats = direction
        return result
