"""Save and read models, in our format or LIBLINEAR's."""

import io
import os
import re
from functools import partial
from typing import IO

from .._prediction.fitted import Fitted
from .._wording import brief
from . import liblinear_model, mmlr_model
from .compression import PIECE_BYTES, PieceStream, decompressed, open_output
from .paths import local_path

type PathOrFile = str | os.PathLike[str] | IO[bytes]

_WRITERS = {"mmlr": mmlr_model.write, "liblinear": liblinear_model.write}
FORMATS = tuple(_WRITERS)
_START = re.compile(re.escape(mmlr_model.MAGIC) + rb"|(\xef\xbb\xbf)?\s*solver_type\s")
_START_BYTES = 64


def save_model(fitted: Fitted, target: PathOrFile, format: str = "mmlr") -> None:
    """If this fails, an existing file is left whole. An open file stays open."""
    if isinstance(target, str | bytes | os.PathLike):
        with open_output(local_path(target)) as file:
            write_model(fitted, file, format)
    else:
        write_model(fitted, _binary(target, "write"), format)


def write_model(fitted: Fitted, file: IO[bytes], format: str) -> None:
    if format not in FORMATS:
        raise ValueError(f"format is {format!r}, but must be {' or '.join(map(repr, FORMATS))}")
    fitted.check()
    _WRITERS[format](fitted, file)


def read_model(source: PathOrFile) -> tuple[Fitted, str]:
    """Read a model, and name the format that it had. An open file stays open."""
    if not isinstance(source, str | bytes | os.PathLike):
        pieces = iter(partial(_binary(source, "read").read, PIECE_BYTES), b"")
        return _read(io.BufferedReader(PieceStream(pieces)))
    path = local_path(source)
    with open(path, "rb") as file:
        try:
            return _read(_content_of(file, path))
        except ValueError as error:
            raise ValueError(f"{path}: {str(error).removeprefix(f'{path} ')}") from error


def holds_model(path: str) -> bool:
    """Tell whether a file starts as a model does, even if the rest is damaged."""
    with open(path, "rb") as file:
        try:
            return bool(_START.match(_content_of(file, path).read(_START_BYTES)))
        except ValueError:
            return False


def _content_of(file: io.BufferedReader, path: str) -> io.BufferedReader:
    """Releases up to 0.2.0 compressed no model, whatever its name."""
    if _START.match(file.peek(_START_BYTES)):
        return file
    return io.BufferedReader(PieceStream(decompressed(file, path)))


def _read(file: io.BufferedReader) -> tuple[Fitted, str]:
    # A pipe may show only one byte, and no text begins with ours.
    is_ours = file.peek(1)[:1] == mmlr_model.MAGIC[:1]
    fitted = mmlr_model.read(file) if is_ours else liblinear_model.read(file)
    fitted.check()
    return fitted, "mmlr" if is_ours else "liblinear"


def _binary(file: IO[bytes], method: str) -> IO[bytes]:
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise ValueError(f"a model needs a path or a file in binary mode, not {brief(file)}")
    return file
