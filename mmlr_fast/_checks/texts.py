"""Turns any iterable or column of texts into lists of strings, a batch at a time."""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from .._kernels.batching import take_strings
from .._sparse import is_sparse
from .._wording import brief
from .tables import only_column

# Batches start small, so that threads share a small corpus, and end at what the cache can hold.
_FEWEST_CHARACTERS, _MOST_CHARACTERS = 1 << 17, 1 << 20
_GROWTH = 1.25
_CHARACTERS_PER_TEXT = 8  # what an empty one is worth
_ARROW_SLICE = 1 << 12


def batches_of(texts: Any) -> Iterator[list[str]]:
    """Yield at least one batch, which is empty if there are no texts."""
    values, n_earlier, size = iter(_values_of(texts)), 0, _FEWEST_CHARACTERS
    while batch := take_strings(values, size, _CHARACTERS_PER_TEXT):
        n_earlier, size = n_earlier + len(batch), min(int(size * _GROWTH), _MOST_CHARACTERS)
        if not isinstance(batch[-1], str):
            raise ValueError(_describe(batch[-1], n_earlier - 1))
        yield batch
    if n_earlier == 0:
        yield []


def _values_of(texts: Any) -> Iterable[Any]:
    if isinstance(texts, list):
        return texts
    if isinstance(texts, str | bytes):
        raise ValueError(f"texts is one string, {brief(texts)}: put it in a list")
    texts = only_column(texts, "texts")
    if hasattr(type(texts), "to_pylist"):  # Arrow's own iteration gives wrapped values
        starts = range(0, len(texts), _ARROW_SLICE)
        return chain.from_iterable(texts.slice(at, _ARROW_SLICE).to_pylist() for at in starts)
    if isinstance(texts, Mapping | Set) or not np.iterable(texts) or is_sparse(texts):
        raise ValueError(f"texts must be strings in an order, not a {type(texts).__name__}")
    return texts


def _describe(value: Any, row: int) -> str:
    if isinstance(value, bytes):
        advice = "decode it"
    elif value is None or isinstance(value, float) or str(value) in ("<NA>", "--"):
        advice = "if it is missing, give an empty one"
    else:
        advice = "convert it"
    return f"the text in row {row} is {brief(value)}, not a string: {advice}"
