"""What the input checks hand on. Nothing behind them checks these again."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._kernels.grouping import totals_by_code
from .._sparse import csr_array
from .._types import Array, Floats, Matrix


class Csr(NamedTuple):
    """A CSR matrix's contiguous arrays, in types that the kernels read."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]

    @property
    def n_values(self) -> int:
        return len(self.data)

    def to_scipy(self) -> Matrix:
        return csr_array(self[:3], shape=self.shape)

    def rows(self, start: int, stop: int) -> Csr:
        """View these rows. Unlike SciPy's slicing, this is safe whatever the offsets hold."""
        starts = self.indptr[start : stop + 1]
        entries = slice(max(starts[0], 0), max(starts[-1], 0))
        shape = len(starts) - 1, self.shape[1]
        return Csr(self.data[entries], self.indices[entries], starts - entries.start, shape)


def numbers_in_runs(starts: Array, lengths: Array) -> Array:
    """List the numbers of each run in turn, such as the positions of some rows' entries."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class Dense(NamedTuple):
    """An array as the kernels read it: each row less `origin`."""

    data: Array
    origin: Array  # float32, so that every build subtracts the same
    shape: tuple[int, int]
    strides: tuple[int, int]  # in values

    @classmethod
    def of(cls, array: Array) -> Dense:
        """View an array of floats that is not empty, unless its strides call for a copy."""
        if not array.flags.aligned or any(s < 0 or s % array.itemsize for s in array.strides):
            array = array.copy()
        (n_rows, n_features), (down, across) = array.shape, array.strides
        strides = down // array.itemsize, across // array.itemsize if n_features > 1 else 1
        return cls(array, np.zeros(n_features, np.float32), (n_rows, n_features), strides)

    @property
    def n_values(self) -> int:
        return self.data.size


type Stored = Csr | Dense


class CheckedMatrix(NamedTuple):
    """A matrix whose rows are known to be well formed and finite."""

    stored: Stored
    squared_norms: Floats
    has_duplicates: bool


@dataclass(frozen=True)
class TrainingData:
    """Rows, the weight columns that each belongs to, and what each counts for.

    Attributes
    ----------
    labels : int32 array
        Each row's own column, or -1. With `label_starts`, the columns of all rows in turn.
    label_starts : int64 array or None
        Where each row's labels start, if a row may have several.
    costs : float64 array
        Each row's weight. A row of weight zero is never read, which is how folds leave rows out.
    positive_weights, negative_weights : float64 arrays
        For each column, a further factor on its own rows and on the others. Not for joint losses.
    """

    matrix: CheckedMatrix
    labels: Array
    label_starts: Array | None
    costs: Floats
    positive_weights: Floats
    negative_weights: Floats

    @property
    def n_columns(self) -> int:
        return len(self.positive_weights)

    @property
    def largest_column_weight(self) -> float:
        return float(max(self.positive_weights.max(), self.negative_weights.max()))

    @property
    def largest_cost(self) -> float:
        return float(self.costs.max()) * self.largest_column_weight

    def of_columns(self, columns: Array) -> TrainingData:
        """Give the problems of some columns, of a loss that is not joint."""
        places = np.full(self.n_columns + 1, -1, np.int32)  # the last is that of -1
        places[columns] = np.arange(len(columns))
        labels, starts = places[self.labels], self.label_starts
        if starts is not None:
            kept = np.flatnonzero(labels >= 0)
            labels, starts = labels[kept], np.searchsorted(kept, starts)
        weights = self.positive_weights[columns], self.negative_weights[columns]
        return TrainingData(self.matrix, labels, starts, self.costs, *weights)

    def costs_by_side(self) -> tuple[Floats, Floats]:
        """Return each column's weighted cost of its own rows, and that of the others."""
        starts = self.label_starts
        costs = self.costs if starts is None else np.repeat(self.costs, np.diff(starts))
        by_label = totals_by_code(self.labels, costs, self.n_columns)
        own = by_label[1:]
        if starts is None:  # the labels before and after, since a difference could cancel
            others = np.cumsum(by_label)[:-1] + np.append(np.cumsum(own[:0:-1])[::-1], 0)
        else:
            total = self.costs.sum()
            others = np.maximum(total - own, np.finfo(np.float64).eps * total)
        return own * self.positive_weights, others * self.negative_weights
