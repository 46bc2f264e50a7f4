"""Newton's method, with each direction from preconditioned conjugate gradients.

It minimises each smooth stage of `primal`. A direction d solves (I + XᵀHX) d = −gradient, where H
is the loss's second derivative in the scores. Hessian products visit only the rows that still have
curvature, which for a hinge are those on the margin. There this is the semismooth Newton augmented
Lagrangian method.
"""

import numpy as np

from .._rows.layout import Layout
from .._types import Floats
from .primal import Point, ratio

N_WEIGHT_ARRAYS = 9  # the point's three, the preconditioner and five for conjugate gradients
_DIAGONAL_SHARE = 0.01
_RESIDUAL_SHARE = 0.1  # of its first norm, at which a direction is good enough
_MOST_PRODUCTS = 500
# With few unknowns, as with dense unscaled features, the solve is made all but exact.
_FEW_UNKNOWNS = 1000
_FEW_ENTRIES = 16_000  # of the weights, in all problems
_EXACT_SHARE = 1e-4
# The entries of past residuals that take as long as the Python around one product.
_ENTRIES_PER_CALL = 150_000


def exact_solve_bytes(n_weights: int, width: int) -> int:
    """Bound the memory of the past residuals, for this many weights in each of `width` columns."""
    n_entries = n_weights * width
    is_exact = n_weights <= _FEW_UNKNOWNS and n_entries <= _FEW_ENTRIES
    return 8 * min(n_entries, _FEW_UNKNOWNS) * n_entries if is_exact else 0


class _PastResiduals:
    """Restores the orthogonality that rounding destroys, so that n unknowns take n products."""

    def __init__(self, layout: Layout, inverse_diagonal: Floats, most: int) -> None:
        self._layout, self._inverse_diagonal = layout, inverse_diagonal
        self._units = np.empty((most, *layout.shape))
        self._count = 0

    @property
    def n_entries(self) -> int:
        return self._units[: self._count].size

    def add(self, residual: Floats, size: Floats) -> None:
        """Skip the problems of size zero: a finished one would repeat its last residual."""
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
        direction, residual, search, product, scaled = layout.zeros((5, *layout.shape))
        np.negative(point.gradient, out=residual)
        np.multiply(residual, inverse_diagonal, out=search)
        size = layout.inner(residual, search)
        n_unknowns = len(residual) * (layout.n_columns if layout.is_joint else 1)
        is_exact = n_unknowns <= _FEW_UNKNOWNS and residual.size <= _FEW_ENTRIES
        past = _PastResiduals(layout, inverse_diagonal, n_unknowns) if is_exact else None
        entries_per_pass = point.rows.summary.work * layout.width / 4 + _ENTRIES_PER_CALL
        enough = (_EXACT_SHARE if is_exact else _RESIDUAL_SHARE) ** 2 * size
        for _ in range(n_unknowns if is_exact else _MOST_PRODUCTS):
            is_open = size > enough
            if not is_open.any():
                break
            point.hessian_product(product, search)
            product[-1] += damping * search[-1]
            step = is_open * ratio(size, layout.inner(search, product))
            layout.add_scaled(direction, direction, step, search)
            if past is not None:
                past.add(residual, is_open * size)
            layout.add_scaled(residual, residual, -step, product)
            if past is not None:
                past.remove_from(residual)
                point.n_passes += past.n_entries / entries_per_pass
            np.multiply(residual, inverse_diagonal, out=scaled)
            size, old_size = layout.inner(residual, scaled), size
            layout.add_scaled(search, scaled, is_open * ratio(size, old_size), search)
        result: Floats = direction
        return result
