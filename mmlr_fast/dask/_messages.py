"""What passes between the client and the workers, and how the workers' answers combine.

Arrays travel without their padding, which depends on each machine's instruction set.
"""

import functools
import operator
from annotationlib import get_annotations
from collections.abc import Callable
from typing import Any, NamedTuple, get_origin

import numpy as np

from .._kernels.memory import aligned_empty
from .._rows.interface import Largest, Sum
from .._rows.layout import Layout
from .._types import Floats

# Calls and fields whose arrays run over the features. All others end in the padded columns.
_BY_FEATURE = frozenset({"feature_squares", "scale_features", "feature_scales", "hessian_blocks"})
_COMBINERS: dict[Any, Callable[[Any, Any], Any]] = {
    Sum: operator.add,
    Largest: lambda one, other: np.maximum(one, other) if np.ndim(one) else max(one, other),
}


class Call(NamedTuple):
    method: str  # of `Rows`
    arguments: tuple[Any, ...]


def packed(value: Any, name: str, layout: Layout) -> Any:
    """Copy a call's arguments, or its answer, for sending."""
    return _with_arrays(value, name, lambda array: array[..., : layout.n_columns].copy())


def unpacked_arguments(call: Call, layout: Layout) -> Any:
    def pad(array: Floats) -> Floats:
        return layout.by_column(array) if array.ndim == 1 else _zero_padded(array, layout)

    return _with_arrays(call.arguments, call.method, pad)


def unpacked_answer(answer: Any, name: str, layout: Layout) -> Any:
    return _with_arrays(answer, name, lambda array: _zero_padded(array, layout))


def combined(*answers: Any) -> Any:
    """Reduce the workers' answers to one of the same form, in an order that never varies."""
    first = answers[0]
    if not isinstance(first, tuple):
        return functools.reduce(operator.add, answers)
    by_field = zip(*answers, strict=True)
    if not hasattr(first, "_fields"):
        return tuple(combined(*values) for values in by_field)
    return _like(
        first,
        [
            None if values[0] is None else functools.reduce(_COMBINERS[get_origin(kind)], values)
            for kind, values in zip(get_annotations(type(first)).values(), by_field, strict=True)
        ],
    )


def size_of(value: Any) -> int:
    """Count the bytes in a message's arrays."""
    if isinstance(value, tuple):
        return sum(map(size_of, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


def _with_arrays(value: Any, name: str, change: Callable[[Floats], Floats]) -> Any:
    if name in _BY_FEATURE:
        return value
    if isinstance(value, tuple):
        fields = zip(value, _field_names(value), strict=True)
        return _like(value, [_with_arrays(item, field, change) for item, field in fields])
    return change(value) if isinstance(value, np.ndarray) else value


def _zero_padded(array: Floats, layout: Layout) -> Floats:
    padded = aligned_empty((*array.shape[:-1], layout.width), array.dtype)
    padded[..., : layout.n_columns] = array
    padded[..., layout.n_columns :] = 0
    return padded


def _field_names(value: tuple[Any, ...]) -> tuple[str, ...]:
    return getattr(value, "_fields", ("",) * len(value))


def _like(model: tuple[Any, ...], items: list[Any]) -> Any:
    return getattr(model, "_make", tuple)(items)
