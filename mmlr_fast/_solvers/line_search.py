"""A line search on cached scores: each trial costs one look at the rows' scores, none at X."""

from collections.abc import Callable

import numpy as np

from .._types import Floats

_MOST_TRIALS = 40
_VALUE_ROUNDING = 1e-13


def search_line(
    evaluate: Callable[[Floats], tuple[Floats, Floats]],
    start_value: Floats,
    start_slope: Floats,
    flatness: float,
) -> Floats:
    """Find, for each problem, a step that lowers a convex function and flattens its slope.

    Parameters
    ----------
    evaluate : callable
        Gives the values and the slopes at these steps.
    flatness : float
        The part of its first slope that may remain.
    """
    is_open = start_slope < 0
    steps = is_open.astype(np.float64)
    low, low_slope = np.zeros_like(steps), start_slope
    high, high_slope = np.full_like(steps, np.inf), np.zeros_like(steps)
    for trial in range(_MOST_TRIALS):
        value, slope = evaluate(steps)
        has_fallen = (slope <= 0) | (value <= start_value * (1 + _VALUE_ROUNDING))
        is_open &= ~(has_fallen & (np.abs(slope) <= -flatness * start_slope))
        if not is_open.any():
            return steps
        is_short = slope < 0
        low, low_slope = np.where(is_short, steps, low), np.where(is_short, slope, low_slope)
        high, high_slope = np.where(is_short, high, steps), np.where(is_short, high_slope, slope)
        # A secant on the slope, kept off the ends of the bracket since the slope has corners.
        margin = 0.3 if trial % 3 == 2 else 0.02
        fraction = np.fmin(np.fmax(low_slope / (low_slope - high_slope), margin), 1 - margin)
        guess = np.where(np.isinf(high), 3 * steps, low + fraction * (high - low))
        steps = np.where(is_open, guess, steps)
    return np.where(is_open, low, steps)
