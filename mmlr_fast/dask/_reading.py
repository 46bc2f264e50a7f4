"""LIBSVM files, parsed on the workers."""

import errno
import glob
import os
from collections.abc import Iterable
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, persist
from dask.delayed import delayed
from distributed import Client
from scipy.sparse import csr_array

from ..formats import libsvm
from ..formats.paths import local_path
from ._workers import Workers, current_client, dealt

_Path = str | os.PathLike[str]


def read_libsvm(
    paths: _Path | Iterable[_Path],
    *,
    zero_based: bool = False,
    n_features: int | None = None,
    multilabel: bool = False,
    client: Client | None = None,
) -> tuple[Any, Any]:
    """Parse LIBSVM files on the workers, and keep them there as Dask arrays, a block a file.

    Parameters
    ----------
    paths : str, path-like, or a list of them
        A glob, in which ``**`` spans folders and whose matches are read in sorted order, or a
        list of files. Every worker must see them under the same names.
    zero_based, n_features, multilabel
        As for `mmlr_fast.read_libsvm`. By default the width is that of the widest file.
    client : distributed.Client, optional
        By default the current client, or else Dask's threads.

    Returns
    -------
    X, y : Dask arrays
    """
    parse = delayed(libsvm.read_libsvm, pure=False)
    files = [
        parse(path, zero_based=zero_based, n_features=n_features, multilabel=multilabel)
        for path in _listed(paths)
    ]
    client = current_client(client)
    if client is None:
        files = list(persist(*files))
    else:  # each file goes to the worker on which `fit` will want it
        workers = Workers(client, len(files))
        for number, hand in enumerate(dealt(files, len(workers))):
            files[number :: len(workers)] = workers.persist(number, hand)
    shapes = compute(*map(delayed(_shapes, pure=False), files), scheduler=client)
    X_shapes, y_shapes = zip(*shapes, strict=True)
    label_type = np.int32 if multilabel else np.float64
    return _stacked(files, 0, X_shapes, np.float64), _stacked(files, 1, y_shapes, label_type)


def _listed(paths: _Path | Iterable[_Path]) -> list[str]:
    """Make the paths absolute, since a worker's folder may not be the client's."""
    if not isinstance(paths, str | os.PathLike):
        found = [local_path(path) for path in paths]
    elif os.path.isfile(pattern := local_path(paths)):
        found = [pattern]
    else:
        found = sorted(filter(os.path.isfile, set(glob.glob(pattern, recursive=True))))
    if not found:
        raise FileNotFoundError(errno.ENOENT, "No file matches", str(paths))
    return [os.path.abspath(path) for path in found]


def _shapes(arrays: tuple[Any, ...]) -> list[tuple[int, ...]]:
    return [array.shape for array in arrays]


def _stacked(files: list[Any], item: int, shapes: tuple[tuple[int, ...], ...], dtype: type) -> Any:
    """Make one Dask array of every file's matrix, or of every file's labels."""
    width = max(shape[1:] for shape in shapes)
    meta: Any = csr_array((0, 0), dtype=dtype) if width else np.empty(0, dtype)
    widen = delayed(_widened, pure=False)
    blocks = [
        da.from_delayed(widen(file, item, width), (shape[0], *width), meta=meta)
        for file, shape in zip(files, shapes, strict=True)
    ]
    return da.concatenate(blocks)


def _widened(arrays: tuple[Any, ...], item: int, width: tuple[int, ...]) -> Any:
    rows = arrays[item]
    if not width:
        return rows
    return csr_array((rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], width[0]))
