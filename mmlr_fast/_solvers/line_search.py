"""A line search on cached scores: each trial costs one look at the rows' scores, none at X."""

from collections.abc import Callable

import numpy as np

from .._types import Array, Floats

_MOST_TRIALS = 40
_VALUE_ROUNDING = 1e-13


def has_fallen(value: Floats, slope: Floats, start_value: Floats) -> Array:
    """Tell whether a convex function is no higher than at the start, but for rounding."""
    return (slope <= 0) | (value - start_value <= _VALUE_ROUNDING * abs(start_value))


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
    # Each end of the bracket is a step, with the value and the slope there.
    low = np.array([np.zeros_like(steps), start_value, start_slope])
    high = np.full_like(low, np.inf)
    for trial in range(_MOST_TRIALS):
        value, slope = evaluate(steps)
        is_flat = np.abs(slope) <= -flatness * start_slope
        is_open &= ~(has_fallen(value, slope, start_value) & is_flat)
        if not is_open.any():
            return steps
        end = np.array([steps, value, slope])
        low, high = np.where(slope < 0, end, low), np.where(slope < 0, high, end)
        width, value_change, slope_change = high - low
        if trial % 2 == 0:  # exact for a parabola
            fraction = np.fmin(np.fmax(-low[2] / slope_change, 0.02), 0.98)
        else:  # where the tangents meet: exact for a corner
            meeting = (high[2] - value_change / width) / slope_change
            fraction = np.fmin(np.fmax(meeting, 1e-4), 0.9)
        guess = np.where(np.isinf(width), 3 * steps, low[0] + fraction * width)
        steps = np.where(is_open, guess, steps)
    return np.where(is_open, low[0], steps)
