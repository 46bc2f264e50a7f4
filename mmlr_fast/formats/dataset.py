"""A folder of arrays that open as a memory-mapped matrix and its labels.

The manifest is written last, once the arrays are on the disk, so a folder without one is an
unfinished conversion and never opens. ``docs/large-data.md`` specifies the format.
"""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from scipy.sparse import csr_array

from .._types import Array, Matrix
from .atomic import atomic_write
from .libsvm import Dataset, Source, read_chunks

_FORMAT, _VERSION = "mmlr_fast dataset", 1
_MANIFEST = "dataset.json"
_VALUE_TYPES, _INDEX_TYPES = ("<f8", "<f4"), ("<i4", "<i8")
_MAX_INT32 = np.iinfo(np.int32).max
_ITEMS_PER_PIECE = 1 << 20


def convert(
    source: Source,
    folder: str | os.PathLike[str],
    *,
    zero_based: bool | None = None,
    n_features: int | None = None,
    multilabel: bool = False,
) -> None:
    """Stream a LIBSVM file of any size into a folder for `open_dataset`, in bounded memory.

    Parameters
    ----------
    source : str, path-like or file
        As for `read_libsvm`.
    folder : str or path-like
        A new or empty folder. If the conversion fails, it is left as it was.
    zero_based : bool, optional
        Whether indices start at 0. By default they do if the file names index 0, so give it for
        a test file: `dataset_is_zero_based` tells what its training file had.
    n_features : int, optional
        The width of the matrix, by default just enough. It needs `zero_based`.
    multilabel : bool, default False
        Whether each row has any number of labels, joined by commas.

    Raises
    ------
    FileExistsError
        If the folder holds anything.
    ValueError
        If the text is malformed.
    """
    if n_features is not None and zero_based is None:
        raise ValueError("n_features needs zero_based=True or False, which says where it starts")
    chunks = read_chunks(
        source,
        zero_based=True if zero_based is None else zero_based,
        n_features=n_features,
        multilabel=multilabel,
    )
    with closing(chunks), _new_files(Path(folder)) as files:
        manifest = _write_arrays(files, chunks, zero_based, multilabel)
        files.flush()
        with atomic_write(files.folder / _MANIFEST) as file:
            file.write(json.dumps(manifest, indent=2).encode() + b"\n")


def open_dataset(folder: str | os.PathLike[str]) -> tuple[Matrix, Any]:
    """Map a folder that `convert` wrote into memory, without reading it.

    Returns
    -------
    X : scipy.sparse.csr_array
        Read-only. `fit` and `Model.predict` use it where it lies.
    y : ndarray of float64, or scipy.sparse.csr_array
        As from `read_libsvm`.

    Raises
    ------
    ValueError
        If the folder is unfinished, damaged or of a newer format.
    """
    folder = Path(folder)
    manifest = _read_manifest(folder)
    with _blaming(folder):
        n_rows = _count(manifest, "n_rows")
        X = _map_matrix(folder, "X", n_rows, manifest["X"])
        if manifest["y"] is None:
            return X, _map(folder / "y.bin", "<f8", n_rows)
        return X, _map_matrix(folder, "y", n_rows, manifest["y"])


def dataset_is_zero_based(folder: str | os.PathLike[str]) -> bool:
    """Say whether the file that a dataset came from was read with indices starting at 0."""
    return bool(_read_manifest(Path(folder))["zero_based"])


class _Files:
    """The files of an unfinished dataset."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.by_name: dict[str, BinaryIO] = {}

    def create(self, name: str) -> BinaryIO:
        self.by_name[name] = self._stack.enter_context((self.folder / name).open("x+b"))
        return self.by_name[name]

    def flush(self) -> None:
        for file in self.by_name.values():
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def _new_files(folder: Path) -> Iterator[_Files]:
    """Claim a folder, and take back whatever was made in it if the block fails."""
    is_new = not folder.is_dir()
    if is_new:
        folder.mkdir()
    elif any(folder.iterdir()):
        reason = "The folder is not empty; remove it or choose another"
        raise FileExistsError(errno.EEXIST, reason, os.fspath(folder))
    stack = ExitStack()
    files = _Files(folder, stack)
    try:
        with stack:
            yield files
    except BaseException:
        with suppress(OSError):
            for name in files.by_name:
                (folder / name).unlink()
            if is_new:
                folder.rmdir()
        raise


class _MatrixWriter:
    """Appends rows to a CSR matrix's three files."""

    def __init__(self, files: _Files, name: str) -> None:
        self._data, self._indices, self._indptr = (
            files.create(f"{name}.{part}.bin") for part in ("data", "indices", "indptr")
        )
        self.n_rows = self._n_values = self._n_columns = 0
        _write(self._indptr, np.zeros(1), "<i8")

    def append(self, rows: Matrix) -> None:
        _write(self._data, rows.data, "<f8")
        _write(self._indices, rows.indices, "<i4")
        _write(self._indptr, rows.indptr[1:].astype(np.int64) + self._n_values, "<i8")
        self.n_rows += rows.shape[0]
        self._n_values += rows.nnz
        self._n_columns = max(self._n_columns, rows.shape[1])

    def finish(self, first_column: int = 0) -> dict[str, Any]:
        """Give both index arrays one type, since SciPy would copy them to make it so."""
        index_type = "<i4" if max(self._n_values, self.n_rows) <= _MAX_INT32 else "<i8"
        _rewrite(self._indices, self._n_values, "<i4", index_type, -first_column)
        _rewrite(self._indptr, self.n_rows + 1, "<i8", index_type, 0)
        return {
            "n_columns": max(self._n_columns - first_column, 0),
            "n_values": self._n_values,
            "value_type": "<f8",
            "index_type": index_type,
        }


