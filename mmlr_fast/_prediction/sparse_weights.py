"""Weights of which only the non-zeros are stored."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .._checks.matrix import as_csr, check_rows
from .._kernels.machine import Team
from .._kernels.memory import aligned_empty
from .._kernels.sparse_entries import large_entries, scatter_entries
from .._machine.memory import check_weights_fit
from .._machine.pages import lazy_zeros
from .._rows.data import numbers_in_runs
from .._rows.growing import index_type
from .._sparse import csr_array, is_sparse
from .._types import Array, Floats, Matrix
from .weights import DenseWeights, Operand, Weights

_FEATURES_PER_SCATTERED = 8  # with fewer for each that has weights, huge pages score faster
# Scoring may build a table with this many entries for each stored weight, and a few more.
_ENTRIES_PER_WEIGHT, _SPARE_ENTRIES = 4, 1 << 20
_COLUMNS_PER_STORED = 6  # with fewer, a feature's weights score faster with their zeros
_FULL_ROW_PACKET = 8  # columns in the widest register
_AUTO_PRUNED_SHARE = 0.02  # of a column's squared norm; it changes under 1% of predictions on text
_BELOW_ROUNDING = 1 - 1e-6  # many weights may equal the threshold, and float32 must not drop them
_SAMPLED_FEATURES, _SAMPLED_WEIGHTS = 1 << 12, 1 << 17


@dataclass(frozen=True, eq=False)
class SparseWeights(Weights):
    """Kept feature by feature, since that is how a row is scored. Never changed in place."""

    width: int  # the number of features
    features: Array  # int64 and rising: those that have weights,
    counts: Array  # and how many each has
    columns: Array  # int32, and rising within a feature
    values: Floats  # float32 if that is exact
    intercept: Floats

    @classmethod
    def from_coef(cls, coef: Matrix, intercept: Floats) -> SparseWeights:
        """Copy a sparse matrix of shape (columns, features)."""
        csr = as_csr(coef, "coef_")
        check_rows(csr, Team(1), "coef_")
        _check_intercept(csr.shape, intercept)
        used, positions = np.unique(csr.indices, return_inverse=True)
        packed = csr_array((csr.data, positions, csr.indptr), (csr.shape[0], len(used))).tocsc()
        packed.sum_duplicates()
        counts, columns = np.diff(packed.indptr), packed.indices.astype(np.int32)
        weights = cls(csr.shape[1], used.astype(np.int64), counts, columns, packed.data, intercept)
        return weights.without(packed.data == 0)

    @classmethod
    def joined(
        cls, parts: Sequence[tuple[Array, SparseWeights]], intercept: Floats
    ) -> SparseWeights:
        """Put each part in its columns. All have the same features, few enough to count."""
        if len(parts) == 1 and np.array_equal(parts[0][0], np.arange(len(intercept))):
            return parts[0][1].with_intercept(intercept)
        counts = np.zeros(parts[0][1].width, np.int64)
        for _, part in parts:
            counts[part.features] += part.counts
        starts = np.append(0, np.cumsum(counts))
        columns, free = np.empty(starts[-1], np.int32), starts.copy()
        values = np.empty(starts[-1], np.result_type(*{part.values.dtype for _, part in parts}))
        for own_columns, part in parts:
            places = numbers_in_runs(free[part.features], part.counts)
            columns[places], values[places] = own_columns[part.columns], part.values
            free[part.features] += part.counts
        if len(parts) > 1:
            starts = starts.astype(index_type(len(values)))
            by_feature = csr_array((values, columns, starts), (len(counts), len(intercept)))
            by_feature.sort_indices()
            columns, values = by_feature.indices.astype(np.int32, copy=False), by_feature.data
        features = np.flatnonzero(counts)
        return cls(len(counts), features, counts[features], columns, values, intercept)

    @functools.cached_property
    def coef(self) -> Matrix:
        """Read-only, since scoring would not see a change."""
        starts: Array = self._starts.astype(index_type(len(self.values)))
        shape = len(self.features), self.n_columns
        packed = csr_array((self.values, self.columns, starts), shape).tocsc()
        features: Array = self.features.astype(index_type(max(self.width, len(self.values))))
        arrays = packed.data.astype(np.float64), features[packed.indices], packed.indptr
        coef = csr_array(arrays, self.shape)
        coef.has_canonical_format = True
        for array in coef.data, coef.indices, coef.indptr:
            array.flags.writeable = False
        return coef

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.intercept), self.width

    @property
    def stored_values(self) -> Floats:
        return self.values

    def with_intercept(self, intercept: Floats) -> SparseWeights:
        _check_intercept(self.shape, intercept)
        return super().with_intercept(intercept)

    def of_columns(self, columns: slice | Array) -> SparseWeights:
        return self.from_coef(self.coef[columns], self.intercept[columns])

    def of_features(self, features: Array) -> Floats:
        found = np.searchsorted(self.features, features)
        wanted = np.flatnonzero(found < len(self.features))
        wanted = wanted[self.features[found[wanted]] == features[wanted]]
        found = found[wanted]
        rows = np.zeros((len(features), self.n_columns))
        self._scatter(found, wanted, rows)
        return rows

    def squared_norms(self) -> Floats:
        return self.by_column(np.square)

    def by_column(self, term_of: Callable[[Floats], Floats]) -> Floats:
        """Add up, in float64, a function of each weight that is zero at zero."""
        terms = term_of(self.values.astype(np.float64, copy=False))
        return np.bincount(self.columns, terms, self.n_columns).astype(float)

    def among_features(self, features: Array, n_features: int) -> SparseWeights:
        """Renumber the features as these, which must rise."""
        return dataclasses.replace(self, width=n_features, features=features[self.features])

    def fill(self, by_feature: Floats) -> None:
        """Write the non-zeros into an array of at least the shape (features, columns)."""
        self._scatter(slice(None), self.features, by_feature)

    def _scatter(self, runs: slice | Array, rows: Array, table: Floats) -> None:
        starts, counts = self._starts[:-1][runs], self.counts[runs].astype(np.int64, copy=False)
        scatter_entries(rows, starts, counts, self.columns, self.values, table)

    def without(self, is_dropped: Array) -> SparseWeights:
        n_dropped = np.append(0, np.cumsum(is_dropped))[self._starts]
        counts = self.counts - np.diff(n_dropped)
        columns, values = self.columns[~is_dropped], narrowed(self.values[~is_dropped])
        features, counts = self.features[counts > 0], counts[counts > 0]
        return SparseWeights(self.width, features, counts, columns, values, self.intercept)

    @functools.cached_property
    def _starts(self) -> Array:
        return np.append(0, np.cumsum(self.counts, dtype=np.int64))

    def _operand(self) -> Operand:
        return self._index

    @functools.cached_property
    def _index(self) -> Operand:
        """Take the fastest form that is not much larger than the weights themselves."""
        room = _ENTRIES_PER_WEIGHT * len(self.values) + _SPARE_ENTRIES
        if self.width * self.n_columns <= room:
            return densified(self).by_feature
        entries = self.columns, self.values, *self._full_rows()
        if self.width > room:
            return self.features, self._starts, *entries
        counts = np.zeros(self.width + 1, np.int64)
        counts[self.features + 1] = self.counts
        return None, np.cumsum(counts), *entries

    def _full_rows(self) -> tuple[int, Array, Floats]:
        """Spell out the features with many weights, as `pruned_products.hpp` describes."""
        fewest = max(2, self.n_columns // _COLUMNS_PER_STORED)
        crowded = np.flatnonzero(self.counts >= fewest)
        rows = np.zeros((len(self.values) >> fewest.bit_length() - 1) + 1, np.int32)
        rows[self._starts[crowded] >> fewest.bit_length() - 1] = np.arange(len(crowded))
        width = -(-self.n_columns // _FULL_ROW_PACKET) * _FULL_ROW_PACKET
        table = aligned_empty((len(crowded), width), self.values.dtype)
        table.fill(0)
        self._scatter(crowded, np.arange(len(crowded)), table)
        return fewest, rows, table


def weights_of(coef: Matrix, intercept: Floats) -> Weights:
    """Take a `coef_` of either kind from a user."""
    if is_sparse(coef):
        return SparseWeights.from_coef(coef, intercept)
    return DenseWeights(np.asarray(coef).T, intercept)


def pruned(weights: Weights, threshold: Floats | float = 0.0) -> SparseWeights:
    """Keep the weights that are not zero, and at least as large as their column's threshold."""
    least = np.maximum(np.full(weights.n_columns, threshold), np.finfo(float).smallest_subnormal)
    if isinstance(weights, SparseWeights):
        if not np.any(threshold):
            return weights
        return weights.without(np.abs(weights.values) < least[weights.columns])
    assert isinstance(weights, DenseWeights)
    _check_intercept(weights.shape, weights.intercept)
    pieces = []
    for start, rows in weights.pieces():
        dtype = np.float32 if rows.dtype == np.float32 else np.float64
        counts, columns, values = large_entries(np.require(rows, dtype, "A"), least)
        used = np.flatnonzero(counts)
        pieces.append((start + used, counts[used], columns, narrowed(values)))
    features, counts, columns, values = map(np.concatenate, zip(*pieces, strict=True))
    return SparseWeights(weights.n_features, features, counts, columns, values, weights.intercept)


