"""Memory-mapped files whose chunks are held against their checksums when first used."""

import mmap
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from .._machine.cpus import thread_count
from .._types import Array

CHUNK_BYTES = 1 << 23


class _CheckedFile(mmap.mmap):
    path: Path
    unverified: dict[int, int]  # each chunk's CRC-32, until it has been seen to hold


def map_array(path: Path, dtype: str, checksums: Sequence[int]) -> Array:
    """Map a file that is not empty, with no reading. Any view of the array can be verified."""
    with path.open("rb") as file:
        mapping = _CheckedFile(file.fileno(), 0, access=mmap.ACCESS_READ)
    mapping.path, mapping.unverified = path, dict(enumerate(checksums))
    return np.ndarray(len(mapping) // np.dtype(dtype).itemsize, dtype, mapping)


def is_unverified(*arrays: Array) -> bool:
    return any(_unverified_file(array) is not None for array in arrays)


def verify(*arrays: Array, n_threads: int | None = None) -> None:
    """Raise `ValueError` if a chunk under one of these arrays has changed since it was written."""
    chunks = [chunk for array in arrays for chunk in _unverified_chunks(array)]
    if chunks:
        with ThreadPoolExecutor(n_threads or thread_count(None, len(chunks))) as pool:
            list(pool.map(_verify_chunk, *zip(*chunks, strict=True)))


def _unverified_file(array: Array) -> _CheckedFile | None:
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, _CheckedFile) and owner.unverified else None


def _unverified_chunks(array: Array) -> list[tuple[_CheckedFile, int]]:
    file = _unverified_file(array)
    if file is None or not array.size:
        return []
    origin = np.frombuffer(file, np.uint8).ctypes.data
    first, last = sorted((end.ctypes.data - origin) // CHUNK_BYTES for end in (array, array[-1:]))
    return [(file, chunk) for chunk in range(first, last + 1) if chunk in file.unverified]


def _verify_chunk(file: _CheckedFile, chunk: int) -> None:
    start, checksum = chunk * CHUNK_BYTES, file.unverified.get(chunk)
    content = memoryview(file)[start : start + CHUNK_BYTES]
    if checksum is not None and zlib.crc32(content) != checksum:
        raise ValueError(
            f"{file.path.parent} is a damaged dataset: the checksum of {file.path.name} is wrong "
            f"in bytes {start:,} to {start + len(content):,}. Convert or copy it again"
        )
    file.unverified.pop(chunk, None)
