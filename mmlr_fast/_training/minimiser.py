"""L-BFGS for calibration's few unknowns.

SciPy's would take as long to import as a small fit, and wake a BLAS whose threads spin against
ours and whose buffers no memory plan counts.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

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
    pairs: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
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
        if (step * (new_gradient - gradient)).sum() > 0:
            pairs.append((step, new_gradient - gradient))
        is_settled = value - new_value <= _VALUE_ROUNDING * abs(value)
        point, value, gradient = point + step, new_value, new_gradient
        if is_settled:
            break
    return point


def _direction(
    gradient: Floats, pairs: deque[tuple[Floats, Floats]], precondition: Callable[[Floats], Floats]
) -> Floats:
    direction, shares = -gradient, []
    for step, change in reversed(pairs):
        shares.append((step * direction).sum() / (step * change).sum())
        direction = direction - shares[-1] * change
    direction = precondition(direction)
    if pairs:
        step, change = pairs[-1]
        direction *= (step * change).sum() / (change * precondition(change)).sum()
    for step, change in pairs:
        direction += (shares.pop() - (change * direction).sum() / (step * change).sum()) * step
    return direction
