from collections.abc import Callable

from .._types import Floats

def has_fallen(value: float, slope: float, start_value: float) -> bool: ...
def search_line(
    evaluate: Callable[[Floats], tuple[Floats, Floats]],
    start_values: Floats,
    start_slopes: Floats,
    flatness: float,
) -> Floats: ...
