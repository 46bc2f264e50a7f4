"""Turns any feature matrix into arrays that the kernels read, and checks every row of it."""

import math
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from .._kernels import load_kernels
from .._kernels.machine import Team
from .._kernels.sparse_entries import large_entries
from .._rows.data import CheckedMatrix, Csr, Dense, Stored
from .._sparse import is_sparse
from .._types import Array, Floats, Matrix
from .mapped import is_unverified, verify
from .tables import as_array, as_floats, from_sparse_columns, has_sparse_columns

_VALUE_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_INDEX_TYPES = (np.dtype(np.int64), np.dtype(np.int32))
_VALUES_PER_PIECE = 1 << 22
_CACHED_VALUES = 1 << 17
_LEAST_DENSITY = 0.15  # of an array that is faster to train on as it is than as CSR
_DENSITY_SAMPLE = 1 << 14


def as_stored(X: Matrix, *, is_checked_next: bool = False) -> Stored:
    """As `as_csr`, but a dense array stays where it lies, in any order."""
    if not (isinstance(X, Csr) or is_sparse(X) or has_sparse_columns(X)):
        X = _as_numbers(X, "X")
        if X.size:
            return Dense.of(X)
    return as_csr(X, is_checked_next=is_checked_next)


def with_adjacent_rows(stored: Stored) -> Stored:
    """Put each row's values side by side, as every kernel but scoring needs."""
    if isinstance(stored, Csr) or stored.strides[1] == 1:
        return stored
    return Dense.of(np.ascontiguousarray(stored.data))


