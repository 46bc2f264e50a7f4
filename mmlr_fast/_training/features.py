"""Leaves a hashed matrix's empty columns out of the solve."""

import mmap

import numpy as np

from .._rows.data import CheckedMatrix
from .._types import Array, Floats

# Looking is worth a pass, and a copy of the indices, once weights outnumber values this much.
_WEIGHTS_PER_VALUE = 8


class UsedFeatures:
    """A matrix without its empty columns, if they would dominate the weights."""

    def __init__(self, matrix: CheckedMatrix, n_columns: int) -> None:
        csr = matrix.csr
        self.matrix = matrix
        self._n_features = csr.shape[1]
        self._rows: Array | None = None  # of the full weights, the intercept's included
        if self._n_features * n_columns <= _WEIGHTS_PER_VALUE * len(csr.data):
            return
        if self._n_features > _WEIGHTS_PER_VALUE * len(csr.data):  # even a flag each is too much
            used, indices = np.unique(csr.indices, return_inverse=True)
        else:
            is_used = np.zeros(self._n_features, np.bool_)
            is_used[csr.indices] = True
            used = np.flatnonzero(is_used)
            if 2 * (len(used) + 1) >= self._n_features:
                return
            indices = np.cumsum(is_used, dtype=csr.indices.dtype)[csr.indices]
            indices -= 1
        shape = (csr.shape[0], len(used))
        packed = csr._replace(indices=indices.astype(csr.indices.dtype, copy=False), shape=shape)
        self.matrix, self._rows = (
            matrix._replace(csr=packed),
            np.append(used.astype(np.intp), self._n_features),
        )

    def unpacked_bytes(self, n_columns: int) -> int:
        """Bound the pages that `unpack` touches."""
        if self._rows is None:
            return 0
        return min(
            8 * n_columns * self._n_features, (8 * n_columns + mmap.PAGESIZE) * len(self._rows)
        )

    def pack(self, weights: Floats) -> Floats:
        return weights if self._rows is None else weights[self._rows]

    def unpack(self, weights: Floats) -> Floats:
        if self._rows is None:
            return weights
        # Untouched pages of a mapping cost nothing. NumPy's zeros would ask for huge pages, and
        # scattered features would touch them all.
        shape = (self._n_features + 1, weights.shape[1])
        pages = mmap.mmap(-1, 8 * shape[0] * shape[1], flags=mmap.MAP_PRIVATE)
        full: Floats = np.ndarray(shape, np.float64, pages)
        full[self._rows] = weights
        return full