def _write_arrays(
    files: _Files, chunks: Iterable[Dataset], zero_based: bool | None, multilabel: bool
) -> dict[str, Any]:
    """Write every row, and return the manifest."""
    features = _MatrixWriter(files, "X")
    labels = _MatrixWriter(files, "y") if multilabel else files.create("y.bin")
    has_index_zero = False
    for chunk in chunks:
        features.append(chunk.X)
        has_index_zero |= chunk.has_index_zero
        if isinstance(labels, _MatrixWriter):
            labels.append(chunk.y)
        else:
            _write(labels, np.asarray(chunk.y), "<f8")
    needs_shift = zero_based is None and not has_index_zero
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "zero_based": bool(zero_based) or has_index_zero,
        "n_rows": features.n_rows,
        "X": features.finish(first_column=int(needs_shift)),
        "y": labels.finish() if isinstance(labels, _MatrixWriter) else None,
    }


def _write(file: BinaryIO, array: Array, dtype: str) -> None:
    file.write(np.ascontiguousarray(array, dtype).data)


def _rewrite(file: BinaryIO, length: int, old_type: str, new_type: str, shift: int) -> None:
    """Retype and shift a file's items in place, in the order that overwrites none unread."""
    if old_type == new_type and shift == 0:
        return
    old_size, new_size = np.dtype(old_type).itemsize, np.dtype(new_type).itemsize
    starts = range(0, length, _ITEMS_PER_PIECE)
    for start in reversed(starts) if new_size > old_size else starts:
        file.seek(start * old_size)
        items = np.frombuffer(file.read(min(_ITEMS_PER_PIECE, length - start) * old_size), old_type)
        file.seek(start * new_size)
        _write(file, items + shift, new_type)
    file.truncate(length * new_size)


@contextmanager
def _blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{folder} is a damaged dataset: {_MANIFEST} lacks {error}") from error
    except (TypeError, ValueError, OverflowError, RecursionError, FileNotFoundError) as error:
        raise ValueError(f"{folder} is a damaged dataset: {error}") from error


def _read_manifest(folder: Path) -> dict[str, Any]:
    if _MANIFEST not in os.listdir(folder):
        raise ValueError(
            f"{folder} has no {_MANIFEST}: it is not a dataset, or its conversion did not finish"
        )
    with _blaming(folder):
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] != _FORMAT:
            raise ValueError(f"its format is {manifest['format']!r}, not {_FORMAT!r}")
        version = _count(manifest, "version")
        if version <= _VERSION and not isinstance(manifest["zero_based"], bool):
            raise ValueError(f"zero_based is {manifest['zero_based']!r}")
    if version > _VERSION:
        raise ValueError(
            f"{folder} is a dataset of version {version}, but this release reads up to version "
            f"{_VERSION}: upgrade mmlr_fast"
        )
    return manifest


def _count(entries: dict[str, Any], name: str) -> int:
    value = entries[name]
    if type(value) is not int or value < 0:
        raise ValueError(f"{name} is {value!r}")
    return value


def _map_matrix(folder: Path, name: str, n_rows: int, entries: dict[str, Any]) -> Matrix:
    n_values, value_type = _count(entries, "n_values"), entries["value_type"]
    index_type = entries["index_type"]
    if value_type not in _VALUE_TYPES or index_type not in _INDEX_TYPES:
        raise ValueError(f"{name} has the types {value_type!r} and {index_type!r}")
    data = _map(folder / f"{name}.data.bin", value_type, n_values)
    indices = _map(folder / f"{name}.indices.bin", index_type, n_values)
    indptr = _map(folder / f"{name}.indptr.bin", index_type, n_rows + 1)
    if indptr[-1] != n_values:
        raise ValueError(f"the rows of {name} end at value {indptr[-1]} of {n_values}")
    matrix = csr_array((data, indices, indptr), shape=(n_rows, _count(entries, "n_columns")))
    matrix.has_canonical_format = True
    return matrix


def _map(path: Path, dtype: str, length: int) -> Array:
    size, expected = path.stat().st_size, length * np.dtype(dtype).itemsize
    if size != expected:
        raise ValueError(f"{path.name} has {size:,} bytes instead of {expected:,}")
    # An empty file cannot be mapped.
    return np.asarray(np.memmap(path, dtype, "r")) if length else np.empty(0, dtype)
