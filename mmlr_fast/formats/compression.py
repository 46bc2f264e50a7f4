"""Files that are compressed according to their suffix."""

import importlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO

# Imported on use, since Python can be built without them.
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def through_compression(
    file: IO[bytes], path: str | os.PathLike[str], mode: str
) -> AbstractContextManager[IO[bytes]]:
    """Wrap an open file as the suffix of its `path` asks."""
    module = _MODULES.get(os.path.splitext(path)[1].lower())
    return importlib.import_module(module).open(file, mode) if module else nullcontext(file)


@contextmanager
def open_decompressed(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file for a block that only reads it, and report damage as a `ValueError`."""
    with open(path, "rb") as file, through_compression(file, path, "rb") as stream:
        try:
            yield stream
        except Exception as error:  # each decompressor has classes of its own, with no errno
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise ValueError(f"{os.fspath(path)} cannot be decompressed: {error}") from error
