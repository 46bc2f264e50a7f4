"""A CSR matrix that takes rows as they come, and never holds them twice."""

from typing import Any

import numpy as np

from .._types import Array
from .data import Csr

_MAX_INT32 = np.iinfo(np.int32).max


def index_type(limit: int) -> type:
    """SciPy widens all of a matrix's indices to the widest that it is given."""
    return np.int32 if limit <= _MAX_INT32 else np.int64


def csr_of(values: Array, columns: Array, row_starts: Array, width: int) -> Csr:
    """Give both index arrays the one type that SciPy would."""
    shape = (len(row_starts) - 1, int(width))
    dtype = index_type(max(len(values), *shape))
    return Csr(
        values, columns.astype(dtype, copy=False), row_starts.astype(dtype, copy=False), shape
    )


class _GrowingArray:
    """Fills the room that was expected, on NumPy's huge pages, or else grows a bytearray, whose
    `realloc` remaps a large buffer rather than copying it."""

    def __init__(self, dtype: type[Any], n_expected: int = 0) -> None:
        self._room, self._more, self.size = np.empty(n_expected, dtype), bytearray(), 0

    def append(self, items: Array) -> None:
        start, self.size = self.size, self.size + len(items)
        if self.size <= len(self._room):
            self._room[start : self.size] = items
            return
        if len(self._room):  # it was too small
            self._more, self._room = bytearray(self._room[:start].data), self._room[:0].copy()
        self._more += items.astype(self._room.dtype, copy=False).data

    def finish(self) -> Array:
        return (
            np.frombuffer(self._more, self._room.dtype) if self._more else self._room[: self.size]
        )


class GrowingMatrix:
    """`n_values` is the most that are expected, or 0. If more come, the others are copied once."""

    def __init__(self, dtype: type[Any], n_values: int = 0) -> None:
        self._values = _GrowingArray(dtype, n_values)
        self._columns = _GrowingArray(np.int32, n_values)
        self._starts, self._width = _GrowingArray(np.int64), 0
        self._starts.append(np.zeros(1, np.int64))

    def append(self, rows: Csr) -> None:
        self._starts.append(rows.indptr[1:].astype(np.int64) + self._values.size)
        self._values.append(rows.data)
        self._columns.append(rows.indices)
        self._width = max(self._width, rows.shape[1])

    def finish(self) -> Csr:
        values, columns = self._values.finish(), self._columns.finish()
        return csr_of(values, columns, self._starts.finish(), self._width)