def thresholds_for(weights: Weights, prune: float | str) -> Floats:
    """Settle that option, by column. ``"auto"`` judges small dense weights from a sample."""
    n_columns, n_features = weights.shape
    if not isinstance(prune, str):
        return np.full(n_columns, prune)
    if isinstance(weights, SparseWeights):
        return _BELOW_ROUNDING * _largest_spare(weights)
    stride = 1 + n_features // max(_SAMPLED_FEATURES, _SAMPLED_WEIGHTS // max(n_columns, 1))
    sizes = np.abs(weights.of_features(np.arange(0, n_features, stride)).T, order="C", dtype=float)
    sizes.sort()
    dropped = stride * np.cumsum(np.square(sizes), axis=1)
    is_spare = dropped <= _AUTO_PRUNED_SHARE * weights.squared_norms()[:, None]
    thresholds: Floats = _BELOW_ROUNDING * sizes.max(axis=1, where=is_spare, initial=0)
    return thresholds


def _largest_spare(weights: SparseWeights) -> Floats:
    sizes = np.abs(weights.values, dtype=float)
    order = np.lexsort((sizes, weights.columns))
    sizes, columns, norms = sizes[order], weights.columns[order], weights.squared_norms()
    # Each column that has weights adds 1 to this sum.
    shares = np.cumsum(np.square(sizes) / norms[columns]) - (np.cumsum(norms > 0) - 1)[columns]
    is_spare, largest = shares <= _AUTO_PRUNED_SHARE, np.zeros(weights.n_columns)
    np.maximum.at(largest, columns[is_spare], sizes[is_spare])
    return largest


