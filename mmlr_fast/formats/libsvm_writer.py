"""Write LIBSVM text, a chunk of lines at a time, on several threads."""

import os
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks.matrix import as_csr
from .._checks.tables import as_array, as_floats
from .._machine.threads import map_in_order
from .._sparse import csr_array, is_sparse
from .._types import Matrix
from ._libsvm_text import MAX_WIDTH, format_rows
from .compression import open_output

_CHUNK_FIELDS = 1 << 13


def write_libsvm(path: str | os.PathLike[str], X: Any, y: Any) -> None:
    """Write a one-based LIBSVM file from which `read_libsvm` returns exactly `X` and `y`.

    Parameters
    ----------
    path : str or path-like
        Compressed if it ends in ``.gz``, ``.bz2``, ``.xz`` or ``.zst``. If writing fails, an
        existing file is left whole.
    X : sparse matrix or array-like of shape (n, d)
        Finite values, written as float64. Duplicate entries are summed.
    y : array-like of shape (n,), or sparse matrix or array-like of shape (n, K)
        Numeric labels; or a 0/1 matrix of two or more columns, to be read with ``multilabel=True``.

    Raises
    ------
    ValueError
        If a value or a label cannot be written, or the shapes disagree.
    """
    X = _checked_matrix(X, "X")
    y = _checked_labels(y)
    if y.shape[0] != X.shape[0]:
        raise ValueError(f"X has {X.shape[0]} rows but y has {y.shape[0]}")
    fields_before = X.indptr + np.arange(X.shape[0] + 1)
    cuts = np.searchsorted(fields_before, np.arange(0, fields_before[-1], _CHUNK_FIELDS))
    bounds = pairwise(np.union1d(cuts, [X.shape[0]]).tolist())
    with (
        open_output(path) as stream,
        closing(map_in_order(partial(_format_chunk, X, y), bounds)) as chunks,
    ):
        if not isinstance(y, np.ndarray) and not _uses_last_column(y):
            stream.write(b"# n_labels=%d\n" % y.shape[1])
        for chunk in chunks:
            stream.write(chunk)


def _checked_matrix(matrix: Any, name: str) -> Matrix:
    csr = as_csr(matrix, name)
    if csr.shape[1] > MAX_WIDTH:
        raise ValueError(f"{name} has {csr.shape[1]} columns; at most {MAX_WIDTH} can be read")
    if (np.diff(csr.indptr) < 0).any():
        raise ValueError(f"{name} has a decreasing indptr")
    rows = csr.to_scipy()
    rows.check_format(full_check=True)
    return rows


def _checked_labels(y: Any) -> Matrix:
    y = y if is_sparse(y) else as_array(y)
    if y.ndim == 2 and y.shape[1] > 1:
        matrix = _checked_matrix(y, "y").copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        _refuse_entries(matrix, matrix.data != 1, 0, "a multi-label y holds only 0 and 1")
        return matrix
    y = y if isinstance(y, np.ndarray) else y.toarray()
    if y.shape[1:] not in ((), (1,)) or y.ndim == 0:
        raise ValueError(f"y must be a vector or a 0/1 matrix, but its shape is {y.shape}")
    y = y.ravel()
    try:
        labels = as_floats(y)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a LIBSVM file needs real numbers in y: {error}") from error
    faulty = ~np.isfinite(labels)
    if y.dtype.kind in "iu":
        faulty |= (y > 2**53) | (y < -(2**53))
    if faulty.any():
        row = faulty.argmax()
        raise ValueError(f"labels must be finite and exact in float64, but row {row} has {y[row]}")
    return labels


def _refuse_entries(rows: Matrix, faulty: NDArray[np.bool_], first_row: int, rule: str) -> None:
    if faulty.any():
        entry = faulty.argmax()
        row = first_row + np.searchsorted(rows.indptr, entry, side="right") - 1
        raise ValueError(f"{rule}, but row {row} has {rows.data[entry]}")


def _uses_last_column(matrix: Matrix) -> bool:
    return bool(matrix.indices.max(initial=-1) == matrix.shape[1] - 1)


def _format_chunk(X: Matrix, y: Matrix, bounds: tuple[int, int]) -> bytes:
    start, stop = bounds
    first, last = X.indptr[start], X.indptr[stop]
    rows = csr_array(
        (X.data[first:last], X.indices[first:last], X.indptr[start : stop + 1] - first),
        shape=(stop - start, X.shape[1]),
        copy=True,  # the caller's arrays must not be sorted
    )
    rows.sum_duplicates()
    values = rows.data.astype(np.float64, copy=False)
    _refuse_entries(rows, ~np.isfinite(values), start, "X must be finite")
    if isinstance(y, np.ndarray):
        labels, label_starts = y[start:stop], np.arange(stop - start + 1, dtype=np.int64)
    else:
        labels = y.indices[y.indptr[start] : y.indptr[stop]].astype(np.float64)
        label_starts = (y.indptr[start : stop + 1] - y.indptr[start]).astype(np.int64)
    text = format_rows(
        values, rows.indices.astype(np.int64), rows.indptr.astype(np.int64), labels, label_starts
    )
    if stop == X.shape[0] and not _uses_last_column(X):
        ending = b" %d:0\n" % X.shape[1]  # an explicit zero records the width
        if not text.endswith(ending):  # an empty row may have it already
            text = text[:-1] + ending
    return text
