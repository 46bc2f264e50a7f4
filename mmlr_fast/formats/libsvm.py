"""Read and write LIBSVM text, a block of lines at a time, on several threads."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import pairwise
from numbers import Integral
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from ._libsvm_text import MAX_WIDTH, ParsedBlock, format_rows
from .atomic import atomic_write
from .blocks import map_in_order, whole_lines
from .compression import open_decompressed, through_compression

Source = str | os.PathLike[str] | IO[bytes] | IO[str]

# Blocks are small enough to stay in cache and to keep Ctrl-C prompt, even inside xz.
_BLOCK_BYTES = 1 << 19
_BLOCK_FIELDS = 1 << 13
_MAX_INT32 = np.iinfo(np.int32).max


class Dataset(NamedTuple):
    """Rows of a file, their labels, and whether they name index 0."""

    X: csr_array[np.float64]
    y: NDArray[np.float64] | csr_array[np.int32]
    has_index_zero: bool


def read_libsvm(
    source: Source,
    *,
    zero_based: bool = False,
    n_features: int | None = None,
    multilabel: bool = False,
) -> tuple[csr_array[np.float64], NDArray[np.float64] | csr_array[np.int32]]:
    """Read a LIBSVM (SVMlight) text file.

    Parameters
    ----------
    source : str, path-like or file
        A path, decompressed if it ends in ``.gz``, ``.bz2`` or ``.xz``; or an open file or pipe,
        binary or text, which is read from where it stands and left open.
    zero_based : bool, default False
        Whether the first column has index 0 rather than 1. This is never guessed.
    n_features : int, optional
        The width of `X`, by default just enough for the largest index. Give it for a test file.
    multilabel : bool, default False
        Whether each row has any number of labels, joined by commas.

    Returns
    -------
    X : scipy.sparse.csr_array of float64
        With sorted indices, int32 where they fit, and no stored zeros.
    y : ndarray of float64, or scipy.sparse.csr_array
        A label for each row; with `multilabel`, a 0/1 matrix with label k in column k.

    Raises
    ------
    ValueError
        If the text is malformed. The message names the first faulty line and the cause.
    """
    X, y, _ = join_chunks(
        read_chunks(source, zero_based=zero_based, n_features=n_features, multilabel=multilabel)
    )
    return X, y


def read_either_base(
    source: Source, *, multilabel: bool = False, n_jobs: int | None = None
) -> Dataset:
    """Read a file in one pass: as zero-based if it names index 0, and otherwise as one-based."""
    chunks = read_chunks(source, zero_based=True, multilabel=multilabel, n_jobs=n_jobs)
    X, y, has_index_zero = join_chunks(chunks)
    if not has_index_zero:
        X.indices -= 1
        X = _csr(X.data, X.indices, X.indptr, max(X.shape[1] - 1, 0))
    return Dataset(X, y, has_index_zero)


def read_chunks(
    source: Source,
    *,
    zero_based: bool = False,
    n_features: int | None = None,
    multilabel: bool = False,
    drop_outside: bool = False,
    n_jobs: int | None = None,
) -> Generator[Dataset, None, None]:
    """Yield the rows of a file in order, in memory bounded by its longest line.

    The options are those of `read_libsvm`. With `drop_outside`, indices outside the `n_features`
    columns are ignored rather than refused, index 0 of a one-based file among them.
    `n_jobs` limits the threads, as in `fit`.

    There is always a chunk, and a chunk may have no rows. Its label matrix is only as wide as its
    own rows need, and so is its `X` unless `n_features` is given.
    """
    _check_read_options(source, zero_based, n_features)
    parse = partial(
        ParsedBlock,
        zero_based=zero_based,
        max_width=MAX_WIDTH if n_features is None else min(n_features, MAX_WIDTH),
        drop_outside=drop_outside,
        multilabel=multilabel,
    )
    line = 1
    with (
        closing(_read_pieces(source)) as pieces,
        closing(map_in_order(parse, whole_lines(pieces), n_jobs)) as blocks,
    ):
        for block in blocks:
            line += block.lines
            if block.complaint:
                raise ValueError(f"{_name_of(source)}, line {line}: {_explain(block)}")
            width = block.width if n_features is None else n_features
            yield Dataset(
                _csr(block.values, block.columns, block.row_starts, width),
                _label_matrix(block) if multilabel else block.labels,
                bool(zero_based) and block.names_first_column,
            )


def join_chunks(chunks: Generator[Dataset, None, None]) -> Dataset:
    """Stack what `read_chunks` yields, without ever holding the rows twice."""
    features, label_matrix = _GrowingMatrix(np.float64), _GrowingMatrix(np.int32)
    labels = bytearray()
    has_index_zero = multilabel = False
    with closing(chunks):
        for chunk in chunks:
            features.append(chunk.X)
            has_index_zero |= chunk.has_index_zero
            if isinstance(chunk.y, np.ndarray):
                labels += chunk.y.data
            else:
                multilabel = True
                label_matrix.append(chunk.y)
    y = label_matrix.finish() if multilabel else np.frombuffer(labels, np.float64)
    return Dataset(features.finish(), y, has_index_zero)


def write_libsvm(path: str | os.PathLike[str], X: Any, y: Any) -> None:
    """Write a one-based LIBSVM file from which `read_libsvm` returns exactly `X` and `y`.

    Parameters
    ----------
    path : str or path-like
        Compressed if it ends in ``.gz``, ``.bz2`` or ``.xz``. If writing fails, an existing file
        is left whole.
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
    cuts = np.searchsorted(fields_before, np.arange(0, fields_before[-1], _BLOCK_FIELDS))
    bounds = pairwise(np.union1d(cuts, [X.shape[0]]).tolist())
    with (
        atomic_write(path) as file,
        through_compression(file, path, "wb") as stream,
        closing(map_in_order(partial(_format_block, X, y), bounds)) as blocks,
    ):
        if not isinstance(y, np.ndarray) and not _uses_last_column(y):
            stream.write(b"# n_labels=%d\n" % y.shape[1])
        for block in blocks:
            stream.write(block)


