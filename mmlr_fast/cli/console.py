"""Where the command's words and files go."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from ..formats.atomic import atomic_write

_STDOUT = 1
# A name counts only between spaces or punctuation, so that a path is left as it is.
_FLAGS: tuple[tuple[str, Callable[[re.Match[str]], str]], ...] = (
    (r"(?<= )(zero_based|multilabel|calibrate)=True\b", lambda found: _flag(found[1])),
    (
        r"(?<= )(solver|loss|tol|C|max_iter)='?([\w.+-]*\w)'?",
        lambda found: f"{_flag(found[1])} {found[2]}",
    ),
    (
        r"(?<= )(sample_weight|max_iter|n_jobs|random_state|multi_class)(?=[ ,;])",
        lambda found: _flag(found[1]),
    ),
    (r"(?<= )class_weight(?= names)", lambda _: "-w"),
    (r"the format 'mmlr'", lambda _: "--format mmlr"),
)


def complain(message: str) -> None:
    """Print one line on standard error, with the library's remedies spelled as flags."""
    for keyword, flag in _FLAGS:
        message = re.sub(keyword, flag, message)
    print("mmlr:", *message.splitlines(), file=sys.stderr)


def warn(message: str) -> None:
    complain(f"warning: {message}")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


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
