"""Leaves a hashed matrix's unused features out of the solve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._machine.memory import has_ulimit
from .._machine.pages import PAGE_BYTES, lazy_zeros
from .._rows.data import CheckedMatrix, Csr, Dense, Stored
from .._types import Array, Floats

# Looking is worth a pass, and a copy of the indices, once weights outnumber values this much.
_WEIGHTS_PER_VALUE = 8


def features_in(stored: Stored) -> Array:
    if isinstance(stored, Dense):
        return np.arange(stored.shape[1])
    if _is_too_wide_for_a_table(stored):
        return np.unique(stored.indices).astype(np.intp)
    is_used = np.zeros(stored.shape[1], np.bool_)
    is_used[stored.indices] = True
    return np.flatnonzero(is_used)


def _is_too_wide_for_a_table(stored: Csr) -> bool:
    return stored.shape[1] > _WEIGHTS_PER_VALUE * len(stored.data)


@dataclass(frozen=True)
class UsedFeatures:
    """The features that a solve keeps: those listed, or all."""

    n_features: int
    listed: Array | None = None

    @classmethod
    def choose(
        cls, n_features: int, n_values: int, n_columns: int, find_used: Callable[[], Array]
    ) -> UsedFeatures:
        """Leave the unused ones out if they would dominate the weights."""
        if n_features * n_columns > _WEIGHTS_PER_VALUE * n_values:
            used = find_used()
            if 2 * (len(used) + 1) < n_features:
                return cls(n_features, used)
        return cls(n_features)

    def __len__(self) -> int:
        return self.n_features if self.listed is None else len(self.listed)

    def pack_matrix(self, matrix: CheckedMatrix) -> CheckedMatrix:
        stored = matrix.stored
        if self.listed is None or isinstance(stored, Dense):
            return matrix
        if _is_too_wide_for_a_table(stored):
            indices = np.searchsorted(self.listed, stored.indices).astype(stored.indices.dtype)
        else:
            positions = np.zeros(self.n_features, stored.indices.dtype)
            positions[self.listed] = np.arange(len(self))
            indices = positions[stored.indices]
        return matrix._replace(
            stored=stored._replace(indices=indices, shape=(stored.shape[0], len(self)))
        )

    def all_listed(self) -> Array:
        return np.arange(self.n_features) if self.listed is None else self.listed

    def unpacked_zeros(self, n_columns: int) -> Floats:
        shape = self.n_features, n_columns
        return np.zeros(shape) if self.listed is None else lazy_zeros(shape)

    def unpacked_bytes(self, n_columns: int) -> int:
        """Bound the pages of unpacked weights that count against the process's limits."""
        whole = 8 * n_columns * (self.n_features + 1)
        if self.listed is None or has_ulimit():  # which counts the untouched ones too
            return whole
        return min(whole, (8 * n_columns + PAGE_BYTES) * (len(self) + 1))