def _check_read_options(source: object, zero_based: object, n_features: object) -> None:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise TypeError(f"source must be a path or an open file, not {type(source).__name__}")
    if zero_based not in (False, True):
        raise ValueError(f"zero_based must be True or False, not {zero_based!r}")
    if n_features is not None and not (isinstance(n_features, Integral) and int(n_features) >= 0):
        raise ValueError(f"n_features must be None or an integer from 0 up, not {n_features!r}")


def _name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if name and isinstance(name, str | os.PathLike) else "<stream>"


def _read_pieces(source: Source) -> Generator[bytes, None, None]:
    if not isinstance(source, str | os.PathLike):
        while (piece := source.read(_BLOCK_BYTES)) not in (b"", ""):
            yield piece.encode(errors="replace") if isinstance(piece, str) else piece
        return
    with open_decompressed(source) as stream:
        yield from _read_pieces(stream)


def _explain(block: ParsedBlock) -> str:
    culprit = block.culprit[:60].decode(errors="replace")
    shown = repr(culprit if len(block.culprit) <= 60 else culprit + "...")
    if "\0" in culprit or "\N{REPLACEMENT CHARACTER}" in culprit:
        return (
            f"{shown} is not plain UTF-8 text; end a compressed file's name in .gz, .bz2 or .xz, "
            "or pass a file opened with its decompressor or its encoding (such as 'utf-16')"
        )
    return f"{shown} {block.complaint}"


