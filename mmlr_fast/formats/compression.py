"""Files that are compressed according to their suffix."""

import importlib
import io
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from types import ModuleType
from typing import IO, Any

from .atomic import atomic_write
from .paths import local_path

PIECE_BYTES = 1 << 20
# Imported on use, since Python can be built without them.
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}
# These modules' file objects end in silence at padding or damage between two streams.
_DECOMPRESSORS = {"bz2": "BZ2Decompressor", "lzma": "LZMADecompressor"}


@contextmanager
def open_output(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Write a file as `atomic_write` does, and compress it if its name says so."""
    module = _module_for(path)
    with (
        atomic_write(path) as file,
        module.open(file, "wb") if module else nullcontext(file) as stream,
    ):
        yield stream


def read_pieces(path: str | os.PathLike[str], size: int = PIECE_BYTES) -> Generator[bytes]:
    with open(local_path(path), "rb") as file:
        yield from decompressed(file, path, size)


def decompressed(
    file: IO[bytes], path: str | os.PathLike[str], size: int = PIECE_BYTES
) -> Generator[bytes]:
    """Yield an open file's content, at most `size` bytes at a time. Damage is a `ValueError`."""
    module = _module_for(path)
    try:
        if module and module.__name__ in _DECOMPRESSORS:
            yield from _all_streams(file, getattr(module, _DECOMPRESSORS[module.__name__]), size)
        else:
            yield from iter(partial((module.open(file) if module else file).read, size), b"")
    except Exception as error:  # each decompressor has classes of its own, with no errno
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise ValueError(f"{os.fspath(path)} cannot be decompressed: {error}") from error


class PieceStream(io.RawIOBase):
    """Pieces of bytes as a file."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._piece = filter(None, pieces), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._piece.readinto(buffer):
            return size
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.readinto(buffer)


def plain_suffix(path: str | os.PathLike[str]) -> str:
    """Give the suffix in lower case, apart from that of any compression."""
    stem, suffix = os.path.splitext(os.fspath(path).lower())
    return os.path.splitext(stem)[1] if suffix in _MODULES else suffix


def _module_for(path: str | os.PathLike[str]) -> ModuleType | None:
    name = _MODULES.get(os.path.splitext(path)[1].lower())
    return importlib.import_module(name) if name else None


def _all_streams(file: IO[bytes], new_stream: Callable[[], Any], size: int) -> Iterator[bytes]:
    stream = new_stream()
    for data in iter(partial(file.read, size), b""):
        while data := data.lstrip(b"\0") if stream.eof else data:  # zeros may pad a stream
            if stream.eof:
                stream = new_stream()
            yield stream.decompress(data, size)
            while not (stream.eof or stream.needs_input):
                yield stream.decompress(b"", size)
            data = stream.unused_data
    if not stream.eof:
        raise EOFError("it ends in the middle of a stream")
