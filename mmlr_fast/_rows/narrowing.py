"""Copies of sparse rows that hold only some of their features."""

import dataclasses

import numpy as np

from .._types import Array
from .data import Csr
from .shard import Shard


class Narrower:
    """Each copy takes the memory of the last. Only the part that is written counts."""

    def __init__(self, rows: Shard) -> None:
        stored = rows.data.matrix.stored
        assert isinstance(stored, Csr)
        self._rows, self._stored = rows, stored
        self._values = np.empty_like(stored.data)
        self._indices = np.empty(stored.n_values, np.int32)

    def rows_with(self, features: Array) -> Shard:
        """The features must rise, and are numbered afresh. The norms stay, as upper bounds."""
        rows, layout = self._rows, self._rows.layout
        starts = layout.kernels.narrow(
            layout.team, self._stored, features, self._values, self._indices
        )
        shape = len(starts) - 1, len(features)
        stored = Csr(self._values[: starts[-1]], self._indices[: starts[-1]], starts, shape)
        data = dataclasses.replace(rows.data, matrix=rows.data.matrix._replace(stored=stored))
        return Shard(layout.team, data, rows.loss, rows.C)
