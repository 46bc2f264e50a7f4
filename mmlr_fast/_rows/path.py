"""How the duals, or sparse weights, move along a path of Cs."""

import math

_LONGEST_STEP = 5.0
_MOST_STRIDE = 1.5  # times the last step, in log C


def path_stride(earlier_C: float, last_C: float, C: float) -> float:
    """Give the next step over the last, in log C; zero if it turns back or is too long to trust."""
    if earlier_C == last_C:
        return 0.0
    stride = math.log(C / last_C) / math.log(last_C / earlier_C)
    return stride if 0 < stride < _MOST_STRIDE else 0.0


def path_factors(earlier_C: float | None, last_C: float, C: float) -> tuple[float, float]:
    """Give the multiples of the last and of the earlier duals whose sum suits this C."""
    if earlier_C is not None and earlier_C < last_C < C < _LONGEST_STEP * last_C:
        # C * duals is nearly straight in log C.
        stride = path_stride(earlier_C, last_C, C)
        if stride:
            return (1 + stride) * last_C / C, -stride * earlier_C / C
    # As C rises, duals stay as they are at small C and fall like 1 / C at large: go halfway.
    return math.sqrt(min(1.0, last_C / C)), 0.0
