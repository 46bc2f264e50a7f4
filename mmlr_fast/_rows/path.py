"""How the duals move along a path of Cs."""

import math

_LONGEST_STEP = 5.0
_MOST_STRIDE = 1.5  # times the last step, in log C


def path_factors(earlier_C: float | None, last_C: float, C: float) -> tuple[float, float]:
    """Give the multiples of the last and of the earlier duals whose sum suits this C."""
    if earlier_C is not None and earlier_C < last_C < C < _LONGEST_STEP * last_C:
        # C * duals is nearly straight in log C.
        stride = math.log(C / last_C) / math.log(last_C / earlier_C)
        if stride < _MOST_STRIDE:
            return (1 + stride) * last_C / C, -stride * earlier_C / C
    # As C rises, duals stay as they are at small C and fall like 1 / C at large: go halfway.
    return math.sqrt(min(1.0, last_C / C)), 0.0
