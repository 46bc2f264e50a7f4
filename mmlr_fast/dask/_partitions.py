"""Sets of checked rows on the workers, and how they are joined, described and dealt again."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import scipy.sparse

from .._checks.matrix import as_csr, check_rows
from .._checks.targets import Targets, check_sample_weight, check_targets
from .._kernels.machine import Team
from .._rows.data import CheckedMatrix, Csr
from .._rows.schedule import work_of
from .._training.columns import ClassTotals
from .._training.features import UsedFeatures, features_in
from .._types import Array, Floats, Matrix


class Partition(NamedTuple):
    matrix: CheckedMatrix
    y: Any  # as `Targets.as_given` gives it
    sample_weight: Floats

    @property
    def csr(self) -> Csr:
        return cast(Csr, self.matrix.stored)

    @property
    def X(self) -> Matrix:
        return _as_scipy(self.csr)

    def targets(self) -> Targets:
        return check_targets(self.y, len(self.sample_weight))


class Survey(NamedTuple):
    """What the client needs to know of a partition."""

    n_rows: int
    n_values: int
    work: int
    classes: Array
    is_multilabel: bool
    unlabelled_weight: float
    totals: ClassTotals
    total_weight: float


def checked_block(number: int, n_features: int, X: Matrix, y: Any, sample_weight: Any) -> Partition:
    try:
        csr = as_csr(X)
        n_rows, width = csr.shape
        if width != n_features:
            raise ValueError(f"it has {width} columns, but the Dask array has {n_features}")
        targets = check_targets(y, n_rows)
        if targets.has_tags:  # which each block would number in its own way
            raise ValueError("a Dask array of tags is not supported: pass y.compute()")
        labels = targets.as_given()
        return Partition(
            check_rows(csr, Team(1)), labels, check_sample_weight(sample_weight, n_rows)
        )
    except ValueError as error:
        raise ValueError(f"in block {number}, counting rows from its start: {error}") from error


def joined_labels(pieces: Sequence[Any]) -> Any:
    if scipy.sparse.issparse(pieces[0]):
        return scipy.sparse.vstack(pieces, format="csr")
    # NumPy would turn numbers into text, where `check_targets` refuses the mixture.
    is_mixed = len({piece.dtype.kind for piece in pieces}) > 1
    return np.concatenate(pieces, dtype=object if is_mixed else None)


def join(*partitions: Partition) -> Partition:
    if len(partitions) == 1:
        return partitions[0]
    matrices, labels, weights = zip(*partitions, strict=True)
    csrs, norms, has_duplicates = zip(*matrices, strict=True)
    data, indices, indptrs, shapes = zip(*csrs, strict=True)
    indptr = np.cumsum(np.concatenate([[0], *map(np.diff, indptrs)]), dtype=np.int64)
    shape = (len(indptr) - 1, shapes[0][1])
    csr = Csr(np.concatenate(data), np.concatenate(indices), indptr, shape)
    matrix = CheckedMatrix(csr, np.concatenate(norms), any(has_duplicates))
    return Partition(matrix, joined_labels(labels), np.concatenate(weights))


def survey(partition: Partition) -> Survey:
    targets, weights = partition.targets(), partition.sample_weight
    return Survey(
        len(weights),
        len(partition.csr.data),
        work_of(partition.csr),
        targets.classes,
        targets.is_multilabel,
        targets.unlabelled_weight(weights),
        ClassTotals.of(targets, weights),
        float(weights.sum()),
    )


def features_of(partition: Partition) -> Array:
    return features_in(partition.csr)


def with_features(partition: Partition, features: UsedFeatures) -> Partition:
    return partition._replace(matrix=features.pack_matrix(partition.matrix))


def share_of(partition: Partition, first: int, n_shares: int) -> Partition:
    """Take one in `n_shares` of each class's rows, starting with this one."""
    targets = partition.targets()
    if targets.is_multilabel:
        order = np.random.default_rng(0).permutation(len(partition.sample_weight))
    else:
        order = np.argsort(targets.labels, kind="stable")
    rows = np.sort(order[first::n_shares])
    _, norms, has_duplicates = partition.matrix
    matrix = CheckedMatrix(as_csr(partition.X[rows]), norms[rows], has_duplicates)
    return Partition(matrix, partition.y[rows], partition.sample_weight[rows])


def _as_scipy(csr: Csr) -> Matrix:
    # SciPy would widen the indices to match the row starts, which are far fewer.
    fits = len(csr.data) <= np.iinfo(csr.indices.dtype).max
    indptr = csr.indptr.astype(csr.indices.dtype, copy=False) if fits else csr.indptr
    return scipy.sparse.csr_array((csr.data, csr.indices, indptr), shape=csr.shape)
