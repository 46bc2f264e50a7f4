"""Files that are compressed according to their suffix."""

import importlib
import os
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from types import ModuleType
from typing import IO, Any

from .paths import local_path

# Imported on use, since Python can be built without them.
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
# These modules' file objects end in silence at padding or damage between two streams.
_DECOMPRESSORS = {"bz2": "BZ2Decompressor", "lzma": "LZMADecompressor"}


def compressing(file: IO[bytes], path: str | os.PathLike[str]) -> AbstractContextManager[IO[bytes]]:
    """Wrap a file that is open for writing as the suffix of its `path` asks."""
    module = _module_for(path)
    return module.open(file, "wb") if module else nullcontext(file)


def read_pieces(path: str | os.PathLike[str], size: int = 1 << 20) -> Generator[bytes]:
    """Yield a file's content, at most `size` bytes at a time. Damage is a `ValueError`."""
    module = _module_for(path)
    with open(local_path(path), "rb") as file:
        try:
            if module and module.__name__ in _DECOMPRESSORS:
                yield from _all_streams(
                    file, getattr(module, _DECOMPRESSORS[module.__name__]), size
                )
            else:
                yield from iter(partial((module.open(file) if module else file).read, size), b"")
        except Exception as error:  # each decompressor has classes of its own, with no errno
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise ValueError(f"{os.fspath(path)} cannot be decompressed: {error}") from error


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
