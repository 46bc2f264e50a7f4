"""A folder of arrays that open as a memory-mapped matrix and its labels.

The manifest is written last, once the arrays are on the disk, so a folder without one is an
unfinished conversion and never opens. ``docs/large-data.md`` specifies the format.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import mapped
from .._sparse import csr_array
from .._types import Array, Matrix
from .atomic import atomic_write
from .dataset_writer import new_files, write_arrays
from .libsvm import Source, read_chunks
from .paths import local_path

_FORMAT, _VERSION = "mmlr_fast dataset", 2
_MANIFEST = "dataset.json"
_VALUE_TYPES, _INDEX_TYPES = ("<f8", "<f4"), ("<i4", "<i8")
# A dataset this small is verified on opening, which also covers what SciPy does with it.
_QUICKLY_READ_BYTES = 1 << 26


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
    with closing(chunks), new_files(Path(local_path(folder))) as files:
        manifest = {"format": _FORMAT, "version": _VERSION}
        manifest |= write_arrays(files, chunks, zero_based, multilabel)
        manifest["checksum"] = _checksum_of(manifest)
        with atomic_write(files.folder / _MANIFEST) as file:
            file.write(json.dumps(manifest, indent=2).encode() + b"\n")


def open_dataset(folder: str | os.PathLike[str]) -> tuple[Matrix, Any]:
    """Map a folder that `convert` wrote into memory.

    A large matrix is not read: `fit` and `Model.predict` verify its checksums as they reach it.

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
    folder = Path(local_path(folder))
    manifest = _read_manifest(folder)
    with _blaming(folder):
        X = _map_matrix(folder, "X", manifest)
        if manifest["y"] is None:
            y: Any = _map(folder / "y.bin", "<f8", X.shape[0], manifest)
        else:
            y = _map_matrix(folder, "y", manifest)
    mapped.verify(X.indptr, *([y] if isinstance(y, np.ndarray) else [y.data, y.indices, y.indptr]))
    if X.data.nbytes <= _QUICKLY_READ_BYTES:
        mapped.verify(X.data, X.indices)
    return X, y


def is_dataset(path: str) -> bool:
    """Tell a converted folder, even an unfinished one, from one with subfolders of texts."""
    if not os.path.isdir(path):
        return False
    return Path(path, _MANIFEST).exists() or not any(map(Path.is_dir, Path(path).iterdir()))


def dataset_is_zero_based(folder: str | os.PathLike[str]) -> bool:
    """Say whether the file that a dataset came from was read with indices starting at 0."""
    return bool(_read_manifest(Path(folder))["zero_based"])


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
        has_checksums = version != 1 or "checksums" in manifest
        if version <= _VERSION and has_checksums and manifest["checksum"] != _checksum_of(manifest):
            raise ValueError(f"the checksum of {_MANIFEST} is wrong")
    if version > _VERSION:
        raise ValueError(
            f"{folder} is a dataset of version {version}, but this release reads up to version "
            f"{_VERSION}: upgrade mmlr_fast"
        )
    return manifest


def _checksum_of(manifest: dict[str, Any]) -> int:
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    return zlib.crc32(json.dumps(rest, sort_keys=True, separators=(",", ":")).encode())


def _count(entries: dict[str, Any], name: str) -> int:
    value = entries[name]
    if type(value) is not int or value < 0:
        raise ValueError(f"{name} is {value!r}")
    return value


def _map_matrix(folder: Path, name: str, manifest: dict[str, Any]) -> Matrix:
    n_rows, entries = _count(manifest, "n_rows"), manifest[name]
    n_values, value_type = _count(entries, "n_values"), entries["value_type"]
    index_type = entries["index_type"]
    if value_type not in _VALUE_TYPES or index_type not in _INDEX_TYPES:
        raise ValueError(f"{name} has the types {value_type!r} and {index_type!r}")
    data = _map(folder / f"{name}.data.bin", value_type, n_values, manifest)
    indices = _map(folder / f"{name}.indices.bin", index_type, n_values, manifest)
    indptr = _map(folder / f"{name}.indptr.bin", index_type, n_rows + 1, manifest)
    if indptr[-1] != n_values:
        raise ValueError(f"the rows of {name} end at value {indptr[-1]} of {n_values}")
    matrix = csr_array((data, indices, indptr), shape=(n_rows, _count(entries, "n_columns")))
    matrix.has_canonical_format = True
    return matrix


def _map(path: Path, dtype: str, length: int, manifest: dict[str, Any]) -> Array:
    size, expected = path.stat().st_size, length * np.dtype(dtype).itemsize
    if size != expected:
        raise ValueError(f"{path.name} has {size:,} bytes instead of {expected:,}")
    if not length:  # an empty file cannot be mapped
        return np.empty(0, dtype)
    checksums = manifest["checksums"][path.name] if manifest["version"] > 1 else []
    return mapped.map_array(path, dtype, checksums)