def densified(weights: Weights) -> DenseWeights:
    if isinstance(weights, DenseWeights):
        return weights
    assert isinstance(weights, SparseWeights)
    by_feature = zeros_for(*weights.shape, len(weights.features))
    weights.fill(by_feature)
    return DenseWeights(by_feature, weights.intercept)


def zeros_for(n_columns: int, n_features: int, n_used_features: int) -> Floats:
    """Make room for dense weights, of which a hashed model's unused ones take no memory."""
    check_weights_fit(n_features, n_columns)
    is_scattered = _FEATURES_PER_SCATTERED * n_used_features < n_features
    shape = n_features, n_columns
    return lazy_zeros(shape) if is_scattered else np.zeros(shape)


def narrowed(values: Floats) -> Floats:
    """Give float32 if that is exact, and else float64."""
    if values.dtype == np.float32:
        return values
    with np.errstate(over="ignore", under="ignore"):
        narrow = values.astype(np.float32)
    return narrow if (narrow == values).all() else values.astype(np.float64, copy=False)


def _check_intercept(shape: tuple[int, ...], intercept: Floats) -> None:
    """The kernel trusts that sparse weights have as many columns as intercepts."""
    if len(shape) != 2 or intercept.shape != shape[:1]:
        raise ValueError(f"coef_ has the shape {shape}, but intercept_ {intercept.shape}")
