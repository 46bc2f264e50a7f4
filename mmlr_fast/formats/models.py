"""Save and read models, in our format or LIBLINEAR's."""

import os
from typing import IO

from .._prediction.fitted import Fitted
from . import liblinear_model, mmlr_model
from .atomic import atomic_write
from .paths import local_path

_WRITERS = {"mmlr": mmlr_model.write, "liblinear": liblinear_model.write}
FORMATS = tuple(_WRITERS)


def save_model(fitted: Fitted, path: str | os.PathLike[str], format: str = "mmlr") -> None:
    """If this fails, an existing file is left whole."""
    with atomic_write(path) as file:
        write_model(fitted, file, format)


def write_model(fitted: Fitted, file: IO[bytes], format: str) -> None:
    if format not in FORMATS:
        raise ValueError(f"format is {format!r}, but must be {' or '.join(map(repr, FORMATS))}")
    fitted.check()
    _WRITERS[format](fitted, file)


def read_model(path: str | os.PathLike[str]) -> tuple[Fitted, str]:
    """Read a model, and name the format that it had."""
    with open(local_path(path), "rb") as file:
        # A pipe may show only one byte, and no text begins with ours.
        is_ours = file.peek(1)[:1] == mmlr_model.MAGIC[:1]
        try:
            fitted = mmlr_model.read(file) if is_ours else liblinear_model.read(file)
            fitted.check()
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from error
    return fitted, "mmlr" if is_ours else "liblinear"
