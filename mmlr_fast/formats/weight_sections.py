"""A model's weights as sections, in the smallest form that is exact."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._prediction.sparse_weights import SparseWeights, densified, narrowed, pruned, zeros_for
from .._prediction.weights import WEIGHTS_PER_PIECE, DenseWeights, Weights
from .._types import Array

NAMES = ("weights.values", "weights.features", "weights.counts", "weights.columns")


def to_sections(weights: Weights) -> dict[str, Array]:
    n_columns, n_features = weights.shape
    features, n_stored, value_type = survey(weights)
    feature_type = np.dtype(np.uint32 if n_features <= 2**32 else np.int64)
    column_type, value_size = np.min_scalar_type(n_columns), value_type.itemsize
    dense = n_features * n_columns * value_size
    listed = len(features) * (feature_type.itemsize + n_columns * value_size)
    sparse = len(features) * (feature_type.itemsize + column_type.itemsize)
    sparse += n_stored * (column_type.itemsize + value_size)
    if dense <= min(listed, sparse):
        return {"weights.values": densified(weights).by_feature.astype(value_type, copy=False)}
    if listed <= sparse:
        pieces = np.array_split(features, 1 + len(features) * n_columns // WEIGHTS_PER_PIECE)
        values = np.concatenate([weights.of_features(some).astype(value_type) for some in pieces])
        return {"weights.values": values, "weights.features": features.astype(feature_type)}
    kept = pruned(weights)
    counts, columns = kept.counts.astype(column_type), kept.columns.astype(column_type)
    arrays = kept.values, features.astype(feature_type), counts, columns
    return dict(zip(NAMES, arrays, strict=True))


def from_sections(
    sections: Mapping[str, Any], n_features: int, intercept: Array, is_sparse: bool
) -> Weights:
    """Give dense or sparse weights as asked, whatever form stores them."""
    values, n_columns = sections["weights.values"], len(intercept)
    features, counts, columns = map(sections.get, NAMES[1:])
    if (counts is None) != (columns is None) or values.dtype.kind != "f":
        raise ValueError("the weights have counts or columns but not both, or are not floats")
    if features is not None:
        features = _indices(features, n_features)
        if (np.diff(features) <= 0).any():
            raise ValueError("the listed features are out of order")
    if columns is None:
        if values.shape != (n_features if features is None else len(features), n_columns):
            raise ValueError("the weights do not have the stated sizes")
        if is_sparse:
            kept = pruned(DenseWeights(values, intercept))
            return kept if features is None else kept.among_features(features, n_features)
        if features is None:
            return DenseWeights(values.astype(np.float64, copy=False), intercept)
        by_feature = zeros_for(n_columns, n_features, len(features))
        by_feature[features] = values
        return DenseWeights(by_feature, intercept)
    counts, columns = _indices(counts, n_columns + 1), _indices(columns, n_columns, np.int32)
    if (
        features is None
        or counts.shape != features.shape
        or not counts.all()
        or {values.shape, columns.shape} != {(counts.sum(),)}
    ):
        raise ValueError("the weights do not have the stated counts")
    is_rising = np.diff(columns) > 0
    is_rising[np.cumsum(counts[:-1]) - 1] = True
    if not is_rising.all():
        raise ValueError("the columns of a feature's weights are out of order")
    kept = SparseWeights(n_features, features, counts, columns, values.copy(), intercept)
    return kept if is_sparse else densified(kept)


def survey(weights: Weights) -> tuple[Array, int, np.dtype[Any]]:
    """Find the features that have a weight, the number of non-zeros, and a type for them all."""
    if isinstance(weights, SparseWeights):
        return weights.features, len(weights.values), weights.values.dtype
    features, n_stored = [np.empty(0, np.intp)], 0
    value_type: np.dtype[Any] = np.dtype(np.float32)
    for start, piece in densified(weights).pieces():
        if count := int(np.count_nonzero(is_stored := piece != 0)):
            n_stored += count
            features.append(start + np.flatnonzero(is_stored.any(axis=1)))
            value_type = narrowed(piece).dtype if value_type == np.float32 else value_type
    return np.concatenate(features), n_stored, value_type


def _indices(array: Any, limit: int, dtype: type = np.int64) -> Array:
    is_flat = array.ndim == 1 and array.dtype.kind in "iu"
    if not is_flat or (len(array) and not 0 <= array.min() <= array.max() < limit):
        raise ValueError("an index of the weights is out of range")
    indices: Array = array.astype(dtype)
    return indices