def for_many_passes(stored: Stored) -> Stored:
    """As `with_adjacent_rows`, and leave out the zeros of an array that is mostly zeros."""
    if isinstance(stored, Dense):
        sample = stored.data[:: 1 + min(stored.n_values // _DENSITY_SAMPLE, stored.shape[0] // 8)]
        if np.count_nonzero(sample) < _LEAST_DENSITY * sample.size:
            return _without_zeros(stored.data)
    return with_adjacent_rows(stored)


def as_csr(X: Matrix, name: str = "X", *, is_checked_next: bool = False) -> Csr:
    """View X as CSR, copying only what is not already in a form that the kernels read.

    The arrays' sizes are checked here. Their contents are for `check_rows`, or for a kernel
    that guards each row as it goes and leaves the explaining to `refuse_rows`. A mapped
    dataset's checksums are verified now, unless `check_rows` is next and will read it anyway.
    """
    if isinstance(X, Csr):  # as a reader of ours made it
        return X
    if not is_sparse(X):
        if not has_sparse_columns(X):
            return _without_zeros(_as_numbers(X, name))
        X = _from_sparse_columns(X, name)
    if X.ndim != 2:
        raise ValueError(_not_a_matrix(name, X.shape))
    if X.format != "csr":
        X = _converted(X, name)
    data, indices, indptr = X.data, X.indices, X.indptr
    if data.dtype.kind not in "biuf":
        raise ValueError(_not_real(name, data.dtype))
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu":
        raise ValueError(f"{name} is a malformed CSR matrix: its indices are not integers")
    if indptr.shape != (X.shape[0] + 1,) or data.ndim != 1 or indices.ndim != 1 or indptr[0] != 0:
        raise ValueError(
            f"{name} is a malformed CSR matrix: its indptr must start at 0 and have "
            f"{X.shape[0] + 1} entries, and its arrays must be flat"
        )
    if not (is_checked_next or (data.flags.writeable and indices.flags.writeable)):  # so not mapped
        verify(data, indices)
    n_values = max(0, min(len(data), len(indices), int(indptr[-1])))
    return Csr(
        _in_one_of(_VALUE_TYPES, data[:n_values]),
        _in_one_of(_INDEX_TYPES, indices[:n_values]),
        _in_one_of(_INDEX_TYPES, indptr),
        X.shape,
    )


def check_rows(stored: Stored, team: Team, name: str = "X") -> CheckedMatrix:
    """Read every row once, for its bounds and its norm."""
    if isinstance(stored, Csr) and is_unverified(stored.data, stored.indices):
        norms, has_duplicates = _inspect_in_pieces(team, stored)
    else:
        norms, has_duplicates = load_kernels().squared_norms(team, stored)
    if len(norms) and not 0 <= norms.min() <= norms.max() < np.inf:
        row = int(np.argmin((norms >= 0) & (norms < np.inf)))
        raise ValueError(_describe_row(stored, row, name))
    return CheckedMatrix(stored, norms, has_duplicates)


def refuse_rows(stored: Stored, team: Team) -> NoReturn:
    """Say why a guarded kernel could not score every row."""
    check_rows(with_adjacent_rows(stored), team)
    raise ValueError("the scores are not finite: the weights hold NaN or infinity, or overflow")


def _without_zeros(array: Floats) -> Csr:
    least, n_rows = np.full(array.shape[1], math.ulp(0)), 1 + _CACHED_VALUES // (array.shape[1] + 1)
    starts = range(0, len(array) + 1, n_rows)  # an array of no rows has a piece too
    pieces = (large_entries(array[at : at + n_rows], least) for at in starts)
    lengths, indices, values = map(np.concatenate, zip(*pieces, strict=True))
    return Csr(values, indices, np.append(0, np.cumsum(lengths)), array.shape)


def _inspect_in_pieces(team: Team, csr: Csr) -> tuple[Floats, bool]:
    """Verify each piece just before its rows are read, so that the disk is read once."""
    cuts = np.searchsorted(csr.indptr, np.arange(0, len(csr.data), _VALUES_PER_PIECE))
    norms, has_duplicates = np.empty(csr.shape[0]), False
    for start, stop in pairwise(np.union1d(cuts, [csr.shape[0]]).tolist()):
        piece = csr.rows(start, stop)
        verify(piece.data, piece.indices, n_threads=team.size)
        norms[start:stop], repeats = load_kernels().squared_norms(team, piece)
        has_duplicates |= repeats
    return norms, has_duplicates


def _in_one_of(dtypes: tuple[np.dtype[Any], ...], array: Array) -> Array:
    flags = array.flags
    if array.dtype in dtypes and flags.c_contiguous and flags.aligned:
        return array
    verify(array)
    return np.array(array, dtype=array.dtype if array.dtype in dtypes else dtypes[0])


def _from_sparse_columns(X: Matrix, name: str) -> Matrix:
    try:
        return from_sparse_columns(X)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{_not_real(name, np.dtype(object))} ({error})") from error


def _as_numbers(X: Matrix, name: str) -> Floats:
    array = as_array(X)
    if array.dtype.kind in "biuf" and array.itemsize < 4:  # float32 holds these exactly
        array = array.astype(np.float32)
    if array.dtype.kind not in "biufO":
        raise ValueError(_not_real(name, array.dtype))
    try:
        numbers = array if array.dtype in _VALUE_TYPES else as_floats(array)
    except ValueError as error:
        raise ValueError(f"{_not_real(name, array.dtype)} ({error})") from error
    if numbers.ndim != 2:
        raise ValueError(_not_a_matrix(name, array.shape))
    return numbers


def _converted(X: Matrix, name: str) -> Matrix:
    # SciPy's conversions trust the indices. Making a copy validates a COO matrix's.
    try:
        X = X.copy()
        if X.format in ("csc", "bsr"):
            X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{name} is a malformed {X.format.upper()} matrix: {error}") from error
    return X.tocsr()


def _describe_row(stored: Stored, row: int, name: str) -> str:
    if isinstance(stored, Dense):
        columns, values = np.arange(stored.shape[1]), stored.data[row]
    else:
        start, stop = int(stored.indptr[row]), int(stored.indptr[row + 1])
        if not 0 <= start <= stop <= stored.n_values:
            return (
                f"{name} is a malformed CSR matrix: its indptr runs from {start} to {stop} at row "
                f"{row}, but must never decrease nor pass the {stored.n_values} stored values"
            )
        columns, values = stored.indices[start:stop], stored.data[start:stop]
    if len(outside := columns[(columns < 0) | (columns >= stored.shape[1])]):
        return (
            f"{name} is a malformed CSR matrix: row {row} has the column index {outside[0]}, "
            f"outside its {stored.shape[1]} columns"
        )
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        found = "NaN" if np.isnan(values[bad[0]]) else "infinity"
        return f"{name} contains {found} in row {row}, column {columns[bad[0]]}"
    return f"row {row} of {name} holds {np.abs(values).max():g}, too large a scale: rescale {name}"


def _not_a_matrix(name: str, shape: tuple[int, ...]) -> str:
    return (
        f"{name} must be a matrix with a row for each example, but has the shape {shape}. "
        f"Reshape your data: {name}.reshape(1, -1) is one example"
    )


def _not_real(name: str, dtype: np.dtype[Any]) -> str:
    if name == "y":
        return f"a y of several columns is multi-label and holds only 0 and 1, not {dtype}"
    if dtype.kind == "c":
        return f"Complex data not supported: {name} must hold real numbers"
    return f"{name} must hold real numbers, not {dtype}; text needs a vectoriser first"
