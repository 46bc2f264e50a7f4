"""Streams rows into a dataset's files."""

import errno
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .._checks import mapped
from .._types import Array, Matrix
from .libsvm import Dataset

_MAX_INT32 = np.iinfo(np.int32).max
_ITEMS_PER_PIECE = 1 << 20


class _Files:
    """The files of an unfinished dataset."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.by_name: dict[str, BinaryIO] = {}

    def create(self, name: str) -> BinaryIO:
        self.by_name[name] = self._stack.enter_context((self.folder / name).open("x+b"))
        return self.by_name[name]

    def finish(self) -> dict[str, list[int]]:
        """Put every file on the disk, and return the checksums of its chunks."""
        checksums = {}
        for name, file in self.by_name.items():
            file.flush()
            os.fsync(file.fileno())
            file.seek(0)
            checksums[name] = list(
                map(zlib.crc32, iter(partial(file.read, mapped.CHUNK_BYTES), b""))
            )
        return checksums


@contextmanager
def new_files(folder: Path) -> Iterator[_Files]:
    """Claim a folder, and take back whatever was made in it if the `with` block fails."""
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
        self._n_values += len(rows.data)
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


def write_arrays(
    files: _Files, chunks: Iterable[Dataset], zero_based: bool | None, multilabel: bool
) -> dict[str, Any]:
    """Write every row, and describe the files for the manifest."""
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
        "zero_based": bool(zero_based) or has_index_zero,
        "n_rows": features.n_rows,
        "X": features.finish(first_column=int(needs_shift)),
        "y": labels.finish() if isinstance(labels, _MatrixWriter) else None,
        "checksums": files.finish(),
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
