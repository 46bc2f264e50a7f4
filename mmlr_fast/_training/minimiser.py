"""L-BFGS for calibration's few unknowns.

SciPy's would take as long to import as a small fit, and wake a BLAS whose threads spin against
ours and whose buffers no estimate counts.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from .._solvers.lbfgs import Pair, apply_inverse_hessian
from .._types import Floats

_MEMORY = 10
_MOST_STEPS, _MOST_HALVINGS = 200, 20
_LEAST_DECREASE = 1e-4  # of what the slope promises
_VALUE_ROUNDING = 1e-7  # the objective is made of float32 terms


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    precondition: Callable[[Floats], Floats],
    tolerance: float,
) -> Floats:
    """Descend until each column's step would be under `tolerance` standard errors.

    The objective is a log-loss with its gradient, and `precondition` about its inverse Hessian.
    """
    value, gradient = objective(point)
    pairs: deque[Pair] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        if (gradient * precondition(gradient)).sum(axis=0).max() < tolerance**2:
            break
        step = _direction(gradient, pairs, precondition)
        step /= np.abs(step).max(initial=1)  # the unknowns are logarithms, so 1 is a long way
        for _ in range(_MOST_HALVINGS):
            new_value, new_gradient = objective(point + step)
            if new_value <= value + _LEAST_DECREASE * (gradient * step).sum():
                break
            step /= 2
        else:
            break
        if (curvature := _inner(step, change := new_gradient - gradient)) > 0:
            pairs.append(Pair(step, change, 1 / curvature))
        is_settled = value - new_value <= _VALUE_ROUNDING * abs(value)
        point, value, gradient = point + step, new_value, new_gradient
        if is_settled:
            break
    return point


def _direction(
    gradient: Floats, pairs: deque[Pair], precondition: Callable[[Floats], Floats]
) -> Floats:
    def apply_first_guess(vector: Floats) -> None:
        vector[...] = precondition(vector)
        if pairs:
            _, change, inverse_curvature = pairs[-1]
            vector /= inverse_curvature * _inner(change, precondition(change))

    def add_scaled(vector: Floats, factor: Floats, other: Floats) -> None:
        vector += factor * other

    apply_inverse_hessian(direction := -gradient, pairs, apply_first_guess, _inner, add_scaled)
    return direction


def _inner(left: Floats, right: Floats) -> Floats:
    return np.asarray((left * right).sum())
