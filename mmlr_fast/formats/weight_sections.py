"""A model's weights as sections, in the smallest form that is exact."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._checks.memory import check_weights_fit
from .._kernels.memory import lazy_zeros
from .._types import Array, Floats

NAMES = ("weights.values", "weights.features", "weights.counts", "weights.columns")
_FEATURES_PER_SCATTERED = 8  # with fewer for each that has weights, huge pages score faster
_WEIGHTS_PER_PIECE = 1 << 18  # a hashed model may have billions, nearly all zero


def to_sections(weights: Floats) -> dict[str, Array]:
    """Take weights of shape (features, columns)."""
    n_features, n_columns = weights.shape
    features, counts, value_type = _survey(weights)
    features = features.astype(np.uint32 if n_features <= 2**32 else np.int64)
    counts = counts.astype(np.min_scalar_type(n_columns))
    value_size = value_type.itemsize
    dense = weights.size * value_size
    listed = features.nbytes + len(features) * n_columns * value_size
    sparse = features.nbytes + counts.nbytes + int(counts.sum()) * (counts.itemsize + value_size)
    if dense <= min(listed, sparse):
        return {"weights.values": weights.astype(value_type, copy=False)}
    if listed <= sparse:
        values = np.concatenate([rows.astype(value_type) for rows in _rows(weights, features)])
        return {"weights.values": values, "weights.features": features}
    pieces = [
        (rows[rows != 0].astype(value_type), np.nonzero(rows)[1].astype(counts.dtype))
        for rows in _rows(weights, features)
    ]
    values, columns = map(np.concatenate, zip(*pieces, strict=True))
    return dict(zip(NAMES, (values, features, counts, columns), strict=True))


def from_sections(sections: Mapping[str, Any], n_features: int, n_columns: int) -> Floats:
    values: Floats = sections["weights.values"]
    features, counts, columns = map(sections.get, NAMES[1:])
    if (counts is None) != (columns is None):
        raise ValueError("the weights have counts or columns, but not both")
    if features is not None:
        features = _indices(features, n_features)
        if (np.diff(features) <= 0).any():
            raise ValueError("the listed features are out of order")
    if columns is None and values.shape != (
        n_features if features is None else len(features),
        n_columns,
    ):
        raise ValueError("the weights do not have the stated sizes")
    if features is None and values.dtype == np.float64:
        return values
    check_weights_fit(n_features, n_columns)
    shape = n_features, n_columns
    is_scattered = features is not None and _FEATURES_PER_SCATTERED * len(features) < n_features
    weights = lazy_zeros(shape) if is_scattered else np.zeros(shape)
    if columns is None:
        weights[slice(None) if features is None else features] = values
        return weights
    counts = _indices(counts, n_columns + 1)
    if (
        features is None
        or counts.shape != features.shape
        or {values.shape, columns.shape} != {(counts.sum(),)}
    ):
        raise ValueError("the weights do not have the stated counts")
    weights[np.repeat(features, counts), _indices(columns, n_columns)] = values
    return weights


def _survey(weights: Floats) -> tuple[Array, Array, np.dtype[Any]]:
    """Find the features that have a weight, how many each has, and the type that holds them all."""
    size = max(1, _WEIGHTS_PER_PIECE // weights.shape[1])
    features, counts, is_float32 = [np.empty(0, np.intp)], [np.empty(0, np.intp)], True
    for start in range(0, len(weights), size):
        piece = weights[start : start + size]
        if not (is_stored := piece != 0).any():
            continue
        by_feature = is_stored.sum(axis=1)
        used = np.flatnonzero(by_feature)
        features.append(start + used)
        counts.append(by_feature[used])
        with np.errstate(over="ignore", under="ignore"):
            is_float32 = is_float32 and bool((piece.astype(np.float32) == piece).all())
    value_type = np.dtype(np.float32 if is_float32 else np.float64)
    return np.concatenate(features), np.concatenate(counts), value_type


def _rows(weights: Floats, features: Array) -> Iterator[Floats]:
    size = max(1, _WEIGHTS_PER_PIECE // weights.shape[1])
    for start in range(0, len(features) + 1, size):
        yield weights[features[start : start + size]]


def _indices(array: Any, limit: int) -> Array:
    if array.ndim != 1 or array.dtype.kind not in "iu" or ((array < 0) | (array >= limit)).any():
        raise ValueError("an index of the weights is out of range")
    indices: Array = array.astype(np.int64)
    return indices
