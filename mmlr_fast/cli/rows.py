"""The rows of a LIBSVM file or a dataset folder, with each index in its right column."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._checks.matrix import as_csr, check_rows
from .._kernels.machine import Team
from .._types import Matrix
from ..formats.dataset import dataset_is_zero_based, open_dataset
from ..formats.libsvm import Dataset, join_chunks, read_chunks, read_either_base
from ..model import Model
from .console import warn

_ROWS_PER_BATCH = 1 << 12
_LARGEST_EXACT_LABEL = 2**53


class TrainingRows(NamedTuple):
    X: Matrix
    y: Any
    is_zero_based: bool


def read_training_rows(
    path: str, zero_based: bool | None, multilabel: bool, n_jobs: int | None
) -> TrainingRows:
    """Map a folder, or read a file: by default as zero-based only if it names index 0."""
    if os.path.isdir(path):
        (X, y), is_zero_based = open_dataset(path), dataset_is_zero_based(path)
        if zero_based not in (None, is_zero_based) or (multilabel and y.ndim == 1):
            raise ValueError(
                f"{path} was converted otherwise; give --zero-based, --one-based or --multilabel "
                "to mmlr convert"
            )
    elif zero_based is None:
        X, y, is_zero_based = read_either_base(path, multilabel=multilabel, n_jobs=n_jobs)
    else:
        chunks = read_chunks(path, zero_based=zero_based, multilabel=multilabel, n_jobs=n_jobs)
        (X, y, _), is_zero_based = join_chunks(chunks), zero_based
    if 0 in X.shape:
        raise ValueError(f"{path} has no {'features' if X.shape[0] else 'rows'}")
    if y.ndim > 1 and y.shape[1] < 2:  # `fit` would take one column for plain labels
        raise ValueError(f"{path} has no label above 0, but --multilabel needs two or more")
    if y.ndim == 1 and ((np.abs(y) <= _LARGEST_EXACT_LABEL) & (y == np.round(y))).all():
        y = y.astype(np.int64)
    return TrainingRows(X, y, is_zero_based)


def batches_for(
    model: Model, path: str, zero_based: bool | None
) -> Generator[tuple[Matrix, Any], None, None]:
    """Yield rows in the model's columns, and their labels. Columns that it never saw are dropped.

    `zero_based` overrides what the model records of its training file.
    """
    zero_based = model.zero_based if zero_based is None else zero_based
    width, model_start = model.coef_.shape[1], 0 if zero_based else 1
    if os.path.isdir(path):
        is_zero_based = dataset_is_zero_based(path)
        chunks, chunk_start = _folder_chunks(path, is_zero_based), 0 if is_zero_based else 1
    else:
        chunk_start = 0
        chunks = read_chunks(
            path,
            zero_based=True,
            n_features=width + model_start,
            multilabel=model.is_multilabel,
            drop_outside=True,
        )
    needs_warning = not zero_based
    with closing(chunks):
        for X, y, has_index_zero in chunks:
            if (y.ndim > 1) != model.is_multilabel:
                raise ValueError(f"only one of {path} and the model is multi-label")
            if has_index_zero and zero_based is None:
                raise ValueError(
                    f"{path} has index 0, but the model does not record where indices start; "
                    "pass --zero-based if 0 is its first column, or --one-based to ignore index 0"
                )
            if has_index_zero and needs_warning:
                warn(f"index 0 of {path} is ignored, since the model's indices start at 1")
                needs_warning = False
            yield shifted(X, chunk_start - model_start, width), y


def shifted(rows: Matrix, shift: int, width: int) -> Matrix:
    """Move each column by `shift`, and keep those that land among the first `width`."""
    values, columns, starts = rows.data, rows.indices + shift, rows.indptr
    is_kept = (columns >= 0) & (columns < width)
    if not is_kept.all():
        values, columns = values[is_kept], columns[is_kept]
        starts = np.append(0, np.cumsum(is_kept))[starts]
    return csr_array((values, columns, starts), shape=(rows.shape[0], width))


def _folder_chunks(path: str, is_zero_based: bool) -> Generator[Dataset, None, None]:
    X, y = open_dataset(path)
    for rows in _row_slices(X.shape[0]):
        try:
            chunk = _checked_slice(X, rows), y[rows] if y.ndim == 1 else _checked_slice(y, rows)
        except ValueError as error:
            raise ValueError(f"{path} is damaged; from row {rows.start} on, {error}") from error
        yield Dataset(*chunk, is_zero_based)


def _row_slices(n_rows: int) -> Iterator[slice]:
    for start in range(0, n_rows, _ROWS_PER_BATCH):
        yield slice(start, min(start + _ROWS_PER_BATCH, n_rows))


def _checked_slice(matrix: Matrix, rows: slice) -> Matrix:
    """Slice by hand, since SciPy would trust the offsets that the disk holds."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    entries = slice(starts[0], starts[-1])
    arrays = matrix.data[entries], matrix.indices[entries], starts - starts[0]
    part = csr_array(arrays, shape=(len(starts) - 1, matrix.shape[1]))
    check_rows(as_csr(part), Team(1))
    return part
