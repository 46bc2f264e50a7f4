"""Solves dense rows about their mean, which a free intercept makes the same problem.

Embeddings and measurements share a large common part. Left in, it makes all rows point one way,
and then each step of coordinate ascent undoes the last.
"""

import math
from typing import NamedTuple

import numpy as np

from .._rows.data import Dense
from .._types import Array, Floats

_SAMPLE_ROWS, _SAMPLE_VALUES = (32, 512), 1 << 19
_WILD = 30.0  # times the median size: such a row would carry the origin away from all others
_LARGEST = 1e30  # within float32


def typical_row(dense: Dense, sample_weight: Floats) -> Array:
    """Estimate the mean of the rows that count. Any finite answer gives the same optimum."""
    rows = np.flatnonzero(sample_weight)
    n_sampled = np.clip(_SAMPLE_VALUES // dense.shape[1], *_SAMPLE_ROWS)
    sample = dense.data[rows[:: 1 + len(rows) // n_sampled]]
    sizes = np.abs(sample).max(axis=1)
    sample, sizes = sample[sizes < _LARGEST], sizes[sizes < _LARGEST]
    if len(sample):
        sample = sample[sizes <= _WILD * np.median(sizes)]
    mean: Array = sample.sum(axis=0, dtype=np.float64) / max(len(sample), 1)
    return mean.astype(np.float32)


class Origin(NamedTuple):
    """The point that is subtracted from every row, if any. Weights end in their intercepts."""

    point: Array | None = None

    def to_solved(self, weights: Floats) -> Floats:
        if self.point is None:
            return weights
        return np.vstack([weights[:-1], weights[-1] + self._scores(weights)])

    def to_model(self, weights: Floats) -> Floats:
        if self.point is None:
            return weights
        return np.vstack([weights[:-1], weights[-1] - self._scores(weights)])

    def _scores(self, weights: Floats) -> Floats:
        assert self.point is not None
        terms = self.point[:, None] * weights[:-1]
        return np.array([math.fsum(column) for column in terms.T])  # the proof allows no more error