def _csr(
    values: NDArray[Any], columns: NDArray[Any], row_starts: NDArray[Any], width: int
) -> csr_array[Any]:
    shape = (len(row_starts) - 1, int(width))
    index_type = np.int32 if max(len(values), *shape) <= _MAX_INT32 else np.int64
    indices = columns.astype(index_type, copy=False)
    indptr = row_starts.astype(index_type, copy=False)
    matrix: csr_array[Any] = csr_array((values, indices, indptr), shape=shape)
    matrix.has_canonical_format = True
    return matrix


def _label_matrix(block: ParsedBlock) -> csr_array[np.int32]:
    ones = np.ones_like(block.label_columns)
    return _csr(ones, block.label_columns, block.label_starts, block.label_width)


class _GrowingMatrix:
    """CSR arrays in bytearrays, whose `realloc` remaps large buffers rather than copying them."""

    def __init__(self, dtype: type[Any]) -> None:
        self._dtype = dtype
        self._values = bytearray()
        self._columns = bytearray()
        self._row_starts = bytearray(8)
        self._stored = 0
        self._width = 0

    def append(self, rows: csr_array[Any]) -> None:
        self._values += rows.data.data
        self._columns += rows.indices.astype(np.int32, copy=False).data
        self._row_starts += (rows.indptr[1:].astype(np.int64) + self._stored).data
        self._stored += rows.nnz
        self._width = max(self._width, rows.shape[1])

    def finish(self) -> csr_array[Any]:
        return _csr(
            np.frombuffer(self._values, self._dtype),
            np.frombuffer(self._columns, np.int32),
            np.frombuffer(self._row_starts, np.int64),
            self._width,
        )


def _as_floats(array: Any, name: str) -> NDArray[np.float64]:
    try:
        if np.iscomplexobj(array):
            raise TypeError("found complex values")
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"a LIBSVM file needs real numbers in {name}: {error}") from error


def _checked_matrix(matrix: Any, name: str) -> csr_array[Any]:
    if not issparse(matrix):
        matrix = _as_floats(matrix, name)
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have two dimensions, but its shape is {matrix.shape}")
    if matrix.shape[1] > MAX_WIDTH:
        raise ValueError(f"{name} has {matrix.shape[1]} columns; at most {MAX_WIDTH} can be read")
    rows: csr_array[Any] = csr_array(matrix)
    if (np.diff(rows.indptr) < 0).any():
        raise ValueError(f"{name} has a decreasing indptr")
    rows.check_format(full_check=True)
    return rows


def _checked_labels(y: Any) -> NDArray[np.float64] | csr_array[Any]:
    y = y if issparse(y) else np.asarray(y)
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
    labels = _as_floats(y, "y")
    faulty = ~np.isfinite(labels)
    if y.dtype.kind in "iu":
        faulty |= (y > 2**53) | (y < -(2**53))
    if faulty.any():
        row = faulty.argmax()
        raise ValueError(f"labels must be finite and exact in float64, but row {row} has {y[row]}")
    return labels


def _refuse_entries(
    rows: csr_array[Any], faulty: NDArray[np.bool_], first_row: int, rule: str
) -> None:
    if faulty.any():
        entry = faulty.argmax()
        row = first_row + np.searchsorted(rows.indptr, entry, side="right") - 1
        raise ValueError(f"{rule}, but row {row} has {rows.data[entry]}")


def _uses_last_column(matrix: csr_array[Any]) -> bool:
    return bool(matrix.indices.max(initial=-1) == matrix.shape[1] - 1)


def _format_block(
    X: csr_array[Any], y: NDArray[np.float64] | csr_array[Any], bounds: tuple[int, int]
) -> bytes:
    start, stop = bounds
    first, last = X.indptr[start], X.indptr[stop]
    rows = csr_array(
        (X.data[first:last], X.indices[first:last], X.indptr[start : stop + 1] - first),
        shape=(stop - start, X.shape[1]),
        copy=True,  # the caller's arrays must not be sorted
    )
    rows.sum_duplicates()
    values = _as_floats(rows.data, "X")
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
