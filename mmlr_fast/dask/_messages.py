"""What passes between the client and the workers, and how the workers' answers combine.

Arrays travel without their padding, which depends on each machine's instruction set.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._kernels.memory import aligned_empty
from .._rows.layout import Layout
from .._types import Floats

# Calls and fields whose arrays run over the features. All others end in the padded columns.
_BY_FEATURE = frozenset({"feature_squares", "scale_features", "feature_scales", "hessian_blocks"})
# Fields that are the workers' largest. All others are their sum.
_LARGEST = frozenset(
    {
        "worst_violation",
        "n_merges",
        "batch_rows",
        "has_duplicates",
        "is_dense",
        "largest_column_weight",
        "largest_cost",
        "largest_squared_norm",
    }
)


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


def combined(*answers: Any, name: str = "") -> Any:
    """Reduce the workers' answers to one of the same form, in an order that never varies."""
    first, *others = answers
    if first is None:
        return None
    if isinstance(first, tuple):
        fields = zip(_field_names(first), *answers, strict=True)
        return _like(first, [combined(*values, name=field) for field, *values in fields])
    if name in _LARGEST:
        return np.maximum.reduce(answers) if isinstance(first, np.ndarray) else max(answers)
    return sum(others, first)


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
