"""Newton's method, with each direction from preconditioned conjugate gradients.

Hessian products visit only the rows that still have curvature, which for a hinge are those on
the margin. There this is the semismooth Newton augmented Lagrangian method.
"""

import numpy as np

from .._rows.layout import Layout
from .._types import Floats
from .primal import Point, ratio

_DIAGONAL_SHARE = 0.01
_RESIDUAL_SHARE = 0.1  # of its first norm, at which a direction is good enough
_MOST_PRODUCTS = 500
# With few unknowns, as with dense unscaled features, the solve is made all but exact.
_FEW_UNKNOWNS = 1000
_EXACT_SHARE = 1e-4


class _PastResiduals:
    """Restores the orthogonality that rounding destroys, so that n unknowns take n products."""

    def __init__(self, layout: Layout, inverse_diagonal: Floats, most: int) -> None:
        self._layout, self._inverse_diagonal = layout, inverse_diagonal
        self._units = np.empty((most, *layout.shape))
        self._count = 0

    def add(self, residual: Floats, size: Floats) -> None:
        scale = self._layout.by_column(np.sqrt(ratio(np.ones_like(size), size)))
        np.multiply(residual, scale, out=self._units[self._count])
        self._count += 1

    def remove_from(self, residual: Floats) -> None:
        units = self._units[: self._count]
        scaled = residual * self._inverse_diagonal
        if self._layout.is_joint:
            residual -= np.einsum("t,tij->ij", np.einsum("tij,ij->t", units, scaled), units)
        else:
            residual -= np.einsum("tj,tij->ij", np.einsum("tij,ij->tj", units, scaled), units)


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
        inverse_diagonal = point.inverse_diagonal(_DIAGONAL_SHARE)
        damping = point.intercept_damping()
        one = np.ones(1)
        direction, residual, search, product, scaled = layout.zeros((5, *layout.shape))
        np.negative(point.gradient, out=residual)
        np.multiply(residual, inverse_diagonal, out=search)
        size = layout.inner(residual, search)
        n_unknowns = len(residual) * (layout.n_columns if layout.is_joint else 1)
        is_exact = n_unknowns <= _FEW_UNKNOWNS and residual.size <= 16 * _FEW_UNKNOWNS
        past = _PastResiduals(layout, inverse_diagonal, n_unknowns) if is_exact else None
        enough = (_EXACT_SHARE if is_exact else _RESIDUAL_SHARE) ** 2 * size
        for _ in range(n_unknowns if is_exact else _MOST_PRODUCTS):
            is_open = size > enough
            if not is_open.any():
                break
            point.penalise(product, search, one, point.rows.hessian_product(search))
            product[-1] += damping * search[-1]
            step = is_open * ratio(size, layout.inner(search, product))
            layout.add_scaled(direction, direction, step, search)
            if past is not None:
                past.add(residual, size)
            layout.add_scaled(residual, residual, -step, product)
            if past is not None:
                past.remove_from(residual)
            np.multiply(residual, inverse_diagonal, out=scaled)
            size, old_size = layout.inner(residual, scaled), size
            layout.add_scaled(search, scaled, is_open * ratio(size, old_size), search)
        result: Floats = direction
        return result
