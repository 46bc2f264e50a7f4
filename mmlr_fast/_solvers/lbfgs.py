"""The two-loop recursion of L-BFGS (Nocedal, 1980), on any kind of vector."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._types import Floats


class Pair(NamedTuple):
    step: Floats
    change: Floats  # of the gradient over it
    inverse_curvature: Floats  # 1 / their inner product


def apply_inverse_hessian(
    vector: Floats,
    pairs: Sequence[Pair],
    apply_first_guess: Callable[[Floats], object],
    inner: Callable[[Floats, Floats], Floats],
    add_scaled: Callable[[Floats, Floats, Floats], object],
) -> None:
    """Work in place, as must `apply_first_guess` and `add_scaled(vector, factor, other)`."""
    shares = []
    for step, change, inverse_curvature in reversed(pairs):
        shares.append(inverse_curvature * inner(step, vector))
        add_scaled(vector, -shares[-1], change)
    apply_first_guess(vector)
    for step, change, inverse_curvature in pairs:
        add_scaled(vector, shares.pop() - inverse_curvature * inner(change, vector), step)
