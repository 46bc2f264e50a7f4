"""The rows of a LIBSVM file or a dataset folder, with each index in its right column."""

import os
from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from .._checks.matrix import as_csr, check_rows
from .._kernels.machine import Team
from .._prediction.fitted import Fitted
from .._rows.data import Csr
from .._types import Matrix
from ..formats.dataset import dataset_is_zero_based, open_dataset
from ..formats.libsvm import Dataset, join_chunks, read_chunks, read_either_base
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
        X, y, is_zero_based, _ = read_either_base(path, multilabel=multilabel, n_jobs=n_jobs)
    else:
        chunks = read_chunks(path, zero_based=zero_based, multilabel=multilabel, n_jobs=n_jobs)
        (X, y), is_zero_based = join_chunks(chunks)[:2], zero_based
    if 0 in X.shape:
        raise ValueError(f"{path} has no {'features' if X.shape[0] else 'rows'}")
    if y.ndim > 1 and y.shape[1] < 2:  # `fit` would take one column for plain labels
        raise ValueError(f"{path} has no label above 0, but --multilabel needs two or more")
    if y.ndim == 1 and ((np.abs(y) <= _LARGEST_EXACT_LABEL) & (y == np.round(y))).all():
        y = y.astype(np.int64)
    return TrainingRows(X, y, is_zero_based)


def batches_for(fitted: Fitted, path: str, zero_based: bool | None) -> Generator[Dataset]:
    """Yield rows in the model's columns, and their labels. Columns that it never saw are dropped.

    With `zero_based` as None, indices start at 1 as in LIBLINEAR, and an index 0 is an error.
    """
    width, model_start = fitted.weights.n_features, 0 if zero_based else 1
    if os.path.isdir(path):
        is_zero_based = dataset_is_zero_based(path)
        chunks, chunk_start = _folder_chunks(path, is_zero_based), 0 if is_zero_based else 1
    else:
        chunk_start = 0
        chunks = read_chunks(
            path,
            zero_based=True,
            n_features=width + model_start,
            multilabel=fitted.rule.is_multilabel,
            for_prediction=True,
        )
    needs_warning = not zero_based
    with closing(chunks):
        for X, y, has_index_zero, unlabelled in chunks:
            if (y.ndim > 1) != fitted.rule.is_multilabel:
                raise ValueError(f"only one of {path} and the model is multi-label")
            if has_index_zero and zero_based is None:
                raise ValueError(
                    f"{path} has index 0, but the model does not record where indices start; "
                    "pass --zero-based if 0 is its first column, or --one-based to ignore index 0"
                )
            if has_index_zero and needs_warning:
                warn(f"index 0 of {path} is ignored, since the model's indices start at 1")
                needs_warning = False
            yield Dataset(
                shifted(X, chunk_start - model_start, width), y, has_index_zero, unlabelled
            )


def shifted(rows: Matrix, shift: int, width: int) -> Csr:
    """Move each column by `shift`, and keep those that land among the first `width`."""
    values, columns, starts = rows.data, rows.indices + shift, rows.indptr
    is_kept = (columns >= 0) & (columns < width)
    if not is_kept.all():
        values, columns = values[is_kept], columns[is_kept]
        starts = np.append(0, np.cumsum(is_kept))[starts]
    return Csr(values, columns, starts, (rows.shape[0], width))


def _folder_chunks(path: str, is_zero_based: bool) -> Generator[Dataset]:
    X, y = open_dataset(path)
    for start in range(0, X.shape[0], _ROWS_PER_BATCH):
        stop = start + _ROWS_PER_BATCH
        try:
            labels = y[start:stop] if y.ndim == 1 else _checked_rows(y, start, stop).to_scipy()
            features = _checked_rows(X, start, stop)
        except ValueError as error:
            raise ValueError(f"{path} is damaged; from row {start} on, {error}") from error
        yield Dataset(features, labels, is_zero_based)


def _checked_rows(matrix: Matrix, start: int, stop: int) -> Csr:
    csr = as_csr(matrix, is_checked_next=True).rows(start, stop)
    check_rows(csr, Team(1))
    return csr
