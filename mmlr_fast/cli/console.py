"""Where the command's words and files go."""

import os
import sys
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from ..formats.atomic import atomic_write

_STDOUT = 1


def warn(message: str) -> None:
    print(f"mmlr: warning: {message}", file=sys.stderr)


def spell_label(label: Any) -> str:
    if isinstance(label, int | float):
        return f"{label:d}" if isinstance(label, int) else f"{label:.17g}"
    text = label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)
    return text if text.isprintable() else repr(text)  # a line break would add a row


def shows_progress(is_quiet: bool) -> bool:
    return not is_quiet and sys.stderr.isatty()


def is_standard_output(file: BinaryIO) -> bool:
    return os.path.sameopenfile(file.fileno(), _STDOUT)


def open_output(path: str, *inputs: str | None) -> AbstractContextManager[BinaryIO]:
    """Open a file that appears whole or not at all, unless it would replace an input."""
    for source in filter(None, inputs):
        if os.path.isfile(path) and os.path.samefile(path, source):
            raise ValueError(f"writing {path} would replace the input {source}")
    return atomic_write(path)
