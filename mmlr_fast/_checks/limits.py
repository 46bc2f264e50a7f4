"""Refuses problems whose scale is beyond floating point."""

# Solvers square these quantities, and square the results again.
_LARGEST_SCALE = 1e50


def check_scale(largest_cost: float, largest_squared_norm: float) -> None:
    if not 1 / _LARGEST_SCALE < largest_cost < _LARGEST_SCALE:
        raise ValueError(
            f"the scale of C times the largest weight, {largest_cost:g}, must lie between "
            f"{1 / _LARGEST_SCALE:g} and {_LARGEST_SCALE:g}"
        )
    if largest_squared_norm > _LARGEST_SCALE:
        raise ValueError(
            f"the scale of X is too large: a row has the norm {largest_squared_norm**0.5:g}, "
            f"above {_LARGEST_SCALE**0.5:g}. Rescale X"
        )
