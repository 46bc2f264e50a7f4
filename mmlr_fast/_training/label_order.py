"""Puts labels that go together side by side.

Such labels are near their margins on the same rows, so a block of them revisits fewer, unless
the loss makes it revisit all.
"""

import numpy as np

from .._problem.losses import Loss
from .._rows.data import TrainingData
from .._sparse import csr_array
from .._types import Array, Floats

_DIMENSIONS, _SMOOTHINGS = 16, 12
_POWER_STEPS = 5
_LEAF = 16  # labels: a register of weights
_SHORTEST = 1e-100


def related_first(data: TrainingData, loss: Loss, width: int) -> Array:
    """Order the columns so that each run of `width` is related. No optimum depends on it."""
    columns = np.arange(data.n_columns)
    if data.label_starts is None or not loss.has_flat_part:
        return columns
    return _ordered(_embedding(data, data.label_starts), columns, width)


def _embedding(data: TrainingData, starts: Array) -> Floats:
    """Give labels random points, and then average those of labels that share a row."""
    shape = len(starts) - 1, data.n_columns
    has_label = csr_array((np.ones(len(data.labels)), data.labels, starts), shape)
    by_row, by_label = (np.maximum(has_label.sum(axis=axis), 1)[:, None] for axis in (1, 0))
    points = np.random.default_rng(0).normal(size=(data.n_columns, _DIMENSIONS))
    for _ in range(_SMOOTHINGS):
        points = has_label.T @ (has_label @ points / by_row) / by_label
        points -= (points * by_label).sum(axis=0) / by_label.sum()
    return points / (np.sqrt((points**2).sum(axis=1, keepdims=True)) + _SHORTEST)


def _ordered(points: Floats, columns: Array, width: int) -> Array:
    """Halve them along their widest direction, again and again. BLAS would not repeat its bits."""
    if len(columns) <= _LEAF:
        return columns
    centred = points[columns] - points[columns].mean(axis=0)
    heights = centred[:, 0]
    for _ in range(_POWER_STEPS):
        heights = np.einsum("ij,j->i", centred, np.einsum("ij,i->j", centred, heights))
    columns = columns[np.argsort(heights, kind="stable")]
    unit = width if len(columns) > width else _LEAF
    half = -(-len(columns) // unit) // 2 * unit
    return np.concatenate([_ordered(points, part, width) for part in np.split(columns, [half])])
